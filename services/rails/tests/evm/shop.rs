//! A buyer, a payee and a verifier on one chain.

use alloy::primitives::{Address, B256, U256, eip191_hash_message};
use alloy::sol_types::SolCall;
use anyhow::Result;
use assize_contracts::DevToken;
use assize_protocol::Amount;
use assize_protocol::payment::{self, EvmAddress, PayerProof, PaymentCommitment, Rail, TxReference};
use assize_rails::{EvmSettings, EvmWallet, Order, Outcome, Payment, Rails, RailsSettings, Wallet};
use assize_wire::{Bytes, Hash};

use crate::chain::{CHAIN_ID, Chain};

pub const PRICE: u64 = 250;
pub const PURCHASE: Hash = Hash([9; 32]);

pub struct Shop {
    pub chain: Chain,
    pub buyer: EvmWallet,
    pub payee: EvmWallet,
    pub settings: EvmSettings,
}

impl Shop {
    pub async fn open() -> Result<Self> {
        Self::on(Chain::start().await?).await
    }

    pub async fn on(chain: Chain) -> Result<Self> {
        let settings =
            EvmSettings::new(chain.anvil.url().parse()?, CHAIN_ID, Some(EvmAddress(chain.token.into())));
        Ok(Self {
            buyer: chain.funded_wallet(1).await?,
            payee: chain.funded_wallet(2).await?,
            chain,
            settings,
        })
    }

    pub fn order(&self) -> Order {
        let rail = Rail::Usdc { chain_id: CHAIN_ID, token: EvmAddress(self.chain.token.into()) };
        Order {
            rail,
            recipient: on_rail(self.payee.address()),
            amount: Amount::new(PRICE),
            purchase: PURCHASE,
        }
    }

    pub async fn pay(&self) -> Result<Payment> {
        Ok(Wallet::Evm(self.buyer.clone()).pay(&self.order()).await?)
    }

    pub async fn final_payment(&self) -> Result<Payment> {
        let payment = self.pay().await?;
        self.chain.anvil.finalize().await?;
        Ok(payment)
    }

    pub fn transfer_input(&self, amount: u64) -> Vec<u8> {
        DevToken::transferCall { to: self.payee.address(), value: U256::from(amount) }.abi_encode()
    }

    /// The buyer's claim that this log is its payment.
    pub fn claim(&self, transaction: B256, log: u32) -> Payment {
        let Order { rail, recipient, amount, .. } = self.order();
        let reference = TxReference::Evm { tx: Hash(transaction.0), log, block: 0 };
        signed(PaymentCommitment { rail, reference, amount, recipient }, &self.buyer)
    }

    pub fn rails(&self) -> Rails {
        Rails::new(&RailsSettings { evm: vec![self.settings.clone()], monero: None }).expect("valid settings")
    }

    pub async fn verify(&self, payment: &Payment) -> Outcome {
        self.rails().verify(&payment.commitment, &payment.proof, &PURCHASE).await
    }

    pub async fn finalize_and_verify(&self, payment: &Payment) -> Outcome {
        self.chain.anvil.finalize().await.expect("anvil mines");
        self.verify(payment).await
    }
}

pub fn on_rail(address: Address) -> payment::Address {
    payment::Address::Evm(EvmAddress(address.into()))
}

pub fn signed(commitment: PaymentCommitment, signer: &EvmWallet) -> Payment {
    let signature =
        signer.sign_hash(&eip191_hash_message(commitment.payer_digest(&PURCHASE).0)).expect("it signs");
    Payment { commitment, proof: PayerProof::EvmSignature(Bytes(signature.as_bytes().to_vec())) }
}

#[track_caller]
pub fn assert_paid_by(outcome: Outcome, payer: Address) {
    let Outcome::Confirmed(confirmation) = outcome else { panic!("not confirmed: {outcome:?}") };
    assert_eq!(confirmation.payer, Some(on_rail(payer)));
}
