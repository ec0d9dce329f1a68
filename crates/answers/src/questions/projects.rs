//! The projects that the caller may read.

use rmcp::schemars::{self, JsonSchema};
use serde::Deserialize;
use wakeline_model::{Project, Timestamp};

use crate::figures::{UNKNOWN, count};
use crate::page::{Column, Table};
use crate::{Api, Layout, Line, Page, Question, Request, Result};

#[derive(Deserialize, JsonSchema)]
pub(crate) struct ListProjects {}

#[derive(Deserialize)]
struct ProjectInfo {
    name: Project,
    tasks: u64,
    last_started_at: Option<Timestamp>,
    damage: Vec<Damage>,
}

#[derive(Deserialize)]
pub(super) struct Damage {
    pub(super) message: String,
}

fn projects() -> Request {
    Request::get(&["projects"])
}

impl Question for ListProjects {
    fn json(&self, api: &dyn Api, _: &Layout) -> Result<Vec<u8>> {
        api.call(&projects())
    }

    fn write(&self, api: &dyn Api, page: &mut Page) -> Result<()> {
        let projects: Vec<ProjectInfo> = projects().send(api)?;
        for ProjectInfo { name, damage, .. } in &projects {
            damage.iter().for_each(|damage| page.note(format!("The count of {name} is partial: {}.", damage.message)));
        }
        let rows = projects.into_iter().map(|project| {
            let latest = project.last_started_at.map_or_else(|| UNKNOWN.into(), |time| page.layout.time(time));
            [project.name.to_string(), count(project.tasks), latest].map(Line::from)
        });
        page.table(Table::new([Column::text("PROJECT"), Column::number("TASKS"), Column::text("LATEST")], rows));
        Ok(())
    }
}

/// Says that no task matches, and why, if the likely reason is the project.
pub fn note_no_tasks(api: &dyn Api, project: Option<&str>, page: &mut Page) -> Result<()> {
    let projects: Vec<ProjectInfo> = projects().send(api)?;
    let exists = |name: &str| projects.iter().any(|project| *project.name == *name);
    let reason = match project {
        Some(name) if !exists(name) => " There is no project of that name.".into(),
        None if exists(&Project::DEMO) => format!(" To read the demo's, give {} demo.", page.layout.option("project")),
        _ => String::new(),
    };
    page.note(format!("No task matches.{reason}"));
    Ok(())
}
