//! A whole network on loopback: PostgreSQL, anvil, a mint, a court node and five replicas, each a process.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use assize_client::replica::{GetStatus, Status};
use assize_client::{Client, now};
use assize_court::genesis::{self, Charter, Genesis, RULES_VERSION, Timing};
use assize_court::parameters::Parameters;
use assize_credential::MintSecret;
use assize_mint::operator::MintClient;
use assize_protocol::Amount;
use assize_protocol::authorities::{Authorities, Governance, Replica};
use assize_protocol::mint::{Fee, MintInfo};
use assize_protocol::payment::{Address, EvmAddress, Rail};
use assize_rails::{EvmNode, EvmSettings, MoneroSettings, Vault};
use assize_wire::{Bytes, PublicKey, Text};
use futures::future::try_join_all;
use tokio::sync::OnceCell;
use tokio::time::{Instant, sleep};

use crate::enrolment::first_registration;
use crate::site::{Site, loopback_url};
use crate::{Anvil, AnvilOptions, Cast, MINT_FEE, Person, Postgres, Process};

const REPLICAS: usize = 5;
const DECIMALS: u8 = 6;
/// One token, in atomic units.
pub const TOKEN: u64 = 10u64.pow(DECIMALS as u32);

/// An RSA key takes a second or two to make, so the networks of one process share one.
static MINT_KEY: OnceCell<MintSecret> = OnceCell::const_new();
const PATIENCE: Duration = Duration::from_secs(60);

/// Repeats `probe` until it gives something. Its errors count as "not yet", and the last is reported.
pub async fn eventually<T>(what: &str, mut probe: impl AsyncFnMut() -> Result<Option<T>>) -> Result<T> {
    let deadline = Instant::now() + PATIENCE;
    loop {
        match probe().await {
            Ok(Some(value)) => return Ok(value),
            _ if Instant::now() < deadline => sleep(Duration::from_millis(100)).await,
            Ok(None) => bail!("gave up waiting for {what}"),
            Err(error) => return Err(error.context(format!("gave up waiting for {what}"))),
        }
    }
}

#[derive(Debug, Clone)]
pub struct NetworkOptions {
    pub timing: Timing,
    pub parameters: Parameters,
    /// How many agents register through the mint in time for the first epoch.
    pub agents: u32,
    /// The agents' endpoints, by number. An agent past the end of the list has none.
    pub endpoints: Vec<Text>,
    /// With this, the network also takes Monero, and each agent's second address is its Monero one.
    pub monero: Option<MoneroSettings>,
}

/// The standard amounts, with periods of seconds.
impl Default for NetworkOptions {
    fn default() -> Self {
        let standard = Parameters::standard(Amount::new(TOKEN)).expect("six decimals overflow nothing");
        Self {
            timing: Timing { tick_interval: 1, overlay_lifetime: 15, skew: 2, outage_step: 5, epoch: 4 },
            parameters: Parameters {
                reply_window: 1,
                review_window: 120,
                opening_window: 3,
                appeal_window: 2,
                answer_window: 1,
                ..standard
            },
            agents: 2,
            endpoints: Vec::new(),
            monero: None,
        }
    }
}

/// The fields are in the order in which they stop.
pub struct Network {
    pub court: Process,
    pub replicas: Vec<Process>,
    pub mint: Process,
    pub anvil: Anvil,
    pub postgres: Postgres,
    pub client: Client,
    pub court_url: String,
    pub cast: Cast,
    /// The agents of the first epoch, by number.
    pub agents: Vec<PublicKey>,
    pub(crate) site: Site,
}

impl Network {
    /// Returns once the replicas have cosigned the first epoch's snapshot. `program` is the `assize` binary.
    pub async fn start(program: &Path, options: NetworkOptions) -> Result<Self> {
        let cast = Cast::random();
        let database = async {
            let postgres = Postgres::start().await?;
            let names: Vec<_> = (0..REPLICAS)
                .map(|number| format!("replica_{number}"))
                .chain(["court".into(), "mint".into()])
                .collect();
            try_join_all(names.iter().map(|name| postgres.create_database(name))).await?;
            anyhow::Ok(postgres)
        };
        let agents: Vec<_> = (0..options.agents).map(|number| cast.agent(number)).collect();
        let chain = async {
            let anvil = Anvil::start(AnvilOptions::ticking()).await?;
            let token = anvil.deploy_token().await?;
            let site = Site {
                program: program.to_owned(),
                chain: EvmSettings::new(
                    anvil.url().parse()?,
                    anvil.chain_id(),
                    Some(EvmAddress(token.into())),
                ),
                monero: options.monero.clone(),
                replica_urls: (0..REPLICAS)
                    .map(|_| Ok(loopback_url()?.as_str().into()))
                    .collect::<Result<_>>()?,
                folder: tempfile::Builder::new().prefix("assize-").tempdir()?,
            };
            let signers: Vec<_> =
                (0..REPLICAS).map(|number| cast.replica(number).vault.address().0.into()).collect();
            let fees = try_join_all(agents.iter().map(|agent| site.fund_fee(&anvil, &cast, agent)));
            let (address, _) = tokio::try_join!(anvil.deploy_vault(token, &signers), fees)?;
            let vault = genesis::Vault {
                chain_id: anvil.chain_id(),
                address: EvmAddress(address.into()),
                token: EvmAddress(token.into()),
                decimals: DECIMALS,
            };
            Ok((anvil, vault, site))
        };
        let generate = async || Ok(tokio::task::spawn_blocking(assize_mint::server::generate_key).await??);
        let mint_key = MINT_KEY.get_or_try_init(generate);
        let (mint_key, postgres, (anvil, vault, site)) = tokio::try_join!(mint_key, database, chain)?;

        let genesis = genesis(&cast, &site, vault, mint_key, &options)?;
        site.write("genesis.hex", Bytes::of(&genesis))?;
        let court_url = loopback_url()?;
        let mut mint = site.mint(&genesis, mint_key, &postgres.url("mint"))?;
        let replica =
            |number| site.replica(&cast, number, &court_url, &postgres.url(&format!("replica_{number}")));
        let mut replicas: Vec<_> = (0..REPLICAS).map(replica).collect::<Result<_>>()?;
        let teller = MintClient::new(&genesis.authorities.mint.url)?;
        let (client, operator) = (Client::with_genesis(&court_url, genesis)?, cast.operator());
        mint.wait_until_ready(async || Ok(teller.terms().await?)).await?;
        let credentials =
            try_join_all(agents.iter().map(|agent| site.buy_credential(&client, &cast, &operator, agent)))
                .await?;
        for (process, replica) in replicas.iter_mut().zip(client.replicas()) {
            process.wait_until_ready(async || Ok(replica.call(&GetStatus {}).await?)).await?;
        }
        let endpoints = options.endpoints.into_iter().chain(std::iter::repeat(Text::default()));
        try_join_all(agents.iter().zip(credentials).zip(endpoints).map(
            async |((agent, credential), endpoint)| {
                let registration =
                    first_registration(&client, &operator, agent, credential, site.listing(agent, endpoint)?);
                anyhow::Ok(client.register(&registration).await?)
            },
        ))
        .await?;

        // The first cutoff comes as soon as the clock moves, so the court opens last.
        let mut court = site.court(&cast, "court", &court_url, &postgres.url("court"))?;
        let has_begun = async || {
            ensure!(client.current_snapshot().await?.epoch > 0, "the first epoch has not begun");
            Ok(())
        };
        let started = court.wait_until_ready(has_begun).await;
        replicas.iter_mut().try_for_each(Process::ensure_running)?;
        let agents = agents.iter().map(|agent| agent.key().public()).collect();
        started.map(|()| Self {
            court,
            replicas,
            mint,
            anvil,
            postgres,
            client,
            court_url,
            cast,
            agents,
            site,
        })
    }

    /// Holds the genesis, and each program's settings, keys and log.
    pub fn folder(&self) -> &Path {
        self.site.folder.path()
    }

    /// Writes a seed file that `--key` takes.
    pub fn key_file(&self, name: &str, person: &Person) -> Result<PathBuf> {
        self.site.key_file(name, person)
    }

    /// Starts another court node on the same database, and gives it with its URL.
    pub fn add_court_node(&self, name: &str) -> Result<(Process, String)> {
        let url = loopback_url()?;
        Ok((self.site.court(&self.cast, name, &url, &self.postgres.url("court"))?, url))
    }

    /// Starts a replica that follows the log, and has no say until a handover names it.
    pub async fn add_replica(&mut self) -> Result<Replica> {
        let number = self.replicas.len();
        let database_url = self.postgres.create_database(&format!("replica_{number}")).await?;
        self.site.replica_urls.push(loopback_url()?.as_str().into());
        self.replicas.push(self.site.replica(&self.cast, number, &self.court_url, &database_url)?);
        Ok(self.cast.replica(number).public(self.site.replica_urls[number].clone()))
    }

    /// The replicas, and then the court.
    pub fn servers(&mut self) -> impl Iterator<Item = &mut Process> {
        self.replicas.iter_mut().chain([&mut self.court])
    }

    pub async fn replica_status(&self, number: usize) -> Result<Status> {
        Ok(self.client.replica_connections().at(&self.site.replica_urls[number]).call(&GetStatus {}).await?)
    }

    pub fn chain_settings(&self) -> &EvmSettings {
        &self.site.chain
    }

    pub fn node(&self) -> Result<EvmNode> {
        Ok(self.site.chain.node()?)
    }

    pub fn vault(&self) -> Result<Vault> {
        Ok(Vault::new(self.node()?, self.client.genesis().charter.vault.address.0.into()))
    }

    /// The token that bonds are in is also the one that purchases are paid in.
    pub fn rail(&self) -> Rail {
        self.client.genesis().charter.rails[0]
    }
}

fn genesis(
    cast: &Cast,
    site: &Site,
    vault: genesis::Vault,
    mint_key: &MintSecret,
    options: &NetworkOptions,
) -> Result<Genesis> {
    let usdc = Rail::Usdc { chain_id: vault.chain_id, token: vault.token };
    let fee_address = Address::Evm(site.evm_address(&cast.person("mint", 0).seed.funding_wallet())?);
    let keys_of = |people: Vec<Person>| people.iter().map(Person::public).collect();
    let genesis = Genesis {
        rules_version: RULES_VERSION,
        time: now(),
        charter: Charter {
            timing: options.timing,
            vault,
            beacon_chain_id: vault.chain_id,
            rails: [usdc].into_iter().chain(site.monero.iter().map(|_| Rail::Monero)).collect(),
        },
        authorities: Authorities {
            court: cast.court(0).public(),
            replicas: site
                .replica_urls
                .iter()
                .enumerate()
                .map(|(number, url)| cast.replica(number).public(url.clone()))
                .collect(),
            governance: Governance { keys: keys_of(cast.governors()), threshold: 2 },
            mint: MintInfo {
                key: mint_key.public().into(),
                url: loopback_url()?.as_str().into(),
                fees: vec![Fee { rail: usdc, amount: MINT_FEE, address: fee_address }],
            },
        },
        parameters: options.parameters.clone(),
        arbiters: keys_of(cast.arbiters()),
    };
    genesis.validate()?;
    Ok(genesis)
}
