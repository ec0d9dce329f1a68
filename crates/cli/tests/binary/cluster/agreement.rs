//! Compares all the figures of two servers.

use std::time::Instant;

use itertools::Itertools;
use serde_json::{Value, json};

use crate::harness::{PATIENCE, Server};

/// These say when a server heard of something.
const TIMES_OF_ARRIVAL: [&str; 3] = ["last_received_at", "running_until", "created_at"];

/// Waits until `node` gives the metrics and the rows that `reference` does, and fails the test if it never does.
pub(super) fn comes_to_agree(node: &Server, reference: &Server) {
    let deadline = Instant::now() + PATIENCE;
    loop {
        let wanted = figures(reference);
        assert_ne!(wanted["tasks"], json!([]));
        let differences = differences("", &figures(node), &wanted);
        if differences.is_empty() {
            return;
        }
        assert!(Instant::now() < deadline, "{}\n{}", differences.iter().take(20).join("\n"), node.log());
        std::thread::sleep(PATIENCE / 500);
    }
}

fn figures(server: &Server) -> Value {
    json!({
        "metrics": server.get("/api/v1/metrics")["metrics"],
        "tasks": server.sql("select * from tasks order by project, task_id"),
        "steps": server.sql("select * from steps order by project, task_id, step_id"),
        "scores": server.sql("select * from scores order by project, task_id, step_id, name, value"),
    })
}

/// A line for each value under `path` that differs.
pub(super) fn differences(path: &str, found: &Value, wanted: &Value) -> Vec<String> {
    match (found, wanted) {
        (Value::Object(found), Value::Object(wanted)) if found.keys().eq(wanted.keys()) => wanted
            .iter()
            .filter(|(name, _)| !TIMES_OF_ARRIVAL.contains(&name.as_str()))
            .flat_map(|(name, wanted)| differences(&format!("{path}/{name}"), &found[name], wanted))
            .collect(),
        (Value::Array(found), Value::Array(wanted)) if found.len() != wanted.len() => {
            vec![format!("{path} has {} items, not {}", found.len(), wanted.len())]
        }
        (Value::Array(found), Value::Array(wanted)) => (0..wanted.len())
            .flat_map(|index| differences(&format!("{path}/{index}"), &found[index], &wanted[index]))
            .collect(),
        _ if found == wanted || differ_by_rounding(found, wanted) => Vec::new(),
        _ => vec![format!("{path} is {found}, not {wanted}")],
    }
}

/// The two engines add in different orders.
fn differ_by_rounding(a: &Value, b: &Value) -> bool {
    a.as_f64().zip(b.as_f64()).is_some_and(|(a, b)| (a - b).abs() <= b.abs() * 1e-12)
}
