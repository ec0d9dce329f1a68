//! `cargo xtask`: runs Wakeline on a ClickHouse and a PostgreSQL that it installs and starts on loopback.

mod clickhouse;
mod node;
mod postgres;
mod process;

use std::env;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};

use self::clickhouse::ClickHouse;
use self::node::Node;
use self::postgres::Postgres;
use self::process::{Interrupt, cargo, run};

const USAGE: &str = "\
usage: cargo xtask COMMAND

  cluster [--release | --binary FILE]
      Runs three nodes on empty databases until Ctrl-C, which deletes the data.
  test-cluster [TEST ARGUMENTS]
      Runs the store suite and the binary's tests on both databases. To use servers of your own, set
      WAKELINE_TEST_CLICKHOUSE and WAKELINE_TEST_POSTGRES to URLs whose users may create databases.
  check-front
      Runs ruff and mypy on the HTTP front that stands in for the ClickHouse server.";

const CLICKHOUSE_VARIABLE: &str = "WAKELINE_TEST_CLICKHOUSE";
const POSTGRES_VARIABLE: &str = "WAKELINE_TEST_POSTGRES";
const NODES: usize = 3;
/// These test modules are about the data folder, so they would only do again what `cargo test` does.
const EMBEDDED_ONLY: [&str; 2] = ["embedded::", "faults::"];

fn main() -> Result<()> {
    let arguments: Vec<String> = env::args().skip(1).collect();
    match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["cluster"] => cluster(&build("dev", "debug")?),
        ["cluster", "--release"] => cluster(&build("release", "release")?),
        ["cluster", "--binary", binary] => cluster(Path::new(binary)),
        ["test-cluster", ref arguments @ ..] => test_cluster(arguments),
        ["check-front"] => clickhouse::check_front(),
        ["help" | "--help" | "-h"] => {
            println!("{USAGE}");
            Ok(())
        }
        _ => bail!(USAGE),
    }
}

/// Gives the path of the binary. `folder` is where Cargo puts what it builds with `profile`.
fn build(profile: &str, folder: &str) -> Result<PathBuf> {
    run(cargo().args(["build", "--workspace", "--profile", profile]))?;
    Ok(env::current_exe()?.with_file_name("..").join(folder).join("wakeline").canonicalize()?)
}

fn cluster(binary: &Path) -> Result<()> {
    let interrupt = Interrupt::listen()?;
    let (clickhouse, postgres) = (ClickHouse::start()?, Postgres::start()?);
    println!("clickhouse {}\npostgres {}", clickhouse.url, postgres.url);

    let start = |number| Node::start(number, binary, &clickhouse.url, &postgres.url);
    let mut nodes = (1..=NODES).map(start).collect::<Result<Vec<_>>>()?;
    for node in &nodes {
        println!("node {}", node.url);
    }
    let process_ids: Vec<_> = nodes.iter().map(|node| node.process_id().to_string()).collect();
    eprintln!("Their processes are {}. Ctrl-C stops everything and deletes the data.", process_ids.join(", "));
    interrupt.wait(|| nodes.retain_mut(Node::is_running));
    Ok(())
}

fn test_cluster(arguments: &[&str]) -> Result<()> {
    // Ctrl-C ends the tests, and this process stays to clean up.
    let _interrupt = Interrupt::listen()?;
    let clickhouse = env::var_os(CLICKHOUSE_VARIABLE).is_none().then(ClickHouse::start).transpose()?;
    let postgres = env::var_os(POSTGRES_VARIABLE).is_none().then(Postgres::start).transpose()?;
    run(cargo()
        .args(["test", "--locked", "--workspace", "--no-fail-fast", "--test", "store", "--test", "binary"])
        .args(["--", "--include-ignored"])
        .args(EMBEDDED_ONLY.iter().flat_map(|module| ["--skip", module]))
        .args(arguments)
        // Many tests only wait for a lease or a sweep, and all share the databases, so cores are no guide.
        .env("RUST_TEST_THREADS", env::var_os("RUST_TEST_THREADS").unwrap_or("4".into()))
        .envs(clickhouse.as_ref().map(|started| (CLICKHOUSE_VARIABLE, &started.url)))
        .envs(postgres.as_ref().map(|started| (POSTGRES_VARIABLE, &started.url))))
}
