//! Times the real binary from outside, on loopback: `cargo bench -p wakeline -- [--tasks N] [--seed N]`.
#![allow(clippy::unwrap_used, reason = "a benchmark fails by panicking")]

#[allow(dead_code, unused_imports, reason = "shared with the tests, which use the rest")]
#[path = "../../tests/binary/harness.rs"]
mod harness;
mod sending;
#[allow(dead_code, reason = "shared with the tests, which use the rest")]
#[path = "../../tests/binary/spans.rs"]
mod spans;
mod wire;
mod workload;

use std::time::{Duration, Instant};

use clap::Parser;
use reqwest::Method;
use serde_json::json;

use self::harness::Server;
use self::sending::Requests;
use self::workload::RANGE;

const SPANS_PER_REQUEST: usize = 512;
const CLIENTS: usize = 4;

#[derive(Parser)]
struct Args {
    /// How many tasks the queries run over
    #[arg(long, default_value_t = 300_000)]
    tasks: u64,
    /// How many tasks are sent in each protocol; 0 leaves that part out
    #[arg(long, default_value_t = 30_000)]
    protocol_tasks: u64,
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// Passed by Cargo
    #[arg(long, hide = true)]
    bench: bool,
}

fn main() {
    let args = Args::parse();
    if args.protocol_tasks > 0 {
        println!("| Ingest of {} tasks | Spans/s | MB/s |\n|---|--:|--:|", args.protocol_tasks);
        for protocol in &wire::ALL {
            ingest(protocol.name, &Requests::new(protocol, args.seed, args.protocol_tasks, SPANS_PER_REQUEST), CLIENTS);
        }
        ingest(
            "One span a request, 64 clients",
            &Requests::new(&wire::OTLP, args.seed, args.protocol_tasks / 10, 1),
            64,
        );
        ingest("One span a request, 1 client", &Requests::new(&wire::OTLP, args.seed, args.protocol_tasks / 100, 1), 1);
        println!();
    }
    println!("| Ingest of {} tasks | Spans/s | MB/s |\n|---|--:|--:|", args.tasks);
    let (server, peak) =
        ingest(wire::OTLP.name, &Requests::new(&wire::OTLP, args.seed, args.tasks, SPANS_PER_REQUEST), CLIENTS);
    let (server, start) = timed(|| server.restart());
    let (idle, disk) =
        (memory_mb(&server, "VmRSS"), server.get("/api/v1/storage")["disk_bytes"].as_f64().unwrap() / 1e6);
    println!(
        "\n{peak:.0} MB of memory at peak, {disk:.0} MB on disk, {start:.0} ms to stop and start, {idle:.0} MB idle\n"
    );
    queries(&server, args.tasks);
    under_load(&server, args.seed);
    println!("\n{:.0} MB of memory at peak while answering", memory_mb(&server, "VmHWM"));
}

/// The time includes sealing at shutdown. Returns the restarted server, and the peak memory of the first.
fn ingest(name: &str, requests: &Requests, clients: usize) -> (Server, f64) {
    let server = Server::start();
    let ((server, peak), millis) = timed(|| {
        requests.send(&server, clients, |_| {});
        let peak = memory_mb(&server, "VmHWM");
        (server.restart(), peak)
    });
    assert_eq!(server.sql("select sum(span_count) as n from tasks")[0]["n"], requests.spans, "{name}");
    println!("| {name} | {:.0} | {:.1} |", requests.spans as f64 / millis * 1e3, requests.megabytes() / millis * 1e3);
    (server, peak)
}

fn queries(server: &Server, tasks: u64) {
    println!("| Query | First, ms | Median of 7, ms |\n|---|--:|--:|");
    // Each call asks for something else, where there is a choice, so that none is answered from the last one's rows.
    let number = |call: u64| tasks / 8 * call + 17;
    let get = |name: &str, path: &dyn Fn(u64) -> String| {
        report(name, |call| fetch(server, &format!("/api/v1/{}", path(call))))
    };
    let list = |name: &str, query: &str| get(name, &|_| format!("tasks?{RANGE}&{query}"));

    get("Sixteen metrics, hourly", &|_| format!("metrics?{RANGE}&bucket=1h"));
    get("Metrics by user", &|_| format!("metrics?{RANGE}&group_by=user&series=false"));
    get("Calls by tool", &|_| format!("metrics/tools?{RANGE}"));
    get("Issues", &|_| format!("issues?{RANGE}"));
    get("Sessions", &|_| format!("sessions?{RANGE}"));
    list("Newest 50", "limit=50");
    list("Slowest 50", "sort=-duration_ms");
    list("Filter on columns", "filter=outcome:failed cost>0.02");
    list("Filter on tool and model", "filter=tool:run_sql model:gpt-*");
    list("Filter on an attribute", "filter=meta.plan:pro");
    list("Filter on a finding", "filter=finding:tool_error");
    list("Filter on steps", "filter=failed_tool:search");
    get("Search a rare word", &|call| format!("tasks?search=ticket{}", number(call)));
    list("Search a common word", "search=the");
    list("Search with snippets", "search=order&snippets=true");
    list("Search a phrase", "search=\"order late\"");
    list("Search CJK", "search=東京");

    let id = |call| {
        server.get(&format!("/api/v1/tasks?search=ticket{}", number(call) + 1))["tasks"][0]["task_id"]
            .as_str()
            .unwrap()
            .to_owned()
    };
    let ids: Vec<String> = (0..8).map(id).collect();
    for (name, route) in [("Open a task", ""), ("Its transcript", "/transcript"), ("Why", "/why")] {
        get(name, &|call| format!("tasks/{}{route}", ids[call as usize]));
    }
    for (name, sql) in [
        (
            "SQL over tasks",
            "select date_trunc('hour', started_at), count(*), sum(cost_usd), percentile_cont(duration_ms, 0.9) from tasks group by 1",
        ),
        ("SQL over steps", "select tool_name, count(*), count(error), avg(duration_ms) from steps group by 1"),
    ] {
        report(name, |_| drop(server.post("/api/v1/sql", &json!({ "sql": sql }))));
    }
    let one_day = |call: u64| format!("from=2026-06-1{call}T00:00:00Z&to=2026-06-1{}T00:00:00Z", call + 1);
    for format in ["otlp", "csv", "parquet"] {
        get(&format!("Export a day as {format}"), &|call| format!("export?format={format}&{}", one_day(call)));
    }
}

fn under_load(server: &Server, seed: u64) {
    const SPANS_A_SECOND: f64 = 20_000.0;
    let requests = Requests::new(&wire::OTLP, !seed, 30_000, SPANS_PER_REQUEST);
    let start = Instant::now();
    let due = |request: usize| start + Duration::from_secs_f64((request * SPANS_PER_REQUEST) as f64 / SPANS_A_SECOND);
    std::thread::scope(|threads| {
        let sender = threads
            .spawn(|| requests.send(server, CLIENTS, |request| std::thread::sleep(due(request) - Instant::now())));
        let mut times = Vec::new();
        while !sender.is_finished() {
            std::thread::sleep(Duration::from_millis(500));
            times.push(timed(|| fetch(server, &format!("/api/v1/metrics?{RANGE}&bucket=1h"))).1);
        }
        times.sort_by(f64::total_cmp);
        println!(
            "\nSixteen metrics while 20,000 spans/s arrive: median {:.0} ms, slowest {:.0} ms",
            times[times.len() / 2],
            times[times.len() - 1]
        );
    });
}

fn fetch(server: &Server, path: &str) {
    server.request(Method::GET, path).send().unwrap().error_for_status().unwrap().bytes().unwrap();
}

fn report(name: &str, call: impl Fn(u64)) {
    let mut times: Vec<f64> = (0..8).map(|number| timed(|| call(number)).1).collect();
    times[1..].sort_by(f64::total_cmp);
    println!("| {name} | {:.1} | {:.1} |", times[0], times[4]);
}

/// With its time in milliseconds.
fn timed<T>(work: impl FnOnce() -> T) -> (T, f64) {
    let start = Instant::now();
    (work(), start.elapsed().as_secs_f64() * 1e3)
}

/// Not a number on a system without `/proc`.
fn memory_mb(server: &Server, field: &str) -> f64 {
    let status = std::fs::read_to_string(format!("/proc/{}/status", server.process_id())).unwrap_or_default();
    let kilobytes =
        status.lines().find_map(|line| line.strip_prefix(field)?.split_whitespace().nth(1)?.parse::<f64>().ok());
    kilobytes.map_or(f64::NAN, |kilobytes| kilobytes / 1e3)
}
