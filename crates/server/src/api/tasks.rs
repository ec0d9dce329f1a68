//! Lists of tasks, and one task's tree. Neither reads content.

use axum::extract::State;
use axum::response::Response;
use futures::{StreamExt, TryStreamExt};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;
use wakeline_model::search::Snippet;
use wakeline_model::{Finding, Project, Score, Step, Summary, Task, TaskId};
use wakeline_store::conditions::AllSettings;
use wakeline_store::query::{MAX_PAGE_TASKS, Predicate, Scope, Selection, Sort, TaskQuery};
use wakeline_store::{Damage, Reader, filter};

use super::params::{self, ProjectParam, SelectionParams};
use crate::AppState;
use crate::error::{ApiError, ApiResult};
use crate::extract::{Json, Path, Query, computed};

pub(super) fn routes() -> OpenApiRouter<AppState> {
    OpenApiRouter::new().routes(routes!(list_tasks)).routes(routes!(get_task))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct PageParams {
    /// A field that filters know, with `-` before it for the largest first. The default is `-started_at`.
    sort: Option<String>,
    /// 50 by default. A page never has more than 1000 tasks, whatever is asked.
    limit: Option<usize>,
    /// The `next_cursor` of the page before.
    cursor: Option<String>,
    /// Show where each task matches the search, which reads its content.
    #[serde(default)]
    snippets: bool,
}

#[derive(Serialize, ToSchema)]
struct TaskList {
    tasks: Vec<ListedTask>,
    /// Null on the last page.
    next_cursor: Option<String>,
    /// On all pages together.
    total: u64,
    /// A search for a phrase stops once the page is full. `total` is then the most that can match.
    total_is_upper_bound: bool,
}

#[derive(Serialize, ToSchema)]
struct ListedTask {
    #[serde(flatten)]
    task: Task,
    #[serde(skip_serializing_if = "Option::is_none")]
    snippet: Option<Snippet>,
}

/// List tasks
///
/// Traces with no LLM, tool, decision or agent step are listed only for a search, an `id:` or `-is:agent`.
#[utoipa::path(get, path = "/api/v1/tasks", tag = "tasks", params(SelectionParams, PageParams),
    responses((status = OK, body = TaskList), (status = "4XX", body = ApiError)))]
async fn list_tasks(
    State(state): State<AppState>,
    Query(params): Query<SelectionParams>,
    Query(page): Query<PageParams>,
) -> ApiResult<Json<TaskList>> {
    let settings = state.settings.all();
    let selection = params.selection(&settings)?;
    let selection = Selection { filter: filter::for_list(selection.filter), ..selection };
    let sort =
        page.sort.filter(|sort| !sort.is_empty()).map_or(Ok(Sort::default()), |sort| filter::sort(&sort, &settings));
    let query = TaskQuery {
        selection: selection.clone(),
        sort: sort.map_err(|cause| ApiError::bad_request(format!("cannot sort: {cause}")))?,
        limit: params::limit(page.limit.map(|limit| limit.min(MAX_PAGE_TASKS)), 50, MAX_PAGE_TASKS)?,
        after: page.cursor.filter(|cursor| !cursor.is_empty()).map(|cursor| cursor.parse()).transpose()?,
        may_overcount: true,
        needs_total: true,
    };
    let reader = state.read().await?;
    let found = reader.tasks(query).await?;

    let sought = if page.snippets { selection.filter } else { Predicate::TRUE };
    let listed = futures::stream::iter(found.tasks).map(async |task| {
        let snippet = snippet(&*reader, &task, &sought).await?;
        ApiResult::Ok(ListedTask { task: with_limits(task, &settings), snippet })
    });
    let tasks = listed.buffered(4).try_collect().await?;
    Ok(Json(TaskList {
        tasks,
        next_cursor: found.next.map(|cursor| cursor.to_string()),
        total: found.total,
        total_is_upper_bound: found.is_overcounted,
    }))
}

async fn snippet(reader: &dyn Reader, task: &Task, sought: &Predicate) -> ApiResult<Option<Snippet>> {
    let searches = sought.leaves().into_iter().filter_map(|leaf| match leaf {
        Predicate::Contains(search) => Some(search.clone()),
        _ => None,
    });
    let searches: Vec<_> = searches.collect();
    if searches.is_empty() {
        return Ok(None);
    }
    let records = reader.records(&task.key()).await?;
    Ok(tokio::task::spawn_blocking(move || searches.iter().find_map(|search| search.snippets(&records, 1).pop()))
        .await?)
}

/// Adds the findings that rest on the limits which the task's project has now.
pub(crate) fn with_limits(mut task: Task, settings: &AllSettings) -> Task {
    if let Some(settings) = settings.get(&task.project) {
        wakeline_analysis::apply_limits(&mut task, &settings.limits);
    }
    task
}

#[derive(Serialize, ToSchema)]
struct TaskDetail {
    task: Task,
    /// Every span, depth first.
    steps: Vec<StepRow>,
    findings: Vec<Finding>,
    /// Oldest first.
    scores: Vec<Score>,
    /// Files that cannot be read. If one of them has records of this task, it is shown without those.
    damage: Vec<Damage>,
}

/// A row of the `steps` table.
#[derive(Serialize, ToSchema)]
pub(super) struct StepRow {
    task_id: TaskId,
    project: Project,
    sample_weight: f64,
    #[serde(flatten)]
    step: Step,
}

impl StepRow {
    pub(super) fn new(task: &Task, step: Step) -> Self {
        Self { task_id: task.task_id.clone(), project: task.project.clone(), sample_weight: task.sample_weight, step }
    }
}

/// Get a task and its steps, without their content
#[utoipa::path(get, path = "/api/v1/tasks/{task_id}", tag = "tasks", params(("task_id" = String, Path), ProjectParam),
    responses((status = OK, body = TaskDetail), (status = "4XX", body = ApiError)))]
async fn get_task(
    State(state): State<AppState>,
    Path(task_id): Path<String>,
    Query(project): Query<ProjectParam>,
) -> ApiResult<Response> {
    let (reader, key) = project.task(&state, &task_id).await?;
    let Summary { task, steps } = reader.summary(&key).await?.ok_or_else(|| params::no_task(&task_id))?;
    let scores = reader.scores(&key).await?;
    let task = with_limits(task, &state.settings.all());
    let damage = state.store.damage(&Scope::One(key.project));
    computed(move || {
        let steps = steps.into_iter().map(|step| StepRow::new(&task, step)).collect();
        Ok(TaskDetail { findings: task.findings.clone(), task, steps, scores, damage })
    })
    .await
}
