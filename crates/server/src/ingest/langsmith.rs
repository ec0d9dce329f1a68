//! The part of LangSmith's API that its SDKs use for tracing and feedback.

use arrow::array::AsArray;
use axum::Router;
use axum::extract::{Request, State};
use axum::http::{StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use futures::TryStreamExt;
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;
use wakeline_ingest::{Decoded, IngestError, Options, WithStrays, langsmith};
use wakeline_model::{Batch, Project, Score, Timestamp};
use wakeline_store::StoreError;
use wakeline_store::query::{Hint, ScanColumns, Scope, TableScan, Test};
use wakeline_store::table::{Column, ScoreColumn};

use super::{Upload, strays};
use crate::AppState;
use crate::error::{ApiError, ApiResult, Code};
use crate::extract::{Json, Path, Query};
use crate::health::Visit;

/// The SDKs append these paths to their endpoint, which for a LangSmith of one's own ends in a prefix.
pub(super) fn routes() -> OpenApiRouter<AppState> {
    let routes = OpenApiRouter::new()
        .routes(routes!(langsmith_info))
        .routes(routes!(langsmith_multipart))
        .routes(routes!(langsmith_batch))
        .routes(routes!(langsmith_create_run))
        .routes(routes!(langsmith_update_run))
        .routes(routes!(langsmith_feedback))
        .routes(routes!(langsmith_change_feedback))
        .routes(routes!(langsmith_traces));
    let all = routes.clone().routes(routes!(langsmith_find_project));
    let undocumented = Router::new().nest("/api", all.clone().into()).nest("/api/v1", routes.into());
    all.merge(undocumented.into())
}

/// `/api/v1/sessions` lists Wakeline's own sessions, unless it is asked for a `name` as LangSmith's SDKs do.
pub(crate) async fn divert_project_lookup(request: Request, next: Next) -> Response {
    let is_shared_path = request.uri().path() == "/api/v1/sessions";
    match is_shared_path.then(|| axum::extract::Query::<ProjectName>::try_from_uri(request.uri())) {
        Some(Ok(query)) if query.name.is_some() => langsmith_find_project(Query(query.0)).await.into_response(),
        _ => next.run(request).await,
    }
}

/// Tell a LangSmith SDK how to send
///
/// Every LangSmith route is also served under `/api` and `/api/v1`.
#[utoipa::path(get, path = "/info", tag = "langsmith", responses((status = OK, body = Object)))]
async fn langsmith_info() -> Json<Value> {
    Json(json!({
        // The SDKs choose features by the version of LangSmith that they think they are talking to.
        "version": "0.16.0",
        "instance_flags": {"zstd_compression_enabled": true, "gzip_body_enabled": true},
        // The Python SDK's sender dies if any of these is missing.
        "batch_ingest_config": {
            "use_multipart_endpoint": true,
            "size_limit": 100,
            "size_limit_bytes": 20 << 20,
            "scale_up_qsize_trigger": 1000,
            "scale_up_nthreads_limit": 16,
            "scale_down_nempty_trigger": 4,
        },
    }))
}

/// All that was not rejected is stored.
#[derive(Serialize, ToSchema)]
#[schema(as = LangSmithAccepted)]
struct Accepted {
    /// How many runs and pieces of feedback were left out.
    rejected: u64,
    reasons: Vec<String>,
}

type Reply = ApiResult<(StatusCode, Json<Accepted>)>;

/// Take runs, attachments and feedback as multipart form data
#[utoipa::path(post, path = "/runs/multipart", tag = "langsmith", request_body(content_type = "multipart/form-data"),
    responses((status = ACCEPTED, body = Accepted), (status = "4XX", body = ApiError)))]
async fn langsmith_multipart(State(state): State<AppState>, upload: Upload) -> Reply {
    let content_type = upload.header(header::CONTENT_TYPE).unwrap_or_default().to_owned();
    accept(&state, upload, move |body, options| langsmith::multipart(body, &content_type, options)).await
}

/// Take new and changed runs
#[utoipa::path(post, path = "/runs/batch", tag = "langsmith", request_body = Object,
    responses((status = ACCEPTED, body = Accepted), (status = "4XX", body = ApiError)))]
async fn langsmith_batch(State(state): State<AppState>, upload: Upload) -> Reply {
    accept(&state, upload, langsmith::batch).await
}

/// Take one new run
#[utoipa::path(post, path = "/runs", tag = "langsmith", request_body = Object,
    responses((status = ACCEPTED, body = Accepted), (status = "4XX", body = ApiError)))]
async fn langsmith_create_run(State(state): State<AppState>, upload: Upload) -> Reply {
    accept(&state, upload, langsmith::create).await
}

/// Change a run, which need not have arrived yet
#[utoipa::path(patch, path = "/runs/{run_id}", tag = "langsmith", params(("run_id" = String, Path)), request_body = Object,
    responses((status = ACCEPTED, body = Accepted), (status = "4XX", body = ApiError)))]
async fn langsmith_update_run(State(state): State<AppState>, Path(run_id): Path<String>, upload: Upload) -> Reply {
    accept(&state, upload, move |body, options| langsmith::update(&run_id, body, options)).await
}

/// Score a run, which need not have arrived yet
#[utoipa::path(post, path = "/feedback", tag = "langsmith", request_body = Object,
    responses((status = OK, body = Accepted), (status = "4XX", body = ApiError)))]
async fn langsmith_feedback(State(state): State<AppState>, upload: Upload) -> ApiResult<Json<Accepted>> {
    Ok(accept(&state, upload, langsmith::feedback).await?.1)
}

/// Change a score of a run that has arrived
#[utoipa::path(patch, path = "/feedback/{feedback_id}", tag = "langsmith", params(("feedback_id" = String, Path)),
    request_body = Object, responses((status = OK, body = Accepted), (status = "4XX", body = ApiError)))]
async fn langsmith_change_feedback(
    State(state): State<AppState>,
    Path(feedback_id): Path<String>,
    upload: Upload,
) -> ApiResult<Json<Accepted>> {
    let scores = scores_with_id(&state, &feedback_id).await?;
    let change = move |body: &[u8], options: &Options| {
        let mut allowed =
            scores.into_iter().filter(|score| options.project.is_none() || options.project == score.project);
        let Some(score) = allowed.next() else { return Ok((Batch::default(), None)) };
        let Decoded { batch, rejected, reasons } = langsmith::change_feedback(score, body, options)?.decoded;
        Ok((batch, Some(Json(Accepted { rejected, reasons }))))
    };
    let missing = || ApiError::new(Code::NotFound, format!("there is no feedback {feedback_id}"));
    super::accept(&state, upload, change).await?.0.ok_or_else(missing)
}

async fn scores_with_id(state: &AppState, score_id: &str) -> Result<Vec<Score>, StoreError> {
    let columns = ScanColumns::Scores(ScoreColumn::ALL.to_vec());
    let hints = vec![Hint { column: ScoreColumn::ScoreId.name().into(), test: Test::OneOf(vec![score_id.into()]) }];
    let mut batches =
        state.read().await?.scan(TableScan { scope: Scope::default(), columns, hints, limit: None }).await?;
    let mut scores = Vec::new();
    while let Some(batch) = batches.try_next().await? {
        let ids = batch.column(ScoreColumn::ScoreId.index()).as_string::<i32>();
        for row in ids.iter().positions(|id| id == Some(score_id)) {
            scores.push(ScoreColumn::row(batch.columns(), row)?);
        }
    }
    Ok(scores)
}

/// Take OTLP traces where LangSmith's SDKs send them
///
/// The same as `/v1/traces`.
#[utoipa::path(post, path = "/otel/v1/traces", tag = "langsmith",
    request_body(content(("application/x-protobuf"), ("application/json"))), responses((status = OK)))]
async fn langsmith_traces(state: State<AppState>, request: Request) -> Response {
    super::otlp::export_traces(state, request).await
}

/// The protocol has no partial success, so a request is refused only if all of it was rejected.
async fn accept(
    state: &AppState,
    upload: Upload,
    decode: impl FnOnce(&[u8], &Options) -> Result<WithStrays, IngestError> + Send + 'static,
) -> Reply {
    let (mut decoded, took_nothing, excess) = strays::accept(state, upload, |body, options| {
        let sent = decode(body, options)?;
        let took_nothing = sent.strays.is_empty() && sent.decoded.batch == Default::default();
        Ok((sent, took_nothing))
    })
    .await?;
    excess.add_to(&mut decoded.rejected, &mut decoded.reasons);
    Visit::current().rejected(decoded.rejected, &decoded.reasons);
    if decoded.rejected > 0 && took_nothing {
        return Err(ApiError::bad_request(decoded.reasons.join("; ")));
    }
    Ok((StatusCode::ACCEPTED, Json(Accepted { rejected: decoded.rejected, reasons: decoded.reasons })))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct ProjectName {
    name: Option<String>,
    /// Past the first page there is nothing.
    #[serde(default)]
    offset: usize,
}

/// Give a project an id
///
/// The SDKs want one for feedback. A project needs no creating, so every name is found.
#[utoipa::path(get, path = "/sessions", tag = "langsmith", params(ProjectName), responses((status = OK, body = [Object])))]
async fn langsmith_find_project(Query(query): Query<ProjectName>) -> Json<Vec<Value>> {
    let name = query.name.unwrap_or_else(|| Project::DEFAULT.to_string());
    let project = json!({
        "id": langsmith::derived_uuid(name.as_bytes()),
        "tenant_id": langsmith::derived_uuid(b"wakeline"),
        "name": name,
        "reference_dataset_id": null,
        "start_time": Timestamp::default(),
    });
    Json(if query.offset == 0 { vec![project] } else { Vec::new() })
}
