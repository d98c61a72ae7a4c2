//! The commands that a replica carries for clients, so that the court cannot ignore them.

use std::collections::BTreeMap;

use assize_wire::{Bytes, Wire};

use crate::command::{Action, Ballot, Opening, Ruling};
use crate::state::{Halt, View};
use crate::verified::Verified;
use crate::{Refusal, likely_keys, step};

#[derive(Debug, Clone)]
struct Held {
    command: Verified,
    /// The log's size when the command was first seen applied, or its phase over.
    spent_at: Option<u64>,
}

#[derive(Debug, Clone, Default)]
pub struct Relay {
    held: BTreeMap<Vec<u8>, Held>,
}

impl Relay {
    /// Names the seat or party and the step. A replica holds one command for each, which bounds the relay.
    pub fn slot(command: &Verified) -> Result<Vec<u8>, Refusal> {
        let (kind, case, round, actor) = match *command.action() {
            Action::Ballot(Ballot { case, round, juror, .. }) => (0u8, case, round, juror),
            Action::Open(Opening { case, round, juror, .. }) => (1, case, round, juror),
            Action::Rule(Ruling { case, round, .. }) => (2, case, round, command.signer()),
            Action::Appeal { case, .. } => (3, case, 0, command.signer()),
            _ => return Err(Refusal::NotRelayable),
        };
        Ok([&case.to_be_bytes()[..], &[round, kind], &actor.0].concat())
    }

    /// Checks that `command` is one to carry, and would apply to a log of `size` entries now.
    pub fn check(view: &dyn View, size: u64, command: &Verified) -> Result<Vec<u8>, Halt> {
        let slot = Self::slot(command)?;
        // With an expiry of its own, a command could be made to lapse while the replica carries it.
        if command.signed().body().expires_at.is_some() {
            return Err(Refusal::Invalid("a relayed command has no expiry: it ends with its phase").into());
        }
        step(view, size, command).map(|_| slot)
    }

    /// A later command for a slot replaces the earlier, which may have been signed by a key since changed.
    pub fn hold(&mut self, slot: Vec<u8>, command: Verified) {
        self.held.insert(slot, Held { command, spent_at: None });
    }

    /// Drops, and names, the commands that the cosigned part of the log shows to be of no more use.
    pub fn sweep(&mut self, view: &dyn View, size: u64, cosigned_size: u64) -> Result<Vec<Vec<u8>>, Halt> {
        let live = self.held.values().filter(|held| held.spent_at.is_none());
        view.require_loaded(&mut live.flat_map(|held| likely_keys(&held.command)))?;
        for held in self.held.values_mut().filter(|held| held.spent_at.is_none()) {
            match step(view, size, &held.command) {
                Ok(_) | Err(Halt::Refused(Refusal::TooEarly)) => {}
                Err(Halt::Refused(_)) => held.spent_at = Some(size),
                Err(halt) => return Err(halt),
            }
        }
        let done =
            self.held.extract_if(.., |_, held| held.spent_at.is_some_and(|size| size <= cosigned_size));
        Ok(done.map(|(slot, _)| slot).collect())
    }

    /// After the replica gives up a tail, what that tail applied may be needed again.
    pub fn forget_tail(&mut self) {
        self.held.values_mut().for_each(|held| held.spent_at = None);
    }

    pub fn count(&self) -> usize {
        self.held.len()
    }

    /// The first `limit` commands to carry, those not yet applied first.
    pub(super) fn cargo(&self, limit: usize) -> Vec<Bytes> {
        let (live, spent): (Vec<_>, Vec<_>) = self.held.values().partition(|held| held.spent_at.is_none());
        live.into_iter().chain(spent).take(limit).map(|held| Bytes(held.command.signed().encode())).collect()
    }
}
