//! One task: its figures, findings, scores and steps.

mod tree;

use std::collections::BTreeMap;

use itertools::Itertools;
use rmcp::schemars::{self, JsonSchema};
use serde::Deserialize;
use wakeline_analysis::explain::Unit;
use wakeline_model::{Score, Step, StepId, Task, Text};

use super::projects::Damage;
use crate::figures::{self, count, counted, figure};
use crate::ids::ShortIds;
use crate::{Api, Layout, Page, Question, Request, Result, Tone, find_task};

const SHOWN_STEP_IDS: usize = 3;
/// With more steps than this, a reader is told how to see fewer.
const MANY_STEPS: usize = 200;

#[derive(clap::Args, Deserialize, JsonSchema)]
pub struct TaskRef {
    /// The task's id, or the start of it
    pub task_id: String,
    /// Needed only if the id is in several projects
    #[arg(long, short, env = "WAKELINE_PROJECT")]
    pub project: Option<String>,
}

impl TaskRef {
    /// The request for the task itself, below which the others lie.
    pub(super) fn request(&self, api: &dyn Api) -> Result<Request> {
        let key = find_task(api, &self.task_id, self.project.as_deref())?;
        Ok(Request::get(&["tasks", &key.task_id]).with("project", Some(key.project)))
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct ShowTask {
    #[serde(flatten)]
    pub task: TaskRef,
    /// List only the steps that failed, were retried or are named in a finding
    #[serde(default)]
    pub problems: bool,
}

#[derive(Deserialize)]
pub(crate) struct TaskDetail {
    pub(crate) task: Task,
    pub(super) steps: Vec<Step>,
    scores: Vec<Score>,
    damage: Vec<Damage>,
}

impl TaskDetail {
    pub(super) fn step_ids(&self, layout: &Layout) -> ShortIds {
        layout.short_ids(self.steps.iter().map(|step| &*step.step_id), 6)
    }

    pub(super) fn write_title(&self, page: &mut Page) {
        let task = &self.task;
        page.line(Tone::Strong.of(format!("Task {} ", task.task_id)) + figures::outcome(task.outcome));
        write_field(page, "Agent", Tone::Plain, Some(figures::agent(task)));
        let cause = task
            .issue
            .as_ref()
            .map(|issue| citing(issue, task.root_cause_step_id.as_slice(), self.step_ids(&page.layout)));
        write_field(page, "Cause", Tone::Bad, cause.as_deref());
        self.damage.iter().for_each(|damage| page.note(format!("This task may be partial: {}.", damage.message)));
    }

    pub(super) fn write_findings(&self, page: &mut Page) {
        let ids = self.step_ids(&page.layout);
        let findings = self.task.findings.iter().map(|finding| citing(&finding.message, &finding.step_ids, ids));
        page.section("Findings", "  - ", findings);
    }

    fn write_facts(&self, page: &mut Page) {
        let task = &self.task;
        let calls = [(task.llm_calls, "LLM call"), (task.tool_calls, "tool call")];
        let named = [
            ("project", Some(&task.project.0)),
            ("version", task.version.as_ref()),
            ("env", task.environment.as_ref()),
        ];
        let named = named.into_iter().chain([("user", task.user_id.as_ref()), ("session", task.session_id.as_ref())]);
        let labels = named
            .filter_map(|(name, value)| Some(format!("{name}:{}", value?)))
            .chain(task.tags.iter().map(|tag| format!("tag:{tag}")))
            .chain(task.meta.iter().map(|(name, value)| format!("meta.{name}:{value}")))
            .join("  ");
        let facts = [
            ("Goal", task.goal.as_ref().map(Text::to_string)),
            ("Answer", task.answer.as_ref().map(Text::to_string)),
            ("Started", Some(page.layout.time(task.started_at))),
            ("Time", Some(figure(Unit::Ms, task.duration_ms))),
            ("Calls", Some(calls.map(|(calls, noun)| counted(calls.into(), noun)).join(", "))),
            ("Tokens", Some(usage(task.input_tokens, task.cache_read_tokens, task.output_tokens))),
            ("Cost", Some(figures::cost(task.cost_usd, task.unpriced_calls.into()))),
            ("Labels", Some(labels)),
        ];
        for (name, fact) in facts {
            write_field(page, name, Tone::Plain, fact.as_deref());
        }
    }

    fn write_scores(&self, page: &mut Page) {
        let ids = self.step_ids(&page.layout);
        let scores = self.scores.iter().map(|score| {
            let verdict =
                score.value.iter().map(f64::to_string).chain(score.label.iter().map(Text::to_string)).join(" ");
            let comment = score.comment.as_ref().map(|comment| format!(": {comment}")).unwrap_or_default();
            citing(&format!("{} {verdict} ({}){comment}", score.name, score.source), score.step_id.as_slice(), ids)
        });
        page.section("Scores", "  - ", scores);
    }
}

impl Question for ShowTask {
    fn json(&self, api: &dyn Api, _: &Layout) -> Result<Vec<u8>> {
        api.call(&self.task.request(api)?)
    }

    fn write(&self, api: &dyn Api, page: &mut Page) -> Result<()> {
        let request = self.task.request(api)?;
        let detail: TaskDetail = request.send(api)?;
        let previews: BTreeMap<StepId, Text> = request.below(&["previews"]).send(api)?;
        detail.write_title(page);
        detail.write_facts(page);
        detail.write_findings(page);
        detail.write_scores(page);
        let shown = tree::write(&detail, &previews, self.problems, page);
        let (all, option) = (counted(detail.steps.len() as u64, "step"), page.layout.option("problems"));
        if self.problems {
            page.note(format!("{} of {all}. Leave out {option} for all.", count(shown as u64)));
        } else if shown > MANY_STEPS {
            page.note(format!("It has {all}. Give {option} for only those that went wrong."));
        }
        Ok(())
    }
}

pub(super) fn write_field(page: &mut Page, name: &str, tone: Tone, value: Option<&str>) {
    if let Some(value) = value {
        page.paragraph(Tone::Faint.of(format!("  {name:<9}")), tone, value);
    }
}

pub(super) fn usage(input: Option<u64>, cached: Option<u64>, output: Option<u64>) -> String {
    if input.or(output).is_none() {
        return figures::UNKNOWN.into();
    }
    let cached = cached.filter(|&cached| cached > 0).map(|cached| format!(" ({} cached)", count(cached)));
    format!("{} in{}, {} out", count(input), cached.unwrap_or_default(), count(output))
}

/// A sentence, and the first of the steps that it is about.
pub(super) fn citing(sentence: &str, step_ids: &[StepId], ids: ShortIds) -> String {
    let shown = step_ids.iter().take(SHOWN_STEP_IDS).map(|id| ids.of(id)).join(" ");
    match step_ids.len() {
        0 => sentence.into(),
        1..=SHOWN_STEP_IDS => format!("{sentence} [{shown}]"),
        _ => format!("{sentence} [{shown} …]"),
    }
}

/// The tool that it ran, the model that it called, or else its own name.
pub(super) fn step_name(step: &Step) -> &str {
    let model = step.model.as_ref().filter(|_| step.kind == wakeline_model::StepKind::Llm);
    step.tool_name.as_ref().or(model).unwrap_or(&step.name)
}
