//! The rows of one table, as CSV or Parquet.

use std::borrow::Cow;
use std::io::Write;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, RecordBatch, StringArray};
use arrow::datatypes::{DataType, FieldRef};
use arrow::json::writer::{EncoderOptions, make_encoder};
use parquet::arrow::ArrowWriter;
use parquet::basic::{Compression, ZstdLevel};
use parquet::file::properties::WriterProperties;
use serde::Deserialize;
use utoipa::ToSchema;
use wakeline_model::Task;
use wakeline_store::Reader;
use wakeline_store::table::{self, Column, ScoreColumn, StepColumn, TaskColumn};

use super::Tasks;
use crate::api::download::{Failure, wait_for};

/// A Parquet row group is held in memory until it is written.
const MAX_ROW_GROUP_BYTES: usize = 32 << 20;
/// The columns of `tasks` that a row of `steps` repeats.
const TASK_OF_STEP: [TaskColumn; 3] = [TaskColumn::TaskId, TaskColumn::Project, TaskColumn::SampleWeight];

#[derive(Clone, Copy, Default, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub(super) enum Table {
    #[default]
    Tasks,
    Steps,
    Scores,
}

impl Table {
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Tasks => "tasks",
            Self::Steps => "steps",
            Self::Scores => "scores",
        }
    }

    fn rows(self, tasks: &[Task], reader: &dyn Reader) -> Result<RecordBatch, Failure> {
        match self {
            Self::Tasks => {
                let columns: Vec<_> = TaskColumn::ALL.iter().copied().filter(|column| column.is_public()).collect();
                Ok(table::batch(&columns, &Vec::from_iter(tasks))?)
            }
            Self::Steps => {
                let (mut owners, mut steps) = (Vec::new(), Vec::new());
                for task in tasks {
                    steps.extend(wait_for(reader.summary(&task.key()))?.into_iter().flat_map(|summary| summary.steps));
                    owners.resize(steps.len(), task);
                }
                let parts =
                    [table::batch(&TASK_OF_STEP, &owners)?, table::batch(StepColumn::ALL, &Vec::from_iter(&steps))?];
                let named = parts
                    .iter()
                    .flat_map(columns)
                    .map(|(field, array)| (field.name(), array.clone(), field.is_nullable()));
                Ok(RecordBatch::try_from_iter_with_nullable(named)?)
            }
            Self::Scores => {
                let mut scores = Vec::new();
                for task in tasks {
                    scores.extend(wait_for(reader.scores(&task.key()))?);
                }
                Ok(table::batch(ScoreColumn::ALL, &Vec::from_iter(&scores))?)
            }
        }
    }

    /// In batches of a bounded number of steps, since a page of tasks may have millions.
    fn each_batch(
        self,
        mut tasks: Tasks,
        mut write: impl FnMut(RecordBatch) -> Result<(), Failure>,
    ) -> Result<(), Failure> {
        const LARGE_TASK_SPANS: u32 = 200;
        while let Some(page) = tasks.next_page()? {
            for group in page.chunk_by(|a, b| a.span_count.max(b.span_count) < LARGE_TASK_SPANS) {
                write(self.rows(group, &*tasks.reader)?)?;
            }
        }
        Ok(())
    }
}

pub(super) fn write_parquet(table: Table, tasks: Tasks, file: &mut (impl Write + Send)) -> Result<(), Failure> {
    let properties = WriterProperties::builder().set_compression(Compression::ZSTD(ZstdLevel::default())).build();
    let mut writer = ArrowWriter::try_new(file, table.rows(&[], &*tasks.reader)?.schema(), Some(properties))?;
    table.each_batch(tasks, |rows| {
        writer.write(&rows)?;
        if writer.memory_size() > MAX_ROW_GROUP_BYTES {
            writer.flush()?;
        }
        Ok(())
    })?;
    writer.close()?;
    Ok(())
}

pub(super) fn write_csv(table: Table, tasks: Tasks, file: &mut impl Write) -> Result<(), Failure> {
    let mut writer = arrow::csv::Writer::new(file);
    let mut write = |rows: RecordBatch| {
        let cells = columns(&rows).map(|(field, array)| Ok((field.name(), as_cells(field, array)?)));
        Ok(writer.write(&RecordBatch::try_from_iter(cells.collect::<Result<Vec<_>, Failure>>()?)?)?)
    };
    // The header is there even with no rows.
    write(table.rows(&[], &*tasks.reader)?)?;
    table.each_batch(tasks, write)
}

fn columns(rows: &RecordBatch) -> impl Iterator<Item = (&FieldRef, &ArrayRef)> {
    rows.schema_ref().fields().iter().zip(rows.columns())
}

/// Lists and maps become JSON, and texts stay texts in a spreadsheet.
fn as_cells(field: &FieldRef, array: &ArrayRef) -> Result<ArrayRef, Failure> {
    Ok(match field.data_type() {
        DataType::Utf8 => {
            Arc::new(array.as_string::<i32>().iter().map(|text| text.map(inert)).collect::<StringArray>())
        }
        nested if nested.is_nested() => {
            let options = EncoderOptions::default();
            let mut encoder = make_encoder(field, array, &options)?;
            let json = |row| {
                let mut json = Vec::new();
                encoder.encode(row, &mut json);
                String::from_utf8(json).ok()
            };
            Arc::new((0..array.len()).map(json).collect::<StringArray>())
        }
        _ => array.clone(),
    })
}

/// A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first.
fn inert(text: &str) -> Cow<'_, str> {
    let is_formula =
        text.starts_with(['\t', '\r']) || text.trim_start().starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']);
    if is_formula { format!("'{text}").into() } else { text.into() }
}
