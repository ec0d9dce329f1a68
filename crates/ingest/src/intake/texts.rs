//! The distinct texts of one request. Each is validated, redacted and allocated once.

use std::borrow::Cow;

use hashbrown::HashTable;
use wakeline_model::{JsonError, MAX_VALUES, Text, Value};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::redact::{SHORTEST_CREDENTIAL, without_credentials};

pub(super) struct Texts {
    seed: u64,
    known: HashTable<Known>,
    values_left: usize,
}

struct Known {
    hash: u64,
    text: Text,
    /// What was sent, in the rare case that it differs from `text`.
    sent: Option<Box<[u8]>>,
}

impl Default for Texts {
    fn default() -> Self {
        let seed = std::hash::BuildHasher::hash_one(&foldhash::fast::RandomState::default(), 0);
        Self { seed, known: HashTable::new(), values_left: MAX_VALUES }
    }
}

impl Texts {
    pub(super) fn admit(&mut self, sent: &[u8]) -> Text {
        if sent.len() < SHORTEST_CREDENTIAL {
            return utf8(sent).as_ref().into();
        }
        let hash = xxh3_64_with_seed(sent, self.seed);
        let is_it =
            |known: &Known| known.hash == hash && known.sent.as_deref().unwrap_or(known.text.as_bytes()) == sent;
        let entry = self.known.entry(hash, is_it, |known| known.hash).or_insert_with(|| {
            let valid = utf8(sent);
            let clean = without_credentials(&valid);
            let changed = matches!(valid, Cow::Owned(_)) || matches!(clean, Cow::Owned(_));
            Known { hash, text: clean.as_ref().into(), sent: changed.then(|| sent.into()) }
        });
        entry.get().text.clone()
    }

    pub(super) fn parse(&mut self, json: &[u8]) -> Result<Value, JsonError> {
        let mut values_left = self.values_left;
        let parsed = Value::from_json_with(&utf8(json), &mut values_left, &mut |text| self.admit(text.as_bytes()));
        self.values_left = values_left;
        parsed
    }

    /// For values that were not parsed here. `None` if the request has too many, which leaves room for no more.
    pub(super) fn count_values(&mut self, count: usize) -> Option<()> {
        let fits = count <= self.values_left;
        self.values_left = self.values_left.saturating_sub(count);
        fits.then_some(())
    }
}

fn utf8(bytes: &[u8]) -> Cow<'_, str> {
    simdutf8::basic::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes), Cow::Borrowed)
}
