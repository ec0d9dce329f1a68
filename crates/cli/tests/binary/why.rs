//! `wakeline why`, `wakeline check` and the routes behind them.

use reqwest::Method;
use serde_json::{Value, json};

use crate::harness::{Server, wakeline};
use crate::spans::{failed, small_task, span, step_id, task_id};

const LAST_HOUR: [&str; 4] = ["--from", "2026-06-01T03:00:00Z", "--to", "2026-06-01T04:00:00Z"];

/// Like [`small_task`], but its tool takes 43 seconds and fills the second prompt. Odd ones fail.
fn heavy_task(task: u64, tool: &str) -> Vec<Value> {
    let start = task * 60_000;
    let chat = |input: u64| {
        json!({"gen_ai.operation.name": "chat", "gen_ai.request.model": "gpt-4o",
            "gen_ai.usage.input_tokens": input, "gen_ai.usage.output_tokens": 100})
    };
    let root =
        json!({"openinference.span.kind": "AGENT", "agent.name": "helper", "output.value": "Done.", "plan": "trial"});
    let root = span(task, 1, start..start + 45_000, root);
    vec![
        span(task, 2, start..start + 1000, chat(1000)),
        span(
            task,
            3,
            start + 1000..start + 44_000,
            json!({"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": tool}),
        ),
        span(task, 4, start + 44_000..start + 45_000, chat(21_000)),
        if task % 2 == 1 { failed(root, "gave up") } else { root },
    ]
}

/// A task a minute for four hours. In the last hour, half are heavy ones on the trial plan.
fn server() -> Server {
    let server = Server::start();
    let task = |task| {
        if task >= 180 && task % 4 < 2 { heavy_task(task, "search") } else { small_task(task, "Count the hits") }
    };
    server.export(&(1..240).flat_map(task).collect::<Vec<_>>());
    server
}

fn run(server: &Server, arguments: &[&str]) -> (i32, String) {
    let output = server.command(arguments).output().unwrap();
    (output.status.code().unwrap(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

fn json(server: &Server, arguments: &[&str]) -> Value {
    serde_json::from_str(&run(server, &[arguments, &["--json"]].concat()).1).unwrap()
}

#[test]
fn a_heavy_task_is_explained_and_an_ordinary_one_is_not() {
    let server = server();
    let why = server.get(&format!("/api/v1/tasks/{}/why", task_id(180)));
    assert_eq!(why["time"]["causes"][0]["kind"], "slow_tool");
    assert_eq!(why["time"]["causes"][0]["step_ids"], json!([step_id(3)]));
    assert_eq!(why["cost"]["causes"][0]["kind"], "context_growth");
    assert_eq!(why["steps"]["causes"], json!([]));
    assert_eq!(json(&server, &["why", &task_id(180)]), why);

    let (code, text) = run(&server, &["why", &task_id(180)]);
    assert_eq!(code, 0);
    assert!(
        text.contains("“search” took 43.0 s") && text.contains("about 19,900 tokens, was carried by 1 later call"),
        "{text}"
    );
    assert_eq!(run(&server, &["why", &task_id(1)]).1.matches("Nothing unusual").count(), 3);
    assert_eq!(json(&server, &["why", &task_id(180), "--diff"])["rows"].as_array().unwrap().len(), 3);
    assert_eq!(run(&server, &["why", "nope"]), (1, "wakeline: there is no task nope\n".into()));
}

#[test]
fn a_spike_is_traced_to_a_custom_attribute_whose_filter_lists_its_tasks() {
    let server = server();
    for metric in ["cost", "errors", "latency"] {
        let spike = json(&server, &[&["why", "--metric", metric], &LAST_HOUR[..]].concat());
        let filter = spike["causes"][0]["filter"].as_str().unwrap();
        assert_eq!(filter, "meta.plan:trial", "{spike}");
        assert_eq!(server.get(&format!("/api/v1/tasks?filter={filter}"))["total"], 30);
    }
    let quiet = server.get("/api/v1/why/spike?from=2026-06-01T02:00:00Z&to=2026-06-01T03:00:00Z");
    assert_eq!(quiet["verdict"], "nothing_unusual", "{quiet}");
    assert_eq!(Server::answer(server.request(Method::GET, "/api/v1/why/spike")).0, 400);
}

#[test]
fn a_baseline_ends_now_at_the_latest() {
    let spike = server().get("/api/v1/why/spike?from=2000-01-01&baseline_from=2000-01-01&baseline_to=2200-01-01");
    assert!(spike["baseline_to"].as_str().unwrap() < "2200", "{spike}");
}

#[test]
fn a_comparison_covers_all_sixteen_metrics_with_their_own_values() {
    let server = server();
    let comparison = json(&server, &["why", "--versions", "pro", "trial", "--by", "meta.plan"]);
    let changes = comparison["metrics"].as_array().unwrap();
    let names = changes.iter().map(|change| change["metric"].as_str().unwrap().split('.').next().unwrap());
    assert_eq!(names.collect::<std::collections::BTreeSet<_>>().len(), 16);
    let change = |name: &str| changes.iter().find(|change| change["metric"] == name).unwrap();
    assert_eq!(
        (&change("completion_rate")["candidate"], &change("completion_rate")["verdict"]),
        (&json!(0.5), &json!("worse"))
    );
    assert_eq!(
        (&change("latency_ms.p50")["difference"], &change("latency_ms.p50")["verdict"]),
        (&json!(42_000.0), &json!("worse"))
    );
    assert_eq!(change("tokens_per_task.output")["verdict"], "no_clear_change");
}

#[test]
fn check_passes_only_if_there_is_data_and_every_limit_holds() {
    let server = server();
    let check = |flags: &str| run(&server, &["check"].into_iter().chain(flags.split(' ')).collect::<Vec<_>>()).0;
    assert_eq!(check("--min completion_rate=90% --max latency_ms.p50=3000"), 0);
    assert_eq!(check("--min completion_rate=90% --filter meta.plan:trial"), 1);
    assert_eq!(check("--max spend_usd.total=1 --filter agent:nobody"), 1);
    assert_eq!(check("--min user_feedback_score=0.5"), 1);
    assert_eq!(check("--by meta.plan --versions pro trial"), 1);
    assert_eq!(check("--by meta.plan --versions pro typo"), 1);
    assert_eq!(check("--by meta.plan --versions pro pro"), 0);
    for wrong in ["--max latency=1", "--max error_rate=5", "--max tasks=1 --filter cots>1", "--json"] {
        assert_eq!(check(wrong), 2, "{wrong}");
    }
    let url = server.url.clone();
    drop(server);
    assert_eq!(wakeline().args(["check", "--max", "tasks=1", "--url", &url]).output().unwrap().status.code(), Some(2));
}

#[test]
fn recorded_control_characters_never_reach_the_terminal() {
    let server = server();
    server.export(&heavy_task(300, "\u{1b}[2J\u{9b}31m\u{202e}search"));
    for flags in [&[][..], &["--json"], &["--diff"], &["--diff", "--json"]] {
        let (_, text) = run(&server, &[&["why", &task_id(300)], flags].concat());
        assert!(text.contains("search") && !text.contains(['\u{1b}', '\u{9b}', '\u{202e}']), "{text:?}");
    }
}
