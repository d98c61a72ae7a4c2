//! A TCP proxy on loopback, which stands for one network path and can fail as one does.

use std::io;
use std::net::Ipv4Addr;
use std::time::Duration;

use anyhow::Result;
use assize_devnet::free_port;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::tcp::{ReadHalf, WriteHalf};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;
use tokio::task::JoinSet;
use tokio::time::sleep;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Condition {
    Open,
    /// Each read waits this long before it is passed on.
    Slow(Duration),
    /// Nothing passes and neither end is told. What was sent arrives when the link is open again.
    Silent,
    /// Every connection is closed, and what was on its way is lost.
    Closed,
}

struct Route {
    ports: Vec<u16>,
    condition: Condition,
    /// How often the link has been closed, so that no connection misses a brief closing.
    closings: u64,
}

/// It stops listening when dropped.
pub struct Link {
    port: u16,
    route: watch::Sender<Route>,
    tasks: JoinSet<()>,
}

impl Link {
    pub async fn to(target: u16) -> Result<Self> {
        Self::between(free_port()?, target).await
    }

    pub async fn between(port: u16, target: u16) -> Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await?;
        let route =
            watch::Sender::new(Route { ports: vec![target], condition: Condition::Open, closings: 0 });
        let mut tasks = JoinSet::new();
        tasks.spawn(accept(listener, route.subscribe()));
        Ok(Self { port, route, tasks })
    }

    /// Gives each new connection to the next of these court nodes whose `/ready` answers 200.
    pub async fn balancer(port: u16, nodes: Vec<u16>) -> Result<Self> {
        let mut link = Self::between(port, nodes[0]).await?;
        let http = plain_http()?;
        for node in nodes {
            let (route, http) = (link.route.clone(), http.clone());
            link.tasks.spawn(async move {
                loop {
                    let answer = http.get(format!("{}/ready", url_of(node))).send().await;
                    let is_ready = answer.is_ok_and(|answer| answer.status().is_success());
                    route.send_modify(|route| {
                        route.ports.retain(|port| *port != node);
                        route.ports.extend(is_ready.then_some(node));
                    });
                    sleep(Duration::from_millis(200)).await;
                }
            });
        }
        Ok(link)
    }

    pub fn port(&self) -> u16 {
        self.port
    }

    pub fn url(&self) -> String {
        url_of(self.port)
    }

    pub fn set(&self, condition: Condition) {
        self.route.send_modify(|route| {
            route.condition = condition;
            route.closings += u64::from(condition == Condition::Closed);
        });
    }

    /// Closes every connection, and opens the link to another port.
    pub fn redirect(&self, target: u16) {
        self.set(Condition::Closed);
        self.route.send_modify(|route| (route.ports, route.condition) = (vec![target], Condition::Open));
    }
}

/// Loads no certificates, which takes longer than a request.
pub fn plain_http() -> Result<reqwest::Client> {
    Ok(reqwest::Client::builder().no_proxy().tls_certs_only([]).timeout(Duration::from_secs(2)).build()?)
}

pub fn url_of(port: u16) -> String {
    format!("http://127.0.0.1:{port}")
}

async fn accept(listener: TcpListener, route: watch::Receiver<Route>) {
    let mut connections = JoinSet::new();
    for turn in 0.. {
        let Ok((near, _)) = listener.accept().await else { continue };
        while connections.try_join_next().is_some() {}
        let Route { ports, condition, closings } = &*route.borrow();
        if *condition == Condition::Closed || ports.is_empty() {
            continue;
        }
        let (mut ports, closings, mut route) = (ports.clone(), *closings, route.clone());
        let first = turn % ports.len();
        ports.rotate_left(first);
        connections.spawn(async move {
            tokio::select! {
                biased;
                _ = carry(near, ports, closings, route.clone()) => {}
                _ = route.wait_for(|route| route.closings != closings) => {}
            }
        });
    }
}

async fn carry(
    mut near: TcpStream,
    ports: Vec<u16>,
    closings: u64,
    route: watch::Receiver<Route>,
) -> io::Result<()> {
    let addresses: Vec<_> = ports.into_iter().map(|port| (Ipv4Addr::LOCALHOST, port).into()).collect();
    let mut far = TcpStream::connect::<&[std::net::SocketAddr]>(&addresses).await?;
    near.set_nodelay(true)?;
    far.set_nodelay(true)?;
    let ((from_near, to_near), (from_far, to_far)) = (near.split(), far.split());
    tokio::try_join!(
        pass(from_near, to_far, closings, route.clone()),
        pass(from_far, to_near, closings, route)
    )
    .map(drop)
}

async fn pass(
    mut from: ReadHalf<'_>,
    mut to: WriteHalf<'_>,
    closings: u64,
    mut route: watch::Receiver<Route>,
) -> io::Result<()> {
    let mut buffer = vec![0; 64 << 10];
    loop {
        let length = from.read(&mut buffer).await?;
        let passes = |route: &Route| route.closings == closings && route.condition != Condition::Silent;
        let condition = route.wait_for(passes).await.map_err(io::Error::other)?.condition;
        if let Condition::Slow(delay) = condition {
            sleep(delay).await;
        }
        if length == 0 {
            return to.shutdown().await;
        }
        to.write_all(&buffer[..length]).await?;
    }
}
