//! An answer as lines of text, laid out for whoever reads it.

mod line;
mod table;
#[cfg(test)]
mod tests;

use console::measure_text_width;
use jiff::SignedDuration;
use jiff::tz::TimeZone;
use wakeline_model::Timestamp;

pub use self::line::{Line, Tone};
pub use self::table::{Column, Table};
use crate::ids::ShortIds;

const RECENT: SignedDuration = SignedDuration::from_hours(180 * 24);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Audience {
    Person,
    Model,
}

#[derive(Clone)]
pub struct Layout {
    pub audience: Audience,
    /// The columns of the terminal. Without it nothing is wrapped or cut to fit, and ids are whole.
    pub width: Option<usize>,
    /// In which times are read and shown.
    pub zone: TimeZone,
}

impl Layout {
    /// On a terminal, a recent time is as short as it can be and still mean one thing.
    pub fn time(&self, instant: Timestamp) -> String {
        let [then, now] =
            [instant, Timestamp::now()].map(|at| jiff::Timestamp::from(at).to_zoned_datetime(self.zone.clone()));
        let format = match (self.audience, self.width) {
            (Audience::Model, _) => "%Y-%m-%dT%H:%M:%S%:z",
            (_, Some(_)) if then.date() == now.date() => "%H:%M:%S",
            (_, Some(_)) if now.duration_since(&then).abs() < RECENT => "%b %d %H:%M",
            _ => "%Y-%m-%d %H:%M:%S",
        };
        then.strftime(format).to_string()
    }

    /// An option, as this reader would give it.
    pub(crate) fn option(&self, name: &str) -> String {
        match self.audience {
            Audience::Person => format!("--{name}"),
            Audience::Model => format!("`{name}`"),
        }
    }

    pub(crate) fn short_ids<'a>(&self, ids: impl Iterator<Item = &'a str>, at_least: usize) -> ShortIds {
        self.width.map_or(ShortIds::WHOLE, |_| ShortIds::among(ids, at_least))
    }
}

pub struct Page {
    pub layout: Layout,
    lines: Vec<Line>,
    notes: Vec<String>,
}

impl Page {
    pub fn new(layout: &Layout) -> Self {
        Self { layout: layout.clone(), lines: Vec::new(), notes: Vec::new() }
    }

    /// The answer itself, which may quote recorded text.
    pub fn lines(&self) -> &[Line] {
        &self.lines
    }

    /// What was left out and how to get it, in our own words.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }

    pub fn note(&mut self, note: impl Into<String>) {
        self.notes.push(note.into());
    }

    /// Cut to fit.
    pub fn line(&mut self, line: impl Into<Line>) {
        self.lines.push(line.into().cut(self.layout.width.unwrap_or(usize::MAX)));
    }

    /// An empty line, unless the page has none yet.
    pub fn gap(&mut self) {
        if !self.lines.is_empty() {
            self.line("");
        }
    }

    pub(crate) fn heading(&mut self, title: &str) {
        self.gap();
        self.line(Tone::Strong.of(title));
    }

    /// A heading and a paragraph for each item, or nothing if there is no item.
    pub(crate) fn section(&mut self, title: &str, lead: &str, items: impl IntoIterator<Item = String>) {
        for (position, item) in items.into_iter().enumerate() {
            if position == 0 {
                self.heading(title);
            }
            self.paragraph(lead, Tone::Plain, &item);
        }
    }

    /// `text` after `lead`, wrapped to fit and indented under its own start.
    pub fn paragraph(&mut self, lead: impl Into<Line>, tone: Tone, text: &str) {
        let (mut lead, text) = (lead.into(), Line::from(text).into_plain());
        let indent = Line::from(" ".repeat(lead.width()));
        let rows = match self.layout.width {
            Some(width) => wrapped(&text, width.saturating_sub(lead.width()).max(2)),
            None => vec![text.as_str()],
        };
        for row in rows {
            self.lines.push(std::mem::replace(&mut lead, indent.clone()) + tone.of(row.trim_end()));
        }
    }

    /// Recorded text with its own line breaks. It is indented, so that none of its lines can pass for ours.
    pub(crate) fn block(&mut self, tone: Tone, text: &str) {
        for line in text.lines() {
            self.paragraph(if line.is_empty() { "" } else { "    " }, tone, &line.replace('\t', "    "));
        }
    }

    pub fn table(&mut self, table: Table) {
        for line in table.lines(self.layout.width) {
            self.line(line);
        }
    }
}

/// Breaks between words, and within one that no row could hold.
fn wrapped(text: &str, width: usize) -> Vec<&str> {
    let pieces = text.split_inclusive(' ').flat_map(|word| {
        let is_too_wide = measure_text_width(word.trim_end()) > width;
        word.split_inclusive(move |_| is_too_wide)
    });
    let (mut rows, mut start, mut end, mut used) = (Vec::new(), 0, 0, 0);
    for piece in pieces {
        if used + measure_text_width(piece.trim_end()) > width {
            rows.push(&text[start..end]);
            (start, used) = (end, 0);
        }
        end += piece.len();
        used += measure_text_width(piece);
    }
    rows.push(&text[start..]);
    rows
}
