//! Setting judges up, and seeing how they fare.

use axum::extract::State;
use axum::http::StatusCode;
use serde::Serialize;
use utoipa::ToSchema;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;
use wakeline_model::{Project, Timestamp};
use wakeline_store::filter;
use wakeline_store::query::Scope;

use super::config::Judge;
use super::status::Status;
use super::{JudgeId, Stored, spend};
use crate::AppState;
use crate::error::{ApiError, ApiResult, Code};
use crate::extract::{Json, Path};

pub(crate) fn routes() -> OpenApiRouter<AppState> {
    OpenApiRouter::new().routes(routes!(list_judges)).routes(routes!(get_judge, put_judge, delete_judge))
}

#[derive(Serialize, ToSchema)]
struct JudgeInfo {
    name: String,
    judge: Judge,
    has_api_key: bool,
    /// If its model has no price, calls count against the cap at $15 and $75 per million tokens in and out.
    priced: bool,
    status: Status,
}

impl JudgeInfo {
    fn new(state: &AppState, Stored { config, mut status }: Stored) -> Self {
        status.turn_day(Timestamp::now());
        let priced = spend::has_price(state, &config);
        Self { name: config.id.name, judge: config.judge, has_api_key: config.api_key.is_some(), priced, status }
    }
}

fn no_judge(id: &JudgeId) -> ApiError {
    ApiError::new(Code::NotFound, format!("project {} has no judge {}", id.project, id.name))
}

/// List a project's judges
#[utoipa::path(get, path = "/api/v1/projects/{project}/judges", tag = "judges", params(("project" = String, Path)),
    responses((status = OK, body = Vec<JudgeInfo>)))]
async fn list_judges(State(state): State<AppState>, Path(project): Path<Project>) -> ApiResult<Json<Vec<JudgeInfo>>> {
    let judges = super::within(&state, &Scope::One(project)).await?;
    Ok(Json(judges.into_iter().map(|judge| JudgeInfo::new(&state, judge)).collect()))
}

/// Get a judge with its spend, counts and last errors
#[utoipa::path(get, path = "/api/v1/projects/{project}/judges/{name}", tag = "judges",
    params(("project" = String, Path), ("name" = String, Path)),
    responses((status = OK, body = JudgeInfo), (status = "4XX", body = ApiError)))]
async fn get_judge(State(state): State<AppState>, Path(id): Path<JudgeId>) -> ApiResult<Json<JudgeInfo>> {
    let judge = id.get(&state).await?;
    Ok(Json(JudgeInfo::new(&state, judge.ok_or_else(|| no_judge(&id))?)))
}

/// Create or replace a judge
///
/// From then on, the content of the chosen tasks is sent to `url`.
#[utoipa::path(put, path = "/api/v1/projects/{project}/judges/{name}", tag = "judges",
    params(("project" = String, Path), ("name" = String, Path)), request_body = Judge,
    responses((status = OK, body = JudgeInfo), (status = "4XX", body = ApiError)))]
async fn put_judge(
    State(state): State<AppState>,
    Path(id): Path<JudgeId>,
    Json(judge): Json<Judge>,
) -> ApiResult<Json<JudgeInfo>> {
    judge.check(&id.name).map_err(ApiError::bad_request)?;
    filter::parse(&judge.filter, &state.settings.all())?;
    Ok(Json(JudgeInfo::new(&state, super::put(&state, id, judge).await?)))
}

/// Delete a judge, and keep its scores
#[utoipa::path(delete, path = "/api/v1/projects/{project}/judges/{name}", tag = "judges",
    params(("project" = String, Path), ("name" = String, Path)),
    responses((status = NO_CONTENT), (status = "4XX", body = ApiError)))]
async fn delete_judge(State(state): State<AppState>, Path(id): Path<JudgeId>) -> ApiResult<StatusCode> {
    super::delete(&state, &id).await?.then_some(StatusCode::NO_CONTENT).ok_or_else(|| no_judge(&id))
}
