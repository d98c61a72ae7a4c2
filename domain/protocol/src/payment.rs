//! A payment on any rail, and the proof of who made it.

use std::{fmt, str::FromStr};

use assize_wire::{Bytes, Hash, HexError, Tag, Text, Wire};
use serde::{Deserialize, Serialize};

use crate::Amount;

assize_wire::byte_array!(
    /// An account or contract on an EVM chain.
    EvmAddress, 20, "0x", check_case
);

/// Letters in both cases are an EIP-55 checksum, which catches a slip before money is sent after it.
fn check_case(address: [u8; 20], text: &str) -> Result<(), HexError> {
    let has_any = |letters: &[char]| text.contains(letters);
    let is_mixed = has_any(&['a', 'b', 'c', 'd', 'e', 'f']) && has_any(&['A', 'B', 'C', 'D', 'E', 'F']);
    if is_mixed && !text.contains(&alloy_primitives::Address::from(address).to_checksum(None)[2..]) {
        return Err(HexError::Checksum);
    }
    Ok(())
}

/// Where a payment is made. A network's genesis lists the rails that it accepts.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Wire, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum Rail {
    Usdc { chain_id: u64, token: EvmAddress },
    Monero,
}

#[derive(Debug, Clone, PartialEq, Eq, Wire)]
pub enum Address {
    Evm(EvmAddress),
    Monero(Text),
}

impl fmt::Display for Address {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Evm(address) => address.fmt(out),
            Self::Monero(address) => address.fmt(out),
        }
    }
}

/// Hex is an EVM address, and any other text a Monero one, which only its rail can check.
impl FromStr for Address {
    type Err = HexError;

    fn from_str(text: &str) -> Result<Self, HexError> {
        let text = text.trim();
        let is_hex = text.starts_with('0') || text.bytes().all(|byte| byte.is_ascii_hexdigit());
        if is_hex { text.parse().map(Self::Evm) } else { Ok(Self::Monero(text.into())) }
    }
}

assize_wire::serde_as_string!(Address);

/// Which transfer on the rail.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Wire)]
pub enum TxReference {
    /// `log` is a position in the receipt, since the block-wide index changes on re-mining. `block` is
    /// where the payer saw it mined: a hint that tells a pruned index from a pending transaction.
    Evm {
        tx: Hash,
        log: u32,
        block: u64,
    },
    Monero {
        tx: Hash,
    },
}

impl TxReference {
    pub fn tx(&self) -> Hash {
        let (Self::Evm { tx, .. } | Self::Monero { tx }) = self;
        *tx
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Wire)]
pub struct PaymentCommitment {
    pub rail: Rail,
    pub reference: TxReference,
    pub amount: Amount,
    pub recipient: Address,
}

impl PaymentCommitment {
    /// What an EVM payer signs, as an EIP-191 personal message, to claim this transfer for a purchase.
    pub fn payer_digest(&self, purchase: &Hash) -> Hash {
        Tag::PayerProof.hash_parts(&[&purchase.0, &self.encode()])
    }

    /// Equal for any two commitments to one transfer, so that it can be marked as used.
    pub fn identity(&self) -> Vec<u8> {
        let place = match self.reference {
            TxReference::Evm { log, .. } => log.encode(),
            TxReference::Monero { .. } => self.recipient.encode(),
        };
        [self.rail.encode(), self.reference.tx().encode(), place].concat()
    }
}

/// Ties a transfer to one purchase. Without it, anyone could point at someone else's transfer.
#[derive(Debug, Clone, PartialEq, Eq, Wire)]
pub enum PayerProof {
    /// The sender's signature over [`PaymentCommitment::payer_digest`]: by its key, or under ERC-1271.
    EvmSignature(Bytes),
    /// The transfer's EIP-3009 nonce is the purchase digest.
    EvmAuthorization,
    /// An `OutProofV2` whose message is the purchase digest in lower-case hex.
    MoneroOutProof(Text),
}
