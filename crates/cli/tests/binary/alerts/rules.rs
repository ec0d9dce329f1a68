//! Each kind of rule, the preview and the command.

use reqwest::Method;

use super::*;
use crate::spans::{span, task_id};

#[test]
fn a_threshold_waits_for_enough_tasks_and_fires_with_its_cause_and_a_link_to_them() {
    let (server, receiver) = start(200);
    let mut condition = errors_above(0.5);
    condition["min_count"] = 3.into();
    set(&server, "errors", condition);
    set(
        &server,
        "quality",
        json!({"kind": "threshold", "metric": "user_feedback_score", "direction": "below", "value": 0.5}),
    );
    send_failing(&server, 1, "the ledger is locked");
    send_failing(&server, 2, "the ledger is locked");
    assert_eq!(status(&server, "errors"), "no_data");

    send_good(&server, 3);
    let notice = receiver.nth(0);
    assert_eq!(notice.body["type"], "alert.firing");
    assert_eq!(notice.field("summary"), "Error rate is 67% over the last hour. That is above 50%.");
    assert_eq!(notice.body["data"]["value"], server.get("/api/v1/metrics")["metrics"]["error_rate"]);
    assert!(notice.field("cause").contains("the ledger is locked"), "{}", notice.text);
    let query = notice.field("link").strip_prefix(&format!("{}/tasks", server.url)).unwrap();
    assert_eq!(server.get(&format!("/api/v1/tasks{query}"))["tasks"].as_array().unwrap().len(), 2);
    assert_eq!(status(&server, "quality"), "no_data", "nobody gave feedback, which is not a score of 0");
    assert_eq!(settled_history(&server), ["firing errors"]);
}

#[test]
fn with_a_usual_day_behind_it_a_notice_names_the_group_that_accounts_for_the_rise() {
    let (server, receiver) = start(200);
    let task = |task: u64| {
        if task < 960 || task % 2 == 1 {
            return small_task(task, "Count the hits");
        }
        let root = json!({"openinference.span.kind": "AGENT", "agent.name": "helper", "user.id": "backfill"});
        vec![failed(span(task, 1, task * 60_000..task * 60_000 + 10, root), "no")]
    };
    server.export(&just_now((800..1000).rev().flat_map(task).collect()));
    set(&server, "errors", errors_above(0.2));
    let notice = receiver.nth(0);
    assert!(notice.field("cause").starts_with("Tasks of user “backfill” account for"), "{}", notice.text);
}

#[test]
fn a_threshold_resolves_when_its_tasks_have_left_the_window() {
    let (server, receiver) = start(200);
    let condition = json!({"kind": "threshold", "metric": "spend_usd.total", "direction": "above", "value": 0.001, "window_seconds": 10});
    set(&server, "spend", condition);
    send_good(&server, 1);
    let (firing, resolved) = (receiver.nth(0), receiver.nth(1));
    assert!(firing.field("cause").contains("gpt-4o"), "{}", firing.text);
    assert_eq!(resolved.body["type"], "alert.resolved");
    assert_eq!(resolved.field("incident"), firing.field("incident"));
    assert_ne!(resolved.header("webhook-id"), firing.header("webhook-id"));
}

#[test]
fn a_rule_sees_only_its_project_and_its_filter() {
    let (server, _receiver) = start(200);
    server.put(&format!("{PROJECT}/alerts/free"), &json!({"condition": errors_above(0.0), "filter": "meta.plan:free"}));
    server.put("/api/v1/projects/other/alerts/errors", &json!({"condition": errors_above(0.0)}));
    set(&server, "errors", errors_above(0.0));
    send_failing(&server, 1, "no");
    assert_eq!([status(&server, "errors"), status(&server, "free")], ["firing", "no_data"]);
    assert_eq!(server.get("/api/v1/projects/other/alert-history"), json!([]));
    assert_eq!(server.get("/api/v1/projects/other/channels"), json!([]));
}

#[test]
fn a_budget_fires_when_its_period_has_cost_that_much() {
    let (server, receiver) = start(200);
    set(&server, "monthly", json!({"kind": "budget", "per": "month", "usd": 0.01, "time_zone": "Asia/Tokyo"}));
    send_good(&server, 1);
    assert_eq!(status(&server, "monthly"), "ok");
    send_good(&server, 2);
    assert_eq!(receiver.nth(0).field("summary"), "This month has cost $0.014 of a budget of $0.010.");
}

#[test]
fn silence_fires_and_traffic_resolves_it() {
    let (server, receiver) = start(200);
    set(&server, "quiet", json!({"kind": "no_traffic", "window_seconds": 3}));
    assert_eq!(receiver.nth(0).field("summary"), "No traffic for 3 seconds. Nothing has ever arrived.");
    send_good(&server, 1);
    assert_eq!(receiver.nth(1).body["type"], "alert.resolved");
}

#[test]
fn a_new_issue_fires_once_and_neither_a_known_nor_an_imported_one_does() {
    let (server, receiver) = start(200);
    send_failing(&server, 1, "order 17 is missing");
    set(&server, "new", json!({"kind": "new_issue"}));
    send_failing(&server, 2, "order 18 is missing");
    server.export(&failing_task(3, "this happened months ago"));
    assert_eq!(status(&server, "new"), "ok");
    send_failing(&server, 4, "the ledger is locked");
    send_failing(&server, 5, "the ledger is locked");
    let notice = receiver.nth(0);
    assert!(notice.field("summary").contains("the ledger is locked") && notice.field("link").contains(&task_id(4)));
    assert_eq!(status(&server, "new"), "firing");
    assert_eq!(settled_history(&server), ["firing new"]);
}

#[test]
fn deleting_a_task_resolves_its_issue_and_takes_its_words_out_of_every_notice() {
    let (server, receiver) = start(503);
    set(&server, "new", json!({"kind": "new_issue"}));
    set(&server, "errors", errors_above(0.5));
    send_failing(&server, 1, "the zebra is locked");
    assert_eq!([status(&server, "new"), status(&server, "errors")], ["firing"; 2]);
    let is_on_disk = || server.settings_hold("zebra");
    assert!(is_on_disk());

    Server::ok(server.request(Method::DELETE, &format!("/api/v1/tasks/{}", task_id(1))));
    assert!(!is_on_disk() && !server.log().contains("zebra"));
    assert_eq!(status(&server, "new"), "ok");
    receiver.answer(200);
    assert_eq!(settled_history(&server).last().unwrap(), "resolved new");
    let last_three = receiver.received().into_iter().rev().take(3);
    assert!(last_three.map(|notice| notice.text).all(|text| !text.contains("zebra")));
}

#[test]
fn a_running_task_fires_when_it_is_over_budget_or_loops_and_resolves_when_it_ends() {
    let (server, receiver) = start(200);
    server.put(&format!("{PROJECT}/settings"), &json!({"limits": {"task_budget_usd": 0.005}}));
    set(&server, "runaway", json!({"kind": "running_task"}));
    send_good(&server, 1);
    let dear = just_now(small_task(2, "Count the hits"));
    server.export(&dear[..1]);
    assert_eq!(status(&server, "runaway"), "ok", "one has ended, and the other is within the budget");
    server.export(&dear[1..3]);
    let notice = receiver.nth(0);
    assert!(notice.field("summary").contains("is over budget") && notice.field("link").contains(&task_id(2)));
    server.export(&dear[3..]);
    assert_eq!(receiver.nth(1).field("incident"), notice.field("incident"));

    let call = json!({
        "gen_ai.operation.name": "execute_tool",
        "gen_ai.tool.name": "fetch_order",
        "gen_ai.tool.call.arguments": r#"{"job": 7}"#,
        "gen_ai.tool.call.result": "two items",
    });
    server.export(&just_now((2..9).map(|step| span(3, step, step * 10..step * 10 + 5, call.clone())).collect()));
    let notice = receiver.nth(2);
    assert!(
        notice.field("summary").contains("is looping") && notice.field("cause").contains("fetch_order"),
        "{}",
        notice.text
    );
}

#[test]
fn setting_a_rule_again_repeats_nothing_and_deleting_it_resolves_it() {
    let (server, receiver) = start(200);
    set(&server, "errors", errors_above(0.5));
    send_failing(&server, 1, "no");
    receiver.nth(0);
    set(&server, "errors", errors_above(0.5));
    assert_eq!(status(&server, "errors"), "firing");
    assert_eq!(server.request(Method::DELETE, &format!("{PROJECT}/alerts/errors")).send().unwrap().status(), 204);
    receiver.nth(1);
    assert_eq!(settled_history(&server), ["firing errors", "resolved errors"]);
}

/// One task a minute for three hours, of which those of minutes 60 to 79 fail and those of 120 to 149 are missing.
fn three_hours() -> Server {
    let server = Server::start_with(&QUICK);
    let task =
        |task| if (60..80).contains(&task) { failing_task(task, "no") } else { small_task(task, "Count the hits") };
    server.export(&(1..120).chain(150..180).flat_map(task).collect::<Vec<_>>());
    server
}

#[test]
fn a_preview_says_when_each_kind_of_rule_would_have_fired() {
    let server = three_hours();
    let episodes = |condition: Value| {
        let path = format!("{PROJECT}/alert-preview?from=2026-05-01T00:00:00Z&to=2026-06-01T03:00:00Z");
        let preview = server.post(&path, &json!({ "condition": condition }));
        let clock = |time: &Value| time.as_str().map_or("", |time| &time[11..16]).to_owned();
        let span = |episode: &Value| format!("{}-{}", clock(&episode["fired_at"]), clock(&episode["resolved_at"]));
        preview["episodes"].as_array().unwrap().iter().map(span).collect::<Vec<_>>()
    };
    let mut errors = errors_above(0.5);
    errors["window_seconds"] = 360.into();
    assert_eq!(episodes(errors), ["01:04-01:24"]);
    assert_eq!(episodes(json!({"kind": "no_traffic", "window_seconds": 360})), ["02:06-02:31"]);
    assert_eq!(episodes(json!({"kind": "new_issue"})), ["01:00-"]);
    assert_eq!(episodes(json!({"kind": "running_task"})), [""; 0]);
    // A task costs $0.007. In Kolkata the hours start at half past, and only one of them has 60 tasks.
    let budget = json!({"kind": "budget", "per": "hour", "usd": 0.28 - 1e-6, "time_zone": "Asia/Kolkata"});
    assert_eq!(episodes(budget), ["01:09-01:30"]);
    assert_eq!(server.get(&format!("{PROJECT}/alert-history")), json!([]));
}

#[test]
fn a_bad_rule_is_refused_with_its_cause() {
    let server = Server::start();
    let threshold = |metric| json!({"kind": "threshold", "metric": metric, "direction": "above", "value": 5});
    for (rule, says) in [
        (json!({"condition": threshold("error_rate")}), "from 0 to 1"),
        (json!({"condition": threshold("latency")}), "latency_ms.p90"),
        (json!({"condition": threshold("cost_by_model")}), "`model`"),
        (json!({"condition": {"kind": "new_issue", "window_seconds": 5}}), "window_seconds"),
        (json!({"condition": {"kind": "no_traffic", "window_seconds": 0}}), "window"),
        (json!({"condition": {"kind": "budget", "per": "day", "usd": 1, "time_zone": "Mars"}}), "time_zone"),
        (json!({"condition": {"kind": "new_issue"}, "filter": "agnet:x"}), "did you mean `agent`"),
        (json!({"condition": {"kind": "new_issue"}, "channels": ["pager"]}), "no channel pager"),
    ] {
        let (status, refusal) =
            Server::answer(server.request(Method::PUT, &format!("{PROJECT}/alerts/bad")).json(&rule));
        assert!(status == 400 && refusal["message"].as_str().unwrap().contains(says), "{rule}: {refusal}");
    }
    assert_eq!(server.get(&format!("{PROJECT}/alerts")), json!([]));
}

#[test]
fn the_command_sets_up_tests_and_lists_alerts() {
    let (server, receiver) = (three_hours(), Receiver::start(200));
    let run = |line: &str| {
        let mut command = server.command(&["alerts"]);
        let output = command.args(line.split(' ')).env("WAKELINE_WEBHOOK_SECRET", SECRET).output().unwrap();
        let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        if output.status.success() { Ok(out) } else { Err(err) }
    };
    let says = |line: &str, words: &str| assert!(run(line).unwrap().contains(words), "{line}: {:?}", run(line));
    says(&format!("set-channel pager --webhook {}", receiver.url), "pager: webhook at http://127.0.0.1");
    says("test pager", "delivered");
    assert_eq!(receiver.nth(0).body["type"], "alert.test");
    says("preview --new-issue --last 36500d", "would have fired: 1.");
    says("set daily --budget 50 --per day --time-zone Asia/Tokyo", "$50.00 in one day (Asia/Tokyo)");
    says("set quiet --no-traffic 30m", "Nothing arrives for 30 min");
    says("set runaway --running-task over-budget,looping --task-budget 2", "has cost $2.00 or is looping");
    says("set a/b --metric error_rate --above 5% --window 15m --channel pager", "above 5.0% over 15 min");
    send_failing(&server, 500, "no");
    receiver.nth(1);
    settled_history(&server);
    says("list", "firing     a/b");
    says("history", "[pager: delivered]");
    assert!(run("delete-channel pager").unwrap_err().contains("a/b sends to this channel"));
    receiver.answer(500);
    assert!(run("test pager").unwrap_err().contains("500"));
    says("delete a/b", "");
    says("delete-channel pager", "");
    says("channels", "There is no channel.");
}
