//! Signing in with a password, changing it, and signing out.

use std::net::IpAddr;
use std::time::Duration;

use axum::extract::{ConnectInfo, DefaultBodyLimit, State};
use axum::http::{HeaderMap, StatusCode};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;
use wakeline_model::Timestamp;

use super::caller::{Caller, Kind};
use super::cookies::{self, SetCookie};
use super::credential::Credential;
use super::directory::{NewSession, Proof};
use super::throttle::{THROTTLE, Throttle};
use super::{Access, password, people};
use crate::AppState;
use crate::error::{ApiError, ApiResult, Code};
use crate::extract::Json;
use crate::listener::Peer;

/// Anyone may send these.
const MAX_BODY_BYTES: usize = 8 << 10;

pub(super) fn routes() -> OpenApiRouter<AppState> {
    let routes = OpenApiRouter::new().routes(routes!(get_session, sign_in, sign_out)).routes(routes!(change_password));
    routes.layer(DefaultBodyLimit::max(MAX_BODY_BYTES))
}

#[derive(Serialize, ToSchema)]
struct SignInState {
    /// Null until the request has a key or a session that counts.
    caller: Option<Caller>,
    /// Whether `/api/v1/auth/oidc/start` is on offer.
    single_sign_on: bool,
}

/// See who the server takes the caller for
#[utoipa::path(get, path = "/api/v1/auth/session", tag = "access", responses((status = OK, body = SignInState)))]
async fn get_session(State(AppState { access, .. }): State<AppState>, headers: HeaderMap) -> Json<SignInState> {
    let caller = access.identify(&Credential::of(&headers)).ok();
    Json(SignInState { caller, single_sign_on: access.options.oidc.is_some() })
}

#[derive(Deserialize, ToSchema)]
struct SignIn {
    name: String,
    password: String,
}

/// Sign in with a password
///
/// The answer sets the session's cookie. After five wrong tries, an address gets one a minute for that name.
#[utoipa::path(post, path = "/api/v1/auth/session", tag = "access", request_body = SignIn,
    responses((status = OK, body = Caller), (status = "4XX", body = ApiError)))]
async fn sign_in(
    State(AppState { access, .. }): State<AppState>,
    ConnectInfo(peer): ConnectInfo<Peer>,
    headers: HeaderMap,
    Json(sent): Json<SignIn>,
) -> ApiResult<(SetCookie, Json<Caller>)> {
    let wrong = || ApiError::new(Code::Unauthenticated, "the name or the password is wrong");
    let name = people::normal(&sent.name);
    let proof = access.check_password(&name, sent.password, access.client(peer, &headers)).await?.ok_or_else(wrong)?;
    let starting = access.change(move |directory| {
        // It may have been changed while it was being checked.
        directory.people.get(&name).filter(|person| person.proof == proof).ok_or_else(wrong)?;
        directory.start_session(&name, Timestamp::now())
    });
    let session = starting.await?;
    Ok((access.welcome(&session, &headers), Json(session.caller)))
}

/// Sign out
#[utoipa::path(delete, path = "/api/v1/auth/session", tag = "access", responses((status = NO_CONTENT)))]
async fn sign_out(
    State(AppState { access, .. }): State<AppState>,
    headers: HeaderMap,
) -> ApiResult<(StatusCode, SetCookie, ())> {
    if let Credential::Session(session) = Credential::of(&headers)
        && access.directory().sessions.contains_key(&session)
    {
        access.change(move |directory| Ok(directory.sessions.remove(&session))).await?;
    }
    Ok((StatusCode::NO_CONTENT, cookies::set(cookies::SESSION, "", Duration::ZERO, access.is_https(&headers)), ()))
}

#[derive(Deserialize, ToSchema)]
struct PasswordChange {
    current_password: String,
    /// From 12 to 256 characters.
    new_password: String,
}

/// Change one's own password
///
/// It needs a session. All of that person's sessions end, and the answer sets the cookie of a new one.
#[utoipa::path(put, path = "/api/v1/auth/password", tag = "access", request_body = PasswordChange,
    responses((status = OK, body = Caller), (status = "4XX", body = ApiError)))]
async fn change_password(
    State(AppState { access, .. }): State<AppState>,
    ConnectInfo(peer): ConnectInfo<Peer>,
    headers: HeaderMap,
    Json(sent): Json<PasswordChange>,
) -> ApiResult<(SetCookie, Json<Caller>)> {
    let Caller { kind: Kind::Password, name, .. } = access.identify(&Credential::of(&headers))? else {
        return Err(ApiError::new(Code::Forbidden, "only someone who signed in with a password can change it"));
    };
    if sent.new_password == sent.current_password {
        return Err(ApiError::bad_request("the new password must differ from the current one"));
    }
    let wrong = || ApiError::new(Code::Forbidden, "the current password is wrong");
    let old = access.check_password(&name, sent.current_password, access.client(peer, &headers)).await?;
    let (old, new) = (old.ok_or_else(wrong)?, password::chosen(sent.new_password).await?);
    let changing = access.change(move |directory| {
        directory.people.get(&name).filter(|person| person.proof == old).ok_or_else(wrong)?;
        directory.set_proof(&name, new.clone())?;
        directory.start_session(&name, Timestamp::now())
    });
    let session = changing.await?;
    Ok((access.welcome(&session, &headers), Json(session.caller)))
}

impl Access {
    /// What was stored, if `password` matches it.
    async fn check_password(&self, name: &str, password: String, client: IpAddr) -> ApiResult<Option<Proof>> {
        let take = |throttle: &mut Option<Throttle>| {
            throttle.get_or_insert_default().take(name, client, Timestamp::now()).map_err(|wait| {
                ApiError::too_many(format!("too many wrong passwords; try again in {} seconds", wait.as_secs()), wait)
            })
        };
        self.documents.try_update(THROTTLE, "", take).await?;
        let proof = self.directory().people.get(name).map(|person| person.proof.clone());
        if !password::matches(password, proof.clone()).await? {
            // An unknown name may be a password that was typed in the wrong box.
            tracing::warn!(user = proof.map(|_| name), from = %client, "wrong name or password");
            return Ok(None);
        }
        let give_back = |throttle: &mut Option<Throttle>| throttle.get_or_insert_default().give_back(name, client);
        self.documents.update(THROTTLE, "", give_back).await?;
        Ok(proof)
    }

    /// A proxy appends the address that it saw. Anyone can write that header, so only a neighbour is believed.
    fn client(&self, Peer(peer): Peer, headers: &HeaderMap) -> IpAddr {
        let is_neighbour = match peer.to_canonical() {
            IpAddr::V4(peer) => peer.is_loopback() || peer.is_private(),
            IpAddr::V6(peer) => peer.is_loopback() || peer.is_unique_local(),
        };
        let is_proxy = is_neighbour && self.options.public_url.is_some() && !self.options.has_tls;
        let hops = headers.get_all("x-forwarded-for").iter().next_back().filter(|_| is_proxy);
        hops.and_then(|hops| hops.to_str().ok()?.rsplit(',').next()?.trim().parse().ok()).unwrap_or(peer)
    }

    pub(super) fn welcome(&self, session: &NewSession, headers: &HeaderMap) -> SetCookie {
        tracing::info!(user = session.caller.name, "signed in");
        cookies::set(cookies::SESSION, &session.token, session.lifetime, self.is_https(headers))
    }
}
