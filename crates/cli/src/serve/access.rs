//! The flags of `wakeline serve` that say how it is reached, and what it tells its operator at the start.

use std::fs::OpenOptions;
use std::io::Write;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};

use reqwest::Url;
use wakeline_server::{AccessOptions, AppState, FirstAdmin, KEY_PREFIX, OidcOptions, Tls, is_loopback};

use crate::client::OPERATOR_KEY_FILE;

const MIN_RANDOM_CHARS: usize = 32;

#[derive(clap::Args)]
#[group(id = "access")]
#[command(next_help_heading = "Access")]
pub(super) struct Args {
    /// The address that people open, such as a proxy's; with it, the server always asks for a sign-in
    #[arg(long, env = "WAKELINE_PUBLIC_URL", value_parser = origin, value_name = "URL")]
    public_url: Option<Url>,
    /// An admin key for all projects, in place of the one that each start makes in the data folder
    #[arg(long, env = "WAKELINE_OPERATOR_KEY", hide_env_values = true, value_name = "KEY")]
    operator_key: Option<String>,
    /// A PEM certificate chain, to serve TLS on both ports
    #[arg(long, env = "WAKELINE_TLS_CERT", requires = "tls_key", value_name = "FILE")]
    tls_cert: Option<PathBuf>,
    /// The certificate's PEM private key
    #[arg(long, env = "WAKELINE_TLS_KEY", requires = "tls_cert", value_name = "FILE")]
    tls_key: Option<PathBuf>,
    /// An OpenID Connect provider, for single sign-on
    #[arg(long, env = "WAKELINE_OIDC_ISSUER", value_parser = issuer, requires_all = ["oidc_client_id", "public_url"], value_name = "URL")]
    oidc_issuer: Option<String>,
    /// The client's id at that provider
    #[arg(long, env = "WAKELINE_OIDC_CLIENT_ID", requires = "oidc_issuer", value_name = "ID")]
    oidc_client_id: Option<String>,
    /// The client's secret, if it has one
    #[arg(
        long,
        env = "WAKELINE_OIDC_CLIENT_SECRET",
        hide_env_values = true,
        requires = "oidc_issuer",
        value_name = "SECRET"
    )]
    oidc_client_secret: Option<String>,
    /// Let anyone with an e-mail address at these domains in as a viewer; others must have been added
    #[arg(
        long,
        env = "WAKELINE_OIDC_VIEWER_DOMAINS",
        value_delimiter = ',',
        requires = "oidc_issuer",
        value_name = "DOMAINS"
    )]
    oidc_viewer_domains: Vec<String>,
    /// Believe e-mail addresses that come with no `email_verified`; only if people cannot choose their own
    #[arg(long, env = "WAKELINE_OIDC_TRUST_EMAIL", value_parser = clap::builder::BoolishValueParser::new())]
    oidc_trust_email: bool,
}

fn origin(text: &str) -> Result<Url, &'static str> {
    let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https") && url.path() == "/");
    url.ok_or("write it like https://wakeline.example.com, with no path")
}

fn issuer(text: &str) -> Result<String, &'static str> {
    let is_safe =
        Url::parse(text).is_ok_and(|url| url.scheme() == "https" || url.scheme() == "http" && is_loopback(&url));
    is_safe.then(|| text.to_owned()).ok_or("it must be an https address, unless it is on loopback")
}

impl Args {
    pub(super) fn tls(&self) -> anyhow::Result<Option<Tls>> {
        let files = self.tls_cert.as_ref().zip(self.tls_key.as_ref());
        Ok(files.map(|(chain, key)| Tls::from_files(chain, key)).transpose()?)
    }

    pub(super) fn options(&self, listening: &[SocketAddr]) -> anyhow::Result<AccessOptions> {
        // Not by a value parser, whose refusal would repeat the key.
        let is_strong = |rest: &str| rest.len() >= MIN_RANDOM_CHARS && rest.bytes().all(|byte| byte.is_ascii_graphic());
        let operator_key = self.operator_key.clone().filter(|key| !key.is_empty());
        anyhow::ensure!(
            operator_key.as_ref().is_none_or(|key| key.strip_prefix(KEY_PREFIX).is_some_and(is_strong)),
            "--operator-key must be {KEY_PREFIX} and at least {MIN_RANDOM_CHARS} random characters, \
             as from `openssl rand -hex 24`"
        );
        let oidc = self.oidc_issuer.clone().zip(self.oidc_client_id.clone()).map(|(issuer, client_id)| OidcOptions {
            issuer,
            client_id,
            client_secret: self.oidc_client_secret.clone(),
            viewer_domains: self.oidc_viewer_domains.clone(),
            trust_email: self.oidc_trust_email,
        });
        let options = AccessOptions {
            listens_beyond_loopback: listening.iter().any(|address| !address.ip().is_loopback()),
            has_tls: self.tls_cert.is_some(),
            public_url: self.public_url.clone(),
            oidc,
            operator_key,
        };
        if options.listens_beyond_loopback && !options.has_tls && options.public_url.is_none() {
            tracing::warn!(
                "keys and passwords will cross the network in the clear; give --tls-cert, or use a TLS proxy"
            );
        }
        Ok(options)
    }
}

/// Gives whoever runs the server their ways in.
pub(super) async fn hand_over(state: &AppState, folder: Option<&Path>) -> anyhow::Result<()> {
    let advice = match folder.map(|folder| folder.join(OPERATOR_KEY_FILE)) {
        Some(path) => {
            // A full disk must not stop the start, since deleting is its cure.
            if let Err(error) = write_private(&path, state.access.operator_key()) {
                tracing::warn!("cannot write {}: {error}", path.display());
            }
            format!("For commands on this machine, set WAKELINE_API_KEY to the key in {}.", path.display())
        }
        None => "For commands, set WAKELINE_API_KEY to the key that the nodes have as WAKELINE_OPERATOR_KEY.".into(),
    };
    if let Some(FirstAdmin { name, one_time_password }) = state.access.prepare().await? {
        // Not by the log, whose filter could hide it.
        eprintln!(
            "\nThis server asks for a sign-in. Here is its first admin, shown only this once:\n\n  \
             user: {name}\n  one-time password: {one_time_password}\n\n{advice}\n"
        );
    }
    Ok(())
}

fn write_private(path: &Path, secret: &str) -> std::io::Result<()> {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    writeln!(options.write(true).create(true).truncate(true).open(path)?, "{secret}")
}
