//! Two tasks side by side, call by call.

use itertools::{EitherOrBoth, Itertools};
use serde::{Deserialize, Serialize};
use similar::{Algorithm, capture_diff_slices};
use utoipa::ToSchema;
use wakeline_model::{Step, StepKind, TaskId, Text};

use super::Unit;
use super::words::named;
use crate::wording::counted;
use crate::{Node, Trace};

/// Aligning takes time with the square of the length, so only this many calls of each task are lined up.
const MAX_CALLS: usize = 1000;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct TaskDiff {
    pub summary: String,
    /// Null if there is no task to compare with.
    pub other_task_id: Option<TaskId>,
    /// The first row in which the tasks do different things, or one fails and the other does not.
    pub parted_at: Option<usize>,
    pub rows: Vec<DiffRow>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct DiffRow {
    pub change: DiffChange,
    pub this: Option<DiffStep>,
    pub other: Option<DiffStep>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum DiffChange {
    /// The same kind of call, or the same tool, that ended alike. Arguments may differ.
    Same,
    /// Another call in the same place, or the same one with only one failing.
    Changed,
    OnlyThis,
    OnlyOther,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct DiffStep {
    pub step: Step,
    /// Its content, in one line.
    pub preview: Option<Text>,
}

/// Lines up the LLM calls, tool calls, retrievals and decisions of two tasks.
pub fn diff(this: &Trace, other: Option<&Trace>) -> TaskDiff {
    let Some(other) = other else {
        let summary = "There is no similar task to compare this one with.".into();
        return TaskDiff { summary, other_task_id: None, parted_at: None, rows: Vec::new() };
    };
    let [(left, left_is_whole), (right, right_is_whole)] = [this, other].map(calls);
    let [left_keys, right_keys] = [&left, &right].map(|calls| calls.iter().map(|call| key(&call.step)).collect_vec());
    let mut rows = Vec::new();
    // A shared opening is matched first, so that the place where they part is as late as it can be.
    let shared = left_keys.iter().zip(&right_keys).take_while(|(a, b)| a == b).count();
    let edits = capture_diff_slices(Algorithm::Myers, &left_keys[shared..], &right_keys[shared..]);
    let lengths = edits.iter().map(|edit| (edit.old_range().len(), edit.new_range().len()));
    let (mut left, mut right) = (left.iter().cloned(), right.iter().cloned());
    for (from_left, from_right) in std::iter::once((shared, shared)).chain(lengths) {
        rows.extend(left.by_ref().take(from_left).zip_longest(right.by_ref().take(from_right)).map(row));
    }
    let parted_at = rows.iter().position(|row| row.change != DiffChange::Same);
    let mut summary = summary(&rows, parted_at, this, other);
    if !(left_is_whole && right_is_whole) {
        summary += &format!(" Only the first {} of each are lined up.", counted(MAX_CALLS as f64, "call"));
    }
    TaskDiff { summary, other_task_id: Some(other.task().task_id.clone()), parted_at, rows }
}

/// The first calls, and whether those are all.
fn calls(trace: &Trace) -> (Vec<DiffStep>, bool) {
    let previews = trace.previews();
    let is_shown = |node: &&Node| node.is_call() || node.is(StepKind::Decision) || node.is(StepKind::Retrieval);
    let mut nodes = trace.steps.in_order().map(|(_, node)| node).filter(is_shown);
    let shown = |node: &Node| DiffStep { step: node.step.clone(), preview: previews.get(&node.step.step_id).cloned() };
    (nodes.by_ref().take(MAX_CALLS).map(shown).collect(), nodes.next().is_none())
}

fn key(step: &Step) -> (StepKind, &str) {
    (step.kind, if step.kind == StepKind::Llm { "" } else { step.tool_name.as_ref().unwrap_or(&step.name) })
}

fn row(pair: EitherOrBoth<DiffStep>) -> DiffRow {
    let change = match &pair {
        EitherOrBoth::Both(DiffStep { step: a, .. }, DiffStep { step: b, .. }) => {
            if key(a) == key(b) && a.error.is_some() == b.error.is_some() {
                DiffChange::Same
            } else {
                DiffChange::Changed
            }
        }
        EitherOrBoth::Left(_) => DiffChange::OnlyThis,
        EitherOrBoth::Right(_) => DiffChange::OnlyOther,
    };
    let (this, other) = pair.left_and_right();
    DiffRow { change, this, other }
}

fn summary(rows: &[DiffRow], parted_at: Option<usize>, this: &Trace, other: &Trace) -> String {
    let [own, others] = [this, other].map(|trace| {
        let task = trace.task();
        let figures =
            [(Unit::Steps, Some(task.step_count.into())), (Unit::Ms, task.duration_ms), (Unit::Usd, task.cost_usd)];
        figures.into_iter().filter_map(|(unit, figure)| Some(unit.show(figure?))).join(", ")
    });
    let totals = format!("This task: {own}. The other: {others}.");
    let Some(at) = parted_at else {
        return format!("The calls that are lined up are the same in both tasks. {totals}");
    };
    let next = |side: fn(&DiffRow) -> Option<&DiffStep>| match rows[at..].iter().find_map(side) {
        None => "stopped".to_owned(),
        Some(DiffStep { step, .. }) => {
            let what = if step.kind == StepKind::Llm { "the model".into() } else { named(key(step).1) };
            format!(
                "called {what}{}",
                step.error.as_ref().map(|error| format!(", which failed with {},", named(error))).unwrap_or_default()
            )
        }
    };
    let when = if at == 0 { "at once".into() } else { format!("after {}", counted(at as f64, "call")) };
    let (own, others) = (next(|row| row.this.as_ref()), next(|row| row.other.as_ref()));
    format!("They part {when}: this task {own} where the other {}. {totals}", others.trim_end_matches(','))
}
