//! Why a task took more steps than a typical one.

use wakeline_model::StepKind;

use super::ledger::{Comparison, Entry, Ledger, progress};
use super::work::Work;
use super::{Cause, Factor, PortionKind};
use crate::explain::words::few;
use crate::wording::counted;

pub(super) fn ledger<'a>(work: &'a Work<'a>) -> Ledger<'a> {
    let entries = work.steps.iter().enumerate().filter_map(|(at, step)| {
        let kind = match step.kind {
            StepKind::Llm => PortionKind::Llm,
            StepKind::Tool => PortionKind::Tool,
            StepKind::Decision => PortionKind::Other,
            _ => return None,
        };
        Some(Entry { step: Some(at), kind, purpose: work.purposes[at], amount: 1.0 })
    });
    Ledger { work, entries: entries.collect() }
}

pub(super) fn causes(comparison: &Comparison) -> Vec<Cause> {
    let (iterations, typical_iterations) = comparison.sums(progress(PortionKind::Llm));
    let (tools, typical_tools) = comparison.sums(progress(PortionKind::Tool));
    let (decisions, typical_decisions) = comparison.sums(progress(PortionKind::Other));
    // Each extra iteration is expected to bring one tool call with it, or as many as a typical one does.
    let (extra, extra_tools) = (iterations - typical_iterations, tools - typical_tools);
    let expected = extra * (typical_tools / (typical_iterations - 1.0).max(1.0)).max(1.0);
    let brought = expected.clamp(extra_tools.min(0.0), extra_tools.max(0.0));
    let all_tools = || format!("{} against a typical {}", counted(tools, "call"), few(typical_tools));
    let decided = format!("{} against a typical {}", counted(decisions, "decision"), few(typical_decisions));
    let ids = |kind| comparison.this.step_ids(progress(kind));
    vec![
        comparison.extra_iterations(extra + brought),
        comparison.cause(
            Factor::MoreToolCalls,
            extra_tools - brought,
            &comparison.busiest_tool().unwrap_or_else(all_tools),
            ids(PortionKind::Tool),
        ),
        comparison.cause(Factor::Other, decisions - typical_decisions, &decided, ids(PortionKind::Other)),
    ]
}
