//! [`Value`] to and from JSON, as agents really write it.

use base64::prelude::{BASE64_STANDARD, Engine};
use jiter::{Jiter, JiterError, Peek};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser};
use serde_json::value::RawValue;

use super::{Map, Value};
use crate::Text;

/// The deepest nesting that is parsed. It bounds every recursion over a [`Value`].
pub const MAX_JSON_DEPTH: usize = 128;
/// The most values that one text or one request is parsed into. Each can be two bytes long, and takes 32 or more.
pub const MAX_VALUES: usize = 5_000_000;
/// The most bytes of one request that are replaced for not being UTF-8.
pub const MAX_INVALID_BYTES: usize = 8 << 20;

#[derive(Debug, thiserror::Error)]
pub enum JsonError {
    #[error("invalid JSON: {0}")]
    Syntax(String),
    #[error("JSON is nested more than {MAX_JSON_DEPTH} levels deep")]
    TooDeep,
    #[error("there are more than {MAX_VALUES} values in one request; send smaller batches")]
    TooMany,
    #[error("more than {} MiB of the request's text is not UTF-8; send binary data as base64", MAX_INVALID_BYTES >> 20)]
    NotText,
}

impl Value {
    /// Parses JSON. Bare `NaN` and `Infinity` are numbers, and half a surrogate pair is U+FFFD.
    pub fn from_json(json: &str) -> Result<Self, JsonError> {
        Self::from_json_with(json, &mut { MAX_VALUES }, &mut |text| text.into())
    }

    /// Like [`Value::from_json`], with every key and string made by `intern`. Its values are taken off `values_left`.
    pub fn from_json_with(
        json: &str,
        values_left: &mut usize,
        intern: &mut impl FnMut(&str) -> Text,
    ) -> Result<Self, JsonError> {
        parse(json, values_left, intern)
            .or_else(|error| mend_surrogates(json).map_or(Err(error), |mended| parse(&mended, values_left, intern)))
    }

    pub fn to_json(&self) -> String {
        serde_json::to_string(self).expect("every value can be written as JSON")
    }
}

enum Stop {
    Syntax(JiterError),
    Limit(JsonError),
}

impl From<JiterError> for Stop {
    fn from(error: JiterError) -> Self {
        Self::Syntax(error)
    }
}

fn parse(json: &str, values_left: &mut usize, intern: &mut impl FnMut(&str) -> Text) -> Result<Value, JsonError> {
    let mut reader = Jiter::new(json.as_bytes()).with_allow_inf_nan();
    let mut room = *values_left;
    let parsed = (|| {
        let first = reader.peek()?;
        let value = read(&mut reader, first, 0, &mut room, intern)?;
        reader.finish()?;
        *values_left = room;
        Ok(value)
    })();
    parsed.map_err(|stop| match stop {
        Stop::Syntax(error) => JsonError::Syntax(error.description(&reader)),
        Stop::Limit(error) => error,
    })
}

fn read(
    reader: &mut Jiter,
    next: Peek,
    depth: usize,
    room: &mut usize,
    intern: &mut impl FnMut(&str) -> Text,
) -> Result<Value, Stop> {
    let Some(less) = room.checked_sub(1) else { return Err(Stop::Limit(JsonError::TooMany)) };
    *room = less;
    Ok(match next {
        Peek::Null => reader.known_null().map(|()| Value::Null)?,
        Peek::True | Peek::False => Value::Bool(reader.known_bool(next)?),
        Peek::String => Value::Text(intern(reader.known_str()?)),
        Peek::Array | Peek::Object if depth == MAX_JSON_DEPTH => return Err(Stop::Limit(JsonError::TooDeep)),
        Peek::Array => {
            let mut items = Vec::new();
            let mut next = reader.known_array()?;
            while let Some(item) = next {
                items.push(read(reader, item, depth + 1, room, intern)?);
                next = reader.array_step()?;
            }
            Value::List(items.into())
        }
        Peek::Object => {
            let mut entries = Vec::new();
            let mut next = reader.known_object()?.map(&mut *intern);
            while let Some(key) = next {
                let value = reader.peek()?;
                entries.push((key, read(reader, value, depth + 1, room, intern)?));
                next = reader.next_key()?.map(&mut *intern);
            }
            Value::Map(Map(entries.into()))
        }
        _ => number(&String::from_utf8_lossy(reader.known_number_bytes(next)?)),
    })
}

fn number(written: &str) -> Value {
    if let Ok(int) = written.parse() {
        return Value::Int(int);
    }
    let is_word = written.contains(['N', 'I']);
    match written.parse::<f64>() {
        Ok(float) if is_word || (float.is_finite() && written.contains(['.', 'e', 'E'])) => float.into(),
        _ => Value::BigNumber(written.into()),
    }
}

/// Replaces each escaped surrogate that has no partner. `None` if there is none.
fn mend_surrogates(json: &str) -> Option<String> {
    let unit = |at: usize| u16::from_str_radix(json.get(at..at + 6)?.strip_prefix("\\u")?, 16).ok();
    let mut mended: Option<String> = None;
    let mut at = 0;
    while let Some(found) = json.as_bytes().get(at..).and_then(|rest| memchr::memchr(b'\\', rest)) {
        at += found;
        at += match (unit(at), unit(at + 6)) {
            (Some(0xD800..=0xDBFF), Some(0xDC00..=0xDFFF)) => 12,
            (Some(0xD800..=0xDFFF), _) => {
                mended.get_or_insert_with(|| json.to_owned()).replace_range(at..at + 6, "\\ufffd");
                6
            }
            _ => 2,
        };
    }
    mended
}

impl Serialize for Value {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Null => serializer.serialize_unit(),
            Self::Bool(value) => value.serialize(serializer),
            Self::Int(value) => value.serialize(serializer),
            Self::Float(value) if value.0.is_finite() => value.serialize(serializer),
            Self::Float(value) if value.0.is_nan() => "NaN".serialize(serializer),
            Self::Float(value) => if value.0 > 0.0 { "Infinity" } else { "-Infinity" }.serialize(serializer),
            Self::BigNumber(digits) => {
                RawValue::from_string(digits.to_string()).map_err(ser::Error::custom)?.serialize(serializer)
            }
            Self::Text(text) => text.serialize(serializer),
            Self::Bytes(bytes) => BASE64_STANDARD.encode(bytes).serialize(serializer),
            Self::List(items) => items.serialize(serializer),
            Self::Map(map) => map.serialize(serializer),
            Self::Json(inner) => inner.to_json().serialize(serializer),
        }
    }
}

impl Serialize for Map {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.iter().map(|(key, value)| (key, value)))
    }
}

/// Works with `serde_json` only, which can hand over the digits of a number as they were written.
impl<'de> Deserialize<'de> for Value {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::from_json(Box::<RawValue>::deserialize(deserializer)?.get()).map_err(de::Error::custom)
    }
}

impl<'de> Deserialize<'de> for Map {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Value::deserialize(deserializer)?.as_map().cloned().ok_or_else(|| de::Error::custom("expected an object"))
    }
}
