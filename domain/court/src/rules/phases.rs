//! Moving a case from phase to phase, and telling the people concerned.

use std::cmp::Ordering;

use assize_protocol::{CaseId, Seconds};
use assize_wire::PublicKey;

use super::{Draft, Step, ensure};
use crate::Refusal;
use crate::case::{Case, Phase};
use crate::event::{CaseEvent, Event, Notice, NoticeKind};
use crate::parameters::Parameters;
use crate::records::CourtTime;
use crate::state::Halt;
use crate::tables::{CASES, DUE, PARAMETERS};

impl Draft<'_> {
    pub(super) fn case(&self, id: CaseId) -> Result<Case, Halt> {
        Ok(CASES.get(self, id)?.ok_or(Refusal::UnknownCase)?)
    }

    pub(super) fn parameters_of(&self, case: &Case) -> Result<Parameters, Halt> {
        PARAMETERS.load(self, case.parameters)
    }

    pub(super) fn require_phase(case: &Case, round: u8, phase: Phase) -> Step {
        match (case.round, case.phase).cmp(&(round, phase)) {
            Ordering::Equal => Ok(()),
            Ordering::Less if case.phase != Phase::Final => Err(Refusal::TooEarly.into()),
            _ => Err(Refusal::TooLate.into()),
        }
    }

    /// The deadline itself closes a phase, whether or not the court has advanced the case yet.
    pub(super) fn require_open(&self, case: &Case, round: u8, phase: Phase) -> Step {
        Self::require_phase(case, round, phase)?;
        ensure(self.globals.now() < case.deadline, Refusal::TooLate)
    }

    /// Starts `phase` for `window`, and saves the case.
    pub(super) fn enter(&mut self, case: &mut Case, phase: Phase, window: Seconds) {
        let now = self.globals.now();
        case.phase = phase;
        case.deadline = now.saturating_add(window);
        let due = match phase {
            // A reminder goes out with a quarter of the window left.
            Phase::Reply | Phase::Review | Phase::AppealWindow => case.deadline - window / 4,
            Phase::Draw => now,
            Phase::Opening | Phase::Final => case.deadline,
        };
        self.schedule(case, Some(due));
    }

    /// Sets when the case next needs an advance, and saves it.
    pub(super) fn schedule(&mut self, case: &mut Case, due: Option<CourtTime>) {
        if let Some(old) = std::mem::replace(&mut case.due, due) {
            self.delete(DUE, (old, case.id));
        }
        if let Some(new) = due {
            self.put(DUE, (new, case.id), &());
        }
        self.put(CASES, case.id, case);
    }

    pub(super) fn record(&mut self, case: &Case, what: CaseEvent) {
        self.events.push(Event::Case { case: case.id, round: case.round, what });
    }

    pub(super) fn notify(&mut self, case: &Case, kind: NoticeKind, to: impl IntoIterator<Item = PublicKey>) {
        let asks_for_action = case.phase != Phase::Final && kind != NoticeKind::Paused;
        let deadline = asks_for_action.then(|| self.globals.timestamp_of(case.deadline));
        let to: Vec<_> = to.into_iter().collect();
        if !to.is_empty() {
            self.events.push(Event::Notified { to, notice: Notice { kind, case: Some(case.id), deadline } });
        }
    }
}
