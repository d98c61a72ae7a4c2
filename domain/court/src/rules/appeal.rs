//! The one appeal, and the way out of a round that is never drawn.

use assize_protocol::{Amount, CaseId};
use assize_wire::{Hash, PublicKey};

use super::{Draft, Step, ensure};
use crate::Refusal;
use crate::case::{APPEAL_ROUND, Ending, FIRST_ROUND, Phase};
use crate::event::{CaseEvent, NoticeKind};
use crate::tables::ROUNDS;

impl Draft<'_> {
    pub(super) fn appeal(&mut self, signer: PublicKey, id: CaseId, bond: Amount, grounds: Hash) -> Step {
        let mut case = self.case(id)?;
        let side = case.side_of(&signer).ok_or(Refusal::NotAParty)?;
        self.require_open(&case, FIRST_ROUND, Phase::AppealWindow)?;
        ensure(case.verdict.is_some_and(|verdict| side.may_appeal(verdict)), Refusal::NothingToAppeal)?;

        // An arbiter who is also a member has heard the case too, so its operator is left out as well.
        let first_panel: Vec<_> =
            ROUNDS.load(self, case.round_id())?.seats.iter().map(|seat| seat.key).collect();
        case.round = APPEAL_ROUND;
        let forum = self.begin_round(&mut case, side, bond, &first_panel)?;
        self.record(&case, CaseEvent::Appealed { by: side, forum });
        self.attach(&mut case, side, grounds);
        self.notify(&case, NoticeKind::Appealed, [case.party(side.other())]);
        Ok(())
    }

    /// There is never a second draw, so a court that withholds one gains no other panel by it.
    pub(super) fn abandon(&mut self, signer: PublicKey, id: CaseId) -> Step {
        let mut case = self.case(id)?;
        let round = ROUNDS.load(self, case.round_id())?;
        ensure(signer == case.party(round.bonded_by), Refusal::NotAParty)?;
        Self::require_phase(&case, case.round, Phase::Draw)?;
        ensure(self.globals.now() >= case.deadline, Refusal::TooEarly)?;
        if case.round == FIRST_ROUND {
            return self.close_unheard(&mut case, Ending::Abandoned);
        }
        self.call_off(&case)?;
        self.finalize(&mut case)
    }
}
