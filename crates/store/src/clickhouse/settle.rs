//! Brings tasks' rows up to date with their records. Any node may settle any task, any number of times.

use foldhash::HashSet;
use itertools::Itertools;
use rayon::prelude::*;
use wakeline_model::TaskKey;

use super::client::{Client, columns};
use super::history::{ChunkRow, Histories, History};
use super::rows::TaskRow;
use super::{Shared, scores};
use crate::{Result, RuleBook, table};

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
    pub(super) fn of(row: &ChunkRow) -> Self {
        Self { id_hash: row.id_hash, chunk: row.chunk, is_settled: false }
    }

    pub(super) fn settled(self) -> Self {
        Self { is_settled: true, ..self }
    }

    pub(super) async fn insert(client: &Client, rows: &[Self]) -> Result<()> {
        client.insert("pending", columns::<PendingColumn>(rows)).await
    }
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
                let each =
                    group.par_iter().filter_map(|history| skip_damaged(&history.key, Settled::of(history, &rules)));
                let settled = each.reduce(Settled::default, Settled::join);
                let columns = TaskRow::columns(&settled.rows);
                (settled, columns)
            })
            .await?;
            client.insert("tasks", columns).await?;
            scores::wake(client, settled.rows.iter().map(|row| &row.summary).collect()).await?;
            ChunkRow::insert(client, &settled.merges).await?;
            seen.extend(settled.seen);
        }
    }
    Ok(seen)
}

/// One task that cannot be read, such as a newer node's, must not hold up the others.
pub(super) fn skip_damaged<T>(key: &TaskKey, outcome: Result<T>) -> Option<T> {
    let log = |error: &crate::StoreError| {
        let (project, task_id) = (&key.project.0, &key.task_id.0);
        tracing::error!(error = error as &dyn std::error::Error, ?project, ?task_id, "cannot read a task's records");
    };
    outcome.inspect_err(log).ok()
}

#[derive(Default)]
struct Settled {
    rows: Vec<TaskRow>,
    merges: Vec<ChunkRow>,
    seen: Vec<Pending>,
}

impl Settled {
    fn of(history: &History, rules: &RuleBook) -> Result<Self> {
        let (rows, records) = TaskRow::of(&history.key, history.records()?, history.rows.len() as i64, rules);
        let has_ended = rows[0].summary.task.running_until.is_none();
        let merges = if history.is_worth_merging(has_ended) { history.replace_with(&records) } else { Vec::new() };
        Ok(Self { rows, merges, seen: history.rows.iter().map(Pending::of).collect() })
    }

    fn join(mut self, other: Self) -> Self {
        self.rows.extend(other.rows);
        self.merges.extend(other.merges);
        self.seen.extend(other.seen);
        self
    }
}
