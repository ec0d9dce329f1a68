//! What makes any number of nodes one server: each follows the shared settings, and one of them does each job.

use std::panic::AssertUnwindSafe;
use std::time::Duration;

use axum::extract::{MatchedPath, Request, State};
use axum::middleware::Next;
use axum::response::Response;
use futures::FutureExt;
use wakeline_store::{Lease, StoreError};

use crate::error::{ApiError, ApiResult, Code};
use crate::{AppState, data, health, ingest, judges};

/// For the sake of live feeds and background work. A request does not wait for this.
const CATCH_UP_EVERY: Duration = Duration::from_millis(250);
/// Long enough for another node to take the lease.
const PAUSE_AFTER_FAILURE: Duration = Duration::from_secs(5);
const CHECK_STORE_EVERY: Duration = Duration::from_secs(5);
const MAX_FAILED_CHECKS: u32 = 3;

/// All of it ends with `state.shutdown`.
pub(crate) fn start(state: &AppState) {
    tokio::spawn(state.shutdown.clone().run_until_cancelled_owned(follow(state.clone())));
    if state.is_node() {
        state.workers.spawn(health::share(state.clone()));
    }
    state.run_on_one_node("retention", |state, _| data::keep_retention(state));
    state.run_on_one_node("waiting room", |state, _| ingest::strays::look_again(state));
    state.run_on_one_node("judges", judges::run);
}

async fn follow(state: AppState) {
    loop {
        // Requests are refused with the cause, and the log has it.
        let _ = state.catch_up().await;
        tokio::time::sleep(CATCH_UP_EVERY).await;
    }
}

/// A layer around every route. A node that cannot learn of revoked keys and new redaction rules serves only the
/// files of the web UI.
pub(crate) async fn catch_up_first(State(state): State<AppState>, request: Request, next: Next) -> Response {
    if request.extensions().get::<MatchedPath>().is_some()
        && let Err(error) = state.catch_up().await
    {
        let refusal = ApiError::new(Code::Unavailable, ApiError::from(error).message);
        return ingest::refusal::in_kind(&request.into_parts().0, refusal);
    }
    next.run(request).await
}

impl AppState {
    /// Takes up every change of settings, keys and people that was made before the call. On a node, callers that
    /// come together share one query; with a data folder it takes none.
    pub(crate) async fn catch_up(&self) -> Result<(), StoreError> {
        self.settings.catch_up(&*self.store).await?;
        self.access.refresh().await
    }

    /// Runs `job` while this node holds the lease of this name, and again after it has failed or panicked. It is to
    /// return at shutdown, and is dropped at any point if the lease or the store is lost.
    pub(crate) fn run_on_one_node<F>(&self, name: &'static str, job: impl Fn(Self, Lease) -> F + Copy + Send + 'static)
    where
        F: Future<Output = ApiResult<()>> + Send + 'static,
    {
        let state = self.clone();
        self.workers.spawn(async move {
            while !state.shutdown.is_cancelled() {
                let own = state.clone();
                let work = move |lease| async move {
                    own.catch_up().await?;
                    tokio::select! {
                        outcome = AssertUnwindSafe(job(own.clone(), lease)).catch_unwind() => {
                            outcome.unwrap_or_else(|_| Err(ApiError::new(Code::Internal, "it panicked")))
                        }
                        cause = own.store_lost() => Err(cause.into()),
                    }
                };
                if let Some(Err(error)) = state.documents().with_lease(name, &state.shutdown, work).await {
                    tracing::error!("cannot run the {name}, and will try again: {error}");
                    state.shutdown.run_until_cancelled(tokio::time::sleep(PAUSE_AFTER_FAILURE)).await;
                }
            }
        });
    }

    /// Returns once this node has not reached ClickHouse for a while, which another may. If none does, they take
    /// turns at each job, so alerts that were already decided are still delivered.
    async fn store_lost(&self) -> StoreError {
        let mut failures = 0;
        loop {
            tokio::time::sleep(CHECK_STORE_EVERY).await;
            match self.check_store().await {
                Ok(()) => failures = 0,
                Err(cause) if failures + 1 == MAX_FAILED_CHECKS => return cause,
                Err(_) => failures += 1,
            }
        }
    }
}
