//! Text reduced to ASCII, so that everything after it works on bytes.

use std::borrow::Cow;

use unicode_normalization::char::{decompose_compatible, is_combining_mark};

/// Stands for a letter that has no Latin base. It separates tokens.
pub(super) const FOREIGN: u8 = 0x7f;

/// A text without accents, with typographic punctuation and other scripts' digits spelt in ASCII.
pub(super) struct Plain<'a> {
    bytes: Cow<'a, [u8]>,
    /// After each character that was replaced: the offset here, and the offset in the original.
    offsets: Vec<(usize, usize)>,
}

impl<'a> Plain<'a> {
    pub(super) fn of(text: &'a str) -> Self {
        if text.is_ascii() {
            return Self { bytes: Cow::Borrowed(text.as_bytes()), offsets: Vec::new() };
        }
        let (mut bytes, mut offsets, mut at) = (Vec::with_capacity(text.len()), Vec::new(), 0);
        loop {
            let ascii = ascii_prefix(&text.as_bytes()[at..]);
            bytes.extend_from_slice(ascii);
            at += ascii.len();
            let Some(character) = text[at..].chars().next() else { break };
            bytes.extend(spelt(character));
            at += character.len_utf8();
            offsets.push((bytes.len(), at));
        }
        Self { bytes: Cow::Owned(bytes), offsets }
    }

    pub(super) fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// How many of its letters are of another script than Latin.
    pub(super) fn foreign_letters(&self) -> usize {
        if self.offsets.is_empty() { 0 } else { memchr::memchr_iter(FOREIGN, &self.bytes).count() }
    }

    /// Always a character boundary of the original.
    pub(super) fn original_offset(&self, offset: usize) -> usize {
        let replaced = self.offsets.partition_point(|&(plain, _)| plain <= offset);
        let (plain, original) = self.offsets[..replaced].last().copied().unwrap_or_default();
        original + offset - plain
    }
}

fn ascii_prefix(bytes: &[u8]) -> &[u8] {
    let whole = 16 * bytes.chunks_exact(16).take_while(|chunk| chunk.is_ascii()).count();
    &bytes[..whole + bytes[whole..].iter().take_while(|byte| byte.is_ascii()).count()]
}

/// One byte at most, so that no offset can fall inside a character.
fn spelt(character: char) -> Option<u8> {
    let digit_from = |zero: char| b'0' + (u32::from(character) - u32::from(zero)) as u8;
    Some(match character {
        '“' | '”' | '„' | '«' | '»' | '「' | '」' => b'"',
        '‘' | '’' => b'\'',
        '‐'..='—' | '−' => b'-',
        '€' | '£' | '¥' | '₹' | '₩' | '₽' => b'$',
        '≈' => b'~',
        '。' | '！' | '।' => b'\n',
        '，' | '、' => b';',
        '٫' => b'.',
        '٬' => b',',
        '٠'..='٩' => digit_from('٠'),
        '۰'..='۹' => digit_from('۰'),
        '०'..='९' => digit_from('०'),
        '０'..='９' => digit_from('０'),
        '\u{3040}'..='\u{d7af}' => FOREIGN,
        _ if is_combining_mark(character) => return None,
        _ if character.is_alphabetic() => {
            let mut base = None;
            decompose_compatible(character, |part| base = base.or(Some(part)));
            base.filter(char::is_ascii_alphabetic).map_or(FOREIGN, |letter| letter as u8)
        }
        _ => b' ',
    })
}
