//! Alerts: rules that are checked on a clock, and the notices that they send.
//!
//! Requests write rules and channels. The [`checker`] turns rules into notices and the [`courier`]
//! delivers them; both write a project's [`ledger`]. All of it is in the settings database,
//! so whichever node runs the two goes on where the last one stopped.

mod cause;
mod channel;
mod checker;
mod courier;
mod decide;
mod figures;
mod ledger;
mod metric;
mod notice;
mod preview;
mod quotations;
mod routes;
mod rule;
mod send;
mod shelf;
mod wording;

use std::sync::OnceLock;
use std::time::Duration;

use reqwest::Url;
use wakeline_model::{Project, Timestamp};
use wakeline_store::StoreError;

use self::channel::Channel;
pub(crate) use self::quotations::{Quoting, unquote_expired};
pub(crate) use self::routes::routes;
pub(crate) use self::rule::Rule;
use self::shelf::{Id, Item, Stored};
use crate::AppState;

#[derive(Default)]
pub(crate) struct Alerts {
    /// Where people reach the web UI.
    public_url: OnceLock<Url>,
}

/// Checks every rule each `period`, and delivers notices, until the server shuts down.
/// Links lead to `own_url`, unless the server has a public one.
pub fn start(state: &AppState, period: Duration, own_url: Url) {
    state.alerts.public_url.get_or_init(|| state.access.options.public_url.clone().unwrap_or(own_url));
    state.run_on_one_node("alerts", move |state, lease| async move {
        tokio::join!(checker::run(&state, period), courier::run(state.clone(), lease));
        Ok(())
    });
}

/// A rule that still watches the same thing keeps its state, so setting it again repeats no notice.
pub(crate) async fn set_rule(state: &AppState, project: &Project, name: &str, rule: Rule) -> Result<(), StoreError> {
    let id = Id { project: project.clone(), name: name.into() };
    let replace = |old: &mut Option<Stored<Rule>>| {
        let same = old.take().filter(|old| old.item.watches_the_same_as(&rule));
        let set_at = same.map_or_else(Timestamp::now, |old| old.set_at);
        *old = Some(Stored { id: id.clone(), set_at, item: rule.clone() });
    };
    state.documents().update(Rule::KIND, &id.key(), replace).await
}

/// Removes a project's rules, channels and history, and sends nothing.
pub(crate) async fn forget(state: &AppState, project: &Project) -> Result<(), StoreError> {
    shelf::clear::<Rule>(state, project).await?;
    shelf::clear::<Channel>(state, project).await?;
    ledger::delete(state, project).await
}
