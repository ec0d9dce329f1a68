//! The things in an answer that must be exactly right: figures, dates, ids, links and quotations.

use std::ops::Range;

use super::answer::Answer;
use super::arithmetic::{self, Quantity};
use super::calendar::{Written, moment_at};
use super::evidence::Evidence;
use super::figure::{digits_at, joined_digits, number_at, pieces, run_at};
use super::lexicon::Class;
use super::{ClaimKind, Mark};

/// Shorter quotations are mostly labels and scare quotes.
const MIN_QUOTED_WORDS: usize = 5;
/// A whole number of this many digits, with no separator, names something and measures nothing.
const MIN_ID_DIGITS: usize = 7;
const MAX_HYPHENATED_BYTES: usize = 40;
/// Two numbers with a hyphen between them are a range.
const MIN_DIGIT_GROUPS: usize = 3;

pub(super) struct Mention {
    pub(super) place: Range<usize>,
    /// Indexes into the answer's words.
    pub(super) words: Range<usize>,
    pub(super) subject: Subject,
}

pub(super) enum Subject {
    Quantity(Quantity),
    Moment(Written),
    Id,
    /// Groups of digits with hyphens between them, such as a telephone number.
    Digits,
    Link,
    Address,
    Quotation,
}

pub(super) fn find(answer: &Answer) -> Vec<Mention> {
    let mut mentions = quotations(answer);
    let mut word = 0;
    while word < answer.words.len() {
        let token = answer.words[word].token;
        let is_notable = token.has_digit || matches!(answer.text.get(token.end), Some(b':' | b'.' | b'@'));
        let mention = if is_notable { mention_at(answer, word) } else { None };
        word = mention.as_ref().map_or(0, |mention| mention.words.end).max(word + 1);
        mentions.extend(mention);
    }
    mentions
}

fn mention_at(answer: &Answer, word: usize) -> Option<Mention> {
    let (text, token) = (answer.text, answer.words[word].token);
    let covering = |place: Range<usize>, subject| {
        let count = answer.words[word..].iter().take_while(|word| word.token.start < place.end).count();
        Mention { place, words: word..word + count, subject }
    };
    if [&b"http://"[..], b"https://", b"www."].iter().any(|start| text[token.start..].starts_with(start)) {
        let link = run_at(text, token.start, |byte| byte.is_ascii_graphic() && !b"()<>[]\"`|".contains(byte));
        let mut link = covering(token.start..token.start + link.len(), Subject::Link);
        link.place.end = answer.place(link.words.clone()).end;
        let prefix =
            link.words.clone().take_while(|&word| matches!(answer.spelling(word), b"http" | b"https" | b"www"));
        link.words.start += prefix.count();
        return Some(link);
    }
    let whole = |subject| {
        let words = joined_words(answer, word);
        Some(Mention { place: answer.place(words.clone()), words, subject })
    };
    if text.get(token.end) == Some(&b'@') {
        return whole(Subject::Address);
    }
    if !token.has_digit {
        return None;
    }
    let digits = digits_at(text, token.start);
    let is_labelled = match text[..token.start] {
        [.., b'#' | b'_'] => true,
        [.., letter, b'-'] => letter.is_ascii_uppercase(),
        _ => false,
    };
    if !is_labelled && let Some(written) = moment_at(text, token.start) {
        return Some(covering(written.place.clone(), Subject::Moment(written)));
    }
    let suffix = &text[token.start + digits.len()..token.end];
    let is_code = is_labelled || digits.is_empty() || suffix.iter().any(u8::is_ascii_digit);
    if is_code || (digits.len() >= MIN_ID_DIGITS && text.get(token.end) != Some(&b'.')) {
        return whole(Subject::Id).filter(|id| id.place.len() >= 4);
    }
    let hyphenated = run_at(&text[..text.len().min(token.start + MAX_HYPHENATED_BYTES)], token.start, |byte| {
        byte.is_ascii_digit() || *byte == b'-'
    });
    if pieces(hyphenated).count() >= MIN_DIGIT_GROUPS
        && let Some((_, end)) = joined_digits(hyphenated, 0)
    {
        return Some(covering(token.start..token.start + end, Subject::Digits));
    }
    let number = number_at(text, token.start);
    if text.get(number.end) == Some(&b'.') && !digits_at(text, number.end + 1).is_empty() {
        return whole(Subject::Id);
    }
    let is_money = text[..token.start].ends_with(b"$");
    let mention = covering(token.start - usize::from(is_money)..number.end, Subject::Id);
    let before = word.checked_sub(1).map(|previous| answer.words[previous].class);
    let after = Some(mention.words.end).filter(|&next| next < answer.words.len() && answer.gap_before(next).len() == 1);
    let has_unit = after.is_some_and(|next| answer.words[next].class == Class::Unit);
    let is_marker = matches!(answer.gap_before(word), [] | [.., b'\n' | b'['])
        && matches!(text.get(token.end..token.end + 2), Some([b'.', b' '] | [b')' | b']', _]));
    let quantity = Quantity {
        number,
        is_hedged: before == Some(Class::Hedge) || suffix == b"s" || answer.gap_before(word).contains(&b'~'),
        is_measured: is_money || has_unit || number.is_percentage,
        is_year: number.end - token.start == 4
            && (1500.0..2200.0).contains(&number.value)
            && !is_money
            && !has_unit
            && suffix.is_empty(),
    };
    let is_own_length = after.is_some_and(|next| answer.spelling(next) == b"words");
    (!is_marker && !is_own_length).then_some(Mention { subject: Subject::Quantity(quantity), ..mention })
}

/// The words around `word` that are joined to it by punctuation alone, as in `ORD-7731` or `ada@example.com`.
fn joined_words(answer: &Answer, word: usize) -> Range<usize> {
    const REACH: usize = 12;
    let joins = |&next: &usize| matches!(answer.gap_before(next), [b'-' | b'_' | b'.' | b'@' | b'+']);
    let before = (1..=word).rev().take(REACH).take_while(joins).count();
    let after = (word + 1..answer.words.len()).take(REACH).take_while(joins).count();
    word - before..word + after + 1
}

/// Quotation marks in a JSON answer quote nobody, so only those in the middle of a sentence count.
fn quotations(answer: &Answer) -> Vec<Mention> {
    let text = answer.text;
    let (mut found, mut open) = (Vec::new(), None);
    let first_word_from = |at: usize| answer.words.partition_point(|word| word.token.start < at);
    for mark in memchr::memchr_iter(b'"', text) {
        let Some(start) = open.take() else {
            open = text.get(mark + 1).is_some_and(u8::is_ascii_alphanumeric).then_some(mark);
            continue;
        };
        let words = first_word_from(start)..first_word_from(mark);
        let is_introduced = matches!(text[..start], [.., b'a'..=b'z', b' '] | [.., b'a'..=b'z', b',' | b':', b' ']);
        if is_introduced && words.len() >= MIN_QUOTED_WORDS && !text[start..mark].contains(&b'\n') {
            found.push(Mention { place: start..mark + 1, words, subject: Subject::Quotation });
        }
    }
    found
}

pub(super) fn unsupported(answer: &Answer, evidence: &Evidence) -> Vec<Mark> {
    let mut marks = Vec::new();
    let (mut quantities, mut supported_until) = (Vec::new(), 0);
    for Mention { place, words, subject } in &answer.mentions {
        let has_pieces = || pieces(&answer.text[place.clone()]).all(|piece| evidence.has_number(piece));
        let missing_pairs = || answer.pairs(words.clone()).filter(|&pair| !evidence.has(pair)).count();
        let (kind, is_supported) = match subject {
            Subject::Link => (ClaimKind::Link, missing_pairs() == 0),
            Subject::Address => (ClaimKind::Id, missing_pairs() == 0),
            // One word changed or left out breaks up to two pairs.
            Subject::Quotation => (ClaimKind::Quotation, missing_pairs() <= 2.max(words.len() / 4)),
            Subject::Moment(written) => (ClaimKind::Date, written.moments().any(|moment| evidence.has_moment(moment))),
            Subject::Id => (ClaimKind::Id, words.clone().all(|word| has_code(answer, word, evidence))),
            Subject::Digits => (ClaimKind::Id, has_digits(&answer.text[place.clone()], evidence)),
            Subject::Quantity(quantity) => {
                if let Some((_, end)) =
                    joined_digits(answer.text, place.start).filter(|joined| evidence.has_number(joined.0))
                {
                    supported_until = end;
                }
                let is_given = place.start < supported_until || quantity.number.may_be_several && has_pieces();
                quantities.push((place, quantity, is_given || quantity.is_given_by(evidence)));
                continue;
            }
        };
        if !is_supported {
            marks.push(Mark { place: place.clone(), kind });
        }
    }
    let mut known: Vec<_> = quantities.iter().map(|(_, quantity, given)| given.then_some(quantity.number)).collect();
    for (index, (place, quantity, given)) in quantities.into_iter().enumerate() {
        if given || arithmetic::is_derived(quantity, &known, index, evidence) {
            known[index] = Some(quantity.number);
        } else {
            marks.push(Mark {
                place: place.clone(),
                kind: if quantity.is_year { ClaimKind::Date } else { ClaimKind::Number },
            });
        }
    }
    marks
}

/// Whole, however it is grouped there, or group by group. A lone digit is a dialling prefix, which a source may leave out.
fn has_digits(groups: &[u8], evidence: &Evidence) -> bool {
    joined_digits(groups, 0).is_some_and(|(joined, _)| evidence.has_number(joined))
        || pieces(groups).all(|group| group < 10.0 || evidence.has_number(group))
}

/// `HAT001` is supported by `hat001` and by `HAT-001`, and `ORD-7731` by any `7731`.
fn has_code(answer: &Answer, word: usize, evidence: &Evidence) -> bool {
    let (spelling, word) = (answer.spelling(word), answer.words[word]);
    if !word.token.has_digit || evidence.has(word.key) {
        return true;
    }
    let digits = &spelling[spelling.iter().take_while(|byte| byte.is_ascii_alphabetic()).count()..];
    digits.iter().all(u8::is_ascii_digit) && digits.len() < 16 && pieces(digits).all(|piece| evidence.has_number(piece))
}
