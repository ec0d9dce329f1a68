//! Clients that connect and then do nothing.

use std::io::{ErrorKind, Read, Write};
use std::net::TcpStream;
use std::process::Command;

use reqwest::Method;
use serde_json::json;
use tempfile::TempDir;

use super::{assert_mentions, assert_records, get, stalled, upload_of};
use crate::harness::{Server, eventually};
use crate::spans::span;

fn status_line(connection: &mut TcpStream) -> String {
    let mut line = [0; 12];
    connection.read_exact(&mut line).unwrap();
    String::from_utf8_lossy(&line).into()
}

/// All that the server sent before it hung up.
fn until_closed(mut connection: TcpStream) -> String {
    let mut sent = Vec::new();
    if let Err(error) = connection.read_to_end(&mut sent) {
        assert_eq!(error.kind(), ErrorKind::ConnectionReset);
    }
    String::from_utf8_lossy(&sent).into()
}

#[test]
fn more_connections_than_open_files_leave_room_for_senders_and_the_store() {
    let mut few_files = Command::new("sh");
    few_files.args(["-c", r#"ulimit -n 128 && exec "$0" "$@""#, env!("CARGO_BIN_EXE_wakeline")]);
    let server = Server::embedded_by(few_files, TempDir::new().unwrap().into());
    let starts = ["", "GET /healthz HTTP/1.1\r\nhost: loc", &get("/healthz"), &get("/api/v1/live")];
    let mut crowd: Vec<_> = starts.iter().cycle().take(300).map(|start| stalled(&server, start)).collect();

    assert_records(&server, 1);
    // A backup seals the open tasks, which takes several files at once.
    let backup = server.request(Method::GET, "/api/v1/backup").send().unwrap();
    assert!(backup.error_for_status().unwrap().bytes().is_ok());
    assert_eq!(until_closed(crowd.remove(0)), "");
    assert!(!server.log().contains("Too many open files"), "{}", server.log());
}

#[test]
fn a_connection_is_closed_if_it_is_idle_or_its_headers_never_end() {
    let server = Server::start_with(&["--idle-timeout", "300ms"]);
    assert_eq!(until_closed(stalled(&server, "")), "");
    assert_mentions(until_closed(stalled(&server, &get("/healthz"))), "200 OK");
    let mut trickle = stalled(&server, "GET /healthz HTTP/1.1\r\nslow: ");
    eventually("the server to hang up", || trickle.write_all(b"a").err());
    let cut_short = upload_of(100).replace("/v1/traces", "/api/v1/sql");
    assert_mentions(until_closed(stalled(&server, &cut_short)), "400 Bad Request");
}

#[test]
fn headers_past_their_limit_are_refused() {
    let server = Server::start();
    let long = format!("GET /healthz HTTP/1.1\r\nlong: {}", "a".repeat(64 << 10));
    assert_eq!(status_line(&mut stalled(&server, &long[..64 << 10])), "HTTP/1.1 431");
}

#[test]
fn stalled_uploads_give_their_memory_up_to_other_senders() {
    let server = Server::embedded();
    let stall = |_| {
        let mut upload = stalled(&server, &upload_of(64 << 20));
        upload.write_all(&vec![b' '; 48 << 20]).unwrap();
        upload
    };
    let uploads: Vec<_> = (0..3).map(stall).collect();
    assert_records(&server, 1);
    let refusal = eventually("one of them to be refused", || {
        uploads.iter().find(|upload| upload.set_nonblocking(true).and_then(|()| upload.peek(&mut [0])).is_ok())
    });
    refusal.set_nonblocking(false).unwrap();
    assert_mentions(until_closed(refusal.try_clone().unwrap()), "others need its memory");
}

#[test]
fn stalled_feeds_have_only_so_many_places() {
    let server = Server::start();
    let mut feeds: Vec<_> = (0..500).map(|_| stalled(&server, &get("/api/v1/live"))).collect();
    feeds.iter_mut().for_each(|feed| assert_eq!(status_line(feed), "HTTP/1.1 200"));
    let (status, refusal) = Server::answer(server.request(Method::GET, "/api/v1/live"));
    assert_eq!(status, 503);
    assert_mentions(refusal, "500 live feeds");
    assert_records(&server, 1);

    drop(feeds);
    let one_more = || server.request(Method::GET, "/api/v1/live").send().unwrap().error_for_status().ok();
    eventually("a place to come free", one_more);
}

#[test]
fn stalled_exports_have_only_so_many_places() {
    let server = Server::start();
    // Each task's line repeats the text, so an export is more than a connection's buffers hold.
    let text = json!({"note": "a".repeat(1 << 20)});
    server.export(&(1..=12).map(|task| span(task, 1, 0..1, text.clone())).collect::<Vec<_>>());
    let everything = "/api/v1/export?filter=-is:agent";
    let mut exports: Vec<_> = (0..8).map(|_| stalled(&server, &get(everything))).collect();
    exports.iter_mut().for_each(|export| assert_eq!(status_line(export), "HTTP/1.1 200"));
    let (status, refusal) = Server::answer(server.request(Method::GET, everything));
    assert_eq!(status, 503);
    assert_mentions(refusal, "8 downloads");
    assert_records(&server, 20);

    drop(exports);
    let one_more = || server.request(Method::GET, "/api/v1/export").send().unwrap().error_for_status().ok();
    eventually("a place to come free", one_more);
}
