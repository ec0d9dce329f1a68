//! Queries that would take all the time or memory there is.

use reqwest::Method;
use serde_json::{Value, json};

use super::{assert_mentions, assert_records};
use crate::harness::{Server, eventually};
use crate::spans::{small_task, span};

const ENDLESS: &str = "select sum(value % 7) from generate_series(1, 1000000000000)";

fn sql(server: &Server, statement: &str) -> (u16, Value) {
    Server::answer(server.request(Method::POST, "/api/v1/sql").json(&json!({ "sql": statement })))
}

/// The id of a process that `server` has started, on Linux.
fn child_of(server: &Server) -> Option<u32> {
    let threads = std::fs::read_dir(format!("/proc/{}/task", server.process_id())).unwrap();
    let mut lists = threads.flatten().filter_map(|thread| std::fs::read_to_string(thread.path().join("children")).ok());
    lists.find_map(|ids| ids.split_whitespace().next()?.parse().ok())
}

#[cfg(target_os = "linux")]
#[test]
fn sql_that_grows_a_value_is_refused_and_costs_the_server_no_memory() {
    let server = Server::embedded_with(&["--query-timeout", "2m"]);
    let doubled = (0..14)
        .fold("select repeat('x', 1000000) as t".to_owned(), |inner, _| format!("select t || t as t from ({inner})"));
    for statement in [
        "select length(replace(repeat('x', 1000), 'x', repeat('y', 1000000)))",
        "select length(lpad('x', 1500000000))",
        "select array_repeat(1, 200000000)",
        "select t from (select repeat('x', 200000) as t) cross join generate_series(1, 8000)",
        &doubled,
    ] {
        let (status, refusal) = sql(&server, statement);
        assert_eq!(status, 400, "{statement}: {refusal}");
        assert_mentions(refusal, "MiB of memory");
    }
    assert_records(&server, 1);
    super::assert_peak_memory_below(&server, 200);
}

#[test]
fn sql_may_build_texts_and_recurse() {
    let server = Server::start();
    server.export(&small_task(1, "Search"));
    let levels = "with recursive tree as (
            select step_id, 0 as level from steps where parent_id is null
            union all select s.step_id, level + 1 from steps s join tree t on s.parent_id = t.step_id)
        select lpad(repeat('#', count(*)), 4) as bar from tree group by level order by level";
    assert_eq!(server.sql(levels), [json!({"bar": "   #"}), json!({"bar": " ###"})]);
}

#[test]
fn sql_gives_so_many_rows_and_says_that_there_are_more() {
    let (_, answer) = sql(&Server::start(), "select value from generate_series(1, 1000000000000)");
    assert_eq!((answer["rows"].as_array().unwrap().len(), &answer["truncated"]), (100_000, &json!(true)));
}

#[test]
fn runaway_queries_take_turns_and_are_stopped_while_ingest_goes_on() {
    let server = Server::start_with(&["--query-timeout", "1s"]);
    let refusals = std::thread::scope(|scope| {
        let queries = [(); 6].map(|()| scope.spawn(|| sql(&server, ENDLESS)));
        assert_eq!(server.export(&small_task(1, "Is anyone there?")), json!({}));
        queries.map(|query| query.join().unwrap())
    });
    for (status, refusal) in &refusals {
        assert_mentions(refusal, if *status == 400 { "past the limit of 1s" } else { "waiting for 1s" });
    }
    if cfg!(target_os = "linux") {
        eventually("the queries' processes to end", || child_of(&server).is_none().then_some(()));
    }
}

#[cfg(target_os = "linux")]
#[test]
fn sql_runs_without_the_servers_secrets() {
    let mut command = crate::harness::wakeline();
    command.env("PGPASSWORD", "open sesame").env("WAKELINE_QUERY_TIMEOUT", "5s");
    let server = Server::embedded_by(command, tempfile::TempDir::new().unwrap().into());
    let environment = std::thread::scope(|scope| {
        scope.spawn(|| sql(&server, ENDLESS));
        eventually("the query's process", || {
            let environment = std::fs::read(format!("/proc/{}/environ", child_of(&server)?)).ok()?;
            Some(String::from_utf8_lossy(&environment).into_owned()).filter(|all| all.contains("ARENA_RESERVE"))
        })
    });
    assert!(!environment.contains("open sesame"));
}

#[test]
fn a_metric_over_a_phrase_has_a_time_limit_too() {
    let server = Server::embedded_with(&["--query-timeout", "1ms"]);
    let text = json!({"openinference.span.kind": "AGENT", "input.value": "the of ".repeat(200_000)});
    server.export(&[span(1, 1, 0..1, text)]);
    let (status, refusal) = Server::answer(server.request(Method::GET, "/api/v1/metrics?search=%22the+the%22"));
    assert_eq!(status, 400);
    assert_mentions(refusal, "past the limit of 1ms");
}
