//! What fills each prompt, and what each tool result cost over all the calls that carried it.
//!
//! Providers count only whole prompts, so a call's tokens are shared out by the length of its parts.

use std::collections::BTreeMap;

use foldhash::HashMap;
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use wakeline_model::{Part, StepId, StepKind, Text};

use super::Unit;
use super::prompt::{PromptPlace, definition_text, parts};
use super::spend::spend;
use super::words::{named, percent};
use crate::findings::text_bytes;
use crate::wording::{counted, listed};
use crate::{Node, Rules, Trace};

const MAX_RESULTS: usize = 20;
const BYTES_PER_TOKEN: f64 = 4.0;
/// Text that would have to be denser than this leaves some of the counted tokens unexplained.
const MIN_BYTES_PER_TOKEN: f64 = 2.0;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct ContextBill {
    pub summary: String,
    /// Always true: each prompt's total is counted, and its shares are estimates.
    pub estimated: bool,
    /// One for each LLM call that reported its input, in order.
    pub prompts: Vec<PromptBill>,
    /// The dearest ones, dearest first.
    pub tool_results: Vec<CarriedResult>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct PromptBill {
    pub step_id: StepId,
    pub input_tokens: u64,
    /// Of the input.
    pub cost_usd: Option<f64>,
    /// They sum to `input_tokens`.
    pub tokens: PromptTokens,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct PromptTokens {
    pub system: f64,
    pub tool_definitions: f64,
    pub user: f64,
    pub assistant: f64,
    pub tool_results: f64,
    /// What the recorded content does not account for.
    pub unrecorded: f64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct CarriedResult {
    /// The tool call, if it has a step.
    pub step_id: Option<StepId>,
    pub tool_name: Option<Text>,
    /// Its size in one prompt.
    pub tokens: f64,
    /// The LLM calls that carried it.
    pub calls: u32,
    pub cost_usd: Option<f64>,
    pub message: String,
}

impl PromptTokens {
    fn at(&mut self, place: PromptPlace) -> &mut f64 {
        match place {
            PromptPlace::System => &mut self.system,
            PromptPlace::ToolDefinition => &mut self.tool_definitions,
            PromptPlace::User => &mut self.user,
            PromptPlace::Assistant => &mut self.assistant,
            PromptPlace::ToolResult => &mut self.tool_results,
        }
    }
}

/// One LLM call with counted input, and the tool calls since the one before it.
struct Turn<'n> {
    call: &'n Node<'n>,
    tools: Vec<&'n Node<'n>>,
    input: f64,
    usd_per_token: Option<f64>,
}

pub fn context_bill(trace: &Trace, rules: &Rules) -> ContextBill {
    let turns = turns(trace, rules);
    let has_messages = turns.iter().any(|turn| !turn.call.facts().content.input_messages.is_empty());
    let (tokens, results) = if has_messages { by_content(trace, &turns) } else { by_growth(&turns) };
    let prompts = turns.iter().zip(tokens).map(|(turn, tokens)| PromptBill {
        step_id: turn.call.step.step_id.clone(),
        input_tokens: turn.input as u64,
        cost_usd: turn.usd_per_token.map(|price| price * turn.input),
        tokens,
    });
    let prompts = prompts.collect_vec();
    let weight = |result: &CarriedResult| (result.cost_usd.unwrap_or(0.0), result.tokens * f64::from(result.calls));
    let results = results.into_iter().filter(|result| result.tokens >= 1.0);
    let results =
        results.sorted_by(|a, b| weight(b).0.total_cmp(&weight(a).0).then(weight(b).1.total_cmp(&weight(a).1)));
    let tool_results = results.take(MAX_RESULTS).map(described).collect_vec();
    ContextBill {
        summary: summary(&prompts, tool_results.first(), has_messages),
        estimated: true,
        prompts,
        tool_results,
    }
}

fn turns<'n>(trace: &'n Trace, rules: &Rules) -> Vec<Turn<'n>> {
    let (mut turns, mut tools) = (Vec::new(), Vec::new());
    for (_, node) in trace.steps.in_order() {
        match (node.step.kind, node.step.input_tokens) {
            (StepKind::Tool, _) => tools.push(node),
            (StepKind::Llm, Some(input @ 1..)) => {
                let usd_per_token = spend(&node.step, rules).map(|spend| spend.input / input as f64);
                turns.push(Turn { call: node, tools: std::mem::take(&mut tools), input: input as f64, usd_per_token });
            }
            _ => {}
        }
    }
    turns
}

fn bytes(part: &Part) -> u64 {
    match part {
        Part::Text(text) | Part::Reasoning(text) => text.len() as u64,
        Part::ToolCall(call) => call.name.len() as u64 + text_bytes(&call.arguments),
        Part::ToolResult(reply) => text_bytes(&reply.result),
        Part::Other(value) => text_bytes(value),
        Part::Media(_) => 0,
    }
}

fn by_content(trace: &Trace, turns: &[Turn]) -> (Vec<PromptTokens>, Vec<CarriedResult>) {
    let requests: HashMap<_, _> =
        trace.steps.requests.iter().filter_map(|request| Some((request.call.id.as_ref()?, request))).collect();
    let mut results = BTreeMap::new();
    let mut bill = |turn: &Turn| {
        let content = &turn.call.facts().content;
        let sizes = parts(&content.input_messages).map(|(place, part)| (place, part, bytes(part))).collect_vec();
        let definitions: usize = content.offered_tools.iter().map(|tool| definition_text(tool).len()).sum();
        let recorded = (definitions as u64 + sizes.iter().map(|(.., bytes)| bytes).sum::<u64>()) as f64;
        let is_whole = recorded >= MIN_BYTES_PER_TOKEN * turn.input;
        let per_byte = if is_whole { turn.input / recorded } else { BYTES_PER_TOKEN.recip() };
        let mut tokens = PromptTokens {
            tool_definitions: definitions as f64 * per_byte,
            unrecorded: if is_whole { 0.0 } else { turn.input - recorded * per_byte },
            ..PromptTokens::default()
        };
        let mut unclaimed = turn.tools.iter().copied();
        for (position, (place, part, bytes)) in sizes.into_iter().enumerate() {
            let size = bytes as f64 * per_byte;
            *tokens.at(place) += size;
            if place == PromptPlace::ToolResult {
                let id = if let Part::ToolResult(reply) = part { reply.call_id.as_ref() } else { None };
                let result = results.entry((id.cloned().ok_or(position), bytes)).or_insert_with(|| {
                    let request = id.and_then(|id| requests.get(id));
                    let next = unclaimed.next();
                    let step = request.and_then(|request| request.step).map(|at| &trace.nodes()[at]).or(next);
                    let result = result_of(step, size);
                    CarriedResult {
                        tool_name: result.tool_name.or(request.map(|request| request.call.name.clone())),
                        ..result
                    }
                });
                result.calls += 1;
                result.cost_usd =
                    turn.usd_per_token.map(|price| price * size + result.cost_usd.unwrap_or(0.0)).or(result.cost_usd);
            }
        }
        tokens
    };
    (turns.iter().map(&mut bill).collect(), results.into_values().collect())
}

/// With no prompts recorded, whatever a prompt gained beyond the model's last reply came from the tools between.
fn by_growth(turns: &[Turn]) -> (Vec<PromptTokens>, Vec<CarriedResult>) {
    let (mut prompts, mut results) = (Vec::new(), Vec::new());
    let continues = |a: &Turn, b: &Turn| a.input <= b.input && a.call.step.depth == b.call.step.depth;
    for conversation in turns.chunk_by(continues) {
        let mut tokens = PromptTokens { unrecorded: conversation[0].input, ..PromptTokens::default() };
        let mut later_price: Option<f64> = conversation[1..].iter().map(|turn| turn.usd_per_token).sum();
        prompts.push(tokens);
        for (index, (before, turn)) in conversation.iter().tuple_windows().enumerate() {
            let reply = (before.call.step.output_tokens.unwrap_or(0) as f64).min(turn.input - before.input);
            let gained = turn.input - before.input - reply;
            tokens.assistant += reply;
            *if turn.tools.is_empty() { &mut tokens.unrecorded } else { &mut tokens.tool_results } += gained;
            prompts.push(tokens);
            let length =
                |tool: &Node| tool.facts().tool.output_length.or(tool.result_bytes()).unwrap_or(0) as f64 + 1.0;
            let all: f64 = turn.tools.iter().map(|tool| length(tool)).sum();
            results.extend(turn.tools.iter().map(|&tool| {
                let size = gained * length(tool) / all;
                let calls = (conversation.len() - index - 1) as u32;
                CarriedResult { calls, cost_usd: later_price.map(|price| price * size), ..result_of(Some(tool), size) }
            }));
            later_price = later_price.zip(turn.usd_per_token).map(|(later, own)| later - own);
        }
    }
    (prompts, results)
}

fn result_of(tool: Option<&Node>, tokens: f64) -> CarriedResult {
    let (step_id, tool_name) = tool.map(|tool| (tool.step.step_id.clone(), tool.subject().clone())).unzip();
    CarriedResult { step_id, tool_name, tokens, ..CarriedResult::default() }
}

fn described(result: CarriedResult) -> CarriedResult {
    let tool = result.tool_name.as_deref().map_or_else(|| "a tool".into(), named);
    let cost = result.cost_usd.map(|usd| format!(", which cost about {}", Unit::Usd.show(usd))).unwrap_or_default();
    let (size, calls) = (counted(result.tokens, "token"), counted(result.calls.into(), "later call"));
    CarriedResult { message: format!("A result of {tool}, about {size}, was carried by {calls}{cost}."), ..result }
}

fn summary(prompts: &[PromptBill], dearest: Option<&CarriedResult>, has_messages: bool) -> String {
    let sum = |figure: fn(&PromptTokens) -> f64| prompts.iter().map(|prompt| figure(&prompt.tokens)).sum::<f64>();
    let input: f64 = prompts.iter().map(|prompt| prompt.input_tokens as f64).sum();
    if prompts.is_empty() {
        return "No LLM call reported its input tokens.".into();
    }
    let shares = [
        (PromptPlace::System.phrase(), sum(|tokens| tokens.system)),
        (PromptPlace::ToolDefinition.phrase(), sum(|tokens| tokens.tool_definitions)),
        (PromptPlace::User.phrase(), sum(|tokens| tokens.user)),
        (PromptPlace::Assistant.phrase(), sum(|tokens| tokens.assistant)),
        (PromptPlace::ToolResult.phrase(), sum(|tokens| tokens.tool_results)),
        ("unrecorded content", sum(|tokens| tokens.unrecorded)),
    ];
    let shares =
        shares.into_iter().filter(|(_, tokens)| *tokens >= input / 100.0).sorted_by(|a, b| b.1.total_cmp(&a.1));
    let shares = shares.map(|(what, tokens)| format!("{} {what}", percent(tokens / input))).collect_vec();
    let basis = if has_messages { "" } else { " from their growth alone" };
    format!(
        "{} read {}. By estimate{basis}, the prompts were {}.{}",
        counted(prompts.len() as f64, "LLM call"),
        counted(input, "token"),
        listed(&shares, usize::MAX),
        dearest.map(|result| format!(" {}", result.message)).unwrap_or_default(),
    )
}
