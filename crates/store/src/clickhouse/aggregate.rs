//! Runs an [`Aggregate`] inside ClickHouse.

use arrow::array::{Array, ArrayRef, AsArray};
use arrow::datatypes::{DataType, Float64Type};
use itertools::Itertools;
use wakeline_model::Text;
use wakeline_model::codec::Damaged;

use super::reader::ClickHouseReader;
use super::render::Render;
use crate::Result;
use crate::metrics::tidy;
use crate::query::{
    Aggregate, Aggregated, Comparison, Field, FieldType, Group, Measure, Measured, Percentiles, Predicate, Statistic,
    Top,
};
use crate::table::{Cell, TaskColumn, micros};

/// The label, the split and the start of the bucket, and whether any row stands for more than itself.
const LEADING_COLUMNS: [DataType; 4] = [DataType::Utf8, DataType::Utf8, DataType::Int64, DataType::Boolean];

pub(super) async fn run(reader: &ClickHouseReader, query: &Aggregate) -> Result<Aggregated> {
    let is_grouped = query.group_by.is_some() || query.split_by.is_some() || !query.buckets.is_empty();
    let grouped = async { if is_grouped { groups(reader, query, true).await } else { Ok(Vec::new()) } };
    let (total, groups) = tokio::try_join!(groups(reader, query, false), grouped)?;
    let nothing = || vec![Measured::Nothing; query.measures.len()];
    Ok(Aggregated { total: total.into_iter().next().map_or_else(nothing, |all| all.values), groups })
}

/// Weighted percentiles are far dearer than plain ones, so they are asked for only once a weight has turned up.
async fn groups(reader: &ClickHouseReader, query: &Aggregate, is_grouped: bool) -> Result<Vec<Group>> {
    let ask = async |is_weighted| {
        let statement = reader.render(query.over, |render| statement(render, query, is_grouped, is_weighted)).await?;
        let types = LEADING_COLUMNS.into_iter().chain(query.measures.iter().map(|measure| type_of(&measure.statistic)));
        reader.client.arrays(&statement, types.collect_vec()).await
    };
    let mut arrays = ask(false).await?;
    let has_percentiles = query.measures.iter().any(|measure| matches!(measure.statistic, Statistic::Percentiles(_)));
    if has_percentiles && arrays[3].as_boolean().true_count() > 0 {
        arrays = ask(true).await?;
    }
    let group = |row| {
        let edge = i64::read(&arrays[2], row)?;
        let values = query.measures.iter().zip(&arrays[LEADING_COLUMNS.len()..]);
        Some(Group {
            label: Cell::read(&arrays[0], row)?,
            split: Cell::read(&arrays[1], row)?,
            bucket: query.buckets.partition_point(|start| micros(*start) <= edge).saturating_sub(1),
            values: values.map(|(measure, array)| measured(&measure.statistic, array, row)).collect::<Option<_>>()?,
        })
    };
    Ok((0..arrays[0].len()).map(group).collect::<Option<_>>().ok_or(Damaged)?)
}

fn statement(render: &mut Render, query: &Aggregate, is_grouped: bool, is_weighted: bool) -> String {
    let mut label = |field: &Option<Field>| match field.as_ref().filter(|_| is_grouped) {
        Some(field) if field.field_type() == FieldType::Texts => {
            format!("arrayJoin(emptyArrayToSingle(CAST({}, 'Array(Nullable(String))')))", render.value(field))
        }
        Some(field) => format!("CAST({}, 'Nullable(String)')", render.value(field)),
        None => "CAST(NULL, 'Nullable(String)')".into(),
    };
    let (label, split) = (label(&query.group_by), label(&query.split_by));
    let bucket = match query.buckets.iter().map(|edge| micros(*edge)).join(",") {
        edges if is_grouped && !edges.is_empty() => {
            format!("roundDown(toUnixTimestamp64Micro(started_at), [{edges}]::Array(Int64))")
        }
        _ => "toInt64(0)".into(),
    };
    let measures = query.measures.iter().enumerate();
    let measures =
        measures.map(|(at, each)| format!(", {} AS measure_{at}", measure(render, each, is_weighted))).join("");
    let first = query
        .buckets
        .first()
        .map(|edge| Field::from(TaskColumn::StartedAt).compare(Comparison::AtLeast, micros(*edge) as f64));
    let from = render.from(&query.selection.and(Predicate::all(first)), &query.only);
    let by_key = "group_label NULLS FIRST, group_split NULLS FIRST, group_bucket";
    let grouping = match query.top {
        _ if !is_grouped => String::new(),
        Some(Top { by, groups }) => {
            format!("GROUP BY 1, 2, 3 ORDER BY measure_{by} DESC NULLS LAST, {by_key} LIMIT {groups}")
        }
        None => format!("GROUP BY 1, 2, 3 ORDER BY {by_key}"),
    };
    format!(
        "SELECT {label} AS group_label, {split} AS group_split, {bucket} AS group_bucket, max(sample_weight != 1)
        {measures} {from} {grouping}"
    )
}

fn measure(render: &mut Render, Measure { statistic, when }: &Measure, is_weighted: bool) -> String {
    let when = render.condition(when);
    match statistic {
        Statistic::Rows => format!("nullIf(countIf({when}), 0)"),
        Statistic::Count => format!("sumOrNullIf(sample_weight, {when})"),
        Statistic::Sum(field) => format!("sumOrNullIf({} * sample_weight, {when})", render.number(field)),
        Statistic::SumOfSquares(field) => {
            format!("sumOrNullIf({0} * {0} * sample_weight, {when})", render.number(field))
        }
        Statistic::Min(field) => format!("minOrNullIf({}, {when})", render.number(field)),
        Statistic::Max(field) => format!("maxOrNullIf({}, {when})", render.number(field)),
        Statistic::Percentiles(field) => {
            let value = render.number(field);
            let (value, when) = (format!("ifNull({value}, 0.)"), format!("{when} AND isNotNull({value})"));
            let fractions = Percentiles::FRACTIONS.iter().join(", ");
            if is_weighted {
                weighted_percentiles(&format!("arraySort(groupArrayIf(({value}, sample_weight), {when}))"), &fractions)
            } else {
                format!("quantilesExactInclusiveIf({fractions})({value}, {when})")
            }
        }
        Statistic::Earliest(field, kept) | Statistic::Latest(field, kept) => {
            let (value, sign) =
                (render.value(field), if matches!(statistic, Statistic::Earliest(..)) { "" } else { "-" });
            let ranked = format!("({sign}toUnixTimestamp64Micro(started_at), ifNull({value}, ''))");
            format!("arrayMap(each -> each.2, groupArraySortedIf({kept})({ranked}, {when} AND isNotNull({value})))")
        }
    }
}

/// Those of a list in which each value of the `sorted` pairs stands as often as its weight says.
fn weighted_percentiles(sorted: &str, fractions: &str) -> String {
    let passed = format!("arrayCumSum(each -> each.2, {sorted})");
    let position = format!("fraction * greatest({passed}[-1] - 1, 0)");
    let at =
        |place: &str| format!("{sorted}[least(arrayCount(sum -> sum <= {place}, {passed}) + 1, length({sorted}))].1");
    let (low, high) = (at(&format!("floor({position})")), at(&format!("floor({position}) + 1")));
    let between = format!("{low} + ({high} - {low}) * ({position} - floor({position}))");
    format!("arrayMap(fraction -> if(empty({sorted}), nan, {between}), [{fractions}])")
}

fn type_of(statistic: &Statistic) -> DataType {
    match statistic {
        Statistic::Percentiles(_) => DataType::new_list(DataType::Float64, true),
        Statistic::Earliest(..) | Statistic::Latest(..) => Vec::<Text>::data_type(),
        _ => DataType::Float64,
    }
}

fn measured(statistic: &Statistic, array: &ArrayRef, row: usize) -> Option<Measured> {
    let value = match statistic {
        _ if array.is_null(row) => None,
        Statistic::Percentiles(_) => {
            let found = array.as_list_opt::<i32>()?.value(row);
            let found: [f64; 3] = found.as_primitive_opt::<Float64Type>()?.values()[..].try_into().ok()?;
            (!found[0].is_nan()).then(|| Measured::Percentiles(found.into()))
        }
        Statistic::Earliest(..) | Statistic::Latest(..) => {
            Some(Vec::read(array, row)?).filter(|texts| !texts.is_empty()).map(Measured::Texts)
        }
        Statistic::Min(_) | Statistic::Max(_) => Some(Measured::Number(f64::read(array, row)?)),
        _ => Some(Measured::Number(tidy(f64::read(array, row)?))),
    };
    Some(value.unwrap_or_default())
}
