//! Letting go of data: the background work that applies retention, and the deletion of tasks and projects.

use std::time::Duration;

use wakeline_model::{Project, Retention, Timestamp};
use wakeline_store::query::{Scope, Selection};
use wakeline_store::{Erase, StoreError, retention};

use crate::alerts::{self, Quoting};
use crate::error::ApiResult;
use crate::{AppState, health, judges};

/// How often the disk budget and retention are applied. A round of the second may rewrite a segment for a few tasks.
const EVERY: [Duration; 2] = [Duration::from_secs(15), Duration::from_secs(300)];
/// ClickHouse rewrites whole parts to erase from them.
const EVERY_IN_A_CLUSTER: [Duration; 2] = [Duration::from_secs(180), Duration::from_secs(3600)];
const RETRY_AFTER_OUTAGE: Duration = Duration::from_secs(15);

/// Applies retention at the start, when a setting changes, and at intervals, until shutdown.
pub(crate) async fn keep_retention(state: AppState) -> ApiResult<()> {
    let work = async {
        let [mut disk_budget, mut retention] = if state.is_node() { EVERY_IN_A_CLUSTER } else { EVERY }.map(|period| {
            let mut timer = tokio::time::interval(period);
            timer.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
            timer
        });
        let (mut changes, mut applied) = (state.settings.changes(), Vec::new());
        loop {
            let is_due = tokio::select! {
                _ = disk_budget.tick() => false,
                _ = retention.tick() => true,
                () = changes.changed() => !state.is_node(),
            };
            let caught_up = state.catch_up().await;
            let wanted = retention_settings(&state);
            // The budget goes first, since it may free the disk that the rest needs.
            let budget = keep_disk_budget(&state).await;
            let rest = match caught_up {
                Ok(()) if is_due || wanted != applied => apply_retention(&state).await,
                skipped => skipped,
            };
            applied = wanted;
            if let Err(error) = budget.and(rest) {
                tracing::error!(error = &error as &dyn std::error::Error, "cannot apply retention, and will try again");
                if matches!(error, StoreError::Unavailable { .. }) {
                    retention.reset_after(RETRY_AFTER_OUTAGE);
                }
            }
        }
    };
    state.shutdown.run_until_cancelled(work).await.unwrap_or(Ok(()))
}

/// Of the projects that let go of anything.
fn retention_settings(state: &AppState) -> Vec<(Project, Retention)> {
    let all = state.settings.all();
    let each = all.iter().map(|(project, settings)| (project.clone(), settings.retention));
    each.filter(|(_, retention)| *retention != Retention::default()).collect()
}

async fn apply_retention(state: &AppState) -> Result<(), StoreError> {
    retention::apply(&*state.store, &state.settings, Timestamp::now()).await?;
    alerts::unquote_expired(state).await?;
    judges::drop_stale_errors(state, &Scope::All).await?;
    state.documents().scrub().await
}

async fn keep_disk_budget(state: &AppState) -> Result<(), StoreError> {
    if let Some(bytes) = state.settings.disk_budget().await? {
        let deleted = retention::keep_within(&*state.store, bytes, Timestamp::now()).await?;
        if deleted > 0 {
            tracing::info!("deleted the {deleted} oldest tasks to stay within the disk budget");
        }
    }
    Ok(())
}

/// Deletes tasks with what alerts and judges have quoted of them, and returns how many.
pub(crate) async fn forget_tasks(state: &AppState, selection: Selection) -> ApiResult<u64> {
    let state = state.clone();
    // A task of its own, so that a client which hangs up cannot leave the quotations behind.
    let forgetting = tokio::spawn(async move {
        let (scope, quoting) = (selection.scope.clone(), Quoting::of(&state, selection.clone()).await?);
        quoting.unquote(&state).await?;
        let deleted = state.store.erase(selection, Erase::Tasks, Timestamp::now()).await?;
        judges::drop_prompts(&state, &scope).await?;
        judges::drop_stale_errors(&state, &scope).await?;
        quoting.unquote(&state).await?;
        state.documents().scrub().await?;
        Ok(deleted)
    });
    forgetting.await?
}

/// Deletes all that is kept of a project, and returns how many tasks it had.
pub(crate) async fn forget_project(state: &AppState, project: &Project) -> ApiResult<u64> {
    state.access.forget_project(project).await?;
    judges::forget_project(state, project).await?;
    let everything = Selection { scope: Scope::One(project.clone()), ..Selection::default() };
    let deleted = state.store.erase(everything, Erase::Tasks, Timestamp::now()).await?;
    crate::ingest::strays::forget_project(state, project).await?;
    alerts::forget(state, project).await?;
    health::forget_project(state, project).await?;
    state.settings.remove(project, &*state.store).await?;
    state.documents().scrub().await?;
    Ok(deleted)
}
