//! What the real binary cannot be brought to on cue: a stall at the worst moment, and a panic.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use axum::body::Body;
use axum::extract::Request;
use futures::{FutureExt, poll};
use http_body_util::BodyExt;
use tempfile::TempDir;
use tokio::time::{sleep, timeout};
use tower::ServiceExt;

use crate::limits::cores;
use crate::turns::Lane;
use crate::{AccessOptions, AppState, Limits, access, router};

const PATIENCE: Duration = Duration::from_secs(30);

async fn server() -> (AppState, TempDir) {
    let limits = Limits { task_records: 1, task_bytes: 1, projects: 1, query_time: PATIENCE, idle_time: PATIENCE };
    let folder = TempDir::new().unwrap();
    (AppState::open(folder.path(), AccessOptions::default(), limits).await.unwrap(), folder)
}

async fn live_feed(state: &AppState) -> Body {
    let request = Request::get("/api/v1/live").body(Body::empty()).unwrap();
    router(state.clone()).oneshot(request).await.unwrap().into_body()
}

/// As a connection does whose client then stops reading.
fn ask_once_for_an_event(feed: &mut Body) {
    assert!(feed.frame().now_or_never().is_none());
}

#[tokio::test]
async fn a_feed_that_stalls_while_its_key_is_checked_holds_up_no_request() {
    let (state, _folder) = server().await;
    let mut stalled = live_feed(&state).await;
    // The keys must now be read again, and the database's one connection is not yet back in its pool.
    state.documents().delete(access::DIRECTORY, "").await.unwrap();
    ask_once_for_an_event(&mut stalled);
    timeout(PATIENCE, state.catch_up()).await.unwrap().unwrap();
}

#[tokio::test]
async fn feeds_that_stall_while_they_wait_for_a_turn_hold_up_no_other() {
    let (state, _folder) = server().await;
    let (mut queries, mut stalled) = (Vec::new(), Vec::new());
    for _ in 0..cores() {
        let mut query = Box::pin(state.in_turn(Lane::Feed, std::future::pending::<()>()));
        assert!(poll!(&mut query).is_pending());
        queries.push(query);
    }
    for _ in 0..cores() {
        let mut feed = live_feed(&state).await;
        // Until its first tick is due.
        sleep(Duration::from_millis(10)).await;
        ask_once_for_an_event(&mut feed);
        stalled.push(feed);
    }
    drop(queries);
    let event = live_feed(&state).await.frame().await.unwrap().unwrap().into_data().unwrap();
    assert!(event.starts_with(b"data: "), "{event:?}");
}

#[tokio::test]
async fn a_job_that_panics_is_run_again() {
    static HAS_RUN: AtomicBool = AtomicBool::new(false);
    let (state, _folder) = server().await;
    state.run_on_one_node("test", |state, _| async move {
        assert!(HAS_RUN.swap(true, Ordering::Relaxed), "the first run panics");
        state.shutdown.cancel();
        Ok(())
    });
    timeout(PATIENCE, state.shutdown.cancelled()).await.unwrap();
}
