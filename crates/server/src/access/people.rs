//! The people who may sign in.

use axum::Extension;
use axum::extract::State;
use axum::http::StatusCode;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;
use wakeline_model::{Project, Timestamp};

use super::caller::{Caller, Role};
use super::directory::{Person, Proof};
use super::{check_name, check_role, password};
use crate::AppState;
use crate::api::projects;
use crate::error::{ApiError, ApiResult, Code};
use crate::extract::{Json, Path};

pub(super) fn routes() -> OpenApiRouter<AppState> {
    OpenApiRouter::new()
        .routes(routes!(list_users, create_user))
        .routes(routes!(change_user, remove_user))
        .routes(routes!(reset_password))
}

/// Names are the same whatever their letter case, as e-mail addresses are in practice. Only ASCII is folded, so
/// that no look-alike letter turns into another's name.
pub(super) fn normal(name: &str) -> String {
    name.trim().to_ascii_lowercase()
}

#[derive(Serialize, ToSchema)]
struct User {
    #[serde(flatten)]
    caller: Caller,
    created_at: Timestamp,
    signed_in_at: Option<Timestamp>,
}

impl User {
    fn new(name: &str, person: &Person) -> Self {
        Self { caller: person.as_caller(name), created_at: person.created_at, signed_in_at: person.signed_in_at }
    }
}

/// List the people who may sign in
#[utoipa::path(get, path = "/api/v1/users", tag = "access", responses((status = OK, body = Vec<User>)))]
async fn list_users(State(state): State<AppState>) -> Json<Vec<User>> {
    Json(state.access.directory().people.iter().map(|(name, person)| User::new(name, person)).collect())
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct NewUser {
    /// For single sign-on, the e-mail address that the identity provider knows.
    name: String,
    role: Role,
    /// The only project that they see. Without it, all.
    project: Option<Project>,
    /// Without it or `single_sign_on`, a one-time password is made.
    #[schema(write_only)]
    password: Option<String>,
    #[serde(default)]
    single_sign_on: bool,
}

#[derive(Serialize, ToSchema)]
struct UserWithPassword {
    user: User,
    /// Shown this once. It allows nothing but choosing another.
    one_time_password: Option<String>,
}

/// Add a person
///
/// The first one ends the open mode, and must be an admin of all projects.
#[utoipa::path(post, path = "/api/v1/users", tag = "access", request_body = NewUser,
    responses((status = OK, body = UserWithPassword), (status = "4XX", body = ApiError)))]
async fn create_user(
    State(state): State<AppState>,
    Extension(caller): Extension<Caller>,
    Json(new): Json<NewUser>,
) -> ApiResult<Json<UserWithPassword>> {
    let name = normal(&new.name);
    check_name("user", &name)?;
    check_role("user", new.role, Role::OF_PEOPLE)?;
    let (one_time_password, proof) = match (new.password, new.single_sign_on) {
        (Some(_), true) => return Err(ApiError::bad_request("give `password` or `single_sign_on`, not both")),
        (None, true) if state.access.options.oidc.is_none() => {
            return Err(ApiError::bad_request("single sign-on is off; start the server with --oidc-issuer"));
        }
        (None, true) => (None, Proof::SingleSignOn { subject: None }),
        (Some(chosen), false) => (None, password::chosen(chosen).await?),
        (None, false) => password::one_time().await.map(|(password, proof)| (Some(password), proof))?,
    };
    projects::ensure(&state, new.project.as_ref()).await?;
    let person = Person::new(new.role, new.project, proof, Timestamp::now());
    let adding = state.access.change(move |directory| {
        let user = User::new(&name, &person);
        match directory.people.insert(name.clone(), person.clone()) {
            Some(_) => Err(ApiError::new(Code::Conflict, format!("there is a user {name} already"))),
            None => Ok(user),
        }
    });
    let user = adding.await?;
    tracing::info!(by = caller.name, user = user.caller.name, role = %user.caller.role, "user added");
    Ok(Json(UserWithPassword { user, one_time_password }))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Grant {
    role: Role,
    /// The only project that they see, or null for all. It cannot be left out, so nobody gets all by mistake.
    #[serde(deserialize_with = "Option::deserialize")]
    #[schema(required)]
    project: Option<Project>,
}

/// Change a person's role and project, at once
#[utoipa::path(put, path = "/api/v1/users/{name}", tag = "access", params(("name" = String, Path)), request_body = Grant,
    responses((status = OK, body = User), (status = "4XX", body = ApiError)))]
async fn change_user(
    State(state): State<AppState>,
    Extension(caller): Extension<Caller>,
    Path(name): Path<String>,
    Json(grant): Json<Grant>,
) -> ApiResult<Json<User>> {
    check_role("user", grant.role, Role::OF_PEOPLE)?;
    projects::ensure(&state, grant.project.as_ref()).await?;
    let name = normal(&name);
    let changing = state.access.change(move |directory| {
        let person = directory.person(&name)?;
        (person.role, person.project) = (grant.role, grant.project.clone());
        Ok(User::new(&name, person))
    });
    let user = changing.await?;
    tracing::info!(by = caller.name, user = user.caller.name, role = %user.caller.role, "user changed");
    Ok(Json(user))
}

/// Remove a person, and end their sessions
#[utoipa::path(delete, path = "/api/v1/users/{name}", tag = "access", params(("name" = String, Path)),
    responses((status = NO_CONTENT), (status = "4XX", body = ApiError)))]
async fn remove_user(
    State(state): State<AppState>,
    Extension(caller): Extension<Caller>,
    Path(name): Path<String>,
) -> ApiResult<StatusCode> {
    let name = normal(&name);
    let removing = state.access.change(move |directory| {
        directory.person(&name)?;
        directory.people.remove(&name);
        directory.end_sessions(&name);
        Ok(name.clone())
    });
    let user = removing.await?;
    tracing::info!(by = caller.name, user, "user removed");
    Ok(StatusCode::NO_CONTENT)
}

/// Give a person a one-time password, and end their sessions
///
/// Someone who used single sign-on uses a password from then on.
#[utoipa::path(post, path = "/api/v1/users/{name}/password-reset", tag = "access", params(("name" = String, Path)),
    responses((status = OK, body = UserWithPassword), (status = "4XX", body = ApiError)))]
async fn reset_password(
    State(state): State<AppState>,
    Extension(caller): Extension<Caller>,
    Path(name): Path<String>,
) -> ApiResult<Json<UserWithPassword>> {
    let (name, (password, proof)) = (normal(&name), password::one_time().await?);
    let resetting = state.access.change(move |directory| {
        directory.set_proof(&name, proof.clone())?;
        Ok(User::new(&name, directory.person(&name)?))
    });
    let user = resetting.await?;
    tracing::info!(by = caller.name, user = user.caller.name, "password reset");
    Ok(Json(UserWithPassword { user, one_time_password: Some(password) }))
}
