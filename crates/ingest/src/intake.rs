//! The door. Every recorded string passes through an [`Intake`], so that a repeated text is held once
//! and no credential gets any further.

mod envelope;
mod redact;
#[cfg(test)]
mod tests;
mod texts;

use std::fmt::Display;

use foldhash::HashMap;
use wakeline_model::{Batch, JsonError, Project, Record, Score, TaskId, TaskKey, TaskRecords, Text, Timestamp, Value};

use self::envelope::Envelopes;
pub use self::redact::without_credentials;
use self::texts::Texts;

const MAX_ID_BYTES: usize = 512;
const MAX_PROJECT_BYTES: usize = 256;
/// A record takes far more memory than the smallest JSON that makes one.
pub(crate) const MAX_ITEMS: usize = 200_000;
const MAX_REASONS: usize = 5;

/// What the receiver knows about a request.
#[derive(Clone, Debug)]
pub struct Options {
    /// Overrides the project that the sender names.
    pub project: Option<Project>,
    /// Dates a score that has no time of its own. It never enters a record.
    pub now: Timestamp,
}

/// What a request held.
#[derive(Debug, Default, PartialEq)]
pub struct Decoded {
    pub batch: Batch,
    /// How many records and scores were left out.
    pub rejected: u64,
    /// The first few distinct reasons for that.
    pub reasons: Vec<String>,
}

/// Collects the records and scores of one request.
pub(crate) struct Intake {
    options: Options,
    texts: Texts,
    envelopes: Envelopes,
    /// Where each task is in the batch.
    tasks: HashMap<TaskKey, usize>,
    /// How many records and scores have been taken.
    items: usize,
    decoded: Decoded,
}

impl Intake {
    pub(crate) fn new(options: &Options) -> Self {
        Self {
            options: options.clone(),
            texts: Texts::default(),
            envelopes: Envelopes::default(),
            tasks: HashMap::default(),
            items: 0,
            decoded: Decoded::default(),
        }
    }

    pub(crate) fn now(&self) -> Timestamp {
        self.options.now
    }

    /// The text without its credentials, sharing memory with any equal text of this request.
    /// Invalid UTF-8 becomes U+FFFD.
    pub(crate) fn text(&mut self, sent: impl AsRef<[u8]>) -> Text {
        self.texts.admit(sent.as_ref())
    }

    /// Parses a JSON document, with every key and string made by [`Intake::text`].
    pub(crate) fn json(&mut self, sent: impl AsRef<[u8]>) -> Result<Value, JsonError> {
        self.texts.parse(sent.as_ref())
    }

    /// Parses a JSON document whose reader gives each of its strings to [`Intake::text`] later.
    pub(crate) fn unread_json(&mut self, sent: &[u8]) -> Result<Value, JsonError> {
        Value::from_json(&self.texts.mended.utf8(sent)?)
    }

    /// For a string that wraps other texts, such as a list of messages: a [`Value::Json`] if it is a JSON
    /// list or object, and else a [`Value::Text`]. Not for a tool's result, which is kept byte for byte.
    pub(crate) fn envelope(&mut self, sent: impl AsRef<[u8]>) -> Value {
        let sent = sent.as_ref();
        match self.envelopes.parse(sent, &mut self.texts) {
            Some(parsed) => Value::Json(parsed.into()),
            None => Value::Text(self.text(sent)),
        }
    }

    /// For a string that a client encoded as JSON, whatever it held: a [`Value::Json`] if it parses, and
    /// else a [`Value::Text`].
    pub(crate) fn encoded(&mut self, sent: impl AsRef<[u8]>) -> Value {
        match sent.as_ref() {
            container @ [b'[' | b'{', ..] => self.envelope(container),
            other => self.json(other).map_or_else(|_| self.text(other).into(), |parsed| Value::Json(parsed.into())),
        }
    }

    /// Counts values that were not parsed from JSON here against the request's limit.
    pub(crate) fn count_values(&mut self, count: usize) -> Result<(), JsonError> {
        self.texts.count_values(count).ok_or(JsonError::TooMany)
    }

    /// Adds a record to its task, or rejects it if an id or the project's name is unusable.
    /// `project` is the one that the sender named.
    pub(crate) fn record(&mut self, project: Option<&Text>, task_id: TaskId, record: Record) {
        let key = TaskKey { project: self.project(project).unwrap_or(Project::DEFAULT), task_id };
        let ids = [&*key.task_id, &*record.step_id].into_iter().chain(record.parent_id.as_deref());
        if let Err(reason) = check_names(Some(&key.project), ids).and_then(|()| self.count_item()) {
            return self.reject(reason);
        }
        let tasks = &mut self.decoded.batch.tasks;
        let at = *self.tasks.entry(key).or_insert_with_key(|key| {
            tasks.push(TaskRecords { key: key.clone(), records: Vec::new() });
            tasks.len() - 1
        });
        tasks[at].records.push(record);
    }

    /// Adds a score, or rejects it if it has no name, judges nothing or has an unusable id.
    /// A value that is not finite is dropped.
    pub(crate) fn score(&mut self, mut score: Score) {
        score.project = self.project(score.project.as_ref().map(|project| &project.0));
        score.value = score.value.filter(|value| value.is_finite());
        let targets = [score.task_id.as_deref(), score.step_id.as_deref(), score.response_id.as_deref()];
        if score.name.is_empty() {
            return self.reject("a score has no name");
        }
        if targets.iter().all(Option::is_none) {
            return self.reject("a score names no trace, span or response");
        }
        let ids = targets.into_iter().flatten().chain([&*score.score_id]);
        match check_names(score.project.as_ref(), ids).and_then(|()| self.count_item()) {
            Ok(()) => self.decoded.batch.scores.push(score),
            Err(reason) => self.reject(reason),
        }
    }

    /// Counts one record or score as left out.
    pub(crate) fn reject(&mut self, reason: impl Display) {
        self.decoded.rejected += 1;
        let reasons = &mut self.decoded.reasons;
        if reasons.len() < MAX_REASONS {
            let reason = reason.to_string();
            if !reasons.contains(&reason) {
                reasons.push(reason);
            }
        }
    }

    /// How many were rejected since this was last asked, and why.
    pub(crate) fn take_rejections(&mut self) -> (u64, Vec<String>) {
        (std::mem::take(&mut self.decoded.rejected), std::mem::take(&mut self.decoded.reasons))
    }

    pub(crate) fn finish(self) -> Decoded {
        self.decoded
    }

    fn count_item(&mut self) -> Result<(), String> {
        // From then on, any record may hold a text that was not read.
        self.texts.mended.check().map_err(|error| error.to_string())?;
        if self.items == MAX_ITEMS {
            return Err(format!("a request may have at most {MAX_ITEMS} records and scores; send smaller ones"));
        }
        self.items += 1;
        Ok(())
    }

    fn project(&self, sent: Option<&Text>) -> Option<Project> {
        self.options.project.clone().or_else(|| sent.filter(|name| !name.is_empty()).cloned().map(Project))
    }
}

fn check_names<'a>(project: Option<&Project>, mut ids: impl Iterator<Item = &'a str>) -> Result<(), String> {
    if project.is_some_and(|name| name.len() > MAX_PROJECT_BYTES) {
        return Err(format!("a project name is longer than {MAX_PROJECT_BYTES} bytes"));
    }
    ids.try_for_each(|id| match id.len() {
        0 => Err("an id is empty".to_owned()),
        1..=MAX_ID_BYTES => Ok(()),
        _ => Err(format!("an id is longer than {MAX_ID_BYTES} bytes")),
    })
}
