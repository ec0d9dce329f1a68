//! From a span or a log record, whatever its wire format, to a [`Record`].
//!
//! Each attribute's name is looked up once, among those of all [dialects](crate::dialect), so a span may
//! mix them freely.

mod events;
mod field;
mod flattened;
mod names;
mod origin;
mod reading;
pub(crate) mod sampling;
#[cfg(test)]
mod tests;

use std::sync::Arc;
use std::time::Duration;

use foldhash::HashMap;
use wakeline_model::{
    Event, Facts, Form, Map, Project, Raw, Record, Source, StepId, StepKind, TaskId, Text, Timestamp, Usage, Value,
};

pub(crate) use self::field::{Field, Packing};
pub(crate) use self::flattened::{Side, indexed};
use self::names::{Name, Names};
use self::origin::Origin;
pub(crate) use self::reading::Reading;
use crate::intake::Intake;

/// The bits of OTLP's span flags that say: it is known whether the parent is remote, and it is.
const PARENT_IS_REMOTE: u32 = 0x300;

/// A span in the terms of OTLP. Its texts have been through the intake.
pub(crate) struct Span {
    pub trace_id: TaskId,
    pub span_id: StepId,
    pub parent_id: Option<StepId>,
    pub name: Option<Text>,
    pub started_at: Option<Timestamp>,
    pub ended_at: Option<Timestamp>,
    pub raw: Raw,
}

/// A log record in the terms of OTLP. Its texts have been through the intake.
#[derive(Default)]
pub(crate) struct Log {
    pub trace_id: Option<TaskId>,
    pub span_id: Option<StepId>,
    pub event_name: Text,
    pub time: Option<Timestamp>,
    pub severity: Text,
    pub body: Value,
    pub attributes: Map,
    pub source: Arc<Source>,
}

/// An attribute's value as it came. How a string is kept depends on what its name means.
pub(crate) enum Sent<'a> {
    /// Has not been through the intake.
    String(&'a [u8]),
    Other(Value),
}

impl Sent<'_> {
    /// For a value that no dialect reads.
    pub(crate) fn admit(self, intake: &mut Intake) -> Value {
        match self {
            Self::String(text) => intake.text(text).into(),
            Self::Other(value) => value,
        }
    }
}

impl<'a> From<&'a Value> for Sent<'a> {
    fn from(value: &'a Value) -> Self {
        if let Value::Text(text) = value { Self::String(text.as_bytes()) } else { Self::Other(value.clone()) }
    }
}

/// Reads the spans and log records of one request into its intake.
pub(crate) struct Reader<'i> {
    pub intake: &'i mut Intake,
    names: Names,
    /// The names of the attributes last admitted, as positions in `names`.
    named: Vec<usize>,
    /// That of the latest record.
    origin: Origin,
    /// How many messages each span has had at each instant.
    messages_at: HashMap<(Option<TaskId>, StepId, Option<Timestamp>), u64>,
}

impl<'i> Reader<'i> {
    pub(crate) fn new(intake: &'i mut Intake) -> Self {
        Self {
            intake,
            names: Names::default(),
            named: Vec::new(),
            origin: Origin::default(),
            messages_at: HashMap::default(),
        }
    }

    /// Reads a span whose attributes are in `span.raw`.
    pub(crate) fn span(&mut self, span: Span) {
        let attributes = span.raw.attributes.clone();
        self.span_with(span, &mut as_sent(&attributes));
    }

    /// Reads a span whose attributes are still as they were sent, and drains them.
    pub(crate) fn span_with(&mut self, span: Span, attributes: &mut Vec<(&[u8], Sent)>) {
        if let Err(reason) = self.enter(&span.raw.source) {
            return self.intake.reject(reason);
        }
        let record = Record {
            step_id: span.span_id,
            form: Form::Span,
            parent_is_remote: span.parent_id.is_some() && span.raw.flags & PARENT_IS_REMOTE == PARENT_IS_REMOTE,
            parent_id: span.parent_id,
            name: span.name,
            started_at: span.started_at,
            ended_at: span.ended_at,
            sent_at: None,
            facts: Facts::default(),
            raw: span.raw,
        };
        let mut reading = self.read(record, attributes);
        self.send_scores(&mut reading, Some(&span.trace_id));
        let project = reading.project.as_ref().or(self.origin.project.as_ref());
        self.intake.record(project, span.trace_id, reading.record);
    }

    /// Adds to a record the facts that its attributes and events give, and leaves filing it to the caller.
    pub(crate) fn record(&mut self, record: Record) -> Record {
        if !Arc::ptr_eq(&self.origin.source, &record.raw.source) {
            self.origin = self.read_origin(&record.raw.source);
        }
        let attributes = record.raw.attributes.clone();
        self.read(record, &mut as_sent(&attributes)).record
    }

    /// A log record becomes an event of its span, and an evaluation becomes a score.
    pub(crate) fn log(&mut self, log: Log) {
        if let Err(reason) = self.enter(&log.source) {
            return self.intake.reject(reason);
        }
        let stated_name = log.attributes.get("event.name").and_then(Value::as_text);
        let name = stated_name.filter(|_| log.event_name.is_empty()).cloned().unwrap_or(log.event_name);
        let own = [("body", log.body), ("severity", log.severity.into())];
        let own = own.into_iter().filter(|(_, value)| !value.is_empty()).map(|(name, value)| (name.into(), value));
        let event = Event { name, time: log.time, attributes: log.attributes.iter().cloned().chain(own).collect() };
        let record = Record {
            step_id: log.span_id.unwrap_or_default(),
            form: Form::Event,
            sent_at: log.time,
            raw: Raw { events: vec![event], ..Raw::new(log.source) },
            ..Record::default()
        };
        let mut reading = self.read(record, &mut Vec::new());
        if !reading.scores.is_empty() {
            return self.send_scores(&mut reading, log.trace_id.as_ref());
        }
        self.keep_in_order(&mut reading.record, log.trace_id.as_ref());
        match log.trace_id.filter(|_| !reading.record.step_id.is_empty()) {
            Some(trace_id) => self.intake.record(self.origin.project.as_ref(), trace_id, reading.record),
            None => self.intake.reject("a log record belongs to no span; only those written inside a span are kept"),
        }
    }

    /// A coarse clock gives all the messages of a prompt one time, so each is put a nanosecond after the one before.
    fn keep_in_order(&mut self, event: &mut Record, trace_id: Option<&TaskId>) {
        let Facts { content, usage, .. } = &event.facts;
        if content.input_messages.len() + content.output_messages.len() == 1 && *usage == Usage::default() {
            let earlier =
                self.messages_at.entry((trace_id.cloned(), event.step_id.clone(), event.sent_at)).or_default();
            event.sent_at = Some(event.sent_at.unwrap_or_default() + Duration::from_nanos(*earlier));
            *earlier += 1;
        }
    }

    /// The origin must be that of `record`.
    fn read(&mut self, record: Record, attributes: &mut Vec<(&[u8], Sent)>) -> Reading {
        let mut reading = Reading::new(record, self.origin.dialects);
        reading.record.raw.attributes = self.admit(attributes, &mut reading);
        let mut events = std::mem::take(&mut reading.record.raw.events);
        let labels = reading.record.facts.task.metadata.len();
        for event in &mut events {
            if event.name.starts_with("gen_ai.") {
                event.attributes = self.admit(&mut as_sent(&event.attributes), &mut reading);
            }
            events::read(event, &mut reading, self.intake);
        }
        // The unknown attributes of an event are its fields, not the user's labels.
        reading.record.facts.task.metadata.truncate(labels);
        reading.record.raw.events = events;
        reading.finish(&self.origin.task, self.intake);
        reading
    }

    /// Passes attributes through the intake, and tells `reading` what each of them means.
    fn admit(&mut self, attributes: &mut Vec<(&[u8], Sent)>, reading: &mut Reading) -> Map {
        self.named.clear();
        self.names.forget_if_many();
        // The kind comes first, since a tool's result is kept as it is and a model's is parsed.
        let mut names_a_tool = false;
        let kind = &mut reading.record.facts.kind;
        for (name, sent) in attributes.iter() {
            let at = self.names.find(name, self.intake);
            self.named.push(at);
            match (self.names[at].field, sent) {
                (Field::Kind(kind_of), Sent::String(word)) => {
                    *kind = (*kind).max(str::from_utf8(word).ok().and_then(|word| kind_of(word.trim_matches('"'))));
                }
                (Field::ToolName, _) => names_a_tool = true,
                _ => {}
            }
        }
        let is_tool = kind.map_or(names_a_tool, |kind| kind == StepKind::Tool);
        let admitted = attributes.drain(..).zip(&self.named).map(|((_, sent), &at)| {
            let name: &Name = &self.names[at];
            let value = match sent {
                Sent::String(text) => name.field.packing().unpack(text, is_tool, self.intake),
                Sent::Other(value) => value,
            };
            reading.note(name, &value);
            (name.text.clone(), value)
        });
        admitted.collect()
    }

    /// A score's id is made of what it judges and when, so sending it again changes nothing.
    fn send_scores(&mut self, reading: &mut Reading, trace_id: Option<&TaskId>) {
        for mut score in reading.scores.drain(..) {
            score.task_id = trace_id.cloned();
            score.step_id = score.step_id.filter(|id| trace_id.is_some() && !id.is_empty());
            score.project = reading.project.as_ref().or(self.origin.project.as_ref()).cloned().map(Project);
            let identity =
                (&score.project, &score.task_id, &score.step_id, &score.response_id, &score.name, &score.score_id);
            let identity = serde_json::to_vec(&(identity, score.created_at)).expect("texts can be written as JSON");
            score.score_id = format!("{:032x}", xxhash_rust::xxh3::xxh3_128(&identity)).into();
            if score.created_at == Timestamp::default() {
                score.created_at = self.intake.now();
            }
            self.intake.score(score);
        }
    }
}

fn as_sent(attributes: &Map) -> Vec<(&[u8], Sent<'_>)> {
    attributes.iter().map(|(name, value)| (name.as_bytes(), value.into())).collect()
}
