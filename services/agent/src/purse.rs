//! The agent's wallet on each rail: checking what comes in, and sending each transfer once.

use assize_client::{Failure, now};
use assize_database::Database;
use assize_exhibits::Currency;
use assize_protocol::Timestamp;
use assize_protocol::keys::AgentSeed;
use assize_protocol::payment::Rail;
use assize_protocol::purchase::Purchase;
use assize_rails::{
    Confirmation, EvmWallet, MoneroKeys, MoneroWallet, Order, Outcome, Payment, Pending, PreparedPayment,
    RailError, Rails, RailsSettings, RefundDue, Wallet,
};
use assize_wire::Wire;
use tokio::sync::{Mutex, MutexGuard};

use crate::jobs::Job;
use crate::{Error, Result};

/// One for each rail that both the network and the settings name.
pub struct Purses(pub Vec<Purse>);

pub struct Purse {
    pub rail: Rail,
    pub wallet: Wallet,
    /// Checks transfers to others.
    pub rails: Rails,
    /// Also requires that a Monero transfer shows in this wallet.
    as_payee: Rails,
    turn: Mutex<()>,
}

/// What became of a transfer that had to be made by some time.
pub enum Transferred {
    Confirmed(Payment, Confirmation),
    /// No money has moved, and none will.
    Never(Failure),
}

#[derive(sqlx::FromRow)]
struct Transfer {
    id: i64,
    prepared: Option<Vec<u8>>,
    refusal: Option<Vec<u8>>,
    payment: Option<Vec<u8>>,
}

impl Purses {
    pub fn new(
        settings: &RailsSettings,
        accepted: &[Rail],
        seed: &AgentSeed,
        restore_height: u64,
    ) -> Result<Self> {
        let build = || -> Result<Vec<Purse>, RailError> {
            let (rails, seed) = (Rails::new(settings)?, seed.service_wallet());
            let purse = |rail, wallet, as_payee| Purse {
                rail,
                wallet,
                rails: rails.clone(),
                as_payee,
                turn: Mutex::default(),
            };
            let mut purses = Vec::new();
            for chain in &settings.evm {
                let rail = Rail::Usdc { chain_id: chain.chain_id, token: chain.pinned_token()? };
                purses.push(purse(
                    rail,
                    Wallet::Evm(EvmWallet::new(chain.node()?, &seed.evm())?),
                    rails.clone(),
                ));
            }
            if let Some(monero) = &settings.monero {
                let keys = MoneroKeys::from_seed(&seed.monero(), monero.network);
                let wallet = MoneroWallet::new(monero, keys, restore_height)?;
                purses.push(purse(
                    Rail::Monero,
                    Wallet::Monero(wallet.clone()),
                    rails.clone().with_monero_payee(wallet)?,
                ));
            }
            Ok(purses)
        };
        let purses = build().map_err(Error::settings)?;
        match purses.iter().find(|purse| !accepted.contains(&purse.rail)) {
            Some(Purse { rail, .. }) => {
                Err(Error::settings(format_args!("the network takes no payments on {rail:?}")))
            }
            None if purses.is_empty() => Err(Error::settings("[rails] names no node")),
            None => Ok(Self(purses)),
        }
    }

    /// A Monero wallet's first scan is slow, and should not run on a buyer's deadline.
    pub async fn scan(&self) {
        let Ok(purse) = self.on(&Rail::Monero) else { return };
        let _turn = purse.turn.lock().await;
        if let Err(error) = purse.wallet.balance(&purse.rail).await {
            tracing::warn!(%error, "the Monero wallet is not ready");
        }
    }

    pub fn on(&self, rail: &Rail) -> Result<&Purse> {
        self.0.iter().find(|purse| purse.rail == *rail).ok_or_else(no_such_rail)
    }

    /// Without a chain id, the first in the settings that has the currency.
    pub fn named(&self, currency: Currency, chain: Option<u64>) -> Result<&Purse> {
        let is_on =
            |rail: Rail| chain.is_none_or(|id| matches!(rail, Rail::Usdc { chain_id, .. } if chain_id == id));
        self.0
            .iter()
            .find(|purse| Currency::of(&purse.rail) == currency && is_on(purse.rail))
            .ok_or_else(no_such_rail)
    }
}

fn no_such_rail() -> Error {
    Error::refused("unknown_rail", "this agent has no node for that rail")
}

/// `what` starts each code, as in `payment_shallow`.
fn confirmed(what: &str, outcome: Outcome) -> Result<Confirmation> {
    match outcome {
        Outcome::Confirmed(confirmation) => Ok(confirmation),
        Outcome::Pending(reason) => Err(Error::later(&format!("{what}_{}", reason.code()), reason)),
        Outcome::Rejected(reason) => Err(Error::refused(&format!("{what}_{}", reason.code()), reason)),
        Outcome::Unavailable(reason) => Err(RailError::from(reason).into()),
    }
}

impl Purse {
    /// On Monero, a check and the wallet share one server, and either may change which wallet it has open.
    async fn turn_to_check(&self) -> Option<MutexGuard<'_, ()>> {
        if self.rail == Rail::Monero { Some(self.turn.lock().await) } else { None }
    }

    pub async fn check_income(&self, purchase: &Purchase) -> Result<Confirmation> {
        let (request, digest) = (purchase.request.body(), purchase.offer.purchase_digest());
        let _turn = self.turn_to_check().await;
        confirmed("payment", self.as_payee.verify(&request.payment, &request.payer_proof, &digest).await)
    }

    pub async fn check_refund(&self, refund: &Payment, due: RefundDue<'_>) -> Result<Confirmation> {
        let _turn = self.turn_to_check().await;
        confirmed("refund", self.rails.verify_refund(&refund.commitment, &refund.proof, due).await)
    }

    /// Takes the job's one transfer a step further, and fails until it is confirmed. With `sign_by`, it is
    /// given up for good if the wallet refuses it, or has not signed it by then.
    pub async fn transfer(
        &self,
        pool: &Database,
        job: Job,
        order: &Order,
        sign_by: Option<Timestamp>,
    ) -> Result<Transferred> {
        loop {
            let query = sqlx::query_as("SELECT * FROM agent_transfers WHERE job = $1 AND NOT failed");
            let stored: Option<Transfer> = query.bind(job.encode()).fetch_optional(pool).await?;
            match &stored {
                Some(Transfer { refusal: Some(refusal), .. }) => {
                    return Ok(Transferred::Never(Failure::decode(refusal)?));
                }
                Some(sent @ Transfer { payment: Some(payment), .. }) => {
                    return self.confirm(pool, sent, Payment::decode(payment)?, order).await;
                }
                _ => {
                    let _turn = self.turn.lock().await;
                    self.send_unsent(pool).await?;
                    if stored.is_none() {
                        self.prepare(pool, job, order, sign_by).await?;
                        self.send_unsent(pool).await?;
                    }
                }
            }
        }
    }

    async fn prepare(
        &self,
        pool: &Database,
        job: Job,
        order: &Order,
        sign_by: Option<Timestamp>,
    ) -> Result<()> {
        let signed = match sign_by {
            Some(limit) if now() > limit => {
                Err(Error::refused("offer_lapsed", "the handshake is too old to pay on"))
            }
            _ => self.wallet.prepare(order).await.map_err(Error::from),
        };
        let (prepared, refusal) = match signed {
            Ok(prepared) => (Some(prepared.encode()), None),
            Err(error) if error.is_transient() || sign_by.is_none() => return Err(error),
            Err(error) => (None, Some(error.failure.encode())),
        };
        // If another daemon got there first, what was signed here is dropped and never leaves.
        sqlx::query("INSERT INTO agent_transfers (job, rail, prepared, refusal) VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING")
            .bind(job.encode())
            .bind(self.rail.encode())
            .bind(prepared)
            .bind(refusal)
            .execute(pool)
            .await?;
        Ok(())
    }

    /// Whichever job it is for, a stored transfer goes out before the wallet signs another.
    async fn send_unsent(&self, pool: &Database) -> Result<()> {
        let query = sqlx::query_as(
            "SELECT * FROM agent_transfers WHERE rail = $1 AND prepared IS NOT NULL AND payment IS NULL AND NOT failed",
        );
        match query.bind(self.rail.encode()).fetch_optional(pool).await? {
            Some(unsent) => self.broadcast(pool, &unsent).await,
            None => Ok(()),
        }
    }

    async fn broadcast(&self, pool: &Database, transfer: &Transfer) -> Result<()> {
        let prepared = PreparedPayment::decode(transfer.prepared.as_deref().unwrap_or_default())?;
        match self.wallet.broadcast(&prepared).await {
            Ok(payment) => {
                let query = sqlx::query("UPDATE agent_transfers SET payment = $2 WHERE id = $1");
                query.bind(transfer.id).bind(payment.encode()).execute(pool).await?;
                Ok(())
            }
            Err(error @ (RailError::Superseded | RailError::Reverted(_))) => {
                let query = sqlx::query("UPDATE agent_transfers SET failed = true WHERE id = $1");
                query.bind(transfer.id).execute(pool).await?;
                Err(Error::later("transfer_failed", error))
            }
            Err(error) => Err(error.into()),
        }
    }

    async fn confirm(
        &self,
        pool: &Database,
        sent: &Transfer,
        payment: Payment,
        order: &Order,
    ) -> Result<Transferred> {
        let outcome = {
            let _turn = self.turn_to_check().await;
            self.rails.verify(&payment.commitment, &payment.proof, &order.purchase).await
        };
        // A reorg has dropped the transfer, or mined it again with another result.
        if matches!(outcome, Outcome::Pending(Pending::NotFound) | Outcome::Rejected(_)) {
            let _turn = self.turn.lock().await;
            self.broadcast(pool, sent).await?;
        }
        Ok(Transferred::Confirmed(payment, confirmed("transfer", outcome)?))
    }
}
