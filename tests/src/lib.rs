//! What the end-to-end tests and the benchmarks share.

pub mod docket;
pub mod history;
pub mod load;
pub mod message_db;
pub mod restart;
pub mod rig;
pub mod roster;
mod trade;

use std::path::Path;

use anyhow::{Context, Result};
use assize_client::CaseFile;
use assize_court::case::{Category, Phase};
use assize_court::evidence::Refund;
use assize_court::tally::Choice;
use assize_devnet::{Network, NetworkOptions, Person};
use assize_protocol::payment::Address;
use assize_protocol::purchase::Purchase;
use assize_protocol::{Amount, CaseId};
use assize_rails::{EvmWallet, Order, Wallet};
use assize_wire::{Keypair, PublicKey};
use futures::future::try_join_all;
use rayon::prelude::*;

/// Maps `items` on every core, keeping their order.
pub fn in_parallel<T: Sync, U: Send>(items: &[T], map: impl Fn(&T) -> U + Sync + Send) -> Vec<U> {
    items.par_iter().map(map).collect()
}

/// A running network with its pool, and a buyer who can afford several bonds.
pub struct Scene {
    pub network: Network,
    pub members: Vec<Person>,
    pub buyer: Person,
}

impl Scene {
    pub async fn start(program: &str, pool: usize, adjust: impl FnOnce(&mut NetworkOptions)) -> Result<Self> {
        let mut options = NetworkOptions::default();
        adjust(&mut options);
        let funds = options.parameters.report_bond.checked_mul(10).context("overflow")?;
        let network = Network::start(Path::new(program), options).await?;
        let buyer = network.cast.buyer();
        let (members, _) =
            tokio::try_join!(network.admit_members(pool), network.deposit(buyer.public(), funds))?;
        Ok(Self { network, members, buyer })
    }

    /// The first agent's key.
    pub fn agent(&self) -> Keypair {
        self.network.cast.agent(0).key()
    }

    /// A purchase in which the first agent delivered the wrong thing.
    pub async fn misdelivery(&self) -> Result<Purchase> {
        self.network.purchase(&self.buyer, &self.network.cast.agent(0), Some("not a translation")).await
    }

    /// A case whose first panel or bench has been seated.
    pub async fn seated_case(&self) -> Result<CaseFile> {
        let case = self.network.file(&self.buyer, &self.misdelivery().await?, Category::Misdelivery).await?;
        self.network.reach(case, 0, Phase::Review).await
    }

    /// The member or the arbiter who has a seat.
    pub fn holder_of(&self, seat: &PublicKey) -> Person {
        let holds = |person: &Person| person.public() == *seat;
        let member = self.members.iter().find(|member| holds(member)).cloned();
        member
            .or_else(|| self.network.cast.arbiters().into_iter().find(holds))
            .expect("only members and arbiters sit")
    }

    pub fn key_of(&self, seat: &PublicKey) -> Keypair {
        self.holder_of(seat).key
    }

    /// The address from which the buyer pays.
    pub async fn payer(&self) -> Result<Address> {
        Ok(Wallet::Evm(self.network.funded_wallet(&self.buyer.seed.funding_wallet(), Amount::ZERO).await?)
            .address())
    }

    pub async fn agent_wallet(&self) -> Result<EvmWallet> {
        self.network.funded_wallet(&self.network.cast.agent(0).service_wallet(), Amount::ZERO).await
    }

    /// The first agent sends `amount` back to the address that paid.
    pub async fn refund(&self, purchase: &Purchase, amount: Amount) -> Result<Refund> {
        let (wallet, recipient) = (Wallet::Evm(self.agent_wallet().await?), self.payer().await?);
        let order = Order {
            rail: self.network.rail(),
            recipient,
            amount,
            purchase: purchase.offer.purchase_digest(),
        };
        let paid = wallet.pay(&order).await?;
        self.network.anvil.finalize().await?;
        Ok(Refund::Paid { reference: paid.commitment.reference, proof: Some(paid.proof) })
    }

    /// The keys of the current round's seats.
    pub fn seats(&self, file: &CaseFile) -> Vec<Keypair> {
        file.current_round().seats.iter().map(|seat| self.key_of(&seat.key)).collect()
    }

    pub async fn vote(&self, case: CaseId, jurors: &[Keypair], choice: Choice) -> Result<()> {
        try_join_all(
            jurors.iter().map(|juror| self.network.client.vote(juror, juror.public(), case, choice, None)),
        )
        .await?;
        Ok(())
    }
}
