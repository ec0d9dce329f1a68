//! Single sign-on by OpenID Connect: the authorization code flow, with PKCE.
//!
//! The server keeps nothing while someone is at the identity provider. Their browser holds one random seed in
//! a cookie, and the state, the nonce and the code verifier are all derived from it.

mod provider;
mod token;

use std::time::Duration;

use axum::extract::State;
use axum::http::HeaderMap;
use axum::response::{IntoResponse, Redirect, Response};
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use reqwest::Url;
use ring::digest::{SHA256, digest};
use serde::Deserialize;
use utoipa::IntoParams;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;
use wakeline_model::Timestamp;

pub(super) use self::provider::Discovery;
use super::caller::Role;
use super::directory::{Directory, NewSession, Person, Proof};
use super::{Access, cookies, credential, people};
use crate::AppState;
use crate::error::{ApiError, ApiResult, Code};
use crate::extract::Query;

const CALLBACK: &str = "/api/v1/auth/oidc/callback";
const MAX_TIME_AWAY: Duration = Duration::from_secs(10 * 60);
const MAX_NEXT_BYTES: usize = 2048;

/// It has no `Debug`, which keeps its secret out of the log.
#[derive(Clone)]
pub struct OidcOptions {
    pub issuer: String,
    pub client_id: String,
    /// None for a public client.
    pub client_secret: Option<String>,
    /// Anyone with an address at one of these gets in as a viewer. Others must have been added.
    pub viewer_domains: Vec<String>,
    /// Believe an address of which the provider does not say whether it was verified.
    pub trust_email: bool,
}

pub(super) fn routes() -> OpenApiRouter<AppState> {
    OpenApiRouter::new().routes(routes!(start_sign_on)).routes(routes!(finish_sign_on))
}

/// Why a sign-on failed. The sign-in page gets only the name, so a link cannot put words on that page.
#[derive(Debug, thiserror::Error, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
enum Failure {
    #[error("it took too long, or was started in another browser")]
    Expired,
    #[error("{0}")]
    Provider(String),
    #[error("the provider gave no verified e-mail address")]
    Unverified,
    #[error("{0} has not been added for single sign-on, or was first used by another account at the provider")]
    NotInvited(String),
    #[error(transparent)]
    Server(#[from] ApiError),
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        tracing::warn!("single sign-on failed: {:?}", self.to_string());
        Redirect::to(&format!("/?sign_on_error={}", <&str>::from(self))).into_response()
    }
}

/// One trip to the provider and back.
struct Trip {
    seed: String,
    /// A path on this server.
    next: String,
}

impl Trip {
    fn new(seed: String, next: &str) -> Self {
        // Browsers take `//host` and `/\host` for other sites, and skip tabs and line breaks.
        let is_local = next.starts_with('/') && !next[1..].starts_with(['/', '\\']);
        let is_usable = is_local && next.len() <= MAX_NEXT_BYTES && next.bytes().all(|byte| byte.is_ascii_graphic());
        Self { seed, next: if is_usable { next } else { "/" }.to_owned() }
    }

    fn cookie(&self) -> String {
        format!("{}.{}", self.seed, BASE64_URL_SAFE_NO_PAD.encode(&self.next))
    }

    fn of(headers: &HeaderMap) -> Option<Self> {
        let cookie = cookies::read(headers, cookies::SIGN_ON)?;
        let (seed, next) = cookie.split_once('.')?;
        Some(Self::new(seed.to_owned(), str::from_utf8(&BASE64_URL_SAFE_NO_PAD.decode(next).ok()?).ok()?))
    }

    fn derive(&self, purpose: &str) -> String {
        hashed(&format!("{purpose} {}", self.seed))
    }
}

fn hashed(text: &str) -> String {
    BASE64_URL_SAFE_NO_PAD.encode(digest(&SHA256, text.as_bytes()))
}

impl Access {
    /// The options, and the address to which the provider sends people back.
    fn oidc(&self) -> ApiResult<(&OidcOptions, Url)> {
        let callback = self.options.public_url.as_ref().and_then(|url| url.join(CALLBACK).ok());
        self.options.oidc.as_ref().zip(callback).ok_or_else(|| ApiError::new(Code::NotFound, "single sign-on is off"))
    }
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Departure {
    /// The path to open afterwards.
    next: Option<String>,
}

/// Send a browser to the identity provider
#[utoipa::path(get, path = "/api/v1/auth/oidc/start", tag = "access", params(Departure),
    responses((status = SEE_OTHER), (status = "4XX", body = ApiError)))]
async fn start_sign_on(
    State(AppState { access, .. }): State<AppState>,
    Query(departure): Query<Departure>,
    headers: HeaderMap,
) -> ApiResult<Response> {
    let (options, callback) = access.oidc()?;
    let mut url = match access.provider.get(options).await {
        Ok(provider) => provider.authorization_endpoint.clone(),
        Err(failure) => return Ok(failure.into_response()),
    };
    let trip = Trip::new(credential::random::<32>(), departure.next.as_deref().unwrap_or_default());
    url.query_pairs_mut().extend_pairs([
        ("response_type", "code"),
        ("scope", "openid email"),
        ("client_id", &options.client_id),
        ("redirect_uri", callback.as_str()),
        ("state", &trip.derive("state")),
        ("nonce", &trip.derive("nonce")),
        ("code_challenge", &hashed(&trip.derive("verifier"))),
        ("code_challenge_method", "S256"),
    ]);
    let cookie = cookies::set(cookies::SIGN_ON, &trip.cookie(), MAX_TIME_AWAY, access.is_https(&headers));
    Ok((cookie, Redirect::to(url.as_str())).into_response())
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Arrival {
    code: Option<String>,
    state: Option<String>,
    error: Option<String>,
}

/// Take a browser back from the identity provider
///
/// This is the redirect URI to register there. A failure leads to `/?sign_on_error=`, and the log has its cause.
#[utoipa::path(get, path = "/api/v1/auth/oidc/callback", tag = "access", params(Arrival),
    responses((status = SEE_OTHER), (status = "4XX", body = ApiError)))]
async fn finish_sign_on(
    State(AppState { access, .. }): State<AppState>,
    Query(arrival): Query<Arrival>,
    headers: HeaderMap,
) -> ApiResult<Response> {
    let (options, callback) = access.oidc()?;
    let signing_on = async {
        let trip = Trip::of(&headers).filter(|trip| arrival.state == Some(trip.derive("state")));
        let trip = trip.ok_or(Failure::Expired)?;
        let refused = || Failure::Provider(format!("the provider said {}", arrival.error.unwrap_or_default()));
        let code = arrival.code.ok_or_else(refused)?;
        let identity = access.provider.get(options).await?.identify(options, &code, &callback, &trip).await?;

        let is_verified = identity.email_verified().unwrap_or(options.trust_email);
        let email = people::normal(&identity.email.filter(|_| is_verified).ok_or(Failure::Unverified)?);
        let domain = email.rsplit_once('@').ok_or(Failure::Unverified)?.1;
        let is_welcome = options.viewer_domains.iter().any(|welcome| welcome.eq_ignore_ascii_case(domain));
        let (name, subject) = (email.clone(), format!("{} {}", options.issuer, identity.sub));
        let session = access.change(move |directory| admit(directory, &name, subject.clone(), is_welcome)).await?;
        let session = session.ok_or(Failure::NotInvited(email))?;
        Ok::<_, Failure>((access.welcome(&session, &headers), Redirect::to(&trip.next)))
    };
    let used_up = cookies::set(cookies::SIGN_ON, "", Duration::ZERO, access.is_https(&headers));
    Ok((used_up, signing_on.await).into_response())
}

/// An account that has a password is never entered this way, whatever its name.
fn admit(directory: &mut Directory, name: &str, subject: String, is_welcome: bool) -> ApiResult<Option<NewSession>> {
    let now = Timestamp::now();
    if is_welcome {
        let viewer = Person::new(Role::Viewer, None, Proof::SingleSignOn { subject: None }, now);
        directory.people.entry(name.to_owned()).or_insert(viewer);
    }
    let Some(Person { proof: Proof::SingleSignOn { subject: known }, .. }) = directory.people.get_mut(name) else {
        return Ok(None);
    };
    let is_theirs = *known.get_or_insert_with(|| subject.clone()) == subject;
    is_theirs.then(|| directory.start_session(name, now)).transpose()
}
