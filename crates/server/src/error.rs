//! Every refusal, and the one place where it gets its HTTP and gRPC codes.

use std::error::Error;
use std::time::Duration;

use axum::Json;
use axum::extract::rejection::{JsonRejection, PathRejection, QueryRejection, RawPathParamsRejection};
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use itertools::Itertools;
use serde::Serialize;
use utoipa::ToSchema;
use wakeline_ingest::IngestError;
use wakeline_store::StoreError;
use wakeline_store::filter::FilterError;

pub(crate) const RETRY_AFTER: Duration = Duration::from_secs(1);

pub(crate) type ApiResult<T> = Result<T, ApiError>;

/// The body of every refusal outside OTLP, which has its own.
#[derive(Debug, Serialize, ToSchema, thiserror::Error)]
#[error("{message}")]
pub(crate) struct ApiError {
    pub(crate) code: Code,
    /// The cause, and what to do about it.
    pub(crate) message: String,
    /// Where a filter is wrong.
    #[serde(skip_serializing_if = "Option::is_none")]
    place: Option<Place>,
    #[serde(skip)]
    wait: Option<Duration>,
}

/// Counted in Unicode characters, from 0.
#[derive(Debug, Serialize, ToSchema)]
struct Place {
    start: usize,
    end: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = ErrorCode)]
pub(crate) enum Code {
    BadRequest,
    /// The request has no key or session that counts.
    Unauthenticated,
    Forbidden,
    NotFound,
    /// The id is in more than one project.
    Ambiguous,
    /// It clashes with what is there.
    Conflict,
    TooLarge,
    Unsupported,
    TooMany,
    /// The same request may succeed later.
    Unavailable,
    Internal,
}

impl Code {
    pub(crate) fn statuses(self) -> (StatusCode, tonic::Code) {
        match self {
            Self::BadRequest => (StatusCode::BAD_REQUEST, tonic::Code::InvalidArgument),
            Self::Unauthenticated => (StatusCode::UNAUTHORIZED, tonic::Code::Unauthenticated),
            Self::Forbidden => (StatusCode::FORBIDDEN, tonic::Code::PermissionDenied),
            Self::NotFound => (StatusCode::NOT_FOUND, tonic::Code::NotFound),
            Self::Ambiguous | Self::Conflict => (StatusCode::CONFLICT, tonic::Code::FailedPrecondition),
            Self::TooLarge => (StatusCode::PAYLOAD_TOO_LARGE, tonic::Code::ResourceExhausted),
            Self::Unsupported => (StatusCode::UNSUPPORTED_MEDIA_TYPE, tonic::Code::Unimplemented),
            Self::TooMany => (StatusCode::TOO_MANY_REQUESTS, tonic::Code::ResourceExhausted),
            Self::Unavailable => (StatusCode::SERVICE_UNAVAILABLE, tonic::Code::Unavailable),
            Self::Internal => (StatusCode::INTERNAL_SERVER_ERROR, tonic::Code::Internal),
        }
    }
}

impl ApiError {
    pub(crate) fn new(code: Code, message: impl Into<String>) -> Self {
        Self { code, message: message.into(), place: None, wait: None }
    }

    pub(crate) fn bad_request(message: impl Into<String>) -> Self {
        Self::new(Code::BadRequest, message)
    }

    pub(crate) fn too_many(message: impl Into<String>, wait: Duration) -> Self {
        Self { wait: Some(wait), ..Self::new(Code::TooMany, message) }
    }

    /// It takes a person to mend a file, so there is no use in asking again at once.
    pub(crate) fn damaged(message: String) -> Self {
        Self { wait: Some(Duration::from_secs(60)), ..Self::new(Code::Unavailable, message) }
    }

    /// When the same request may succeed.
    pub(crate) fn retry_after(&self) -> Option<Duration> {
        self.wait.or((self.code == Code::Unavailable).then_some(RETRY_AFTER))
    }

    /// The cause goes to the log, and not to the client.
    pub(crate) fn internal(error: &(dyn Error + 'static)) -> Self {
        tracing::error!("{}", causes(error).join(": "));
        Self::new(Code::Internal, "the server failed; its log has the cause")
    }

    /// This refusal's status and headers, around a body in the caller's own format.
    pub(crate) fn with_body(&self, body: impl IntoResponse) -> Response {
        crate::health::Visit::current().refused(self);
        let mut response = (self.code.statuses().0, body).into_response();
        if let Some(wait) = self.retry_after() {
            response.headers_mut().insert(header::RETRY_AFTER, HeaderValue::from(wait.as_secs()));
        }
        if self.code == Code::Unauthenticated {
            response.headers_mut().insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
        }
        response
    }
}

/// `error` itself, then its cause, and so on.
pub(crate) fn causes<'a>(error: &'a (dyn Error + 'static)) -> impl Iterator<Item = &'a (dyn Error + 'static)> {
    std::iter::successors(Some(error), |&error| error.source())
}

impl IntoResponse for ApiError {
    fn into_response(self) -> Response {
        self.with_body(Json(&self))
    }
}

impl From<StoreError> for ApiError {
    fn from(error: StoreError) -> Self {
        match error {
            StoreError::InvalidQuery(message) => Self::bad_request(message),
            StoreError::Overloaded | StoreError::Closed | StoreError::Unavailable { .. } => {
                Self::new(Code::Unavailable, error.to_string())
            }
            _ if error.is_disk_full() => {
                Self::new(Code::Unavailable, "the server's disk is full; free some space, or delete old tasks")
            }
            // Users' SQL wraps what its tables say.
            _ => {
                let refusal = causes(&error).find_map(|cause| match cause.downcast_ref::<StoreError>()? {
                    StoreError::OtherProject(_) => Some(Self::new(Code::Forbidden, cause.to_string())),
                    StoreError::Unavailable { .. } => Some(Self::new(Code::Unavailable, cause.to_string())),
                    StoreError::OutOfService(_) | StoreError::NeedsRepair { .. } => {
                        Some(Self::damaged(cause.to_string()))
                    }
                    _ => None,
                });
                refusal.unwrap_or_else(|| Self::internal(&error))
            }
        }
    }
}

impl From<IngestError> for ApiError {
    fn from(error: IngestError) -> Self {
        let code = match error {
            IngestError::TooLarge { .. } => Code::TooLarge,
            IngestError::UnsupportedEncoding(_) | IngestError::UnsupportedType { .. } => Code::Unsupported,
            _ => Code::BadRequest,
        };
        Self::new(code, error.to_string())
    }
}

impl From<FilterError> for ApiError {
    fn from(error: FilterError) -> Self {
        Self {
            place: Some(Place { start: error.place.start, end: error.place.end }),
            ..Self::bad_request(error.to_string())
        }
    }
}

impl From<tokio::task::JoinError> for ApiError {
    fn from(error: tokio::task::JoinError) -> Self {
        Self::internal(&error)
    }
}

macro_rules! from_rejections {
    ($($rejection:ty),*) => {$(
        impl From<$rejection> for ApiError {
            fn from(rejection: $rejection) -> Self {
                let code = match rejection.status() {
                    StatusCode::PAYLOAD_TOO_LARGE => Code::TooLarge,
                    StatusCode::UNSUPPORTED_MEDIA_TYPE => Code::Unsupported,
                    _ => Code::BadRequest,
                };
                Self::new(code, rejection.body_text())
            }
        }
    )*};
}
from_rejections!(JsonRejection, PathRejection, QueryRejection, RawPathParamsRejection);
