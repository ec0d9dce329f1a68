//! The store that any number of stateless nodes share, in ClickHouse.
//!
//! A node appends records, and then *settles* the tasks that they belong to: it reads all their records
//! back, summarises them and inserts their rows. Nodes never agree on who does what. Of two rows of one
//! task, the one that was made from more records wins, and a sweep settles what another node left undone.

mod aggregate;
mod batches;
mod client;
mod erase;
mod erased;
mod find;
mod history;
mod list;
mod literal;
mod reader;
mod render;
mod rows;
mod schema;
mod scores;
mod settle;
mod sweep;

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, AtomicU64, Ordering};
use std::time::Duration;

use async_trait::async_trait;
use parking_lot::RwLock;
use tokio::sync::{Mutex, Notify, OwnedSemaphorePermit, Semaphore};
use tokio_util::sync::{CancellationToken, DropGuard};
use wakeline_model::{Score, Timestamp};

use self::batches::Batches;
use self::client::Client;
use self::history::ChunkRow;
use self::reader::ClickHouseReader;
use self::settle::Pending;
use crate::backup::Backup;
use crate::batch::{Chunk, wait_for_room};
use crate::query::Selection;
use crate::{EncodedBatch, Erase, Reader, Result, RuleBook, Store, StoreError, Usage};

/// What a node may hold of records that it has not yet settled. Beyond it writers wait, and are then refused.
const MAX_UNSETTLED_BYTES: usize = 32 << 20;
const SCORE_BYTES: usize = 500;
/// ClickHouse makes a part of every insert, so requests that come this close together share one.
const WRITE_EVERY: Duration = Duration::from_millis(25);
const SETTLE_EVERY: Duration = Duration::from_millis(200);

#[derive(Clone)]
pub struct ClickHouseOptions {
    /// `http://user:password@host:8123/database`, of which the user, password and database may be left out.
    pub url: String,
    /// With one, tables are replicated, and sharded over that cluster.
    pub cluster: Option<String>,
}

/// Dropping it without [`Store::close`] is as safe as a crash.
pub struct ClickHouseStore {
    shared: Arc<Shared>,
    writes: Batches<Held<Vec<Chunk>>>,
    /// Apart from the records, which must not wait while scores look for their targets.
    scores: Batches<Held<Vec<Score>>>,
    settles: Batches<Held<Vec<Pending>>>,
    /// One permit for each byte of [`MAX_UNSETTLED_BYTES`].
    room: Arc<Semaphore>,
    _stop: DropGuard,
}

/// Work, with the room that it takes until it is settled.
type Held<T> = (T, Vec<OwnedSemaphorePermit>);

struct Shared {
    client: Client,
    rules: RwLock<Arc<RuleBook>>,
    rules_changed: Notify,
    /// How many rows were made by other rules, when that was last looked into.
    stale_tasks: AtomicU64,
    /// Held while that is looked into, so that an older count cannot replace a newer.
    settling_stale: Mutex<()>,
}

impl Shared {
    fn rules(&self) -> Arc<RuleBook> {
        self.rules.read().clone()
    }
}

impl ClickHouseStore {
    /// Brings the tables up to date, and settles whatever a crash has left.
    pub async fn open(options: ClickHouseOptions, rules: Arc<RuleBook>) -> Result<Self> {
        let client = Client::new(&options)?;
        schema::migrate(&client).await?;
        let shared = Arc::new(Shared {
            client,
            rules: RwLock::new(rules),
            rules_changed: Notify::new(),
            stale_tasks: AtomicU64::new(0),
            settling_stale: Mutex::default(),
        });
        sweep::settle_abandoned(&shared, Duration::ZERO).await?;

        let stop = CancellationToken::new();
        let settles = Batches::start(SETTLE_EVERY, &stop, shared.clone(), |shared, held| async move {
            let (pending, _room) = together(held);
            settle::pending(&shared, &pending).await
        });
        let writes = Batches::start(WRITE_EVERY, &stop, (shared.client.clone(), settles.clone()), write);
        let scores = Batches::start(WRITE_EVERY, &stop, shared.client.clone(), |client, held| async move {
            let (scores, _room) = together(held);
            scores::add(&client, scores).await
        });
        tokio::spawn(stop.clone().run_until_cancelled_owned(sweep::run(shared.clone())));
        let room = Arc::new(Semaphore::new(MAX_UNSETTLED_BYTES));
        Ok(Self { shared, writes, scores, settles, room, _stop: stop.drop_guard() })
    }

    /// Returns once all that this node has acknowledged is settled.
    async fn catch_up(&self) -> Result<()> {
        match self.room.available_permits() {
            MAX_UNSETTLED_BYTES => Ok(()),
            _ => self.settles.submit(Held::default()).await,
        }
    }
}

async fn write((client, settles): (Client, Batches<Held<Vec<Pending>>>), held: Vec<Held<Vec<Chunk>>>) -> Result<()> {
    let (chunks, room) = together(held);
    let chunks: Vec<_> = chunks.into_iter().map(|chunk| ChunkRow::new(&chunk.key, chunk.bytes)).collect();
    drop(settles.submit((settle::store(&client, &chunks).await?, room)));
    Ok(())
}

fn together<T>(held: Vec<Held<Vec<T>>>) -> Held<Vec<T>> {
    let (items, room): (Vec<_>, Vec<_>) = held.into_iter().unzip();
    (items.into_iter().flatten().collect(), room.into_iter().flatten().collect())
}

/// The time in nanoseconds, but never the same twice on one node.
fn next_arrival() -> i64 {
    static LAST: AtomicI64 = AtomicI64::new(0);
    LAST.fetch_max(Timestamp::now().nanos(), Ordering::Relaxed);
    LAST.fetch_add(1, Ordering::Relaxed)
}

#[async_trait]
impl Store for ClickHouseStore {
    async fn append(&self, batch: EncodedBatch) -> Result<()> {
        batch.check_size()?;
        let EncodedBatch { chunks, scores, .. } = batch;
        let room = async |bytes: usize| wait_for_room(&self.room, bytes.min(MAX_UNSETTLED_BYTES)).await;
        if !chunks.is_empty() {
            let room = room(chunks.iter().map(|chunk| chunk.bytes.len()).sum()).await?;
            self.writes.submit((chunks, vec![room])).await?;
        }
        if !scores.is_empty() {
            let room = room(scores.len() * SCORE_BYTES).await?;
            self.scores.submit((scores, vec![room])).await?;
        }
        Ok(())
    }

    async fn read(&self, now: Timestamp) -> Result<Arc<dyn Reader>> {
        self.catch_up().await?;
        Ok(Arc::new(ClickHouseReader::new(self.shared.client.clone(), now)))
    }

    fn set_rules(&self, rules: Arc<RuleBook>) {
        let earlier = std::mem::replace(&mut *self.shared.rules.write(), rules.clone());
        if earlier.fingerprints() != rules.fingerprints() {
            self.shared.stale_tasks.fetch_max(1, Ordering::Relaxed);
            self.shared.rules_changed.notify_one();
        }
    }

    fn tasks_to_summarise_again(&self) -> u64 {
        self.shared.stale_tasks.load(Ordering::Relaxed)
    }

    async fn erase(&self, selection: Selection, what: Erase, now: Timestamp) -> Result<u64> {
        self.catch_up().await?;
        let shared = self.shared.clone();
        // It goes on if the caller hangs up, so that no task is left half deleted.
        tokio::spawn(async move { erase::run(&shared, selection, what, now).await }).await?
    }

    async fn back_up(&self) -> Result<Backup> {
        let advice = "a cluster's data is in ClickHouse and PostgreSQL; back those up with BACKUP DATABASE and pg_dump";
        Err(StoreError::InvalidQuery(advice.into()))
    }

    async fn usage(&self) -> Result<Usage> {
        schema::usage(&self.shared.client).await
    }

    async fn tidy(&self) -> Result<()> {
        self.catch_up().await?;
        sweep::settle_abandoned(&self.shared, Duration::ZERO).await?;
        sweep::settle_stale(&self.shared).await
    }

    async fn close(&self) -> Result<()> {
        self.room.close();
        // Nothing is lost if this fails, since any node's sweep takes it up.
        let _ = self.writes.submit(Held::default()).await.and(self.catch_up().await);
        Ok(())
    }
}
