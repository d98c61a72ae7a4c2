//! The rules. A step works on a draft over the view, so one that halts has changed nothing.

mod advance;
mod appeal;
mod closing;
mod facts;
mod filing;
mod founding;
mod governance;
mod ledger;
mod members;
mod phases;
mod pool;
mod registry;
mod ticks;
mod voting;

use assize_protocol::authorities::Authorities;
use assize_protocol::overlay::{Checkpoint, EmergencyOverlay};
use assize_protocol::{NetworkId, Timestamp};
use assize_wire::merkle::Frontier;
use assize_wire::{Bytes, Hash, Wire};

pub use advance::Due;
pub use filing::check_admission;
pub use founding::found;

use crate::Refusal;
use crate::command::{Action, Ballot, Opening};
use crate::event::{Event, Reason};
use crate::log::Entry;
use crate::records::{Account, Globals};
use crate::state::{Halt, Key, KeyPart, Table, View, Writes};
use crate::tables::*;
use crate::verified::Verified;

/// What an accepted command adds to the log and changes in the state.
#[derive(Debug, Clone)]
pub struct Outcome {
    pub entry: Entry,
    /// The entry's canonical bytes: its leaf in the log.
    pub bytes: Vec<u8>,
    pub writes: Writes,
    /// The ids of the command and of each command that it carried to effect.
    pub commands: Vec<Hash>,
    signing_point: Option<Box<Globals>>,
}

impl Outcome {
    /// No rule reads a ballot's sealed shares. Only a replica needs them in its state, to unseal its own.
    pub fn drop_shares(&mut self) {
        self.writes.retain(|key, _| !SEALED_SHARES.holds(key));
    }

    /// If this entry is a signing point, what replicas sign there. `log` ends with this entry.
    pub fn overlay(&self, log: &Frontier) -> Option<EmergencyOverlay> {
        self.signing_point.as_ref().map(|globals| EmergencyOverlay {
            checkpoint: Checkpoint { network: globals.network, size: log.size(), root: log.root() },
            time: globals.clock,
            generation: globals.generation,
            snapshot: globals.snapshot,
            feed: globals.feed,
        })
    }
}

/// Decides `command` as entry number `index`.
pub fn step(view: &dyn View, index: u64, command: &Verified) -> Result<Outcome, Halt> {
    let before = GLOBALS.load(view, ())?;
    let mut draft = Draft::new(view, index, before.clone());
    draft.apply(command)?;
    let after = &draft.globals;
    let is_signing_point = matches!(command.action(), Action::Tick(_))
        || after.feed != before.feed
        || after.generation != before.generation;
    if *after != before {
        draft.save_globals();
    }
    Ok(draft.finish(Bytes::of(command.signed()), is_signing_point))
}

/// The keys that `command` will probably read, so that a whole batch can be loaded in one trip.
pub fn likely_keys(command: &Verified) -> Vec<Key> {
    let signer = command.signer();
    let mut keys = match command.action() {
        Action::Ballot(Ballot { case, round, juror, .. })
        | Action::Open(Opening { case, round, juror, .. }) => {
            let mut keys = vec![CASES.key(*case), ROUNDS.key((*case, *round))];
            keys.extend((*juror != signer).then(|| MEMBERS.key(*juror)));
            keys
        }
        Action::Tick(_) => vec![TICKS.key(signer)],
        Action::Advance { case, .. } => {
            vec![SEEN.key(command.id()), CASES.key(*case), ROUNDS.key((*case, 0))]
        }
        Action::Admit(admission) => vec![SEEN.key(command.id()), PAYMENTS.key(admission.payment_mark)],
        _ => vec![SEEN.key(command.id()), BALANCES.key(Account::Balance(signer)), MEMBERS.key(signer)],
    };
    if let Action::File(filing) = command.action() {
        keys.extend([MEMBERS.key(filing.agent), AGENTS.key(filing.agent)]);
    }
    keys.extend(command.carried().iter().flat_map(likely_keys));
    keys
}

type Step = Result<(), Halt>;

fn ensure(holds: bool, otherwise: Refusal) -> Step {
    if holds { Ok(()) } else { Err(otherwise.into()) }
}

struct Draft<'v> {
    view: &'v dyn View,
    index: u64,
    globals: Globals,
    writes: Writes,
    events: Vec<Event>,
    commands: Vec<Hash>,
}

impl View for Draft<'_> {
    fn lookup(&self, key: &Key) -> Option<Option<&[u8]>> {
        self.writes.get(key).map(Option::as_deref).or_else(|| self.view.lookup(key))
    }
}

impl<'v> Draft<'v> {
    fn new(view: &'v dyn View, index: u64, globals: Globals) -> Self {
        Self { view, index, globals, writes: Writes::new(), events: Vec::new(), commands: Vec::new() }
    }

    fn finish(self, command: Bytes, is_signing_point: bool) -> Outcome {
        let entry = Entry { index: self.index, time: self.globals.clock, command, events: self.events };
        let signing_point = is_signing_point.then(|| Box::new(self.globals));
        Outcome { bytes: entry.encode(), entry, writes: self.writes, commands: self.commands, signing_point }
    }

    fn put<K: KeyPart, V: Wire>(&mut self, table: Table<K, V>, id: K, value: &V) {
        self.writes.insert(table.key(id), Some(value.encode()));
    }

    fn delete<K: KeyPart, V: Wire>(&mut self, table: Table<K, V>, id: K) {
        self.writes.insert(table.key(id), None);
    }

    fn save_globals(&mut self) {
        self.put(GLOBALS, (), &self.globals.clone());
    }

    fn authorities(&self) -> Result<Authorities, Halt> {
        AUTHORITIES.load(self, self.globals.generation)
    }

    /// Runs one part of a tick. If the rules refuse that part, it leaves no trace.
    fn attempt(&mut self, part: impl FnOnce(&mut Draft<'_>) -> Step) -> Step {
        let mut inner = Draft::new(self, self.index, self.globals.clone());
        match part(&mut inner) {
            Err(Halt::Refused(_)) => return Ok(()),
            result => result?,
        }
        let Draft { globals, writes, events, commands, .. } = inner;
        self.globals = globals;
        self.writes.extend(writes);
        self.events.extend(events);
        self.commands.extend(commands);
        Ok(())
    }

    fn check_scope(&self, network: NetworkId, expires_at: Option<Timestamp>) -> Step {
        ensure(network == self.globals.network, Refusal::WrongNetwork)?;
        ensure(expires_at.is_none_or(|expiry| self.globals.clock < expiry), Refusal::Expired)
    }

    fn only_once(&mut self, digest: Hash) -> Step {
        ensure(SEEN.get(self, digest)?.is_none(), Refusal::AlreadyApplied)?;
        self.put(SEEN, digest, &());
        Ok(())
    }

    /// The checks that every command passes, carried or not.
    fn accept(&mut self, command: &Verified) -> Step {
        let body = command.signed().body();
        self.check_scope(body.network, body.expires_at)?;
        if !body.action.ends_by_itself() {
            ensure(body.expires_at.is_some(), Refusal::ExpiryRequired)?;
            self.only_once(command.id())?;
        }
        self.commands.push(command.id());
        Ok(())
    }

    fn apply(&mut self, command: &Verified) -> Step {
        self.accept(command)?;
        let signer = command.signer();
        if matches!(
            command.action(),
            Action::Admit(_) | Action::ConfirmRefund { .. } | Action::Advance { .. }
        ) {
            ensure(signer == self.authorities()?.court.key, Refusal::NotTheCourt)?;
        }
        let attested =
            || command.carried().first().ok_or(Refusal::Invalid("an attestation cannot be carried"));
        match command.action() {
            Action::File(_) | Action::ClaimRefund { .. } => Err(Refusal::NeedsAttestation.into()),
            Action::Admit(admission) => self.admit(admission, attested()?),
            Action::ConfirmRefund { refund_mark, .. } => self.confirm_refund(attested()?, *refund_mark),
            Action::AddDocument { case, document } => self.add_document(signer, *case, *document),
            Action::Settle { case, terms } => self.settle(signer, *case, *terms),
            Action::Appeal { case, bond, grounds } => self.appeal(signer, *case, *bond, *grounds),
            Action::Abandon { case } => self.abandon(signer, *case),
            Action::Advance { case, proof } => self.advance(*case, proof.as_ref()),

            Action::Ballot(ballot) => self.cast(signer, ballot),
            Action::Open(opening) => self.open(opening),
            Action::Rule(ruling) => self.rule(signer, ruling),

            Action::Stake { amount } => self.stake(signer, *amount),
            Action::SetVotingKey { key } => self.set_voting_key(signer, *key),
            Action::Pause => self.pause(signer),
            Action::Resume => self.resume(signer),
            Action::Leave => self.leave(signer),
            Action::Unstake => self.unstake(signer),
            Action::Withdraw { to, amount } => self.withdraw(signer, *to, *amount),
            Action::FundTreasury { amount } => {
                self.pay(Account::Balance(signer), Account::Treasury, *amount, Reason::Donation)
            }

            Action::RevokeSelf { epoch, registration } => self.revoke_self(signer, *epoch, registration),

            Action::Govern(proposal) => self.govern(proposal),
            Action::HandOver(handover) => self.hand_over(handover),
            Action::Tick(tick) => self.tick(signer, tick, command.carried()),
        }
    }
}
