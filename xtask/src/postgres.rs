//! A throwaway PostgreSQL: the machine's own programs, or else Debian's or conda-forge's.

use std::net::{Ipv4Addr, TcpListener};
use std::os::unix::fs::{MetadataExt, chown};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

use anyhow::{Context, Result, bail};
use tempfile::TempDir;

use crate::process::{cache, run};

/// PostgreSQL refuses to run as root, so root runs it as the user and group `nobody`.
const NOBODY: u32 = 65534;

/// Stopped and deleted when dropped.
pub(crate) struct Postgres {
    pub(crate) url: String,
    programs: PathBuf,
    data: TempDir,
    as_nobody: bool,
}

impl Postgres {
    pub(crate) fn start() -> Result<Self> {
        let data = TempDir::with_prefix("wakeline-postgres-")?;
        let is_root = data.path().metadata()?.uid() == 0;
        if is_root {
            chown(&data, Some(NOBODY), Some(NOBODY))?;
        }
        let programs = installed_programs(is_root)?;
        let port = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?.local_addr()?.port();
        let url = format!("postgres://wakeline@127.0.0.1:{port}/postgres");
        let postgres = Self { url, programs, data, as_nobody: is_root };

        let initial = ["--username=wakeline", "--auth=trust", "--encoding=UTF8", "--no-locale", "--no-sync"];
        run(postgres.command("initdb").args(initial))?;
        let options = format!("-F -h 127.0.0.1 -p {port} -k '' -c max_connections=500");
        let log = postgres.data.path().join("log");
        run(postgres.command("pg_ctl").args(["start", "--options", &options, "--log"]).arg(&log))
            .with_context(|| format!("PostgreSQL did not start:\n{}", fs::read_to_string(&log).unwrap_or_default()))?;
        Ok(postgres)
    }

    fn command(&self, program: &str) -> Command {
        let mut command = Command::new(self.programs.join(program));
        command.env("PGDATA", self.data.path()).current_dir(&self.data).stdin(Stdio::null()).stdout(Stdio::null());
        if self.as_nobody {
            command.uid(NOBODY).gid(NOBODY);
        }
        command
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        let _ = self.command("pg_ctl").args(["stop", "--mode=immediate"]).status();
    }
}

/// The folder that holds `initdb` and `pg_ctl`.
fn installed_programs(is_root: bool) -> Result<PathBuf> {
    // Root's home is closed to `nobody`.
    let from_conda = if is_root { "/var/cache/wakeline".into() } else { cache()? }.join("postgres");
    let find = || {
        let from_debian = fs::read_dir("/usr/lib/postgresql").into_iter().flatten().flatten().map(|entry| entry.path());
        let installed = from_debian.chain([from_conda.clone()]).map(|prefix| prefix.join("bin"));
        installed.chain(search_path()).find(|folder| has(folder, "pg_ctl") && has(folder, "postgres"))
    };
    if let Some(programs) = find() {
        return Ok(programs);
    }
    let can_run = |program| search_path().iter().any(|folder| has(folder, program));
    if is_root && can_run("apt-get") {
        eprintln!("Installing PostgreSQL with apt-get");
        run(Command::new("apt-get").args(["update", "-qq"]))?;
        run(Command::new("apt-get")
            .args(["install", "-y", "-qq", "postgresql"])
            .env("DEBIAN_FRONTEND", "noninteractive"))?;
    } else if can_run("micromamba") {
        eprintln!("Installing PostgreSQL in {}", from_conda.display());
        run(Command::new("micromamba")
            .args(["create", "--yes", "--quiet", "--channel", "conda-forge", "postgresql", "--prefix"])
            .arg(&from_conda))?;
    } else {
        bail!("PostgreSQL is not installed. Install it so that `pg_ctl` is on PATH, or install micromamba.");
    }
    find().context("PostgreSQL was installed, but `pg_ctl` is not where it should be")
}

fn search_path() -> Vec<PathBuf> {
    env::split_paths(&env::var_os("PATH").unwrap_or_default()).collect()
}

fn has(folder: &Path, program: &str) -> bool {
    folder.join(program).is_file()
}
