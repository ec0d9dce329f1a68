//! Looks for damage before a query meets it, and takes a segment back into service once its file is whole.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use itertools::Itertools;

use super::{CHECK_EVERY, Maintenance};
use crate::Result;
use crate::batch::Chunk;
use crate::embedded::Shared;
use crate::embedded::catalog::Change;
use crate::embedded::journal::set_aside_chunks;
use crate::embedded::refill::write_open;
use crate::embedded::segment::SegmentWriter;
use crate::embedded::version::{Sealed, Version};

const PATROL_EVERY: Duration = Duration::from_secs(24 * 3600);

/// A round that checks every segment, one at a time and slowly.
pub(super) struct Patrol {
    began: Instant,
    last_check: Instant,
    checked_through: u64,
}

impl Default for Patrol {
    fn default() -> Self {
        Self { began: Instant::now(), last_check: Instant::now(), checked_through: 0 }
    }
}

/// Puts the segment out of service if it fails.
pub(in crate::embedded) async fn passes_check(version: &Arc<Version>, sealed: &Sealed) -> Result<bool> {
    let (version, segment) = (version.clone(), sealed.segment.clone());
    Ok(tokio::task::spawn_blocking(move || segment.check().map_err(|error| version.note(error)).is_ok()).await?)
}

impl Maintenance {
    pub(super) async fn inspect_if_due(&mut self, shared: &Shared) -> Result<()> {
        if self.patrol.last_check.elapsed() < CHECK_EVERY {
            return Ok(());
        }
        if self.patrol.began.elapsed() >= PATROL_EVERY {
            self.patrol = Patrol::default();
        }
        self.patrol.last_check = Instant::now();
        let version = shared.current.get();
        let next = version.sound().find(|sealed| sealed.segment.info.id > self.patrol.checked_through);
        if let Some(sealed) = next {
            self.patrol.checked_through = sealed.segment.info.id;
            passes_check(&version, sealed).await?;
        }
        self.mend(shared).await
    }

    pub(in crate::embedded) async fn mend(&mut self, shared: &Shared) -> Result<()> {
        self.finish_publishing(shared).await?;
        self.set_aside_undecodable(shared).await?;
        let version = shared.current.get();
        for (sealed, file) in version.damaged().map(|(sealed, damage)| (sealed, &damage.file)).collect_vec() {
            if passes_check(&version, sealed).await? {
                self.take_back(shared, sealed.clone()).await?;
                tracing::info!("{file} is whole, and back in service");
            }
        }
        Ok(())
    }

    /// A late record that was sealed meanwhile began a second copy of its task, so the two are joined.
    async fn take_back(&mut self, shared: &Shared, sealed: Sealed) -> Result<()> {
        let (id, has_dead_rows) = (sealed.segment.info.id, !sealed.dead.is_empty());
        let version = shared.current.get();
        let without_open_tasks = Arc::new(Version::new(version.sealed.to_vec(), version.rules.clone()));
        let joined =
            self.write(shared, without_open_tasks, move |version, writer| join(&sealed, version, writer)).await?;
        // A deletion could not look for earlier copies among its dead rows.
        let to_purge = Vec::from_iter(has_dead_rows.then_some(id));
        self.publish(shared, Change { mended: Some(id), to_purge, ..joined }).await
    }

    /// Returns whether there were any. No seal may be under way, since it counts each task's chunks.
    pub(super) async fn set_aside_undecodable(&mut self, shared: &Shared) -> Result<bool> {
        let (version, folder) = (shared.current.get(), shared.folder.set_aside());
        if !version.has_undecodable.swap(false, Ordering::Relaxed) {
            return Ok(false);
        }
        let set_aside = move || {
            let chunks = version.undecodable();
            set_aside_chunks(&chunks, &folder).map(|()| chunks)
        };
        let chunks = tokio::task::spawn_blocking(set_aside).await??;
        shared.current.change(|version| version.remove(&chunks));
        Ok(!chunks.is_empty())
    }
}

/// Writes the tasks of `sealed` that have another copy in `version`, and returns the rows of both copies.
fn join(sealed: &Sealed, version: &Version, writer: &mut SegmentWriter) -> Result<Vec<(u64, u32)>> {
    let (segment, mut reopened, mut dead_rows) = (&sealed.segment, version.clone(), Vec::new());
    for row in sealed.live_rows() {
        let key = segment.key(row)?;
        if version.place(&key)?.is_some() {
            reopened.add(vec![Chunk { key, record_count: 0, bytes: segment.records(row)? }]);
            dead_rows.push((segment.info.id, row));
        }
    }
    dead_rows.extend(write_open(&reopened.open_tasks(), &reopened, writer)?);
    Ok(dead_rows)
}
