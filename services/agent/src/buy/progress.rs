//! The job that takes an order through payment to its delivery or refund.

use assize_client::{Failure, now};
use assize_protocol::payment::Rail;
use assize_protocol::purchase::{Acknowledgement, Delivered, Purchase, ServiceRequest, content_digest};
use assize_protocol::{Seconds, Timestamp};
use assize_rails::{Order, Payment, RefundDue};
use assize_wire::{Bytes, Hash, Signed, Wire};

use super::{ORDERED, Ordered, endpoint_of};
use crate::jobs::Job;
use crate::peer::{MAX_DELIVERY_BYTES, Outcome, Progress, Submit};
use crate::purse::Transferred;
use crate::store::{Step, subject_of};
use crate::{Agent, Error, Result};

/// A handshake says little about a seller's standing after this long, so no payment is signed later.
const OFFER_LIFETIME: Seconds = 300;
/// How long after the deadline the seller is still asked for a delivery or a refund.
const PATIENCE: Seconds = 7 * 86_400;

const REQUESTED: Step<Requested> = Step::named("requested");
const ACKNOWLEDGED: Step<Signed<Acknowledgement>> = Step::named("acknowledged");
const ADMITTED: Step<Bytes> = Step::named("admitted");
const ENDED: Step<Ending> = Step::named("ended");
/// From a refund's identity to the purchase that it undid.
const REFUND_USED: Step<Hash> = Step::named("refund_used");

#[derive(Wire)]
pub struct Requested {
    pub request: Signed<ServiceRequest>,
    paid_in_block: u64,
    paid_at: Timestamp,
}

#[derive(Wire)]
pub enum Ending {
    Delivered(Box<Delivered>),
    Refunded { refund: Box<Payment>, reason: Option<Failure> },
    Unpaid(Failure),
    Undelivered(Failure),
}

/// Every stored step of a purchase.
pub struct Bought {
    pub ordered: Ordered,
    pub requested: Option<Requested>,
    pub acknowledgement: Option<Signed<Acknowledgement>>,
    pub admission: Option<Bytes>,
    pub ending: Option<Ending>,
}

impl Bought {
    /// What a report would show. There is none before the payment is confirmed.
    pub fn evidence(&self) -> Option<Purchase> {
        Some(Purchase {
            offer: self.ordered.offer.clone(),
            request: self.requested.as_ref()?.request.clone(),
            acknowledgement: self.acknowledgement.clone(),
            delivered: match &self.ending {
                Some(Ending::Delivered(delivered)) => Some(Delivered::clone(delivered)),
                _ => None,
            },
        })
    }

    pub fn deadline(&self) -> Option<Timestamp> {
        Some(self.evidence()?.deadline(self.requested.as_ref()?.paid_at))
    }
}

impl Agent {
    pub(crate) async fn bought(&self, id: Hash) -> Result<Bought> {
        // Latest step first, so that no step is seen without those before it.
        Ok(Bought {
            ending: ENDED.get(&self.pool, id).await?,
            admission: ADMITTED.get(&self.pool, id).await?,
            acknowledgement: ACKNOWLEDGED.get(&self.pool, id).await?,
            requested: REQUESTED.get(&self.pool, id).await?,
            ordered: ORDERED.get(&self.pool, id).await?.ok_or_else(|| Error::unknown("purchase"))?,
        })
    }

    pub(crate) async fn advance_purchase(&self, id: Hash) -> Result<()> {
        loop {
            let bought = self.bought(id).await?;
            if bought.ending.is_some() {
                return Ok(());
            }
            let Some((purchase, requested)) = bought.evidence().zip(bought.requested.as_ref()) else {
                self.pay(id, bought.ordered).await?;
                continue;
            };
            let gives_up_at = purchase.deadline(requested.paid_at).saturating_add(PATIENCE);
            let ending = match self.collect(purchase, requested.paid_in_block, bought.ordered.is_gated).await
            {
                Err(error) if now() > gives_up_at => Ending::Undelivered(error.failure),
                collected => collected?,
            };
            return ENDED.put(&self.pool, id, &ending).await.map(drop);
        }
    }

    /// The request is signed only once the payment is confirmed. So it never names a transfer that a
    /// reorg has undone, and the seller's time to deliver does not run while both wait for the chain.
    async fn pay(&self, id: Hash, Ordered { wish, offer, .. }: Ordered) -> Result<()> {
        let (quote, purse) = (offer.quote.body(), self.purses.on(&wish.rail)?);
        let order =
            Order { rail: quote.rail, recipient: quote.recipient.clone(), amount: quote.price, purchase: id };
        let sign_by = offer.handshake.challenge.body().time + OFFER_LIFETIME;
        let (payment, paid) = match purse.transfer(&self.pool, Job::Buy(id), &order, Some(sign_by)).await? {
            Transferred::Confirmed(payment, paid) => (payment, paid),
            Transferred::Never(reason) => {
                return ENDED.put(&self.pool, id, &Ending::Unpaid(reason)).await.map(drop);
            }
        };
        let request = self.key.sign(ServiceRequest {
            network: offer.network(),
            quote: offer.quote.digest(),
            payment: payment.commitment,
            payer_proof: payment.proof,
            refund_address: (quote.rail == Rail::Monero).then(|| purse.wallet.address()),
            content: wish.content,
            time: now(),
        });
        REQUESTED
            .put(&self.pool, id, &Requested { request, paid_in_block: paid.block, paid_at: paid.time })
            .await
            .map(drop)
    }

    /// Sends the request, keeps what is new in the reply, and fails unless that ends the purchase.
    async fn collect(&self, mut purchase: Purchase, paid_in_block: u64, is_gated: bool) -> Result<Ending> {
        let (buyer, id) = (self.buyer()?, purchase.offer.purchase_digest());
        let presented = match is_gated && purchase.acknowledgement.is_none() {
            true => buyer
                .present(&purchase.offer, content_digest(&purchase.request.body().content))
                .await
                .map(Some),
            false => Ok(None),
        };
        // Without a proof the request is still worth sending: past its deadline, it gets the refund.
        let presentation = presented.clone().unwrap_or_default();
        let submit =
            Submit { offer: purchase.offer.clone(), request: purchase.request.clone(), presentation };
        let reply =
            buyer.endpoints.call(endpoint_of(&purchase.offer.handshake.registration.entry)?, &submit).await;
        let Progress { acknowledgement, admission, outcome, refund } =
            reply.map_err(|error| presented.err().unwrap_or(error))?;

        if let Some(admission) = admission {
            ADMITTED.put(&self.pool, id, &admission).await?;
        }
        purchase.acknowledgement = acknowledgement;
        purchase.check_acknowledgement()?;
        if let Some(acknowledgement) = &purchase.acknowledgement {
            ACKNOWLEDGED.put(&self.pool, id, acknowledgement).await?;
        }
        let reason = match outcome {
            Some(Outcome::Delivered(delivered)) if delivered.content.len() > MAX_DELIVERY_BYTES => {
                return Err(Error::too_large("the delivery", MAX_DELIVERY_BYTES));
            }
            Some(Outcome::Delivered(delivered)) => {
                purchase.delivered = Some(Delivered::clone(&delivered));
                purchase.check_delivery()?;
                return Ok(Ending::Delivered(delivered));
            }
            Some(Outcome::Failed(reason)) => Some(reason),
            None => None,
        };
        let Some(refund) = refund else {
            return Err(match reason {
                Some(reason) => Error::later("refund_promised", format_args!("the seller says: {reason}")),
                None => Error::later("in_progress", "the seller is working on the request"),
            });
        };
        self.check_refund(&purchase, paid_in_block, &refund).await?;
        Ok(Ending::Refunded { refund: Box::new(refund), reason })
    }

    async fn check_refund(&self, purchase: &Purchase, paid_in_block: u64, refund: &Payment) -> Result<()> {
        let (id, payment) = (purchase.offer.purchase_digest(), &purchase.request.body().payment);
        let purse = self.purses.on(&payment.rail)?;
        purse
            .check_refund(
                refund,
                RefundDue { payment, purchase: &id, paid_in_block, to: &purse.wallet.address() },
            )
            .await?;
        if REFUND_USED.settle(&self.pool, subject_of(&refund.commitment.identity()), id).await? != id {
            return Err(Error::refused(
                "refund_replay",
                "the seller showed this transfer as the refund of another purchase",
            ));
        }
        Ok(())
    }
}
