//! The way in, the same for every protocol: read the body, decode it off the async threads, store it.

mod grpc;
mod import;
mod langfuse;
pub(crate) mod langsmith;
mod otlp;
mod quotas;
pub(crate) mod refusal;
pub(crate) mod strays;
mod upload;

use std::sync::Arc;
use std::time::Duration;

use tokio::runtime::Handle;
use tokio::sync::Semaphore;
use tokio::time::{Instant, timeout_at};
use utoipa_axum::router::OpenApiRouter;
use wakeline_ingest::{IngestError, Options};
use wakeline_model::{Batch, Timestamp};
use wakeline_store::{EncodedBatch, StoreError};

use self::quotas::{Excess, Quotas};
pub(crate) use self::upload::Upload;
use crate::AppState;
use crate::error::{ApiError, ApiResult, Code};
use crate::health::Visit;
use crate::limits::cores;

/// The bodies of all the requests in progress. Past this, senders are asked to come back.
const MAX_UPLOADED_BYTES: usize = 192 << 20;
/// The batches that are on their way into the store. A compressed body says nothing of how large its batch is.
const MAX_ENCODED_BYTES: usize = 64 << 20;
/// Exporters give up after ten seconds, and the store may take three to refuse.
const MAX_WAIT_FOR_THE_STORE: Duration = Duration::from_secs(6);

pub(crate) fn routes() -> OpenApiRouter<AppState> {
    let mut routes = OpenApiRouter::new();
    routes = routes.merge(otlp::routes());
    routes = routes.merge(grpc::routes());
    routes = routes.merge(langsmith::routes());
    routes = routes.merge(langfuse::routes());
    routes = routes.merge(import::routes());
    routes
}

/// Bounds the memory that requests in progress can hold.
pub(crate) struct Gate {
    uploaded_bytes: Arc<Semaphore>,
    /// A decoded body is several times its own size, and more decoders than cores gain nothing.
    decoders: Arc<Semaphore>,
    encoded_bytes: Semaphore,
    quotas: Quotas,
}

impl Default for Gate {
    fn default() -> Self {
        Self {
            uploaded_bytes: Arc::new(Semaphore::new(MAX_UPLOADED_BYTES)),
            decoders: Arc::new(Semaphore::new(cores().max(2))),
            encoded_bytes: Semaphore::new(MAX_ENCODED_BYTES),
            quotas: Quotas::default(),
        }
    }
}

/// Gives the decompressed body to `decode`, and returns what it has to say once its batch is on disk, but for the excess.
async fn accept<T: Send + 'static>(
    state: &AppState,
    upload: Upload,
    decode: impl FnOnce(&[u8], &Options) -> Result<(Batch, T), IngestError> + Send + 'static,
) -> ApiResult<(T, Excess)> {
    let deadline = Instant::now() + MAX_WAIT_FOR_THE_STORE;
    let turn = state.gate.decoders.clone().acquire_owned().await;
    let (Upload { body, content_encoding, room, .. }, visit, moved) = (upload, Visit::current(), state.clone());
    let decoding = tokio::task::spawn_blocking(move || {
        let (state, quotas) = (&moved, &moved.gate.quotas);
        let decode = visit.observing(|body, options| {
            let (mut batch, reply) = decode(body, options)?;
            let excess = Handle::current().block_on(quotas.trim(state, &mut batch));
            Ok((batch, (reply, excess)))
        });
        let options = Options { project: state.project.clone(), now: Timestamp::now() };
        let (batch, outcome) =
            decode(&wakeline_ingest::body::decompress(body, content_encoding.as_deref())?, &options)?;
        let batch = EncodedBatch::new(state.redactors().batch(batch), options.now);
        quotas.tally(state, &batch);
        Ok::<_, IngestError>((batch, outcome, turn))
    });
    let (batch, outcome, turn) = decoding.await??;
    // The turn is kept meanwhile, so that no more is decoded than can be held.
    let bytes = batch.sizes().map(|(.., bytes)| bytes).sum::<usize>().min(MAX_ENCODED_BYTES);
    let held = timeout_at(deadline, state.gate.encoded_bytes.acquire_many(bytes as u32)).await;
    let held = held.map_err(|_| StoreError::Overloaded)?;
    drop(turn);
    append(state, batch).await?;
    drop((room, held));
    Ok(outcome)
}

/// Whatever stops a write, the sender must be told to try again, or it would drop the records.
pub(crate) async fn append(state: &AppState, batch: EncodedBatch) -> ApiResult<()> {
    state.store.append(batch).await.map_err(|error| match ApiError::from(error) {
        ApiError { code: Code::Internal, .. } => {
            ApiError::new(Code::Unavailable, "the server cannot write to its disk; its log has the cause")
        }
        refusal => refusal,
    })
}
