//! What only the ClickHouse store has to get right: several nodes, and an engine that is not ours.

mod overtaken;
mod same_answers;

use std::sync::Arc;

use futures::future::join_all;
use serde_json::json;
use wakeline_model::Score;
use wakeline_model::testing::{agent, at_ms, key, llm};
use wakeline_store::{ClickHouseOptions, ClickHouseStore, Erase, StoreError};

use crate::support::{Database, MINUTE_MS, TestStore, Upset, score, small_task};

const DAY_MS: i64 = 24 * 60 * MINUTE_MS;

impl TestStore {
    fn run(&self, statement: &str) -> String {
        self.database.as_ref().expect("WAKELINE_TEST_CLICKHOUSE is set").run(statement)
    }
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs ClickHouse: cargo xtask test-cluster"]
async fn a_task_that_is_split_over_nodes_ends_as_in_the_embedded_store() {
    let (first, embedded) = (TestStore::new().await, TestStore::embedded().await);
    let nodes = [first.another_node().await, first.another_node().await, first];
    let call = |number: i64| llm(&format!("call {number}")).span_ms(-number * DAY_MS, 0).tokens(100, 10);
    embedded.send("t", (0..30).map(call)).await;
    let sender = async |(first, node): (usize, &TestStore)| {
        for number in (first as i64..30).step_by(2) {
            node.send("t", [call(number)]).await;
            node.read().await;
        }
    };
    join_all(nodes.iter().enumerate().map(sender)).await;
    for node in &nodes {
        assert_eq!(node.summary("t").await, embedded.summary("t").await);
        assert_eq!(node.ids("").await, "t");
    }
}

#[tokio::test]
#[ignore = "needs ClickHouse: cargo xtask test-cluster"]
async fn a_row_that_a_paused_node_writes_late_loses_even_if_it_is_of_another_day() {
    let mut store = TestStore::new().await;
    store.send("t", [llm("call").parent("root").span_ms(5, 6)]).await;
    store.read().await;
    store.run("CREATE TABLE $db.held ENGINE = Memory AS SELECT * FROM $db.tasks");
    store.send("t", [agent("root").span_ms(-DAY_MS, 10)]).await;
    store.suffer(Upset::Tidy).await;

    store.run("INSERT INTO $db.tasks SELECT * FROM $db.held");
    assert_eq!(store.sql("select span_count from tasks").await, json!([{"span_count": 2}]));
}

#[tokio::test]
#[ignore = "needs ClickHouse: cargo xtask test-cluster"]
async fn a_running_node_settles_what_a_killed_one_left() {
    let store = TestStore::new().await;
    store.send("t", small_task(0, 10)).await;
    let whole = store.summary("t").await;
    store.run("TRUNCATE TABLE $db.tasks$everywhere");
    store.run("TRUNCATE TABLE $db.pending$everywhere");
    store.run("INSERT INTO $db.pending SELECT id_hash, chunk, false, now() - 60 FROM $db.records");
    let swept = async {
        while store.run("SELECT count() FROM $db.pending FINAL WHERE NOT is_settled") != "0" {
            tokio::time::sleep(std::time::Duration::from_millis(200)).await;
        }
    };
    tokio::time::timeout(std::time::Duration::from_secs(120), swept).await.unwrap();
    assert_eq!(store.summary("t").await, whole);
}

#[tokio::test]
#[ignore = "needs ClickHouse: cargo xtask test-cluster"]
async fn a_text_that_every_request_repeats_is_stored_once() {
    let mut store = TestStore::new().await;
    let mut random = fastrand::Rng::with_seed(3);
    let prompt: String = std::iter::repeat_with(|| random.alphanumeric()).take(50_000).collect();
    for number in 0..10 {
        store.send("t", [llm(&format!("call {number}")).parent("root").input(&prompt)]).await;
    }
    store.suffer(Upset::Tidy).await;
    let bytes: usize = store.run("SELECT sum(length(bytes)) FROM $db.records").parse().unwrap();
    assert!(bytes < prompt.len() * 21 / 10, "{bytes} while it runs");

    store.send("t", [agent("root").input(&prompt).output("Done.")]).await;
    store.suffer(Upset::Tidy).await;
    let bytes: usize = store.run("SELECT sum(length(bytes)) FROM $db.records").parse().unwrap();
    assert!(bytes < prompt.len() * 11 / 10, "{bytes} once it has ended");
    assert_eq!(store.read().await.records(&key("t")).await.unwrap().len(), 11);
}

#[tokio::test]
#[ignore = "needs ClickHouse: cargo xtask test-cluster"]
async fn a_score_on_one_node_finds_a_task_that_comes_to_another_and_goes_with_it() {
    let store = TestStore::new().await;
    let other = store.another_node().await;
    store.score(Score { comment: Some("quokkasecret".into()), ..score("t", "stars", 4.0) }).await;
    other.send("t", small_task(0, 10)).await;
    assert_eq!(other.ids("score.stars:4").await, "t");
    assert_eq!(store.store().erase(store.selection("id:t"), Erase::Tasks, at_ms(0)).await.unwrap(), 1);
    assert!(!store.any_file_holds("quokkasecret"));
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs ClickHouse: cargo xtask test-cluster"]
async fn nodes_may_start_together_but_not_on_tables_that_are_newer_or_of_another_kind() {
    let database = Database::if_configured().unwrap();
    let open = async |options| ClickHouseStore::open(options, Arc::default()).await.map(drop);
    for opened in join_all([(); 4].map(|()| open(database.options()))).await {
        opened.unwrap();
    }
    let cluster = database.options().cluster.xor(Some("main".into()));
    let refusal = open(ClickHouseOptions { cluster, ..database.options() }).await.unwrap_err();
    assert!(refusal.to_string().contains("--clickhouse-cluster; start every node that way"), "{refusal}");

    database.run("INSERT INTO $db.migrations (version) VALUES (99)");
    let refusal = open(database.options()).await.unwrap_err();
    assert!(matches!(&refusal, StoreError::InvalidQuery(message) if message.contains("version 99")), "{refusal}");
}

#[test]
#[ignore = "needs ClickHouse: cargo xtask test-cluster"]
fn clickhouse_parses_the_statements_for_a_cluster() {
    let database = Database::if_configured().unwrap();
    for statement in (ClickHouseOptions { cluster: Some("main".into()), ..database.options() }).statements().unwrap() {
        let parsed = database.run(&format!("SELECT formatQuerySingleLine($sql${statement}$sql$) FORMAT RawBLOB"));
        assert!(parsed.contains("ON CLUSTER main") && !parsed.contains('$'), "{parsed}");
        assert!(["DATABASE", "= Replicated", "= Distributed"].iter().any(|kind| parsed.contains(kind)), "{parsed}");
    }
}
