//! Which unsupported claims the agent can hardly have worked out for itself.
//!
//! An agent explains, calculates and converts, in words and figures that no source has. A firm claim is one
//! that has to come from somewhere: a link, an id, or a day or figure that the evidence gives no means to compute.

use std::cell::OnceCell;

use super::answer::Answer;
use super::evidence::Evidence;
use super::{ClaimKind, Mark, prose};
use crate::wording::mentions;

/// From this many figures in fields or cells, more can be calculated than the check can try.
const MIN_DATA_FIGURES: usize = 6;
/// How many bytes before a claim are read for the words that introduce it.
const LEAD_BYTES: usize = 400;
const WORKING: [&str; 5] = [" = ", "\\(", "\\frac", "def ", "```"];
/// Programs give a model the date in many ways that are not recorded, and it works out other days from that.
const COUNTING_DAYS: [&str; 7] = ["today", "tomorrow", "yesterday", "current date", "next ", "previous ", " ago"];
/// The rest of the answer is offered as an illustration.
const SUPPOSING: [&str; 4] = ["hypothetical", "let's assume", "i would", "for example"];
/// The rest of the sentence is.
const INSTANCING: [&str; 3] = [" like ", "such as", "e.g."];
/// The rest of the answer was printed by a program.
const PRINTING: [&str; 4] = ["error: ", "exception: ", "warning: ", "traceback (most recent"];

/// What bears on all the marks of one answer.
pub(super) struct Firmness<'a> {
    answer: &'a Answer<'a>,
    text: &'a str,
    sources: &'a [&'a str],
    /// What the sources have of the answer's words, if both are in English.
    words: Option<&'a Evidence>,
    /// Where the answer stops speaking for itself.
    claims_until: usize,
    shows_its_working: bool,
    counts_days: bool,
    has_data: OnceCell<bool>,
}

impl<'a> Firmness<'a> {
    pub(super) fn new(answer: &'a Answer, sources: &'a [&str], words: Option<&'a Evidence>) -> Self {
        let text = str::from_utf8(answer.text).expect("a plain text is ASCII");
        let lower_case = text.to_ascii_lowercase();
        let asides = SUPPOSING.iter().chain(&PRINTING).filter_map(|words| lower_case.find(words));
        Self {
            answer,
            text,
            sources,
            words,
            claims_until: asides.min().unwrap_or(text.len()),
            shows_its_working: WORKING.iter().any(|sign| text.contains(sign)),
            counts_days: COUNTING_DAYS.iter().any(|words| lower_case.contains(words)),
            has_data: OnceCell::new(),
        }
    }

    pub(super) fn holds_for(&self, Mark { place, kind }: &Mark) -> bool {
        let (lead, claim) =
            (&self.text[place.start.saturating_sub(LEAD_BYTES)..place.start], &self.text[place.clone()]);
        let has_no_excuse = match kind {
            ClaimKind::Quotation | ClaimKind::Name | ClaimKind::Statement => return false,
            // A small whole number is mostly a count or a converted unit, and a time may be in another zone.
            ClaimKind::Number if claim.len() <= 2 => return false,
            ClaimKind::Date if is_time_of_day(claim) => return false,
            _ if poses_as_a_result(lead) => true,
            _ if place.start >= self.claims_until => false,
            ClaimKind::Link => true,
            ClaimKind::Id => !self.shows_its_working,
            ClaimKind::Date => !self.counts_days && self.needs_a_source(place.start),
            ClaimKind::Number => {
                !self.shows_its_working && !restates_or_bounds(lead) && self.needs_a_source(place.start)
            }
        };
        let is_cut_off = || place.end == self.text.len() && self.sources.iter().any(|whole| whole.contains(claim));
        has_no_excuse && !is_cut_off()
    }

    /// Whether the day or figure at this offset is stated as a fact, and is not one that the sources could yield.
    fn needs_a_source(&self, offset: usize) -> bool {
        let Some(sentence) = self.answer.sentence_at(offset).filter(|sentence| sentence.asserts) else { return false };
        let from = self.answer.place(sentence.words.clone()).start.clamp(offset.saturating_sub(LEAD_BYTES), offset);
        let changes_the_subject = |words| prose::changes_the_subject(self.answer, sentence, words);
        !mentions(&self.text[from..offset], &INSTANCING)
            && (!self.has_data.get_or_init(|| has_data(self.sources)) || self.words.is_some_and(changes_the_subject))
    }
}

/// Whether the sources have a number of figures that stand alone, as in JSON or a table and not in a sentence.
fn has_data(sources: &[&str]) -> bool {
    let cells = sources.iter().flat_map(|text| text.split(|c| ":,;=|[]{}\"'\\\n\t".contains(c)));
    let is_figure = |cell: &&str| !cell.contains(char::is_alphabetic) && cell.contains(|c: char| c.is_ascii_digit());
    cells.flat_map(|cell| cell.split("  ")).filter(is_figure).nth(MIN_DATA_FIGURES - 1).is_some()
}

/// A model that calls tools in plain text may go on to write their results as well, under the usual heading.
fn poses_as_a_result(lead: &str) -> bool {
    lead.rsplit_once("\nObservation:").is_some_and(|(_, result)| !result.trim_start().contains("\n\n"))
}

/// Whether the figure after `lead` gives another in a second unit, as in `22°C (about 71.6°F)`, or is a threshold.
fn restates_or_bounds(lead: &str) -> bool {
    const REACH: usize = 20;
    let mut backwards = lead.bytes().rev();
    let is_in_brackets = backwards.by_ref().take(REACH).find(|byte| b"()\n".contains(byte)) == Some(b'(');
    is_in_brackets && backwards.take(REACH).any(|byte| byte.is_ascii_digit()) || lead.ends_with(['<', '>'])
}

fn is_time_of_day(text: &str) -> bool {
    text.chars().all(|letter| letter.is_ascii_digit() || ":. apmAPM".contains(letter)) && text.contains([':', 'm', 'M'])
}
