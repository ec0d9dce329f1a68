//! What only the embedded store has: a folder of files.

use std::collections::HashSet;
use std::fs;
use std::path::PathBuf;

use wakeline_model::testing::{agent, at_ms, key, llm};
use wakeline_model::{Message, Retention, Role, Sampling};
use wakeline_store::query::{Aggregate, Rows, Statistic};
use wakeline_store::{EncodedBatch, Erase, Folder, SealPolicy, StoreError};

use crate::erasing::DAY_MS;
use crate::support::{TestStore, Upset, batch, score, small_task};

fn files(store: &TestStore, folder: &str) -> Vec<PathBuf> {
    fs::read_dir(store.folder.path().join(folder)).unwrap().map(|entry| entry.unwrap().path()).collect()
}

#[tokio::test]
async fn two_servers_cannot_open_one_folder() {
    let store = TestStore::embedded().await;
    assert!(matches!(Folder::open(store.folder.path()), Err(StoreError::Locked(_))));
}

#[test]
fn a_folder_of_a_newer_format_is_refused() {
    let folder = tempfile::TempDir::new().unwrap();
    fs::write(folder.path().join("format"), "2\n").unwrap();
    assert!(Folder::open(folder.path()).unwrap_err().to_string().contains("has storage format 2"));
}

#[tokio::test]
async fn a_torn_journal_tail_and_a_half_written_segment_cost_nothing_that_was_acknowledged() {
    let mut store = TestStore::embedded().await;
    store.send("before", small_task(0, 10)).await;
    let journal = files(&store, "journal").remove(0);
    let whole = fs::read(&journal).unwrap();
    fs::write(&journal, [&whole[..], &whole[..whole.len() / 2]].concat()).unwrap();
    fs::write(store.folder.path().join("segments/0000000001.segment"), "half").unwrap();
    store.suffer(Upset::Crash).await;
    assert!(files(&store, "segments").is_empty());

    store.send("after", small_task(0, 10)).await;
    for upset in Upset::ALL {
        store.suffer(upset).await;
        assert_eq!(store.ids("").await, "after before", "{upset:?}");
    }
}

#[tokio::test]
async fn a_failed_write_is_refused_and_the_next_one_works() {
    let mut store = TestStore::embedded().await;
    let journal = store.folder.path().join("journal");
    fs::remove_dir(&journal).unwrap();
    let refused = store.store().append(EncodedBatch::new(batch(key("lost"), small_task(0, 10)), at_ms(0))).await;
    assert!(matches!(refused, Err(StoreError::Io { .. })));

    fs::create_dir(&journal).unwrap();
    store.send("kept", small_task(0, 10)).await;
    store.suffer(Upset::Crash).await;
    assert_eq!(store.ids("").await, "kept");
}

#[tokio::test(flavor = "multi_thread")]
async fn writers_are_refused_while_sealing_fails_and_served_once_it_works() {
    let store = TestStore::with_policy(SealPolicy { max_bytes: 10_000, ..SealPolicy::default() }).await;
    let segments = store.folder.path().join("segments");
    fs::remove_dir(&segments).unwrap();
    let send = async |number: usize| {
        store.store().append(EncodedBatch::new(batch(key(&number.to_string()), small_task(0, 10)), at_ms(0))).await
    };
    let mut accepted = 0;
    while !matches!(send(accepted).await, Err(StoreError::Overloaded)) {
        accepted += 1;
        assert!(accepted < 100, "memory is not bounded");
    }

    fs::create_dir(&segments).unwrap();
    store.store().tidy().await.unwrap();
    send(accepted).await.unwrap();
    assert_eq!(store.sql("select count(*) as n from tasks").await[0]["n"], accepted + 1);
}

#[tokio::test]
async fn small_segments_are_merged_and_the_journal_is_emptied() {
    let mut store = TestStore::embedded().await;
    for number in 0..8 {
        store.send(&number.to_string(), small_task(0, 10)).await;
        store.suffer(Upset::Tidy).await;
    }
    assert_eq!((files(&store, "segments").len(), files(&store, "journal").len()), (2, 0));
    assert_eq!(store.ids("zürich").await, "0 1 2 3 4 5 6 7");
}

#[tokio::test]
async fn a_history_resent_in_separate_batches_is_stored_once() {
    let mut random = fastrand::Rng::with_seed(3);
    let noise = |_| Message::text(Role::User, (0..20_000).map(|_| random.alphanumeric()).collect::<String>());
    // Longer than zstd's window, so that compression alone could not find the repeats.
    let history: Vec<Message> = (0..150).map(noise).collect();
    let mut store = TestStore::embedded().await;
    for call in 0..4 {
        store.send("t", [llm(&call.to_string()).reads(history.clone())]).await;
    }
    store.suffer(Upset::Tidy).await;
    let bytes: u64 = files(&store, "segments").iter().map(|path| path.metadata().unwrap().len()).sum();
    assert!(bytes < 150 * 20_000, "{bytes}");
}

#[tokio::test(flavor = "multi_thread")]
async fn tasks_are_found_across_blocks() {
    let mut store = TestStore::embedded().await;
    let task = |number: i64| {
        batch(
            key(&format!("t{number}")),
            [llm("call").span_ms(number, number * 2).says(&format!("w{number} m{}", number % 2000))],
        )
    };
    store
        .append(wakeline_model::Batch {
            tasks: (0..5000).flat_map(|number| task(number).tasks).collect(),
            scores: Vec::new(),
        })
        .await;
    for upset in [Upset::Nothing, Upset::Restart] {
        store.suffer(upset).await;
        assert_eq!(store.ids("w4999 OR m500").await, "t2500 t4500 t4999 t500");
        assert_eq!(store.summary("t4321").await.steps[0].duration_ms, Some(4321.0));
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_seal_whose_caller_hangs_up_at_any_moment_counts_nothing_twice() {
    let mut store = TestStore::embedded().await;
    for number in 0..30 {
        store.send(&number.to_string(), small_task(0, 10)).await;
        let _ = tokio::time::timeout(std::time::Duration::from_millis(number), store.store().tidy()).await;
    }
    store.suffer(Upset::Restart).await;
    assert_eq!(store.sql("select count(*) as n from tasks").await[0]["n"], 30);
}

#[tokio::test]
async fn deleting_frees_whole_segments_while_no_new_one_can_be_written() {
    let mut store = TestStore::embedded().await;
    for tasks in [&["old 1", "old 2"], &["old 3", "new"]] {
        store.send(tasks[0], small_task(0, 10)).await;
        store.send(tasks[1], small_task(0, 10)).await;
        store.suffer(Upset::Tidy).await;
    }
    // As on a full disk: the next segments cannot be created.
    let blocked: Vec<PathBuf> =
        (3..9).map(|id| store.folder.path().join(format!("segments/{id:010}.segment"))).collect();
    blocked.iter().for_each(|path| fs::create_dir(path).unwrap());
    assert!(store.store().erase(store.selection("id:old*"), Erase::Tasks, store.now).await.is_err());
    assert_eq!((store.ids("").await.as_str(), files(&store, "segments").len()), ("new", 2 + blocked.len()));

    blocked.iter().for_each(|path| fs::remove_dir(path).unwrap());
    store.suffer(Upset::Crash).await;
    store.suffer(Upset::Tidy).await;
    assert!(!store.any_file_holds("old 3"));
}

/// Restarts without a segment's file, and returns its path and its bytes.
async fn take_away(store: &mut TestStore, id: u64) -> (PathBuf, Vec<u8>) {
    let path = store.folder.path().join(format!("segments/{id:010}.segment"));
    let bytes = fs::read(&path).unwrap();
    fs::remove_file(&path).unwrap();
    store.suffer(Upset::Crash).await;
    (path, bytes)
}

#[tokio::test]
async fn sampling_comes_back_for_the_tasks_of_a_segment_that_was_out_of_service() {
    let mut store = TestStore::embedded().await;
    store.send("t", [agent("root").span_ms(0, 10).input("Read the page").output("Done.")]).await;
    store.suffer(Upset::Tidy).await;
    let (path, bytes) = take_away(&mut store, 1).await;
    let sampled = Retention { sampling: Some(Sampling { keep_share: 0.0, after_hours: 24.0 }), ..Retention::default() };
    store.now = at_ms(2 * DAY_MS);
    store.retain(sampled).await;

    fs::write(path, bytes).unwrap();
    store.suffer(Upset::Tidy).await;
    store.retain(sampled).await;
    assert_eq!(store.ids("content_dropped:true").await, "t");
}

#[tokio::test]
async fn a_missing_segment_expires_with_its_scores_and_the_earlier_copies_of_its_tasks() {
    let mut store = TestStore::embedded().await;
    store.now = at_ms(10 * DAY_MS);
    for number in 0..6 {
        store.send(&format!("kept {number}"), small_task(10 * DAY_MS, 10)).await;
    }
    store.send("old", small_task(0, 10)).await;
    store.score(score("old", "quokkasecret", 1.0)).await;
    store.score(score("kept 0", "stars", 1.0)).await;
    store.suffer(Upset::Tidy).await;
    store.send("old", [llm("late").parent("root").span_ms(8, 9)]).await;
    store.suffer(Upset::Tidy).await;
    assert_eq!(store.sql("select count(*) as n from scores").await[0]["n"], 2);
    take_away(&mut store, 2).await;
    let with_earlier_copy = store.folder.path().join("segments/0000000001.segment");
    assert!(with_earlier_copy.exists());

    store.retain(Retention { task_days: Some(5.0), ..Retention::default() }).await;
    assert!(!with_earlier_copy.exists() && !store.any_file_holds("quokkasecret"));
    let counts = store.sql("select count(*) as tasks, (select count(*) from scores) as scores from tasks").await;
    assert_eq!(counts, serde_json::json!([{"tasks": 6, "scores": 1}]));
}

/// The numbers of tasks and of steps, unless they are refused.
async fn totals(store: &TestStore) -> Option<[usize; 2]> {
    let mut totals = [0; 2];
    for (total, over) in totals.iter_mut().zip([Rows::Tasks, Rows::Steps]) {
        let query = Aggregate { over, measures: vec![Statistic::Rows.into()], ..Aggregate::default() };
        match store.read().await.aggregate(query).await {
            Err(StoreError::OutOfService(_)) => return None,
            answer => *total = answer.unwrap().total[0].count() as usize,
        }
    }
    Some(totals)
}

#[tokio::test(flavor = "multi_thread")]
async fn while_segments_come_and_go_a_total_is_right_or_refused() {
    let (mut store, mut random) = (TestStore::embedded().await, fastrand::Rng::with_seed(4));
    let (mut tasks, mut steps, mut refusals) = (HashSet::new(), 0, 0);
    let mut away: Vec<(PathBuf, Vec<u8>)> = Vec::new();
    for _ in 0..500 {
        match random.u8(..20) {
            0..8 => {
                let task = random.usize(..=steps / 2);
                store.send(&task.to_string(), [llm(&steps.to_string())]).await;
                tasks.insert(task);
                steps += 1;
            }
            8..12 => store.suffer(Upset::Tidy).await,
            12..14 => store.suffer(Upset::Crash).await,
            14..16 => {
                let mut segments = files(&store, "segments");
                segments.retain(|path| path.extension().is_some_and(|extension| extension == "segment"));
                segments.sort();
                // Background work may have removed it just now.
                if let Some((path, Ok(bytes))) = random.choice(segments).map(|path| (path.clone(), fs::read(path))) {
                    let _ = fs::remove_file(&path);
                    away.push((path, bytes));
                }
            }
            _ if away.is_empty() => {}
            _ => {
                let (path, bytes) = away.swap_remove(random.usize(..away.len()));
                fs::write(path, bytes).unwrap();
            }
        }
        match totals(&store).await {
            Some(found) => assert_eq!(found, [tasks.len(), steps]),
            None => refusals += 1,
        }
    }
    assert!((20..450).contains(&refusals), "{refusals}");

    away.into_iter().for_each(|(path, bytes)| fs::write(path, bytes).unwrap());
    store.suffer(Upset::Tidy).await;
    assert_eq!(totals(&store).await, Some([tasks.len(), steps]));
}
