//! Works around what cannot be read. A segment that fails once is out of service, whole, until it passes its check:
//! look-ups and seals pass over it, and a query that it could bear on is refused.

use std::path::Path;
use std::sync::atomic::Ordering;

use itertools::Itertools;
use rayon::prelude::*;
use wakeline_model::{TaskKey, Timestamp};

use super::block::{BlockInfo, decode};
use super::segment::SegmentInfo;
use super::version::{Sealed, Version};
use crate::batch::Chunk;
use crate::folder::short_name;
use crate::query::{Comparison, Field, Predicate, Selection, id_hash};
use crate::table::{TaskColumn, micros};
use crate::{Damage, Result, StoreError};

/// When the first and the last of a segment's tasks started.
pub(super) fn starts(info: &SegmentInfo) -> (Timestamp, Timestamp) {
    info.blocks
        .iter()
        .flat_map(|block| [block.first_start, block.last_start])
        .minmax()
        .into_option()
        .unwrap_or_default()
}

/// Goes by the tasks' starts alone. It is how a filter, or users' SQL, keeps clear of a damaged segment.
fn may_meet(block: &BlockInfo, predicate: &Predicate) -> bool {
    let (first, last) = (micros(block.first_start) as f64, micros(block.last_start) as f64);
    match predicate {
        Predicate::All(parts) => parts.iter().all(|part| may_meet(block, part)),
        Predicate::Compare(Field::Task(TaskColumn::StartedAt), comparison, limit) => match comparison {
            Comparison::Below | Comparison::AtMost => first <= *limit,
            Comparison::Above | Comparison::AtLeast => last >= *limit,
            Comparison::Equal => (first..=last).contains(limit),
        },
        _ => true,
    }
}

impl Sealed {
    pub(super) fn is_sound(&self) -> bool {
        self.damage.get().is_none()
    }

    /// Returns the damage, which is that of the first call.
    pub(super) fn put_out_of_service(&self, fault: &str) -> &Damage {
        self.damage.get_or_init(|| {
            let (file, (first, last)) = (short_name(self.segment.path()), starts(&self.segment.info));
            let message = format!(
                "tasks that started from {first} to {last} are out of service, since {file} is damaged: {fault}. \
                 Other times still answer. Put the file back from a backup, or stop the server and run `wakeline verify`"
            );
            Damage { file, message, refuses: self.segment.info.rules.keys().cloned().collect() }
        })
    }

    fn may_hold(&self, selection: &Selection) -> bool {
        let info = &self.segment.info;
        info.rules.keys().any(|project| selection.scope.includes(project))
            && info.blocks.iter().any(|block| block.may_overlap(selection) && may_meet(block, &selection.filter))
    }

    pub(super) fn may_hold_task(&self, key: &TaskKey) -> bool {
        self.segment.info.rules.contains_key(&key.project) && self.holds(key).unwrap_or(true)
    }

    /// It fails if its ids are among what is damaged.
    fn holds(&self, key: &TaskKey) -> Result<bool> {
        let rows = self.segment.rows_that_may_be(id_hash(&key.task_id))?.filter(|row| !self.dead.contains(row));
        rows.map(|row| self.segment.key(row)).process_results(|mut keys| keys.contains(key))
    }
}

impl Version {
    pub(super) fn sound(&self) -> impl Iterator<Item = &Sealed> {
        self.sealed.iter().filter(|sealed| sealed.is_sound())
    }

    pub(super) fn damaged(&self) -> impl Iterator<Item = (&Sealed, &Damage)> {
        self.sealed.iter().filter_map(|sealed| Some((sealed, sealed.damage.get()?)))
    }

    pub(super) fn sealed_in(&self, file: &Path) -> Option<&Sealed> {
        self.sealed.iter().find(|sealed| sealed.segment.path() == file)
    }

    /// A search of the sound segments has missed none up to this one.
    pub(super) fn sound_through(&self) -> u64 {
        self.sealed.iter().take_while(|sealed| sealed.is_sound()).last().map_or(0, |sealed| sealed.segment.info.id)
    }

    /// Call it after reading and not before, since it is a read that finds the damage.
    pub(super) fn require(&self, selection: &Selection) -> Result<()> {
        self.refuse_if(|sealed| sealed.may_hold(selection))
    }

    /// Refuses a task of which only the late records can be read.
    pub(super) fn require_task(&self, key: &TaskKey) -> Result<()> {
        self.refuse_if(|sealed| sealed.holds(key).unwrap_or(false))
    }

    fn refuse_if(&self, is_needed: impl Fn(&Sealed) -> bool) -> Result<()> {
        let needed = self.damaged().find(|(sealed, _)| is_needed(sealed));
        needed.map_or(Ok(()), |(_, damage)| Err(damage.clone().into()))
    }

    /// Runs `work` again, without the segment, each time that it finds one damaged.
    pub(super) fn around_damage<T>(&self, mut work: impl FnMut() -> Result<T>) -> Result<T> {
        loop {
            let known = self.damaged().count();
            match work().map_err(|error| self.note(error)) {
                Err(StoreError::OutOfService(_)) if self.damaged().count() > known => {}
                done => return done,
            }
        }
    }

    /// Acts on `error` if it tells of damage, and returns it as the caller should hear it.
    pub(super) fn note(&self, error: StoreError) -> StoreError {
        match &error {
            StoreError::DamagedFile { path, fault } => {
                let Some(sealed) = self.sealed_in(path) else { return error };
                let (is_news, damage) = (sealed.is_sound(), sealed.put_out_of_service(fault));
                if is_news {
                    tracing::error!("{damage}");
                }
                damage.clone().into()
            }
            StoreError::Damaged(_) if !self.undecodable().is_empty() => {
                self.has_undecodable.store(true, Ordering::Relaxed);
                let message =
                    "some records of the journal cannot be decoded, and are being set aside; try again shortly";
                Damage { file: "journal".into(), message: message.into(), refuses: Vec::new() }.into()
            }
            _ => error,
        }
    }

    /// The chunks of open tasks that are no records, although they passed the journal's checksum.
    pub(super) fn undecodable(&self) -> Vec<Chunk> {
        let tasks = self.open_tasks();
        let chunks = tasks.par_iter().flat_map_iter(|task| task.chunks.iter().map(move |bytes| (&task.key, bytes)));
        chunks
            .filter(|(_, bytes)| decode(std::slice::from_ref(bytes)).is_err())
            .map(|(key, bytes)| Chunk { key: key.clone(), record_count: 0, bytes: bytes.clone() })
            .collect()
    }
}
