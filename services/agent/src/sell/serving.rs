//! The jobs that take a sale to its delivery, or to its refund.

use std::sync::Arc;
use std::time::Duration;

use assize_client::{Failure, now};
use assize_protocol::Timestamp;
use assize_protocol::purchase::{Delivered, Purchase, ServiceDelivery, content_digest};
use assize_rails::{Order, Payment};
use assize_wire::{Bytes, Hash};

use super::{SOLD, Sale, Service};
use crate::jobs::Job;
use crate::peer::{MAX_DELIVERY_BYTES, Outcome, read_body};
use crate::purse::Transferred;
use crate::store::Step;
use crate::{Agent, Error, Result};

const RECONNECT_AFTER: Duration = Duration::from_millis(250);
const AGENTS_CODE: &str = "the agent's code";

/// Whoever records it may call the agent's code.
const FORWARDED: Step<()> = Step::named("forwarded");
const CONCLUDED: Step<Outcome> = Step::named("concluded");
const REFUNDED: Step<Payment> = Step::named("refunded");

/// Every stored step of a sale.
pub struct Sold {
    pub sale: Sale,
    pub outcome: Option<Outcome>,
    pub refund: Option<Payment>,
}

impl Sold {
    pub fn evidence(&self) -> Purchase {
        let delivered = match &self.outcome {
            Some(Outcome::Delivered(delivered)) => Some(Delivered::clone(delivered)),
            _ => None,
        };
        Purchase { delivered, ..self.sale.purchase.clone() }
    }
}

impl Sale {
    /// A buyer can date its request ahead, and must not keep a job running by that.
    fn gives_up_at(&self) -> Timestamp {
        let accepted = self.purchase.acknowledgement.as_ref().map_or(0, |signed| signed.body().time);
        self.deadline.min(accepted.saturating_add(self.purchase.offer.quote.body().deliver_within))
    }
}

impl Agent {
    pub(crate) async fn sold(&self, id: Hash) -> Result<Sold> {
        Ok(Sold {
            refund: REFUNDED.get(&self.pool, id).await?,
            outcome: CONCLUDED.get(&self.pool, id).await?,
            sale: SOLD.get(&self.pool, id).await?.ok_or_else(|| Error::unknown("sale"))?,
        })
    }

    pub(crate) async fn serve_sale(self: &Arc<Self>, id: Hash) -> Result<()> {
        let Sold { sale, outcome, refund } = self.sold(id).await?;
        let outcome = match outcome {
            Some(outcome) => outcome,
            None => {
                let outcome = match self.fulfil(id, &sale).await {
                    Ok(delivered) => Outcome::Delivered(Box::new(delivered)),
                    Err(error) if error.is_transient() && now() < sale.gives_up_at() => return Err(error),
                    Err(error) => Outcome::Failed(error.failure),
                };
                self.conclude(id, outcome, sale.gives_up_at()).await?
            }
        };
        if matches!(outcome, Outcome::Failed(_)) && refund.is_none() {
            self.order_refund(id).await?;
        }
        Ok(())
    }

    /// Outlasts a database outage, since the agent's code may not be asked for its answer again.
    async fn conclude(&self, id: Hash, outcome: Outcome, until: Timestamp) -> Result<Outcome> {
        loop {
            match CONCLUDED.settle(&self.pool, id, outcome.clone()).await {
                Err(_) if now() < until => tokio::time::sleep(RECONNECT_AFTER).await,
                concluded => return concluded,
            }
        }
    }

    async fn fulfil(&self, id: Hash, sale: &Sale) -> Result<Delivered> {
        if let Some(reason) = &sale.declined {
            return Err(reason.clone().into());
        }
        let (seller, purchase) = (self.seller()?, &sale.purchase);
        let service = seller.service(&purchase.offer.handshake.challenge.body().capability)?;
        // Another daemon may be waiting for the answer, so only the deadline shows that it is lost.
        let lost =
            || Error::later("answer_lost", "the agent's code was called, and its answer is not on record");
        if !service.settings.idempotent && FORWARDED.get(&self.pool, id).await?.is_some() {
            return Err(lost());
        }
        let content = loop {
            if now() >= sale.gives_up_at() {
                return Err(Error::refused(
                    "deadline_passed",
                    "the agent's code did not answer before the deadline",
                ));
            }
            if let Some((gate, admission)) = seller.gate.as_ref().zip(sale.admission.as_ref()) {
                gate.recheck(self, purchase, admission).await?;
            }
            if !FORWARDED.put(&self.pool, id, &()).await? && !service.settings.idempotent {
                return Err(lost());
            }
            match forward(&seller.http, service, id, sale).await? {
                Some(content) => break content,
                None => FORWARDED.withdraw(&self.pool, id).await?,
            }
            tokio::time::sleep(RECONNECT_AFTER).await;
        };
        let delivery = self.session_of(&purchase.offer)?.sign(ServiceDelivery {
            network: self.client.network(),
            request: purchase.request.digest(),
            content: content_digest(&content),
            time: now(),
        });
        Ok(Delivered { delivery, content })
    }

    pub(crate) async fn order_refund(self: &Arc<Self>, id: Hash) -> Result<()> {
        Job::Refund(id).enqueue(&self.pool).await?;
        self.start(Job::Refund(id));
        Ok(())
    }

    /// A sale that has not been delivered never will be.
    pub(crate) async fn refund_sale(&self, id: Hash) -> Result<Payment> {
        let Sold { sale, refund, .. } = self.sold(id).await?;
        if let Some(refund) = refund {
            return Ok(refund);
        }
        CONCLUDED
            .put(&self.pool, id, &Outcome::Failed(Failure::new("withdrawn", "the seller chose to refund")))
            .await?;
        let (offer, quote) = (&sale.purchase.offer, sale.purchase.offer.quote.body());
        let order = Order {
            rail: quote.rail,
            recipient: sale.refund_to,
            amount: quote.price,
            purchase: offer.purchase_digest(),
        };
        match self.purses.on(&quote.rail)?.transfer(&self.pool, Job::Refund(id), &order, None).await? {
            Transferred::Confirmed(refund, _) => REFUNDED.settle(&self.pool, id, refund).await,
            Transferred::Never(reason) => Err(reason.into()),
        }
    }
}

/// Gives `None` if no connection was made, so that the agent's code cannot have seen the request.
async fn forward(http: &reqwest::Client, service: &Service, id: Hash, sale: &Sale) -> Result<Option<Bytes>> {
    let offer = &sale.purchase.offer;
    let request = http
        .post(service.settings.url.clone())
        .timeout(Duration::from_secs(sale.gives_up_at().saturating_sub(now())))
        .header("Content-Type", "application/octet-stream")
        .header("Idempotency-Key", id.to_string())
        .header("Assize-Purchase", offer.purchase_digest().to_string())
        .header("Assize-Buyer", offer.handshake.counterparty().to_string())
        .body(sale.purchase.request.body().content.0.clone());
    let answer = match request.send().await {
        Err(error) if error.is_connect() => return Ok(None),
        Err(error) => Err(Error::unreachable(AGENTS_CODE, &error)),
        Ok(response) if response.status().is_success() => {
            read_body(response, AGENTS_CODE, MAX_DELIVERY_BYTES).await
        }
        Ok(response) => {
            let fault = if response.status().is_server_error() { Error::later } else { Error::refused };
            Err(fault("service_failed", format!("{AGENTS_CODE} answered with HTTP {}", response.status())))
        }
    };
    match answer {
        Ok(content) => Ok(Some(Bytes(content))),
        Err(error) if service.settings.idempotent => Err(error),
        Err(error) => Err(error.failure.into()),
    }
}
