//! A whole task with its content: the one view from which every figure, finding and page is drawn.

use wakeline_model::{RecordSet, Summary, Task, TaskKey, Text};

use crate::grounding::Claim;
use crate::steps::{self, Steps};
use crate::task::{self, Dialogue, Ending};
use crate::{Node, Rules, findings};

/// A task's records, merged and arranged in a tree, with each call counted once.
#[derive(Debug)]
pub struct Trace<'a> {
    task: Task,
    pub(crate) steps: Steps<'a>,
    pub(crate) dialogue: Dialogue,
    pub(crate) claims: Option<Vec<Claim>>,
}

impl<'a> Trace<'a> {
    pub fn new(key: &TaskKey, records: &'a RecordSet, rules: &Rules) -> Self {
        let heard = steps::heard(records);
        let steps = Steps::new(&heard, rules);
        let dialogue = Dialogue::new(&steps, rules);
        let ending = Ending::new(&steps, &dialogue, rules);
        let claims = task::unverified_claims(&steps, &dialogue, &ending);
        let mut task = task::row(key, &heard, &steps, &dialogue, &ending, rules);
        task.content_dropped = !records.is_empty() && records.iter().all(|sent| sent.record.facts.remains.is_some());
        task.unverified_claims = match &claims {
            Some(claims) => Some(task::count(claims.iter())),
            None => task::recalled_claims(&steps, &dialogue, &ending),
        };
        findings::report(&mut task, &steps, &ending, &dialogue, claims.as_deref().unwrap_or_default());
        Self { task, steps, dialogue, claims }
    }

    /// As it stands once idle; see [`Task::at`].
    pub fn task(&self) -> &Task {
        &self.task
    }

    /// Every span, depth first, siblings in order of their start.
    pub fn nodes(&self) -> &[Node<'a>] {
        &self.steps.nodes
    }

    /// In full.
    pub fn goal(&self) -> Option<&Text> {
        self.dialogue.goal.as_ref().map(|goal| &goal.text)
    }

    /// In full.
    pub fn answer(&self) -> Option<&Text> {
        self.dialogue.answer.as_ref().map(|answer| &answer.text)
    }

    /// Whether any of its steps has lost its content. Steps that came later may still have theirs.
    pub fn lost_content(&self) -> bool {
        self.steps.lost_content
    }

    pub fn summary(&self) -> Summary {
        Summary { task: self.task.clone(), steps: self.nodes().iter().map(|node| node.step.clone()).collect() }
    }

    pub(crate) fn into_summary(self) -> Summary {
        let mut steps = Vec::with_capacity(self.steps.nodes.len());
        steps.extend(self.steps.nodes.into_iter().map(|node| node.step));
        Summary { task: self.task, steps }
    }
}
