//! The seller's public interface, whose calls [`crate::peer`] defines.

use std::io;
use std::net::TcpListener;
use std::sync::Arc;
use std::time::Duration;

use actix_web::dev::Server;
use actix_web::{App, HttpResponse, HttpServer, Resource, web};
use assize_exhibits::trace::Binding;
use assize_protocol::purchase::Offer;
use assize_wire::Wire;

use super::gate::Gate;
use crate::peer::{AskChallenge, Call, MAX_CALL_BYTES, TryGate};
use crate::{Agent, Error, Result};

const UPLOAD_TIMEOUT: Duration = Duration::from_secs(30);

pub async fn read_payload(payload: web::Payload, limit: usize) -> Result<web::Bytes> {
    let read = tokio::time::timeout(UPLOAD_TIMEOUT, payload.to_bytes_limited(limit)).await;
    let read = read.map_err(|_| Error::malformed("the body came too slowly"))?;
    read.map_err(|_| Error::too_large("the body", limit))?.map_err(Error::malformed)
}

/// Each call runs in a task of its own, so that a caller who hangs up cannot cut a write short.
fn route<C, F>(agent: &Arc<Agent>, answer: fn(Arc<Agent>, C) -> F) -> Resource
where
    C: Call + 'static,
    F: Future<Output = Result<C::Reply>> + 'static,
{
    let agent = agent.clone();
    web::resource(C::PATH).post(move |payload: web::Payload| {
        let agent = agent.clone();
        let answering = actix_web::rt::spawn(async move {
            let call = C::decode(&read_payload(payload, MAX_CALL_BYTES).await?).map_err(Error::malformed)?;
            answer(agent, call).await
        });
        async move {
            match answering.await.map_err(Error::internal).flatten() {
                Ok(reply) => HttpResponse::Ok().body(reply.encode()),
                Err(error) => HttpResponse::build(error.status).body(error.failure.encode()),
            }
        }
    })
}

impl Agent {
    fn gate_for(&self, offer: &Offer) -> Result<&Gate> {
        self.session_of(offer)?;
        self.seller()?.gate.as_ref().ok_or_else(|| Error::unknown("gate"))
    }
}

pub fn serve(agent: Arc<Agent>, listener: TcpListener) -> io::Result<Server> {
    let app = move || {
        App::new()
            .service(route(&agent, |agent, ask| async move { agent.quote(ask) }))
            .service(route(&agent, |agent, submit| async move { agent.take_request(submit).await }))
            .service(route(&agent, |agent, AskChallenge { offer, content, token }| async move {
                agent.gate_for(&offer)?.challenge(&agent, &offer, content, &token).await
            }))
            .service(route(&agent, |agent, TryGate { offer, content, presentation }| async move {
                let binding = Binding::new(&offer, content);
                agent.gate_for(&offer)?.admit(&agent, &offer, binding, Some(presentation)).await.map(drop)
            }))
    };
    Ok(HttpServer::new(app).tcp_nodelay(true).shutdown_timeout(2).listen(listener)?.run())
}
