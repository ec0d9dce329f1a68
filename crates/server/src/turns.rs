//! Bounds what reading can cost, so that ingest goes on: queries take turns and have a time limit, and
//! streams and unread answers have only so many places.

use std::sync::Arc;

use axum::body::{Body, HttpBody};
use axum::extract::{Query, Request, State};
use axum::http::{Method, Uri};
use axum::middleware::Next;
use axum::response::Response;
use bytes::Bytes;
use http_body_util::BodyExt;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::timeout;
use wakeline_store::query::Selection;

use crate::AppState;
use crate::api::params::SelectionParams;
use crate::error::{ApiError, ApiResult, Code};
use crate::limits::cores;

const MAX_FEEDS: usize = 500;
/// Each of these two holds a thread, of a pool that ingest needs too.
const MAX_DOWNLOADS: usize = 8;
const MAX_TOOL_CALLS: usize = 64;
const MAX_UNREAD_BYTES: usize = 256 << 20;
/// A smaller answer is bounded by the number of connections.
const LARGE_ANSWER_BYTES: usize = 64 << 10;

/// Each has turns of its own, so that slow queries of one kind hold up no other.
#[derive(Clone, Copy)]
pub(crate) enum Lane {
    Query,
    /// It may have to read the content of every task.
    Phrase,
    Sql,
    Feed,
}

impl Lane {
    pub(crate) fn or_phrase(self, selection: &Selection) -> Self {
        if selection.filter.has_phrase() { Self::Phrase } else { self }
    }
}

pub(crate) struct Turns {
    /// By [`Lane`].
    lanes: [Semaphore; 4],
    feeds: Arc<Semaphore>,
    downloads: Arc<Semaphore>,
    tool_calls: Arc<Semaphore>,
    unread_bytes: Arc<Semaphore>,
}

impl Default for Turns {
    fn default() -> Self {
        let [feeds, downloads, tool_calls, unread_bytes] =
            [MAX_FEEDS, MAX_DOWNLOADS, MAX_TOOL_CALLS, MAX_UNREAD_BYTES].map(|places| Arc::new(Semaphore::new(places)));
        let lanes = [cores().max(4), 2, 2, cores().div_ceil(2)].map(Semaphore::new);
        Self { lanes, feeds, downloads, tool_calls, unread_bytes }
    }
}

impl Turns {
    pub(crate) fn tool_call(&self) -> ApiResult<OwnedSemaphorePermit> {
        place(&self.tool_calls, MAX_TOOL_CALLS, "MCP calls")
    }
}

impl AppState {
    /// Runs `query` in its turn, and drops it at the time limit.
    pub(crate) async fn in_turn<T>(&self, lane: Lane, query: impl Future<Output = T>) -> ApiResult<T> {
        let limit = self.limits.query_time;
        let _turn = timeout(limit, self.turns.lanes[lane as usize].acquire()).await.map_err(|_| {
            ApiError::new(Code::Unavailable, format!("other queries kept this one waiting for {limit:?}; try again"))
        })?;
        let Ok(answer) = timeout(limit, query).await else {
            // A database that hangs is no fault of the query's.
            self.check_store().await?;
            let advice = "narrow it, as with a shorter period";
            return Err(ApiError::bad_request(format!("the query ran past the limit of {limit:?}; {advice}")));
        };
        Ok(answer)
    }
}

/// The layer around the routes. It lets whatever sends, changes or deletes go straight through.
pub(crate) async fn ration(State(state): State<AppState>, request: Request, next: Next) -> ApiResult<Response> {
    let (uri, turns) = (request.uri().clone(), &state.turns);
    let reads = [Method::GET, Method::HEAD].contains(request.method());
    let query = async |request, next: Next| state.in_turn(lane(&state, &uri), next.run(request)).await;
    let route = uri.path().strip_prefix("/api/v1").unwrap_or(if uri.path() == "/metrics" { "/metrics" } else { "" });
    match (reads, route.split('/').nth(1).unwrap_or_default()) {
        (true, "live") => Ok(holding(place(&turns.feeds, MAX_FEEDS, "live feeds")?, next.run(request).await)),
        (true, "backup") => Ok(holding(place(&turns.downloads, MAX_DOWNLOADS, "downloads")?, next.run(request).await)),
        (true, "export") => {
            Ok(holding(place(&turns.downloads, MAX_DOWNLOADS, "downloads")?, query(request, next).await?))
        }
        (true, "tasks" | "metrics" | "issues" | "sessions" | "filter" | "why" | "projects" | "ingest-health") => {
            counted_until_read(turns, query(request, next).await?).await
        }
        (_, "projects") if route.ends_with("/alert-preview") => query(request, next).await,
        // Its handler takes a turn once it has the statement.
        (_, "sql") => counted_until_read(turns, next.run(request).await).await,
        _ => Ok(next.run(request).await),
    }
}

fn lane(state: &AppState, uri: &Uri) -> Lane {
    let params = Query::<SelectionParams>::try_from_uri(uri).ok();
    let selection = params.and_then(|params| params.selection(&state.settings.all()).ok());
    selection.map_or(Lane::Query, |selection| Lane::Query.or_phrase(&selection))
}

fn place(places: &Arc<Semaphore>, most: usize, what: &str) -> ApiResult<OwnedSemaphorePermit> {
    let refusal =
        |_| ApiError::new(Code::Unavailable, format!("{most} {what} are in progress, which is the limit; try again"));
    places.clone().try_acquire_owned().map_err(refusal)
}

/// The place comes free when the body ends, or its connection does.
fn holding(place: OwnedSemaphorePermit, response: Response) -> Response {
    response.map(|body| {
        Body::new(body.map_frame(move |frame| {
            let _held = &place;
            frame
        }))
    })
}

/// A connection takes a whole body at once and keeps it until the client has read it, so the bytes hold the place.
async fn counted_until_read(turns: &Turns, response: Response) -> ApiResult<Response> {
    struct Unread {
        bytes: Bytes,
        _place: OwnedSemaphorePermit,
    }
    impl AsRef<[u8]> for Unread {
        fn as_ref(&self) -> &[u8] {
            &self.bytes
        }
    }

    let length = response.body().size_hint().lower() as usize;
    if length < LARGE_ANSWER_BYTES {
        return Ok(response);
    }
    let place = turns.unread_bytes.clone().try_acquire_many_owned(length.min(MAX_UNREAD_BYTES) as u32);
    let place = place
        .map_err(|_| ApiError::new(Code::Unavailable, "too many large answers are waiting to be read; try again"))?;
    let (head, body) = response.into_parts();
    let bytes = body.collect().await.map_err(|error| ApiError::internal(&error))?.to_bytes();
    Ok(Response::from_parts(head, Bytes::from_owner(Unread { bytes, _place: place }).into()))
}
