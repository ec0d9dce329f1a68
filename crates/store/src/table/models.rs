//! Each task's use of each model, so that cost by model need not read every step.

use std::collections::BTreeMap;

use wakeline_model::{Step, StepKind, Text};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ModelUsage {
    /// Absent for calls that named no model.
    pub model: Option<Text>,
    pub calls: u32,
    pub input_tokens: Option<u64>,
    pub output_tokens: Option<u64>,
    pub cost_usd: Option<f64>,
    pub unpriced_calls: u32,
}

super::columns! {
    /// A column of the rollup of `steps` by task and model.
    pub ModelColumn of ModelUsage {
        Model: model,
        Calls: calls,
        InputTokens: input_tokens,
        OutputTokens: output_tokens,
        CostUsd: cost_usd,
        UnpricedCalls: unpriced_calls,
    }
}

impl ModelUsage {
    pub(crate) fn of(steps: &[Step]) -> Vec<Self> {
        fn add<T: Copy>(sum: &mut Option<T>, value: Option<T>, plus: fn(T, T) -> T) {
            *sum = sum.iter().copied().chain(value).reduce(plus);
        }

        let mut by_model: BTreeMap<&Option<Text>, Self> = BTreeMap::new();
        for step in steps {
            let is_call = matches!(step.kind, StepKind::Llm | StepKind::Embedding);
            if is_call || step.input_tokens.or(step.output_tokens).is_some() {
                let usage = by_model
                    .entry(&step.model)
                    .or_insert_with(|| Self { model: step.model.clone(), ..Self::default() });
                usage.calls += u32::from(is_call);
                usage.unpriced_calls += u32::from(step.unpriced);
                add(&mut usage.input_tokens, step.input_tokens, u64::saturating_add);
                add(&mut usage.output_tokens, step.output_tokens, u64::saturating_add);
                add(&mut usage.cost_usd, step.cost_usd, std::ops::Add::add);
            }
        }
        by_model.into_values().collect()
    }
}
