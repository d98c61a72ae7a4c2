//! Checks a Monero payment from the payer's proof, with no key of either party.

use std::sync::Arc;

use assize_protocol::payment::{Address, PayerProof, PaymentCommitment, TxReference};
use assize_wire::Hash;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::Mutex;

use super::daemon::Daemon;
use super::keys::payable;
use super::rpc::{NO_WALLET_OPEN, Server};
use crate::outcome::{Check, require};
use crate::settings::LEAST_MONERO_CONFIRMATIONS;
use crate::{Confirmation, MoneroSettings, MoneroWallet, Pending, RailError, Rejection, Unavailable};

/// In base58, a shared secret takes 44 characters and a signature 88. There is a pair for each transaction key.
const PROOF_PART_LENGTH: usize = 44 + 88;
/// The main key, and one more for each of at most 16 outputs.
const MOST_PROOF_PARTS: usize = 17;
/// The wallet gives code -1 for these and for a dead daemon alike, so only its words tell them apart.
const PROOF_FAULTS: [&str; 2] = ["Signature decoding error", "Signature size mismatch"];
/// The server checks proofs only with a wallet open. This one never holds anything.
const EMPTY_WALLET: (&str, &str) = ("assize-proof-checks", "");

#[derive(Clone)]
pub(crate) struct MoneroVerifier {
    daemon: Daemon,
    checker: Server,
    opening: Arc<Mutex<()>>,
    confirmations: u64,
    payee: Option<MoneroWallet>,
}

/// The reply's own `confirmations` rests on a cached height and can wrap around, so it is not read.
#[derive(Deserialize)]
struct ProofCheck {
    good: bool,
    received: u64,
}

impl MoneroVerifier {
    pub fn new(settings: &MoneroSettings) -> Result<Self, RailError> {
        let confirmations = settings.confirmations;
        if confirmations < LEAST_MONERO_CONFIRMATIONS {
            let message = format!(
                "Monero needs {LEAST_MONERO_CONFIRMATIONS} or more confirmations, not {confirmations}"
            );
            return Err(RailError::Invalid(message));
        }
        let (daemon, checker) = (Daemon::new(settings)?, Server::new(&settings.wallet_url, settings)?);
        Ok(Self { daemon, checker, opening: Arc::default(), confirmations, payee: None })
    }

    pub fn set_payee(&mut self, wallet: MoneroWallet) {
        self.payee = Some(wallet);
    }

    pub fn accepts(&self, address: &Address) -> bool {
        payable(address, self.daemon.network).is_some()
    }

    pub async fn verify(
        &self,
        payment: &PaymentCommitment,
        proof: &PayerProof,
        purchase: &Hash,
    ) -> Check<Confirmation> {
        let (TxReference::Monero { tx }, Address::Monero(address), PayerProof::MoneroOutProof(proof)) =
            (payment.reference, &payment.recipient, proof)
        else {
            return Err(Rejection::MixedRails.into());
        };
        require(self.accepts(&payment.recipient), Rejection::AddressKind)?;
        require(!proof.starts_with("InProof"), Rejection::NotPayersProof)?;
        require(is_out_proof(proof), Rejection::MalformedProof)?;

        // The transaction's hash fixes all that is rejected here, so no reorg can undo a rejection.
        let transaction = self.daemon.transaction(tx).await?.ok_or(Pending::NotFound)?;
        require(!transaction.is_block_reward, Rejection::NotIncoming)?;
        require(!transaction.is_locked, Rejection::Locked)?;
        let request = json!({ "txid": tx, "address": **address, "message": purchase, "signature": **proof });
        let check = match self.check_proof(request).await {
            Err(Unavailable::Rpc { message, .. })
                if PROOF_FAULTS.iter().any(|fault| message.contains(fault)) =>
            {
                return Err(Rejection::MalformedProof.into());
            }
            reply => reply?,
        };
        require(check.good, Rejection::BadProof)?;
        require(u128::from(check.received) == payment.amount.units(), Rejection::Amount)?;

        let place = transaction.place.ok_or(Pending::InPool)?;
        require(place.confirmations >= self.confirmations, Pending::Shallow)?;
        Ok(Confirmation { block: place.block_height, time: place.block_timestamp, payer: None })
    }

    /// Passes if there is no payee's wallet to ask.
    pub async fn check_income(&self, payment: &PaymentCommitment) -> Check {
        let Some(payee) = &self.payee else { return Ok(()) };
        let address = payable(&payment.recipient, self.daemon.network).ok_or(Rejection::AddressKind)?;
        let income = payee.income(payment.reference.tx(), address).await?;
        require(income > 0, Rejection::NotIncoming)?;
        require(income == payment.amount.units(), Rejection::Amount)
    }

    async fn check_proof(&self, request: Value) -> Result<ProofCheck, Unavailable> {
        // The server takes one call at a time anyway, and two tasks must not both create the wallet.
        let _others_wait = self.opening.lock().await;
        match self.checker.call("check_tx_proof", request.clone()).await {
            Err(Unavailable::Rpc { code: NO_WALLET_OPEN, .. }) => {
                self.checker
                    .open_or_create(EMPTY_WALLET, "create_wallet", json!({ "language": "English" }))
                    .await?;
                self.checker.call("check_tx_proof", request).await
            }
            reply => reply,
        }
    }
}

fn is_out_proof(proof: &str) -> bool {
    let is_base58 = |c: char| c.is_ascii_alphanumeric() && !"0OIl".contains(c);
    proof.strip_prefix("OutProofV2").is_some_and(|parts| {
        let count_fits = (1..=MOST_PROOF_PARTS).contains(&(parts.len() / PROOF_PART_LENGTH));
        count_fits && parts.len().is_multiple_of(PROOF_PART_LENGTH) && parts.chars().all(is_base58)
    })
}
