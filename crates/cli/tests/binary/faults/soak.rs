//! A steady load with retention on. `WAKELINE_TEST_SOAK_MINUTES` sets how long it lasts.

use std::time::{Duration, Instant};

use super::*;
use crate::spans::just_now;

/// Each cycle ends by expiring the tasks of the cycle this many before it.
const CYCLES_KEPT: usize = 3;
const TASKS_PER_REQUEST: u64 = 4;
const LONG_FORM_PACE: Duration = Duration::from_millis(250);

#[derive(Clone, Copy, Debug, Default)]
struct Level {
    memory_kb: u64,
    open_files: u64,
    disk_kb: u64,
}

impl Level {
    fn of(server: &Server) -> Self {
        let process = PathBuf::from(format!("/proc/{}", server.process_id()));
        let status = fs::read_to_string(process.join("status")).unwrap();
        Self {
            memory_kb: status.split_once("RssAnon:").unwrap().1.split_whitespace().next().unwrap().parse().unwrap(),
            open_files: fs::read_dir(process.join("fd")).unwrap().count() as u64,
            disk_kb: server.get("/api/v1/storage")["disk_bytes"].as_u64().unwrap() / 1000,
        }
    }

    fn mean(levels: &[Self]) -> Self {
        let mean = |figure: fn(&Self) -> u64| levels.iter().map(figure).sum::<u64>() / levels.len() as u64;
        Self {
            memory_kb: mean(|level| level.memory_kb),
            open_files: mean(|level| level.open_files),
            disk_kb: mean(|level| level.disk_kb),
        }
    }
}

/// Tasks from ever new users and sessions, a score, and one of the things that a person looks at.
fn work(server: &Server, round: u64, random: &mut fastrand::Rng) {
    let first = round * TASKS_PER_REQUEST + 1;
    let task = |task| {
        let goal = (0..100).map(|_| format!("w{} ", random.u32(..100_000))).collect::<String>();
        let mut spans = small_task(task, &goal);
        let user = json!({"key": "user.id", "value": {"stringValue": format!("user-{task}")}});
        spans[3]["attributes"].as_array_mut().unwrap().push(user);
        just_now(spans)
    };
    server.export(&(first..first + TASKS_PER_REQUEST).flat_map(task).collect::<Vec<_>>());
    give_feedback(server, first);
    let transcript = format!("/api/v1/tasks/{}/transcript", task_id(first));
    let pages = ["/api/v1/metrics", "/api/v1/tasks?search=w1", &transcript, "/api/v1/issues", "/api/v1/ingest-health"];
    match pages.get(round as usize % 8) {
        Some(page) => drop(server.get(page)),
        None if round % 16 == 7 => drop(server.sql("select kind, count(*) from steps group by kind")),
        None => {}
    }
}

#[test]
fn memory_open_files_and_disk_level_off_under_retention() {
    let minutes = long_form("WAKELINE_TEST_SOAK_MINUTES");
    let (cycles, rounds, pace) = match minutes {
        Some(minutes) => (minutes as usize * 2, 30_000 / LONG_FORM_PACE.as_millis() as u64, LONG_FORM_PACE),
        None => (16, 4, Duration::ZERO),
    };
    let (server, mut random, began) = (Server::embedded(), fastrand::Rng::with_seed(5), Instant::now());
    let (mut starts, mut levels) = (Vec::new(), Vec::new());
    for cycle in 0..cycles {
        starts.push(Instant::now());
        for round in cycle as u64 * rounds..(cycle as u64 + 1) * rounds {
            std::thread::sleep((began + pace * round as u32).saturating_duration_since(Instant::now()));
            work(&server, round, &mut random);
        }
        // Left alone, retention would run only every five minutes.
        if let Some(oldest_kept) = starts.len().checked_sub(CYCLES_KEPT).filter(|&cycle| cycle > 0) {
            let days = starts[oldest_kept].elapsed().as_secs_f64() / 86_400.0;
            server.put(SETTINGS, &json!({"retention": {"task_days": days}}));
            let kept = CYCLES_KEPT as u64 * rounds * TASKS_PER_REQUEST;
            eventually("old tasks to expire", || {
                (server.get("/api/v1/tasks")["total"].as_u64()? <= kept).then_some(())
            });
        }
        levels.push(Level::of(&server));
    }

    let quarters: Vec<_> = levels.chunks(cycles.div_ceil(4)).map(Level::mean).collect();
    println!("by cycle: {levels:?}\nby quarter: {quarters:#?}");
    let (second, last) = (quarters[1], quarters[quarters.len() - 1]);
    // The quick form ends before the allocator has settled, so it catches only a gross leak.
    let slack_kb = if minutes.is_some() { 0 } else { 20_000 };
    assert!(last.memory_kb <= second.memory_kb * 5 / 4 + slack_kb);
    assert!(last.open_files <= second.open_files + 3);
    assert!(last.disk_kb <= second.disk_kb * 5 / 4 + 100);
    assert!(!server.log().contains("ERROR"), "{}", server.log());
}
