//! One pass over the evidence, which notes what it has of an answer.

use wakeline_model::search::readable;

use super::answer::Answer;
use super::calendar::{Moment, moment_at};
use super::figure::{append, digits_at, joined_digits, number_at, pieces};
use super::lexicon::{Class, spelling};
use super::mention::Subject;
use super::plain::Plain;
use super::token::{KeyTable, Token, tokens};

pub(super) struct Evidence {
    /// The keys that the answer asks about, and whether each was found.
    found: KeyTable<bool>,
    /// Sorted and distinct. Empty unless the answer has digits.
    numbers: Vec<f64>,
    /// Sorted. Empty unless the answer has a date or a time.
    moments: Vec<Moment>,
    pub(super) foreign_letters: usize,
}

#[derive(Clone, Copy, Default)]
struct Wanted {
    pairs: bool,
    numbers: bool,
    moments: bool,
}

impl Evidence {
    pub(super) fn gather(answer: &Answer, texts: &[&str]) -> Self {
        let mut keys = Vec::with_capacity(answer.words.len());
        keys.extend(answer.words.iter().filter(|word| word.class == Class::Content).map(|word| word.key));
        let mut wanted = Wanted::default();
        for mention in &answer.mentions {
            match &mention.subject {
                Subject::Link | Subject::Address | Subject::Quotation => {
                    wanted.pairs = true;
                    keys.extend(answer.pairs(mention.words.clone()));
                }
                Subject::Quantity(quantity) => {
                    wanted.numbers = true;
                    keys.extend(spelling(quantity.number.value).map(|word| word.key()));
                }
                Subject::Moment(_) => wanted.moments = true,
                Subject::Id | Subject::Digits => wanted.numbers = true,
            }
        }
        let mut evidence = Self {
            found: KeyTable::for_up_to(keys.len()),
            numbers: Vec::new(),
            moments: Vec::new(),
            foreign_letters: 0,
        };
        if keys.is_empty() {
            return evidence;
        }
        keys.iter().for_each(|&key| evidence.found.insert(key, false));
        for text in texts {
            let text = readable(text);
            let plain = Plain::of(&text);
            evidence.foreign_letters += plain.foreign_letters();
            evidence.read(plain.bytes(), wanted);
        }
        evidence.numbers.sort_unstable_by(f64::total_cmp);
        evidence.numbers.dedup();
        evidence.moments.sort_unstable();
        evidence
    }

    fn read(&mut self, text: &[u8], wanted: Wanted) {
        let (mut previous, mut figure_end) = (None::<Token>, 0);
        for token in tokens(text) {
            self.found.tick(token.key());
            if wanted.pairs
                && let Some(previous) = previous.replace(token)
            {
                self.found.tick(previous.followed_by(&token));
            }
            if token.has_digit {
                if wanted.moments {
                    self.read_moment(text, token);
                }
                if wanted.numbers && token.start >= figure_end {
                    figure_end = self.read_number(text, token);
                }
            }
        }
    }

    fn read_moment(&mut self, text: &[u8], token: Token) {
        // In 2027-03-15T09:30 the time starts inside a token.
        let start =
            if matches!(text[token.start..token.end], [_, _, b'T', _, _]) { token.start + 3 } else { token.start };
        if !matches!(text[..start], [.., b'0'..=b'9', b':']) {
            self.moments.extend(moment_at(text, start).iter().flat_map(|written| written.moments()));
        }
    }

    /// Returns where the number ends.
    fn read_number(&mut self, text: &[u8], token: Token) -> usize {
        let spelling = &text[token.start..token.end];
        let letters = spelling.iter().take_while(|byte| byte.is_ascii_alphabetic()).count();
        let digits = digits_at(spelling, letters).len();
        // The digits inside a hash are no figures.
        if token.len() > 5 && spelling[letters + digits..].iter().any(u8::is_ascii_digit) {
            return token.end;
        }
        let start = token.start + letters;
        let number = number_at(text, start);
        self.numbers.push(number.value);
        self.numbers.extend(number.other_value);
        self.numbers.extend(joined_digits(text, start).map(|(joined, _)| joined));
        // Answers name a card or an account by its last four digits.
        self.numbers.extend((digits >= 7).then(|| append(0.0, &text[start + digits - 4..start + digits])));
        let is_in_a_list = matches!(text[..start], [.., b'[' | b',']);
        if is_in_a_list && text[start..number.end].contains(&b',') {
            self.numbers.extend(pieces(&text[start..number.end]));
        }
        if number.may_be_several {
            self.numbers.extend(pieces(&text[start..start + digits]));
            return token.end;
        }
        number.end
    }

    /// Whether it has a word or a pair of words of the answer.
    pub(super) fn has(&self, key: u64) -> bool {
        self.found.get(key)
    }

    pub(super) fn numbers(&self) -> &[f64] {
        &self.numbers
    }

    pub(super) fn has_number(&self, value: f64) -> bool {
        self.has_number_near(value, 0.0)
    }

    pub(super) fn has_number_near(&self, value: f64, slack: f64) -> bool {
        let slack = slack + value * 4.0 * f64::EPSILON;
        let from = self.numbers.partition_point(|&number| number < value - slack);
        self.numbers.get(from).is_some_and(|&number| number <= value + slack)
    }

    /// A date agrees with one that leaves out the year.
    pub(super) fn has_moment(&self, moment: Moment) -> bool {
        let Moment::Day { month, day, year } = moment else { return self.moments.binary_search(&moment).is_ok() };
        let any_year = Moment::Day { month, day, year: None };
        match self.moments.get(self.moments.partition_point(|&known| known < any_year)) {
            Some(&Moment::Day { month: first_month, day: first_day, year: first_year }) => {
                (first_month, first_day) == (month, day)
                    && (year.is_none() || first_year.is_none() || self.moments.binary_search(&moment).is_ok())
            }
            _ => false,
        }
    }
}
