//! The compact form in which a task's records are stored.
//!
//! A struct is written as a mask of the fields that it has, then those fields in order, with no names. A text is
//! written once and referred to by number after that, which is what keeps a task linear in size while every LLM call
//! resends its history. The bytes go to four [`Streams`], which compress far better apart than mixed.
//!
//! What is stored must stay readable. A struct may gain a last field that can be blank, such as an `Option`, and an
//! enum a last variant. Any other change to a record is a new storage format.

mod containers;
mod ids;
mod macros;
mod order;
mod pool;
mod rewrite;
mod scalars;
#[cfg(test)]
mod tests;
pub mod varint;

use std::sync::Arc;

use foldhash::{HashMap, HashMapExt};

pub use self::ids::IdForm;
pub(crate) use self::macros::{codec_enum, codec_struct, codec_variants};
use self::pool::Pool;
pub use self::rewrite::Rewriter;
pub(crate) use self::rewrite::{Rewrite, is_id, never_rewritten};
use crate::{Received, Record, RecordSet, Source, StepId, Text, Timestamp, Value};

#[derive(Debug, thiserror::Error)]
#[error("stored records are damaged")]
pub struct Damaged;

/// Chunks that are smaller than this together are not worth searching for what they have in common.
const MIN_POOLED_BYTES: usize = 1 << 20;

/// Encodes records of one task, as a *chunk*.
pub fn encode<'a>(records: impl IntoIterator<Item = (&'a Record, Timestamp)>) -> Vec<u8> {
    let encoder = Encoder::of(records);
    let mut bytes = encoder.head().join_with_room(encoder.prose_bytes());
    encoder.prose.iter().for_each(|text| bytes.extend_from_slice(text));
    bytes
}

/// A whole task as one chunk, in which each text is stored once.
pub fn encode_task(records: &RecordSet) -> Vec<u8> {
    encode(order::in_stored_order(records))
}

/// The length of what [`encode_task`] gives, without a copy of any text.
pub fn task_bytes(records: &RecordSet) -> usize {
    let encoder = Encoder::of(order::in_stored_order(records));
    encoder.head().join_with_room(0).len() + encoder.prose_bytes()
}

/// Adds the records that [`encode`] was given to `records`. Equal long texts share their memory.
pub fn decode(bytes: &[u8], records: &mut Vec<Received>) -> Result<(), Damaged> {
    Decoder::new(bytes, None)?.records(records)
}

/// The records of several chunks of one task. If they are large, what they have in common shares its memory.
pub fn decode_all<'a>(chunks: impl Iterator<Item = &'a [u8]> + Clone) -> Result<Vec<Received>, Damaged> {
    let may_repeat =
        chunks.clone().nth(1).is_some() && chunks.clone().map(<[u8]>::len).sum::<usize>() >= MIN_POOLED_BYTES;
    let (mut pool, mut records) = (may_repeat.then(Pool::default), Vec::with_capacity(16));
    for chunk in chunks {
        Decoder::new(chunk, pool.as_mut())?.records(&mut records)?;
    }
    Ok(records)
}

/// The parts of encoded records.
#[derive(Clone, Copy)]
pub struct Streams<'a> {
    /// Tags, names and labels, which are alike from task to task.
    pub shape: &'a [u8],
    /// Ids, counts and measurements, as signed [`varint`]s.
    pub numbers: &'a [u8],
    /// The nanoseconds from each instant to the next, starting at the epoch, as signed [`varint`]s.
    pub times: &'a [u8],
    /// Long texts, end to end.
    pub prose: &'a [u8],
}

impl<'a> Streams<'a> {
    pub fn of(mut bytes: &'a [u8]) -> Result<Self, Damaged> {
        let mut next = || varint::take(&mut bytes).and_then(|length| take(&mut bytes, length));
        Ok(Self { shape: next()?, numbers: next()?, times: next()?, prose: bytes })
    }

    /// Undoes [`Streams::of`], and leaves room to add `more_prose` bytes.
    pub fn join_with_room(self, more_prose: usize) -> Vec<u8> {
        let measured = [self.shape, self.numbers, self.times];
        let head_bytes: usize = measured.iter().map(|stream| stream.len() + 5).sum();
        let mut bytes = Vec::with_capacity(head_bytes + self.prose.len() + more_prose);
        for stream in measured {
            varint::put(&mut bytes, stream.len() as u64);
            bytes.extend_from_slice(stream);
        }
        bytes.extend_from_slice(self.prose);
        bytes
    }
}

pub(crate) trait Codec: Sized {
    fn encode<'a>(&'a self, to: &mut Encoder<'a>);
    fn decode(from: &mut Decoder) -> Result<Self, Damaged>;

    /// The value of a field that is left out, if the type has one.
    fn blank() -> Option<Self> {
        None
    }

    fn is_blank(&self) -> bool {
        false
    }
}

/// A field of a struct, which takes no bytes when it says nothing.
pub(crate) trait Field: Sized {
    type Stored: Codec;

    fn stored(&self) -> Option<&Self::Stored>;
    /// `None` if the field cannot be left out, and was.
    fn from_stored(stored: Option<Self::Stored>) -> Option<Self>;
}

#[derive(Default)]
pub(crate) struct Encoder<'a> {
    shape: Vec<u8>,
    numbers: Vec<u8>,
    times: Vec<u8>,
    /// Borrowed until its length is known, so that it is copied once.
    prose: Vec<&'a [u8]>,
    texts: HashMap<&'a str, u64>,
    /// Spares hashing a shared text again.
    texts_by_address: HashMap<(*const u8, usize), u64>,
    step_ids: HashMap<&'a str, u64>,
    shared_values: HashMap<*const (), u64>,
    last_source: Option<&'a Source>,
    last_time: i64,
}

#[derive(Default)]
pub(crate) struct Decoder<'a> {
    shape: &'a [u8],
    numbers: &'a [u8],
    times: &'a [u8],
    prose: &'a [u8],
    texts: Vec<Text>,
    step_ids: Vec<StepId>,
    shared_values: Vec<Value>,
    last_source: Option<Arc<Source>>,
    last_time: i64,
    pool: Option<&'a mut Pool>,
}

impl<'a> Encoder<'a> {
    fn of(records: impl IntoIterator<Item = (&'a Record, Timestamp)>) -> Self {
        let mut encoder = Self {
            shape: Vec::with_capacity(2048),
            numbers: Vec::with_capacity(256),
            times: Vec::with_capacity(128),
            prose: Vec::with_capacity(32),
            texts: HashMap::with_capacity(56),
            texts_by_address: HashMap::with_capacity(14),
            ..Self::default()
        };
        let mut last_receipt = 0;
        for (record, received_at) in records {
            encoder.number(received_at.nanos().wrapping_sub(last_receipt));
            last_receipt = received_at.nanos();
            record.encode(&mut encoder);
        }
        encoder
    }

    /// All but the prose.
    fn head(&self) -> Streams<'_> {
        Streams { shape: &self.shape, numbers: &self.numbers, times: &self.times, prose: &[] }
    }

    fn prose_bytes(&self) -> usize {
        self.prose.iter().map(|text| text.len()).sum()
    }

    /// A tag, a mask or a count, which is part of the shape.
    #[inline]
    pub(crate) fn tag(&mut self, tag: u64) {
        varint::put(&mut self.shape, tag);
    }

    #[inline]
    fn number(&mut self, number: i64) {
        varint::put_signed(&mut self.numbers, number);
    }
}

impl<'a> Decoder<'a> {
    fn new(chunk: &'a [u8], pool: Option<&'a mut Pool>) -> Result<Self, Damaged> {
        let Streams { shape, numbers, times, prose } = Streams::of(chunk)?;
        Ok(Self { shape, numbers, times, prose, pool, texts: Vec::with_capacity(64), ..Self::default() })
    }

    fn records(mut self, records: &mut Vec<Received>) -> Result<(), Damaged> {
        let mut last_receipt = 0_i64;
        while !self.shape.is_empty() {
            last_receipt = last_receipt.wrapping_add(self.number()?);
            records.push(Received { record: Record::decode(&mut self)?, at: Timestamp::from_nanos(last_receipt) });
        }
        Ok(())
    }

    #[inline]
    pub(crate) fn tag(&mut self) -> Result<u64, Damaged> {
        varint::take(&mut self.shape)
    }

    #[inline]
    fn number(&mut self) -> Result<i64, Damaged> {
        varint::take_signed(&mut self.numbers)
    }

    /// Uses up the lowest bit of `mask`, which says whether the field was written.
    #[inline]
    pub(crate) fn field<T: Field>(&mut self, mask: &mut u64) -> Result<T, Damaged> {
        let stored = if *mask & 1 == 1 { Some(T::Stored::decode(self)?) } else { None };
        *mask >>= 1;
        T::from_stored(stored).ok_or(Damaged)
    }
}

#[inline]
fn take<'a>(stream: &mut &'a [u8], length: u64) -> Result<&'a [u8], Damaged> {
    stream.split_off(..length as usize).ok_or(Damaged)
}
