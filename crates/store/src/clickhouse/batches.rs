//! A queue whose items are worked on together, since ClickHouse wants few, large inserts.

use std::time::Duration;

use tokio::sync::{mpsc, oneshot};
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use super::client::unavailable;
use crate::{Result, StoreError};

/// The cause of a failure, which every item of the batch is told.
type Outcome = std::result::Result<(), String>;

pub(super) struct Batches<T>(mpsc::UnboundedSender<(T, oneshot::Sender<Outcome>)>);

impl<T> Clone for Batches<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T: Send + 'static> Batches<T> {
    /// Gives `work` all that has queued up, one batch at a time and no more than one every `period`.
    pub(super) fn start<C: Clone + Send + 'static, F: Future<Output = Result<()>> + Send + 'static>(
        period: Duration,
        stop: &CancellationToken,
        context: C,
        work: impl Fn(C, Vec<T>) -> F + Send + 'static,
    ) -> Self {
        #[expect(clippy::disallowed_methods, reason = "an item takes its room from the store before it is queued")]
        let (sender, mut queue) = mpsc::unbounded_channel::<(T, oneshot::Sender<Outcome>)>();
        tokio::spawn(stop.clone().run_until_cancelled_owned(async move {
            let mut batch = Vec::new();
            while queue.recv_many(&mut batch, usize::MAX).await > 0 {
                let next = Instant::now() + period;
                let (items, waiters): (Vec<_>, Vec<_>) = batch.drain(..).unzip();
                let outcome = work(context.clone(), items).await.map_err(|error| match error {
                    StoreError::Unavailable { cause, .. } => cause,
                    other => {
                        tracing::error!(error = &other as &dyn std::error::Error, "cannot write to ClickHouse");
                        other.to_string()
                    }
                });
                waiters.into_iter().for_each(|waiter| drop(waiter.send(outcome.clone())));
                tokio::time::sleep_until(next).await;
            }
        }));
        Self(sender)
    }

    /// The item is queued at once, and worked on whether or not its outcome is awaited.
    pub(super) fn submit(&self, item: T) -> impl Future<Output = Result<()>> + use<T> {
        let (waiter, outcome) = oneshot::channel();
        drop(self.0.send((item, waiter)));
        async { outcome.await.map_err(|_| StoreError::Closed)?.map_err(unavailable) }
    }
}
