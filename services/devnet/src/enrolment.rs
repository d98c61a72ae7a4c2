//! How a development network's agents join: a fee to the real mint, then a registration with the replicas.

use std::time::Duration;

use anyhow::Result;
use assize_client::Client;
use assize_credential::Credential;
use assize_credential::registration::{Listing, Registration};
use assize_mint::operator::{CredentialOrder, obtain_credential};
use assize_protocol::Amount;
use assize_protocol::keys::{AgentSeed, WalletSeed};
use assize_protocol::payment::{Address, EvmAddress};
use assize_protocol::snapshot::{AgentEntry, SnapshotBody};
use assize_rails::{EvmWallet, MoneroKeys, Wallet};
use assize_wire::{PublicKey, Signed, Text};

use crate::site::Site;
use crate::{Anvil, Cast, Network, Person, TOKEN, eventually};

/// What the mint takes for one credential.
pub const MINT_FEE: Amount = Amount::new(5 * TOKEN);

/// A wallet for each agent, so that fees paid at once do not wait for each other's nonces.
fn fee_payer(cast: &Cast, agent: &AgentSeed) -> WalletSeed {
    cast.person(&format!("fee-payer-{}", agent.key().public()), 0).seed.mint_fee_wallet()
}

impl Site {
    pub(crate) fn evm_address(&self, wallet: &WalletSeed) -> Result<EvmAddress> {
        Ok(EvmAddress(EvmWallet::new(self.chain.node()?, &wallet.evm())?.address().into()))
    }

    pub(crate) fn listing(&self, agent: &AgentSeed, endpoint: Text) -> Result<Listing> {
        let wallet = agent.service_wallet();
        let monero = self
            .monero
            .iter()
            .map(|monero| MoneroKeys::from_seed(&wallet.monero(), monero.network).address());
        let addresses = [Address::Evm(self.evm_address(&wallet)?)].into_iter().chain(monero).collect();
        Ok(Listing { capabilities: vec!["translate".into()], addresses, endpoint })
    }

    pub(crate) async fn fund_fee(&self, anvil: &Anvil, cast: &Cast, agent: &AgentSeed) -> Result<()> {
        let (payer, token) =
            (self.evm_address(&fee_payer(cast, agent))?.0.into(), self.chain.pinned_token()?.0.into());
        tokio::try_join!(anvil.give_gas(payer), anvil.mint(token, payer, MINT_FEE.units()))?;
        Ok(())
    }

    /// The fee's wallet must be funded.
    pub(crate) async fn buy_credential(
        &self,
        client: &Client,
        cast: &Cast,
        operator: &Person,
        agent: &AgentSeed,
    ) -> Result<Credential> {
        let (lineage, key) = (client.lineage(), agent.key().public());
        let order = CredentialOrder {
            network: client.network(),
            mint: &lineage.current().mint,
            pseudonym: &operator.seed.pseudonym(),
            agent: key,
            epoch: 0,
            rail: client.genesis().charter.rails[0],
            wallet: &Wallet::Evm(EvmWallet::new(self.chain.node()?, &fee_payer(cast, agent).evm())?),
            progress_file: &self.folder.path().join(format!("credential-{key}")),
            patience: Duration::from_secs(60),
        };
        Ok(obtain_credential(order, drop).await?)
    }
}

pub(crate) fn first_registration(
    client: &Client,
    operator: &Person,
    agent: &AgentSeed,
    credential: Credential,
    listing: Listing,
) -> Signed<Registration> {
    agent.key().sign(Registration::new(client.network(), 0, credential, listing, &operator.seed.pseudonym()))
}

impl Network {
    /// Buys a credential for an operator's agent, and gives its registration, which no replica has seen.
    pub async fn registration(&self, operator: &Person, index: u32) -> Result<Signed<Registration>> {
        let agent = operator.seed.agent(index);
        self.site.fund_fee(&self.anvil, &self.cast, &agent).await?;
        let credential = self.site.buy_credential(&self.client, &self.cast, operator, &agent).await?;
        Ok(first_registration(
            &self.client,
            operator,
            &agent,
            credential,
            self.site.listing(&agent, Text::default())?,
        ))
    }

    /// Waits until a snapshot lists the agent, and gives its entry.
    pub async fn listed(&self, agent: PublicKey) -> Result<AgentEntry> {
        let entry = async || {
            let snapshot = self.client.current_snapshot().await?;
            Ok(self.client.find_agent(agent, &snapshot).await?.map(|proof| proof.entry))
        };
        eventually(&format!("a snapshot to list agent {agent}"), entry).await
    }

    /// Waits for the first snapshot that reflects every change of standing cosigned so far.
    pub async fn snapshot_of_standings(&self) -> Result<SnapshotBody> {
        let changes = self.client.with_trusted_registry(|registry| registry.cursor().changes).await?;
        let reflecting = async || {
            Ok(Some(self.client.current_snapshot().await?)
                .filter(|snapshot| snapshot.feed.changes >= changes))
        };
        eventually("a snapshot of the latest standings", reflecting).await
    }

    /// Waits until `epoch`, or a later one, has begun.
    pub async fn reach_epoch(&self, epoch: u64) -> Result<SnapshotBody> {
        let begun = async || {
            Ok(Some(self.client.current_snapshot().await?).filter(|snapshot| snapshot.epoch >= epoch))
        };
        eventually(&format!("epoch {epoch}"), begun).await
    }
}
