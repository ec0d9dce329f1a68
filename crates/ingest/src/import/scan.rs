//! Finds the JSON objects in a text, however they are laid out: one on each line, behind a logger's
//! prefix, pretty-printed, or as the elements of an array. A damaged object costs no other.

use std::ops::Range;

use memchr::{memchr, memchr2, memchr3};
use wakeline_model::MAX_JSON_DEPTH;

#[derive(Debug, PartialEq, Eq)]
pub(super) struct Found {
    pub what: What,
    pub range: Range<usize>,
    /// Counted from 0.
    pub line: u64,
    /// Other text comes before it on its line.
    pub has_prefix: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum What {
    /// Its brackets match. It may still be invalid JSON.
    Object,
    /// It starts as an object and breaks off.
    Broken,
    /// An object or a line that is still going on where the text ends.
    Unfinished,
    /// The rest of a line, with no object in it.
    Other,
}

pub(super) struct Scan<'a> {
    text: &'a [u8],
    at: usize,
    line: u64,
    /// How far the current line is indented.
    indent: usize,
    /// What follows a broken object is read again from its next line, up to this many bytes in all.
    rereading_left: usize,
}

impl<'a> Scan<'a> {
    pub(super) fn new(text: &'a [u8]) -> Self {
        Self { text, at: 0, line: 0, indent: indent(text), rereading_left: 2 * text.len() + (1 << 20) }
    }

    fn move_to(&mut self, end: usize) {
        let passed = &self.text[self.at..end];
        if let Some(last) = memchr::memrchr(b'\n', passed) {
            self.line += memchr::memchr_iter(b'\n', passed).count() as u64;
            self.indent = indent(&self.text[self.at + last + 1..]);
        }
        self.at = end;
    }

    fn line_end(&self, from: usize) -> Option<usize> {
        memchr(b'\n', &self.text[from..]).map(|length| from + length + 1)
    }

    /// The next `{` that may open an object, or the end of the line.
    fn next_mark(&self) -> Option<usize> {
        let mut from = self.at;
        loop {
            let mark = from + memchr2(b'{', b'\n', &self.text[from..])?;
            if self.text[mark] == b'\n' || matches!(self.text[mark + 1..].trim_ascii_start(), [] | [b'"', ..]) {
                return Some(mark);
            }
            from = mark + 1;
        }
    }

    /// A broken object takes its line with it, and the deeper lines that follow if it was pretty-printed.
    /// In a text of little else, it takes all that was read of it.
    fn broken_end(&mut self, start: usize, length_read: usize) -> usize {
        self.rereading_left = self.rereading_left.saturating_sub(length_read);
        let start = if self.rereading_left > 0 { start } else { start + length_read - 1 };
        let mut end = self.line_end(start).unwrap_or(self.text.len());
        while indent(&self.text[end..]) > self.indent {
            end = self.line_end(end).unwrap_or(self.text.len());
        }
        end
    }
}

impl Iterator for Scan<'_> {
    type Item = Found;

    fn next(&mut self) -> Option<Found> {
        while self.at < self.text.len() {
            let mark = self.next_mark();
            let has_text = !is_punctuation(&self.text[self.at..mark.unwrap_or(self.text.len())]);
            let (what, range) = match mark {
                None => (What::Unfinished, self.at..self.text.len()),
                Some(end) if self.text[end] == b'\n' => (What::Other, self.at..end + 1),
                Some(start) => match walk(&self.text[start..]) {
                    (What::Object, length) => (What::Object, start..start + length),
                    (what, length) => (what, start..self.broken_end(start, length)),
                },
            };
            let is_object = self.text[range.start] == b'{';
            let found = Found { what, line: self.line, has_prefix: has_text && range.start > self.at, range };
            self.move_to(found.range.end);
            if is_object || has_text {
                return Some(found);
            }
        }
        None
    }
}

/// The length of the object or array that `text` starts with.
pub(super) fn extent(text: &[u8]) -> Result<usize, What> {
    match walk(text) {
        (What::Object, length) => Ok(length),
        (what, _) => Err(what),
    }
}

/// What `text` starts with, and how much of it was read to tell.
fn walk(text: &[u8]) -> (What, usize) {
    let (mut at, mut depth, mut previous) = (0, 0_usize, b'[');
    while let Some(&byte) = text.get(at) {
        at += 1;
        match byte {
            b'"' => match string_length(&text[at..]) {
                Ok(length) => at += length,
                Err(what) => return (what, at),
            },
            b'{' | b'[' if depth > MAX_JSON_DEPTH => return (What::Broken, at),
            b'{' | b'[' => depth += 1,
            b'}' | b']' if depth <= 1 => return (What::Object, at),
            b'}' | b']' => depth -= 1,
            b'\n' => {
                let next_line = text[at..].trim_ascii_start();
                // Where JSON has neither an opening before a line break nor a separator after it, a new record began.
                if !b"{[,:".contains(&previous) && next_line.first().is_some_and(|next| !b"}],:".contains(next)) {
                    return (What::Broken, at);
                }
                at = text.len() - next_line.len();
                continue;
            }
            _ if byte.is_ascii_whitespace() => continue,
            _ => {}
        }
        previous = byte;
    }
    (What::Unfinished, at)
}

/// From after a string's opening quote to after its closing one.
pub(super) fn string_length(text: &[u8]) -> Result<usize, What> {
    let mut at = 0;
    loop {
        at += text.get(at..).and_then(|rest| memchr3(b'"', b'\\', b'\n', rest)).ok_or(What::Unfinished)?;
        match text[at..] {
            [b'"', ..] => return Ok(at + 1),
            [b'\n', ..] | [b'\\', b'\n', ..] => return Err(What::Broken),
            _ => at += 2,
        }
    }
}

fn indent(line: &[u8]) -> usize {
    line.iter().take_while(|byte| matches!(byte, b' ' | b'\t')).count()
}

/// What stands between the elements of an array.
fn is_punctuation(text: &[u8]) -> bool {
    text.iter().all(|byte| byte.is_ascii_whitespace() || b"[]},".contains(byte))
}
