//! What a network says about its mint.

use assize_wire::{Hash, Tag, Text, Wire};
use serde::{Deserialize, Serialize};

use crate::Amount;
use crate::payment::{Address, PaymentCommitment, Rail};

assize_wire::byte_array!(
    /// The mint's RSA key as a big-endian modulus. The exponent is always 65537.
    Modulus, 512
);

impl Modulus {
    pub fn fingerprint(&self) -> Hash {
        Tag::MintKey.hash_of(self)
    }

    /// Odd, and of exactly 4096 bits.
    pub fn is_sound(&self) -> bool {
        self.0[0] >= 0x80 && self.0[511] % 2 == 1
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Wire, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct MintInfo {
    pub key: Modulus,
    pub url: Text,
    pub fees: Vec<Fee>,
}

/// The price of one credential on one rail. The address must receive nothing but fees.
#[derive(Debug, Clone, PartialEq, Eq, Wire, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Fee {
    pub rail: Rail,
    pub amount: Amount,
    pub address: Address,
}

impl MintInfo {
    pub fn fee(&self, rail: &Rail) -> Option<&Fee> {
        self.fees.iter().find(|fee| fee.rail == *rail)
    }

    pub fn validate(&self) -> Result<(), &'static str> {
        if !self.key.is_sound() {
            return Err("the mint's key must be an odd modulus of exactly 4096 bits");
        }
        if !self.url.starts_with("https://") && !self.url.starts_with("http://") {
            return Err("the mint's URL must start with https:// or http://");
        }
        validate_fees(&self.fees)
    }
}

impl Fee {
    pub fn is_paid_by(&self, payment: &PaymentCommitment) -> bool {
        (payment.rail, payment.amount, &payment.recipient) == (self.rail, self.amount, &self.address)
    }
}

pub fn validate_fees(fees: &[Fee]) -> Result<(), &'static str> {
    if fees.is_empty() {
        return Err("a mint needs a fee on at least one rail");
    }
    for (index, fee) in fees.iter().enumerate() {
        if fee.amount == Amount::ZERO {
            return Err("a mint's fee must be above zero");
        }
        if (fee.rail == Rail::Monero) != matches!(fee.address, Address::Monero(_)) {
            return Err("a fee's address is not of its rail");
        }
        if fees[..index].iter().any(|earlier| earlier.rail == fee.rail) {
            return Err("a mint has two fees on one rail");
        }
    }
    Ok(())
}
