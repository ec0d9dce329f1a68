//! Finds tasks and steps by their ids.

use foldhash::{HashMap, HashSet};
use itertools::Itertools;
use wakeline_model::{Project, StepId, TaskId, TaskKey, Text};

use super::client::Client;
use super::history::id_hash;
use super::literal::texts;
use crate::Result;
use crate::table::{self, Column, StepColumn};

table::columns! {
    pub(super) KeyColumn of TaskKey {
        Project: project,
        TaskId: task_id,
    }
}

/// For each of `wanted`, the tasks of all projects that have that id. Any row proves a task, however old.
pub(super) async fn tasks(client: &Client, wanted: &HashSet<Text>) -> Result<HashMap<Text, Vec<TaskKey>>> {
    let mut tasks: HashMap<Text, Vec<_>> = HashMap::default();
    if wanted.is_empty() {
        return Ok(tasks);
    }
    let (table, hashes) = (client.table("tasks"), wanted.iter().map(|id| id_hash(id)).join(","));
    let rest = format!("FROM {table} WHERE id_hash IN ({hashes}) GROUP BY ALL ORDER BY ALL");
    for key in client.rows::<KeyColumn>(&rest).await? {
        tasks.entry(key.task_id.0.clone()).or_default().push(key);
    }
    Ok(tasks)
}

struct FoundStep {
    found: Text,
    step_id: StepId,
    project: Project,
    task_id: TaskId,
}

table::columns! {
    FoundColumn of FoundStep {
        Found: found,
        StepId: step_id,
        Project: project,
        TaskId: task_id,
    }
}

/// For each of `wanted`, the newest step of each project whose `column` has that value.
pub(super) async fn steps(
    client: &Client,
    column: StepColumn,
    wanted: &HashSet<Text>,
) -> Result<HashMap<Text, Vec<(StepId, TaskKey)>>> {
    let mut steps: HashMap<Text, Vec<_>> = HashMap::default();
    if wanted.is_empty() {
        return Ok(steps);
    }
    let (table, list, wanted) = (client.table("tasks"), column.name(), texts(wanted));
    let rest = format!(
        "FROM (SELECT * FROM {table} WHERE indexHint(hasAny(arrayDistinct(`steps.{list}`), [{wanted}])))
        ARRAY JOIN `steps.{list}` AS found, `steps.step_id` AS step_id
        WHERE found IN ({wanted}) ORDER BY last_received_at DESC LIMIT 1 BY found, project"
    );
    for FoundStep { found, step_id, project, task_id } in client.rows::<FoundColumn>(&rest).await? {
        steps.entry(found).or_default().push((step_id, TaskKey { project, task_id }));
    }
    Ok(steps)
}
