//! Settles the tasks that a stopped node left, and those that were summarised by other rules.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use arrow::array::AsArray;
use arrow::datatypes::{DataType, Int64Type};
use itertools::Itertools;
use wakeline_model::Timestamp;

use super::Shared;
use super::literal::text;
use super::settle::{self, Pending, PendingColumn, TASKS_AT_ONCE};
use crate::Result;

const SWEEP_EVERY: Duration = Duration::from_secs(3);
/// A node that is working has settled its own chunks well before this.
const ABANDONED_AFTER: Duration = Duration::from_secs(10);
/// A chunk that has not turned up by now never will: its insert failed, or its task was deleted.
const LOST_AFTER: Duration = Duration::from_secs(600);
/// A node that has not yet heard of new rules goes on writing rows by the old, so stale rows are looked for again.
const LOOK_AGAIN_AFTER: [Duration; 2] = [Duration::from_secs(15), Duration::from_secs(3600)];

/// Whatever fails is tried again.
pub(super) async fn run(shared: Arc<Shared>) {
    let abandoned = async {
        loop {
            tokio::time::sleep(SWEEP_EVERY).await;
            log(settle_abandoned(&shared, ABANDONED_AFTER).await);
        }
    };
    let stale = async {
        let [soon, later] = LOOK_AGAIN_AFTER;
        let mut next = soon;
        loop {
            let pause = if log(settle_stale(&shared).await) { std::mem::replace(&mut next, later) } else { soon };
            if tokio::time::timeout(pause, shared.rules_changed.notified()).await.is_ok() {
                next = soon;
            }
        }
    };
    tokio::join!(abandoned, stale);
}

/// Returns whether it went well.
fn log(outcome: Result<()>) -> bool {
    let warn = |error: &crate::StoreError| {
        tracing::warn!(error = error as &dyn std::error::Error, "cannot bring tasks up to date, and will try again");
    };
    outcome.inspect_err(warn).is_ok()
}

/// Settles the chunks that have been pending for at least `age`.
pub(super) async fn settle_abandoned(shared: &Shared, age: Duration) -> Result<()> {
    const MAX_CHUNKS: usize = 25 * TASKS_AT_ONCE;
    let client = &shared.client;
    let older_than = async |age: Duration| {
        let (table, seconds) = (client.table("pending"), age.as_secs());
        let rest =
            format!("FROM {table} FINAL WHERE NOT is_settled AND noted_at <= now() - {seconds} LIMIT {MAX_CHUNKS}");
        client.rows::<PendingColumn>(&rest).await
    };
    let abandoned = older_than(age).await?;
    if abandoned.is_empty() {
        return Ok(());
    }
    let lost = older_than(LOST_AFTER).await?;
    settle::pending(shared, &abandoned.iter().chain(&lost).copied().unique().collect_vec()).await?;
    Pending::insert(client, &lost.into_iter().map(Pending::settled).collect_vec()).await
}

/// Goes once through the rows that other rules made. Each node takes them in an order of its own, and
/// asks again after every page, so several nodes share the work.
pub(super) async fn settle_stale(shared: &Shared) -> Result<()> {
    const PAGE_TASKS: usize = 5 * TASKS_AT_ONCE;
    let (client, rules) = (&shared.client, shared.rules());
    let (usual, by_project) = rules.fingerprints();
    let own =
        by_project.iter().map(|(project, rules)| format!("project = {}, {}, ", text(project), rules.cast_signed()));
    let current = format!("multiIf({}0, 0, {})", own.format(""), usual.cast_signed());
    let salt = Timestamp::now().nanos().reverse_bits();
    let mut after = i64::MIN;
    loop {
        let query = format!(
            "SELECT id_hash, count() OVER () FROM {} FINAL
            WHERE NOT is_elsewhere AND rules != {current} AND bitXor(id_hash, toInt64({salt})) > {after}
            ORDER BY bitXor(id_hash, toInt64({salt})) LIMIT {PAGE_TASKS}",
            client.table("tasks")
        );
        let page = client.arrays(&query, [DataType::Int64, DataType::Int64]).await?;
        let [id_hashes, left] = [0, 1].map(|column| page[column].as_primitive::<Int64Type>().values());
        if rules.fingerprints() != shared.rules().fingerprints() {
            return Ok(());
        }
        shared.stale_tasks.store(left.first().map_or(0, |left| left.cast_unsigned()), Ordering::Relaxed);
        let Some(last) = id_hashes.last() else { return Ok(()) };
        after = last ^ salt;
        settle::tasks(shared, id_hashes).await?;
    }
}
