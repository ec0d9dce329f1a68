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

/// The table is then 41 MiB, and would double.
const MAX_TABLE_WORDS: usize = 900_000;
const WORDS_WRITTEN_AT_ONCE: usize = 64 * WORDS_PER_PAGE;

#[derive(Default)]
pub(super) struct Postings {
    by_word: HashMap<Word, Posting>,
    /// Of the words that came when the table was full. Few of those come twice.
    overflow: Vec<Occurrence>,
    next_row: u32,
}

#[derive(Default)]
struct Posting {
    last_row: u32,
    /// Most words are ids that occur once, and need no allocation.
    gaps: SmallVec<[u8; 16]>,
}

impl Posting {
    fn push(&mut self, row: u32) {
        let gap = row - std::mem::replace(&mut self.last_row, row);
        varint::each_byte(gap.into(), |byte| self.gaps.push(byte));
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
#[repr(C, packed(4))]
struct Occurrence {
    word: Word,
    row: u32,
}

impl Postings {
    /// Adds the distinct words of the next task.
    pub(super) fn push(&mut self, words: &[Word]) {
        let row = self.next_row;
        self.overflow.reserve((self.by_word.len() + words.len()).saturating_sub(MAX_TABLE_WORDS));
        for &word in words {
            if self.by_word.len() < MAX_TABLE_WORDS {
                self.by_word.entry(word).or_default().push(row);
            } else if let Some(posting) = self.by_word.get_mut(&word) {
                posting.push(row);
            } else {
                self.overflow.push(Occurrence { word, row });
            }
        }
        self.next_row += 1;
    }

    pub(super) fn pieces(self) -> Vec<(Name, PieceWriter)> {
        let write_page = |page: &[(Word, Posting)]| {
            let mut rows = PieceWriter::default();
            rows.blobs(page.iter().map(|(_, posting)| &*posting.gaps).collect(), Repeats::Rare);
            [(WORDS, write_ascending(page.iter().map(|(word, _)| word.0 as i64))), (ROWS, rows)]
        };
        let (mut pieces, mut last_words) = (Vec::new(), Vec::new());
        for pages in &self.into_sorted().chunks(WORDS_WRITTEN_AT_ONCE) {
            let pages = pages.collect_vec();
            pieces.par_extend(pages.par_chunks(WORDS_PER_PAGE).flat_map_iter(write_page));
            last_words.extend(pages.chunks(WORDS_PER_PAGE).map(|page| page[page.len() - 1].0.0 as i64));
        }
        pieces.push((PAGES, write_ascending(last_words.into_iter())));
        pieces
    }

    fn into_sorted(mut self) -> impl Iterator<Item = (Word, Posting)> {
        self.overflow.sort_unstable();
        let overflow = self.overflow.into_iter().peekable().batching(|rest| {
            let (word, mut posting) = (rest.peek()?.word, Posting::default());
            rest.peeking_take_while(|next| { next.word } == word).for_each(|next| posting.push(next.row));
            Some((word, posting))
        });
        let table = self.by_word.into_iter().sorted_unstable_by_key(|(word, _)| *word);
        table.merge_by(overflow, |(one, _), (other, _)| one < other)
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_past_the_table_keep_their_rows_and_their_order() {
        let mut postings = Postings::default();
        postings.push(&(1..=MAX_TABLE_WORDS as u64).map(|number| Word(number * 2)).collect_vec());
        postings.push(&[Word(3), Word(2)]);
        postings.push(&[Word(1), Word(3)]);
        assert_eq!(postings.by_word.len(), MAX_TABLE_WORDS);
        let first = postings.into_sorted().take(4).map(|(word, posting)| (word.0, posting.gaps.to_vec()));
        assert_eq!(first.collect_vec(), [(1, vec![2]), (2, vec![0, 1]), (3, vec![1, 1]), (4, vec![0])]);
    }
}
