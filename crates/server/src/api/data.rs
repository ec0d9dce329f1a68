//! Deletion, disk use and backup.

use axum::extract::State;
use axum::http::header;
use axum::response::{IntoResponse, Response};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;
use wakeline_model::Project;
use wakeline_store::Usage;
use wakeline_store::backup::Backup;
use wakeline_store::query::{Field, Predicate, Scope, Selection};
use wakeline_store::table::TaskColumn;

use super::download;
use super::params::{ProjectParam, SelectionParams};
use crate::error::{ApiError, ApiResult};
use crate::extract::{Json, Path, Query};
use crate::{AppState, data};

const MIN_DISK_BUDGET_BYTES: u64 = 1_000_000;

pub(super) fn routes() -> OpenApiRouter<AppState> {
    OpenApiRouter::new()
        .routes(routes!(delete_task))
        .routes(routes!(delete_tasks))
        .routes(routes!(delete_project))
        .routes(routes!(get_storage, put_storage))
        .routes(routes!(get_backup))
}

/// By the time of this answer, their bytes are in no file of the data folder.
#[derive(Serialize, ToSchema)]
struct Deleted {
    deleted_tasks: u64,
}

async fn delete(state: &AppState, selection: Selection) -> ApiResult<Json<Deleted>> {
    Ok(Json(Deleted { deleted_tasks: data::forget_tasks(state, selection).await? }))
}

/// Delete a task, with its steps, content and scores
#[utoipa::path(delete, path = "/api/v1/tasks/{task_id}", tag = "data", params(("task_id" = String, Path), ProjectParam),
    responses((status = OK, body = Deleted), (status = "4XX", body = ApiError)))]
async fn delete_task(
    State(state): State<AppState>,
    Path(task_id): Path<String>,
    Query(project): Query<ProjectParam>,
) -> ApiResult<Json<Deleted>> {
    let (_, key) = project.task(&state, &task_id).await?;
    let filter = Field::from(TaskColumn::TaskId).is(&key.task_id);
    delete(&state, Selection { scope: Scope::One(key.project), filter, ..Selection::default() }).await
}

/// Delete the tasks that a filter selects, such as `user:u-17`
///
/// Traces that are no agent's are included. A request with no `filter`, `search` or `to` is refused.
#[utoipa::path(delete, path = "/api/v1/tasks", tag = "data", params(SelectionParams),
    responses((status = OK, body = Deleted), (status = "4XX", body = ApiError)))]
async fn delete_tasks(
    State(state): State<AppState>,
    Query(params): Query<SelectionParams>,
) -> ApiResult<Json<Deleted>> {
    let selection = params.selection(&state.settings.all())?;
    if selection.filter == Predicate::TRUE && selection.to.is_none() {
        return Err(ApiError::bad_request(
            "this would delete every task; give a `filter` or a `to`, or delete the project",
        ));
    }
    delete(&state, selection).await
}

/// Delete a project, with its tasks, scores and settings
#[utoipa::path(delete, path = "/api/v1/projects/{project}", tag = "data", params(("project" = String, Path)),
    responses((status = OK, body = Deleted), (status = "4XX", body = ApiError)))]
async fn delete_project(State(state): State<AppState>, Path(project): Path<Project>) -> ApiResult<Json<Deleted>> {
    Ok(Json(Deleted { deleted_tasks: data::forget_project(&state, &project).await? }))
}

#[derive(Serialize, ToSchema)]
struct Storage {
    #[serde(flatten)]
    usage: Usage,
    #[serde(flatten)]
    settings: StorageSettings,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct StorageSettings {
    /// Past this size, the oldest tasks of all projects are deleted. Null keeps everything.
    disk_budget_bytes: Option<u64>,
}

/// See how much disk is in use, and the budget for it
#[utoipa::path(get, path = "/api/v1/storage", tag = "data", responses((status = OK, body = Storage)))]
async fn get_storage(State(state): State<AppState>) -> ApiResult<Json<Storage>> {
    let settings = StorageSettings { disk_budget_bytes: state.settings.disk_budget().await? };
    Ok(Json(Storage { usage: state.store.usage().await?, settings }))
}

/// Set the disk budget
#[utoipa::path(put, path = "/api/v1/storage", tag = "data", request_body = StorageSettings,
    responses((status = OK, body = Storage), (status = "4XX", body = ApiError)))]
async fn put_storage(State(state): State<AppState>, Json(settings): Json<StorageSettings>) -> ApiResult<Json<Storage>> {
    if settings.disk_budget_bytes.is_some_and(|bytes| bytes < MIN_DISK_BUDGET_BYTES) {
        return Err(ApiError::bad_request(format!(
            "`disk_budget_bytes` is in bytes, and must be at least {MIN_DISK_BUDGET_BYTES}"
        )));
    }
    state.settings.set_disk_budget(settings.disk_budget_bytes).await?;
    get_storage(State(state)).await
}

/// Download a backup of everything, as a tar archive for `wakeline restore`
#[utoipa::path(get, path = "/api/v1/backup", tag = "data",
    responses((status = OK, content_type = "application/x-tar", description = "All that was acknowledged before the request.")))]
async fn get_backup(State(state): State<AppState>) -> ApiResult<Response> {
    let backup = Backup::take(&*state.store, state.settings.documents()).await?;
    let body = download::written_by(state.shutdown, move |file| Ok(backup.write(file)?));
    let headers = [
        (header::CONTENT_TYPE, "application/x-tar"),
        (header::CONTENT_DISPOSITION, "attachment; filename=\"wakeline-backup.tar\""),
    ];
    Ok((headers, body).into_response())
}
