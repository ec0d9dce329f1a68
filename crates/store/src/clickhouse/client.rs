//! ClickHouse's HTTP interface, with Arrow streams in and out.

use std::sync::Arc;
use std::time::Duration;

use arrow::array::{ArrayRef, AsArray, RecordBatch, RecordBatchOptions};
use arrow::buffer::Buffer;
use arrow::compute::{cast, concat_batches};
use arrow::datatypes::{DataType, Field, Int64Type, Schema, SchemaRef};
use arrow::ipc::reader::StreamDecoder;
use arrow::ipc::writer::StreamWriter;
use futures::stream::BoxStream;
use futures::{StreamExt, TryStreamExt};
use itertools::Itertools;
use reqwest::{RequestBuilder, Response, Url};

use super::ClickHouseOptions;
use super::literal::name;
use crate::table::{self, Column};
use crate::{Result, StoreError};

const CONNECT_WITHIN: Duration = Duration::from_secs(2);
/// An insert that hangs holds up every other.
const INSERT_WITHIN: Duration = Duration::from_secs(30);
const ANSWER_WITHIN: Duration = Duration::from_secs(120);

/// All that the store relies on, whatever the server's profile says.
const SETTINGS: &[(&str, &str)] = &[
    ("async_insert", "0"),
    // A row may rightly be inserted again, as when a price is changed back.
    ("insert_deduplicate", "0"),
    ("join_use_nulls", "0"),
    // Queries name users and tasks, which must not outlive their deletion in a log.
    ("log_queries", "0"),
    ("max_ast_elements", "1000000"),
    ("max_expanded_ast_elements", "10000000"),
    ("max_query_size", "67108864"),
    ("output_format_arrow_compression_method", "none"),
    ("output_format_arrow_low_cardinality_as_dictionary", "0"),
    // Some columns hold bytes. The others are checked as they are cast to text.
    ("output_format_arrow_string_as_string", "0"),
    ("use_skip_indexes_if_final", "1"),
    ("use_skip_indexes_if_final_exact_mode", "1"),
];

/// Every node writes to a shard's first working replica, and reads back from the same one.
const CLUSTER_SETTINGS: &[(&str, &str)] = &[
    ("distributed_ddl_task_timeout", "3600"),
    ("distributed_foreground_insert", "1"),
    ("fallback_to_stale_replicas_for_distributed_queries", "0"),
    ("load_balancing", "in_order"),
    ("max_replica_delay_for_distributed_queries", "5"),
    ("prefer_localhost_replica", "0"),
];

pub(super) type Columns = Vec<(String, ArrayRef)>;

#[derive(Clone)]
pub(super) struct Client {
    http: reqwest::Client,
    /// With the credentials and the settings.
    url: Arc<Url>,
    pub(super) database: Arc<str>,
    pub(super) cluster: Option<Arc<str>>,
}

impl Client {
    pub(super) fn new(options: &ClickHouseOptions) -> Result<Self> {
        let advice = "write ClickHouse's address like http://user:password@host:8123/database";
        let url = Url::parse(&options.url).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let mut url = url.ok_or_else(|| StoreError::InvalidQuery(advice.into()))?;
        let database = Some(url.path().trim_matches('/')).filter(|path| !path.is_empty()).unwrap_or("wakeline").into();
        url.set_path("/");
        url.query_pairs_mut()
            .extend_pairs(SETTINGS)
            .extend_pairs(options.cluster.iter().flat_map(|_| CLUSTER_SETTINGS));
        crate::install_tls_provider();
        // ClickHouse closes a connection that has been idle for ten seconds.
        let http = reqwest::Client::builder().connect_timeout(CONNECT_WITHIN).pool_idle_timeout(Duration::from_secs(5));
        let http = http.no_proxy().redirect(reqwest::redirect::Policy::none()).build().map_err(unreachable)?;
        Ok(Self { http, url: Arc::new(url), database, cluster: options.cluster.as_deref().map(Arc::from) })
    }

    /// The name by which all of a table is read and written.
    pub(super) fn table(&self, table: &str) -> String {
        format!("{}.{table}", name(&self.database))
    }

    /// The name of one shard's part of a table.
    pub(super) fn local(&self, table: &str) -> String {
        self.table(table) + if self.cluster.is_some() { "_local" } else { "" }
    }

    pub(super) fn on_cluster(&self) -> String {
        self.cluster.as_ref().map_or(String::new(), |cluster| format!("ON CLUSTER {}", name(cluster)))
    }

    fn request(&self) -> RequestBuilder {
        self.http.post(Url::clone(&self.url))
    }

    /// Waits however long it takes, which for a deletion can be long.
    pub(super) async fn execute(&self, statement: String) -> Result<()> {
        // Or the failure of one server of a cluster would come after a status that says all is well.
        send(self.request().query(&[("wait_end_of_query", 1)]).body(statement))
            .await?
            .bytes()
            .await
            .map(drop)
            .map_err(unreachable)
    }

    /// The rows become visible together. Inserting none does nothing.
    pub(super) async fn insert(&self, table: &str, columns: Columns) -> Result<()> {
        let names = columns.iter().map(|(column, _)| name(column)).join(", ");
        let batch = RecordBatch::try_from_iter(columns)?;
        if batch.num_rows() == 0 {
            return Ok(());
        }
        let mut body = StreamWriter::try_new(Vec::with_capacity(batch.get_array_memory_size()), &batch.schema())?;
        body.write(&batch)?;
        let statement = format!("INSERT INTO {} ({names}) FORMAT ArrowStream", self.table(table));
        let request = self.request().query(&[("query", statement)]).body(body.into_inner()?).timeout(INSERT_WITHIN);
        send(request).await?.bytes().await.map(drop).map_err(unreachable)
    }

    /// The answer's first columns, as the types of `schema`.
    pub(super) async fn stream(
        &self,
        query: &str,
        schema: SchemaRef,
    ) -> Result<BoxStream<'static, Result<RecordBatch>>> {
        // Only a query that is marked as read-only stops when its caller hangs up.
        let limit = [
            ("max_execution_time", ANSWER_WITHIN.as_secs()),
            ("cancel_http_readonly_queries_on_client_close", 1),
            ("readonly", 2),
        ];
        let request = self.request().query(&limit).body(format!("{query} FORMAT ArrowStream"));
        let state = (send(request.timeout(ANSWER_WITHIN)).await?, StreamDecoder::new(), Buffer::default());
        let batches = futures::stream::try_unfold(state, async |(mut response, mut decoder, mut bytes)| {
            loop {
                if let Some(batch) = decoder.decode(&mut bytes)? {
                    return Ok(Some((batch, (response, decoder, bytes))));
                }
                match response.chunk().await.map_err(unreachable)? {
                    Some(more) => bytes = more.into(),
                    None => return Result::Ok(decoder.finish().map(|()| None)?),
                }
            }
        });
        Ok(batches.map(move |batch: Result<RecordBatch>| conform(&batch?, &schema)).boxed())
    }

    /// The whole answer, as arrays of these types.
    pub(super) async fn arrays(&self, query: &str, types: impl IntoIterator<Item = DataType>) -> Result<Vec<ArrayRef>> {
        let schema = Arc::new(Schema::new(types.into_iter().map(|each| Field::new("", each, true)).collect_vec()));
        let batches: Vec<_> = self.stream(query, schema.clone()).await?.try_collect().await?;
        Ok(concat_batches(&schema, &batches)?.columns().to_vec())
    }

    /// The columns of an answer that is all whole numbers.
    pub(super) async fn number_columns<const N: usize>(&self, query: &str) -> Result<[Vec<i64>; N]> {
        let arrays = self.arrays(query, [const { DataType::Int64 }; N]).await?;
        Ok(std::array::from_fn(|at| arrays[at].as_primitive::<Int64Type>().values().to_vec()))
    }

    /// The first row of such an answer, or zeros if it has none.
    pub(super) async fn numbers<const N: usize>(&self, query: &str) -> Result<[i64; N]> {
        Ok(self.number_columns(query).await?.map(|column| column.first().copied().unwrap_or(0)))
    }

    pub(super) async fn has_rows(&self, from: &str) -> Result<bool> {
        Ok(self.numbers(&format!("SELECT 1 {from} LIMIT 1")).await? == [1])
    }

    /// `rest` is what follows the columns of a `SELECT`.
    pub(super) async fn rows<C: Column>(&self, rest: &str) -> Result<Vec<C::Row>> {
        table::rows::<C>(&self.arrays(&format!("SELECT {} {rest}", names::<C>()), types::<C>()).await?)
    }
}

pub(super) fn names<C: Column>() -> String {
    C::ALL.iter().map(|column| column.name()).join(", ")
}

pub(super) fn types<C: Column>() -> Vec<DataType> {
    C::ALL.iter().map(|column| column.field().data_type().clone()).collect()
}

pub(super) fn columns<'a, C: Column>(rows: impl IntoIterator<Item = &'a C::Row>) -> Columns {
    let rows = Vec::from_iter(rows);
    C::ALL.iter().map(|column| (column.name().to_owned(), column.array(&rows))).collect()
}

fn conform(batch: &RecordBatch, schema: &SchemaRef) -> Result<RecordBatch> {
    let columns = batch.columns().iter().zip(schema.fields()).map(|(column, field)| cast(column, field.data_type()));
    let options = RecordBatchOptions::new().with_row_count(Some(batch.num_rows()));
    Ok(RecordBatch::try_new_with_options(schema.clone(), columns.try_collect()?, &options)?)
}

/// ClickHouse's message may quote the query, so callers are told only its name for the error.
async fn send(request: RequestBuilder) -> Result<Response> {
    let response = request.send().await.map_err(unreachable)?;
    let status = response.status();
    if status.is_success() && !response.headers().contains_key("x-clickhouse-exception-code") {
        return Ok(response);
    }
    let message = response.text().await.map_err(unreachable)?;
    tracing::error!(%status, message = ?message.chars().take(1000).collect::<String>(), "ClickHouse refused a request");
    let is_error_name =
        |word: &&str| word.len() > 3 && word.bytes().all(|byte| byte.is_ascii_uppercase() || byte == b'_');
    let error = message.rsplit(['(', ')']).find(is_error_name).unwrap_or(status.as_str());
    Err(unavailable(format!("it reports {error}")))
}

fn unreachable(error: reqwest::Error) -> StoreError {
    let error = error.without_url();
    let causes = std::iter::successors(Some(&error as &dyn std::error::Error), |error| error.source());
    unavailable(causes.last().unwrap_or(&error).to_string())
}

pub(super) fn unavailable(cause: String) -> StoreError {
    StoreError::Unavailable { service: "ClickHouse", cause }
}
