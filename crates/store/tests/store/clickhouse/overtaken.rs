//! An erasure on one node overtakes another node's work on the same task.

use std::sync::Arc;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{Mutex, Notify};
use wakeline_model::testing::{agent, at_ms, key, llm};
use wakeline_store::{ClickHouseOptions, ClickHouseStore, EncodedBatch, Erase, Store};

use crate::support::{TestStore, batch};

/// A node whose next request that holds some text can be kept from ClickHouse for a while.
struct SlowNode {
    store: Arc<ClickHouseStore>,
    gate: Arc<Gate>,
}

#[derive(Default)]
struct Gate {
    stops: Mutex<Option<&'static str>>,
    reached: Notify,
    opened: Notify,
}

impl SlowNode {
    async fn beside(node: &TestStore, stops: &'static str) -> Self {
        let options = node.database.as_ref().expect("WAKELINE_TEST_CLICKHOUSE is set").options();
        let (mut url, gate) = (reqwest::Url::parse(&options.url).unwrap(), Arc::<Gate>::default());
        let (server, listener) = (url.socket_addrs(|| None).unwrap(), TcpListener::bind("127.0.0.1:0").await.unwrap());
        url.set_host(Some("127.0.0.1")).unwrap();
        url.set_port(Some(listener.local_addr().unwrap().port())).unwrap();
        let shared = gate.clone();
        tokio::spawn(async move {
            while let Ok((client, _)) = listener.accept().await {
                tokio::spawn(relay(client, TcpStream::connect(&server[..]).await.unwrap(), shared.clone()));
            }
        });
        let store =
            ClickHouseStore::open(ClickHouseOptions { url: url.into(), ..options }, node.rules()).await.unwrap();
        *gate.stops.lock().await = Some(stops);
        Self { store: Arc::new(store), gate }
    }
}

async fn relay(client: TcpStream, server: TcpStream, gate: Arc<Gate>) -> std::io::Result<()> {
    let ((mut requests, mut to_client), (mut answers, mut to_server)) = (client.into_split(), server.into_split());
    tokio::spawn(async move { tokio::io::copy(&mut answers, &mut to_client).await });
    let mut bytes = Vec::with_capacity(1 << 16);
    while requests.read_buf(&mut bytes).await? > 0 {
        if gate.stops.lock().await.take_if(|text| String::from_utf8_lossy(&bytes).contains(*text)).is_some() {
            gate.reached.notify_one();
            gate.opened.notified().await;
        }
        to_server.write_all(&bytes).await?;
        bytes.clear();
    }
    Ok(())
}

/// The slow node has read a task of two chunks, and is about to write its row and merge them.
async fn erase_while_another_node_settles(what: Erase) -> (TestStore, SlowNode) {
    let node = TestStore::new().await;
    node.send("t", [agent("root").span_ms(0, 10).input("quokkasecret").output("Done.")]).await;
    node.read().await;
    let slow = SlowNode::beside(&node, ".tasks+%28").await;
    let call = batch(key("t"), [llm("call").parent("root").span_ms(1, 2).says("quokkasecret again")]);
    slow.store.append(EncodedBatch::new(call, at_ms(0))).await.unwrap();
    slow.gate.reached.notified().await;
    assert_eq!(node.store().erase(node.selection("id:t"), what, node.now).await.unwrap(), 1);
    (node, slow)
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs ClickHouse: cargo xtask test-cluster"]
async fn a_slow_node_does_not_bring_back_a_deleted_task_or_hide_its_later_records() {
    let (node, slow) = erase_while_another_node_settles(Erase::Tasks).await;
    node.send("t", [llm("later")]).await;
    node.read().await;
    slow.gate.opened.notify_one();
    slow.store.read(node.now).await.unwrap();
    assert_eq!(node.summary("t").await.task.span_count, 1);
    assert!(!node.any_file_holds("quokkasecret"));
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs ClickHouse: cargo xtask test-cluster"]
async fn a_slow_node_does_not_bring_back_dropped_content() {
    let (node, slow) = erase_while_another_node_settles(Erase::Content).await;
    slow.gate.opened.notify_one();
    slow.store.read(node.now).await.unwrap();
    assert_eq!(node.summary("t").await.task.span_count, 2);
    assert!(!node.any_file_holds("quokkasecret"));
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs ClickHouse: cargo xtask test-cluster"]
async fn a_record_that_comes_during_a_deletion_keeps_its_row() {
    let node = TestStore::new().await;
    node.send("t", [agent("root").input("quokkasecret")]).await;
    node.read().await;
    let slow = SlowNode::beside(&node, "DELETE WHERE toInt64(sipHash64(project, task_id))").await;
    let (eraser, selection) = (slow.store.clone(), node.selection("id:t"));
    let erasing = tokio::spawn(async move { eraser.erase(selection, Erase::Tasks, at_ms(0)).await });
    slow.gate.reached.notified().await;
    node.send("t", [llm("later")]).await;
    node.read().await;
    slow.gate.opened.notify_one();
    assert_eq!(erasing.await.unwrap().unwrap(), 1);
    assert_eq!(node.summary("t").await.task.name, "later");
}
