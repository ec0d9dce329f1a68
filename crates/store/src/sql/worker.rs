//! The process that runs one statement.
//!
//! It reads a [`Job`] as a line of JSON, and writes each [`Message`] as one. Rows come to it as Arrow streams.

use std::io::{self, BufWriter, StdinLock, Write};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, mpsc};
use std::time::Duration;

use arrow::array::RecordBatch;
use arrow::error::ArrowError;
use arrow::ipc::reader::StreamReader;
use futures::StreamExt;
use serde::{Deserialize, Serialize};
use wakeline_model::Text;

use super::source::{Batches, Source, Wanted};
use super::{SqlAnswer, SqlLimits, answer, threads};

/// The first and only argument of the process.
pub const WORKER_COMMAND: &str = "sql-worker";

/// An error may quote a value of any size.
const MAX_REFUSAL_CHARS: usize = 8000;
/// The server ends it at the time limit. This long after, there is no server.
const ORPHANED_AFTER: Duration = Duration::from_secs(5);

#[derive(Serialize, Deserialize)]
pub(super) struct Job {
    pub(super) statement: String,
    pub(super) limits: SqlLimits,
}

#[derive(Serialize, Deserialize)]
pub(super) enum Message {
    /// Asks for the next batch of a scan.
    Next {
        scan: usize,
        wanted: Wanted,
    },
    Answer(Result<SqlAnswer, String>),
}

/// Does the job on standard input, as the whole work of this process.
pub fn work() -> io::Result<()> {
    let mut line = String::new();
    io::stdin().read_line(&mut line)?;
    let Job { statement, limits } = serde_json::from_str(&line)?;
    #[cfg(target_os = "linux")]
    cap_memory(2 * limits.memory_bytes as u64)?;

    let mut runtime = tokio::runtime::Builder::new_multi_thread();
    let runtime =
        runtime.worker_threads(threads()).max_blocking_threads(1).thread_stack_size(16 << 20).enable_time().build()?;
    let (done, outcome) = mpsc::sync_channel(1);
    runtime.spawn(async move { done.send(answer(Arc::new(Server::default()), statement, limits).await).is_ok() });
    let outcome = outcome.recv_timeout(limits.time + ORPHANED_AFTER);
    runtime.shutdown_background();

    let refusal = |error: crate::StoreError| Text::from(error.to_string()).preview(MAX_REFUSAL_CHARS).to_string();
    say(&Message::Answer(outcome.map_err(io::Error::other)?.map_err(refusal))).map(drop)
}

#[cfg(target_os = "linux")]
fn cap_memory(bytes: u64) -> io::Result<()> {
    use rlimit::Resource;
    // If the machine runs short first, the query should go and not the server. A sandbox may forbid saying so.
    let _ = std::fs::write("/proc/self/oom_score_adj", "1000");
    let bytes = bytes.min(Resource::DATA.get()?.0);
    Resource::CORE.set(0, 0)?;
    Resource::DATA.set(bytes, bytes)
}

/// Returns the input, on which the reply comes. No other thread says anything while that is held.
fn say(message: &Message) -> io::Result<StdinLock<'static>> {
    let (input, mut output) = (io::stdin().lock(), BufWriter::new(io::stdout().lock()));
    serde_json::to_writer(&mut output, message)?;
    writeln!(output)?;
    output.flush().map(|()| input)
}

#[derive(Default)]
struct Server {
    scans: AtomicUsize,
}

impl Source for Server {
    fn scan(&self, wanted: Wanted) -> Batches {
        let scan = self.scans.fetch_add(1, Ordering::Relaxed);
        let next = move |wanted: Wanted| async move {
            let message = Message::Next { scan, wanted: wanted.clone() };
            Ok(tokio::task::spawn_blocking(move || ask(&message)).await??.map(|batch| (batch, wanted)))
        };
        futures::stream::try_unfold(wanted, next).boxed()
    }
}

fn ask(message: &Message) -> Result<Option<RecordBatch>, ArrowError> {
    StreamReader::try_new(say(message)?, None)?.last().transpose()
}
