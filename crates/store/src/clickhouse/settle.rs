//! Brings tasks' rows up to date with their records. Any node may settle any task, any number of times.

use foldhash::HashSet;
use itertools::Itertools;
use rayon::prelude::*;
use wakeline_model::TaskKey;

use super::client::{Client, columns};
use super::erased::Erased;
use super::history::{ChunkRow, Histories, History, id_hash};
use super::rows::TaskRow;
use super::{Shared, erase, scores};
use crate::{Erase, Result, RuleBook, table};

/// How many tasks one query reads back.
pub(super) const TASKS_AT_ONCE: usize = 4096;

/// A row of `pending`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Pending {
    id_hash: i64,
    chunk: i64,
    is_settled: bool,
}

table::columns! {
    pub(super) PendingColumn of Pending {
        IdHash: id_hash,
        Chunk: chunk,
        IsSettled: is_settled,
    }
}

impl Pending {
    fn of(row: &ChunkRow) -> Self {
        Self { id_hash: row.id_hash, chunk: row.chunk, is_settled: false }
    }

    pub(super) fn settled(self) -> Self {
        Self { is_settled: true, ..self }
    }

    pub(super) async fn insert(client: &Client, rows: &[Self]) -> Result<()> {
        client.insert("pending", columns::<PendingColumn>(rows)).await
    }
}

/// Chunks are noted as pending before they are stored, so that none can be stored and then forgotten.
pub(super) async fn store(client: &Client, rows: &[ChunkRow]) -> Result<Vec<Pending>> {
    let pending = rows.iter().filter(|row| !row.is_merged).map(Pending::of).collect_vec();
    Pending::insert(client, &pending).await?;
    ChunkRow::insert(client, rows).await?;
    Ok(pending)
}

/// A chunk stays pending unless it was read back, since it may be on its way, or on another replica.
pub(super) async fn pending(shared: &Shared, pending: &[Pending]) -> Result<()> {
    let seen = tasks(shared, &pending.iter().map(|pending| pending.id_hash).unique().collect_vec()).await?;
    let settled = pending.iter().filter(|pending| seen.contains(pending)).map(|pending| pending.settled());
    Pending::insert(&shared.client, &settled.collect_vec()).await
}

/// Returns the chunks that the new rows have seen.
pub(super) async fn tasks(shared: &Shared, id_hashes: &[i64]) -> Result<HashSet<Pending>> {
    let (client, mut seen) = (&shared.client, HashSet::default());
    for id_hashes in id_hashes.chunks(TASKS_AT_ONCE) {
        let mut histories = Histories::of(client, id_hashes).await?;
        while let Some(group) = histories.next().await? {
            let rules = shared.rules();
            let (settled, columns) = tokio::task::spawn_blocking(move || {
                let settle = |history: History| skip_damaged(&history.key.clone(), Settled::of(history, &rules));
                let settled: Vec<_> = group.into_par_iter().filter_map(settle).collect();
                let columns = TaskRow::columns(&settled.iter().flat_map(|each| &each.rows).collect_vec());
                (settled, columns)
            })
            .await?;
            client.insert("tasks", columns).await?;
            ChunkRow::insert(client, &settled.iter().flat_map(|each| each.merge.clone()).collect_vec()).await?;
            take_back_erased(shared, &settled).await?;
            scores::wake(client, settled.iter().map(|each| &each.rows[0].summary).collect()).await?;
            seen.extend(settled.iter().flat_map(|each| &each.history.rows).map(Pending::of));
        }
    }
    Ok(seen)
}

/// Undoes what was just written of any task that was erased after it was read.
async fn take_back_erased(shared: &Shared, settled: &[Settled]) -> Result<()> {
    let client = &shared.client;
    let id_hashes = settled.iter().map(|each| id_hash(&each.history.key.task_id)).collect_vec();
    let erased: HashSet<_> = Erased::among(client, &id_hashes).await?.into_iter().collect();
    let any_erased = |rows: &[ChunkRow], what| rows.iter().any(|row| erased.contains(&Erased::of(row, what)));
    let (deleted, rest): (Vec<_>, Vec<_>) =
        settled.iter().partition(|each| any_erased(&each.history.rows, Erase::Tasks));
    let stripped = rest.into_iter().filter(|each| any_erased(&each.merge, Erase::Content)).collect_vec();
    let keys = |tasks: &[&Settled]| tasks.iter().map(|each| each.history.key.clone()).collect_vec();
    if !deleted.is_empty() {
        let merged = deleted.iter().filter_map(|each| each.merge.last());
        Erased::insert(client, &merged.map(|row| Erased::of(row, Erase::Tasks)).collect_vec()).await?;
        erase::again(shared, keys(&deleted), Erase::Tasks).await?;
    }
    if !stripped.is_empty() {
        erase::again(shared, keys(&stripped), Erase::Content).await?;
    }
    Ok(())
}

/// One task that cannot be read, such as a newer node's, must not hold up the others.
pub(super) fn skip_damaged<T>(key: &TaskKey, outcome: Result<T>) -> Option<T> {
    let log = |error: &crate::StoreError| {
        let (project, task_id) = (&key.project.0, &key.task_id.0);
        tracing::error!(error = error as &dyn std::error::Error, ?project, ?task_id, "cannot read a task's records");
    };
    outcome.inspect_err(log).ok()
}

struct Settled {
    history: History,
    rows: Vec<TaskRow>,
    /// Empty if its chunks stay as they are.
    merge: Vec<ChunkRow>,
}

impl Settled {
    fn of(history: History, rules: &RuleBook) -> Result<Self> {
        let (rows, records) = TaskRow::of(&history.key, history.records()?, history.rows.len() as i64, rules);
        let has_ended = rows[0].summary.task.running_until.is_none();
        let merge = if history.is_worth_merging(has_ended) { history.replace_with(&records) } else { Vec::new() };
        Ok(Self { history, rows, merge })
    }
}
