//! LangSmith's feedback, as scores.

use wakeline_model::{Record, Score, StepId, TaskId, Text, Value};

use super::{derived_uuid, id_in};
use crate::instant;
use crate::intake::Intake;
use crate::object::{at, fields, text};

const SOURCE: Text = Text::from_static("langsmith");

/// Feedback names its project only by an id, so the score names none and finds its run wherever that is.
pub(super) fn read(feedback: &Value, intake: &mut Intake) {
    let trace_id = id_in(feedback, &["trace_id"]);
    let run_id = id_in(feedback, &["run_id"]).filter(|run_id| Some(run_id) != trace_id.as_ref());
    let (value, label) = verdict(feedback);
    intake.score(Score {
        score_id: text(feedback, &["id"]).unwrap_or_else(|| derived_uuid(feedback.to_json().as_bytes()).into()),
        task_id: trace_id.map(TaskId),
        step_id: run_id.map(StepId),
        name: text(feedback, &["key"]).unwrap_or_default(),
        value,
        label,
        comment: text(feedback, &["comment"]),
        source: SOURCE,
        created_at: instant::field(feedback, "created_at").ok().flatten().unwrap_or(intake.now()),
        ..Score::default()
    });
}

/// Fields that `changes` leaves out keep their values, and a null clears one.
pub(super) fn change(mut score: Score, changes: &Value, intake: &mut Intake) {
    let names = |key: &str| fields(changes).any(|(name, _)| name == key);
    let (value, label) = verdict(changes);
    if names("score") || value.is_some() {
        score.value = value;
    }
    if names("value") {
        score.label = label;
    }
    if names("comment") {
        score.comment = text(changes, &["comment"]);
    }
    intake.score(score);
}

/// The number and the label. `score` is a number, and `value` may be either.
fn verdict(feedback: &Value) -> (Option<f64>, Option<Text>) {
    let number = |key| match feedback.get(key)? {
        Value::Bool(yes) => Some(f64::from(*yes)),
        Value::Text(_) if key == "value" => None,
        other => other.as_f64(),
    };
    let label = feedback.get("value").filter(|_| number("value").is_none()).map(Value::to_text);
    (number("score").or_else(|| number("value")), label)
}

/// An exported run has only the average of its feedback of each name.
pub(super) fn read_averages(run: &Value, task_id: &TaskId, record: &Record, intake: &mut Intake) {
    for (name, statistics) in fields(at(run, &["feedback_stats"])) {
        let Some(average) = statistics.get("avg").and_then(Value::as_f64) else { continue };
        intake.score(Score {
            score_id: derived_uuid(format!("{}/{name}", record.step_id).as_bytes()).into(),
            task_id: Some(task_id.clone()),
            step_id: record.parent_id.is_some().then(|| record.step_id.clone()),
            name: name.clone(),
            value: Some(average),
            source: SOURCE,
            created_at: record.ended_at.or(record.started_at).unwrap_or(intake.now()),
            ..Score::default()
        });
    }
}
