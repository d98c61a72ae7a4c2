//! What the end-to-end tests and the benchmarks share.

pub mod docket;
mod history;
pub mod load;
pub mod message_db;
pub mod rig;

use std::path::Path;

use anyhow::{Context, Result};
use assize_client::CaseFile;
use assize_court::case::{Category, Phase};
use assize_court::tally::Choice;
use assize_devnet::{Network, NetworkOptions, Person};
use assize_protocol::CaseId;
use assize_protocol::purchase::Purchase;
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

    /// The key of a member or an arbiter.
    pub fn key_of(&self, seat: &PublicKey) -> Keypair {
        let holds = |person: &Person| person.public() == *seat;
        let member = self.members.iter().find(|member| holds(member)).cloned();
        member
            .or_else(|| self.network.cast.arbiters().into_iter().find(holds))
            .expect("only members and arbiters sit")
            .key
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
