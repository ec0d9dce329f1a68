//! Lets the chunks of one task share what they have in common, so that a resent history is in memory once.

use std::hash::{BuildHasher, Hash, Hasher};
use std::sync::Arc;

use foldhash::fast::RandomState;
use foldhash::{HashMap, HashSet};

use crate::{Map, Text, Value};

/// Containers are known by a hash of their items. Those have been through the pool, so their addresses stand for them.
#[derive(Default)]
pub(super) struct Pool {
    hasher: RandomState,
    texts: HashSet<Text>,
    bytes: HashSet<Arc<[u8]>>,
    lists: HashMap<u64, Arc<[Value]>>,
    maps: HashMap<u64, Arc<[(Text, Value)]>>,
}

impl Pool {
    pub(super) fn text(&mut self, text: &str) -> Text {
        if text.len() <= Text::INLINE_BYTES {
            return text.into();
        }
        intern(&mut self.texts, text)
    }

    pub(super) fn bytes(&mut self, bytes: &[u8]) -> Arc<[u8]> {
        intern(&mut self.bytes, bytes)
    }

    pub(super) fn list(&mut self, items: Vec<Value>) -> Arc<[Value]> {
        let mut hasher = self.hasher.build_hasher();
        items.iter().for_each(|item| hash_value(item, &mut hasher));
        share(&mut self.lists, hasher.finish(), items)
    }

    pub(super) fn map(&mut self, entries: Vec<(Text, Value)>) -> Map {
        let mut hasher = self.hasher.build_hasher();
        for (name, value) in &entries {
            hash_text(name, &mut hasher);
            hash_value(value, &mut hasher);
        }
        Map(share(&mut self.maps, hasher.finish(), entries))
    }
}

fn intern<'a, T, Shared>(known: &mut HashSet<Shared>, item: &'a T) -> Shared
where
    T: Eq + Hash + ?Sized,
    Shared: std::borrow::Borrow<T> + From<&'a T> + Clone + Eq + Hash,
{
    known.get(item).cloned().unwrap_or_else(|| {
        let new = Shared::from(item);
        known.insert(new.clone());
        new
    })
}

fn share<T: Eq>(known: &mut HashMap<u64, Arc<[T]>>, hash: u64, items: Vec<T>) -> Arc<[T]> {
    match known.get(&hash) {
        Some(same) if **same == *items => same.clone(),
        _ => known.entry(hash).insert_entry(items.into()).get().clone(),
    }
}

fn hash_text(text: &Text, hasher: &mut impl Hasher) {
    if text.len() <= Text::INLINE_BYTES { text.hash(hasher) } else { text.as_ptr().hash(hasher) }
}

fn hash_value(value: &Value, hasher: &mut impl Hasher) {
    std::mem::discriminant(value).hash(hasher);
    match value {
        Value::Null => {}
        Value::Bool(value) => value.hash(hasher),
        Value::Int(number) => number.hash(hasher),
        Value::Float(number) => number.0.to_bits().hash(hasher),
        Value::BigNumber(text) | Value::Text(text) => hash_text(text, hasher),
        Value::Bytes(bytes) => bytes.as_ptr().hash(hasher),
        Value::List(items) => items.as_ptr().hash(hasher),
        Value::Map(map) => map.as_ptr().hash(hasher),
        Value::Json(inner) => hash_value(inner, hasher),
    }
}
