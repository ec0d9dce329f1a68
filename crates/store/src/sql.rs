//! Users' SQL, run by DataFusion over any store. It can only read the three tables, within limits.

mod apart;
mod hints;
mod provider;
mod source;
mod worker;

use std::sync::Arc;
use std::time::Duration;

use arrow::json::WriterBuilder;
use arrow::json::writer::JsonArray;
use datafusion::error::DataFusionError;
use datafusion::execution::disk_manager::{DiskManagerBuilder, DiskManagerMode};
use datafusion::execution::runtime_env::RuntimeEnvBuilder;
use datafusion::prelude::{DataFrame, Expr, SQLOptions, SessionConfig, SessionContext};
use datafusion::sql::parser::Statement;
use datafusion::sql::sqlparser::ast;
use futures::StreamExt;
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use utoipa::ToSchema;

pub use self::apart::run_apart;
use self::provider::{Provider, SqlTableKind};
use self::source::{Source, Stored};
pub use self::worker::{WORKER_COMMAND, work};
use crate::query::Scope;
use crate::{Reader, Result, StoreError};

const MAX_STATEMENT_BYTES: usize = 64 << 10;
const MAX_ANSWER_BYTES: usize = 64 << 20;

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct SqlLimits {
    /// The caller enforces this, by dropping the query.
    pub time: Duration,
    /// For sorts, joins and aggregates. A process of its own may take twice this in all.
    pub memory_bytes: usize,
    pub rows: usize,
}

impl Default for SqlLimits {
    fn default() -> Self {
        Self { time: Duration::from_secs(30), memory_bytes: 256 << 20, rows: 100_000 }
    }
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct SqlAnswer {
    pub columns: Vec<String>,
    /// An object for each row, with every column, null or not.
    #[schema(value_type = Vec<std::collections::HashMap<String, wakeline_model::Value>>)]
    pub rows: Box<RawValue>,
    /// There were more rows than the limit of 100,000, and only that many are given.
    pub truncated: bool,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct SqlTable {
    pub name: &'static str,
    pub columns: Vec<SqlColumn>,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct SqlColumn {
    pub name: String,
    #[serde(rename = "type")]
    pub sql_type: &'static str,
    pub nullable: bool,
}

pub fn tables() -> Vec<SqlTable> {
    use arrow::datatypes::DataType::{Boolean, Float64, List, Map, Timestamp, Utf8};
    let column = |field: &Arc<arrow::datatypes::Field>| SqlColumn {
        name: field.name().clone(),
        nullable: field.is_nullable(),
        sql_type: match field.data_type() {
            Utf8 => "text",
            Boolean => "boolean",
            Float64 => "double",
            Timestamp(..) => "timestamp",
            List(_) => "text[]",
            Map(..) => "map",
            _ => "integer",
        },
    };
    let table = |kind: SqlTableKind| SqlTable {
        name: kind.name(),
        columns: kind.schema().fields().iter().map(column).collect(),
    };
    SqlTableKind::ALL.map(table).into()
}

/// Runs it in this process, which a statement can make run out of memory. Users' statements go to [`run_apart`].
pub async fn run(reader: Arc<dyn Reader>, scope: Scope, statement: String, limits: SqlLimits) -> Result<SqlAnswer> {
    answer(Arc::new(Stored { reader, scope }), statement, limits).await
}

async fn answer(source: Arc<dyn Source>, statement: String, limits: SqlLimits) -> Result<SqlAnswer> {
    if statement.len() > MAX_STATEMENT_BYTES {
        return Err(StoreError::InvalidQuery(format!("a statement may have at most {MAX_STATEMENT_BYTES} bytes")));
    }
    execute(source, statement, limits).await.map_err(|error| explain(error, limits))
}

/// Each one's stack counts as memory, and rows come no faster with more.
fn threads() -> usize {
    std::thread::available_parallelism().map_or(2, |cores| cores.get().min(4))
}

async fn execute(source: Arc<dyn Source>, statement: String, limits: SqlLimits) -> Result<SqlAnswer, DataFusionError> {
    let no_disk = DiskManagerBuilder::default().with_mode(DiskManagerMode::Disabled);
    let runtime =
        RuntimeEnvBuilder::new().with_memory_limit(limits.memory_bytes, 1.0).with_disk_manager_builder(no_disk);
    let config = SessionConfig::new().with_target_partitions(threads());
    let context = SessionContext::new_with_config_rt(config, runtime.build_arc()?);
    for kind in SqlTableKind::ALL {
        context.register_table(kind.name(), Arc::new(Provider { kind, source: source.clone() }))?;
    }
    let state = context.state();
    let statement = state.sql_to_statement(&statement, &state.config_options().sql_parser.dialect)?;
    if !is_query(&statement) {
        return Err(DataFusionError::Plan("SQL is read-only: only SELECT, WITH and EXPLAIN are allowed".into()));
    }
    // `SELECT ... INTO` is a query that writes.
    let plan = state.statement_to_plan(statement).await?;
    SQLOptions::new().with_allow_ddl(false).with_allow_dml(false).with_allow_statements(false).verify_plan(&plan)?;
    let mut batches = with_distinct_names(context.execute_logical_plan(plan).await?)?.execute_stream().await?;
    let columns = batches.schema().fields().iter().map(|field| field.name().clone()).collect();

    let mut writer = WriterBuilder::new().with_explicit_nulls(true).build::<_, JsonArray>(Vec::new());
    let (mut room, mut truncated) = (limits.rows, false);
    while !truncated && let Some(batch) = batches.next().await.transpose()? {
        truncated = batch.num_rows() > room;
        writer.write(&batch.slice(0, batch.num_rows().min(room)))?;
        room = room.saturating_sub(batch.num_rows());
        if writer.get_ref().len() > MAX_ANSWER_BYTES {
            let limit = MAX_ANSWER_BYTES >> 20;
            return Err(DataFusionError::Execution(format!(
                "the answer is over {limit} MiB; select fewer rows or columns"
            )));
        }
    }
    writer.finish()?;
    let rows =
        serde_json::from_slice(&writer.into_inner()).map_err(|error| DataFusionError::Execution(error.to_string()))?;
    Ok(SqlAnswer { columns, rows, truncated })
}

/// A row is a JSON object, so the two `name` columns of a join become `t.name` and `s.name`.
fn with_distinct_names(query: DataFrame) -> Result<DataFrame, DataFusionError> {
    let columns = query.schema().columns();
    if columns.iter().map(|column| &column.name).all_unique() {
        return Ok(query);
    }
    let is_repeated = |name: &str| columns.iter().filter(|column| column.name == name).count() > 1;
    let named = columns.iter().map(|column| {
        Expr::from(column.clone()).alias(if is_repeated(&column.name) {
            column.flat_name()
        } else {
            column.name.clone()
        })
    });
    query.select(named.collect_vec())
}

fn is_query(statement: &Statement) -> bool {
    match statement {
        Statement::Statement(inner) => matches!(**inner, ast::Statement::Query(_)),
        Statement::Explain(explain) => is_query(&explain.statement),
        _ => false,
    }
}

/// Whatever is not the store's own failure is the statement's.
fn explain(error: DataFusionError, limits: SqlLimits) -> StoreError {
    match error.find_root() {
        DataFusionError::External(cause) if cause.is::<StoreError>() => StoreError::Sql(Box::new(error)),
        DataFusionError::ResourcesExhausted(_) => StoreError::InvalidQuery(out_of_memory(limits)),
        root => StoreError::InvalidQuery(root.strip_backtrace()),
    }
}

fn out_of_memory(limits: SqlLimits) -> String {
    format!("the query needs more than {} MiB of memory; narrow it", limits.memory_bytes >> 20)
}
