//! Ids. Most are random bits spelled in hex, and are stored as those bits.

use super::{Codec, Damaged, Decoder, Encoder};
use crate::{StepId, Text};

/// A spelling of bits in lower-case hex. The numbers are stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::FromRepr)]
#[repr(u64)]
pub enum IdForm {
    /// 16 digits, as in an OTLP span id.
    Short = 1,
    /// 32 digits, as in an OTLP trace id.
    Long = 2,
    /// 32 digits and four hyphens.
    Uuid = 3,
}

const HYPHENS: [usize; 4] = [8, 13, 18, 23];

impl IdForm {
    /// Its form and the halves of its bits, the low one first. `None` unless [`IdForm::spell`] gives `id` back.
    pub fn read(id: &[u8]) -> Option<(Self, [i64; 2])> {
        let (form, high, low) = match id.len() {
            16 => (Self::Short, 0, bits(id)?),
            32 => (Self::Long, bits(&id[..16])?, bits(&id[16..])?),
            36 if HYPHENS.iter().all(|&at| id[at] == b'-') => {
                let high = bits(&id[..8])? << 32 | bits(&id[9..13])? << 16 | bits(&id[14..18])?;
                (Self::Uuid, high, bits(&id[19..23])? << 48 | bits(&id[24..])?)
            }
            _ => return None,
        };
        Some((form, [low, high]))
    }

    /// Adds the id to the end of `text`.
    pub fn spell(self, [low, high]: [i64; 2], text: &mut String) {
        let (start, mut digits) = (text.len(), const_hex::Buffer::<8>::new());
        if self != Self::Short {
            text.push_str(digits.format(&high.to_be_bytes()));
        }
        text.push_str(digits.format(&low.to_be_bytes()));
        if self == Self::Uuid {
            HYPHENS.iter().for_each(|at| text.insert(start + at, '-'));
        }
    }
}

/// Of up to 16 digits. It does not branch on them, since they are random.
fn bits(digits: &[u8]) -> Option<i64> {
    let is_hex = digits.iter().fold(true, |all, digit| all & (digit.is_ascii_digit() | (b'a'..=b'f').contains(digit)));
    is_hex.then(|| digits.iter().fold(0, |bits, digit| bits << 4 | i64::from((digit & 0xf) + 9 * (digit >> 6))))
}

const AS_TEXT: u64 = 0;
/// Lower tags are an [`IdForm`], or are kept for one. From here on, a tag refers to an earlier id.
const REFERENCES: u64 = 8;

impl Codec for StepId {
    fn encode<'a>(&'a self, to: &mut Encoder<'a>) {
        let unused = to.step_ids.len() as u64;
        let number = *to.step_ids.entry(self).or_insert(unused);
        if number != unused {
            return to.tag(REFERENCES + number);
        }
        let Some((form, [low, high])) = IdForm::read(self.as_bytes()) else {
            to.tag(AS_TEXT);
            return self.0.encode(to);
        };
        to.tag(form as u64);
        to.number(low);
        if form != IdForm::Short {
            to.number(high);
        }
    }

    fn decode(from: &mut Decoder) -> Result<Self, Damaged> {
        let id = match from.tag()? {
            AS_TEXT => Self(Text::decode(from)?),
            tag @ REFERENCES.. => return from.step_ids.get((tag - REFERENCES) as usize).cloned().ok_or(Damaged),
            tag => {
                let form = IdForm::from_repr(tag).ok_or(Damaged)?;
                let mut id = String::with_capacity(36);
                form.spell([from.number()?, if form == IdForm::Short { 0 } else { from.number()? }], &mut id);
                Self::from(id.as_str())
            }
        };
        from.step_ids.push(id.clone());
        Ok(id)
    }
}
