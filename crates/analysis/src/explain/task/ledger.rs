//! A task's time, steps or cost as amounts booked to its steps, and the comparison of such books.

use std::collections::BTreeMap;

use itertools::Itertools;
use wakeline_model::{Step, StepId, StepKind};

use super::work::{Purpose, Work};
use super::{Cause, Factor, Portion, PortionKind};
use crate::explain::Unit;
use crate::explain::words::{few, named};
use crate::wording::counted;

const MAX_STEP_IDS: usize = 50;

#[derive(Clone, Copy, Debug)]
pub(super) struct Entry {
    /// The position of the step.
    pub(super) step: Option<usize>,
    pub(super) kind: PortionKind,
    pub(super) purpose: Purpose,
    pub(super) amount: f64,
}

/// Its entries sum to the task's figure.
pub(super) struct Ledger<'a> {
    pub(super) work: &'a Work<'a>,
    pub(super) entries: Vec<Entry>,
}

/// Selects the entries of one kind that moved the task forward.
pub(super) fn progress(kind: PortionKind) -> impl Fn(&Entry) -> bool + Copy {
    move |entry| entry.purpose == Purpose::Progress && entry.kind == kind
}

impl<'a> Ledger<'a> {
    pub(super) fn sum(&self, select: impl Fn(&Entry) -> bool) -> f64 {
        self.entries.iter().filter(|entry| select(entry)).fold(0.0, |sum, entry| sum + entry.amount)
    }

    /// The steps of some entries with their amounts, largest first.
    pub(super) fn steps(&self, select: impl Fn(&Entry) -> bool) -> Vec<(&'a Step, f64)> {
        let amounts =
            self.entries.iter().filter(|entry| select(entry)).filter_map(|entry| Some((entry.step?, entry.amount)));
        largest_first(amounts).into_iter().map(|(at, amount)| (&self.work.steps[at], amount)).collect()
    }

    pub(super) fn step_ids(&self, select: impl Fn(&Entry) -> bool) -> Vec<StepId> {
        ids(self.steps(select).into_iter().map(|(step, _)| step))
    }
}

pub(super) fn ids<'a>(steps: impl IntoIterator<Item = &'a Step>) -> Vec<StepId> {
    steps.into_iter().take(MAX_STEP_IDS).map(|step| step.step_id.clone()).collect()
}

/// Adds up the amounts of each key. Ties stay in the order of their keys.
pub(super) fn largest_first<K: Ord>(amounts: impl IntoIterator<Item = (K, f64)>) -> Vec<(K, f64)> {
    let mut sums = BTreeMap::new();
    for (key, amount) in amounts {
        *sums.entry(key).or_insert(0.0) += amount;
    }
    sums.into_iter().sorted_by(|a, b| b.1.total_cmp(&a.1)).collect()
}

/// The tool's name for a tool, the model for an LLM call, and else the step's own name.
pub(super) fn subject(step: &Step) -> &str {
    step.tool_name.as_ref().or(step.model.as_ref()).unwrap_or(&step.name)
}

pub(super) struct Comparison<'a> {
    pub(super) unit: Unit,
    pub(super) this: Ledger<'a>,
    pub(super) typical: Vec<Ledger<'a>>,
}

impl Comparison<'_> {
    /// A figure of this task, and its mean over the typical ones.
    pub(super) fn both(&self, figure: impl Fn(&Ledger) -> f64) -> (f64, f64) {
        (figure(&self.this), self.typical.iter().map(&figure).sum::<f64>() / self.typical.len().max(1) as f64)
    }

    pub(super) fn sums(&self, select: impl Fn(&Entry) -> bool + Copy) -> (f64, f64) {
        self.both(|ledger| ledger.sum(select))
    }

    /// How many times the typical number of iterations it took.
    pub(super) fn stretch(&self) -> f64 {
        let (iterations, typical) = self.both(|ledger| ledger.work.iterations());
        if iterations > 0.0 && typical > 0.0 { iterations / typical } else { 1.0 }
    }

    pub(super) fn parts(&self, with_typical: bool) -> Vec<Portion> {
        let kind_of = |entry: &Entry| if entry.purpose == Purpose::Retry { PortionKind::Retries } else { entry.kind };
        let kinds = largest_first(self.this.entries.iter().map(|entry| (kind_of(entry), entry.amount)));
        let portion = |(kind, amount)| Portion {
            kind,
            amount,
            typical: with_typical.then(|| self.sums(|entry| kind_of(entry) == kind).1),
            step_ids: self.this.step_ids(|entry| kind_of(entry) == kind),
        };
        kinds.into_iter().filter(|(_, amount)| *amount > 0.0).map(portion).collect()
    }

    pub(super) fn cause(&self, kind: Factor, amount: f64, detail: &str, step_ids: Vec<StepId>) -> Cause {
        let (more, less) = match kind {
            Factor::ExtraIterations => ("Extra iterations", "Fewer iterations"),
            Factor::Loops => ("Looping", "Less looping"),
            Factor::Retries => ("Retries", "Fewer retries"),
            Factor::MoreToolCalls => ("More tool calls", "Fewer tool calls"),
            Factor::SlowLlm => ("Slower LLM calls", "Faster LLM calls"),
            Factor::SlowTool => ("Slower tools", "Faster tools"),
            Factor::Waiting => ("Untraced waiting", "Less waiting"),
            Factor::ContextGrowth => ("A larger context", "A smaller context"),
            Factor::LostCacheHits => ("Lost cache hits", "More cache hits"),
            Factor::LongerOutput => ("Longer output", "Shorter output"),
            Factor::DearerModel => ("A dearer model", "A cheaper model"),
            Factor::ToolCost => ("Paid tools and other steps", "Cheaper tools"),
            Factor::Other => ("Other steps", "Other steps"),
        };
        let (title, effect) = if amount < 0.0 { (less, "saved") } else { (more, "added") };
        let colon = if detail.is_empty() { "" } else { ": " };
        let message = format!("{title} {effect} {}{colon}{detail}.", self.unit.show(amount.abs()));
        Cause { kind, amount, message, step_ids }
    }

    pub(super) fn extra_iterations(&self, amount: f64) -> Cause {
        let (work, (iterations, typical)) = (self.this.work, self.both(|ledger| ledger.work.iterations()));
        let aside = if iterations < work.task.llm_calls.into() { ", not counting retries and loops," } else { "" };
        let mut detail = format!("{}{aside} against a typical {}", counted(iterations, "LLM call"), few(typical));
        if let Some(busiest) = self.busiest_tool().filter(|_| amount > 0.0) {
            detail = format!("{detail}, with {busiest}");
        }
        let extra = work.calls_for(Purpose::Progress, StepKind::Llm).skip(typical.round() as usize);
        self.cause(Factor::ExtraIterations, amount, &detail, ids(extra))
    }

    /// Names the tool whose calls exceed the typical number most, if any does by two.
    pub(super) fn busiest_tool(&self) -> Option<String> {
        fn calls<'a>(ledger: &Ledger<'a>, weight: f64) -> impl Iterator<Item = (&'a str, f64)> + use<'a> {
            ledger.work.calls_for(Purpose::Progress, StepKind::Tool).map(move |step| (subject(step), weight))
        }
        let typical = self.typical.iter().flat_map(|ledger| calls(ledger, -1.0 / self.typical.len() as f64));
        let (tool, excess) = *largest_first(calls(&self.this, 1.0).chain(typical)).first()?;
        let count = calls(&self.this, 1.0).filter(|(name, _)| *name == tool).count() as f64;
        (excess >= 2.0)
            .then(|| format!("{} of {} against {}", counted(count, "call"), named(tool), few((count - excess).abs())))
    }

    /// What retries and loops took, beyond what they take in a typical task.
    pub(super) fn waste(&self) -> Vec<Cause> {
        let cause = |(purpose, kind)| {
            let select = move |entry: &Entry| entry.purpose == purpose;
            let (amount, typical) = self.sums(select);
            let work = self.this.work;
            let tools = work.calls_for(purpose, StepKind::Tool);
            let failed_llm_calls = work.calls_for(purpose, StepKind::Llm).filter(|step| step.error.is_some());
            let wasted = tools.chain(failed_llm_calls).collect_vec();
            let detail = largest_first(wasted.iter().map(|step| (subject(step), 1.0))).first().map(|&(name, count)| {
                let error = wasted.iter().filter(|step| subject(step) == name).find_map(|step| step.error.as_deref());
                match error.filter(|_| purpose == Purpose::Retry) {
                    Some(error) => {
                        let first = if count > 1.0 { ", the first" } else { "" };
                        format!("{} of {} failed{first} with {}", counted(count, "attempt"), named(name), named(error))
                    }
                    None => format!("{} of {} brought nothing new", counted(count, "repeated call"), named(name)),
                }
            });
            let step_ids = ids(wasted
                .into_iter()
                .chain(self.this.steps(select).into_iter().map(|(step, _)| step))
                .unique_by(|step| &step.step_id));
            self.cause(kind, amount - typical, &detail.unwrap_or_default(), step_ids)
        };
        [(Purpose::Retry, Factor::Retries), (Purpose::Loop, Factor::Loops)].map(cause).into()
    }
}
