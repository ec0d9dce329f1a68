//! What a block's columns already say of its records: ids, times, token counts, and the start of goal and answer.
//!
//! Records refer to a value here only where it is equal to their own, and the columns never change. So the records
//! come back exactly, whatever made the columns and however a later version would summarise them. Which values
//! there are, and their order, is part of the storage format, so the columns are named here as they are stored.

use arrow::array::{Array, AsArray, StringArray};
use arrow::datatypes::Int64Type;
use foldhash::HashMap;
use memchr::memmem;
use wakeline_model::codec::{Damaged, IdForm, Streams, varint};

use super::columns::{Columns, durations_in_nanos, micros, small_integers};
use crate::Result;
use crate::embedded::block::StoredColumn;
use crate::query::Rows;
use crate::table::{Column, StepColumn, TaskColumn};

/// A step's values: the two halves of its id, its start in microseconds, its duration in nanoseconds, then these.
const COUNTS: [&str; 4] = ["input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens"];
const START: usize = 2;
const DURATION: usize = 3;
const WIDTH: usize = 4 + COUNTS.len();

/// The code of a number that is among the literals. Any other code is a step from one value to the next.
const LITERAL: u64 = 0;
/// A preview is looked for by this much of its start, and a shorter one is left where it is.
const NEEDLE_BYTES: usize = 32;

pub(super) struct Dictionary {
    /// Zero where there is none.
    values: Vec<[i64; WIDTH]>,
    /// Each task's first step, and the end of the last task's.
    first_steps: Vec<usize>,
    previews: [StringArray; 2],
}

/// One task's records, but for their shape and for what the dictionary has.
pub(super) struct Remainder<Bytes> {
    /// How many numbers there are, then a code for each number and each time.
    pub(super) codes: Bytes,
    /// Where the previews were cut from the prose, then the numbers and times that have no value to refer to.
    pub(super) literals: Bytes,
    pub(super) prose: Bytes,
}

impl Dictionary {
    pub(super) fn new(columns: &impl Columns) -> Result<Self> {
        let step = |name| columns(StoredColumn::Step(StepColumn::named(name).ok_or(Damaged)?));
        let task = |name| columns(StoredColumn::Task(TaskColumn::named(name).ok_or(Damaged)?));
        let (ids, starts) = (step("step_id")?, step("started_at")?);
        let (starts, durations) = (micros(&starts), durations_in_nanos(&step("duration_ms")?));
        let mut values = vec![[0; WIDTH]; ids.len()];
        for (row, (values, id)) in values.iter_mut().zip(ids.as_string::<i32>()).enumerate() {
            let bits = id.and_then(|id| IdForm::read(id.as_bytes())).map_or([0; 2], |(_, bits)| bits);
            values[..START].copy_from_slice(&bits);
            (values[START], values[DURATION]) = (starts[row], durations[row]);
        }
        for (at, column) in (DURATION + 1..).zip(COUNTS) {
            for (values, count) in values.iter_mut().zip(step(column)?.as_primitive::<Int64Type>()) {
                values[at] = count.unwrap_or(0);
            }
        }
        let previews: [StringArray; 2] = [task("answer")?, task("goal")?].map(|texts| texts.as_string().clone());
        let owners = small_integers(columns, StoredColumn::Owner(Rows::Steps))?;
        let first_step = |task| owners.values().partition_point(|&owner| (owner as usize) < task);
        Ok(Self { values, first_steps: (0..=previews[0].len()).map(first_step).collect(), previews })
    }

    pub(super) fn memory_bytes(&self) -> usize {
        size_of_val(&*self.values) + self.previews.iter().map(|texts| texts.value_data().len()).sum::<usize>()
    }

    fn values_of(&self, task: usize) -> &[i64] {
        self.values[self.first_steps[task]..self.first_steps[task + 1]].as_flattened()
    }

    fn previews_of(&self, task: usize) -> [&[u8]; 2] {
        self.previews.each_ref().map(|texts| if texts.is_valid(task) { texts.value(task).as_bytes() } else { &[] })
    }

    /// Adds a task's remainder to the end of `to`.
    pub(super) fn reduce(&self, task: usize, streams: Streams, to: Remainder<&mut Vec<u8>>) -> Result<(), Damaged> {
        let (Streams { mut numbers, mut times, .. }, Remainder { codes, literals, prose }) = (streams, to);
        let start = prose.len();
        prose.extend_from_slice(streams.prose);
        for preview in self.previews_of(task) {
            let found = find(&prose[start..], preview).map(|at| start + at);
            varint::put(literals, found.map_or(0, |at| prose.len() - at - preview.len() + 1) as u64);
            found.into_iter().for_each(|at| drop(prose.drain(at..at + preview.len())));
        }

        let values = self.values_of(task);
        let mut places = HashMap::with_capacity_and_hasher(values.len(), Default::default());
        places.extend(values.iter().copied().zip(0..).filter(|(value, _)| *value != 0));
        let place_of = |value| places.get(&value).copied();
        varint::put(codes, numbers.iter().filter(|&&byte| byte < 0x80).count() as u64);
        let mut last = 0;
        let mut put = |place: Option<usize>, literal: Option<i64>| {
            let code = |place: usize| varint::zigzag(place as i64 - std::mem::replace(&mut last, place as i64)) + 1;
            varint::put(codes, place.map_or(LITERAL, code));
            literal.into_iter().for_each(|literal| varint::put_signed(literals, literal));
        };
        while !numbers.is_empty() {
            let number = varint::take_signed(&mut numbers)?;
            let place = place_of(number);
            put(place, place.is_none().then_some(number));
        }
        let mut instant = 0_i64;
        while !times.is_empty() {
            let elapsed = varint::take_signed(&mut times)?;
            instant = instant.wrapping_add(elapsed);
            if let Some(place) = place_of(elapsed).filter(|place| place % WIDTH != START) {
                put(Some(place), None);
            } else if let Some(place) = place_of(instant / 1000).filter(|place| place % WIDTH == START && elapsed != 0)
            {
                put(Some(place), Some(instant % 1000));
            } else {
                put(None, Some(elapsed));
            }
        }
        Ok(())
    }

    /// Undoes [`Dictionary::reduce`], and gives the encoded records.
    pub(super) fn restore(&self, task: usize, shape: &[u8], from: Remainder<&[u8]>) -> Result<Vec<u8>, Damaged> {
        let Remainder { mut codes, mut literals, prose } = from;
        let cuts = [varint::take(&mut literals)?, varint::take(&mut literals)?];

        let (values, mut last) = (self.values_of(task), 0_usize);
        let mut value_of = |code| match code {
            LITERAL => Ok(None),
            _ => {
                last = last.wrapping_add_signed(varint::unzigzag(code - 1) as isize);
                values.get(last).map(|&value| Some((last, value))).ok_or(Damaged)
            }
        };
        let (mut numbers, mut times) = (Vec::with_capacity(256), Vec::with_capacity(128));
        for _ in 0..varint::take(&mut codes)? {
            let number = match value_of(varint::take(&mut codes)?)? {
                Some((_, value)) => value,
                None => varint::take_signed(&mut literals)?,
            };
            varint::put_signed(&mut numbers, number);
        }
        let mut instant = 0_i64;
        while !codes.is_empty() {
            let elapsed = match value_of(varint::take(&mut codes)?)? {
                Some((place, micros)) if place % WIDTH == START => {
                    micros.wrapping_mul(1000).wrapping_add(varint::take_signed(&mut literals)?).wrapping_sub(instant)
                }
                Some((_, value)) => value,
                None => varint::take_signed(&mut literals)?,
            };
            instant = instant.wrapping_add(elapsed);
            varint::put_signed(&mut times, elapsed);
        }

        let previews = self.previews_of(task);
        let streams = Streams { shape, numbers: &numbers, times: &times, prose };
        let mut bytes = streams.join_with_room(previews.iter().map(|preview| preview.len()).sum());
        let prose_start = bytes.len() - prose.len();
        for (cut, preview) in cuts.into_iter().zip(previews).rev().filter(|(cut, _)| *cut > 0) {
            let at = bytes.len().checked_sub(cut as usize - 1).filter(|at| *at >= prose_start).ok_or(Damaged)?;
            bytes.splice(at..at, preview.iter().copied());
        }
        Ok(bytes)
    }
}

fn find(prose: &[u8], preview: &[u8]) -> Option<usize> {
    memmem::find_iter(prose, preview.get(..NEEDLE_BYTES)?).find(|&at| prose[at..].starts_with(preview))
}
