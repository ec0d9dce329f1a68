//! Chunks to records. Whoever reads a large task at the same time, such as the panes of one page, shares one copy of it.

use std::hash::BuildHasher;
use std::sync::{Arc, LazyLock};

use bytes::Bytes;
use foldhash::HashMap;
use parking_lot::Mutex;
use wakeline_model::{RecordSet, WeakRecordSet, codec};

use crate::Result;

/// Records can take many times the memory of their chunks.
const MIN_SHARED_BYTES: usize = 1 << 20;

/// Locked while its task is decoded, so that a second reader waits for the first.
type Slot = Arc<Mutex<WeakRecordSet>>;

/// By the hash of a task's chunks.
static SLOTS: LazyLock<Mutex<HashMap<u64, Slot>>> = LazyLock::new(Mutex::default);

pub(super) fn decode(chunks: &[Bytes]) -> Result<RecordSet> {
    let decode = || Ok(RecordSet::new(codec::decode_all(chunks.iter().map(|chunk| &**chunk))?));
    if chunks.iter().map(Bytes::len).sum::<usize>() < MIN_SHARED_BYTES {
        return decode();
    }
    let slot = slot_for(chunks);
    let mut in_use = slot.lock();
    in_use.upgrade().map_or_else(|| decode().inspect(|records| *in_use = records.downgrade()), Ok)
}

fn slot_for(chunks: &[Bytes]) -> Slot {
    let hasher = SLOTS.lock().hasher().clone();
    let hash = hasher.hash_one(chunks);
    let mut slots = SLOTS.lock();
    slots.retain(|_, slot| Arc::strong_count(slot) > 1 || slot.lock().upgrade().is_some());
    slots.entry(hash).or_default().clone()
}

#[cfg(test)]
mod tests {
    use wakeline_model::{Record, Timestamp};

    use super::*;

    fn large_task(letter: &str) -> [Bytes; 1] {
        let record = Record { name: Some(letter.repeat(MIN_SHARED_BYTES).into()), ..Record::default() };
        [codec::encode([(&record, Timestamp::default())]).into()]
    }

    #[test]
    fn readers_of_a_large_task_share_it_until_the_last_lets_go() {
        let [first, other, second] = ["a", "b", "a"].map(|letter| decode(&large_task(letter)).unwrap());
        assert_eq!(first.as_ptr(), second.as_ptr());
        assert!(first != other);
        let weak = first.downgrade();
        drop((first, second));
        assert!(weak.upgrade().is_none());
    }
}
