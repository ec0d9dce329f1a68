//! Writing records, and reading one task back.

use wakeline_model::testing::{agent, at_ms, key, llm, record_set, span};
use wakeline_model::{Batch, Map, ModelPrice, Outcome, Project, ProjectSettings, TaskKey, Value};
use wakeline_store::query::Scope;
use wakeline_store::{EncodedBatch, StoreError};

use crate::support::{MINUTE_MS, TestStore, Upset, batch, small_task};

#[tokio::test]
async fn what_was_sent_comes_back_whole() {
    let odd = || {
        let attributes =
            Map::from_iter([("unknown".into(), Value::from_json(r#"["a\u0000b", 18446744073709551617]"#).unwrap())]);
        [
            span("root").with(|record| record.raw.attributes = attributes),
            llm("call").parent("root").says(&"long ".repeat(100_000)),
        ]
    };
    let mut store = TestStore::new().await;
    store.send("t", odd()).await;
    for upset in Upset::ALL {
        store.suffer(upset).await;
        assert_eq!(store.read().await.records(&key("t")).await.unwrap(), record_set(odd()), "{upset:?}");
    }
}

#[tokio::test]
async fn a_resent_span_is_billed_once_and_does_not_count_as_news() {
    let mut store = TestStore::new().await;
    for (minute, upset) in (0..).zip(Upset::ALL) {
        store.now = at_ms(minute * MINUTE_MS);
        store.send("t", [llm("call").tokens(100, 10)]).await;
        store.suffer(upset).await;
        let task = store.summary("t").await.task;
        assert_eq!((task.span_count, task.input_tokens, task.last_received_at), (1, Some(100), at_ms(0)), "{upset:?}");
        assert_eq!(store.ids("").await, "t", "{upset:?}");
    }
}

#[tokio::test]
async fn a_late_record_corrects_a_sealed_task_which_still_counts_once() {
    let mut store = TestStore::new().await;
    store.send("t", small_task(0, 10).into_iter().skip(1)).await;
    store.send("other", small_task(0, 10)).await;
    store.suffer(Upset::Restart).await;
    assert_eq!(store.ids("outcome:running").await, "t");
    store.now = at_ms(31 * MINUTE_MS);
    assert_eq!(store.ids("outcome:abandoned").await, "t");
    assert_eq!(store.summary("t").await.task.outcome, Outcome::Abandoned);

    store.send("t", [agent("root").span_ms(-5, 10).error("out of luck")]).await;
    for upset in Upset::ALL {
        store.suffer(upset).await;
        assert_eq!(store.ids("outcome:failed luck").await, "t", "{upset:?}");
        let totals = store
            .sql("select count(*) as tasks, sum(span_count) as spans, (select count(*) from steps) as steps from tasks")
            .await;
        assert_eq!(totals[0], serde_json::json!({"tasks": 2, "spans": 8, "steps": 8}), "{upset:?}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn spans_of_one_task_from_many_clients_at_once_all_count() {
    let test = TestStore::new().await;
    let clients = (0..20).map(|client| {
        let (store, call) =
            (test.store().clone(), llm(&format!("call {client}")).span_ms(client * 10, client * 10 + 5));
        tokio::spawn(async move {
            store.append(EncodedBatch::new(batch(key("t"), [call.tokens(100, 10)]), at_ms(0))).await.unwrap();
            if client % 5 == 0 {
                store.tidy().await.unwrap()
            }
        })
    });
    futures::future::try_join_all(clients).await.unwrap();
    let task = test.summary("t").await.task;
    assert_eq!((task.input_tokens, task.output_tokens), (Some(2000), Some(200)));
}

#[tokio::test]
async fn an_embedded_reader_is_not_changed_by_later_writes_or_compaction() {
    let mut store = TestStore::embedded().await;
    store.send("t", small_task(0, 10)).await;
    store.suffer(Upset::Tidy).await;
    let before = store.read().await;
    store.send("t", [llm("late").parent("root").span_ms(8, 9)]).await;
    store.suffer(Upset::Tidy).await;
    assert_eq!(before.summary(&key("t")).await.unwrap().unwrap().steps.len(), 4);
    assert_eq!(store.summary("t").await.steps.len(), 5);
}

#[tokio::test]
async fn one_id_in_two_projects_is_two_tasks_and_the_demo_must_be_named() {
    let in_project = |project: &str| TaskKey { project: project.into(), task_id: "t".into() };
    let mut store = TestStore::new().await;
    for project in ["a", "b", "demo"] {
        store.append(batch(in_project(project), [llm(project)])).await;
    }
    for upset in Upset::ALL {
        store.suffer(upset).await;
        let (reader, id) = (store.read().await, "t".into());
        assert_eq!(reader.find(&Scope::AllButDemo, &id).await.unwrap(), [in_project("a"), in_project("b")]);
        assert_eq!(reader.find(&Scope::One(Project::DEMO), &id).await.unwrap(), [in_project("demo")]);
        assert_eq!(
            reader.find_steps(&Scope::AllButDemo, &["b".into(), "demo".into()]).await.unwrap(),
            [("b".into(), in_project("b"))]
        );
        assert_eq!(reader.summary(&in_project("a")).await.unwrap().unwrap().task.span_count, 1);
        assert_eq!(reader.summary(&in_project("c")).await.unwrap(), None);
    }
}

#[tokio::test]
async fn a_price_added_later_corrects_open_and_sealed_tasks() {
    let call = || [llm("call").model("house-model").tokens(1_000_000, 0)];
    let mut store = TestStore::new().await;
    store.send("sealed", call()).await;
    store.suffer(Upset::Tidy).await;
    store.send("open", call()).await;
    assert_eq!(store.ids("unpriced_calls:1 -has:cost").await, "open sealed");

    let mut settings = ProjectSettings::default();
    settings.summary.prices.push(ModelPrice { model: "house-model".into(), input: 2.0, ..ModelPrice::default() });
    store.settings.insert(Project::DEFAULT, settings);
    store.store().set_rules(store.rules());
    for upset in [Upset::Tidy, Upset::Restart] {
        store.suffer(upset).await;
        assert_eq!(store.ids("unpriced_calls:0 cost:2").await, "open sealed");
        assert_eq!(store.store().tasks_to_summarise_again(), 0);
    }
}

#[tokio::test]
async fn an_empty_batch_succeeds_and_a_closed_store_refuses() {
    let store = TestStore::new().await;
    store.append(Batch::default()).await;
    store.store().close().await.unwrap();
    let refused = store.store().append(EncodedBatch::new(batch(key("t"), [llm("call")]), at_ms(0))).await;
    assert!(matches!(refused, Err(StoreError::Closed)));
}
