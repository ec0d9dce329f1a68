//! Answers queries from one version of the store, off the async threads.

use std::sync::{Arc, LazyLock};

use arrow::array::{BooleanArray, RecordBatch, RecordBatchOptions};
use arrow::compute::filter_record_batch;
use arrow::datatypes::Schema;
use async_trait::async_trait;
use futures::stream::BoxStream;
use futures::{StreamExt, TryStreamExt};
use itertools::Itertools;
use rayon::{ThreadPool, ThreadPoolBuilder};
use tokio_util::sync::CancellationToken;
use wakeline_model::{RecordSet, Score, StepId, Summary, TaskId, TaskKey, Timestamp};

use super::block::{Block, MAX_BLOCK_TASKS, decode};
use super::scan::{Phrases, Scan, find_steps};
use super::scores::Scores;
use super::version::{Place, Version};
use super::{aggregate, list};
use crate::query::{
    Aggregate, Aggregated, Field, Hint, Predicate, Rows, ScanColumns, Scope, Selection, TableScan, TaskPage, TaskQuery,
};
use crate::table::{Column, ScoreColumn, StepColumn};
use crate::{Reader, Result};

/// A search for a phrase can keep every thread that it is given for long, which must not hold up a seal.
static PHRASE_THREADS: LazyLock<ThreadPool> =
    LazyLock::new(|| ThreadPoolBuilder::new().build().expect("threads can be started"));

#[derive(Clone)]
pub(super) struct EmbeddedReader {
    pub(super) version: Arc<Version>,
    pub(super) scores: Arc<Scores>,
    pub(super) phrases: Arc<Phrases>,
    /// Otherwise, it refuses a query that a damaged segment could bear on.
    pub(super) leaves_out_damage: bool,
    pub(super) now: Timestamp,
    /// Cancelled once nobody waits for the answer any longer.
    pub(super) abandoned: CancellationToken,
}

impl EmbeddedReader {
    pub(super) fn blocks_of(&self, selection: &Selection) -> Result<Vec<Arc<dyn Block>>> {
        let blocks = self.version.blocks()?;
        if !self.leaves_out_damage {
            self.version.require(selection)?;
        }
        Ok(blocks.iter().filter(|block| block.info().may_overlap(selection)).cloned().collect())
    }

    pub(super) fn around_damage(self) -> Self {
        Self { leaves_out_damage: true, ..self }
    }

    pub(super) fn scan_block<'a>(&'a self, block: &'a dyn Block) -> Scan<'a> {
        Scan::new(block, self)
    }

    async fn run<T: Send + 'static>(&self, work: impl Fn(&Self) -> Result<T> + Send + 'static) -> Result<T> {
        let reader = Self { abandoned: CancellationToken::new(), ..self.clone() };
        let _waiting = reader.abandoned.clone().drop_guard();
        tokio::task::spawn_blocking(move || reader.version.around_damage(|| work(&reader))).await?
    }

    fn on_threads_for<T: Send>(&self, selection: &Selection, work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
        if !selection.filter.has_phrase() {
            return work();
        }
        // They are built under a lock, which a thread of a pool could meet again in work that it steals meanwhile.
        self.version.blocks()?;
        PHRASE_THREADS.install(work)
    }

    fn batch_of(
        &self,
        block: &dyn Block,
        predicate: &Predicate,
        over: Rows,
        fields: &[Field],
    ) -> Result<Option<RecordBatch>> {
        let scan = self.scan_block(block);
        let Some(rows) = scan.select(predicate, over)? else { return Ok(None) };
        let columns = fields.iter().map(|field| scan.values(field, over)).try_collect()?;
        let all = batch(fields.iter().filter_map(Field::column), columns, rows.len())?;
        Ok(Some(filter_record_batch(&all, &BooleanArray::from(rows))?))
    }

    fn batches_of_scores(&self, scope: &Scope, columns: &[ScoreColumn]) -> Vec<Result<RecordBatch>> {
        let scores =
            self.scores.all().filter(|score| score.project.as_ref().is_some_and(|project| scope.includes(project)));
        let of_scores = |scores: &[&Score]| {
            batch(
                columns.iter().map(|column| column.field()),
                columns.iter().map(|column| column.array(scores)).collect(),
                scores.len(),
            )
        };
        scores.collect_vec().chunks(MAX_BLOCK_TASKS).map(of_scores).collect()
    }
}

/// It may have no columns, as for `count(*)`.
fn batch(
    fields: impl Iterator<Item = arrow::datatypes::Field>,
    columns: Vec<arrow::array::ArrayRef>,
    rows: usize,
) -> Result<RecordBatch> {
    let options = RecordBatchOptions::new().with_row_count(Some(rows));
    Ok(RecordBatch::try_new_with_options(Arc::new(Schema::new(fields.collect_vec())), columns, &options)?)
}

#[async_trait]
impl Reader for EmbeddedReader {
    async fn find(&self, scope: &Scope, task_id: &TaskId) -> Result<Vec<TaskKey>> {
        let task_id = task_id.clone();
        let keys = self.run(move |reader| reader.version.find(&task_id, 0)).await?;
        Ok(keys.into_iter().filter(|key| scope.includes(&key.project)).collect())
    }

    async fn find_steps(&self, scope: &Scope, step_ids: &[StepId]) -> Result<Vec<(StepId, TaskKey)>> {
        let (scope, step_ids) = (scope.clone(), step_ids.to_vec());
        let search = move |reader: &Self| {
            find_steps(&reader.version, &scope, StepColumn::StepId, &step_ids.iter().map(|id| &**id).collect(), 0)
        };
        Ok(self.run(search).await?.into_values().flatten().collect())
    }

    async fn summary(&self, key: &TaskKey) -> Result<Option<Summary>> {
        let key = key.clone();
        let read = move |Self { version, .. }: &Self| {
            version.require_task(&key)?;
            if let Some(open) = version.open_task(&key) {
                return Ok(Some(Summary::clone(&open.digest(version)?.summary)));
            }
            let Some(Place { segment, row, .. }) = version.place(&key)? else { return Ok(None) };
            let (task, steps) = rayon::join(|| segment.task(row), || segment.steps(row));
            Ok(Some(Summary { task: task?, steps: steps? }))
        };
        Ok(self.run(read).await?.map(|Summary { task, steps }| Summary { task: task.at(self.now), steps }))
    }

    async fn records(&self, key: &TaskKey) -> Result<RecordSet> {
        let key = key.clone();
        self.run(move |Self { version, .. }| version.require_task(&key).and_then(|()| decode(&version.chunks(&key)?.0)))
            .await
    }

    async fn scores(&self, key: &TaskKey) -> Result<Vec<Score>> {
        Ok(self.scores.of(&key.project, &key.task_id).into_iter().cloned().collect())
    }

    async fn tasks(&self, query: TaskQuery) -> Result<TaskPage> {
        self.run(move |reader| reader.on_threads_for(&query.selection, || list::run(reader, &query))).await
    }

    async fn aggregate(&self, query: Aggregate) -> Result<Aggregated> {
        self.run(move |reader| reader.on_threads_for(&query.selection, || aggregate::run(reader, &query))).await
    }

    async fn scan(
        &self,
        TableScan { scope, columns, hints, limit: _ }: TableScan,
    ) -> Result<BoxStream<'static, Result<RecordBatch>>> {
        let (over, fields) = match columns {
            ScanColumns::Of(over, fields) => (over, fields),
            ScanColumns::Scores(columns) => {
                return Ok(futures::stream::iter(self.batches_of_scores(&scope, &columns)).boxed());
            }
        };
        let (filter, _) = Hint::predicates(&hints, over);
        let selection = Selection { scope, filter, ..Selection::default() };
        let predicate = selection.predicate();
        let (blocks, reader) = (self.run(move |reader| reader.blocks_of(&selection)).await?, self.clone());
        let batches = futures::stream::iter(blocks).map(move |block| {
            let (reader, predicate, fields) = (reader.clone(), predicate.clone(), fields.clone());
            async move { reader.run(move |reader| reader.batch_of(&*block, &predicate, over, &fields)).await }
        });
        Ok(batches.buffered(rayon::current_num_threads()).try_filter_map(async |batch| Ok(batch)).boxed())
    }
}
