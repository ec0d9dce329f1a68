//! The settings database by itself: the same promises on SQLite and on PostgreSQL.

use itertools::Itertools;
use tempfile::TempDir;
use tokio::runtime::Runtime;
use tokio::task::JoinSet;
use wakeline_store::{Documents, Folder};

use crate::harness::Databases;

#[test]
fn sqlite_keeps_the_promises_of_documents() {
    let (data, runtime) = (TempDir::new().unwrap(), Runtime::new().unwrap());
    let documents = runtime.block_on(Documents::open(&Folder::open(data.path()).unwrap())).unwrap();
    runtime.block_on(keeps_its_promises(vec![documents; 8]));
}

#[test]
#[ignore = "needs ClickHouse and PostgreSQL: cargo xtask test-cluster"]
fn postgres_keeps_the_promises_of_documents_for_nodes_that_start_together() {
    let databases = Databases::fresh();
    Runtime::new().unwrap().block_on(async {
        let connect = |url: String| async move { Documents::connect(&url).await.unwrap() };
        let starting: JoinSet<_> = std::iter::repeat_n(databases.postgres.to_string(), 8).map(connect).collect();
        keeps_its_promises(starting.join_all().await).await;
    });
}

async fn keeps_its_promises(nodes: Vec<Documents>) {
    any_text_is_a_key_and_keys_come_in_order_of_their_bytes(&nodes[0], &nodes[1]).await;
    every_write_shows_as_a_change_of_its_kind_alone(&nodes[0], &nodes[1]).await;
    updates_at_the_same_time_lose_nothing(nodes).await;
}

async fn any_text_is_a_key_and_keys_come_in_order_of_their_bytes(writer: &Documents, reader: &Documents) {
    let mut random = fastrand::Rng::with_seed(1);
    let long: String = std::iter::repeat_with(|| random.alphanumeric()).take(100_000).collect();
    let keys = ["b", "", "a\0b", "a", "a\0", "B", "é", "🙂", "' OR $1", "\\x00", &long, &format!("{long}!")];
    for key in keys {
        writer.put("text", key, &key).await.unwrap();
    }
    let expected = keys.iter().sorted().map(|key| (key.to_string(), key.to_string())).collect_vec();
    assert!(reader.list::<String>("text").await.unwrap() == expected);

    assert_eq!(
        [writer.delete("text", "a\0").await.unwrap(), writer.delete("text", "a\0").await.unwrap()],
        [true, false]
    );
    assert_eq!(reader.get::<String>("text", "a\0").await.unwrap(), None);
    assert_eq!(reader.get::<String>("text", "a\0b").await.unwrap().unwrap(), "a\0b");
}

async fn every_write_shows_as_a_change_of_its_kind_alone(writer: &Documents, reader: &Documents) {
    let revisions = async || {
        reader.poll().await.unwrap();
        ["watched", "other"].map(|kind| reader.revision(&[kind]))
    };
    let before = revisions().await;
    writer.put("watched", "key", &1).await.unwrap();
    let after_put = revisions().await;
    writer.update("watched", "key", |number: &mut Option<u32>| *number = None).await.unwrap();
    let after_delete = revisions().await;
    assert!(before[0] < after_put[0] && after_put[0] < after_delete[0] && before[1] == after_delete[1]);
}

async fn updates_at_the_same_time_lose_nothing(nodes: Vec<Documents>) {
    let count_to_ten = |node: Documents| async move {
        for _ in 0..10 {
            node.update("count", "", |count: &mut Option<usize>| *count.get_or_insert(0) += 1).await.unwrap();
        }
    };
    nodes.iter().cloned().map(count_to_ten).collect::<JoinSet<_>>().join_all().await;
    assert_eq!(nodes[0].get("count", "").await.unwrap(), Some(10 * nodes.len()));
}
