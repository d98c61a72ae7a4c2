//! `graphql-transport-ws`. Items are made only as fast as the peer reads them, and one that stops
//! reading is dropped.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use actix_web::{HttpRequest, HttpResponse, web};
use actix_ws::{AggregatedMessage, AggregatedMessageStream, CloseReason, Session};
use assize_limits::{Allowance, Limited, Slot, allowance_of};
use async_graphql::http::{WebSocket, WebSocketProtocols, WsMessage};
use async_graphql::{Data, Executor, Request, Response};
use futures::stream::{self, BoxStream};
use futures::{Stream, StreamExt};
use tokio::sync::{Semaphore, mpsc};
use tokio::time::{Instant, interval_at, timeout};

use crate::error::ApiError;
use crate::gate::{Gate, refusal};

const MAX_MESSAGE_BYTES: usize = 64 << 10;
const MAX_SUBSCRIPTIONS: usize = 32;
const PING_INTERVAL: Duration = Duration::from_secs(10);
/// How long a peer may leave a message unread, or a ping unanswered.
const PATIENCE: Duration = Duration::from_secs(30);

pub async fn upgrade(
    gate: web::Data<Gate>,
    request: HttpRequest,
    body: web::Payload,
) -> actix_web::Result<HttpResponse> {
    let allowance = allowance_of(&request);
    let Ok(slot) = allowance.open_request() else {
        return Ok(HttpResponse::TooManyRequests().json(refusal(Limited::Requests.into())));
    };
    let protocol = WebSocketProtocols::GraphQLWS.sec_websocket_protocol();
    let (response, session, frames) = actix_ws::handle_with_protocols(&request, body, &[protocol])?;
    let frames = frames
        .max_frame_size(MAX_MESSAGE_BYTES)
        .aggregate_continuations()
        .max_continuation_size(MAX_MESSAGE_BYTES);
    let connection = Connection {
        gate: Gate::clone(&gate),
        allowance,
        slots: Arc::new(Semaphore::new(MAX_SUBSCRIPTIONS)),
    };
    actix_web::rt::spawn(async move {
        converse(connection, session, frames).await;
        drop(slot);
    });
    Ok(response)
}

/// The peer's text messages, until it closes or falls silent.
fn texts(
    session: Session,
    frames: AggregatedMessageStream,
    allowance: Arc<Allowance>,
) -> impl Stream<Item = web::Bytes> {
    stream::unfold((session, frames, allowance), async |(mut session, mut frames, allowance)| {
        loop {
            allowance.pace(0).await;
            match timeout(PATIENCE, frames.recv()).await.ok()??.ok()? {
                AggregatedMessage::Text(text) => {
                    return Some((text.into_bytes(), (session, frames, allowance)));
                }
                AggregatedMessage::Ping(bytes) => session.pong(&bytes).await.ok()?,
                AggregatedMessage::Pong(_) => {}
                AggregatedMessage::Binary(_) | AggregatedMessage::Close(_) => return None,
            }
        }
    })
}

async fn converse(connection: Connection, mut session: Session, frames: AggregatedMessageStream) {
    let allowance = connection.allowance.clone();
    let requests = texts(session.clone(), frames, allowance.clone());
    let mut replies = pin!(WebSocket::new(connection, requests, WebSocketProtocols::GraphQLWS));
    let mut pings = interval_at(Instant::now() + PING_INTERVAL, PING_INTERVAL);
    let reason = loop {
        let sent = tokio::select! {
            reply = replies.next() => match reply {
                Some(WsMessage::Text(text)) => {
                    allowance.pace(text.len()).await;
                    timeout(PATIENCE, session.text(text)).await
                }
                Some(WsMessage::Close(code, text)) => break Some(CloseReason { code: code.into(), description: Some(text) }),
                None => break None,
            },
            _ = pings.tick() => timeout(PATIENCE, session.ping(b"")).await,
        };
        if !matches!(sent, Ok(Ok(()))) {
            return tracing::debug!("dropped a subscriber that stopped reading");
        }
    };
    drop(timeout(PATIENCE, session.close(reason)).await);
}

#[derive(Clone)]
struct Connection {
    gate: Gate,
    allowance: Arc<Allowance>,
    slots: Arc<Semaphore>,
}

impl Connection {
    /// What an operation holds while it runs.
    fn admit(&self) -> Result<[Slot; 2], ApiError> {
        let too_many = |_| {
            ApiError::new(
                "too_large",
                format_args!("a connection has at most {MAX_SUBSCRIPTIONS} operations at once"),
            )
        };
        self.allowance.admit()?;
        Ok([self.slots.clone().try_acquire_owned().map_err(too_many)?, self.allowance.open_subscription()?])
    }
}

impl Executor for Connection {
    async fn execute(&self, request: Request) -> Response {
        self.gate.execute(request.data(self.allowance.clone())).await
    }

    fn execute_stream(&self, request: Request, session: Option<Arc<Data>>) -> BoxStream<'static, Response> {
        let slots = match self.admit() {
            Ok(slots) => slots,
            Err(error) => return stream::iter([refusal(error)]).boxed(),
        };
        let mut items = self.gate.execute_stream(request.data(self.allowance.clone()), session);
        // In a task of its own. While the peer is not reading nothing polls this stream, and an item left
        // half made would keep its database connection, or the page that the replicas are waiting for.
        let (sender, mut receiver) = mpsc::channel(1);
        tokio::spawn(async move {
            let _held = slots;
            while let Ok(place) = sender.reserve().await {
                let item = tokio::select! {
                    item = items.next() => item,
                    () = sender.closed() => None,
                };
                let Some(item) = item else { break };
                place.send(item);
            }
        });
        stream::poll_fn(move |context| receiver.poll_recv(context)).boxed()
    }
}
