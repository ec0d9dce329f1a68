//! The one place where a request is let in or refused, before any handler runs or any body is read.
//!
//! A caller who belongs to one project is served by a copy of the routes whose state reaches no other.

use std::collections::HashMap;
use std::sync::Arc;

use axum::body::Body;
use axum::extract::{FromRequestParts, MatchedPath, RawPathParams, Request, State};
use axum::http::request::Parts;
use axum::http::{Extensions, header};
use axum::middleware::{Next, from_fn_with_state};
use axum::response::Response;
use axum::{Router, http};
use futures::StreamExt;
use parking_lot::Mutex;
use tokio_util::task::AbortOnDropHandle;
use tower::ServiceExt;
use wakeline_model::Project;
use wakeline_store::StoreError;

use super::caller::{Caller, Need};
use super::credential::Credential;
use super::policy;
use crate::error::{ApiError, ApiResult};
use crate::{AppState, ingest};

struct Door {
    state: AppState,
    routes: Router<AppState>,
    confined: Mutex<HashMap<Project, Router>>,
}

/// `routes`, each open only to the callers that the [`policy`] names.
pub(crate) fn protect(routes: Router<AppState>, state: &AppState) -> Router<AppState> {
    let door = Door { state: state.clone(), routes: routes.clone(), confined: Mutex::default() };
    routes.route_layer(from_fn_with_state(Arc::new(door), admit))
}

async fn admit(State(door): State<Arc<Door>>, request: Request, next: Next) -> Response {
    let (mut parts, body) = request.into_parts();
    let need = policy::need(&parts.method, parts.extensions.get().map_or("", MatchedPath::as_str));
    if need == Need::Nothing {
        return next.run(Request::from_parts(parts, body)).await;
    }
    let credential = Credential::of(&parts.headers);
    let caller = match door.decide(&mut parts, &credential, need).await {
        Ok(caller) => caller,
        Err(error) => return ingest::refusal::in_kind(&parts, error),
    };
    parts.extensions.insert(caller.clone());
    let request = Request::from_parts(parts, body);
    let response = match &caller.project {
        None => next.run(request).await,
        Some(project) => door.routes_of(project).oneshot(request).await.unwrap_or_else(|never| match never {}),
    };
    if response.headers().get(header::CONTENT_TYPE).is_none_or(|kind| kind != "text/event-stream") {
        return response;
    }
    // A feed has no end of its own, so it would outlast its key or its session. The watch is a task, since it
    // takes locks that every request needs, and the body is left where it stands once the client stops reading.
    let withdrawn = async move { door.state.access.withdrawn(&credential, &caller).await };
    let withdrawn = AbortOnDropHandle::new(tokio::spawn(withdrawn));
    response.map(|feed| Body::from_stream(feed.into_data_stream().take_until(withdrawn)))
}

impl Door {
    async fn decide(&self, parts: &mut Parts, credential: &Credential, need: Need) -> ApiResult<Caller> {
        let caller = self.state.access.identify(credential)?;
        caller.meets(need)?;
        if let Some(project) = &caller.project {
            confine(parts, project).await?;
        }
        Ok(caller)
    }

    fn routes_of(&self, project: &Project) -> Router {
        let make = || self.routes.clone().with_state(self.state.confined_to(project));
        self.confined.lock().entry(project.clone()).or_insert_with(make).clone()
    }
}

/// Makes the request name `project`, unless it names another.
async fn confine(parts: &mut Parts, project: &Project) -> ApiResult<()> {
    let in_path = RawPathParams::from_request_parts(parts, &()).await?;
    let (in_query, others): (Vec<_>, Vec<_>) = form_urlencoded::parse(parts.uri.query().unwrap_or_default().as_bytes())
        .partition(|(name, _)| name == "project");
    let in_path = in_path.iter().filter(|(name, _)| *name == "project").map(|(_, named)| named);
    let in_query = in_query.iter().map(|(_, named)| &**named).filter(|named| !named.is_empty());
    if in_path.chain(in_query).any(|named| named != &**project) {
        return Err(StoreError::OtherProject(project.clone()).into());
    }
    let query =
        form_urlencoded::Serializer::new(String::new()).extend_pairs(others).append_pair("project", project).finish();
    let uri = format!("{}?{query}", parts.uri.path()).parse();
    parts.uri = uri.map_err(|error: http::uri::InvalidUri| ApiError::bad_request(error.to_string()))?;
    // The request is routed once more, which would add to what the first routing noted here.
    parts.extensions = Extensions::new();
    Ok(())
}
