//! What a piece is made of: counts, bytes, bits, integers and blobs. They are read in the order of writing.

use std::borrow::Cow;
use std::cell::RefCell;
use std::io;
use std::ops::Range;

use arrow::array::LargeBinaryArray;
use arrow::buffer::{BooleanBuffer, OffsetBuffer};
use itertools::Itertools;
use wakeline_model::codec::{Damaged, varint};
use zstd::bulk::{Compressor, Decompressor};
use zstd::zstd_safe::CParameter;

use crate::Result;

thread_local! {
    // Making one costs more than most pieces do.
    static COMPRESSOR: RefCell<Compressor<'static>> = RefCell::default();
    static DECOMPRESSOR: RefCell<Decompressor<'static>> = RefCell::default();
}

/// How hard zstd looks for repeats. Any of them is read the same way.
#[derive(Clone, Copy)]
pub(super) enum Repeats {
    /// Numbers: a short match is chance, and costs more than it saves.
    Rare,
    /// Text.
    Common,
    /// Structure: nearly all of it has been seen before, and the first match is seldom the longest.
    Everywhere,
}

fn compress(plain: &[u8], repeats: Repeats) -> io::Result<Vec<u8>> {
    use CParameter::{CompressionLevel, HashLog, MinMatch, WindowLog};
    let (level, min_match, hash_log) = match repeats {
        Repeats::Rare => (1, 7, 14),
        Repeats::Common => (3, 5, 19),
        Repeats::Everywhere => (6, 6, 18),
    };
    COMPRESSOR.with_borrow_mut(|compressor| {
        for parameter in [CompressionLevel(level), MinMatch(min_match), HashLog(hash_log), WindowLog(23)] {
            compressor.set_parameter(parameter)?;
        }
        compressor.compress(plain)
    })
}

/// Strings of bytes, on their way to a piece.
#[derive(Default)]
pub(super) struct Blobs {
    starts: Vec<usize>,
    bytes: Vec<u8>,
}

impl Blobs {
    /// Starts another, which is whatever is added to the end of the result.
    pub(super) fn start(&mut self) -> &mut Vec<u8> {
        self.starts.push(self.bytes.len());
        &mut self.bytes
    }
}

impl<'a> FromIterator<&'a [u8]> for Blobs {
    fn from_iter<I: IntoIterator<Item = &'a [u8]>>(items: I) -> Self {
        let mut blobs = Self::default();
        items.into_iter().for_each(|item| blobs.start().extend_from_slice(item));
        blobs
    }
}

#[derive(Default)]
pub(super) struct PieceWriter(Vec<u8>);

impl AsRef<[u8]> for PieceWriter {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

impl PieceWriter {
    pub(super) fn count(&mut self, count: usize) {
        varint::put(&mut self.0, count as u64);
    }

    pub(super) fn bytes(&mut self, plain: &[u8]) {
        self.compressed(plain, Repeats::Common);
    }

    pub(super) fn bits(&mut self, bits: &BooleanBuffer) {
        self.count(bits.len());
        self.compressed(&bits.sliced()[..bits.len().div_ceil(8)], Repeats::Rare);
    }

    /// The least, then each one's excess a byte at a time: all the low bytes, and so on while any are left.
    /// High bytes are nearly all equal, so this lets zstd see that.
    pub(super) fn integers(&mut self, integers: &[i64]) {
        let least = integers.iter().copied().min().unwrap_or(0);
        let excess = || integers.iter().map(|integer| integer.abs_diff(least));
        let width = (u64::BITS - excess().fold(0, |all, excess| all | excess).leading_zeros()).div_ceil(8);
        self.count(integers.len());
        varint::put_signed(&mut self.0, least);
        self.count(width as usize);
        for byte in 0..width {
            self.compressed(excess().map(|excess| (excess >> (8 * byte)) as u8).collect_vec(), Repeats::Rare);
        }
    }

    /// For integers that are mostly near zero, on either side.
    pub(super) fn residuals(&mut self, residuals: impl Iterator<Item = i64>) {
        self.integers(&residuals.map(|residual| varint::zigzag(residual).cast_signed()).collect_vec());
    }

    pub(super) fn blobs(&mut self, blobs: Blobs, repeats: Repeats) {
        let edges = blobs.starts.iter().copied().chain([blobs.bytes.len()]);
        self.integers(&edges.tuple_windows().map(|(start, end)| (end - start) as i64).collect_vec());
        self.compressed(blobs.bytes, repeats);
    }

    /// The length before and after, then the bytes. Equal lengths mean that they are as they were.
    /// Bytes that are given by value are freed before the piece grows.
    fn compressed<'a>(&mut self, plain: impl Into<Cow<'a, [u8]>>, repeats: Repeats) {
        let plain = plain.into();
        self.count(plain.len());
        let stored =
            compress(&plain, repeats).ok().filter(|packed| packed.len() < plain.len()).map_or(plain, Cow::Owned);
        self.count(stored.len());
        self.0.extend_from_slice(&stored);
    }
}

pub(super) struct PieceReader<'a>(&'a [u8]);

impl<'a> PieceReader<'a> {
    pub(super) fn new(piece: &'a [u8]) -> Self {
        Self(piece)
    }

    pub(super) fn count(&mut self) -> Result<usize> {
        Ok(varint::take(&mut self.0)? as usize)
    }

    pub(super) fn bytes(&mut self) -> Result<Cow<'a, [u8]>> {
        let (length, stored_length) = (self.count()?, self.count()?);
        let stored = self.0.split_off(..stored_length).ok_or(Damaged)?;
        if stored_length == length {
            return Ok(stored.into());
        }
        let plain = DECOMPRESSOR.with_borrow_mut(|decompressor| decompressor.decompress(stored, length));
        Ok(plain.map_err(|_| Damaged)?.into())
    }

    /// Those before `end`.
    pub(super) fn bits(&mut self, end: usize) -> Result<BooleanBuffer> {
        let (count, bytes) = (self.count()?, self.bytes()?.into_owned());
        if end > count || bytes.len() != count.div_ceil(8) {
            return Err(Damaged.into());
        }
        Ok(BooleanBuffer::new(bytes.into(), 0, end))
    }

    pub(super) fn integers(&mut self, rows: Range<usize>) -> Result<Vec<i64>> {
        let (count, least, width) = (self.count()?, varint::take_signed(&mut self.0)?, self.count()?);
        if rows.end > count || width > 8 {
            return Err(Damaged.into());
        }
        let mut integers = vec![least; rows.len()];
        for shift in (0..width).map(|byte| 8 * byte) {
            let bytes = self.bytes()?;
            for (integer, &byte) in integers.iter_mut().zip(bytes.get(rows.clone()).ok_or(Damaged)?) {
                *integer = integer.wrapping_add(i64::from(byte) << shift);
            }
        }
        Ok(integers)
    }

    pub(super) fn all_integers(&mut self) -> Result<Vec<i64>> {
        let count = Self(self.0).count()?;
        self.integers(0..count)
    }

    pub(super) fn residuals(&mut self, rows: Range<usize>) -> Result<impl Iterator<Item = i64> + use<>> {
        Ok(self.integers(rows)?.into_iter().map(|residual| varint::unzigzag(residual.cast_unsigned())))
    }

    pub(super) fn blobs(&mut self) -> Result<LargeBinaryArray> {
        let offsets = OffsetBuffer::from_lengths(self.all_integers()?.into_iter().map(|length| length as usize));
        Ok(LargeBinaryArray::try_new(offsets, self.bytes()?.into_owned().into(), None)?)
    }
}
