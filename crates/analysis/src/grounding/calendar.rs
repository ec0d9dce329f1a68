//! Reads dates and times of day, whatever their spelling.

use std::ops::Range;

use super::figure::{append, digits_at, letters_at};
use super::lexicon::month;
use super::plain::FOREIGN;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Moment {
    Day {
        month: u8,
        day: u8,
        year: Option<u16>,
    },
    /// Minutes on a twelve-hour dial, since writers often leave out which half of the day they mean.
    Time(u16),
}

#[derive(Clone, Debug)]
pub(super) struct Written {
    pub(super) moment: Moment,
    /// 03/04/2027 may be in March or in April.
    pub(super) other_moment: Option<Moment>,
    pub(super) place: Range<usize>,
}

impl Written {
    pub(super) fn moments(&self) -> impl Iterator<Item = Moment> {
        std::iter::once(self.moment).chain(self.other_moment)
    }
}

/// The date or time whose first digit is at `start`. A month's name may come before it.
pub(super) fn moment_at(text: &[u8], start: usize) -> Option<Written> {
    let first = digits_at(text, start);
    match first.len() {
        1 | 2 => {
            time(text, start, first).or_else(|| in_digits(text, start, first)).or_else(|| in_words(text, start, first))
        }
        4 => in_digits(text, start, first),
        _ => None,
    }
}

fn small(digits: &[u8]) -> u16 {
    append(0.0, digits) as u16
}

fn day(month: u16, day: u16, year: Option<u16>) -> Option<Moment> {
    ((1..=12).contains(&month) && (1..=31).contains(&day)).then_some(Moment::Day {
        month: month as u8,
        day: day as u8,
        year,
    })
}

fn time(text: &[u8], start: usize, hour: &[u8]) -> Option<Written> {
    let after_colon = |at: usize| Some(digits_at(text, at + 1)).filter(|two| two.len() == 2 && text[at] == b':');
    let mut end = start + hour.len();
    let minute = after_colon(end);
    if minute.is_some() {
        end += if after_colon(end + 3).is_some() { 6 } else { 3 };
    }
    let from = end + usize::from(text.get(end) == Some(&b' '));
    match letters_at(text, from) {
        b"am" | b"pm" | b"AM" | b"PM" => end = from + 2,
        b"a" | b"p" | b"A" | b"P" if matches!(text.get(from + 1..from + 3), Some(b".m" | b".M")) => end = from + 3,
        _ if minute.is_some() => {}
        _ => return None,
    }
    let (hour, minute) = (small(hour), minute.map_or(0, small));
    let moment = (hour <= 24 && minute < 60).then(|| Moment::Time(hour % 12 * 60 + minute))?;
    Some(Written { moment, other_moment: None, place: start..end })
}

/// 2027-03-15, 15.03.2027, 3/15/27 or 2027年3月15日.
fn in_digits(text: &[u8], start: usize, first: &[u8]) -> Option<Written> {
    let mark = *text.get(start + first.len()).filter(|mark| [b'-', b'/', b'.', FOREIGN].contains(mark))?;
    let second = digits_at(text, start + first.len() + 1);
    let third_at = start + first.len() + second.len() + 2;
    let third = digits_at(text, third_at);
    if !(1..=2).contains(&second.len()) || text.get(third_at - 1) != Some(&mark) {
        return None;
    }
    let (a, b, c) = (small(first), small(second), small(third));
    let either_order = |year| (day(a, b, Some(year)), day(b, a, Some(year)));
    let (one, other) = match (first.len(), third.len()) {
        (4, 1 | 2) => (day(b, c, Some(a)), None),
        (1 | 2, 4) => either_order(c),
        (1 | 2, 2) if mark == b'/' => either_order(2000 + c),
        _ => return None,
    };
    Some(Written { moment: one.or(other)?, other_moment: other, place: start..third_at + third.len() })
}

/// March 15th, 2027 or 15 of Mar 2027, with or without the year.
fn in_words(text: &[u8], start: usize, digits: &[u8]) -> Option<Written> {
    let skip = |at: usize, marks: &[u8]| at + text[at..].iter().take(2).take_while(|byte| marks.contains(byte)).count();
    let mut end = start + digits.len();
    if matches!(letters_at(text, end), b"st" | b"nd" | b"rd" | b"th") {
        end += 2;
    }
    let name_at = skip(end, b" -.");
    let name_at = name_at + if text[name_at..].starts_with(b"of ") { 3 } else { 0 };
    let name = letters_at(text, name_at);
    // In "2. March 15" the first number is that of an item in a list.
    let has_own_day = text.get(end) == Some(&b'.') && matches!(digits_at(text, name_at + name.len() + 1).len(), 1 | 2);
    let (month, from) = match month(name).filter(|_| name != b"may" && !has_own_day) {
        Some(month) => {
            end = name_at + name.len();
            (month, start)
        }
        None => {
            let before = text[..start].strip_suffix(b" ")?;
            let before = before.strip_suffix(b".").unwrap_or(before);
            let from =
                before.len() - before.iter().rev().take(10).take_while(|byte| byte.is_ascii_alphabetic()).count();
            (month(&before[from..])?, from)
        }
    };
    let year_at = skip(end, b" ,-");
    let year = Some(digits_at(text, year_at)).filter(|year| year.len() == 4).map(small);
    let end = if year.is_some() { year_at + 4 } else { end };
    Some(Written { moment: day(month.into(), small(digits), year)?, other_moment: None, place: from..end })
}
