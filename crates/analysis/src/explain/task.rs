//! Why one task took its time, its steps and its money, against tasks like it.

mod cost;
mod ledger;
mod path;
mod steps;
#[cfg(test)]
mod tests;
mod time;
mod work;

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use wakeline_model::{FindingKind, Outcome, StepId, Summary, Task, TaskId};

use self::ledger::{Comparison, Ledger};
use self::work::Work;
use super::peers::{MIN_PEERS, Norm, Question};
use super::{Peers, Unit, Verdict};
use crate::Rules;
use crate::wording::{counted, listed};

/// A cause below this share of the difference is folded into the rest.
const MIN_SHARE: f64 = 0.05;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Why {
    /// Its parts are those of the critical path.
    pub time: Explanation,
    pub steps: Explanation,
    pub cost: Explanation,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Explanation {
    pub summary: String,
    /// Largest first, and empty unless the task is unusual. The amounts sum to `value` less `typical`.
    pub causes: Vec<Cause>,
    pub verdict: Verdict,
    /// Of every amount here.
    pub unit: Unit,
    pub value: Option<f64>,
    /// The median of similar tasks. Null if there are too few.
    pub typical: Option<f64>,
    /// Largest first. The amounts sum to `value`.
    pub parts: Vec<Portion>,
    pub similar_tasks: usize,
    /// Lists the tasks that the similar ones were drawn from.
    pub similar_filter: Option<String>,
    /// The similar task that is nearest to the median.
    pub typical_task_id: Option<TaskId>,
}

/// One reason for the difference from a typical task.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Cause {
    pub kind: Factor,
    /// Negative where this task did better than a typical one.
    pub amount: f64,
    pub message: String,
    /// The steps concerned, those that matter most first.
    pub step_ids: Vec<StepId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Factor {
    /// With the growth of the context that is normal for so many.
    ExtraIterations,
    Loops,
    Retries,
    MoreToolCalls,
    SlowLlm,
    SlowTool,
    Waiting,
    ContextGrowth,
    LostCacheHits,
    LongerOutput,
    DearerModel,
    ToolCost,
    Other,
}

/// A part of a task's time, steps or cost.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Portion {
    pub kind: PortionKind,
    pub amount: f64,
    /// The same part of a typical task.
    pub typical: Option<f64>,
    /// Largest first. For waiting, the steps that were waited for.
    pub step_ids: Vec<StepId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum PortionKind {
    Llm,
    Tool,
    /// Attempts that failed and were made again, and the pauses between them.
    Retries,
    /// Time in which no traced step ran.
    Waiting,
    Input,
    Output,
    Other,
}

/// `typical` holds the summaries of [`Peers::typical_keys`].
pub fn explain_task(summary: &Summary, peers: &Peers, typical: &[Summary], rules: &Rules) -> Why {
    let work = Work::of(summary);
    let typical = typical.iter().map(Work::of).collect_vec();
    let answer = |question| {
        let ledger = |work| match question {
            Question::Time => path::critical_path(work),
            Question::Steps => steps::ledger(work),
            Question::Cost => cost::ledger(work, rules),
        };
        let norm = peers.norm(question);
        let is_typical =
            |work: &&Work| norm.iter().flat_map(|norm| &norm.typical).any(|task| task.task_id == work.task.task_id);
        let comparison = Comparison {
            unit: unit(question),
            this: ledger(&work),
            typical: typical.iter().filter(is_typical).map(ledger).collect(),
        };
        explain(question, &comparison, norm, peers, rules)
    };
    Why { time: answer(Question::Time), steps: answer(Question::Steps), cost: answer(Question::Cost) }
}

fn unit(question: Question) -> Unit {
    match question {
        Question::Time => Unit::Ms,
        Question::Steps => Unit::Steps,
        Question::Cost => Unit::Usd,
    }
}

fn explain(
    question: Question,
    comparison: &Comparison,
    norm: Option<Norm>,
    peers: &Peers,
    rules: &Rules,
) -> Explanation {
    let (task, unit) = (comparison.this.work.task, comparison.unit);
    let similar_tasks = norm.as_ref().map_or(0, Norm::tasks);
    let norm = norm.filter(|_| similar_tasks >= MIN_PEERS && !comparison.typical.is_empty());
    let mut answer = Explanation {
        summary: String::new(),
        causes: Vec::new(),
        verdict: Verdict::NoData,
        unit,
        value: question.value(task),
        typical: norm.as_ref().map(|norm| norm.median),
        parts: comparison.parts(norm.is_some()),
        similar_tasks,
        similar_filter: Some(peers.filter.clone()).filter(|_| similar_tasks > 0),
        typical_task_id: norm.as_ref().map(|norm| norm.typical[0].task_id.clone()),
    };
    let Some(value) = answer.value else {
        answer.summary = match (question, task.unpriced_calls) {
            (Question::Cost, 0) => "Its cost is not known: no step reported tokens or a cost.".into(),
            (Question::Cost, calls) => {
                format!("Its cost is not known: no price is listed for {}.", counted(calls.into(), "call"))
            }
            _ => "Its duration is not known.".into(),
        };
        return answer;
    };
    let (opening, parts) = (opening(question, &comparison.this, value), parts_sentence(question, &answer.parts, value));
    let Some(norm) = norm else {
        answer.verdict = Verdict::TooFewSimilar;
        answer.summary =
            format!("{opening}.{parts} There are too few similar tasks ({similar_tasks}) to say what is usual.");
        return answer;
    };

    let alike = if peers.share_its_goal { "task" } else { "recent task" };
    let alike = format!(
        "{} of this agent{}",
        counted(similar_tasks as f64, alike),
        if peers.share_its_goal { " with a similar goal" } else { "" }
    );
    let against = format!("{opening}, against a median of {} for {alike}.", unit.show(norm.median));
    let is_unusual = norm.is_unusual(value);
    let is_high = value > norm.median && value >= 1.5 * norm.median && norm.tasks_reaching(value) * 4 <= similar_tasks;
    let causes =
        (is_unusual || is_high).then(|| settle(causes(question, comparison, rules), value - norm.median, unit));
    let causes = causes.unwrap_or_default();
    answer.verdict = Verdict::NothingUnusual;
    answer.summary = match causes.first() {
        Some(first) if is_unusual || has_finding_for(task, first.kind) => {
            let main = causes.iter().take(2).filter(|cause| cause.amount >= first.amount / 3.0);
            let main = main.map(|cause| &cause.message).join(" ");
            (answer.verdict, answer.causes) = (Verdict::Unusual, causes);
            format!("{against}{} {main}", if question == Question::Time { &parts } else { "" })
        }
        Some(first) => {
            let company = match norm.tasks_reaching(value) {
                0 => "they vary widely".into(),
                tasks => format!("{tasks} of them reached as much"),
            };
            format!("{against} That is high, but nothing unusual: {company}. {}", first.message)
        }
        None => format!("Nothing unusual. {against}{parts}"),
    };
    answer
}

/// A figure that is only high needs no statistics to be blamed on a fault that is plain in the task itself.
fn has_finding_for(task: &Task, factor: Factor) -> bool {
    task.findings.iter().any(|finding| {
        matches!(
            (factor, finding.kind),
            (Factor::Loops, FindingKind::Loop)
                | (Factor::Retries, FindingKind::RetryStorm)
                | (Factor::Waiting, FindingKind::Stall)
                | (Factor::LostCacheHits, FindingKind::CacheBreak)
                | (Factor::ContextGrowth, FindingKind::OversizedToolResult)
        )
    })
}

fn causes(question: Question, comparison: &Comparison, rules: &Rules) -> Vec<Cause> {
    let mut causes = comparison.waste();
    causes.extend(match question {
        Question::Time => time::causes(comparison),
        Question::Steps => steps::causes(comparison),
        Question::Cost => cost::causes(comparison, rules),
    });
    causes
}

/// Keeps the causes that matter, and adds one for whatever they leave of the difference.
fn settle(mut causes: Vec<Cause>, difference: f64, unit: Unit) -> Vec<Cause> {
    causes.retain(|cause| cause.amount.abs() >= MIN_SHARE * difference);
    let amount = difference - causes.iter().map(|cause| cause.amount).sum::<f64>();
    if amount.abs() > 1e-9 * difference {
        let message = format!("Everything else comes to {}.", unit.show_change(amount));
        causes.push(Cause { kind: Factor::Other, amount, message, step_ids: Vec::new() });
    }
    causes.sort_by(|a, b| b.amount.total_cmp(&a.amount));
    causes
}

fn opening(question: Question, ledger: &Ledger, value: f64) -> String {
    let (task, figure) = (ledger.work.task, unit(question).show(value));
    let so_far = if task.outcome == Outcome::Running { " so far" } else { "" };
    match (question, task.unpriced_calls) {
        (Question::Cost, 0) => format!("This task cost {figure}{so_far}"),
        (Question::Cost, calls) => {
            format!("This task cost at least {figure} ({} unpriced)", counted(calls.into(), "call"))
        }
        _ => format!("This task took {figure}{so_far}"),
    }
}

fn parts_sentence(question: Question, parts: &[Portion], whole: f64) -> String {
    let each = parts.iter().filter(|part| part.amount >= whole / 100.0).map(|part| {
        let what = match part.kind {
            PortionKind::Llm => "LLM calls",
            PortionKind::Tool => "tools",
            PortionKind::Retries => "retries",
            PortionKind::Waiting => "untraced waiting",
            PortionKind::Input => "input",
            PortionKind::Output => "output",
            PortionKind::Other => "other work",
        };
        let amount =
            if question == Question::Steps { part.amount.to_string() } else { unit(question).show(part.amount) };
        format!("{amount} on {what}")
    });
    match (listed(&each.collect_vec(), usize::MAX), question) {
        (parts, _) if parts.is_empty() => parts,
        (parts, Question::Time) => format!(" Its critical path spent {parts}."),
        (parts, _) => format!(" It spent {parts}."),
    }
}
