//! Runs a [`TaskQuery`] inside ClickHouse. Whole rows are read only for the page.

use std::time::Duration;

use arrow::array::Array;
use arrow::datatypes::DataType;
use foldhash::HashMap;
use itertools::Itertools;
use wakeline_model::codec::Damaged;
use wakeline_model::{Real, Task, TaskKey, Timestamp};

use super::history::id_hash;
use super::literal::text;
use super::reader::ClickHouseReader;
use super::render::Render;
use super::rows::day;
use crate::Result;
use crate::query::{Cursor, FieldType, Predicate, Rows, Selection, Sort, SortValue, TaskPage, TaskQuery};
use crate::table::{Cell, TaskColumn};

pub(super) async fn run(reader: &ClickHouseReader, query: &TaskQuery) -> Result<TaskPage> {
    let mut places = places(reader, query).await?;
    let has_more = places.len() > query.limit;
    places.truncate(query.limit);
    let count = async {
        if !query.needs_total || !has_more && query.after.is_none() {
            return Ok(None);
        }
        let from = reader.render(Rows::Tasks, |render| render.from(&query.selection, &Predicate::TRUE)).await?;
        reader.client.numbers(&format!("SELECT count() {from}")).await.map(Some)
    };
    let (count, tasks) = tokio::try_join!(count, tasks(reader, &places))?;
    let total = count.map_or(tasks.len() as u64, |[count]| count.cast_unsigned());
    Ok(TaskPage { tasks, total, is_overcounted: false, next: places.pop().filter(|_| has_more) })
}

/// One more than a page, which tells whether there is another. The newest tasks are first looked for
/// in the last day of the range, which nearly always has enough.
async fn places(reader: &ClickHouseReader, query: &TaskQuery) -> Result<Vec<Cursor>> {
    let latest = query.after.as_ref().map(|cursor| Timestamp::from_nanos(cursor.started_micros.saturating_mul(1000)));
    let recently =
        latest.into_iter().chain(query.selection.to).fold(reader.now, Ord::min) - Duration::from_secs(24 * 3600);
    if query.sort == Sort::default() && query.selection.from.is_none_or(|from| from < recently) {
        let found = places_among(reader, query, &Selection { from: Some(recently), ..query.selection.clone() }).await?;
        if found.len() > query.limit {
            return Ok(found);
        }
    }
    places_among(reader, query, &query.selection).await
}

async fn places_among(reader: &ClickHouseReader, query: &TaskQuery, selection: &Selection) -> Result<Vec<Cursor>> {
    let (sort, is_text) = (&query.sort, query.sort.by.field_type() == FieldType::Text);
    let write = |render: &mut Render| {
        let value = match is_text {
            true => format!("CAST({}, 'Nullable(String)')", render.value(&sort.by)),
            false => format!("CAST({}, 'Nullable(Float64)')", render.number(&sort.by)),
        };
        format!(
            "SELECT {value} AS sort_value, toUnixTimestamp64Micro(started_at) AS sort_start, project, task_id {} AND {}
            ORDER BY sort_value {} NULLS LAST, sort_start DESC, project, task_id LIMIT {}",
            render.from(selection, &Predicate::TRUE),
            query.after.as_ref().map_or("1".into(), |cursor| after(cursor, is_text, sort.descending)),
            if sort.descending { "DESC" } else { "ASC" },
            query.limit + 1,
        )
    };
    let statement = reader.render(Rows::Tasks, write).await?;
    let types =
        [if is_text { DataType::Utf8 } else { DataType::Float64 }, DataType::Int64, DataType::Utf8, DataType::Utf8];
    let arrays = reader.client.arrays(&statement, types).await?;
    let place = |row| {
        let value = match is_text {
            true => Option::read(&arrays[0], row)?.map(SortValue::Text),
            false => Option::read(&arrays[0], row)?.map(|number| SortValue::Number(Real(number))),
        };
        let (project, task_id) = (Cell::read(&arrays[2], row)?, Cell::read(&arrays[3], row)?);
        Some(Cursor { value, started_micros: Cell::read(&arrays[1], row)?, project, task_id })
    };
    Ok((0..arrays[0].len()).map(place).collect::<Option<_>>().ok_or(Damaged)?)
}

fn after(Cursor { value, started_micros, project, task_id }: &Cursor, is_text: bool, descending: bool) -> String {
    let key = format!("(project, task_id) > ({}, {})", text(project), text(task_id));
    let among_equals = format!("(sort_start < {started_micros} OR sort_start = {started_micros} AND {key})");
    let value = match value {
        Some(SortValue::Text(value)) if is_text => text(value),
        Some(SortValue::Number(Real(value))) if !is_text => format!("{value:?}"),
        _ => return format!("isNull(sort_value) AND {among_equals}"),
    };
    let beyond = if descending { '<' } else { '>' };
    format!("ifNull(sort_value {beyond} {value} OR sort_value = {value} AND {among_equals}, 1)")
}

async fn tasks(reader: &ClickHouseReader, places: &[Cursor]) -> Result<Vec<Task>> {
    if places.is_empty() {
        return Ok(Vec::new());
    }
    let rows =
        places.iter().map(|place| format!("({}, {})", day(place.started_micros), id_hash(&place.task_id))).join(",");
    let rest = format!(
        "FROM {} FINAL PREWHERE (day, id_hash) IN ({rows}) WHERE NOT is_elsewhere",
        reader.client.table("tasks")
    );
    let found = reader.client.rows::<TaskColumn>(&rest).await?;
    let mut found: HashMap<_, _> = found.into_iter().map(|task| (task.key(), task.at(reader.now))).collect();
    let key = |place: &Cursor| TaskKey { project: place.project.clone(), task_id: place.task_id.clone() };
    Ok(places.iter().filter_map(|place| found.remove(&key(place))).collect())
}
