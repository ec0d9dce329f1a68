//! What the embedded store does when its process, its disk or its files fail.
#![cfg(target_os = "linux")]

mod databases;
mod disk;
mod format_1;
mod journal;
mod kills;
mod power_cut;
mod segments;
mod soak;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;

use reqwest::Method;
use reqwest::blocking::RequestBuilder;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::harness::{Server, eventually, wakeline};
use crate::spans::{small_task, task_id};

const SERVE: [&str; 6] = ["serve", "--listen", "127.0.0.1:0", "--grpc-listen", "127.0.0.1:0", "--data"];
const SETTINGS: &str = "/api/v1/projects/default/settings";
/// What `wakeline verify` exits with.
const FOUND_FAULTS: i32 = 3;

/// A data folder that outlives its servers.
struct Data(Arc<TempDir>);

impl Data {
    fn new() -> Self {
        Self(TempDir::new().unwrap().into())
    }

    fn copy_of(folder: &Path) -> Self {
        let data = Self::new();
        copy(folder, data.0.path());
        data
    }

    /// With a segment for each group of tasks.
    fn with_segments(groups: &[&[u64]]) -> Self {
        let data = Self::new();
        let server = data.serve();
        for tasks in groups {
            send(&server, tasks);
            seal(&server);
        }
        server.stop();
        data
    }

    fn path(&self, inner: &str) -> PathBuf {
        self.0.path().join(inner)
    }

    /// In order of their names.
    fn files(&self, folder: &str, extension: &str) -> Vec<PathBuf> {
        let paths = fs::read_dir(self.path(folder)).unwrap().map(|entry| entry.unwrap().path());
        let mut files: Vec<_> = paths.filter(|path| path.to_str().unwrap().ends_with(extension)).collect();
        files.sort();
        files
    }

    fn serve(&self) -> Server {
        Server::embedded_by(wakeline(), self.0.clone())
    }

    /// `wrapper` is a program and its arguments, which must end by becoming the server.
    fn serve_under(&self, wrapper: &[&str]) -> Server {
        let (server, mut command) = (wakeline(), Command::new(wrapper[0]));
        for (removed, _) in server.get_envs() {
            command.env_remove(removed);
        }
        command.args(&wrapper[1..]).arg(server.get_program());
        Server::embedded_by(command, self.0.clone())
    }

    /// Why a server does not start on it.
    fn refusal_to_serve(&self) -> String {
        let mut server = wakeline().args(SERVE).arg(self.0.path()).stderr(Stdio::piped()).spawn().unwrap();
        let mut said = String::new();
        for line in std::io::BufRead::lines(std::io::BufReader::new(server.stderr.take().unwrap())) {
            said += &line.unwrap();
            if said.contains("HTTP ingest") {
                server.kill().unwrap();
            }
        }
        assert_eq!(server.wait().unwrap().code(), Some(1), "{said}");
        said
    }

    /// The exit code of `wakeline verify`, and all that it prints.
    fn verify(&self, flags: &[&str]) -> (i32, String) {
        let output = wakeline().args(["verify", "--data"]).arg(self.0.path()).args(flags).output().unwrap();
        (output.status.code().unwrap(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
    }

    fn assert_sound(&self) {
        let (code, report) = self.verify(&[]);
        assert_eq!(code, 0, "{report}");
    }

    /// Returns the report of the faults, which must be there before and gone after.
    fn repair(&self) -> String {
        let (code, report) = self.verify(&[]);
        assert_eq!(code, FOUND_FAULTS, "{report}");
        let (code, done) = self.verify(&["--repair"]);
        assert_eq!(code, 0, "{done}");
        self.assert_sound();
        report
    }
}

/// The size of a test's long form, which `variable` asks for.
fn long_form(variable: &str) -> Option<u64> {
    std::env::var(variable).ok().map(|number| number.parse().unwrap())
}

/// One request for each task.
fn send(server: &Server, tasks: &[u64]) {
    tasks.iter().for_each(|&task| drop(server.export(&small_task(task, &format!("Find word{task}")))));
}

fn export_request(server: &Server, spans: &[Value]) -> RequestBuilder {
    server.request(Method::POST, "/v1/traces").json(&crate::spans::request(spans))
}

/// A backup begins with a seal, even if it is then refused.
fn seal(server: &Server) {
    server.request(Method::GET, "/api/v1/backup").send().unwrap().bytes().unwrap();
    assert_eq!(server.get("/api/v1/storage")["open_tasks"], 0);
}

/// The numbers of the tasks that a query lists, ascending.
fn listed(server: &Server, query: &str) -> Vec<u64> {
    let page = server.get(&format!("/api/v1/tasks?limit=1000&{query}"));
    let ids = page["tasks"].as_array().unwrap().iter().rev().map(|task| task["task_id"].as_str().unwrap());
    ids.map(|id| u64::from_str_radix(id, 16).unwrap()).collect()
}

/// The message of an answer that must ask the caller to come back.
fn refusal(request: RequestBuilder) -> String {
    let response = request.send().unwrap();
    let (status, says_when) = (response.status().as_u16(), response.headers().contains_key("retry-after"));
    let body: Value = response.json().unwrap();
    assert_eq!((status, says_when), (503, true), "{body}");
    body["message"].as_str().unwrap().to_owned()
}

/// The files that the health report names.
fn reported_damage(server: &Server) -> Vec<String> {
    let report = server.get("/api/v1/ingest-health");
    report["damage"].as_array().unwrap().iter().map(|damage| damage["file"].as_str().unwrap().to_owned()).collect()
}

fn give_feedback(server: &Server, task: u64) {
    server.post("/api/v1/scores", &json!({"task_id": task_id(task), "name": "user_feedback", "value": 1}));
}

fn task_path(task: u64) -> String {
    format!("/api/v1/tasks/{}", task_id(task))
}

/// Rewrites the segments of the default project from their records.
fn summarise_again(server: &Server) {
    let mut settings = server.get(SETTINGS);
    settings["summary"]["finishing_tools"] = json!(["a tool that no task calls"]);
    server.put(SETTINGS, &settings);
    eventually("every task to be summarised again", || {
        let gauges = server.request(Method::GET, "/metrics").send().unwrap().text().unwrap();
        gauges.contains("wakeline_store_tasks_to_reprice 0\n").then_some(())
    });
}

fn wait_for_log(server: &Server, text: &str) {
    eventually(text, || server.log().contains(text).then_some(()));
}

fn copy(from: &Path, to: &Path) {
    fs::create_dir_all(to).unwrap();
    for entry in fs::read_dir(from).unwrap().map(Result::unwrap) {
        match entry.file_type().unwrap().is_dir() {
            true => copy(&entry.path(), &to.join(entry.file_name())),
            false => drop(fs::copy(entry.path(), to.join(entry.file_name())).unwrap()),
        }
    }
}

/// Changes one byte.
fn flip(file: &Path, at: impl FnOnce(usize) -> usize) {
    let mut bytes = fs::read(file).unwrap();
    let at = at(bytes.len());
    bytes[at] ^= 0x55;
    fs::write(file, bytes).unwrap();
}

#[track_caller]
fn assert_says(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "{part:?} is not in: {text}");
    }
}
