//! Works out fields and conditions for the rows of one block, with Arrow's kernels.

mod fields;
mod predicates;
mod scored;
mod search;

use std::cell::{OnceCell, RefCell};
use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, Int32Array};
use arrow::buffer::BooleanBuffer;
use foldhash::{HashMap, HashSet};
use tokio_util::sync::CancellationToken;
use wakeline_model::codec::Damaged;
use wakeline_model::{Score, StepId, TaskKey, Text, Timestamp};

pub(super) use self::search::Phrases;
use super::block::{Block, BlockInfo, StoredColumn, key_at};
use super::reader::EmbeddedReader;
use super::scores::Scores;
use super::version::Version;
use crate::query::{Predicate, Rows, Scope};
use crate::table::{Cell, StepColumn, TaskColumn};
use crate::{Result, StoreError};

pub(super) struct Scan<'a> {
    block: &'a dyn Block,
    scores: &'a Scores,
    phrases: &'a Phrases,
    now: Timestamp,
    abandoned: &'a CancellationToken,
    /// Measures share most of their conditions.
    tested: RefCell<Vec<(Predicate, BooleanBuffer)>>,
    scored_tasks: OnceCell<Vec<(usize, Vec<&'a Score>)>>,
}

impl<'a> Scan<'a> {
    pub(super) fn new(block: &'a dyn Block, reader: &'a EmbeddedReader) -> Self {
        let EmbeddedReader { scores, phrases, now, abandoned, .. } = reader;
        Self { block, scores, phrases, now: *now, abandoned, tested: RefCell::default(), scored_tasks: OnceCell::new() }
    }

    /// The rows of `over` that belong to a live task which meets `predicate`. `None` if there is no such task.
    pub(super) fn select(&self, predicate: &Predicate, over: Rows) -> Result<Option<BooleanBuffer>> {
        self.stop_if_abandoned()?;
        let tasks = self.test(predicate, Rows::Tasks, &self.block.live())?;
        (tasks.count_set_bits() > 0).then(|| self.spread(&tasks, over)).transpose()
    }

    /// Nobody sees the error.
    fn stop_if_abandoned(&self) -> Result<()> {
        if self.abandoned.is_cancelled() { Err(StoreError::Closed) } else { Ok(()) }
    }

    /// Turns a mask of tasks into one of the rows that they own.
    fn spread(&self, tasks: &BooleanBuffer, over: Rows) -> Result<BooleanBuffer> {
        Ok(match over {
            Rows::Tasks => tasks.clone(),
            _ if tasks.count_set_bits() == 0 => BooleanBuffer::new_unset(self.count(over)),
            _ if tasks.count_set_bits() == tasks.len() => BooleanBuffer::new_set(self.count(over)),
            _ => self.owners(over)?.values().iter().map(|&owner| tasks.value(owner as usize)).collect(),
        })
    }

    pub(super) fn info(&self) -> &BlockInfo {
        self.block.info()
    }

    fn count(&self, rows: Rows) -> usize {
        self.block.info().count(rows)
    }

    fn owners(&self, rows: Rows) -> Result<Int32Array> {
        Ok(self.block.column(StoredColumn::Owner(rows))?.as_primitive().clone())
    }
}

fn task_column(block: &dyn Block, column: TaskColumn) -> Result<ArrayRef> {
    block.column(StoredColumn::Task(column))
}

pub(super) fn task_key(block: &dyn Block, row: usize) -> Result<TaskKey> {
    key_at(row, |column| block.column(column))
}

/// The steps in `scope` whose `column` is one of `wanted`, by that value. It goes from the newest block to the
/// oldest after segment `skip_through`, and stops at the block in which the last value is found.
pub(super) fn find_steps(
    version: &Arc<Version>,
    scope: &Scope,
    column: StepColumn,
    wanted: &HashSet<&str>,
    skip_through: u64,
) -> Result<HashMap<Text, Vec<(StepId, TaskKey)>>> {
    let mut found: HashMap<Text, Vec<_>> = HashMap::default();
    if wanted.is_empty() {
        return Ok(found);
    }
    for block in
        version.blocks()?.iter().rev().take_while(|block| block.sealed_at().is_none_or(|(id, _)| id > skip_through))
    {
        for (row, value) in block.column(StoredColumn::Step(column))?.as_string::<i32>().iter().enumerate() {
            let Some(value) = value.filter(|value| wanted.contains(value)) else { continue };
            let owner = u32::read(&block.column(StoredColumn::Owner(Rows::Steps))?, row).ok_or(Damaged)? as usize;
            let key = task_key(&**block, owner)?;
            if block.live().value(owner) && scope.includes(&key.project) {
                let step_id = Cell::read(&block.column(StoredColumn::Step(StepColumn::StepId))?, row).ok_or(Damaged)?;
                found.entry(value.into()).or_default().push((step_id, key));
            }
        }
        if found.len() == wanted.len() {
            break;
        }
    }
    Ok(found)
}
