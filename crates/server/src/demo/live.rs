//! Keeps each agent at work, and sends every step as it starts and as it ends.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use itertools::Itertools;
use wakeline_model::Timestamp;
use wakeline_store::StoreError;

use super::cast::AGENTS;
use super::player::{self, Session};
use super::schedule::Cue;
use super::script::Agent;
use super::{Delivery, PROGRESS};
use crate::AppState;
use crate::error::ApiResult;

/// So that the first look at the dashboard finds tasks under way.
const HEAD_START: Duration = Duration::from_secs(5);
/// As an exporter does, it gathers what happens within this time into one request.
const BATCH_DELAY: Duration = Duration::from_millis(250);

/// When each agent began its latest live session, by its name.
pub(super) struct Lanes(BTreeMap<&'static str, Timestamp>);

impl Lanes {
    pub(super) async fn load(state: &AppState) -> Result<Self, StoreError> {
        let mut starts = BTreeMap::new();
        for agent in AGENTS {
            let start = state.documents().get(PROGRESS, agent.name).await?;
            starts.extend(start.map(|start: Timestamp| (agent.name, start)));
        }
        Ok(Self(starts))
    }

    pub(super) fn played_until(&self) -> Timestamp {
        self.0.values().copied().max().unwrap_or(Timestamp::MIN)
    }

    pub(super) async fn play(&self, state: &AppState, first_start: Timestamp) -> ApiResult<()> {
        let lanes = AGENTS.map(|agent| play_lane(state, agent, self.0.get(agent.name).copied(), first_start));
        futures::future::try_join_all(lanes).await.map(drop)
    }
}

/// Begins by finishing the session that the last shutdown interrupted.
async fn play_lane(
    state: &AppState,
    agent: &'static Agent,
    interrupted: Option<Timestamp>,
    first_start: Timestamp,
) -> ApiResult<()> {
    let mut start =
        interrupted.filter(|&start| start >= first_start - HEAD_START).unwrap_or(Timestamp::now() - HEAD_START);
    loop {
        state.documents().put(PROGRESS, agent.name, &start).await?;
        let session = player::play(Cue { agent, start }, first_start);
        let rested_at = session.ended_at + Duration::from_secs(agent.live_rest_seconds);
        perform(state, session.into()).await?;
        sleep_until(rested_at).await;
        start = rested_at.max(Timestamp::now() - HEAD_START);
    }
}

async fn perform(state: &AppState, session: Arc<Session>) -> ApiResult<()> {
    let of_spans = session.spans.iter().flat_map(|span| [span.started_at, span.ended_at]);
    let moments = of_spans.chain(session.scores.iter().map(|score| score.created_at)).sorted().collect_vec();
    let mut sent_until = Timestamp::MIN;
    while let Some(&next) = moments.iter().find(|&&moment| moment >= sent_until) {
        sleep_until(next + BATCH_DELAY).await;
        let due = sent_until..Timestamp::now().max(next + BATCH_DELAY);
        sent_until = due.end;
        let session = session.clone();
        Delivery::send(state, due.end.min(session.ended_at), move || {
            let spans = session.spans.iter().filter_map(|span| match due.contains(&span.ended_at) {
                true => Some(span.ended()),
                false => due.contains(&span.started_at).then(|| span.started()),
            });
            let scores = session.scores.iter().filter(|score| due.contains(&score.created_at));
            Delivery { request: session.request(spans), scores: scores.cloned().collect() }
        })
        .await?;
    }
    Ok(())
}

async fn sleep_until(moment: Timestamp) {
    tokio::time::sleep(Duration::from_secs_f64(moment.millis_since(Timestamp::now()).max(0.0) / 1000.0)).await;
}
