//! The product's own queries, as typed values. They are defined once, and each store runs them in its own way.

mod aggregate;
mod field;
mod list;
mod predicate;
mod scan;

use wakeline_model::{Project, Timestamp};

pub use self::aggregate::{Aggregate, Aggregated, Group, Measure, Measured, Percentiles, Statistic, Top};
pub(crate) use self::field::id_hash;
pub use self::field::{Field, FieldType};
pub use self::list::{Cursor, MAX_PAGE_TASKS, Sort, SortValue, TaskPage, TaskQuery};
pub use self::predicate::{Comparison, Predicate};
pub use self::scan::{Hint, ScanColumns, TableScan, Test};

use crate::table::{TaskColumn, micros};

/// The projects that a request may read.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Scope {
    /// Simulated tasks never mix with real ones.
    #[default]
    AllButDemo,
    One(Project),
    /// For the server's own housekeeping.
    All,
}

impl Scope {
    pub fn includes(&self, project: &Project) -> bool {
        match self {
            Self::AllButDemo => *project != Project::DEMO,
            Self::One(only) => only == project,
            Self::All => true,
        }
    }
}

impl From<Option<Project>> for Scope {
    fn from(project: Option<Project>) -> Self {
        project.map_or(Self::AllButDemo, Self::One)
    }
}

/// A set of tasks.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Selection {
    pub scope: Scope,
    /// Tasks that started at or after this.
    pub from: Option<Timestamp>,
    /// Tasks that started before this.
    pub to: Option<Timestamp>,
    pub filter: Predicate,
}

impl Selection {
    /// Those of its tasks that also meet `predicate`.
    pub fn and(&self, predicate: Predicate) -> Self {
        Self { filter: Predicate::all([self.filter.clone(), predicate]), ..self.clone() }
    }

    /// The whole of it as one condition.
    pub(crate) fn predicate(&self) -> Predicate {
        let scope = match &self.scope {
            Scope::AllButDemo => !Field::from(TaskColumn::Project).is(&Project::DEMO),
            Scope::One(project) => Field::from(TaskColumn::Project).is(project),
            Scope::All => Predicate::TRUE,
        };
        let started = |comparison, edge| Field::from(TaskColumn::StartedAt).compare(comparison, micros(edge) as f64);
        let from = self.from.map(|from| started(Comparison::AtLeast, from));
        let to = self.to.map(|to| started(Comparison::Below, to));
        Predicate::all(from.into_iter().chain(to).chain([scope, self.filter.clone()]))
    }
}

/// What an aggregate runs over. The fields of a task can be used with any of them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Rows {
    #[default]
    Tasks,
    Steps,
    /// One row for each model that a task used.
    Models,
}
