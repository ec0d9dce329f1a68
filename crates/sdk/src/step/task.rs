//! What only a task or a sub-agent can say.

use std::sync::Arc;

use crate::{Budget, Message, Outcome, Task, lock};

impl Task {
    pub(crate) fn goal(self, goal: &str) -> Self {
        self.with_content(|content| &mut content.prompt, || vec![Message::user(goal)])
    }

    /// The conversation that the whole task belongs to. The first one given stands.
    pub fn session(self, id: impl Into<Arc<str>>) -> Self {
        self.trace.session.get_or_init(|| id.into());
        self
    }

    /// Whom the whole task is for. The first one given stands.
    pub fn user(self, id: impl Into<Arc<str>>) -> Self {
        self.trace.user.get_or_init(|| id.into());
        self
    }

    /// The budget of the whole task, in place of the tracer's.
    pub fn budget(self, budget: Budget) -> Self {
        lock(&self.trace.ledger).budget = budget;
        self
    }

    /// The final answer.
    pub fn answer(self, answer: &str) -> Self {
        // A task that ends on a tool call looks unfinished to a server that does not see its answer.
        if !self.records_content() && !lock(&self.trace.ledger).may_be_cut_off {
            return self.with(|record| record.outcome = record.outcome.or(Some(Outcome::Completed)));
        }
        self.with_content(|content| &mut content.replies, || vec![Message::assistant(answer)])
    }

    /// States how it ended. Otherwise Wakeline tells from its steps. A failure stands over this.
    pub fn outcome(self, outcome: Outcome) -> Self {
        self.with(|record| record.outcome = Some(outcome))
    }
}
