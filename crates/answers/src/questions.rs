//! What can be asked. The comment on each field is its help in the terminal, and its description for a model.

mod content;
mod issues;
mod metrics;
mod projects;
mod sql;
pub(crate) mod task;
pub(crate) mod tasks;
mod why;

pub use self::content::{ShowStep, ShowTranscript};
pub use self::issues::ListIssues;
pub use self::metrics::ShowMetrics;
pub(crate) use self::projects::ListProjects;
pub use self::projects::note_no_tasks;
pub use self::sql::{RunSql, ShowSchema};
pub use self::task::{ShowTask, TaskRef};
pub use self::tasks::{ListTasks, ListedTask, TaskList, write_ended};
pub use self::why::{Versions, Why, write_versions};
use crate::{Api, Layout, Page, Result};

pub trait Question {
    /// The API's own answer.
    fn json(&self, api: &dyn Api, layout: &Layout) -> Result<Vec<u8>>;

    fn write(&self, api: &dyn Api, page: &mut Page) -> Result<()>;
}
