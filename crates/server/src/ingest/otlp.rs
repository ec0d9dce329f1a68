//! OTLP over HTTP, as protobuf or JSON.

use axum::extract::{FromRequest, Request, State};
use axum::http::header;
use axum::response::{IntoResponse, Response};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;
use wakeline_ingest::Decoded;
use wakeline_ingest::otlp::reply::{self, Signal};
use wakeline_ingest::otlp::{self, Encoding};

use super::{Upload, accept, refusal};
use crate::AppState;
use crate::error::{ApiError, ApiResult};
use crate::health::Visit;

pub(super) fn routes() -> OpenApiRouter<AppState> {
    OpenApiRouter::new().routes(routes!(export_traces)).routes(routes!(export_logs)).routes(routes!(export_metrics))
}

/// Record spans
#[utoipa::path(post, path = "/v1/traces", tag = "ingest",
    request_body(description = "An OTLP `ExportTraceServiceRequest`", content(("application/x-protobuf"), ("application/json"))),
    responses(
        (status = OK, description = "On disk. A partial success counts the spans that were rejected, and says why."),
        (status = "4XX", description = "A `google.rpc.Status` that names the cause."),
        (status = SERVICE_UNAVAILABLE, description = "Send it again after `Retry-After`.")))]
pub(super) async fn export_traces(State(state): State<AppState>, request: Request) -> Response {
    export_over_http(&state, Signal::Traces, request).await
}

/// Record GenAI content and evaluation events
#[utoipa::path(post, path = "/v1/logs", tag = "ingest",
    request_body(description = "An OTLP `ExportLogsServiceRequest`", content(("application/x-protobuf"), ("application/json"))),
    responses((status = OK, description = "On disk. Refusals are as for `/v1/traces`.")))]
async fn export_logs(State(state): State<AppState>, request: Request) -> Response {
    export_over_http(&state, Signal::Logs, request).await
}

/// Accept and drop OTLP metrics, since Wakeline derives its own from traces
#[utoipa::path(post, path = "/v1/metrics", tag = "ingest", responses((status = OK, description = "Dropped.")))]
async fn export_metrics(State(state): State<AppState>, request: Request) -> Response {
    export_over_http(&state, Signal::Metrics, request).await
}

/// Every reply is in the encoding of its request.
async fn export_over_http(state: &AppState, signal: Signal, request: Request) -> Response {
    let sent = Encoding::from_content_type(refusal::content_type(request.headers()));
    let encoding = *sent.as_ref().unwrap_or(&Encoding::Json);
    let exported = async { export(state, signal, sent?, Upload::from_request(request, state).await?).await };
    match exported.await {
        // The Rust SDK sends spans that have not ended only to a server that asks for them.
        Ok(body) => {
            ([("wakeline-open-spans", "1")], [(header::CONTENT_TYPE, encoding.content_type())], body).into_response()
        }
        Err::<_, ApiError>(error) => refusal::otlp(encoding, &error),
    }
}

/// Returns the encoded export response.
pub(super) async fn export(state: &AppState, signal: Signal, encoding: Encoding, upload: Upload) -> ApiResult<Vec<u8>> {
    let decode = match signal {
        Signal::Traces => otlp::traces,
        Signal::Logs => otlp::logs,
        Signal::Metrics => return Ok(reply::accepted(signal, encoding, 0, &[])),
    };
    let (Decoded { mut rejected, mut reasons, .. }, excess) = accept(state, upload, move |body, options| {
        let mut decoded = decode(body, encoding, options)?;
        Ok((std::mem::take(&mut decoded.batch), decoded))
    })
    .await?;
    excess.add_to(&mut rejected, &mut reasons);
    Visit::current().rejected(rejected, &reasons);
    Ok(reply::accepted(signal, encoding, rejected, &reasons))
}
