//! The double-entry ledger, and withdrawals through the vault. Tokens enter only by a deposit;
//! everything else moves them from one account to another.

use assize_protocol::Amount;
use assize_protocol::authorities::Replica;
use assize_protocol::payment::EvmAddress;
use assize_wire::PublicKey;

use super::{Draft, Step, ensure};
use crate::Refusal;
use crate::command::PayoutSignature;
use crate::event::{Event, Movement, Reason};
use crate::payout::{PayoutNode, Payouts, SealedRoot};
use crate::records::Account;
use crate::state::Halt;
use crate::tables::*;

impl Draft<'_> {
    pub(super) fn balance(&self, account: Account) -> Result<Amount, Halt> {
        Ok(BALANCES.get(self, account)?.unwrap_or_default())
    }

    pub(super) fn transfer(&mut self, from: Account, to: Account, amount: Amount, reason: Reason) -> Step {
        if amount == Amount::ZERO {
            return Ok(());
        }
        if from == Account::Vault {
            self.globals.deposited = self.globals.deposited.checked_add(amount).ok_or(Refusal::Overflow)?;
        } else {
            let held = self.balance(from)?;
            match held.checked_sub(amount).ok_or(Refusal::InsufficientFunds(amount, held))? {
                Amount::ZERO => self.delete(BALANCES, from),
                left => self.put(BALANCES, from, &left),
            }
        }
        self.put(BALANCES, to, &self.balance(to)?.checked_add(amount).ok_or(Refusal::Overflow)?);
        self.events.push(Event::Moved(Movement { from, to, amount, reason }));
        self.note_earnings(from, to, amount, reason)
    }

    fn note_earnings(&mut self, from: Account, to: Account, amount: Amount, reason: Reason) -> Step {
        let ((Reason::Fee | Reason::Reward, _, Account::Balance(juror))
        | (Reason::Slash, Account::Stake(juror), _)) = (reason, from, to)
        else {
            return Ok(());
        };
        let mut earnings = EARNINGS.get(self, juror)?.unwrap_or_default();
        let total = if reason == Reason::Slash { &mut earnings.slashed } else { &mut earnings.earned };
        // A statistic must never hold up a verdict.
        *total = total.checked_add(amount).unwrap_or(*total);
        self.put(EARNINGS, juror, &earnings);
        Ok(())
    }

    /// A transfer that someone asked for. One of nothing would only be a free entry in the log.
    pub(super) fn pay(&mut self, from: Account, to: Account, amount: Amount, reason: Reason) -> Step {
        ensure(amount > Amount::ZERO, Refusal::ZeroAmount)?;
        self.transfer(from, to, amount, reason)
    }

    pub(super) fn empty(&mut self, from: Account, to: Account, reason: Reason) -> Step {
        self.transfer(from, to, self.balance(from)?, reason)
    }

    pub(super) fn withdraw(&mut self, owner: PublicKey, payee: EvmAddress, amount: Amount) -> Step {
        let vault = CHARTER.load(self, ())?.vault;
        ensure(![EvmAddress([0; 20]), vault.address, vault.token].contains(&payee), Refusal::BadPayee)?;
        self.pay(Account::Balance(owner), Account::Payout(payee), amount, Reason::Withdrawal)?;

        let mut payouts = PAYOUTS.load(self, ())?;
        let slot = PAYOUT_SLOTS.get(self, payee)?.unwrap_or(payouts.tree.payees);
        self.put(PAYOUT_SLOTS, payee, &slot);
        let leaf = PayoutNode::Leaf { payee, total: self.balance(Account::Payout(payee))? };
        for node in payouts.tree.set(self, slot, leaf)? {
            self.put(PAYOUT_NODES, node.hash(), &node);
        }
        self.save_payouts(payouts);
        Ok(())
    }

    /// Seals the newest root for signing, unless one is being signed or nothing has changed.
    pub(super) fn save_payouts(&mut self, mut payouts: Payouts) {
        let is_signed = payouts.signed.as_ref().is_some_and(|signed| signed.tree == payouts.tree);
        if payouts.collecting.is_none() && payouts.tree.payees > 0 && !is_signed {
            payouts.last_sequence += 1;
            payouts.collecting = Some(SealedRoot {
                sequence: payouts.last_sequence,
                tree: payouts.tree,
                entry: self.index,
                signers: Vec::new(),
                signatures: Vec::new(),
            });
        }
        self.put(PAYOUTS, (), &payouts);
    }

    pub(super) fn sign_payout(&mut self, replica: &Replica, signed: &PayoutSignature) -> Step {
        let mut payouts = PAYOUTS.load(self, ())?;
        let root = payouts
            .collecting
            .as_mut()
            .filter(|root| root.sequence == signed.sequence)
            .ok_or(Refusal::TooLate)?;
        ensure(!root.signers.contains(&replica.vault_signer), Refusal::AlreadyApplied)?;
        let digest = CHARTER.load(self, ())?.vault.domain().root_digest(root.sequence, &root.tree.root);
        ensure(signed.signature.signer(&digest) == Some(replica.vault_signer), Refusal::BadSignature)?;
        // The vault takes signatures only in ascending order of their signers.
        let place = root.signers.partition_point(|signer| *signer < replica.vault_signer);
        root.signers.insert(place, replica.vault_signer);
        root.signatures.insert(place, signed.signature);
        if root.signers.len() >= self.authorities()?.supermajority() {
            self.events.push(Event::PayoutRootSigned { sequence: root.sequence, root: root.tree.root });
            payouts.signed = payouts.collecting.take();
        }
        self.save_payouts(payouts);
        Ok(())
    }
}
