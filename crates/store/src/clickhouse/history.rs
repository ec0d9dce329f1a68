//! The `records` table: all that has been sent of each task, as chunks.

use arrow::array::RecordBatch;
use bytes::Bytes;
use futures::stream::BoxStream;
use futures::{StreamExt, TryStreamExt};
use wakeline_model::{Project, Received, RecordSet, TaskId, TaskKey, codec};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::client::{Client, columns, names};
use super::erased::{is_deleted, near};
use super::next_arrival;
use crate::Result;
use crate::batch::encode;
use crate::table::{self, Column};

/// How much is read before it is worked on.
const GROUP_BYTES: usize = 8 << 20;

/// What tables are ordered and sharded by. Tasks that share one are still told apart by their keys.
pub(super) fn id_hash(task_id: &str) -> i64 {
    crate::query::id_hash(task_id).cast_signed()
}

#[derive(Clone)]
pub(super) struct ChunkRow {
    pub(super) id_hash: i64,
    project: Project,
    task_id: TaskId,
    pub(super) chunk: i64,
    /// Its records are in another chunk, and it has no bytes.
    pub(super) is_merged: bool,
    bytes: Bytes,
}

table::columns! {
    pub(super) ChunkColumn of ChunkRow {
        IdHash: id_hash,
        Project: project,
        TaskId: task_id,
        Chunk: chunk,
        IsMerged: is_merged,
        Bytes: bytes,
    }
}

impl ChunkRow {
    /// Its id is never that of an earlier chunk, which may have been merged or deleted.
    pub(super) fn new(key: &TaskKey, bytes: Bytes) -> Self {
        let TaskKey { project, task_id } = key.clone();
        let chunk = xxh3_64_with_seed(&bytes, next_arrival().cast_unsigned()).cast_signed();
        Self { id_hash: id_hash(&task_id), project, task_id, chunk, is_merged: false, bytes }
    }

    fn merged(&self) -> Self {
        Self { is_merged: true, bytes: Bytes::new(), ..self.clone() }
    }

    pub(super) async fn insert(client: &Client, rows: &[Self]) -> Result<()> {
        client.insert("records", columns::<ChunkColumn>(rows)).await
    }
}

/// The rows of one task.
pub(super) struct History {
    pub(super) key: TaskKey,
    pub(super) rows: Vec<ChunkRow>,
}

impl History {
    fn live(&self) -> impl Iterator<Item = &ChunkRow> + Clone {
        self.rows.iter().filter(|row| !row.is_merged)
    }

    /// With any repeats.
    pub(super) fn records(&self) -> Result<Vec<Received>> {
        Ok(codec::decode_all(self.live().map(|row| &*row.bytes))?)
    }

    /// Only within a chunk is a text stored once. A running task is merged when it has doubled, so that
    /// the bytes that are rewritten stay in proportion to the bytes that are sent.
    pub(super) fn is_worth_merging(&self, has_ended: bool) -> bool {
        let sizes = || self.live().map(|row| row.bytes.len());
        let largest = sizes().max().unwrap_or(0);
        (sizes().sum::<usize>() - largest) * if has_ended { 10 } else { 1 } >= largest
    }

    /// The rows that put one chunk of `records` in the place of all the others. That chunk is the last.
    pub(super) fn replace_with(&self, records: &RecordSet) -> Vec<ChunkRow> {
        self.live().map(ChunkRow::merged).chain([ChunkRow::new(&self.key, encode(records))]).collect()
    }
}

/// Reads tasks a few megabytes at a time, each one whole.
pub(super) struct Histories {
    batches: BoxStream<'static, Result<RecordBatch>>,
    /// The last may have more rows to come.
    read: Vec<History>,
}

impl Histories {
    pub(super) async fn of(client: &Client, id_hashes: &[i64]) -> Result<Self> {
        let query = format!(
            "SELECT {} FROM {} FINAL PREWHERE {} WHERE NOT ({}) ORDER BY id_hash, project, task_id",
            names::<ChunkColumn>(),
            client.table("records"),
            near(id_hashes),
            is_deleted(client, id_hashes),
        );
        let batches = client.stream(&query, table::schema(ChunkColumn::ALL)).await?;
        Ok(Self { batches: batches.fuse().boxed(), read: Vec::new() })
    }

    pub(super) async fn next(&mut self) -> Result<Option<Vec<History>>> {
        let mut bytes = 0;
        while let Some(batch) = self.batches.try_next().await? {
            for row in table::rows::<ChunkColumn>(batch.columns())? {
                bytes += row.bytes.len();
                let key = TaskKey { project: row.project.clone(), task_id: row.task_id.clone() };
                match self.read.last_mut().filter(|last| last.key == key) {
                    Some(last) => last.rows.push(row),
                    None => self.read.push(History { key, rows: vec![row] }),
                }
            }
            if bytes >= GROUP_BYTES && self.read.len() > 1 {
                return Ok(Some(self.read.drain(..self.read.len() - 1).collect()));
            }
        }
        Ok(Some(std::mem::take(&mut self.read)).filter(|rest| !rest.is_empty()))
    }
}
