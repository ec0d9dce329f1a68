//! Deletes tasks, or their content. Rows are first found and then deleted by their hashes, so that every
//! replica deletes the same ones, and no id stays behind in ClickHouse's list of mutations.

use std::time::Duration;

use arrow::array::AsArray;
use arrow::datatypes::{DataType, Int64Type};
use foldhash::HashSet;
use itertools::Itertools;
use rayon::prelude::*;
use wakeline_model::{Project, RecordSet, TaskKey, Timestamp};

use super::Shared;
use super::client::Client;
use super::find::KeyColumn;
use super::history::{ChunkRow, Histories, History, id_hash};
use super::reader::ClickHouseReader;
use super::render::scope_condition;
use super::settle::{self, Pending, TASKS_AT_ONCE, skip_damaged};
use crate::query::{Field, Predicate, Rows, Selection};
use crate::table::{TaskColumn, micros};
use crate::{Erase, Result};

/// Bounds a node's memory, and how many mutations a table has at once.
const TASKS_A_ROUND: usize = 250_000;
/// Keeps a mutation within the default limits of ClickHouse's parser and of Keeper.
const HASHES_A_MUTATION: usize = 10_000;

const TASK: &str = "project, task_id";
const WAITING_SCORE: &str = "ifNull(project, ''), score_id, arrival";

pub(super) async fn run(shared: &Shared, selection: Selection, what: Erase, now: Timestamp) -> Result<u64> {
    let client = &shared.client;
    let selection = match what {
        Erase::Content => selection.and(!Field::from(TaskColumn::ContentDropped).is_true()),
        Erase::Tasks => selection,
    };
    if what == Erase::Tasks && selection.filter == Predicate::TRUE {
        delete_waiting_scores(client, &selection).await?;
    }
    let from = ClickHouseReader::new(client.clone(), now).render(Rows::Tasks).await?.from(&selection, &Predicate::TRUE);
    let (mut erased, mut after) = (0, i64::MIN);
    loop {
        let round = format!("{from} AND id_hash > {after} ORDER BY id_hash LIMIT {TASKS_A_ROUND} WITH TIES");
        let keys = client.rows::<KeyColumn>(&round).await?;
        let Some(last) = keys.last() else { return Ok(erased) };
        (erased, after) = (erased + keys.len() as u64, id_hash(&last.task_id));
        match what {
            Erase::Tasks => delete_tasks(client, &keys, &hashes(client, TASK, &round).await?).await?,
            Erase::Content => drop_content(shared, &keys).await?,
        }
    }
}

/// `tasks` goes last, so that whatever a failure leaves can be found and deleted again.
async fn delete_tasks(client: &Client, keys: &[TaskKey], doomed: &[i64]) -> Result<()> {
    const TRIES: u64 = 3;
    let (is_doomed, scores) = (is_among(TASK, doomed), client.table("scores"));
    // Every copy of a score goes, or an earlier one that named another task would come back.
    let latest = format!("SELECT project, score_id FROM {scores} FINAL WHERE {is_doomed}");
    let copies = format!("{is_doomed} OR (project, score_id) GLOBAL IN ({latest})");
    if delete_where(client, "scores", "project, score_id, arrival", &copies).await? {
        delete_where(client, "waiting_scores", WAITING_SCORE, &no_longer_waiting(client)).await?;
    }

    // A node that read a task before its records went may yet write its row.
    let near = near(keys);
    let unsettled = format!("FROM {} FINAL WHERE {near} AND NOT is_settled", client.table("pending"));
    let written = format!("FROM {} WHERE {near} AND {is_doomed}", client.table("tasks"));
    for pause in 0..TRIES {
        tokio::time::sleep(Duration::from_secs(pause)).await;
        delete(client, "records", TASK, doomed).await?;
        delete(client, "tasks", TASK, doomed).await?;
        if !client.has_rows(&unsettled).await? && !client.has_rows(&written).await? {
            break;
        }
    }
    Ok(())
}

async fn drop_content(shared: &Shared, keys: &[TaskKey]) -> Result<()> {
    for keys in keys.chunks(TASKS_AT_ONCE) {
        strip(shared, keys).await?;
    }
    // Merges would drop the rows that have been replaced, but promise no time.
    let (client, near) = (&shared.client, near(keys));
    for (table, row) in
        [("records", "project, task_id, chunk, is_merged"), ("tasks", "project, task_id, day, chunks_seen")]
    {
        let rows = |latest| format!("SELECT {row} FROM {} {latest} WHERE {near}", client.table(table));
        let replaced = hashes(client, row, &format!("FROM ({} EXCEPT {})", rows(""), rows("FINAL"))).await?;
        delete(client, table, row, &replaced).await?;
    }
    Ok(())
}

/// Replaces these tasks' records with ones that have no content, and settles them.
async fn strip(shared: &Shared, keys: &[TaskKey]) -> Result<()> {
    let id_hashes = keys.iter().map(|key| id_hash(&key.task_id)).collect_vec();
    let (client, keys) = (&shared.client, keys.iter().collect::<HashSet<_>>());
    let (mut histories, mut pending) = (Histories::of(client, &id_hashes).await?, Vec::new());
    while let Some(mut group) = histories.next().await? {
        group.retain(|history| keys.contains(&history.key));
        let rules = shared.rules();
        let stripped = move |history: &History| {
            let (key, records) = (&history.key, RecordSet::new(history.records()?));
            Ok(history.replace_with(&wakeline_analysis::without_content(key, &records, rules.rules(&key.project))))
        };
        let work =
            move || group.par_iter().filter_map(|each| skip_damaged(&each.key, stripped(each))).collect::<Vec<_>>();
        let rows = tokio::task::spawn_blocking(work).await?;
        let new = rows.iter().filter_map(|rows| rows.last()).map(Pending::of).collect_vec();
        Pending::insert(client, &new).await?;
        ChunkRow::insert(client, &rows.into_iter().flatten().collect_vec()).await?;
        pending.extend(new);
    }
    settle::pending(shared, &pending).await
}

/// Those that were made in the selection's range, for its projects.
async fn delete_waiting_scores(client: &Client, selection: &Selection) -> Result<()> {
    let (from, to) = (selection.from.unwrap_or(Timestamp::MIN), selection.to.unwrap_or(Timestamp::MAX));
    let doomed = format!(
        "{} AND toUnixTimestamp64Micro(created_at) BETWEEN {} AND {} OR {}",
        scope_condition(&selection.scope, &format!("ifNull(project, '{}')", Project::DEFAULT)),
        micros(from),
        micros(to) - 1,
        no_longer_waiting(client),
    );
    delete_where(client, "waiting_scores", WAITING_SCORE, &doomed).await.map(drop)
}

/// Of `waiting_scores`: a score that has been placed or replaced, which merges have yet to drop.
fn no_longer_waiting(client: &Client) -> String {
    let waiting =
        format!("SELECT {WAITING_SCORE} FROM {} FINAL WHERE notEmpty(targets)", client.table("waiting_scores"));
    format!("({WAITING_SCORE}) GLOBAL NOT IN ({waiting})")
}

/// Holds of these tasks' rows, and lets the index skip nearly all others.
fn near(keys: &[TaskKey]) -> String {
    format!("id_hash IN ({})", keys.iter().map(|key| id_hash(&key.task_id)).join(","))
}

fn hash_of(columns: &str) -> String {
    format!("toInt64(sipHash64({columns}))")
}

fn is_among(columns: &str, hashes: &[i64]) -> String {
    format!("{} IN [{}]", hash_of(columns), hashes.iter().join(","))
}

async fn hashes(client: &Client, columns: &str, from: &str) -> Result<Vec<i64>> {
    let arrays = client.arrays(&format!("SELECT {} {from}", hash_of(columns)), [DataType::Int64]).await?;
    Ok(arrays[0].as_primitive::<Int64Type>().values().to_vec())
}

/// `columns` tell one row from another. Returns whether there were any.
async fn delete_where(client: &Client, table: &str, columns: &str, condition: &str) -> Result<bool> {
    let found = hashes(client, columns, &format!("FROM {} WHERE {condition}", client.table(table))).await?;
    delete(client, table, columns, &found).await.map(|()| !found.is_empty())
}

/// Returns once every replica has rewritten the parts that hold such rows. Only the last mutation is waited
/// for, so that ClickHouse can apply them all in one rewrite.
async fn delete(client: &Client, table: &str, columns: &str, hashes: &[i64]) -> Result<()> {
    let (table, on_cluster, pages) = (client.local(table), client.on_cluster(), hashes.chunks(HASHES_A_MUTATION));
    for (later, page) in (0..pages.len()).rev().zip(pages) {
        let (doomed, wait) = (is_among(columns, page), if later == 0 { 2 } else { 0 });
        client
            .execute(format!("ALTER TABLE {table} {on_cluster} DELETE WHERE {doomed} SETTINGS mutations_sync = {wait}"))
            .await?;
    }
    Ok(())
}
