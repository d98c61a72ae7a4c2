//! The address of a node, which may hold an API key or a password.

use std::fmt;
use std::str::FromStr;

use reqwest::Url;
use serde::{Deserialize, Serialize};

/// Shorter pieces of a path or query, such as `v2`, are taken to be no secret.
const SHORTEST_KEY: usize = 6;
const LONGEST_MESSAGE: usize = 300;

/// An HTTP or HTTPS URL that prints as its scheme and port alone. Only serialising reveals it.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct NodeUrl(Url);

#[derive(Debug, thiserror::Error)]
#[error("a node's URL must be a valid http:// or https:// address")]
pub struct BadNodeUrl;

impl NodeUrl {
    pub(crate) fn expose(&self) -> &Url {
        &self.0
    }

    /// Makes a node's own words safe to show. Some providers echo the key when they refuse it.
    pub(crate) fn scrub(&self, message: &str) -> String {
        let url = &self.0;
        let parts = [url.path(), url.query().unwrap_or_default(), url.username()];
        let keys = parts.into_iter().flat_map(|part| part.split(['/', '&', '='])).chain(url.domain());
        let secrets = keys.filter(|key| key.len() >= SHORTEST_KEY).chain(url.password());
        let scrubbed = secrets.fold(message.to_owned(), |text, secret| text.replace(secret, "***"));
        scrubbed.chars().filter(|c| !c.is_control()).take(LONGEST_MESSAGE).collect()
    }
}

impl FromStr for NodeUrl {
    type Err = BadNodeUrl;

    fn from_str(text: &str) -> Result<Self, BadNodeUrl> {
        Url::parse(text)
            .ok()
            .filter(|url| matches!(url.scheme(), "http" | "https"))
            .map(Self)
            .ok_or(BadNodeUrl)
    }
}

impl TryFrom<String> for NodeUrl {
    type Error = BadNodeUrl;

    fn try_from(text: String) -> Result<Self, BadNodeUrl> {
        text.parse()
    }
}

impl From<NodeUrl> for String {
    fn from(url: NodeUrl) -> Self {
        url.0.into()
    }
}

impl fmt::Debug for NodeUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // Even the host can be the key.
        write!(f, "{}://***:{}", self.0.scheme(), self.0.port_or_known_default().unwrap_or_default())
    }
}
