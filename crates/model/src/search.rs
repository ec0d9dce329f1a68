//! What it means for a task to contain words. Every store's index and every snippet rest on this.

mod content;
#[cfg(test)]
mod tests;
mod words;

use std::collections::VecDeque;
use std::ops::Range;

use foldhash::{HashSet, HashSetExt};
use serde::Serialize;
use utoipa::ToSchema;

use self::content::for_each_text;
use self::words::for_each_word;
pub use self::words::{Word, readable};
use crate::{RecordSet, StepId, TaskId};

const SNIPPET_CHARS_BEFORE: usize = 40;
const SNIPPET_CHARS_AFTER: usize = 100;

/// Phrases that must all occur in a task, though not in one text. A plain word is a phrase of one.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Search {
    phrases: Vec<Vec<Word>>,
}

/// A match, with the text around it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, ToSchema)]
pub struct Snippet {
    pub step_id: StepId,
    pub before: String,
    pub matched: String,
    pub after: String,
}

/// The distinct words of a task, in no order.
pub fn words_of(task_id: &TaskId, records: &RecordSet) -> Vec<Word> {
    /// Past this, words go to a list, which takes less memory.
    const MAX_SET_WORDS: usize = 900_000;
    let (mut words, mut spilled) = (HashSet::with_capacity(400), Vec::new());
    let mut add = |text: &str| {
        let mut last = Word(0);
        for_each_word(text, |word, _| {
            if words.len() >= MAX_SET_WORDS {
                spilled.extend(words.drain());
            }
            words.insert(word);
            if let Some(pair) = std::mem::replace(&mut last, word).joined_to(word) {
                words.insert(pair);
            }
        });
    };
    add(task_id);
    for_each_text(records, |_, text| add(&readable(text)));
    if spilled.is_empty() {
        return words.into_iter().collect();
    }
    spilled.extend(words);
    spilled.sort_unstable();
    spilled.dedup();
    spilled.shrink_to_fit();
    spilled
}

/// The words of a task in order, with one that matches nothing after each text. A task contains a phrase if this does.
pub fn word_sequence(task_id: &TaskId, records: &RecordSet) -> Vec<Word> {
    let mut words = Vec::with_capacity(400);
    let mut add = |text: &str| {
        for_each_word(&readable(text), |word, _| words.push(word));
        words.push(Word(u64::MAX));
    };
    add(task_id);
    for_each_text(records, |_, text| add(text));
    words
}

impl Search {
    /// Reads plain words and "quoted phrases". `get_weather` and `東京` are phrases without the quotes.
    pub fn parse(query: &str) -> Self {
        let mut search = Self::default();
        for (position, piece) in query.split(['"', '“', '”']).enumerate() {
            if position % 2 == 1 {
                search.require(piece);
            } else {
                piece.split_whitespace().for_each(|term| search.require(term));
            }
        }
        search
    }

    /// Adds a phrase. One with no letter or digit in it is ignored.
    pub fn require(&mut self, phrase: &str) {
        let mut words = Vec::new();
        for_each_word(phrase, |word, _| words.push(word));
        if !words.is_empty() {
            self.phrases.push(words);
        }
    }

    pub fn is_empty(&self) -> bool {
        self.phrases.is_empty()
    }

    pub fn phrases(&self) -> &[Vec<Word>] {
        &self.phrases
    }

    /// A task that lacks one of these cannot match.
    pub fn words(&self) -> impl Iterator<Item = Word> {
        let pairs =
            self.phrases.iter().flat_map(|phrase| phrase.windows(2)).filter_map(|pair| pair[0].joined_to(pair[1]));
        pairs.chain(self.phrases.iter().flatten().copied())
    }

    /// Whether a task that has all the [`words`](Self::words) must still be put to [`matches`](Self::matches).
    pub fn has_phrase(&self) -> bool {
        self.phrases.iter().any(|phrase| match phrase[..] {
            [_] => false,
            [first, second] => first.joined_to(second).is_none(),
            _ => true,
        })
    }

    /// Asks for the same words in any order, which an index can answer alone.
    pub fn unordered(&self) -> Self {
        Self { phrases: self.words().map(|word| vec![word]).collect() }
    }

    pub fn matches(&self, task_id: &TaskId, records: &RecordSet) -> bool {
        let mut missing: Vec<&[Word]> = self.phrases.iter().map(Vec::as_slice).collect();
        let mut look_in = |text: &str| {
            if !missing.is_empty() {
                let mut places = first_places(&missing, &readable(text)).into_iter();
                missing.retain(|_| places.next().flatten().is_none());
            }
        };
        look_in(task_id);
        for_each_text(records, |_, text| look_in(text));
        missing.is_empty()
    }

    /// For each step, the first match in a text that no step before it holds, up to `limit` steps.
    pub fn snippets(&self, records: &RecordSet, limit: usize) -> Vec<Snippet> {
        let mut snippets: Vec<Snippet> = Vec::new();
        for_each_text(records, |step_id, text| {
            if snippets.len() == limit || snippets.last().is_some_and(|last| last.step_id == *step_id) {
                return;
            }
            let text = readable(text);
            if let Some(found) = first_places(&self.phrases, &text).into_iter().flatten().next() {
                let before = &text[..found.start];
                let from = before.char_indices().nth_back(SNIPPET_CHARS_BEFORE - 1).map_or(0, |(at, _)| at);
                snippets.push(Snippet {
                    step_id: step_id.clone(),
                    before: before[from..].to_owned(),
                    after: text[found.end..].chars().take(SNIPPET_CHARS_AFTER).collect(),
                    matched: text[found].to_owned(),
                });
            }
        });
        snippets
    }
}

/// Where each phrase first occurs in `text`, which may have millions of words: only the last few are kept.
fn first_places(phrases: &[impl AsRef<[Word]>], text: &str) -> Vec<Option<Range<usize>>> {
    let longest = phrases.iter().map(|phrase| phrase.as_ref().len()).max().unwrap_or(0);
    let (mut recent, mut places) = (VecDeque::with_capacity(longest), vec![None; phrases.len()]);
    for_each_word(text, |word, place| {
        if recent.len() >= longest {
            recent.pop_front();
        }
        recent.push_back((word, place.start));
        for (phrase, first) in phrases.iter().map(AsRef::as_ref).zip(&mut places) {
            if phrase.last() == Some(&word)
                && let Some(from) = recent.len().checked_sub(phrase.len())
                && recent.range(from..).map(|(word, _)| word).eq(phrase)
            {
                first.get_or_insert(recent[from].1..place.end);
            }
        }
    });
    places
}
