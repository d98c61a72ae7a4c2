//! Buying: everything up to the decision to pay.

pub mod endpoint;
mod holder;
pub mod mandate;
pub mod progress;
pub mod report;

use std::sync::Arc;

use actix_web::http::StatusCode;
use assize_exhibits::Currency;
use assize_protocol::Amount;
use assize_protocol::handshake::{HandshakeError, Session};
use assize_protocol::payment::Rail;
use assize_protocol::purchase::{Offer, content_digest};
use assize_protocol::snapshot::AgentEntry;
use assize_protocol::standing::Standing;
use assize_wire::{Bytes, Hash, Keypair, PublicKey, Text, Wire};

use self::{endpoint::Endpoints, holder::Holder, mandate::Mandate};
use crate::jobs::Job;
use crate::peer::{AskQuote, MAX_REQUEST_BYTES, Quoted, TryGate};
use crate::store::{Step, subject_of};
use crate::{Agent, BuySettings, Error, Result};

/// From an idempotency key to its purchase.
const KEY: Step<Hash> = Step::named("idempotency_key");
const SESSION: Step<()> = Step::named("session");
pub const ORDERED: Step<Ordered> = Step::named("ordered");

pub struct Buyer {
    lowest_standing: Standing,
    max_operator_revocations: u32,
    endpoints: Endpoints,
    holder: Option<Holder>,
    pub mandate: Option<Mandate>,
}

/// What the agent's code asked for.
#[derive(Clone, PartialEq, Eq, Wire)]
pub struct Wish {
    pub seller: PublicKey,
    pub capability: Text,
    pub rail: Rail,
    pub max_price: Amount,
    pub content: Bytes,
}

/// A purchase that has passed every policy, and will be paid.
#[derive(Wire)]
pub struct Ordered {
    pub wish: Wish,
    pub offer: Offer,
    pub is_gated: bool,
}

fn endpoint_of(entry: &AgentEntry) -> Result<&str> {
    Some(&*entry.endpoint)
        .filter(|endpoint| !endpoint.is_empty())
        .ok_or_else(|| Error::refused("no_endpoint", "the seller has registered no endpoint"))
}

impl Buyer {
    pub fn new(settings: BuySettings, key: &Keypair) -> Result<Self> {
        Ok(Self {
            lowest_standing: settings.lowest_standing,
            max_operator_revocations: settings.max_operator_revocations,
            endpoints: Endpoints::new(settings.allow_private_endpoints)?,
            holder: settings.trace.map(Holder::new).transpose()?,
            mandate: settings.mandate.map(|settings| Mandate::new(settings, key)).transpose()?,
        })
    }

    fn check_record(&self, session: &Session) -> Result<()> {
        if session.standing > self.lowest_standing {
            let standing = serde_json::json!(session.standing);
            return Err(Error::refused(
                "standing_too_low",
                format_args!("the seller's standing is {standing}"),
            ));
        }
        if session.operator_revocation_count > self.max_operator_revocations {
            let count =
                format!("the seller's operator has had {} agents revoked", session.operator_revocation_count);
            return Err(Error::refused("operator_revocations", count));
        }
        Ok(())
    }
}

impl Wish {
    fn check_price(&self, price: Amount) -> Result<()> {
        let currency = Currency::of(&self.rail);
        if price > self.max_price {
            let asked = format!("the seller asks {} {}", currency.tokens(price), currency.ticker());
            return Err(Error::refused("price_too_high", asked));
        }
        Ok(())
    }
}

impl Agent {
    /// Shakes hands and gets a quote. Also gives whether the seller has a gate.
    pub(crate) async fn negotiate(
        &self,
        seller: PublicKey,
        capability: &str,
        rail: Rail,
    ) -> Result<(Offer, Session, bool)> {
        match self.negotiate_once(seller, capability, rail).await {
            // Two epochs can begin between a challenge and its answer only where they last seconds.
            Err(error) if error.code() == HandshakeError::EpochOver.code() => {
                self.negotiate_once(seller, capability, rail).await
            }
            negotiated => negotiated,
        }
    }

    async fn negotiate_once(
        &self,
        seller: PublicKey,
        capability: &str,
        rail: Rail,
    ) -> Result<(Offer, Session, bool)> {
        let endpoints = &self.buyer()?.endpoints;
        let challenge = self.client.challenge(&self.key, seller, capability).await?;
        let ask = AskQuote { challenge: challenge.signed.clone(), rail };
        let Quoted { response, quote, is_gated } =
            endpoints.call(endpoint_of(&challenge.registration.entry)?, &ask).await?;

        let (handshake, unrecorded) = self.client.verify_response(challenge, response).await?;
        let first_time = SESSION.put(&self.pool, unrecorded.replay_key(), &()).await?;
        let session = unrecorded.recorded(first_time)?;

        let offer = Offer { handshake, quote };
        offer.check_quote()?;
        let quote = offer.quote.body();
        if quote.rail != rail || !self.purses.on(&rail)?.rails.is_payable(&rail, &quote.recipient) {
            return Err(Error::refused(
                "bad_quote",
                "the quote cannot be paid on the rail that was asked for",
            ));
        }
        Ok((offer, session, is_gated))
    }

    /// Starts the purchase that `key` names, unless it exists, and gives its id.
    pub(crate) async fn order(self: &Arc<Self>, key: &[u8], wish: Wish) -> Result<Hash> {
        if wish.content.len() > MAX_REQUEST_BYTES {
            return Err(Error::too_large("the request", MAX_REQUEST_BYTES));
        }
        let key = subject_of(key);
        let placed = match KEY.get(&self.pool, key).await? {
            Some(_) => Ok(()),
            None => self.place(key, &wish).await,
        };
        // A twin of this call may have placed the order meanwhile, and then a refusal would be a lie.
        let Some(id) = KEY.get(&self.pool, key).await? else {
            return Err(placed.err().unwrap_or_else(|| Error::internal("an order is gone")));
        };
        if ORDERED.get(&self.pool, id).await?.is_none_or(|ordered| ordered.wish != wish) {
            return Err(Error::new(
                StatusCode::CONFLICT,
                "key_reused",
                "this idempotency key names another purchase",
            ));
        }
        self.start(Job::Buy(id));
        Ok(id)
    }

    async fn place(&self, key: Hash, wish: &Wish) -> Result<()> {
        let buyer = self.buyer()?;
        self.jobs.check_room()?;
        let (offer, session, is_gated) = self.negotiate(wish.seller, &wish.capability, wish.rail).await?;
        buyer.check_record(&session)?;
        wish.check_price(offer.quote.body().price)?;
        if is_gated {
            let content = content_digest(&wish.content);
            let trial = TryGate {
                presentation: buyer.present(&offer, content).await?,
                offer: offer.clone(),
                content,
            };
            buyer.endpoints.call(endpoint_of(&offer.handshake.registration.entry)?, &trial).await?;
        }

        let (id, mut transaction) = (offer.purchase_digest(), self.pool.begin().await?);
        if !KEY.put(&mut transaction, key, &id).await? {
            return Ok(());
        }
        if let Some(mandate) = &buyer.mandate
            && let Some(denial) = mandate.decide(&mut transaction, &offer).await?
        {
            KEY.withdraw(&mut transaction, key).await?;
            transaction.commit().await?;
            let refusal = Error::refused(&format!("mandate_denies_{}", denial.check), denial.detail);
            return Err(Error { purchase: Some(id), ..refusal });
        }
        ORDERED.put(&mut transaction, id, &Ordered { wish: wish.clone(), offer, is_gated }).await?;
        Job::Buy(id).enqueue(&mut transaction).await?;
        Ok(transaction.commit().await?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_clean_record_passes_unless_the_operator_says_otherwise() {
        let key = Keypair::from_secret(&[1; 32]);
        let code = |settings, standing, operator_revocation_count| {
            let session =
                Session { agent: key.public(), key: key.public(), standing, operator_revocation_count };
            let checked = Buyer::new(settings, &key).unwrap().check_record(&session);
            checked.map_or_else(|error| error.code().to_owned(), |()| "passed".into())
        };
        let lenient = || BuySettings {
            lowest_standing: Standing::Warned,
            max_operator_revocations: 2,
            ..Default::default()
        };
        assert_eq!(code(BuySettings::default(), Standing::Good, 0), "passed");
        assert_eq!(code(BuySettings::default(), Standing::Warned, 0), "standing_too_low");
        assert_eq!(code(BuySettings::default(), Standing::Good, 1), "operator_revocations");
        assert_eq!(code(lenient(), Standing::Warned, 2), "passed");
        assert_eq!(code(lenient(), Standing::Delisted, 0), "standing_too_low");
        assert_eq!(code(lenient(), Standing::Good, 3), "operator_revocations");
    }
}
