//! Users' SQL: what it sees, and what it cannot do.

use serde_json::json;
use wakeline_store::StoreError;
use wakeline_store::query::Scope;
use wakeline_store::sql::{self, SqlAnswer, SqlLimits};

use crate::support::{TestStore, Upset, score, small_task};

async fn run(store: &TestStore, statement: &str, limits: SqlLimits) -> Result<SqlAnswer, String> {
    sql::run(store.read().await, Scope::AllButDemo, statement.into(), limits).await.map_err(|error| match error {
        StoreError::InvalidQuery(message) => message,
        other => panic!("`{statement}` was not refused as the caller's fault: {other:?}"),
    })
}

#[tokio::test]
async fn the_three_tables_join_and_steps_sum_to_their_task() {
    let mut store = TestStore::new().await;
    store.send("t", small_task(0, 1509)).await;
    store.send("other", small_task(0, 10)).await;
    store.score(score("t", "stars", 4.0)).await;
    let statement = "
        select t.duration_ms, t.started_at, t.user_id, t.models, t.meta['plan'] as plan, c.value,
               sum(s.input_tokens) = t.input_tokens and abs(sum(s.cost_usd) - t.cost_usd) < 1e-12 as sums_agree
        from tasks t join steps s using (task_id) join scores c on c.task_id = t.task_id
        where s.task_id = 't' and t.started_at >= '2027-01-01T00:00:00Z'
        group by 1, 2, 3, 4, 5, 6, t.input_tokens, t.cost_usd";
    let row = json!({"duration_ms": 1509.0, "started_at": "2027-01-01T00:00:00Z", "user_id": null, "models": ["gpt-4o"],
        "plan": null, "value": 4.0, "sums_agree": true});
    for upset in Upset::ALL {
        store.suffer(upset).await;
        assert_eq!(store.sql(statement).await, json!([row]), "{upset:?}");
    }
}

#[tokio::test]
async fn it_cannot_write_or_reach_files_or_settings() {
    let store = TestStore::new().await;
    let (secret, copy) = (store.folder.path().join("secret.csv"), store.folder.path().join("copy.csv"));
    std::fs::write(&secret, "a\n1\n").unwrap();
    for statement in [
        "drop table tasks".to_owned(),
        "delete from tasks".into(),
        "insert into scores select * from scores".into(),
        "select * into copied from tasks".into(),
        "create view v as select 1".into(),
        "select 1; select 2".into(),
        "set datafusion.execution.batch_size = 1".into(),
        "show all".into(),
        "select * from information_schema.df_settings".into(),
        "select * from documents".into(),
        format!("select * from '{}'", secret.display()),
        format!("create external table f stored as csv location '{}'", secret.display()),
        format!("copy (select 1) to '{}'", copy.display()),
        format!("explain analyze copy (select 1) to '{}'", copy.display()),
    ] {
        assert!(run(&store, &statement, SqlLimits::default()).await.is_err(), "{statement}");
    }
    assert!(!copy.exists());
}

#[tokio::test(flavor = "multi_thread")]
async fn it_is_bounded_in_rows_and_memory() {
    let (store, usual) = (TestStore::new().await, SqlLimits::default());
    let endless = "generate_series(1, 1000000000000)";

    let answer = run(&store, &format!("select value from {endless}"), SqlLimits { rows: 2, ..usual }).await.unwrap();
    assert_eq!((answer.rows.get(), answer.truncated), (r#"[{"value":1},{"value":2}]"#, true));

    let cramped = SqlLimits { memory_bytes: 1 << 20, ..usual };
    let refusal = run(&store, &format!("select array_agg(value) from {endless}"), cramped).await.unwrap_err();
    assert!(refusal.contains("1 MiB of memory"), "{refusal}");
}

#[tokio::test]
async fn a_mistake_is_named() {
    let store = TestStore::new().await;
    assert!(run(&store, "select costs from tasks", SqlLimits::default()).await.unwrap_err().contains("costs"));
    assert_eq!(store.sql("select * from tasks").await, json!([]));
}

#[tokio::test]
async fn columns_of_one_name_keep_their_own_values() {
    let store = TestStore::new().await;
    store.send("t", small_task(0, 10)).await;
    let rows =
        store.sql("select t.name, s.name, kind from tasks t join steps s using (task_id) where kind = 'tool'").await;
    assert_eq!(rows, json!([{"t.name": "root", "s.name": "weather", "kind": "tool"}]));
}

#[tokio::test]
async fn conditions_that_a_store_applies_itself_lose_no_row() {
    let store = TestStore::new().await;
    store.send("t", small_task(0, 10)).await;
    store.send("u", small_task(-2, 20)).await;
    store.score(score("t", "stars", 4.0)).await;
    for (rows, count) in [
        ("tasks where task_id in ('t', 'u', 'v', 'w') and duration_ms > 10", 1),
        ("tasks where task_id = 't' or outcome = 'completed'", 2),
        ("tasks where started_at < '2027-01-01' and llm_calls = 2", 1),
        ("steps where started_at >= '2027-01-01' and name = 'answer'", 2),
        ("steps where duration_ms <= 1 and task_id = 'u' and input_tokens >= 100", 2),
        ("scores where name = 'stars' and value > 3", 1),
        ("(select * from steps limit 5)", 5),
    ] {
        assert_eq!(store.sql(&format!("select count(*) as n from {rows}")).await, json!([{"n": count}]), "{rows}");
    }
}
