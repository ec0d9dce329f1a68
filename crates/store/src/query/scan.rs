//! What users' SQL asks of a store.

use std::sync::Arc;

use arrow::datatypes::{Schema, SchemaRef};
use serde::{Deserialize, Serialize};
use wakeline_model::Text;

use super::{Comparison, Field, Predicate, Rows, Scope};
use crate::table::{self, Column, ScoreColumn, StepColumn, TaskColumn};

#[derive(Clone, Debug)]
pub struct TableScan {
    pub scope: Scope,
    pub columns: ScanColumns,
    /// Rows that fail one of these may be left out.
    pub hints: Vec<Hint>,
    /// Rows beyond this many may be left out.
    pub limit: Option<usize>,
}

#[derive(Clone, Debug)]
pub enum ScanColumns {
    Of(Rows, Vec<Field>),
    Scores(Vec<ScoreColumn>),
}

impl ScanColumns {
    pub(crate) fn schema(&self) -> SchemaRef {
        match self {
            Self::Of(_, fields) => Arc::new(Schema::new(fields.iter().filter_map(Field::column).collect::<Vec<_>>())),
            Self::Scores(columns) => table::schema(columns),
        }
    }
}

/// A condition on a column of the table, by its name.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Hint {
    pub column: String,
    pub test: Test,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Test {
    OneOf(Vec<Text>),
    /// A time is in microseconds.
    Compare(Comparison, f64),
}

impl Hint {
    /// As a condition on `tasks` or `steps`, split into what it asks of a row's task and of the row itself.
    pub(crate) fn predicates(hints: &[Self], over: Rows) -> (Predicate, Predicate) {
        let (mut of_task, mut of_step) = (Vec::new(), Vec::new());
        for Self { column, test } in hints {
            let predicate = |field: Field| match test.clone() {
                Test::OneOf(texts) => Predicate::OneOf(field, texts),
                Test::Compare(comparison, limit) => field.compare(comparison, limit),
            };
            match StepColumn::named(column).filter(|_| over == Rows::Steps) {
                Some(column) => of_step.push(predicate(column.into())),
                None => of_task.extend(TaskColumn::named(column).map(|column| predicate(column.into()))),
            }
        }
        (Predicate::all(of_task), Predicate::all(of_step))
    }
}
