//! A court node, without its HTTP. Any number may share one database.

mod admission;
mod advancer;
mod documents;
mod error;
mod exhibits;
mod following;
mod herald;
mod recovery;
mod sealing;
mod submit;
mod writer;

use std::sync::{Arc, RwLock};
use std::time::Duration;

use assize_client::replica::Replicas;
use assize_court::genesis::Genesis;
use assize_court::secrets::CourtSecrets;
use assize_protocol::authorities::Lineage;
use assize_protocol::keys::Secret;
use assize_protocol::overlay::EmergencyOverlay;
use assize_rails::Rails;
use assize_store::Store;
use assize_wire::{Cosigned, Keypair};
use tokio::sync::{Mutex, Notify, mpsc, watch};
use tokio::task::JoinSet;

pub use documents::{Author, Held};
pub use error::{CourtError, Result};
pub use following::{Cue, Page};

use crate::herald::Herald;
use crate::sealing::Sealer;
use crate::writer::Job;

/// How many commands may wait for the writer.
const QUEUE: usize = 4_096;

pub struct Setup {
    pub database_url: String,
    pub genesis: Genesis,
    /// The current keys, any that a handover is about to name, and any that an open round still needs.
    pub keys: Vec<CourtSecrets>,
    /// Encrypts evidence and marks payments. It stays the same through every handover.
    pub secret: Secret,
    pub rails: Rails,
}

/// How far the log has come.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Progress {
    pub size: u64,
    /// The log's size at its latest signing point.
    pub signing_point: u64,
    pub cosigned: Option<Arc<Cosigned<EmergencyOverlay>>>,
}

impl Progress {
    pub fn cosigned_size(&self) -> u64 {
        self.cosigned.as_ref().map_or(0, |overlay| overlay.body().checkpoint.size)
    }

    /// How many changes of standing are cosigned.
    pub fn cosigned_changes(&self) -> u64 {
        self.cosigned.as_ref().map_or(0, |overlay| overlay.body().feed.changes)
    }
}

pub struct Court {
    store: Store,
    genesis: Genesis,
    keys: Vec<CourtSecrets>,
    sealer: Sealer,
    rails: Rails,
    replicas: Replicas,
    lineage: RwLock<Arc<Lineage>>,
    queue: mpsc::Sender<Job>,
    progress: watch::Sender<Progress>,
    herald: Herald,
    refreshing: Mutex<()>,
    /// Whether the writer has recovered and takes commands.
    writing: watch::Sender<bool>,
    /// Whether the node answers queries. It does not while a recovery may be about to replace the answers.
    reading: watch::Sender<bool>,
    must_recover: Notify,
    last_page: Mutex<Option<Arc<Page>>>,
}

impl Court {
    /// Opens the database and starts the node's tasks, which stop when the set is dropped. The node
    /// writes once a quorum of replicas has answered.
    pub async fn start(setup: Setup) -> Result<(Arc<Self>, JoinSet<()>)> {
        let Setup { database_url, genesis, keys, secret, rails } = setup;
        if let Some(rail) = genesis.charter.rails.iter().find(|rail| !rails.supports(rail)) {
            return Err(CourtError::Setup(format!(
                "the network takes payments on {rail:?}, and no node is set for that"
            )));
        }
        let (queue, jobs) = mpsc::channel(QUEUE);
        let court = Arc::new(Self {
            store: Store::open(&database_url, &genesis).await?,
            lineage: RwLock::new(Arc::new(genesis.lineage())),
            sealer: Sealer::new(&secret),
            replicas: Replicas::new().map_err(|error| CourtError::Setup(error.to_string()))?,
            genesis,
            keys,
            rails,
            queue,
            progress: watch::Sender::default(),
            herald: Herald::default(),
            refreshing: Mutex::default(),
            writing: watch::Sender::default(),
            reading: watch::Sender::default(),
            must_recover: Notify::new(),
            last_page: Mutex::default(),
        });
        court.refresh().await?;
        court.signing_key()?;

        let mut tasks = JoinSet::new();
        tasks.spawn(writer::run(court.clone(), jobs));
        tasks.spawn(advancer::run(court.clone()));
        tasks.spawn(herald::run(court.clone()));
        tasks.spawn(court.clone().watch_database());
        Ok((court, tasks))
    }

    pub fn store(&self) -> &Store {
        &self.store
    }

    pub fn genesis(&self) -> &Genesis {
        &self.genesis
    }

    pub fn lineage(&self) -> Arc<Lineage> {
        self.lineage.read().expect("no holder of this lock panics").clone()
    }

    pub fn progress(&self) -> watch::Receiver<Progress> {
        self.progress.subscribe()
    }

    pub fn is_writing(&self) -> bool {
        *self.writing.borrow()
    }

    fn signing_key(&self) -> Result<&Keypair> {
        let wanted = self.lineage().current().court.key;
        let key = self.keys.iter().map(|secrets| &secrets.key).find(|key| key.public() == wanted);
        key.ok_or_else(|| {
            CourtError::Setup(format!("none of this node's keys is the court's current key, {wanted}"))
        })
    }

    async fn watch_database(self: Arc<Self>) {
        let wake = async || {
            if let Err(error) = self.refresh().await {
                tracing::warn!(%error, "cannot read the head of the log");
            }
        };
        self.store.watch(Duration::from_secs(1), wake).await
    }

    /// Takes note of whatever this or any other node has committed.
    async fn refresh(&self) -> Result<()> {
        let _one_at_a_time = self.refreshing.lock().await;
        let head = self.store.head().await?;
        let generation = head.overlay.as_ref().map_or(0, |overlay| overlay.generation);
        if generation != self.lineage().generation() {
            let mut lineage = self.genesis.lineage();
            for handover in self.store.handovers_after(0).await? {
                lineage.extend(&handover).map_err(assize_court::Refusal::BadAuthorities)?;
            }
            *self.lineage.write().expect("no holder of this lock panics") = Arc::new(lineage);
            *self.last_page.lock().await = None;
        }
        let signing_point = head.overlay.map_or(0, |overlay| overlay.checkpoint.size);
        let progress =
            Progress { size: head.checkpoint.size, signing_point, cosigned: head.cosigned.map(Arc::new) };
        if progress.size < self.progress.borrow().size {
            tracing::warn!(size = progress.size, "the log has become shorter");
            self.must_recover.notify_one();
        }
        self.progress.send_if_modified(|held| std::mem::replace(held, progress) != *held);
        Ok(())
    }

    /// Keeps an overlay that a quorum signed. One that this log lacks starts a recovery.
    pub async fn show_cosigned(&self, overlay: &Cosigned<EmergencyOverlay>) -> Result<()> {
        let checkpoint = overlay.body().checkpoint;
        if checkpoint.size <= self.progress.borrow().cosigned_size() {
            return Ok(());
        }
        if overlay.body().generation > self.lineage().generation() {
            self.refresh().await?;
        }
        self.lineage().check_overlay(overlay)?;
        if !self.store.contains(&checkpoint).await? {
            tracing::error!(size = checkpoint.size, "a quorum has signed a checkpoint that this log lacks");
            self.must_recover.notify_one();
            return Err(CourtError::Recovering);
        }
        Ok(self.store.save_cosigned(overlay).await?)
    }
}
