//! A command whose signatures hold. This is the costly part of a step, and it needs no state, so
//! callers do it before they take any lock.

use assize_protocol::authorities::MAX_REPLICAS;
use assize_wire::{Hash, PublicKey, Signed, Wire};

use crate::Refusal;
use crate::command::{Action, Command, Tick, command_id};
use crate::log::Entry;

/// The largest signed command. A full tick is the largest in real use.
pub const MAX_COMMAND_BYTES: usize = 1 << 20;

/// The largest command that another may carry. A ballot for 11 replicas is the largest in real use.
pub const MAX_CARRIED_BYTES: usize = 2_048;

#[derive(Debug, Clone)]
pub struct Verified {
    signed: Signed<Command>,
    id: Hash,
    carried: Vec<Verified>,
}

impl Verified {
    pub fn decode(bytes: &[u8]) -> Result<Self, Refusal> {
        Self::new(decode_within(bytes, MAX_COMMAND_BYTES)?)
    }

    /// The command in an entry's canonical bytes.
    pub fn of_entry(entry: &[u8]) -> Result<Self, Refusal> {
        Self::decode(&Entry::decode(entry).map_err(Refusal::Malformed)?.command)
    }

    pub fn new(signed: Signed<Command>) -> Result<Self, Refusal> {
        let mut verified = Self::alone(signed)?;
        verified.carried = match verified.action() {
            Action::Admit(admission) => vec![Self::decode_carried(&admission.filing)?],
            Action::ConfirmRefund { claim, .. } => vec![Self::decode_carried(claim)?],
            Action::Tick(tick) => {
                check_limits(tick)?;
                tick.relayed.iter().filter_map(|bytes| Self::decode_carried(bytes).ok()).collect()
            }
            _ => Vec::new(),
        };
        Ok(verified)
    }

    /// What a carried command carries in turn is never looked at, so nesting has no depth to abuse.
    pub fn decode_carried(bytes: &[u8]) -> Result<Self, Refusal> {
        Self::alone(decode_within(bytes, MAX_CARRIED_BYTES)?)
    }

    fn alone(signed: Signed<Command>) -> Result<Self, Refusal> {
        if !signed.is_valid() {
            return Err(Refusal::BadSignature);
        }
        Ok(Self { id: command_id(&signed), signed, carried: Vec::new() })
    }

    pub fn id(&self) -> Hash {
        self.id
    }

    pub fn signer(&self) -> PublicKey {
        self.signed.signer()
    }

    pub fn signed(&self) -> &Signed<Command> {
        &self.signed
    }

    pub fn action(&self) -> &Action {
        &self.signed.body().action
    }

    /// The soundly signed commands inside this one.
    pub fn carried(&self) -> &[Verified] {
        &self.carried
    }
}

fn decode_within(bytes: &[u8], limit: usize) -> Result<Signed<Command>, Refusal> {
    within("bytes in a command", bytes.len(), limit)?;
    Signed::decode(bytes).map_err(Refusal::Malformed)
}

fn check_limits(tick: &Tick) -> Result<(), Refusal> {
    within("relayed commands in a tick", tick.relayed.len(), Tick::MAX_RELAYED)?;
    within("rounds of shares in a tick", tick.shares.len(), Tick::MAX_RELEASES)?;
    let signatures = tick.declaration.as_ref().map_or(0, |declaration| declaration.signatures.len());
    within("signatures on a declaration", signatures, MAX_REPLICAS)?;
    within("facts in a tick", tick.facts.len(), Tick::MAX_FACTS)
}

pub(crate) fn within(what: &'static str, count: usize, limit: usize) -> Result<(), Refusal> {
    if count <= limit { Ok(()) } else { Err(Refusal::TooLarge(what, limit)) }
}
