//! The questions about one task.

use std::time::Duration;

use axum::extract::State;
use axum::response::Response;
use futures::future::{try_join, try_join_all};
use serde::Deserialize;
use utoipa::IntoParams;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;
use wakeline_analysis::Trace;
use wakeline_analysis::explain::{self, CacheReport, ContextBill, InvalidRate, InventedTools, Peers, TaskDiff, Why};
use wakeline_model::{Outcome, Summary, Task, TaskKey};
use wakeline_store::query::{Aggregate, Field, Predicate, Scope, Selection, Sort, Statistic, TaskQuery, Top};
use wakeline_store::table::TaskColumn;
use wakeline_store::{Reader, conditions, filter};

use crate::AppState;
use crate::api::content::from_trace;
use crate::api::params::{ProjectParam, no_task};
use crate::error::{ApiError, ApiResult};
use crate::extract::{Path, Query, computed};

/// How many of an agent's tasks the similar ones are chosen from.
const CANDIDATES: usize = 300;
/// With fewer earlier tasks than this, later ones count too.
const ENOUGH_EARLIER: usize = 100;
/// How far to each side of a task its agent's invalid calls are counted.
const RATE_REACH: Duration = Duration::from_secs(15 * 24 * 3600);
const MAX_RATES: usize = 10;

pub(super) fn routes() -> OpenApiRouter<AppState> {
    OpenApiRouter::new()
        .routes(routes!(why_task))
        .routes(routes!(why_diff))
        .routes(routes!(why_context))
        .routes(routes!(why_cache))
        .routes(routes!(why_tools))
}

async fn summary(reader: &dyn Reader, key: &TaskKey) -> ApiResult<Summary> {
    reader.summary(key).await?.ok_or_else(|| no_task(&key.task_id))
}

/// The tasks of the same agent in the same project, and the term that says so.
fn same_agent(task: &Task) -> (Selection, String) {
    let agent = Field::from(TaskColumn::Agent);
    let same = task.agent.as_ref().map_or_else(|| !agent.clone().is_present(), |name| agent.clone().is(name));
    let filter = Predicate::all([conditions::is_agent(), same]);
    let selection = Selection { scope: Scope::One(task.project.clone()), filter, ..Selection::default() };
    (selection, filter::term("agent", task.agent.as_deref()))
}

/// Tasks from before it come first, so that the answer stays the same as more arrive.
async fn peers(reader: &dyn Reader, task: &Task) -> ApiResult<Peers> {
    let (selection, term) = same_agent(task);
    let completed = selection.and(conditions::outcome_in(&[Outcome::Completed]));
    let earlier = Selection { to: Some(task.started_at), ..completed.clone() };
    let mut candidates = reader.tasks(TaskQuery::newest(earlier, CANDIDATES)).await?.tasks;
    if candidates.len() < ENOUGH_EARLIER {
        let later =
            TaskQuery::newest(Selection { from: Some(task.started_at), ..completed }, CANDIDATES - candidates.len());
        let sort = Sort { descending: false, ..Sort::default() };
        candidates.extend(reader.tasks(TaskQuery { sort, ..later }).await?.tasks);
    }
    Ok(Peers::choose(task, candidates, format!("{term} outcome:completed")))
}

/// Explain a task's time, steps and cost against similar tasks
#[utoipa::path(get, path = "/api/v1/tasks/{task_id}/why", tag = "why", params(("task_id" = String, Path), ProjectParam),
    responses((status = OK, body = Why), (status = "4XX", body = ApiError)))]
async fn why_task(
    State(state): State<AppState>,
    Path(task_id): Path<String>,
    Query(project): Query<ProjectParam>,
) -> ApiResult<Response> {
    let (reader, key) = project.task(&state, &task_id).await?;
    let this = summary(&*reader, &key).await?;
    let peers = peers(&*reader, &this.task).await?;
    let typical = try_join_all(peers.typical_keys().iter().map(|key| summary(&*reader, key))).await?;
    let rules = state.settings.rules();
    computed(move || Ok(explain::explain_task(&this, &peers, &typical, rules.rules(&key.project)))).await
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct OtherParam {
    /// The id of the task to line it up with. Without it, a typical similar task.
    other: Option<String>,
}

/// Line a task up with another, call by call
#[utoipa::path(get, path = "/api/v1/tasks/{task_id}/why/diff", tag = "why",
    params(("task_id" = String, Path), OtherParam, ProjectParam),
    responses((status = OK, body = TaskDiff), (status = "4XX", body = ApiError)))]
async fn why_diff(
    State(state): State<AppState>,
    Path(task_id): Path<String>,
    Query(OtherParam { other }): Query<OtherParam>,
    Query(project): Query<ProjectParam>,
) -> ApiResult<Response> {
    let (reader, key) = project.task(&state, &task_id).await?;
    let other_key = match other.filter(|id| !id.is_empty()) {
        Some(id) => Some(project.find(&*reader, &id).await?.ok_or_else(|| no_task(&id))?),
        None => peers(&*reader, &summary(&*reader, &key).await?.task).await?.most_typical(),
    };
    let other = match other_key {
        Some(key) => Some((reader.records(&key).await?, key)),
        None => None,
    };
    let (records, rules) = (reader.records(&key).await?, state.settings.rules());
    computed(move || {
        let other = other.as_ref().map(|(records, key)| Trace::new(key, records, rules.rules(&key.project)));
        Ok(explain::diff(&Trace::new(&key, &records, rules.rules(&key.project)), other.as_ref()))
    })
    .await
}

/// Estimate what fills each prompt, and what each tool result cost over the calls that carried it
#[utoipa::path(get, path = "/api/v1/tasks/{task_id}/why/context", tag = "why",
    params(("task_id" = String, Path), ProjectParam),
    responses((status = OK, body = ContextBill), (status = "4XX", body = ApiError)))]
async fn why_context(
    State(state): State<AppState>,
    Path(task_id): Path<String>,
    Query(project): Query<ProjectParam>,
) -> ApiResult<Response> {
    from_trace(&state, &project, &task_id, |trace, rules| Ok(explain::context_bill(trace, rules))).await
}

/// Find what broke the prompt cache, and what that cost
#[utoipa::path(get, path = "/api/v1/tasks/{task_id}/why/cache", tag = "why",
    params(("task_id" = String, Path), ProjectParam),
    responses((status = OK, body = CacheReport), (status = "4XX", body = ApiError)))]
async fn why_cache(
    State(state): State<AppState>,
    Path(task_id): Path<String>,
    Query(project): Query<ProjectParam>,
) -> ApiResult<Response> {
    from_trace(&state, &project, &task_id, |trace, rules| Ok(explain::cache_report(trace, rules))).await
}

/// Explain a task's calls to tools that do not exist
#[utoipa::path(get, path = "/api/v1/tasks/{task_id}/why/tools", tag = "why",
    params(("task_id" = String, Path), ProjectParam),
    responses((status = OK, body = InventedTools), (status = "4XX", body = ApiError)))]
async fn why_tools(
    State(state): State<AppState>,
    Path(task_id): Path<String>,
    Query(project): Query<ProjectParam>,
) -> ApiResult<Response> {
    let (reader, key) = project.task(&state, &task_id).await?;
    let task = summary(&*reader, &key).await?.task;
    let (by_model, by_version) = try_join(
        invalid_rates(&*reader, &task, "model", TaskColumn::Models),
        invalid_rates(&*reader, &task, "version", TaskColumn::Version),
    )
    .await?;
    from_trace(&state, &project, &task_id, move |trace, _| Ok(explain::invented_tools(trace, by_model, by_version)))
        .await
}

async fn invalid_rates(
    reader: &dyn Reader,
    task: &Task,
    name: &str,
    column: TaskColumn,
) -> ApiResult<Vec<InvalidRate>> {
    let (selection, agent) = same_agent(task);
    let query = Aggregate {
        selection: Selection {
            from: Some(task.started_at - RATE_REACH),
            to: Some(task.started_at + RATE_REACH),
            ..selection
        },
        measures: [TaskColumn::InvalidToolCalls, TaskColumn::CheckedToolCalls]
            .map(|calls| Statistic::Sum(calls.into()).into())
            .into(),
        group_by: Some(column.into()),
        top: Some(Top { by: 1, groups: MAX_RATES }),
        ..Aggregate::default()
    };
    let rates = reader.aggregate(query).await?.groups.into_iter().filter_map(|group| {
        let [invalid_calls, checked_calls] = group.measured().map(|calls| calls.count());
        let label = group.label.filter(|_| checked_calls > 0.0)?;
        let filter = format!("{agent} {} invalid_tool_calls>0", filter::term(name, Some(&label)));
        Some(InvalidRate { label, invalid_calls, checked_calls, rate: invalid_calls / checked_calls, filter })
    });
    Ok(rates.collect())
}
