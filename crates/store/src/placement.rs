//! Which task and step a score belongs to. A store looks up what scores name, and this decides.

use foldhash::{HashMap, HashSet};
use wakeline_model::{Score, StepId, TaskKey, Text};

use crate::query::Scope;

/// The ids to look up.
#[derive(Default)]
pub(crate) struct Wanted {
    pub(crate) task_ids: HashSet<Text>,
    pub(crate) step_ids: HashSet<Text>,
    pub(crate) response_ids: HashSet<Text>,
}

impl Wanted {
    pub(crate) fn by<'a>(scores: impl IntoIterator<Item = &'a Score>) -> Self {
        let mut wanted = Self::default();
        for Score { task_id, step_id, response_id, .. } in scores.into_iter().flat_map(spellings) {
            if let Some(task_id) = task_id {
                wanted.task_ids.insert(task_id.0);
            } else {
                wanted.step_ids.extend(step_id.map(|id| id.0));
                wanted.response_ids.extend(response_id);
            }
        }
        wanted
    }
}

/// What was found of them, by id, the likeliest first.
pub(crate) struct Targets {
    pub(crate) tasks: HashMap<Text, Vec<TaskKey>>,
    pub(crate) steps: HashMap<Text, Vec<(StepId, TaskKey)>>,
    pub(crate) responses: HashMap<Text, Vec<(StepId, TaskKey)>>,
}

impl Targets {
    /// The score with its project, task and step filled in. `None` if it must wait.
    pub(crate) fn place(&self, score: &Score) -> Option<Score> {
        let scope = Scope::from(score.project.clone());
        let step = |steps: &HashMap<Text, Vec<(StepId, TaskKey)>>, id: &str| {
            steps.get(id)?.iter().find(|(_, key)| scope.includes(&key.project)).cloned()
        };
        let (step_id, key) =
            spellings(score).find_map(|Score { task_id, step_id, response_id, .. }| match task_id {
                Some(id) => {
                    Some((step_id, self.tasks.get(&id.0)?.iter().find(|key| scope.includes(&key.project))?.clone()))
                }
                None => {
                    let by_step = step_id.and_then(|id| step(&self.steps, &id));
                    by_step.or_else(|| step(&self.responses, &response_id?)).map(|(step_id, key)| (Some(step_id), key))
                }
            })?;
        Some(Score { project: Some(key.project), task_id: Some(key.task_id), step_id, ..score.clone() })
    }
}

fn spellings(score: &Score) -> impl Iterator<Item = Score> + use<> {
    std::iter::once(score.clone()).chain(score.with_otlp_ids())
}
