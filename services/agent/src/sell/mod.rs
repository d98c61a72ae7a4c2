//! Selling: quotes, and the one decision that is made for each payment.

pub mod cases;
pub mod gate;
pub mod http;
mod policy;
pub mod serving;
mod status;

use std::collections::BTreeMap;
use std::sync::Arc;

use assize_client::{Failure, now};
use assize_exhibits::Currency;
use assize_protocol::handshake::respond;
use assize_protocol::payment::Address;
use assize_protocol::purchase::{Acknowledgement, Offer, Purchase, Quote};
use assize_protocol::{Amount, Seconds, Timestamp};
use assize_wire::{Hash, Keypair, Text, Wire};

use self::gate::{Admission, Gate};
use crate::jobs::Job;
use crate::peer::{AskQuote, HOLD, MAX_REQUEST_BYTES, Progress, Quoted, Submit, direct_client};
use crate::purse::Purses;
use crate::settings::{ServiceSettings, check_http};
use crate::store::{Step, subject_of};
use crate::{Agent, Error, Result, SellSettings};

/// Its subject is the payment's identity, so recording a sale is what marks the payment as used.
pub const SOLD: Step<Sale> = Step::named("sold");

#[derive(Wire)]
pub struct Sale {
    /// With its acknowledgement, unless it was declined.
    pub purchase: Purchase,
    pub refund_to: Address,
    pub deadline: Timestamp,
    pub declined: Option<Failure>,
    pub admission: Option<Admission>,
}

pub fn sale_id(purchase: &Purchase) -> Hash {
    subject_of(&purchase.request.body().payment.identity())
}

pub struct Seller {
    quote_lifetime: Seconds,
    services: BTreeMap<Text, Service>,
    http: reqwest::Client,
    pub gate: Option<Gate>,
}

struct Service {
    settings: ServiceSettings,
    prices: BTreeMap<Currency, Amount>,
}

impl Service {
    fn new(settings: ServiceSettings, purses: &Purses) -> Result<Self> {
        let fault =
            |fault: &str| Error::settings(format_args!("the service {:?}: {fault}", &*settings.capability));
        check_http("a service's url", &settings.url)?;
        let price = |(currency, tokens): (&Currency, &String)| {
            purses
                .named(*currency, None)
                .map_err(|_| fault(&format!("[rails] has no node for {}", currency.ticker())))?;
            match currency.parse(tokens).map_err(|error| fault(&error.to_string()))? {
                Amount::ZERO => Err(fault("a price must be above zero")),
                price => Ok((*currency, price)),
            }
        };
        let prices: BTreeMap<_, _> = settings.prices.iter().map(price).collect::<Result<_>>()?;
        if prices.is_empty() { Err(fault("it has no price")) } else { Ok(Self { settings, prices }) }
    }
}

impl Seller {
    pub fn new(settings: SellSettings, key: &Keypair, purses: &Purses) -> Result<Self> {
        let mut services = BTreeMap::new();
        for service in settings.services {
            if let Some(twin) = services.insert(service.capability.clone(), Service::new(service, purses)?) {
                return Err(Error::settings(format_args!(
                    "the service {:?} is listed twice",
                    &*twin.settings.capability
                )));
            }
        }
        // A kept connection that the other end has closed would look like a call that may have run.
        let http = direct_client().pool_max_idle_per_host(0).build().map_err(Error::settings)?;
        let gate = settings.gate.map(|gate| Gate::new(gate, key, http.clone())).transpose()?;
        Ok(Self { quote_lifetime: settings.quote_lifetime.get().into(), services, http, gate })
    }

    fn service(&self, capability: &Text) -> Result<&Service> {
        self.services
            .get(capability)
            .ok_or_else(|| Error::refused("unknown_capability", "this agent does not sell that"))
    }

    /// Whether a confirmed payment should be served. If not, it is refunded.
    fn check_servable(&self, offer: &Offer, paid_at: Timestamp, deadline: Timestamp) -> Result<()> {
        let challenge = offer.handshake.challenge.body();
        self.service(&challenge.capability)?;
        if paid_at > challenge.time.saturating_add(self.quote_lifetime) {
            return Err(Error::refused("quote_expired", "the payment came too long after the quote"));
        }
        // To acknowledge it now would be to sign the evidence of a missed deadline.
        if now() >= deadline {
            return Err(Error::refused(
                "deadline_passed",
                "the request could not be accepted before its deadline",
            ));
        }
        Ok(())
    }
}

impl Agent {
    /// Stores nothing: the session's key follows from the challenge, and its signature vouches for the quote.
    fn quote(&self, AskQuote { challenge, rail }: AskQuote) -> Result<Quoted> {
        let (seller, network) = (self.seller()?, self.client.network());
        let (response, session) = respond(&self.seed, network, &challenge, now())
            .map_err(|error| Error::refused("bad_challenge", error))?;
        let (service, purse) = (seller.service(&challenge.body().capability)?, self.purses.on(&rail)?);
        let price = service.prices.get(&Currency::of(&rail));
        let quote = session.sign(Quote {
            network,
            transcript: challenge.body().transcript(),
            terms: service.settings.terms.clone(),
            price: *price
                .ok_or_else(|| Error::refused("unknown_rail", "this service has no price on that rail"))?,
            rail,
            recipient: purse.wallet.address(),
            deliver_within: service.settings.deliver_within.get().into(),
        });
        Ok(Quoted { response, quote, is_gated: seller.gate.is_some() })
    }

    /// The key of the offer's session, if this agent made the offer.
    fn session_of(&self, offer: &Offer) -> Result<Keypair> {
        let handshake = &offer.handshake;
        let session = self.seed.session(&handshake.challenge.body().transcript().0);
        let is_ours = offer.network() == self.client.network()
            && (handshake.agent(), handshake.session()) == (self.key.public(), session.public())
            && handshake.response.authorization.is_by(&self.key.public());
        if !is_ours {
            return Err(Error::refused("foreign_offer", "this agent did not make that offer"));
        }
        offer.check_quote()?;
        Ok(session)
    }

    async fn take_request(
        self: &Arc<Self>,
        Submit { offer, request, presentation }: Submit,
    ) -> Result<Progress> {
        let purchase = Purchase { offer, request, acknowledgement: None, delivered: None };
        let session = self.session_of(&purchase.offer)?;
        purchase.check_request()?;
        let (id, request) = (sale_id(&purchase), purchase.request.digest());
        if SOLD.get(&self.pool, id).await?.is_none() {
            if purchase.request.body().content.len() > MAX_REQUEST_BYTES {
                return Err(Error::too_large("the request", MAX_REQUEST_BYTES));
            }
            self.jobs.check_room()?;
            let (mut sale, paid_at) = self.confirm_sale(purchase).await?;
            let seller = self.seller()?;
            sale.declined = seller
                .check_servable(&sale.purchase.offer, paid_at, sale.deadline)
                .err()
                .map(|error| error.failure);
            if sale.declined.is_none() {
                if let Some(gate) = &seller.gate {
                    sale.admission = Some(gate.admit_purchase(self, &sale.purchase, presentation).await?);
                }
                let time = sale.admission.as_ref().map_or_else(now, |admission| admission.time);
                sale.purchase.acknowledgement =
                    Some(session.sign(Acknowledgement { network: self.client.network(), request, time }));
            }
            self.record_sale(&sale).await?;
        }

        if self.sold(id).await?.sale.purchase.request.digest() != request {
            return Err(Error::refused("payment_replay", "this payment was used for another request"));
        }
        self.start(Job::Serve(id));
        self.jobs.wait(Job::Serve(id), HOLD).await;
        let serving::Sold { sale, outcome, refund } = self.sold(id).await?;
        let admission = sale.admission.map(|admission| admission.exhibit);
        Ok(Progress { acknowledgement: sale.purchase.acknowledgement, admission, outcome, refund })
    }

    /// A sale that is neither acknowledged nor declined yet, and the time of its payment.
    async fn confirm_sale(&self, purchase: Purchase) -> Result<(Sale, Timestamp)> {
        let request = purchase.request.body();
        let purse = self.purses.on(&request.payment.rail)?;
        let unpayable =
            || Error::refused("bad_refund_address", "nothing can be paid to the request's refund address");
        if request
            .refund_address
            .as_ref()
            .is_some_and(|address| !purse.rails.is_payable(&purse.rail, address))
        {
            return Err(unpayable());
        }
        let paid = purse.check_income(&purchase).await?;
        let refund_to = request.refund_address.clone().or(paid.payer).ok_or_else(unpayable)?;
        Ok((
            Sale {
                deadline: purchase.deadline(paid.time),
                purchase,
                refund_to,
                declined: None,
                admission: None,
            },
            paid.time,
        ))
    }

    /// Does nothing if the payment has a sale already.
    async fn record_sale(&self, sale: &Sale) -> Result<()> {
        let (id, mut transaction) = (sale_id(&sale.purchase), self.pool.begin().await?);
        if SOLD.put(&mut transaction, id, sale).await? {
            Job::Serve(id).enqueue(&mut transaction).await?;
        }
        Ok(transaction.commit().await?)
    }
}
