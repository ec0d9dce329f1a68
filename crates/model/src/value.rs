//! Recorded values: attributes, inputs and outputs, exactly as rich as OTLP and JSON together.

mod json;
#[cfg(test)]
mod tests;

use std::cmp::Ordering;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

pub use self::json::{JsonError, MAX_INVALID_BYTES, MAX_JSON_DEPTH, MAX_VALUES};
use crate::Text;

/// Any recorded value. Integers keep all their digits; NaN and the infinities are written as text.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Value {
    #[default]
    Null,
    Bool(bool),
    Int(i64),
    Float(Real),
    /// A JSON number that fits neither `Int` nor `Float`, as it was written.
    BigNumber(Text),
    Text(Text),
    Bytes(Arc<[u8]>),
    List(Arc<[Value]>),
    Map(Map),
    /// A string that held JSON, kept parsed so that the texts inside it can be shared.
    /// It is written back as a string, equal in value. The accessors see through it.
    Json(Arc<Value>),
}

impl Value {
    /// The value itself, or what a [`Value::Json`] holds.
    pub fn parsed(&self) -> &Value {
        match self {
            Self::Json(inner) => inner,
            other => other,
        }
    }

    pub fn get(&self, key: &str) -> Option<&Value> {
        self.as_map()?.get(key)
    }

    pub fn as_map(&self) -> Option<&Map> {
        if let Self::Map(map) = self.parsed() { Some(map) } else { None }
    }

    pub fn as_list(&self) -> Option<&[Value]> {
        if let Self::List(items) = self.parsed() { Some(items) } else { None }
    }

    pub fn as_text(&self) -> Option<&Text> {
        if let Self::Text(text) = self.parsed() { Some(text) } else { None }
    }

    pub fn as_str(&self) -> Option<&str> {
        self.as_text().map(Text::as_str)
    }

    /// Also reads `"true"` and `"false"`, in any letter case.
    pub fn as_bool(&self) -> Option<bool> {
        match self.parsed() {
            Self::Bool(value) => Some(*value),
            Self::Text(text) if text.eq_ignore_ascii_case("true") => Some(true),
            Self::Text(text) if text.eq_ignore_ascii_case("false") => Some(false),
            _ => None,
        }
    }

    /// A finite number, also one that was sent as text.
    pub fn as_f64(&self) -> Option<f64> {
        match self.parsed() {
            Self::Int(value) => Some(*value as f64),
            Self::Float(value) => Some(value.0),
            Self::Text(text) | Self::BigNumber(text) => text.trim().parse().ok(),
            _ => None,
        }
        .filter(|number: &f64| number.is_finite())
    }

    /// Null, or a text, list or map with nothing in it.
    pub fn is_empty(&self) -> bool {
        match self.parsed() {
            Self::Null => true,
            Self::Text(text) => text.is_empty(),
            Self::List(items) => items.is_empty(),
            Self::Map(map) => map.is_empty(),
            _ => false,
        }
    }

    /// A text as it is, and anything else as JSON.
    pub fn to_text(&self) -> Text {
        match self.parsed() {
            Self::Text(text) => text.clone(),
            other => other.to_json().into(),
        }
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Self::Text(text.into())
    }
}

impl From<Text> for Value {
    fn from(text: Text) -> Self {
        Self::Text(text)
    }
}

impl From<i64> for Value {
    fn from(number: i64) -> Self {
        Self::Int(number)
    }
}

impl From<f64> for Value {
    fn from(number: f64) -> Self {
        Self::Float(Real(number))
    }
}

impl utoipa::PartialSchema for Value {
    fn schema() -> utoipa::openapi::RefOr<utoipa::openapi::Schema> {
        serde_json::Value::schema()
    }
}

impl ToSchema for Value {}

/// Named values, in the order in which they were sent.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, ToSchema)]
#[schema(value_type = std::collections::HashMap<String, Value>)]
pub struct Map(pub Arc<[(Text, Value)]>);

impl Map {
    /// The last value of this name, unless it is null.
    pub fn get(&self, key: &str) -> Option<&Value> {
        self.iter().rfind(|(name, _)| name == key).map(|(_, value)| value).filter(|value| !matches!(value, Value::Null))
    }
}

impl std::ops::Deref for Map {
    type Target = [(Text, Value)];

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl FromIterator<(Text, Value)> for Map {
    fn from_iter<I: IntoIterator<Item = (Text, Value)>>(entries: I) -> Self {
        Self(entries.into_iter().collect())
    }
}

/// A float with a total order, so that records can be sorted and compared.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Real(pub f64);

impl Ord for Real {
    fn cmp(&self, other: &Self) -> Ordering {
        self.0.total_cmp(&other.0)
    }
}

impl PartialOrd for Real {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Real {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Real {}
