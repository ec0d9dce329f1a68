//! Where a query's rows come from: the store itself, or the server that started this process.

use std::sync::Arc;

use arrow::array::RecordBatch;
use futures::stream::BoxStream;
use futures::{StreamExt, TryStreamExt};
use serde::{Deserialize, Serialize};

use super::provider::SqlTableKind;
use crate::query::{Hint, ScanColumns, Scope, TableScan};
use crate::{Reader, Result};

pub(super) type Batches = BoxStream<'static, Result<RecordBatch>>;

pub(super) trait Source: Send + Sync {
    fn scan(&self, wanted: Wanted) -> Batches;
}

/// A [`TableScan`] as a query may ask for it, which is without a choice of project.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Wanted {
    pub(super) table: SqlTableKind,
    /// By their place in the table. `None` is all of them.
    pub(super) columns: Option<Vec<usize>>,
    pub(super) hints: Vec<Hint>,
    pub(super) limit: Option<usize>,
}

impl Wanted {
    pub(super) fn columns(&self) -> ScanColumns {
        let Some(places) = &self.columns else { return self.table.columns() };
        match self.table.columns() {
            ScanColumns::Of(rows, all) => ScanColumns::Of(rows, places.iter().map(|&at| all[at].clone()).collect()),
            ScanColumns::Scores(all) => ScanColumns::Scores(places.iter().map(|&at| all[at]).collect()),
        }
    }
}

pub(super) struct Stored {
    pub(super) reader: Arc<dyn Reader>,
    pub(super) scope: Scope,
}

impl Source for Stored {
    fn scan(&self, wanted: Wanted) -> Batches {
        let (reader, columns) = (self.reader.clone(), wanted.columns());
        let scan = TableScan { scope: self.scope.clone(), columns, hints: wanted.hints, limit: wanted.limit };
        futures::stream::once(async move { reader.scan(scan).await }).try_flatten().boxed()
    }
}
