//! Who may do what: keys, people and their sessions.
//!
//! [`policy`] says what each route needs, and [`layer`] holds every request to it. The rest keeps the
//! [`Directory`] of those who may come in. It is mirrored in memory, so checking a key is one hash and one look-up.

mod caller;
mod cookies;
mod credential;
mod directory;
mod keys;
mod layer;
mod oidc;
mod password;
mod people;
mod policy;
mod sign_in;
mod throttle;

use std::sync::Arc;
use std::time::Duration;

use axum::http::HeaderMap;
use reqwest::Url;
use serde::Serialize;
use utoipa::ToSchema;
use utoipa_axum::router::OpenApiRouter;
use wakeline_model::{Project, Timestamp};
use wakeline_store::{Documents, Mirror, Mirrored, StoreError};

use self::caller::{Caller, Kind, Role};
pub use self::credential::KEY_PREFIX;
use self::credential::{Credential, Fingerprint};
use self::directory::{Directory, Person};
pub(crate) use self::layer::protect;
pub use self::oidc::OidcOptions;
pub(crate) use self::policy::describe;
use crate::AppState;
use crate::error::{ApiError, ApiResult, Code};

pub(crate) const DIRECTORY: &str = "access";
const FIRST_ADMIN: &str = "admin";

pub(crate) fn routes() -> OpenApiRouter<AppState> {
    OpenApiRouter::new().merge(sign_in::routes()).merge(oidc::routes()).merge(keys::routes()).merge(people::routes())
}

/// How the server is reached.
#[derive(Clone, Default)]
pub struct AccessOptions {
    pub listens_beyond_loopback: bool,
    pub has_tls: bool,
    /// The address that people open, which may be a proxy's.
    pub public_url: Option<Url>,
    pub oidc: Option<OidcOptions>,
    /// Without it, one is made that lasts as long as this process.
    pub operator_key: Option<String>,
}

/// An account for all projects, made so that a server which asks for a sign-in has someone who can give one.
#[derive(Serialize, ToSchema)]
pub struct FirstAdmin {
    pub name: String,
    /// It allows nothing but choosing another.
    pub one_time_password: String,
}

pub struct Access {
    pub(crate) options: AccessOptions,
    documents: Documents,
    directory: Mirror<Directory>,
    operator_key: (String, Fingerprint),
    provider: oidc::Discovery,
}

impl Mirrored for Directory {
    const KINDS: &'static [&'static str] = &[DIRECTORY];

    async fn reload(&self, documents: &Documents) -> Result<Self, StoreError> {
        Ok(documents.get(DIRECTORY, "").await?.unwrap_or_default())
    }
}

impl Access {
    pub(crate) async fn load(documents: Documents, options: AccessOptions) -> Result<Self, StoreError> {
        let operator_key = options.operator_key.clone().unwrap_or_else(|| credential::new_key().1);
        Ok(Self {
            options,
            directory: Mirror::load(documents.clone()).await?,
            documents,
            operator_key: (operator_key.clone(), Fingerprint::of(&operator_key)),
            provider: oidc::Discovery::default(),
        })
    }

    pub(crate) async fn refresh(&self) -> Result<(), StoreError> {
        self.directory.refresh().await.map(drop)
    }

    /// An admin key for all projects, for whoever runs the server.
    pub fn operator_key(&self) -> &str {
        &self.operator_key.0
    }

    /// Creates the first admin, if the server cannot be open and has none.
    pub async fn prepare(&self) -> std::io::Result<Option<FirstAdmin>> {
        if self.may_be_open() {
            return Ok(None);
        }
        self.ensure_admin().await.map_err(std::io::Error::other)
    }

    /// Its keys and its people go with it, or they would reach a later project of the same name.
    pub(crate) async fn forget_project(&self, project: &Project) -> ApiResult<()> {
        if self.is_open() {
            return Ok(());
        }
        let project = Some(project.clone());
        self.change(move |directory| {
            directory.keys.retain(|_, key| key.project != project);
            let people: Vec<_> = directory.people.extract_if(.., |_, person| person.project == project).collect();
            people.iter().for_each(|(name, _)| directory.end_sessions(name));
            Ok(())
        })
        .await
    }

    fn may_be_open(&self) -> bool {
        !self.options.listens_beyond_loopback && self.options.public_url.is_none()
    }

    /// Nothing asks for a key, and any key is accepted.
    pub(crate) fn is_open(&self) -> bool {
        self.may_be_open() && self.directory().is_empty()
    }

    /// The one project of the key or the session in `headers`, if that counts.
    pub(crate) fn project_of(&self, headers: &HeaderMap) -> Option<Project> {
        self.identify(&Credential::of(headers)).ok()?.project
    }

    fn is_https(&self, headers: &HeaderMap) -> bool {
        self.options.has_tls
            || self.options.public_url.as_ref().is_some_and(|url| url.scheme() == "https")
            || headers.get("x-forwarded-proto").is_some_and(|scheme| scheme == "https")
    }

    fn directory(&self) -> Arc<Directory> {
        self.directory.get()
    }

    fn identify(&self, credential: &Credential) -> ApiResult<Caller> {
        if self.is_open() {
            return Ok(Caller::server_admin(Kind::Anyone, "anyone"));
        }
        if matches!(credential, Credential::Key(key) if *key == self.operator_key.1) {
            return Ok(Caller::server_admin(Kind::Key, "operator"));
        }
        self.directory().find(credential, Timestamp::now()).ok_or_else(|| {
            let message = match credential {
                Credential::Key(_) => "this API key is unknown or was revoked",
                Credential::Session(_) => "the session has ended; sign in again",
                Credential::Foreign => "this is not a Wakeline API key; create one with `wakeline keys create`",
                Credential::None => "sign in, or send an API key as `Authorization: Bearer KEY` or `x-api-key: KEY`",
            };
            ApiError::new(Code::Unauthenticated, message)
        })
    }

    /// Returns once `credential` no longer stands for `caller`, or this node cannot tell.
    async fn withdrawn(&self, credential: &Credential, caller: &Caller) {
        let mut changes = self.documents.changes(Directory::KINDS);
        let catch_up = || async { self.documents.poll().await.and(self.refresh().await) };
        while catch_up().await.is_ok() && self.identify(credential).is_ok_and(|now| now == *caller) {
            // A session can also just run out.
            let _changed = tokio::time::timeout(Duration::from_secs(1), changes.changed()).await;
        }
    }

    /// Applies all of `edit` or none of it. When this returns, the change is on disk, and in force for the next
    /// request to any node.
    async fn change<T>(&self, mut edit: impl FnMut(&mut Directory) -> ApiResult<T>) -> ApiResult<T> {
        let checked = move |stored: &mut Option<Directory>| -> ApiResult<T> {
            let directory = stored.get_or_insert_default();
            let answer = edit(directory)?;
            if !(directory.has_server_admin() || directory.is_empty() && self.may_be_open()) {
                let message = "that would leave the server with no admin of all projects; add one first";
                return Err(ApiError::new(Code::Conflict, message));
            }
            Ok(answer)
        };
        let answer = self.documents.try_update(DIRECTORY, "", checked).await?;
        self.refresh().await?;
        Ok(answer)
    }

    async fn ensure_admin(&self) -> ApiResult<Option<FirstAdmin>> {
        if self.directory().has_server_admin() {
            return Ok(None);
        }
        let (one_time_password, proof) = password::one_time().await?;
        let admin = Person::new(Role::Admin, None, proof, Timestamp::now());
        self.change(|directory| {
            Ok((!directory.has_server_admin()).then(|| {
                directory.people.insert(FIRST_ADMIN.into(), admin.clone());
                FirstAdmin { name: FIRST_ADMIN.into(), one_time_password: one_time_password.clone() }
            }))
        })
        .await
    }
}

/// A name of a key, a person or a project.
pub(crate) fn check_name(what: &str, name: &str) -> ApiResult<()> {
    const MAX_BYTES: usize = 256;
    // The last two would vanish from a URL's path.
    if name.len() > MAX_BYTES
        || name.trim() != name
        || name.contains(char::is_control)
        || ["", ".", ".."].contains(&name)
    {
        let rule = format!("must have from 1 to {MAX_BYTES} bytes, no control character and no space at either end");
        return Err(ApiError::bad_request(format!("the name of a {what} {rule}")));
    }
    Ok(())
}

fn check_role(what: &str, role: Role, allowed: [Role; 3]) -> ApiResult<()> {
    let [first, second, third] = allowed;
    let refusal = || ApiError::bad_request(format!("the role of a {what} is {first}, {second} or {third}"));
    allowed.contains(&role).then_some(()).ok_or_else(refusal)
}
