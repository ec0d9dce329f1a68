//! One task that grows without end, and a sender that names a new project for every task.

use std::ops::RangeInclusive;

use reqwest::Method;
use serde_json::{Value, json};

use super::{assert_mentions, span_count};
use crate::harness::Server;
use crate::spans::{failed, request, small_task, span, task_id};

fn steps(task: u64, numbers: RangeInclusive<u64>) -> Vec<Value> {
    numbers.map(|step| span(task, step, step..step + 1, json!({"gen_ai.operation.name": "execute_tool"}))).collect()
}

fn post(server: &Server, path: &str, body: Value) -> Value {
    Server::answer(server.request(Method::POST, path).json(&body)).1
}

#[test]
fn a_task_of_twenty_thousand_steps_is_within_the_usual_limits() {
    let server = Server::start();
    for first in (1..=20_000).step_by(5000) {
        assert_eq!(server.export(&steps(1, first..=first + 4999)), json!({}));
    }
    assert_eq!(span_count(&server, &task_id(1)), 20_000);
}

#[test]
fn only_the_excess_of_a_task_is_left_out_and_its_root_still_gets_in() {
    let server = Server::start_with(&["--max-task-records", "10"]);
    assert_eq!(server.export(&steps(1, 2..=7)), json!({}));
    let answer = server.export(&[steps(1, 8..=20), small_task(2, "A bystander")].concat());
    assert_eq!(answer["partialSuccess"]["rejectedSpans"], "9");
    assert_mentions(&answer, &format!("task {} is at the limit of 10 records", task_id(1)));
    assert_eq!([1, 2].map(|task| span_count(&server, &task_id(task))), [10, 4]);
    assert_mentions(server.get("/api/v1/ingest-health"), "limit of 10 records");

    assert_eq!(server.export(&[failed(span(1, 1, 0..30, json!({})), "gave up")]), json!({}));
    assert_eq!(server.get(&format!("/api/v1/tasks/{}", task_id(1)))["task"]["outcome"], "failed");
}

#[test]
fn repeats_do_not_fill_a_task() {
    let server = Server::start_with(&["--max-task-records", "10", "--max-task-mib", "1"]);
    let history = json!({"input.value": "a".repeat(600_000)});
    for step in 2..8 {
        assert_eq!(server.export(&[span(1, step, 0..1, history.clone())]), json!({}));
        assert_eq!(server.export(&steps(2, 2..=5)), json!({}));
    }
}

#[test]
fn a_task_is_limited_in_bytes() {
    let server = Server::start_with(&["--max-task-mib", "1"]);
    let send =
        |step: u64| server.export(&[span(1, step, 0..1, json!({"input.value": step.to_string().repeat(600_000)}))]);
    assert_eq!([send(2), send(3)], [json!({}), json!({})]);
    assert_mentions(send(4), "limit of 1 MiB");
}

#[test]
fn a_history_that_is_resent_far_past_the_limit_in_bytes_is_recorded_whole() {
    let server = Server::start_with(&["--max-task-mib", "1"]);
    let mut history = Vec::new();
    for step in 2..42 {
        history.push(json!({"role": "user", "content": format!("{step:03} ").repeat(2500)}));
        let call = json!({"gen_ai.operation.name": "chat", "gen_ai.input.messages": json!(history).to_string()});
        assert_eq!(server.export(&[span(1, step, step..step + 1, call)]), json!({}));
    }
    assert_eq!(span_count(&server, &task_id(1)), 40);
}

#[test]
fn every_protocol_tells_its_sender_of_the_excess() {
    let server = Server::start_with(&["--max-task-records", "2"]);
    let three = |item: fn(u64) -> Value| (1..=3).map(item).collect::<Value>();

    let runs = three(|id| json!({"id": id.to_string(), "trace_id": "a", "parent_run_id": "a"}));
    let langsmith = post(&server, "/runs/batch", json!({ "post": runs }));
    assert_eq!(langsmith["rejected"], 1);

    let events = three(|id| {
        let body = json!({"id": id.to_string(), "traceId": "b", "parentObservationId": "b"});
        json!({"id": format!("event {id}"), "type": "span-create", "body": body})
    });
    let langfuse = post(&server, "/api/public/ingestion", json!({ "batch": events }));
    assert_eq!((&langfuse["errors"][0]["id"], langfuse["successes"].as_array().unwrap().len()), (&json!("event 3"), 2));

    let import = post(&server, "/api/v1/import", request(&steps(3, 2..=4)));
    assert_eq!((&import["steps"], &import["rejected"]), (&json!(2), &json!(1)));
    [langsmith, langfuse, import].iter().for_each(|answer| assert_mentions(answer, "limit of 2 records"));
}

#[test]
fn senders_can_name_only_so_many_projects_and_an_admin_can_add_more() {
    let flags = ["--max-projects", "2"];
    let send = |server: &Server, projects: &[&str]| {
        let runs: Value = projects.iter().map(|project| json!({"id": project, "session_name": project})).collect();
        post(server, "/runs/batch", json!({ "post": runs }))
    };
    let server = Server::embedded_with(&flags);
    let answer = send(&server, &["a", "b", "c"]);
    assert_eq!(answer["rejected"], 1);
    assert_mentions(answer, "no project `c`, and the server is at its limit of 2");

    let server = server.crash_and_restart_with(&flags);
    assert_eq!(send(&server, &["d", "e", "a", "default"])["rejected"], 2);
    server.post("/api/v1/projects", &json!({"name": "c"}));
    assert_eq!(send(&server, &["c"])["rejected"], 0);
}
