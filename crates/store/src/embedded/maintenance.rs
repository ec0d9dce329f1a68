//! The background work: sealing open tasks, and rewriting segments that are small, dead or stale.

mod mend;

use std::collections::BTreeSet;
use std::num::NonZero;
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

use itertools::Itertools;
use tokio::sync::OwnedSemaphorePermit;
use tokio_util::sync::CancellationToken;

use self::mend::Patrol;
pub(super) use self::mend::passes_check;
use super::catalog::Change;
use super::compaction::{self, Candidate};
use super::journal::Cut;
use super::open::OpenTask;
use super::phase::Phase;
use super::refill::{write_open, write_sealed};
use super::segment::{Segment, SegmentWriter};
use super::version::{Sealed, Version};
use super::{Shared, marks};
use crate::{Result, StoreError};

const CHECK_EVERY: Duration = Duration::from_secs(5);

/// Apart from the threads of queries, which would otherwise queue behind a seal.
static THREADS: LazyLock<rayon::ThreadPool> = LazyLock::new(|| {
    let cores = std::thread::available_parallelism().map_or(1, NonZero::get);
    let pool = rayon::ThreadPoolBuilder::new().num_threads(cores).thread_name(|index| format!("seal-{index}"));
    pool.build().expect("threads can be started")
});

pub(super) struct Maintenance {
    next_segment_id: u64,
    last_seal: Instant,
    patrol: Patrol,
    /// The memory of tasks whose seal has not yet succeeded.
    room: Vec<OwnedSemaphorePermit>,
    /// A commit that reports an error may still have happened, so it is repeated before anything else is done.
    unpublished: Option<(Change, Arc<Vec<Arc<OpenTask>>>)>,
}

/// Runs until `stop` is cancelled or the store is closed. Whatever fails is tried again.
pub(super) async fn run(shared: Arc<Shared>, stop: CancellationToken) {
    while !stop.is_cancelled() && !shared.room.is_closed() {
        let worked = shared.maintenance.lock().await.step(&shared).await;
        let pause = async {
            match worked {
                Ok(true) => {}
                Ok(false) => drop(tokio::time::timeout(CHECK_EVERY, shared.work_to_do.notified()).await),
                Err(error) => {
                    tracing::error!(
                        error = &error as &dyn std::error::Error,
                        "cannot write a segment, and will try again"
                    );
                    tokio::time::sleep(CHECK_EVERY).await;
                }
            }
        };
        stop.run_until_cancelled(pause).await;
    }
}

impl Maintenance {
    pub(super) fn new(next_segment_id: u64) -> Self {
        Self {
            next_segment_id,
            last_seal: Instant::now(),
            patrol: Patrol::default(),
            room: Vec::new(),
            unpublished: None,
        }
    }

    /// Whether there was anything to do. Sealing comes first, since writers wait for it.
    async fn step(&mut self, shared: &Shared) -> Result<bool> {
        if shared.room.is_closed() {
            return Ok(false);
        }
        if self.seal_if_due(shared).await? {
            return Ok(true);
        }
        // Compaction goes ahead whatever comes of this, since it may free the disk that mending needs.
        let inspected = self.inspect_if_due(shared).await;
        self.compact_once(shared).await.and_then(|worked| inspected.map(|()| worked))
    }

    pub(super) async fn seal_if_due(&mut self, shared: &Shared) -> Result<bool> {
        let is_due = shared.is_due_to_seal() || self.last_seal.elapsed() >= shared.policy.max_age;
        Ok(is_due && self.seal(shared).await?)
    }

    /// Seals every open task, so that whole journal files can go. One that is still running is reopened
    /// by its next record. Returns whether there were any.
    pub(super) async fn seal(&mut self, shared: &Shared) -> Result<bool> {
        let sealed = self.try_seal(shared).await;
        if matches!(sealed, Err(StoreError::OutOfService(_))) && self.set_aside_undecodable(shared).await? {
            return self.try_seal(shared).await;
        }
        sealed
    }

    async fn try_seal(&mut self, shared: &Shared) -> Result<bool> {
        self.finish_publishing(shared).await?;
        self.last_seal = Instant::now();
        let Cut { version, next_file, room } = shared.journal.cut().await?;
        self.room.extend(room);
        let tasks = Arc::new(version.open_tasks());
        // A journal file that gave no task still has to be retired.
        if tasks.is_empty() && self.room.is_empty() {
            return Ok(false);
        }
        let _phase = Phase::begin("sealing");
        let to_seal = tasks.clone();
        let change = self.write(shared, version, move |version, writer| write_open(&to_seal, version, writer)).await?;
        self.unpublished = Some((Change { journal_from: Some(next_file), ..change }, tasks));
        self.finish_publishing(shared).await?;
        Ok(true)
    }

    /// Returns whether it rewrote anything.
    pub(super) async fn compact_once(&mut self, shared: &Shared) -> Result<bool> {
        self.finish_publishing(shared).await?;
        let version = shared.current.get();
        let candidate = |sealed: &Sealed| Candidate {
            id: sealed.segment.info.id,
            record_bytes: sealed.segment.info.record_bytes,
            tasks: sealed.segment.info.task_count(),
            dead_tasks: sealed.dead.len(),
            is_stale: sealed.must_purge || sealed.is_stale(&version.rules),
        };
        let can_be_rewritten = |sealed: &&Sealed| sealed.is_sound() || sealed.live_tasks() == 0;
        let removed = compaction::plan(&version.sealed.iter().filter(can_be_rewritten).map(candidate).collect_vec());
        drop(version);
        let is_needed = !removed.is_empty();
        if is_needed {
            let _phase = Phase::begin("compaction");
            self.rewrite(shared, removed, BTreeSet::new()).await?;
        }
        Ok(is_needed)
    }

    /// Replaces segments with one that has their live tasks. `to_strip` are rows that lose their content.
    /// If one of them turns out to be damaged, it goes out of service and nothing else changes.
    pub(super) async fn rewrite(&mut self, shared: &Shared, removed: Vec<u64>, to_strip: BTreeSet<u32>) -> Result<()> {
        let (version, erases) = (shared.current.get(), !to_strip.is_empty());
        let is_source = |sealed: &&Sealed| removed.contains(&sealed.segment.info.id) && sealed.live_tasks() > 0;
        let sources = version.sealed.iter().filter(is_source).cloned().collect_vec();
        let damage = sources.iter().map(|sealed| sealed.damage.clone()).collect_vec();
        let is_any_damaged = || damage.iter().any(|damage| damage.get().is_some());
        if is_any_damaged() {
            return Ok(());
        }
        let written = match sources.is_empty() {
            true => Ok(Change::default()),
            false => {
                self.write(shared, version, move |version, writer| write_sealed(&sources, &to_strip, version, writer))
                    .await
            }
        };
        let change = match written {
            Err(StoreError::OutOfService(_)) if is_any_damaged() => return Ok(()),
            written => written?,
        };
        self.publish(shared, Change { removed, erases, ..change }).await
    }

    pub(super) async fn publish(&mut self, shared: &Shared, change: Change) -> Result<()> {
        self.unpublished = Some((change, Arc::default()));
        self.finish_publishing(shared).await
    }

    /// The catalog's commit is the moment at which a change happens; memory only follows it.
    pub(super) async fn finish_publishing(&mut self, shared: &Shared) -> Result<()> {
        let Some((change, sealed)) = &self.unpublished else { return Ok(()) };
        let (folder, removed) = (shared.folder.segments(), change.removed.clone());
        tokio::task::spawn_blocking(move || marks::withdraw(&folder, &removed)).await??;
        let passed_over = shared.current.get().damaged().map(|(sealed, _)| sealed.segment.info.id).collect_vec();
        shared.catalog.apply(change, &passed_over).await?;
        let added = change.added.clone().map(|info| {
            marks::publish(&shared.folder.segments(), info.id);
            Segment::new(shared.folder.segments(), info, shared.cache.clone())
        });
        shared.current.change(|version| version.publish(change, added, sealed));
        if let Some((Change { journal_from: Some(first), .. }, _)) = self.unpublished.take() {
            self.room.clear();
            shared.journal.discard_before(first)?;
        }
        Ok(())
    }

    /// `fill` returns the sealed rows that its tasks replace.
    async fn write(
        &mut self,
        shared: &Shared,
        version: Arc<Version>,
        fill: impl Fn(&Version, &mut SegmentWriter) -> Result<Vec<(u64, u32)>> + Send + 'static,
    ) -> Result<Change> {
        let (folder, id) = (shared.folder.segments(), self.next_segment_id);
        self.next_segment_id += 1;
        let write = move || {
            let mut dead_rows = Vec::new();
            let added = version.around_damage(|| {
                SegmentWriter::write(&folder, id, &version.rules, |writer| {
                    fill(&version, writer).map(|rows| dead_rows = rows)
                })
            })?;
            Ok(Change { added, dead_rows, ..Change::default() })
        };
        tokio::task::spawn_blocking(|| THREADS.install(write)).await?
    }
}
