//! Why a task cost more than a typical one.

use itertools::Itertools;
use wakeline_model::{Step, StepKind};

use super::ledger::{Comparison, Entry, Ledger, ids, largest_first, progress, subject};
use super::work::{Purpose, Work};
use super::{Cause, Factor, PortionKind};
use crate::Rules;
use crate::explain::spend::spend;
use crate::explain::words::{few, named, percent};
use crate::wording::counted;

pub(super) fn ledger<'a>(work: &'a Work<'a>, rules: &Rules) -> Ledger<'a> {
    let mut entries = Vec::new();
    for (at, step) in work.steps.iter().enumerate() {
        let entry = |kind, amount| Entry { step: Some(at), kind, purpose: work.purposes[at], amount };
        match (step.kind, spend(step, rules)) {
            (StepKind::Tool, _) => entries.extend(step.cost_usd.map(|cost| entry(PortionKind::Tool, cost))),
            (StepKind::Embedding | StepKind::Retrieval, _) => {
                entries.extend(step.cost_usd.map(|cost| entry(PortionKind::Other, cost)));
            }
            (_, Some(spend)) => {
                entries.extend([entry(PortionKind::Input, spend.input), entry(PortionKind::Output, spend.output)])
            }
            (_, None) => entries.extend(step.cost_usd.map(|cost| entry(PortionKind::Llm, cost))),
        }
    }
    Ledger { work, entries }
}

/// The calls that moved a task forward and have both tokens and a cost, in order.
fn priced_calls<'a>(ledger: &Ledger<'a>) -> Vec<&'a Step> {
    ledger
        .steps(progress(PortionKind::Input))
        .into_iter()
        .map(|(step, _)| step)
        .sorted_by_key(|step| step.started_at)
        .collect()
}

fn tokens(count: Option<u64>) -> f64 {
    count.unwrap_or(0) as f64
}

/// A figure of a typical task, and of this one.
type Pair = [f64; 2];

fn ratio(numerators: Pair, denominators: Pair) -> Pair {
    let [typical, this] = [0, 1].map(|side| (denominators[side] > 0.0).then(|| numerators[side] / denominators[side]));
    [typical.or(this).unwrap_or(0.0), this.or(typical).unwrap_or(0.0)]
}

pub(super) fn causes(comparison: &Comparison, rules: &Rules) -> Vec<Cause> {
    let pair = |(this, typical): (f64, f64)| [typical, this];
    let total = |figure: &dyn Fn(&Step) -> f64| {
        pair(comparison.both(|ledger| priced_calls(ledger).into_iter().map(figure).sum()))
    };
    let calls = total(&|_| 1.0);
    let (input, output) = (total(&|step| tokens(step.input_tokens)), total(&|step| tokens(step.output_tokens)));
    let uncached = total(&|step| spend(step, rules).map_or(0.0, |spend| spend.uncached_input));
    let input_price = ratio(uncached, input);
    let output_price = ratio(pair(comparison.sums(progress(PortionKind::Output))), output);
    let discount = ratio(pair(comparison.sums(progress(PortionKind::Input))), uncached);

    // What a typical task would read and write in its own number of calls, and in this task's.
    let stretch = ratio(calls, [calls[0]; 2]);
    let expected_input = [input[0], expected_input(comparison, calls, input[0])];
    let expected_output = stretch.map(|stretch| stretch * output[0]);
    let (context, length) = (ratio(input, expected_input), ratio(output, expected_output));
    let [by_calls, by_context, by_length, by_cache, by_model] = shares(|[calls, c, l, cache, model]| {
        expected_input[calls] * context[c] * input_price[model] * discount[cache]
            + expected_output[calls] * length[l] * output_price[model]
    });

    let hits = ratio(total(&|step| tokens(step.cache_read_tokens)), input);
    let cache_detail =
        format!("{} of its input came from the cache, against a typical {}", percent(hits[1]), percent(hits[0]));
    let each = ratio(output, calls);
    let length_detail = format!("{} a call against a typical {}", counted(each[1], "token"), few(each[0]));
    let (unsplit, typical_unsplit) = comparison.sums(progress(PortionKind::Llm));
    let by_unsplit_calls = if typical_unsplit > 0.0 { (comparison.stretch() - 1.0) * typical_unsplit } else { 0.0 };
    let by_price = by_model + unsplit - typical_unsplit - by_unsplit_calls;
    let step_ids = |kind| comparison.this.step_ids(progress(kind));
    vec![
        comparison.extra_iterations(by_calls + by_unsplit_calls),
        context_growth(comparison, by_context, [expected_input[1], input[1]].map(|input| input / calls[1].max(1.0))),
        comparison.cause(Factor::LongerOutput, by_length, &length_detail, step_ids(PortionKind::Output)),
        comparison.cause(Factor::LostCacheHits, by_cache, &cache_detail, step_ids(PortionKind::Input)),
        dearer_model(comparison, by_price),
        paid_steps(comparison),
    ]
}

/// Each call resends the history, so a task that merely runs longer reads more than in proportion.
fn expected_input(comparison: &Comparison, calls: Pair, typical_input: f64) -> f64 {
    let first = comparison.both(|ledger| priced_calls(ledger).first().map_or(0.0, |call| tokens(call.input_tokens))).1;
    let resends = |calls: f64| calls * (calls - 1.0) / 2.0;
    let typical_resends = comparison.both(|ledger| resends(priced_calls(ledger).len() as f64)).1;
    let growth =
        if typical_resends > 0.0 { (typical_input - calls[0] * first).max(0.0) / typical_resends } else { 0.0 };
    let [typical, this] = [calls[0] * first + growth * typical_resends, calls[1] * first + growth * resends(calls[1])];
    if typical > 0.0 { typical_input * this / typical } else { 0.0 }
}

/// The factors of a cost multiply, so each gets the mean of what it adds over every order in which they
/// could be changed from typical (0) to actual (1). These Shapley values sum to the whole difference.
fn shares<const N: usize>(cost: impl Fn([usize; N]) -> f64) -> [f64; N] {
    let cost_with = |changed: usize| cost(std::array::from_fn(|factor| changed >> factor & 1));
    let orders = |factors: usize| (1..=factors).product::<usize>() as f64;
    std::array::from_fn(|factor| {
        let without = (0..1_usize << N).filter(|changed| changed >> factor & 1 == 0);
        let added = without.map(|changed| {
            let before = changed.count_ones() as usize;
            orders(before) * orders(N - 1 - before) * (cost_with(changed | 1 << factor) - cost_with(changed))
        });
        added.sum::<f64>() / orders(N)
    })
}

fn context_growth(comparison: &Comparison, amount: f64, [expected, each]: Pair) -> Cause {
    let mut detail = format!(
        "prompts averaged {}, where a typical task of this length has {}",
        counted(each, "token"),
        few(expected)
    );
    let calls = priced_calls(&comparison.this);
    let growth = |(before, after): &(&&Step, &&Step)| tokens(after.input_tokens) - tokens(before.input_tokens);
    let jump = calls.iter().tuple_windows().max_by(|a, b| growth(a).total_cmp(&growth(b)));
    let mut steps = Vec::new();
    if let Some(jump @ (before, after)) = jump.filter(|jump| amount > 0.0 && growth(jump) > (each - expected) / 2.0) {
        let is_between = |step: &&Step| (before.started_at..=after.started_at).contains(&step.started_at);
        steps.extend(comparison.this.work.calls_for(Purpose::Progress, StepKind::Tool).filter(is_between));
        let place = match steps.iter().map(|step| subject(step)).all_equal_value() {
            Ok(tool) => format!("after {}", named(tool)),
            Err(_) => "in one step".into(),
        };
        detail += &format!("; they grew by {} {place}", counted(growth(&jump), "token"));
        steps.push(after);
    } else {
        steps.extend(comparison.this.steps(progress(PortionKind::Input)).into_iter().map(|(step, _)| step));
    }
    comparison.cause(Factor::ContextGrowth, amount, &detail, ids(steps))
}

fn dearer_model(comparison: &Comparison, amount: f64) -> Cause {
    let is_llm = |entry: &Entry| !matches!(entry.kind, PortionKind::Tool | PortionKind::Other);
    let steps = comparison.this.steps(is_llm);
    let model = largest_first(steps.iter().map(|&(step, cost)| (subject(step), cost))).first().map(|(model, _)| *model);
    let typical_calls = comparison.typical.iter().flat_map(|ledger| ledger.steps(is_llm));
    let typical = largest_first(typical_calls.map(|(step, _)| (subject(step), 1.0)));
    let other = typical.iter().map(|(name, _)| *name).find(|name| Some(*name) != model);
    let detail = match (model, other) {
        (Some(model), Some(other)) if typical[0].0 == other => {
            format!("it used {} where tasks of typical cost mostly use {}", named(model), named(other))
        }
        (Some(model), Some(other)) => {
            format!("it used {} where some tasks of typical cost use {}", named(model), named(other))
        }
        (Some(model), None) => {
            format!("its calls of {} were billed at another rate than those of typical tasks", named(model))
        }
        (None, _) => String::new(),
    };
    let calls = steps.iter().map(|(step, _)| *step).filter(|step| Some(subject(step)) == model);
    comparison.cause(Factor::DearerModel, amount, &detail, ids(calls))
}

fn paid_steps(comparison: &Comparison) -> Cause {
    let select = |entry: &Entry| progress(PortionKind::Tool)(entry) || progress(PortionKind::Other)(entry);
    let (amount, typical) = comparison.sums(select);
    let dearest = largest_first(comparison.this.steps(select).into_iter().map(|(step, cost)| (subject(step), cost)));
    let detail = dearest.first().map(|&(name, cost)| format!("{} cost {}", named(name), comparison.unit.show(cost)));
    comparison.cause(Factor::ToolCost, amount - typical, &detail.unwrap_or_default(), comparison.this.step_ids(select))
}
