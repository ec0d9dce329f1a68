//! How many projects senders can bring into being by naming them. One that an admin made is always let in.

use std::collections::HashSet;
use std::time::Instant;

use parking_lot::Mutex;
use wakeline_model::{Batch, Project};
use wakeline_store::StoreError;
use wakeline_store::query::{Aggregate, Scope, Selection, Statistic};
use wakeline_store::table::TaskColumn;

use super::{Excess, RECOUNT_AFTER};
use crate::AppState;

/// A server that has seen no more projects than this since it started does not ask the store for the others.
const UNCOUNTED: usize = 32;

#[derive(Default)]
pub(super) struct Projects(Mutex<Known>);

#[derive(Default)]
struct Known {
    names: HashSet<Project>,
    counted_at: Option<Instant>,
}

impl Projects {
    pub(super) async fn trim(&self, state: &AppState, batch: &mut Batch, excess: &mut Excess) {
        if state.project.is_some() {
            return;
        }
        let (most, with_settings) = (state.limits.projects, state.settings.all());
        let is_made = |project: &Project| *project == Project::DEFAULT || with_settings.contains_key(project);
        let must_count = {
            let known = self.0.lock();
            let named = batch.tasks.iter().map(|task| &task.key.project);
            let new: HashSet<_> = named.filter(|name| !is_made(name) && !known.names.contains(*name)).collect();
            if new.is_empty() {
                return;
            }
            let total = known.names.len() + new.len();
            known.counted_at.map_or(total > UNCOUNTED.min(most), |at| total > most && at.elapsed() > RECOUNT_AFTER)
        };
        if must_count {
            // A store that cannot be read must not stop what it can still take.
            let Ok(names) = stored(state).await else { return };
            *self.0.lock() = Known { names, counted_at: Some(Instant::now()) };
        }
        let names = &mut self.0.lock().names;
        for task in &mut batch.tasks {
            let project = &task.key.project;
            if is_made(project) || names.contains(project) {
                continue;
            }
            if names.len() < most {
                names.insert(project.clone());
            } else {
                excess.add(std::mem::take(&mut task.records), || {
                    format!(
                        "there is no project `{project}`, and the server is at its limit of {most} (--max-projects)"
                    )
                });
            }
        }
    }
}

async fn stored(state: &AppState) -> Result<HashSet<Project>, StoreError> {
    let query = Aggregate {
        selection: Selection { scope: Scope::All, ..Selection::default() },
        measures: vec![Statistic::Rows.into()],
        group_by: Some(TaskColumn::Project.into()),
        ..Aggregate::default()
    };
    Ok(state.read().await?.aggregate(query).await?.groups.into_iter().filter_map(|it| it.label).map(Project).collect())
}
