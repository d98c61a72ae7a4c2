//! A court, its replicas and their chains in memory, with real keys. Money is audited after every entry.

mod acts;
mod network;
mod people;

use std::sync::Arc;

pub use assize_court::case::*;
pub use assize_court::command::*;
pub use assize_court::event::*;
use assize_court::genesis::{Charter, Genesis, RULES_VERSION, Timing, Vault};
pub use assize_court::memory::MemoryCourt;
pub use assize_court::parameters::Parameters;
pub use assize_court::records::{Account, Globals, MemberKind, MemberStatus};
pub use assize_court::secrets::{CourtSecrets, ReplicaSecrets};
pub use assize_court::tables::*;
pub use assize_court::tally::{Choice, Side, Verdict};
pub use assize_court::verified::Verified;
pub use assize_court::{Due, Outcome, Refusal};
use assize_protocol::authorities::{Authorities, Governance};
use assize_protocol::mint::{Fee, MintInfo, Modulus};
pub use assize_protocol::payment::EvmAddress;
use assize_protocol::payment::{Address, Rail};
pub use assize_protocol::{Amount, CaseId, Timestamp};
pub use assize_wire::{Bytes, Cosigned, Hash, PublicKey, Wire};
pub use network::*;
pub use people::*;

pub const TIMING: Timing = Timing { epoch: 1_000_000, ..Timing::STANDARD };
pub const VAULT: Vault =
    Vault { chain_id: 1, address: EvmAddress([0xaa; 20]), token: EvmAddress([0xbb; 20]), decimals: 0 };
pub const STAKE: u64 = 50_000;
/// What each party starts with.
pub const PURSE: u64 = 1_000_000;

/// The standard amounts, with periods that few ticks cover.
pub fn parameters() -> Parameters {
    Parameters {
        reply_window: 400,
        review_window: 1_000,
        opening_window: 200,
        appeal_window: 400,
        answer_window: 200,
        evidence_retention: 800,
        ..Parameters::standard(Amount::new(1)).unwrap()
    }
}

pub fn digest(number: u64) -> Hash {
    assize_wire::Tag::Document.hash_of(&number)
}

#[derive(Clone)]
pub struct Logged {
    pub command: Verified,
    pub outcome: Outcome,
}

#[derive(Clone)]
pub struct World {
    pub genesis: Genesis,
    pub court: MemoryCourt,
    /// Every set of keys that the court has had, the current one last.
    pub court_secrets: Vec<CourtSecrets>,
    pub replicas: Vec<Replica>,
    pub chain: Chain,
    /// The true time.
    pub now: Timestamp,
    /// From entry 1.
    pub log: Vec<Arc<Logged>>,
    counter: u64,
}

impl World {
    pub fn found(replicas: u8) -> Self {
        let court_secrets = CourtSecrets::from_seed(&[200; 32]);
        let replicas: Vec<_> = (0..replicas).map(Replica::new).collect();
        let genesis = Genesis {
            rules_version: RULES_VERSION,
            time: 1_000_000,
            charter: Charter { timing: TIMING, vault: VAULT, beacon_chain_id: 1, rails: Vec::new() },
            authorities: Authorities {
                court: court_secrets.public(),
                replicas: replicas.iter().map(Replica::public).collect(),
                governance: Governance { keys: GOVERNORS.map(public).into(), threshold: 2 },
                mint: MintInfo {
                    key: Modulus([0xff; 512]),
                    url: "https://mint.example".into(),
                    fees: vec![Fee {
                        rail: Rail::Monero,
                        amount: Amount::new(1),
                        address: Address::Monero("4".into()),
                    }],
                },
            },
            parameters: parameters(),
            arbiters: ARBITERS_AT_GENESIS.map(public).collect(),
        };
        Self {
            court: MemoryCourt::new(&genesis).unwrap(),
            now: genesis.time,
            genesis,
            court_secrets: vec![court_secrets],
            replicas,
            chain: Chain::default(),
            log: Vec::new(),
            counter: 0,
        }
    }

    /// Five replicas, funded parties, and `members` staked members, each its own operator.
    pub fn with_pool(members: usize) -> Self {
        Self::found(5).populated(members)
    }

    pub fn populated(mut self, members: usize) -> Self {
        self.deposit(REPORTER, PURSE);
        self.deposit(AGENT, PURSE);
        self.enrol((0..members).map(|who| (who, who, MemberKind::ServerAttestor)));
        self
    }

    pub fn fresh_number(&mut self) -> u64 {
        self.counter += 1;
        self.counter
    }

    pub fn command(&mut self, action: Action) -> Command {
        Command {
            network: self.globals().network,
            nonce: Nonce(u128::from(self.fresh_number()).to_be_bytes()),
            expires_at: (!action.ends_by_itself()).then_some(self.now + 600),
            action,
        }
    }

    pub fn sign(&mut self, who: Person, action: Action) -> Verified {
        Verified::new(key(who).sign(self.command(action))).unwrap()
    }

    pub fn sign_as_court(&mut self, action: Action) -> Verified {
        let command = self.command(action);
        Verified::new(self.court_secrets.last().unwrap().key.sign(command)).unwrap()
    }

    pub fn submit(&mut self, command: Verified) -> Result<(), Refusal> {
        let outcome = self.court.apply(&command)?;
        let ledger = [BALANCES.key(Account::Vault)[0], GLOBALS.key(())[0]];
        if outcome.writes.keys().any(|key| ledger.contains(&key[0])) {
            self.audit();
        }
        self.log.push(Arc::new(Logged { command, outcome }));
        Ok(())
    }

    pub fn attempt(&mut self, who: Person, action: Action) -> Result<(), Refusal> {
        let command = self.sign(who, action);
        self.submit(command)
    }

    #[track_caller]
    pub fn act(&mut self, who: Person, action: Action) {
        self.attempt(who, action).unwrap();
    }

    fn audit(&self) {
        let globals = self.globals();
        let held: u128 = self.accounts().iter().map(|(_, amount)| amount.units()).sum();
        let credited = self.chain.deposits[..globals.deposits as usize].iter();
        let in_vault: u128 = credited.map(|(_, amount)| amount.units()).sum();
        assert_eq!((held, globals.deposited.units()), (in_vault, in_vault), "money is conserved");
    }

    pub fn accounts(&self) -> Vec<(Account, Amount)> {
        BALANCES.after(self.court.state(), None, usize::MAX).unwrap()
    }

    pub fn globals(&self) -> Globals {
        GLOBALS.load(self.court.state(), ()).unwrap()
    }

    pub fn case(&self, id: CaseId) -> Case {
        CASES.load(self.court.state(), id).unwrap()
    }

    /// The case's current round.
    pub fn round(&self, id: CaseId) -> Round {
        ROUNDS.load(self.court.state(), self.case(id).round_id()).unwrap()
    }

    pub fn panel(&self, id: CaseId) -> Vec<Person> {
        self.round(id).seats.iter().map(|seat| person(&seat.key)).collect()
    }

    pub fn held(&self, account: Account) -> u64 {
        BALANCES.get(self.court.state(), account).unwrap().unwrap_or_default().units() as u64
    }

    pub fn balance(&self, who: Person) -> u64 {
        self.held(Account::Balance(public(who)))
    }

    pub fn stake(&self, who: Person) -> u64 {
        self.held(Account::Stake(public(who)))
    }

    pub fn events(&self) -> impl Iterator<Item = &Event> {
        self.log.iter().flat_map(|logged| &logged.outcome.entry.events)
    }
}
