//! Langfuse's own API: batches of events that create and update traces and observations, and scores.
//! Its newer SDKs send their spans as OTLP, which the Langfuse dialect reads.

mod exported;
mod record;
mod score;
#[cfg(test)]
mod tests;

use wakeline_model::{Form, StepId, TaskId, Text, Value};

pub(crate) use self::exported::{is_exported, read_exported};
use crate::intake::Intake;
use crate::object::{at, text};
use crate::reader::Reader;
use crate::{Decoded, IngestError, Options, WithStrays, instant};

const FORMAT: &str = "Langfuse JSON";
/// Each gets a verdict, which is larger than the smallest event. The SDKs send a few hundred at most.
const MAX_EVENTS: usize = 100_000;

/// What became of one event of a batch.
#[derive(Debug, PartialEq, Eq)]
pub struct Verdict {
    pub event_id: Text,
    /// The step that it creates or changes.
    pub step_id: Option<StepId>,
    /// Why it was left out, if it was.
    pub refusal: Option<String>,
}

/// `POST /api/public/ingestion`: `{"batch": [events]}`. Rejections are told by the verdicts alone.
pub fn ingestion(body: &[u8], options: &Options) -> Result<(WithStrays, Vec<Verdict>), IngestError> {
    let (mut placed, mut strays) = (Intake::new(options), Intake::new(options));
    let request = placed.json(body).map_err(|cause| IngestError::malformed(FORMAT, cause))?;
    let events = at(&request, &["batch"]).as_list().filter(|events| events.len() <= MAX_EVENTS);
    let events = events.ok_or_else(|| {
        IngestError::malformed(FORMAT, format_args!("`batch` must be a list of at most {MAX_EVENTS} events"))
    })?;
    let mut reader = Reader::new(&mut placed);
    let verdict = |event: &Value| {
        let (step_id, unreadable) = match read_event(event, &mut reader, &mut strays) {
            Ok(step_id) => (step_id, None),
            Err(reason) => (None, Some(reason)),
        };
        let refused = reader.intake.take_rejections().1.into_iter().chain(strays.take_rejections().1).next();
        Verdict { event_id: text(event, &["id"]).unwrap_or_default(), step_id, refusal: unreadable.or(refused) }
    };
    let verdicts = events.iter().map(verdict).collect();
    Ok((WithStrays::new(placed, strays), verdicts))
}

/// `POST /api/public/scores`: one score, or a list of them.
pub fn scores(body: &[u8], options: &Options) -> Result<Decoded, IngestError> {
    let mut intake = Intake::new(options);
    let sent = intake.json(body).map_err(|cause| IngestError::malformed(FORMAT, cause))?;
    for sent in sent.as_list().unwrap_or(std::slice::from_ref(&sent)) {
        score::read(sent, None, &mut intake);
    }
    Ok(intake.finish())
}

fn read_event(event: &Value, reader: &mut Reader, strays: &mut Intake) -> Result<Option<StepId>, String> {
    let (kind, body) = (text(event, &["type"]).unwrap_or_default(), at(event, &["body"]));
    let sent_at = instant::field(event, "timestamp")?;
    let (subject, form) = match kind.rsplit_once('-') {
        Some(("sdk", "log")) => return Ok(None),
        Some((subject, "create")) => (subject, Form::Span),
        Some((subject, "update")) => (subject, Form::Update),
        _ => return Err(format!("`{}` is not a type of event", kind.preview(40))),
    };
    let (task_id, record) = match subject {
        "score" => {
            score::read(body, sent_at, reader.intake);
            return Ok(None);
        }
        "trace" => record::trace(body, sent_at, reader).map(|(task_id, record)| (Some(task_id), record))?,
        _ => {
            let kind = text(body, &["type"]).filter(|_| subject == "observation").unwrap_or_else(|| subject.into());
            (text(body, &["traceId"]).map(TaskId), record::observation(body, &kind, form, sent_at, reader)?)
        }
    };
    let step_id = record.step_id.clone();
    match (task_id, form, &record.parent_id) {
        (Some(task_id), ..) => reader.intake.record(None, task_id, record),
        (None, Form::Span, None) => reader.intake.record(None, TaskId(step_id.0.clone()), record),
        (None, Form::Span, Some(parent_id)) => strays.record(None, TaskId(parent_id.0.clone()), record),
        (None, ..) => strays.record(None, TaskId(step_id.0.clone()), record),
    }
    Ok(Some(step_id))
}
