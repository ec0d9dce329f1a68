//! A block's records, as one piece: all the shapes, then each part of what the [`Dictionary`] leaves of the rest.

use arrow::array::{Array, LargeBinaryArray};
use bytes::Bytes;
use wakeline_model::codec::{Damaged, Streams};

use super::columns::{BlockReader, Columns};
use super::dictionary::{Dictionary, Remainder};
use super::file::Name;
use super::piece::{Blobs, PieceWriter, Repeats};
use crate::Result;

pub(super) const NAME: Name = Name("records", "all");

/// Only a block with a huge task is larger.
const MAX_REDUCED_BYTES: usize = 32 << 20;

/// Each task is let go as soon as it has been copied.
pub(super) fn write(tasks: Vec<Bytes>, columns: &impl Columns) -> Result<PieceWriter> {
    let dictionary = Dictionary::new(columns)?;
    let [mut shapes, mut codes, mut literals, mut prose] = <[Blobs; 4]>::default();
    for (row, task) in tasks.into_iter().enumerate() {
        let streams = Streams::of(&task)?;
        shapes.start().extend_from_slice(streams.shape);
        dictionary.reduce(
            row,
            streams,
            Remainder { codes: codes.start(), literals: literals.start(), prose: prose.start() },
        )?;
    }
    let mut to = PieceWriter::default();
    to.blobs(shapes, Repeats::Everywhere);
    to.blobs(codes, Repeats::Everywhere);
    to.blobs(literals, Repeats::Common);
    to.blobs(prose, Repeats::Common);
    Ok(to)
}

/// The records of one block, decompressed.
pub(super) enum RecordBlock {
    /// Each reader restores a copy of its task.
    Reduced { dictionary: Box<Dictionary>, parts: Box<[LargeBinaryArray; 4]> },
    /// Readers share these.
    Restored(Vec<Bytes>),
}

impl RecordBlock {
    pub(super) fn read(reader: BlockReader) -> Result<Self> {
        let parts = reader
            .file
            .read(NAME, reader.block, |from| Ok([from.blobs()?, from.blobs()?, from.blobs()?, from.blobs()?]))?;
        let (tasks, dictionary) = (parts[0].len(), Dictionary::new(&|column| reader.required(column, None))?);
        let block = Self::Reduced { dictionary: dictionary.into(), parts: parts.into() };
        if block.memory_bytes() <= MAX_REDUCED_BYTES {
            return Ok(block);
        }
        let restored = (0..tasks).map(|row| block.task(row)).collect::<Result<_, _>>();
        restored.map(Self::Restored).map_err(|Damaged| reader.file.undecodable())
    }

    pub(super) fn task(&self, row: usize) -> Result<Bytes, Damaged> {
        match self {
            Self::Reduced { dictionary, parts } => {
                let [shape, codes, literals, prose] = parts.each_ref().map(|part| part.value(row));
                dictionary.restore(row, shape, Remainder { codes, literals, prose }).map(Bytes::from)
            }
            Self::Restored(tasks) => tasks.get(row).cloned().ok_or(Damaged),
        }
    }

    pub(super) fn memory_bytes(&self) -> usize {
        match self {
            Self::Reduced { dictionary, parts } => {
                dictionary.memory_bytes() + parts.iter().map(|part| part.value_data().len()).sum::<usize>()
            }
            Self::Restored(tasks) => tasks.iter().map(Bytes::len).sum(),
        }
    }
}
