//! A task's running totals, and its budget. They are kept whether or not the task is sampled.

use std::collections::BTreeSet;
use std::time::Duration;

use opentelemetry::trace::TraceId;
use serde::{Serialize, Serializer};

use crate::record::{Kind, Record};

const MAX_ERRORS: usize = 1000;

/// The providers' words for a reply that ended by itself. Those for a limit or a filter are many more, and keep coming.
const NATURAL_ENDS: [&str; 9] =
    ["stop", "end_turn", "stop_sequence", "complete", "eos", "tool_call", "tool_calls", "tool_use", "function_call"];

/// The totals of the calls and decisions that a task and its sub-agents have ended so far.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Summary {
    /// The task's id, in hex.
    pub trace_id: String,
    /// LLM calls, tool calls and decisions.
    pub total_steps: u64,
    /// The sum of their durations, which for parallel steps is more than the task took. In JSON, seconds.
    #[serde(serialize_with = "seconds")]
    pub total_duration: Duration,
    /// The sum of the costs that were stated, in US dollars.
    pub total_cost: f64,
    /// Input and output.
    pub total_tokens: u64,
    /// The names of the tools that were called.
    pub tools_used: BTreeSet<String>,
    /// The messages of the first thousand failed steps.
    pub errors: Vec<String>,
}

fn seconds<S: Serializer>(duration: &Duration, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_f64(duration.as_secs_f64())
}

/// What one task may spend. The SDK only keeps count; to stop, the agent asks [`Scope::is_over_budget`].
///
/// ```
/// # use wakeline_sdk::Budget;
/// let budget = Budget { usd: Some(0.50), tokens: Some(200_000) };
/// ```
///
/// [`Scope::is_over_budget`]: crate::Scope::is_over_budget
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Budget {
    /// The SDK has no prices, so this counts only what is stated with [`Step::cost_usd`](crate::Step::cost_usd).
    pub usd: Option<f64>,
    /// Input and output.
    pub tokens: Option<u64>,
}

#[derive(Debug, Default)]
pub(crate) struct Ledger {
    pub budget: Budget,
    /// The latest LLM call gave a finish reason that is no natural end.
    pub may_be_cut_off: bool,
    totals: Summary,
}

impl Ledger {
    pub(crate) fn new(budget: Budget) -> Self {
        Self { budget, ..Self::default() }
    }

    /// Adds a step that has ended, and gives its number.
    pub(crate) fn add(&mut self, step: &Record) -> u64 {
        let totals = &mut self.totals;
        let tokens = step.usage.map_or(0, |usage| usage.input.saturating_add(usage.output));
        totals.total_steps += 1;
        totals.total_duration = totals.total_duration.saturating_add(step.duration.unwrap_or_default());
        totals.total_cost += step.cost_usd.unwrap_or_default();
        totals.total_tokens = totals.total_tokens.saturating_add(tokens);
        if step.kind == Kind::Tool && !totals.tools_used.contains(&step.name) {
            totals.tools_used.insert(step.name.clone());
        }
        if let Some(failure) = step.failure.as_ref().filter(|_| totals.errors.len() < MAX_ERRORS) {
            totals.errors.push(failure.message.clone());
        }
        if step.kind == Kind::Llm {
            let is_natural = |reason: &str| NATURAL_ENDS.iter().any(|word| reason.eq_ignore_ascii_case(word));
            self.may_be_cut_off = step.finish_reason.as_deref().is_some_and(|reason| !is_natural(reason));
        }
        totals.total_steps
    }

    pub(crate) fn summary(&self, id: TraceId) -> Summary {
        Summary { trace_id: id.to_string(), ..self.totals.clone() }
    }

    pub(crate) fn budget_left(&self) -> Budget {
        // Ten calls of $0.10 add up to a hair under $1, and must still use up a budget of $1.
        const ROUNDING: f64 = 1e-10;
        let usd = self.budget.usd.map(|limit| limit - self.totals.total_cost);
        Budget {
            usd: usd.map(|left| if left < ROUNDING { 0.0 } else { left }),
            tokens: self.budget.tokens.map(|limit| limit.saturating_sub(self.totals.total_tokens)),
        }
    }

    pub(crate) fn is_over_budget(&self) -> bool {
        let left = self.budget_left();
        left.usd == Some(0.0) || left.tokens == Some(0)
    }
}
