//! What the LangSmith SDKs send: runs that are posted when they start and patched when they end, and feedback.

mod feedback;
mod multipart;
mod run;
#[cfg(test)]
mod tests;

use wakeline_model::{Form, Map, Score, Text, Value};

pub use self::multipart::multipart;
use self::run::{Place, Run};
use crate::intake::Intake;
use crate::object::{fields, items, text};
use crate::{IngestError, Options, WithStrays};

/// `POST /runs/batch`: `{"post": [runs], "patch": [runs]}`.
pub fn batch(body: &[u8], options: &Options) -> Result<WithStrays, IngestError> {
    let mut request = Request::new(options);
    let batch = request.object(body)?;
    for (key, form) in [("post", Form::Span), ("patch", Form::Update)] {
        let Some(runs) = batch.get(key) else { continue };
        let runs = runs.as_list().ok_or_else(|| IngestError::malformed(FORMAT, format!("`{key}` is not a list")))?;
        runs.iter().for_each(|run| request.run(run, form));
    }
    Ok(request.finish())
}

/// `POST /runs`: one run.
pub fn create(body: &[u8], options: &Options) -> Result<WithStrays, IngestError> {
    let mut request = Request::new(options);
    let mut run = request.object(body)?;
    if run.get("id").is_none() {
        run = with_id(&run, derived_uuid(body).into());
    }
    request.run(&Value::Map(run), Form::Span);
    Ok(request.finish())
}

/// `PATCH /runs/{run_id}`: the fields of one run that changed.
pub fn update(run_id: &str, body: &[u8], options: &Options) -> Result<WithStrays, IngestError> {
    let mut request = Request::new(options);
    let run = with_id(&request.object(body)?, request.placed.text(run_id));
    request.run(&Value::Map(run), Form::Update);
    Ok(request.finish())
}

/// `POST /feedback`: one judgement of a run.
pub fn feedback(body: &[u8], options: &Options) -> Result<WithStrays, IngestError> {
    let mut request = Request::new(options);
    let feedback = Value::Map(request.object(body)?);
    feedback::read(&feedback, &mut request.placed);
    Ok(request.finish())
}

/// `PATCH /feedback/{feedback_id}`: what changed of the feedback that became `score`.
pub fn change_feedback(score: Score, body: &[u8], options: &Options) -> Result<WithStrays, IngestError> {
    let mut request = Request::new(options);
    let changes = Value::Map(request.object(body)?);
    feedback::change(score, &changes, &mut request.placed);
    Ok(request.finish())
}

/// A run as LangSmith's API lists it, with the runs nested in it and the averages of its feedback.
pub(crate) fn read_exported(run: &Value, intake: &mut Intake) {
    let run = &ungrouped(run);
    match Run::read(run, Form::Span, intake) {
        Ok(Run { project, place: Place::Task(task_id) | Place::Anchor(task_id), record }) => {
            feedback::read_averages(run, &task_id, &record, intake);
            intake.record(project.as_ref(), task_id, record);
        }
        Err(reason) => intake.reject(reason),
    }
    items(run, "child_runs").iter().for_each(|child| read_exported(child, intake));
}

/// LangChain's export scripts rename a run's id and metadata, and group its tokens and costs.
fn ungrouped(run: &Value) -> Value {
    let field = |(name, value): &(Text, Value)| match name.as_str() {
        "run_id" if run.get("id").is_none() => vec![("id".into(), value.clone())],
        "custom_metadata" => vec![("extra".into(), Value::Map(Map::from_iter([("metadata".into(), value.clone())])))],
        "token_usage" | "costs" => fields(value).cloned().collect(),
        _ => vec![(name.clone(), value.clone())],
    };
    Value::Map(fields(run).flat_map(field).collect())
}

/// A UUID that is always the same for the same bytes.
pub fn derived_uuid(from: &[u8]) -> String {
    hyphenated(xxhash_rust::xxh3::xxh3_128(from))
}

const FORMAT: &str = "LangSmith JSON";

struct Request {
    placed: Intake,
    strays: Intake,
}

impl Request {
    fn new(options: &Options) -> Self {
        Self { placed: Intake::new(options), strays: Intake::new(options) }
    }

    fn object(&mut self, body: &[u8]) -> Result<Map, IngestError> {
        match self.placed.json(body).map_err(|cause| IngestError::malformed(FORMAT, cause))? {
            Value::Map(object) => Ok(object),
            _ => Err(IngestError::malformed(FORMAT, "it is not an object")),
        }
    }

    fn run(&mut self, sent: &Value, form: Form) {
        match Run::read(sent, form, &mut self.placed) {
            Ok(Run { project, place: Place::Task(id), record }) => self.placed.record(project.as_ref(), id, record),
            Ok(Run { project, place: Place::Anchor(id), record }) => self.strays.record(project.as_ref(), id, record),
            Err(reason) => self.placed.reject(reason),
        }
        items(sent, "child_runs").iter().for_each(|child| self.run(child, form));
    }

    fn finish(self) -> WithStrays {
        WithStrays::new(self.placed, self.strays)
    }
}

fn with_id(run: &Map, id: Text) -> Map {
    run.iter().cloned().chain([("id".into(), id.into())]).collect()
}

/// LangSmith parses an id as a UUID, so hand-written clients get away with several spellings of one. This is the
/// usual spelling, or `id` itself if it is no UUID.
pub fn usual_spelling(id: &str) -> Text {
    let is_usual = id.len() == 36 && !id.bytes().any(|byte| byte.is_ascii_uppercase());
    let digits = (!is_usual).then(|| const_hex::decode_to_array(id.replace('-', "")).ok()).flatten();
    digits.map_or_else(|| id.into(), |uuid| hyphenated(u128::from_be_bytes(uuid)).into())
}

/// The first of these fields, as an id.
fn id_in(object: &Value, keys: &[&str]) -> Option<Text> {
    text(object, keys).as_deref().map(usual_spelling)
}

fn hyphenated(uuid: u128) -> String {
    let hex = format!("{uuid:032x}");
    [&hex[..8], &hex[8..12], &hex[12..16], &hex[16..20], &hex[20..]].join("-")
}
