//! Shows a store's tables to DataFusion, passing on which columns and rows a query needs.

use std::fmt;
use std::sync::Arc;

use arrow::datatypes::SchemaRef;
use async_trait::async_trait;
use datafusion::catalog::{Session, TableProvider};
use datafusion::error::{DataFusionError, Result};
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::logical_expr::{Expr, TableProviderFilterPushDown, TableType};
use datafusion::physical_plan::ExecutionPlan;
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::streaming::{PartitionStream, StreamingTableExec};
use futures::TryStreamExt;

use super::hints::hint;
use crate::Reader;
use crate::query::{Field, Rows, ScanColumns, Scope, TableScan};
use crate::table::{Column, ScoreColumn, StepColumn, TaskColumn};

#[derive(Clone, Copy, Debug)]
pub(super) enum SqlTableKind {
    Tasks,
    Steps,
    Scores,
}

impl SqlTableKind {
    pub(super) const ALL: [Self; 3] = [Self::Tasks, Self::Steps, Self::Scores];

    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Tasks => "tasks",
            Self::Steps => "steps",
            Self::Scores => "scores",
        }
    }

    fn columns(self) -> ScanColumns {
        match self {
            Self::Tasks => ScanColumns::Of(
                Rows::Tasks,
                TaskColumn::ALL.iter().filter(|c| c.is_public()).map(|&c| c.into()).collect(),
            ),
            Self::Steps => {
                let of_task = [TaskColumn::TaskId, TaskColumn::Project].map(Field::from);
                let own = StepColumn::ALL.iter().map(|&column| column.into());
                ScanColumns::Of(
                    Rows::Steps,
                    of_task.into_iter().chain(own).chain([TaskColumn::SampleWeight.into()]).collect(),
                )
            }
            Self::Scores => ScanColumns::Scores(ScoreColumn::ALL.into()),
        }
    }

    pub(super) fn schema(self) -> SchemaRef {
        self.columns().schema()
    }
}

fn project(columns: ScanColumns, indices: &[usize]) -> ScanColumns {
    match columns {
        ScanColumns::Of(rows, all) => ScanColumns::Of(rows, indices.iter().map(|&index| all[index].clone()).collect()),
        ScanColumns::Scores(all) => ScanColumns::Scores(indices.iter().map(|&index| all[index]).collect()),
    }
}

pub(super) struct Provider {
    pub(super) kind: SqlTableKind,
    pub(super) reader: Arc<dyn Reader>,
    pub(super) scope: Scope,
}

impl fmt::Debug for Provider {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.kind.fmt(f)
    }
}

#[async_trait]
impl TableProvider for Provider {
    fn schema(&self) -> SchemaRef {
        self.kind.schema()
    }

    fn table_type(&self) -> TableType {
        TableType::Base
    }

    fn supports_filters_pushdown(&self, filters: &[&Expr]) -> Result<Vec<TableProviderFilterPushDown>> {
        use TableProviderFilterPushDown::{Inexact, Unsupported};
        Ok(filters.iter().map(|filter| if hint(filter).is_some() { Inexact } else { Unsupported }).collect())
    }

    async fn scan(
        &self,
        _: &dyn Session,
        projection: Option<&[usize]>,
        filters: &[Expr],
        limit: Option<usize>,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        let columns = projection.into_iter().fold(self.kind.columns(), project);
        let schema = columns.schema();
        let scan =
            TableScan { scope: self.scope.clone(), columns, hints: filters.iter().filter_map(hint).collect(), limit };
        let rows = Arc::new(Partition { schema: schema.clone(), reader: self.reader.clone(), scan });
        Ok(Arc::new(StreamingTableExec::try_new(schema, vec![rows], None, [], false, limit)?))
    }
}

struct Partition {
    schema: SchemaRef,
    reader: Arc<dyn Reader>,
    scan: TableScan,
}

impl fmt::Debug for Partition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.scan.fmt(f)
    }
}

impl PartitionStream for Partition {
    fn schema(&self) -> &SchemaRef {
        &self.schema
    }

    fn execute(&self, _: Arc<TaskContext>) -> SendableRecordBatchStream {
        let (reader, scan) = (self.reader.clone(), self.scan.clone());
        let batches = futures::stream::once(async move { reader.scan(scan).await }).try_flatten();
        Box::pin(RecordBatchStreamAdapter::new(
            self.schema.clone(),
            batches.map_err(|error| DataFusionError::External(error.into())),
        ))
    }
}
