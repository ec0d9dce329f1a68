//! Online judges, against a mock endpoint.

pub(crate) mod mock;

use std::ops::RangeInclusive;
use std::time::Duration;

use axum::http::StatusCode;
use axum::response::{IntoResponse, Redirect};
use reqwest::Method;
use serde_json::{Value, json};

use self::mock::{Mock, says, yes};
use crate::harness::{Server, eventually};
use crate::spans::{small_task, step_id, task_id};

pub(crate) const JUDGES: &str = "/api/v1/projects/default/judges";
const KEY: &str = "judge-key-0123456789";

/// A judge of every task, with `changes`.
pub(crate) fn judge(mock: &Mock, changes: Value) -> Value {
    let mut judge =
        json!({"url": mock.url, "model": "gpt-4o-mini", "rubric": "goal_met", "sample_rate": 1, "delay_seconds": 2});
    judge.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    judge
}

pub(crate) fn set(server: &Server, name: &str, judge: &Value) -> Value {
    server.put(&format!("{JUDGES}/{name}"), judge)
}

/// A server with the judge `main`, and then one task.
fn judging_one_task(mock: &Mock, changes: Value) -> Server {
    let server = Server::start();
    set(&server, "main", &judge(mock, changes));
    send(&server, 1..=1);
    server
}

pub(crate) fn send(server: &Server, tasks: RangeInclusive<u64>) {
    server.export(&tasks.flat_map(|task| small_task(task, &format!("Errand {task}."))).collect::<Vec<_>>());
}

pub(crate) fn status_once(server: &Server, name: &str, holds: impl Fn(&Value) -> bool) -> Value {
    eventually("the judge", || Some(server.get(&format!("{JUDGES}/{name}"))["status"].take()).filter(&holds))
}

/// Waits until the judge has dealt with all that was sent.
pub(crate) fn caught_up(server: &Server, name: &str) -> Value {
    let now = jiff::Timestamp::now();
    status_once(server, name, |status| {
        status["judged_until"].as_str().unwrap().parse::<jiff::Timestamp>().unwrap() > now
    })
}

fn scores(server: &Server) -> Vec<Value> {
    server.sql("SELECT name, value, step_id, comment FROM scores WHERE source = 'judge' ORDER BY name, task_id")
}

pub(crate) fn errands(mock: &Mock) -> Vec<u64> {
    let errand = |prompt: &str| prompt.split_once("Errand ").unwrap().1.split('.').next().unwrap().parse().unwrap();
    mock.asked().iter().map(|asked| errand(asked.prompt())).collect()
}

#[test]
fn each_rubric_scores_its_task_or_step_and_feeds_the_metrics() {
    let mock = Mock::start(|_, asked| if asked.prompt().contains("How polite") { says("Rating: 4/5") } else { yes() });
    let server = Server::start();
    let custom = json!({"custom": {"score_name": "politeness", "question": "How polite is it?", "scale": [1, 5]}});
    let names = ["goal_met", "hallucination", "politeness", "tool_useful", "wrong_tool"];
    for name in names {
        let rubric = if name == "politeness" { custom.clone() } else { json!(name) };
        set(&server, name, &judge(&mock, json!({ "rubric": rubric })));
    }
    send(&server, 1..=1);
    for name in names {
        let spent = caught_up(&server, name)["spent_today_usd"].as_f64().unwrap();
        assert!((spent - (1000.0 * 0.15 + 200.0 * 0.6) / 1e6).abs() < 1e-12, "{spent}");
    }

    let score = |name, step: Option<u64>| json!({"name": name, "value": 1.0, "step_id": step.map(step_id), "comment": "Because."});
    let rating = json!({"name": "politeness", "value": 4.0, "step_id": null, "comment": "Rating: 4/5"});
    let of_step = ["tool_useful", "wrong_tool"].map(|name| score(name, Some(3)));
    assert_eq!(
        scores(&server),
        [&[score("goal_met", None), score("hallucination", None), rating][..], &of_step].concat()
    );
    let metrics = &server.get("/api/v1/metrics")["metrics"];
    assert_eq!([&metrics["hallucination_rate"], &metrics["invalid_tool_rate"]], [1.0, 1.0]);
    assert!(mock.asked().iter().all(|asked| asked.path == "/v1/chat/completions"));
}

#[test]
fn only_ended_tasks_in_the_sample_and_the_filter_are_judged() {
    let (of_half, of_filter) = (Mock::start(|_, _| yes()), Mock::start(|_, _| yes()));
    let server = Server::start();
    send(&server, 70..=70);
    set(&server, "half", &judge(&of_half, json!({"sample_rate": 0.5})));
    set(&server, "filter", &judge(&of_filter, json!({"filter": "urgent"})));
    send(&server, 1..=60);
    server.export(&small_task(61, "Errand 61. It is urgent."));
    let mut unfinished = small_task(62, "Errand 62. It is urgent.");
    unfinished[3]["endTimeUnixNano"] = json!("0");
    server.export(&unfinished);

    caught_up(&server, "half");
    caught_up(&server, "filter");
    assert!((20..=40).contains(&errands(&of_half).len()), "{:?}", errands(&of_half));
    assert_eq!(errands(&of_filter), [61]);

    set(&server, "filter", &judge(&of_filter, json!({"filter": "urgent OR 70", "since": "2020-01-01T00:00:00Z"})));
    status_once(&server, "filter", |status| status["scores"] == 2 && status["state"] == "idle");
    assert_eq!(errands(&of_filter), [61, 70]);
}

#[test]
fn an_abandoned_task_is_judged_once_it_has_been_idle() {
    let mock = Mock::start(|_, _| yes());
    let server = Server::start();
    server.put("/api/v1/projects/default/settings", &json!({"summary": {"idle_seconds": 6}}));
    set(&server, "main", &judge(&mock, json!({})));
    let mut unfinished = small_task(1, "Errand 1.");
    unfinished[3]["endTimeUnixNano"] = json!("0");
    server.export(&unfinished);
    status_once(&server, "main", |status| status["scores"] == 1);
    assert!(mock.asked()[0].prompt().contains("HOW IT ENDED: abandoned"));
}

#[test]
fn restarts_neither_repeat_nor_skip_a_task() {
    let mock = Mock::start(|before, _| match before {
        2 => {
            std::thread::sleep(Duration::from_secs(1));
            yes()
        }
        5 => (StatusCode::SERVICE_UNAVAILABLE, [("retry-after", "4")]).into_response(),
        _ => yes(),
    });
    let server = judging_one_task(&mock, json!({}));
    send(&server, 2..=8);
    eventually("a call that is under way", || (mock.asked().len() >= 3).then_some(()));
    let server = server.restart();
    status_once(&server, "main", |status| status["state"] == "backing_off");
    let server = server.crash_and_restart();
    send(&server, 8..=9);

    assert_eq!(caught_up(&server, "main")["scores"], 9);
    assert_eq!(errands(&mock), [1, 2, 3, 4, 5, 6, 6, 7, 8, 9], "only the refused call is made again");
    assert_eq!(scores(&server).len(), 9);
}

#[test]
fn the_cap_holds_for_a_model_with_no_price_and_across_a_restart() {
    let mock = Mock::start(|_, _| yes());
    let server = judging_one_task(&mock, json!({"model": "home-made", "daily_cap_usd": 0.1, "max_reply_tokens": 200}));
    send(&server, 2..=6);
    let status = status_once(&server, "main", |status| status["state"] == "capped");
    assert!((status["spent_today_usd"].as_f64().unwrap() - 3.0 * 0.03).abs() < 1e-9, "{status}");
    assert_eq!(server.get(JUDGES)[0]["priced"], false);

    let server = server.restart();
    status_once(&server, "main", |status| status["state"] == "capped");
    assert_eq!(mock.asked().len(), 3);
    let free = json!({"summary": {"prices": [{"model": "home-made", "input": 0, "output": 0}]}});
    server.put("/api/v1/projects/default/settings", &free);
    assert_eq!(caught_up(&server, "main")["scores"], 6);
}

#[test]
fn it_waits_as_long_as_retry_after_says_and_tries_again_after_a_time_out() {
    let mock = Mock::start(|before, _| match before {
        0 => (StatusCode::TOO_MANY_REQUESTS, [("retry-after", "3")], "slow down").into_response(),
        1 => {
            std::thread::sleep(Duration::from_secs(3));
            says("no")
        }
        _ => yes(),
    });
    let server = judging_one_task(&mock, json!({"timeout_seconds": 2}));
    let status = caught_up(&server, "main");
    assert!(mock.asked()[1].at - mock.asked()[0].at >= Duration::from_secs(3));
    assert_eq!(status["failed_calls"], 2);
    assert_eq!(status["last_errors"][0]["message"], "no reply came within `timeout_seconds`");
    assert_eq!(status["last_errors"][1]["message"], "the endpoint answered 429 Too Many Requests: “slow down”");
    assert_eq!(scores(&server)[0]["value"], 1.0);
}

#[test]
fn a_failure_is_shown_and_never_scored_and_the_next_task_is_judged() {
    let mock = Mock::start(|_, asked| match asked.prompt() {
        prompt if prompt.contains("Errand 1.") => says("Hard to say."),
        prompt if prompt.contains("Errand 2.") => StatusCode::INTERNAL_SERVER_ERROR.into_response(),
        _ => says("no"),
    });
    let server = judging_one_task(&mock, json!({}));
    send(&server, 2..=3);
    let status = caught_up(&server, "main");
    assert_eq!([&status["scores"], &status["given_up"], &status["failed_calls"]], [1, 2, 5]);
    let scores = scores(&server);
    let values = scores.iter().map(|score| (score["name"].as_str().unwrap(), score["value"].as_f64()));
    assert_eq!(Vec::from_iter(values), [("goal_met", Some(0.0)), ("judge_error", None), ("judge_error", None)]);
    assert_eq!(scores[1]["comment"], "main: the reply gave no clear verdict: “Hard to say.”");

    let able = Mock::start(|_, _| yes());
    set(&server, "main", &judge(&able, json!({"since": "2020-01-01T00:00:00Z"})));
    status_once(&server, "main", |status| status["scores"] == 3 && status["state"] == "idle");
    assert_eq!(errands(&able), [1, 2], "new settings get a try at what was given up");
    assert_eq!(server.sql("SELECT name FROM scores"), vec![json!({"name": "goal_met"}); 3]);
}

#[test]
fn a_model_that_refuses_max_tokens_gets_the_limit_by_its_other_name() {
    let mock = Mock::start(|_, asked| match asked.body.get("max_tokens") {
        Some(_) => (StatusCode::BAD_REQUEST, "Use 'max_completion_tokens' instead.").into_response(),
        None => yes(),
    });
    let server = judging_one_task(&mock, json!({"parameters": {"seed": 7}}));
    assert_eq!(caught_up(&server, "main")["scores"], 1);
    let body = &mock.asked()[1].body;
    assert_eq!([&body["max_completion_tokens"], &body["seed"]], [1024, 7]);
}

#[test]
fn the_key_goes_to_its_endpoint_and_nowhere_else() {
    let elsewhere = Mock::start(|_, _| yes());
    let target = elsewhere.url.clone();
    let mock = Mock::start(move |before, _| match before {
        0 => (StatusCode::UNAUTHORIZED, format!("{KEY} is wrong")).into_response(),
        _ => Redirect::temporary(&target).into_response(),
    });
    let server = judging_one_task(&mock, json!({"api_key": KEY}));
    assert_eq!(set(&server, "main", &server.get(JUDGES)[0]["judge"])["has_api_key"], true);
    let status = status_once(&server, "main", |status| status["failed_calls"].as_u64() >= Some(2));
    assert!(status["last_errors"][0]["message"].as_str().unwrap().contains("redirects are not followed"));
    assert_eq!(mock.asked()[1].headers["authorization"], format!("Bearer {KEY}"));
    let shown = server.get(JUDGES).to_string() + &server.log();
    assert!(shown.contains("[key] is wrong") && !shown.contains(KEY), "{shown}");
    assert!(elsewhere.asked().is_empty());

    assert_eq!(set(&server, "main", &judge(&elsewhere, json!({})))["has_api_key"], false);
    assert_eq!(caught_up(&server, "main")["scores"], 1);
    assert!(!elsewhere.asked()[0].headers.contains_key("authorization"));
}

#[test]
fn a_stand_in_key_does_not_garble_the_reply() {
    let mock = Mock::start(|_, _| yes());
    let server = judging_one_task(&mock, json!({"api_key": "e"}));
    caught_up(&server, "main");
    assert_eq!(scores(&server)[0]["comment"], "Because.");
}

#[test]
fn a_disabled_or_deleted_judge_asks_nothing() {
    let (silent, witness) = (Mock::start(|_, _| yes()), Mock::start(|_, _| yes()));
    let server = Server::start();
    set(&server, "off", &judge(&silent, json!({"enabled": false})));
    set(&server, "gone", &judge(&silent, json!({})));
    let delete = || server.request(Method::DELETE, &format!("{JUDGES}/gone")).send().unwrap().status();
    assert_eq!([delete(), delete()], [204, 404]);
    let server = server.restart();
    set(&server, "witness", &judge(&witness, json!({"delay_seconds": 5})));
    send(&server, 1..=1);
    assert_eq!(caught_up(&server, "witness")["scores"], 1);
    assert!(silent.asked().is_empty());
}

#[test]
fn a_deleted_project_takes_its_judges_along() {
    let mock = Mock::start(|_, _| yes());
    let server = judging_one_task(&mock, json!({}));
    Server::ok(server.request(Method::DELETE, "/api/v1/projects/default"));
    assert_eq!(server.crash_and_restart().get(JUDGES), json!([]));
}

#[test]
fn a_wrong_setting_is_refused_by_name() {
    let (mock, server) = (Mock::start(|_, _| yes()), Server::start());
    let mistakes = [
        (json!({"url": "localhost:8080"}), "`url`"),
        (json!({"url": "http://me:secret@127.0.0.1/v1"}), "`api_key`"),
        (json!({"api_key": "ends with a line break\n"}), "`api_key`"),
        (json!({"sample_rate": 10}), "`sample_rate`"),
        (json!({"rubric": "vibes"}), "goal_met"),
        (json!({"filter": "cost>much"}), "filter"),
        (json!({"parameters": {"n": 5}}), "`n`"),
    ];
    for (mistake, named) in mistakes {
        let (status, body) =
            Server::answer(server.request(Method::PUT, &format!("{JUDGES}/main")).json(&judge(&mock, mistake)));
        assert!(status == 400 && body["message"].as_str().unwrap().contains(named), "{body}");
    }
    assert_eq!(server.get(JUDGES), json!([]));
}

#[test]
fn a_deleted_task_is_not_sent_from_the_queue_and_leaves_no_error() {
    let mock = Mock::start(|_, _| says("I cannot say."));
    let server = Server::start();
    let one_call_a_day = json!({"model": "home-made", "daily_cap_usd": 0.04, "max_reply_tokens": 200});
    set(&server, "main", &judge(&mock, one_call_a_day));
    send(&server, 1..=3);
    let status = status_once(&server, "main", |status| status["state"] == "capped");
    assert_eq!(status["last_errors"][0]["task_id"], task_id(1));

    // Setting the judge again would empty its queue too, so a price lifts the cap.
    for task in [1, 2] {
        Server::ok(server.request(Method::DELETE, &format!("/api/v1/tasks/{}", task_id(task))));
    }
    assert_eq!(server.get(JUDGES)[0]["status"]["last_errors"], json!([]));
    let free = json!({"summary": {"prices": [{"model": "home-made", "input": 0, "output": 0}]}});
    server.put("/api/v1/projects/default/settings", &free);
    caught_up(&server, "main");
    assert_eq!(errands(&mock), [1, 3]);
}

#[test]
fn a_key_in_the_address_is_refused_since_viewers_see_that() {
    let server = Server::start();
    let status = |query: &str| {
        let judge = json!({"url": format!("http://127.0.0.1:9/v1?{query}"), "model": "any", "rubric": "goal_met"});
        Server::answer(server.request(Method::PUT, &format!("{JUDGES}/main")).json(&judge)).0
    };
    assert_eq!([status("api-key=hidden"), status("api-version=1")], [400, 200]);
}
