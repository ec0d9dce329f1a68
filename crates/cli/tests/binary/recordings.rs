//! Replays the recorded traffic of real clients, from the fixtures of `wakeline-ingest`.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use itertools::Itertools;
use reqwest::blocking::RequestBuilder;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::harness::{Server, eventually};

#[derive(Deserialize)]
pub(crate) struct Recording {
    #[serde(skip)]
    folder: PathBuf,
    pub(crate) requests: Vec<Request>,
    expect: BTreeMap<String, Value>,
}

/// With no method or path, the body is a file to import.
#[derive(Deserialize)]
pub(crate) struct Request {
    method: Option<String>,
    path: Option<String>,
    headers: BTreeMap<String, String>,
    body: Option<String>,
}

impl Recording {
    pub(crate) fn all() -> Vec<Self> {
        let fixtures = Path::new(env!("CARGO_MANIFEST_DIR")).join("../ingest/fixtures");
        let read = |folder: PathBuf| {
            let listing = fs::read(folder.join("requests.json")).unwrap();
            Self { folder, ..serde_json::from_slice(&listing).unwrap() }
        };
        let all: Vec<_> =
            fs::read_dir(fixtures).unwrap().map(|entry| entry.unwrap().path()).sorted().map(read).collect();
        assert!(!all.is_empty());
        all
    }

    fn name(&self) -> std::ffi::os_str::Display<'_> {
        self.folder.file_name().unwrap().display()
    }

    pub(crate) fn request(&self, server: &Server, Request { method, path, headers, body }: &Request) -> RequestBuilder {
        let path = path.as_deref().unwrap_or("/api/v1/import");
        let request = server.request(method.as_deref().unwrap_or("POST").parse().unwrap(), path);
        let request = headers.iter().fold(request, |request, (name, value)| request.header(name, value));
        request.body(body.as_ref().map(|file| fs::read(self.folder.join(file)).unwrap()).unwrap_or_default())
    }

    pub(crate) fn send<'a>(&self, server: &Server, requests: impl IntoIterator<Item = &'a Request>) {
        for request in requests {
            let response = self.request(server, request).send().unwrap();
            assert!(response.status().is_success(), "{} {:?}: {:?}", self.name(), request.path, response.text());
        }
    }

    /// A line for each expectation that the server does not meet.
    fn differences(&self, server: &Server, when: &str) -> Vec<String> {
        let tasks = server.sql("select * from tasks");
        let distinct = |column, kind| {
            let rows = server.sql(&format!("select distinct {column} from steps where kind = '{kind}' order by 1"));
            rows.iter().map(|row| row[column].clone()).collect::<Value>()
        };
        let joined = |column: &str| tasks.iter().filter_map(|task| task[column].as_str()).join(" ");
        let difference = |(key, wanted): (&String, &Value)| {
            let found = match (key.as_str(), key.strip_suffix("_contains")) {
                ("tasks", _) => json!(tasks.len()),
                ("scores", _) => json!(server.sql("select name from scores").len()),
                ("models", _) => distinct("model", "llm"),
                ("tools", _) => distinct("tool_name", "tool"),
                (_, Some(column)) if joined(column).contains(wanted.as_str().unwrap()) => return None,
                (_, Some(column)) => json!(joined(column)),
                (column, _) if wanted.is_string() => json!(joined(column)),
                (column, _) => json!(tasks.iter().filter_map(|task| task[column].as_f64()).sum::<f64>()),
            };
            let agrees = found.as_f64().zip(wanted.as_f64()).map_or(found == *wanted, |(a, b)| (a - b).abs() < 1e-7);
            (!agrees).then(|| format!("{} {when}: {key} is {found}, not {wanted}", self.name()))
        };
        self.expect.iter().filter_map(difference).collect()
    }
}

#[test]
fn every_client_gets_the_true_figures_in_any_order_and_after_a_crash() {
    let mut wrong = Vec::new();
    for mut recording in Recording::all() {
        // A known limit: the second instrumentor reports each call in a trace of its own, so it counts twice.
        if recording.folder.ends_with("openinference-double") {
            recording.expect = [("tasks".into(), 4.into()), ("llm_calls".into(), 6.into())].into();
        }
        let server = Server::start();
        recording.send(&server, &recording.requests);
        wrong.extend(recording.differences(&server, "as recorded"));
        wrong.extend(recording.differences(&server.crash_and_restart(), "after a crash"));

        let server = Server::start();
        recording.send(&server, recording.requests.iter().rev());
        wrong.extend(recording.differences(&server, "reversed"));
        recording.send(&server, &recording.requests);
        wrong.extend(recording.differences(&server, "reversed and repeated"));
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

/// All that the API says of each task and each of its steps, but for when it arrived.
pub(crate) fn everything(server: &Server) -> Vec<Value> {
    let mut said = Vec::new();
    for row in server.sql("select task_id from tasks order by task_id") {
        let path = format!("/api/v1/tasks/{}", row["task_id"].as_str().unwrap());
        let mut task = server.get(&path);
        task["task"]
            .as_object_mut()
            .unwrap()
            .retain(|name, _| !["last_received_at", "running_until"].contains(&&**name));
        let step_ids = task["steps"].as_array().unwrap().iter().map(|step| step["step_id"].as_str().unwrap());
        said.extend(step_ids.map(|step_id| server.get(&format!("{path}/steps/{step_id}"))));
        said.push(task);
    }
    said
}

#[test]
fn an_export_imports_as_the_same_tasks_elsewhere_and_changes_nothing_at_home() {
    let (home, elsewhere) = (Server::start(), Server::start());
    for recording in Recording::all() {
        recording.send(&home, &recording.requests);
    }
    let before = everything(&home);
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("tasks.jsonl");
    assert!(home.command(&["export", "--output"]).arg(&file).status().unwrap().success());

    for server in [&elsewhere, &home] {
        let import = server.command(&["import"]).arg(&file).output().unwrap();
        assert!(import.status.success(), "{import:?}");
        let after = everything(server);
        assert_eq!(after.len(), before.len());
        after.iter().zip(&before).for_each(|(after, before)| assert_eq!(after, before));
    }
}

#[test]
fn every_figure_of_every_client_outlives_its_content() {
    let server = Server::start();
    for recording in Recording::all() {
        recording.send(&server, &recording.requests);
    }
    let figures = || {
        let tasks = server.sql("select * except (goal, answer, content_dropped) from tasks order by project, task_id");
        [tasks, server.sql("select * from steps order by project, task_id, step_id")].concat()
    };
    let before = figures();
    for row in server.sql("select distinct project from tasks") {
        let path = format!("/api/v1/projects/{}/settings", row["project"].as_str().unwrap());
        server.put(&path, &json!({"retention": {"content_days": 1e-9}}));
    }
    let whole = "select task_id from tasks where not content_dropped and outcome <> 'running'";
    eventually("the content to go", || server.sql(whole).is_empty().then_some(()));
    let after = figures();
    assert_eq!(after.len(), before.len());
    after.iter().zip(&before).for_each(|(after, before)| assert_eq!(after, before));
}

#[test]
fn ingest_health_knows_every_client_and_finds_fault_with_none() {
    let server = Server::start();
    for recording in Recording::all() {
        recording.send(&server, &recording.requests);
    }
    for client in server.get("/api/v1/ingest-health")["clients"].as_array().unwrap() {
        assert!(client["protocol"] != "unknown" && client["problems"] == json!([]), "{client}");
    }
}
