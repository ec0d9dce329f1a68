//! Delivers what waits in the ledgers. Each channel gets its notices in order, and waits for no other.

use std::collections::HashSet;
use std::time::Duration;

use itertools::Itertools;
use tokio::task::JoinSet;
use wakeline_model::Timestamp;
use wakeline_store::{Lease, Result};

use super::channel::Channel;
use super::ledger;
use super::notice::Notice;
use super::send::send;
use super::shelf::{self, Id, Item, Stored};
use crate::{AppState, http};

/// How long it rests when nothing is due and nobody calls.
const MAX_REST: Duration = Duration::from_secs(30);

struct Courier {
    state: AppState,
    lease: Lease,
    /// The channels that an attempt is under way for.
    busy: HashSet<Id>,
    attempts: JoinSet<Id>,
}

/// At shutdown it lets the notices that are on their way arrive, so that they need not be sent again.
pub(super) async fn run(state: AppState, lease: Lease) {
    let mut mail = state.documents().changes(&[ledger::LEDGERS, Channel::KIND]);
    let mut courier = Courier { state: state.clone(), lease, busy: HashSet::new(), attempts: JoinSet::new() };
    while !state.shutdown.is_cancelled() {
        let rest = courier.start_what_is_due().await.unwrap_or_else(|error| {
            tracing::error!("cannot read the alerts that wait to be sent: {error}");
            MAX_REST
        });
        tokio::select! {
            Some(Ok(channel)) = courier.attempts.join_next() => drop(courier.busy.remove(&channel)),
            () = mail.changed() => {}
            () = tokio::time::sleep(rest) => {}
            () = state.shutdown.cancelled() => {}
        }
    }
    while courier.attempts.join_next().await.is_some() {}
}

impl Courier {
    /// Gives the time until the next retry.
    async fn start_what_is_due(&mut self) -> Result<Duration> {
        let (state, now) = (&self.state, Timestamp::now());
        let mut rest = MAX_REST;
        for (project, ledger) in ledger::all(state).await? {
            if !ledger.notices.iter().flat_map(|notice| &notice.deliveries).any(|delivery| delivery.is_waiting()) {
                continue;
            }
            let channels = shelf::of::<Channel>(state, &project).await?;
            let names = channels.iter().map(|channel| channel.id.name.as_str()).collect_vec();
            let mut current = ledger.clone();
            current.expire(&names, now);
            if current != ledger {
                ledger::change(state, &project, |ledger| ledger.expire(&names, now)).await?;
            }
            for channel in channels {
                let health = current.health(&channel);
                let Some(notice) = current.notices.iter().find(|notice| notice.waits_for(&channel.id.name)) else {
                    continue;
                };
                if let Some(retry_at) = health.retry_at.filter(|retry_at| *retry_at > now) {
                    rest = rest.min(Duration::from_nanos(retry_at.nanos().abs_diff(now.nanos())));
                } else if !health.gone && self.busy.insert(channel.id.clone()) {
                    let attempt = attempt(state.clone(), channel, notice.clone(), health.error.is_some());
                    self.attempts.spawn(self.lease.clone().guard(attempt));
                }
            }
        }
        Ok(rest)
    }
}

async fn attempt(state: AppState, channel: Stored<Channel>, notice: Notice, was_failing: bool) -> Id {
    let Id { project, name } = &channel.id;
    let failure = send(&state, &channel, &notice).await.err();
    if let Some(failure) = failure.as_ref().filter(|_| !was_failing) {
        tracing::warn!(project = ?&**project, channel = ?name, "cannot deliver an alert: {}", failure.message);
    }
    // Until the outcome is on disk the notice still waits, so going on would send it again and again.
    for earlier_failures in 0.. {
        let record =
            |ledger: &mut ledger::Ledger| ledger.record(&channel, &notice.id, failure.clone(), Timestamp::now());
        let Err(error) = ledger::change(&state, project, record).await else { break };
        tracing::error!("cannot note the delivery of an alert: {error}");
        let pause = tokio::time::sleep(http::back_off(earlier_failures, None));
        if state.shutdown.run_until_cancelled(pause).await.is_none() {
            break;
        }
    }
    channel.id
}
