//! Why a model called a tool that does not exist.

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use wakeline_model::{StepId, StepKind, Text};

use super::prompt::{PromptPlace, definition_text, part_text, parts};
use super::words::{excerpt, named, percent};
use crate::findings::MAX_STEP_IDS;
use crate::wording::{counted, grouped, opening, times};
use crate::{Node, Trace};

const MAX_TOOLS: usize = 10;
/// On a scale from 0 to 1.
const MIN_LIKENESS: f64 = 0.3;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct InventedTools {
    pub summary: String,
    /// In the order in which they were first called.
    pub tools: Vec<InventedTool>,
    /// Over the agent's recent tasks, by the models that each used. The highest rate comes first.
    pub by_model: Vec<InvalidRate>,
    pub by_version: Vec<InvalidRate>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct InventedTool {
    pub name: Text,
    pub message: String,
    /// The tool steps, or else the LLM calls that asked for it.
    pub step_ids: Vec<StepId>,
    /// The tools of the call that first asked for it. Empty if the offer was not recorded.
    pub offered: Vec<Text>,
    /// The real tool whose name is most like it, if any is.
    pub nearest: Option<Text>,
    /// Null if nothing that the model had been shown has the name.
    pub first_seen: Option<FirstSeen>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct FirstSeen {
    /// The first LLM call whose prompt has the name.
    pub step_id: StepId,
    pub place: PromptPlace,
    pub excerpt: String,
}

/// How often some tasks make invalid tool calls: to unknown tools, or with arguments that break a schema.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct InvalidRate {
    pub label: Text,
    pub invalid_calls: f64,
    pub checked_calls: f64,
    pub rate: f64,
    /// Lists the tasks that made one.
    pub filter: String,
}

pub fn invented_tools(
    trace: &Trace,
    mut by_model: Vec<InvalidRate>,
    mut by_version: Vec<InvalidRate>,
) -> InventedTools {
    let unknown = trace.steps.invalid_calls.iter().filter(|call| !call.breaks_schema());
    let unknown = unknown.sorted_by_key(|call| trace.nodes()[call.step].step.started_at).collect_vec();
    let names = unknown.iter().map(|call| &call.tool).unique().take(MAX_TOOLS);
    let steps_of = |name: &Text| unknown.iter().filter(|call| call.tool == *name).map(|call| call.step).collect_vec();
    let tools = names.map(|name| investigate(trace, name, &steps_of(name))).collect_vec();
    for rates in [&mut by_model, &mut by_version] {
        rates.sort_by(|a, b| b.rate.total_cmp(&a.rate));
    }
    let summary = match tools.first() {
        Some(first) => {
            let others = Some(tools.len() - 1).filter(|others| *others > 0);
            let others =
                others.map(|others| format!("It called {} too.", counted(others as f64, "other unknown tool")));
            let rates = [contrast("model", &by_model), contrast("version", &by_version)];
            [Some(first.message.clone()), others].into_iter().chain(rates).flatten().join(" ")
        }
        None if trace.task().checked_tool_calls == 0 => "This task has no tool call that could be checked.".into(),
        None => "Nothing unusual: every tool that this task called exists.".into(),
    };
    InventedTools { summary, tools, by_model, by_version }
}

fn investigate(trace: &Trace, name: &Text, steps: &[usize]) -> InventedTool {
    let nodes = trace.nodes();
    let called_at = nodes[steps[0]].step.started_at;
    let earlier =
        trace.steps.of_kind(StepKind::Llm).map(|(_, node)| node).take_while(|node| node.step.started_at <= called_at);
    let earlier = earlier.collect_vec();
    let request = trace.steps.requests.iter().find(|request| request.call.name == *name);
    let asker = request.map(|request| &nodes[request.asked_by]).or(earlier.last().copied());
    let offered =
        asker.iter().flat_map(|asker| &asker.facts().content.offered_tools).map(|tool| tool.name.clone()).collect_vec();

    let working = trace.steps.of_kind(StepKind::Tool).filter(|(_, node)| node.step.invalid == Some(false));
    let real = if offered.is_empty() {
        working.map(|(_, node)| node.subject()).collect_vec()
    } else {
        offered.iter().collect()
    };
    let scored = real.into_iter().filter(|real| *real != name).map(|real| (likeness(name, real), real));
    let nearest = scored
        .filter(|(score, _)| *score >= MIN_LIKENESS)
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map(|(_, real)| real.clone());
    let first_seen = earlier.iter().find_map(|node| sighting(node, name));

    let offer = match offered.len() {
        0 if trace.lost_content() => "which it did not have".into(),
        _ if offered.contains(name) => "which it was offered, and was told that there is no such tool".into(),
        0 => "and was told that there is no such tool".into(),
        tools => format!("which was not among the {} that it was offered", counted(tools as f64, "tool")),
    };
    let likely = nearest.as_ref().map(|real| format!(" The nearest real name is {}.", named(real))).unwrap_or_default();
    let source = match &first_seen {
        Some(seen) => format!("The name first appeared in {}: “{}”.", seen.place.phrase(), seen.excerpt),
        None if asker.is_some_and(|asker| !asker.facts().content.input_messages.is_empty()) => {
            "Nothing in its prompt has that name, so the model made it up.".into()
        }
        None if trace.lost_content() => "Its prompt is no longer kept, so the source of the name is unknown.".into(),
        None => "Its prompt was not recorded, so the source of the name is unknown.".into(),
    };
    InventedTool {
        name: name.clone(),
        message: format!("The model called {} {}, {offer}.{likely} {source}", named(name), times(steps.len())),
        step_ids: steps.iter().dedup().take(MAX_STEP_IDS).map(|&at| nodes[at].step.step_id.clone()).collect(),
        offered,
        nearest,
        first_seen,
    }
}

/// By pairs of letters, so that `search_web` is like `webSearch`.
fn likeness(a: &str, b: &str) -> f64 {
    let [a, b] = [a, b].map(|name| opening(name, 100).to_lowercase().replace(|c: char| !c.is_alphanumeric(), ""));
    strsim::sorensen_dice(&a, &b)
}

fn sighting(node: &Node, name: &str) -> Option<FirstSeen> {
    let content = &node.facts().content;
    let definitions = content.offered_tools.iter().map(|tool| (PromptPlace::ToolDefinition, definition_text(tool)));
    let is_name_letter = |c: char| c.is_ascii_alphanumeric() || c == '_';
    let said = parts(&content.input_messages);
    definitions.chain(said.map(|(place, part)| (place, part_text(part)))).find_map(|(place, text)| {
        let stands_alone =
            |&at: &usize| !text[..at].ends_with(is_name_letter) && !text[at + name.len()..].starts_with(is_name_letter);
        let at = text.match_indices(name).map(|(at, _)| at).find(stands_alone)?;
        Some(FirstSeen { step_id: node.step.step_id.clone(), place, excerpt: excerpt(&text, at) })
    })
}

fn contrast(field: &str, rates: &[InvalidRate]) -> Option<String> {
    let shown = |rate: &InvalidRate| {
        format!(
            "{} ({} of {}) with {field} {}",
            percent(rate.rate),
            grouped(rate.invalid_calls),
            grouped(rate.checked_calls),
            named(&rate.label)
        )
    };
    match rates {
        [] => None,
        [only] => Some(format!("This agent's tool calls are invalid at a rate of {}.", shown(only))),
        [highest, .., lowest] => Some(format!("Invalid tool calls run from {} to {}.", shown(lowest), shown(highest))),
    }
}
