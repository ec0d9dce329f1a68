//! Names and statements, which can be told only in English.

use std::ops::Range;

use super::answer::{Answer, Sentence, Word};
use super::evidence::Evidence;
use super::lexicon::Class;
use super::{ClaimKind, Mark};

/// A sentence is unsupported if the evidence lacks this many of its words, and this share of them.
const UNSUPPORTED: Bar = Bar { words: 4, share: 0.6 };
/// The lower bar for a sentence with no figure, in an answer that strays as a whole.
const UNSUPPORTED_IF_STRAYING: Bar = Bar { words: 3, share: 0.55 };
const STRAYING: Bar = Bar { words: 1, share: 0.3 };
const OTHER_SUBJECT: Bar = Bar { words: 2, share: 0.6 };
const UNKNOWN_NAME: Bar = Bar { words: 1, share: 1.0 };

struct Bar {
    words: usize,
    share: f64,
}

/// How many of some words that carry meaning are not in the evidence.
#[derive(Clone, Copy, Default)]
struct Support {
    missing: usize,
    words: usize,
}

impl Support {
    fn of(words: &[Word], evidence: &Evidence) -> Self {
        words.iter().filter(|word| carries_meaning(word)).fold(Self::default(), |sum, word| Self {
            missing: sum.missing + usize::from(!evidence.has(word.key)),
            words: sum.words + 1,
        })
    }

    fn lacks(self, bar: Bar) -> bool {
        self.missing >= bar.words && self.missing as f64 >= bar.share * self.words as f64
    }
}

fn carries_meaning(word: &Word) -> bool {
    word.class == Class::Content && !word.token.has_digit && word.token.len() > 2
}

pub(super) fn mark_unsupported(answer: &Answer, evidence: &Evidence, marks: &mut Vec<Mark>) {
    let support_of = |sentence: &Sentence| Support::of(&answer.words[sentence.words.clone()], evidence);
    let assertions: Vec<_> = answer
        .sentences
        .iter()
        .filter(|sentence| sentence.asserts)
        .map(|sentence| (sentence, support_of(sentence)))
        .collect();
    let whole = assertions.iter().fold(Support::default(), |sum, (_, part)| Support {
        missing: sum.missing + part.missing,
        words: sum.words + part.words,
    });
    let strays = whole.lacks(STRAYING);
    for (sentence, support) in assertions.into_iter().filter(|(_, support)| support.missing > 0) {
        let has_figure = answer.words[sentence.words.clone()].iter().any(|word| word.token.has_digit);
        let bar = if strays && !has_figure { UNSUPPORTED_IF_STRAYING } else { UNSUPPORTED };
        if !sentence.narrates && support.lacks(bar) {
            marks.push(Mark { place: answer.place(sentence.words.clone()), kind: ClaimKind::Statement });
        }
        let unknown = names(answer, sentence, evidence)
            .filter(|name| Support::of(&answer.words[name.clone()], evidence).lacks(UNKNOWN_NAME));
        marks.extend(unknown.map(|name| Mark { place: answer.place(name), kind: ClaimKind::Name }));
    }
}

/// Whether a sentence speaks of things that the evidence does not, as one that tells of a calculation never would.
pub(super) fn changes_the_subject(answer: &Answer, sentence: &Sentence, evidence: &Evidence) -> bool {
    /// A longer one is a dump of data, which would be read again for each of its figures.
    const MAX_WORDS: usize = 100;
    let words = &answer.words[sentence.words.clone()];
    !sentence.narrates && words.len() <= MAX_WORDS && Support::of(words, evidence).lacks(OTHER_SUBJECT)
}

/// Runs of capitalised words in running text. Headings and labels are capitalised without being names.
fn names(answer: &Answer, sentence: &Sentence, evidence: &Evidence) -> impl Iterator<Item = Range<usize>> {
    let is_capitalised = |word: usize| answer.spelling(word)[0].is_ascii_uppercase();
    let Range { start: first, end } = sentence.words;
    let is_in_title = |word: &usize| *word == first || !answer.gap_before(*word).contains(&b'*');
    let has_title = matches!(answer.gap_before(first), [.., b'*', b'*'] | [.., b'#', b' ']);
    let mut from = first + if has_title { (first..end).take_while(is_in_title).count() } else { 0 };
    let runs = std::iter::from_fn(move || {
        let start = (from..end).find(|&word| is_capitalised(word))?;
        let continues = |&next: &usize| is_capitalised(next) && matches!(answer.gap_before(next), b" " | b"-" | b". ");
        from = start + 1 + (start + 1..end).take_while(continues).count();
        Some(start..from)
    });
    let is_running_text = (first..end).any(|word| answer.spelling(word)[0].is_ascii_lowercase());
    runs.filter_map(move |run| {
        let name = run.clone().find(|&word| answer.words[word].class == Class::Content)?..run.end;
        let after = answer.text[answer.place(run.clone()).end..].iter().find(|mark| **mark != b'*');
        let opens = run.start == first || !matches!(answer.gap_before(run.start), b" " | b", " | b" **");
        let is_subject = name.len() > 1 && run.end < end && answer.gap_before(run.end) == b" ";
        let is_acronym = name.len() == 1
            && answer.spelling(name.start)[1..].iter().any(u8::is_ascii_uppercase)
            && answer.words[name.start].token.len() <= 5;
        let is_glossed =
            run.end < end && answer.gap_before(run.end) == b" (" && evidence.has(answer.words[run.end].key);
        (is_running_text && after != Some(&b':') && !is_acronym && !is_glossed && (!opens || is_subject))
            .then_some(name)
    })
}
