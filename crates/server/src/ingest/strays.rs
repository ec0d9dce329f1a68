//! Finds the task of a record that names none, whether that task arrives before or after it.
//!
//! A stray joins the task that has its anchor as its id or as a step. If there is none yet, it waits in the settings
//! database. One that has waited too long, or finds no room, becomes a task of its own, so none is lost.

mod room;
#[cfg(test)]
mod tests;

use std::sync::Arc;
use std::time::Duration;

use itertools::Itertools;
use tokio::sync::Mutex;
use wakeline_ingest::{Decoded, IngestError, Options, WithStrays};
use wakeline_model::{Batch, Project, StepId, TaskId, TaskRecords, Timestamp};
use wakeline_store::query::Scope;
use wakeline_store::{Documents, EncodedBatch, Mirror, StoreError};

use self::room::{Home, Moves, Room, STRAYS, homes_in};
use super::{Excess, Upload};
use crate::AppState;
use crate::error::{ApiError, ApiResult, Code};

/// Longer than it takes for one node to see what another has stored.
const SECOND_LOOK_AFTER: Duration = Duration::from_millis(1500);

/// A request looks at the room after its own records are stored. With a data folder, requests take turns at that, so
/// of a stray and its anchor, whichever comes second sees the other. Nodes leave a near miss to [`look_again`].
pub(crate) struct WaitingRoom {
    room: Mirror<Room>,
    turn: Option<Mutex<()>>,
}

impl WaitingRoom {
    pub(crate) async fn load(documents: &Documents) -> Result<Self, StoreError> {
        Ok(Self { room: Mirror::load(documents.clone()).await?, turn: (!documents.is_shared()).then(Mutex::default) })
    }
}

/// Like [`super::accept`], for a protocol that has strays. The batch of the answer is empty.
pub(super) async fn accept<T: Send + 'static>(
    state: &AppState,
    upload: Upload,
    decode: impl FnOnce(&[u8], &Options) -> Result<(WithStrays, T), IngestError> + Send + 'static,
) -> ApiResult<(Decoded, T, Excess)> {
    let ((decoded, project, homes, strays, reply), excess) = super::accept(state, upload, |body, options| {
        let (WithStrays { mut decoded, strays }, reply) = decode(body, options)?;
        let batch = std::mem::take(&mut decoded.batch);
        let homes = batch.tasks.iter().flat_map(|task| homes_in(&task.key, &task.records)).collect();
        Ok((batch, (decoded, options.project.clone(), homes, strays, reply)))
    })
    .await?;
    settle(state, project, homes, strays).await.map_err(|error| match ApiError::from(error) {
        ApiError { code: Code::Internal, message, .. } => ApiError::new(Code::Unavailable, message),
        refusal => refusal,
    })?;
    Ok((decoded, reply, excess))
}

/// Requests that are `held_to` one project have a part of the room to themselves, and find only that project's tasks.
async fn settle(
    state: &AppState,
    held_to: Option<Project>,
    mut homes: Vec<Home>,
    strays: Vec<TaskRecords>,
) -> Result<(), StoreError> {
    let (documents, redactors) = (state.documents(), state.redactors());
    let _turn = futures::future::OptionFuture::from(state.waiting_room.turn.as_ref().map(Mutex::lock)).await;
    documents.poll().await?;
    let room = state.waiting_room.room.refresh().await?;
    if room.is_empty() && strays.is_empty() {
        return Ok(());
    }
    let anchors = strays.iter().map(|stray| stray.key.task_id.clone()).collect();
    homes.extend(stored_homes(state, &held_to.clone().into(), anchors).await?);
    let now = Timestamp::now();
    let Moves { placed, released, parked } =
        room.plan(&held_to, homes, strays, now, |records| redactors.records(held_to.as_ref(), records))?;
    let placed = redactors.batch(Batch { tasks: placed, ..Batch::default() });
    state.store.append(EncodedBatch::new(placed, now)).await?;
    for key in released {
        documents.delete(STRAYS, &key).await?;
    }
    for waiting in parked {
        documents.put(STRAYS, &waiting.key(), &waiting).await?;
    }
    Ok(())
}

/// Looks for the anchor of each stray soon after it began to wait, and a last time when it is overdue.
pub(crate) async fn look_again(state: AppState) -> ApiResult<()> {
    state.shutdown.run_until_cancelled(keep_looking(&state)).await.unwrap_or(Ok(()))
}

async fn keep_looking(state: &AppState) -> ApiResult<()> {
    let (mirror, mut looked_for) = (&state.waiting_room.room, Arc::<Room>::default());
    loop {
        let earlier = mirror.refresh().await?;
        tokio::time::sleep(SECOND_LOOK_AFTER).await;
        let (room, now) = (mirror.refresh().await?, Timestamp::now());
        let due =
            room.iter().filter(|(key, waiting)| waiting.is_overdue(now) || earlier.has(key) && !looked_for.has(key));
        let due = due.map(|(_, waiting)| (waiting.held_to.clone(), waiting.clone())).into_group_map();
        for (held_to, due) in due {
            let anchors = due.iter().map(|waiting| waiting.anchor.clone()).unique().collect();
            let mut homes =
                due.iter().filter(|waiting| waiting.is_overdue(now)).map(|late| late.own_task()).collect_vec();
            homes.extend(stored_homes(state, &held_to.clone().into(), anchors).await?);
            settle(state, held_to, homes, Vec::new()).await?;
        }
        looked_for = earlier;
    }
}

/// Drops the strays that a project sent.
pub(crate) async fn forget_project(state: &AppState, project: &Project) -> Result<(), StoreError> {
    let room = state.waiting_room.room.refresh().await?;
    let keys = room.iter().filter(|(_, waiting)| waiting.project == *project).map(|(key, _)| key.clone()).collect_vec();
    for key in keys {
        state.documents().delete(STRAYS, &key).await?;
    }
    Ok(())
}

/// Tasks are found by an index and steps by a scan, so tasks are tried first.
async fn stored_homes(state: &AppState, scope: &Scope, anchors: Vec<TaskId>) -> Result<Vec<Home>, StoreError> {
    if anchors.is_empty() {
        return Ok(Vec::new());
    }
    let reader = state.read().await?;
    let (mut homes, mut step_ids) = (Vec::new(), Vec::new());
    for anchor in anchors {
        match reader.find(scope, &anchor).await?.pop() {
            Some(key) => homes.push((anchor.0, key)),
            None => step_ids.push(StepId(anchor.0)),
        }
    }
    if !step_ids.is_empty() {
        homes.extend(reader.find_steps(scope, &step_ids).await?.into_iter().map(|(step_id, key)| (step_id.0, key)));
    }
    Ok(homes)
}
