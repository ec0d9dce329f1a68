//! Notices quote recorded text, such as an error or a user's id. That must go when its task does.
//!
//! A cause is drawn from many tasks, so it is not known which of them a notice quotes. Every notice that could
//! quote one loses its quotations.

use std::collections::BTreeMap;

use wakeline_model::{Project, Timestamp};
use wakeline_store::Result;
use wakeline_store::query::{Aggregate, Group, Scope, Selection, Statistic};
use wakeline_store::table::TaskColumn;

use super::ledger::{self, Ledger};
use crate::AppState;

/// For each project, the time from which its notices could quote some tasks.
pub(crate) struct Quoting(BTreeMap<Project, Timestamp>);

impl Quoting {
    pub(crate) async fn of(state: &AppState, selection: Selection) -> Result<Self> {
        // A sender's clock may have dated a task after its receipt.
        let earliest = |column: TaskColumn| Statistic::Min(column.into()).into();
        let query = Aggregate {
            selection,
            measures: vec![earliest(TaskColumn::StartedAt), earliest(TaskColumn::LastReceivedAt)],
            group_by: Some(TaskColumn::Project.into()),
            ..Aggregate::default()
        };
        let since = |group: &Group| {
            Some((Project(group.label.clone()?), group.values.iter().filter_map(|value| value.time()).min()?))
        };
        Ok(Self(state.read().await?.aggregate(query).await?.groups.iter().filter_map(since).collect()))
    }

    /// Call it before those tasks are deleted, since a second try would not find them, and again afterwards,
    /// for the notices that were made meanwhile.
    pub(crate) async fn unquote(&self, state: &AppState) -> Result<()> {
        for (project, &since) in &self.0 {
            let unquote = |ledger: &mut Ledger| {
                ledger.unquote(&(since..));
                ledger.deletions += 1;
            };
            ledger::change(state, project, unquote).await?;
        }
        Ok(())
    }
}

/// For the notices that are older than every task which their project still has.
pub(crate) async fn unquote_expired(state: &AppState) -> Result<()> {
    for project in ledger::all(state).await?.into_keys() {
        let (now, scope) = (Timestamp::now(), Scope::One(project.clone()));
        let stored = match Quoting::of(state, Selection { scope, ..Selection::default() }).await {
            // Its oldest task is not known for now.
            Err(wakeline_store::StoreError::OutOfService(_)) => continue,
            stored => stored?,
        };
        let oldest = stored.0.get(&project).copied().unwrap_or(now);
        ledger::change(state, &project, |ledger| ledger.unquote(&(..oldest))).await?;
    }
    Ok(())
}
