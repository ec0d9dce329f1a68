//! What went wrong in a task, each in one plain sentence, and why it failed.

pub(crate) mod cache;
mod cause;
mod claims;
mod failures;
mod limits;
mod loops;
mod signature;
mod stalls;

use itertools::Itertools;
use wakeline_model::{Finding, FindingKind, FinishReason, StepKind, Task, Value};

use self::failures::Failures;
pub(crate) use self::failures::{has_new_arguments, is_an_edit};
pub use self::limits::apply_limits;
pub(crate) use self::stalls::follows_user_turn;
use crate::grounding::Claim;
use crate::steps::Steps;
use crate::task::{Dialogue, Ending, Shortfall};
use crate::values::each_leaf;
use crate::wording::{counted, one_line};

const MAX_OF_A_KIND: usize = 5;
pub(crate) const MAX_STEP_IDS: usize = 20;
/// About 10,000 tokens, which every later call pays for again.
const OVERSIZED_BYTES: u64 = 40_000;

/// Sets the task's findings and its root cause.
pub(crate) fn report(task: &mut Task, steps: &Steps, ending: &Ending, dialogue: &Dialogue, claims: &[Claim]) {
    let mut report = Report { steps, findings: Vec::new() };
    let failures = Failures::new(steps);
    failures.report(&mut report, ending);
    loops::report(&mut report);
    for (_, calls) in &steps.invalid_calls.iter().sorted_by_key(|call| &call.tool).chunk_by(|call| &call.tool) {
        let calls = calls.collect_vec();
        let message = format!("The model called {}{}.", one_line(&calls[0].tool, 80), calls[0].fault);
        report.add(FindingKind::InvalidToolCall, calls.iter().map(|call| call.step), message);
    }
    report.ending(task, ending);
    stalls::report(&mut report, task);
    cache::report(&mut report);
    report.oversized_results();
    claims::report(&mut report, task, dialogue, claims);
    task.findings = report.findings;
    task.findings.sort_by_key(|finding| finding.kind);
    cause::name(task, steps, ending, &failures);
}

struct Report<'s, 'a> {
    steps: &'s Steps<'a>,
    findings: Vec<Finding>,
}

impl Report<'_, '_> {
    fn add(&mut self, kind: FindingKind, concerned: impl IntoIterator<Item = usize>, message: String) {
        let step_ids = concerned.into_iter().take(MAX_STEP_IDS).map(|at| self.steps.nodes[at].step.step_id.clone());
        self.push(Finding { kind, step_ids: step_ids.collect(), message: message.into() });
    }

    fn push(&mut self, finding: Finding) {
        if self.findings.iter().filter(|earlier| earlier.kind == finding.kind).count() < MAX_OF_A_KIND {
            self.findings.push(finding);
        }
    }

    fn ending(&mut self, task: &Task, ending: &Ending) {
        let nodes = &self.steps.nodes;
        let stopped =
            |how: &str| format!("The task stopped after {} {how}.", counted(task.llm_calls.into(), "LLM call"));
        match ending.shortfall {
            Some(Shortfall::CutOff(at)) => {
                let message = match (nodes[at].step.finish_reason, nodes[at].step.output_tokens) {
                    (Some(FinishReason::ContentFilter), _) => {
                        "The last LLM call was stopped by a content filter.".into()
                    }
                    (_, Some(tokens)) => {
                        format!("The last LLM call was cut off at its limit, after {tokens} output tokens.")
                    }
                    (_, None) => "The last LLM call was cut off at its token limit.".into(),
                };
                self.add(FindingKind::CutOffAnswer, [at], message);
            }
            Some(Shortfall::StepLimit(at)) => {
                self.add(FindingKind::StepLimit, [at], stopped("with no answer, while still using tools"))
            }
            Some(Shortfall::HandedOver(_)) | None => {}
        }
        if let Some(at) = ending.fatal_step
            && let Some(error) = nodes[at].step.error.as_ref().filter(|error| cause::is_step_limit(error))
        {
            self.add(FindingKind::StepLimit, [at], stopped(&format!("at its limit: {}", error.trim_end_matches('.'))));
        }
        if task.budget_exceeded {
            let saying = nodes.iter().positions(|node| node.facts().task.budget_exceeded);
            self.add(FindingKind::OverBudget, saying, "The task reported that it ran out of budget.".into());
        }
    }

    fn oversized_results(&mut self) {
        let sizes = self
            .steps
            .of_kind(StepKind::Tool)
            .map(|(at, node)| (at, node.facts().tool.output_length.unwrap_or(0).max(node.result_bytes().unwrap_or(0))));
        let oversized = sizes.filter(|&(_, bytes)| bytes >= OVERSIZED_BYTES).collect_vec();
        if let Some(&(largest, bytes)) = oversized.iter().max_by_key(|&(_, bytes)| bytes) {
            let (tool, kilobytes) = (self.steps.nodes[largest].subject(), bytes / 1000);
            let others = if oversized.len() > 1 {
                format!(", the largest of {} such results", oversized.len())
            } else {
                String::new()
            };
            let tokens = match kilobytes / 4 {
                thousands @ ..1000 => format!("{thousands},000"),
                thousands => format!("{:.1} million", thousands as f64 / 1e3),
            };
            let message = format!("{tool} returned {kilobytes} KB, or about {tokens} tokens{others}.");
            self.add(FindingKind::OversizedToolResult, oversized.iter().map(|&(at, _)| at), message);
        }
    }
}

/// How much text a result holds. A picture is not read as text.
pub(crate) fn text_bytes(result: &Value) -> u64 {
    let mut bytes = 0;
    each_leaf(result, |name, leaf| {
        bytes += name.len()
            + match leaf.as_str() {
                Some(text) if text.starts_with("data:") || ["data", "blob"].contains(&name) && !text.contains(' ') => 0,
                Some(text) => text.len(),
                None => 4,
            };
    });
    bytes as u64
}
