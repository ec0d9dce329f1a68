//! The part of Langfuse's API that its SDKs use for tracing and scores.

use std::collections::HashSet;

use axum::extract::State;
use axum::http::StatusCode;
use axum::response::Response;
use serde::Serialize;
use serde_json::{Value, json};
use utoipa::ToSchema;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;
use wakeline_ingest::langfuse::{self, Verdict};
use wakeline_model::{Project, Text};

use super::{Upload, strays};
use crate::AppState;
use crate::error::{ApiError, ApiResult};
use crate::extract::Json;
use crate::health::Visit;

pub(super) fn routes() -> OpenApiRouter<AppState> {
    OpenApiRouter::new()
        .routes(routes!(langfuse_ingestion))
        .routes(routes!(langfuse_traces))
        .routes(routes!(langfuse_scores))
        .routes(routes!(langfuse_projects))
        .routes(routes!(langfuse_media))
}

#[derive(Serialize, ToSchema)]
#[schema(as = LangfuseResults)]
struct Results {
    successes: Vec<EventResult>,
    errors: Vec<EventResult>,
}

#[derive(Serialize, ToSchema)]
#[schema(as = LangfuseEventResult)]
struct EventResult {
    id: Text,
    /// 201 or 400.
    status: u16,
    #[serde(skip_serializing_if = "Option::is_none")]
    message: Option<String>,
}

/// Take a batch of Langfuse events
#[utoipa::path(post, path = "/api/public/ingestion", tag = "langfuse", request_body = Object,
    responses((status = MULTI_STATUS, body = Results), (status = "4XX", body = ApiError)))]
async fn langfuse_ingestion(State(state): State<AppState>, upload: Upload) -> ApiResult<(StatusCode, Json<Results>)> {
    let (_, mut verdicts, excess) = strays::accept(&state, upload, langfuse::ingestion).await?;
    let left_out: HashSet<_> = excess.step_ids.iter().collect();
    for verdict in &mut verdicts {
        if verdict.step_id.as_ref().is_some_and(|step_id| left_out.contains(step_id)) {
            verdict.refusal = Some(excess.reasons.join("; "));
        }
    }
    let refusals = verdicts.iter().filter_map(|verdict| verdict.refusal.as_ref());
    Visit::current().rejected(refusals.clone().count() as u64, refusals);
    let result = |Verdict { event_id, refusal, .. }| {
        let status = if refusal.is_none() { StatusCode::CREATED } else { StatusCode::BAD_REQUEST };
        EventResult { id: event_id, status: status.as_u16(), message: refusal }
    };
    let (successes, errors) = verdicts.into_iter().map(result).partition(|result| result.message.is_none());
    Ok((StatusCode::MULTI_STATUS, Json(Results { successes, errors })))
}

/// Take OTLP traces where Langfuse's SDKs send them
///
/// The same as `/v1/traces`.
#[utoipa::path(post, path = "/api/public/otel/v1/traces", tag = "langfuse",
    request_body(content(("application/x-protobuf"), ("application/json"))), responses((status = OK)))]
async fn langfuse_traces(state: State<AppState>, request: axum::extract::Request) -> Response {
    super::otlp::export_traces(state, request).await
}

/// Take a Langfuse score, or a list of them
#[utoipa::path(post, path = "/api/public/scores", tag = "langfuse", request_body = Object, responses(
    (status = OK, description = "The id of the one score", body = Object),
    (status = ACCEPTED, description = "All of the list was taken", body = Object),
    (status = MULTI_STATUS, description = "Some of the list was rejected", body = Object),
    (status = "4XX", body = ApiError)))]
async fn langfuse_scores(State(state): State<AppState>, upload: Upload) -> ApiResult<(StatusCode, Json<Value>)> {
    let visit = Visit::current();
    let (status, reply) = super::accept(&state, upload, move |body, options| {
        let decoded = langfuse::scores(body, options)?;
        visit.rejected(decoded.rejected, &decoded.reasons);
        let errors: Vec<_> = decoded.reasons.iter().map(|reason| json!({"message": reason})).collect();
        let reply = match (body.trim_ascii_start().starts_with(b"["), decoded.batch.scores.as_slice()) {
            (false, [score]) => Ok((StatusCode::OK, json!({"id": score.score_id}))),
            (false, _) => Err(ApiError::bad_request(decoded.reasons.join("; "))),
            (true, _) if errors.is_empty() => Ok((StatusCode::ACCEPTED, json!({"message": "Accepted"}))),
            (true, taken) => Ok((
                StatusCode::MULTI_STATUS,
                json!({"accepted": taken.len(), "rejected": decoded.rejected, "errors": errors}),
            )),
        };
        Ok((decoded.batch, reply))
    })
    .await?
    .0?;
    Ok((status, Json(reply)))
}

/// Name the project of a Langfuse key
///
/// This is what `auth_check()` asks.
#[utoipa::path(get, path = "/api/public/projects", tag = "langfuse", responses((status = OK, body = Object)))]
async fn langfuse_projects(State(state): State<AppState>) -> Json<Value> {
    let project = state.project.unwrap_or(Project::DEFAULT);
    let organization = json!({"id": "wakeline", "name": "Wakeline"});
    Json(json!({"data": [{"id": project, "name": project, "organization": organization, "metadata": {}}]}))
}

/// Decline an upload of media
///
/// With no address to upload to, the SDKs move on quietly, and the trace keeps only their reference to the file.
#[utoipa::path(post, path = "/api/public/media", tag = "langfuse", responses((status = OK, body = Object)))]
async fn langfuse_media() -> Json<Value> {
    Json(json!({"uploadUrl": null, "mediaId": ""}))
}
