//! What was said in a task: prompts, replies, arguments, results and attributes.

use axum::extract::State;
use axum::response::Response;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;
use wakeline_analysis::{Rules, StepContent, Trace, Transcript};
use wakeline_model::search::Snippet;

use super::params::{self, ProjectParam};
use super::tasks::StepRow;
use crate::AppState;
use crate::error::{ApiError, ApiResult, Code};
use crate::extract::{Path, Query, computed};

const MAX_MATCHES: usize = 1000;

pub(super) fn routes() -> OpenApiRouter<AppState> {
    OpenApiRouter::new()
        .routes(routes!(get_step))
        .routes(routes!(get_transcript))
        .routes(routes!(get_previews))
        .routes(routes!(search_task))
}

/// Answers with a view of one whole task, which is given the rules of its project too.
pub(super) async fn from_trace<T: Serialize>(
    state: &AppState,
    project: &ProjectParam,
    task_id: &str,
    view: impl FnOnce(&Trace, &Rules) -> ApiResult<T> + Send + 'static,
) -> ApiResult<Response> {
    let (reader, key) = project.task(state, task_id).await?;
    let (records, rules) = (reader.records(&key).await?, state.settings.rules());
    computed(move || {
        let rules = rules.rules(&key.project);
        view(&Trace::new(&key, &records, rules), rules)
    })
    .await
}

#[derive(Serialize, ToSchema)]
struct StepDetail {
    #[serde(flatten)]
    step: StepRow,
    #[serde(flatten)]
    content: StepContent,
}

/// Get a step with its messages, input, output and attributes
#[utoipa::path(get, path = "/api/v1/tasks/{task_id}/steps/{step_id}", tag = "tasks",
    params(("task_id" = String, Path), ("step_id" = String, Path), ProjectParam),
    responses((status = OK, body = StepDetail), (status = "4XX", body = ApiError)))]
async fn get_step(
    State(state): State<AppState>,
    Path((task_id, step_id)): Path<(String, String)>,
    Query(project): Query<ProjectParam>,
) -> ApiResult<Response> {
    from_trace(&state, &project, &task_id, move |trace, _| {
        let steps = || trace.nodes().iter().map(|node| &node.step);
        let step = steps().find(|step| *step.step_id == *step_id);
        let step = step.or_else(|| steps().find(|step| step.step_id.eq_ignore_ascii_case(&step_id)));
        let detail = step.and_then(|step| {
            Some(StepDetail {
                content: trace.step_content(&step.step_id)?,
                step: StepRow::new(trace.task(), step.clone()),
            })
        });
        detail.ok_or_else(|| ApiError::new(Code::NotFound, format!("this task has no step {step_id}")))
    })
    .await
}

/// Get a task's conversation, with each message once
#[utoipa::path(get, path = "/api/v1/tasks/{task_id}/transcript", tag = "tasks",
    params(("task_id" = String, Path), ProjectParam),
    responses((status = OK, body = Transcript), (status = "4XX", body = ApiError)))]
async fn get_transcript(
    State(state): State<AppState>,
    Path(task_id): Path<String>,
    Query(project): Query<ProjectParam>,
) -> ApiResult<Response> {
    from_trace(&state, &project, &task_id, |trace, _| Ok(trace.transcript())).await
}

/// Get a line for each step, by its id: a tool's arguments, or what a model decided
#[utoipa::path(get, path = "/api/v1/tasks/{task_id}/previews", tag = "tasks",
    params(("task_id" = String, Path), ProjectParam),
    responses((status = OK, body = BTreeMap<String, String>), (status = "4XX", body = ApiError)))]
async fn get_previews(
    State(state): State<AppState>,
    Path(task_id): Path<String>,
    Query(project): Query<ProjectParam>,
) -> ApiResult<Response> {
    from_trace(&state, &project, &task_id, |trace, _| Ok(trace.previews())).await
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct SearchParam {
    /// Words or a "quoted phrase".
    search: String,
}

/// Find words within a task
///
/// Gives up to 1000 steps, earliest first. A text that later calls resend counts only where it first appears.
#[utoipa::path(get, path = "/api/v1/tasks/{task_id}/matches", tag = "tasks",
    params(("task_id" = String, Path), SearchParam, ProjectParam),
    responses((status = OK, body = Vec<Snippet>), (status = "4XX", body = ApiError)))]
async fn search_task(
    State(state): State<AppState>,
    Path(task_id): Path<String>,
    Query(SearchParam { search }): Query<SearchParam>,
    Query(project): Query<ProjectParam>,
) -> ApiResult<Response> {
    let search = params::search(&search)?;
    let (reader, key) = project.task(&state, &task_id).await?;
    let records = reader.records(&key).await?;
    computed(move || Ok(search.snippets(&records, MAX_MATCHES))).await
}
