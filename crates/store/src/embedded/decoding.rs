//! Chunks to records. Whoever reads a huge task at the same time, such as the panes of one page, shares one copy of it.

use std::hash::BuildHasher;
use std::sync::LazyLock;

use bytes::Bytes;
use foldhash::HashMap;
use parking_lot::Mutex;
use wakeline_model::{RecordSet, WeakRecordSet, codec};

use crate::Result;

const MIN_SHARED_BYTES: usize = 16 << 20;

/// By the hash of their chunks. It is held while one is decoded, so that a second reader waits for the first.
static IN_USE: LazyLock<Mutex<HashMap<u64, WeakRecordSet>>> = LazyLock::new(Mutex::default);

pub(super) fn decode(chunks: &[Bytes]) -> Result<RecordSet> {
    let decode = || Ok(RecordSet::new(codec::decode_all(chunks.iter().map(|chunk| &**chunk))?));
    if chunks.iter().map(Bytes::len).sum::<usize>() < MIN_SHARED_BYTES {
        return decode();
    }
    let mut in_use = IN_USE.lock();
    in_use.retain(|_, records| records.upgrade().is_some());
    let hash = in_use.hasher().hash_one(chunks);
    match in_use.get(&hash).and_then(WeakRecordSet::upgrade) {
        Some(records) => Ok(records),
        None => decode().inspect(|records| drop(in_use.insert(hash, records.downgrade()))),
    }
}

#[cfg(test)]
mod tests {
    use wakeline_model::{Record, Timestamp};

    use super::*;

    fn huge_task(letter: &str) -> [Bytes; 1] {
        let record = Record { name: Some(letter.repeat(MIN_SHARED_BYTES).into()), ..Record::default() };
        [codec::encode([(&record, Timestamp::default())]).into()]
    }

    #[test]
    fn readers_of_a_huge_task_share_it_until_the_last_lets_go() {
        let [first, other, second] = ["a", "b", "a"].map(|letter| decode(&huge_task(letter)).unwrap());
        assert_eq!(first.as_ptr(), second.as_ptr());
        assert!(first != other);
        let weak = first.downgrade();
        drop((first, second));
        assert!(weak.upgrade().is_none());
    }
}
