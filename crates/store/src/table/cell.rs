//! The Arrow type of each type that a row can hold.

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, AsArray, BinaryArray, BooleanArray, ListArray, MapArray, PrimitiveArray, StringArray, StructArray,
};
use arrow::buffer::OffsetBuffer;
use arrow::datatypes::{
    ArrowPrimitiveType, DataType, Field, Fields, Float64Type, Int32Type, Int64Type, TimeUnit, TimestampMicrosecondType,
};
use bytes::Bytes;
use wakeline_model::{
    Activity, CauseKind, Finding, FindingKind, FinishReason, Outcome, Project, StepId, StepKind, StepNote, Stretch,
    TaskId, Text, Timestamp,
};

pub(crate) trait Cell: Sized {
    const NULLABLE: bool = false;

    fn data_type() -> DataType;
    fn array(cells: &[Option<&Self>]) -> ArrayRef;
    /// `None` if the array does not hold this type.
    fn read(array: &ArrayRef, index: usize) -> Option<Self>;
}

/// `_get` only names the type.
pub(crate) fn field_of<R, T: Cell>(name: &str, _get: fn(R) -> T) -> Field {
    Field::new(name, T::data_type(), T::NULLABLE)
}

/// Tables hold instants in microseconds, which a float represents exactly.
pub(crate) fn micros(instant: Timestamp) -> i64 {
    instant.nanos() / 1000
}

impl<T: Cell> Cell for Option<T> {
    const NULLABLE: bool = true;

    fn data_type() -> DataType {
        T::data_type()
    }

    fn array(cells: &[Option<&Self>]) -> ArrayRef {
        T::array(&cells.iter().map(|cell| cell.and_then(Option::as_ref)).collect::<Vec<_>>())
    }

    fn read(array: &ArrayRef, index: usize) -> Option<Self> {
        if array.is_null(index) { Some(None) } else { T::read(array, index).map(Some) }
    }
}

/// Counts are signed, so that subtracting them in SQL cannot wrap around.
macro_rules! primitive_cell {
    ($type:ty, $arrow:ty, $data_type:expr, $store:expr, $load:expr) => {
        impl Cell for $type {
            fn data_type() -> DataType {
                $data_type
            }

            fn array(cells: &[Option<&Self>]) -> ArrayRef {
                let array: PrimitiveArray<$arrow> = cells.iter().map(|cell| cell.copied().map($store)).collect();
                Arc::new(array.with_data_type($data_type))
            }

            fn read(array: &ArrayRef, index: usize) -> Option<Self> {
                Some(array.as_primitive_opt::<$arrow>()?.value(index)).map($load)
            }
        }
    };
}
primitive_cell!(u32, Int32Type, Int32Type::DATA_TYPE, |n| n.try_into().unwrap_or(i32::MAX), i32::cast_unsigned);
primitive_cell!(u64, Int64Type, Int64Type::DATA_TYPE, |n| n.try_into().unwrap_or(i64::MAX), i64::cast_unsigned);
primitive_cell!(i64, Int64Type, Int64Type::DATA_TYPE, std::convert::identity, std::convert::identity);
primitive_cell!(f64, Float64Type, Float64Type::DATA_TYPE, std::convert::identity, std::convert::identity);
primitive_cell!(
    Timestamp,
    TimestampMicrosecondType,
    DataType::Timestamp(TimeUnit::Microsecond, Some("UTC".into())),
    micros,
    |micros| Timestamp::from_nanos(micros.saturating_mul(1000))
);

impl Cell for bool {
    fn data_type() -> DataType {
        DataType::Boolean
    }

    fn array(cells: &[Option<&Self>]) -> ArrayRef {
        Arc::new(cells.iter().map(|cell| cell.copied()).collect::<BooleanArray>())
    }

    fn read(array: &ArrayRef, index: usize) -> Option<Self> {
        Some(array.as_boolean_opt()?.value(index))
    }
}

impl Cell for Bytes {
    fn data_type() -> DataType {
        DataType::Binary
    }

    fn array(cells: &[Option<&Self>]) -> ArrayRef {
        Arc::new(cells.iter().copied().collect::<BinaryArray>())
    }

    fn read(array: &ArrayRef, index: usize) -> Option<Self> {
        Some(Self::copy_from_slice(array.as_binary_opt::<i32>()?.value(index)))
    }
}

macro_rules! text_cells {
    ($($type:ty),+: |$cell:ident| $store:expr, |$text:ident| $load:expr) => {$(
        impl Cell for $type {
            fn data_type() -> DataType {
                DataType::Utf8
            }

            fn array(cells: &[Option<&Self>]) -> ArrayRef {
                Arc::new(cells.iter().map(|cell| cell.map(|$cell| $store)).collect::<StringArray>())
            }

            fn read(array: &ArrayRef, index: usize) -> Option<Self> {
                let $text = array.as_string_opt::<i32>()?.value(index);
                $load
            }
        }
    )+};
}
text_cells!(Text, Project, TaskId, StepId: |id| &**id, |text| Some(text.into()));
text_cells!(Outcome, StepKind, StepNote, FinishReason, FindingKind, CauseKind: |variant| <&str>::from(variant), |text| text.parse().ok());
text_cells!(Vec<Finding>: |findings| serde_json::to_string(findings).unwrap_or_default(), |json| serde_json::from_str(json).ok());

macro_rules! list_cells {
    ($($item:ty),+) => {$(
        impl Cell for Vec<$item> {
            fn data_type() -> DataType {
                DataType::new_list(<$item>::data_type(), true)
            }

            fn array(cells: &[Option<&Self>]) -> ArrayRef {
                let offsets = OffsetBuffer::from_lengths(cells.iter().map(|cell| cell.map_or(0, Vec::len)));
                let items: Vec<_> = cells.iter().flatten().copied().flatten().map(Some).collect();
                let item = Arc::new(Field::new_list_field(<$item>::data_type(), true));
                Arc::new(ListArray::new(item, offsets, <$item>::array(&items), None))
            }

            fn read(array: &ArrayRef, index: usize) -> Option<Self> {
                let items = array.as_list_opt::<i32>()?.value(index);
                (0..items.len()).map(|index| Cell::read(&items, index)).collect()
            }
        }
    )+};
}
list_cells!(Text, StepNote, FindingKind, i64);

fn entry_fields() -> Fields {
    [Field::new("key", DataType::Utf8, false), Field::new("value", DataType::Utf8, true)].into_iter().collect()
}

fn entries_field() -> Arc<Field> {
    Arc::new(Field::new_struct("entries", entry_fields(), false))
}

impl Cell for BTreeMap<Text, Text> {
    fn data_type() -> DataType {
        DataType::Map(entries_field(), false)
    }

    fn array(cells: &[Option<&Self>]) -> ArrayRef {
        let offsets = OffsetBuffer::from_lengths(cells.iter().map(|cell| cell.map_or(0, BTreeMap::len)));
        let (keys, values): (Vec<_>, Vec<_>) =
            cells.iter().flatten().copied().flatten().map(|(key, value)| (Some(key), Some(value))).unzip();
        let entries = StructArray::new(entry_fields(), vec![Text::array(&keys), Text::array(&values)], None);
        Arc::new(MapArray::new(entries_field(), offsets, entries, None, false))
    }

    fn read(array: &ArrayRef, index: usize) -> Option<Self> {
        let entries = array.as_map_opt()?.value(index);
        (0..entries.len())
            .map(|at| Some((Text::read(entries.column(0), at)?, Text::read(entries.column(1), at)?)))
            .collect()
    }
}

/// Five bytes a stretch: the activity, the gap since the stretch before it, and its length.
impl Cell for Vec<Stretch> {
    fn data_type() -> DataType {
        DataType::Binary
    }

    fn array(cells: &[Option<&Self>]) -> ArrayRef {
        let pack = |stretches: &Self| {
            let mut bytes = Vec::with_capacity(stretches.len() * 5);
            let mut last_end = 0;
            for &Stretch { activity, from, to } in stretches {
                bytes.push(activity as u8);
                bytes.extend(from.wrapping_sub(last_end).to_le_bytes());
                bytes.extend(to.wrapping_sub(from).to_le_bytes());
                last_end = to;
            }
            bytes
        };
        Arc::new(cells.iter().map(|cell| cell.map(pack)).collect::<BinaryArray>())
    }

    fn read(array: &ArrayRef, index: usize) -> Option<Self> {
        let mut to = 0_u16;
        let unpack = |&[activity, gap_low, gap_high, length_low, length_high]: &[u8; 5]| {
            let from = to.wrapping_add(u16::from_le_bytes([gap_low, gap_high]));
            to = from.wrapping_add(u16::from_le_bytes([length_low, length_high]));
            Some(Stretch { activity: Activity::from_repr(activity)?, from, to })
        };
        array.as_binary_opt::<i32>()?.value(index).as_chunks().0.iter().map(unpack).collect()
    }
}
