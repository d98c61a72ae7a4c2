//! Chain facts. One takes effect when more than two thirds of the replicas have reported it.

use assize_protocol::authorities::Authorities;
use assize_wire::PublicKey;

use super::{Draft, Step, ensure};
use crate::Refusal;
use crate::command::Fact;
use crate::event::{Event, Reason};
use crate::records::{Account, Report, Subject};
use crate::state::{Halt, View};
use crate::tables::*;

impl Fact {
    /// Whether the court waits for this fact. It keeps no other, so a liar cannot fill the state.
    pub(crate) fn is_awaited(
        &self,
        view: &(impl View + ?Sized),
        deposits: u64,
        generation: u32,
    ) -> Result<bool, Halt> {
        Ok(match self {
            Self::Deposit { id, .. } => (deposits..deposits + Self::DEPOSIT_WINDOW).contains(id),
            Self::Beacon { time, .. } => BEACONS_WANTED.get(view, *time)?.is_some(),
            Self::VaultSigners(signers) => HANDOVERS
                .get(view, generation + 1)?
                .is_some_and(|next| next.body().authorities.vault_signers() == *signers),
        })
    }

    /// Whether more than two thirds of these replicas have reported this fact.
    pub(crate) fn is_agreed(&self, reports: &[Report], authorities: &Authorities) -> bool {
        let counts = |report: &&Report| {
            report.fact == *self && authorities.replica_position(&report.replica).is_some()
        };
        reports.iter().filter(counts).count() >= authorities.supermajority()
    }
}

impl Draft<'_> {
    pub(super) fn report(&mut self, replica: PublicKey, fact: &Fact) -> Step {
        ensure(fact.is_awaited(self, self.globals.deposits, self.globals.generation)?, Refusal::NotDue)?;
        let mut reports = REPORTS.get(self, fact.subject())?.unwrap_or_default();
        reports.retain(|report| report.replica != replica);
        reports.push(Report { replica, fact: fact.clone() });
        self.put(REPORTS, fact.subject(), &reports);

        let authorities = self.authorities()?;
        if let Fact::Deposit { .. } = fact {
            // In the vault's order, so that one counter shows which are credited.
            while let Some(Fact::Deposit { account, amount, .. }) =
                self.establish(Fact::deposit_subject(self.globals.deposits), &authorities)?
            {
                self.globals.deposits += 1;
                // A token with an absurd supply must not stop every later deposit.
                if self.globals.deposited.checked_add(amount).is_some() {
                    self.transfer(Account::Vault, Account::Balance(account), amount, Reason::Deposit)?;
                }
            }
            return Ok(());
        }
        match self.establish(fact.subject(), &authorities)? {
            Some(Fact::Beacon { time, randao }) => {
                self.put(BEACONS, time, &randao);
                self.delete(BEACONS_WANTED, time);
                self.events.push(Event::BeaconFixed { time, randao });
                Ok(())
            }
            Some(Fact::VaultSigners(_)) => self.change_vault_signers(),
            _ => Ok(()),
        }
    }

    /// The fact about `subject` that enough current replicas agree on, whose reports are then cleared.
    fn establish(&mut self, subject: Subject, authorities: &Authorities) -> Result<Option<Fact>, Halt> {
        let reports = REPORTS.get(self, subject)?.unwrap_or_default();
        let agreed =
            reports.iter().map(|report| &report.fact).find(|fact| fact.is_agreed(&reports, authorities));
        Ok(agreed.cloned().inspect(|_| self.delete(REPORTS, subject)))
    }
}
