//! Deletion, retention and backup, as an operator uses them.

use reqwest::Method;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::harness::{Server, eventually, wakeline};
use crate::spans::{small_task, span, task_id};

fn task_count(server: &Server) -> Value {
    server.sql("select count(*) as n from tasks")[0]["n"].clone()
}

fn stdout(mut command: std::process::Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn a_task_a_users_tasks_and_a_project_can_be_deleted() {
    let server = Server::start();
    (1..=2).for_each(|task| drop(server.export(&small_task(task, "Keep or delete"))));
    server.export(&[3, 4].map(|task| span(task, 1, 0..1, json!({"user.id": "u 17*"}))));
    server.export(&[span(5, 1, 0..1, json!({"user.id": "u 170"}))]);
    server.put("/api/v1/projects/default/settings", &json!({"limits": {"task_budget_usd": 1}}));
    assert_eq!(Server::answer(server.request(Method::DELETE, "/api/v1/tasks?filter=")).0, 400);

    assert_eq!(stdout(server.command(&["delete", "--task", &task_id(1)])), "tasks deleted: 1\n");
    assert_eq!(stdout(server.command(&["delete", "--user", "u 17*"])), "tasks deleted: 2\n");
    let server = server.crash_and_restart();
    assert_eq!(task_count(&server), 2);
    assert_eq!(stdout(server.command(&["delete", "--project", "default", "--everything"])), "tasks deleted: 2\n");
    assert_eq!(server.get("/api/v1/projects"), json!([]));
    if server.is_embedded() {
        assert_eq!(std::fs::read_dir(server.data().join("segments")).unwrap().count(), 0);
    }
}

#[test]
fn retention_is_off_until_it_is_set_and_then_applies_at_once() {
    let server = Server::start();
    server.export(&small_task(1, "Long ago"));
    let server = server.restart();
    let figures = server.get("/api/v1/metrics")["metrics"].clone();

    server.put("/api/v1/projects/default/settings", &json!({"retention": {"content_days": 1}}));
    eventually("the content to go", || {
        (server.get("/api/v1/tasks")["tasks"][0]["content_dropped"] == true).then_some(())
    });
    assert_eq!(
        (&server.get("/api/v1/metrics")["metrics"], &server.get("/api/v1/tasks?search=ago")["total"]),
        (&figures, &json!(0))
    );

    server.put("/api/v1/projects/default/settings", &json!({"retention": {"task_days": 1}}));
    eventually("the task to go", || (task_count(&server) == 0).then_some(()));
}

#[test]
fn a_disk_budget_is_kept() {
    let (server, mut random) = (Server::embedded(), fastrand::Rng::with_seed(1));
    for task in 1..=30 {
        server.export(&small_task(task, &(0..100_000).map(|_| random.alphanumeric()).collect::<String>()));
    }
    server.put("/api/v1/storage", &json!({"disk_budget_bytes": 1_500_000}));
    eventually("the budget to be met", || {
        (server.get("/api/v1/storage")["disk_bytes"].as_u64()? <= 1_500_000).then_some(())
    });
    assert_eq!(server.get("/api/v1/tasks")["tasks"][0]["task_id"], task_id(30));
}

#[test]
fn a_backup_of_a_running_server_restores_whole_and_one_cut_short_is_refused() {
    let server = Server::embedded();
    server.export(&small_task(1, "Sealed in Zürich"));
    let server = server.restart();
    server.export(&small_task(2, "Still open"));
    server.post("/api/v1/scores", &json!({"task_id": task_id(2), "name": "user_feedback", "value": 1}));
    server.put("/api/v1/projects/default/settings", &json!({"limits": {"task_budget_usd": 0.001}}));
    let (folder, restored) = (TempDir::new().unwrap(), TempDir::new().unwrap());
    let mut backup = server.command(&["backup", "all.tar"]);
    backup.current_dir(&folder);
    stdout(backup);

    let (whole, cut) = (folder.path().join("all.tar"), folder.path().join("cut.tar"));
    let bytes = std::fs::read(&whole).unwrap();
    let restore = |file: &std::path::Path| {
        wakeline().arg("restore").arg(file).arg("--data").arg(restored.path()).output().unwrap()
    };
    for length in [bytes.len() / 2, bytes.len() - 2048] {
        std::fs::write(&cut, &bytes[..length]).unwrap();
        assert!(!restore(&cut).status.success(), "{length}");
    }
    assert!(restore(&whole).status.success());
    assert!(String::from_utf8_lossy(&restore(&whole).stderr).contains("is not empty"));

    let copy = Server::start_in(restored);
    for path in [
        "/api/v1/metrics",
        "/api/v1/tasks",
        "/api/v1/tasks?search=zurich",
        &format!("/api/v1/tasks/{}/transcript", task_id(2)),
    ] {
        assert_eq!(copy.get(path), server.get(path), "{path}");
    }
}

#[test]
fn commands_change_one_setting_and_keep_the_rest() {
    let server = Server::start();
    let run = |arguments: &[&str]| serde_json::from_str::<Value>(&stdout(server.command(arguments))).unwrap();
    run(&["settings", "limits.task_budget_usd=2"]);
    let settings = run(&["settings", "retention.sampling.keep_share=0.1"]);
    assert_eq!(settings["retention"]["sampling"], json!({"keep_share": 0.1, "after_hours": 24.0}));
    assert_eq!((&settings["limits"]["task_budget_usd"], &run(&["settings"])), (&json!(2.0), &settings));
    let misspelt = server.command(&["settings", "retention.days=1"]).output().unwrap();
    assert!(String::from_utf8_lossy(&misspelt.stderr).contains("unknown field `days`"));

    assert_eq!(run(&["storage", "--budget-gb", "1.5"])["disk_budget_bytes"], 1_500_000_000);
    assert_eq!(run(&["storage", "--no-budget"])["disk_budget_bytes"], Value::Null);
    assert_eq!(run(&["prices", "--bundled"])["from_file"], false);
}
