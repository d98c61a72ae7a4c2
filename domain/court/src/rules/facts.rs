//! Chain facts. One takes effect when it is in the latest tick of more than two thirds of the replicas.

use assize_wire::PublicKey;

use super::{Draft, Step};
use crate::command::Fact;
use crate::event::{Event, Reason};
use crate::records::{Account, Globals};
use crate::state::{Halt, View};
use crate::tables::*;

impl Fact {
    /// Those of `facts` that the court waits for, in their order.
    pub(crate) fn awaited(
        facts: &[Self],
        view: &(impl View + ?Sized),
        globals: &Globals,
    ) -> Result<Vec<Self>, Halt> {
        let kept = |fact: &Self| Ok(fact.is_awaited(view, globals)?.then(|| fact.clone()));
        facts.iter().filter_map(|fact| kept(fact).transpose()).collect()
    }

    fn is_awaited(&self, view: &(impl View + ?Sized), globals: &Globals) -> Result<bool, Halt> {
        Ok(match self {
            Self::Deposit { id, .. } => {
                (globals.deposits..globals.deposits + Self::DEPOSIT_WINDOW).contains(id)
            }
            Self::Beacon { time, .. } => BEACONS_WANTED.get(view, *time)?.is_some(),
            Self::VaultSigners(signers) => HANDOVERS
                .get(view, globals.generation + 1)?
                .is_some_and(|next| next.body().authorities.vault_signers() == *signers),
        })
    }
}

impl Draft<'_> {
    /// A tick replaces all that its replica reported before. Otherwise the reports of replicas that were
    /// each misled for a while, and never together, would add up to a false fact.
    pub(super) fn report(&mut self, replica: PublicKey, facts: &[Fact]) -> Step {
        let facts = Fact::awaited(facts, self, &self.globals)?;
        if facts.is_empty() {
            if REPORTS.get(self, replica)?.is_some() {
                self.delete(REPORTS, replica);
            }
            return Ok(());
        }
        self.put(REPORTS, replica, &facts);

        let authorities = self.authorities()?;
        REPORTS.preload(self, authorities.replica_keys())?;
        let reports = authorities.replica_keys().filter_map(|key| REPORTS.get(self, key).transpose());
        let reports = reports.collect::<Result<Vec<_>, _>>()?;
        for fact in facts {
            let witnesses = reports.iter().filter(|report| report.contains(&fact)).count();
            // An earlier fact of this tick may have settled the same question.
            if witnesses >= authorities.supermajority() && fact.is_awaited(self, &self.globals)? {
                self.establish(fact)?;
            }
        }
        Ok(())
    }

    fn establish(&mut self, fact: Fact) -> Step {
        match fact {
            // In the vault's order, so that one counter shows which are credited.
            Fact::Deposit { id, .. } if id != self.globals.deposits => {}
            Fact::Deposit { account, amount, .. } => {
                self.globals.deposits += 1;
                // A token with an absurd supply must not stop every later deposit.
                if self.globals.deposited.checked_add(amount).is_some() {
                    self.transfer(Account::Vault, Account::Balance(account), amount, Reason::Deposit)?;
                }
            }
            Fact::Beacon { time, randao } => {
                self.put(BEACONS, time, &randao);
                self.delete(BEACONS_WANTED, time);
                self.events.push(Event::BeaconFixed { time, randao });
            }
            Fact::VaultSigners(_) => self.change_vault_signers()?,
        }
        Ok(())
    }
}
