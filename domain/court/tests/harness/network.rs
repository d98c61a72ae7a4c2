//! The replicas' ticks and the court's advances, which move a [`World`] through time.

use assize_court::ballot::Share;
use assize_court::replica::{ChainQuestions, Circumstances, RegistryNews, Relay, TickPlan, plan_tick};
use assize_protocol::authorities;
use assize_wire::Signed;

use super::*;

/// What the chains show as final.
#[derive(Clone, Default)]
pub struct Chain {
    pub deposits: Vec<(PublicKey, Amount)>,
    /// Every beacon follows from this and its time.
    pub randomness: u64,
    pub beacon_stalled: bool,
    pub vault_signers: Vec<EvmAddress>,
}

impl Chain {
    pub fn beacon(&self, time: Timestamp) -> Hash {
        digest(time ^ self.randomness)
    }

    fn answers(&self, court: &MemoryCourt) -> Vec<Fact> {
        let asked = ChainQuestions::read(court.state()).unwrap();
        let deposits = (0..).zip(&self.deposits).skip(asked.next_deposit as usize);
        let beacons = asked.beacons.iter().filter(|_| !self.beacon_stalled);
        deposits
            .map(|(id, &(account, amount))| Fact::Deposit { id, account, amount })
            .chain(beacons.map(|&time| Fact::Beacon { time, randao: self.beacon(time) }))
            .chain(asked.vault_signers.then(|| Fact::VaultSigners(self.vault_signers.clone())))
            .collect()
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Health {
    Honest,
    Down,
    Lying,
}

#[derive(Clone)]
pub struct Replica {
    pub secrets: ReplicaSecrets,
    pub relay: Relay,
    pub health: Health,
    pub registry: RegistryNews,
    last_tick: Option<Signed<Command>>,
}

impl Replica {
    pub fn new(number: u8) -> Self {
        let secrets = ReplicaSecrets::from_seed(&[number; 32]);
        Self {
            secrets,
            relay: Relay::default(),
            health: Health::Honest,
            registry: RegistryNews::default(),
            last_tick: None,
        }
    }

    pub fn public(&self) -> authorities::Replica {
        self.secrets.public("".into())
    }

    pub fn carry(&mut self, log: &MemoryCourt, command: &Verified) -> bool {
        let slot = Relay::check(log.state(), log.size(), command);
        slot.map(|slot| self.relay.hold(slot, command.clone())).is_ok()
    }

    /// The tick that it would send now, new or not, if `log` is its own.
    pub fn tick(
        &mut self,
        log: &MemoryCourt,
        cosigned_size: u64,
        now: Timestamp,
        chain: &Chain,
    ) -> Option<Verified> {
        self.relay.sweep(log.state(), log.size(), cosigned_size).unwrap();
        let circumstances = Circumstances {
            secrets: &self.secrets,
            now,
            cosigned_size,
            last_tick: self.last_tick.as_ref(),
            relay: &self.relay,
            facts: &chain.answers(log),
            registry: &self.registry,
        };
        match plan_tick(log.state(), &circumstances).unwrap() {
            TickPlan::New(tick) => self.last_tick = Some(*tick),
            TickPlan::Resend => {}
            TickPlan::Wait(_) => return None,
        }
        self.last_tick.clone().map(|tick| Verified::new(tick).unwrap())
    }

    /// Signs `tick` as its next in `log`, whatever it says.
    pub fn assert(&self, log: &MemoryCourt, tick: Tick) -> Verified {
        let last = TICKS.get(log.state(), self.secrets.key.public()).unwrap().unwrap_or_default();
        let action = Action::Tick(Box::new(Tick { sequence: last.sequence + 1, ..tick }));
        let command =
            Command { network: log.checkpoint().network, nonce: Nonce([0; 16]), expires_at: None, action };
        Verified::new(self.secrets.key.sign(command)).unwrap()
    }

    /// A tick that is false in every part.
    pub fn lie(&self, log: &MemoryCourt, now: Timestamp) -> Verified {
        let asked = ChainQuestions::read(log.state()).unwrap();
        let deposit =
            Fact::Deposit { id: asked.next_deposit, account: public(STRANGER), amount: Amount::new(PURSE) };
        let beacons = asked.beacons.iter().map(|&time| Fact::Beacon { time, randao: Hash::ZERO });
        let shares =
            OPENINGS.after(log.state(), None, Tick::MAX_RELEASES).unwrap().into_iter().map(|(id, _)| {
                let seats = ROUNDS.load(log.state(), id).unwrap().seats.len();
                Release { case: id.0, round: id.1, shares: vec![Some(Share([7; 32])); seats] }
            });
        let payout = PAYOUTS.load(log.state(), ()).unwrap().collecting.map(|root| PayoutSignature {
            sequence: root.sequence,
            signature: self.secrets.vault.sign(&VAULT.domain().root_digest(root.sequence, &Hash::ZERO)),
        });
        let tick = Tick {
            sequence: 0,
            relayed: vec![Bytes(vec![0xff; 40])],
            shares: shares.collect(),
            payout,
            facts: beacons.chain([deposit]).collect(),
            time: [0, now + 500, u64::MAX][log.size() as usize % 3],
            ..Tick::default()
        };
        self.assert(log, tick)
    }
}

impl World {
    /// One replica's tick, if it has one. Every signing point counts as cosigned at once.
    pub fn tick(&mut self, replica: usize) -> bool {
        let cosigned_size = self.court.overlay().map_or(1, |overlay| overlay.checkpoint.size);
        let tick = self.replicas[replica].tick(&self.court, cosigned_size, self.now, &self.chain);
        tick.map(|tick| self.submit(tick).unwrap()).is_some()
    }

    /// The court's advance for the case, if one is due.
    pub fn advance_for(&mut self, case: CaseId) -> Option<Verified> {
        let proof = match Due::of(self.court.state(), &self.case(case)).unwrap()? {
            Due::Draw { vrf_key, input } => {
                let secrets = self.court_secrets.iter().find(|secrets| secrets.vrf.public() == vrf_key);
                Some(secrets.unwrap().vrf.prove(&input))
            }
            _ => None,
        };
        Some(self.sign_as_court(Action::Advance { case, proof }))
    }

    /// Lets every replica tick, and says whether an honest one did.
    pub fn ticks(&mut self) -> bool {
        let mut ticked = false;
        for replica in 0..self.replicas.len() {
            ticked |= self.replicas[replica].health == Health::Honest && self.tick(replica);
        }
        ticked
    }

    /// Runs the replicas and the court until neither has anything to do at this moment.
    pub fn settle(&mut self) {
        for _ in 0..100 {
            let (mut busy, now) = (false, self.globals().now());
            for ((due, case), ()) in DUE.after(self.court.state(), None, usize::MAX).unwrap() {
                if let Some(advance) = (due <= now).then(|| self.advance_for(case)).flatten() {
                    self.submit(advance).unwrap();
                    busy = true;
                }
            }
            // A liar goes first, so that its word is in before the truth.
            if let Some(liar) = self.replicas.iter().find(|replica| replica.health == Health::Lying) {
                self.submit(liar.lie(&self.court, self.now)).unwrap();
            }
            if !(self.ticks() || busy) {
                return;
            }
        }
        panic!("the network never comes to rest");
    }

    /// Lets time pass with no outage.
    pub fn pass(&mut self, mut seconds: u64) {
        while seconds > 0 {
            let step = seconds.min(TIMING.outage_step - TIMING.tick_interval);
            seconds -= step;
            self.now += step;
            self.settle();
        }
    }

    pub fn outage(&mut self, seconds: u64) {
        self.now += seconds;
        self.settle();
    }

    pub fn pass_deadline(&mut self, case: CaseId) {
        let deadline = self.globals().timestamp_of(self.case(case).deadline);
        self.pass(deadline.saturating_sub(self.now).max(TIMING.tick_interval));
    }

    #[track_caller]
    pub fn run_to(&mut self, case: CaseId, phase: Phase) {
        for _ in 0..12 {
            if self.case(case).phase == phase {
                return;
            }
            self.pass_deadline(case);
        }
        panic!("case {case} never reaches {phase:?}: {:?}", self.case(case));
    }

    /// Hands `command` to the replicas, and not to the court. Gives how many took it.
    pub fn relay(&mut self, command: &Verified) -> usize {
        self.replicas.iter_mut().map(|replica| usize::from(replica.carry(&self.court, command))).sum()
    }
}
