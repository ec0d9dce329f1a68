//! ClickHouse's own engine from PyPI, behind the HTTP front in `xtask/clickhouse`.

use std::fs;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result};
use tempfile::TempDir;

use crate::process::{Running, cache, run};

const FRONT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/clickhouse");

/// Stopped and deleted when dropped.
pub(crate) struct ClickHouse {
    pub(crate) url: String,
    _front: Running,
    _data: TempDir,
}

impl ClickHouse {
    pub(crate) fn start() -> Result<Self> {
        let data = TempDir::with_prefix("wakeline-clickhouse-")?;
        let mut python = Command::new(installed_programs()?.join("python"));
        python.arg(Path::new(FRONT).join("front.py")).arg("--data").arg(data.path());
        let mut front = Running::start(python.stdin(Stdio::piped()).stdout(Stdio::piped()))?;
        let first_line = front.0.stdout.take().and_then(|output| BufReader::new(output).lines().next());
        let url = first_line.context("the ClickHouse front did not start")??;
        Ok(Self { url, _front: front, _data: data })
    }
}

pub(crate) fn check_front() -> Result<()> {
    let programs = installed_programs()?;
    let check =
        |program, arguments: &[&str]| run(Command::new(programs.join(program)).args(arguments).current_dir(FRONT));
    check("ruff", &["format", "--check"])?;
    check("ruff", &["check"])?;
    check("mypy", &["--strict", "--untyped-calls-exclude=chdb", "front.py"])
}

/// The `bin` folder of a Python environment, which is made again whenever the requirements change.
fn installed_programs() -> Result<PathBuf> {
    let (environment, requirements) = (cache()?.join("clickhouse"), Path::new(FRONT).join("requirements.txt"));
    let (programs, installed) = (environment.join("bin"), environment.join("installed.txt"));
    if fs::read(&installed).ok() != Some(fs::read(&requirements)?) {
        eprintln!("Installing chdb in {}", environment.display());
        run(Command::new("python3").args(["-m", "venv", "--clear"]).arg(&environment))
            .context("the ClickHouse front needs Python 3.11 or later, with its venv module")?;
        run(Command::new(programs.join("pip"))
            .args(["install", "--quiet", "--disable-pip-version-check", "--no-deps", "--no-compile", "--requirement"])
            .arg(&requirements))?;
        fs::copy(requirements, installed)?;
    }
    Ok(programs)
}
