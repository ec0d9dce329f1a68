//! What OTLP demands of a server.

use std::io::{Read, Write};
use std::net::TcpStream;

use flate2::Compression;
use flate2::read::GzEncoder;
use reqwest::Method;
use reqwest::blocking::Response;
use serde_json::{Value, json};

use crate::harness::{Server, eventually, wakeline};
use crate::spans::{request, small_task, span};

const PROTOBUF: &str = "application/x-protobuf";
const JSON: &str = "application/json";

fn post(server: &Server, content_type: &str, encoding: &str, body: Vec<u8>) -> Response {
    let request = server.request(Method::POST, "/v1/traces").header("content-type", content_type);
    request.header("content-encoding", encoding).body(body).send().unwrap()
}

fn span_count(server: &Server) -> Value {
    server.sql("select count(*) as n from steps")[0]["n"].clone()
}

#[test]
fn plain_gzip_and_zstd_bodies_are_recorded_and_survive_a_crash() {
    let server = Server::start();
    for (task, encoding) in (1..).zip(["identity", "gzip", "zstd"]) {
        let plain = request(&small_task(task, "Count the hits")).to_string().into_bytes();
        let mut body = Vec::new();
        match encoding {
            "gzip" => drop(GzEncoder::new(&plain[..], Compression::fast()).read_to_end(&mut body)),
            "zstd" => body = zstd::encode_all(&plain[..], 1).unwrap(),
            _ => body = plain,
        }
        let response = post(&server, "application/json; charset=utf-8", encoding, body);
        assert_eq!((response.status().as_u16(), response.text().unwrap().as_str()), (200, "{}"), "{encoding}");
    }
    assert_eq!(span_count(&server.crash_and_restart()), 12);
}

#[test]
fn protobuf_is_answered_in_protobuf() {
    let server = Server::start();
    let accepted = post(&server, PROTOBUF, "identity", Vec::new());
    assert_eq!((accepted.status().as_u16(), accepted.headers()["content-type"].to_str().unwrap()), (200, PROTOBUF));
    assert!(accepted.bytes().unwrap().is_empty());

    let refused = post(&server, PROTOBUF, "identity", vec![0x0a, 0xff, 0x01]);
    assert_eq!((refused.status().as_u16(), refused.headers()["content-type"].to_str().unwrap()), (400, PROTOBUF));
    assert!(refused.text().unwrap().contains("not valid"));
}

#[test]
fn one_bad_span_does_not_cost_its_batch() {
    let server = Server::start();
    let spans: Vec<Value> = (0..10).map(|task| span(task, 1, 0..1, json!({}))).collect();
    let partial = &server.export(&spans)["partialSuccess"];
    assert_eq!(partial["rejectedSpans"], "1");
    assert!(partial["errorMessage"].as_str().unwrap().contains("trace id"));
    assert_eq!(span_count(&server), 9);
}

#[test]
fn a_refusal_names_its_cause() {
    let server = Server::start();
    let bomb = zstd::encode_all(&vec![b' '; 1 << 20][..], 1).unwrap().repeat(65);
    for (content_type, encoding, body, status, cause) in [
        (JSON, "identity", b"{\"resourceSpans\": [".to_vec(), 400, "line 1"),
        (JSON, "gzip", b"{}".to_vec(), 400, "gzip"),
        (JSON, "br", b"{}".to_vec(), 415, "`br`"),
        ("text/plain", "identity", b"{}".to_vec(), 415, "`text/plain`"),
        (JSON, "zstd", bomb, 413, "64 MiB"),
    ] {
        let response = post(&server, content_type, encoding, body);
        assert_eq!(response.status().as_u16(), status, "{cause}");
        let message = response.json::<Value>().unwrap()["message"].to_string();
        assert!(message.contains(cause), "{message}");
    }
}

/// The `grpc-status` header, which only a refusal has, and the body.
pub(crate) fn grpc(server: &Server, encoding: &str, message: &[u8]) -> (Option<String>, Vec<u8>) {
    let frame = [&[u8::from(encoding != "identity")][..], &(message.len() as u32).to_be_bytes(), message].concat();
    let client = reqwest::blocking::Client::builder().no_proxy().http2_prior_knowledge().build().unwrap();
    let request =
        client.post(format!("{}/opentelemetry.proto.collector.trace.v1.TraceService/Export", server.grpc_url));
    let response = request
        .header("content-type", "application/grpc")
        .header("grpc-encoding", encoding)
        .body(frame)
        .send()
        .unwrap();
    let status = response.headers().get("grpc-status").map(|status| status.to_str().unwrap().to_owned());
    (status, response.bytes().unwrap().into())
}

#[test]
fn grpc_takes_zstd_and_refuses_with_the_codes_that_tell_exporters_whether_to_retry() {
    let server = Server::embedded();
    let recorded = &include_bytes!("../../../ingest/fixtures/manual-otel-grpc/001.bin")[5..];
    let bomb = zstd::encode_all(&vec![0; 1 << 20][..], 1).unwrap().repeat(65);
    assert_eq!(grpc(&server, "identity", &[0x0a, 0xff, 0x01]).0.as_deref(), Some("3"), "INVALID_ARGUMENT");
    assert_eq!(grpc(&server, "zstd", &bomb).0.as_deref(), Some("8"), "RESOURCE_EXHAUSTED");

    let journal = server.data().join("journal");
    std::fs::remove_dir(&journal).unwrap();
    assert_eq!(grpc(&server, "identity", recorded).0.as_deref(), Some("14"), "UNAVAILABLE");
    std::fs::create_dir(&journal).unwrap();
    assert_eq!(grpc(&server, "zstd", &zstd::encode_all(recorded, 1).unwrap()), (None, vec![0; 5]));
    assert_ne!(span_count(&server), 0);
}

fn connect(url: &str) -> TcpStream {
    TcpStream::connect(url.trim_start_matches("http://")).unwrap()
}

#[test]
fn a_body_announced_as_too_large_is_refused_before_it_is_sent() {
    let server = Server::start();
    let mut socket = connect(&server.url);
    let length = (64 << 20) + 1;
    write!(
        socket,
        "POST /v1/traces HTTP/1.1\r\nhost: localhost\r\ncontent-type: {JSON}\r\ncontent-length: {length}\r\n\r\n"
    )
    .unwrap();
    let mut status = [0; 12];
    socket.read_exact(&mut status).unwrap();
    assert_eq!(&status, b"HTTP/1.1 413");
}

#[test]
fn a_write_that_fails_is_a_retryable_refusal() {
    let server = Server::embedded();
    let (journal, body) = (server.data().join("journal"), request(&small_task(1, "Try again")).to_string());
    std::fs::remove_dir(&journal).unwrap();
    let refused = post(&server, JSON, "identity", body.clone().into());
    assert_eq!((refused.status().as_u16(), refused.headers()["retry-after"].to_str().unwrap()), (503, "1"));

    std::fs::create_dir(&journal).unwrap();
    assert_eq!(post(&server, JSON, "identity", body.into()).status(), 200);
    assert_eq!(span_count(&server), 4);
}

#[test]
fn the_log_says_when_a_client_tries_tls_on_a_plain_port() {
    let server = Server::start();
    connect(&server.grpc_url).write_all(&[0x16, 0x03, 0x01, 0x00, 0x05]).unwrap();
    eventually("the warning", || server.log().contains("OTEL_EXPORTER_OTLP_INSECURE=true").then_some(()));
}

#[test]
fn a_second_server_on_one_folder_says_why_it_stops() {
    let server = Server::embedded();
    let second = wakeline()
        .args(["serve", "--listen", "127.0.0.1:0", "--grpc-listen", "127.0.0.1:0", "--data"])
        .arg(server.data())
        .output()
        .unwrap();
    assert!(!second.status.success());
    assert!(String::from_utf8_lossy(&second.stderr).contains("another Wakeline server is using"));
}
