//! Marks the words of an answer that its evidence does not support.
//!
//! This runs for every task at ingest. So the answer is cut into tokens first, and one pass over
//! the evidence then ticks off the ones that it finds.

mod answer;
mod arithmetic;
mod calendar;
mod evidence;
mod figure;
mod firmness;
mod lexicon;
mod mention;
mod plain;
mod prose;
#[cfg(test)]
mod tests;
mod token;

use std::ops::Range;

use serde::Serialize;
use utoipa::ToSchema;

use self::answer::Answer;
use self::evidence::Evidence;
use self::firmness::Firmness;
use self::plain::Plain;

/// A stretch of an answer that nothing in the evidence supports.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, ToSchema)]
pub struct Claim {
    /// Where it starts in the answer, in bytes of UTF-8.
    pub start: usize,
    /// Where it ends, exclusive.
    pub end: usize,
    pub text: String,
    pub kind: ClaimKind,
    /// The agent can hardly have worked it out for itself.
    #[serde(skip)]
    pub(crate) is_firm: bool,
}

/// Of two claims that overlap, the one whose kind is listed first is kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum ClaimKind {
    Link,
    Quotation,
    Id,
    /// A date or a time of day.
    Date,
    Number,
    Name,
    /// A sentence with too few words that the evidence has.
    Statement,
}

/// A claim, as a place in the plain form of the answer.
struct Mark {
    place: Range<usize>,
    kind: ClaimKind,
}

/// The claims of `answer` that none of `texts` supports, in order and not overlapping.
pub fn check(answer: &str, texts: &[&str]) -> Vec<Claim> {
    let plain = Plain::of(answer);
    let parsed = Answer::parse(plain.bytes());
    let evidence = Evidence::gather(&parsed, texts);
    let mut marks = mention::unsupported(&parsed, &evidence);
    // An answer that may translate its evidence shares no words with it.
    let is_one_script = 10 * (plain.foreign_letters() + evidence.foreign_letters) <= answer.len();
    let can_compare_words = is_one_script && parsed.is_english();
    if can_compare_words {
        prose::mark_unsupported(&parsed, &evidence, &mut marks);
    }
    if marks.is_empty() {
        return Vec::new();
    }
    let firmness = Firmness::new(&parsed, texts, can_compare_words.then_some(&evidence));
    let claim = |mark: Mark| {
        let (start, end) = (plain.original_offset(mark.place.start), plain.original_offset(mark.place.end));
        Claim { start, end, text: answer[start..end].to_owned(), kind: mark.kind, is_firm: firmness.holds_for(&mark) }
    };
    without_overlaps(marks).into_iter().map(claim).collect()
}

fn without_overlaps(mut marks: Vec<Mark>) -> Vec<Mark> {
    marks.sort_unstable_by_key(|mark| (mark.place.start, mark.kind));
    let mut kept: Vec<Mark> = Vec::with_capacity(marks.len());
    for mark in marks {
        match kept.last_mut() {
            Some(last) if mark.place.start < last.place.end => {
                if mark.kind < last.kind {
                    *last = mark;
                }
            }
            _ => kept.push(mark),
        }
    }
    kept
}
