//! Settles the tasks that a stopped node left, and those that were summarised by other rules.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use itertools::Itertools;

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

/// Goes once through the rows that other rules made. Each node starts at a day of its own, so several share the work.
pub(super) async fn settle_stale(shared: &Shared) -> Result<()> {
    let _turn = shared.settling_stale.lock().await;
    let (client, fingerprints) = (&shared.client, shared.rules().fingerprints());
    let (usual, by_project) = &fingerprints;
    let own =
        by_project.iter().map(|(project, rules)| format!("project = {}, {}, ", text(project), rules.cast_signed()));
    let current = format!("multiIf({}0, 0, {})", own.format(""), usual.cast_signed());
    let stale = format!("FROM {} FINAL WHERE NOT is_elsewhere AND rules != {current}", client.table("tasks"));
    // The count belongs to the newest rules.
    let report = |left: i64| {
        let is_current = fingerprints == shared.rules().fingerprints();
        is_current.then(|| shared.stale_tasks.store(left.cast_unsigned(), Ordering::Relaxed)).is_some()
    };

    let [days, counts] =
        client.number_columns(&format!("SELECT day, count() {stale} GROUP BY day ORDER BY rand()")).await?;
    let mut left = counts.iter().sum();
    for day in days {
        let mut after = i64::MIN;
        while report(left) {
            let page = format!(
                "SELECT id_hash {stale} AND day = {day} AND id_hash > {after} ORDER BY id_hash LIMIT {TASKS_AT_ONCE}"
            );
            let [id_hashes] = client.number_columns(&page).await?;
            let Some(&last) = id_hashes.last() else { break };
            settle::tasks(shared, &id_hashes).await?;
            (after, left) = (last, (left - id_hashes.len() as i64).max(1));
        }
    }
    report(0);
    Ok(())
}
