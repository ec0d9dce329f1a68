//! The value of a field for each row.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BooleanArray, Float64Array, ListArray, StringArray};
use arrow::buffer::BooleanBuffer;
use arrow::compute::kernels::zip::zip;
use arrow::compute::{cast, nullif, take};
use arrow::datatypes::{DataType, TimestampMicrosecondType};
use wakeline_model::codec::Damaged;
use wakeline_model::{FindingKind, Outcome};

use super::{Scan, task_column};
use crate::Result;
use crate::embedded::block::StoredColumn;
use crate::query::{Field, Rows, id_hash};
use crate::table::{Cell, TaskColumn, micros};

/// The rows that a field has a value for.
pub(super) fn level(field: &Field) -> Rows {
    match field {
        Field::Step(_) | Field::StepScore(_) => Rows::Steps,
        Field::Model(_) => Rows::Models,
        Field::Plus(terms) => level(&terms[0]),
        Field::Rank(field, _) => level(field),
        _ => Rows::Tasks,
    }
}

impl Scan<'_> {
    /// A task's field is repeated for each row of `over` that the task owns.
    pub(in crate::embedded) fn values(&self, field: &Field, over: Rows) -> Result<ArrayRef> {
        let values = self.own_values(field)?;
        Ok(if level(field) == over { values } else { take(&values, &self.owners(over)?, None)? })
    }

    pub(in crate::embedded) fn numbers(&self, field: &Field, over: Rows) -> Result<Float64Array> {
        let mut values = self.values(field, over)?;
        if let DataType::Timestamp(..) = values.data_type() {
            values = cast(&values, &DataType::Int64)?;
        }
        Ok(cast(&values, &DataType::Float64)?.as_primitive().clone())
    }

    fn own_values(&self, field: &Field) -> Result<ArrayRef> {
        Ok(match field {
            Field::Task(column) => self.as_of_now(*column)?,
            Field::Step(column) => self.block.column(StoredColumn::Step(*column))?,
            Field::Model(column) => self.block.column(StoredColumn::Model(*column))?,
            Field::Meta(name) => self.meta(name)?,
            Field::MetaNames => {
                let meta = task_column(self.block, TaskColumn::Meta)?;
                let item = Arc::new(arrow::datatypes::Field::new_list_field(DataType::Utf8, true));
                Arc::new(ListArray::try_new(item, meta.as_map().offsets().clone(), meta.as_map().keys().clone(), None)?)
            }
            Field::Score(name) => self.score_of_tasks(name, |score| score.value.as_ref())?,
            Field::ScoreLabel(name) => self.score_of_tasks(name, |score| score.label.as_ref())?,
            Field::ScoreNames => self.score_names()?,
            Field::StepScore(name) => self.score_of_steps(name)?,
            Field::Feedback(scales) => self.feedback(scales)?,
            Field::StepsWhere(predicate) => {
                let steps = self.test(predicate, Rows::Steps, &BooleanBuffer::new_set(self.count(Rows::Steps)))?;
                let mut counts = vec![0.0; self.count(Rows::Tasks)];
                if steps.count_set_bits() > 0 {
                    let owners = self.owners(Rows::Steps)?;
                    steps.set_indices().for_each(|step| counts[owners.value(step) as usize] += 1.0);
                }
                Arc::new(Float64Array::from(counts))
            }
            Field::Plus(terms) => {
                let (a, b) = (self.numbers(&terms[0], level(field))?, self.numbers(&terms[1], level(field))?);
                let sum = |(a, b): (Option<f64>, Option<f64>)| a.zip(b).map(|(a, b)| a + b).or(a).or(b);
                Arc::new(a.iter().zip(&b).map(sum).collect::<Float64Array>())
            }
            Field::Lottery => {
                let draw = |id: Option<&str>| (id_hash(id.unwrap_or_default()) >> 11) as f64 / (1_u64 << 53) as f64;
                let ids = task_column(self.block, TaskColumn::TaskId)?;
                Arc::new(Float64Array::from_iter_values(ids.as_string::<i32>().iter().map(draw)))
            }
            Field::Rank(inner, order) => {
                let rank =
                    |text: Option<&str>| order.iter().position(|known| Some(*known) == text).map(|rank| rank as f64);
                Arc::new(self.own_values(inner)?.as_string::<i32>().iter().map(rank).collect::<Float64Array>())
            }
        })
    }

    fn meta(&self, name: &str) -> Result<ArrayRef> {
        let meta = task_column(self.block, TaskColumn::Meta)?;
        let meta = meta.as_map();
        let (keys, values) = (meta.keys().as_string::<i32>(), meta.values().as_string::<i32>());
        let value = |entries: &[i32]| (entries[0]..entries[1]).map(|at| at as usize).find(|&at| keys.value(at) == name);
        Ok(Arc::new(
            meta.offsets().windows(2).map(|entries| value(entries).map(|at| values.value(at))).collect::<StringArray>(),
        ))
    }

    /// What [`wakeline_model::Task::at`] does to a row, done to a column.
    fn as_of_now(&self, column: TaskColumn) -> Result<ArrayRef> {
        let idle = task_column(self.block, column)?;
        if !column.depends_on_time() || self.block.info().running_until <= self.now {
            return Ok(idle);
        }
        let until = task_column(self.block, TaskColumn::RunningUntil)?;
        let until = until.as_primitive::<TimestampMicrosecondType>().iter();
        let running: BooleanArray =
            until.map(|until| Some(until.is_some_and(|until| micros(self.now) < until))).collect();
        Ok(match column {
            TaskColumn::Outcome => zip(&running, &StringArray::new_scalar(<&str>::from(Outcome::Running)), &idle)?,
            TaskColumn::FindingKinds => {
                let kinds = (0..idle.len()).map(|row| {
                    let mut kinds = Vec::<FindingKind>::read(&idle, row)?;
                    kinds.retain(|kind| !(running.value(row) && kind.needs_an_ending()));
                    Some(kinds)
                });
                let kinds: Vec<_> = kinds.collect::<Option<_>>().ok_or(Damaged)?;
                Cell::array(&kinds.iter().map(Some).collect::<Vec<_>>())
            }
            _ => nullif(&idle, &running)?,
        })
    }
}
