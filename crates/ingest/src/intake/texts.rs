//! The distinct texts of one request. Each is validated, redacted and allocated once.

use std::borrow::Cow;

use hashbrown::HashTable;
use wakeline_model::{JsonError, MAX_INVALID_BYTES, MAX_VALUES, Text, Value};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::redact::{SHORTEST_CREDENTIAL, without_credentials};

pub(super) struct Texts {
    seed: u64,
    known: HashTable<Known>,
    values_left: usize,
    pub(super) mended: Mended,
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
        Self { seed, known: HashTable::new(), values_left: MAX_VALUES, mended: Mended::default() }
    }
}

impl Texts {
    /// Empty if it takes the request past [`Mended::check`].
    pub(super) fn admit(&mut self, sent: &[u8]) -> Text {
        if sent.len() < SHORTEST_CREDENTIAL {
            return self.mended.utf8(sent).unwrap_or_default().as_ref().into();
        }
        let hash = xxh3_64_with_seed(sent, self.seed);
        let is_it =
            |known: &Known| known.hash == hash && known.sent.as_deref().unwrap_or(known.text.as_bytes()) == sent;
        let entry = self.known.entry(hash, is_it, |known| known.hash).or_insert_with(|| {
            let valid = self.mended.utf8(sent).unwrap_or(Cow::Owned(String::new()));
            let clean = without_credentials(&valid);
            let changed = matches!(valid, Cow::Owned(_)) || matches!(clean, Cow::Owned(_));
            Known { hash, text: clean.as_ref().into(), sent: changed.then(|| sent.into()) }
        });
        entry.get().text.clone()
    }

    pub(super) fn parse(&mut self, json: &[u8]) -> Result<Value, JsonError> {
        let mut values_left = self.values_left;
        let json = self.mended.utf8(json)?;
        let parsed = Value::from_json_with(&json, &mut values_left, &mut |text| self.admit(text.as_bytes()));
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

/// How many bytes of a request were not UTF-8. Each can become three, so there is a limit.
#[derive(Default)]
pub(super) struct Mended(usize);

impl Mended {
    /// With U+FFFD for what is invalid.
    pub(super) fn utf8<'a>(&mut self, bytes: &'a [u8]) -> Result<Cow<'a, str>, JsonError> {
        if let Ok(valid) = simdutf8::basic::from_utf8(bytes) {
            return Ok(valid.into());
        }
        for chunk in bytes.utf8_chunks() {
            self.0 += chunk.invalid().len();
            self.check()?;
        }
        Ok(String::from_utf8_lossy(bytes))
    }

    pub(super) fn check(&self) -> Result<(), JsonError> {
        if self.0 > MAX_INVALID_BYTES { Err(JsonError::NotText) } else { Ok(()) }
    }
}
