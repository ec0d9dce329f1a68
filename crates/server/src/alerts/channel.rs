//! Where notices go. Nothing here has `Debug`, which keeps addresses and secrets out of the log.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::shelf::Item;
use crate::http;

const MAX_URL_BYTES: usize = 2048;

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub(super) enum ChannelKind {
    /// Signed as the Standard Webhooks specification says.
    Webhook,
    /// An incoming webhook of Slack.
    Slack,
}

/// What is left out is kept from the stored channel.
#[derive(Clone, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct ChannelInput {
    kind: ChannelKind,
    /// Never returned, since such an address often holds a token.
    url: Option<String>,
    /// For a webhook: `whsec_` and 24 to 64 random bytes in base64. Never returned.
    secret: Option<String>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) enum Channel {
    Webhook { url: String, key: Vec<u8> },
    Slack { url: String },
}

impl Item for Channel {
    const KIND: &'static str = "alert_channel";
    const NOUN: &'static str = "channel";
}

impl Channel {
    /// The error never repeats what was given.
    pub(super) fn new(input: ChannelInput, stored: Option<Self>) -> Result<Self, &'static str> {
        let stored = stored.filter(|stored| stored.kind() == input.kind);
        let url = input.url.or_else(|| Some(stored.as_ref()?.url().to_owned()));
        let url = url.filter(|url| url.len() <= MAX_URL_BYTES && http::web_address(url).is_some());
        let url = url.ok_or("`url` must be an http or https address of at most 2048 bytes")?;
        match (input.kind, input.secret, stored) {
            (ChannelKind::Slack, None, _) => Ok(Self::Slack { url }),
            (ChannelKind::Slack, Some(_), _) => Err("a Slack channel takes no `secret`"),
            (ChannelKind::Webhook, None, Some(Self::Webhook { key, .. })) => Ok(Self::Webhook { url, key }),
            (ChannelKind::Webhook, secret, _) => {
                let key = secret.and_then(|secret| BASE64_STANDARD.decode(secret.strip_prefix("whsec_")?).ok());
                let key = key.filter(|key| (24..=64).contains(&key.len())).ok_or(
                    "`secret` must be whsec_ and 24 to 64 random bytes in base64, as from `openssl rand -base64 32`",
                )?;
                Ok(Self::Webhook { url, key })
            }
        }
    }

    pub(super) fn kind(&self) -> ChannelKind {
        if matches!(self, Self::Slack { .. }) { ChannelKind::Slack } else { ChannelKind::Webhook }
    }

    pub(super) fn url(&self) -> &str {
        let (Self::Webhook { url, .. } | Self::Slack { url }) = self;
        url
    }

    /// The part of its address that may be shown.
    pub(super) fn origin(&self) -> String {
        http::web_address(self.url()).map(|url| url.origin().ascii_serialization()).unwrap_or_default()
    }
}
