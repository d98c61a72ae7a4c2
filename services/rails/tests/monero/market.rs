//! A buyer, a payee and a court on one chain, each with a wallet server of its own.

use anyhow::{Context, Result};
use assize_devnet::{Monero, MoneroWalletRpc};
use assize_protocol::Amount;
use assize_protocol::payment::{Address, PayerProof, PaymentCommitment, Rail, TxReference};
use assize_rails::{
    MoneroKeys, MoneroNetwork, MoneroSettings, MoneroWallet, Order, Outcome, Payment, Rails, RailsSettings,
    Wallet,
};
use assize_wire::Hash;
use serde_json::{Value, json};

pub const PRICE: u64 = 5_000_000_000;
pub const PURCHASE: Hash = Hash([0xAB; 32]);
pub const DEPTH: u64 = 10;

pub struct Party {
    pub server: MoneroWalletRpc,
    pub keys: MoneroKeys,
    pub wallet: MoneroWallet,
}

pub struct Market {
    pub chain: Monero,
    pub buyer: Party,
    pub payee: Party,
    pub court_server: MoneroWalletRpc,
    pub court: Rails,
    pub provider: Rails,
    /// From the buyer to the payee, and deep enough.
    pub settled: Payment,
}

impl Market {
    pub async fn open() -> Result<Self> {
        let chain = Monero::start().await?;
        let (buyer, payee, court_server) =
            tokio::try_join!(Party::join(&chain, 1), Party::join(&chain, 2), chain.start_wallet_rpc())?;
        chain.fund(&buyer.keys.address().to_string(), &[100 * PRICE; 8]).await?;
        let settled = buyer.payer().pay(&order(payee.keys.address())).await?;
        chain.mine(DEPTH).await?;

        let court = rails(settings(&chain, &court_server));
        let provider = rails(settings(&chain, &payee.server)).with_monero_payee(payee.wallet.clone())?;
        Ok(Self { chain, buyer, payee, court_server, court, provider, settled })
    }

    pub fn order(&self) -> Order {
        order(self.payee.keys.address())
    }

    /// The outcome on which the court and the provider agree.
    pub async fn verify(&self, payment: &Payment) -> Outcome {
        let outcome = verify(&self.court, payment).await;
        assert_eq!(verify(&self.provider, payment).await, outcome, "the provider differs from the court");
        outcome
    }
}

impl Party {
    async fn join(chain: &Monero, seed: u8) -> Result<Self> {
        let server = chain.start_wallet_rpc().await?;
        let keys = MoneroKeys::from_seed(&[seed; 32], MoneroNetwork::Regtest);
        let wallet = MoneroWallet::new(&settings(chain, &server), keys.clone(), 0)?;
        wallet.balance().await?;
        Ok(Self { server, keys, wallet })
    }

    pub fn payer(&self) -> Wallet {
        Wallet::Monero(self.wallet.clone())
    }

    /// Sends what our own wallet would refuse to.
    pub async fn transfer(&self, outputs: &[(&Address, u64)], unlock_time: u64) -> Result<Hash> {
        let outputs: Vec<_> = outputs
            .iter()
            .map(|(address, amount)| json!({ "address": address.to_string(), "amount": amount }))
            .collect();
        self.wallet.balance().await?;
        let reply = self
            .server
            .rpc("transfer", json!({ "destinations": outputs, "unlock_time": unlock_time }))
            .await?;
        Ok(text(&reply["tx_hash"])?.parse()?)
    }

    /// Commits to a transaction with whatever proof this party's wallet makes for it.
    pub async fn claim(&self, tx: Hash, recipient: &Address, amount: u64) -> Result<Payment> {
        let request = json!({ "txid": tx, "address": recipient.to_string(), "message": PURCHASE });
        let proof = PayerProof::MoneroOutProof(
            text(&self.server.rpc("get_tx_proof", request).await?["signature"])?.into(),
        );
        let (reference, amount) = (TxReference::Monero { tx }, Amount::new(amount));
        let commitment =
            PaymentCommitment { rail: Rail::Monero, reference, amount, recipient: recipient.clone() };
        Ok(Payment { commitment, proof })
    }
}

pub fn order(recipient: Address) -> Order {
    Order { rail: Rail::Monero, recipient, amount: Amount::new(PRICE), purchase: PURCHASE }
}

pub fn settings(chain: &Monero, server: &MoneroWalletRpc) -> MoneroSettings {
    let [daemon_url, wallet_url] = [chain.url(), server.url()].map(|url| url.parse().expect("a valid URL"));
    MoneroSettings {
        confirmations: DEPTH,
        ..MoneroSettings::new(daemon_url, wallet_url, MoneroNetwork::Regtest)
    }
}

pub fn rails(settings: MoneroSettings) -> Rails {
    Rails::new(&RailsSettings { evm: Vec::new(), monero: Some(settings) }).expect("valid settings")
}

pub async fn verify(rails: &Rails, payment: &Payment) -> Outcome {
    rails.verify(&payment.commitment, &payment.proof, &PURCHASE).await
}

pub fn text(value: &Value) -> Result<&str> {
    value.as_str().with_context(|| format!("{value} is not a string"))
}

pub fn address(text: &str) -> Address {
    Address::Monero(text.into())
}

#[track_caller]
pub fn assert_confirmed(outcome: Outcome) {
    assert!(matches!(outcome, Outcome::Confirmed(_)), "{outcome:?}");
}
