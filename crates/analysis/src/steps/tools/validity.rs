//! Finds tool calls that could never have worked: no such tool, or arguments that break its schema.

use std::sync::{Arc, LazyLock};

use jsonschema::{PatternOptions, Validator};
use quick_cache::sync::Cache;
use wakeline_model::{REDACTION_MARK, StepKind, StepNote, Text, Value};

use crate::Node;
use crate::steps::Steps;
use crate::values::{fingerprint, structured};
use crate::wording::{one_line, opening};

const REMEMBERED_SCHEMAS: usize = 1024;
/// A schema with more values than this, once its references are written out, is not checked.
const MAX_SCHEMA_VALUES: usize = 10_000;
const BREAKS_SCHEMA: &str = " with arguments that break its schema";

#[derive(Debug)]
pub(crate) struct InvalidCall {
    /// The tool step, or else the LLM call that asked for it.
    pub step: usize,
    pub tool: Text,
    /// Completes a sentence that begins "The model called TOOL".
    pub fault: String,
}

impl InvalidCall {
    /// Otherwise the tool does not exist.
    pub(crate) fn breaks_schema(&self) -> bool {
        self.fault.starts_with(BREAKS_SCHEMA)
    }
}

pub(super) fn judge(steps: &mut Steps) {
    let mut invalid = Vec::new();
    for request in &mut steps.requests {
        let (name, tool) = (&request.call.name, request.step.map(|at| &steps.nodes[at]));
        let answer = request.reply.as_ref().and_then(|reply| reply.result.as_str());
        let fault = breach_of_offer(&steps.nodes[request.asked_by], name, Some(&request.call.arguments))
            .or(request.fault.take())
            .or_else(|| refusal(name, tool.into_iter().flat_map(answers).chain(answer)));
        request.fault.clone_from(&fault);
        request.is_checked |=
            fault.is_some() || !steps.nodes[request.asked_by].facts().content.offered_tools.is_empty();
        if let Some(at) = request.step {
            steps.nodes[at].step.invalid = Some(fault.is_some());
        }
        let step = request.step.unwrap_or(request.asked_by);
        invalid.extend(fault.map(|fault| InvalidCall { step, tool: name.clone(), fault }));
    }

    let mut last_llm_call: Option<usize> = None;
    for &at in &steps.order {
        let node = &steps.nodes[at];
        if node.is(StepKind::Llm) {
            last_llm_call = Some(at);
        } else if !node.is(StepKind::Tool) || node.step.invalid.is_some() {
            continue;
        } else if let Some(remains) = node.tool_remains() {
            let call =
                remains.fault.clone().map(|(tool, fault)| InvalidCall { step: at, tool, fault: fault.to_string() });
            steps.nodes[at].step.invalid = Some(call.is_some());
            invalid.extend(call);
        } else {
            // Where the model's reply is known and does not ask for this tool, the agent's own code ran it.
            let asker = last_llm_call.map(|at| &steps.nodes[at]).filter(|asker| {
                asker.facts().content.output_messages.is_empty() && asker.inside_tool == node.inside_tool
            });
            let arguments = node.arguments().filter(|arguments| arguments.as_map().is_some());
            let tool = node.subject();
            let fault = asker
                .and_then(|asker| breach_of_offer(asker, tool, arguments))
                .or_else(|| refusal(tool, answers(node)));
            let is_invalid = fault.is_some();
            invalid.extend(fault.map(|fault| InvalidCall { step: at, tool: tool.clone(), fault }));
            steps.nodes[at].step.invalid = Some(is_invalid);
        }
    }
    invalid.sort_by_key(|call| (steps.nodes[call.step].step.started_at, call.step));
    steps.invalid_calls = invalid;
}

/// A fault without the arguments that it may quote.
pub(crate) fn without_quotes(fault: &str) -> Text {
    if fault.starts_with(BREAKS_SCHEMA) { BREAKS_SCHEMA } else { fault }.into()
}

fn breach_of_offer(asker: &Node, name: &Text, arguments: Option<&Value>) -> Option<String> {
    let content = &asker.facts().content;
    if content.offered_tools.is_empty() || asker.has(StepNote::DroppedAttributes) {
        return None;
    }
    let Some(offer) = content.offered_tools.iter().find(|offer| offer.name == *name) else {
        return Some(", which it was not offered".into());
    };
    let arguments = arguments.filter(|arguments| **arguments != Value::Null && !content.incomplete)?;
    let validator = validator(offer.parameters.as_ref()?)?;
    let arguments = match arguments.as_str() {
        Some(text) if text.trim().is_empty() => serde_json::json!({}),
        _ => serde_json::to_value(&*structured(arguments)).ok()?,
    };
    let breach = validator.validate(&arguments).err()?;
    if breach.instance().as_str().is_some_and(|text| text.contains(REDACTION_MARK)) {
        return None;
    }
    let place =
        Some(breach.instance_path().to_string()).filter(|path| !path.is_empty()).map(|path| format!(" at {path}"));
    Some(format!("{BREAKS_SCHEMA}{}: {}", place.unwrap_or_default(), one_line(&breach.to_string(), 160)))
}

/// `None` for a schema that cannot be used, such as one that refers to another document.
fn validator(schema: &Value) -> Option<Arc<Validator>> {
    static COMPILED: LazyLock<Cache<u64, Option<Arc<Validator>>>> = LazyLock::new(|| Cache::new(REMEMBERED_SCHEMAS));
    let key = fingerprint(schema, 0);
    COMPILED.get(&key).unwrap_or_else(|| {
        let validator = compile(&schema.to_text()).map(Arc::new);
        COMPILED.insert(key, validator.clone());
        validator
    })
}

fn compile(schema: &str) -> Option<Validator> {
    let schema = serde_json::from_str(schema).ok().filter(is_small)?;
    // This engine runs in linear time, whatever pattern a sender wrote.
    let options =
        jsonschema::options().offline().should_validate_formats(false).with_pattern_options(PatternOptions::regex());
    options.build(&schema).ok()
}

/// References can make a short schema endless, or exponentially slow to check.
fn is_small(schema: &serde_json::Value) -> bool {
    let mut pending = vec![schema];
    for _ in 0..MAX_SCHEMA_VALUES {
        let Some(value) = pending.pop() else { return true };
        if let Some(reference) =
            ["$ref", "$dynamicRef", "$recursiveRef"].iter().find_map(|name| value.get(name)?.as_str())
        {
            let Some(target) = reference.strip_prefix('#').and_then(|pointer| schema.pointer(pointer)) else {
                return false;
            };
            pending.push(target);
        }
        pending.extend(
            value.as_object().into_iter().flat_map(|map| map.values()).chain(value.as_array().into_iter().flatten()),
        );
    }
    false
}

fn answers<'n>(tool: &'n Node) -> impl Iterator<Item = &'n str> {
    tool.step.error.as_deref().into_iter().chain(tool.result().and_then(Value::as_str))
}

/// Whether an answer opens by saying that the tool itself does not exist.
fn refusal<'t>(name: &str, mut answers: impl Iterator<Item = &'t str>) -> Option<String> {
    const OF_ANY_TOOL: [&str; 4] = ["unknown tool", "no such tool", "tool not found", "nosuchtoolerror"];
    const OF_A_NAMED_TOOL: [&str; 3] = ["is not a valid tool", "unavailable tool", "no tool named"];
    let refuses = |answer: &str| {
        let start = opening(answer, name.len() + 80);
        if memchr::memmem::find(start.as_bytes(), b"ool").is_none() {
            return false;
        }
        let (line, name) = (start.lines().next().unwrap_or_default().to_ascii_lowercase(), name.to_ascii_lowercase());
        let line = line.replace(['\'', '"', '`'], "");
        let bare = line.trim_start_matches("error").trim_start_matches([':', ' ']);
        let names_it = line.contains(&name);
        OF_ANY_TOOL.iter().any(|phrase| line.contains(phrase) && (names_it || bare.trim_end_matches('.') == *phrase))
            || names_it && OF_A_NAMED_TOOL.iter().any(|phrase| line.contains(phrase))
            || ["not found", "does not exist", "is not found"]
                .iter()
                .any(|end| line.contains(&format!("tool {name} {end}")))
    };
    answers.any(refuses).then(|| ", and was told that there is no such tool".into())
}
