//! Requests that are small on the wire and would be huge in memory.

use reqwest::Method;
use serde_json::{Value, json};

use super::{assert_mentions, assert_records};
use crate::harness::Server;
use crate::spans::{request, span};

fn send(server: &Server, path: &str, body: &str) -> (u16, Value) {
    let request = server.request(Method::POST, path).header("content-type", "application/json");
    Server::answer(request.header("content-encoding", "zstd").body(zstd::encode_all(body.as_bytes(), 1).unwrap()))
}

#[test]
fn millions_of_tiny_values_are_refused() {
    let server = Server::embedded();
    let (status, refusal) = send(&server, "/v1/traces", &format!("[{}null]", "null,".repeat(12_000_000)));
    assert_eq!(status, 400);
    assert_mentions(refusal, "more than 5000000 values");
    assert_records(&server, 1);
    #[cfg(target_os = "linux")]
    super::assert_peak_memory_below(&server, 700);
}

#[test]
fn nesting_past_the_limit_is_refused_on_every_route() {
    let server = Server::start();
    let deep = r#"{"a":"#.repeat(100_000);
    for path in ["/v1/traces", "/v1/logs", "/runs/batch", "/feedback", "/api/public/ingestion", "/api/v1/import"] {
        let (status, refusal) = send(&server, path, &deep);
        assert_eq!(status, 400, "{path}");
        assert_mentions(refusal, "nested");
    }
}

#[test]
fn a_span_with_endless_links_is_rejected_alone() {
    let server = Server::start();
    let mut spans = [1, 2].map(|task| span(task, 1, 0..1, json!({})));
    spans[0]["links"] = vec![json!({}); 100_001].into();
    let answer = server.export(&spans);
    assert_eq!(answer["partialSuccess"]["rejectedSpans"], "1");
    assert_mentions(answer, "more than 100000 attributes, events and links");
}

/// Each request is a kilobyte, and 8 MiB once it is read. Together they are more than the store holds in memory.
#[test]
fn senders_faster_than_the_store_lose_nothing_and_take_bounded_memory() {
    let server = Server::embedded();
    let template = request(&[span(0xabc, 1, 0..1, json!({"note": "TEXT"}))]).to_string();
    let template = template.replace("TEXT", &"-".repeat(8 << 20));
    std::thread::scope(|scope| {
        for task in 1..=48 {
            let (server, template) = (&server, &template);
            scope.spawn(move || {
                let body = template.replacen("abc", &format!("{task:03x}"), 1);
                while let (status @ 201.., refusal) = send(server, "/v1/traces", &body) {
                    assert_eq!(status, 503, "{refusal}");
                }
            });
        }
    });
    assert_eq!(server.sql("select count(*) as n from tasks"), [json!({"n": 48})]);
    #[cfg(target_os = "linux")]
    super::assert_peak_memory_below(&server, 1000);
}
