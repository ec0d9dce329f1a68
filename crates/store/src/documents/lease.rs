//! Work that one node does for all of them.
//!
//! PostgreSQL's clock says when a lease has run out. The holder goes by its own steady clock, from before it
//! asked and for a shorter term, so it has stopped by the time that another can start.

use std::future::poll_fn;
use std::pin::pin;
use std::sync::Arc;
use std::task::Poll;
use std::time::Duration;

use parking_lot::Mutex;
use ring::rand::SystemRandom;
use tokio::time::{Instant, sleep, timeout_at};
use tokio_util::sync::CancellationToken;

use super::Documents;
use super::database::Database;
use super::postgres::Postgres;
use crate::Result;

const TERM: Duration = Duration::from_secs(10);
/// Between two holders, so that the next one reads all that the last one wrote to the store.
const GAP: Duration = Duration::from_secs(1);
const ASK_EVERY: Duration = Duration::from_secs(2);

/// Until when this node may work. With no other node, that is for ever.
#[derive(Clone)]
pub struct Lease(Option<Arc<Mutex<Instant>>>);

impl Lease {
    /// Runs no more of `work` once the lease has run out, even if this process was paused and has yet to notice.
    /// Leased work passes what it spawns through this, and aborts that when it is dropped.
    pub async fn guard<F: Future>(self, work: F) -> F::Output {
        let mut work = pin!(work);
        poll_fn(|context| if self.has_run_out() { Poll::Pending } else { work.as_mut().poll(context) }).await
    }

    fn has_run_out(&self) -> bool {
        self.0.as_ref().is_some_and(|until| is_past(&until.lock()))
    }
}

/// Asked under the lock, so that a lease which anyone saw run out is never extended.
fn is_past(instant: &Instant) -> bool {
    *instant <= Instant::now()
}

impl Documents {
    /// Waits for the lease of this name, and holds it while `work` runs.
    /// Gives `None` if `stop` ends the wait, or if the lease is lost, which drops `work`.
    pub async fn with_lease<F: Future>(
        &self,
        name: &'static str,
        stop: &CancellationToken,
        work: impl FnOnce(Lease) -> F,
    ) -> Option<F::Output> {
        let Database::Postgres(postgres) = &self.0.database else { return Some(work(Lease(None)).await) };
        let holder = ring::rand::generate(&SystemRandom::new()).expect("the system has random numbers").expose();
        let claim = Claim { postgres, name, holder };
        let until = Arc::new(Mutex::new(stop.run_until_cancelled(claim.acquire()).await?));
        tracing::info!("this node now runs the {name}");
        let lease = Lease(Some(until.clone()));
        tokio::select! {
            outcome = lease.clone().guard(work(lease)) => {
                // If this fails, the lease runs out by itself.
                let _ = claim.ask_for(GAP).await;
                Some(outcome)
            }
            () = claim.keep(&until) => {
                tracing::warn!("this node no longer runs the {name}, since it could not renew its lease in time");
                None
            }
        }
    }
}

struct Claim<'a> {
    postgres: &'a Postgres,
    name: &'static str,
    holder: [u8; 16],
}

impl Claim<'_> {
    /// Gives until when this node may work, or `None` if another holds the lease.
    async fn ask_for(&self, term: Duration) -> Result<Option<Instant>> {
        let upsert = "INSERT INTO wakeline_leases AS lease VALUES ($1, $2, now() + make_interval(secs => $3))
            ON CONFLICT (name) DO UPDATE SET holder = $2, expires_at = excluded.expires_at
            WHERE lease.holder = $2 OR lease.expires_at < now() RETURNING name";
        let asked_at = Instant::now();
        let query = sqlx::query_as(upsert).bind(self.name).bind(&self.holder[..]).bind(term.as_secs_f64());
        let granted: Vec<(String,)> = self.postgres.rows(query).await?;
        Ok((!granted.is_empty()).then(|| asked_at + (term - GAP)))
    }

    async fn acquire(&self) -> Instant {
        loop {
            if let Ok(Some(until)) = self.ask_for(TERM).await {
                return until;
            }
            sleep(ASK_EVERY).await;
        }
    }

    /// Returns once the lease is lost.
    async fn keep(&self, until: &Mutex<Instant>) {
        loop {
            let deadline = *until.lock();
            let renewal = async {
                sleep(ASK_EVERY).await;
                self.acquire().await
            };
            let Ok(later) = timeout_at(deadline, renewal).await else { return };
            let mut until = until.lock();
            if is_past(&until) {
                return;
            }
            *until = later;
        }
    }
}
