//! An immutable set of sealed tasks, in five files.
//!
//! `tasks`, `steps` and `models` are Parquet with a row group for each block, and `words` is the search
//! index. `records` holds all that was sent, and is the only one that the others cannot be rebuilt without.

mod cache;
mod files;
mod postings;
mod records;
mod write;

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use arrow::array::{ArrayRef, AsArray, BooleanBufferBuilder};
use arrow::buffer::BooleanBuffer;
use arrow::datatypes::Int32Type;
use bytes::Bytes;
use hashbrown::HashTable;
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use wakeline_model::codec::Damaged;
use wakeline_model::search::Word;
use wakeline_model::{Project, RecordSet, Step, Task, TaskKey};

pub(super) use self::cache::Cache;
use self::files::{FileKind, Files};
use self::records::RecordBlock;
pub(super) use self::write::{Prepared, SegmentWriter};
use super::block::{Block, BlockInfo, StoredColumn, decode, key_at};
use crate::query::id_hash;
use crate::Result;
use crate::folder::discard;
use crate::query::Rows;
use crate::table::{Column, StepColumn, TaskColumn};

/// What the catalog keeps of a segment.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct SegmentInfo {
    pub(super) id: u64,
    pub(super) blocks: Vec<BlockInfo>,
    /// Where each block ends in the `records` file.
    record_ends: Vec<u64>,
    /// Before compression.
    pub(super) record_bytes: usize,
    /// The fingerprint of the rules that each project's tasks were summarised by.
    pub(super) rules: BTreeMap<Project, u64>,
}

impl SegmentInfo {
    pub(super) fn task_count(&self) -> usize {
        self.first_row(self.blocks.len())
    }

    fn first_row(&self, block: usize) -> usize {
        self.blocks[..block].iter().map(|block| block.count(Rows::Tasks)).sum()
    }

    /// The block that holds a row of the segment, and the row within it.
    fn locate(&self, row: u32) -> Result<(usize, usize), Damaged> {
        let mut row = row as usize;
        for (block, tasks) in self.blocks.iter().map(|block| block.count(Rows::Tasks)).enumerate() {
            if row < tasks {
                return Ok((block, row));
            }
            row -= tasks;
        }
        Err(Damaged)
    }

    /// A block with no rows in a file has no row group there.
    fn row_group(&self, rows: Rows, block: usize) -> Option<usize> {
        let has_rows = |block: &&BlockInfo| block.count(rows) > 0;
        has_rows(&&self.blocks[block]).then(|| self.blocks[..block].iter().filter(has_rows).count())
    }
}

pub(super) struct Segment {
    pub(super) info: SegmentInfo,
    files: Files,
    /// Half of the hash of each task's id, and its row. Built by the first look-up.
    ids: OnceLock<HashTable<(u32, u32)>>,
    is_obsolete: AtomicBool,
}

impl Segment {
    pub(super) fn new(folder: PathBuf, info: SegmentInfo, cache: Arc<Cache>) -> Self {
        Self {
            files: Files::new(folder, info.id, cache),
            info,
            ids: OnceLock::new(),
            is_obsolete: AtomicBool::new(false),
        }
    }

    pub(super) fn paths(&self) -> [PathBuf; 5] {
        FileKind::ALL.map(|kind| self.files.path(kind))
    }

    /// Reads all that it has on disk, past the cache. Damage is a [`crate::StoreError::DamagedFile`].
    pub(super) fn check(&self) -> Result<()> {
        let damaged = |kind| {
            move |_| crate::StoreError::DamagedFile { path: self.files.path(kind), fault: "it cannot be decoded" }
        };
        let fresh = Self::new(self.files.folder().to_owned(), self.info.clone(), Arc::default());
        for block in 0..self.info.blocks.len() {
            fresh.records(self.info.first_row(block) as u32).map_err(damaged(FileKind::Records))?;
            for rows in [Rows::Tasks, Rows::Steps, Rows::Models] {
                for column in StoredColumn::all(rows) {
                    fresh.column(block, column).map_err(damaged(FileKind::Rows(rows)))?;
                }
            }
        }
        fresh.files.metadata(FileKind::Words).map(drop).map_err(damaged(FileKind::Words))
    }

    /// Its files go when the last reader lets go of it.
    pub(super) fn delete_when_unused(&self) {
        self.is_obsolete.store(true, Ordering::Relaxed);
    }

    /// Includes every row whose id has this hash, and very rarely another.
    pub(super) fn rows_that_may_be(&self, hash: u64) -> Result<impl Iterator<Item = u32>> {
        let spread = |half: u32| u64::from(half) << 32 | u64::from(half);
        if self.ids.get().is_none() {
            let mut ids = HashTable::with_capacity(self.info.task_count());
            for block in 0..self.info.blocks.len() {
                for id in self.column(block, StoredColumn::Task(TaskColumn::TaskId))?.as_string::<i32>() {
                    let entry = (id_hash(id.unwrap_or_default()) as u32, ids.len() as u32);
                    ids.insert_unique(spread(entry.0), entry, |entry: &(u32, u32)| spread(entry.0));
                }
            }
            self.ids.get_or_init(|| ids);
        }
        let candidates = self.ids.get().into_iter().flat_map(move |ids| ids.iter_hash(spread(hash as u32)));
        Ok(candidates.filter(move |(half, _)| *half == hash as u32).map(|(_, row)| *row))
    }

    pub(super) fn key(&self, row: u32) -> Result<TaskKey> {
        let (block, row) = self.info.locate(row)?;
        key_at(row, |column| self.column(block, column))
    }

    pub(super) fn records(&self, row: u32) -> Result<Bytes> {
        let (block, row) = self.info.locate(row)?;
        let ends = &self.info.record_ends;
        let frame = block.checked_sub(1).map_or(0, |before| ends[before])..ends[block];
        let read = || {
            RecordBlock::read(&self.files.path(FileKind::Records), frame, self.info.blocks[block].count(Rows::Tasks))
        };
        Ok(self.files.cache().records((self.info.id, block), read)?.task(row))
    }

    pub(super) fn task(&self, row: u32) -> Result<Task> {
        let (block, row) = self.info.locate(row)?;
        Ok(self.tasks(block, &[row])?.pop().ok_or(Damaged)?)
    }

    pub(super) fn steps(&self, row: u32) -> Result<Vec<Step>> {
        let (block, row) = self.info.locate(row)?;
        let Some(group) = self.info.row_group(Rows::Steps, block) else { return Ok(Vec::new()) };
        let owners = self.column(block, StoredColumn::Owner(Rows::Steps))?;
        let first_of =
            |row| owners.as_primitive::<Int32Type>().values().partition_point(|&owner| (owner as usize) < row);
        self.read_rows::<StepColumn>(Rows::Steps, group, vec![Range { start: first_of(row), end: first_of(row + 1) }])
    }

    fn tasks(&self, block: usize, rows: &[usize]) -> Result<Vec<Task>> {
        let cache = self.files.cache();
        let known: Vec<_> = rows.iter().map(|&row| cache.task(self.info.id, block, row)).collect();
        let missing = rows.iter().zip(&known).filter(|(_, task)| task.is_none()).map(|(&row, _)| row..row + 1);
        let mut read = self.read_rows::<TaskColumn>(Rows::Tasks, block, missing.collect())?.into_iter();
        let mut read_next = |row| read.next().inspect(|task| cache.put_task(self.info.id, block, row, task));
        Ok(rows.iter().zip(known).map(|(&row, task)| task.or_else(|| read_next(row)).ok_or(Damaged)).try_collect()?)
    }

    fn read_rows<C: Column>(&self, rows: Rows, group: usize, ranges: Vec<Range<usize>>) -> Result<Vec<C::Row>> {
        let Some(batch) = self.files.rows(FileKind::Rows(rows), group, ranges)? else { return Ok(Vec::new()) };
        Ok((0..batch.num_rows()).map(|index| C::row(batch.columns(), index)).try_collect()?)
    }

    fn column(&self, block: usize, column: StoredColumn) -> Result<ArrayRef> {
        let (rows, index) = column.position();
        match self.info.row_group(rows, block) {
            Some(group) => self.files.column(FileKind::Rows(rows), group, index),
            None => Ok(arrow::array::new_empty_array(column.field().data_type())),
        }
    }
}

impl Drop for Segment {
    fn drop(&mut self) {
        if *self.is_obsolete.get_mut() {
            self.paths().iter().for_each(|path| discard(path));
        }
    }
}

pub(super) struct SealedBlock {
    segment: Arc<Segment>,
    index: usize,
    /// Of the segment.
    rows: Range<u32>,
    live: BooleanBuffer,
}

impl SealedBlock {
    /// `gone` are the rows of the segment that have a newer copy.
    pub(super) fn new(segment: &Arc<Segment>, index: usize, gone: &[u32]) -> Self {
        let rows = segment.info.first_row(index) as u32..segment.info.first_row(index + 1) as u32;
        Self { live: !&mask(&rows, gone), segment: segment.clone(), index, rows }
    }
}

/// Which of `rows` are among `marked`.
fn mask(rows: &Range<u32>, marked: &[u32]) -> BooleanBuffer {
    let mut mask = BooleanBufferBuilder::new(rows.len());
    mask.append_n(rows.len(), false);
    marked.iter().filter(|row| rows.contains(row)).for_each(|row| mask.set_bit((row - rows.start) as usize, true));
    mask.finish()
}

impl Block for SealedBlock {
    fn info(&self) -> &BlockInfo {
        &self.segment.info.blocks[self.index]
    }

    fn sealed_at(&self) -> Option<(u64, u32)> {
        Some((self.segment.info.id, self.rows.start))
    }

    fn live(&self) -> BooleanBuffer {
        self.live.clone()
    }

    fn column(&self, column: StoredColumn) -> Result<ArrayRef> {
        self.segment.column(self.index, column)
    }

    fn with_word(&self, word: Word) -> Result<BooleanBuffer> {
        Ok(mask(&self.rows, &postings::rows_with(&self.segment.files, word)?))
    }

    fn records(&self, row: usize) -> Result<RecordSet> {
        decode(&[self.segment.records(self.rows.start + row as u32)?])
    }

    fn tasks(&self, rows: &[usize]) -> Result<Vec<Task>> {
        self.segment.tasks(self.index, rows)
    }
}
