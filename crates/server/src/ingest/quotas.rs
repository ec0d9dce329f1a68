//! The limits on the size of one task and on the number of projects, for any store.
//!
//! A node tallies what passes through it, which costs next to nothing but counts repeats and misses what other
//! nodes took. So a tally only says when to look: nothing is refused until the store itself has been counted.

mod projects;
mod tasks;

use wakeline_model::{Batch, Record, StepId};
use wakeline_store::EncodedBatch;

use self::projects::Projects;
use self::tasks::Tasks;
use crate::AppState;

/// How long a count of the store is trusted to refuse by.
const RECOUNT_AFTER: std::time::Duration = std::time::Duration::from_secs(60);
const MAX_REASONS: usize = 5;

#[derive(Default)]
pub(super) struct Quotas {
    projects: Projects,
    tasks: Tasks,
}

/// The records of a request that were left out for being past a limit.
#[derive(Default)]
pub(crate) struct Excess {
    /// One for each record.
    pub(super) step_ids: Vec<StepId>,
    /// The first few.
    pub(super) reasons: Vec<String>,
}

impl Excess {
    fn add(&mut self, records: Vec<Record>, reason: impl FnOnce() -> String) {
        if !records.is_empty() && self.reasons.len() < MAX_REASONS {
            self.reasons.extend(Some(reason()).filter(|reason| !self.reasons.contains(reason)));
        }
        self.step_ids.extend(records.into_iter().map(|record| record.step_id));
    }

    /// Counts them among what a request's decoder rejected.
    pub(super) fn add_to(self, rejected: &mut u64, reasons: &mut Vec<String>) {
        *rejected += self.step_ids.len() as u64;
        reasons.extend(self.reasons);
    }
}

impl Quotas {
    /// Takes out of `batch` what is past a limit. It may read and measure a whole task, so keep it off the async threads.
    pub(super) async fn trim(&self, state: &AppState, batch: &mut Batch) -> Excess {
        let mut excess = Excess::default();
        self.projects.trim(state, batch, &mut excess).await;
        self.tasks.trim(state, batch, &mut excess).await;
        batch.tasks.retain(|task| !task.records.is_empty());
        excess
    }

    pub(super) fn tally(&self, state: &AppState, batch: &EncodedBatch) {
        self.tasks.tally(&state.limits, batch);
    }
}
