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
use serde::{Deserialize, Serialize};

use super::hints::hint;
use super::source::{Source, Wanted};
use crate::query::{Field, Rows, ScanColumns};
use crate::table::{Column, ScoreColumn, StepColumn, TaskColumn};

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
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

    pub(super) fn columns(self) -> ScanColumns {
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

pub(super) struct Provider {
    pub(super) kind: SqlTableKind,
    pub(super) source: Arc<dyn Source>,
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
        let hints = filters.iter().filter_map(hint).collect();
        let wanted = Wanted { table: self.kind, columns: projection.map(Vec::from), hints, limit };
        let schema = wanted.columns().schema();
        let rows = Arc::new(Partition { schema: schema.clone(), source: self.source.clone(), wanted });
        Ok(Arc::new(StreamingTableExec::try_new(schema, vec![rows], None, [], false, limit)?))
    }
}

struct Partition {
    schema: SchemaRef,
    source: Arc<dyn Source>,
    wanted: Wanted,
}

impl fmt::Debug for Partition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.wanted.fmt(f)
    }
}

impl PartitionStream for Partition {
    fn schema(&self) -> &SchemaRef {
        &self.schema
    }

    fn execute(&self, _: Arc<TaskContext>) -> SendableRecordBatchStream {
        let batches = self.source.scan(self.wanted.clone());
        Box::pin(RecordBatchStreamAdapter::new(
            self.schema.clone(),
            batches.map_err(|error| DataFusionError::External(error.into())),
        ))
    }
}
