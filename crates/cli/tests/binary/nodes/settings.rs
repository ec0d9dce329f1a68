//! Settings, prices, strays and ingest health, set on one node and used on another.

use itertools::Itertools;
use reqwest::Method;
use serde_json::{Value, json};

use super::at_once;
use crate::harness::{Relay, Server, eventually};
use crate::otlp::grpc;
use crate::spans::{request, small_task, task_id};

const SETTINGS: &str = "/api/v1/projects/default/settings";

fn comes_to_give(node: &Server, sql: &str, expected: &Value) {
    eventually(sql, || (Value::from(node.sql(sql)) == *expected).then_some(()));
}

fn accepted(node: &Server, method: Method, path: &str, body: &Value) {
    node.request(method, path).json(body).send().unwrap().error_for_status().unwrap();
}

#[test]
#[ignore = "needs ClickHouse and PostgreSQL: cargo xtask test-cluster"]
fn a_redaction_rule_holds_for_the_next_request_to_any_node_with_one_pseudonym_for_all() {
    let nodes = Server::nodes::<3>(&[]);
    let saved = nodes[0].put(SETTINGS, &json!({"redaction": {"emails": true}}));
    for (task, node) in (1..).zip(&nodes[1..]) {
        node.export(&small_task(task, "Write to ann@example.com"));
        assert_eq!(node.get(SETTINGS), saved);
    }
    let sql = "select count(*) as tasks, count(distinct goal) as goals from tasks where goal like '%REDACTED:email%'";
    comes_to_give(&nodes[0], sql, &json!([{"tasks": 2, "goals": 1}]));
}

#[test]
#[ignore = "needs ClickHouse and PostgreSQL: cargo xtask test-cluster"]
fn prices_that_one_node_is_given_apply_on_another_after_it_has_gone() {
    let [setter, other] = Server::nodes(&[]);
    let model = json!({"id": "gpt-4o", "match": {"equals": "gpt-4o"}, "prices": {"input_mtok": 10, "output_mtok": 0}});
    let provider = json!({"id": "openai", "name": "OpenAI", "api_pattern": "none", "model_match": {"starts_with": "gpt"}, "models": [model]});
    other.export(&small_task(1, "Before"));
    assert_eq!(other.sql("select cost_usd < 0.01 as cheap from tasks"), [json!({"cheap": true})]);
    setter.put("/api/v1/prices", &json!([provider]));
    drop(setter);
    other.export(&small_task(2, "After"));
    assert_eq!(other.get("/api/v1/prices")["from_file"], true);
    comes_to_give(&other, "select cost_usd from tasks", &json!([{"cost_usd": 0.02}, {"cost_usd": 0.02}]));
}

#[test]
#[ignore = "needs ClickHouse and PostgreSQL: cargo xtask test-cluster"]
fn settings_outlast_the_creation_of_their_project_on_another_node() {
    let nodes = Server::nodes::<2>(&[]);
    for project in (0..20).map(|number| format!("shop-{number}")) {
        let path = format!("/api/v1/projects/{project}/settings");
        at_once(&nodes, |number, node| match number {
            0 => drop(node.put(&path, &json!({"redaction": {"cards": true}}))),
            _ => drop(node.post("/api/v1/projects", &json!({ "name": project }))),
        });
        assert_eq!(nodes[1].get(&path)["redaction"]["cards"], true);
    }
}

#[test]
#[ignore = "needs ClickHouse and PostgreSQL: cargo xtask test-cluster"]
fn strays_and_their_anchor_that_reach_three_nodes_at_once_make_one_task() {
    let nodes = Server::nodes::<3>(&[]);
    at_once(&nodes, |number, node| {
        for task in 0..20 {
            let root = format!("root-{task}");
            let mut run = json!({"id": root, "trace_id": root, "name": "agent", "run_type": "chain", "start_time": "2026-06-01T00:00:00Z"});
            if number > 0 {
                run = json!({"id": format!("child-{task}-{number}"), "parent_run_id": root, "name": "search", "run_type": "tool", "start_time": run["start_time"]});
            }
            accepted(node, Method::POST, "/runs", &run);
        }
    });
    let sql = "select span_count, count(*) as tasks from tasks group by 1";
    comes_to_give(&nodes[0], sql, &json!([{"span_count": 3, "tasks": 20}]));
}

#[test]
#[ignore = "needs ClickHouse and PostgreSQL: cargo xtask test-cluster"]
fn a_stray_outlives_its_node_and_joins_its_anchor_on_another() {
    let [killed, other] = Server::nodes(&[]);
    let run = json!({"id": "late", "parent_run_id": "root", "name": "search", "run_type": "tool", "start_time": "2026-06-01T00:00:00Z"});
    accepted(&killed, Method::POST, "/runs", &run);
    drop(killed);
    let root = json!({"id": "root", "trace_id": "root", "name": "agent", "run_type": "chain", "start_time": run["start_time"]});
    accepted(&other, Method::POST, "/runs", &root);
    assert_eq!(other.sql("select task_id, span_count from tasks"), [json!({"task_id": "root", "span_count": 2})]);
}

#[test]
#[ignore = "needs ClickHouse and PostgreSQL: cargo xtask test-cluster"]
fn ingest_health_adds_up_all_nodes_and_forgets_a_deleted_project() {
    let [first, second, watched] = Server::nodes(&[]);
    first.export(&small_task(1, "Count me"));
    second.export(&small_task(2, "And me"));
    second.request(Method::POST, "/v1/traces").header("content-type", "text/csv").send().unwrap();
    first.stop();
    let counts = || {
        let clients = watched.get("/api/v1/ingest-health")["clients"].take();
        let count = |client: &Value| ["spans", "refused"].map(|name| client[name].as_u64().unwrap());
        clients.as_array().unwrap().iter().map(count).sorted().collect_vec()
    };
    eventually("both nodes' clients", || (counts() == [[0, 1], [8, 0]]).then_some(()));
    Server::ok(second.request(Method::DELETE, "/api/v1/projects/default"));
    assert_eq!(counts(), [[0, 1]]);
}

#[test]
#[ignore = "needs ClickHouse and PostgreSQL: cargo xtask test-cluster"]
fn without_either_database_every_protocol_and_sql_ask_for_a_retry() {
    let [other] = Server::nodes(&[]);
    let relays = [&other.databases().clickhouse, &other.databases().postgres].map(Relay::to);
    let node = other.another_node(&["--clickhouse", relays[0].url.as_str(), "--postgres", relays[1].url.as_str()]);
    node.export(&small_task(1, "Before"));
    let spans = request(&small_task(2, "During"));
    let run = json!({"id": "run", "trace_id": "run", "name": "agent", "run_type": "chain", "start_time": "2026-06-01T00:00:00Z"});
    let event = json!({"id": "event", "type": "trace-create", "timestamp": run["start_time"], "body": {"id": "trace"}});
    let requests = [
        (Method::POST, "/v1/traces", spans.clone()),
        (Method::POST, "/api/v1/import", spans),
        (Method::POST, "/runs", run),
        (Method::PATCH, "/runs/stray", json!({"error": "lost"})),
        (Method::POST, "/api/public/ingestion", json!({"batch": [event]})),
        (Method::POST, "/api/v1/scores", json!({"task_id": task_id(1), "name": "user_feedback", "value": 1})),
        (Method::POST, "/api/v1/sql", json!({"sql": "select task_id from tasks"})),
        (Method::GET, "/healthz", Value::Null),
    ];
    let recorded = &include_bytes!("../../../../ingest/fixtures/manual-otel-grpc/001.bin")[5..];
    for (relay, name) in relays.iter().zip(["ClickHouse", "PostgreSQL"]) {
        relay.cut();
        for (method, path, body) in &requests {
            let refusal = node.request(method.clone(), path).json(body).send().unwrap();
            assert!(refusal.status() == 503 && refusal.headers().contains_key("retry-after"), "{refusal:?}");
            assert!(refusal.text().unwrap().contains(name), "{path}");
        }
        assert_eq!(grpc(&node, "identity", recorded).0.as_deref(), Some("14"), "UNAVAILABLE, without {name}");
        relay.mend();
        eventually("the node to recover", || {
            node.request(Method::GET, "/healthz").send().unwrap().error_for_status().ok()
        });
        requests.iter().for_each(|(method, path, body)| accepted(&node, method.clone(), path, body));
    }
}
