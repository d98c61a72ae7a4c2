//! Entry 0 of the log. Its hash is the network id, the one value that a client pins.

use assize_protocol::authorities::{Authorities, Lineage, all_distinct};
use assize_protocol::payment::{EvmAddress, Rail};
use assize_protocol::{NetworkId, Seconds, Timestamp};
use assize_wire::{PublicKey, Tag, Wire};
use serde::{Deserialize, Serialize};

use crate::Refusal;
use crate::parameters::{DAY, LONGEST_PERIOD, Parameters};

/// The version of the rules that this crate implements.
pub const RULES_VERSION: u32 = 1;

/// Two benches of three.
pub const MIN_ARBITERS: usize = 6;
pub const MAX_ARBITERS: usize = 64;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Wire, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Timing {
    /// The longest that a replica goes without a tick.
    pub tick_interval: Seconds,
    pub overlay_lifetime: Seconds,
    /// How far ahead of a replica's own clock an overlay that it signs may be dated.
    pub skew: Seconds,
    /// A longer step of the replicas' clock is an outage.
    pub outage_step: Seconds,
    pub epoch: Seconds,
}

impl Timing {
    pub const STANDARD: Self =
        Self { tick_interval: 60, overlay_lifetime: 300, skew: 10, outage_step: 900, epoch: 7 * DAY };

    /// How long after its time a client trusts an overlay, which may be dated `skew` too late.
    pub fn overlay_validity(&self) -> Seconds {
        self.overlay_lifetime.saturating_sub(self.skew)
    }

    fn validate(&self) -> Result<(), Refusal> {
        let periods = [self.tick_interval, self.overlay_lifetime, self.skew, self.outage_step, self.epoch];
        let sound = periods.iter().all(|period| (1..=LONGEST_PERIOD).contains(period))
            && self.tick_interval < self.overlay_validity().min(self.outage_step);
        sound
            .then_some(())
            .ok_or(Refusal::Invalid("ticks must come within an overlay's life and an outage's step"))
    }
}

/// The `BondVault` contract and its token.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Wire, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Vault {
    pub chain_id: u64,
    pub address: EvmAddress,
    pub token: EvmAddress,
    pub decimals: u8,
}

/// What never changes in a network.
#[derive(Debug, Clone, PartialEq, Eq, Wire)]
pub struct Charter {
    pub timing: Timing,
    pub vault: Vault,
    /// The chain whose `prevRandao` seeds each draw.
    pub beacon_chain_id: u64,
    pub rails: Vec<Rail>,
}

#[derive(Debug, Clone, PartialEq, Eq, Wire)]
pub struct Genesis {
    pub rules_version: u32,
    pub time: Timestamp,
    pub charter: Charter,
    pub authorities: Authorities,
    pub parameters: Parameters,
    pub arbiters: Vec<PublicKey>,
}

impl Genesis {
    pub fn network(&self) -> NetworkId {
        Tag::Genesis.hash_of(self)
    }

    pub fn lineage(&self) -> Lineage {
        Lineage::new(self.network(), self.authorities.clone())
    }

    pub fn validate(&self) -> Result<(), Refusal> {
        if self.rules_version != RULES_VERSION {
            return Err(Refusal::Invalid("the genesis names a version of the rules that this program lacks"));
        }
        self.charter.timing.validate()?;
        self.parameters.validate(&self.charter.timing)?;
        validate_arbiters(&self.arbiters)?;
        self.authorities.validate().map_err(Refusal::BadAuthorities)
    }
}

pub fn validate_arbiters(arbiters: &[PublicKey]) -> Result<(), Refusal> {
    let sound = (MIN_ARBITERS..=MAX_ARBITERS).contains(&arbiters.len()) && all_distinct(arbiters);
    sound.then_some(()).ok_or(Refusal::Invalid("a network has 6 to 64 distinct arbiters"))
}
