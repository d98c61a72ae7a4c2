//! A view of one wallet, for one verifier.

use assize_protocol::payment::{EvmAddress, Rail};
use assize_protocol::{Amount, NetworkId, Timestamp};
use assize_wire::{Bytes, Hash, PublicKey, Signable, Tag, Text, Wire};

/// Signed by its statement's subject.
#[derive(Clone, Wire)]
pub struct Disclosure {
    pub statement: Statement,
    pub views: Vec<View>,
}

impl Signable for Disclosure {
    const TAG: Tag = Tag::Disclosure;
}

/// Each wallet's own key signs this too, so nobody can pass off another's wallet as theirs.
#[derive(Clone, Wire)]
pub struct Statement {
    pub network: NetworkId,
    pub subject: Subject,
    /// The verifier's age recipient.
    pub verifier: Text,
    pub time: Timestamp,
}

impl Statement {
    pub fn digest(&self) -> Hash {
        Tag::WalletOwnership.hash_of(self)
    }
}

/// An agent's disclosure never names its operator, and an operator's never names an agent.
#[derive(Clone, Copy, Wire)]
pub enum Subject {
    /// The service wallet of the agent with this key.
    Agent(PublicKey),
    /// The mint-fee wallet of the operator with this pseudonym.
    MintFee(PublicKey),
}

impl Subject {
    pub fn key(self) -> PublicKey {
        let (Self::Agent(key) | Self::MintFee(key)) = self;
        key
    }
}

#[derive(Clone, Wire)]
pub enum View {
    /// The chain is public, so the address is the whole view. The signature is EIP-191.
    Evm { rail: Rail, address: EvmAddress, signature: Bytes },
    /// A view key sees no spending, so `spends` is the owner's word.
    Monero { address: Text, view_key: [u8; 32], signature: Text, spends: Vec<Spend> },
}

#[derive(Clone, Wire)]
pub struct Spend {
    pub tx: Hash,
    pub amount: Amount,
}

impl View {
    pub fn rail(&self) -> Rail {
        match self {
            Self::Evm { rail, .. } => *rail,
            Self::Monero { .. } => Rail::Monero,
        }
    }
}
