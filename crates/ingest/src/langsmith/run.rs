//! One run, or the part of it that a patch tells, as a record.

use std::sync::{Arc, LazyLock};

use wakeline_model::{
    Event, Facts, Form, Map, Message, Raw, Real, Record, Role, Source, StepId, StepKind, TaskFacts, TaskId, Text,
    Timestamp, Usage, Value,
};

use super::{id_in, usual_spelling};
use crate::intake::Intake;
use crate::messages;
use crate::object::{at, fields, first, items, text};
use crate::{content, failure, instant, metadata, usage};

/// These become parts of the record. The other fields are kept as its attributes.
const UNDERSTOOD: [&str; 11] = [
    "id",
    "trace_id",
    "parent_run_id",
    "name",
    "start_time",
    "end_time",
    "inputs",
    "outputs",
    "error",
    "events",
    "child_runs",
];

/// An output with one of these is a model's response.
const RESPONSE_KEYS: [&str; 6] = ["generations", "choices", "candidates", "usage", "usageMetadata", "usage_metadata"];

static SOURCE: LazyLock<Arc<Source>> =
    LazyLock::new(|| Arc::new(Source { scope_name: Some("langsmith".into()), ..Source::default() }));

pub(super) struct Run {
    pub project: Option<Text>,
    pub place: Place,
    pub record: Record,
}

pub(super) enum Place {
    Task(TaskId),
    /// It does not name both its project and its trace, and belongs wherever this task or step is.
    Anchor(TaskId),
}

impl Run {
    pub(super) fn read(run: &Value, form: Form, intake: &mut Intake) -> Result<Self, String> {
        let id = id_in(run, &["id"]).ok_or("a run has no `id`")?;
        // `dotted_order` is the path from the root: a start time, `Z` and an id for each run.
        let dotted_order = text(run, &["dotted_order"]).unwrap_or_default();
        let path = || dotted_order.split('.').filter_map(|run| Some(usual_spelling(run.split_once('Z')?.1)));
        let parent_id = id_in(run, &["parent_run_id"]).or_else(|| path().nth_back(1)).map(StepId);
        let trace_id = id_in(run, &["trace_id"]).or_else(|| path().next());
        let project = text(run, &["session_name", "project_name"]);
        let place = match (form, trace_id, &parent_id) {
            (Form::Update, Some(trace_id), _) if project.is_none() => Place::Anchor(TaskId(trace_id)),
            (_, Some(trace_id), _) => Place::Task(TaskId(trace_id)),
            (Form::Update, None, _) => Place::Anchor(TaskId(id.clone())),
            (_, None, Some(parent_id)) => Place::Anchor(TaskId(parent_id.0.clone())),
            (_, None, None) => Place::Task(TaskId(id.clone())),
        };
        let started_at = instant::field(run, "start_time")?;
        // The JS SDK starts a run to the microsecond and ends it to the millisecond.
        let ended_at = instant::field(run, "end_time")?
            .map(|end| started_at.filter(|start| (0.0..1.0).contains(&start.millis_since(end))).unwrap_or(end));
        let raw = Raw { attributes: except(run, &UNDERSTOOD), events: events(run), ..Raw::new(SOURCE.clone()) };
        let mut facts = facts(run, form == Form::Span && parent_id.is_none(), intake);
        facts.llm.first_token_at = first_token_at(run, &raw.events);
        let name = text(run, &["name"]);
        let record = Record {
            step_id: StepId(id),
            form,
            parent_id,
            name,
            started_at,
            ended_at,
            sent_at: ended_at,
            facts,
            raw,
            ..Record::default()
        };
        Ok(Self { project, place, record })
    }
}

fn facts(run: &Value, is_root: bool, intake: &mut Intake) -> Facts {
    let (inputs, outputs, metadata) = (at(run, &["inputs"]), at(run, &["outputs"]), at(run, &["extra", "metadata"]));
    let kind = match at(run, &["run_type"]).as_str() {
        Some("llm") => Some(StepKind::Llm),
        Some("tool") => Some(StepKind::Tool),
        Some("retriever") => Some(StepKind::Retrieval),
        Some("embedding") => Some(StepKind::Embedding),
        Some("chain") if is_root => Some(StepKind::Agent),
        Some(_) => Some(StepKind::Other),
        None => None,
    };
    let mut facts = Facts { kind, task: task_facts(run, metadata, kind), ..Facts::default() };
    let filled = |value: &Value| Some(value.clone()).filter(|value| !value.is_empty());
    facts.content.input = filled(inputs);
    facts.content.output = only(outputs, &["output", "outputs"]).cloned().or_else(|| filled(outputs));
    // A chain may inherit or return the usage of a call, so only calls are believed.
    let reported = [metadata, outputs].into_iter().find_map(|place| place.get("usage_metadata"));
    if matches!(kind, None | Some(StepKind::Llm | StepKind::Embedding | StepKind::Tool)) {
        facts.usage = reported.map(usage::read).unwrap_or_default();
        facts.cost_usd = reported.and_then(cost);
    }
    match kind {
        Some(StepKind::Llm | StepKind::Embedding) => note_model_call(&mut facts, run, inputs, metadata),
        Some(StepKind::Tool) => note_tool_call(&mut facts, run, inputs, intake),
        // A bare patch does not say what kind of run it ends.
        None if first(outputs, &RESPONSE_KEYS).is_some() => messages::note_response(&mut facts, outputs),
        _ => {}
    }
    match (filled(at(run, &["error"])), at(run, &["status"]).as_str()) {
        (_, Some("interrupted")) => facts.interrupted = true,
        (Some(error), _) => failure::note(&mut facts, None, Some(error.to_text())),
        (None, Some(status @ ("error" | "cancelled"))) => failure::note(&mut facts, Some(status.into()), None),
        (None, _) => {}
    }
    content::complete(&mut facts, intake);
    if matches!(kind, Some(StepKind::Llm | StepKind::Embedding)) && facts.usage == Usage::default() {
        facts.usage = exported_usage(run);
    }
    messages::note_requested_tier(&mut facts, at(run, &["extra", "invocation_params", "service_tier"]));
    facts
}

fn note_model_call(facts: &mut Facts, run: &Value, inputs: &Value, metadata: &Value) {
    let parameters = at(run, &["extra", "invocation_params"]);
    facts.cost_usd = facts.cost_usd.or_else(|| cost(run));
    facts.llm.provider = text(metadata, &["ls_provider"]);
    facts.llm.request_model =
        text(metadata, &["ls_model_name"]).or_else(|| text(parameters, &["model", "model_name", "model_id"]));
    facts.content.offered_tools = messages::offered_tools(parameters);
    if let Some(prompts) = only(inputs, &["prompts", "prompt", "input"]) {
        let prompts = prompts.as_list().unwrap_or(std::slice::from_ref(prompts)).iter().filter_map(Value::as_text);
        facts.content.input_messages = prompts.map(|prompt| Message::text(Role::User, prompt.clone())).collect();
    }
}

fn note_tool_call(facts: &mut Facts, run: &Value, inputs: &Value, intake: &mut Intake) {
    facts.tool.name = text(run, &["name"]);
    facts.tool.call_id = text(at(run, &["extra"]), &["tool_call_id"]);
    // LangChain.js sends the arguments as one JSON string named `input`.
    let packed = only(inputs, &["input"]).and_then(Value::as_str).map(|json| intake.envelope(json));
    facts.content.input = packed.filter(|arguments| arguments.as_map().is_some()).or(facts.content.input.take());
}

/// An exported run has LangSmith's own counts, which are 0 where it knows none.
fn exported_usage(run: &Value) -> Usage {
    let counts = fields(run).filter(|(name, _)| name.ends_with("_tokens") || name.ends_with("_token_details"));
    let usage = usage::read(&Value::Map(counts.cloned().collect()));
    if usage.input.max(usage.output) > Some(0) { usage } else { Usage::default() }
}

fn task_facts(run: &Value, metadata: &Value, kind: Option<StepKind>) -> TaskFacts {
    let mut task = TaskFacts::default();
    // A model call's metadata repeats the call's parameters, which say nothing of the task.
    let parameters = at(run, &["extra", "invocation_params"]);
    for (name, value) in fields(metadata).filter(|(name, _)| parameters.get(name).is_none()) {
        metadata::note(&mut task, name, value);
    }
    metadata::note_tags(&mut task, at(run, &["tags"]));
    task.version = text(metadata, &["revision_id"]);
    task.agent = text(run, &["name"]).filter(|_| kind == Some(StepKind::Agent));
    task
}

fn cost(figures: &Value) -> Option<Real> {
    let figure = |keys| first(figures, keys).and_then(Value::as_f64);
    let parts = [figure(&["input_cost", "prompt_cost"]), figure(&["output_cost", "completion_cost"])];
    let total = figure(&["total_cost"]).unwrap_or_else(|| parts.into_iter().flatten().sum());
    (total > 0.0).then_some(Real(total))
}

fn first_token_at(run: &Value, events: &[Event]) -> Option<Timestamp> {
    let stated = instant::field(run, "first_token_time").ok().flatten();
    stated.or_else(|| events.iter().find(|event| event.name == "new_token")?.time)
}

/// A run's `start` and `end` events only repeat its times.
fn events(run: &Value) -> Vec<Event> {
    let event = |sent: &Value| Event {
        name: text(sent, &["name"]).unwrap_or_default(),
        time: instant::field(sent, "time").ok().flatten(),
        attributes: except(sent, &["name", "time"]),
    };
    items(run, "events").iter().map(event).filter(|event| !matches!(event.name.as_str(), "start" | "end")).collect()
}

/// The SDKs wrap a value that is no object in an object with one of these keys.
fn only<'a>(object: &'a Value, keys: &[&str]) -> Option<&'a Value> {
    first(object, keys).filter(|_| object.as_map().is_some_and(|fields| fields.len() == 1))
}

fn except(object: &Value, names: &[&str]) -> Map {
    fields(object).filter(|(name, value)| !names.contains(&name.as_str()) && !value.is_empty()).cloned().collect()
}
