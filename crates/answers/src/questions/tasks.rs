//! Lists of tasks.

use itertools::Itertools;
use rmcp::schemars::{self, JsonSchema};
use serde::Deserialize;
use wakeline_analysis::explain::Unit;
use wakeline_model::Task;

use super::projects::note_no_tasks;
use crate::figures::{self, count, counted, figure};
use crate::page::{Column, Table};
use crate::{Api, Audience, Layout, Line, Page, Question, Request, Result, Selection, Tone};

const USUAL_TASKS: u16 = 20;
/// A model pays for each row, and can read the whole of a goal in its task.
const MAX_GIST_FOR_MODELS: usize = 160;

#[derive(clap::Args, Deserialize, JsonSchema)]
pub struct ListTasks {
    /// The same as --filter
    #[arg(value_name = "FILTER", conflicts_with = "filter")]
    #[serde(skip)]
    terms: Vec<String>,
    /// A field, with - before it for the largest first: -cost, -duration, -outcome. The newest come first by default
    #[arg(long, allow_hyphen_values = true, value_name = "FIELD")]
    sort: Option<String>,
    /// How many to list: 20 by default, and at most 1000
    #[arg(long, short = 'n', value_parser = clap::value_parser!(u16).range(1..=1000), value_name = "COUNT")]
    #[schemars(range(min = 1, max = 1000))]
    limit: Option<u16>,
    /// Where the list before this one stopped: its `next_cursor`
    #[arg(long, allow_hyphen_values = true)]
    cursor: Option<String>,
    #[command(flatten)]
    #[serde(flatten)]
    selection: Selection,
}

#[derive(Deserialize)]
pub struct TaskList {
    pub tasks: Vec<ListedTask>,
    pub next_cursor: Option<String>,
    pub total: u64,
    total_is_upper_bound: bool,
}

#[derive(Deserialize)]
pub struct ListedTask {
    #[serde(flatten)]
    pub task: Task,
    snippet: Option<Snippet>,
}

#[derive(Deserialize)]
struct Snippet {
    before: String,
    matched: String,
    after: String,
}

impl ListTasks {
    fn request(&self, layout: &Layout) -> Result<Request> {
        let request = self.selection.request(&["tasks"], &layout.zone)?.with("sort", self.sort.as_ref());
        let request = if self.terms.is_empty() { request } else { request.with("filter", Some(self.terms.join(" "))) };
        Ok(request.with("limit", self.limit.or(Some(USUAL_TASKS))).with("cursor", self.cursor.as_ref()))
    }
}

impl Question for ListTasks {
    fn json(&self, api: &dyn Api, layout: &Layout) -> Result<Vec<u8>> {
        api.call(&self.request(layout)?)
    }

    fn write(&self, api: &dyn Api, page: &mut Page) -> Result<()> {
        let list: TaskList = self.request(&page.layout)?.with("snippets", Some(true)).send(api)?;
        if list.tasks.is_empty() {
            return note_no_tasks(api, self.selection.project.as_deref(), page);
        }
        let has_projects = !list.tasks.iter().map(|listed| &listed.task.project).all_equal();
        let rows: Vec<_> = list.tasks.iter().map(|listed| (&listed.task, listed.snippet.as_ref())).collect();
        page.table(table(&rows, has_projects, &page.layout));
        if let Some(cursor) = list.next_cursor {
            let way = match page.layout.audience {
                Audience::Person => "Raise --limit for more.".into(),
                Audience::Model => format!("For the next ones, give the same arguments and this `cursor`: {cursor}"),
            };
            let bound = if list.total_is_upper_bound { "at most " } else { "" };
            page.note(format!("{} of {bound}{}. {way}", list.tasks.len(), counted(list.total, "task")));
        }
        Ok(())
    }
}

pub(super) fn task_table(tasks: &[Task], layout: &Layout) -> Table {
    table(&tasks.iter().map(|task| (task, None)).collect_vec(), false, layout)
}

/// More rows of a table that has no end.
pub fn write_ended(tasks: &[Task], is_first: bool, page: &mut Page) {
    let id_width = if page.layout.width.is_some() { 8 } else { 32 };
    page.table(task_table(tasks, &page.layout).continued(is_first, &[id_width, 0, 8, 16, 9, 7, 5, 7, 8, 500]));
}

fn table(tasks: &[(&Task, Option<&Snippet>)], has_projects: bool, layout: &Layout) -> Table {
    let is_search = tasks.iter().any(|(_, snippet)| snippet.is_some());
    let columns = [
        Column::text("ID"),
        Column::text("PROJECT").narrowing_to(10).optional(),
        Column::text("STARTED"),
        Column::text("AGENT").narrowing_to(10),
        Column::text("OUTCOME"),
        Column::number("TIME"),
        Column::number("STEPS").optional(),
        Column::number("TOKENS").optional(),
        Column::number("COST"),
        Column::text(if is_search { "MATCH" } else { "GOAL OR ISSUE" }).narrowing_to(32).or_below(),
    ];
    let ids = layout.short_ids(tasks.iter().map(|(task, _)| &*task.task_id), 8);
    let rows = tasks.iter().map(|&(task, snippet)| {
        let gist = gist(task, snippet);
        [
            ids.of(&task.task_id).into(),
            if has_projects { (*task.project).into() } else { Line::default() },
            Tone::Faint.of(layout.time(task.started_at)),
            figures::agent(task).into(),
            figures::outcome(task.outcome),
            figure(Unit::Ms, task.duration_ms).into(),
            count(u64::from(task.step_count)).into(),
            figures::tokens(task.input_tokens, task.output_tokens).into(),
            figures::cost(task.cost_usd, task.unpriced_calls.into()).into(),
            if layout.audience == Audience::Model { gist.cut(MAX_GIST_FOR_MODELS) } else { gist },
        ]
    });
    Table::new(columns, rows)
}

/// Where it matched a search, or what went wrong, or what it was for.
fn gist(task: &Task, snippet: Option<&Snippet>) -> Line {
    const LEAD_IN: usize = 6;
    match (snippet, &task.issue) {
        (Some(Snippet { before, matched, after }), _) => {
            let start = before.char_indices().nth_back(LEAD_IN).map_or(0, |(start, _)| start);
            Line::from(if start > 0 { "…" } else { "" }) + &before[start..] + Tone::Strong.of(matched) + after.as_str()
        }
        (None, Some(issue)) => Tone::Bad.of(&**issue),
        (None, None) => task.goal.as_deref().unwrap_or(figures::UNKNOWN).into(),
    }
}
