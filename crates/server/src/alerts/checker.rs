//! Checks every rule on a clock, and writes what it decides into the ledgers.

use std::time::Duration;

use itertools::Itertools;
use wakeline_model::{Project, Timestamp};
use wakeline_store::{Reader, Result};

use super::cause::{self, Inquiry, Lead};
use super::channel::Channel;
use super::decide::{Change, State};
use super::figures::Source;
use super::ledger::{self, Ledger, Reading, Readings, Status, Watch};
use super::notice::{Event, Notice};
use super::rule::Rule;
use super::shelf::{self, Item, Stored};
use super::wording;
use crate::AppState;
use crate::error::ApiResult;

pub(super) async fn run(state: &AppState, period: Duration) {
    let mut rules = state.documents().changes(&[Rule::KIND]);
    let checking = async {
        loop {
            if let Err(error) = check_all(state).await {
                tracing::error!("cannot check the alerts: {error}");
            }
            let _changed_or_due = tokio::time::timeout(period, rules.changed()).await;
        }
    };
    state.shutdown.run_until_cancelled(checking).await;
}

async fn check_all(state: &AppState) -> Result<()> {
    let rules = shelf::all::<Rule>(state).await?.into_iter().filter(|rule| rule.item.enabled);
    let mut rules = rules.into_group_map_by(|rule| rule.id.project.clone());
    let mut ledgers = ledger::all(state).await?;
    for (project, _) in ledgers.iter().filter(|(_, ledger)| !ledger.watches.is_empty()) {
        rules.entry(project.clone()).or_default();
    }
    for (project, rules) in rules {
        let ledger = match ledgers.remove(&project) {
            Some(ledger) => ledger,
            None => ledger::create(state, &project).await?,
        };
        check_project(state, &project, &rules, ledger).await?;
    }
    Ok(())
}

async fn check_project(state: &AppState, project: &Project, rules: &[Stored<Rule>], before: Ledger) -> Result<()> {
    let now = Timestamp::now();
    let channels = shelf::of::<Channel>(state, project).await?.into_iter().map(|channel| channel.id.name).collect();
    let check = Check { state, reader: &*state.store.read(now).await?, channels, now };

    let mut watches = before.watches.clone();
    let is_outdated = |name: &String, watch: &mut Watch| {
        !rules.iter().any(|rule| rule.id.name == *name && rule.set_at == watch.state.since)
    };
    let withdrawn = watches.extract_if(.., is_outdated).flat_map(|(_, watch)| watch.open.into_values());
    let withdraw = |firing: Notice| firing.resolved("The rule was changed, switched off or deleted.".into(), None, now);
    let mut notices = withdrawn.map(withdraw).collect_vec();

    let mut readings = Readings::new();
    for rule in rules {
        let fresh = || Watch { state: State::new(rule.set_at), ..Watch::default() };
        let watch = watches.entry(rule.id.name.clone()).or_insert_with(fresh);
        let reading = check.rule(rule, watch, &mut notices).await.unwrap_or_else(|error| Reading {
            at: now,
            rule_set_at: rule.set_at,
            summary: format!("The check failed: {error}."),
            value: None,
            status: Status::Error,
        });
        readings.insert(rule.id.name.clone(), reading);
    }

    let update = |ledger: &mut Ledger| {
        // Otherwise another node has decided, or a deletion has changed what this check started from.
        let stands = ledger.watches == before.watches;
        if stands {
            ledger.watches = watches.clone();
            ledger.post(notices.clone());
        }
        if ledger.deletions != before.deletions {
            ledger.unquote(&(now..));
        }
        stands
    };
    if ledger::change(state, project, update).await? != Some(true) {
        return Ok(());
    }
    // Not its words, since no deletion reaches the log.
    for Notice { event, alert, value, .. } in &notices {
        tracing::info!(project = ?&**project, ?alert, ?event, value, "an alert changed");
    }
    ledger::put_readings(state, project, &readings).await
}

/// One look at one project.
struct Check<'a> {
    state: &'a AppState,
    reader: &'a dyn Reader,
    channels: Vec<String>,
    now: Timestamp,
}

impl Check<'_> {
    /// After an error, neither `watch` nor `notices` has changed.
    async fn rule(&self, stored: &Stored<Rule>, watch: &mut Watch, notices: &mut Vec<Notice>) -> ApiResult<Reading> {
        let (Stored { id, item: rule, .. }, now) = (stored, self.now);
        let settings = &self.state.settings.all();
        let source = Source { reader: self.reader, settings, selection: rule.selection(&id.project, settings)? };
        let figures = source.figures(&rule.condition, now).await?;
        let inquiry = Inquiry { source: &source, project: &id.project, filter: &rule.filter };

        for change in watch.state.decide(&figures, now) {
            match change {
                Change::Fired { subject, item } => {
                    // A notice without its cause is better than none.
                    let Lead { page, cause } = inquiry.lead(&figures, item, now).await.unwrap_or_else(|error| {
                        tracing::warn!("cannot find the cause of an alert: {error}");
                        Lead { page: cause::page(&["alerts"], &id.project, &[]), cause: None }
                    });
                    let notice = Notice::new(Event::Firing, &id.name, wording::fired(&figures, item, now), page, now);
                    let notice = Notice { cause, value: figures.value_of(item), ..notice }
                        .addressed_to(rule.channels.as_ref().unwrap_or(&self.channels).iter().unique());
                    watch.open.insert(subject, notice.clone());
                    notices.push(notice);
                }
                Change::Resolved { subject } => {
                    let summary = wording::resolved(&figures, &subject, now);
                    notices.extend(
                        watch.open.remove(&subject).map(|firing| firing.resolved(summary, figures.value(), now)),
                    );
                }
            }
        }
        let status = match (watch.open.is_empty(), figures.suffice()) {
            (false, _) => Status::Firing,
            (true, false) => Status::NoData,
            (true, true) => Status::Ok,
        };
        let summary = wording::standing(&figures, now);
        Ok(Reading { at: now, rule_set_at: stored.set_at, summary, value: figures.value(), status })
    }
}
