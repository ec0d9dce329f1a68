//! Decoded pieces of segments. Segments never change, so nothing here can be stale.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef};
use quick_cache::sync::DefaultLifecycle;
use quick_cache::{OptionsBuilder, Weighter};
use wakeline_model::Task;

use super::file::Name;
use super::records::RecordBlock;
use crate::Result;

const ARRAY_BYTES: u64 = 112 << 20;
/// Apart from the columns, so that a phrase search does not push out what the dashboard reads.
const RECORD_BYTES: u64 = 64 << 20;
const TASK_ROWS: usize = 4096;

type Weighed<K, V> = quick_cache::sync::Cache<K, V, ByBytes, foldhash::fast::RandomState>;

pub(in crate::embedded) struct Cache {
    arrays: Weighed<(u64, Name, usize), ArrayRef>,
    records: Weighed<(u64, usize), Arc<RecordBlock>>,
    tasks: quick_cache::sync::Cache<(u64, usize, usize), Arc<Task>>,
}

#[derive(Clone)]
struct ByBytes;

impl<K> Weighter<K, ArrayRef> for ByBytes {
    fn weight(&self, _: &K, array: &ArrayRef) -> u64 {
        array.get_array_memory_size() as u64
    }
}

impl<K> Weighter<K, Arc<RecordBlock>> for ByBytes {
    /// A block of one huge task must still fit, or each of its neighbours would decompress it again. Two do not.
    fn weight(&self, _: &K, block: &Arc<RecordBlock>) -> u64 {
        (block.memory_bytes() as u64).min(RECORD_BYTES / 4 * 3)
    }
}

/// One shard, since an item must fit in its shard and a look-up is rare beside the work done on its result.
fn weighed<K: Eq + std::hash::Hash, V: Clone>(bytes: u64) -> Weighed<K, V>
where
    ByBytes: Weighter<K, V>,
{
    let options = OptionsBuilder::new().shards(1).estimated_items_capacity(4096).weight_capacity(bytes).build();
    Weighed::with_options(
        options.expect("both capacities are set"),
        ByBytes,
        Default::default(),
        DefaultLifecycle::default(),
    )
}

impl Default for Cache {
    fn default() -> Self {
        Self {
            arrays: weighed(ARRAY_BYTES),
            records: weighed(RECORD_BYTES),
            tasks: quick_cache::sync::Cache::new(TASK_ROWS),
        }
    }
}

impl Cache {
    /// `key` is the segment, and the name and number of a piece.
    pub(super) fn array(&self, key: (u64, Name, usize), read: impl FnOnce() -> Result<ArrayRef>) -> Result<ArrayRef> {
        self.arrays.get_or_insert_with(&key, || {
            let mut array = read()?;
            array.shrink_to_fit();
            Ok(array)
        })
    }

    /// `key` is the segment and the block.
    pub(super) fn records(
        &self,
        key: (u64, usize),
        read: impl FnOnce() -> Result<RecordBlock>,
    ) -> Result<Arc<RecordBlock>> {
        self.records.get_or_insert_with(&key, || read().map(Arc::new))
    }

    /// Frees the memory of a segment that is gone.
    pub(super) fn forget(&self, segment: u64) {
        self.arrays.retain(|key, _| key.0 != segment);
        self.records.retain(|key, _| key.0 != segment);
        self.tasks.retain(|key, _| key.0 != segment);
    }

    pub(super) fn task(&self, segment: u64, block: usize, row: usize) -> Option<Task> {
        self.tasks.get(&(segment, block, row)).map(Arc::unwrap_or_clone)
    }

    pub(super) fn put_task(&self, segment: u64, block: usize, row: usize, task: &Task) {
        self.tasks.insert((segment, block, row), Arc::new(task.clone()));
    }
}
