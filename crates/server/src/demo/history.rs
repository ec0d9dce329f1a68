//! Fills in the time for which the demo was not running, newest first.

use std::ops::Range;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use wakeline_model::Timestamp;
use wakeline_store::StoreError;

use super::schedule::{self, HOUR};
use super::{Delivery, PROGRESS, player};
use crate::AppState;
use crate::error::ApiResult;

const KEY: &str = "history";
const WEEK: Duration = HOUR.saturating_mul(7 * 24);
/// How much time is stored in one go.
const STRIDE: Duration = HOUR.saturating_mul(3);

#[derive(Serialize, Deserialize)]
pub(super) struct History {
    /// The agents' releases are dated from this.
    pub(super) first_start: Timestamp,
    last_start: Timestamp,
    /// Oldest first.
    missing: Vec<Range<Timestamp>>,
}

impl History {
    /// Notes the time since `played_until` as missing. After a week away, the story begins afresh.
    pub(super) async fn load(state: &AppState, played_until: Timestamp) -> Result<Self, StoreError> {
        let (documents, now) = (state.documents(), Timestamp::now());
        let known =
            documents.get::<Self>(PROGRESS, KEY).await?.filter(|known| known.last_start.max(played_until) > now - WEEK);
        let mut history = known.unwrap_or(Self { first_start: now, last_start: now - WEEK, missing: Vec::new() });
        history.missing.push(history.last_start.max(played_until)..now);
        history.last_start = now;
        documents.put(PROGRESS, KEY, &history).await?;
        Ok(history)
    }

    pub(super) async fn fill(mut self, state: &AppState) -> ApiResult<()> {
        let (first_start, now) = (self.first_start, self.last_start);
        while let Some(gap) = self.missing.pop() {
            let stretch = gap.start.max(gap.end - STRIDE)..gap.end;
            self.missing.extend(Some(gap.start..stretch.start).filter(|rest| !rest.is_empty()));
            Delivery::send(state, stretch.end, move || {
                let mut delivery = Delivery::default();
                let sessions = schedule::cues(stretch, now).map(|cue| player::play(cue, first_start));
                for session in sessions.filter(|session| session.ended_at <= now) {
                    delivery.request.extend(session.request(session.spans.iter().map(|span| span.ended())));
                    delivery.scores.extend(session.scores);
                }
                delivery
            })
            .await?;
            state.documents().put(PROGRESS, KEY, &self).await?;
        }
        state.store.tidy().await?;
        tracing::info!("the demo's history is complete");
        Ok(())
    }
}
