//! Alerts, judges, retention and the demo: one node runs each, and another takes over.

use std::time::Duration;

use itertools::Itertools;
use reqwest::Method;
use serde_json::json;

use super::{by_lease, turns_at};
use crate::alerts::{self, PROJECT, QUICK, send_failing, settled_history};
use crate::harness::{Relay, Server, eventually};
use crate::judges::mock::{Mock, yes};
use crate::judges::{self, JUDGES, errands, judge, status_once};
use crate::spans::{small_task, task_id};

#[test]
#[ignore = "needs ClickHouse and PostgreSQL: cargo xtask test-cluster"]
fn an_alert_is_sent_once_though_its_node_is_killed_and_the_next_is_stopped() {
    let [holder, other] = by_lease(Server::nodes(&QUICK), "alerts");
    let receiver = alerts::webhook(&other, "hook", 200);
    alerts::set(&other, "new", json!({"kind": "new_issue"}));
    let fails_and_is_told = |node: &Server, task: u64, error: &str| {
        send_failing(node, task, error);
        assert!(receiver.nth(task as usize - 1).field("summary").contains(error));
        settled_history(node);
    };
    fails_and_is_told(&other, 1, "the ledger is locked");
    assert_eq!(turns_at(&other, "alerts"), 0);

    drop(holder);
    fails_and_is_told(&other, 2, "the printer is jammed");
    let last = other.another_node(&QUICK);
    other.stop();
    fails_and_is_told(&last, 3, "the shop is shut");
    assert_eq!(alerts::status(&last, "new"), "firing");
    assert_eq!(receiver.received().len(), 3);
}

#[test]
#[ignore = "needs ClickHouse and PostgreSQL: cargo xtask test-cluster"]
fn a_node_that_wakes_without_its_lease_sends_nothing_that_it_had_in_hand() {
    let [paused, other] = by_lease(Server::nodes(&QUICK), "alerts");
    let receiver = alerts::webhook(&other, "hook", 503);
    alerts::set(&other, "errors", alerts::errors_above(0.5));
    send_failing(&other, 1, "the ledger is locked");
    let failures = || other.get(&format!("{PROJECT}/channels"))[0]["health"]["failures_in_a_row"].as_u64();
    eventually("a refused notice", || (failures() > Some(0)).then_some(()));

    paused.signal("STOP");
    eventually("the other to take over", || (turns_at(&other, "alerts") > 0).then_some(()));
    receiver.answer(200);
    assert_eq!(settled_history(&other), ["firing errors"]);
    let sent = receiver.received().len();
    assert!(receiver.received().last().unwrap().field("link").starts_with(&other.url));

    paused.signal("CONT");
    eventually("it to notice", || paused.log().contains("no longer runs the alerts").then_some(()));
    assert_eq!(alerts::status(&paused, "errors"), "firing");
    assert_eq!((receiver.received().len(), turns_at(&paused, "alerts")), (sent, 1));
    assert_eq!(paused.post(&format!("{PROJECT}/channels/hook/test"), &json!({}))["delivered"], true);
}

#[test]
#[ignore = "needs ClickHouse and PostgreSQL: cargo xtask test-cluster"]
fn a_node_that_is_cut_off_from_postgres_gives_its_jobs_up_and_takes_them_again() {
    let [first] = Server::nodes(&[]);
    let relay = Relay::to(&first.databases().postgres);
    let node = first.another_node(&["--postgres", relay.url.as_str()]);
    first.stop();
    let jobs = ["alerts", "judges", "retention", "waiting room"];
    let each_comes_to =
        |turns| eventually("every job", || jobs.iter().all(|job| turns_at(&node, job) == turns).then_some(()));
    each_comes_to(1);
    relay.cut();
    // A job that meets the outage itself ends before its lease does.
    let has_ended =
        |job| ["no longer runs", "cannot run"].iter().any(|how| node.log().contains(&format!("{how} the {job}")));
    eventually("every job to end", || jobs.iter().all(has_ended).then_some(()));
    relay.mend();
    each_comes_to(2);
}

#[test]
#[ignore = "needs ClickHouse and PostgreSQL: cargo xtask test-cluster"]
fn a_node_that_is_cut_off_from_clickhouse_leaves_the_alerts_to_another() {
    let [first] = Server::nodes(&[]);
    let relay = Relay::to(&first.databases().clickhouse);
    let holder = first.another_node(&["--clickhouse", relay.url.as_str()]);
    first.stop();
    eventually("it to take the lease", || (turns_at(&holder, "alerts") > 0).then_some(()));
    let other = holder.another_node(&QUICK);
    let receiver = alerts::webhook(&other, "hook", 200);
    alerts::set(&other, "new", json!({"kind": "new_issue"}));

    relay.cut();
    send_failing(&other, 1, "the ledger is locked");
    assert!(receiver.nth(0).field("link").starts_with(&other.url));
}

#[test]
#[ignore = "needs ClickHouse and PostgreSQL: cargo xtask test-cluster"]
fn deleting_a_task_on_one_node_takes_its_words_out_of_the_notices_of_another() {
    let [holder, other] = by_lease(Server::nodes(&QUICK), "alerts");
    alerts::set(&other, "new", json!({"kind": "new_issue"}));
    send_failing(&holder, 1, "the zebra is locked");
    assert_eq!(alerts::status(&other, "new"), "firing");
    assert!(other.settings_hold("zebra"));
    Server::ok(other.request(Method::DELETE, &format!("/api/v1/tasks/{}", task_id(1))));
    assert!(!other.settings_hold("zebra"));
    assert_eq!(alerts::status(&other, "new"), "ok");
    assert!(!other.settings_hold("zebra"));
}

#[test]
#[ignore = "needs ClickHouse and PostgreSQL: cargo xtask test-cluster"]
fn each_task_is_judged_once_and_one_cap_holds_though_the_judging_node_is_killed() {
    let mock = Mock::start(|_, _| yes());
    let [holder, other] = by_lease(Server::nodes(&[]), "judges");
    let three_calls_a_day = json!({"model": "home-made", "daily_cap_usd": 0.1, "max_reply_tokens": 200});
    judges::set(&other, "main", &judge(&mock, three_calls_a_day));
    judges::send(&holder, 1..=1);
    judges::send(&other, 2..=2);
    assert_eq!(judges::caught_up(&other, "main")["scores"], 2);

    drop(holder);
    judges::send(&other, 3..=6);
    let status = status_once(&other, "main", |status| status["state"] == "capped");
    assert!((status["spent_today_usd"].as_f64().unwrap() - 3.0 * 0.03).abs() < 1e-9, "{status}");
    assert_eq!(errands(&mock), [1, 2, 3]);
}

#[test]
#[ignore = "needs ClickHouse and PostgreSQL: cargo xtask test-cluster"]
fn a_judge_heeds_deletions_and_changes_that_are_made_on_another_node() {
    let mock = Mock::start(|_, _| yes());
    let [_holder, other] = by_lease(Server::nodes(&[]), "judges");
    let one_call_a_day = json!({"model": "home-made", "daily_cap_usd": 0.04, "max_reply_tokens": 200});
    judges::set(&other, "main", &judge(&mock, one_call_a_day));
    judges::send(&other, 1..=3);
    status_once(&other, "main", |status| status["state"] == "capped");

    Server::ok(other.request(Method::DELETE, &format!("/api/v1/tasks/{}", task_id(2))));
    let free = json!({"summary": {"prices": [{"model": "home-made", "input": 0, "output": 0}]}});
    other.put(&format!("{PROJECT}/settings"), &free);
    judges::caught_up(&other, "main");
    assert_eq!(errands(&mock), [1, 3]);

    let next = Mock::start(|_, _| yes());
    judges::set(&other, "main", &judge(&next, json!({})));
    judges::send(&other, 4..=4);
    judges::caught_up(&other, "main");
    assert_eq!((errands(&mock), errands(&next)), (vec![1, 3], vec![4]));
    other.request(Method::DELETE, &format!("{JUDGES}/main")).send().unwrap().error_for_status().unwrap();
    assert!(!other.settings_hold(&next.url));
}

#[test]
#[ignore = "needs ClickHouse and PostgreSQL: cargo xtask test-cluster"]
fn a_paused_judge_asks_nothing_more_once_another_node_has_taken_over() {
    let mock = Mock::start(|before, _| {
        std::thread::sleep(Duration::from_secs(if before == 0 { 3 } else { 0 }));
        yes()
    });
    let [paused, other] = by_lease(Server::nodes(&[]), "judges");
    judges::set(&other, "main", &judge(&mock, json!({})));
    judges::send(&other, 1..=4);
    eventually("a call that is under way", || mock.asked().pop());
    paused.signal("STOP");
    judges::caught_up(&other, "main");
    let asked = errands(&mock);

    paused.signal("CONT");
    eventually("it to notice", || paused.log().contains("no longer runs the judges").then_some(()));
    assert_eq!(judges::caught_up(&paused, "main")["scores"], 4);
    assert_eq!(errands(&mock), asked);
    assert_eq!(asked.into_iter().dedup().collect_vec(), [1, 2, 3, 4]);
}

#[test]
#[ignore = "needs ClickHouse and PostgreSQL: cargo xtask test-cluster"]
fn retention_that_is_set_on_one_node_is_applied_at_once_by_another() {
    let [_holder, other] = by_lease(Server::nodes(&[]), "retention");
    other.export(&small_task(1, "Long ago"));
    assert_eq!(other.sql("select task_id from tasks").len(), 1);
    other.put(&format!("{PROJECT}/settings"), &json!({"retention": {"task_days": 1}}));
    eventually("the task to go", || other.sql("select task_id from tasks").is_empty().then_some(()));
    assert_eq!(turns_at(&other, "retention"), 0);
}

#[test]
#[ignore = "needs ClickHouse and PostgreSQL: cargo xtask test-cluster"]
fn one_node_plays_the_demo_and_another_goes_on_with_it() {
    let [holder, other] = by_lease(Server::nodes(&["--demo"]), "demo");
    let has_a_task_since = |time: jiff::Timestamp| {
        let tasks =
            other.request(Method::GET, "/api/v1/tasks?project=demo&limit=1").query(&[("from", time.to_string())]);
        Server::ok(tasks)["tasks"].as_array().unwrap().first().map(drop)
    };
    eventually("a task", || has_a_task_since(jiff::Timestamp::UNIX_EPOCH));
    assert_eq!(turns_at(&other, "demo"), 0);
    holder.stop();
    let stopped_at = jiff::Timestamp::now();
    eventually("a newer task", || has_a_task_since(stopped_at));
    assert_eq!(other.get("/api/v1/projects/demo/alerts").as_array().unwrap().len(), 3);
}
