//! Figures over many rows.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use wakeline_model::{Text, Timestamp};

use super::{Field, Predicate, Rows, Selection};

#[derive(Clone, Debug, Default)]
pub struct Aggregate {
    pub selection: Selection,
    pub over: Rows,
    /// Which of the selected tasks' rows take part.
    pub only: Predicate,
    pub measures: Vec<Measure>,
    /// A text, or a list of texts.
    pub group_by: Option<Field>,
    /// Like `group_by`, and splits its groups further.
    pub split_by: Option<Field>,
    /// Ascending instants. If there are any, rows are also grouped by the last of them that is not
    /// after the start of their task, and tasks that started before them all are left out.
    pub buckets: Vec<Timestamp>,
    pub top: Option<Top>,
}

/// Keeps only the groups in which a measure is largest, in that order.
#[derive(Clone, Copy, Debug)]
pub struct Top {
    /// An index into the measures.
    pub by: usize,
    pub groups: usize,
}

/// A statistic of the rows that meet a condition.
#[derive(Clone, Debug)]
pub struct Measure {
    pub statistic: Statistic,
    pub when: Predicate,
}

/// Nulls are skipped. All but `Rows`, `Min` and `Max` weigh each row by its task's `sample_weight`.
#[derive(Clone, Debug)]
pub enum Statistic {
    /// How many rows are stored.
    Rows,
    /// How many rows they stand for.
    Count,
    Sum(Field),
    SumOfSquares(Field),
    Min(Field),
    Max(Field),
    Percentiles(Field),
    /// A text of each of the tasks that started first, up to this many.
    Earliest(Field, usize),
    /// A text of each of the tasks that started last, up to this many.
    Latest(Field, usize),
}

impl Statistic {
    pub fn when(self, when: Predicate) -> Measure {
        Measure { statistic: self, when }
    }
}

impl From<Statistic> for Measure {
    fn from(statistic: Statistic) -> Self {
        statistic.when(Predicate::TRUE)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Aggregated {
    /// Each measure over all the rows, whatever their groups.
    pub total: Vec<Measured>,
    /// Only groups that have rows. Unless `top` orders them, by label, split and bucket.
    pub groups: Vec<Group>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Group {
    /// `None` gathers the rows that lack the field.
    pub label: Option<Text>,
    /// The value of `split_by`.
    pub split: Option<Text>,
    /// An index into the buckets; 0 if there are none.
    pub bucket: usize,
    pub values: Vec<Measured>,
}

impl Group {
    /// The first `N` values, to be given names.
    pub fn measured<const N: usize>(&self) -> [&Measured; N] {
        std::array::from_fn(|index| &self.values[index])
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Measured {
    /// No row had a value.
    #[default]
    Nothing,
    Number(f64),
    Percentiles(Percentiles),
    Texts(Vec<Text>),
}

/// Exact, with linear interpolation between neighbours. Null if there are no values.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Percentiles {
    pub p50: Option<f64>,
    pub p90: Option<f64>,
    pub p99: Option<f64>,
}

impl Percentiles {
    pub(crate) const FRACTIONS: [f64; 3] = [0.5, 0.9, 0.99];
}

impl From<[f64; 3]> for Percentiles {
    fn from(values: [f64; 3]) -> Self {
        let [p50, p90, p99] = values.map(Some);
        Self { p50, p90, p99 }
    }
}

impl Measured {
    pub fn number(&self) -> Option<f64> {
        if let Self::Number(number) = self { Some(*number) } else { None }
    }

    /// For counts, of which nothing means none.
    pub fn count(&self) -> f64 {
        self.number().unwrap_or(0.0)
    }

    /// Weighted counts have fractions, which mean nothing to a reader.
    pub fn whole(&self) -> Option<u64> {
        self.number().map(|number| number.round() as u64)
    }

    pub fn time(&self) -> Option<Timestamp> {
        self.number().map(|micros| Timestamp::from_nanos((micros as i64).saturating_mul(1000)))
    }

    pub fn percentiles(&self) -> Percentiles {
        if let Self::Percentiles(percentiles) = self { *percentiles } else { Percentiles::default() }
    }

    pub fn texts(&self) -> &[Text] {
        if let Self::Texts(texts) = self { texts } else { &[] }
    }
}
