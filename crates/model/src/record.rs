//! What a client said about one step. A step may be told in several records, in any order.

use std::sync::{Arc, Weak};

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::codec::{codec_enum, codec_struct};
use crate::{Facts, Map, Score, StepId, TaskKey, Text, Timestamp};

/// One request's worth of records and scores.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Batch {
    pub tasks: Vec<TaskRecords>,
    /// In the order in which they were sent.
    pub scores: Vec<Score>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct TaskRecords {
    pub key: TaskKey,
    pub records: Vec<Record>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(default)]
pub struct Record {
    pub step_id: StepId,
    pub form: Form,
    pub parent_id: Option<StepId>,
    /// The parent lives in another process and may never be sent here.
    pub parent_is_remote: bool,
    pub name: Option<Text>,
    pub started_at: Option<Timestamp>,
    /// Absent while the step is open.
    pub ended_at: Option<Timestamp>,
    /// The sender's time for an update or an event, which orders them.
    pub sent_at: Option<Timestamp>,
    pub facts: Facts,
    pub raw: Raw,
}
codec_struct!(Record { step_id, form, parent_id, parent_is_remote, name, started_at, ended_at, sent_at, facts, raw });

/// How a record bears on its step.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Form {
    /// A span, or the creation of a step. With no parent, it is a root.
    #[default]
    Span,
    /// A later change to a step. Its lack of a parent says nothing.
    Update,
    /// A container that is never ended, such as a Langfuse trace. It is a root, and spans its children.
    Envelope,
    /// A log record about a step. The messages of a step's events join up in order of `sent_at`.
    Event,
    /// A line of a step log that may still be growing. Such a task has no root.
    LiveLogLine,
    /// A line of a finished step log.
    ImportedLogLine,
}
codec_enum!(Form { Span, Update, Envelope, Event, LiveLogLine, ImportedLogLine });

/// Everything else that was sent, understood or not, in the shape of an OTLP span.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct Raw {
    pub attributes: Map,
    pub events: Vec<Event>,
    pub links: Vec<Link>,
    pub source: Arc<Source>,
    /// As OTLP numbers them: 0 unset, 1 ok, 2 error.
    pub status_code: u32,
    pub status_message: Option<Text>,
    /// As OTLP numbers them: 0 unspecified, 1 internal, 2 server, 3 client, 4 producer, 5 consumer.
    pub span_kind: u32,
    pub trace_state: Option<Text>,
    pub flags: u32,
    pub dropped_attributes: u32,
    pub dropped_events: u32,
    pub dropped_links: u32,
}
codec_struct!(Raw {
    attributes,
    events,
    links,
    source,
    status_code,
    status_message,
    span_kind,
    trace_state,
    flags,
    dropped_attributes,
    dropped_events,
    dropped_links
});

impl Raw {
    /// Empty but for its source. Unlike the default, it allocates nothing.
    pub fn new(source: Arc<Source>) -> Self {
        Self {
            attributes: Map::default(),
            events: Vec::new(),
            links: Vec::new(),
            source,
            status_code: 0,
            status_message: None,
            span_kind: 0,
            trace_state: None,
            flags: 0,
            dropped_attributes: 0,
            dropped_events: 0,
            dropped_links: 0,
        }
    }
}

/// The program and the instrumentation library that made a record.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct Source {
    pub resource: Map,
    pub scope_name: Option<Text>,
    pub scope_version: Option<Text>,
    pub scope_attributes: Map,
}
codec_struct!(Source { resource, scope_name, scope_version, scope_attributes });

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct Event {
    #[schema(required)]
    pub name: Text,
    pub time: Option<Timestamp>,
    #[schema(required)]
    pub attributes: Map,
}
codec_struct!(Event { name, time, attributes });

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct Link {
    #[schema(required)]
    pub trace_id: Text,
    #[schema(required)]
    pub span_id: Text,
    pub trace_state: Option<Text>,
    #[schema(required)]
    pub attributes: Map,
}
codec_struct!(Link { trace_id, span_id, trace_state, attributes });

/// A record, and when it first arrived.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Received {
    pub record: Record,
    pub at: Timestamp,
}

/// The distinct records of one task, in an order that does not depend on how they arrived.
/// Whatever is computed from it is therefore the same for any order, batching or repetition.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct RecordSet(Arc<Vec<Received>>);

impl RecordSet {
    /// Of equal records, the one that arrived first is kept. The records of a step end up adjacent.
    pub fn new(mut records: Vec<Received>) -> Self {
        records.sort_unstable();
        records.dedup_by(|later, earlier| later.record == earlier.record);
        Self(records.into())
    }

    pub fn downgrade(&self) -> WeakRecordSet {
        WeakRecordSet(Arc::downgrade(&self.0))
    }
}

/// Finds a [`RecordSet`] for as long as someone else holds it.
#[derive(Default)]
pub struct WeakRecordSet(Weak<Vec<Received>>);

impl WeakRecordSet {
    pub fn upgrade(&self) -> Option<RecordSet> {
        self.0.upgrade().map(RecordSet)
    }
}

impl std::ops::Deref for RecordSet {
    type Target = [Received];

    fn deref(&self) -> &[Received] {
        &self.0
    }
}
