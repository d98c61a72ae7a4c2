//! The replica's HTTP interface, whose calls `assize_client::replica` defines.

use std::io;
use std::sync::Arc;

use actix_web::dev::Server;
use actix_web::http::StatusCode;
use actix_web::web;
use assize_client::Failure;
use assize_client::replica::*;
use assize_court::Refusal;
use assize_court::tables::SNAPSHOTS;
use assize_limits::{Callee, Site, refuse_call, route};
use assize_store::StoreError;

use crate::{Replica, ReplicaError, Result, note};

impl Callee for Replica {
    /// A page of signatures is the largest request.
    const MAX_CALL_BYTES: usize = 64 << 10;
    type Error = ReplicaError;

    fn failure(error: ReplicaError) -> (StatusCode, Failure) {
        let failure = match error {
            ReplicaError::Store(StoreError::Refused(refusal)) => refusal.into(),
            ReplicaError::Registration(error) => Failure::new(error.code(), error),
            ReplicaError::Store(error @ StoreError::OutOfRange) => Failure::new("out_of_range", error),
            error => {
                tracing::warn!(%error, "cannot answer a request");
                let failure = Failure::new(Failure::UNAVAILABLE, "the replica cannot answer now; try again");
                return (StatusCode::SERVICE_UNAVAILABLE, failure);
            }
        };
        (StatusCode::BAD_REQUEST, failure)
    }
}

pub(crate) fn page_size(asked: u32, most: u32) -> Result<usize, Refusal> {
    match asked {
        0 => Err(Refusal::Invalid("a page holds at least one item")),
        _ if asked > most => Err(Refusal::TooLarge("items in a page", most as usize)),
        _ => Ok(asked as usize),
    }
}

pub fn serve(replica: Arc<Replica>, site: Site) -> io::Result<Server> {
    let routes = move |app: &mut web::ServiceConfig| {
        let replica = &replica;
        app.service(route(replica, |replica, GetStatus {}| async move { replica.status().await }))
            .service(route(
                replica,
                |replica, GetOverlay {}| async move { Ok(replica.store.cosigned().await?) },
            ))
            .service(route(replica, |replica, GetRegistry { held }| async move {
                Ok(replica.store.registry_update(held).await?)
            }))
            .service(route(replica, |replica, GetAgent { agent, epoch }| async move {
                Ok(replica.store.prove_agents(epoch, &[agent]).await?.pop())
            }))
            .service(route(replica, |replica, search: Search| async move { replica.search(search).await }))
            .service(route(replica, |replica, GetSnapshot { epoch }| async move {
                Ok(replica.store.read(|view| SNAPSHOTS.get(view, epoch)).await?)
            }))
            .service(route(replica, |replica, GetTransparency { from, limit }| async move {
                Ok(replica.store.transparency(from, page_size(limit, GetTransparency::MAX_LIMIT)?).await?)
            }))
            .service(route(replica, |replica, Register { registration }| async move {
                replica.acknowledge(registration).await
            }))
            .service(route(replica, |replica, StoreDeclaration { declaration }| async move {
                replica.store_declaration(&declaration).await
            }))
            .service(route(replica, |replica, call: GetContents| async move {
                Ok(replica.store.contents(call.epoch, &call.replica).await?)
            }))
            .service(route(replica, |replica, GetRegistrations { request }| async move {
                replica.supply_registrations(&request).await
            }))
            .service(route(replica, |replica, GetHandovers { after }| async move {
                Ok(replica.store.handovers_after(after).await?)
            }))
            .service(route(replica, |replica, GetEntries { start, end }| async move {
                Ok(replica.store.entries(start..end).await?)
            }))
            .service(route(replica, |replica, GetConsistency { old, new }| async move {
                Ok(replica.store.consistency(old, new).await?)
            }))
            .service(route(
                replica,
                |replica, Relay { command }| async move { replica.relay(&command).await },
            ))
            .service(route(replica, |replica, HandOverTail { start }| async move {
                replica.hand_over_tail(&start).await
            }))
            .service(route(replica, |replica, Endorse { overlays }| async move {
                let Some(cosigned) = replica.gather(overlays) else { return Ok(()) };
                replica.take_cosigned(&mut *replica.core.lock().await, cosigned).await
            }));
    };
    site.serve(Arc::new(routes), refuse_call)
}

impl Replica {
    pub async fn status(&self) -> Result<Status> {
        let forks = self.store.notes(note::FORK).await?.len() as u64;
        let core = self.core.lock().await;
        let (size, relayed) = (core.head.size, core.relay.count() as u64);
        Ok(Status {
            size,
            cosigned_size: core.cosigned_size,
            relayed,
            forks,
            objection: core.objection.clone(),
        })
    }
}
