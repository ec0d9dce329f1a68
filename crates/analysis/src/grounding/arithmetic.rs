//! Whether a figure follows from the evidence: as it stands, rounded, or by one step of arithmetic.

use super::evidence::Evidence;
use super::figure::Number;
use super::lexicon::spelling;

/// A whole number up to this, with no unit, is taken for a count of things, which no text need state.
const MAX_COUNT: f64 = 10.0;
/// How far "about" reaches.
const HEDGE: f64 = 0.05;

/// A figure with decimals may be given in cents, or in metres or milliseconds.
const SMALLER_UNITS: [f64; 2] = [100.0, 1000.0];

/// A number in an answer, with what the words around it say.
pub(super) struct Quantity {
    pub(super) number: Number,
    pub(super) is_hedged: bool,
    pub(super) is_measured: bool,
    pub(super) is_year: bool,
}

impl Quantity {
    pub(super) fn is_given_by(&self, evidence: &Evidence) -> bool {
        let Number { value, other_value, last_place, .. } = self.number;
        let has_rounded = |other: f64| evidence.has_number_near(other, self.slack() * other / value);
        let is_truncated =
            || last_place < 0.1 && evidence.has_number_near(value + last_place * 0.49, last_place * 0.49);
        let is_spelt = || spelling(value).map(|word| evidence.has(word.key())).reduce(|a, b| a && b) == Some(true);
        (value <= MAX_COUNT && last_place == 1.0 && !self.is_measured)
            || evidence.has_number_near(value, self.slack())
            || other_value.is_some_and(has_rounded)
            || (last_place < 1.0 && SMALLER_UNITS.iter().any(|units| has_rounded(value * units)))
            || is_truncated()
            || is_spelt()
    }

    /// The worth of its last digit that is not a trailing zero.
    fn last_significant_place(&self) -> f64 {
        let Number { value, last_place, .. } = self.number;
        let places = std::iter::successors(Some(last_place), |place| Some(place * 10.0)).take(16);
        places.take_while(|place| *place <= value && value % place == 0.0).last().unwrap_or(last_place)
    }

    /// How far the true figure may lie from this one, if it was rounded honestly.
    fn slack(&self) -> f64 {
        let (Number { value, last_place, .. }, round_place) = (self.number, self.last_significant_place());
        match () {
            () if self.is_year => 0.0,
            () if self.is_hedged => (round_place / 2.0).clamp(value * HEDGE, value * HEDGE * 4.0).max(last_place / 2.0),
            () if value >= 1000.0 && value >= 10.0 * round_place => round_place / 2.0,
            () => last_place / 2.0,
        }
    }
}

/// Whether it is the result of one operation on the supported figures near it, or on a few figures of the evidence.
///
/// Enough operands produce any short number by chance, so the fewer digits it has, the fewer are tried.
pub(super) fn is_derived(quantity: &Quantity, known: &[Option<Number>], index: usize, evidence: &Evidence) -> bool {
    let Number { value, last_place, is_percentage, .. } = quantity.number;
    let slack = if quantity.is_hedged { quantity.slack() } else { last_place / 2.0 } * (1.0 + 1e-9);
    let is_it = |result: f64| (result - value).abs() <= slack;
    let (reach, max_evidence_figures) = match value / slack {
        _ if quantity.is_year => return false,
        ..200.0 => (3, 4),
        ..2000.0 => (6, 10),
        _ => (10, 32),
    };
    let follows = |a: f64, b: f64| {
        let ratio = a / b;
        is_it(a + b)
            || is_it(a - b)
            || is_it(a * b)
            || is_it(ratio)
            || is_percentage && (is_it(100.0 * ratio) || is_it(100.0 * (ratio - 1.0).abs()))
    };
    let is_share = |a: f64, b: &Number| {
        let part = a * b.value / 100.0;
        b.is_percentage && (is_it(part) || is_it(a + part) || is_it(a - part))
    };
    let before = || known[..index].iter().rev().take(reach).flatten();
    let after = || known[index + 1..].iter().take(reach).flatten();
    let near = || before().chain(after().take(reach / 2 + 1)).enumerate();
    let sums_to_it = |terms: &mut dyn Iterator<Item = &Number>| {
        let sums = terms.filter(|term| term.value > MAX_COUNT || term.last_place < 1.0).scan(0.0, |sum, term| {
            *sum += term.value;
            Some(*sum)
        });
        sums.zip(1..).any(|(sum, terms)| is_it(sum) || is_it(sum / f64::from(terms)))
    };
    let given = Some(evidence.numbers()).filter(|numbers| numbers.len() <= max_evidence_figures).unwrap_or_default();
    near().any(|(_, a)| is_it(a.value))
        || near().any(|(i, a)| near().any(|(j, b)| i != j && (follows(a.value, b.value) || is_share(a.value, b))))
        || sums_to_it(&mut before())
        || sums_to_it(&mut after())
 // Sizes and counts may stand between the prices of a list.
 || sums_to_it(&mut before().filter(|term| term.last_place == last_place))
        || given.iter().any(|&a| given.iter().any(|&b| a != b && follows(a, b)))
        || is_it(given.iter().sum())
        || is_it(given.iter().filter(|figure| **figure > 1.0 && figure.fract() != 0.0).sum())
}
