//! A disk that is full, or that fails to write or to sync.

use super::*;

/// A task that does not compress.
fn heavy_task(task: u64) -> Vec<Value> {
    let mut random = fastrand::Rng::with_seed(task);
    small_task(task, &(0..100_000).map(|_| random.alphanumeric()).collect::<String>())
}

/// A disk of 3 MB in place of a data folder, in a mount namespace that one idle process keeps alive.
struct SmallDisk {
    data: Data,
    keeper: std::process::Child,
}

impl SmallDisk {
    fn new() -> Self {
        let data = Data::new();
        let mut keeper = Command::new("unshare");
        keeper.args([
            "--map-root-user",
            "--mount",
            "sh",
            "-c",
            "mount -t tmpfs -o size=3m tmpfs \"$0\" && echo && exec cat",
        ]);
        let mut keeper = keeper.arg(data.0.path()).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        std::io::Read::read_exact(keeper.stdout.as_mut().unwrap(), &mut [0]).expect("this user may use `unshare`");
        Self { data, keeper }
    }

    fn serve(&self) -> Server {
        let target = format!("--target={}", self.keeper.id());
        let server = self.data.serve_under(&["nsenter", &target, "--user", "--mount", "--preserve-credentials"]);
        // A start empties this log in the background, which would free part of a disk that was just filled.
        eventually("an empty log", || (self.path("settings.sqlite-wal").metadata().ok()?.len() == 0).then_some(()));
        server
    }

    fn path(&self, inner: &str) -> PathBuf {
        format!("/proc/{}/root{}", self.keeper.id(), self.data.path(inner).display()).into()
    }

    fn fill(&self) {
        let mut filler = fs::File::options().create(true).append(true).open(self.path("filler")).unwrap();
        let written = std::io::Write::write_all(&mut filler, &vec![1; 4 << 20]);
        assert_eq!(written.unwrap_err().kind(), std::io::ErrorKind::StorageFull);
    }
}

impl Drop for SmallDisk {
    fn drop(&mut self) {
        // Waiting closes its input, which ends it.
        let _ = self.keeper.wait();
    }
}

#[test]
fn a_server_starts_on_a_full_disk_and_deleting_old_tasks_makes_room() {
    let disk = SmallDisk::new();
    for task in [1, 2, 3] {
        let server = disk.serve();
        server.export(&heavy_task(task));
        server.stop();
    }
    disk.fill();
    let server = disk.serve();
    disk.fill();
    assert_says(&refusal(export_request(&server, &small_task(4, "No room"))), &["disk is full"]);

    let deleted = Server::ok(server.request(Method::DELETE, "/api/v1/tasks?to=2026-06-01T00:03:00Z"));
    assert_eq!(deleted["deleted_tasks"], 2);
    send(&server, &[4]);
    assert_eq!(listed(&server, ""), [3, 4]);
}

#[test]
fn a_full_disk_refuses_writes_and_answers_queries_until_there_is_room() {
    let disk = SmallDisk::new();
    let server = disk.serve();
    server.export(&heavy_task(1));
    seal(&server);
    server.export(&heavy_task(2));
    disk.fill();

    let writes = [
        export_request(&server, &heavy_task(3)),
        server
            .request(Method::POST, "/api/v1/scores")
            .json(&json!({"task_id": task_id(1), "name": "good", "value": 1})),
        server.request(Method::PUT, SETTINGS).json(&json!({"limits": {"task_budget_usd": 1}})),
        server.request(Method::GET, "/api/v1/backup"),
    ];
    for write in &writes {
        assert_says(&refusal(write.try_clone().unwrap()), &["disk is full"]);
    }
    wait_for_log(&server, "disk is full");
    assert_eq!(listed(&server, ""), [1, 2]);
    assert_eq!(server.sql("select count(*) as n from steps")[0]["n"], 8);
    server.get(&format!("/api/v1/tasks/{}/transcript", task_id(2)));

    fs::remove_file(disk.path("filler")).unwrap();
    writes.into_iter().for_each(|write| assert_eq!(write.send().unwrap().status(), 200));
    assert_eq!(listed(&server, ""), [1, 2, 3]);
}

#[test]
fn a_write_that_fails_halfway_is_refused_and_leaves_the_journal_whole() {
    let data = Data::new();
    let server = data.serve_under(&["sh", "-c", "trap '' XFSZ; exec \"$0\" \"$@\""]);
    let limit_files = |bytes: &str| {
        let limit = [format!("--pid={}", server.process_id()), format!("--fsize={bytes}:")];
        assert!(Command::new("prlimit").args(limit).status().unwrap().success());
    };
    send(&server, &[1]);
    limit_files("20000");
    for _ in 0..2 {
        assert_says(&refusal(export_request(&server, &heavy_task(2))), &["cannot write to its disk"]);
    }
    wait_for_log(&server, "File too large");
    assert_eq!(listed(&server, ""), [1]);

    limit_files("unlimited");
    server.export(&heavy_task(3));
    drop(server);
    data.assert_sound();
    assert_eq!(listed(&data.serve(), ""), [1, 3]);
}

#[test]
fn a_sync_that_fails_is_not_acknowledged_and_its_file_gets_no_more() {
    let data = Data::new();
    let journal = data.path("journal/0000000000.journal");
    let fail_second_sync =
        ["-P", journal.to_str().unwrap(), "-e", "trace=fdatasync", "-e", "inject=fdatasync:error=EIO:when=2+"];
    let server = data.serve_under(&[&["strace", "-D", "-f", "-o", "/dev/null"], &fail_second_sync[..]].concat());
    send(&server, &[1]);
    assert_says(&refusal(export_request(&server, &small_task(2, "Refused"))), &["cannot write to its disk"]);
    wait_for_log(&server, "Input/output error");
    send(&server, &[3]);
    assert_eq!(listed(&server, ""), [1, 3]);
    assert_eq!(listed(&server.crash_and_restart(), ""), [1, 3]);
}
