//! Outgoing HTTP, as judges, alerts and single sign-on make it: with a secret, to an address that a user set.

use std::time::Duration;

use itertools::Itertools;
use reqwest::header::{HeaderMap, RETRY_AFTER};
use reqwest::{Client, Url};
use wakeline_model::Timestamp;
pub use wakeline_store::install_tls_provider;

const FIRST_BACK_OFF: Duration = Duration::from_secs(1);
const MAX_BACK_OFF: Duration = Duration::from_secs(300);
const MAX_RETRY_AFTER: Duration = Duration::from_secs(24 * 3600);

/// It follows no redirect, so what it sends goes only to `address`, and it asks no proxy for one on this machine.
pub(crate) fn client(address: &str) -> reqwest::Result<Client> {
    install_tls_provider();
    let client = Client::builder().redirect(reqwest::redirect::Policy::none()).connect_timeout(Duration::from_secs(10));
    let is_local = web_address(address).is_some_and(|url| crate::is_loopback(&url));
    if is_local { client.no_proxy() } else { client }
        .user_agent(concat!("Wakeline/", env!("CARGO_PKG_VERSION")))
        .build()
}

/// `None` unless it is an http or https address.
pub(crate) fn web_address(text: &str) -> Option<Url> {
    Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"))
}

/// What went wrong, without the address, which may itself be a secret.
pub(crate) fn causes(error: reqwest::Error) -> String {
    crate::error::causes(&error.without_url()).join(": ")
}

/// The header holds a number of seconds or a date.
pub(crate) fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let text = headers.get(RETRY_AFTER)?.to_str().ok()?;
    let until_date = || {
        let date = jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(text).ok()?;
        Some(Timestamp::from(date).millis_since(Timestamp::now()) / 1000.0)
    };
    Duration::try_from_secs_f64(text.parse().ok().or_else(until_date)?).ok()
}

/// The pause after a failure. It doubles with each earlier one, and is no shorter than the other side asked for.
pub(crate) fn back_off(earlier_failures: u32, retry_after: Option<Duration>) -> Duration {
    let doubled = FIRST_BACK_OFF.saturating_mul(2u32.saturating_pow(earlier_failures)).min(MAX_BACK_OFF);
    doubled.mul_f64(1.0 - fastrand::f64() / 4.0).max(retry_after.unwrap_or_default().min(MAX_RETRY_AFTER))
}
