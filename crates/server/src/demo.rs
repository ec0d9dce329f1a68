//! Simulated agents for the project `demo`: a week of history, then live tasks.
//!
//! [`cast`] holds what the agents say and do, as data. [`player`] turns a script into OTLP spans, which
//! go through the same decoder as anyone's. A session is a pure function of its agent and its start, so
//! playing it again after a restart sends the same records and changes nothing.

mod cast;
mod conversation;
mod dialect;
mod facts;
mod history;
mod live;
mod player;
mod schedule;
mod script;
#[cfg(test)]
mod tests;
mod wire;

use std::collections::BTreeMap;

use wakeline_ingest::Options;
use wakeline_ingest::otlp::{self, Encoding};
use wakeline_model::{Limits, Project, ProjectSettings, Score, Timestamp};
use wakeline_store::{EncodedBatch, StoreError};

use crate::AppState;
use crate::alerts::{self, Rule};
use crate::error::{ApiResult, RETRY_AFTER};

/// The kind of the documents that say how far the simulation has got.
const PROGRESS: &str = "demo";

/// Returns once the project exists. Its tasks arrive in the background, until the server shuts down.
pub async fn start(state: &AppState) -> Result<(), StoreError> {
    if !state.settings.all().contains_key(&Project::DEMO) {
        let rules = serde_json::from_str::<BTreeMap<String, Rule>>(include_str!("demo/alerts.json"));
        for (name, rule) in rules.expect("the demo's alerts are valid") {
            alerts::set_rule(state, &Project::DEMO, &name, rule).await?;
        }
        state.settings.create(&Project::DEMO, settings(), &*state.store).await?;
    }
    state.run_on_one_node("demo", |state, _| async move {
        state.shutdown.run_until_cancelled(play(&state)).await.unwrap_or(Ok(()))
    });
    Ok(())
}

async fn play(state: &AppState) -> ApiResult<()> {
    let lanes = live::Lanes::load(state).await?;
    let history = history::History::load(state, lanes.played_until()).await?;
    futures::future::try_join(lanes.play(state, history.first_start), history.fill(state)).await.map(drop)
}

fn settings() -> ProjectSettings {
    ProjectSettings {
        limits: Limits { task_budget_usd: Some(0.25), llm_timeout_ms: None },
        ..ProjectSettings::default()
    }
}

/// What the simulated agents send at one time.
#[derive(Default)]
struct Delivery {
    /// An OTLP request. Two of them, one after the other, are one again.
    request: Vec<u8>,
    scores: Vec<Score>,
}

impl Delivery {
    /// Decodes it off the async threads, and stores it as if it had come at `received_at`.
    async fn send(
        state: &AppState,
        received_at: Timestamp,
        make: impl FnOnce() -> Self + Send + 'static,
    ) -> ApiResult<()> {
        let redactors = state.redactors();
        let decoding = tokio::task::spawn_blocking(move || {
            let (delivery, options) = (make(), Options { project: Some(Project::DEMO), now: received_at });
            let mut batch = otlp::traces(&delivery.request, Encoding::Protobuf, &options)?.batch;
            batch.scores.extend(delivery.scores);
            ApiResult::Ok(EncodedBatch::new(redactors.batch(batch), received_at))
        });
        let batch = decoding.await??;
        loop {
            match state.store.append(batch.clone()).await {
                Err(StoreError::Overloaded | StoreError::Unavailable { .. }) => tokio::time::sleep(RETRY_AFTER).await,
                stored => return Ok(stored?),
            }
        }
    }
}
