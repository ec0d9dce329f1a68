//! An answer, cut into sentences and words.

use std::ops::Range;

use super::lexicon::{Class, LEXICON};
use super::mention::{self, Mention};
use super::token::{Token, tokens};

pub(super) struct Answer<'a> {
    pub(super) text: &'a [u8],
    /// All but those of fenced code, which proposes and does not claim.
    pub(super) words: Vec<Word>,
    pub(super) sentences: Vec<Sentence>,
    pub(super) mentions: Vec<Mention>,
}

#[derive(Clone, Copy)]
pub(super) struct Word {
    pub(super) token: Token,
    pub(super) key: u64,
    pub(super) class: Class,
}

pub(super) struct Sentence {
    /// Indexes into the answer's words. Never empty.
    pub(super) words: Range<usize>,
    /// It is no question, courtesy, offer, plan, refusal, formula or lead-in to a list.
    pub(super) asserts: bool,
    /// It tells of the agent's own work.
    pub(super) narrates: bool,
}

impl<'a> Answer<'a> {
    pub(super) fn parse(text: &'a [u8]) -> Self {
        let lexicon = &*LEXICON;
        let mut answer =
            Self { text, words: Vec::with_capacity(text.len() / 4), sentences: Vec::new(), mentions: Vec::new() };
        let (mut gap_start, mut in_code) = (0, false);
        for token in tokens(text) {
            let gap = &text[std::mem::replace(&mut gap_start, token.end)..token.start];
            if gap != b" " {
                if !in_code && answer.ends_sentence(gap) {
                    answer.close_sentence(gap);
                }
                in_code ^= gap.split(|byte| *byte != b'`').filter(|run| run.len() >= 3).count() % 2 == 1;
            }
            if !in_code {
                answer.words.push(Word { token, key: token.key(), class: lexicon.class(&token) });
            }
        }
        answer.close_sentence(&text[gap_start..]);
        answer.mentions = mention::find(&answer);
        answer
    }

    fn ends_sentence(&self, gap: &[u8]) -> bool {
        let is_abbreviation =
            |word: &Word| word.token.len() <= 2 && word.class == Class::Content && !word.token.has_digit;
        let before_space = &gap[..gap.iter().rposition(|mark| *mark == b' ').unwrap_or(0)];
        gap.contains(&b'\n')
            || before_space.iter().any(|mark| b"?!".contains(mark))
            || before_space.contains(&b'.') && !self.words.last().is_some_and(is_abbreviation)
    }

    fn close_sentence(&mut self, ending: &[u8]) {
        let words = self.sentences.last().map_or(0, |last| last.words.end)..self.words.len();
        if words.is_empty() {
            return;
        }
        let classes = self.words[words.clone()].iter().fold(0_u16, |classes, word| classes | 1 << word.class as u8);
        let has = |class: Class| classes & 1 << class as u8 != 0;
        let refuses = has(Class::Negation) && (has(Class::Speaker) || has(Class::Source) || has(Class::Work));
        let asks_or_leads_in = ending.iter().take_while(|mark| **mark != b'\n').any(|mark| b"?:".contains(mark));
        let offers = has(Class::Courtesy) || has(Class::Condition) && has(Class::Listener);
        let plans = has(Class::Speaker) && has(Class::Intent);
        let is_formula = memchr::memchr(b'=', &self.text[self.place(words.clone())]).is_some();
        let asserts = !(refuses || asks_or_leads_in || offers || plans || is_formula);
        self.sentences.push(Sentence { words, asserts, narrates: has(Class::Work) });
    }

    pub(super) fn is_english(&self) -> bool {
        let is_common = |word: &&Word| word.class != Class::Content && word.token.len() > 1;
        let words = self.words.iter().filter(|word| !word.token.has_digit).count();
        5 * self.words.iter().filter(is_common).count() >= words
    }

    /// The sentence that has the byte at this offset, or else the next one.
    pub(super) fn sentence_at(&self, offset: usize) -> Option<&Sentence> {
        self.sentences.get(self.sentences.partition_point(|sentence| self.place(sentence.words.clone()).end <= offset))
    }

    /// What stands between a word and the one before it.
    pub(super) fn gap_before(&self, word: usize) -> &[u8] {
        let from = word.checked_sub(1).map_or(0, |previous| self.words[previous].token.end);
        &self.text[from..self.words[word].token.start]
    }

    pub(super) fn spelling(&self, word: usize) -> &[u8] {
        &self.text[self.place(word..word + 1)]
    }

    /// Where some words stand in the text.
    pub(super) fn place(&self, words: Range<usize>) -> Range<usize> {
        self.words[words.start].token.start..self.words[words.end - 1].token.end
    }

    /// The keys of each two neighbours among some words.
    pub(super) fn pairs(&self, words: Range<usize>) -> impl Iterator<Item = u64> {
        self.words[words].windows(2).map(|pair| pair[0].token.followed_by(&pair[1].token))
    }
}
