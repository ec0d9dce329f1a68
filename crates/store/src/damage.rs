//! What a store tells of the files that it cannot read.

use serde::Serialize;
use utoipa::ToSchema;
use wakeline_model::Project;

use crate::query::Scope;

#[derive(Clone, Debug, Serialize, ToSchema, thiserror::Error)]
#[error("{message}")]
pub struct Damage {
    /// Its path within the data folder.
    pub file: String,
    /// What is wrong, what that affects, and what to do.
    pub message: String,
    /// The projects whose queries are refused if they need the file. None are for records that are lost for good.
    #[serde(skip)]
    pub refuses: Vec<Project>,
}

impl Damage {
    /// Whether a task in `scope` that cannot be found may be in this file.
    pub fn may_hide_tasks_of(&self, scope: &Scope) -> bool {
        self.refuses.iter().any(|project| scope.includes(project))
    }

    pub(crate) fn bears_on(&self, scope: &Scope) -> bool {
        self.refuses.is_empty() || self.may_hide_tasks_of(scope)
    }
}
