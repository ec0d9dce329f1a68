//! How commands reach a running server.

use std::time::Duration;

use anyhow::anyhow;
use reqwest::blocking::{RequestBuilder, Response};
use reqwest::header::RETRY_AFTER;
use reqwest::{Method, StatusCode, Url};
use serde_json::Value;
use wakeline_answers::{Api, Error, Request, Result};

pub(crate) const OPERATOR_KEY_FILE: &str = "operator.key";

#[derive(clap::Args)]
pub(crate) struct ServerArgs {
    /// The server to ask
    #[arg(long, global = true, env = "WAKELINE_URL", default_value = "http://127.0.0.1:4318")]
    url: Url,
    /// An API key, if the server asks for one
    #[arg(long, global = true, env = "WAKELINE_API_KEY", hide_env_values = true, value_name = "KEY")]
    api_key: Option<String>,
}

pub(crate) struct Client {
    http: reqwest::blocking::Client,
    url: Url,
    api_key: Option<String>,
}

impl ServerArgs {
    pub(crate) fn client(&self) -> anyhow::Result<Client> {
        let is_web = matches!(self.url.scheme(), "http" | "https");
        anyhow::ensure!(is_web, Error::Invalid("--url must start with http:// or https://".into()));
        wakeline_server::http::install_tls_provider();
        let http = reqwest::blocking::Client::builder().connect_timeout(Duration::from_secs(5)).timeout(None);
        let http = if wakeline_server::is_loopback(&self.url) { http.no_proxy() } else { http };
        let api_key = self.api_key.as_deref().map(str::trim).filter(|key| !key.is_empty()).map(str::to_owned);
        Ok(Client { http: http.build()?, url: self.url.clone(), api_key })
    }
}

impl Client {
    /// A request to `/api/v1/` and then `path`, whose parts are escaped.
    pub(crate) fn request(&self, method: Method, path: &[&str]) -> RequestBuilder {
        self.signed(method, self.address(path))
    }

    fn address(&self, path: &[&str]) -> Url {
        let mut url = self.url.clone();
        if let Ok(mut segments) = url.path_segments_mut() {
            segments.pop_if_empty().extend(["api", "v1"]).extend(path);
        }
        url
    }

    fn signed(&self, method: Method, url: Url) -> RequestBuilder {
        self.api_key.iter().fold(self.http.request(method, url), RequestBuilder::bearer_auth)
    }

    /// Sends a request, again for a while if the server is busy. A refusal becomes an error in the server's words.
    pub(crate) fn send(&self, request: RequestBuilder) -> Result<Response> {
        const ATTEMPTS: usize = 60;
        let mut attempts = 1..=ATTEMPTS;
        let response = loop {
            let attempt = request
                .try_clone()
                .ok_or_else(|| Error::Invalid("the API key has a character that no key has".into()))?;
            let response = attempt.send().map_err(|error| self.unreachable(error))?;
            let wait = response.headers().get(RETRY_AFTER).and_then(|seconds| seconds.to_str().ok()?.parse().ok());
            let is_passing = response.status() == StatusCode::SERVICE_UNAVAILABLE && wait.unwrap_or(0) < ATTEMPTS;
            if !is_passing || attempts.next().is_none() {
                break response;
            }
            std::thread::sleep(Duration::from_secs(1));
        };
        match response.status() {
            status if status.is_success() => Ok(response),
            StatusCode::UNAUTHORIZED if self.api_key.is_none() => Err(Error::Refused(format!(
                "the server asks for an API key; give one with --api-key or WAKELINE_API_KEY \
                 (on the server's machine, the file {OPERATOR_KEY_FILE} in its data folder has one)"
            ))),
            status => {
                Err(Error::refusal(status.as_u16(), &response.url().clone(), &response.bytes().unwrap_or_default()))
            }
        }
    }

    /// An answer with no content is null.
    pub(crate) fn json(&self, request: RequestBuilder) -> anyhow::Result<Value> {
        let response = self.send(request)?;
        Ok(if response.status() == StatusCode::NO_CONTENT { Value::Null } else { response.json()? })
    }

    /// The answer, before its body is read.
    pub(crate) fn open(&self, request: &Request) -> Result<Response> {
        let signed = self.signed(request.method(), request.url(self.address(&[])));
        self.send(request.body().into_iter().fold(signed, RequestBuilder::json))
    }

    fn unreachable(&self, error: reqwest::Error) -> Error {
        let (url, is_absent) = (&self.url, error.is_connect());
        let cause = anyhow!(error).root_cause().to_string();
        Error::Unavailable(match is_absent {
            true => {
                format!("cannot reach {url}; start `wakeline serve`, or give the server's address with --url ({cause})")
            }
            false => format!("the connection to {url} broke ({cause})"),
        })
    }
}

impl Api for Client {
    fn call(&self, request: &Request) -> Result<Vec<u8>> {
        Ok(self.open(request)?.bytes().map_err(|error| self.unreachable(error))?.into())
    }
}
