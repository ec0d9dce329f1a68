//! Deletes tasks, or their content. Rows are first found and then deleted by their hashes, so that every
//! replica deletes the same ones, and no id stays behind in ClickHouse's list of mutations.

use foldhash::HashSet;
use futures::future::BoxFuture;
use itertools::Itertools;
use rayon::prelude::*;
use wakeline_model::{Project, RecordSet, TaskKey, Timestamp};

use super::Shared;
use super::client::Client;
use super::erased::{Erased, is_deleted, near};
use super::find::KeyColumn;
use super::history::{Histories, History, id_hash};
use super::literal::texts;
use super::reader::ClickHouseReader;
use super::render::scope_condition;
use super::settle::{self, TASKS_AT_ONCE, skip_damaged};
use crate::query::{Predicate, Rows, Selection};
use crate::table::micros;
use crate::{Erase, Result};

/// Bounds a node's memory, and how many mutations a table has at once.
const TASKS_A_ROUND: usize = 100_000;
/// Keeps a mutation within the default limits of ClickHouse's parser and of Keeper.
const HASHES_A_MUTATION: usize = 10_000;

const TASK: &str = "project, task_id";
const WAITING_SCORE: &str = "ifNull(project, ''), score_id, arrival";

pub(super) async fn run(shared: &Shared, selection: Selection, what: Erase, now: Timestamp) -> Result<u64> {
    let client = &shared.client;
    let selection = what.among(selection);
    if what.takes_waiting_scores(&selection) {
        delete_waiting_scores(client, &selection).await?;
    }
    let reader = ClickHouseReader::new(client.clone(), now);
    let from = reader.render(Rows::Tasks, |render| render.from(&selection, &Predicate::TRUE)).await?;
    let (mut erased, mut after) = (0, i64::MIN);
    loop {
        let round = format!("{from} AND id_hash > {after} ORDER BY id_hash LIMIT {TASKS_A_ROUND} WITH TIES");
        let keys = client.rows::<KeyColumn>(&round).await?;
        let Some(last) = keys.last() else { return Ok(erased) };
        (erased, after) = (erased + keys.len() as u64, id_hash(&last.task_id));
        let doomed = Doomed::new(shared, keys).await?;
        match what {
            Erase::Tasks => doomed.delete().await?,
            Erase::Content => doomed.drop_content().await?,
        }
    }
}

/// For a node that wrote of these tasks while they were being erased.
pub(super) fn again(shared: &Shared, keys: Vec<TaskKey>, what: Erase) -> BoxFuture<'_, Result<()>> {
    Box::pin(async move {
        let doomed = Doomed::new(shared, keys).await?;
        match what {
            Erase::Tasks => doomed.purge().await,
            Erase::Content => doomed.drop_content().await,
        }
    })
}

struct Doomed<'a> {
    shared: &'a Shared,
    keys: Vec<TaskKey>,
    id_hashes: Vec<i64>,
    /// Of [`TASK`], which unlike the id's tells projects apart.
    key_hashes: Vec<i64>,
}

impl<'a> Doomed<'a> {
    async fn new(shared: &'a Shared, keys: Vec<TaskKey>) -> Result<Self> {
        let [projects, ids] =
            [texts(keys.iter().map(|key| &*key.project)), texts(keys.iter().map(|key| &*key.task_id))];
        let rows = format!("FROM system.one ARRAY JOIN [{projects}] AS project, [{ids}] AS task_id");
        let key_hashes = hashes(&shared.client, TASK, &rows).await?;
        Ok(Self { shared, id_hashes: keys.iter().map(|key| id_hash(&key.task_id)).collect(), key_hashes, keys })
    }

    /// Holds of these tasks' rows in `records` and `tasks`.
    fn condition(&self) -> String {
        format!("{} AND {}", near(&self.id_hashes), is_among(TASK, &self.key_hashes))
    }

    async fn delete(&self) -> Result<()> {
        let client = &self.shared.client;
        let (is_doomed, scores) = (is_among(TASK, &self.key_hashes), client.table("scores"));
        // Every copy of a score goes, or an earlier one that named another task would come back.
        let latest = format!("SELECT project, score_id FROM {scores} FINAL WHERE {is_doomed}");
        let copies = format!("{is_doomed} OR (project, score_id) GLOBAL IN ({latest})");
        if delete_where(client, "scores", "project, score_id, arrival", &copies).await? {
            delete_where(client, "waiting_scores", WAITING_SCORE, &no_longer_waiting(client)).await?;
        }
        // Twice, since a node may merge the chunks between their being read and their being noted.
        for _ in 0..2 {
            Erased::note(client, &self.condition(), Erase::Tasks).await?;
        }
        self.purge().await
    }

    /// `tasks` goes last, so that whatever a failure leaves can be found and deleted again. A record
    /// that has come meanwhile is a new one, and gets its row back.
    async fn purge(&self) -> Result<()> {
        let client = &self.shared.client;
        let is_deleted = format!("{} AND {}", near(&self.id_hashes), is_deleted(client, &self.id_hashes));
        delete_where(client, "records", "id_hash, chunk", &is_deleted).await?;
        delete(client, "tasks", TASK, &self.key_hashes).await?;
        settle::tasks(self.shared, &self.id_hashes).await.map(drop)
    }

    async fn drop_content(&self) -> Result<()> {
        let client = &self.shared.client;
        Erased::note(client, &format!("{} AND NOT is_merged", self.condition()), Erase::Content).await?;
        for keys in self.keys.chunks(TASKS_AT_ONCE) {
            strip(self.shared, keys).await?;
        }
        // Merges would drop the rows that have been replaced, but promise no time.
        for (table, key, version) in [("records", "chunk", "is_merged"), ("tasks", "day", "chunks_seen")] {
            let (row, latest) =
                (format!("{TASK}, {key}, {version}"), format!("max({version}) OVER (PARTITION BY {TASK}, {key})"));
            let rows = format!(
                "SELECT {row}, {latest} AS latest FROM {} WHERE {}",
                client.table(table),
                near(&self.id_hashes)
            );
            let replaced = hashes(client, &row, &format!("FROM ({rows}) WHERE {version} < latest")).await?;
            delete(client, table, &row, &replaced).await?;
        }
        Ok(())
    }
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
        pending.extend(settle::store(client, &rows.into_iter().flatten().collect_vec()).await?);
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

fn hash_of(columns: &str) -> String {
    format!("toInt64(sipHash64({columns}))")
}

fn is_among(columns: &str, hashes: &[i64]) -> String {
    format!("{} IN [{}]", hash_of(columns), hashes.iter().join(","))
}

async fn hashes(client: &Client, columns: &str, from: &str) -> Result<Vec<i64>> {
    let [hashes] = client.number_columns(&format!("SELECT {} {from}", hash_of(columns))).await?;
    Ok(hashes)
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
