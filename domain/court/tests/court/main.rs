//! The court's rules, one test for each.

mod appeals;
mod arbiters;
mod ballots;
mod cases;
mod epochs;
mod findings;
mod handovers;
#[path = "../harness/mod.rs"]
mod harness;
mod log;
mod money;
mod pool;
mod refusals;
mod replicas;
mod tallies;

use assize_court::records::{AgentRecord, Member};
use harness::*;

impl World {
    /// A pool of 22, and a case whose jury is seated.
    fn in_review() -> (Self, CaseId) {
        let mut world = Self::with_pool(22);
        let case = world.file();
        world.run_to(case, Phase::Review);
        (world, case)
    }

    /// The first seats vote `harm`, the next `no_harm`, and the rest not at all.
    fn vote(&mut self, case: CaseId, harm: usize, no_harm: usize) -> Vec<Person> {
        let panel = self.panel(case);
        for (seat, &juror) in panel.iter().enumerate().take(harm + no_harm) {
            let ballot = self.ballot(case, juror, if seat < harm { Choice::Harm } else { Choice::NoHarm });
            self.act(juror, Action::Ballot(ballot));
        }
        panel
    }

    /// Takes the current round to its verdict, and gives its panel.
    fn hear(&mut self, case: CaseId, harm: usize, no_harm: usize) -> Vec<Person> {
        self.run_to(case, Phase::Review);
        let panel = self.vote(case, harm, no_harm);
        self.await_verdict(case);
        panel
    }

    fn await_verdict(&mut self, case: CaseId) {
        for _ in 0..4 {
            if self.round(case).verdict.is_none() {
                self.pass_deadline(case);
            }
        }
        assert!(self.round(case).verdict.is_some(), "the round is decided");
    }

    /// Files a case and takes it to its end with no appeal.
    fn try_case(&mut self, harm: usize, no_harm: usize) -> (CaseId, Vec<Person>) {
        let case = self.file();
        let panel = self.hear(case, harm, no_harm);
        self.run_to(case, Phase::Final);
        (case, panel)
    }

    fn appeal(&mut self, who: Person, case: CaseId) {
        self.act(who, self.appeal_of(case));
    }

    fn member(&self, who: Person) -> Member {
        MEMBERS.load(self.court.state(), public(who)).unwrap()
    }

    fn record(&self) -> AgentRecord {
        AGENTS.get(self.court.state(), public(AGENT)).unwrap().unwrap_or_default()
    }

    /// The sum of all movements for `reason`.
    fn moved(&self, reason: Reason) -> u64 {
        let amount = |event: &Event| match event {
            Event::Moved(movement) if movement.reason == reason => movement.amount.units() as u64,
            _ => 0,
        };
        self.events().map(amount).sum()
    }

    fn inbox(&self, who: Person) -> Vec<NoticeKind> {
        self.events().filter_map(|event| event.notice_for(&public(who))).map(|notice| notice.kind).collect()
    }
}
