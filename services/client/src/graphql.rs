//! GraphQL over HTTP, and subscriptions over `graphql-transport-ws`.

use std::sync::{Arc, LazyLock};
use std::time::Duration;

use assize_court::command::ReadToken;
use assize_wire::{Bytes, Signed, Wire};
use futures::stream::BoxStream;
use futures::{SinkExt, StreamExt};
use reqwest::{RequestBuilder, Response, StatusCode, Url};
use rustls_platform_verifier::BuilderVerifierExt;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::time::{sleep, timeout};
use tokio_tungstenite::tungstenite::{ClientRequestBuilder, Message};
use tokio_tungstenite::{Connector, connect_async_tls_with_config};

use crate::{ClientError, Failure, Result, decode};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
/// Below the five seconds after which servers commonly close an idle connection.
const IDLE: Duration = Duration::from_secs(3);
/// The server pings more often than this, so a longer silence is a dead link.
const SILENCE: Duration = Duration::from_secs(30);
/// How often a request that meets the rate limit is sent again, a second later each time.
const LIMITED_RETRIES: usize = 5;
/// Above a case's largest evidence in hex.
const MAX_REPLY_BYTES: usize = 1 << 30;

/// Built once, since loading the system's certificates takes longer than a request.
static TLS: LazyLock<Result<rustls::ClientConfig, rustls::Error>> = LazyLock::new(|| {
    let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
    let builder =
        rustls::ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions()?;
    Ok(builder.with_platform_verifier()?.with_no_client_auth())
});

fn tls() -> Result<rustls::ClientConfig> {
    TLS.clone().map_err(ClientError::unreachable)
}

pub(crate) fn http_client() -> Result<reqwest::Client> {
    let builder = reqwest::Client::builder()
        .tls_backend_preconfigured(tls()?)
        .redirect(reqwest::redirect::Policy::none());
    builder
        .pool_idle_timeout(IDLE)
        .connect_timeout(CONNECT_TIMEOUT)
        .read_timeout(SILENCE)
        .build()
        .map_err(ClientError::unreachable)
}

/// `path` under a server's base URL.
pub(crate) fn endpoint(base: &str, path: &str) -> Result<Url> {
    let url = Url::parse(&format!("{}{path}", base.trim().trim_end_matches('/'))).ok();
    url.filter(|url| ["http", "https"].contains(&url.scheme()))
        .ok_or_else(|| ClientError::BadUrl(base.to_owned()))
}

async fn send(mut request: RequestBuilder) -> reqwest::Result<Response> {
    let (mut has_reconnected, mut waits) = (false, 0);
    loop {
        let again = request.try_clone();
        request = match (request.send().await, again) {
            // The server closed a kept connection just as it was reused. Every request is safe to repeat.
            (Err(error), Some(again)) if !error.is_timeout() && !error.is_connect() && !has_reconnected => {
                has_reconnected = true;
                again
            }
            (Ok(response), Some(again))
                if response.status() == StatusCode::TOO_MANY_REQUESTS && waits < LIMITED_RETRIES =>
            {
                waits += 1;
                sleep(Duration::from_secs(1)).await;
                again
            }
            (sent, _) => return sent,
        };
    }
}

/// Sends a request, and gives whether it succeeded and its body.
pub(crate) async fn exchange(request: RequestBuilder, limit: usize) -> Result<(bool, Vec<u8>)> {
    let (mut response, mut body) = (send(request).await.map_err(ClientError::unreachable)?, Vec::new());
    while let Some(chunk) = response.chunk().await.map_err(ClientError::unreachable)? {
        if body.len() + chunk.len() > limit {
            return Err(ClientError::untrustworthy(format_args!("a reply is over {limit} bytes")));
        }
        body.extend(chunk);
    }
    Ok((response.status().is_success(), body))
}

#[derive(Clone)]
pub struct GraphQl {
    pub(crate) http: reqwest::Client,
    url: Url,
}

impl GraphQl {
    /// `court` is the court's base URL, with or without `/graphql`.
    pub fn new(court: &str) -> Result<Self> {
        let base = court.trim().trim_end_matches('/').trim_end_matches("/graphql");
        Ok(Self { http: http_client()?, url: endpoint(base, "/graphql")? })
    }

    /// Runs an operation and gives its `data`. Private fields need a `token`.
    pub async fn request(
        &self,
        query: &str,
        variables: Value,
        token: Option<&Signed<ReadToken>>,
    ) -> Result<Value> {
        let mut request =
            self.http.post(self.url.clone()).json(&json!({ "query": query, "variables": variables }));
        if let Some(token) = token {
            request = request.bearer_auth(Bytes::of(token));
        }
        let (_, body) = exchange(request, MAX_REPLY_BYTES).await?;
        // A proxy's error page is no answer from the court.
        data_of(
            serde_json::from_slice(&body)
                .map_err(|_| ClientError::Unreachable(format!("{} sent no JSON", self.url)))?,
        )
    }

    /// Runs an operation and reads the part of its `data` at a JSON pointer.
    pub async fn get<T: DeserializeOwned>(&self, query: &str, variables: Value, pointer: &str) -> Result<T> {
        pick(&mut self.request(query, variables, None).await?, pointer)
    }

    /// As [`Self::get`], for a field of canonical bytes.
    pub async fn canonical<T: Wire>(&self, query: &str, variables: Value, pointer: &str) -> Result<T> {
        pick_canonical(&mut self.request(query, variables, None).await?, pointer)
    }

    /// The `data` of each item. The stream ends after its first error; subscribe again from a cursor.
    pub async fn subscribe(
        &self,
        query: &str,
        variables: Value,
    ) -> Result<BoxStream<'static, Result<Value>>> {
        let uri = self.url.as_str().replacen("http", "ws", 1).parse().map_err(ClientError::unreachable)?;
        let request = ClientRequestBuilder::new(uri).with_sub_protocol("graphql-transport-ws");
        let connecting =
            connect_async_tls_with_config(request, None, true, Some(Connector::Rustls(Arc::new(tls()?))));
        let connected = timeout(CONNECT_TIMEOUT, connecting).await.map_err(ClientError::unreachable)?;
        let (mut socket, _) = connected.map_err(ClientError::unreachable)?;
        socket
            .send(Message::text(r#"{"type":"connection_init"}"#))
            .await
            .map_err(ClientError::unreachable)?;

        let start =
            json!({ "type": "subscribe", "id": "1", "payload": { "query": query, "variables": variables } });
        let items = futures::stream::try_unfold((socket, start), async |(mut socket, start)| {
            loop {
                let message = timeout(SILENCE, socket.next()).await.map_err(ClientError::unreachable)?;
                let message = message.ok_or_else(ended)?.map_err(ClientError::unreachable)?;
                let Message::Text(text) = message else { continue };
                let mut message: Value = serde_json::from_str(&text).map_err(ClientError::untrustworthy)?;
                match pick::<String>(&mut message, "/type")?.as_str() {
                    "connection_ack" => socket
                        .send(Message::text(start.to_string()))
                        .await
                        .map_err(ClientError::unreachable)?,
                    "next" => return Ok(Some((data_of(pick(&mut message, "/payload")?)?, (socket, start)))),
                    "error" => {
                        return Err(data_of(json!({ "errors": message["payload"] }))
                            .err()
                            .unwrap_or_else(ended));
                    }
                    "complete" => return Err(ended()),
                    _ => {}
                }
            }
        });
        Ok(items.boxed())
    }
}

fn ended() -> ClientError {
    ClientError::Unreachable("the subscription ended".into())
}

fn data_of(mut response: Value) -> Result<Value> {
    let Some(error) = response.pointer("/errors/0") else { return pick(&mut response, "/data") };
    let code = error["extensions"]["code"].as_str().unwrap_or("bad_query");
    Err(Failure::new(code, error["message"].as_str().unwrap_or_default()).into())
}

/// Takes the part of `data` at a JSON pointer. A part that is missing reads as null.
pub(crate) fn pick<T: DeserializeOwned>(data: &mut Value, pointer: &str) -> Result<T> {
    let part = data.pointer_mut(pointer).map(Value::take).unwrap_or_default();
    serde_json::from_value(part)
        .map_err(|error| ClientError::untrustworthy(format_args!("{pointer}: {error}")))
}

/// Null reads as the canonical null, so it suits an `Option`.
pub(crate) fn pick_canonical<T: Wire>(data: &mut Value, pointer: &str) -> Result<T> {
    decode(&pick::<Option<Bytes>>(data, pointer)?.unwrap_or_else(|| Bytes::of(&())))
}
