//! Alerts, from a span to a notice. This file holds what the tests share.

mod delivery;
mod receiver;
mod rules;
mod tenants;

use serde_json::{Value, json};

use self::receiver::Receiver;
use crate::harness::{Server, eventually};
use crate::spans::{failed, just_now, small_task};

pub(crate) const PROJECT: &str = "/api/v1/projects/default";
pub(crate) const QUICK: [&str; 2] = ["--alert-interval", "100ms"];
const KEY: &[u8] = b"twenty-four bytes of key";
const SECRET: &str = "whsec_dHdlbnR5LWZvdXIgYnl0ZXMgb2Yga2V5";

/// A server whose default project has the channel `hook`, and that channel's receiver.
fn start(status: u16) -> (Server, Receiver) {
    let server = Server::start_with(&QUICK);
    let receiver = webhook(&server, "hook", status);
    (server, receiver)
}

pub(crate) fn webhook(server: &Server, name: &str, status: u16) -> Receiver {
    let receiver = Receiver::start(status);
    server
        .put(&format!("{PROJECT}/channels/{name}"), &json!({"kind": "webhook", "url": receiver.url, "secret": SECRET}));
    receiver
}

pub(crate) fn set(server: &Server, name: &str, condition: Value) {
    server.put(&format!("{PROJECT}/alerts/{name}"), &json!({ "condition": condition }));
}

pub(crate) fn errors_above(value: f64) -> Value {
    json!({"kind": "threshold", "metric": "error_rate", "direction": "above", "value": value})
}

/// The rule's status, from a check that began after this call.
pub(crate) fn status(server: &Server, name: &str) -> String {
    let now = jiff::Timestamp::now();
    eventually("a check", || {
        let alert = server.get(&format!("{PROJECT}/alerts/{name}"));
        let checked_at: jiff::Timestamp = alert["last_check"]["at"].as_str()?.parse().unwrap();
        (checked_at > now).then(|| alert["status"].as_str().unwrap().to_owned())
    })
}

/// The events and the rules' names, oldest first, once no notice waits.
pub(crate) fn settled_history(server: &Server) -> Vec<String> {
    eventually("every notice to be dealt with", || {
        let history = server.get(&format!("{PROJECT}/alert-history"));
        let line =
            |notice: &Value| format!("{} {}", notice["event"].as_str().unwrap(), notice["alert"].as_str().unwrap());
        (!history.to_string().contains(r#""waiting""#))
            .then(|| history.as_array().unwrap().iter().rev().map(line).collect())
    })
}

fn failing_task(task: u64, error: &str) -> Vec<Value> {
    let mut spans = small_task(task, "Count the hits");
    let root = spans.pop().unwrap();
    spans.push(failed(root, error));
    spans
}

fn send_good(server: &Server, task: u64) {
    server.export(&just_now(small_task(task, "Count the hits")));
}

pub(crate) fn send_failing(server: &Server, task: u64, error: &str) {
    server.export(&just_now(failing_task(task, error)));
}
