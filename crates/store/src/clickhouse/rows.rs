//! The `tasks` table: a row for each task, with its steps and its use of models as lists.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, ListArray};
use arrow::buffer::OffsetBuffer;
use arrow::datatypes::{DataType, Field};
use itertools::Itertools;
use wakeline_model::search::word_sequence;
use wakeline_model::{Received, RecordSet, Summary, Task, TaskKey};

use super::client::{Client, Columns, columns, names, types};
use super::history::id_hash;
use super::literal::text;
use crate::table::{self, Column, ModelColumn, ModelUsage, StepColumn, TaskColumn, micros};
use crate::{Result, RuleBook};

const MICROS_A_DAY: i64 = 86_400_000_000;

/// Rows are ordered by the day on which their task started, so that a time range reads only its own.
pub(super) fn day(micros: i64) -> i64 {
    micros.div_euclid(MICROS_A_DAY)
}

pub(super) struct TaskRow {
    pub(super) summary: Summary,
    own: Bookkeeping,
}

#[derive(Default)]
struct Bookkeeping {
    day: i64,
    id_hash: i64,
    /// Of two rows of a task and day, the one with more wins; of equals, the later.
    chunks_seen: i64,
    /// It only says that the task did not start on this day.
    is_elsewhere: bool,
    /// The fingerprint of those that it was summarised by.
    rules: i64,
    words: Vec<i64>,
}

table::columns! {
    BookkeepingColumn of Bookkeeping {
        Day: day,
        IdHash: id_hash,
        ChunksSeen: chunks_seen,
        IsElsewhere: is_elsewhere,
        Rules: rules,
        Words: words,
    }
}

impl TaskRow {
    /// The task's row first. Its start moves as records arrive, and another node may at this moment be writing
    /// a row from fewer of them, so there follows an empty row for every other day that such a row could have.
    pub(super) fn of(key: &TaskKey, sent: Vec<Received>, chunks_seen: i64, rules: &RuleBook) -> (Vec<Self>, RecordSet) {
        let days =
            wakeline_analysis::possible_starts(&sent).map(|start| day(micros(start))).dedup().unique().collect_vec();
        let (records, id_hash) = (RecordSet::new(sent), id_hash(&key.task_id));
        let summary = rules.summarise(key, &records);
        let own = Bookkeeping {
            day: day(micros(summary.task.started_at)),
            id_hash,
            chunks_seen,
            is_elsewhere: false,
            rules: rules.fingerprint(&key.project).cast_signed(),
            words: word_sequence(&key.task_id, &records).into_iter().map(|word| word.0.cast_signed()).collect(),
        };
        let elsewhere = days.into_iter().filter(|&day| day != own.day).map(|day| {
            let task = Task { project: key.project.clone(), task_id: key.task_id.clone(), ..Task::default() };
            let own = Bookkeeping { day, id_hash, chunks_seen, is_elsewhere: true, ..Bookkeeping::default() };
            Self { summary: Summary { task, steps: Vec::new() }, own }
        });
        let mut rows = elsewhere.collect_vec();
        rows.insert(0, Self { summary, own });
        (rows, records)
    }

    pub(super) fn columns(rows: &[&Self]) -> Columns {
        let usage = rows.iter().map(|row| ModelUsage::of(&row.summary.steps)).collect_vec();
        let mut all = columns::<BookkeepingColumn>(rows.iter().map(|row| &row.own));
        all.extend(columns::<TaskColumn>(rows.iter().map(|row| &row.summary.task)));
        all.extend(lists::<StepColumn>("steps", rows.iter().map(|row| &row.summary.steps)));
        all.extend(lists::<ModelColumn>("usage", usage.iter()));
        all
    }
}

fn lists<'a, C: Column>(prefix: &str, of_tasks: impl Iterator<Item = &'a Vec<C::Row>> + Clone) -> Columns {
    let offsets = OffsetBuffer::from_lengths(of_tasks.clone().map(Vec::len));
    let list = |(name, items): (String, ArrayRef)| {
        let item = Arc::new(Field::new_list_field(items.data_type().clone(), true));
        (format!("{prefix}.{name}"), Arc::new(ListArray::new(item, offsets.clone(), items, None)) as ArrayRef)
    };
    columns::<C>(of_tasks.flatten()).into_iter().map(list).collect()
}

/// One query reads both, so the steps always add up to the task.
pub(super) async fn summary(client: &Client, key: &TaskKey) -> Result<Option<Summary>> {
    let query = format!(
        "SELECT {}, {} FROM {} FINAL PREWHERE id_hash = {} WHERE project = {} AND task_id = {} AND NOT is_elsewhere",
        names::<TaskColumn>(),
        StepColumn::ALL.iter().map(|column| format!("`steps.{}`", column.name())).join(", "),
        client.table("tasks"),
        id_hash(&key.task_id),
        text(&key.project),
        text(&key.task_id),
    );
    let lists = types::<StepColumn>().into_iter().map(|item| DataType::new_list(item, true));
    let arrays = client.arrays(&query, types::<TaskColumn>().into_iter().chain(lists).collect_vec()).await?;
    let (task, steps) = arrays.split_at(TaskColumn::ALL.len());
    let Some(task) = table::rows::<TaskColumn>(task)?.into_iter().next() else { return Ok(None) };
    let steps = steps.iter().map(|list| list.as_list::<i32>().value(0)).collect_vec();
    Ok(Some(Summary { task, steps: table::rows::<StepColumn>(&steps)? }))
}
