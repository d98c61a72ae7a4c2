//! The daemon's settings, and the files that they name.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::net::SocketAddr;
use std::num::NonZeroU32;
use std::path::{Path, PathBuf};

use assize_exhibits::Currency;
use assize_limits::Proxies;
use assize_protocol::standing::Standing;
use assize_trace::Digest;
use assize_wire::Text;
use serde::Deserialize;
use url::Url;

use crate::{Error, Result};

const MIN_TOKEN_CHARACTERS: usize = 32;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ApiSettings {
    pub(crate) listen: SocketAddr,
    token_file: PathBuf,
}

impl ApiSettings {
    /// The token's digest, which can be compared without leaking the token through timing.
    pub(crate) fn token(&self) -> Result<Digest> {
        if !self.listen.ip().is_loopback() {
            return Err(Error::settings(
                "api.listen must be a loopback address, since that API spends money",
            ));
        }
        let text = assize_files::read_text(&self.token_file).map_err(Error::unreadable)?;
        let token = text.trim();
        if token.len() < MIN_TOKEN_CHARACTERS || !token.bytes().all(|byte| byte.is_ascii_graphic()) {
            let rule =
                format!("the token must be {MIN_TOKEN_CHARACTERS} or more ASCII characters, without spaces");
            return Err(in_file(&self.token_file, rule));
        }
        Ok(Digest::of(token.as_bytes()))
    }
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct BuySettings {
    pub(crate) lowest_standing: Standing,
    pub(crate) max_operator_revocations: u32,
    pub(crate) allow_private_endpoints: bool,
    pub(crate) trace: Option<HolderSettings>,
    pub(crate) mandate: Option<MandateSettings>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct HolderSettings {
    pub key_file: PathBuf,
    /// Holds `<seller's key>.token` for each seller that has a gate.
    pub token_folder: PathBuf,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct MandateSettings {
    pub file: PathBuf,
    pub trust: PathBuf,
    #[serde(default)]
    pub status_lists: Vec<PathBuf>,
    pub period_seconds: Option<NonZeroU32>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SellSettings {
    pub(crate) listen: SocketAddr,
    #[serde(default)]
    pub(crate) proxies: Proxies,
    #[serde(default = "one_hour")]
    pub(crate) quote_lifetime: NonZeroU32,
    pub(crate) services: Vec<ServiceSettings>,
    pub(crate) gate: Option<GateSettings>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct ServiceSettings {
    pub capability: Text,
    pub terms: Text,
    /// In tokens.
    pub prices: BTreeMap<Currency, String>,
    pub deliver_within: NonZeroU32,
    pub url: Url,
    /// Whether the agent's code does its work once for each `Idempotency-Key`, so that it may be called again.
    #[serde(default)]
    pub idempotent: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct GateSettings {
    pub policy: PathBuf,
    pub contexts: Vec<PathBuf>,
    pub status_url: Option<Url>,
}

fn one_hour() -> NonZeroU32 {
    const { NonZeroU32::new(3_600).unwrap() }
}

pub(crate) fn in_file(path: &Path, fault: impl Display) -> Error {
    Error::settings(format_args!("{}: {fault}", path.display()))
}

pub(crate) fn check_http(name: &str, url: &Url) -> Result<()> {
    match url.scheme() {
        "http" | "https" => Ok(()),
        _ => Err(Error::settings(format_args!("{name} must be an http or https URL"))),
    }
}
