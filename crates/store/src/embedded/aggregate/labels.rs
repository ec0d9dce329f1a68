//! Numbers distinct texts. There may be millions, as of sessions, so each takes little more than its own bytes.

use std::hash::BuildHasher;

use foldhash::fast::RandomState;
use hashbrown::HashTable;

#[derive(Default)]
pub(super) struct Labels {
    texts: Texts,
    numbers: HashTable<u32>,
    hasher: RandomState,
}

#[derive(Default)]
struct Texts {
    joined: String,
    ends: Vec<usize>,
}

impl Texts {
    fn get(&self, number: u32) -> Option<&str> {
        let end = *self.ends.get(number as usize)?;
        Some(&self.joined[number.checked_sub(1).map_or(0, |before| self.ends[before as usize])..end])
    }
}

impl Labels {
    pub(super) fn get(&self, number: u32) -> Option<&str> {
        self.texts.get(number)
    }

    /// In the order of their numbers.
    pub(super) fn iter(&self) -> impl Iterator<Item = &str> {
        (0..).map_while(|number| self.get(number))
    }

    pub(super) fn number(&mut self, label: &str) -> u32 {
        let Self { texts, numbers, hasher } = self;
        let is_it = |&number: &u32| texts.get(number) == Some(label);
        let entry = numbers.entry(hasher.hash_one(Some(label)), is_it, |&number| hasher.hash_one(texts.get(number)));
        let add = || {
            texts.joined.push_str(label);
            texts.ends.push(texts.joined.len());
            texts.ends.len() as u32 - 1
        };
        *entry.or_insert_with(add).get()
    }
}
