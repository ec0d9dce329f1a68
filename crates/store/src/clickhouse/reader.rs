//! Answers each query from what ClickHouse holds at that moment.

use arrow::array::{AsArray, RecordBatch};
use arrow::datatypes::DataType;
use async_trait::async_trait;
use foldhash::HashSet;
use futures::stream::BoxStream;
use itertools::Itertools;
use tokio::sync::OnceCell;
use wakeline_model::{RecordSet, Score, StepId, Summary, TaskId, TaskKey, Text, Timestamp};

use super::client::Client;
use super::history::{Histories, id_hash};
use super::literal::{text, texts};
use super::render::{Render, scope_condition};
use super::{aggregate, find, list, rows};
use crate::query::{
    Aggregate, Aggregated, Hint, Rows, ScanColumns, Scope, Selection, TableScan, TaskPage, TaskQuery, Test,
};
use crate::table::{Column, ScoreColumn, StepColumn};
use crate::{Reader, Result};

pub(super) struct ClickHouseReader {
    pub(super) client: Client,
    pub(super) now: Timestamp,
    /// Lets a query skip the scores when it asks for a name that none has.
    score_names: OnceCell<HashSet<Text>>,
}

impl ClickHouseReader {
    pub(super) fn new(client: Client, now: Timestamp) -> Self {
        Self { client, now, score_names: OnceCell::new() }
    }

    /// The names of the scores are read only for a query that speaks of any.
    pub(super) async fn render(&self, over: Rows, write: impl Fn(&mut Render) -> String) -> Result<String> {
        let mut render = Render::new(&self.client, self.now, over, None);
        let query = write(&mut render);
        if !render.speaks_of_scores() {
            return Ok(query);
        }
        let read_names = async || {
            let query = format!("SELECT DISTINCT name FROM {}", self.client.table("scores"));
            let names = self.client.arrays(&query, [DataType::Utf8]).await?;
            Result::<_>::Ok(names[0].as_string::<i32>().iter().flatten().map(Text::from).collect())
        };
        let names = self.score_names.get_or_try_init(read_names).await?;
        Ok(write(&mut Render::new(&self.client, self.now, over, Some(names))))
    }
}

#[async_trait]
impl Reader for ClickHouseReader {
    async fn find(&self, scope: &Scope, task_id: &TaskId) -> Result<Vec<TaskKey>> {
        let mut found = find::tasks(&self.client, &HashSet::from_iter([task_id.0.clone()])).await?;
        Ok(found.remove(&task_id.0).into_iter().flatten().filter(|key| scope.includes(&key.project)).collect())
    }

    async fn find_steps(&self, scope: &Scope, step_ids: &[StepId]) -> Result<Vec<(StepId, TaskKey)>> {
        let wanted = step_ids.iter().map(|id| id.0.clone()).collect();
        let found = find::steps(&self.client, StepColumn::StepId, &wanted).await?;
        Ok(found.into_values().flatten().filter(|(_, key)| scope.includes(&key.project)).collect())
    }

    async fn summary(&self, key: &TaskKey) -> Result<Option<Summary>> {
        let summary = rows::summary(&self.client, key).await?;
        Ok(summary.map(|Summary { task, steps }| Summary { task: task.at(self.now), steps }))
    }

    async fn records(&self, key: &TaskKey) -> Result<RecordSet> {
        let mut histories = Histories::of(&self.client, &[id_hash(&key.task_id)]).await?;
        while let Some(group) = histories.next().await? {
            if let Some(history) = group.into_iter().find(|history| history.key == *key) {
                return tokio::task::spawn_blocking(move || history.records().map(RecordSet::new)).await?;
            }
        }
        Ok(RecordSet::default())
    }

    async fn scores(&self, key: &TaskKey) -> Result<Vec<Score>> {
        let (table, project, task_id) = (self.client.table("scores"), text(&key.project), text(&key.task_id));
        let rest = format!(
            "FROM {table} FINAL WHERE project = {project} AND task_id = {task_id} ORDER BY created_at, arrival"
        );
        self.client.rows::<ScoreColumn>(&rest).await
    }

    async fn tasks(&self, query: TaskQuery) -> Result<TaskPage> {
        list::run(self, &query).await
    }

    async fn aggregate(&self, query: Aggregate) -> Result<Aggregated> {
        aggregate::run(self, &query).await
    }

    async fn scan(&self, scan: TableScan) -> Result<BoxStream<'static, Result<RecordBatch>>> {
        let TableScan { scope, columns, hints, limit } = scan;
        // The last column is dropped. It stands in when there are no others, as for `count(*)`.
        let select = |values: Vec<String>, from: String| {
            format!("SELECT {} {from}", values.iter().map(String::as_str).chain(["1"]).join(", "))
        };
        let query = match &columns {
            ScanColumns::Of(over, fields) => {
                let (filter, only) = Hint::predicates(&hints, *over);
                let selection = Selection { scope, filter, ..Selection::default() };
                let write = |render: &mut Render| {
                    select(fields.iter().map(|field| render.value(field)).collect(), render.from(&selection, &only))
                };
                self.render(*over, write).await?
            }
            ScanColumns::Scores(columns) => {
                let hinted =
                    hints.iter().filter_map(|Hint { column, test }| match (ScoreColumn::named(column), test) {
                        (Some(column), Test::OneOf(wanted)) => {
                            Some(format!(" AND {} IN ({})", column.name(), texts(wanted)))
                        }
                        _ => None,
                    });
                let (table, in_scope) = (self.client.table("scores"), scope_condition(&scope, "project"));
                let from = format!("FROM {table} FINAL WHERE {in_scope}{}", hinted.format(""));
                select(columns.iter().map(|column| column.name().to_owned()).collect(), from)
            }
        };
        let limit = limit.map_or(String::new(), |rows| format!("LIMIT {rows}"));
        self.client.stream(&format!("{query} {limit}"), columns.schema()).await
    }
}
