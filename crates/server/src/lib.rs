//! Wakeline's HTTP and gRPC routes.

mod access;
pub mod alerts;
mod api;
mod background;
mod data;
pub mod demo;
mod error;
mod extract;
mod guard;
mod health;
pub mod http;
mod ingest;
mod judges;
mod limits;
mod listener;
mod mcp;
mod redaction;
mod state;
#[cfg(test)]
mod tests;
mod tls;
mod turns;
mod web;

use std::time::Duration;

use axum::Router;
use axum::extract::State;
use axum::routing::get;
use tokio::net::TcpListener;
use tower_http::catch_panic::CatchPanicLayer;
use tower_http::timeout::RequestBodyTimeoutLayer;
use utoipa::OpenApi;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

pub use self::access::{AccessOptions, FirstAdmin, KEY_PREFIX, OidcOptions};
use self::error::{ApiError, ApiResult};
pub use self::guard::is_loopback;
pub use self::limits::Limits;
pub use self::state::AppState;
pub use self::tls::Tls;

/// How long requests in progress get to finish once the server is told to stop.
const MAX_DRAIN: Duration = Duration::from_secs(10);

#[derive(OpenApi)]
#[openapi(info(title = "Wakeline", description = "A flight recorder for AI agents."))]
struct Document;

/// Every route goes here, since these are the ones that [`access::protect`] covers.
fn routes() -> OpenApiRouter<AppState> {
    OpenApiRouter::with_openapi(Document::openapi())
        .routes(routes!(health))
        .route("/api/v1/openapi.json", get(async || axum::Json(openapi())))
        .merge(access::routes())
        .merge(ingest::routes())
        .merge(api::routes())
        .merge(judges::routes())
        .merge(alerts::routes())
        .merge(health::routes())
        .merge(redaction::routes())
        .merge(mcp::routes())
}

/// The OpenAPI document of every HTTP route.
pub fn openapi() -> utoipa::openapi::OpenApi {
    let mut document = routes().into_openapi();
    access::describe(&mut document);
    document
}

fn router(state: AppState) -> Router {
    let routes = Router::from(routes()).route_layer(axum::middleware::from_fn_with_state(state.clone(), turns::ration));
    access::protect(routes, &state)
        .fallback(web::serve)
        .layer(axum::middleware::from_fn(ingest::langsmith::divert_project_lookup))
        .layer(axum::middleware::from_fn_with_state(state.clone(), guard::keep_foreign_pages_out))
        .layer(axum::middleware::from_fn_with_state(state.clone(), background::catch_up_first))
        .layer(RequestBodyTimeoutLayer::new(state.limits.idle_time))
        .layer(CatchPanicLayer::new())
        .layer(axum::middleware::from_fn_with_state(state.clone(), health::watch))
        .with_state(state)
}

/// Serves every route on each of `listeners`, until `state.shutdown` is cancelled and requests have drained.
pub async fn serve(
    state: AppState,
    listeners: impl IntoIterator<Item = TcpListener>,
    tls: Option<Tls>,
) -> std::io::Result<()> {
    background::start(&state);
    let out_of_patience = async {
        state.shutdown.cancelled().await;
        tokio::time::sleep(MAX_DRAIN).await;
    };
    tokio::select! {
        drained = listener::serve(state.clone(), router(state.clone()), listeners, tls) => drained,
        () = out_of_patience => Ok(()),
    }
}

/// Check that the server can take and answer requests
#[utoipa::path(get, path = "/healthz", tag = "server", responses((status = OK, body = String),
    (status = SERVICE_UNAVAILABLE, description = "A node cannot reach one of its databases.", body = ApiError)))]
async fn health(State(state): State<AppState>) -> ApiResult<&'static str> {
    state.check_store().await?;
    Ok("ok\n")
}
