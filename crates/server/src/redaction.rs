//! Keeps the projects' redaction rules ready for the way in, and lets people try rules out.

use std::sync::Arc;

use axum::extract::State;
use parking_lot::Mutex;
use ring::rand::SystemRandom;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;
use wakeline_ingest::redaction::{Redactor, Redactors, without_credentials};
use wakeline_model::{Redaction, Text};
use wakeline_store::conditions::AllSettings;
use wakeline_store::{Documents, Kind, StoreError};

use crate::AppState;
use crate::error::{ApiError, ApiResult};
use crate::extract::Json;

const SECRET: Kind = "pseudonym_secret";

pub(crate) fn routes() -> OpenApiRouter<AppState> {
    OpenApiRouter::new().routes(routes!(try_redaction))
}

pub(crate) struct RedactionRules {
    /// Made once for a data folder or a cluster. Without it, nobody can tell whose a pseudonym is by guessing.
    secret: [u8; 32],
    compiled: Mutex<(Arc<AllSettings>, Arc<Redactors>)>,
}

impl RedactionRules {
    pub(crate) async fn load(documents: &Documents) -> Result<Self, StoreError> {
        let new = ring::rand::generate(&SystemRandom::new()).expect("the system has random numbers").expose();
        let secret = documents.update(SECRET, "", |stored: &mut Option<[u8; 32]>| *stored.get_or_insert(new)).await?;
        Ok(Self { secret, compiled: Mutex::default() })
    }

    /// What a user's id may be stored as, whatever the rules were when its tasks arrived.
    pub(crate) fn stored_ids(&self, id: &Text) -> [Text; 3] {
        Redactor::possible_identities(id, &self.secret)
    }
}

impl AppState {
    /// As the settings stand now.
    pub(crate) fn redactors(&self) -> Arc<Redactors> {
        let (settings, mut compiled) = (self.settings.all(), self.redaction.compiled.lock());
        if !Arc::ptr_eq(&compiled.0, &settings) {
            let projects = settings.iter().map(|(project, settings)| (project, &settings.redaction));
            let redactors = Redactors::new(projects, &self.redaction.secret).expect("settings are checked when set");
            *compiled = (settings, Arc::new(redactors));
        }
        compiled.1.clone()
    }
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct RedactionTrial {
    redaction: Redaction,
    text: Text,
}

#[derive(Serialize, ToSchema)]
struct RedactedText {
    /// As it would be stored in a message or an attribute.
    text: Text,
    /// As it would be stored if it were a user's or a session's id.
    as_id: Text,
}

/// See what would be stored of a text under some rules, without saving either
#[utoipa::path(post, path = "/api/v1/projects/{project}/redaction/try", tag = "data", params(("project" = String, Path)),
    request_body = RedactionTrial, responses((status = OK, body = RedactedText), (status = "4XX", body = ApiError)))]
async fn try_redaction(
    State(state): State<AppState>,
    Json(trial): Json<RedactionTrial>,
) -> ApiResult<Json<RedactedText>> {
    let redact = move || {
        let redactor = Redactor::new(&trial.redaction, &state.redaction.secret).map_err(ApiError::bad_request)?;
        let text = Text::from(&*without_credentials(&trial.text));
        Ok(Json(RedactedText { as_id: redactor.identity(&text), text: redactor.text(&text).unwrap_or(text) }))
    };
    tokio::task::spawn_blocking(redact).await?
}
