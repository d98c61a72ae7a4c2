//! The server, which puts every connection and request to its client's account.

use std::any::Any;
use std::io;
use std::net::{Shutdown, TcpListener};
use std::sync::Arc;
use std::time::Duration;

use actix_web::body::{BodySize, BoxBody, MessageBody};
use actix_web::dev::{Extensions, Server, ServiceRequest, ServiceResponse};
use actix_web::error::ErrorRequestTimeout;
use actix_web::http::StatusCode;
use actix_web::http::header::{CONTENT_LENGTH, HeaderValue, RETRY_AFTER, TRANSFER_ENCODING};
use actix_web::middleware::{Next, from_fn};
use actix_web::rt::net::TcpStream;
use actix_web::{App, HttpMessage, HttpRequest, HttpResponse, HttpServer, web};

use crate::clients::Clients;
use crate::{Allowance, Limited, Proxies, Slot};

/// Enough for the largest document over a link of one megabit.
const BODY_PATIENCE: Duration = Duration::from_secs(180);
#[cfg(target_os = "linux")]
const READER_PATIENCE: Duration = Duration::from_secs(30);

/// Not generic, so that the server is compiled once, and with this crate's optimisation.
pub type Routes = Arc<dyn Fn(&mut web::ServiceConfig) + Send + Sync>;

/// Where a server listens, and what it serves beside its own routes.
pub struct Site {
    pub listener: TcpListener,
    pub proxies: Proxies,
    pub more: Routes,
}

struct Guard {
    proxies: Proxies,
    clients: Clients,
    refusal: fn(Limited) -> HttpResponse,
}

/// What a connection holds for as long as it lasts.
struct Peer {
    allowance: Arc<Allowance>,
    /// `None` for a proxy, which has many clients' connections.
    slot: Option<Slot>,
}

impl Site {
    pub fn new(listener: TcpListener, proxies: Proxies) -> Self {
        Self { listener, proxies, more: Arc::new(|_| ()) }
    }

    /// `refusal` words a limit in the way that the server's callers read errors.
    pub fn serve(self, routes: Routes, refusal: fn(Limited) -> HttpResponse) -> io::Result<Server> {
        let Self { listener, proxies, more } = self;
        let guard = Arc::new(Guard { proxies, clients: Clients::default(), refusal });
        let greeter = guard.clone();
        let app = move || {
            let guard = guard.clone();
            let limit = from_fn(move |request, next| guard.clone().pass(request, next));
            App::new().wrap(limit).configure(&*routes).configure(&*more)
        };
        let server = HttpServer::new(app).on_connect(move |socket, data| greeter.greet(socket, data));
        Ok(server.tcp_nodelay(true).shutdown_timeout(2).listen(listener)?.run())
    }
}

impl Guard {
    fn greet(&self, socket: &dyn Any, data: &mut Extensions) {
        let socket: &TcpStream = socket.downcast_ref().expect("the listener is plain TCP");
        // The library waits for ever on a peer that stops reading, so the kernel is told to give up on one.
        #[cfg(target_os = "linux")]
        drop(socket2::SockRef::from(socket).set_tcp_user_timeout(Some(READER_PATIENCE)));
        // Without an address, the peer has already gone.
        let Ok(address) = socket.peer_addr() else { return };
        if self.proxies.include(address.ip()) {
            // Where the address tells nobody apart, each connection counts as a client.
            data.insert(Peer { allowance: Arc::default(), slot: None });
            return;
        }
        let allowance = self.clients.at(address.ip());
        match allowance.open_connection() {
            None => drop(socket2::SockRef::from(socket).shutdown(Shutdown::Both)),
            slot => drop(data.insert(Peer { allowance, slot })),
        }
    }

    fn admit(&self, request: &ServiceRequest) -> Result<(Arc<Allowance>, Slot), Limited> {
        let (peer, headers) = (request.conn_data::<Peer>().ok_or(Limited::Requests)?, request.headers());
        let named = peer.slot.is_none().then(|| self.proxies.client_named_in(headers)).flatten();
        let allowance = named.map_or_else(|| peer.allowance.clone(), |address| self.clients.at(address));
        let slot = allowance.open_request()?;
        allowance.admit()?;
        // A body is paid for before it is read, and one of unknown length as if it were the largest.
        let declared = headers.get(CONTENT_LENGTH).and_then(|length| length.to_str().ok()?.parse().ok());
        allowance.charge_body(declared.unwrap_or(if headers.contains_key(TRANSFER_ENCODING) {
            u64::MAX
        } else {
            0
        }));
        Ok((allowance, slot))
    }

    async fn pass(
        self: Arc<Self>,
        request: ServiceRequest,
        next: Next<BoxBody>,
    ) -> actix_web::Result<ServiceResponse> {
        let (allowance, _slot) = match self.admit(&request) {
            Ok(admitted) => admitted,
            Err(limit) => {
                let mut response = (self.refusal)(limit);
                *response.status_mut() = StatusCode::TOO_MANY_REQUESTS;
                response.headers_mut().insert(RETRY_AFTER, HeaderValue::from_static("1"));
                return Ok(request.into_response(response));
            }
        };
        request.extensions_mut().insert(allowance.clone());
        let response = next.call(request).await?;
        if let BodySize::Sized(bytes) = response.response().body().size() {
            allowance.charge_body(bytes);
        }
        Ok(response)
    }
}

/// The allowance of the client that sent `request`.
pub fn allowance_of(request: &HttpRequest) -> Arc<Allowance> {
    request.extensions().get().cloned().expect("the server admits each request before it routes it")
}

/// A request's whole body; `None` if it has more than `limit` bytes.
pub async fn read_body(body: web::Payload, limit: usize) -> actix_web::Result<Option<web::Bytes>> {
    let read = tokio::time::timeout(BODY_PATIENCE, body.to_bytes_limited(limit)).await;
    read.map_err(|_| ErrorRequestTimeout("the request's body took too long to arrive"))?.ok().transpose()
}
