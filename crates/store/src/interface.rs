//! What every store promises. `tests/store` holds each of them to it.

use std::sync::Arc;

use arrow::array::RecordBatch;
use async_trait::async_trait;
use futures::stream::BoxStream;
use wakeline_model::{RecordSet, Score, StepId, Summary, TaskId, TaskKey, Timestamp};

use crate::backup::Backup;
use crate::query::{Aggregate, Aggregated, Field, Predicate, Scope, Selection, TableScan, TaskPage, TaskQuery};
use crate::table::TaskColumn;
use crate::{EncodedBatch, Result, RuleBook};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Erase {
    /// Whole tasks, with their scores.
    Tasks,
    /// Only what was said in them. Every figure stays.
    Content,
}

impl Erase {
    /// Those tasks of `selection` that still have something to lose.
    pub(crate) fn among(self, selection: Selection) -> Selection {
        match self {
            Self::Content => selection.and(!Field::from(TaskColumn::ContentDropped).is_true()),
            Self::Tasks => selection,
        }
    }

    /// A score that waits has no task to put to a filter.
    pub(crate) fn takes_waiting_scores(self, selection: &Selection) -> bool {
        self == Self::Tasks && selection.filter == Predicate::TRUE
    }
}

#[derive(Clone, Copy, Debug, Default, serde::Serialize, utoipa::ToSchema)]
#[schema(as = StoreUsage)]
pub struct Usage {
    /// Everything in the data folder.
    pub disk_bytes: u64,
    /// The part of that which is not yet compressed.
    pub journal_bytes: u64,
    /// The part that holds sealed tasks, without files that only a running query or backup still keeps.
    pub segment_bytes: u64,
    /// The part that holds settings and scores.
    pub database_bytes: u64,
    pub segments: u64,
    /// Tasks that are in the journal and in memory.
    pub open_tasks: u64,
    /// The memory set aside for those.
    pub open_bytes: u64,
}

#[async_trait]
pub trait Store: Send + Sync {
    /// Returns once `batch` would survive a power cut; the next [`Store::read`] shows it.
    ///
    /// Resending records changes nothing, so after an error the caller may send the whole batch again.
    /// An empty batch succeeds and writes nothing.
    async fn append(&self, batch: EncodedBatch) -> Result<()>;

    /// A view in which tasks are running or abandoned as of `now`. Each answer sees every task whole and once;
    /// in the embedded store, later writes do not change the view at all.
    async fn read(&self, now: Timestamp) -> Result<Arc<dyn Reader>>;

    /// Like [`Store::read`], but it leaves out the tasks of damaged files where that would refuse to answer.
    /// Whoever shows its figures must say that they are partial.
    async fn read_around_damage(&self, now: Timestamp) -> Result<Arc<dyn Reader>> {
        self.read(now).await
    }

    /// The files that are known to be damaged, and that may bear on `scope`.
    fn damage(&self, _scope: &Scope) -> Vec<crate::Damage> {
        Vec::new()
    }

    /// Replaces the rules. Stored tasks that they bear on are summarised again in the background.
    fn set_rules(&self, rules: Arc<RuleBook>);

    /// How many stored tasks may still show figures from earlier rules.
    fn tasks_to_summarise_again(&self) -> u64;

    /// Returns how many tasks it applied to, once their bytes are in no file. Only a [`Reader`] or a
    /// [`Backup`] from before keeps them until it is dropped. A record that comes later is a new one.
    ///
    /// Deleting by project and time alone, with no filter, also deletes the scores that wait for such tasks.
    /// If a damaged file may hold some of the tasks, it erases the others and then fails.
    async fn erase(&self, selection: Selection, what: Erase, now: Timestamp) -> Result<u64>;

    /// The store's part of a backup. Use [`Backup::take`].
    async fn back_up(&self) -> Result<Backup>;

    async fn usage(&self) -> Result<Usage>;

    /// Does now whatever work was put off. No answer changes, except those that [`Store::set_rules`] asked to.
    async fn tidy(&self) -> Result<()>;

    /// Refuses further writes and leaves nothing to recover at the next start.
    async fn close(&self) -> Result<()>;
}

#[async_trait]
pub trait Reader: Send + Sync {
    /// The tasks with this id: none, one, or one in each of several projects.
    async fn find(&self, scope: &Scope, task_id: &TaskId) -> Result<Vec<TaskKey>>;

    /// The task that holds each of these steps, for those that have arrived. It may read every step's id.
    async fn find_steps(&self, scope: &Scope, step_ids: &[StepId]) -> Result<Vec<(StepId, TaskKey)>>;

    /// A task's row and all its steps, without reading their content.
    async fn summary(&self, key: &TaskKey) -> Result<Option<Summary>>;

    /// All that was sent of a task. Empty if there is no such task.
    async fn records(&self, key: &TaskKey) -> Result<RecordSet>;

    /// The scores of a task and its steps, oldest first, with their project and task filled in.
    async fn scores(&self, key: &TaskKey) -> Result<Vec<Score>>;

    /// Following the cursors gives each task once. Tasks that lack the sort value come last.
    async fn tasks(&self, query: TaskQuery) -> Result<TaskPage>;

    async fn aggregate(&self, query: Aggregate) -> Result<Aggregated>;

    /// The rows of a table as users' SQL sees it, in no order.
    async fn scan(&self, scan: TableScan) -> Result<BoxStream<'static, Result<RecordBatch>>>;
}
