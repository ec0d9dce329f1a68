//! What a record's resource and scope say. A request says it once, and every record gets a copy.

use std::sync::Arc;

use wakeline_model::{JsonError, Map, Record, Source, TaskFacts, Text, Value};

use super::{Reader, Reading, as_sent};
use crate::dialect::DIALECTS;

#[derive(Default)]
pub(super) struct Origin {
    pub source: Arc<Source>,
    pub project: Option<Text>,
    pub task: TaskFacts,
    /// A bit for each dialect that speaks for the scope.
    pub dialects: u64,
}

impl Reader<'_> {
    /// Makes ready for a record of `source`, unless the request has no room for the copies that it takes.
    pub(super) fn enter(&mut self, source: &Arc<Source>) -> Result<(), JsonError> {
        if !Arc::ptr_eq(&self.origin.source, source) {
            // Counting takes time too, so it is not done for a request that is full already.
            self.intake.count_values(1)?;
            self.intake.count_values(values_in(&source.resource) + values_in(&source.scope_attributes))?;
            self.origin = self.read_origin(source);
        }
        self.intake.count_values(self.origin.task.tags.len() + self.origin.task.metadata.len())
    }

    pub(super) fn read_origin(&mut self, source: &Arc<Source>) -> Origin {
        let mut reading = Reading::new(Record::default(), 0);
        self.admit(&mut as_sent(&source.resource), &mut reading);
        let mut task = reading.record.facts.task;
        // The SDKs' name for a program that was given none.
        task.service.take_if(|name| name.starts_with("unknown_service"));
        let scope = source.scope_name.as_deref().unwrap_or_default();
        let speaks = DIALECTS.iter().map(|dialect| dialect.scopes.iter().any(|known| scope.starts_with(known)));
        let dialects = speaks.enumerate().map(|(position, speaks)| u64::from(speaks) << position).sum();
        Origin { source: source.clone(), project: reading.project, task, dialects }
    }
}

fn values_in(map: &Map) -> usize {
    fn count(value: &Value) -> usize {
        1 + value.as_map().map_or(0, values_in) + value.as_list().unwrap_or_default().iter().map(count).sum::<usize>()
    }
    map.iter().map(|(_, value)| count(value)).sum()
}
