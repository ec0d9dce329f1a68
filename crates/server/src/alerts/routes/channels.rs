//! Setting channels up, and seeing how they fare.

use axum::extract::State;
use axum::http::StatusCode;
use serde::Serialize;
use utoipa::ToSchema;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;
use wakeline_model::{Project, Timestamp};

use super::{admit, find};
use crate::AppState;
use crate::alerts::channel::{Channel, ChannelInput, ChannelKind};
use crate::alerts::ledger::{self, ChannelHealth, Ledger};
use crate::alerts::notice::{Event, Notice};
use crate::alerts::send::send;
use crate::alerts::shelf::{self, Id, Item, Stored};
use crate::alerts::{Rule, cause};
use crate::error::{ApiError, ApiResult};
use crate::extract::{Json, Path};

pub(super) fn routes() -> OpenApiRouter<AppState> {
    OpenApiRouter::new()
        .routes(routes!(list_channels))
        .routes(routes!(put_channel, delete_channel))
        .routes(routes!(test_channel))
}

#[derive(Serialize, ToSchema)]
struct ChannelInfo {
    name: String,
    kind: ChannelKind,
    /// The scheme, host and port of its address.
    origin: String,
    /// Notices that it has yet to take.
    waiting: usize,
    health: ChannelHealth,
}

impl ChannelInfo {
    fn new(channel: &Stored<Channel>, ledger: &Ledger) -> Self {
        Self {
            name: channel.id.name.clone(),
            kind: channel.item.kind(),
            origin: channel.item.origin(),
            waiting: ledger.notices.iter().filter(|notice| notice.waits_for(&channel.id.name)).count(),
            health: ledger.health(channel),
        }
    }
}

/// List a project's channels, and whether they are failing
#[utoipa::path(get, path = "/api/v1/projects/{project}/channels", tag = "alerts", params(("project" = String, Path)),
    responses((status = OK, body = Vec<ChannelInfo>)))]
async fn list_channels(
    State(state): State<AppState>,
    Path(project): Path<Project>,
) -> ApiResult<Json<Vec<ChannelInfo>>> {
    let (channels, ledger) = (shelf::of(&state, &project).await?, ledger::read(&state, &project).await?);
    Ok(Json(channels.iter().map(|channel| ChannelInfo::new(channel, &ledger)).collect()))
}

/// Create or change a channel
///
/// Notices that wait for it are tried again at once.
#[utoipa::path(put, path = "/api/v1/projects/{project}/channels/{name}", tag = "alerts",
    params(("project" = String, Path), ("name" = String, Path)), request_body = ChannelInput,
    responses((status = OK, body = ChannelInfo), (status = "4XX", body = ApiError)))]
async fn put_channel(
    State(state): State<AppState>,
    Path(id): Path<Id>,
    Json(input): Json<ChannelInput>,
) -> ApiResult<Json<ChannelInfo>> {
    admit::<Channel>(&state, &id).await?;
    let replace = |stored: &mut Option<Stored<Channel>>| -> ApiResult<_> {
        let item = Channel::new(input.clone(), stored.take().map(|old| old.item)).map_err(ApiError::bad_request)?;
        Ok(stored.insert(Stored { id: id.clone(), set_at: Timestamp::now(), item }).clone())
    };
    let channel = state.documents().try_update(Channel::KIND, &id.key(), replace).await?;
    Ok(Json(ChannelInfo::new(&channel, &ledger::read(&state, &channel.id.project).await?)))
}

/// Delete a channel that no rule names
#[utoipa::path(delete, path = "/api/v1/projects/{project}/channels/{name}", tag = "alerts",
    params(("project" = String, Path), ("name" = String, Path)),
    responses((status = NO_CONTENT), (status = "4XX", body = ApiError)))]
async fn delete_channel(State(state): State<AppState>, Path(id): Path<Id>) -> ApiResult<StatusCode> {
    find::<Channel>(&state, &id).await?;
    let rules = shelf::of::<Rule>(&state, &id.project).await?;
    if let Some(rule) = rules.iter().find(|rule| rule.item.channels.iter().flatten().any(|name| *name == id.name)) {
        return Err(ApiError::bad_request(format!(
            "the alert {} sends to this channel; change it first",
            rule.id.name
        )));
    }
    shelf::delete::<Channel>(&state, &id).await?;
    Ok(StatusCode::NO_CONTENT)
}

#[derive(Serialize, ToSchema)]
struct ChannelTest {
    delivered: bool,
    error: Option<String>,
}

/// Send a test notice, once, and wait for the outcome
#[utoipa::path(post, path = "/api/v1/projects/{project}/channels/{name}/test", tag = "alerts",
    params(("project" = String, Path), ("name" = String, Path)),
    responses((status = OK, body = ChannelTest), (status = "4XX", body = ApiError)))]
async fn test_channel(State(state): State<AppState>, Path(id): Path<Id>) -> ApiResult<Json<ChannelTest>> {
    let summary = format!("Alerts can reach the channel {}.", id.name);
    let notice =
        Notice::new(Event::Test, "Wakeline", summary, cause::page(&["alerts"], &id.project, &[]), Timestamp::now());
    let error = send(&state, &find(&state, &id).await?, &notice).await.err().map(|failure| failure.message);
    Ok(Json(ChannelTest { delivered: error.is_none(), error }))
}
