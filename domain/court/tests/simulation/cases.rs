//! Cases among members who leave, stay absent or lie, on one log.

use crate::harness::*;
use crate::{Dice, explore};

const VERDICTS: [Verdict; 4] =
    [Verdict::Dismissed, Verdict::Warning, Verdict::Delisting, Verdict::Revocation];

const EXPECTED: &[&str] = &[
    "round 0, Jury: Revocation",
    "round 0, Jury: Delisting",
    "round 0, Jury: Warning",
    "round 0, Jury: Dismissed",
    "round 0, Jury: Inconclusive",
    "round 0, Arbiters: Revocation",
    "round 0, Arbiters: Dismissed",
    "round 0, Arbiters: Inconclusive",
    "round 1, Jury: Revocation",
    "round 1, Jury: Dismissed",
    "round 1, Arbiters: Revocation",
    "round 1, Arbiters: Dismissed",
    "ended: Verdict",
    "ended: Settled",
    "ended: Refunded",
    "ended: Abandoned",
    "abandoned appeal",
    "moved: Slash",
    "moved: Reward",
    "moved: Remainder",
    "moved: Subsidy",
    "moved: BondForfeited",
    "refused: stake_locked",
    "early unstake",
    "early withdrawal",
    "opened by hand",
    "left sealed",
    "relayed",
    "outage",
    "parameters",
    "lying replica",
    "replica down",
];

#[test]
fn money_is_conserved_every_case_ends_nothing_stays_locked_and_the_log_replays() {
    let starts = [3, 16, 22, 24].map(World::with_pool);
    explore(2_000, EXPECTED, |dice| {
        let start = &starts[dice.below(starts.len())];
        let mut history = History { world: start.clone(), dice, heard: Vec::new(), counted: Vec::new() };
        history.run();
        history.wind_up();
        history.take_stock(start);
    });
}

struct History<'a> {
    world: World,
    dice: &'a mut Dice,
    /// The rounds whose panels have had their turn.
    heard: Vec<RoundId>,
    /// Ballots with sound shares that the court or every replica took in time.
    counted: Vec<(RoundId, Person, Choice)>,
}

impl History<'_> {
    fn run(&mut self) {
        self.world.chain.randomness = self.dice.below(1 << 30) as u64;
        let (health, note) = self.dice.pick(&[
            (Health::Lying, "lying replica"),
            (Health::Down, "replica down"),
            (Health::Down, "replica down"),
            (Health::Honest, "sound replicas"),
        ]);
        self.world.replicas[self.dice.below(5)].health = health;
        self.dice.note(note);
        self.world.file();
        for _ in 0..10 {
            self.meddle();
            let open = self.open_cases();
            open.iter().for_each(|case| self.take_part(*case));
            let Some(&case) = self.open_cases().first() else { break };
            if self.dice.one_in(15) {
                self.world.outage(1_000 + self.dice.below(100_000) as u64);
            } else if self.dice.one_in(8) {
                self.world.pass(self.dice.below(400) as u64);
            } else {
                self.world.pass_deadline(case);
            }
        }
    }

    fn open_cases(&self) -> Vec<CaseId> {
        (1..=self.world.globals().cases).filter(|case| self.world.case(*case).phase != Phase::Final).collect()
    }

    /// Tries something that the rules may well refuse.
    fn venture(&mut self, who: Person, action: Action) -> bool {
        let result = self.world.attempt(who, action);
        result.map_err(|refusal| self.dice.note(format!("refused: {}", refusal.code()))).is_ok()
    }

    /// Sends a command to the court, or only to the replicas.
    fn send(&mut self, who: Person, action: Action) -> bool {
        if !self.dice.one_in(6) {
            return self.venture(who, action);
        }
        let command = self.world.sign(who, action);
        self.world.relay(&command) == self.world.replicas.len()
    }

    fn meddle(&mut self) {
        let member = self.dice.below(self.world.globals().members as usize);
        let amount = Amount::new(1 + self.dice.below(9_000) as u64);
        match self.dice.below(20) {
            0..=2 => {
                self.world.act(member, Action::Leave);
                if self.venture(member, Action::Unstake) {
                    self.dice.note("early unstake");
                }
            }
            3 => self.world.act(member, Action::Pause),
            4 => self.world.act(member, Action::Resume),
            5 => drop(self.venture(member, Action::Stake { amount })),
            6 => self.world.deposit(member, amount.units() as u64),
            7 => {
                let (who, to) = (self.dice.pick(&[member, REPORTER]), EvmAddress([1 + member as u8; 20]));
                if self.venture(who, Action::Withdraw { to, amount }) {
                    self.dice.note("early withdrawal");
                }
            }
            8 => self.world.act(AGENT, Action::FundTreasury { amount }),
            9 => self.change_parameters(),
            10 => {
                let reporter = self.dice.pick(&[member, REPORTER, REPORTER]);
                let filed = self.world.file_as(reporter, Category::NonDelivery);
                assert!(matches!(filed, Ok(_) | Err(Refusal::InsufficientFunds(..))), "{filed:?}");
            }
            11 => self.world.chain.beacon_stalled = self.dice.one_in(2),
            _ => {}
        }
    }

    fn change_parameters(&mut self) {
        let mut amount = |least: u64, span| Amount::new(least + self.dice.below(span) as u64);
        let changed = Parameters {
            report_bond: amount(5_000, 9_000),
            minimum_stake: amount(40_000, 11_000),
            minority_slash: amount(0, 30_000),
            absence_slash: amount(0, 70_000),
            ballot_fee: amount(0, 600),
            subsidy_budget: amount(0, 5_000),
            reply_window: 1 + self.dice.below(500) as u64,
            opening_window: 1 + self.dice.below(500) as u64,
            ..parameters()
        };
        self.world.govern(Decision::SetParameters(changed)).unwrap();
    }

    fn take_part(&mut self, id: CaseId) {
        let case = self.world.case(id);
        let parties = [case.reporter, case.agent].map(|key| person(&key));
        match case.phase {
            Phase::Reply => match self.dice.below(16) {
                0 => parties.into_iter().for_each(|who| {
                    self.venture(who, Action::Settle { case: id, terms: digest(1) });
                }),
                1 => assert_eq!(self.world.refund(AGENT, id, None).is_ok(), case.round == FIRST_ROUND),
                2 => drop(self.venture(AGENT, Action::AddDocument { case: id, document: digest(1) })),
                _ => {}
            },
            Phase::Draw => {
                let owner = person(&case.party(self.world.round(id).bonded_by));
                if self.venture(owner, Action::Abandon { case: id }) && case.round == APPEAL_ROUND {
                    self.dice.note("abandoned appeal");
                }
            }
            Phase::Review if !self.heard.contains(&case.round_id()) => {
                self.heard.push(case.round_id());
                self.deliberate(&case);
            }
            Phase::Opening => self.open_by_hand(id),
            Phase::AppealWindow if self.dice.one_in(2) => {
                let appellant = self.dice.pick(&parties);
                self.send(appellant, self.world.appeal_of(id));
            }
            _ => {}
        }
    }

    fn deliberate(&mut self, case: &Case) {
        let (harm_in_ten, absent_in_ten) = (self.dice.pick(&[1, 5, 9]), self.dice.pick(&[0, 0, 1, 5]));
        let forum = self.world.round(case.id).forum();
        for who in self.world.panel(case.id) {
            let choice = if self.dice.below(10) < harm_in_ten { Choice::Harm } else { Choice::NoHarm };
            if self.dice.below(10) < absent_in_ten {
                continue;
            }
            if forum == Forum::Arbiters {
                let verdict =
                    if choice == Choice::Harm { self.dice.pick(&VERDICTS[1..]) } else { VERDICTS[0] };
                self.send(who, self.world.ruling(case.id, verdict));
            } else if self.dice.one_in(8) {
                self.send(who, Action::Ballot(self.world.ballot_without_shares(case.id, who, choice)));
            } else {
                let ballot = Action::Ballot(self.world.ballot(case.id, who, choice));
                if self.send(who, ballot) {
                    self.counted.push((case.round_id(), who, choice));
                }
            }
        }
    }

    fn open_by_hand(&mut self, case: CaseId) {
        for seat in self.world.round(case).seats {
            let Some(commitment) = seat.commitment().filter(|_| self.dice.one_in(2)) else { continue };
            let (who, id) = (person(&seat.key), self.world.seat(case, person(&seat.key)));
            if self.send(who, Action::Open(id.open(&commitment, id.salt(key(who))).unwrap())) {
                self.dice.note("opened by hand");
            }
        }
    }

    /// From here nobody does anything for a case, and yet each must end.
    fn wind_up(&mut self) {
        self.world.chain.beacon_stalled = false;
        for case in self.open_cases() {
            self.world.run_to(case, Phase::Final);
        }
        self.world.assert_everyone_can_cash_out();
        let (globals, state) = (self.world.globals(), self.world.court.state());
        assert_eq!((globals.oldest_undrawn, globals.newest_undrawn), (None, None));
        assert!(OPENINGS.after(state, None, 1).unwrap().is_empty());
        assert!(OPEN_CASES.after(state, None, 1).unwrap().is_empty());
        assert!(SEALED_SHARES.after(state, None, 1).unwrap().is_empty());

        for &(round, who, choice) in &self.counted {
            let round = ROUNDS.load(state, round).unwrap();
            assert_eq!(
                round.seats[round.seat_of(&public(who)).unwrap()].choice(),
                Some(choice),
                "a ballot is lost"
            );
        }
        let verdicts = (1..=globals.cases).filter_map(|case| self.world.case(case).verdict);
        let record = AGENTS.load(state, public(AGENT)).unwrap();
        assert_eq!(record.standing(), verdicts.map(Verdict::standing).max().unwrap_or_default());
        assert_eq!(record.in_force, record.finalized);
    }

    fn take_stock(&mut self, start: &World) {
        // Checking every signature again is most of a replay's cost, so one history in ten does it.
        let (mut auditor, from_bytes) = (start.court.clone(), self.dice.one_in(10));
        for logged in &self.world.log[start.log.len()..] {
            let replayed = if from_bytes {
                auditor.replay(&logged.outcome.bytes).unwrap()
            } else {
                auditor.apply(&logged.command).unwrap()
            };
            replayed.entry.events.iter().filter_map(describe).for_each(|what| self.dice.note(what));
        }
        assert_eq!(auditor.checkpoint(), self.world.court.checkpoint());
        assert!(auditor.state() == self.world.court.state());

        let rounds = ROUNDS.after(auditor.state(), None, usize::MAX).unwrap();
        if rounds.iter().flat_map(|(_, round)| &round.seats).any(|seat| seat.commitment().is_some()) {
            self.dice.note("left sealed");
        }
    }
}

fn describe(event: &Event) -> Option<String> {
    Some(match event {
        Event::Case { round, what: CaseEvent::Decided { forum, verdict, .. }, .. } => {
            format!("round {round}, {forum:?}: {verdict:?}")
        }
        Event::Case { what: CaseEvent::Closed { ending, .. }, .. } => format!("ended: {ending:?}"),
        Event::Moved(movement) => format!("moved: {:?}", movement.reason),
        Event::Relayed { .. } => "relayed".into(),
        Event::Outage { .. } => "outage".into(),
        Event::ParametersSet { .. } => "parameters".into(),
        _ => return None,
    })
}
