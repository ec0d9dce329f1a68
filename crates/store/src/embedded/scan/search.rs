//! Which tasks contain a search's words and phrases.

use arrow::array::BooleanBufferBuilder;
use arrow::buffer::BooleanBuffer;
use foldhash::HashMap;
use parking_lot::Mutex;
use wakeline_model::search::Search;

use super::{Scan, task_key};
use crate::Result;

/// What one reader has found of phrases in sealed blocks, since a page puts one selection to several queries.
#[derive(Default)]
pub(in crate::embedded) struct Phrases(Mutex<HashMap<(Search, SealedAt), Read>>);

type SealedAt = (u64, u32);

#[derive(Clone)]
struct Read {
    tasks: BooleanBuffer,
    matching: BooleanBuffer,
}

impl Scan<'_> {
    /// The index finds the tasks that have the words. Only a phrase needs their content read.
    pub(super) fn containing(&self, search: &Search, among: &BooleanBuffer) -> Result<BooleanBuffer> {
        let mut candidates = among.clone();
        for word in search.words() {
            if candidates.count_set_bits() > 0 {
                candidates = &candidates & &self.block.with_word(word)?;
            }
        }
        if search.has_phrase() { self.with_phrases(search, &candidates) } else { Ok(candidates) }
    }

    fn with_phrases(&self, search: &Search, candidates: &BooleanBuffer) -> Result<BooleanBuffer> {
        let (key, none) =
            (self.block.sealed_at().map(|at| (search.clone(), at)), BooleanBuffer::new_unset(candidates.len()));
        let earlier = key.as_ref().and_then(|key| self.phrases.0.lock().get(key).cloned());
        let earlier = earlier.unwrap_or(Read { tasks: none.clone(), matching: none });
        let mut matching = BooleanBufferBuilder::new(candidates.len());
        matching.append_buffer(&earlier.matching);
        for row in (candidates & &!&earlier.tasks).set_indices() {
            self.stop_if_abandoned()?;
            matching.set_bit(row, search.matches(&task_key(self.block, row)?.task_id, &self.block.records(row)?));
        }
        let read = Read { tasks: candidates | &earlier.tasks, matching: matching.finish() };
        let found = candidates & &read.matching;
        self.phrases.0.lock().extend(key.zip(Some(read)));
        Ok(found)
    }
}
