//! The local API's calls for a buyer.

use actix_web::{HttpRequest, HttpResponse, web};
use assize_client::now;
use assize_court::case::Category;
use assize_court::evidence::{Exhibit, Statement};
use assize_court::findings::Status;
use assize_exhibits::{Currency, kya, record, trace};
use assize_wire::{Bytes, Hash, PublicKey, Text, Wire};
use serde::Deserialize;
use serde_json::json;

use super::*;
use crate::buy::mandate::export_pack;
use crate::buy::progress::Ending;
use crate::buy::{ORDERED, Wish};
use crate::jobs::Job;
use crate::store::Cursor;

const MAX_KEY_BYTES: usize = 255;

pub fn routes(routes: &mut web::ServiceConfig) {
    routes
        .route("/v1/quotes", web::post().to(quote))
        .route("/v1/purchases", web::post().to(buy))
        .route("/v1/purchases", web::get().to(list))
        .route("/v1/purchases/{id}", web::get().to(show))
        .route("/v1/purchases/{id}/evidence", web::get().to(evidence))
        .route("/v1/purchases/{id}/kya", web::get().to(pack))
        .route("/v1/purchases/{id}/trace", web::get().to(admission))
        .route("/v1/purchases/{id}/dry-run", web::post().to(dry_run))
        .route("/v1/purchases/{id}/report", web::post().to(report));
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Enquiry {
    agent: PublicKey,
    capability: Text,
    rail: Currency,
    chain_id: Option<u64>,
}

async fn quote(agent: Shared, payload: web::Payload) -> Reply {
    let enquiry: Enquiry = body(payload).await?;
    let rail = agent.purses.named(enquiry.rail, enquiry.chain_id)?.rail;
    let (offer, session, is_gated) = agent.negotiate(enquiry.agent, &enquiry.capability, rail).await?;
    let mut shown = offer_json(&offer);
    shown["standing"] = json!(session.standing);
    shown["operator_revocation_count"] = session.operator_revocation_count.into();
    shown["gated"] = is_gated.into();
    ok(shown)
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Order {
    agent: PublicKey,
    capability: Text,
    rail: Currency,
    chain_id: Option<u64>,
    max_price: String,
    request: Option<String>,
    request_base64: Option<String>,
}

async fn buy(agent: Shared, request: HttpRequest, wait: web::Query<Wait>, payload: web::Payload) -> Reply {
    let key = request.headers().get("Idempotency-Key").filter(|key| (1..=MAX_KEY_BYTES).contains(&key.len()));
    let key =
        key.ok_or_else(|| Error::malformed("a purchase needs an Idempotency-Key header of 1 to 255 bytes"))?;
    let order: Order = body(payload).await?;
    let wish = Wish {
        seller: order.agent,
        capability: order.capability,
        rail: agent.purses.named(order.rail, order.chain_id)?.rail,
        max_price: order
            .rail
            .parse(&order.max_price)
            .map_err(|error| Error::malformed(format_args!("max_price: {error}")))?,
        content: match (order.request, order.request_base64) {
            (Some(text), None) => Bytes(text.into()),
            (None, Some(encoded)) => from_base64("request_base64", &encoded)?,
            _ => return Err(Error::malformed("give either request or request_base64")),
        },
    };
    let id = agent.order(key.as_bytes(), wish).await?;
    show(agent, id.into(), wait).await
}

async fn list(agent: Shared, cursor: web::Query<Cursor>) -> Reply {
    page_of_ids(ORDERED.list(&agent.pool, *cursor).await?)
}

async fn show(agent: Shared, id: web::Path<Hash>, wait: web::Query<Wait>) -> Reply {
    let job = Job::Buy(*id);
    if agent.bought(*id).await?.ending.is_none() {
        agent.start(job);
        agent.jobs.wait(job, wait.patience()).await;
    }
    let bought = agent.bought(*id).await?;
    let (mut shown, deadline) = (offer_json(&bought.ordered.offer), bought.deadline());
    let (state, reason) = match &bought.ending {
        Some(Ending::Delivered(delivered)) => {
            show_content(&mut shown, "content", &delivered.content);
            ("delivered", None)
        }
        Some(Ending::Refunded { refund, reason }) => {
            shown["refund_tx"] = json!(refund.commitment.reference.tx());
            ("refunded", reason.clone())
        }
        Some(Ending::Unpaid(reason)) => ("unpaid", Some(reason.clone())),
        Some(Ending::Undelivered(reason)) => ("undelivered", Some(reason.clone())),
        None => {
            let state =
                deadline.map_or("paying", |deadline| if now() < deadline { "paid" } else { "overdue" });
            (state, agent.jobs.obstacle(job))
        }
    };
    shown["id"] = json!(*id);
    shown["state"] = state.into();
    shown["reason"] = reason.as_ref().map(failure_json).into();
    shown["deadline"] = deadline.into();
    shown["acknowledged"] = bought.acknowledgement.is_some().into();
    shown["payment_tx"] =
        json!(bought.requested.map(|requested| requested.request.body().payment.reference.tx()));
    progress(bought.ending.is_some(), shown)
}

async fn evidence(agent: Shared, id: web::Path<Hash>) -> Reply {
    let purchase = agent.bought(*id).await?.evidence().ok_or_else(|| Error::unknown("paid purchase"))?;
    Ok(HttpResponse::Ok().content_type(record::MEDIA_TYPE).body(purchase.encode()))
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Kept {
    Kya,
    Trace,
}

impl Kept {
    async fn exhibit(self, agent: &Agent, id: Hash) -> Result<Exhibit> {
        let (name, media_type, content) = match self {
            Self::Kya => (
                "pack.json",
                kya::MEDIA_TYPE,
                Bytes(assize_json::canonical(&export_pack(&agent.pool, id).await?)),
            ),
            Self::Trace => {
                let admission = agent.bought(id).await?.admission;
                (
                    "trace.json",
                    trace::MEDIA_TYPE,
                    admission.ok_or_else(|| Error::unknown("admission by a gate"))?,
                )
            }
        };
        Ok(Exhibit { name: name.into(), media_type: media_type.into(), content })
    }

    async fn reply(self, agent: &Agent, id: Hash) -> Reply {
        let exhibit = self.exhibit(agent, id).await?;
        Ok(HttpResponse::Ok().content_type(&*exhibit.media_type).body(exhibit.content.0))
    }
}

async fn pack(agent: Shared, id: web::Path<Hash>) -> Reply {
    Kept::Kya.reply(&agent, *id).await
}

async fn admission(agent: Shared, id: web::Path<Hash>) -> Reply {
    Kept::Trace.reply(&agent, *id).await
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Complaint {
    category: Category,
    text: Text,
    #[serde(default)]
    exhibits: Vec<Attachment>,
    #[serde(default)]
    attach: Vec<Kept>,
}

async fn complaint(agent: &Agent, id: Hash, payload: web::Payload) -> Result<(Category, Statement)> {
    let Complaint { category, text, exhibits, mut attach } = body(payload).await?;
    let mut statement = statement(text, exhibits)?;
    attach.sort_by_key(|kept| *kept as u8);
    attach.dedup_by_key(|kept| *kept as u8);
    for kept in attach {
        statement.exhibits.push(kept.exhibit(agent, id).await?);
    }
    Ok((category, statement))
}

async fn dry_run(agent: Shared, id: web::Path<Hash>, payload: web::Payload) -> Reply {
    let (category, statement) = complaint(&agent, *id, payload).await?;
    let (findings, bond) = agent.dry_run(*id, category, statement).await?;
    ok(json!({
        "admissible": findings.iter().all(|finding| finding.status == Status::Passed),
        "findings": findings,
        "bond": bond.to_tokens(agent.client.genesis().charter.vault.decimals),
    }))
}

async fn report(agent: Shared, id: web::Path<Hash>, payload: web::Payload) -> Reply {
    let (category, statement) = complaint(&agent, *id, payload).await?;
    ok(json!({ "case": agent.report(*id, category, statement).await? }))
}
