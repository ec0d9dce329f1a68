//! The flags of a node, and what it does when it cannot start.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use tempfile::TempDir;

use crate::harness::{Databases, Relay, Server, wakeline};

const PASSWORD: &str = "hidden-password";

fn serve(flags: &[&str]) -> Command {
    let mut command = wakeline();
    command.args(["serve", "--listen", "127.0.0.1:0", "--grpc-listen", "127.0.0.1:0"]).args(flags);
    command
}

fn refusal(mut command: Command) -> String {
    let output = command.output().unwrap();
    let said = String::from_utf8(output.stderr).unwrap();
    assert!(!output.status.success() && !said.contains(PASSWORD), "{said}");
    said
}

#[test]
fn a_wrong_flag_is_named_and_no_password_is_shown() {
    let [clickhouse, postgres] =
        ["http", "postgres"].map(|scheme| format!("{scheme}://me:{PASSWORD}@127.0.0.1:port/db"));
    for (flags, named) in [
        (&["--clickhouse", &clickhouse][..], "--postgres"),
        (&["--postgres", &postgres], "--clickhouse"),
        (&["--clickhouse-cluster", "main"], "--clickhouse <URL>"),
        (&["--clickhouse", &clickhouse, "--postgres", &clickhouse], "write --postgres like"),
        (&["--clickhouse", &clickhouse, "--postgres", &postgres], "write --postgres like"),
        (&["--operator-key", PASSWORD], "wlk_"),
    ] {
        assert!(refusal(serve(flags)).contains(named), "{flags:?}");
    }
    let variables = ["WAKELINE_CLICKHOUSE", "WAKELINE_POSTGRES", "WAKELINE_OPERATOR_KEY"];
    let help = serve(&["--help"]).envs(variables.map(|name| (name, PASSWORD))).output().unwrap().stdout;
    let help = String::from_utf8(help).unwrap();
    assert!(variables.iter().all(|name| help.contains(name)) && !help.contains(PASSWORD), "{help}");
}

#[test]
#[ignore = "needs ClickHouse and PostgreSQL: cargo xtask test-cluster"]
fn a_node_waits_for_each_database_says_so_and_touches_no_folder() {
    let (databases, folder) = (Databases::fresh(), TempDir::new().unwrap());
    let mut relays = [&databases.postgres, &databases.clickhouse].map(Relay::to);
    if relays[0].url.password().is_none() {
        relays[0].url.set_password(Some(PASSWORD)).unwrap();
    }
    relays.iter().for_each(Relay::cut);
    let mut command = serve(&["--postgres", relays[0].url.as_str(), "--clickhouse", relays[1].url.as_str()]);
    let mut node = command.current_dir(&folder).stderr(Stdio::piped()).spawn().unwrap();
    let mut log = BufReader::new(node.stderr.take().unwrap()).lines().map(Result::unwrap);
    let mut says = |words: &str| log.find(|line| line.contains(words) || line.contains(PASSWORD)).unwrap_or_default();

    let first = says("waiting for PostgreSQL");
    relays[0].mend();
    let second = says("waiting for ClickHouse");
    relays[1].mend();
    let said = [first, second, says("HTTP ingest")];
    node.kill().and_then(|()| node.wait()).unwrap();
    assert!(said.iter().all(|line| !line.is_empty() && !line.contains(PASSWORD)), "{said:?}");
    assert_eq!(std::fs::read_dir(&folder).unwrap().count(), 0);
}

#[test]
#[ignore = "needs ClickHouse and PostgreSQL: cargo xtask test-cluster"]
fn a_missing_database_and_a_newer_schema_are_refused_by_name() {
    let [node] = Server::nodes(&[]);
    let Databases { clickhouse, postgres, .. } = node.databases();
    let refusal = |postgres: &str| refusal(serve(&["--clickhouse", clickhouse.as_str(), "--postgres", postgres]));
    let mut missing = postgres.clone();
    missing.set_path("wakeline_test_never_made");
    assert!(refusal(missing.as_str()).contains("wakeline_test_never_made"));

    node.databases().in_postgres("INSERT INTO wakeline_versions VALUES ('settings', 999)");
    let said = refusal(postgres.as_str());
    assert!(said.contains("version 999") && said.contains("upgrade Wakeline"), "{said}");
}
