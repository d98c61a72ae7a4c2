//! The one verifier that providers and the court share.

use std::collections::BTreeMap;

use assize_protocol::Amount;
use assize_protocol::payment::{Address, PayerProof, PaymentCommitment, Rail};
use assize_wire::Hash;

use crate::evm::verifier::EvmVerifier;
use crate::monero::verifier::MoneroVerifier;
use crate::outcome::{Check, require};
use crate::{
    Confirmation, Finality, MoneroWallet, Outcome, RailError, RailsSettings, Rejection, Unavailable,
};

/// The payment that a refund must undo.
#[derive(Clone, Copy, Debug)]
pub struct RefundDue<'a> {
    pub payment: &'a PaymentCommitment,
    pub purchase: &'a Hash,
    /// [`Confirmation::block`] of the payment.
    pub paid_in_block: u64,
    /// [`Confirmation::payer`] on an EVM chain, and the request's refund address on Monero.
    pub to: &'a Address,
}

/// Keeps no record of payments: the caller marks [`PaymentCommitment::identity`] as used in its own store.
#[derive(Clone)]
pub struct Rails {
    evm: BTreeMap<u64, EvmVerifier>,
    monero: Option<MoneroVerifier>,
}

impl Rails {
    /// Makes no request, so a service can start while its nodes are down.
    pub fn new(settings: &RailsSettings) -> Result<Self, RailError> {
        let mut evm = BTreeMap::new();
        for chain in &settings.evm {
            if evm.insert(chain.chain_id, EvmVerifier::new(chain)?).is_some() {
                return Err(RailError::Invalid(format!("chain {} is configured twice", chain.chain_id)));
            }
        }
        Ok(Self { evm, monero: settings.monero.as_ref().map(MoneroVerifier::new).transpose()? })
    }

    /// As [`Self::new`], but refuses settings that accept a block before it is final.
    pub fn final_only(settings: &RailsSettings) -> Result<Self, RailError> {
        if let Some(chain) = settings.evm.iter().find(|chain| chain.finality != Finality::Finalized) {
            let chain = chain.chain_id;
            return Err(RailError::Invalid(format!(
                "chain {chain} needs finality = \"finalized\", since nothing that rests on a payment can be taken back"
            )));
        }
        Self::new(settings)
    }

    /// For a payee: a Monero payment must also show as income in `wallet`, which may be view-only.
    /// Only the payee's own wallet can see that an output repeats a key and so cannot be spent.
    pub fn with_monero_payee(mut self, wallet: MoneroWallet) -> Result<Self, RailError> {
        let verifier = self.monero.as_mut().ok_or(Unavailable::NotConfigured)?;
        verifier.set_payee(wallet);
        Ok(self)
    }

    /// Check each accepted rail with this at start-up: a payment on any other is never confirmed.
    pub fn supports(&self, rail: &Rail) -> bool {
        match rail {
            Rail::Usdc { chain_id, .. } => self.evm.get(chain_id).is_some_and(|chain| chain.rail() == *rail),
            Rail::Monero => self.monero.is_some(),
        }
    }

    /// Whether the payment happened as committed, and was made for `purchase` by whoever made `proof`.
    pub async fn verify(&self, payment: &PaymentCommitment, proof: &PayerProof, purchase: &Hash) -> Outcome {
        let checked = async {
            let confirmation = self.check_transfer(payment, proof, purchase).await?;
            if payment.rail == Rail::Monero {
                self.monero()?.check_income(payment).await?;
            }
            Ok(confirmation)
        };
        Outcome::of(checked.await)
    }

    /// Whether `refund` returned the whole payment, later, and on an EVM chain from the address that was paid.
    pub async fn verify_refund(
        &self,
        refund: &PaymentCommitment,
        proof: &PayerProof,
        due: RefundDue<'_>,
    ) -> Outcome {
        let checked = async {
            require(refund.rail == due.payment.rail, Rejection::MixedRails)?;
            require(refund.recipient == *due.to, Rejection::WrongRecipient)?;
            require(refund.amount == due.payment.amount, Rejection::Amount)?;
            let confirmation = self.check_transfer(refund, proof, due.purchase).await?;
            let from_agent = confirmation.payer.as_ref().is_none_or(|payer| *payer == due.payment.recipient);
            require(from_agent, Rejection::WrongPayer)?;
            // Heights, because Monero's timestamps can go backwards.
            require(confirmation.block > due.paid_in_block, Rejection::RefundPredatesPayment)?;
            Ok(confirmation)
        };
        Outcome::of(checked.await)
    }

    /// Whether the rail's token now refuses transfers to `address`, which excuses a refund.
    pub async fn is_blocked(&self, rail: &Rail, address: &Address) -> Result<bool, RailError> {
        match (rail, address) {
            _ if !self.supports(rail) => Err(Unavailable::NotConfigured.into()),
            (Rail::Usdc { chain_id, .. }, Address::Evm(address)) => self.evm[chain_id].blocks(*address).await,
            (Rail::Monero, Address::Monero(_)) => Ok(false),
            _ => Err(RailError::Invalid(format!("{address} is not an address on the rail {rail:?}"))),
        }
    }

    /// Whether a payment to `address` could be confirmed. Check a refund address with it.
    pub fn is_payable(&self, rail: &Rail, address: &Address) -> bool {
        match (rail, address) {
            (Rail::Usdc { .. }, Address::Evm(address)) => self.supports(rail) && address.0 != [0; 20],
            (Rail::Monero, Address::Monero(_)) => {
                self.monero.as_ref().is_some_and(|monero| monero.accepts(address))
            }
            _ => false,
        }
    }

    async fn check_transfer(
        &self,
        payment: &PaymentCommitment,
        proof: &PayerProof,
        purchase: &Hash,
    ) -> Check<Confirmation> {
        // Anyone can log a transfer of nothing in another's name.
        require(payment.amount > Amount::ZERO, Rejection::Amount)?;
        match payment.rail {
            Rail::Usdc { chain_id, .. } => {
                self.evm.get(&chain_id).ok_or(Rejection::WrongChain)?.verify(payment, proof, purchase).await
            }
            Rail::Monero => self.monero()?.verify(payment, proof, purchase).await,
        }
    }

    fn monero(&self) -> Result<&MoneroVerifier, Unavailable> {
        self.monero.as_ref().ok_or(Unavailable::NotConfigured)
    }
}
