//! Small helpers for reading and writing short texts.

use wakeline_model::Text;

/// `text` on one line, with each run of white space as one space, cut with an ellipsis past `max_chars`.
pub(crate) fn one_line(text: &str, max_chars: usize) -> Text {
    let mut line = String::with_capacity(text.len().min(max_chars + 4));
    let (mut length, mut space_due) = (0, false);
    for character in text.chars() {
        if character.is_whitespace() || character.is_control() {
            space_due = length > 0;
            continue;
        }
        length += 1 + usize::from(space_due);
        if length > max_chars {
            line.push('…');
            break;
        }
        if std::mem::take(&mut space_due) {
            line.push(' ');
        }
        line.push(character);
    }
    line.into()
}

/// Whether a short `text` has any of the lower-case `phrases`, in any letter case.
pub(crate) fn mentions(text: &str, phrases: &[&str]) -> bool {
    let text = text.to_ascii_lowercase();
    phrases.iter().any(|phrase| text.contains(phrase))
}

/// At most the first `bytes` bytes.
pub(crate) fn opening(text: &str, bytes: usize) -> &str {
    &text[..text.floor_char_boundary(bytes)]
}

pub(crate) fn grouped(count: f64) -> String {
    let mut digits = format!("{count:.0}");
    for place in (1..digits.len()).rev().skip(2).step_by(3) {
        digits.insert(place, ',');
    }
    digits
}

pub(crate) fn counted(count: f64, thing: &str) -> String {
    format!("{} {thing}{}", grouped(count), if count.round() == 1.0 { "" } else { "s" })
}

/// "a, b and c", or "a, b and 4 more".
pub(crate) fn listed(items: &[String], at_most: usize) -> String {
    match items {
        [] => String::new(),
        [only] => only.clone(),
        _ if items.len() > at_most => format!("{} and {} more", items[..at_most].join(", "), items.len() - at_most),
        [others @ .., last] => format!("{} and {last}", others.join(", ")),
    }
}

pub(crate) fn times(count: usize) -> String {
    match count {
        1 => "once".into(),
        2 => "twice".into(),
        _ => format!("{count} times"),
    }
}

pub(crate) fn duration(millis: f64) -> String {
    match millis / 1000.0 {
        ..1.0 => format!("{millis:.0} ms"),
        seconds @ ..90.0 => format!("{seconds:.1} s"),
        seconds @ ..1200.0 => format!("{:.1} min", seconds / 60.0),
        seconds @ ..7200.0 => format!("{:.0} min", seconds / 60.0),
        seconds => format!("{:.1} h", seconds / 3600.0),
    }
}
