//! Tasks that have records in the journal. They are summarised when first read, and not for every batch.

use std::sync::{Arc, OnceLock};

use arrow::array::ArrayRef;
use arrow::buffer::BooleanBuffer;
use bytes::Bytes;
use foldhash::HashMap;
use itertools::Itertools;
use parking_lot::Mutex;
use rayon::prelude::*;
use wakeline_model::search::{Word, words_of};
use wakeline_model::{RecordSet, Summary, Task, TaskKey};

use super::block::{Block, BlockInfo, Rowset, StoredColumn, decode};
use super::version::Version;
use crate::batch::Chunk;
use crate::{Result, RuleBook};

/// About how much memory `chunks` take once they are open, summarised and indexed.
pub(super) fn memory_for(chunks: &[Chunk]) -> usize {
    const TASK_BYTES: usize = 2500;
    const STEP_BYTES: usize = 350;
    chunks.iter().map(|chunk| chunk.bytes.len() + TASK_BYTES + STEP_BYTES * chunk.record_count as usize).sum()
}

#[derive(Clone)]
pub(super) struct OpenTask {
    pub(super) key: TaskKey,
    pub(super) arrival: u64,
    /// Those that came after its sealed copy, if it has one.
    pub(super) chunks: Vec<Bytes>,
    digest: OnceLock<Digest>,
    words: OnceLock<Arc<[Word]>>,
}

#[derive(Clone)]
pub(super) struct Digest {
    pub(super) summary: Arc<Summary>,
    pub(super) has_sealed_copy: bool,
}

impl OpenTask {
    pub(super) fn new(key: TaskKey, arrival: u64) -> Self {
        Self { key, arrival, chunks: Vec::new(), digest: OnceLock::new(), words: OnceLock::new() }
    }

    /// Forgets whatever was worked out from the task. Readers that hold it keep it as it was.
    pub(super) fn change(task: &mut Arc<Self>, change: impl FnOnce(&mut Vec<Bytes>)) {
        let task = Arc::make_mut(task);
        (task.digest, task.words) = Default::default();
        change(&mut task.chunks);
    }

    /// `version` is any that holds this very task: they all give it the same records and rules.
    pub(super) fn digest(&self, version: &Version) -> Result<&Digest> {
        if let Some(digest) = self.digest.get() {
            return Ok(digest);
        }
        let (chunks, place) = version.chunks(&self.key)?;
        Ok(self.digest_of(&decode(&chunks)?, place.is_some(), &version.rules))
    }

    /// For a caller that has all its records at hand. A seal and the queries beside it thus share one summary.
    pub(super) fn digest_of(&self, records: &RecordSet, has_sealed_copy: bool, rules: &RuleBook) -> &Digest {
        self.digest.get_or_init(|| Digest { summary: Arc::new(rules.summarise(&self.key, records)), has_sealed_copy })
    }

    fn words(&self, version: &Version) -> Result<&[Word]> {
        if let Some(words) = self.words.get() {
            return Ok(words);
        }
        let words = words_of(&self.key.task_id, &decode(&version.chunks(&self.key)?.0)?);
        Ok(self.words.get_or_init(|| words.into()))
    }
}

pub(super) struct OpenBlock {
    tasks: Vec<Arc<OpenTask>>,
    rows: Rowset,
    info: BlockInfo,
    version: Arc<Version>,
    columns: Mutex<HashMap<StoredColumn, ArrayRef>>,
}

impl OpenBlock {
    pub(super) fn new(tasks: &[Arc<OpenTask>], version: &Arc<Version>) -> Result<Self> {
        let rows = Rowset::new(
            tasks.iter().map(|task| task.digest(version).map(|digest| digest.summary.clone())).try_collect()?,
        );
        Ok(Self { tasks: tasks.to_vec(), info: rows.info(), rows, version: version.clone(), columns: Mutex::default() })
    }
}

impl Block for OpenBlock {
    fn info(&self) -> &BlockInfo {
        &self.info
    }

    fn sealed_at(&self) -> Option<(u64, u32)> {
        None
    }

    fn live(&self) -> BooleanBuffer {
        BooleanBuffer::new_set(self.tasks.len())
    }

    fn column(&self, column: StoredColumn) -> Result<ArrayRef> {
        Ok(self.columns.lock().entry(column).or_insert_with(|| self.rows.column(column)).clone())
    }

    fn with_word(&self, word: Word) -> Result<BooleanBuffer> {
        let has_word = self.tasks.par_iter().map(|task| Ok(task.words(&self.version)?.contains(&word)));
        Ok(has_word.collect::<Result<Vec<bool>>>()?.into())
    }

    fn records(&self, row: usize) -> Result<RecordSet> {
        decode(&self.version.chunks(&self.tasks[row].key)?.0)
    }

    fn tasks(&self, rows: &[usize]) -> Result<Vec<Task>> {
        Ok(rows.iter().map(|&row| self.rows.summaries[row].task.clone()).collect())
    }
}
