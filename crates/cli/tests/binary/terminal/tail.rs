//! `wakeline tail`.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{Receiver, sync_channel};
use std::time::Duration;

use serde_json::{Value, json};

use super::broken_task;
use crate::harness::{Server, wakeline};
use crate::spans::{small_task, task_id};

struct KilledOnDrop(Child);

struct Tail {
    _process: KilledOnDrop,
    lines: Receiver<String>,
}

impl Tail {
    fn start(server: &Server, flags: &[&str]) -> Self {
        let (reader, writer) = std::io::pipe().unwrap();
        let mut command = server.command(&[&["tail", "--json"], flags].concat());
        let process = command.stdin(Stdio::null()).stdout(writer.try_clone().unwrap()).stderr(writer).spawn().unwrap();
        let (sender, lines) = sync_channel(0);
        std::thread::spawn(move || BufReader::new(reader).lines().try_for_each(|line| sender.send(line.unwrap())));
        Self { _process: KilledOnDrop(process), lines }
    }

    fn line(&self) -> String {
        self.lines.recv_timeout(Duration::from_secs(120)).unwrap()
    }

    fn task(&self) -> Value {
        serde_json::from_str(&self.line()).unwrap()
    }
}

impl Drop for KilledOnDrop {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

#[test]
fn every_task_of_a_burst_is_printed_once() {
    let server = Server::start();
    server.export(&[small_task(1, "Skipped"), small_task(2, "Earlier")].concat());
    let tail = Tail::start(&server, &["-n", "1"]);
    assert_eq!(tail.task()["goal"], "Earlier");
    server.export(&(3..1203).flat_map(|task| broken_task(task, "fetch", "refused")).collect::<Vec<_>>());
    for task in 3..1203 {
        assert_eq!(tail.task()["task_id"], task_id(task));
    }
    server.export(&small_task(1203, "Last"));
    assert_eq!(tail.task()["goal"], "Last");
}

#[test]
fn a_task_that_goes_silent_is_printed_when_it_counts_as_abandoned() {
    let server = Server::start();
    // Longer than polls overlap, so that only its silence can bring it up.
    server.put("/api/v1/projects/default/settings", &json!({"summary": {"idle_seconds": 13}}));
    server.export(&broken_task(1, "fetch", "refused"));
    let tail = Tail::start(&server, &["--filter", "outcome:failed OR outcome:abandoned"]);
    assert_eq!(tail.task()["outcome"], "failed");
    server.export(&[small_task(2, "Whole"), small_task(3, "Cut short")[..2].to_vec()].concat());
    let task = tail.task();
    assert_eq!((&task["task_id"], &task["outcome"]), (&json!(task_id(3)), &json!("abandoned")));
}

#[test]
fn it_outlasts_a_crash_of_the_server() {
    let server = Server::embedded();
    server.export(&small_task(1, "Before"));
    let tail = Tail::start(&server, &[]);
    assert_eq!(tail.task()["goal"], "Before");
    assert!(Command::new("sh").args(["-c", &format!("kill -9 {}", server.process_id())]).status().unwrap().success());
    assert!(tail.line().contains("has gone"));

    let mut again = wakeline();
    again.args([
        "serve",
        "--listen",
        server.url.trim_start_matches("http://"),
        "--grpc-listen",
        "127.0.0.1:0",
        "--data",
    ]);
    let _again = KilledOnDrop(again.arg(server.data()).stderr(Stdio::null()).spawn().unwrap());
    assert_eq!(tail.line(), "The server is back.");
    server.export(&small_task(2, "After"));
    assert_eq!(tail.task()["goal"], "After");
}
