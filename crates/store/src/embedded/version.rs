//! One consistent state of the store. Readers hold on to theirs while writers make the next.

use std::collections::BTreeSet;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use hashbrown::HashTable;
use itertools::Itertools;
use parking_lot::Mutex;
use rayon::prelude::*;
use wakeline_model::{TaskId, TaskKey};

use super::block::{Block, MAX_BLOCK_TASKS};
use super::catalog::Change;
use super::open::{OpenBlock, OpenTask};
use super::segment::{SealedBlock, Segment};
use crate::batch::Chunk;
use crate::query::id_hash;
use crate::{Damage, Result, RuleBook};

pub(super) struct Current(pub(super) Mutex<Arc<Version>>);

impl Current {
    pub(super) fn get(&self) -> Arc<Version> {
        self.0.lock().clone()
    }

    /// Copies the version first if a reader holds it.
    pub(super) fn change(&self, change: impl FnOnce(&mut Version)) {
        let mut current = self.0.lock();
        let version = Arc::make_mut(&mut current);
        version.blocks = Arc::default();
        version.number += 1;
        change(version);
    }
}

#[derive(Clone)]
pub(super) struct Version {
    /// Rises with every change.
    pub(super) number: u64,
    /// Oldest first.
    pub(super) sealed: Arc<Vec<Sealed>>,
    pub(super) rules: Arc<RuleBook>,
    /// Hashed by task id alone, so that an id is found without its project.
    open: HashTable<Arc<OpenTask>>,
    tasks_opened: u64,
    /// A read has met an open task that it cannot decode. All versions share it.
    pub(super) has_undecodable: Arc<AtomicBool>,
    /// With the number of segments that were out of service when they were built.
    blocks: Arc<Mutex<Option<(usize, Blocks)>>>,
}

pub(super) type Blocks = Arc<[Arc<dyn Block>]>;

#[derive(Clone)]
pub(super) struct Sealed {
    pub(super) segment: Arc<Segment>,
    /// The rows of tasks that have been sealed again since, or deleted.
    pub(super) dead: Arc<BTreeSet<u32>>,
    /// Some of those were erased, so the segment has to be rewritten.
    pub(super) must_purge: bool,
    /// Set by the first read that fails, in all versions at once. Only a new version can clear it.
    pub(super) damage: Arc<OnceLock<Damage>>,
}

impl Sealed {
    pub(super) fn new(segment: Segment, dead: BTreeSet<u32>) -> Self {
        Self { segment: Arc::new(segment), dead: Arc::new(dead), must_purge: false, damage: Arc::default() }
    }

    pub(super) fn live_rows(&self) -> impl Iterator<Item = u32> {
        (0..self.segment.info.task_count() as u32).filter(|row| !self.dead.contains(row))
    }

    pub(super) fn live_tasks(&self) -> usize {
        self.segment.info.task_count() - self.dead.len()
    }

    pub(super) fn is_stale(&self, rules: &RuleBook) -> bool {
        self.segment.info.rules.iter().any(|(project, fingerprint)| rules.fingerprint(project) != *fingerprint)
    }
}

/// Where a sealed task is.
#[derive(Clone)]
pub(super) struct Place {
    pub(super) key: TaskKey,
    pub(super) segment: Arc<Segment>,
    pub(super) row: u32,
}

impl Version {
    pub(super) fn new(sealed: Vec<Sealed>, rules: Arc<RuleBook>) -> Self {
        Self {
            number: 0,
            sealed: Arc::new(sealed),
            rules,
            open: HashTable::new(),
            tasks_opened: 0,
            has_undecodable: Arc::default(),
            blocks: Arc::default(),
        }
    }

    pub(super) fn add(&mut self, chunks: Vec<Chunk>) {
        for Chunk { key, bytes, .. } in chunks {
            let entry =
                self.open.entry(id_hash(&key.task_id), |task| task.key == key, |task| id_hash(&task.key.task_id));
            let task = entry.or_insert_with(|| {
                self.tasks_opened += 1;
                Arc::new(OpenTask::new(key, self.tasks_opened))
            });
            OpenTask::change(task.into_mut(), |chunks| chunks.push(bytes));
        }
    }

    pub(super) fn remove(&mut self, chunks: &[Chunk]) {
        for Chunk { key, bytes, .. } in chunks {
            if let Some(task) = self.open.find_mut(id_hash(&key.task_id), |task| task.key == *key) {
                OpenTask::change(task, |chunks| chunks.retain(|chunk| chunk != bytes));
            }
        }
        self.open.retain(|task| !task.chunks.is_empty());
    }

    pub(super) fn set_rules(&mut self, rules: Arc<RuleBook>) {
        self.rules = rules;
        self.open.iter_mut().for_each(|task| OpenTask::change(task, |_| {}));
    }

    /// Mirrors a change to the catalog. `sealed` are the open tasks, as they were, that `added` now holds.
    pub(super) fn publish(&mut self, change: &Change, added: Option<Segment>, sealed: &[Arc<OpenTask>]) {
        if !change.removed.is_empty() {
            // A reader of an older version may yet find one of these damaged, and summarise a task without it.
            for task in &mut self.open {
                Arc::make_mut(task);
            }
        }
        let mut were_passed_over = change.mended.is_some();
        let segments = Arc::make_mut(&mut self.sealed);
        for old in segments.extract_if(.., |sealed| change.removed.contains(&sealed.segment.info.id)) {
            were_passed_over |= !old.is_sound();
            old.segment.delete_when_unused();
        }
        if let Some(mended) = segments.iter_mut().find(|sealed| change.mended == Some(sealed.segment.info.id)) {
            mended.damage = Arc::default();
        }
        for &(id, row) in &change.dead_rows {
            if let Ok(index) = segments.binary_search_by_key(&id, |sealed| sealed.segment.info.id) {
                Arc::make_mut(&mut segments[index].dead).insert(row);
            }
        }
        segments.iter_mut().for_each(|sealed| sealed.must_purge |= change.to_purge.contains(&sealed.segment.info.id));
        segments.extend(added.map(|segment| Sealed::new(segment, BTreeSet::new())));
        if change.erases || were_passed_over {
            // An open task may have been summarised together with its sealed copy, or without it.
            self.set_rules(self.rules.clone());
        }
        for was in sealed {
            let Ok(mut entry) = self.open.find_entry(id_hash(&was.key.task_id), |task| task.key == was.key) else {
                continue;
            };
            if entry.get().chunks.len() == was.chunks.len() {
                entry.remove();
            } else {
                OpenTask::change(entry.get_mut(), |chunks| drop(chunks.drain(..was.chunks.len())));
            }
        }
    }

    pub(super) fn open_count(&self) -> usize {
        self.open.len()
    }

    /// In the order in which they were opened.
    pub(super) fn open_tasks(&self) -> Vec<Arc<OpenTask>> {
        self.open.iter().cloned().sorted_unstable_by_key(|task| task.arrival).collect()
    }

    pub(super) fn open_task(&self, key: &TaskKey) -> Option<&Arc<OpenTask>> {
        self.open.find(id_hash(&key.task_id), |task| task.key == *key)
    }

    /// The tasks of this id in any project. Segments up to number `skip_through` are not searched.
    pub(super) fn find(&self, task_id: &TaskId, skip_through: u64) -> Result<Vec<TaskKey>> {
        let open = self.open.iter_hash(id_hash(task_id)).map(|task| &task.key).filter(|key| key.task_id == *task_id);
        let sealed = self.places(task_id, skip_through)?.into_iter().map(|place| place.key);
        Ok(open.cloned().chain(sealed).sorted().dedup().collect())
    }

    /// The live sealed copy of a task, which an open task of the same key hides.
    pub(super) fn place(&self, key: &TaskKey) -> Result<Option<Place>> {
        Ok(self.places(&key.task_id, 0)?.into_iter().find(|place| place.key == *key))
    }

    fn places(&self, task_id: &TaskId, skip_through: u64) -> Result<Vec<Place>> {
        let (hash, mut places) = (id_hash(task_id), Vec::new());
        for Sealed { segment, dead, .. } in self.sound().filter(|sealed| sealed.segment.info.id > skip_through) {
            for row in segment.rows_that_may_be(hash)?.filter(|row| !dead.contains(row)) {
                let key = segment.key(row)?;
                if key.task_id == *task_id {
                    places.push(Place { key, segment: segment.clone(), row });
                }
            }
        }
        Ok(places)
    }

    /// All the encoded records of a task, and where its sealed copy is.
    pub(super) fn chunks(&self, key: &TaskKey) -> Result<(Vec<Bytes>, Option<Place>)> {
        let place = self.place(key)?;
        let mut chunks = Vec::from_iter(place.as_ref().map(|place| place.segment.records(place.row)).transpose()?);
        chunks.extend(self.open_task(key).into_iter().flat_map(|task| task.chunks.iter().cloned()));
        Ok((chunks, place))
    }

    /// Every task that is in service, once, oldest block first.
    /// It waits on the query threads, so it must not be called from one.
    pub(super) fn blocks(self: &Arc<Self>) -> Result<Blocks> {
        let mut built = self.blocks.lock();
        let damaged = self.damaged().count();
        if let Some((_, blocks)) = built.as_ref().filter(|(without, _)| *without == damaged) {
            return Ok(blocks.clone());
        }
        let open = self.open_tasks();
        let reopened = open.par_iter().map(|task| match task.digest(self)?.has_sealed_copy {
            true => self.place(&task.key),
            false => Ok(None),
        });
        let hidden =
            reopened.collect::<Result<Vec<_>>>()?.into_iter().flatten().map(|place| (place.segment.info.id, place.row));
        let hidden = hidden.into_group_map();

        let mut blocks: Vec<Arc<dyn Block>> = Vec::new();
        for Sealed { segment, dead, .. } in self.sound() {
            let gone: Vec<u32> =
                dead.iter().chain(hidden.get(&segment.info.id).into_iter().flatten()).copied().collect();
            blocks.extend(
                (0..segment.info.blocks.len()).map(|index| Arc::new(SealedBlock::new(segment, index, &gone)) as _),
            );
        }
        // A copy that does not point back at these blocks, which would keep them alive for ever.
        let source = Arc::new(Self { blocks: Arc::default(), ..Self::clone(self) });
        for tasks in open.chunks(MAX_BLOCK_TASKS) {
            blocks.push(Arc::new(OpenBlock::new(tasks, &source)?));
        }
        Ok(built.insert((damaged, blocks.into())).1.clone())
    }
}
