//! Files of recorded traces.

use axum::extract::State;
use itertools::Itertools;
use serde::Deserialize;
use utoipa::IntoParams;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;
use wakeline_ingest::Options;
use wakeline_ingest::import::{self, Extent, Problem, Report};
use wakeline_model::Project;

use super::{Excess, Upload};
use crate::AppState;
use crate::error::{ApiError, ApiResult};
use crate::extract::{Json, Query};
use crate::health::Visit;

pub(super) fn routes() -> OpenApiRouter<AppState> {
    OpenApiRouter::new().routes(routes!(import_file))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct ImportParams {
    /// Overrides the project that the file names.
    project: Option<String>,
    /// Says that the body is a piece of a larger file, and on which of its lines it starts. A piece is not
    /// refused for holding nothing of use.
    first_line: Option<u64>,
    /// The step log is still being written, so its tasks run until they have been quiet for a while.
    #[serde(default)]
    live: bool,
}

/// Import a file
///
/// A step log, OTLP as JSON or protobuf, Jaeger or Tempo JSON, a list of spans, or an export of Langfuse or
/// LangSmith, plain or gzipped. Whatever can be read is stored, and importing it again changes nothing.
#[utoipa::path(post, path = "/api/v1/import", tag = "files", params(ImportParams),
    request_body(content_type = "application/octet-stream"),
    responses((status = OK, body = Report), (status = "4XX", body = ApiError)))]
async fn import_file(
    State(state): State<AppState>,
    Query(params): Query<ImportParams>,
    upload: Upload,
) -> ApiResult<Json<Report>> {
    let project = params.project.as_deref().filter(|name| !name.is_empty()).map(Project::from);
    let extent = Extent { first_line: params.first_line, live: params.live };
    let read = move |body: &[u8], options: &Options| {
        import::read(body, extent, &Options { project: options.project.clone().or(project), ..options.clone() })
    };
    let (mut report, Excess { step_ids, reasons }) = super::accept(&state, upload, read).await?;
    report.steps = report.steps.saturating_sub(step_ids.iter().unique().count() as u64);
    report.rejected += step_ids.len() as u64;
    report.problems.splice(..0, reasons.into_iter().map(|reason| Problem { line: None, reason }));
    Visit::current().rejected(report.rejected, report.problems.iter().map(ToString::to_string));
    Ok(Json(report))
}
