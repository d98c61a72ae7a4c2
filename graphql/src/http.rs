//! The HTTP server.

use std::borrow::Cow;
use std::io;
use std::sync::Arc;

use actix_web::dev::Server;
use actix_web::http::header::{AUTHORIZATION, ContentType};
use actix_web::{HttpRequest, HttpResponse, web};
use assize_court::evidence::MAX_DOCUMENT_BYTES;
use assize_limits::{Site, allowance_of, read_body};
use assize_node::Court;
use async_graphql::{Executor, Request};
use serde::Deserialize;

use crate::error::ApiError;
use crate::gate::{Gate, refusal};
use crate::mutation::BallotArguments;
use crate::query::BearerToken;
use crate::websocket;

/// The largest document in hex, with room for the rest of its request.
const MAX_BODY_BYTES: usize = 2 * MAX_DOCUMENT_BYTES + (64 << 10);

/// Serves `/graphql`, `/graphiql` and `/ready`, which answers 200 while the node takes commands.
pub fn serve(court: Arc<Court>, site: Site) -> io::Result<Server> {
    let gate = web::Data::new(Gate::new(&court));
    let court = web::Data::from(court);
    let routes = move |app: &mut web::ServiceConfig| {
        app.app_data(gate.clone())
            .app_data(court.clone())
            .service(web::resource("/graphql").post(execute).get(websocket::upgrade))
            .route("/graphiql", web::get().to(crate::graphiql::page))
            .route("/ready", web::get().to(ready));
    };
    site.serve(Arc::new(routes), |limit| HttpResponse::TooManyRequests().json(refusal(limit.into())))
}

async fn ready(court: web::Data<Court>) -> HttpResponse {
    if court.is_writing() {
        HttpResponse::Ok().body("ready\n")
    } else {
        HttpResponse::ServiceUnavailable().body("recovering\n")
    }
}

/// A request that may be for a prepared ballot. Whatever does not fit is left to the library.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct BallotRequest<'a> {
    #[serde(borrow)]
    query: Cow<'a, str>,
    variables: BallotArguments,
}

async fn execute(
    gate: web::Data<Gate>,
    court: web::Data<Court>,
    http: HttpRequest,
    body: web::Payload,
) -> actix_web::Result<HttpResponse> {
    let Some(body) = read_body(body, MAX_BODY_BYTES).await? else {
        let error = ApiError::new("too_large", format_args!("a request has at most {MAX_BODY_BYTES} bytes"));
        return Ok(HttpResponse::PayloadTooLarge().json(refusal(error)));
    };
    let prepared = serde_json::from_slice(&body).ok().and_then(|BallotRequest { query, variables }| {
        Some((gate.prepared_ballot(&query)?, variables.into_command()))
    });
    let Some((prepared, (signed, reasons))) = prepared else {
        // Boxed, so that the many ballots in flight do not each carry room for it.
        return Ok(Box::pin(execute_any(&gate, &http, body)).await);
    };
    drop(body);
    allowance_of(&http).charge(1);
    let outcome = court.submit(signed, reasons.as_ref().map(|reasons| &reasons.0[..])).await;
    Ok(HttpResponse::Ok()
        .content_type(ContentType::json())
        .body(prepared.answer(outcome.map_err(Into::into))?))
}

async fn execute_any(gate: &Gate, http: &HttpRequest, body: web::Bytes) -> HttpResponse {
    let mut request: Request = match serde_json::from_slice(&body) {
        Ok(request) => request,
        Err(error) => {
            let error = ApiError::new(
                "bad_json",
                format_args!("the body is not one GraphQL request in JSON: {error}"),
            );
            return HttpResponse::BadRequest().json(refusal(error));
        }
    };
    drop(body);
    if let Some((_, token)) =
        http.headers().get(AUTHORIZATION).and_then(|header| header.to_str().ok()?.split_once(' '))
    {
        request = request.data(BearerToken(assize_wire::parse_hex(token).unwrap_or_default()));
    }
    HttpResponse::Ok().json(gate.execute(request.data(allowance_of(http))).await)
}
