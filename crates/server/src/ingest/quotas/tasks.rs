//! How large one task can grow. It is summarised, shown and stored whole, so it has to fit in memory.

use std::hash::BuildHasher;
use std::time::Instant;

use foldhash::HashMap;
use foldhash::quality::RandomState;
use parking_lot::Mutex;
use wakeline_model::{Batch, Form, Record, TaskKey, TaskRecords, codec};
use wakeline_store::{EncodedBatch, StoreError};

use super::{Excess, RECOUNT_AFTER};
use crate::{AppState, Limits};

/// At this many, all but the largest tenth are forgotten.
const MAX_TALLIES: usize = 50_000;
/// A root comes last and says how its task ended, so a few get in past the limit, up to this share of it.
const ROOTS_UP_TO: f64 = 1.5;
const MAX_LATE_ROOTS: usize = 2;

#[derive(Default)]
pub(super) struct Tasks {
    hasher: RandomState,
    /// By the hash of the task's key.
    tallies: Mutex<HashMap<u64, Tally>>,
}

#[derive(Clone, Copy, Default)]
struct Tally {
    records: usize,
    bytes: usize,
    /// When the store was counted and had too little room.
    full_at: Option<Instant>,
}

impl Tally {
    /// For how many more records.
    fn room(&self, limits: &Limits) -> usize {
        if self.bytes < limits.task_bytes { limits.task_records.saturating_sub(self.records) } else { 0 }
    }

    /// Of the nearer limit.
    fn share(&self, limits: &Limits) -> f64 {
        (self.records as f64 / limits.task_records as f64).max(self.bytes as f64 / limits.task_bytes as f64)
    }
}

impl Tasks {
    pub(super) async fn trim(&self, state: &AppState, batch: &mut Batch, excess: &mut Excess) {
        let limits = &state.limits;
        for TaskRecords { key, records } in &mut batch.tasks {
            let hash = self.hasher.hash_one(&*key);
            let mut tally = self.tallies.lock().get(&hash).copied().unwrap_or_default();
            if records.len() > tally.room(limits) && tally.full_at.is_none_or(|at| at.elapsed() > RECOUNT_AFTER) {
                // A store that cannot be read must not stop what it can still take.
                tally = stored(state, key).await.unwrap_or_default();
                if records.len() > tally.room(limits) {
                    tally.full_at = Some(Instant::now());
                } else {
                    // Or a task near the limit that resends its history would be counted for every request.
                    tally.bytes = tally.bytes.min(limits.task_bytes / 4 * 3);
                }
                self.tallies.lock().insert(hash, tally);
            }
            if records.len() > tally.room(limits) {
                let mut left_out = records.split_off(tally.room(limits));
                if tally.share(limits) < ROOTS_UP_TO {
                    records.extend(left_out.extract_if(.., |record| may_be_root(record)).take(MAX_LATE_ROOTS));
                }
                excess.add(left_out, || reason(key, &tally, limits));
            }
        }
    }

    pub(super) fn tally(&self, limits: &Limits, batch: &EncodedBatch) {
        let mut tallies = self.tallies.lock();
        for (key, records, bytes) in batch.sizes() {
            if tallies.len() >= MAX_TALLIES {
                let mut shares: Vec<f64> = tallies.values().map(|tally| tally.share(limits)).collect();
                let (_, &mut small, _) = shares.select_nth_unstable_by(tallies.len() / 10 * 9, f64::total_cmp);
                tallies.retain(|_, tally| tally.share(limits) > small);
            }
            let tally = tallies.entry(self.hasher.hash_one(key)).or_default();
            (tally.records, tally.bytes) = (tally.records + records, tally.bytes + bytes);
        }
    }
}

async fn stored(state: &AppState, key: &TaskKey) -> Result<Tally, StoreError> {
    let records = state.read().await?.records(key).await?;
    Ok(Tally { records: records.len(), bytes: codec::task_bytes(&records), full_at: None })
}

fn may_be_root(record: &Record) -> bool {
    record.parent_id.is_none() && record.form != Form::Event
}

fn reason(key: &TaskKey, tally: &Tally, limits: &Limits) -> String {
    let limit = match tally.bytes < limits.task_bytes {
        true => format!("{} records (--max-task-records)", limits.task_records),
        false => format!("{} MiB (--max-task-mib)", limits.task_bytes >> 20),
    };
    format!("task {} is at the limit of {limit}; start a new trace for each piece of work", key.task_id)
}
