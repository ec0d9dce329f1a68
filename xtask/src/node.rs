//! One `wakeline serve` on free ports, with its log passed on.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Command, Stdio};
use std::thread;

use anyhow::{Context, Result};

use crate::process::{Running, without_variables};

/// Killed when dropped.
pub(crate) struct Node {
    pub(crate) url: String,
    process: Running,
}

impl Node {
    /// Returns once the node listens. `number` marks its lines in the log.
    pub(crate) fn start(number: usize, binary: &Path, clickhouse: &str, postgres: &str) -> Result<Self> {
        let mut serve = without_variables(Command::new(binary), &["WAKELINE_"]);
        serve.args(["serve", "--listen", "127.0.0.1:0", "--grpc-listen", "127.0.0.1:0"]);
        serve.args(["--clickhouse", clickhouse, "--postgres", postgres]);
        let mut process = Running::start(serve.stderr(Stdio::piped()))?;

        let log = BufReader::new(process.0.stderr.take().context("the log is not piped")?);
        let mut lines = log.lines().map_while(Result::ok).inspect(move |line| eprintln!("[{number}] {line}"));
        let url = lines.find_map(|line| Some(line.split_once("HTTP ingest: ")?.1.to_owned()));
        let url = url.with_context(|| format!("node {number} did not start"))?;
        thread::spawn(move || {
            lines.for_each(drop);
            eprintln!("[{number}] has exited");
        });
        Ok(Self { url, process })
    }

    pub(crate) fn is_running(&mut self) -> bool {
        matches!(self.process.0.try_wait(), Ok(None))
    }

    pub(crate) fn process_id(&self) -> u32 {
        self.process.0.id()
    }
}
