//! Runs other programs, and sees to it that they end.

use std::env;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};

use anyhow::{Context, Result, ensure};
use signal_hook::consts::{SIGCHLD, SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

/// Killed when dropped.
pub(crate) struct Running(pub(crate) Child);

impl Running {
    pub(crate) fn start(command: &mut Command) -> Result<Self> {
        command.spawn().map(Self).with_context(|| format!("cannot run {}", command.get_program().display()))
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

pub(crate) fn run(command: &mut Command) -> Result<()> {
    let status = Running::start(command)?.0.wait()?;
    ensure!(status.success(), "{} failed with {status}", command.get_program().display());
    Ok(())
}

/// Cargo, without the variables that `cargo run` set for this package: build scripts that watch them would run again.
pub(crate) fn cargo() -> Command {
    let mut cargo = without_variables(Command::new(env!("CARGO")), &["CARGO_PKG_", "CARGO_MANIFEST_"]);
    cargo.current_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join(".."));
    cargo
}

pub(crate) fn without_variables(mut command: Command, prefixes: &[&str]) -> Command {
    for (name, _) in env::vars_os() {
        if prefixes.iter().any(|prefix| name.to_string_lossy().starts_with(prefix)) {
            command.env_remove(name);
        }
    }
    command
}

/// Where installed programs are kept between runs.
pub(crate) fn cache() -> Result<PathBuf> {
    let home = env::var_os("XDG_CACHE_HOME").map(PathBuf::from).or_else(|| Some(env::home_dir()?.join(".cache")));
    Ok(home.context("there is no home folder; set XDG_CACHE_HOME")?.join("wakeline"))
}

/// While one exists, a signal to stop does not end this process, so destructors still run.
pub(crate) struct Interrupt(Signals);

impl Interrupt {
    pub(crate) fn listen() -> Result<Self> {
        Ok(Self(Signals::new([SIGCHLD, SIGHUP, SIGINT, SIGTERM])?))
    }

    /// Until it comes, calls `on_exit` whenever a child may have exited.
    pub(crate) fn wait(mut self, mut on_exit: impl FnMut()) {
        self.0.forever().take_while(|&signal| signal == SIGCHLD).for_each(|_| on_exit());
    }
}
