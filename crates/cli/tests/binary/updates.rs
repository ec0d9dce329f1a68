//! LangSmith runs and Langfuse observations, which are told in several messages that may come in any order.

use itertools::Itertools;
use reqwest::Method;
use serde_json::{Value, json};

use crate::harness::Server;
use crate::spans::{span, step_id};

const START: &str = "2026-06-01T00:00:00Z";
const END: &str = "2026-06-01T00:00:02Z";

type Message = (Method, String, Value);

fn send(server: &Server, (method, path, body): &Message) -> Value {
    let (status, reply) = Server::answer(server.request(method.clone(), path).json(body));
    assert!((200..300).contains(&status), "{reply}");
    reply
}

fn post_run(run: Value) -> Message {
    (Method::POST, "/runs".into(), run)
}

fn patch_run(id: &str, fields: Value) -> Message {
    (Method::PATCH, format!("/runs/{id}"), fields)
}

fn event(kind: &str, body: Value) -> Message {
    let event = json!({"id": "event", "type": kind, "timestamp": START, "body": body});
    (Method::POST, "/api/public/ingestion".into(), json!({"batch": [event]}))
}

/// Sends the messages about one task in every order, each order under ids of its own.
fn assert_same_in_every_order(messages: impl Fn(&str, &str) -> Vec<Message>, expected: &Value) {
    let server = Server::start();
    let count = messages("", "").len();
    let orders: Vec<_> = (0..count).permutations(count).collect();
    for (number, order) in orders.iter().enumerate() {
        let messages = messages(&format!("task-{number}"), &format!("call-{number}"));
        order.iter().for_each(|&at| drop(send(&server, &messages[at])));
    }
    let columns = expected.as_object().unwrap().keys().join(", ");
    assert_eq!(server.sql(&format!("select {columns} from tasks")), vec![expected.clone(); orders.len()]);
}

#[test]
fn langsmith_runs_that_name_no_project_or_trace_make_one_task_in_any_order() {
    let messages = |root: &str, call: &str| {
        let usage = json!({"usage_metadata": {"input_tokens": 100, "output_tokens": 10}});
        vec![
            post_run(
                json!({"id": root, "name": "helper", "run_type": "chain", "session_name": "shop", "start_time": START, "inputs": {"input": "Hi?"}}),
            ),
            patch_run(root, json!({"trace_id": root, "end_time": END, "outputs": {"output": "Hi."}})),
            post_run(json!({"id": call, "parent_run_id": root, "run_type": "llm", "start_time": START})),
            patch_run(call, json!({"end_time": END, "outputs": usage})),
        ]
    };
    let task = json!({"project": "shop", "agent": "helper", "outcome": "completed", "duration_ms": 2000.0, "goal": "Hi?",
        "answer": "Hi.", "span_count": 2, "llm_calls": 1, "input_tokens": 100});
    assert_same_in_every_order(messages, &task);
}

#[test]
fn a_langfuse_update_that_names_no_trace_finds_it_in_any_order() {
    let messages = |trace: &str, call: &str| {
        vec![
            event("trace-create", json!({"id": trace, "name": "helper", "userId": "customer-1"})),
            event(
                "generation-create",
                json!({"id": call, "traceId": trace, "startTime": START, "usage": {"output": 3}}),
            ),
            event("generation-update", json!({"id": call, "endTime": END, "output": "Hi.", "usage": {"output": 50}})),
        ]
    };
    let task = json!({"user_id": "customer-1", "outcome": "completed", "duration_ms": 2000.0, "answer": "Hi.", "output_tokens": 50});
    assert_same_in_every_order(messages, &task);
}

#[test]
fn a_patch_and_feedback_wait_for_their_run_through_a_crash() {
    let server = Server::start();
    send(&server, &patch_run("call", json!({"end_time": END, "error": "TimeoutError()"})));
    send(&server, &(Method::POST, "/api/v1/feedback".into(), json!({"run_id": "call", "key": "right", "score": 0})));
    let server = server.crash_and_restart();
    assert_eq!(server.sql("select * from tasks"), [] as [Value; 0]);

    send(
        &server,
        &post_run(
            json!({"id": "call", "trace_id": "t", "parent_run_id": "t", "session_name": "shop", "start_time": START}),
        ),
    );
    assert_eq!(
        server.sql("select duration_ms, error from steps"),
        [json!({"duration_ms": 2000.0, "error": "TimeoutError()"})]
    );
    assert_eq!(server.sql("select project, task_id from scores"), [json!({"project": "shop", "task_id": "t"})]);
}

#[test]
fn a_run_is_running_until_it_ends_and_a_late_patch_changes_only_what_it_names() {
    let task = |server: &Server| server.sql("select outcome, goal, tags from tasks").remove(0);
    let server = Server::start();
    send(
        &server,
        &post_run(
            json!({"id": "r", "run_type": "chain", "session_name": "shop", "start_time": START, "inputs": {"input": "Hi?"}}),
        ),
    );
    assert_eq!(task(&server), json!({"outcome": "running", "goal": "Hi?", "tags": []}));

    send(&server, &patch_run("r", json!({"end_time": END})));
    let server = server.restart();
    send(&server, &patch_run("r", json!({"tags": ["seen"]})));
    assert_eq!(task(&server), json!({"outcome": "completed", "goal": "Hi?", "tags": ["seen"]}));
}

#[test]
fn of_two_scores_with_one_id_and_one_time_the_later_stands() {
    let server = Server::start();
    send(&server, &event("trace-create", json!({"id": "t", "name": "helper"})));
    for value in [1, 0] {
        send(&server, &event("score-create", json!({"id": "s", "traceId": "t", "name": "right", "value": value})));
    }
    assert_eq!(server.crash_and_restart().sql("select value from scores"), [json!({"value": 0.0})]);
}

#[test]
fn refusals_are_told_in_each_protocols_own_way() {
    let server = Server::start();
    let results = send(&server, &event("span-create", json!({"traceId": "t"})));
    assert_eq!(
        results,
        json!({"successes": [], "errors": [{"id": "event", "status": 400, "message": "an observation has no `id`"}]})
    );

    let scores = json!([{"traceId": "t", "name": "right", "value": 1}, {"traceId": "t", "value": 1}]);
    let results = send(&server, &(Method::POST, "/api/public/scores".into(), scores));
    assert_eq!(results, json!({"accepted": 1, "rejected": 1, "errors": [{"message": "a score has no name"}]}));

    let (status, refusal) = Server::answer(server.request(Method::POST, "/runs/batch").json(&json!({"post": [{}]})));
    assert_eq!((status, &refusal["message"]), (400, &json!("a run has no `id`")));
}

#[test]
fn deleting_a_project_drops_its_waiting_updates() {
    let server = Server::start();
    send(&server, &patch_run("r", json!({"session_name": "shop", "end_time": END})));
    assert!(server.request(Method::DELETE, "/api/v1/projects/shop").send().unwrap().status().is_success());
    let server = server.crash_and_restart();
    send(&server, &post_run(json!({"id": "r", "run_type": "chain", "session_name": "shop", "start_time": START})));
    assert_eq!(server.sql("select outcome from tasks"), [json!({"outcome": "running"})]);
}

#[test]
fn the_first_token_may_be_told_apart_from_the_start() {
    const FIRST_TOKEN: &str = "2026-06-01T00:00:00.4Z";
    let server = Server::start();
    send(&server, &event("generation-create", json!({"id": "g", "traceId": "t", "startTime": START})));
    send(&server, &event("generation-update", json!({"id": "g", "completionStartTime": FIRST_TOKEN})));
    send(&server, &post_run(json!({"id": "r", "run_type": "llm", "start_time": START})));
    send(&server, &patch_run("r", json!({"events": [{"name": "new_token", "time": FIRST_TOKEN}]})));
    assert_eq!(server.sql("select first_token_ms from steps"), vec![json!({"first_token_ms": 400.0}); 2]);
}

#[test]
fn a_bare_patch_may_hold_any_providers_response() {
    let responses = [
        json!({"choices": [{"text": "Hi."}], "usage": {"prompt_tokens": 100}}),
        json!({"role": "assistant", "content": "Hi.", "usage": {"input_tokens": 100}}),
        json!({"candidates": [{"content": {"parts": [{"text": "Hi."}]}}], "usageMetadata": {"promptTokenCount": 100}}),
    ];
    for response in responses {
        let messages = |call: &str, _: &str| {
            vec![
                post_run(json!({"id": call, "run_type": "llm", "start_time": START})),
                patch_run(call, json!({"end_time": END, "outputs": response})),
            ]
        };
        assert_same_in_every_order(messages, &json!({"llm_calls": 1, "input_tokens": 100, "answer": "Hi."}));
    }
}

#[test]
fn a_time_with_no_zone_is_utc_whatever_the_servers_zone() {
    let server = Server::start_in_zone("JST-9");
    for start in [START, "2026-06-01T09:00:00+09:00", "2026-06-01T00:00:00"] {
        send(&server, &post_run(json!({"id": start, "run_type": "chain", "start_time": start})));
    }
    let series = &server.get(&format!("/api/v1/metrics?from={START}&to=2026-06-01T01:00:00Z&bucket=1h"))["series"];
    assert_eq!((&series[0]["start"], &series[0]["tasks"]), (&json!(START), &json!(3)));
}

#[test]
fn feedback_finds_a_run_that_was_sent_as_otlp() {
    const RUN: &str = "00000000-0000-0001-0000-000000000007";
    let server = Server::start();
    let feedback = |body: Value| send(&server, &(Method::POST, "/feedback".into(), body));
    feedback(json!({"run_id": RUN, "key": "early", "score": 1}));
    let mut root = span(7, 1, 0..1, json!({}));
    let task_id = RUN.replace('-', "");
    root["traceId"] = task_id.as_str().into();
    server.export(&[root]);
    feedback(json!({"run_id": RUN, "trace_id": RUN, "key": "late", "score": 1}));
    assert_eq!(
        server.sql("select task_id, step_id from scores order by name"),
        [json!({"task_id": task_id, "step_id": step_id(1)}), json!({"task_id": task_id, "step_id": null})]
    );
}

#[test]
fn a_uuid_spelled_two_ways_is_one_task_that_either_spelling_finds() {
    let server = Server::start();
    let (usual, bare) = ("0194b1c2-aaaa-7bbb-8ccc-0123456789ab", "0194B1C2AAAA7BBB8CCC0123456789AB");
    let runs = json!({"post": [{"id": bare}, {"id": "child", "trace_id": usual, "parent_run_id": usual}]});
    assert_eq!(Server::answer(server.request(Method::POST, "/runs/batch").json(&runs)).0, 202);
    for spelling in [usual, bare] {
        let task = &server.get(&format!("/api/v1/tasks/{spelling}"))["task"];
        assert_eq!((&task["task_id"], &task["span_count"]), (&json!(usual), &json!(2)));
    }
}
