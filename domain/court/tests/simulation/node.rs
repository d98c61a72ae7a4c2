//! A copy of the log that can be rolled back, and a replica that follows and signs one.

use std::rc::Rc;

use assize_court::replica::{Endorsements, may_sign};
use assize_protocol::overlay::{Checkpoint, EmergencyOverlay};
use assize_wire::Signed;

use crate::harness::*;

pub struct Link {
    pub command: Verified,
    pub checkpoint: Checkpoint,
    /// Set at a signing point.
    pub overlay: Option<EmergencyOverlay>,
}

/// The entries after the start that every node shares. Comparing two stands for a consistency proof.
pub type History = Vec<Rc<Link>>;

pub fn is_prefix(old: &[Rc<Link>], new: &[Rc<Link>]) -> bool {
    old.last()
        .is_none_or(|last| new.get(old.len() - 1).is_some_and(|link| link.checkpoint == last.checkpoint))
}

pub fn conflict(one: &[Rc<Link>], other: &[Rc<Link>]) -> bool {
    !is_prefix(one, other) && !is_prefix(other, one)
}

pub struct Log {
    start: MemoryCourt,
    pub court: MemoryCourt,
    pub history: History,
    /// How much of `history` this node knows to be cosigned.
    pub cosigned: usize,
}

impl Log {
    pub fn new(start: &MemoryCourt) -> Self {
        Self { start: start.clone(), court: start.clone(), history: Vec::new(), cosigned: 0 }
    }

    pub fn cosigned_size(&self) -> u64 {
        self.start.size() + self.cosigned as u64
    }

    pub fn write(&mut self, command: Verified) -> Result<(), Refusal> {
        self.court.apply(&command)?;
        let checkpoint = self.court.checkpoint();
        let overlay = self.court.overlay().filter(|overlay| overlay.checkpoint == checkpoint).cloned();
        self.history.push(Rc::new(Link { command, checkpoint, overlay }));
        Ok(())
    }

    /// Re-executes what `longer` adds to this log.
    pub fn follow(&mut self, longer: &[Rc<Link>]) {
        for link in &longer[self.history.len()..] {
            self.court.apply(&link.command).unwrap();
            assert_eq!(self.court.checkpoint(), link.checkpoint);
            self.history.push(link.clone());
        }
    }

    pub fn roll_back(&mut self, length: usize) {
        let kept = std::mem::take(&mut self.history);
        (self.court, self.cosigned) = (self.start.clone(), self.cosigned.min(length));
        self.follow(&kept[..length]);
    }
}

pub struct Node {
    pub replica: Replica,
    pub log: Log,
    pub endorsements: Endorsements,
    /// The latest start of the court that it has answered.
    pub fence: u64,
    pub clock_offset: i64,
    /// The longest history that it knows to be cosigned, whether or not its log has it.
    pub best: History,
    pub last_signature: Option<Signed<EmergencyOverlay>>,
    considered: usize,
    is_catching_up: bool,
}

impl Node {
    pub fn new(replica: Replica, start: &MemoryCourt, clock_offset: i64) -> Self {
        Self {
            replica,
            log: Log::new(start),
            endorsements: Endorsements::default(),
            fence: 0,
            clock_offset,
            best: Vec::new(),
            last_signature: None,
            considered: 0,
            is_catching_up: false,
        }
    }

    /// Squares its log with the best cosigned history. Says whether it gave up a tail.
    pub fn reconcile(&mut self) -> bool {
        let forked = conflict(&self.best, &self.log.history);
        if forked {
            self.log.roll_back(self.log.cosigned);
            self.replica.relay.forget_tail();
            (self.considered, self.is_catching_up) = (self.log.cosigned, true);
        } else if is_prefix(&self.best, &self.log.history) {
            (self.log.cosigned, self.is_catching_up) = (self.best.len(), false);
        }
        forked
    }

    /// Signs each new signing point whose time has come.
    pub fn sign(&mut self, now: Timestamp) -> Vec<Signed<EmergencyOverlay>> {
        let mut signatures = Vec::new();
        while let Some(link) = self.log.history.get(self.considered).filter(|_| !self.is_catching_up) {
            if let Some(overlay) = &link.overlay {
                if !may_sign(overlay, now, &TIMING) {
                    break;
                }
                signatures.push(self.replica.secrets.key.sign(overlay.clone()));
                self.last_signature = signatures.last().cloned();
            }
            self.considered += 1;
        }
        signatures
    }
}
