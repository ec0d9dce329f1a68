//! The default store, in one folder: a journal, the open tasks in memory, and sealed segments.
//!
//! A task lives whole in one place. A late record reopens it: its sealed copy is hidden from then on,
//! and dies in the transaction that publishes the next.

mod aggregate;
mod block;
mod catalog;
mod compaction;
mod damage;
mod decoding;
mod erase;
mod journal;
mod list;
mod maintenance;
mod marks;
mod open;
mod phase;
mod reader;
mod refill;
mod scan;
mod scores;
mod segment;
mod verify;
mod version;

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use parking_lot::Mutex;
use tempfile::TempDir;
use tokio::sync::{Notify, Semaphore};
use tokio_util::sync::CancellationToken;
use wakeline_model::Timestamp;

use self::catalog::{Catalog, Entry};
use self::journal::Journal;
use self::maintenance::{Maintenance, passes_check};
use self::phase::Phase;
use self::reader::EmbeddedReader;
use self::scores::Ledger;
use self::segment::{Cache, Segment};
pub use self::verify::{Fault, Inspection};
use self::version::{Current, Sealed, Version};
use crate::backup::Backup;
use crate::batch::wait_for_room;
use crate::folder::{CATALOG_FILE, SEGMENTS_FOLDER, bytes_in};
use crate::query::{Scope, Selection};
use crate::{Damage, EncodedBatch, Erase, Folder, Reader, Result, RuleBook, Store, StoreError, Usage};

/// When open tasks are sealed: as soon as either is reached.
#[derive(Clone, Copy, Debug)]
pub struct SealPolicy {
    /// The memory that they take. Writers wait, and are then refused, at three times this.
    pub max_bytes: usize,
    pub max_age: Duration,
}

impl Default for SealPolicy {
    fn default() -> Self {
        Self { max_bytes: 80 << 20, max_age: Duration::from_secs(600) }
    }
}

/// Dropping it without [`Store::close`] is as safe as a crash: the next start replays the journal.
pub struct EmbeddedStore {
    shared: Arc<Shared>,
    _stop_maintenance: tokio_util::sync::DropGuard,
}

struct Shared {
    journal: Journal,
    catalog: Catalog,
    current: Arc<Current>,
    cache: Arc<Cache>,
    scores: tokio::sync::Mutex<Ledger>,
    /// Sealing and compaction take turns.
    maintenance: tokio::sync::Mutex<Maintenance>,
    /// One permit for each byte that open tasks may take.
    room: Arc<Semaphore>,
    work_to_do: Notify,
    policy: SealPolicy,
    /// Last, so that the lock outlives every writer.
    folder: Folder,
}

impl EmbeddedStore {
    /// Recovers whatever was acknowledged before a crash. It reads no sound segment, so it is quick however many
    /// there are.
    pub async fn open(folder: Folder, rules: Arc<RuleBook>, policy: SealPolicy) -> Result<Self> {
        let recovery = Phase::begin("recovery");
        let catalog = Catalog::open(&folder).await?;
        let contents = catalog.contents().await?;
        let mut suspects =
            marks::reconcile(&folder.segments(), &contents.segments.iter().map(|entry| entry.info.id).collect())?;
        suspects.extend(contents.segments.iter().filter(|entry| entry.was_passed_over).map(|entry| entry.info.id));
        let cache = Arc::new(Cache::default());
        let sealed = contents.segments.into_iter().map(|Entry { info, dead, must_purge, .. }| Sealed {
            must_purge,
            ..Sealed::new(Segment::new(folder.segments(), info, cache.clone()), dead)
        });
        let version = Arc::new(Version::new(sealed.collect(), rules));
        for sealed in version.sealed.iter().filter(|sealed| suspects.contains(&sealed.segment.info.id)) {
            // If it fails, it is out of service for that reason instead.
            passes_check(&version, sealed).await?;
            sealed.put_out_of_service("its late records have yet to be joined to it");
        }
        let current = Arc::new(Current(Mutex::new(version)));
        let room = Arc::new(Semaphore::new(policy.max_bytes * 3));
        let (for_journal, for_recovery) = (current.clone(), room.clone());
        let recover =
            move || (Journal::open(&folder, contents.progress.journal_from, for_journal, &for_recovery), folder);
        let (journal, folder) = tokio::task::spawn_blocking(recover).await?;
        let shared = Arc::new(Shared {
            journal: journal?,
            catalog,
            current,
            cache,
            scores: tokio::sync::Mutex::default(),
            maintenance: tokio::sync::Mutex::new(Maintenance::new(contents.progress.next_segment_id())),
            room,
            work_to_do: Notify::new(),
            policy,
            folder,
        });
        // A full disk must not stop the start, and the background work tries again.
        if let Err(error) = shared.maintenance.lock().await.mend(&shared).await {
            tracing::warn!(error = &error as &dyn std::error::Error, "cannot take a segment back into service");
        }
        shared.folder.keep_reserve();
        drop(recovery);
        let stop = CancellationToken::new();
        tokio::spawn(maintenance::run(shared.clone(), stop.clone()));
        Ok(Self { shared, _stop_maintenance: stop.drop_guard() })
    }

    /// Goes on if the caller hangs up, since a change that stopped halfway would part the catalog from the memory.
    async fn to_the_end<T: Send + 'static, F>(&self, work: impl FnOnce(Arc<Shared>) -> F) -> Result<T>
    where
        F: Future<Output = Result<T>> + Send + 'static,
    {
        tokio::spawn(work(self.shared.clone())).await?
    }
}

impl Shared {
    async fn reader(&self, now: Timestamp) -> Result<EmbeddedReader> {
        let mut ledger = self.scores.lock().await;
        let version = self.current.get();
        let scores = ledger.settle(&version, &self.catalog).await?;
        let (phrases, abandoned) = Default::default();
        Ok(EmbeddedReader { version, scores, phrases, leaves_out_damage: false, now, abandoned })
    }

    fn is_due_to_seal(&self) -> bool {
        self.room.available_permits() <= self.policy.max_bytes * 2
    }
}

#[async_trait]
impl Store for EmbeddedStore {
    async fn append(&self, batch: EncodedBatch) -> Result<()> {
        batch.check_size()?;
        let EncodedBatch { chunks, scores, .. } = batch;
        let shared = &self.shared;
        if !chunks.is_empty() {
            // Never more than is sure to come free, or a huge batch would wait for ever.
            let bytes = open::memory_for(&chunks).min(shared.policy.max_bytes * 2);
            shared.journal.append(chunks, wait_for_room(&shared.room, bytes).await?).await?;
            if shared.is_due_to_seal() {
                shared.work_to_do.notify_one();
            }
        }
        if !scores.is_empty() {
            self.to_the_end(async |shared| shared.scores.lock().await.add(scores, &shared.catalog).await).await?;
        }
        Ok(())
    }

    async fn read(&self, now: Timestamp) -> Result<Arc<dyn Reader>> {
        Ok(Arc::new(self.shared.reader(now).await?))
    }

    async fn read_around_damage(&self, now: Timestamp) -> Result<Arc<dyn Reader>> {
        Ok(Arc::new(self.shared.reader(now).await?.around_damage()))
    }

    fn damage(&self, scope: &Scope) -> Vec<Damage> {
        let mut all = journal::losses(&self.shared.folder.set_aside());
        all.extend(self.shared.current.get().damaged().map(|(_, damage)| damage.clone()));
        all.retain(|damage| damage.bears_on(scope));
        all
    }

    fn set_rules(&self, rules: Arc<RuleBook>) {
        self.shared.current.change(|version| version.set_rules(rules));
        self.shared.work_to_do.notify_one();
    }

    fn tasks_to_summarise_again(&self) -> u64 {
        let version = self.shared.current.get();
        version
            .sealed
            .iter()
            .filter(|sealed| sealed.is_stale(&version.rules))
            .map(|sealed| sealed.live_tasks() as u64)
            .sum()
    }

    async fn erase(&self, selection: Selection, what: Erase, now: Timestamp) -> Result<u64> {
        self.to_the_end(async move |shared| erase::run(&shared, selection, what, now).await).await
    }

    async fn back_up(&self) -> Result<Backup> {
        self.to_the_end(async |shared| {
            let mut maintenance = shared.maintenance.lock().await;
            maintenance.seal(&shared).await?;
            shared.current.get().require(&Selection { scope: Scope::All, ..Selection::default() })?;
            let folder = shared.folder.staging();
            let staging = TempDir::new_in(&folder).map_err(StoreError::io("write to", &folder))?;
            let catalog = staging.path().join(CATALOG_FILE);
            shared.catalog.copy_to(&catalog).await?;
            let current = shared.current.get();
            let version = Version::new(current.sealed.to_vec(), current.rules.clone());
            let named =
                |path: &Path| (Path::new(SEGMENTS_FOLDER).join(path.file_name().unwrap_or_default()), path.into());
            let segments = version.sealed.iter().map(|sealed| named(sealed.segment.path()));
            let files = segments.chain([(CATALOG_FILE.into(), catalog)]).collect();
            let check = Box::new(move |path: &Path| {
                let checked = version.sealed_in(path).map_or(Ok(()), |sealed| sealed.segment.check());
                checked.map_err(|error| version.note(error))
            });
            Ok(Backup { files, format_file: shared.folder.format_file(), staging, check })
        })
        .await
    }

    async fn usage(&self) -> Result<Usage> {
        let shared = self.shared.clone();
        let measure = move || {
            let (folder, version) = (&shared.folder, shared.current.get());
            let (journal_bytes, database_bytes) = (bytes_in(&folder.journal())?, bytes_in(folder.root())?);
            let files = version.sealed.iter().map(|sealed| sealed.segment.path());
            Ok(Usage {
                disk_bytes: journal_bytes + bytes_in(&folder.segments())? + database_bytes,
                database_bytes,
                segment_bytes: files.filter_map(|path| path.metadata().ok()).map(|file| file.len()).sum(),
                journal_bytes,
                segments: version.sealed.len() as u64,
                open_tasks: version.open_count() as u64,
                open_bytes: (shared.policy.max_bytes * 3 - shared.room.available_permits()) as u64,
            })
        };
        tokio::task::spawn_blocking(measure).await?
    }

    async fn tidy(&self) -> Result<()> {
        self.to_the_end(async |shared| {
            let mut maintenance = shared.maintenance.lock().await;
            maintenance.mend(&shared).await?;
            maintenance.seal(&shared).await?;
            while !shared.room.is_closed() && maintenance.compact_once(&shared).await? {}
            Ok(())
        })
        .await
    }

    async fn close(&self) -> Result<()> {
        self.shared.room.close();
        self.to_the_end(async |shared| {
            shared.maintenance.lock().await.seal(&shared).await?;
            shared.catalog.close().await;
            Ok(())
        })
        .await
    }
}
