//! What a verifier can say about a payment. The codes are stable: none ever changes its meaning.

use assize_protocol::Timestamp;
use assize_protocol::payment::Address;

use crate::Unavailable;

#[must_use]
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// Paid. Whether the payment was used before is for the caller's store to say.
    Confirmed(Confirmation),
    /// It may yet be confirmed or rejected: ask again.
    Pending(Pending),
    /// This commitment and proof do not show a payment.
    Rejected(Rejection),
    /// Our node could not tell: ask again.
    Unavailable(Unavailable),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Confirmation {
    pub block: u64,
    /// The block's timestamp. A Monero miner can set it up to two hours ahead.
    pub time: Timestamp,
    /// Monero hides it.
    pub payer: Option<Address>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Pending {
    #[error("the node does not have the transaction in a block or know of it")]
    NotFound,
    #[error("the transaction is waiting to be mined")]
    InPool,
    #[error("the transaction's block is not deep enough yet")]
    Shallow,
    #[error("the transaction's block is not on the node's chain")]
    NotCanonical,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Rejection {
    #[error("the reference, recipient or proof is of another rail")]
    MixedRails,
    #[error("the payment is on a chain that is not accepted here")]
    WrongChain,
    #[error("the transfer is of another token")]
    WrongToken,
    #[error("the transaction reverted")]
    Reverted,
    #[error("the named log is missing, or is not a token transfer")]
    NoTransfer,
    #[error("the transfer went to another address")]
    WrongRecipient,
    #[error("the amount is zero, or is not exactly the amount transferred")]
    Amount,
    #[error("the proof is not by the transfer's sender, for this purchase")]
    WrongPayer,
    #[error("the recipient is not a standard address or subaddress of this Monero network")]
    AddressKind,
    #[error("the proof is an InProof, which the payee can make: the payer's OutProofV2 is needed")]
    NotPayersProof,
    #[error("the proof is not a well-formed OutProofV2 for this transaction")]
    MalformedProof,
    #[error("the proof does not hold for this address and purchase")]
    BadProof,
    #[error("the transaction has an unlock time")]
    Locked,
    #[error("the transaction is a block reward or the payee's own")]
    NotIncoming,
    #[error("the refund does not come after the payment")]
    RefundPredatesPayment,
}

impl Pending {
    pub fn code(self) -> &'static str {
        match self {
            Self::NotFound => "not_found",
            Self::InPool => "in_pool",
            Self::Shallow => "shallow",
            Self::NotCanonical => "not_canonical",
        }
    }
}

impl Rejection {
    pub fn code(self) -> &'static str {
        match self {
            Self::MixedRails => "mixed_rails",
            Self::WrongChain => "wrong_chain",
            Self::WrongToken => "wrong_token",
            Self::Reverted => "reverted",
            Self::NoTransfer => "no_transfer",
            Self::WrongRecipient => "wrong_recipient",
            Self::Amount => "amount",
            Self::WrongPayer => "wrong_payer",
            Self::AddressKind => "address_kind",
            Self::NotPayersProof => "not_payers_proof",
            Self::MalformedProof => "malformed_proof",
            Self::BadProof => "bad_proof",
            Self::Locked => "locked",
            Self::NotIncoming => "not_incoming",
            Self::RefundPredatesPayment => "refund_predates_payment",
        }
    }
}

/// The three outcomes that end a check early, so that each step can use `?`.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Unconfirmed {
    #[error(transparent)]
    Pending(#[from] Pending),
    #[error(transparent)]
    Rejected(#[from] Rejection),
    #[error(transparent)]
    Unavailable(#[from] Unavailable),
}

pub(crate) type Check<T = ()> = Result<T, Unconfirmed>;

pub(crate) fn require(holds: bool, otherwise: impl Into<Unconfirmed>) -> Check {
    if holds { Ok(()) } else { Err(otherwise.into()) }
}

impl Outcome {
    pub(crate) fn of(check: Check<Confirmation>) -> Self {
        match check {
            Ok(confirmation) => Self::Confirmed(confirmation),
            Err(Unconfirmed::Pending(reason)) => Self::Pending(reason),
            Err(Unconfirmed::Rejected(reason)) => Self::Rejected(reason),
            Err(Unconfirmed::Unavailable(reason)) => Self::Unavailable(reason),
        }
    }
}
