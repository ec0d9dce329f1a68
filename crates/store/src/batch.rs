//! A batch in the form in which stores keep it.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use wakeline_model::{Batch, RecordSet, Score, TaskKey, Timestamp, codec};

use crate::table::micros;
use crate::{Result, StoreError};

/// Exporters give up after ten seconds, so a refusal must come well before that.
const MAX_WAIT_FOR_ROOM: Duration = Duration::from_secs(3);

/// Each task stores its own copy of what a request says once, such as its resource, so a request can grow.
const MAX_ENCODED_BYTES: usize = 256 << 20;

/// Making one takes CPU time, so it is done where the batch was decoded, off the async threads.
#[derive(Clone, Debug, Default)]
pub struct EncodedBatch {
    pub(crate) chunks: Vec<Chunk>,
    pub(crate) scores: Vec<Score>,
    /// Encoding stopped at [`MAX_ENCODED_BYTES`], and a store must refuse it.
    is_too_large: bool,
}

/// Some records of one task, as [`codec::encode`] writes them.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Chunk {
    pub(crate) key: TaskKey,
    pub(crate) record_count: u32,
    pub(crate) bytes: Bytes,
}

impl EncodedBatch {
    pub fn new(batch: Batch, received_at: Timestamp) -> Self {
        let chunks = batch.tasks.into_iter().filter(|task| !task.records.is_empty()).map(|task| Chunk {
            bytes: codec::encode(task.records.iter().map(|record| (record, received_at))).into(),
            record_count: task.records.len() as u32,
            key: task.key,
        });
        let as_stored =
            |score: Score| Score { created_at: Timestamp::from_nanos(micros(score.created_at) * 1000), ..score };
        let mut bytes = 0;
        let fits = |chunk: &Chunk| {
            bytes += chunk.bytes.len();
            bytes <= MAX_ENCODED_BYTES
        };
        Self {
            chunks: chunks.take_while(fits).collect(),
            scores: batch.scores.into_iter().map(as_stored).collect(),
            is_too_large: bytes > MAX_ENCODED_BYTES,
        }
    }

    /// For each task, how many records it adds and their bytes.
    pub fn sizes(&self) -> impl Iterator<Item = (&TaskKey, usize, usize)> {
        self.chunks.iter().map(|chunk| (&chunk.key, chunk.record_count as usize, chunk.bytes.len()))
    }

    pub(crate) fn check_size(&self) -> Result<()> {
        if self.is_too_large {
            let limit = MAX_ENCODED_BYTES >> 20;
            return Err(StoreError::InvalidQuery(format!(
                "with its resource copied to each trace, the request is over {limit} MiB; send smaller batches"
            )));
        }
        Ok(())
    }
}

/// `room` has a permit for each byte that a store may hold in memory, and is closed with the store.
pub(crate) async fn wait_for_room(room: &Arc<Semaphore>, bytes: usize) -> Result<OwnedSemaphorePermit> {
    let room = tokio::time::timeout(MAX_WAIT_FOR_ROOM, room.clone().acquire_many_owned(bytes as u32));
    room.await.map_err(|_| StoreError::Overloaded)?.map_err(|_| StoreError::Closed)
}

pub(crate) fn encode(records: &RecordSet) -> Bytes {
    codec::encode_task(records).into()
}
