//! An immutable set of sealed tasks, in one file.
//!
//! For each block it has a piece for every column and one for the records, and after those the search index.
//! Pieces are found by name, so a later version can add a column and still read this file.

mod arrays;
mod cache;
mod columns;
mod dictionary;
mod file;
mod piece;
mod postings;
mod records;
#[cfg(test)]
mod tests;
mod write;

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use arrow::array::{ArrayRef, AsArray, BooleanBufferBuilder};
use arrow::buffer::BooleanBuffer;
use bytes::Bytes;
use hashbrown::HashTable;
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use wakeline_model::codec::Damaged;
use wakeline_model::search::Word;
use wakeline_model::{Project, RecordSet, Step, Task, TaskKey};

pub(super) use self::cache::Cache;
use self::columns::BlockReader;
use self::file::SegmentFile;
use self::records::RecordBlock;
pub(super) use self::write::{Prepared, SegmentWriter};
use super::block::{Block, BlockInfo, StoredColumn, decode, key_at};
use crate::Result;
use crate::folder::discard;
use crate::query::{Rows, id_hash};
use crate::table::{Column, TaskColumn};

/// What is known of a segment without reading it. Its file has this too, so that the catalog can be made again.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct SegmentInfo {
    pub(super) id: u64,
    pub(super) blocks: Vec<BlockInfo>,
    /// Before compression.
    pub(super) record_bytes: usize,
    /// The fingerprint of the rules that each project's tasks were summarised by.
    pub(super) rules: BTreeMap<Project, u64>,
}

impl SegmentInfo {
    /// As the segment's own file gives it.
    pub(super) fn read(folder: &Path, id: u64) -> Result<Self> {
        SegmentFile::new(folder, id, None).info()
    }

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
}

pub(super) struct Segment {
    pub(super) info: SegmentInfo,
    file: SegmentFile,
    cache: Arc<Cache>,
    /// Half of the hash of each task's id, and its row. Built by the first look-up.
    ids: OnceLock<HashTable<(u32, u32)>>,
    is_obsolete: AtomicBool,
}

impl Segment {
    pub(super) fn new(folder: PathBuf, info: SegmentInfo, cache: Arc<Cache>) -> Self {
        Self {
            file: SegmentFile::new(&folder, info.id, Some(&info)),
            cache,
            info,
            ids: OnceLock::new(),
            is_obsolete: AtomicBool::new(false),
        }
    }

    pub(super) fn path(&self) -> &Path {
        &self.file.path
    }

    /// Reads every byte from the disk, past the cache. Damage is a [`crate::StoreError::DamagedFile`].
    pub(super) fn check(&self) -> Result<()> {
        self.file.check()
    }

    /// For a repair: lets its tasks be read although one end of the file is damaged.
    pub(super) fn salvage(&self) -> Result<()> {
        self.file.salvage()
    }

    /// Its file goes when the last reader lets go of it.
    pub(super) fn delete_when_unused(&self) {
        self.is_obsolete.store(true, Ordering::Relaxed);
    }

    /// Includes every row whose id has this hash, and very rarely another.
    pub(super) fn rows_that_may_be(&self, hash: u64) -> Result<impl Iterator<Item = u32>> {
        let spread = |half: u32| u64::from(half) << 32 | u64::from(half);
        if self.ids.get().is_none() {
            let mut ids = HashTable::with_capacity(self.info.task_count());
            for block in 0..self.info.blocks.len() {
                for id in self.reader(block).whole(StoredColumn::Task(TaskColumn::TaskId))?.as_string::<i32>() {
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
        let records = self.cache.records((self.info.id, block), || RecordBlock::read(self.reader(block)))?;
        records.task(row).map_err(|Damaged| self.file.undecodable())
    }

    pub(super) fn task(&self, row: u32) -> Result<Task> {
        let (block, row) = self.info.locate(row)?;
        Ok(self.tasks(block, &[row])?.pop().ok_or(Damaged)?)
    }

    pub(super) fn steps(&self, row: u32) -> Result<Vec<Step>> {
        let (block, row) = self.info.locate(row)?;
        let rows = self.reader(block).steps_of(row)?.collect_vec();
        self.read_rows(block, StoredColumn::Step, &rows)
    }

    fn tasks(&self, block: usize, rows: &[usize]) -> Result<Vec<Task>> {
        let known: Vec<_> = rows.iter().map(|&row| self.cache.task(self.info.id, block, row)).collect();
        let missing = rows.iter().zip(&known).filter(|(_, task)| task.is_none()).map(|(&row, _)| row).collect_vec();
        let mut read = self.read_rows(block, StoredColumn::Task, &missing)?.into_iter();
        let mut read_next = |row| read.next().inspect(|task| self.cache.put_task(self.info.id, block, row, task));
        Ok(rows.iter().zip(known).map(|(&row, task)| task.or_else(|| read_next(row)).ok_or(Damaged)).try_collect()?)
    }

    /// `rows` are ascending.
    fn read_rows<C: Column>(&self, block: usize, stored: fn(C) -> StoredColumn, rows: &[usize]) -> Result<Vec<C::Row>> {
        let (Some(&first), Some(&last)) = (rows.first(), rows.last()) else { return Ok(Vec::new()) };
        let read = |&column| self.reader(block).part(stored(column), first..last + 1);
        let arrays: Vec<_> = C::ALL.iter().map(read).try_collect()?;
        rows.iter().map(|row| C::row(&arrays, row - first).map_err(|Damaged| self.file.undecodable())).collect()
    }

    fn column(&self, block: usize, column: StoredColumn) -> Result<ArrayRef> {
        self.cache.array((self.info.id, columns::name(column), block), || self.reader(block).whole(column))
    }

    fn reader(&self, block: usize) -> BlockReader<'_> {
        BlockReader { file: &self.file, info: &self.info.blocks[block], block }
    }
}

impl Drop for Segment {
    fn drop(&mut self) {
        if *self.is_obsolete.get_mut() {
            discard(self.path());
            self.cache.forget(self.info.id);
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
        Ok(mask(&self.rows, &postings::rows_with(&self.segment, word)?))
    }

    fn records(&self, row: usize) -> Result<RecordSet> {
        decode(&[self.segment.records(self.rows.start + row as u32)?])
    }

    fn tasks(&self, rows: &[usize]) -> Result<Vec<Task>> {
        self.segment.tasks(self.index, rows)
    }
}
