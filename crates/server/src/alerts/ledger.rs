//! What a project's alerts have decided and sent.
//!
//! It is one document, so a rule's new state and the notices that come of it reach the disk together:
//! a crash can neither lose a notice nor make the rule fire again.

use std::collections::BTreeMap;
use std::ops::RangeBounds;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use wakeline_model::{Project, Timestamp};
use wakeline_store::Result;

use super::channel::Channel;
use super::decide::State;
use super::notice::{Delivery, Notice, Progress};
use super::send::{Blame, Failure};
use super::shelf::Stored;
use super::wording;
use crate::{AppState, http};

pub(super) const LEDGERS: &str = "alert_ledger";
/// Apart from the ledger, since they change with every check.
const READINGS: &str = "alert_readings";
const HISTORY: usize = 200;
/// Notices that still wait for a channel are kept beyond the history, up to this many.
const MAX_NOTICES: usize = 1000;
const MAX_WAIT: Duration = Duration::from_secs(3 * 24 * 3600);
const MAX_TRIES_OF_A_BAD_NOTICE: u32 = 3;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Ledger {
    /// By the rule's name.
    pub watches: BTreeMap<String, Watch>,
    /// Oldest first.
    pub notices: Vec<Notice>,
    channels: BTreeMap<String, ChannelHealth>,
    /// How often tasks have been deleted, by which a check knows that it may have seen some of them.
    pub deletions: u64,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Watch {
    pub state: State,
    /// The firing notice of each subject.
    pub open: BTreeMap<String, Notice>,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub(super) struct ChannelHealth {
    /// When the channel was last saved, which starts this afresh.
    pub since: Timestamp,
    pub last_delivered_at: Option<Timestamp>,
    /// Set while it is failing.
    pub error: Option<String>,
    pub failures_in_a_row: u32,
    pub retry_at: Option<Timestamp>,
    /// The receiver answered 410, so nothing is sent until the channel is saved again.
    pub gone: bool,
}

/// What the last check of a rule found.
#[derive(Clone, Serialize, Deserialize, ToSchema)]
#[schema(as = AlertReading)]
pub(super) struct Reading {
    pub at: Timestamp,
    /// Tells the versions of the rule apart.
    pub rule_set_at: Timestamp,
    pub summary: String,
    pub value: Option<f64>,
    pub status: Status,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = AlertStatus)]
pub(super) enum Status {
    Ok,
    Firing,
    /// There is nothing to measure, or less than `min_count`.
    NoData,
    /// The check itself failed.
    Error,
    /// It has not been checked since it was set.
    Unchecked,
    Disabled,
}

/// By the rule's name.
pub(super) type Readings = BTreeMap<String, Reading>;

impl Ledger {
    pub(super) fn post(&mut self, notices: Vec<Notice>) {
        self.notices.extend(notices);
        let mut left = self.notices.len();
        self.notices.retain(|notice| {
            left -= 1;
            left < HISTORY || (left < MAX_NOTICES && notice.deliveries.iter().any(Delivery::is_waiting))
        });
    }

    pub(super) fn health(&self, channel: &Stored<Channel>) -> ChannelHealth {
        let known = self.channels.get(&channel.id.name).filter(|health| health.since == channel.set_at);
        known.cloned().unwrap_or(ChannelHealth { since: channel.set_at, ..ChannelHealth::default() })
    }

    /// Gives up on what has waited too long, or for a channel that is not among `channels`.
    pub(super) fn expire(&mut self, channels: &[&str], now: Timestamp) {
        self.channels.retain(|name, _| channels.contains(&name.as_str()));
        for notice in &mut self.notices {
            for delivery in notice.deliveries.iter_mut().filter(|delivery| delivery.is_waiting()) {
                if !channels.contains(&delivery.channel.as_str()) {
                    (delivery.state, delivery.error) = (Progress::GivenUp, Some("the channel was deleted".into()));
                } else if notice.at + MAX_WAIT <= now {
                    delivery.state = Progress::GivenUp;
                    delivery.error.get_or_insert_with(|| "the channel was failing for three days".into());
                }
            }
        }
    }

    /// Takes all recorded text out of the notices that were made within `times`.
    pub(super) fn unquote(&mut self, times: &impl RangeBounds<Timestamp>) {
        let open = self.watches.values_mut().flat_map(|watch| watch.open.values_mut());
        for notice in self.notices.iter_mut().chain(open).filter(|notice| times.contains(&notice.at)) {
            (notice.summary, notice.cause) = (wording::unquoted(&notice.summary), None);
        }
    }

    /// Notes what came of one attempt.
    pub(super) fn record(
        &mut self,
        channel: &Stored<Channel>,
        notice_id: &str,
        failure: Option<Failure>,
        now: Timestamp,
    ) {
        let before = self.health(channel);
        let notice = self.notices.iter_mut().filter(|notice| notice.id == notice_id);
        let mut deliveries = notice.flat_map(|notice| &mut notice.deliveries);
        let Some(delivery) = deliveries.find(|delivery| delivery.channel == channel.id.name) else { return };
        delivery.attempts += 1;
        delivery.error = failure.as_ref().map(|failure| failure.message.clone());
        let health = match failure {
            None => {
                delivery.state = Progress::Delivered;
                ChannelHealth { since: before.since, last_delivered_at: Some(now), ..ChannelHealth::default() }
            }
            Some(Failure { message, blame, retry_after }) => {
                if blame == Blame::Notice && delivery.attempts >= MAX_TRIES_OF_A_BAD_NOTICE {
                    delivery.state = Progress::GivenUp;
                }
                let gone = blame == Blame::Gone;
                ChannelHealth {
                    error: Some(message),
                    failures_in_a_row: before.failures_in_a_row.saturating_add(1),
                    retry_at: (!gone).then(|| now + http::back_off(before.failures_in_a_row, retry_after)),
                    gone,
                    ..before
                }
            }
        };
        self.channels.insert(channel.id.name.clone(), health);
    }
}

pub(super) async fn read(state: &AppState, project: &Project) -> Result<Ledger> {
    Ok(state.documents().get(LEDGERS, project).await?.unwrap_or_default())
}

pub(super) async fn all(state: &AppState) -> Result<BTreeMap<Project, Ledger>> {
    let ledgers = state.documents().list(LEDGERS).await?;
    Ok(ledgers.into_iter().map(|(project, ledger)| (project.as_str().into(), ledger)).collect())
}

pub(super) async fn create(state: &AppState, project: &Project) -> Result<Ledger> {
    state
        .documents()
        .update(LEDGERS, project, |stored: &mut Option<Ledger>| stored.get_or_insert_default().clone())
        .await
}

/// Returns once the change is on disk. Gives `None` if there is no ledger, as after the project's deletion.
pub(super) async fn change<R>(
    state: &AppState,
    project: &Project,
    mut change: impl FnMut(&mut Ledger) -> R,
) -> Result<Option<R>> {
    state
        .documents()
        .update(LEDGERS, project, move |stored: &mut Option<Ledger>| stored.as_mut().map(&mut change))
        .await
}

pub(super) async fn readings(state: &AppState, project: &Project) -> Result<Readings> {
    Ok(state.documents().get(READINGS, project).await?.unwrap_or_default())
}

pub(super) async fn put_readings(state: &AppState, project: &Project, readings: &Readings) -> Result<()> {
    state.documents().put(READINGS, project, readings).await
}

pub(super) async fn delete(state: &AppState, project: &Project) -> Result<()> {
    state.documents().delete(LEDGERS, project).await?;
    state.documents().delete(READINGS, project).await.map(drop)
}

#[cfg(test)]
mod tests {
    use wakeline_model::testing::at_ms;

    use super::super::notice::Event;
    use super::*;

    fn notices(count: usize, channels: &[String]) -> Vec<Notice> {
        let notice = || Notice::new(Event::Firing, "errors", String::new(), String::new(), at_ms(0));
        std::iter::repeat_with(|| notice().addressed_to(channels)).take(count).collect()
    }

    #[test]
    fn the_history_is_bounded_and_drops_what_is_waiting_last() {
        let mut ledger = Ledger::default();
        ledger.post(notices(1, &["pager".into()]));
        ledger.post(notices(2 * HISTORY, &[]));
        assert!(ledger.notices.len() == HISTORY + 1 && ledger.notices[0].waits_for("pager"));
        ledger.post(notices(2 * MAX_NOTICES, &["pager".into()]));
        assert_eq!(ledger.notices.len(), MAX_NOTICES);
    }

    #[test]
    fn only_the_notices_of_the_given_times_lose_their_quotations() {
        let summary = format!("Task 7 of {} is looping.", wording::quoted("the “late” desk"));
        let notice = |ms| Notice::new(Event::Firing, "loops", summary.clone(), String::new(), at_ms(ms));
        let mut ledger = Ledger { notices: vec![notice(0), notice(1)], ..Ledger::default() };
        ledger.unquote(&(at_ms(1)..));
        assert_eq!([&ledger.notices[0].summary, &ledger.notices[1].summary], [&summary, "Task 7 of “…” is looping."]);
    }

    #[test]
    fn a_notice_waits_three_days_for_a_channel_that_exists() {
        let mut ledger = Ledger::default();
        ledger.post(notices(1, &["pager".into(), "deleted".into()]));
        ledger.expire(&["pager"], at_ms(-1) + MAX_WAIT);
        assert!(ledger.notices[0].waits_for("pager") && !ledger.notices[0].waits_for("deleted"));
        ledger.expire(&["pager"], at_ms(0) + MAX_WAIT);
        assert!(!ledger.notices[0].waits_for("pager"));
    }
}
