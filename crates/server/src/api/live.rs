//! The live feed, as server-sent events.

use std::time::Duration;

use axum::extract::State;
use axum::response::sse::{Event, KeepAlive, Sse};
use futures::{Stream, StreamExt};
use serde::Serialize;
use tokio::time::MissedTickBehavior;
use tokio_util::task::AbortOnDropHandle;
use utoipa::ToSchema;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;
use wakeline_model::{Outcome, Task};
use wakeline_store::conditions::{self, outcome_in};
use wakeline_store::query::{Selection, Sort, TaskQuery};
use wakeline_store::table::TaskColumn;

use super::params::SelectionParams;
use super::tasks::with_limits;
use crate::AppState;
use crate::error::{ApiError, ApiResult};
use crate::extract::Query;
use crate::turns::Lane;

const FEED_TASKS: usize = 20;
const PERIOD: Duration = Duration::from_millis(500);

pub(super) fn routes() -> OpenApiRouter<AppState> {
    OpenApiRouter::new().routes(routes!(live_feed))
}

#[derive(PartialEq, Serialize, ToSchema)]
struct Feed {
    /// The 20 running tasks that were heard from last, the latest to start first.
    running: Vec<Task>,
    /// All that are running.
    running_count: u64,
    /// The 20 newest of the others.
    latest: Vec<Task>,
    /// A stored file is damaged, and the tasks in it are left out.
    is_partial: bool,
}

/// Follow the running and the latest tasks
///
/// Each event is the whole feed, sent at once and then whenever it changes.
#[utoipa::path(get, path = "/api/v1/live", tag = "tasks", params(SelectionParams),
    responses((status = OK, content_type = "text/event-stream", body = Feed), (status = "4XX", body = ApiError)))]
async fn live_feed(
    State(state): State<AppState>,
    Query(params): Query<SelectionParams>,
) -> ApiResult<Sse<impl Stream<Item = Result<Event, axum::Error>>>> {
    let selection = params.selection(&state.settings.all())?.and(conditions::is_agent());
    let mut ticks = tokio::time::interval(PERIOD);
    ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
    let shutdown = state.shutdown.clone().cancelled_owned();

    // The stream is pulled by the connection, so a reader that stalls costs nothing.
    let events = futures::stream::unfold((ticks, None), move |(mut ticks, last)| {
        let (state, selection) = (state.clone(), selection.clone());
        async move {
            loop {
                ticks.tick().await;
                let feed = feed_in_turn(state.clone(), selection.clone()).await.ok()?;
                if last.as_ref() != Some(&feed) {
                    return Some((Event::default().json_data(&feed), (ticks, Some(feed))));
                }
            }
        }
    });
    Ok(Sse::new(events.take_until(shutdown)).keep_alive(KeepAlive::default()))
}

/// As a task of its own, which gives its turn back even if the connection stalls in the middle.
async fn feed_in_turn(state: AppState, selection: Selection) -> ApiResult<Feed> {
    let query = async move { state.in_turn(Lane::Feed.or_phrase(&selection), feed(&state, &selection)).await? };
    AbortOnDropHandle::new(tokio::spawn(query)).await?
}

async fn feed(state: &AppState, selection: &Selection) -> ApiResult<Feed> {
    let (reader, settings) =
        (state.store.read_around_damage(wakeline_model::Timestamp::now()).await?, state.settings.all());
    let is_running = outcome_in(&[Outcome::Running]);
    let sort = Sort { by: TaskColumn::LastReceivedAt.into(), descending: true };
    let mut running =
        reader.tasks(TaskQuery { sort, ..TaskQuery::newest(selection.and(is_running.clone()), FEED_TASKS) }).await?;
    running.tasks.sort_by_key(|task| std::cmp::Reverse(task.started_at));
    let latest = reader
        .tasks(TaskQuery { needs_total: false, ..TaskQuery::newest(selection.and(!is_running), FEED_TASKS) })
        .await?;
    let shown = |tasks: Vec<Task>| tasks.into_iter().map(|task| with_limits(task, &settings)).collect();
    let is_partial = !state.store.damage(&selection.scope).is_empty();
    Ok(Feed { running_count: running.total, running: shown(running.tasks), latest: shown(latest.tasks), is_partial })
}
