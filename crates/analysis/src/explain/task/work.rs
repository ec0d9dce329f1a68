//! Which of a task's calls moved it forward, and which were retries and loops.

use foldhash::{HashMap, HashSet};
use itertools::Itertools;
use wakeline_model::{FindingKind, Step, StepKind, Summary, Task};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Purpose {
    Progress,
    /// One of several attempts, and one that failed; or the LLM call that asked for nothing else.
    Retry,
    /// A round of a loop, after the first.
    Loop,
}

pub(super) struct Work<'a> {
    pub(super) task: &'a Task,
    pub(super) steps: &'a [Step],
    /// One for each step.
    pub(super) purposes: Vec<Purpose>,
    /// The positions of the LLM and tool calls, in order of their start.
    calls: Vec<usize>,
}

impl<'a> Work<'a> {
    pub(super) fn of(Summary { task, steps }: &'a Summary) -> Self {
        let calls = (0..steps.len()).filter(|&at| matches!(steps[at].kind, StepKind::Llm | StepKind::Tool));
        let calls = calls.sorted_by_key(|&at| steps[at].started_at).collect();
        let mut work = Self { task, steps, purposes: vec![Purpose::Progress; steps.len()], calls };
        work.mark_loops();
        work.mark_retries();
        work.mark_askers();
        work
    }

    fn mark_loops(&mut self) {
        for finding in self.task.findings.iter().filter(|finding| finding.kind == FindingKind::Loop) {
            let listed: HashSet<_> = finding.step_ids.iter().collect();
            let is_listed = |at: &usize| listed.contains(&self.steps[*at].step_id);
            let Some(last) = self.calls.iter().rposition(is_listed) else { continue };
            let kind_of_call = |at: &usize| (self.steps[*at].kind, &self.steps[*at].tool_name);
            let mut seen = HashSet::default();
            let repeats = self.calls.iter().filter(|at| is_listed(at) && !seen.insert(kind_of_call(at))).collect_vec();
            // A finding lists only the first steps of a long loop, which goes on while the same tools are called.
            let is_cut_short = finding.step_ids.len() >= crate::findings::MAX_STEP_IDS;
            let later = self.calls[last + 1..].iter().filter(|at| self.steps[**at].kind == StepKind::Tool);
            for &at in
                repeats.into_iter().chain(later.take_while(|at| is_cut_short && seen.contains(&kind_of_call(at))))
            {
                self.purposes[at] = Purpose::Loop;
            }
        }
    }

    fn mark_retries(&mut self) {
        let mut failures: HashMap<_, Vec<usize>> = HashMap::default();
        for &at in &self.calls {
            let step = &self.steps[at];
            let failures = failures.entry((step.kind, &step.tool_name)).or_default();
            if step.retry
                && let Some(failure) = failures.pop()
            {
                self.purposes[failure] = Purpose::Retry;
                self.purposes[at] = if step.error.is_some() { Purpose::Retry } else { Purpose::Progress };
            }
            failures.extend(step.error.as_ref().map(|_| at));
        }
    }

    fn mark_askers(&mut self) {
        for turn in self.calls.chunk_by(|_, &next| self.steps[next].kind == StepKind::Tool) {
            if let [asker, tools @ ..] = turn
                && let Some(&first) = tools.first()
                && self.steps[*asker].kind == StepKind::Llm
                && tools.iter().all(|&tool| self.purposes[tool] != Purpose::Progress)
            {
                self.purposes[*asker] = self.purposes[first];
            }
        }
    }

    pub(super) fn calls_for(&self, purpose: Purpose, kind: StepKind) -> impl Iterator<Item = &'a Step> {
        let calls = self.calls.iter().filter(move |&&at| self.purposes[at] == purpose && self.steps[at].kind == kind);
        calls.map(|&at| &self.steps[at])
    }

    /// The LLM calls that moved it forward.
    pub(super) fn iterations(&self) -> f64 {
        self.calls_for(Purpose::Progress, StepKind::Llm).count() as f64
    }
}
