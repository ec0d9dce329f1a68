//! What the server does at each of its limits: it says why, stays within its memory, and goes on recording.

mod connections;
mod queries;
mod quotas;
mod requests;

use std::io::Write;
use std::net::TcpStream;

use serde_json::Value;

use crate::harness::{PATIENCE, Server};
use crate::spans::{small_task, task_id};

/// A connection that has sent `start` and nothing more.
fn stalled(server: &Server, start: &str) -> TcpStream {
    let mut connection = TcpStream::connect(server.url.trim_start_matches("http://")).unwrap();
    connection.set_read_timeout(Some(PATIENCE)).unwrap();
    connection.write_all(start.as_bytes()).unwrap();
    connection
}

fn get(path: &str) -> String {
    format!("GET {path} HTTP/1.1\r\nhost: localhost\r\n\r\n")
}

fn upload_of(bytes: usize) -> String {
    format!(
        "POST /v1/traces HTTP/1.1\r\nhost: localhost\r\ncontent-type: application/json\r\ncontent-length: {bytes}\r\n\r\n"
    )
}

#[track_caller]
fn assert_records(server: &Server, task: u64) {
    server.export(&small_task(task, "Is anyone there?"));
    assert_eq!(span_count(server, &task_id(task)), 4);
}

fn span_count(server: &Server, task_id: &str) -> Value {
    server.get(&format!("/api/v1/tasks/{task_id}"))["task"]["span_count"].clone()
}

#[track_caller]
fn assert_mentions(answer: impl ToString, words: &str) {
    let answer = answer.to_string();
    assert!(answer.contains(words), "`{words}` is not in {answer}");
}

#[cfg(target_os = "linux")]
#[track_caller]
fn assert_peak_memory_below(server: &Server, mebibytes: u64) {
    let status = std::fs::read_to_string(format!("/proc/{}/status", server.process_id())).unwrap();
    let kibibytes: u64 = status.split_once("VmHWM:").unwrap().1.split_whitespace().next().unwrap().parse().unwrap();
    assert!(kibibytes >> 10 < mebibytes, "the server peaked at {} MiB", kibibytes >> 10);
}
