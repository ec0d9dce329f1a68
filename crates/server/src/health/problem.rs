//! What can be wrong with what a client sends, and the cure for each.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use wakeline_model::{Text, Timestamp};
use xxhash_rust::xxh3::xxh3_64;

use super::protocol::Protocol;
use crate::error::Code;

const MAX_MESSAGE_CHARS: usize = 300;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, ToSchema, strum::IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
#[schema(as = IngestProblemKind)]
pub(super) enum Kind {
    Malformed,
    TooLarge,
    Unsupported,
    Unauthorized,
    WrongPath,
    Unavailable,
    ServerError,
    /// TLS was tried on a plain port.
    Tls,
    /// A TLS handshake failed.
    Handshake,
    /// Some records of a request were left out.
    Rejected,
    UnknownDialect,
}

impl Kind {
    pub(super) fn of_refusal(code: Code, protocol: Protocol) -> Self {
        match code.statuses().0.as_u16() {
            _ if protocol == Protocol::Unknown => Self::WrongPath,
            401 | 403 => Self::Unauthorized,
            413 => Self::TooLarge,
            415 => Self::Unsupported,
            429 | 503 => Self::Unavailable,
            500.. => Self::ServerError,
            _ => Self::Malformed,
        }
    }

    pub(super) fn name(self) -> &'static str {
        self.into()
    }

    fn cure(self) -> &'static str {
        match self {
            Self::Malformed => {
                "Check that the exporter's protocol and content type match this endpoint, and that no proxy alters the body."
            }
            Self::TooLarge => "Send smaller batches; in OpenTelemetry, lower OTEL_BSP_MAX_EXPORT_BATCH_SIZE.",
            Self::Unsupported => {
                "Set OTEL_EXPORTER_OTLP_PROTOCOL to http/protobuf, and OTEL_EXPORTER_OTLP_COMPRESSION to gzip or none."
            }
            Self::Unauthorized => "Give the client an API key of its project that has the ingest role.",
            Self::WrongPath => {
                "Set OTEL_EXPORTER_OTLP_ENDPOINT to the server's address alone, or OTEL_EXPORTER_OTLP_TRACES_ENDPOINT \
                 to that address and /v1/traces."
            }
            Self::Unavailable => "Clients retry this by themselves. If it lasts, check the server's disk and load.",
            Self::ServerError => "The fault is the server's, and its log has the cause.",
            Self::Tls => "Give the client an http:// endpoint, or set OTEL_EXPORTER_OTLP_INSECURE=true.",
            Self::Handshake => "Give the client an https:// endpoint, and have it trust the server's certificate.",
            Self::Rejected => "The rest of each request was stored. Correct these records in the sender.",
            Self::UnknownDialect => {
                "These spans are kept, but count as no LLM call. Add gen_ai.request.model, gen_ai.usage.input_tokens \
                 and gen_ai.usage.output_tokens to them."
            }
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[schema(as = IngestProblem)]
pub(super) struct Problem {
    pub kind: Kind,
    /// The latest, of those that differ only in their numbers.
    pub message: Text,
    #[schema(value_type = String)]
    pub cure: Cow<'static, str>,
    /// How many requests had it.
    pub count: u64,
    pub last_at: Timestamp,
}

impl Problem {
    pub(super) fn new(kind: Kind, message: &str) -> Self {
        Self {
            kind,
            message: one_line(message, MAX_MESSAGE_CHARS),
            cure: kind.cure().into(),
            count: 1,
            last_at: Timestamp::now(),
        }
    }

    /// Equal for problems that differ only in an offset, a size or a line number.
    pub(super) fn identity(&self) -> (Kind, u64) {
        (self.kind, xxh3_64(self.message.replace(|c: char| c.is_ascii_digit(), "").as_bytes()))
    }
}

/// A client's text, fit for a log line.
pub(super) fn one_line(text: &str, max_chars: usize) -> Text {
    text.chars().take(max_chars).map(|c| if c.is_control() { ' ' } else { c }).collect::<String>().into()
}
