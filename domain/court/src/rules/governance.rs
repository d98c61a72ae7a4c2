//! What governance may decide, and handovers of the network's keys. Nothing here touches an open case.

use std::collections::BTreeSet;

use assize_protocol::authorities::{Handover, MAX_GOVERNORS, MAX_REPLICAS};
use assize_wire::Cosigned;

use super::{Draft, Step, ensure};
use crate::Refusal;
use crate::command::{Decision, NewMember, Proposal};
use crate::event::{Event, Reason};
use crate::genesis::validate_arbiters;
use crate::payout::EvmSignature;
use crate::records::{Account, Member, MemberStatus};
use crate::tables::*;
use crate::verified::within;

const MAX_ADMITTED_AT_ONCE: usize = 256;
const MAX_OPERATOR_BYTES: usize = 64;

impl Draft<'_> {
    pub(super) fn govern(&mut self, signed: &Cosigned<Proposal>) -> Step {
        let proposal = signed.body();
        self.check_scope(proposal.network, Some(proposal.expires_at))?;
        within("signatures on a proposal", signed.signatures.len(), MAX_GOVERNORS)?;
        ensure(self.authorities()?.governance.approves(signed), Refusal::NotApproved)?;
        self.only_once(signed.digest())?;
        match &proposal.decision {
            Decision::AdmitMembers(members) => self.admit_members(members)?,
            Decision::AppointArbiters(arbiters) => {
                validate_arbiters(arbiters)?;
                self.globals.arbiters += 1;
                self.put(ARBITERS, self.globals.arbiters, arbiters);
                self.events.push(Event::ArbitersAppointed { version: self.globals.arbiters });
            }
            Decision::SetParameters(parameters) => {
                parameters.validate(&CHARTER.load(self, ())?.timing)?;
                self.globals.parameters += 1;
                self.put(PARAMETERS, self.globals.parameters, parameters);
                self.events.push(Event::ParametersSet { version: self.globals.parameters });
            }
            Decision::Spend { to, amount } => {
                self.pay(Account::Treasury, Account::Balance(*to), *amount, Reason::Grant)?
            }
        }
        Ok(())
    }

    fn admit_members(&mut self, members: &[NewMember]) -> Step {
        within("members in one proposal", members.len(), MAX_ADMITTED_AT_ONCE)?;
        MEMBERS.preload(self, members.iter().map(|member| member.key))?;
        BALANCES.preload(self, members.iter().map(|member| Account::Stake(member.key)))?;
        for NewMember { key, operator, kind } in members {
            ensure(MEMBERS.get(self, *key)?.is_none(), Refusal::AlreadyAMember)?;
            ensure(
                (1..=MAX_OPERATOR_BYTES).contains(&operator.len()),
                Refusal::Invalid("an operator id has 1 to 64 bytes"),
            )?;
            let member = Member {
                operator: operator.clone(),
                kind: *kind,
                status: MemberStatus::Active,
                voting_key: None,
                slot: self.globals.members,
                open_seats: 0,
                left_at_ticket: 0,
                last_absence_slash: None,
            };
            self.globals.members += 1;
            self.save_member(*key, &member)?;
        }
        Ok(())
    }

    pub(super) fn hand_over(&mut self, signed: &Cosigned<Handover>) -> Step {
        let (current, handover) = (self.authorities()?, signed.body());
        within("signatures on a handover", signed.signatures.len(), MAX_GOVERNORS + MAX_REPLICAS)?;
        within("signatures for the vault", handover.vault_signatures.len(), MAX_REPLICAS)?;
        current
            .check_handover(self.globals.network, self.globals.generation, signed)
            .map_err(Refusal::BadAuthorities)?;
        ensure(HANDOVERS.get(self, handover.generation)?.is_none(), Refusal::HandoverPending)?;
        self.put(HANDOVERS, handover.generation, signed);

        let (old_signers, new_signers) = (current.vault_signers(), handover.authorities.vault_signers());
        if new_signers == old_signers {
            return self.begin_generation();
        }
        // With these signatures in the log, anyone can make the change on chain.
        let generation = PAYOUTS.load(self, ())?.signer_generation + 1;
        let digest = CHARTER.load(self, ())?.vault.domain().signer_change_digest(generation, &new_signers);
        let signer = |bytes: &[u8]| {
            EvmSignature(bytes.try_into().ok()?).signer(&digest).filter(|signer| old_signers.contains(signer))
        };
        let signers: Option<BTreeSet<_>> =
            handover.vault_signatures.iter().map(|bytes| signer(bytes)).collect();
        let distinct = signers.map_or(0, |signers| signers.len());
        ensure(
            distinct == handover.vault_signatures.len() && distinct >= current.supermajority(),
            Refusal::BadVaultChange,
        )?;
        self.events.push(Event::HandoverPending { generation: handover.generation });
        Ok(())
    }

    /// The vault no longer takes the old signers' roots, so the new ones sign the totals afresh.
    pub(super) fn change_vault_signers(&mut self) -> Step {
        let mut payouts = PAYOUTS.load(self, ())?;
        payouts.signer_generation += 1;
        (payouts.collecting, payouts.signed) = (None, None);
        self.save_payouts(payouts);
        self.begin_generation()
    }

    fn begin_generation(&mut self) -> Step {
        // Only a report establishes a fact, so those who stay must report again for the new count to be made.
        for replica in self.authorities()?.replica_keys() {
            self.delete(REPORTS, replica);
        }
        self.globals.generation += 1;
        let generation = self.globals.generation;
        self.put(AUTHORITIES, generation, &HANDOVERS.load(self, generation)?.body().authorities);
        self.forget_registry_news();
        self.events.push(Event::HandedOver { generation });
        Ok(())
    }
}
