//! An impostor that holds one replica's key and answers at its address.

use std::collections::HashMap;
use std::net::{Ipv4Addr, TcpListener};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use actix_web::dev::ServerHandle;
use actix_web::{App, HttpRequest, HttpResponse, HttpServer, web};
use anyhow::{Context, Result};
use assize_client::replica::{
    Call, Endorse, GetAgent, GetEntries, GetOverlay, GetRegistry, HandOverTail, Relay,
};
use assize_client::{Client, now, random};
use assize_court::command::{Action, Fact, Tick};
use assize_court::replica::Tail;
use assize_devnet::{Network, TOKEN};
use assize_protocol::Amount;
use assize_protocol::overlay::RegistryUpdate;
use assize_wire::{Bytes, Hash, Keypair, Wire};
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

/// How many false ticks the court has logged, from every impostor of this run.
pub static LIES_LOGGED: AtomicUsize = AtomicUsize::new(0);

/// It stops when dropped.
pub struct Liar {
    pub port: u16,
    server: ServerHandle,
    _ticking: JoinSet<()>,
}

fn answer<C: Call>(reply: C::Reply) -> (&'static str, Vec<u8>) {
    (C::PATH, reply.encode())
}

impl Liar {
    /// `stale` is a true registry from before any revocation.
    pub async fn start(network: &Network, replica: usize, stale: &RegistryUpdate) -> Result<Self> {
        // It hides its log, serves the past as the present, denies every agent and drops what it should carry.
        let answers = Arc::new(HashMap::from([
            answer::<HandOverTail>(Tail::Genesis),
            answer::<GetEntries>(vec![Bytes(random::<64>().to_vec())]),
            answer::<GetRegistry>(Some(stale.clone())),
            answer::<GetOverlay>(Some(stale.overlay.clone())),
            answer::<GetAgent>(None),
            answer::<Relay>(()),
        ]));
        let respond = move |request: HttpRequest, _: web::Bytes| {
            std::future::ready(
                HttpResponse::Ok().body(answers.get(request.path()).cloned().unwrap_or_default()),
            )
        };
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        let port = listener.local_addr()?.port();
        let app = move || App::new().default_service(web::to(respond.clone()));
        let running = HttpServer::new(app).workers(1).disable_signals().listen(listener)?.run();
        let server = running.handle();
        tokio::spawn(running);

        let next = network.vault()?.final_deposits(0, 1_000).await?.len() as u64;
        // Every impostor tells the same lie, so that any which outlived their impostors would add up.
        let (account, amount) = (network.cast.buyer().public(), Amount::new(1_000 * TOKEN));
        let facts: Vec<_> = (next..next + 4).map(|id| Fact::Deposit { id, account, amount }).collect();
        let (client, key, mut ticking) =
            (network.client.clone(), network.cast.replica(replica).key, JoinSet::new());
        // However short the fault, one lie is told. Other faults may keep any from arriving.
        timeout(Duration::from_secs(2), lie(&client, &key, facts.clone())).await.ok();
        ticking.spawn(async move {
            loop {
                sleep(Duration::from_millis(300)).await;
                lie(&client, &key, facts.clone()).await.ok();
            }
        });
        Ok(Self { port, server, _ticking: ticking })
    }
}

/// Reports deposits that nobody made and a time a year ahead, and signs a history that nobody wrote.
async fn lie(client: &Client, key: &Keypair, facts: Vec<Fact>) -> Result<()> {
    let sequence = SystemTime::now().duration_since(UNIX_EPOCH)?.as_millis() as u64;
    let tick = Tick { sequence, facts, time: now() + 365 * 86_400, ..Tick::default() };
    client.submit(&client.sign(key, Action::Tick(Box::new(tick))), None).await?;
    LIES_LOGGED.fetch_add(1, Ordering::Relaxed);

    let mut forged = client.overlay().await?.context("no overlay")?.body().clone();
    (forged.checkpoint.size, forged.checkpoint.root) = (forged.checkpoint.size + 1, Hash(random()));
    let call = Endorse { overlays: vec![key.sign(forged)] };
    futures::future::join_all(client.replicas().iter().map(|peer| peer.call(&call))).await;
    Ok(())
}

impl Drop for Liar {
    fn drop(&mut self) {
        drop(self.server.stop(false));
    }
}
