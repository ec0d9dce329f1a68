//! Why a task took longer than a typical one.

use std::collections::BTreeMap;

use wakeline_model::{Step, StepKind};

use super::ledger::{Comparison, Ledger, ids, largest_first, progress, subject};
use super::work::Purpose;
use super::{Cause, Factor, PortionKind};
use crate::explain::Moments;
use crate::explain::words::{few, named};
use crate::wording::{counted, duration};

pub(super) fn causes(comparison: &Comparison) -> Vec<Cause> {
    let stretch = comparison.stretch();
    let (llm, typical_llm) = comparison.sums(progress(PortionKind::Llm));
    let (tools, typical_tools) = comparison.sums(progress(PortionKind::Tool));
    let (calls, typical_calls) = comparison.both(|ledger| ledger.steps(progress(PortionKind::Tool)).len() as f64);
    let more_calls = (calls - typical_calls * stretch) * typical_tools / typical_calls.max(f64::MIN_POSITIVE);
    let calls_detail =
        format!("{} on the critical path against a typical {}", counted(calls, "call"), few(typical_calls));
    let tool_ids = comparison.this.step_ids(progress(PortionKind::Tool));
    vec![
        comparison.extra_iterations((stretch - 1.0) * (typical_llm + typical_tools)),
        comparison.cause(Factor::MoreToolCalls, more_calls, &calls_detail, tool_ids),
        slow_llm(comparison, llm - stretch * typical_llm),
        slow_steps(comparison, PortionKind::Tool, Factor::SlowTool, tools - stretch * typical_tools - more_calls),
        slow_steps(comparison, PortionKind::Other, Factor::Other, difference(comparison, PortionKind::Other)),
        waiting(comparison),
    ]
}

fn difference(comparison: &Comparison, kind: PortionKind) -> f64 {
    let (amount, typical) = comparison.sums(progress(kind));
    amount - typical
}

fn slow_llm(comparison: &Comparison, amount: f64) -> Cause {
    let per_call = |figure: fn(&Step) -> Option<f64>| {
        comparison.both(|ledger: &Ledger| {
            let calls = ledger.work.calls_for(Purpose::Progress, StepKind::Llm);
            calls.filter_map(figure).collect::<Moments>().mean().unwrap_or(0.0)
        })
    };
    let (each, typical) = per_call(|step| step.duration_ms);
    let (output, typical_output) = per_call(|step| step.output_tokens.map(|tokens| tokens as f64));
    let steps = comparison.this.steps(progress(PortionKind::Llm));
    let mut detail = format!("they took {} each against a typical {}", duration(each), duration(typical));
    if output > 1.5 * typical_output && typical_output > 0.0 {
        detail += &format!(", and wrote {} each against {}", counted(output, "token"), few(typical_output));
    } else if let [(slowest, time), _, ..] = steps[..]
        && time > 2.0 * each
    {
        detail += &format!(", and one call of {} took {}", named(subject(slowest)), duration(time));
    }
    comparison.cause(Factor::SlowLlm, amount, &detail, ids(steps.into_iter().map(|(step, _)| step)))
}

/// Names the tool or other step that exceeds its typical time by most.
fn slow_steps(comparison: &Comparison, kind: PortionKind, factor: Factor, amount: f64) -> Cause {
    let steps = comparison.this.steps(progress(kind));
    let typical_steps = comparison.typical.iter().flat_map(|ledger| ledger.work.steps);
    let mut typical = BTreeMap::<_, Vec<f64>>::new();
    for step in typical_steps {
        typical.entry((step.kind, subject(step))).or_default().extend(step.duration_ms);
    }
    let typical: BTreeMap<_, f64> =
        typical.into_iter().filter_map(|(key, times)| Some((key, Moments::from_iter(times).mean()?))).collect();
    let excesses = steps.iter().map(|&(step, time)| {
        let key = (step.kind, subject(step));
        (key, time - typical.get(&key).copied().unwrap_or(0.0))
    });
    let worst = largest_first(excesses).first().map(|(key, _)| *key).filter(|_| amount > 0.0);
    let own = || steps.iter().filter(|(step, _)| Some((step.kind, subject(step))) == worst);
    let detail = worst.map(|key| {
        let (time, calls) = (own().map(|(_, time)| time).sum(), own().count() as f64);
        let usually = typical.get(&key).map(|&each| format!(", against a typical {} a call", duration(each)));
        format!("{} took {} in {}{}", named(key.1), duration(time), counted(calls, "call"), usually.unwrap_or_default())
    });
    comparison.cause(factor, amount, &detail.unwrap_or_default(), ids(own().map(|(step, _)| *step)))
}

fn waiting(comparison: &Comparison) -> Cause {
    let (ledger, select) = (&comparison.this, progress(PortionKind::Waiting));
    let longest = ledger.entries.iter().filter(|entry| select(entry)).max_by(|a, b| a.amount.total_cmp(&b.amount));
    let detail = longest.map(|gap| {
        let place = gap.step.map(|at| &ledger.work.steps[at]).map(|step| match step.kind {
            StepKind::Llm | StepKind::Tool => format!(" before a call of {}", named(subject(step))),
            _ => format!(" around {}", named(&step.name)),
        });
        format!("the longest gap, {}, came{}", duration(gap.amount), place.unwrap_or_else(|| " at the end".into()))
    });
    let amount = difference(comparison, PortionKind::Waiting);
    comparison.cause(
        Factor::Waiting,
        amount,
        &detail.filter(|_| amount > 0.0).unwrap_or_default(),
        ledger.step_ids(select),
    )
}
