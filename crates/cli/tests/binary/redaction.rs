//! What a project asks to have redacted reaches no file, no index and no log, whichever way it came.

use std::fs;
use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};
use reqwest::Method;
use serde_json::{Value, json};

use crate::harness::Server;
use crate::spans::{failed, span, task_id};

const SETTINGS: &str = "/api/v1/projects/default/settings";
const START: &str = "2026-06-01T00:00:00Z";
/// A telling piece of an address, a card number, a customer number and a key.
const PRIVATE: [&str; 4] = ["quokkamail", "4012888888881881", "cust73519", "wombat0123456789"];
const WAYS_IN: [&str; 9] = [
    "viaotlp",
    "vialangsmith",
    "viapatch",
    "viawaiting",
    "vialangfuse",
    "viaimport",
    "viascore",
    "viafeedback",
    "vialabel",
];

fn redaction() -> Value {
    json!({"emails": true, "cards": true, "patterns": [{"name": "customer", "regex": "cust[0-9]{5}"}]})
}

fn said(way: &str) -> String {
    format!("{way} ann@quokkamail.example paid with 4012888888881881 as cust73519 using sk-wombat0123456789abcdefgh")
}

fn send_every_way(server: &Server) {
    let send = |method: Method, path: &str, body: Value| {
        let response = server.request(method, path).json(&body).send().unwrap();
        assert!(response.status().is_success(), "{path}: {:?}", response.text());
    };
    let attributes = json!({"input.value": said("viaotlp"), "user.id": "ann@quokkamail.example",
        "session.id": "cust73519", "card": 4_012_888_888_881_881_i64, "cust73519": "a name"});
    server.export(&[failed(span(1, 1, 0..10, attributes), &said("viaotlp"))]);
    let inputs = json!({"input": said("vialangsmith"), "card": 4_012_888_888_881_881_i64});
    send(Method::POST, "/runs", json!({"id": "run", "name": "ask", "start_time": START, "inputs": inputs}));
    send(Method::PATCH, "/runs/run", json!({"end_time": START, "outputs": {"output": said("viapatch")}}));
    send(Method::PATCH, "/runs/never-created", json!({"outputs": {"output": said("viawaiting")}}));
    send(Method::POST, "/feedback", json!({"run_id": "run", "key": "note", "comment": said("viafeedback")}));
    let trace = json!({"id": "trace", "input": said("vialangfuse"), "tags": ["cust73519"]});
    let event = json!({"id": "event", "type": "trace-create", "timestamp": START, "body": trace});
    send(Method::POST, "/api/public/ingestion", json!({"batch": [event]}));
    send(
        Method::POST,
        "/api/v1/import",
        crate::spans::request(&[span(2, 1, 0..10, json!({"note": said("viaimport")}))]),
    );
    let score = json!({"task_id": task_id(1), "name": "note", "comment": said("viascore"), "label": said("vialabel")});
    send(Method::POST, "/api/v1/scores", score);
}

/// Every file as it is, with each zstd frame and each long run of base64 in it decoded too.
fn readable(path: &Path) -> String {
    if path.is_dir() {
        return fs::read_dir(path).unwrap().map(|entry| readable(&entry.unwrap().path())).collect();
    }
    let bytes = fs::read(path).unwrap();
    let frames = memchr::memmem::find_iter(&bytes, b"\x28\xb5\x2f\xfd").filter_map(|start| {
        let length = zstd::zstd_safe::find_frame_compressed_size(&bytes[start..]).ok()?;
        zstd::bulk::decompress(&bytes[start..start + length], 1 << 20).ok()
    });
    let runs = bytes.split(|byte| !byte.is_ascii_alphanumeric() && !b"+/=".contains(byte));
    let decoded = runs.filter(|run| run.len() > 100).filter_map(|run| BASE64_STANDARD.decode(run).ok());
    frames.chain(decoded).chain([bytes.clone()]).map(|bytes| String::from_utf8_lossy(&bytes).into_owned()).collect()
}

/// The private pieces that are in the data folder or the log, both in the journal and once sealed, or can be searched for.
fn exposed(server: Server) -> [Vec<&'static str>; 3] {
    send_every_way(&server);
    let written = |server: &Server| {
        let text = readable(server.data()) + &server.log();
        WAYS_IN.iter().for_each(|way| assert!(text.contains(way), "what came {way} was not read back"));
        PRIVATE.into_iter().filter(|piece| text.contains(piece)).collect()
    };
    let journalled = written(&server);
    let server = server.restart();
    let is_found =
        |piece: &&str| server.get(&format!("/api/v1/tasks?filter=is:agent OR -is:agent&search={piece}"))["total"] != 0;
    [journalled, written(&server), PRIVATE.into_iter().filter(is_found).collect()]
}

#[test]
fn by_default_only_credentials_are_removed() {
    assert_eq!(exposed(Server::embedded()), [&PRIVATE[..3]; 3]);
}

#[test]
fn on_request_nothing_private_is_written() {
    let server = Server::embedded();
    server.put(SETTINGS, &json!({"redaction": redaction()}));
    assert_eq!(exposed(server), [[""; 0]; 3]);
}

#[test]
fn a_user_keeps_one_pseudonym_across_restarts_and_can_be_deleted() {
    let server = Server::start();
    server.put(SETTINGS, &json!({"redaction": redaction()}));
    let of_user = |task: u64, user: &str| span(task, 1, 0..1, json!({"user.id": user}));
    server.export(&[of_user(1, "ann@example.com"), of_user(2, "bo@example.com")]);
    let server = server.restart();
    server.export(&[of_user(3, "ann@example.com")]);

    let trial = json!({"redaction": redaction(), "text": "ann@example.com"});
    let ann = server.post("/api/v1/projects/default/redaction/try", &trial)["as_id"].clone();
    let users = server.sql("select user_id from tasks order by task_id");
    assert_eq!(users.iter().map(|row| row["user_id"] == ann).collect::<Vec<_>>(), [true, false, true]);

    server.export(&[of_user(4, "cust73519")]);
    server.put(SETTINGS, &json!({}));
    server.export(&[of_user(5, "ann@example.com")]);
    for (user, tasks) in [("ann@example.com", 3), ("cust73519", 1)] {
        let deleted = Server::ok(server.request(Method::DELETE, &format!("/api/v1/end-users/{user}")));
        assert_eq!(deleted["deleted_tasks"], tasks, "{user}");
    }
}

#[test]
fn a_pattern_that_cannot_be_used_is_refused_by_name() {
    let settings = json!({"redaction": {"patterns": [{"name": "order", "regex": "(?<=#)[0-9]+"}]}});
    let server = Server::start();
    let (status, error) = Server::answer(server.request(Method::PUT, SETTINGS).json(&settings));
    assert_eq!(status, 400);
    assert!(error.to_string().contains("the redaction pattern `order` is not a valid regular expression"), "{error}");
}
