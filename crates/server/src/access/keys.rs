//! Creating, listing and revoking API keys. An admin of one project does so for that project alone.

use axum::Extension;
use axum::extract::State;
use axum::http::StatusCode;
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;
use wakeline_model::{Project, Timestamp};

use super::caller::{Caller, Role};
use super::credential::{self, Fingerprint};
use super::directory::Key;
use super::{FirstAdmin, check_name, check_role};
use crate::AppState;
use crate::api::projects;
use crate::error::{ApiError, ApiResult, Code};
use crate::extract::{Json, Path};

const MAX_KEYS: usize = 10_000;

pub(super) fn routes() -> OpenApiRouter<AppState> {
    OpenApiRouter::new().routes(routes!(list_keys, create_key)).routes(routes!(revoke_key))
}

/// List API keys, oldest first
#[utoipa::path(get, path = "/api/v1/keys", tag = "access", responses((status = OK, body = Vec<Key>)))]
async fn list_keys(State(state): State<AppState>, Extension(caller): Extension<Caller>) -> Json<Vec<Key>> {
    let directory = state.access.directory();
    let keys = directory.keys.values().filter(|key| caller.reaches(key.project.as_deref()));
    Json(keys.sorted_by_key(|key| key.created_at).cloned().collect())
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct NewKey {
    /// What it is for.
    name: String,
    role: Role,
    /// Created if need be. Without it, the caller's own project, or else `default`.
    project: Option<Project>,
    /// In place of `project`. Such a key's traces go to the project that their sender names.
    #[serde(default)]
    all_projects: bool,
}

#[derive(Serialize, ToSchema)]
struct CreatedKey {
    key: Key,
    /// Shown this once. Only its hash is stored.
    secret: String,
    /// The first key ends the open mode, so it comes with an account to sign in with.
    first_admin: Option<FirstAdmin>,
}

/// Create an API key
#[utoipa::path(post, path = "/api/v1/keys", tag = "access", request_body = NewKey,
    responses((status = OK, body = CreatedKey), (status = "4XX", body = ApiError)))]
async fn create_key(
    State(state): State<AppState>,
    Extension(caller): Extension<Caller>,
    Json(new): Json<NewKey>,
) -> ApiResult<Json<CreatedKey>> {
    check_name("key", &new.name)?;
    check_role("key", new.role, Role::OF_KEYS)?;
    let project = match (new.project, new.all_projects) {
        (Some(_), true) => return Err(ApiError::bad_request("give `project` or `all_projects`, not both")),
        (None, true) => None,
        (named, false) => Some(named.or(caller.project.clone()).unwrap_or(Project::DEFAULT)),
    };
    if !caller.reaches(project.as_deref()) {
        return Err(ApiError::new(Code::Forbidden, "an admin of one project may create keys for that project alone"));
    }
    projects::ensure(&state, project.as_ref()).await?;

    let first_admin = state.access.ensure_admin().await?;
    let (id, secret) = credential::new_key();
    let key =
        Key { id, name: new.name, role: new.role, project, created_at: Timestamp::now(), created_by: caller.name };
    let stored = (Fingerprint::of(&secret), key.clone());
    state
        .access
        .change(|directory| {
            if directory.keys.len() >= MAX_KEYS {
                return Err(ApiError::new(Code::Conflict, format!("there are {MAX_KEYS} keys; revoke some first")));
            }
            directory.keys.extend([stored.clone()]);
            Ok(())
        })
        .await?;
    tracing::info!(by = key.created_by, key = key.id, role = %key.role, project = key.project.as_deref(), "key created");
    Ok(Json(CreatedKey { key, secret, first_admin }))
}

/// Revoke an API key
///
/// Its next request is refused, and its live feeds end.
#[utoipa::path(delete, path = "/api/v1/keys/{key_id}", tag = "access", params(("key_id" = String, Path)),
    responses((status = NO_CONTENT), (status = "4XX", body = ApiError)))]
async fn revoke_key(
    State(state): State<AppState>,
    Extension(caller): Extension<Caller>,
    Path(id): Path<String>,
) -> ApiResult<StatusCode> {
    let by = caller.name.clone();
    let revoking = state.access.change(move |directory| {
        let revoked = directory.keys.extract_if(|_, key| key.id == id && caller.reaches(key.project.as_deref())).next();
        revoked.ok_or_else(|| ApiError::new(Code::NotFound, "there is no key with this id"))
    });
    let (_, key) = revoking.await?;
    tracing::info!(by, key = key.id, "key revoked");
    Ok(StatusCode::NO_CONTENT)
}
