//! A response body that blocking code writes, no faster than the client reads.

use std::io::{self, BufWriter, ErrorKind, Write};
use std::time::Duration;

use axum::body::Body;
use bytes::Bytes;
use tokio::runtime::Handle;
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use crate::error::ApiError;

const CHUNK_BYTES: usize = 256 << 10;
/// A client that reads nothing for this long no longer holds a thread and a view of the store.
const MAX_STALL: Duration = Duration::from_secs(300);

/// Why a file could not be finished. Its download is broken off, so that it cannot pass for a whole one.
pub(super) type Failure = Box<dyn std::error::Error + Send + Sync>;

pub(super) struct Download {
    chunks: mpsc::Sender<Bytes>,
    shutdown: CancellationToken,
}

/// The body ends in an error unless `write` succeeds.
pub(super) fn written_by(
    shutdown: CancellationToken,
    write: impl FnOnce(&mut BufWriter<Download>) -> Result<(), Failure> + Send + 'static,
) -> Body {
    let (chunks, received) = mpsc::channel(4);
    let writer = tokio::task::spawn_blocking(move || {
        let mut file = BufWriter::with_capacity(CHUNK_BYTES, Download { chunks, shutdown });
        write(&mut file)?;
        Ok::<_, Failure>(file.flush()?)
    });
    Body::from_stream(futures::stream::try_unfold((received, writer), async |(mut received, writer)| {
        match received.recv().await {
            Some(chunk) => Ok(Some((chunk, (received, writer)))),
            None => writer.await?.map(|()| None).map_err(|failure| ApiError::internal(&*failure)),
        }
    }))
}

/// For the thread that writes the file, which is none of the async ones.
pub(super) fn wait_for<T>(future: impl Future<Output = T>) -> T {
    Handle::current().block_on(future)
}

impl Write for Download {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let chunk = Bytes::copy_from_slice(&bytes[..bytes.len().min(CHUNK_BYTES)]);
        let length = chunk.len();
        match wait_for(self.shutdown.run_until_cancelled(self.chunks.send_timeout(chunk, MAX_STALL))) {
            Some(Ok(())) => Ok(length),
            _ => Err(io::Error::new(ErrorKind::BrokenPipe, "a download was broken off")),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
