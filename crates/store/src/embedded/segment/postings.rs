//! A segment's search index: the words in order, in pages, each with the gaps between the rows of its tasks.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, Int64Array};
use arrow::datatypes::Int64Type;
use foldhash::HashMap;
use itertools::Itertools;
use rayon::prelude::*;
use smallvec::SmallVec;
use wakeline_model::codec::varint;
use wakeline_model::search::Word;

use super::Segment;
use super::file::Name;
use super::piece::{PieceReader, PieceWriter, Repeats};
use crate::Result;

/// A look-up decodes one page.
const WORDS_PER_PAGE: usize = 2048;

/// The last word of each page.
const PAGES: Name = Name("words", "pages");
const WORDS: Name = Name("words", "hashes");
const ROWS: Name = Name("words", "rows");

#[derive(Default)]
pub(super) struct Postings {
    by_word: HashMap<Word, Posting>,
    next_row: u32,
}

#[derive(Default)]
struct Posting {
    last_row: u32,
    /// Most words are ids that occur once, and need no allocation.
    gaps: SmallVec<[u8; 16]>,
}

impl Postings {
    /// Adds the distinct words of the next task.
    pub(super) fn push(&mut self, words: &[Word]) {
        for word in words {
            let posting = self.by_word.entry(*word).or_default();
            let gap = self.next_row - std::mem::replace(&mut posting.last_row, self.next_row);
            varint::each_byte(gap.into(), |byte| posting.gaps.push(byte));
        }
        self.next_row += 1;
    }

    pub(super) fn pieces(&self) -> Vec<(Name, PieceWriter)> {
        let mut sorted = self.by_word.iter().map(|(word, posting)| (word.0 as i64, &*posting.gaps)).collect_vec();
        sorted.sort_unstable_by_key(|(word, _)| *word);
        let page = |page: &[(i64, &[u8])]| {
            let mut rows = PieceWriter::default();
            rows.blobs(&page.iter().map(|(_, gaps)| *gaps).collect(), Repeats::Rare);
            [(WORDS, write_ascending(page.iter().map(|(word, _)| *word))), (ROWS, rows)]
        };
        let mut pieces: Vec<_> = sorted.par_chunks(WORDS_PER_PAGE).flat_map_iter(page).collect();
        pieces.push((PAGES, write_ascending(sorted.chunks(WORDS_PER_PAGE).map(|page| page[page.len() - 1].0))));
        pieces
    }
}

/// The first, then the gaps.
fn write_ascending(words: impl Iterator<Item = i64>) -> PieceWriter {
    let (words, mut to) = (words.collect_vec(), PieceWriter::default());
    to.integers(&words[..words.len().min(1)]);
    to.integers(&words.windows(2).map(|pair| pair[1] - pair[0]).collect_vec());
    to
}

fn read_ascending(from: &mut PieceReader) -> Result<ArrayRef> {
    let mut words = [from.all_integers()?, from.all_integers()?].concat();
    (1..words.len()).for_each(|at| words[at] += words[at - 1]);
    Ok(Arc::new(Int64Array::from(words)))
}

/// Ascending.
pub(super) fn rows_with(segment: &Segment, word: Word) -> Result<Vec<u32>> {
    let read = |name, page, decode: fn(&mut PieceReader) -> Result<ArrayRef>| {
        segment.cache.array((segment.info.id, name, page), || segment.file.read(name, page, decode))
    };
    let search = |words: &ArrayRef| words.as_primitive::<Int64Type>().values().binary_search(&(word.0 as i64));
    let pages = read(PAGES, 0, read_ascending)?;
    let (Ok(page) | Err(page)) = search(&pages);
    if page == pages.len() {
        return Ok(Vec::new());
    }
    let Ok(index) = search(&read(WORDS, page, read_ascending)?) else { return Ok(Vec::new()) };

    let postings = read(ROWS, page, |from| Ok(Arc::new(from.blobs()?)))?;
    let (mut gaps, mut rows) = (postings.as_binary::<i64>().value(index), Vec::new());
    while !gaps.is_empty() {
        rows.push(rows.last().unwrap_or(&0) + varint::take(&mut gaps)? as u32);
    }
    Ok(rows)
}
