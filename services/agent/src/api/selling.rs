//! The local API's calls for a seller.

use actix_web::web;
use assize_court::case::Phase;
use assize_court::event::NoticeKind;
use assize_protocol::CaseId;
use assize_wire::{Hash, Text};
use serde::Deserialize;
use serde_json::json;

use super::*;
use crate::jobs::Job;
use crate::peer::Outcome;
use crate::sell::{SOLD, gate, sale_id};
use crate::store::Cursor;

pub fn routes(routes: &mut web::ServiceConfig) {
    routes
        .route("/v1/sales", web::get().to(list))
        .route("/v1/sales/{id}", web::get().to(show))
        .route("/v1/sales/{id}/refund", web::post().to(refund))
        .route("/v1/cases", web::get().to(cases))
        .route("/v1/cases/{id}", web::get().to(case))
        .route("/v1/cases/{id}/answer", web::post().to(answer))
        .route("/v1/cases/{id}/refund", web::post().to(claim_refund))
        .route("/v1/receipts", web::get().to(receipts));
}

async fn list(agent: Shared, cursor: web::Query<Cursor>) -> Reply {
    page_of_ids(SOLD.list(&agent.pool, *cursor).await?)
}

async fn sale_json(agent: &Agent, id: Hash) -> Result<Value> {
    let sold = agent.sold(id).await?;
    let (state, reason) = match (&sold.outcome, &sold.refund) {
        (Some(Outcome::Failed(reason)), Some(_)) => ("refunded", Some(reason.clone())),
        (_, Some(_)) => ("refunded", None),
        (Some(Outcome::Failed(reason)), None) => {
            ("refunding", agent.jobs.obstacle(Job::Refund(id)).or(Some(reason.clone())))
        }
        (Some(Outcome::Delivered(_)), None) => ("delivered", agent.jobs.obstacle(Job::Refund(id))),
        (None, None) => ("serving", agent.jobs.obstacle(Job::Serve(id))),
    };
    let purchase = &sold.sale.purchase;
    let mut shown = offer_json(&purchase.offer);
    shown["id"] = json!(id);
    shown["purchase"] = json!(purchase.offer.purchase_digest());
    shown["state"] = state.into();
    shown["reason"] = reason.as_ref().map(failure_json).into();
    shown["payment_tx"] = json!(purchase.request.body().payment.reference.tx());
    shown["refund_tx"] = json!(sold.refund.map(|refund| refund.commitment.reference.tx()));
    Ok(shown)
}

async fn show(agent: Shared, id: web::Path<Hash>) -> Reply {
    ok(sale_json(&agent, *id).await?)
}

async fn refund(agent: Shared, id: web::Path<Hash>, wait: web::Query<Wait>) -> Reply {
    if agent.sold(*id).await?.refund.is_none() {
        agent.order_refund(*id).await?;
        agent.jobs.wait(Job::Refund(*id), wait.patience()).await;
    }
    let shown = sale_json(&agent, *id).await?;
    progress(shown["state"] == "refunded", shown)
}

/// The ids of the cases against this agent.
async fn cases(agent: Shared) -> Reply {
    let inbox = agent.client.inbox(agent.key.public(), None).await?;
    ok(inbox
        .iter()
        .filter(|item| item.notice.kind == NoticeKind::Accused)
        .map(|item| json!(item.notice.case))
        .collect())
}

async fn case(agent: Shared, id: web::Path<CaseId>) -> Reply {
    let case = agent.accusation(*id).await?;
    let mut shown = json!({
        "id": case.id, "category": case.category, "round": case.round, "phase": case.phase,
        "refundable": case.refundable, "verdict": case.verdict, "ending": case.ending,
        "reason": agent.jobs.obstacle(Job::ClaimRefund(*id)).as_ref().map(failure_json),
    });
    if case.phase != Phase::Final {
        let (purchase, statement) = agent.reported(&case).await?;
        let sale = sale_id(&purchase);
        shown["text"] = json!(statement.text);
        shown["purchase"] = json!(purchase.offer.purchase_digest());
        shown["sale"] = json!(SOLD.get(&agent.pool, sale).await?.map(|_| sale));
    }
    ok(shown)
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Answer {
    text: Text,
    #[serde(default)]
    exhibits: Vec<Attachment>,
}

async fn answer(agent: Shared, id: web::Path<CaseId>, payload: web::Payload) -> Reply {
    let Answer { text, exhibits } = body(payload).await?;
    agent.answer(*id, statement(text, exhibits)?).await?;
    ok(json!({ "case": *id }))
}

async fn claim_refund(agent: Shared, id: web::Path<CaseId>, wait: web::Query<Wait>) -> Reply {
    let job = Job::ClaimRefund(*id);
    agent.order_claim(*id).await?;
    agent.jobs.wait(job, wait.patience()).await;
    let ending = agent.accusation(*id).await?.ending;
    let reason = agent.jobs.obstacle(job).as_ref().map(failure_json);
    progress(ending.is_some(), json!({ "case": *id, "ending": ending, "reason": reason }))
}

/// `?after=POSITION`
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Page {
    #[serde(default)]
    after: i64,
}

async fn receipts(agent: Shared, page: web::Query<Page>) -> Reply {
    let rows = gate::receipts(&agent.pool, page.after).await?.into_iter();
    ok(rows
        .map(
            |(position, receipt)| json!({ "position": position, "receipt": BASE64_STANDARD.encode(receipt) }),
        )
        .collect())
}
