//! MCP over Streamable HTTP. There are no sessions: each request is let in on its own, and its tools call the API's
//! routes with that caller's state.

use std::sync::{Arc, LazyLock};

use axum::Router;
use axum::body::Body;
use axum::extract::{Request, State};
use axum::http::header::CONTENT_TYPE;
use axum::middleware::from_fn_with_state;
use axum::response::IntoResponse;
use axum::routing::post;
use reqwest::Url;
use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use tokio::runtime::Handle;
use tower::ServiceExt;
use utoipa_axum::router::OpenApiRouter;
use wakeline_answers::mcp::McpServer;
use wakeline_answers::{Api, Error};

use crate::api::params::ProjectParam;
use crate::extract::Query;
use crate::{AppState, api, turns};

pub(crate) fn routes() -> OpenApiRouter<AppState> {
    OpenApiRouter::new().route("/mcp", post(serve))
}

async fn serve(
    State(state): State<AppState>,
    Query(ProjectParam { project }): Query<ProjectParam>,
    request: Request,
) -> impl IntoResponse {
    let config = StreamableHttpServerConfig::default()
        .with_legacy_session_mode(false)
        .with_json_response(true)
        // Our own guard has checked `Host` and `Origin`, and it knows the server's public address.
        .disable_allowed_hosts();
    let server = McpServer { api: Arc::new(InProcess(state)), project: project.filter(|name| !name.is_empty()) };
    let sessions = Arc::new(NeverSessionManager::default());
    StreamableHttpService::new(move || Ok(server.clone()), sessions, config).handle(request).await
}

struct InProcess(AppState);

impl Api for InProcess {
    fn call(&self, request: &wakeline_answers::Request) -> wakeline_answers::Result<Vec<u8>> {
        static ROUTES: LazyLock<Router<AppState>> = LazyLock::new(|| api::routes().into());
        let url = request.url(Url::parse("http://localhost/api/v1").expect("it is a URL"));
        let head =
            Request::builder().method(request.method()).uri(url.as_str()).header(CONTENT_TYPE, "application/json");
        let request = head.body(request.body().map_or_else(Body::empty, |body| body.to_string().into()));
        let request = request.map_err(|error| Error::Invalid(error.to_string()))?;
        let _place = self.0.turns.tool_call().map_err(|error| Error::Unavailable(error.message))?;
        let routes = ROUTES.clone().route_layer(from_fn_with_state(self.0.clone(), turns::ration));
        Handle::current().block_on(async {
            let Ok(response) = routes.with_state(self.0.clone()).oneshot(request).await;
            let status = response.status();
            let body = axum::body::to_bytes(response.into_body(), usize::MAX).await;
            let body = body.map_err(|error| Error::Unavailable(error.to_string()))?;
            if status.is_success() { Ok(body.into()) } else { Err(Error::refusal(status.as_u16(), &url, &body)) }
        })
    }
}
