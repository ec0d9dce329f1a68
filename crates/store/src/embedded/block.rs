//! A few thousand tasks with their steps, as columns. Queries run block by block, open and sealed alike.

use std::sync::Arc;

use arrow::array::{ArrayRef, Int32Array};
use arrow::buffer::BooleanBuffer;
use arrow::datatypes::{DataType, Field};
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use wakeline_model::search::Word;
use wakeline_model::{RecordSet, Summary, Task, TaskKey, Timestamp, codec};

pub(super) use super::decoding::decode;
use crate::Result;
use crate::query::{Rows, Selection};
use crate::table::{Cell, Column, ModelColumn, ModelUsage, StepColumn, TaskColumn};

pub(super) const MAX_BLOCK_TASKS: usize = 4096;

pub(super) trait Block: Send + Sync {
    fn info(&self) -> &BlockInfo;
    /// Its segment, and its first row there. `None` for open tasks.
    fn sealed_at(&self) -> Option<(u64, u32)>;
    /// The tasks that have no newer copy elsewhere.
    fn live(&self) -> BooleanBuffer;
    fn column(&self, column: StoredColumn) -> Result<ArrayRef>;
    fn with_word(&self, word: Word) -> Result<BooleanBuffer>;
    fn records(&self, row: usize) -> Result<RecordSet>;
    /// `rows` are ascending.
    fn tasks(&self, rows: &[usize]) -> Result<Vec<Task>>;
}

/// What is known of a block without reading it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct BlockInfo {
    tasks: usize,
    steps: usize,
    models: usize,
    pub(super) first_start: Timestamp,
    pub(super) last_start: Timestamp,
    /// No task of the block is running from this instant on.
    pub(super) running_until: Timestamp,
}

impl BlockInfo {
    pub(super) fn count(&self, rows: Rows) -> usize {
        match rows {
            Rows::Tasks => self.tasks,
            Rows::Steps => self.steps,
            Rows::Models => self.models,
        }
    }

    pub(super) fn may_overlap(&self, selection: &Selection) -> bool {
        let margin = std::time::Duration::from_micros(1);
        selection.from.is_none_or(|from| self.last_start + margin >= from)
            && selection.to.is_none_or(|to| self.first_start < to)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum StoredColumn {
    Task(TaskColumn),
    Step(StepColumn),
    Model(ModelColumn),
    /// For each step or use of a model, the row of its task within the block. It ascends.
    Owner(Rows),
}

impl StoredColumn {
    pub(super) fn all() -> Vec<Self> {
        let tasks = TaskColumn::ALL.iter().copied().map(Self::Task);
        let steps = StepColumn::ALL.iter().copied().map(Self::Step);
        let models = ModelColumn::ALL.iter().copied().map(Self::Model);
        tasks.chain(steps).chain(models).chain([Rows::Steps, Rows::Models].map(Self::Owner)).collect()
    }

    pub(super) fn rows(self) -> Rows {
        match self {
            Self::Task(_) => Rows::Tasks,
            Self::Step(_) => Rows::Steps,
            Self::Model(_) => Rows::Models,
            Self::Owner(rows) => rows,
        }
    }

    /// What it holds in a segment that was written before there was such a column.
    pub(super) fn defaults(self, count: usize) -> ArrayRef {
        fn of<C: Column<Row: Default>>(column: C, count: usize) -> ArrayRef {
            column.array(&vec![&C::Row::default(); count])
        }
        match self {
            Self::Task(column) => of(column, count),
            Self::Step(column) => of(column, count),
            Self::Model(column) => of(column, count),
            Self::Owner(_) => owners([count]),
        }
    }

    pub(super) fn field(self) -> Field {
        match self {
            Self::Task(column) => column.field(),
            Self::Step(column) => column.field(),
            Self::Model(column) => column.field(),
            Self::Owner(_) => Field::new("task_row", DataType::Int32, false),
        }
    }
}

/// The rows of a block, before they are columns.
pub(super) struct Rowset {
    pub(super) summaries: Vec<Arc<Summary>>,
    models: Vec<Vec<ModelUsage>>,
}

impl Rowset {
    pub(super) fn new(summaries: Vec<Arc<Summary>>) -> Self {
        Self { models: summaries.iter().map(|summary| ModelUsage::of(&summary.steps)).collect(), summaries }
    }

    pub(super) fn info(&self) -> BlockInfo {
        let tasks = || self.summaries.iter().map(|summary| &summary.task);
        let (first_start, last_start) = tasks().map(|task| task.started_at).minmax().into_option().unwrap_or_default();
        BlockInfo {
            tasks: self.summaries.len(),
            steps: self.summaries.iter().map(|summary| summary.steps.len()).sum(),
            models: self.models.iter().map(Vec::len).sum(),
            first_start,
            last_start,
            running_until: tasks().filter_map(|task| task.running_until).max().unwrap_or_default(),
        }
    }

    pub(super) fn column(&self, column: StoredColumn) -> ArrayRef {
        let summaries = self.summaries.iter();
        match column {
            StoredColumn::Task(column) => column.array(&summaries.map(|summary| &summary.task).collect_vec()),
            StoredColumn::Step(column) => column.array(&summaries.flat_map(|summary| &summary.steps).collect_vec()),
            StoredColumn::Model(column) => column.array(&self.models.iter().flatten().collect_vec()),
            StoredColumn::Owner(Rows::Steps) => owners(summaries.map(|summary| summary.steps.len())),
            StoredColumn::Owner(_) => owners(self.models.iter().map(Vec::len)),
        }
    }
}

/// The [`StoredColumn::Owner`] of tasks that have so many rows each.
pub(super) fn owners(counts: impl IntoIterator<Item = usize>) -> ArrayRef {
    let mut owners = Vec::new();
    (0..).zip(counts).for_each(|(row, count)| owners.resize(owners.len() + count, row));
    Arc::new(Int32Array::from(owners))
}

/// The key of the task in `row` of the block whose columns `read` gives.
pub(super) fn key_at(row: usize, read: impl Fn(StoredColumn) -> Result<ArrayRef>) -> Result<TaskKey> {
    Ok(TaskKey {
        project: Cell::read(&read(StoredColumn::Task(TaskColumn::Project))?, row).ok_or(codec::Damaged)?,
        task_id: Cell::read(&read(StoredColumn::Task(TaskColumn::TaskId))?, row).ok_or(codec::Damaged)?,
    })
}
