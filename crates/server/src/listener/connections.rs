//! Keeps the open connections few enough that the store always has file descriptors.
//!
//! A new connection is never refused. It takes the place of the one that has been of no use for longest.

use std::pin::Pin;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use axum::body::{Body, HttpBody};
use http_body_util::StreamBody;
use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio_util::sync::CancellationToken;

const MAX_CONNECTIONS: u64 = 4096;
/// How long a connection is safe from being replaced: between requests, and in the middle of one.
const IDLE_GRACE: Duration = Duration::from_millis(250);
const BUSY_GRACE: Duration = Duration::from_secs(5);

pub(super) struct Connections {
    places: Arc<Semaphore>,
    open: Mutex<Vec<Weak<Connection>>>,
}

impl Connections {
    /// Raises the limit on open files as far as is needed and allowed, and takes half of it at most.
    pub(super) fn new() -> std::io::Result<Self> {
        let files = rlimit::increase_nofile_limit(2 * MAX_CONNECTIONS)?;
        let places = MAX_CONNECTIONS.min(files / 2);
        if places < MAX_CONNECTIONS {
            tracing::info!("the limit of {files} open files leaves room for {places} connections");
        }
        Ok(Self { places: Arc::new(Semaphore::new(places as usize)), open: Mutex::default() })
    }

    pub(super) async fn admit(&self) -> Arc<Connection> {
        let place = loop {
            if self.places.available_permits() == 0 {
                self.close_the_least_useful();
            }
            if let Ok(Ok(place)) = tokio::time::timeout(IDLE_GRACE, self.places.clone().acquire_owned()).await {
                break place;
            }
        };
        let activity = Mutex::new(Activity { requests: 0, last_at: Instant::now() });
        let connection = Arc::new(Connection { activity, replaced: CancellationToken::new(), _place: place });
        let mut open = self.open.lock();
        if open.len() >= 2 * MAX_CONNECTIONS as usize {
            open.retain(|connection| connection.strong_count() > 0);
        }
        open.push(Arc::downgrade(&connection));
        connection
    }

    fn close_the_least_useful(&self) {
        let (open, now) = (self.open.lock(), Instant::now());
        let candidates = open.iter().filter_map(Weak::upgrade).filter_map(|connection| {
            let Activity { requests, last_at } = *connection.activity.lock();
            let grace = if requests > 0 { BUSY_GRACE } else { IDLE_GRACE };
            (last_at + grace <= now && !connection.replaced.is_cancelled())
                .then_some(((requests > 0, last_at), connection))
        });
        if let Some((_, connection)) = candidates.min_by_key(|(rank, _)| *rank) {
            connection.replaced.cancel();
        }
    }
}

pub(super) struct Connection {
    activity: Mutex<Activity>,
    replaced: CancellationToken,
    _place: OwnedSemaphorePermit,
}

#[derive(Clone, Copy)]
struct Activity {
    /// Those that are waiting for the server.
    requests: usize,
    /// When a request last began or ended, or the client took some of an answer. Headers that trickle in do not count.
    last_at: Instant,
}

impl Connection {
    pub(super) fn touch(&self) {
        self.activity.lock().last_at = Instant::now();
    }

    /// Counts one request, until the guard is dropped.
    pub(super) fn busy(self: &Arc<Self>) -> Busy {
        self.activity.lock().requests += 1;
        self.touch();
        Busy(self.clone())
    }

    /// Counts as a request whenever the client is waiting for the next part of `body`.
    pub(super) fn busy_while_making(self: Arc<Self>, mut body: Body) -> Body {
        let mut _busy = None;
        Body::new(StreamBody::new(futures::stream::poll_fn(move |context| {
            let frame = Pin::new(&mut body).poll_frame(context);
            _busy = frame.is_pending().then(|| self.busy());
            frame
        })))
    }

    /// Returns once it has been replaced, or idle for `idle_time`.
    pub(super) async fn unwanted(&self, idle_time: Duration) {
        let mut left = idle_time;
        while !left.is_zero() && tokio::time::timeout(left, self.replaced.cancelled()).await.is_err() {
            let Activity { requests, last_at } = *self.activity.lock();
            left = if requests > 0 { idle_time } else { idle_time.saturating_sub(last_at.elapsed()) };
        }
    }
}

pub(super) struct Busy(Arc<Connection>);

impl Drop for Busy {
    fn drop(&mut self) {
        self.0.touch();
        self.0.activity.lock().requests -= 1;
    }
}

#[cfg(test)]
mod tests {
    use std::convert::Infallible;

    use futures::{FutureExt, StreamExt};
    use http_body_util::BodyExt;
    use tokio::sync::oneshot;
    use tokio::time::timeout;

    use super::*;

    #[tokio::test]
    async fn a_download_is_idle_only_while_it_waits_for_its_client() {
        let (connection, idle_time) = (Connections::new().unwrap().admit().await, Duration::from_millis(10));
        let (make, part) = oneshot::channel();
        let parts = part.into_stream().map(|part| Ok::<&str, Infallible>(part.unwrap()));
        let mut download = connection.clone().busy_while_making(Body::from_stream(parts));

        assert!(download.frame().now_or_never().is_none());
        assert!(timeout(5 * idle_time, connection.unwanted(idle_time)).await.is_err());
        make.send("a row group").unwrap();
        download.frame().await.unwrap().unwrap();
        assert!(timeout(Duration::from_secs(30), connection.unwanted(idle_time)).await.is_ok());
    }
}
