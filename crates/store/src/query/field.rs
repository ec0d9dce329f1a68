//! The values that queries can speak of.

use arrow::datatypes::DataType;
use wakeline_model::Text;
use xxhash_rust::xxh3::xxh3_64;

use super::Predicate;
use crate::conditions::FeedbackScales;
use crate::table::{Column, ModelColumn, StepColumn, TaskColumn};

#[derive(Clone, Debug, PartialEq)]
pub enum Field {
    Task(TaskColumn),
    Step(StepColumn),
    Model(ModelColumn),
    /// One of the user's own attributes of a task.
    Meta(Text),
    /// The names of all of them.
    MetaNames,
    /// The value of the latest score of this name on a task or its steps. A person's beats a judge's.
    Score(Text),
    /// The label of that score.
    ScoreLabel(Text),
    /// The names of all the scores on a task and its steps.
    ScoreNames,
    /// Like [`Field::Score`], for one step.
    StepScore(Text),
    /// A task's latest score that is on one of these scales, from 0 to 1. A scale may be one project's own.
    Feedback(FeedbackScales),
    /// How many of a task's steps meet a condition.
    StepsWhere(Box<Predicate>),
    /// The sum of those that are not null.
    Plus(Box<[Field; 2]>),
    /// A number from 0 to below 1 that depends on a task's id alone, and is spread evenly.
    Lottery,
    /// The place of a text in a list.
    Rank(Box<Field>, &'static [&'static str]),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, utoipa::ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum FieldType {
    Text,
    /// Several texts. A condition holds if it holds of any, and a task counts in the group of each.
    Texts,
    Number,
    /// Reads as microseconds since the Unix epoch.
    Time,
    /// Reads as 0 or 1.
    Flag,
    /// Can only be read whole.
    Structure,
}

/// Stores keep it, and draw [`Field::Lottery`] from its top 53 bits, so it must never change.
pub(crate) fn id_hash(task_id: &str) -> u64 {
    xxh3_64(task_id.as_bytes())
}

impl Field {
    /// Its name and Arrow type, if it is a column.
    pub fn column(&self) -> Option<arrow::datatypes::Field> {
        match self {
            Self::Task(column) => Some(column.field()),
            Self::Step(column) => Some(column.field()),
            Self::Model(column) => Some(column.field()),
            _ => None,
        }
    }

    pub fn field_type(&self) -> FieldType {
        match (self, self.column().as_ref().map(|column| column.data_type())) {
            (Self::Meta(_) | Self::ScoreLabel(_), _) | (_, Some(DataType::Utf8)) => FieldType::Text,
            (Self::MetaNames | Self::ScoreNames, _) | (_, Some(DataType::List(_))) => FieldType::Texts,
            (_, Some(DataType::Timestamp(..))) => FieldType::Time,
            (_, Some(DataType::Boolean)) => FieldType::Flag,
            (_, Some(DataType::Map(..) | DataType::Binary)) => FieldType::Structure,
            _ => FieldType::Number,
        }
    }

    pub fn steps_where(predicate: Predicate) -> Self {
        Self::StepsWhere(Box::new(predicate))
    }

    pub fn total_tokens() -> Self {
        Self::Plus(Box::new([TaskColumn::InputTokens.into(), TaskColumn::OutputTokens.into()]))
    }
}

impl From<TaskColumn> for Field {
    fn from(column: TaskColumn) -> Self {
        Self::Task(column)
    }
}

impl From<StepColumn> for Field {
    fn from(column: StepColumn) -> Self {
        Self::Step(column)
    }
}

impl From<ModelColumn> for Field {
    fn from(column: ModelColumn) -> Self {
        Self::Model(column)
    }
}
