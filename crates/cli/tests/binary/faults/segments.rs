//! A segment that is missing or damaged. Task `n` starts `n` minutes into 1 June 2026.

use super::*;
use crate::spans::span;

const FIRST: &str = "segments/0000000001.segment";
/// It leaves out the first segment.
const LATER: &str = "from=2026-06-01T00:10:00Z";

fn two_segments() -> Data {
    Data::with_segments(&[&[1, 2, 3, 4, 5], &[11, 12]])
}

fn get(server: &Server, path: &str) -> RequestBuilder {
    server.request(Method::GET, path)
}

fn sql(server: &Server, sql: &str) -> RequestBuilder {
    server.request(Method::POST, "/api/v1/sql").json(&json!({ "sql": sql }))
}

fn wait_until_mended(server: &Server) {
    eventually("the segment to be back in service", || reported_damage(server).is_empty().then_some(()));
}

#[test]
fn a_missing_segment_refuses_only_what_needs_it_and_heals_when_it_is_put_back() {
    let data = two_segments();
    let whole = fs::read(data.path(FIRST)).unwrap();
    fs::remove_file(data.path(FIRST)).unwrap();
    let server = data.serve();
    wait_for_log(&server, FIRST);
    assert_eq!(reported_damage(&server), [FIRST]);
    let needing_it = ["/api/v1/tasks", "/api/v1/metrics", "/api/v1/issues", "/api/v1/backup", &task_path(1)]
        .map(|path| get(&server, path));
    for request in needing_it.into_iter().chain([sql(&server, "select count(*) from tasks")]) {
        assert_says(&refusal(request), &[FIRST, "2026-06-01T00:01:00", "2026-06-01T00:05:00", "wakeline verify"]);
    }

    assert_eq!(listed(&server, LATER), [11, 12]);
    assert_eq!(listed(&server, "project=other"), [0; 0]);
    assert_eq!(server.sql("select count(*) as n from tasks where started_at > '2026-06-01T00:10:00Z'")[0]["n"], 2);
    server.get(&format!("{}/transcript", task_path(11)));
    let mut feed = std::io::BufRead::lines(std::io::BufReader::new(get(&server, "/api/v1/live").send().unwrap()));
    assert_says(&feed.next().unwrap().unwrap(), &[&task_id(12), r#""is_partial":true"#]);
    drop(feed);
    let project = &server.get("/api/v1/projects")[0];
    assert_eq!((&project["tasks"], &project["damage"][0]["file"]), (&json!(2), &json!(FIRST)));
    assert_says(&get(&server, "/metrics").send().unwrap().text().unwrap(), &["wakeline_store_damaged_files 1\n"]);

    // Ingest, seals and merges go on, with a late span and a score for tasks that are out of reach.
    server.export(&[span(1, 9, 60_000..60_001, json!({}))]);
    give_feedback(&server, 2);
    for task in 13..20 {
        send(&server, &[task]);
        seal(&server);
    }
    server.put(SETTINGS, &json!({}));
    eventually("the sound segments to be merged", || (server.get("/api/v1/storage")["segments"] == 2).then_some(()));
    let server = server.crash_and_restart();
    server.export(&[span(3, 9, 180_000..180_001, json!({}))]);
    assert_eq!(listed(&server, LATER), Vec::from_iter(11..20));
    let shown = server.command(&["show", &task_id(1)]).output().unwrap();
    assert_says(&String::from_utf8_lossy(&shown.stderr), &["may be partial", FIRST]);

    fs::write(data.path(FIRST), whole).unwrap();
    wait_until_mended(&server);
    let assert_whole = |server: &Server| {
        assert_eq!(listed(server, ""), Vec::from_iter((1..6).chain(11..20)));
        assert_eq!(server.sql("select count(*) as n from steps")[0]["n"], 14 * 4 + 2);
        assert_eq!(server.get(&task_path(2))["scores"].as_array().unwrap().len(), 1);
    };
    assert_whole(&server);
    assert_whole(&server.restart());
}

#[test]
fn a_file_put_back_while_the_server_is_stopped_is_joined_with_its_late_records() {
    let data = two_segments();
    fs::rename(data.path(FIRST), data.path("away")).unwrap();
    let server = data.serve();
    server.export(&[span(1, 9, 60_000..60_001, json!({}))]);
    server.stop();
    fs::rename(data.path("away"), data.path(FIRST)).unwrap();

    let server = data.serve();
    assert_eq!(server.sql("select count(*) as n from tasks")[0]["n"], 7);
    assert_eq!(server.get(&task_path(1))["steps"].as_array().unwrap().len(), 5);
}

#[test]
fn damage_under_a_running_server_is_found_by_the_first_read_and_gives_no_wrong_answer() {
    let data = two_segments();
    let (server, length) = (data.serve(), fs::metadata(data.path(FIRST)).unwrap().len());
    fs::write(data.path(FIRST), vec![0; length as usize]).unwrap();
    server.get(&task_path(11));
    assert_says(&refusal(get(&server, "/api/v1/metrics")), &[FIRST]);
    assert_eq!(reported_damage(&server), [FIRST]);
    wait_for_log(&server, FIRST);
}

#[test]
fn a_backup_that_meets_damage_fails_and_spares_the_good_one_that_heals_it() {
    let (data, elsewhere) = (two_segments(), TempDir::new().unwrap());
    let (server, archive) = (data.serve(), elsewhere.path().join("wakeline.tar"));
    let back_up = || server.command(&["backup"]).arg(&archive).output().unwrap().status.success();
    assert!(back_up());
    flip(&data.path(FIRST), |length| length / 2);
    assert!(!back_up());
    assert_eq!(reported_damage(&server), [FIRST]);

    assert!(
        Command::new("tar")
            .arg("-xf")
            .arg(&archive)
            .arg("-C")
            .arg(data.0.path())
            .arg(FIRST)
            .status()
            .unwrap()
            .success()
    );
    wait_until_mended(&server);
    assert_eq!(listed(&server, ""), [1, 2, 3, 4, 5, 11, 12]);
}

#[test]
fn a_bad_sector_counts_as_damage_and_does_not_stop_seals() {
    let data = two_segments();
    let file = data.path(FIRST);
    let bad_sectors = ["-P", file.to_str().unwrap(), "-e", "trace=/^p?read", "-e", "inject=/^p?read:error=EIO"];
    let server = data.serve_under(&[&["strace", "-D", "-f", "-o", "/dev/null"], &bad_sectors[..]].concat());
    send(&server, &[13]);
    seal(&server);
    assert_says(&refusal(get(&server, &task_path(1))), &[FIRST, "the disk cannot read it"]);
    assert_eq!(listed(&server, LATER), [11, 12, 13]);
}

#[test]
fn retention_and_deletion_go_on_around_a_missing_segment_and_it_expires_in_its_turn() {
    let data = two_segments();
    fs::remove_file(data.path(FIRST)).unwrap();
    let server = data.serve();
    assert_says(&refusal(server.request(Method::DELETE, "/api/v1/tasks?filter=meta.plan:pro")), &[FIRST]);
    server.put(SETTINGS, &json!({"retention": {"content_days": 1}}));
    eventually("the content to go", || (server.get(&task_path(11))["task"]["content_dropped"] == true).then_some(()));

    server.put(SETTINGS, &json!({"retention": {"task_days": 1}}));
    wait_until_mended(&server);
    eventually("the rest to go", || listed(&server, "").is_empty().then_some(()));
}

#[test]
fn a_repair_sets_aside_a_segment_that_cannot_be_read_and_it_can_still_come_back() {
    let data = two_segments();
    let whole = fs::read(data.path(FIRST)).unwrap();
    fs::write(data.path(FIRST), &whole[..10]).unwrap();
    assert_says(&data.repair(), &[FIRST, "Tasks in it: 5, of default", "2026-06-01T00:01:00", "Tasks lost: 5"]);
    let aside = data.files("set-aside", "").remove(0);
    assert_eq!(fs::read(aside.join("0000000001.segment")).unwrap(), whole[..10]);
    assert_eq!(listed(&data.serve(), ""), [11, 12]);

    fs::write(data.path(FIRST), whole).unwrap();
    fs::rename(aside.join("0000000001.published"), data.path("segments/0000000001.published")).unwrap();
    data.repair();
    assert_eq!(listed(&data.serve(), ""), [1, 2, 3, 4, 5, 11, 12]);
}

#[test]
fn verify_notices_a_changed_byte_anywhere_and_a_repair_rebuilds_what_the_records_give() {
    let data = two_segments();
    let figures = data.serve().get("/api/v1/metrics")["metrics"].clone();
    let (whole, mut harmless) = (fs::read(data.path(FIRST)).unwrap(), Vec::new());
    for at in (0..whole.len()).step_by(whole.len() / 12).chain([whole.len() - 1]) {
        flip(&data.path(FIRST), |_| at);
        let (code, report) = data.verify(&[]);
        assert_eq!(code, FOUND_FAULTS, "byte {at}: {report}");
        harmless.extend(report.contains("Nothing is lost").then_some(at));
        fs::write(data.path(FIRST), &whole).unwrap();
    }

    flip(&data.path(FIRST), |_| harmless[0]);
    data.repair();
    let server = data.serve();
    assert_eq!((&server.get("/api/v1/metrics")["metrics"], listed(&server, "search=word3")), (&figures, vec![3]));
}

fn cut_one_byte(file: &Path) {
    let whole = fs::read(file).unwrap();
    fs::write(file, &whole[..whole.len() - 1]).unwrap();
}

#[test]
fn a_segment_whose_end_is_cut_or_changed_loses_no_task() {
    for harm in [cut_one_byte, |file: &Path| flip(file, |length| length - 100)] {
        let data = two_segments();
        harm(&data.path(FIRST));
        assert_says(&data.repair(), &[FIRST, "Nothing is lost"]);
        assert_eq!(listed(&data.serve(), ""), [1, 2, 3, 4, 5, 11, 12]);
    }
}

#[test]
fn a_repair_that_is_killed_at_any_sync_loses_no_task_and_no_score() {
    let damaged = two_segments();
    let server = damaged.serve();
    give_feedback(&server, 1);
    server.stop();
    cut_one_byte(&damaged.path(FIRST));
    let catalog = fs::read(damaged.path("catalog.sqlite")).unwrap();
    let in_a_row = catalog.windows(12).position(|bytes| bytes == b"journal_from").unwrap();
    flip(&damaged.path("catalog.sqlite"), |_| in_a_row);

    // The count is by thread, and SQLite has its own. So its log is watched apart.
    for only in [None, Some("catalog.sqlite-wal")] {
        for sync in 1.. {
            let data = Data::copy_of(damaged.0.path());
            let mut strace = Command::new("strace");
            strace.args(["-f", "-o", "/dev/null", "-e", &format!("inject=fsync:signal=KILL:when={sync}")]);
            strace.args(only.iter().flat_map(|file| ["-P".into(), data.path(file)]));
            strace.arg(wakeline().get_program()).args(["verify", "--repair", "--data"]).arg(data.0.path());
            let was_killed = strace.output().unwrap().status.code().is_none();
            let (code, report) = data.verify(&["--repair"]);
            assert_eq!(code, 0, "{report}");
            let server = data.serve();
            assert_eq!(listed(&server, ""), [1, 2, 3, 4, 5, 11, 12], "sync {sync} of {only:?}");
            assert_eq!(server.get(&task_path(1))["scores"].as_array().unwrap().len(), 1, "sync {sync} of {only:?}");
            if !was_killed {
                assert!(sync > 2, "{only:?}");
                break;
            }
        }
    }
}
