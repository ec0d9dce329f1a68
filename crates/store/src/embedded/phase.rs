//! Tells the debug log what the store is in the middle of, so that its last lines show what a crash interrupted.

use std::time::Instant;

/// The phase ends when this is dropped.
#[must_use]
pub(super) struct Phase {
    name: &'static str,
    since: Instant,
}

impl Phase {
    pub(super) fn begin(name: &'static str) -> Self {
        tracing::debug!("{name} begins");
        Self { name, since: Instant::now() }
    }
}

impl Drop for Phase {
    fn drop(&mut self) {
        tracing::debug!(micros = self.since.elapsed().as_micros() as u64, "{} ends", self.name);
    }
}
