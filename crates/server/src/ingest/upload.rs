//! A request's body, read within the limits on its size, its pace and the memory of all uploads together.

use std::time::Duration;

use axum::extract::{FromRequest, Request};
use axum::http::{HeaderMap, header};
use bytes::Bytes;
use futures::StreamExt;
use tokio::sync::OwnedSemaphorePermit;
use tokio::time::{Instant, timeout};
use wakeline_ingest::body::MAX_BODY_BYTES;

use crate::AppState;
use crate::error::{ApiError, Code};

const MAX_SILENCE: Duration = Duration::from_secs(30);
const MAX_UPLOAD_TIME: Duration = Duration::from_secs(300);
/// When there is no room for one more large body, those that have taken this long give theirs up.
const MAX_UPLOAD_TIME_IF_CROWDED: Duration = Duration::from_secs(5);
const CHECK_PACE_EVERY: Duration = Duration::from_secs(1);

pub(crate) struct Upload {
    pub(crate) headers: HeaderMap,
    /// Still compressed.
    pub(crate) body: Bytes,
    pub(crate) content_encoding: Option<String>,
    /// Its share of the memory for uploads, given back when this is dropped.
    pub(super) room: Option<OwnedSemaphorePermit>,
}

impl Upload {
    pub(crate) fn header(&self, name: impl header::AsHeaderName) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }
}

impl FromRequest<AppState> for Upload {
    type Rejection = ApiError;

    async fn from_request(request: Request, state: &AppState) -> Result<Self, ApiError> {
        let (parts, body) = request.into_parts();
        let mut upload = Self { headers: parts.headers, body: Bytes::new(), content_encoding: None, room: None };
        upload.content_encoding = upload.header(header::CONTENT_ENCODING).map(str::to_owned);
        let announced = upload.header(header::CONTENT_LENGTH).and_then(|length| length.parse().ok()).unwrap_or(0);
        within_limit(announced)?;

        let mut received = Vec::with_capacity(announced.min(256 << 10));
        let mut pieces = body.into_data_stream();
        let (began, mut last_heard) = (Instant::now(), Instant::now());
        loop {
            let piece = match timeout(CHECK_PACE_EVERY, pieces.next()).await {
                Ok(None) => break,
                Ok(Some(piece)) => {
                    last_heard = Instant::now();
                    piece.map_err(|error| ApiError::bad_request(format!("the body was cut off: {error}")))?
                }
                Err(_) => Bytes::new(),
            };
            let is_crowded = state.gate.uploaded_bytes.available_permits() < MAX_BODY_BYTES;
            check_pace(began.elapsed(), last_heard.elapsed(), is_crowded)?;
            within_limit(received.len() + piece.len())?;
            let room = state.gate.uploaded_bytes.clone().try_acquire_many_owned(piece.len() as u32);
            let room = room.map_err(|_| busy("too many uploads are in progress; send this one again shortly"))?;
            match &mut upload.room {
                Some(held) => held.merge(room),
                None => upload.room = Some(room),
            }
            received.extend_from_slice(&piece);
        }
        Ok(Self { body: received.into(), ..upload })
    }
}

fn busy(message: impl Into<String>) -> ApiError {
    ApiError::new(Code::Unavailable, message)
}

fn check_pace(taken: Duration, silence: Duration, is_crowded: bool) -> Result<(), ApiError> {
    if silence > MAX_SILENCE {
        Err(busy(format!("the upload stalled for {MAX_SILENCE:?}")))
    } else if taken > MAX_UPLOAD_TIME {
        Err(busy(format!("the upload took more than {MAX_UPLOAD_TIME:?}; send smaller batches")))
    } else if is_crowded && taken > MAX_UPLOAD_TIME_IF_CROWDED {
        Err(busy("the upload is slow, and others need its memory; send it again shortly"))
    } else {
        Ok(())
    }
}

fn within_limit(bytes: usize) -> Result<(), ApiError> {
    if bytes <= MAX_BODY_BYTES {
        return Ok(());
    }
    let limit = MAX_BODY_BYTES >> 20;
    Err(ApiError::new(Code::TooLarge, format!("the body is over the limit of {limit} MiB; send smaller batches")))
}
