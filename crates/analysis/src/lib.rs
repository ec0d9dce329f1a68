//! Pure functions over all the records of one task: no I/O and no clock.
//!
//! A [`Trace`] is built in three stages, a module each: `steps` turns records into a tree in which
//! each call counts once, `task` reads the task's own row from that tree, and `findings` says what
//! went wrong. [`summarise`] keeps only the rows; the content views and explanations use the rest.

mod dropping;
pub mod explain;
mod findings;
pub mod grounding;
mod node;
mod prices;
mod rules;
mod steps;
mod task;
mod trace;
mod values;
mod views;
mod wording;

use wakeline_model::{RecordSet, Summary, TaskKey};

pub use dropping::without_content;
pub use findings::apply_limits;
pub use node::Node;
pub use prices::{Call, Price, PriceError, PriceList};
pub use rules::Rules;
pub use steps::possible_starts;
pub use trace::Trace;
pub use views::{Scope, StepContent, Transcript, TranscriptEntry};

/// The rows of a task and its steps. The outcome is the one that it has once idle; see
/// [`Task::at`](wakeline_model::Task::at).
pub fn summarise(key: &TaskKey, records: &RecordSet, rules: &Rules) -> Summary {
    Trace::new(key, records, rules).into_summary()
}
