//! A task's rows depend on the set of its records, and on nothing else.

use fastrand::Rng;
use wakeline_model::testing::{RecordBuilder, agent, blank, key, llm, span, tool};
use wakeline_model::{Batch, Form, TaskRecords};

use crate::support::{Database, TestStore, Upset};

const TASKS: [&str; 3] = ["a", "b", "c"];

/// Few ids, so that there are updates, repeated calls, missing parents and cycles.
pub(crate) fn any_record(random: &mut Rng) -> RecordBuilder {
    let id = format!("s{}", random.u8(0..8));
    // Either side of midnight, so that a task's start moves from one day to another.
    let start = random.i64(-25..25);
    let record = match random.u8(0..6) {
        0 => agent(&id).input("What is 17 + 25?").output("It is 42.").tokens(300, 30),
        1 => span(&id).open(),
        2 => blank(&id, Form::Update).sent_ms(random.i64(0..3)).output("an update that is long enough to be shared"),
        3 => tool(&id).name("add").input("[17, 25]").output(["42", "Error: overflow"][random.usize(0..2)]),
        _ => llm(&id)
            .model("gpt-4o")
            .tokens(100, random.u64(10..12))
            .response_id(&format!("r{}", random.u8(0..3)))
            .asks("c", "add", "{}"),
    };
    let record = if random.u8(0..5) > 0 { record.span_ms(start, start + random.i64(-1..30)) } else { record };
    let record = if random.u8(0..4) > 0 { record.parent(&format!("s{}", random.u8(0..9))) } else { record };
    if random.u8(0..8) == 0 { record.error("timed out") } else { record }
}

fn batch(records: &[(&str, RecordBuilder)]) -> Batch {
    let task =
        |(id, record): &(&str, RecordBuilder)| TaskRecords { key: key(id), records: vec![record.clone().build()] };
    Batch { tasks: records.iter().map(task).collect(), scores: Vec::new() }
}

/// The tables as SQL sees them, and the tasks as the API does.
async fn rows(store: &TestStore) -> impl PartialEq + std::fmt::Debug {
    let reader = store.read().await;
    let mut tasks = Vec::new();
    for id in TASKS {
        tasks.push((reader.summary(&key(id)).await.unwrap(), reader.records(&key(id)).await.unwrap()));
    }
    let tables = [
        store.sql("select * from tasks order by task_id").await,
        store.sql("select * from steps order by task_id, step_id").await,
    ];
    (tasks, tables, store.ids("overflow").await)
}

#[tokio::test(flavor = "multi_thread")]
async fn any_order_batching_repetition_sealing_and_restart_give_the_same_rows() {
    // A write to ClickHouse takes many times as long.
    let seeds = if Database::if_configured().is_some() { 4 } else { 12 };
    for seed in 0..seeds {
        let mut random = Rng::with_seed(seed);
        let mut records: Vec<_> = (0..30).map(|_| (TASKS[random.usize(0..3)], any_record(&mut random))).collect();
        let calm = TestStore::new().await;
        calm.append(batch(&records)).await;

        records.extend_from_within(..random.usize(0..30));
        random.shuffle(&mut records);
        let mut troubled = TestStore::new().await;
        while !records.is_empty() {
            let sent = records.split_off(records.len().saturating_sub(random.usize(1..6)));
            troubled.append(batch(&sent)).await;
            if random.bool() {
                // A read in between must leave nothing stale behind.
                troubled.ids("add").await;
            }
            troubled.suffer(Upset::ALL[random.usize(0..4)]).await;
        }
        assert_eq!(rows(&troubled).await, rows(&calm).await, "seed {seed}");
    }
}
