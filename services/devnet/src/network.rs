//! A whole network on loopback: PostgreSQL, anvil, a court node and five replicas, each a process.

use std::fs;
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use assize_client::replica::{GetStatus, Status};
use assize_client::{Client, now};
use assize_court::genesis::{self, Charter, Genesis, RULES_VERSION, Timing};
use assize_court::parameters::Parameters;
use assize_protocol::Amount;
use assize_protocol::authorities::{Authorities, Governance, Replica};
use assize_protocol::payment::{Address, EvmAddress, Rail};
use assize_protocol::snapshot::AgentEntry;
use assize_rails::{EvmNode, EvmSettings, EvmWallet, MoneroKeys, MoneroSettings, RailsSettings, Vault};
use assize_wire::{Bytes, Text};
use futures::future::try_join_all;
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::time::{Instant, sleep};

use crate::{Anvil, AnvilOptions, Cast, Launch, Person, Postgres, Process, free_port};

const REPLICAS: usize = 5;
const DECIMALS: u8 = 6;
/// One token, in atomic units.
pub const TOKEN: u64 = 10u64.pow(DECIMALS as u32);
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
    /// How many agents the first snapshot lists.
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
            timing: Timing {
                tick_interval: 1,
                overlay_lifetime: 15,
                skew: 2,
                outage_step: 5,
                ..Timing::STANDARD
            },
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
    pub anvil: Anvil,
    pub postgres: Postgres,
    pub client: Client,
    pub court_url: String,
    pub cast: Cast,
    site: Site,
}

/// Where a network's programs get their settings.
struct Site {
    program: PathBuf,
    chain: EvmSettings,
    monero: Option<MoneroSettings>,
    replica_urls: Vec<Text>,
    folder: TempDir,
}

impl Site {
    fn write(&self, name: &str, text: impl std::fmt::Display) -> Result<PathBuf> {
        let path = self.folder.path().join(name);
        writeln!(
            fs::File::options().create(true).write(true).truncate(true).mode(0o600).open(&path)?,
            "{text}"
        )?;
        Ok(path)
    }

    fn key_file(&self, name: &str, person: &Person) -> Result<PathBuf> {
        self.write(&format!("{name}.key"), Bytes(person.seed.0.to_vec()))
    }

    fn launch(&self, role: &str, name: &str, settings: &Value) -> Result<Process> {
        let config = self.write(&format!("{name}.toml"), toml::to_string(settings)?)?;
        Launch::new(&self.program, self.folder.path().join(format!("{name}.log")))
            .args([role, "serve", "--config"])
            .arg(config)
            .spawn()
    }

    fn court(&self, cast: &Cast, name: &str, url: &str, database_url: &str) -> Result<Process> {
        let key = |role: &str, number| {
            Ok(json!({ "file": self.key_file(&format!("{role}-{number}"), &cast.person(role, number))? }))
        };
        let keys: Result<Vec<_>> = (0..2).map(|number| key("court", number)).collect();
        let rails = RailsSettings { evm: vec![self.chain.clone()], monero: self.monero.clone() };
        self.launch("court", name, &json!({
            "listen": url.trim_start_matches("http://"), "database_url": database_url, "genesis": "genesis.hex",
            "keys": keys?, "secret": key("court-secret", 0)?, "rails": toml::Value::try_from(rails)?,
        }))
    }

    fn replica(&self, cast: &Cast, number: usize, court_url: &str, database_url: &str) -> Result<Process> {
        let name = format!("replica-{number}");
        self.launch("replica", &name, &json!({
            "listen": self.replica_urls[number].trim_start_matches("http://"), "database_url": database_url,
            "genesis": "genesis.hex", "key": { "file": self.key_file(&name, &cast.person("replica", number))? },
            "court_url": court_url, "vault_node": self.chain.url, "beacon_node": self.chain.url,
        }))
    }
}

fn loopback_url() -> Result<String> {
    Ok(format!("http://127.0.0.1:{}", free_port()?))
}

impl Network {
    /// Returns once the replicas have cosigned their first overlay. `program` is the `assize` binary.
    pub async fn start(program: &Path, options: NetworkOptions) -> Result<Self> {
        let cast = Cast::random();
        let database = async {
            let postgres = Postgres::start().await?;
            let names: Vec<_> =
                (0..REPLICAS).map(|number| format!("replica_{number}")).chain(["court".into()]).collect();
            try_join_all(names.iter().map(|name| postgres.create_database(name))).await?;
            anyhow::Ok(postgres)
        };
        let chain = async {
            let anvil = Anvil::start(AnvilOptions::ticking()).await?;
            let token = anvil.deploy_token().await?;
            let signers: Vec<_> =
                (0..REPLICAS).map(|number| cast.replica(number).vault.address().0.into()).collect();
            let address = EvmAddress(anvil.deploy_vault(token, &signers).await?.into());
            let vault = genesis::Vault {
                chain_id: anvil.chain_id(),
                address,
                token: EvmAddress(token.into()),
                decimals: DECIMALS,
            };
            Ok((anvil, vault))
        };
        let (postgres, (anvil, vault)) = tokio::try_join!(database, chain)?;

        let site = Site {
            program: program.to_owned(),
            chain: EvmSettings::new(anvil.url().parse()?, vault.chain_id, Some(vault.token)),
            monero: options.monero.clone(),
            replica_urls: (0..REPLICAS)
                .map(|_| Ok(loopback_url()?.as_str().into()))
                .collect::<Result<_>>()?,
            folder: tempfile::Builder::new().prefix("assize-").tempdir()?,
        };
        let genesis = genesis(&cast, &site, vault, options)?;
        site.write("genesis.hex", Bytes::of(&genesis))?;
        let court_url = loopback_url()?;
        let replica =
            |number| site.replica(&cast, number, &court_url, &postgres.url(&format!("replica_{number}")));
        let mut network = Self {
            replicas: (0..REPLICAS).map(replica).collect::<Result<_>>()?,
            court: site.court(&cast, "court", &court_url, &postgres.url("court"))?,
            client: Client::with_genesis(&court_url, genesis)?,
            anvil,
            postgres,
            court_url,
            cast,
            site,
        };
        let client = network.client.clone();
        let has_clock = async || {
            client.with_registry(|registry| registry.map(drop)).await.context("no overlay is cosigned yet")
        };
        let started = network.court.wait_until_ready(has_clock).await;
        network.replicas.iter_mut().try_for_each(Process::ensure_running)?;
        started.map(|()| network)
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

fn genesis(cast: &Cast, site: &Site, vault: genesis::Vault, options: NetworkOptions) -> Result<Genesis> {
    let NetworkOptions { timing, parameters, agents, endpoints, monero } = options;
    let entry = |number| {
        let agent = cast.agent(number);
        let address = EvmWallet::new(site.chain.node()?, &agent.service_wallet().evm())?.address();
        let mut addresses = vec![Address::Evm(EvmAddress(address.into()))];
        addresses.extend(monero.iter().map(|monero| {
            let keys = MoneroKeys::from_seed(&agent.service_wallet().monero(), monero.network);
            keys.address()
        }));
        Ok(AgentEntry {
            endpoint: endpoints.get(number as usize).cloned().unwrap_or_default(),
            ..AgentEntry::new(agent.key().public(), vec!["translate".into()], addresses)
        })
    };
    let keys_of = |people: Vec<Person>| people.iter().map(Person::public).collect();
    let genesis = Genesis {
        rules_version: RULES_VERSION,
        time: now(),
        charter: Charter {
            timing,
            vault,
            beacon_chain_id: vault.chain_id,
            rails: [Rail::Usdc { chain_id: vault.chain_id, token: vault.token }]
                .into_iter()
                .chain(monero.iter().map(|_| Rail::Monero))
                .collect(),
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
        },
        parameters,
        arbiters: keys_of(cast.arbiters()),
        agents: (0..agents).map(entry).collect::<Result<_>>()?,
    };
    genesis.validate()?;
    Ok(genesis)
}
