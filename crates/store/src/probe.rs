//! Asks a database one question on behalf of many callers, and logs when it stops and starts answering.

use std::time::Instant;

use parking_lot::Mutex;

use crate::{Result, StoreError};

pub struct Probe {
    service: &'static str,
    /// When the last finished look began. It is locked during a look.
    began_at: tokio::sync::Mutex<Option<Instant>>,
    failure: Mutex<Option<String>>,
}

impl Probe {
    pub fn new(service: &'static str) -> Self {
        Self { service, began_at: tokio::sync::Mutex::default(), failure: Mutex::default() }
    }

    /// Gives the outcome of a look that began after this call, which is `look` or another caller's.
    /// While the database is down, one caller tries it and the others are refused at once.
    pub async fn run(&self, look: impl Future<Output = Result<()>>) -> Result<()> {
        let asked_at = Instant::now();
        let mut began_at = match self.began_at.try_lock().ok() {
            Some(turn) => turn,
            None => {
                self.outcome()?;
                let turn = self.began_at.lock().await;
                self.outcome()?;
                turn
            }
        };
        if *began_at <= Some(asked_at) {
            let now = Instant::now();
            self.note(look.await);
            *began_at = Some(now);
        }
        self.outcome()
    }

    fn note(&self, outcome: Result<()>) {
        let failure = outcome.err().map(|error| match error {
            StoreError::Unavailable { cause, .. } => cause,
            StoreError::Database(cause) => cause.to_string(),
            other => other.to_string(),
        });
        match (std::mem::replace(&mut *self.failure.lock(), failure.clone()), failure) {
            (None, Some(cause)) => tracing::error!("{} is not answering ({cause})", self.service),
            (Some(_), None) => tracing::info!("{} answers again", self.service),
            _ => {}
        }
    }

    fn outcome(&self) -> Result<()> {
        self.failure
            .lock()
            .clone()
            .map_or(Ok(()), |cause| Err(StoreError::Unavailable { service: self.service, cause }))
    }
}
