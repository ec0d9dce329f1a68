//! The read API, as its documentation describes it.

use std::io::{BufRead, BufReader};

use reqwest::Method;
use serde_json::{Value, json};

use crate::harness::{Server, eventually};
use crate::spans::{failed, small_task, span, step_id, task_id};

fn column(rows: &Value, name: &str) -> Vec<Value> {
    rows.as_array().unwrap().iter().map(|row| row[name].clone()).collect()
}

/// Tasks 1 and 2 complete, task 3 fails after 5 seconds, and trace 4 is a health check.
fn server_with_tasks() -> Server {
    let server = Server::start();
    server.export(&small_task(1, "Rain in Zürich"));
    server.export(&small_task(2, "東京の天気"));
    server.export(&[failed(span(3, 1, 180_000..185_000, json!({"agent.goal": "Fail"})), "order 4711 not found")]);
    server.export(&[span(4, 1, 240_000..240_001, json!({"http.route": "/healthz"}))]);
    server
}

#[test]
fn tasks_are_filtered_searched_sorted_and_paged_before_and_after_sealing() {
    let mut server = server_with_tasks();
    for _ in 0..2 {
        let ids = |query: &str| column(&server.get(&format!("/api/v1/tasks?{query}"))["tasks"], "task_id");
        assert_eq!(ids(""), [3, 2, 1].map(task_id));
        assert_eq!(ids("filter=tool:search meta.plan:pro cost>0.005&sort=started_at"), [1, 2].map(task_id));
        assert_eq!(ids("search=東京"), [task_id(2)]);
        assert_eq!(ids("search=healthz"), [task_id(4)]);
        assert_eq!(ids("from=2026-06-01T09:02:00+09:00&to=2026-06-01T00:03:00Z"), [task_id(2)]);

        let first = server.get("/api/v1/tasks?sort=-duration_ms&limit=2");
        assert_eq!(
            (column(&first["tasks"], "task_id"), &first["total"]),
            ([3, 2].map(|task| json!(task_id(task))).into(), &json!(3))
        );
        let second = server
            .get(&format!("/api/v1/tasks?sort=-duration_ms&limit=2&cursor={}", first["next_cursor"].as_str().unwrap()));
        assert_eq!(
            (column(&second["tasks"], "task_id"), &second["next_cursor"]),
            (vec![json!(task_id(1))], &Value::Null)
        );
        assert_eq!(server.get("/api/v1/tasks?search=zurich&snippets=true")["tasks"][0]["snippet"]["matched"], "Zürich");
        server = server.restart();
    }
}

#[test]
fn a_task_gives_its_tree_and_a_step_its_content() {
    let server = server_with_tasks();
    let detail = server.get(&format!("/api/v1/tasks/{}", task_id(1)));
    assert_eq!((&detail["task"]["cost_usd"], &detail["task"]["answer"]), (&json!(0.007), &json!("There are 12 hits.")));
    assert_eq!(column(&detail["steps"], "kind"), ["agent", "llm", "tool", "llm"]);
    let step = server.get(&format!("/api/v1/tasks/{}/steps/{}", task_id(1), step_id(3)));
    assert_eq!((&step["output"], &step["attributes"]["gen_ai.tool.name"]), (&json!("12 hits"), &json!("search")));
}

#[test]
fn metrics_issues_and_sessions_leave_out_what_is_no_agents() {
    let server = server_with_tasks();
    let report = server.get("/api/v1/metrics?bucket=1m&from=2026-06-01T00:00:00Z&to=2026-06-01T00:05:00Z");
    assert_eq!((&report["metrics"]["tasks"], &report["metrics"]["spend_usd"]["total"]), (&json!(3), &json!(0.014)));
    assert_eq!(column(&report["series"], "tasks"), [0, 1, 1, 1, 0]);
    assert_eq!(column(&server.get("/api/v1/issues")["issues"], "examples"), [json!([task_id(3)])]);
    assert_eq!(column(&server.get("/api/v1/sessions"), "tasks"), [2]);
    assert_eq!(column(&server.get("/api/v1/filter/values?field=meta.plan&typed=P"), "value"), ["pro"]);
}

#[test]
fn a_mistake_gets_a_4xx_that_names_it() {
    let server = server_with_tasks();
    let mut elsewhere = crate::spans::request(&small_task(1, "Same id"));
    elsewhere["resourceSpans"][0]["resource"] =
        json!({"attributes": [{"key": "wakeline.project", "value": {"stringValue": "other"}}]});
    server.post("/v1/traces", &elsewhere);
    for (path, status, says) in [
        ("/api/v1/tasks?filter=tool:a outcme:failed", 400, "did you mean `outcome`? (at character 8"),
        ("/api/v1/tasks?sort=colour", 400, "no field `colour`"),
        ("/api/v1/tasks?from=yesterday", 400, "RFC 3339"),
        ("/api/v1/tasks?cursor=x", 400, "`cursor`"),
        ("/api/v1/tasks?limit=many", 400, "limit"),
        ("/api/v1/metrics?group_by=cost", 400, "not text"),
        ("/api/v1/tasks/absent", 404, "no task absent"),
        (&format!("/api/v1/tasks/{}", task_id(1)), 409, "default, other"),
        ("/api/v1/absent", 404, "no route"),
    ] {
        let (got, body) = Server::answer(server.request(Method::GET, path));
        assert!(got == status && body["message"].as_str().unwrap().contains(says), "{path}: {got} {body}");
    }
    assert_eq!(server.get(&format!("/api/v1/tasks/{}?project=other", task_id(1)))["task"]["goal"], "Same id");
    assert_eq!(
        Server::answer(server.request(Method::POST, "/api/v1/sql").json(&json!({"sql": "drop table tasks"}))).0,
        400
    );
}

#[test]
fn a_score_may_come_first_and_must_be_on_its_scale() {
    let server = Server::start();
    server
        .post("/api/v1/scores", &json!({"task_id": task_id(1), "name": "user_rating", "value": 4, "comment": "fine"}));
    let server = server.crash_and_restart();
    server.export(&small_task(1, "Rate me"));
    assert_eq!(server.get("/api/v1/metrics")["metrics"]["user_feedback_score"], 0.75);

    let off_scale = json!({"task_id": task_id(1), "name": "user_feedback", "value": 4});
    let (status, body) = Server::answer(server.request(Method::POST, "/api/v1/scores").json(&off_scale));
    assert_eq!((status, &body["message"]), (400, &json!("`user_feedback` runs from 0 to 1")));
}

#[test]
fn own_prices_and_a_price_file_reprice_stored_tasks_and_last_through_a_restart() {
    let server = server_with_tasks().restart();
    let spend_becomes = |server: &Server, usd: f64| {
        eventually("re-pricing", || (server.get("/api/v1/prices")["tasks_to_reprice"] == 0).then_some(()));
        assert_eq!(server.get("/api/v1/metrics")["metrics"]["spend_usd"]["total"], usd);
    };
    let model = json!({"id": "gpt-4o", "match": {"equals": "gpt-4o"}, "prices": {"input_mtok": 10, "output_mtok": 0}});
    let provider = json!({"id": "openai", "name": "OpenAI", "api_pattern": "none", "model_match": {"starts_with": "gpt"}, "models": [model]});
    server.put("/api/v1/prices", &json!([provider]));
    spend_becomes(&server, 0.04);

    let own = json!({"summary": {"prices": [{"model": "gpt-4o", "input": 1000, "output": 0}]}, "limits": {"task_budget_usd": 2}});
    server.put("/api/v1/projects/default/settings", &own);
    let server = server.crash_and_restart();
    spend_becomes(&server, 4.0);
    assert_eq!(server.get(&format!("/api/v1/tasks/{}", task_id(1)))["findings"][0]["kind"], "over_budget");
}

#[test]
fn the_live_feed_follows_a_task_from_running_to_ended() {
    let server = Server::start();
    let lines = BufReader::new(server.request(Method::GET, "/api/v1/live").send().unwrap()).lines();
    let mut feeds = lines.filter_map(|line| serde_json::from_str::<Value>(line.unwrap().strip_prefix("data: ")?).ok());
    assert_eq!(feeds.next().unwrap()["running"], json!([]));
    let spans = small_task(1, "Watch me");
    server.export(&spans[..2]);
    assert_eq!(feeds.next().unwrap()["running"][0]["step_count"], 2);
    server.export(&spans[2..]);
    assert_eq!(feeds.next().unwrap()["latest"][0]["outcome"], "completed");
}

#[test]
fn a_task_of_20000_spans_is_whole() {
    let server = Server::start();
    let call = |step| span(1, step, step..step + 1, json!({"llm.model": "gpt-4o", "llm.input_tokens": 1}));
    (2..20_002).map(call).collect::<Vec<_>>().chunks(5000).for_each(|spans| drop(server.export(spans)));
    let server = server.restart();
    let detail = server.get(&format!("/api/v1/tasks/{}", task_id(1)));
    assert_eq!((&detail["task"]["input_tokens"], detail["steps"].as_array().unwrap().len()), (&json!(20_000), 20_000));
}
