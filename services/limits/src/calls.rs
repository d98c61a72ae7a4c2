//! Calls in canonical bytes, as replicas and sellers answer them.

use std::sync::Arc;

use actix_web::error::ErrorInternalServerError;
use actix_web::http::StatusCode;
use actix_web::{HttpResponse, Resource, web};
use assize_client::Failure;
use assize_client::replica::Call;
use assize_court::Refusal;
use assize_wire::Wire;

use crate::{Limited, read_body};

/// A server of [`Call`]s.
pub trait Callee: 'static {
    const MAX_CALL_BYTES: usize;
    type Error;

    /// What a caller is told of an error.
    fn failure(error: Self::Error) -> (StatusCode, Failure);
}

fn failed((status, failure): (StatusCode, Failure)) -> HttpResponse {
    HttpResponse::build(status).body(failure.encode())
}

/// Words a limit for [`crate::Site::serve`].
pub fn refuse_call(limit: Limited) -> HttpResponse {
    failed((StatusCode::TOO_MANY_REQUESTS, Failure::new(Limited::CODE, limit)))
}

/// Each call runs in a task of its own, so that a caller who hangs up cannot cut a write short.
pub fn route<S, C, F>(server: &Arc<S>, answer: fn(Arc<S>, C) -> F) -> Resource
where
    S: Callee,
    C: Call + 'static,
    F: Future<Output = Result<C::Reply, S::Error>> + 'static,
{
    let server = server.clone();
    web::resource(C::PATH).post(move |body: web::Payload| {
        let server = server.clone();
        async move {
            let Some(body) = read_body(body, S::MAX_CALL_BYTES).await? else {
                let refusal = Refusal::TooLarge("bytes in a request", S::MAX_CALL_BYTES);
                return Ok(failed((StatusCode::PAYLOAD_TOO_LARGE, refusal.into())));
            };
            let call = match C::decode(&body) {
                Ok(call) => call,
                Err(error) => return Ok(failed((StatusCode::BAD_REQUEST, Refusal::Malformed(error).into()))),
            };
            let answering = actix_web::rt::spawn(async move {
                answer(server, call).await.map(|reply| reply.encode()).map_err(S::failure)
            });
            let answered = answering.await.map_err(ErrorInternalServerError)?;
            actix_web::Result::<_>::Ok(answered.map_or_else(failed, |reply| HttpResponse::Ok().body(reply)))
        }
    })
}
