//! The seller's public interface, whose calls [`crate::peer`] defines.

use std::io;
use std::sync::Arc;

use actix_web::dev::Server;
use actix_web::http::StatusCode;
use actix_web::web;
use assize_client::Failure;
use assize_exhibits::trace::Binding;
use assize_limits::{Callee, Site, refuse_call, route};
use assize_protocol::purchase::Offer;

use super::gate::Gate;
use crate::peer::{AskChallenge, MAX_CALL_BYTES, TryGate};
use crate::{Agent, Error, Result};

impl Callee for Agent {
    const MAX_CALL_BYTES: usize = MAX_CALL_BYTES;
    type Error = Error;

    fn failure(error: Error) -> (StatusCode, Failure) {
        (error.status, error.failure)
    }
}

impl Agent {
    fn gate_for(&self, offer: &Offer) -> Result<&Gate> {
        self.session_of(offer)?;
        self.seller()?.gate.as_ref().ok_or_else(|| Error::unknown("gate"))
    }
}

pub fn serve(agent: Arc<Agent>, site: Site) -> io::Result<Server> {
    let routes = move |app: &mut web::ServiceConfig| {
        app.service(route(&agent, |agent, ask| async move { agent.quote(ask) }))
            .service(route(&agent, |agent, submit| async move { agent.take_request(submit).await }))
            .service(route(&agent, |agent, AskChallenge { offer, content, token }| async move {
                agent.gate_for(&offer)?.challenge(&agent, &offer, content, &token).await
            }))
            .service(route(&agent, |agent, TryGate { offer, content, presentation }| async move {
                let binding = Binding::new(&offer, content);
                agent.gate_for(&offer)?.admit(&agent, &offer, binding, Some(presentation)).await.map(drop)
            }));
    };
    site.serve(Arc::new(routes), refuse_call)
}
