//! The tables, and how their rows become Arrow columns and come back.

mod cell;
mod models;
mod scores;
mod steps;
mod tasks;

use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch};
use arrow::datatypes::{Field, Schema, SchemaRef};
use wakeline_model::codec::Damaged;

pub(crate) use self::cell::{Cell, field_of, micros};
pub use self::models::{ModelColumn, ModelUsage};
pub use self::scores::ScoreColumn;
pub use self::steps::StepColumn;
pub use self::tasks::TaskColumn;
use crate::Result;

/// The columns of one table.
pub trait Column: Copy + PartialEq + Send + Sync + 'static {
    type Row;
    const ALL: &'static [Self];

    fn name(self) -> &'static str;
    /// Its place in [`Column::ALL`].
    fn index(self) -> usize;
    fn field(self) -> Field;
    fn array(self, rows: &[&Self::Row]) -> ArrayRef;
    /// Reads a row back from the arrays of all the columns, in order.
    fn row(arrays: &[ArrayRef], index: usize) -> Result<Self::Row, Damaged>;

    fn named(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|column| column.name() == name)
    }
}

pub fn schema<C: Column>(columns: &[C]) -> SchemaRef {
    Arc::new(Schema::new(columns.iter().map(|column| column.field()).collect::<Vec<_>>()))
}

/// The given columns of `rows`.
pub fn batch<C: Column>(columns: &[C], rows: &[&C::Row]) -> Result<RecordBatch> {
    Ok(RecordBatch::try_new(schema(columns), columns.iter().map(|column| column.array(rows)).collect())?)
}

/// Reads rows back from the arrays of all their columns.
pub(crate) fn rows<C: Column>(arrays: &[ArrayRef]) -> Result<Vec<C::Row>> {
    (0..arrays.first().map_or(0, |first| first.len())).map(|index| Ok(C::row(arrays, index)?)).collect()
}

/// Makes a [`Column`] of each field of a struct, which must all be listed, and of each derived value.
macro_rules! columns {
    (
        $(#[$doc:meta])*
        $visibility:vis $column:ident of $row:ident { $($variant:ident: $field:ident,)* }
        $(derived { $($derived_variant:ident: $derive:ident,)* })?
    ) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        $visibility enum $column {
            $($variant,)*
            $($($derived_variant,)*)?
        }

        impl $crate::table::Column for $column {
            type Row = $row;
            const ALL: &'static [Self] = &[$(Self::$variant,)* $($(Self::$derived_variant,)*)?];

            fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => stringify!($field),)*
                    $($(Self::$derived_variant => stringify!($derive),)*)?
                }
            }

            fn index(self) -> usize {
                self as usize
            }

            fn field(self) -> arrow::datatypes::Field {
                use $crate::table::field_of;
                match self {
                    $(Self::$variant => field_of(self.name(), |row: $row| row.$field),)*
                    $($(Self::$derived_variant => field_of(self.name(), |row: $row| $derive(&row)),)*)?
                }
            }

            fn array(self, rows: &[&$row]) -> arrow::array::ArrayRef {
                use $crate::table::Cell;
                match self {
                    $(Self::$variant => Cell::array(&rows.iter().map(|row| Some(&row.$field)).collect::<Vec<_>>()),)*
                    $($(Self::$derived_variant => {
                        let cells: Vec<_> = rows.iter().map(|row| $derive(row)).collect();
                        Cell::array(&cells.iter().map(Some).collect::<Vec<_>>())
                    })*)?
                }
            }

            fn row(arrays: &[arrow::array::ArrayRef], index: usize) -> Result<$row, wakeline_model::codec::Damaged> {
                let read = || Some($row { $($field: $crate::table::Cell::read(arrays.get(Self::$variant as usize)?, index)?,)* });
                read().ok_or(wakeline_model::codec::Damaged)
            }
        }
    };
}
pub(crate) use columns;
