//! A member's life: stake, voting key, pauses, absences, slashes and leaving.

use assize_protocol::Amount;
use assize_wire::PublicKey;

use super::{Draft, Step, ensure};
use crate::Refusal;
use crate::case::{Case, Round};
use crate::event::{Event, NoticeKind, Reason};
use crate::records::{Account, Member, MemberStatus};
use crate::state::Halt;
use crate::tables::{AUTHORITIES, MEMBERS};

impl Draft<'_> {
    fn member(&self, key: PublicKey) -> Result<Member, Halt> {
        Ok(MEMBERS.get(self, key)?.ok_or(Refusal::NotAMember)?)
    }

    pub(super) fn save_member(&mut self, key: PublicKey, member: &Member) -> Step {
        self.put(MEMBERS, key, member);
        self.events.push(Event::MemberChanged {
            member: key,
            status: member.status,
            voting_key: member.voting_key,
        });
        self.refresh_pool(key, member)
    }

    pub(super) fn stake(&mut self, key: PublicKey, amount: Amount) -> Step {
        let member = self.member(key)?;
        self.pay(Account::Balance(key), Account::Stake(key), amount, Reason::Stake)?;
        self.refresh_pool(key, &member)
    }

    pub(super) fn set_voting_key(&mut self, key: PublicKey, voting_key: Option<PublicKey>) -> Step {
        self.save_member(key, &Member { voting_key, ..self.member(key)? })
    }

    pub(super) fn pause(&mut self, key: PublicKey) -> Step {
        self.save_member(key, &Member { status: MemberStatus::Paused, ..self.member(key)? })
    }

    pub(super) fn resume(&mut self, key: PublicKey) -> Step {
        self.save_member(key, &Member { status: MemberStatus::Active, ..self.member(key)? })
    }

    pub(super) fn leave(&mut self, key: PublicKey) -> Step {
        let member = self.member(key)?;
        let left_at_ticket = if member.status == MemberStatus::Leaving {
            member.left_at_ticket
        } else {
            self.globals.next_ticket
        };
        self.save_member(key, &Member { status: MemberStatus::Leaving, left_at_ticket, ..member })
    }

    pub(super) fn unstake(&mut self, key: PublicKey) -> Step {
        let member = self.member(key)?;
        ensure(member.status == MemberStatus::Leaving, Refusal::NotLeaving)?;
        let may_be_drawn = self.globals.oldest_undrawn.is_some_and(|ticket| ticket < member.left_at_ticket);
        ensure(member.open_seats == 0 && !may_be_drawn, Refusal::StakeLocked)?;
        self.pay(
            Account::Stake(key),
            Account::Balance(key),
            self.balance(Account::Stake(key))?,
            Reason::Unstake,
        )
    }

    pub(super) fn count_seats(&mut self, jurors: &[PublicKey], change: i32) -> Step {
        MEMBERS.preload(self, jurors.iter().copied())?;
        for juror in jurors {
            let mut member = MEMBERS.load(self, *juror)?;
            member.open_seats = member.open_seats.saturating_add_signed(change);
            self.put(MEMBERS, *juror, &member);
        }
        Ok(())
    }

    /// Takes `amount`, or the stake that is left if that is less.
    pub(super) fn slash(&mut self, key: PublicKey, into: Account, amount: Amount) -> Step {
        let taken = amount.min(self.balance(Account::Stake(key))?);
        if taken == Amount::ZERO {
            return Ok(());
        }
        self.transfer(Account::Stake(key), into, taken, Reason::Slash)?;
        self.refresh_pool(key, &MEMBERS.load(self, key)?)
    }

    /// Pauses each juror without an opened ballot, and notes whether it owes a slash.
    pub(super) fn mark_absences(&mut self, case: &Case, round: &mut Round) -> Step {
        let (now, period) = (self.globals.now(), self.parameters_of(case)?.review_window);
        // Replicas that have gone took their shares with them, which is not the juror's fault.
        let shares_lost = AUTHORITIES.load(self, round.generation)?.replicas != self.authorities()?.replicas;
        let mut paused = Vec::new();
        for seat in round
            .seats
            .iter_mut()
            .filter(|seat| seat.vote.is_none() || (seat.choice().is_none() && !shares_lost))
        {
            let mut member = MEMBERS.load(self, seat.key)?;
            // One missed week costs one slash, however many cases fell in it.
            seat.slashable = member.last_absence_slash.is_none_or(|last| now >= last.saturating_add(period));
            if seat.slashable {
                member.last_absence_slash = Some(now);
            }
            if member.status == MemberStatus::Active {
                member.status = MemberStatus::Paused;
                paused.push(seat.key);
            }
            self.save_member(seat.key, &member)?;
        }
        self.notify(case, NoticeKind::Paused, paused);
        Ok(())
    }
}
