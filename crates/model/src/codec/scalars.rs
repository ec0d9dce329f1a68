//! Numbers, instants and texts.

use super::{Codec, Damaged, Decoder, Encoder, take, varint};
use crate::{Real, Text, Timestamp};

impl Codec for i64 {
    fn encode(&self, to: &mut Encoder) {
        to.number(*self);
    }

    fn decode(from: &mut Decoder) -> Result<Self, Damaged> {
        from.number()
    }
}

impl Codec for u64 {
    fn encode(&self, to: &mut Encoder) {
        to.number(self.cast_signed());
    }

    fn decode(from: &mut Decoder) -> Result<Self, Damaged> {
        from.number().map(i64::cast_unsigned)
    }
}

/// Its bits in reverse, so that a round number is short.
impl Codec for Real {
    fn encode(&self, to: &mut Encoder) {
        to.number(self.0.to_bits().reverse_bits().cast_signed());
    }

    fn decode(from: &mut Decoder) -> Result<Self, Damaged> {
        Ok(Self(f64::from_bits(u64::decode(from)?.reverse_bits())))
    }
}

impl Codec for u32 {
    fn encode(&self, to: &mut Encoder) {
        to.tag((*self).into());
    }

    fn decode(from: &mut Decoder) -> Result<Self, Damaged> {
        from.tag()?.try_into().map_err(|_| Damaged)
    }

    fn blank() -> Option<Self> {
        Some(0)
    }

    fn is_blank(&self) -> bool {
        *self == 0
    }
}

impl Codec for bool {
    fn encode(&self, to: &mut Encoder) {
        to.tag((*self).into());
    }

    fn decode(from: &mut Decoder) -> Result<Self, Damaged> {
        Ok(from.tag()? != 0)
    }

    fn blank() -> Option<Self> {
        Some(false)
    }

    fn is_blank(&self) -> bool {
        !self
    }
}

impl Codec for Timestamp {
    fn encode(&self, to: &mut Encoder) {
        varint::put_signed(&mut to.times, self.nanos().wrapping_sub(to.last_time));
        to.last_time = self.nanos();
    }

    fn decode(from: &mut Decoder) -> Result<Self, Damaged> {
        from.last_time = from.last_time.wrapping_add(varint::take_signed(&mut from.times)?);
        Ok(Self::from_nanos(from.last_time))
    }
}

/// Shorter texts take hardly more than a reference would.
const MIN_NUMBERED_BYTES: usize = 4;
/// Longer texts are prose. Shorter ones are mostly the names of attributes, tools and models.
const MAX_LABEL_BYTES: usize = 48;
/// Stands for the length of prose, which is among the numbers.
const PROSE: u64 = (MAX_LABEL_BYTES as u64 + 1) << 1;

/// An odd tag refers to an earlier text. An even one is [`PROSE`], or twice the length of a label.
impl Codec for Text {
    fn encode<'a>(&'a self, to: &mut Encoder<'a>) {
        let text = self.as_str();
        if text.len() >= MIN_NUMBERED_BYTES {
            let unused = to.texts.len() as u64;
            let mut by_content = || *to.texts.entry(text).or_insert(unused);
            let number = match text.len() {
                ..=MAX_LABEL_BYTES => by_content(),
                _ => *to.texts_by_address.entry((text.as_ptr(), text.len())).or_insert_with(by_content),
            };
            if number != unused {
                return to.tag(number << 1 | 1);
            }
        }
        if text.len() <= MAX_LABEL_BYTES {
            to.tag((text.len() as u64) << 1);
            to.shape.extend_from_slice(text.as_bytes());
        } else {
            to.tag(PROSE);
            to.number(text.len() as i64);
            to.prose.push(text.as_bytes());
        }
    }

    fn decode(from: &mut Decoder) -> Result<Self, Damaged> {
        let bytes = match from.tag()? {
            PROSE => u64::decode(from).and_then(|length| take(&mut from.prose, length))?,
            tag if tag & 1 == 0 => take(&mut from.shape, tag >> 1)?,
            tag => return from.texts.get((tag >> 1) as usize).cloned().ok_or(Damaged),
        };
        let text = simdutf8::basic::from_utf8(bytes).map_err(|_| Damaged)?;
        let text = from.pool.as_mut().map_or_else(|| text.into(), |pool| pool.text(text));
        if text.len() >= MIN_NUMBERED_BYTES {
            from.texts.push(text.clone());
        }
        Ok(text)
    }
}
