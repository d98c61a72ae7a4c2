//! A connection to a Monero daemon or wallet server.
//!
//! `monero-rpc` makes the calls that it gets right. The rest are plain JSON: it lacks some, drops
//! fields that we need from others, and would put private keys in its trace log.

use std::time::Duration;

use diqwest::WithDigestAuth;
use monero_rpc::{RpcAuthentication, RpcClientBuilder, WalletClient};
use percent_encoding::percent_decode_str;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::{Value, json};

use crate::{MoneroSettings, NodeUrl, RailError, Unavailable};

// From wallet_rpc_server_error_codes.h.
pub(super) const WRONG_ADDRESS: i64 = -2;
pub(super) const UNKNOWN_TRANSACTION: i64 = -8;
pub(super) const NO_WALLET_OPEN: i64 = -13;
pub(super) const NOT_ENOUGH_MONEY: [i64; 2] = [-17, -37];

#[derive(Clone)]
pub(super) struct Server {
    url: NodeUrl,
    /// The URL without its login or a trailing slash.
    base: String,
    login: Option<(String, String)>,
    timeout: Duration,
    http: monero_http::Client,
}

impl Server {
    pub fn new(url: &NodeUrl, settings: &MoneroSettings) -> Result<Self, RailError> {
        let decode = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
        let login =
            url.expose().password().map(|password| (decode(url.expose().username()), decode(password)));
        let base = url.expose().origin().ascii_serialization() + url.expose().path().trim_end_matches('/');
        let timeout = Duration::from_secs(settings.timeout_seconds.get());
        let http = monero_http::Client::builder().timeout(timeout).build().map_err(no_client)?;
        Ok(Self { url: url.clone(), base, login, timeout, http })
    }

    pub fn wallet_client(&self) -> Result<WalletClient, RailError> {
        let login = self
            .login
            .clone()
            .map(|(username, password)| RpcAuthentication::Credentials { username, password });
        let builder = RpcClientBuilder::new().timeout(self.timeout);
        let client = builder.rpc_authentication(login.unwrap_or(RpcAuthentication::None)).build(&self.base);
        Ok(client.map_err(no_client)?.wallet())
    }

    pub async fn post<T: DeserializeOwned>(&self, path: &str, body: Value) -> Result<T, Unavailable> {
        let request = self.http.post(format!("{}/{path}", self.base)).json(&body);
        let reply = async {
            let response = match &self.login {
                Some((user, password)) => request.send_with_digest_auth(user, password).await?,
                None => request.send().await?,
            };
            Ok(response.error_for_status()?.json().await?)
        };
        reply.await.map_err(|error| self.unavailable(error))
    }

    pub async fn call<T: DeserializeOwned>(&self, method: &str, params: Value) -> Result<T, Unavailable> {
        let request = json!({ "jsonrpc": "2.0", "id": 0, "method": method, "params": params });
        let reply: jsonrpc_core::Output = self.post("json_rpc", request).await?;
        let result = jsonrpc_core::Result::from(reply).map_err(|error| self.unavailable(error.into()))?;
        serde_json::from_value(result).map_err(|_| Unavailable::Junk)
    }

    /// Opens the named wallet. If the server has no such file, `method` creates it with these extra `params`.
    pub async fn open_or_create(
        &self,
        (filename, password): (&str, &str),
        method: &str,
        mut params: Value,
    ) -> Result<(), Unavailable> {
        match self
            .call::<IgnoredAny>("open_wallet", json!({ "filename": filename, "password": password }))
            .await
        {
            Err(Unavailable::Rpc { .. }) => {
                params["filename"] = filename.into();
                params["password"] = password.into();
                self.call::<IgnoredAny>(method, params).await.map(drop)
            }
            opened => opened.map(drop),
        }
    }

    pub fn unavailable(&self, error: anyhow::Error) -> Unavailable {
        if let Some(reply) = error.downcast_ref::<jsonrpc_core::Error>() {
            return Unavailable::Rpc { code: reply.code.code(), message: self.url.scrub(&reply.message) };
        }
        let http = match error.downcast_ref() {
            Some(diqwest::error::Error::Reqwest(http)) => Some(http),
            _ => error.downcast_ref::<monero_http::Error>(),
        };
        match http {
            Some(http) if http.is_timeout() => Unavailable::Timeout,
            Some(http) if !http.is_decode() => match http.status() {
                Some(status) => Unavailable::from_http_status(status.as_u16()),
                None => Unavailable::unreachable(&self.url, http),
            },
            _ => Unavailable::Junk,
        }
    }
}

fn no_client(error: impl std::fmt::Display) -> RailError {
    RailError::Invalid(format!("cannot set up an HTTP client: {error}"))
}
