//! Secrets: how they are made, what is kept of them, and where a request carries one.

use axum::http::{HeaderMap, header};
use base64::prelude::{BASE64_STANDARD, Engine};
use ring::digest::{SHA256, digest};
use ring::rand::{SecureRandom, SystemRandom};
use serde::{Deserialize, Serialize};

use super::cookies;

/// How every API key starts.
pub const KEY_PREFIX: &str = "wlk_";

/// `BYTES` random bytes, as hex.
pub(super) fn random<const BYTES: usize>() -> String {
    let mut bytes = [0; BYTES];
    SystemRandom::new().fill(&mut bytes).expect("the operating system has random numbers");
    const_hex::encode(bytes)
}

/// A key's id, and the key, which starts with it so that its owner can tell it in a list.
pub(super) fn new_key() -> (String, String) {
    let id = format!("{KEY_PREFIX}{}", random::<5>());
    let secret = format!("{id}_{}", random::<24>());
    (id, secret)
}

/// The SHA-256 of a key or a session's token. They are too random to guess, so a slow hash would add nothing.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(super) struct Fingerprint(String);

impl Fingerprint {
    pub(super) fn of(secret: &str) -> Self {
        Self(const_hex::encode(digest(&SHA256, secret.as_bytes())))
    }
}

#[derive(Debug, PartialEq)]
pub(super) enum Credential {
    Key(Fingerprint),
    Session(Fingerprint),
    /// Another service's key, say.
    Foreign,
    None,
}

impl Credential {
    /// gRPC metadata is headers too. What is not Wakeline's, such as a proxy's own sign-in, hides nothing that is.
    pub(super) fn of(headers: &HeaderMap) -> Self {
        let text = |name: &str| headers.get(name).map(|value| value.to_str().unwrap_or_default());
        let authorization = text(header::AUTHORIZATION.as_str());
        let (scheme, value) = authorization.and_then(|text| text.split_once(' ')).unwrap_or_default();
        let basic = scheme.eq_ignore_ascii_case("basic").then(|| password(value.trim())).flatten();
        let bearer = scheme.eq_ignore_ascii_case("bearer").then_some(value);
        let mut offered = [bearer, basic.as_deref(), text("x-api-key")].into_iter().flatten().map(str::trim);
        if let Some(key) = offered.find(|key| key.starts_with(KEY_PREFIX)) {
            Self::Key(Fingerprint::of(key))
        } else if let Some(token) = cookies::read(headers, cookies::SESSION) {
            Self::Session(Fingerprint::of(&token))
        } else if authorization.or(text("x-api-key")).is_some() {
            Self::Foreign
        } else {
            Self::None
        }
    }
}

/// Langfuse's SDKs send their secret key as the password, and their public key as the user.
fn password(basic: &str) -> Option<String> {
    let pair = String::from_utf8(BASE64_STANDARD.decode(basic).ok()?).ok()?;
    Some(pair.rsplit_once(':')?.1.to_owned())
}
