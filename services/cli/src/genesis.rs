//! `assize genesis`: founds a network from its participants' public keys.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use assize_court::genesis::{self, Charter, Genesis, RULES_VERSION, Timing};
use assize_court::parameters::Parameters;
use assize_devnet::NetworkOptions;
use assize_protocol::authorities::Authorities;
use assize_protocol::mint::MintInfo;
use assize_protocol::payment::{EvmAddress, Rail};
use assize_protocol::{Amount, Seconds};
use assize_rails::{EvmNode, EvmWallet, Preset, Vault};
use assize_wire::{Bytes, PublicKey};
use serde::Deserialize;
use serde_json::json;

use crate::files;
use crate::forms::{CourtForm, GovernanceForm, ParameterChanges, ReplicaForm};
use crate::key::KeyArgs;
use crate::terminal::{self, Consent};
use crate::vault::{self, NodeArgs};

/// On a real chain, a shorter window would pass before a person or the chain's finality could use it.
const SHORTEST_REAL_WINDOW: Seconds = 3_600;

#[derive(clap::Args)]
#[command(mut_arg("key", |arg| arg.required(false).help("The seed whose funding wallet pays to deploy the vault")))]
pub struct Args {
    /// The participants' public keys, in TOML
    founders: PathBuf,
    /// Where to write the genesis. It must not exist
    #[arg(long, value_name = "FILE", default_value = "genesis.hex")]
    out: PathBuf,
    #[command(flatten)]
    node: NodeArgs,
    #[command(flatten)]
    payer: Option<KeyArgs>,
    #[command(flatten)]
    consent: Consent,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Founders {
    #[serde(default)]
    timing: Pace,
    beacon_chain_id: Option<u64>,
    rails: Option<Vec<Rail>>,
    arbiters: Vec<PublicKey>,
    vault: VaultForm,
    court: CourtForm,
    replicas: Vec<ReplicaForm>,
    governance: GovernanceForm,
    mint: MintInfo,
    #[serde(default)]
    parameters: ParameterChanges,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Pace {
    #[default]
    Standard,
    Development,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(deny_unknown_fields)]
struct VaultForm {
    chain_id: u64,
    token: Option<EvmAddress>,
    address: Option<EvmAddress>,
}

impl Founders {
    fn into_genesis(self, vault: genesis::Vault) -> Result<Genesis> {
        let standard = Parameters::standard(Amount::from_tokens("1", vault.decimals)?)
            .context("the token has too many decimal places")?;
        let genesis = Genesis {
            rules_version: RULES_VERSION,
            time: assize_client::now(),
            charter: Charter {
                timing: match self.timing {
                    Pace::Standard => Timing::STANDARD,
                    Pace::Development => NetworkOptions::default().timing,
                },
                vault,
                beacon_chain_id: self.beacon_chain_id.unwrap_or(vault.chain_id),
                rails: self
                    .rails
                    .unwrap_or(vec![Rail::Usdc { chain_id: vault.chain_id, token: vault.token }]),
            },
            authorities: Authorities {
                court: self.court.into(),
                replicas: self.replicas.into_iter().map(TryInto::try_into).collect::<Result<_>>()?,
                governance: self.governance.into(),
                mint: self.mint,
            },
            parameters: self.parameters.applied_to(&standard, vault.decimals)?,
            arbiters: self.arbiters,
        };
        ensure!(!genesis.charter.rails.is_empty(), "a network needs at least one rail");
        genesis.validate()?;
        refuse_development_on_real_chain(&genesis)?;
        Ok(genesis)
    }
}

pub fn refuse_development_on_real_chain(genesis: &Genesis) -> Result<()> {
    let Genesis { charter, parameters, .. } = genesis;
    let payment_chains = charter.rails.iter().filter_map(|rail| match rail {
        Rail::Usdc { chain_id, .. } => Some(*chain_id),
        Rail::Monero => None,
    });
    let mut chains = [charter.vault.chain_id, charter.beacon_chain_id].into_iter().chain(payment_chains);
    let Some(Preset { name, .. }) = chains.find_map(Preset::of_chain) else { return Ok(()) };
    let Parameters { reply_window, review_window, opening_window, appeal_window, answer_window, .. } =
        *parameters;
    let windows = [reply_window, review_window, opening_window, appeal_window, answer_window];
    ensure!(
        charter.timing == Timing::STANDARD && windows.iter().all(|window| *window >= SHORTEST_REAL_WINDOW),
        "development timing is refused on {name}, a real chain: use standard timing, and windows of an hour or more"
    );
    Ok(())
}

impl Args {
    async fn deploy(&self, node: &EvmNode, genesis: &Genesis) -> Result<EvmAddress> {
        let payer =
            self.payer.as_ref().context("give --key to deploy a vault, or set vault.address to use one")?;
        let wallet = EvmWallet::new(node.clone(), &payer.unlock()?.funding_wallet().evm())?;
        let (token, signers) = (genesis.charter.vault.token, vault::signers_of(&genesis.authorities));
        self.consent.confirm(format_args!(
            "Deploy a vault for the token {token} on chain {}, with the signers {signers:?}. {} pays the gas.",
            node.chain_id(),
            wallet.address()
        ))?;
        let address = Vault::deploy(&wallet, token.0.into(), signers).await?.address();
        eprintln!(
            "The vault is at {address}. If a later step fails, set vault.address to it and run this again."
        );
        Ok(EvmAddress(address.into()))
    }
}

#[tokio::main]
pub async fn run(args: Args) -> Result<ExitCode> {
    files::ensure_absent(&args.out)?;
    let founders: Founders = files::read_toml(&args.founders)?;
    let VaultForm { chain_id, token, address } = founders.vault;
    let token = token
        .or(Preset::of_chain(chain_id).map(|preset| preset.usdc))
        .with_context(|| format!("chain {chain_id} has no preset, so vault.token must name the token"))?;
    let node = args.node.of_chain(chain_id)?.node()?;
    let decimals = node.token_decimals(token.0.into()).await.context("cannot read the token's decimals")?;

    // Everything is checked before any gas is spent, so the address is filled in last.
    let unplaced = genesis::Vault { chain_id, address: EvmAddress([0; 20]), token, decimals };
    let mut genesis = founders.into_genesis(unplaced).with_context(|| args.founders.display().to_string())?;
    genesis.charter.vault.address = match address {
        Some(address) => address,
        None => args.deploy(&node, &genesis).await?,
    };
    let stated = genesis.charter.vault;
    let signers = vault::check(&node, &stated, &genesis.authorities).await?;
    let posted = Vault::new(node, stated.address.0.into()).sequence().await?;
    ensure!(
        signers.generation == 0 && posted == 0,
        "this vault has served a network already: deploy a new one"
    );

    files::create_secret(&args.out, &Bytes::of(&genesis).to_string())?;
    let report = json!({ "network": genesis.network(), "genesis": args.out, "vault": stated, "timing": genesis.charter.timing });
    terminal::print_report(&report, args.json)?;
    Ok(ExitCode::SUCCESS)
}
