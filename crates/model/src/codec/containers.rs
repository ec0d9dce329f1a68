//! Options, lists, maps and recorded values.

use std::sync::Arc;

use super::{Codec, Damaged, Decoder, Encoder, Field, take};
use crate::{Map, Source, Value};

impl<T: Codec> Field for T {
    type Stored = T;

    #[inline]
    fn stored(&self) -> Option<&T> {
        (!self.is_blank()).then_some(self)
    }

    #[inline]
    fn from_stored(stored: Option<T>) -> Option<Self> {
        stored.or_else(T::blank)
    }
}

impl<T: Codec> Field for Option<T> {
    type Stored = T;

    #[inline]
    fn stored(&self) -> Option<&T> {
        self.as_ref()
    }

    #[inline]
    fn from_stored(stored: Option<T>) -> Option<Self> {
        Some(stored)
    }
}

impl<T: Codec> Codec for Box<T> {
    fn encode<'a>(&'a self, to: &mut Encoder<'a>) {
        T::encode(self, to);
    }

    fn decode(from: &mut Decoder) -> Result<Self, Damaged> {
        T::decode(from).map(Self::new)
    }
}

impl<A: Codec, B: Codec> Codec for (A, B) {
    fn encode<'a>(&'a self, to: &mut Encoder<'a>) {
        self.0.encode(to);
        self.1.encode(to);
    }

    fn decode(from: &mut Decoder) -> Result<Self, Damaged> {
        Ok((A::decode(from)?, B::decode(from)?))
    }
}

fn encode_all<'a, T: Codec>(items: &'a [T], to: &mut Encoder<'a>) {
    to.tag(items.len() as u64);
    items.iter().for_each(|item| item.encode(to));
}

impl<T: Codec> Codec for Vec<T> {
    #[inline]
    fn encode<'a>(&'a self, to: &mut Encoder<'a>) {
        encode_all(self, to);
    }

    #[inline]
    fn decode(from: &mut Decoder) -> Result<Self, Damaged> {
        let count = from.tag()? as usize;
        if count > from.shape.len() + from.numbers.len() + from.times.len() {
            return Err(Damaged);
        }
        let mut items = Vec::with_capacity(count);
        for _ in 0..count {
            items.push(T::decode(from)?);
        }
        Ok(items)
    }

    fn blank() -> Option<Self> {
        Some(Self::new())
    }

    fn is_blank(&self) -> bool {
        self.is_empty()
    }
}

impl Codec for Map {
    fn encode<'a>(&'a self, to: &mut Encoder<'a>) {
        encode_all(self, to);
    }

    fn decode(from: &mut Decoder) -> Result<Self, Damaged> {
        let entries = Vec::decode(from)?;
        Ok(if let Some(pool) = &mut from.pool { pool.map(entries) } else { Self(entries.into()) })
    }

    fn blank() -> Option<Self> {
        Some(Self::default())
    }

    fn is_blank(&self) -> bool {
        self.is_empty()
    }
}

/// Nearly always the same as that of the record before.
impl Codec for Arc<Source> {
    fn encode<'a>(&'a self, to: &mut Encoder<'a>) {
        let source: &Source = self;
        let is_new = !to.last_source.replace(source).is_some_and(|last| std::ptr::eq(last, source) || last == source);
        to.shape.push(is_new.into());
        if is_new {
            source.encode(to);
        }
    }

    fn decode(from: &mut Decoder) -> Result<Self, Damaged> {
        if bool::decode(from)? {
            from.last_source = Some(Arc::new(Source::decode(from)?));
        }
        from.last_source.clone().ok_or(Damaged)
    }
}

mod tag {
    pub(super) const NULL: u64 = 0;
    pub(super) const BOOL: u64 = 1;
    pub(super) const INT: u64 = 2;
    pub(super) const FLOAT: u64 = 3;
    pub(super) const BIG_NUMBER: u64 = 4;
    pub(super) const TEXT: u64 = 5;
    pub(super) const BYTES: u64 = 6;
    pub(super) const LIST: u64 = 7;
    pub(super) const MAP: u64 = 8;
    pub(super) const JSON: u64 = 9;
    /// The value that follows may be referred to later.
    pub(super) const SHARED: u64 = 10;
    pub(super) const REFERENCE: u64 = 11;
}

/// Where a value lives, if others point there too.
pub(super) fn shared_address(value: &Value) -> Option<*const ()> {
    fn of<T: ?Sized>(shared: &Arc<T>) -> Option<*const ()> {
        (Arc::strong_count(shared) > 1 && size_of_val(&**shared) > 0).then(|| Arc::as_ptr(shared).cast())
    }
    match value {
        Value::Bytes(bytes) => of(bytes),
        Value::List(items) => of(items),
        Value::Map(map) => of(&map.0),
        Value::Json(inner) => of(inner),
        _ => None,
    }
}

fn tagged<'a>(tag: u64, value: &'a impl Codec, to: &mut Encoder<'a>) {
    to.tag(tag);
    value.encode(to);
}

impl Codec for Value {
    fn encode<'a>(&'a self, to: &mut Encoder<'a>) {
        let address = shared_address(self);
        if let Some(address) = address {
            if let Some(&number) = to.shared_values.get(&address) {
                to.tag(tag::REFERENCE);
                return to.tag(number);
            }
            to.tag(tag::SHARED);
        }
        match self {
            Self::Null => to.tag(tag::NULL),
            Self::Bool(value) => tagged(tag::BOOL, value, to),
            Self::Int(value) => tagged(tag::INT, value, to),
            Self::Float(value) => tagged(tag::FLOAT, value, to),
            Self::BigNumber(digits) => tagged(tag::BIG_NUMBER, digits, to),
            Self::Text(text) => tagged(tag::TEXT, text, to),
            Self::Map(map) => tagged(tag::MAP, map, to),
            Self::Json(inner) => tagged(tag::JSON, &**inner, to),
            Self::List(items) => {
                to.tag(tag::LIST);
                encode_all(items, to);
            }
            Self::Bytes(bytes) => {
                to.tag(tag::BYTES);
                to.tag(bytes.len() as u64);
                to.prose.push(bytes);
            }
        }
        if let Some(address) = address {
            to.shared_values.insert(address, to.shared_values.len() as u64);
        }
    }

    fn decode(from: &mut Decoder) -> Result<Self, Damaged> {
        Ok(match from.tag()? {
            tag::NULL => Self::Null,
            tag::BOOL => Self::Bool(Codec::decode(from)?),
            tag::INT => Self::Int(Codec::decode(from)?),
            tag::FLOAT => Self::Float(Codec::decode(from)?),
            tag::BIG_NUMBER => Self::BigNumber(Codec::decode(from)?),
            tag::TEXT => Self::Text(Codec::decode(from)?),
            tag::MAP => Self::Map(Codec::decode(from)?),
            tag::JSON => Self::Json(Arc::new(Codec::decode(from)?)),
            tag::LIST => {
                let items = Vec::decode(from)?;
                Self::List(if let Some(pool) = &mut from.pool { pool.list(items) } else { items.into() })
            }
            tag::BYTES => {
                let length = from.tag()?;
                let bytes = take(&mut from.prose, length)?;
                Self::Bytes(from.pool.as_mut().map_or_else(|| bytes.into(), |pool| pool.bytes(bytes)))
            }
            tag::SHARED => {
                let value = Self::decode(from)?;
                from.shared_values.push(value.clone());
                value
            }
            tag::REFERENCE => {
                let number = from.tag()? as usize;
                from.shared_values.get(number).cloned().ok_or(Damaged)?
            }
            _ => return Err(Damaged),
        })
    }
}
