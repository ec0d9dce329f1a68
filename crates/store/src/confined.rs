//! A store as one project sees it. Whatever is asked of it, it reads and writes no other project.

use std::sync::Arc;

use arrow::array::RecordBatch;
use async_trait::async_trait;
use futures::stream::BoxStream;
use wakeline_model::{Project, RecordSet, Score, StepId, Summary, TaskId, TaskKey, Timestamp};

use crate::backup::Backup;
use crate::query::{Aggregate, Aggregated, Scope, Selection, TableScan, TaskPage, TaskQuery};
use crate::{EncodedBatch, Erase, Reader, Result, RuleBook, Store, StoreError, Usage};

/// "Every project" means this one, and naming another is [`StoreError::OtherProject`].
pub fn confine(store: Arc<dyn Store>, project: Project) -> Arc<dyn Store> {
    Arc::new(Confined { inner: store, project })
}

struct Confined<T: ?Sized> {
    inner: Arc<T>,
    project: Project,
}

impl<T: ?Sized> Confined<T> {
    fn refusal(&self) -> StoreError {
        StoreError::OtherProject(self.project.clone())
    }

    fn check(&self, project: &Project) -> Result<()> {
        if *project == self.project { Ok(()) } else { Err(self.refusal()) }
    }

    fn narrow(&self, scope: &Scope) -> Result<Scope> {
        if let Scope::One(project) = scope {
            self.check(project)?;
        }
        Ok(Scope::One(self.project.clone()))
    }
}

#[async_trait]
impl Store for Confined<dyn Store> {
    async fn append(&self, mut batch: EncodedBatch) -> Result<()> {
        batch.chunks.iter().try_for_each(|chunk| self.check(&chunk.key.project))?;
        // A score that names no project would go to whichever has its task.
        for score in &mut batch.scores {
            self.check(score.project.get_or_insert_with(|| self.project.clone()))?;
        }
        self.inner.append(batch).await
    }

    async fn read(&self, now: Timestamp) -> Result<Arc<dyn Reader>> {
        Ok(Arc::new(Confined { inner: self.inner.read(now).await?, project: self.project.clone() }))
    }

    async fn read_around_damage(&self, now: Timestamp) -> Result<Arc<dyn Reader>> {
        Ok(Arc::new(Confined { inner: self.inner.read_around_damage(now).await?, project: self.project.clone() }))
    }

    fn damage(&self, scope: &Scope) -> Vec<crate::Damage> {
        let mut own = self.narrow(scope).map_or(Vec::new(), |scope| self.inner.damage(&scope));
        own.iter_mut().for_each(|damage| damage.refuses.retain(|project| *project == self.project));
        own
    }

    fn set_rules(&self, rules: Arc<RuleBook>) {
        self.inner.set_rules(rules);
    }

    fn tasks_to_summarise_again(&self) -> u64 {
        self.inner.tasks_to_summarise_again()
    }

    async fn erase(&self, mut selection: Selection, what: Erase, now: Timestamp) -> Result<u64> {
        selection.scope = self.narrow(&selection.scope)?;
        self.inner.erase(selection, what, now).await
    }

    async fn back_up(&self) -> Result<Backup> {
        Err(self.refusal())
    }

    async fn usage(&self) -> Result<Usage> {
        Err(self.refusal())
    }

    async fn tidy(&self) -> Result<()> {
        self.inner.tidy().await
    }

    async fn close(&self) -> Result<()> {
        Err(self.refusal())
    }
}

#[async_trait]
impl Reader for Confined<dyn Reader> {
    async fn find(&self, scope: &Scope, task_id: &TaskId) -> Result<Vec<TaskKey>> {
        self.inner.find(&self.narrow(scope)?, task_id).await
    }

    async fn find_steps(&self, scope: &Scope, step_ids: &[StepId]) -> Result<Vec<(StepId, TaskKey)>> {
        self.inner.find_steps(&self.narrow(scope)?, step_ids).await
    }

    async fn summary(&self, key: &TaskKey) -> Result<Option<Summary>> {
        self.check(&key.project)?;
        self.inner.summary(key).await
    }

    async fn records(&self, key: &TaskKey) -> Result<RecordSet> {
        self.check(&key.project)?;
        self.inner.records(key).await
    }

    async fn scores(&self, key: &TaskKey) -> Result<Vec<Score>> {
        self.check(&key.project)?;
        self.inner.scores(key).await
    }

    async fn tasks(&self, mut query: TaskQuery) -> Result<TaskPage> {
        query.selection.scope = self.narrow(&query.selection.scope)?;
        self.inner.tasks(query).await
    }

    async fn aggregate(&self, mut query: Aggregate) -> Result<Aggregated> {
        query.selection.scope = self.narrow(&query.selection.scope)?;
        self.inner.aggregate(query).await
    }

    async fn scan(&self, mut scan: TableScan) -> Result<BoxStream<'static, Result<RecordBatch>>> {
        scan.scope = self.narrow(&scan.scope)?;
        self.inner.scan(scan).await
    }
}
