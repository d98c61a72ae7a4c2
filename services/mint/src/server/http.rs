//! Canonical bytes over HTTP. There is no access log: who called, and when, could link a fee to an agent.

use std::{io, net::TcpListener, time::Duration};

use actix_web::{App, HttpResponse, HttpServer, dev::Server, http::StatusCode, web};
use assize_credential::Residue;
use assize_credential::submission::{MAX_BODY_BYTES, Reply, SUBMISSIONS_PATH, TERMS_PATH};
use assize_wire::{Signed, Wire};

use super::{Denial, Mint};

const BODY_TIMEOUT: Duration = Duration::from_secs(10);

impl Mint {
    /// The server runs while it is awaited, until SIGINT or SIGTERM, or until its handle stops it.
    pub fn serve(self, listener: TcpListener) -> io::Result<Server> {
        let mint = web::Data::new(self);
        let app = move || {
            App::new()
                .app_data(mint.clone())
                .service(web::resource(TERMS_PATH).get(terms))
                .service(web::resource(SUBMISSIONS_PATH).post(submissions))
        };
        Ok(HttpServer::new(app).listen(listener)?.run())
    }
}

async fn terms(mint: web::Data<Mint>) -> HttpResponse {
    respond(StatusCode::OK, &mint.terms)
}

async fn submissions(mint: web::Data<Mint>, body: web::Payload) -> HttpResponse {
    let (status, reply) = match read_and_submit(&mint, body).await {
        Ok(signature) => (StatusCode::OK, Reply::Signed(Box::new(signature))),
        Err(denial) => denial.reply(),
    };
    respond(status, &reply)
}

async fn read_and_submit(mint: &Mint, body: web::Payload) -> Result<Residue, Denial> {
    let bytes = match tokio::time::timeout(BODY_TIMEOUT, body.to_bytes_limited(MAX_BODY_BYTES)).await {
        Ok(Ok(Ok(bytes))) => bytes,
        Ok(Err(_)) => return Err(Denial::TooLarge),
        Ok(Ok(Err(_))) | Err(_) => return Err(Denial::Incomplete),
    };
    mint.submit(&Signed::decode(&bytes).map_err(Denial::Malformed)?).await
}

fn respond(status: StatusCode, body: &impl Wire) -> HttpResponse {
    HttpResponse::build(status).content_type("application/octet-stream").body(body.encode())
}
