//! A steady flow of commands, the receipts that it leaves with their senders, and the log to hold them against.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use assize_client::{Accepted, Client};
use assize_court::command::{Action, Command};
use assize_court::log::{Entry, Receipt};
use assize_devnet::eventually;
use assize_protocol::Amount;
use assize_protocol::overlay::Checkpoint;
use assize_wire::merkle::{Frontier, leaf_hash};
use assize_wire::{Hash, Keypair, Signed, Wire};
use futures::TryStreamExt;
use futures::future::try_join_all;
use tokio::time::sleep;

const SENDERS: usize = 4;
const PAUSE: Duration = Duration::from_millis(100);

pub fn donation() -> Action {
    Action::FundTreasury { amount: Amount::new(1) }
}

pub struct Held {
    pub receipt: Receipt,
    pub asked_at: Instant,
}

pub struct Traffic {
    client: Client,
    key: Keypair,
    pub receipts: RefCell<Vec<Held>>,
}

impl Traffic {
    /// `key` needs a balance.
    pub fn new(client: &Client, key: &Keypair) -> Self {
        Self { client: client.clone(), key: key.clone(), receipts: RefCell::default() }
    }

    pub fn keep(&self, accepted: &Accepted, asked_at: Instant) {
        self.receipts.borrow_mut().push(Held { receipt: accepted.receipt.clone(), asked_at });
    }

    /// Sends a command until it has a receipt. Any error that tells the sender to give up is a fault.
    async fn deliver(&self, client: &Client, signed: &Signed<Command>) -> Result<Accepted> {
        loop {
            let asked_at = Instant::now();
            match client.submit(signed, None).await {
                Err(error) if error.is_transient() => sleep(PAUSE).await,
                outcome => {
                    let accepted = outcome.context("a sound command was refused")?;
                    self.keep(&accepted, asked_at);
                    return Ok(accepted);
                }
            }
        }
    }

    /// One new command, by way of `client`.
    pub async fn donate(&self, client: &Client) -> Result<Accepted> {
        self.deliver(client, &client.sign(&self.key, donation())).await
    }

    /// Ends only with an error. Every fifth command goes again later, as if its answer had been lost.
    pub async fn flow(&self) -> Result<()> {
        let sender = async |_| -> Result<()> {
            loop {
                let repeated = self.client.sign(&self.key, donation());
                self.deliver(&self.client, &repeated).await?;
                for _ in 0..4 {
                    sleep(PAUSE).await;
                    self.donate(&self.client).await?;
                }
                self.deliver(&self.client, &repeated).await?;
            }
        };
        try_join_all((0..SENDERS).map(sender)).await.map(drop)
    }

    pub async fn during<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        tokio::select! {
            done = work => done,
            failed = self.flow() => failed.map(|()| unreachable!("the flow never ends well")),
        }
    }

    /// Waits until the flow has brought more receipts.
    pub async fn moves(&self) -> Result<()> {
        let wanted = self.receipts.borrow().len() + 3 * SENDERS;
        eventually("more receipts", async || Ok((self.receipts.borrow().len() >= wanted).then_some(()))).await
    }

    /// The log, once a quorum has signed past everything sent so far.
    pub async fn final_log(&self) -> Result<CosignedLog> {
        let last = self.client.act(&self.key, donation(), None).await?;
        let (_, overlay) = self.client.cosigned_entry(last.entry.index).await?;
        CosignedLog::read(&self.client, &overlay.body().checkpoint).await
    }

    /// Fails unless the cosigned log holds every receipt's entry, and no command twice.
    pub async fn ensure_nothing_lost_or_repeated(&self) -> Result<()> {
        let log = self.final_log().await?;
        let lost = self.receipts.borrow().iter().filter(|held| !log.honours(&held.receipt)).count();
        ensure!((lost, log.repeats()) == (0, 0), "{lost} receipts lost, {} commands repeated", log.repeats());
        Ok(())
    }
}

pub struct CosignedLog {
    pub entries: Vec<Entry>,
    /// By the index of the last entry.
    roots: Vec<Hash>,
}

impl CosignedLog {
    pub async fn read(client: &Client, end: &Checkpoint) -> Result<Self> {
        let (mut log, mut tree) = (Self { entries: Vec::new(), roots: Vec::new() }, Frontier::default());
        let mut pages = client.log(0).await?;
        while tree.size() < end.size {
            let page = pages.try_next().await?.context("the log ended early")?;
            for entry in page.entries.iter().take((end.size - tree.size()) as usize) {
                tree.push(leaf_hash(entry));
                log.roots.push(tree.root());
                log.entries.push(Entry::decode(entry)?);
            }
        }
        ensure!(log.contains(end), "the court's entries do not give the checkpoint");
        Ok(log)
    }

    pub fn contains(&self, checkpoint: &Checkpoint) -> bool {
        checkpoint.size.checked_sub(1).and_then(|last| self.roots.get(last as usize))
            == Some(&checkpoint.root)
    }

    /// Whether the receipt's very entry is at its index.
    pub fn honours(&self, receipt: &Receipt) -> bool {
        let inclusion = &receipt.inclusion;
        self.entries.get(inclusion.index as usize).is_some_and(|entry| entry.encode() == inclusion.entry.0)
    }

    /// How many times a command was applied after its first.
    pub fn repeats(&self) -> usize {
        let mut seen = BTreeSet::new();
        self.entries.iter().flat_map(Entry::commands).filter(|id| !seen.insert(*id)).count()
    }
}
