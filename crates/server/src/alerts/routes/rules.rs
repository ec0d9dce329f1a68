//! Setting rules, trying them on the past, and seeing what they have said.

use std::time::Duration;

use axum::extract::State;
use axum::http::StatusCode;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;
use wakeline_model::{Project, Timestamp};
use wakeline_store::metrics::Period;

use super::{admit, find};
use crate::AppState;
use crate::alerts::channel::Channel;
use crate::alerts::figures::Source;
use crate::alerts::ledger::{self, Reading, Status};
use crate::alerts::notice::Notice;
use crate::alerts::preview::{Preview, preview};
use crate::alerts::shelf::{self, Id, Stored};
use crate::alerts::{Rule, set_rule, wording};
use crate::api::params;
use crate::error::{ApiError, ApiResult};
use crate::extract::{Json, Path, Query};

const WEEK: Duration = Duration::from_secs(7 * 24 * 3600);

pub(super) fn routes() -> OpenApiRouter<AppState> {
    OpenApiRouter::new()
        .routes(routes!(list_alerts))
        .routes(routes!(get_alert, put_alert, delete_alert))
        .routes(routes!(preview_alert))
        .routes(routes!(alert_history))
}

#[derive(Serialize, ToSchema)]
struct AlertInfo {
    name: String,
    rule: Rule,
    /// When it fires, in words.
    description: String,
    status: Status,
    firing_since: Option<Timestamp>,
    /// Null until it has been checked as it now stands.
    last_check: Option<Reading>,
}

async fn describe(state: &AppState, project: &Project, rules: Vec<Stored<Rule>>) -> ApiResult<Vec<AlertInfo>> {
    let (ledger, mut readings) = (ledger::read(state, project).await?, ledger::readings(state, project).await?);
    let info = |Stored { id: Id { name, .. }, set_at, item: rule }: Stored<Rule>| {
        let watch = ledger.watches.get(&name).filter(|watch| watch.state.since == set_at);
        let firing_since = watch.and_then(|watch| watch.state.firing.values().min().copied());
        let last_check = readings.remove(&name).filter(|reading| reading.rule_set_at == set_at);
        let status = match &last_check {
            _ if !rule.enabled => Status::Disabled,
            _ if firing_since.is_some() => Status::Firing,
            Some(reading) => reading.status,
            None => Status::Unchecked,
        };
        AlertInfo { name, description: wording::condition(&rule.condition), rule, status, firing_since, last_check }
    };
    Ok(rules.into_iter().map(info).collect())
}

/// List a project's alert rules with their state
#[utoipa::path(get, path = "/api/v1/projects/{project}/alerts", tag = "alerts", params(("project" = String, Path)),
    responses((status = OK, body = Vec<AlertInfo>)))]
async fn list_alerts(State(state): State<AppState>, Path(project): Path<Project>) -> ApiResult<Json<Vec<AlertInfo>>> {
    describe(&state, &project, shelf::of(&state, &project).await?).await.map(Json)
}

/// Get an alert rule with its state
#[utoipa::path(get, path = "/api/v1/projects/{project}/alerts/{name}", tag = "alerts",
    params(("project" = String, Path), ("name" = String, Path)),
    responses((status = OK, body = AlertInfo), (status = "4XX", body = ApiError)))]
async fn get_alert(State(state): State<AppState>, Path(id): Path<Id>) -> ApiResult<Json<AlertInfo>> {
    Ok(Json(describe(&state, &id.project, vec![find(&state, &id).await?]).await?.remove(0)))
}

/// Create or replace an alert rule
///
/// A change to its condition or filter resolves what it was firing about, and it starts afresh.
#[utoipa::path(put, path = "/api/v1/projects/{project}/alerts/{name}", tag = "alerts",
    params(("project" = String, Path), ("name" = String, Path)), request_body = Rule,
    responses((status = OK, body = AlertInfo), (status = "4XX", body = ApiError)))]
async fn put_alert(
    State(state): State<AppState>,
    Path(id): Path<Id>,
    Json(rule): Json<Rule>,
) -> ApiResult<Json<AlertInfo>> {
    admit::<Rule>(&state, &id).await?;
    rule.check(&state.settings.all())?;
    let channels = shelf::of::<Channel>(&state, &id.project).await?;
    let is_unknown = |name: &&String| channels.iter().all(|channel| channel.id.name != **name);
    if let Some(unknown) = rule.channels.iter().flatten().find(is_unknown) {
        return Err(ApiError::bad_request(format!("project {} has no channel {unknown}", id.project)));
    }
    set_rule(&state, &id.project, &id.name, rule).await?;
    get_alert(State(state), Path(id)).await
}

/// Delete an alert rule, which resolves what it was firing about
#[utoipa::path(delete, path = "/api/v1/projects/{project}/alerts/{name}", tag = "alerts",
    params(("project" = String, Path), ("name" = String, Path)),
    responses((status = NO_CONTENT), (status = "4XX", body = ApiError)))]
async fn delete_alert(State(state): State<AppState>, Path(id): Path<Id>) -> ApiResult<StatusCode> {
    find::<Rule>(&state, &id).await?;
    shelf::delete::<Rule>(&state, &id).await?;
    Ok(StatusCode::NO_CONTENT)
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct PreviewRange {
    /// A week before `to` by default.
    from: Option<String>,
    /// Now by default.
    to: Option<String>,
}

/// See when a rule would have fired
///
/// Nothing is stored or sent.
#[utoipa::path(post, path = "/api/v1/projects/{project}/alert-preview", tag = "alerts",
    params(("project" = String, Path), PreviewRange), request_body = Rule,
    responses((status = OK, body = Preview), (status = "4XX", body = ApiError)))]
async fn preview_alert(
    State(state): State<AppState>,
    Path(project): Path<Project>,
    Query(range): Query<PreviewRange>,
    Json(rule): Json<Rule>,
) -> ApiResult<Json<Preview>> {
    let (settings, now) = (&state.settings.all(), Timestamp::now());
    rule.check(settings)?;
    let to = params::time("to", range.to.as_deref())?.map_or(now, |to| to.min(now));
    let from = params::time("from", range.from.as_deref())?.unwrap_or(to - WEEK);
    if from >= to {
        return Err(ApiError::bad_request("`from` must be before `to`, and in the past"));
    }
    let source = Source { reader: &*state.read().await?, settings, selection: rule.selection(&project, settings)? };
    preview(&source, &project, &rule.condition, Period { from, to }).await.map(Json)
}

/// List a project's latest notices, newest first, and what became of them
#[utoipa::path(get, path = "/api/v1/projects/{project}/alert-history", tag = "alerts",
    params(("project" = String, Path)), responses((status = OK, body = Vec<Notice>)))]
async fn alert_history(State(state): State<AppState>, Path(project): Path<Project>) -> ApiResult<Json<Vec<Notice>>> {
    Ok(Json(ledger::read(&state, &project).await?.notices.into_iter().rev().collect()))
}
