//! The ingest health of the projects that a caller may see.

use std::cmp::Reverse;

use axum::extract::State;
use serde::Serialize;
use utoipa::ToSchema;
use wakeline_model::Timestamp;
use wakeline_store::Damage;

use super::clients::Client;
use super::gaps::{Gap, gaps};
use super::sharing;
use crate::AppState;
use crate::api::params::SelectionParams;
use crate::error::{ApiError, ApiResult};
use crate::extract::{Json, Query};

#[derive(Serialize, ToSchema)]
pub(super) struct IngestHealth {
    /// From when `clients` counts: the start of this server, or of the first node of a cluster.
    since: Timestamp,
    /// The latest first.
    clients: Vec<Client>,
    /// Among the selected tasks.
    gaps: Vec<Gap>,
    /// Stored files that cannot be read. `gaps` leaves their tasks out.
    damage: Vec<Damage>,
}

/// See what each client sent, what was refused, and which calls have no cost
///
/// Requests that belong to no project are shown only to a caller who is not held to one.
#[utoipa::path(get, path = "/api/v1/ingest-health", tag = "server", params(SelectionParams),
    responses((status = OK, body = IngestHealth), (status = "4XX", body = ApiError)))]
pub(super) async fn ingest_health(
    State(state): State<AppState>,
    Query(params): Query<SelectionParams>,
) -> ApiResult<Json<IngestHealth>> {
    let selection = params.selection(&state.settings.all())?;
    let is_shown = |client: &&Client| {
        let is_asked_for = client.project.as_ref().is_none_or(|project| selection.scope.includes(project));
        is_asked_for && (state.project.is_none() || state.project == client.project)
    };
    let all = sharing::all_clients(&state).await?;
    let mut clients: Vec<_> = all.iter().filter(is_shown).cloned().collect();
    clients.sort_by_key(|client| Reverse(client.last_seen_at));
    let gaps = gaps(&*state.store.read_around_damage(Timestamp::now()).await?, &selection).await?;
    Ok(Json(IngestHealth { since: all.since, clients, gaps, damage: state.store.damage(&selection.scope) }))
}
