//! Stores an Arrow array by its type, exactly, and reads any range of its rows back without building the others.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, AsArray, BooleanArray, Float64Array, Int32Array, Int64Array, ListArray, MapArray, StringArray,
    StructArray, UInt32Array, new_null_array,
};
use arrow::buffer::OffsetBuffer;
use arrow::compute::{cast, filter, take};
use arrow::datatypes::{DataType, Float64Type, Int64Type};
use arrow::error::ArrowError;
use foldhash::HashMap;
use itertools::Itertools;
use wakeline_model::codec::{Damaged, IdForm, varint};

use super::piece::{PieceReader, PieceWriter, Repeats};
use crate::Result;

/// Which rows are null, then the values of the others.
pub(super) fn write(array: &dyn Array, to: &mut PieceWriter) -> Result<()> {
    to.count(array.len());
    to.count(array.null_count());
    match array.nulls() {
        _ if array.null_count() == array.len() => Ok(()),
        Some(known) if known.null_count() > 0 => {
            to.bits(known.inner());
            write_values(&filter(array, &known.inner().clone().into())?, to)
        }
        _ => write_values(array, to),
    }
}

pub(super) fn read(from: &mut PieceReader, data_type: &DataType, rows: Range<usize>) -> Result<ArrayRef> {
    match (from.count()?, from.count()?) {
        (count, _) if rows.end > count => Err(Damaged.into()),
        (count, nulls) if nulls == count => Ok(new_null_array(data_type, rows.len())),
        (_, 0) => read_values(from, data_type, rows),
        _ => {
            let known = from.bits(rows.end)?;
            let values = known.slice(0, rows.start).count_set_bits()..known.count_set_bits();
            let known = known.slice(rows.start, rows.len());
            let mut places = vec![0; rows.len()];
            known.set_indices().zip(0..).for_each(|(row, place)| places[row] = place);
            match read_values(from, data_type, values)? {
                values if values.is_empty() => Ok(new_null_array(data_type, rows.len())),
                values => Ok(take(&values, &UInt32Array::new(places.into(), Some(known.into())), None)?),
            }
        }
    }
}

fn write_values(array: &dyn Array, to: &mut PieceWriter) -> Result<()> {
    match array.data_type() {
        DataType::Boolean => to.bits(array.as_boolean().values()),
        DataType::Int32 | DataType::Int64 | DataType::Timestamp(..) => {
            to.integers(cast(array, &DataType::Int64)?.as_primitive::<Int64Type>().values());
        }
        DataType::Float64 => write_floats(array.as_primitive::<Float64Type>().values(), to),
        DataType::Utf8 | DataType::Binary => {
            write_texts(cast(array, &DataType::Binary)?.as_binary::<i32>().iter().flatten(), to);
        }
        DataType::List(_) => write_lists(array.as_list().offsets(), &[array.as_list::<i32>().values().clone()], to)?,
        DataType::Map(..) => write_lists(array.as_map().offsets(), array.as_map().entries().columns(), to)?,
        other => return Err(ArrowError::NotYetImplemented(format!("storing a column of {other}")).into()),
    }
    Ok(())
}

fn read_values(from: &mut PieceReader, data_type: &DataType, rows: Range<usize>) -> Result<ArrayRef> {
    Ok(match data_type {
        DataType::Boolean => Arc::new(BooleanArray::from(from.bits(rows.end)?.slice(rows.start, rows.len()))),
        DataType::Int32 => Arc::new(Int32Array::from_iter_values(from.integers(rows)?.iter().map(|&n| n as i32))),
        DataType::Int64 | DataType::Timestamp(..) => cast(&Int64Array::from(from.integers(rows)?), data_type)?,
        DataType::Float64 => Arc::new(read_floats(from, rows)?),
        DataType::Utf8 | DataType::Binary => read_texts(from, data_type, rows)?,
        DataType::List(item) => {
            let (offsets, items) = read_offsets(from, rows)?;
            Arc::new(ListArray::try_new(item.clone(), offsets, read(from, item.data_type(), items)?, None)?)
        }
        DataType::Map(entry, is_sorted) => {
            let DataType::Struct(fields) = entry.data_type() else { return Err(Damaged.into()) };
            let (offsets, items) = read_offsets(from, rows)?;
            let columns = fields.iter().map(|field| read(from, field.data_type(), items.clone())).try_collect()?;
            let entries = StructArray::try_new(fields.clone(), columns, None)?;
            Arc::new(MapArray::try_new(entry.clone(), offsets, entries, None, *is_sorted)?)
        }
        _ => return Err(Damaged.into()),
    })
}

fn write_lists(offsets: &OffsetBuffer<i32>, items: &[ArrayRef], to: &mut PieceWriter) -> Result<()> {
    to.integers(&offsets.lengths().map(|length| length as i64).collect_vec());
    let (first, end) = (offsets[0] as usize, offsets[offsets.len() - 1] as usize);
    items.iter().try_for_each(|items| write(&items.slice(first, end - first), to))
}

/// The offsets of the lists in `rows`, and where their items are among those of all the lists.
fn read_offsets(from: &mut PieceReader, rows: Range<usize>) -> Result<(OffsetBuffer<i32>, Range<usize>)> {
    let lengths = from.integers(0..rows.end)?;
    let items_before = |row: usize| lengths[..row].iter().sum::<i64>() as usize;
    let offsets = OffsetBuffer::from_lengths(lengths[rows.clone()].iter().map(|&length| length as usize));
    Ok((offsets, items_before(rows.start)..items_before(rows.end)))
}

const SCALES: [f64; 13] = [1.0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12];

/// Durations and prices are decimals. Each float is stored as the nearest multiple of one power of ten, and the
/// difference of its bits from that multiple's, which is nearly always zero.
fn write_floats(floats: &[f64], to: &mut PieceWriter) {
    let split = |float: f64, scale: f64| {
        let digits = (float * scale + 0.5_f64.copysign(float)) as i64;
        (digits, float.to_bits().wrapping_sub((digits as f64 / scale).to_bits()).cast_signed())
    };
    let bits_needed = |&decimals: &usize| -> u32 {
        let sample = floats.iter().step_by(floats.len() / 256 + 1).map(|&float| split(float, SCALES[decimals]));
        sample.flat_map(<[i64; 2]>::from).map(|part| u64::BITS - varint::zigzag(part).leading_zeros()).sum()
    };
    let decimals = (0..SCALES.len()).min_by_key(bits_needed).unwrap_or(0);
    let (digits, errors): (Vec<_>, Vec<_>) = floats.iter().map(|&float| split(float, SCALES[decimals])).unzip();
    to.count(decimals);
    to.integers(&digits);
    to.residuals(errors.into_iter());
}

fn read_floats(from: &mut PieceReader, rows: Range<usize>) -> Result<Float64Array> {
    let scale = *SCALES.get(from.count()?).ok_or(Damaged)?;
    let parts = from.integers(rows.clone())?.into_iter().zip(from.residuals(rows)?);
    let join = |(digits, error)| f64::from_bits((digits as f64 / scale).to_bits().wrapping_add_signed(error));
    Ok(parts.map(join).collect_vec().into())
}

/// Stands where the number of an [`IdForm`] would.
const NOT_IDS: usize = 0;

/// Each row says how many distinct texts ago its own first came, or 0 if it is new. Those texts follow.
fn write_texts<'a>(texts: impl Iterator<Item = &'a [u8]>, to: &mut PieceWriter) {
    let (mut distinct, mut numbers) = (Vec::new(), HashMap::default());
    let age = |text| {
        let unused = distinct.len();
        let number = *numbers.entry(text).or_insert(unused);
        if number == unused {
            distinct.push(text);
        }
        (unused - number) as i64
    };
    to.integers(&texts.map(age).collect_vec());

    let ids: Option<Vec<_>> = distinct.iter().map(|text| IdForm::read(text)).collect();
    match ids.as_ref().and_then(|ids| Some((ids, ids.iter().map(|(form, _)| *form).all_equal_value().ok()?))) {
        Some((ids, form)) => {
            to.count(form as usize);
            (0..2).for_each(|half| to.integers(&ids.iter().map(|(_, bits)| bits[half]).collect_vec()));
        }
        None => {
            to.count(NOT_IDS);
            to.blobs(distinct.into_iter().collect(), Repeats::Common);
        }
    }
}

fn read_texts(from: &mut PieceReader, data_type: &DataType, rows: Range<usize>) -> Result<ArrayRef> {
    let mut unused = 0;
    let number = |age: i64| {
        let number = (unused - age) as u32;
        unused += i64::from(age == 0);
        number
    };
    let numbers = from.integers(0..rows.end)?.into_iter().map(number).collect_vec();
    let numbers = &numbers[rows];
    let first = numbers.iter().copied().min().unwrap_or(0);
    let needed = first as usize..numbers.iter().copied().max().map_or(0, |last| last as usize + 1);

    let distinct = match from.count()? {
        NOT_IDS => {
            let all = Some(from.blobs()?).filter(|all| needed.end <= all.len()).ok_or(Damaged)?;
            cast(&all.slice(needed.start, needed.len()), data_type)?
        }
        form => cast(&read_ids(from, IdForm::from_repr(form as u64).ok_or(Damaged)?, needed)?, data_type)?,
    };
    Ok(take(&distinct, &UInt32Array::from_iter_values(numbers.iter().map(|number| number - first)), None)?)
}

fn read_ids(from: &mut PieceReader, form: IdForm, rows: Range<usize>) -> Result<StringArray> {
    let mut text = String::new();
    for bits in from.integers(rows.clone())?.into_iter().zip(from.integers(rows.clone())?) {
        form.spell(bits.into(), &mut text);
    }
    let offsets = OffsetBuffer::from_repeated_length(text.len() / rows.len().max(1), rows.len());
    Ok(StringArray::try_new(offsets, text.into_bytes().into(), None)?)
}
