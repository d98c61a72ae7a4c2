//! The local API: JSON on loopback, for whoever has the token.

mod buying;
mod selling;

use std::io;
use std::net::TcpListener;
use std::sync::Arc;
use std::time::Duration;

use actix_web::body::BoxBody;
use actix_web::dev::{Server, ServiceRequest, ServiceResponse};
use actix_web::http::{StatusCode, header};
use actix_web::middleware::{Next, from_fn};
use actix_web::{App, HttpResponse, HttpServer, ResponseError, web};
use assize_client::{Failure, random};
use assize_court::evidence::{Exhibit, Statement};
use assize_exhibits::Currency;
use assize_limits::read_body;
use assize_protocol::purchase::Offer;
use assize_trace::Digest;
use assize_wire::{Bytes, Hash, Text};
use base64::{Engine, prelude::BASE64_STANDARD};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::{Agent, Error, Result};

/// A document of 8 MiB, in base64.
const MAX_BODY_BYTES: usize = 12 << 20;
const DEFAULT_WAIT_SECONDS: u16 = 30;

type Shared = web::Data<Agent>;
type Reply = Result<HttpResponse>;

impl ResponseError for Error {
    fn error_response(&self) -> HttpResponse {
        let mut error = failure_json(&self.failure);
        if let Some(purchase) = self.purchase {
            error["purchase"] = json!(purchase);
        }
        HttpResponse::build(self.status).json(json!({ "error": error }))
    }
}

fn failure_json(failure: &Failure) -> Value {
    json!({ "code": failure.code, "message": failure.message })
}

/// 200 for work that has ended, and 202 for work that goes on.
fn progress(has_ended: bool, body: Value) -> Reply {
    Ok(HttpResponse::build(if has_ended { StatusCode::OK } else { StatusCode::ACCEPTED }).json(body))
}

fn ok(body: Value) -> Reply {
    progress(true, body)
}

async fn body<T: DeserializeOwned>(payload: web::Payload) -> Result<T> {
    let bytes = read_body(payload, MAX_BODY_BYTES).await.map_err(Error::malformed)?;
    let bytes = bytes.ok_or_else(|| Error::too_large("the body", MAX_BODY_BYTES))?;
    serde_json::from_value(assize_json::parse(&bytes).map_err(Error::malformed)?).map_err(Error::malformed)
}

/// `?wait=SECONDS`
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Wait {
    wait: Option<u16>,
}

impl Wait {
    fn patience(&self) -> Duration {
        Duration::from_secs(self.wait.unwrap_or(DEFAULT_WAIT_SECONDS).into())
    }
}

fn page_of_ids(rows: Vec<(i64, Hash)>) -> Reply {
    ok(rows.into_iter().map(|(position, id)| json!({ "position": position, "id": id })).collect())
}

fn from_base64(name: &str, text: &str) -> Result<Bytes> {
    BASE64_STANDARD.decode(text).map(Bytes).map_err(|error| Error::malformed(format_args!("{name}: {error}")))
}

/// Sets `<name>_base64`, and `<name>` if the content is UTF-8.
fn show_content(object: &mut Value, name: &str, content: &[u8]) {
    object[name] = json!(str::from_utf8(content).ok());
    object[format!("{name}_base64")] = BASE64_STANDARD.encode(content).into();
}

fn offer_json(offer: &Offer) -> Value {
    let (quote, handshake) = (offer.quote.body(), &offer.handshake);
    let currency = Currency::of(&quote.rail);
    json!({
        "agent": handshake.agent(), "buyer": handshake.counterparty(), "capability": handshake.challenge.body().capability,
        "terms": quote.terms, "rail": currency, "price": currency.tokens(quote.price), "deliver_within": quote.deliver_within,
    })
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Attachment {
    name: Text,
    media_type: Text,
    content_base64: String,
}

fn statement(text: Text, attachments: Vec<Attachment>) -> Result<Statement> {
    let exhibit = |Attachment { name, media_type, content_base64 }| {
        Ok(Exhibit { name, media_type, content: from_base64("content_base64", &content_base64)? })
    };
    Ok(Statement {
        salt: random(),
        text,
        exhibits: attachments.into_iter().map(exhibit).collect::<Result<_>>()?,
    })
}

async fn status(agent: Shared) -> Reply {
    let wallets =
        agent.purses.0.iter().map(|purse| json!({ "rail": purse.rail, "address": purse.wallet.address() }));
    let mandate = agent.buyer.as_ref().and_then(|buyer| buyer.mandate.as_ref());
    let gate = agent.seller.as_ref().and_then(|seller| seller.gate.as_ref());
    ok(json!({
        "agent": agent.key.public(),
        "network": agent.client.network(),
        "wallets": wallets.collect::<Value>(),
        "gateway_key": gate.map(|gate| gate.public_key()),
        "decision_keys": mandate.map(|mandate| json!({ "keys": [mandate.public_jwk()] })),
    }))
}

async fn authenticate(
    token: web::Data<Digest>,
    request: ServiceRequest,
    next: Next<BoxBody>,
) -> actix_web::Result<ServiceResponse> {
    let shown =
        request.headers().get(header::AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
    if shown.is_some_and(|(scheme, shown)| {
        scheme.eq_ignore_ascii_case("bearer") && Digest::of(shown.as_bytes()) == **token
    }) {
        return next.call(request).await;
    }
    Err(Error::new(StatusCode::UNAUTHORIZED, "unauthenticated", "send the token as Authorization: Bearer")
        .into())
}

pub fn serve(agent: Arc<Agent>, token: Digest, listener: TcpListener) -> io::Result<Server> {
    let app = move || {
        App::new()
            .app_data(Shared::from(agent.clone()))
            .app_data(web::Data::new(token))
            .app_data(web::PathConfig::default().error_handler(|error, _| Error::malformed(error).into()))
            .app_data(web::QueryConfig::default().error_handler(|error, _| Error::malformed(error).into()))
            .wrap(from_fn(authenticate))
            .route("/v1/status", web::get().to(status))
            .configure(buying::routes)
            .configure(selling::routes)
            .default_service(web::to(async || Reply::Err(Error::unknown("path or method"))))
    };
    Ok(HttpServer::new(app).workers(1).tcp_nodelay(true).shutdown_timeout(2).listen(listener)?.run())
}
