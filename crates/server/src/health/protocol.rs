//! Which way in a request took.

use axum::http::Method;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, ToSchema, strum::IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
#[schema(as = IngestProtocol)]
pub(super) enum Protocol {
    OtlpHttp,
    OtlpGrpc,
    Langsmith,
    Langfuse,
    Import,
    /// It never got as far as a route.
    Unknown,
}

impl Protocol {
    /// `route` is the pattern that the request matched. `None` for what is no attempt to send records.
    pub(super) fn of(method: &Method, route: Option<&str>) -> Option<Self> {
        if !matches!(*method, Method::POST | Method::PATCH) {
            return None;
        }
        let Some(route) = route else { return Some(Self::Unknown) };
        let unprefixed = route.trim_start_matches("/api/v1").trim_start_matches("/api");
        Some(match (route, unprefixed.split('/').nth(1)?) {
            ("/v1/traces" | "/v1/logs" | "/v1/metrics", _) => Self::OtlpHttp,
            (_, "runs" | "feedback" | "otel") => Self::Langsmith,
            (_, "public") => Self::Langfuse,
            (_, "import") => Self::Import,
            (_, service) if service.starts_with("opentelemetry.") => Self::OtlpGrpc,
            _ => return None,
        })
    }

    pub(super) fn name(self) -> &'static str {
        self.into()
    }
}
