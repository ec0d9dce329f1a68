//! Walks the fields of a protobuf message in place. Generated code would copy every string, and refuse
//! a whole request over one invalid UTF-8 sequence.

use prost::encoding::decode_varint;
use wakeline_model::JsonError;

use super::{MAX_ITEMS, MAX_SPAN_MEMBERS};

#[derive(Debug, thiserror::Error)]
pub(super) enum Fault {
    #[error("a field is cut off")]
    CutOff,
    #[error("a field has an unknown wire type; is it JSON, or compressed with no content encoding?")]
    WireType,
    #[error("a value is nested more than {MAX_VALUE_DEPTH} levels deep")]
    TooDeep,
    #[error("it has more than {MAX_ITEMS} spans or log records; send smaller batches")]
    TooManyItems,
    #[error("a span has more than {MAX_SPAN_MEMBERS} attributes, events and links")]
    TooManyMembers,
    #[error(transparent)]
    TooManyValues(#[from] JsonError),
    #[error("{0}")]
    Invalid(&'static str),
}

pub(super) const MAX_VALUE_DEPTH: usize = 64;

pub(super) enum Wire<'a> {
    Varint(u64),
    Fixed64(u64),
    Fixed32(u32),
    Bytes(&'a [u8]),
}

pub(super) struct Fields<'a>(pub &'a [u8]);

impl<'a> Fields<'a> {
    /// The number and the value of the next field.
    #[inline(always)]
    pub(super) fn next(&mut self) -> Result<Option<(u64, Wire<'a>)>, Fault> {
        if self.0.is_empty() {
            return Ok(None);
        }
        let key = self.varint()?;
        let value = match key & 7 {
            0 => Wire::Varint(self.varint()?),
            1 => Wire::Fixed64(u64::from_le_bytes(self.array()?)),
            2 => {
                let length = usize::try_from(self.varint()?).map_err(|_| Fault::CutOff)?;
                Wire::Bytes(self.0.split_off(..length).ok_or(Fault::CutOff)?)
            }
            5 => Wire::Fixed32(u32::from_le_bytes(self.array()?)),
            _ => return Err(Fault::WireType),
        };
        if key >> 3 == 0 { Err(Fault::Invalid("a field has the number 0")) } else { Ok(Some((key >> 3, value))) }
    }

    /// Calls `visit` with each occurrence of a field that holds a message.
    pub(super) fn each(
        mut self,
        number: u64,
        mut visit: impl FnMut(&'a [u8]) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        while let Some((found, value)) = self.next()? {
            match value {
                _ if found != number => {}
                Wire::Bytes(message) => visit(message)?,
                _ => return Err(Fault::Invalid("a field that should hold a message holds a number")),
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn varint(&mut self) -> Result<u64, Fault> {
        decode_varint(&mut self.0).map_err(|_| Fault::CutOff)
    }

    fn array<const N: usize>(&mut self) -> Result<[u8; N], Fault> {
        let (array, rest) = self.0.split_first_chunk().ok_or(Fault::CutOff)?;
        self.0 = rest;
        Ok(*array)
    }
}
