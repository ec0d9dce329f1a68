//! Users' own SQL.

use axum::extract::State;
use serde::Deserialize;
use utoipa::ToSchema;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;
use wakeline_store::sql::{self, SqlAnswer, SqlLimits, SqlTable};

use super::params::ProjectParam;
use crate::AppState;
use crate::error::{ApiError, ApiResult};
use crate::extract::{Json, Query};
use crate::turns::Lane;

pub(super) fn routes() -> OpenApiRouter<AppState> {
    OpenApiRouter::new().routes(routes!(run_sql)).routes(routes!(sql_schema))
}

#[derive(Deserialize, ToSchema)]
struct SqlRequest {
    /// One read-only statement over `tasks`, `steps` and `scores`.
    sql: String,
    /// The same as the parameter of this name.
    project: Option<String>,
}

/// Run a read-only SQL query
#[utoipa::path(post, path = "/api/v1/sql", tag = "sql", params(ProjectParam), request_body = SqlRequest,
    responses((status = OK, body = SqlAnswer), (status = "4XX", body = ApiError)))]
async fn run_sql(
    State(state): State<AppState>,
    Query(param): Query<ProjectParam>,
    Json(request): Json<SqlRequest>,
) -> ApiResult<Json<SqlAnswer>> {
    let scope = ProjectParam { project: request.project.or(param.project) }.scope();
    let limits = SqlLimits { time: state.limits.query_time, ..SqlLimits::default() };
    let query = async { sql::run_apart(state.read().await?, scope, request.sql, limits).await };
    Ok(Json(state.in_turn(Lane::Sql, query).await??))
}

/// List the tables and their columns
#[utoipa::path(get, path = "/api/v1/sql/schema", tag = "sql", responses((status = OK, body = Vec<SqlTable>)))]
async fn sql_schema() -> Json<Vec<SqlTable>> {
    Json(sql::tables())
}
