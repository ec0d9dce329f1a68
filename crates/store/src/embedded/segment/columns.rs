//! A block's columns, a piece each. Those that the tree of steps all but implies keep only what it does not.

use std::ops::Range;

use arrow::array::{ArrayRef, AsArray, Int32Array, Int64Array, UInt32Array};
use arrow::compute::kernels::cmp::not_distinct;
use arrow::compute::kernels::zip::zip;
use arrow::compute::{cast, nullif, take};
use arrow::datatypes::{DataType, Float64Type, Int32Type, TimestampMicrosecondType};

use super::arrays;
use super::file::{Name, SegmentFile};
use super::piece::PieceWriter;
use crate::Result;
use crate::embedded::block::{BlockInfo, StoredColumn, owners};
use crate::query::Rows;
use crate::table::{Column, StepColumn, TaskColumn};

/// Gives the columns of one block.
pub(super) trait Columns: Fn(StoredColumn) -> Result<ArrayRef> {}
impl<F: Fn(StoredColumn) -> Result<ArrayRef>> Columns for F {}

pub(super) fn name(column: StoredColumn) -> Name {
    match column {
        StoredColumn::Task(column) => Name("tasks", column.name()),
        StoredColumn::Step(column) => Name("steps", column.name()),
        StoredColumn::Model(column) => Name("models", column.name()),
        StoredColumn::Owner(Rows::Steps) => Name("per_task", "steps"),
        StoredColumn::Owner(_) => Name("per_task", "models"),
    }
}

pub(super) fn write(column: StoredColumn, columns: &impl Columns) -> Result<PieceWriter> {
    let (array, mut to) = (columns(column)?, PieceWriter::default());
    match column {
        StoredColumn::Owner(_) => {
            let mut counts = vec![0; columns(StoredColumn::Task(TaskColumn::TaskId))?.len()];
            array.as_primitive::<Int32Type>().values().iter().for_each(|&owner| counts[owner as usize] += 1);
            to.integers(&counts);
        }
        StoredColumn::Step(StepColumn::StartedAt) => {
            let (starts, mut expected) = (micros(&array), expected_starts(columns)?);
            let before = [0].iter().chain(starts);
            to.residuals(starts.iter().zip(before).map(|(start, before)| start.wrapping_sub(expected(*before))));
        }
        StoredColumn::Step(StepColumn::ParentId) => {
            let is_expected = not_distinct(&array, &expected_parents(columns)?)?;
            arrays::write(&is_expected, &mut to)?;
            arrays::write(&nullif(&array, &is_expected)?, &mut to)?;
        }
        _ => arrays::write(&array, &mut to)?,
    }
    Ok(to)
}

/// Reads one block of a file, past the cache.
#[derive(Clone, Copy)]
pub(super) struct BlockReader<'a> {
    pub(super) file: &'a SegmentFile,
    pub(super) info: &'a BlockInfo,
    pub(super) block: usize,
}

impl BlockReader<'_> {
    pub(super) fn whole(self, column: StoredColumn) -> Result<ArrayRef> {
        self.part(column, 0..self.info.count(column.rows()))
    }

    /// For a column that other data is stored against, and that no default can stand in for.
    pub(super) fn required(self, column: StoredColumn, rows: Option<Range<usize>>) -> Result<ArrayRef> {
        match self.file.has(name(column))? {
            true => self.part(column, rows.unwrap_or(0..self.info.count(column.rows()))),
            false => Err(self.file.incomplete()),
        }
    }

    pub(super) fn steps_of(self, task: usize) -> Result<Range<usize>> {
        self.file.read(name(StoredColumn::Owner(Rows::Steps)), self.block, |from| {
            let counts = from.integers(0..task + 1)?;
            let end = counts.iter().sum::<i64>();
            Ok((end - counts[task]) as usize..end as usize)
        })
    }

    /// Rows of steps must start with a task's first.
    pub(super) fn part(self, column: StoredColumn, rows: Range<usize>) -> Result<ArrayRef> {
        let (name, field) = (name(column), column.field());
        if !self.file.has(name)? {
            return Ok(column.defaults(rows.len()));
        }
        let beside = |other: StoredColumn| self.required(other, (other.rows() == column.rows()).then(|| rows.clone()));
        match column {
            StoredColumn::Owner(_) => {
                let counts = self.file.read(name, self.block, |from| from.all_integers())?;
                let owners = owners(counts.into_iter().map(|count| count as usize));
                let fits = rows.end <= owners.len();
                fits.then(|| owners.slice(rows.start, rows.len())).ok_or_else(|| self.file.undecodable())
            }
            StoredColumn::Step(StepColumn::StartedAt) => {
                let (mut expected, mut start) = (expected_starts(&beside)?, 0);
                let starts = self.file.read(name, self.block, |from| from.residuals(rows.clone()))?.map(|residual| {
                    start = expected(start).wrapping_add(residual);
                    start
                });
                Ok(cast(&Int64Array::from_iter_values(starts), field.data_type())?)
            }
            StoredColumn::Step(StepColumn::ParentId) => {
                let expected = expected_parents(&beside)?;
                self.file.read(name, self.block, |from| {
                    let is_expected = arrays::read(from, &DataType::Boolean, rows.clone())?;
                    let others = arrays::read(from, field.data_type(), rows.clone())?;
                    Ok(zip(is_expected.as_boolean(), &expected, &others)?)
                })
            }
            _ => self.file.read(name, self.block, |from| arrays::read(from, field.data_type(), rows.clone())),
        }
    }
}

pub(super) fn micros(instants: &ArrayRef) -> &[i64] {
    instants.as_primitive::<TimestampMicrosecondType>().values()
}

/// Zero where it is not known.
pub(super) fn durations_in_nanos(millis: &ArrayRef) -> Vec<i64> {
    millis.as_primitive::<Float64Type>().iter().map(|millis| (millis.unwrap_or(0.0) * 1e6 + 0.5) as i64).collect()
}

pub(super) fn small_integers(columns: &impl Columns, column: StoredColumn) -> Result<Int32Array> {
    Ok(columns(column)?.as_primitive().clone())
}

/// A function to call for each step in turn, with the start of the step before it. A task's first step is expected to
/// start with the task, a first child with its parent, and any other step when the one before it ends.
fn expected_starts<C: Columns>(columns: &C) -> Result<impl FnMut(i64) -> i64 + use<C>> {
    let owners = small_integers(columns, StoredColumn::Owner(Rows::Steps))?;
    let depths = small_integers(columns, StoredColumn::Step(StepColumn::Depth))?;
    let durations = durations_in_nanos(&columns(StoredColumn::Step(StepColumn::DurationMs))?);
    let task_starts = columns(StoredColumn::Task(TaskColumn::StartedAt))?;
    let (task_starts, mut next) = (micros(&task_starts).to_vec(), 0_usize);
    Ok(move |start_before: i64| {
        let row = next;
        next += 1;
        match row.checked_sub(1).filter(|&before| owners.value(before) == owners.value(row)) {
            None => task_starts[owners.value(row) as usize],
            Some(before) if depths.value(before) < depths.value(row) => start_before,
            Some(before) => start_before.wrapping_add(durations[before] / 1000),
        }
    })
}

/// The id of the step that each is shown under.
fn expected_parents(columns: &impl Columns) -> Result<ArrayRef> {
    let (depths, mut path) = (small_integers(columns, StoredColumn::Step(StepColumn::Depth))?, Vec::new());
    let parent = |(row, &depth): (u32, &i32)| {
        path.truncate(depth as usize);
        let parent = path.last().copied();
        path.push(row);
        parent
    };
    let parents: UInt32Array = (0..).zip(depths.values()).map(parent).collect();
    Ok(take(&columns(StoredColumn::Step(StepColumn::StepId))?, &parents, None)?)
}
