//! Numbers the groups of an aggregate, and says which rows are in each.

use std::hash::BuildHasher;

use arrow::array::{Array, AsArray};
use arrow::buffer::BooleanBuffer;
use foldhash::fast::RandomState;
use hashbrown::HashTable;

use super::labels::Labels;
use crate::Result;
use crate::embedded::scan::Scan;
use crate::query::{Aggregate, Field, Rows};
use crate::table::{TaskColumn, micros};

/// A row, and a group that it is in.
#[derive(Clone, Copy)]
pub(super) struct Member {
    pub(super) row: u32,
    pub(super) group: u32,
}

/// The numbers of a group's label and split, and its bucket.
type Key = [u32; 3];
const NO_LABEL: u32 = u32::MAX;

#[derive(Default)]
pub(super) struct Groups {
    labels: Labels,
    keys: Vec<Key>,
    numbers: HashTable<u32>,
    hasher: RandomState,
}

impl Groups {
    pub(super) fn len(&self) -> usize {
        self.keys.len()
    }

    pub(super) fn key(&self, group: usize) -> (Option<&str>, Option<&str>, usize) {
        let [label, split, bucket] = self.keys[group];
        (self.labels.get(label), self.labels.get(split), bucket as usize)
    }

    pub(super) fn assign(&mut self, query: &Aggregate, scan: &Scan, rows: &BooleanBuffer) -> Result<Vec<Member>> {
        let mut keyed: Vec<(u32, Key)> = rows.set_indices_u32().map(|row| (row, [NO_LABEL, NO_LABEL, 0])).collect();
        if !query.buckets.is_empty() {
            let starts = scan.numbers(&TaskColumn::StartedAt.into(), query.over)?;
            let (starts, info) = (starts.values(), scan.info());
            // Only the few edges that fall within the block can tell its rows apart.
            let passed = |start| query.buckets.partition_point(|edge| micros(*edge) <= micros(start));
            let (before, within) = (passed(info.first_start), passed(info.first_start)..passed(info.last_start));
            let edges: Vec<f64> = query.buckets[within].iter().map(|edge| micros(*edge) as f64).collect();
            keyed.retain_mut(|(row, key)| {
                let passed = before + edges.partition_point(|edge| *edge <= starts[*row as usize]);
                passed.checked_sub(1).map(|bucket| key[2] = bucket as u32).is_some()
            });
        }
        for (part, field) in [&query.group_by, &query.split_by].into_iter().enumerate() {
            if let Some(field) = field {
                keyed = self.label(keyed, part, field, scan, query.over)?;
            }
        }
        let mut last = None;
        let member = |(row, key): (u32, Key)| {
            let (_, group) =
                last.filter(|(known, _)| *known == key).unwrap_or_else(|| *last.insert((key, self.number(key))));
            Member { row, group }
        };
        Ok(keyed.into_iter().map(member).collect())
    }

    /// Fills in one part of the keys. A row with a list of texts is repeated for each.
    fn label(
        &mut self,
        keyed: Vec<(u32, Key)>,
        part: usize,
        field: &Field,
        scan: &Scan,
        over: Rows,
    ) -> Result<Vec<(u32, Key)>> {
        let values = scan.values(field, over)?;
        let lists = values.as_list_opt::<i32>();
        let texts = lists.map_or(&values, |lists| lists.values()).as_string::<i32>();
        let mut labelled = Vec::with_capacity(keyed.len());
        for (row, mut key) in keyed {
            let at = row as usize;
            let items =
                lists.map_or(at..at + 1, |lists| lists.offsets()[at] as usize..lists.offsets()[at + 1] as usize);
            if items.is_empty() {
                labelled.push((row, key));
            }
            for item in items {
                key[part] = if texts.is_valid(item) { self.labels.number(texts.value(item)) } else { NO_LABEL };
                labelled.push((row, key));
            }
        }
        Ok(labelled)
    }

    /// Takes in the groups of `other`, and returns the number that each has here.
    pub(super) fn merge(&mut self, other: Self) -> Vec<u32> {
        let labels: Vec<u32> = other.labels.iter().map(|label| self.labels.number(label)).collect();
        let here = |label: u32| labels.get(label as usize).copied().unwrap_or(NO_LABEL);
        other.keys.into_iter().map(|[label, split, bucket]| self.number([here(label), here(split), bucket])).collect()
    }

    fn number(&mut self, key: Key) -> u32 {
        let Self { keys, numbers, hasher, .. } = self;
        let is_it = |&number: &u32| keys[number as usize] == key;
        let entry = numbers.entry(hasher.hash_one(key), is_it, |&number| hasher.hash_one(keys[number as usize]));
        let add = || {
            keys.push(key);
            keys.len() as u32 - 1
        };
        *entry.or_insert_with(add).get()
    }
}
