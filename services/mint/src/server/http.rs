//! Canonical bytes over HTTP. There is no access log: who called, and when, could link a fee to an agent.

use std::{io, sync::Arc};

use actix_web::{HttpResponse, dev::Server, http::StatusCode, web};
use assize_credential::Residue;
use assize_credential::submission::{MAX_BODY_BYTES, Reply, SUBMISSIONS_PATH, TERMS_PATH};
use assize_limits::{Site, read_body};
use assize_wire::{Signed, Wire};

use super::{Denial, Mint};

impl Mint {
    /// The server runs while it is awaited, until SIGINT or SIGTERM, or until its handle stops it.
    pub fn serve(self, site: Site) -> io::Result<Server> {
        let mint = web::Data::new(self);
        let routes = move |app: &mut web::ServiceConfig| {
            app.app_data(mint.clone())
                .service(web::resource(TERMS_PATH).get(terms))
                .service(web::resource(SUBMISSIONS_PATH).post(submissions));
        };
        site.serve(Arc::new(routes), |limit| deny(Denial::Limited(limit)))
    }
}

async fn terms(mint: web::Data<Mint>) -> HttpResponse {
    respond(StatusCode::OK, &mint.terms)
}

async fn submissions(mint: web::Data<Mint>, body: web::Payload) -> HttpResponse {
    let signed = |signature| respond(StatusCode::OK, &Reply::Signed(Box::new(signature)));
    read_and_submit(&mint, body).await.map_or_else(deny, signed)
}

async fn read_and_submit(mint: &Mint, body: web::Payload) -> Result<Residue, Denial> {
    let bytes = read_body(body, MAX_BODY_BYTES).await.or(Err(Denial::Incomplete))?.ok_or(Denial::TooLarge)?;
    mint.submit(&Signed::decode(&bytes).map_err(Denial::Malformed)?).await
}

fn deny(denial: Denial) -> HttpResponse {
    let (status, reply) = denial.reply();
    respond(status, &reply)
}

fn respond(status: StatusCode, body: &impl Wire) -> HttpResponse {
    HttpResponse::build(status).content_type("application/octet-stream").body(body.encode())
}
