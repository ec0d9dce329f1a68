//! Deletion, retention, sampling and backup.

use serde_json::json;
use wakeline_model::testing::{RecordBuilder, agent, at_ms, key, llm, tool};
use wakeline_model::{Batch, Project, ProjectSettings, Retention, Sampling, Score};
use wakeline_store::{Erase, retention};

use crate::support::{MINUTE_MS, TestStore, Upset, batch, score, small_task};

pub(crate) const DAY_MS: i64 = 24 * 60 * MINUTE_MS;

/// A task whose tool returns `bytes` that do not compress.
fn heavy_task(start: i64, bytes: usize, random: &mut fastrand::Rng) -> Vec<RecordBuilder> {
    let page: String = (0..bytes).map(|at| if at % 40 == 39 { ' ' } else { random.alphanumeric() }).collect();
    vec![
        agent("root").span_ms(start, start + 10).input("Read the page").output("Done."),
        llm("call").parent("root").span_ms(start, start + 1).model("gpt-4o").tokens(100, 10),
        tool("fetch").parent("root").span_ms(start + 2, start + 3).output(&page),
    ]
}

/// `count` tasks, each an hour after the last, named by their number.
async fn send_heavy_tasks(store: &TestStore, count: i64) {
    let mut random = fastrand::Rng::with_seed(5);
    let task = |number: i64| batch(key(&number.to_string()), heavy_task(number * DAY_MS / 24, 10_000, &mut random));
    store
        .append(Batch { tasks: (0..count).map(task).flat_map(|batch| batch.tasks).collect(), scores: Vec::new() })
        .await;
}

impl TestStore {
    async fn erase(&self, filter: &str, what: Erase) -> u64 {
        self.store().erase(self.selection(filter), what, self.now).await.unwrap()
    }

    pub(crate) async fn retain(&self, retention: Retention) {
        let settings = self.stored_settings().await;
        settings
            .set(&Project::DEFAULT, ProjectSettings { retention, ..ProjectSettings::default() }, &**self.store())
            .await
            .unwrap();
        retention::apply(&**self.store(), &settings, self.now).await.unwrap();
    }

    async fn segment_bytes(&self) -> u64 {
        if self.database.is_some() {
            return self.store().usage().await.unwrap().segment_bytes;
        }
        let files = std::fs::read_dir(self.folder.path().join("segments")).unwrap();
        files.map(|file| file.unwrap().metadata().unwrap().len()).sum()
    }
}

#[tokio::test]
async fn a_deleted_task_is_gone_from_every_answer_and_every_file_with_its_earlier_copies() {
    for upset in Upset::ALL {
        let mut store = TestStore::new().await;
        for number in 0..6 {
            store.send(&format!("kept {number}"), small_task(0, 10)).await;
        }
        store.send("doomed", [agent("root").input("quokkasecret")]).await;
        store.score(Score { comment: Some("quokkasecret".into()), ..score("doomed", "stars", 1.0) }).await;
        store.suffer(Upset::Tidy).await;
        store.send("doomed", [llm("late").parent("root").says("quokkasecret again")]).await;
        store.suffer(upset).await;
        assert!(store.any_file_holds("quokkasecret"));

        assert_eq!(store.erase("id:doomed", Erase::Tasks).await, 1, "{upset:?}");
        assert!(!store.any_file_holds("quokkasecret") && !store.any_file_holds("doomed"), "{upset:?}");
        store.suffer(Upset::Crash).await;
        let counts = "select count(*) as tasks, (select count(*) from steps) as steps, (select count(*) from scores) as scores from tasks";
        assert_eq!(store.sql(counts).await, json!([{"tasks": 6, "steps": 24, "scores": 0}]));
        assert_eq!(store.ids("quokkasecret").await, "");
    }
}

#[tokio::test]
async fn a_task_without_its_content_keeps_its_figures_and_takes_late_spans() {
    let mut store = TestStore::new().await;
    store.send("t", small_task(0, 10)).await;
    let before = store.summary("t").await;
    assert_eq!((store.erase("", Erase::Content).await, store.erase("", Erase::Content).await), (1, 0));
    assert!(!store.any_file_holds("raining"));
    store.suffer(Upset::Crash).await;
    let after = store.summary("t").await;
    assert_eq!((after.steps, after.task.outcome, after.task.goal), (before.steps, before.task.outcome, None));

    store.send("t", [llm("late").parent("root").span_ms(8, 9).tokens(1, 1)]).await;
    assert_eq!(store.summary("t").await.task.input_tokens, Some(201));
}

#[tokio::test(flavor = "multi_thread")]
async fn expiring_nine_tasks_in_ten_frees_about_that_share_of_the_disk() {
    let mut store = TestStore::new().await;
    store.now = at_ms(10 * DAY_MS);
    send_heavy_tasks(&store, 240).await;
    store.suffer(Upset::Tidy).await;
    let full = store.segment_bytes().await;
    store.retain(Retention { task_days: Some(20.0), ..Retention::default() }).await;
    assert_eq!(store.segment_bytes().await, full);

    store.retain(Retention { task_days: Some(2.0), content_days: Some(1.0), sampling: None }).await;
    let counts = store.sql("select count(*) as tasks, count(goal) as with_content from tasks").await;
    assert_eq!(counts, json!([{"tasks": 48, "with_content": 24}]));
    assert!(store.segment_bytes().await < full * 13 / 100, "{} of {full}", store.segment_bytes().await);
    assert_eq!(store.store().usage().await.unwrap().journal_bytes, 0);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_disk_budget_deletes_the_oldest_tasks_and_few_more_than_it_must() {
    let mut store = TestStore::new().await;
    send_heavy_tasks(&store, 200).await;
    store.suffer(Upset::Tidy).await;
    let budget = store.store().usage().await.unwrap().disk_bytes - store.segment_bytes().await / 2;
    let slow_export = store.read().await;
    let deleted = retention::keep_within(&**store.store(), budget, store.now).await.unwrap();
    drop(slow_export);
    assert!((95..130).contains(&deleted), "{deleted}");
    assert!(store.store().usage().await.unwrap().disk_bytes <= budget);
    assert_eq!(store.sql("select min(cast(task_id as int)) as oldest from tasks").await[0]["oldest"], deleted);
}

#[tokio::test(flavor = "multi_thread")]
async fn sampling_waits_its_time_spares_what_is_remarkable_and_keeps_every_figure() {
    let mut store = TestStore::new().await;
    send_heavy_tasks(&store, 300).await;
    let root = || agent("root").span_ms(0, 10).input("Read the page").output("Done.");
    store.send("failed", [root().error("gave up")]).await;
    store.send("slow", [root().span_ms(0, 9000)]).await;
    store.send("dear", [root(), llm("call").parent("root").cost(5.0)]).await;
    store.send("flaky", [root(), tool("fetch").parent("root").error("HTTP 503")]).await;
    store.send("disliked", [root()]).await;
    let figures = "select sum(cost_usd) as usd, sum(useful_tool_results) as useful, count(*) filter (where outcome = 'completed') as completed from tasks";
    let before = store.sql(figures).await;
    let sampled = Retention { sampling: Some(Sampling { keep_share: 0.1, after_hours: 24.0 }), ..Retention::default() };

    store.now = at_ms(DAY_MS - 1);
    store.retain(sampled).await;
    assert_eq!(store.ids("content_dropped:true").await, "");
    store.score(score("disliked", "user_feedback", 0.0)).await;
    store.suffer(Upset::Tidy).await;
    let full = store.segment_bytes().await;

    store.now = at_ms(DAY_MS + 1);
    store.retain(sampled).await;
    assert_eq!(
        store.ids("content_dropped:false id:failed,slow,dear,flaky,disliked").await,
        "dear disliked failed flaky slow"
    );
    assert!(
        (full * 5 / 100..full * 15 / 100).contains(&store.segment_bytes().await),
        "{} of {full}",
        store.segment_bytes().await
    );
    let after = store.sql(figures).await;
    assert!((after[0]["usd"].as_f64().unwrap() - before[0]["usd"].as_f64().unwrap()).abs() < 1e-9);
    assert_eq!((&after[0]["useful"], &after[0]["completed"]), (&before[0]["useful"], &before[0]["completed"]));
}
