//! The signed steps of a purchase: quote, request, acknowledgement and delivery.
//!
//! The buyer, the provider and the court run the same checks, so a step that one party accepted
//! cannot fail later as evidence.

use assize_wire::{Bytes, Hash, Signable, Signed, Tag, Text, Wire};

use crate::handshake::Handshake;
use crate::payment::{Address, PayerProof, PaymentCommitment, Rail};
use crate::{Amount, NetworkId, Seconds, Timestamp};

/// What the provider's session promises, so that a buyer cannot invent it afterwards.
#[derive(Debug, Clone, PartialEq, Eq, Wire)]
pub struct Quote {
    pub network: NetworkId,
    pub transcript: Hash,
    pub terms: Text,
    pub price: Amount,
    pub rail: Rail,
    pub recipient: Address,
    /// Counted from the request, or from the payment if that is later.
    pub deliver_within: Seconds,
}

/// Signed by the buyer.
#[derive(Debug, Clone, PartialEq, Eq, Wire)]
pub struct ServiceRequest {
    pub network: NetworkId,
    pub quote: Hash,
    pub payment: PaymentCommitment,
    pub payer_proof: PayerProof,
    /// Monero hides the sender, so a request on that rail says where a refund goes.
    pub refund_address: Option<Address>,
    pub content: Bytes,
    pub time: Timestamp,
}

/// Signed by the session once it has verified the payment.
#[derive(Debug, Clone, PartialEq, Eq, Wire)]
pub struct Acknowledgement {
    pub network: NetworkId,
    pub request: Hash,
    pub time: Timestamp,
}

/// Signed by the session.
#[derive(Debug, Clone, PartialEq, Eq, Wire)]
pub struct ServiceDelivery {
    pub network: NetworkId,
    pub request: Hash,
    pub content: Hash,
    pub time: Timestamp,
}

impl Signable for Quote {
    const TAG: Tag = Tag::Quote;
}
impl Signable for ServiceRequest {
    const TAG: Tag = Tag::Request;
}
impl Signable for Acknowledgement {
    const TAG: Tag = Tag::Acknowledgement;
}
impl Signable for ServiceDelivery {
    const TAG: Tag = Tag::Delivery;
}

pub fn content_digest(content: &[u8]) -> Hash {
    Tag::Content.hash(content)
}

#[derive(Debug, Clone, PartialEq, Eq, Wire)]
pub struct Delivered {
    pub delivery: Signed<ServiceDelivery>,
    pub content: Bytes,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum PurchaseError {
    #[error("the quote is not signed by this handshake's session, for this handshake")]
    ForeignQuote,
    #[error("the quote's address is not one that the agent registered")]
    UnregisteredAddress,
    #[error("the quote's price is zero")]
    ZeroPrice,
    #[error("the request is not signed by the handshake's counterparty, for this quote")]
    ForeignRequest,
    #[error("the payment's rail, amount or recipient is not the quoted one")]
    PaymentDiffers,
    #[error("a request on Monero names a Monero refund address, and a request on USDC names none")]
    RefundAddress,
    #[error("the acknowledgement is not signed by this session, for this request")]
    ForeignAcknowledgement,
    #[error("the delivery is not signed by this session, for this request")]
    ForeignDelivery,
    #[error("the content is not what the delivery signs")]
    ContentDiffers,
}

fn require(holds: bool, otherwise: PurchaseError) -> Result<(), PurchaseError> {
    if holds { Ok(()) } else { Err(otherwise) }
}

/// A handshake and the quote given in it: all there is before the buyer pays.
#[derive(Debug, Clone, PartialEq, Eq, Wire)]
pub struct Offer {
    pub handshake: Handshake,
    pub quote: Signed<Quote>,
}

impl Offer {
    pub fn network(&self) -> NetworkId {
        self.handshake.challenge.body().network
    }

    /// What the proof of who paid is bound to.
    pub fn purchase_digest(&self) -> Hash {
        let (buyer, session) = (self.handshake.counterparty(), self.handshake.session());
        Tag::Purchase.hash_parts(&[&self.network().0, &buyer.0, &session.0, &self.quote.digest().0])
    }

    pub fn check_quote(&self) -> Result<(), PurchaseError> {
        let (handshake, quote) = (&self.handshake, self.quote.body());
        let belongs =
            quote.network == self.network() && quote.transcript == handshake.challenge.body().transcript();
        require(belongs && self.quote.is_by(&handshake.session()), PurchaseError::ForeignQuote)?;
        let registered = handshake.registration.entry.addresses.contains(&quote.recipient);
        require(registered, PurchaseError::UnregisteredAddress)?;
        require(quote.price > Amount::ZERO, PurchaseError::ZeroPrice)
    }
}

/// Every step of one purchase so far. The buyer keeps it, as it is the evidence.
#[derive(Debug, Clone, PartialEq, Eq, Wire)]
pub struct Purchase {
    pub offer: Offer,
    pub request: Signed<ServiceRequest>,
    pub acknowledgement: Option<Signed<Acknowledgement>>,
    pub delivered: Option<Delivered>,
}

impl Purchase {
    /// Checks the request against the offer. Whether the payment happened is for the rail to say.
    pub fn check_request(&self) -> Result<(), PurchaseError> {
        let (request, quote) = (self.request.body(), self.offer.quote.body());
        let belongs = request.network == self.offer.network() && request.quote == self.offer.quote.digest();
        require(
            belongs && self.request.is_by(&self.offer.handshake.counterparty()),
            PurchaseError::ForeignRequest,
        )?;
        let PaymentCommitment { rail, amount, recipient, .. } = &request.payment;
        require(
            (rail, amount, recipient) == (&quote.rail, &quote.price, &quote.recipient),
            PurchaseError::PaymentDiffers,
        )?;
        let refundable = matches!(
            (rail, &request.refund_address),
            (Rail::Usdc { .. }, None) | (Rail::Monero, Some(Address::Monero(_)))
        );
        require(refundable, PurchaseError::RefundAddress)
    }

    /// Passes if there is none.
    pub fn check_acknowledgement(&self) -> Result<(), PurchaseError> {
        let Some(signed) = &self.acknowledgement else { return Ok(()) };
        let answers = self.answers_request(signed, signed.body().network, signed.body().request);
        require(answers, PurchaseError::ForeignAcknowledgement)
    }

    /// Passes if there is none.
    pub fn check_delivery(&self) -> Result<(), PurchaseError> {
        let Some(Delivered { delivery, content }) = &self.delivered else { return Ok(()) };
        let answers = self.answers_request(delivery, delivery.body().network, delivery.body().request);
        require(answers, PurchaseError::ForeignDelivery)?;
        require(delivery.body().content == content_digest(content), PurchaseError::ContentDiffers)
    }

    fn answers_request<T: Signable>(&self, signed: &Signed<T>, network: NetworkId, request: Hash) -> bool {
        network == self.offer.network()
            && request == self.request.digest()
            && signed.is_by(&self.offer.handshake.session())
    }

    /// When the delivery is due, for a payment that the chain dates `paid_at`.
    pub fn deadline(&self, paid_at: Timestamp) -> Timestamp {
        paid_at.max(self.request.body().time).saturating_add(self.offer.quote.body().deliver_within)
    }
}
