//! The order in which the records of a whole task are stored. It changes only how large they are.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashMap;

use crate::{Map, Record, RecordSet, Source, Timestamp, Value};

/// A source with more values than this is too large to write more than once.
const MAX_REPEATED_VALUES: usize = 128;

/// By time, in which tasks are most alike. But a source is written whenever it differs from the one before,
/// so the records of a large one stay together.
pub(super) fn in_stored_order(records: &RecordSet) -> impl Iterator<Item = (&Record, Timestamp)> {
    let mut groups = Groups::default();
    let mut ordered: Vec<_> = records.iter().map(|each| (groups.of(&each.record.raw.source), each)).collect();
    ordered.sort_by_key(|(group, each)| (*group, each.record.ended_at.or(each.record.started_at)));
    ordered.into_iter().map(|(_, each)| (&each.record, each.at))
}

/// Numbers the large sources from 1.
#[derive(Default)]
struct Groups<'a> {
    by_content: BTreeMap<&'a Source, usize>,
    by_address: HashMap<*const Source, usize>,
}

impl<'a> Groups<'a> {
    fn of(&mut self, source: &'a Arc<Source>) -> usize {
        let mut room = MAX_REPEATED_VALUES;
        if map_fits(&source.resource, &mut room) && map_fits(&source.scope_attributes, &mut room) {
            return 0;
        }
        let unused = self.by_content.len() + 1;
        let by_content = || *self.by_content.entry(source).or_insert(unused);
        *self.by_address.entry(Arc::as_ptr(source)).or_insert_with(by_content)
    }
}

fn map_fits(map: &Map, room: &mut usize) -> bool {
    map.iter().all(|(_, value)| fits(value, room))
}

/// Takes `value` off `room`. A text counts as one however long it is, since a repeat of it is a reference.
fn fits(value: &Value, room: &mut usize) -> bool {
    let size = if let Value::Bytes(bytes) = value { bytes.len() / size_of::<Value>() + 1 } else { 1 };
    room.checked_sub(size).inspect(|left| *room = *left).is_some()
        && value.as_map().is_none_or(|map| map_fits(map, room))
        && value.as_list().unwrap_or_default().iter().all(|item| fits(item, room))
}
