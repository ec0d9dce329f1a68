//! The commands that read, as a person or a script uses them.

mod tail;

use std::io::Write;
use std::process::{Command, Stdio};

use serde_json::{Value, json};

use crate::harness::{Server, wakeline};
use crate::spans::{failed, small_task, span, step_id, task_id};

const STEERING: &str = "\u{1b}]0;title\u{7}\u{1b}[2J\r\u{8}\u{7f}\u{9b}31m\u{202e}\u{2066}\u{200f}";

struct Ran {
    code: i32,
    out: String,
    err: String,
}

fn ran(command: &mut Command) -> Ran {
    let output = command.output().unwrap();
    let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    Ran { code: output.status.code().unwrap(), out, err }
}

fn run(server: &Server, arguments: &[&str]) -> Ran {
    ran(server.command(arguments).env("TZ", "UTC").env_remove("CLICOLOR_FORCE"))
}

/// What a command that must succeed prints, with each run of spaces as one.
fn printed(server: &Server, arguments: &[&str]) -> String {
    let Ran { code, out, err } = run(server, arguments);
    assert_eq!(code, 0, "{arguments:?}: {err}");
    out.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ") + "\n").collect()
}

fn json(server: &Server, arguments: &[&str]) -> Value {
    serde_json::from_str(&run(server, &[arguments, &["--json"]].concat()).out).unwrap()
}

/// Its one tool call fails with `error`, and so does it. It has no tokens and no cost.
fn broken_task(task: u64, name: &str, error: &str) -> Vec<Value> {
    let start = task * 60_000;
    let root = json!({"openinference.span.kind": "AGENT", "agent.name": name, "input.value": name, "plan": name});
    let tool =
        json!({"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": name, "gen_ai.tool.call.arguments": name});
    vec![
        failed(span(task, 2, start + 1000..start + 2000, tool), error),
        failed(span(task, 1, start..start + 2000, root), error),
    ]
}

fn server() -> Server {
    let server = Server::start();
    server.export(&[small_task(0x10, "Count the hits"), broken_task(0x21, "fetch", "connection refused")].concat());
    server
}

#[test]
fn tasks_are_listed_with_a_dash_for_what_is_unknown() {
    let server = server();
    assert_eq!(
        printed(&server, &["tasks"]),
        format!(
            "ID STARTED AGENT OUTCOME TIME STEPS TOKENS COST GOAL OR ISSUE\n\
             {} 2026-06-01 00:33:00 fetch failed 2.0 s 1 - - fetch: connection refused\n\
             {} 2026-06-01 00:16:00 helper completed 3.0 s 3 2,200 $0.0070 Count the hits\n",
            task_id(0x21),
            task_id(0x10),
        )
    );
    assert_eq!(json(&server, &["tasks", "--sort", "-cost"]), server.get("/api/v1/tasks?sort=-cost"));
    assert_eq!(json(&server, &["tasks", "outcome:failed", "tool:fetch"])["total"], 1);
    assert_eq!(run(&server, &["tasks", "-n", "1"]).err, "1 of 2 tasks. Raise --limit for more.\n");
    assert_eq!(run(&server, &["tasks", "-p", "typo"]).err, "No task matches. There is no project of that name.\n");
}

#[test]
fn the_count_of_a_phrase_search_that_stopped_early_is_given_as_a_bound() {
    let server = Server::embedded();
    let tasks = (1..=60).map(|number| small_task(number << 4, "The order is late"));
    server.export(&tasks.collect::<Vec<_>>().concat());
    let listed = run(&server, &["tasks", "--search", "\"order is late\"", "-n", "1"]);
    assert_eq!(listed.err, "1 of at most 60 tasks. Raise --limit for more.\n");
}

#[test]
fn times_are_read_on_the_local_clock_by_every_command() {
    let server = server();
    let mut in_tokyo = server.command(&["tasks", "--from", "2026-06-01 09:20"]);
    let listed = ran(in_tokyo.env("TZ", "JST-9")).out;
    assert!(listed.contains("2026-06-01 09:33:00") && !listed.contains("helper"), "{listed}");
    assert_eq!(json(&server, &["metrics", "--from", "100y"])["metrics"]["tasks"], 2);
    assert_eq!(json(&server, &["metrics", "--since", "2h"])["metrics"]["tasks"], 0);
    assert_eq!(printed(&server, &["export", "--from", "yesterday"]), "");
    assert_eq!(json(&server, &["check", "--min", "tasks=2", "--to", "today"])["passed"], true);
}

#[test]
fn a_task_is_shown_as_a_tree_with_its_findings_and_scores() {
    let server = server();
    server.post(
        "/api/v1/scores",
        &json!({"task_id": task_id(0x21), "name": "review", "value": 0.25, "comment": "gave up"}),
    );
    let shown = printed(&server, &["show", &task_id(0x21)]);
    let failed_call = format!("{} {} 1.0 s └ ✗ fetch connection refused", step_id(2), "━".repeat(12));
    for part in ["Cost -\n", "Findings\n", "- review 0.25 (api): gave up\n", &failed_call] {
        assert!(shown.contains(part), "{part} is not in:\n{shown}");
    }
    assert_eq!(json(&server, &["show", &task_id(0x21)]), server.get(&format!("/api/v1/tasks/{}", task_id(0x21))));
    assert!(printed(&server, &["show", &task_id(0x10), &step_id(3)]).contains("Output\n12 hits\n"));
    assert!(printed(&server, &["show", &task_id(0x10), "--transcript"]).contains("12 hits"));
}

#[test]
fn the_start_of_an_id_will_do_and_an_ambiguous_one_lists_its_matches() {
    let server = server();
    let start = &task_id(0x21)[..31];
    for command in
        [&["show", start][..], &["why", start], &["export", start], &["why", &task_id(0x10), "--diff", start]]
    {
        assert!(printed(&server, command).contains(&task_id(0x21)), "{command:?}");
    }
    let Ran { code, err, .. } = run(&server, &["show", "000"]);
    assert!(code == 1 && err.contains(&task_id(0x10)) && err.contains(&task_id(0x21)), "{err}");
    let Ran { code, err, .. } = run(&server, &["show", start, "00"]);
    assert!(code == 1 && err.contains(&step_id(1)) && err.contains(&step_id(2)), "{err}");
    assert_eq!(run(&server, &["show", "*"]).err, "wakeline: there is no task *\n");
}

#[test]
fn metrics_and_issues_say_no_data_where_there_is_none() {
    let server = server();
    let metrics = printed(&server, &["metrics", "--by", "agent"]);
    for row in [
        "completion_rate 50% outcome:completed 1 of 2\n",
        "user_feedback_score no data\n",
        "fetch 1 0% 100% 2.0 s 2.0 s - -\n",
    ] {
        assert!(metrics.contains(row), "{row} is not in:\n{metrics}");
    }
    assert!(printed(&server, &["metrics", "--calls", "tools"]).contains("fetch 1 100% 0 1.0 s 1.0 s -\n"));
    assert!(printed(&server, &["issues"]).contains(&format!("- {} fetch: connection refused\n", task_id(0x21))));
}

#[test]
fn sql_is_read_from_an_argument_or_standard_input() {
    let server = server();
    let statement = "select agent, cost_usd, 9007199254740993 as big from tasks order by 1";
    let table = "agent cost_usd big\nfetch - 9007199254740993\nhelper 0.007 9007199254740993\n";
    assert_eq!(printed(&server, &["sql", statement]), table);
    let mut piped = server.command(&["sql", "--json"]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    piped.stdin.take().unwrap().write_all(statement.as_bytes()).unwrap();
    let answer: Value = serde_json::from_slice(&piped.wait_with_output().unwrap().stdout).unwrap();
    assert_eq!(answer["rows"], json!(server.sql(statement)));
    assert!(printed(&server, &["sql", "--schema"]).contains("\ntool_name "));
}

#[test]
fn an_import_reports_each_file_as_json() {
    let (server, folder) = (server(), tempfile::tempdir().unwrap());
    let file = folder.path().join("tasks.jsonl");
    let file = file.to_str().unwrap();
    assert!(json(&server, &["import", file])["error"].is_string());
    printed(&server, &["export", "--output", file]);
    let report = json(&server, &["import", file]);
    assert_eq!([&report["tasks"], &report["steps"], &report["error"]], [&json!(2), &json!(6), &Value::Null]);
}

#[test]
fn a_wrong_question_exits_with_2_and_any_other_failure_with_1() {
    let server = server();
    for command in ["tasks", "tail", "metrics", "issues", "export"] {
        let Ran { code, err, .. } = run(&server, &[command, "--filter", "agent:東京 cots>1"]);
        assert_eq!(code, 2, "{command}");
        assert!(err.ends_with("\n  agent:東京 cots>1\n             ^^^^\n"), "{command}: {err}");
    }
    for wrong in [&["tasks", "--from", "soon"][..], &["sql", "drop table tasks"], &["tasks", "-n", "0"], &["show"]] {
        assert_eq!(run(&server, wrong).code, 2, "{wrong:?}");
    }
    assert_eq!(run(&server, &["show", "nope"]).code, 1);
    let mut alone = server.command(&["tasks"]);
    drop(server);
    let Ran { code, err, .. } = ran(&mut alone);
    assert!(code == 1 && err.contains("start `wakeline serve`"), "{err}");
}

#[test]
fn recorded_text_cannot_steer_the_terminal() {
    let server = Server::start();
    let name = format!("x{STEERING}y");
    server.export(&broken_task(1, &name, &name));
    let (task, step) = (task_id(1), step_id(2));
    server.post("/api/v1/scores", &json!({"task_id": task, "name": "review", "label": name, "comment": name}));
    let with_json: [&[&str]; 9] = [
        &["tasks"],
        &["show", &task],
        &["show", &task, &step, "--full"],
        &["show", &task, "--transcript"],
        &["metrics", "--by", "meta.plan"],
        &["metrics", "--calls", "tools"],
        &["issues"],
        &["sql", "select * from tasks"],
        &["why", "--from", "2026-06-01", "--to", "2026-06-02", "--metric", "latency"],
    ];
    let commands = with_json.into_iter().flat_map(|command| [command.to_vec(), [command, &["--json"]].concat()]);
    for command in
        commands.chain([vec!["export"], vec!["why", &task], vec!["tasks", "--filter", &format!("{STEERING}:1")]])
    {
        let Ran { out, err, .. } = run(&server, &command);
        let all = out + &err;
        assert!(all.contains('\u{fffd}') || all.contains("\\u202e"), "{command:?} shows none of it: {all}");
        assert!(!all.contains(|c: char| !c.is_ascii_graphic() && STEERING.contains(c)), "{command:?}: {all:?}");
    }
    assert_eq!(json(&server, &["tasks"])["tasks"][0]["meta"]["plan"], name);
}

#[test]
fn a_pipe_gets_no_colour_unless_it_is_forced() {
    let server = server();
    assert!(!run(&server, &["tasks"]).out.contains('\u{1b}'));
    assert!(ran(server.command(&["tasks"]).env("CLICOLOR_FORCE", "1")).out.contains("\u{1b}[31mfailed"));
}

#[test]
fn a_closed_pipe_is_no_failure() {
    let server = server();
    for command in [&["tasks"][..], &["tasks", "--json"], &["tail"], &["export"], &["completions", "zsh"]] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let Ran { code, err, .. } = ran(server.command(command).stdout(writer));
        assert_eq!((code, err.as_str()), (0, ""), "{command:?}");
    }
}

#[test]
fn completions_know_the_commands_and_their_flags() {
    for shell in ["bash", "zsh", "fish"] {
        let Ran { code, out, .. } = ran(wakeline().args(["completions", shell]));
        assert!(code == 0 && out.contains("issues") && out.contains("transcript"), "{shell}");
    }
}
