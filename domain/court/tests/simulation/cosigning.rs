//! A court and five replicas with logs of their own, over a network that loses and reorders messages.
//!
//! The lying replica sends false ticks, signs junk and withholds signatures. It does not sign two
//! histories: with that and a court that has lost its log, a majority quorum cannot be safe.

use std::collections::{BTreeMap, BTreeSet};

use assize_court::replica::choose_history;
use assize_protocol::authorities::Lineage;
use assize_protocol::overlay::{Checkpoint, EmergencyOverlay};
use assize_wire::Signed;

use crate::harness::*;
use crate::node::{History, Log, Node, conflict, is_prefix};
use crate::{Dice, explore};

const REPLICAS: usize = 5;
const QUORUM: usize = 3;

const EXPECTED: &[&str] = &[
    "message lost",
    "outage",
    "restored",
    "restored without a cosigned entry",
    "court took entries from a replica",
    "court gave up a tail",
    "court needed more than a quorum of tails",
    "replica gave up a tail",
    "page fenced off",
    "signature held for the clock",
    "lie logged",
];

#[test]
fn cosigned_checkpoints_never_conflict_none_is_lost_and_the_network_always_recovers() {
    let mut start = World::with_pool(0);
    let case = start.file();
    start.run_to(case, Phase::Review);
    start.pass(TIMING.tick_interval);
    // Only the replicas hold these, so they must carry them through every fork.
    for arbiter in start.panel(case) {
        let ruling = start.sign(arbiter, start.ruling(case, Verdict::Revocation));
        assert_eq!(start.relay(&ruling), REPLICAS);
    }
    explore(300, EXPECTED, |dice| {
        let mut network = Network::new(&start, dice);
        (0..40).for_each(|_| network.suffer());
        network.recover();
        assert_eq!(CASES.load(network.court.court.state(), case).unwrap().verdict, Some(Verdict::Revocation));
    });
}

enum Message {
    Tick(Verified),
    Page {
        to: usize,
        start: u64,
        history: History,
    },
    Signature {
        to: usize,
        signed: Signed<EmergencyOverlay>,
    },
    /// To a replica, or else to the court.
    Cosigned {
        to: Option<usize>,
        history: History,
    },
    AskForTail {
        to: usize,
        start: u64,
    },
    Tail {
        from: usize,
        start: u64,
        history: History,
    },
}

struct Network<'a> {
    dice: &'a mut Dice,
    /// The true time, the chains and the clients' keys.
    world: World,
    lineage: Lineage,
    court: Log,
    /// Logs that the court once had, each with its cosigned length.
    backups: Vec<(History, usize)>,
    start: u64,
    /// While the court is starting, the tails that it has gathered.
    tails: Option<BTreeMap<usize, History>>,
    nodes: Vec<Node>,
    cut_off: [bool; REPLICAS],
    in_flight: Vec<Message>,
    is_faulty: bool,
    /// What only an observer of everything knows: who signed each root, and its history.
    signed: BTreeMap<Hash, (BTreeSet<usize>, History)>,
    cosigned: History,
}

impl<'a> Network<'a> {
    fn new(start: &World, dice: &'a mut Dice) -> Self {
        let node = |replica: &Replica| Node::new(replica.clone(), &start.court, dice.below(17) as i64 - 8);
        let mut nodes: Vec<_> = start.replicas.iter().map(node).collect();
        if dice.one_in(2) {
            nodes[0].replica.health = Health::Lying;
        }
        Self {
            dice,
            world: start.clone(),
            lineage: start.genesis.lineage(),
            court: Log::new(&start.court),
            backups: vec![(Vec::new(), 0)],
            start: 0,
            tails: None,
            nodes,
            cut_off: [false; REPLICAS],
            in_flight: Vec::new(),
            is_faulty: true,
            signed: BTreeMap::new(),
            cosigned: Vec::new(),
        }
    }

    fn suffer(&mut self) {
        match self.dice.below(16) {
            0 => self.restore_court(),
            1 => self.strand_a_minority(),
            2..=4 => self.cut_off = std::array::from_fn(|_| self.dice.one_in(3)),
            5 if self.dice.one_in(3) => self.world.now += 5_000,
            5..=8 => self.world.now += 61,
            9..=11 => self.write_gift(),
            _ => {}
        }
        self.exchange();
    }

    fn write_gift(&mut self) {
        if self.tails.is_none() {
            let gift = self.world.sign(AGENT, Action::FundTreasury { amount: Amount::new(1) });
            self.court.write(gift).unwrap();
            self.backups.push((self.court.history.clone(), self.court.cosigned));
        }
    }

    /// The court loses the end of its log, or comes back from a backup, which may be of a dead branch.
    fn restore_court(&mut self) {
        if self.dice.one_in(2) {
            let age = self.dice.pick(&[0, 1, 3, 8]);
            self.court.roll_back(self.court.history.len().saturating_sub(age));
        } else {
            let (history, cosigned) = &self.backups[self.dice.below(self.backups.len())];
            self.court.roll_back(0);
            self.court.follow(history);
            self.court.cosigned = *cosigned;
        }
        let lost = !is_prefix(&self.cosigned, &self.court.history);
        self.dice.note(if lost { "restored without a cosigned entry" } else { "restored" });
        self.start += 1;
        self.tails = Some(BTreeMap::new());
    }

    /// The way to a fork: only two replicas get the newest entries, and the restored court hears from the rest.
    fn strand_a_minority(&mut self) {
        let few = [self.dice.below(REPLICAS), self.dice.below(REPLICAS)];
        self.cut_off = std::array::from_fn(|replica| !few.contains(&replica));
        self.write_gift();
        self.world.now += 61;
        (0..3).for_each(|_| self.exchange());
        self.cut_off = self.cut_off.map(|was| !was);
        self.restore_court();
        (0..3).for_each(|_| self.exchange());
    }

    /// With the faults over, but the liar still lying, every replica must see the clock catch up.
    fn recover(&mut self) {
        (self.is_faulty, self.cut_off) = (false, [false; REPLICAS]);
        let healed_at = self.world.now;
        let is_current = |node: &Node| {
            let last = node.log.history[..node.log.cosigned].last();
            last.is_some_and(|link| link.overlay.as_ref().unwrap().time > healed_at + 20)
        };
        for _ in 0..40 {
            self.world.now += 20;
            self.exchange();
            if self.tails.is_none() && self.nodes.iter().all(is_current) {
                assert!(is_prefix(&self.cosigned, &self.court.history), "something cosigned is lost");
                if GLOBALS.load(self.court.court.state(), ()).unwrap().outages > 0 {
                    self.dice.note("outage");
                }
                return;
            }
        }
        panic!("the network does not get going again");
    }

    fn exchange(&mut self) {
        for to in 0..REPLICAS {
            let (start, history) = (self.start, self.court.history.clone());
            let is_starting = self.tails.is_some();
            self.in_flight.push(if is_starting {
                Message::AskForTail { to, start }
            } else {
                Message::Page { to, start, history }
            });
            if !self.cut_off[to] {
                self.work(to);
            }
        }
        let mut arriving = std::mem::take(&mut self.in_flight);
        while !arriving.is_empty() {
            let message = arriving.swap_remove(self.dice.below(arriving.len()));
            match self.dice.below(10) {
                0 if self.is_faulty => self.dice.note("message lost"),
                1..=3 if self.is_faulty => self.in_flight.push(message),
                _ => self.deliver(message),
            }
        }
    }

    /// What a replica does unprompted: it ticks, signs, and repeats what may have been lost.
    fn work(&mut self, me: usize) {
        let node = &mut self.nodes[me];
        let now = self.world.now.saturating_add_signed(node.clock_offset);
        let is_liar = node.replica.health == Health::Lying;
        let tick = if is_liar {
            self.dice.one_in(6).then(|| node.replica.lie(&node.log.court, now))
        } else {
            node.replica.tick(&node.log.court, node.log.cosigned_size(), now, &self.world.chain)
        };
        self.in_flight.extend(tick.map(Message::Tick));
        let to = self.dice.pick(&[None, Some(0), Some(1), Some(2), Some(3), Some(4)]);
        self.in_flight.push(Message::Cosigned { to, history: node.best.clone() });

        let repeated = node.last_signature.clone();
        let mut signatures = node.sign(now);
        let newest = node.log.history.iter().rev().find_map(|link| link.overlay.as_ref());
        if newest.is_some_and(|overlay| overlay.time > now + TIMING.skew) {
            assert!(signatures.iter().all(|signed| Some(signed.body()) != newest));
            self.dice.note("signature held for the clock");
        }
        signatures.iter().for_each(|signed| self.observe(me, signed.body().checkpoint));
        signatures.extend(repeated);
        if let Some(signed) = signatures.last().filter(|_| is_liar && self.dice.one_in(4)) {
            let junk = EmergencyOverlay { time: now + 9_999, ..signed.body().clone() };
            signatures.push(self.nodes[me].replica.secrets.key.sign(junk));
        }
        for signed in signatures {
            if !(is_liar && self.is_faulty && self.dice.one_in(2)) {
                self.in_flight
                    .extend((0..REPLICAS).map(|to| Message::Signature { to, signed: signed.clone() }));
            }
        }
    }

    /// A checkpoint is cosigned once a quorum has signed it, even if no node has learnt that yet.
    fn observe(&mut self, signer: usize, checkpoint: Checkpoint) {
        let history = &self.nodes[signer].log.history[..(checkpoint.size - self.world.court.size()) as usize];
        let (signers, _) =
            self.signed.entry(checkpoint.root).or_insert_with(|| (BTreeSet::new(), history.to_vec()));
        signers.insert(signer);
        if signers.len() >= QUORUM {
            assert!(!conflict(history, &self.cosigned), "two cosigned checkpoints conflict");
            if history.len() > self.cosigned.len() {
                self.cosigned = history.to_vec();
            }
        }
    }

    fn deliver(&mut self, message: Message) {
        match message {
            Message::Page { to, .. }
            | Message::Signature { to, .. }
            | Message::AskForTail { to, .. }
            | Message::Cosigned { to: Some(to), .. }
                if self.cut_off[to] => {}
            Message::Tick(tick) if self.tails.is_none() => {
                let is_lie = self.nodes[0].replica.health == Health::Lying
                    && tick.signer() == self.nodes[0].replica.secrets.key.public();
                match self.court.write(tick) {
                    Ok(()) if is_lie => self.dice.note("lie logged"),
                    result => assert!(matches!(result, Ok(()) | Err(Refusal::StaleTick))),
                }
            }
            Message::Page { to, start, history } if is_prefix(&self.nodes[to].log.history, &history) => {
                if start < self.nodes[to].fence {
                    return self.dice.note("page fenced off");
                }
                self.nodes[to].log.follow(&history);
                self.show_cosigned(to, Vec::new());
            }
            Message::Signature { to, signed } => {
                if let Some(cosigned) = self.nodes[to].endorsements.add(signed, &self.lineage) {
                    let (signers, history) = self.signed[&cosigned.body().checkpoint.root].clone();
                    assert!(
                        signers.len() >= QUORUM
                            && history.last().unwrap().overlay.as_ref() == Some(cosigned.body())
                    );
                    self.show_cosigned(to, history);
                }
            }
            Message::Cosigned { to: Some(to), history } => self.show_cosigned(to, history),
            Message::Cosigned { to: None, history } if self.tails.is_none() => {
                assert!(is_prefix(&history, &self.court.history), "a running court lacks something cosigned");
                self.court.cosigned = self.court.cosigned.max(history.len());
            }
            Message::AskForTail { to, start } => {
                let node = &mut self.nodes[to];
                node.fence = node.fence.max(start);
                self.in_flight.push(Message::Tail { from: to, start, history: node.log.history.clone() });
            }
            Message::Tail { from, start, history } if start == self.start => self.take_tail(from, history),
            _ => {}
        }
    }

    fn show_cosigned(&mut self, to: usize, history: History) {
        let node = &mut self.nodes[to];
        if history.len() > node.best.len() {
            node.best = history;
        }
        if node.reconcile() {
            self.dice.note("replica gave up a tail");
        }
    }

    fn take_tail(&mut self, from: usize, history: History) {
        let Some(tails) = &mut self.tails else { return };
        tails.insert(from, history);
        let end =
            |history: &History| history.last().map_or(self.world.court.checkpoint(), |link| link.checkpoint);
        let histories: BTreeMap<_, _> = tails
            .values()
            .chain([&self.court.history])
            .map(|history| (end(history).root, history.clone()))
            .collect();
        let ends: Vec<_> = tails.values().map(end).collect();
        let extends =
            |old: &Checkpoint, new: &Checkpoint| is_prefix(&histories[&old.root], &histories[&new.root]);
        let Some(chosen) = choose_history(end(&self.court.history), &ends, QUORUM, extends) else {
            if ends.len() >= QUORUM {
                self.dice.note("court needed more than a quorum of tails");
            }
            return;
        };

        let chosen = &histories[&chosen.root];
        if !is_prefix(&self.court.history, chosen) {
            self.dice.note("court gave up a tail");
            self.court.roll_back(self.court.cosigned);
        }
        if chosen.len() > self.court.history.len() {
            self.dice.note("court took entries from a replica");
        }
        assert!(is_prefix(&self.cosigned, chosen), "something cosigned is lost");
        self.court.follow(chosen);
        self.tails = None;
    }
}
