//! Values as they are written in a statement. No text reaches ClickHouse's parser but through here.

use std::fmt::Write;

use itertools::Itertools;

pub(super) fn text(text: &str) -> String {
    quoted(text, '\'')
}

/// Of a database, a cluster or a column.
pub(super) fn name(name: &str) -> String {
    quoted(name, '`')
}

/// Joined by commas, for a list or a set.
pub(super) fn texts(all: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    all.into_iter().map(|each| text(each.as_ref())).join(", ")
}

/// Only bytes that can mean nothing to a parser are left as they are.
fn quoted(text: &str, quote: char) -> String {
    let mut quoted = String::from(quote);
    for byte in text.bytes() {
        if byte.is_ascii_alphanumeric() || b" _-.".contains(&byte) {
            quoted.push(byte.into());
        } else {
            let _ = write!(quoted, "\\x{byte:02X}");
        }
    }
    quoted.push(quote);
    quoted
}
