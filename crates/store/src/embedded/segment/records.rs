//! A block's records, as one piece: all the shapes, then each part of what the [`Dictionary`] leaves of the rest.

use arrow::array::LargeBinaryArray;
use bytes::Bytes;
use wakeline_model::codec::{Damaged, Streams};

use super::columns::{BlockReader, Columns};
use super::dictionary::{Dictionary, Remainder};
use super::file::Name;
use super::piece::{Blobs, PieceWriter, Repeats};
use crate::Result;

pub(super) const NAME: Name = Name("records", "all");

pub(super) fn write(tasks: &[Bytes], columns: &impl Columns) -> Result<PieceWriter> {
    let dictionary = Dictionary::new(columns)?;
    let tasks = tasks.iter().map(|task| Streams::of(task)).collect::<Result<Vec<_>, _>>()?;
    let [mut codes, mut literals, mut prose] = <[Blobs; 3]>::default();
    for (row, &streams) in tasks.iter().enumerate() {
        dictionary.reduce(
            row,
            streams,
            Remainder { codes: codes.start(), literals: literals.start(), prose: prose.start() },
        )?;
    }
    let mut to = PieceWriter::default();
    to.blobs(&tasks.iter().map(|task| task.shape).collect(), Repeats::Everywhere);
    to.blobs(&codes, Repeats::Everywhere);
    to.blobs(&literals, Repeats::Common);
    to.blobs(&prose, Repeats::Common);
    Ok(to)
}

/// The records of one block, decompressed.
pub(super) struct RecordBlock {
    dictionary: Dictionary,
    parts: [LargeBinaryArray; 4],
}

impl RecordBlock {
    pub(super) fn read(reader: BlockReader) -> Result<Self> {
        let parts = reader
            .file
            .read(NAME, reader.block, |from| Ok([from.blobs()?, from.blobs()?, from.blobs()?, from.blobs()?]))?;
        Ok(Self { dictionary: Dictionary::new(&|column| reader.required(column, None))?, parts })
    }

    pub(super) fn task(&self, row: usize) -> Result<Bytes, Damaged> {
        let [shape, codes, literals, prose] = self.parts.each_ref().map(|part| part.value(row));
        self.dictionary.restore(row, shape, Remainder { codes, literals, prose }).map(Bytes::from)
    }

    pub(super) fn memory_bytes(&self) -> usize {
        self.dictionary.memory_bytes() + self.parts.iter().map(|part| part.value_data().len()).sum::<usize>()
    }
}
