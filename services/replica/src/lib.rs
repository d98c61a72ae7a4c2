//! A replica. The decisions are in `assize_court::replica`; this crate stores, sends and waits.

mod chains;
mod cosigning;
mod epochs;
mod following;
mod http;
mod marketplace;
mod registrations;
mod ticking;

use std::sync::Arc;
use std::time::Duration;

use assize_client::replica::ReplicaClient;
use assize_client::{Client, ClientError};
use assize_court::Refusal;
use assize_court::command::{Command, Fact};
use assize_court::genesis::Genesis;
use assize_court::replica::{Endorsements, ForkProof, RegistryNews, Relay};
use assize_court::secrets::ReplicaSecrets;
use assize_court::verified::Verified;
use assize_credential::registration::RegistrationError;
use assize_protocol::overlay::{Checkpoint, EmergencyOverlay};
use assize_rails::{EvmNode, RailError};
use assize_store::{Appender, Store, StoreError};
use assize_wire::{DecodeError, Keypair, Signed, Text, Wire};
use tokio::sync::{Mutex, Notify, watch};
use tokio::task::JoinSet;

pub use http::serve;

/// The kinds of note that a replica stores.
mod note {
    /// The court's checkpoint of this log's end.
    pub const TAIL: &str = "tail";
    pub const LAST_TICK: &str = "last_tick";
    /// By slot.
    pub const RELAYED: &str = "relayed";
    /// By the size of the cosigned checkpoint.
    pub const FORK: &str = "fork";
}

const RETRY_AFTER: Duration = Duration::from_millis(250);

#[derive(Debug, thiserror::Error)]
pub enum ReplicaError {
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    Client(#[from] ClientError),
    #[error(transparent)]
    Chain(#[from] RailError),
    #[error(transparent)]
    Registration(#[from] RegistrationError),
    #[error("no other replica has supplied {0}")]
    NotSupplied(&'static str),
    #[error("the court's checkpoint of {0} entries does not extend this replica's log")]
    OtherHistory(u64),
    #[error("the court has started again since it sent these entries")]
    Fenced,
    #[error("{0}")]
    Setup(String),
}

impl From<Refusal> for ReplicaError {
    fn from(refusal: Refusal) -> Self {
        Self::Store(refusal.into())
    }
}

impl From<DecodeError> for ReplicaError {
    fn from(error: DecodeError) -> Self {
        Self::Store(error.into())
    }
}

pub type Result<T, E = ReplicaError> = std::result::Result<T, E>;

pub struct Setup {
    pub database_url: String,
    pub court_url: String,
    pub genesis: Genesis,
    pub secrets: ReplicaSecrets,
    /// The replica's own nodes. Another party's would make its word worthless.
    pub vault_node: EvmNode,
    pub beacon_node: EvmNode,
}

pub struct Replica {
    store: Store,
    court: Client,
    secrets: ReplicaSecrets,
    core: Mutex<Core>,
    endorsements: std::sync::Mutex<Endorsements>,
    /// Rises when a court starts or a tail is given up. Entries sent before then are not taken.
    session: watch::Sender<u64>,
    /// Something has changed that may call for a tick.
    news: Notify,
    /// The log or its cosigned part is longer, which may bring a duty in the registry.
    log_grew: Notify,
}

/// What changes together with the log.
struct Core {
    appender: Appender,
    head: Checkpoint,
    cosigned_size: u64,
    /// The overlay of the latest signing point.
    latest_point: Option<EmergencyOverlay>,
    /// A cosigned checkpoint for which a tail was given up. Nothing is signed until the log contains it.
    must_reach: Option<Checkpoint>,
    last_tick: Option<Signed<Command>>,
    relay: Relay,
    facts: Vec<Fact>,
    registry: RegistryNews,
    objection: Option<Text>,
}

impl Replica {
    /// Opens the database and starts the replica's tasks, which stop when the set is dropped.
    pub async fn start(setup: Setup) -> Result<(Arc<Self>, JoinSet<()>)> {
        let Setup { database_url, court_url, genesis, secrets, vault_node, beacon_node } = setup;
        let chains = chains::Chains::new(&genesis.charter, vault_node, beacon_node)?;
        let store = Store::open(&database_url, &genesis).await?;
        let replica = Arc::new(Self {
            core: Mutex::new(Core::load(&store, &secrets.key).await?),
            court: Client::with_genesis(&court_url, genesis)?,
            store,
            secrets,
            endorsements: Default::default(),
            session: watch::Sender::default(),
            news: Notify::new(),
            log_grew: Notify::new(),
        });
        replica.court.learn_handovers(&replica.store.handovers_after(0).await?);

        let mut tasks = JoinSet::new();
        tasks.spawn(replica.clone().follow());
        tasks.spawn(replica.clone().tick());
        tasks.spawn(replica.clone().keep_in_step());
        tasks.spawn(replica.clone().keep_registry());
        tasks.spawn(replica.clone().watch_chains(chains));
        Ok((replica, tasks))
    }

    pub fn store(&self) -> &Store {
        &self.store
    }

    pub fn genesis(&self) -> &Genesis {
        self.court.genesis()
    }

    /// The current replicas but this one.
    fn peers(&self) -> Vec<ReplicaClient> {
        let (lineage, me) = (self.court.lineage(), self.secrets.key.public());
        let others = lineage.current().replicas.iter().filter(|peer| peer.key != me);
        others.map(|peer| self.court.replica_connections().at(&peer.url)).collect()
    }

    fn announce_growth(&self) {
        self.news.notify_one();
        self.log_grew.notify_one();
    }
}

impl Core {
    async fn load(store: &Store, key: &Keypair) -> Result<Self> {
        let head = store.head().await?;
        let mut relay = Relay::default();
        for (slot, command) in store.notes(note::RELAYED).await? {
            relay.hold(slot, Verified::decode_carried(&command)?);
        }
        let snapshot = store.last_snapshot().await?.map(|(body, _)| key.sign(body));
        let fork: Option<ForkProof> = last_note(store, note::FORK).await?;
        Ok(Self {
            appender: store.appender(),
            head: head.checkpoint,
            cosigned_size: head.cosigned_size(),
            latest_point: head.overlay,
            must_reach: fork.map(|fork| fork.cosigned.body().checkpoint),
            last_tick: last_note(store, note::LAST_TICK).await?,
            relay,
            facts: Vec::new(),
            registry: RegistryNews { declaration: None, snapshot },
            objection: None,
        })
    }
}

async fn last_note<T: Wire>(store: &Store, kind: &str) -> Result<Option<T>> {
    Ok(store.notes(kind).await?.last().map(|(_, value)| T::decode(value)).transpose()?)
}

/// Logs a fault when it first appears, and not at each retry.
#[derive(Default)]
struct Trouble(Option<String>);

impl Trouble {
    fn note(&mut self, task: &str, outcome: &Result<impl Sized>) {
        let now = outcome.as_ref().err().map(ToString::to_string);
        match &now {
            Some(error) if now != self.0 => tracing::warn!(task, error = ?error, "retrying"),
            None if self.0.is_some() => tracing::info!(task, "working again"),
            _ => {}
        }
        self.0 = now;
    }
}
