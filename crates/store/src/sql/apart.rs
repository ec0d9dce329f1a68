//! Runs a statement in a process of its own, and feeds it the rows that it asks for.
//!
//! DataFusion counts the memory of sorts, joins and aggregates, but not that of a value or a plan, and a few
//! lines of SQL can double either again and again. Only a process can be held to a limit, and stopped at any point.

use std::collections::HashMap;
use std::io;
use std::path::PathBuf;
use std::process::{Output, Stdio};
use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::Schema;
use arrow::ipc::writer::StreamWriter;
use datafusion::error::DataFusionError;
use futures::TryStreamExt;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::process::{Child, Command};

use super::source::{Batches, Source, Stored};
use super::worker::{Job, Message, WORKER_COMMAND};
use super::{SqlAnswer, SqlLimits, out_of_memory};
use crate::query::Scope;
use crate::{Reader, Result, StoreError};

/// Each holds some batches in this process.
const MAX_OPEN_SCANS: usize = 32;
/// What a program may need in order to start. The rest of the environment holds the server's passwords.
const INHERITED_VARIABLES: [&str; 2] = ["LD_LIBRARY_PATH", "SYSTEMROOT"];

/// The running program must answer [`WORKER_COMMAND`] by calling [`work`](super::work). Dropping the future ends the query.
pub async fn run_apart(
    reader: Arc<dyn Reader>,
    scope: Scope,
    statement: String,
    limits: SqlLimits,
) -> Result<SqlAnswer> {
    let mut worker = start().map_err(failure)?;
    let (mut input, output) = worker.stdin.take().zip(worker.stdout.take()).expect("both are piped");
    let mut messages = BufReader::with_capacity(64 << 10, output).lines();
    let (source, mut scans) = (Stored { reader, scope }, HashMap::<usize, Batches>::new());

    let mut reply = serde_json::to_vec(&Job { statement, limits }).map_err(failure)?;
    reply.push(b'\n');
    while input.write_all(&reply).await.is_ok()
        && let Ok(Some(line)) = messages.next_line().await
        && let Ok(message) = serde_json::from_str(&line)
    {
        let (scan, wanted) = match message {
            Message::Answer(answer) => return answer.map_err(StoreError::InvalidQuery),
            Message::Next { scan, wanted } => (scan, wanted),
        };
        if scans.len() == MAX_OPEN_SCANS && !scans.contains_key(&scan) {
            let refusal = format!("a query may read at most {MAX_OPEN_SCANS} tables at once; use fewer subqueries");
            return Err(StoreError::InvalidQuery(refusal));
        }
        let batch = scans.entry(scan).or_insert_with(|| source.scan(wanted)).try_next().await?;
        if batch.is_none() {
            scans.remove(&scan);
        }
        reply = as_stream(batch.as_ref())?;
    }
    drop((input, messages));
    Err(cause_of_death(worker, limits).await)
}

fn start() -> io::Result<Child> {
    // On Linux this is the running program even after an upgrade has replaced its file.
    let program = if cfg!(target_os = "linux") { PathBuf::from("/proc/self/exe") } else { std::env::current_exe()? };
    let mut command = Command::new(program);
    command.arg(WORKER_COMMAND).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    command.env_clear().envs(INHERITED_VARIABLES.iter().filter_map(|name| Some((name, std::env::var_os(name)?))));
    // By default the allocator sets more aside than the limit allows. A backtrace would take memory and time.
    command.env("MIMALLOC_ARENA_RESERVE", "32MiB").env("RUST_BACKTRACE", "0").kill_on_drop(true).spawn()
}

/// An Arrow stream of one batch or of none, which marks its own end.
fn as_stream(batch: Option<&RecordBatch>) -> Result<Vec<u8>> {
    let schema = batch.map_or_else(|| Schema::empty().into(), RecordBatch::schema);
    let mut stream = StreamWriter::try_new(Vec::new(), &schema)?;
    batch.map(|batch| stream.write(batch)).transpose()?;
    Ok(stream.into_inner()?)
}

async fn cause_of_death(worker: Child, limits: SqlLimits) -> StoreError {
    let Output { status, stderr, .. } = match worker.wait_with_output().await {
        Ok(ending) => ending,
        Err(error) => return failure(error),
    };
    let last_words = String::from_utf8_lossy(&stderr);
    // Most ways of running out end it with a signal. Arrow's buffers and the planner's growing stack panic instead.
    if status.code().is_none() || last_words.contains("allocate memory") {
        StoreError::InvalidQuery(out_of_memory(limits))
    } else {
        failure(io::Error::other(last_words))
    }
}

fn failure(cause: impl Into<io::Error>) -> StoreError {
    StoreError::Sql(DataFusionError::IoError(cause.into()).into())
}
