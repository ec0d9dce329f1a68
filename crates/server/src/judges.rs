//! Online judges: models that score a share of a project's ended tasks.
//!
//! Requests write a judge's [`Config`], and its [`worker`] its [`Status`]. They are one document, so a call is
//! counted against the cap only under the settings that stand. A worker only reads the store and appends scores, so
//! ingest never waits for one. With no judge, nothing runs and nothing leaves the machine.

mod backlog;
mod config;
mod endpoint;
mod prompt;
mod routes;
mod rubric;
mod spend;
mod status;
mod verdict;
mod worker;

use std::collections::BTreeSet;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use tokio::task::JoinSet;
use wakeline_model::{Project, TaskId, Timestamp};
use wakeline_store::query::Scope;
use wakeline_store::{Kind, Lease, StoreError};

use self::config::Judge;
pub(crate) use self::routes::routes;
use self::status::Status;
use self::worker::Worker;
use crate::AppState;
use crate::error::{ApiError, ApiResult};

const JUDGES: Kind = "judge";
/// An empty document that is written to wake the workers. The judges' own change with every call.
const BELL: Kind = "judge_bell";
/// Each has a worker that keeps reading the store.
const MAX_PER_PROJECT: usize = 50;
/// How long a shutdown waits for replies that are being paid for.
const GRACE: Duration = Duration::from_secs(10);

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct JudgeId {
    project: Project,
    name: String,
}

#[derive(Clone, Serialize, Deserialize)]
struct Config {
    id: JudgeId,
    judge: Judge,
    api_key: Option<String>,
    set_at: Timestamp,
    /// How often tasks have been deleted since, after which no prompt that was held ready may be sent.
    deletions: u64,
}

#[derive(Clone, Serialize, Deserialize)]
struct Stored {
    config: Config,
    status: Status,
}

impl Config {
    fn is_same_as(&self, other: &Self) -> bool {
        (self.set_at, self.deletions) == (other.set_at, other.deletions)
    }
}

impl JudgeId {
    /// A name has no slash, so no two judges share this.
    fn document_key(&self) -> String {
        format!("{}/{}", self.project, self.name)
    }

    async fn has_task(&self, state: &AppState, task_id: &TaskId) -> Result<bool, StoreError> {
        Ok(!state.read().await?.find(&Scope::One(self.project.clone()), task_id).await?.is_empty())
    }

    async fn get(&self, state: &AppState) -> Result<Option<Stored>, StoreError> {
        let stored: Option<Stored> = state.documents().get(JUDGES, &self.document_key()).await?;
        // A request may ask for a name that does have a slash.
        Ok(stored.filter(|stored| stored.config.id == *self))
    }

    /// Gives `None` if there is no such judge.
    async fn change<R>(
        &self,
        state: &AppState,
        mut edit: impl FnMut(&mut Stored) -> R,
    ) -> Result<Option<R>, StoreError> {
        let edit = move |stored: &mut Option<Stored>| stored.as_mut().map(&mut edit);
        state.documents().update(JUDGES, &self.document_key(), edit).await
    }
}

/// Keeps a worker going for each judge, from where the last one stopped.
pub(crate) async fn run(state: AppState, lease: Lease) -> ApiResult<()> {
    let (mut bell, mut running, mut workers) = (state.documents().changes(&[BELL]), BTreeSet::new(), JoinSet::new());
    while !state.shutdown.is_cancelled() {
        for Stored { config, status } in within(&state, &Scope::All).await? {
            if running.insert(config.id.clone()) {
                workers.spawn(lease.clone().guard(Worker::new(state.clone(), config, &status).run()));
            }
        }
        tokio::select! {
            Some(deleted) = workers.join_next() => drop(running.remove(&deleted?)),
            () = bell.changed() => {}
            () = state.shutdown.cancelled() => {}
        }
    }
    // The calls that are under way need then not be made again.
    let _ = tokio::time::timeout(GRACE, workers.join_all()).await;
    Ok(())
}

pub(crate) async fn forget_project(state: &AppState, project: &Project) -> Result<(), StoreError> {
    for stored in within(state, &Scope::One(project.clone())).await? {
        delete(state, &stored.config.id).await?;
    }
    Ok(())
}

/// Has the judges within `scope` drop the prompts that they hold ready, and read their tasks again.
pub(crate) async fn drop_prompts(state: &AppState, scope: &Scope) -> Result<(), StoreError> {
    for stored in within(state, scope).await? {
        stored.config.id.change(state, |stored| stored.config.deletions += 1).await?;
    }
    Ok(())
}

/// Drops the errors of the tasks within `scope` that are no longer stored.
pub(crate) async fn drop_stale_errors(state: &AppState, scope: &Scope) -> Result<(), StoreError> {
    for Stored { config: Config { id, .. }, status } in within(state, scope).await? {
        for task_id in status.tasks_with_errors() {
            if !id.has_task(state, &task_id).await? {
                id.change(state, |stored| stored.status.forget_errors_of(&task_id)).await?;
            }
        }
    }
    Ok(())
}

async fn within(state: &AppState, scope: &Scope) -> Result<Vec<Stored>, StoreError> {
    let all = state.documents().list::<Stored>(JUDGES).await?.into_iter().map(|(_, stored)| stored);
    Ok(all.filter(|stored| scope.includes(&stored.config.id.project)).collect())
}

async fn put(state: &AppState, id: JudgeId, mut judge: Judge) -> ApiResult<Stored> {
    let siblings = within(state, &Scope::One(id.project.clone())).await?;
    if siblings.iter().filter(|other| other.config.id != id).count() >= MAX_PER_PROJECT {
        return Err(ApiError::bad_request(format!("a project may have at most {MAX_PER_PROJECT} judges")));
    }
    let (given_key, set_at) = (judge.api_key.take(), Timestamp::now());
    let replace = |stored: &mut Option<Stored>| {
        let (old, status) = stored.take().map(|old| (old.config, old.status)).unzip();
        // A stored key never follows a judge to another address.
        let stored_key = old.filter(|old| old.judge.url == judge.url).and_then(|old| old.api_key);
        let api_key = given_key.clone().or(stored_key).filter(|key| !key.is_empty());
        let mut status = status.unwrap_or_else(|| Status::new(set_at));
        status.go_back_to(judge.since);
        // The new settings may be what was missing.
        status.retry_at = None;
        let config = Config { id: id.clone(), judge: judge.clone(), api_key, set_at, deletions: 0 };
        stored.insert(Stored { config, status }).clone()
    };
    let stored = state.documents().update(JUDGES, &id.document_key(), replace).await?;
    state.documents().put(BELL, "", &()).await?;
    Ok(stored)
}

/// Gives whether there was such a judge. Its worker ends at its next step.
async fn delete(state: &AppState, id: &JudgeId) -> Result<bool, StoreError> {
    Ok(id.get(state).await?.is_some() && state.documents().delete(JUDGES, &id.document_key()).await?)
}
