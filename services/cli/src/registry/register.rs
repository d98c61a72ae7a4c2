//! `assize agent register`.

use std::path::PathBuf;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use anyhow::{Context, Result, ensure};
use assize_client::Client;
use assize_credential::Credential;
use assize_credential::registration::{Listing, Registration};
use assize_mint::operator::{CredentialOrder, Step, obtain_credential};
use assize_protocol::keys::PrincipalSeed;
use assize_wire::Text;
use serde_json::json;

use crate::connect::CourtArgs;
use crate::key::KeyArgs;
use crate::terminal::{Consent, escape, print_report};
use crate::wallet::RailArgs;

#[derive(clap::Args)]
pub struct Register {
    #[command(flatten)]
    key: KeyArgs,
    #[command(flatten)]
    court: CourtArgs,
    /// Which of the seed's agents
    #[arg(long, value_name = "INDEX", default_value_t = 0)]
    agent: u32,
    /// Something that the agent offers. Repeat it for each
    #[arg(long, value_name = "NAME", required = true)]
    capability: Vec<Text>,
    /// The URL at which the agent answers. Leave it out for one that takes no calls
    #[arg(long, value_name = "URL")]
    endpoint: Option<Text>,
    /// The agent lists an address on each of these rails that the network takes. --rail chooses the fee's
    #[command(flatten)]
    rails: RailArgs,
    /// Holds the purchase, and then the credential. Keep it [default: <seed file>.agent-<index>]
    #[arg(long, value_name = "FILE")]
    credential_file: Option<PathBuf>,
    /// A higher number replaces a lower [default: the time, in milliseconds]
    #[arg(long, value_name = "NUMBER")]
    sequence: Option<u64>,
    /// How long to wait for the fee to become final
    #[arg(long, value_name = "SECONDS", default_value_t = 3_600)]
    patience: u64,
    #[command(flatten)]
    consent: Consent,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

impl Register {
    pub async fn run(self) -> Result<()> {
        let (client, seed) = (self.court.connect().await?, self.key.unlock()?);
        let agent = seed.agent(self.agent).key();
        // Before any money moves.
        let listing = self.listing(&client, &seed)?;
        let credential = self.credential(&client, &seed).await?;

        let milliseconds = SystemTime::now().duration_since(UNIX_EPOCH)?.as_millis().try_into()?;
        let sequence = self.sequence.unwrap_or(milliseconds);
        let registration =
            Registration::new(client.network(), sequence, credential, listing.clone(), &seed.pseudonym());
        let receipt = client.register(&agent.sign(registration)).await;
        let receipt =
            receipt.context("the credential is stored, but no quorum of replicas took the registration")?;
        let report = json!({
            "agent": agent.public(),
            "capabilities": listing.capabilities,
            "addresses": listing.addresses,
            "endpoint": self.endpoint,
            "sequence": sequence,
            "registration": receipt.body().registration,
            "acknowledged_by": receipt.signatures.iter().map(|signed| signed.signer).collect::<Vec<_>>(),
            "credential_file": self.credential_file(),
        });
        eprintln!("The listing takes effect with the next snapshot whose cutoff has not passed.");
        Ok(print_report(&report, self.json)?)
    }

    fn credential_file(&self) -> PathBuf {
        let beside_seed = || self.key.key.with_added_extension(format!("agent-{}", self.agent));
        self.credential_file.clone().unwrap_or_else(beside_seed)
    }

    fn listing(&self, client: &Client, seed: &PrincipalSeed) -> Result<Listing> {
        let (wallet, mut addresses) = (seed.agent(self.agent).service_wallet(), Vec::new());
        for chain in (RailArgs { rail: None, ..self.rails.clone() }).chains()? {
            let address = chain.wallet(&wallet)?.address();
            if client.genesis().charter.rails.contains(&chain.rail()) && !addresses.contains(&address) {
                addresses.push(address);
            }
        }
        ensure!(!addresses.is_empty(), "{} sets no rail that this network takes", self.rails.rails.display());
        let endpoint = self.endpoint.clone().unwrap_or_default();
        let listing = Listing { capabilities: self.capability.clone(), addresses, endpoint };
        listing.validate()?;
        Ok(listing)
    }

    async fn credential(&self, client: &Client, seed: &PrincipalSeed) -> Result<Credential> {
        let (lineage, chain, file) = (client.lineage(), self.rails.chain()?, self.credential_file());
        let (snapshot, agent) = (client.current_snapshot().await?, seed.agent(self.agent).key().public());
        let order = CredentialOrder {
            network: client.network(),
            mint: &lineage.current().mint,
            pseudonym: &seed.pseudonym(),
            agent,
            epoch: snapshot.epoch,
            rail: chain.rail(),
            wallet: &chain.wallet(&seed.mint_fee_wallet())?,
            progress_file: &file,
            patience: Duration::from_secs(self.patience),
        };
        if let Some(credential) = order.stored_credential()? {
            return Ok(credential);
        }
        // The file appears with the signed fee, so if it is there the user has agreed to pay.
        if !file.try_exists()? {
            let fee =
                order.mint.fee(&order.rail).with_context(|| format!("the mint takes no fee on {chain}"))?;
            if client.find_agent(agent, &snapshot).await?.is_some() {
                ensure!(
                    self.credential_file.is_some(),
                    "the agent is registered, but {} is missing: name its credential file with --credential-file, or a new file to buy another",
                    file.display()
                );
            }
            let (amount, symbol) = (fee.amount.to_tokens(chain.decimals().await?), chain.symbol());
            self.consent.confirm(format_args!(
                "Pay the mint {amount} {symbol} from the mint-fee wallet, at {}",
                fee.address
            ))?;
        }
        let mut last = None;
        let show = |step: Step| {
            match &step {
                _ if last.as_ref() == Some(&step) => {}
                Step::FeePrepared { tx } => eprintln!("The fee is signed and stored: transaction {tx}"),
                Step::FeeSent { .. } => eprintln!("The fee is sent"),
                Step::Waiting(reason) => eprintln!("Waiting: {}", escape(reason)),
            }
            last = Some(step);
        };
        Ok(obtain_credential(order, show).await?)
    }
}
