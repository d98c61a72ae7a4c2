//! Before it writes, a node makes sure that its log holds everything that a quorum may have signed.

use std::collections::BTreeSet;
use std::time::Duration;

use assize_client::now;
use assize_client::replica::{GetConsistency, GetEntries, HandOverTail, ReplicaClient};
use assize_court::replica::{CourtStart, Tail, choose_history};
use assize_protocol::overlay::Checkpoint;
use assize_store::{Appender, StoreError, verify_entries};
use assize_wire::Hash;
use futures::stream::FuturesUnordered;
use futures::{Stream, StreamExt};
use tokio::sync::watch;
use tokio::time::timeout;

use crate::{Court, CourtError, Result};

/// How long each further tail is waited for, once there is a history to go on with.
const STRAGGLERS: Duration = Duration::from_secs(1);
/// How long a caller waits for a node that is recovering.
const RECOVERY_PATIENCE: Duration = Duration::from_secs(2);

async fn await_recovery(is_over: &watch::Sender<bool>) -> Result<()> {
    if !*is_over.borrow() {
        let over = async { is_over.subscribe().wait_for(|is_over| *is_over).await.is_ok() };
        timeout(RECOVERY_PATIENCE, over).await.map_err(|_| CourtError::Recovering)?;
    }
    Ok(())
}

async fn next_within<S: Stream + Unpin>(stream: &mut S, patience: Option<Duration>) -> Option<S::Item> {
    timeout(patience.unwrap_or(Duration::MAX), stream.next()).await.ok()?
}

/// The tails that replicas have handed over, and which history is a proven prefix of which, by root.
#[derive(Default)]
struct Survey {
    tails: Vec<(ReplicaClient, Checkpoint)>,
    prefixes: BTreeSet<(Hash, Hash)>,
}

impl Survey {
    fn is_prefix(&self, old: &Checkpoint, new: &Checkpoint) -> bool {
        old == new || self.prefixes.contains(&(old.root, new.root))
    }

    async fn ask_if_prefix(&mut self, old: &Checkpoint, (holder, new): &(ReplicaClient, Checkpoint)) {
        if old.size < new.size
            && !self.is_prefix(old, new)
            && let Ok(proof) = holder.call(&GetConsistency { old: old.size, new: new.size }).await
            && proof.shows_prefix(old, new) == Some(true)
        {
            self.prefixes.insert((old.root, new.root));
        }
    }
}

impl Court {
    /// Refuses while the database may be a backup, which would show revoked agents in good standing and
    /// serve erased evidence.
    pub async fn await_reading(&self) -> Result<()> {
        await_recovery(&self.reading).await
    }

    pub(crate) async fn await_writing(&self) -> Result<()> {
        await_recovery(&self.writing).await
    }

    #[tracing::instrument(skip_all)]
    pub(crate) async fn recover(&self, appender: &mut Appender) -> Result<()> {
        loop {
            self.refresh().await?;
            let (survey, own, chosen) = self.survey().await?;
            if chosen == own {
                *self.last_page.lock().await = None;
                tracing::info!(size = own.size, "a quorum of replicas can follow this log");
                return Ok(());
            }
            // Going round again covers a change of replicas among the recovered entries.
            tracing::warn!(own = own.size, replicas = chosen.size, "taking the log from the replicas");
            self.reading.send_replace(false);
            self.adopt(appender, &survey, own, chosen).await?;
        }
    }

    /// Asks for tails until there is a history that a quorum can go on with. Gives this log and that history.
    async fn survey(&self) -> Result<(Survey, Checkpoint, Checkpoint)> {
        let lineage = self.lineage();
        let call = &HandOverTail {
            start: self.signing_key()?.sign(CourtStart { network: self.store.network(), time: now() }),
        };
        let ask = async |replica: ReplicaClient| (replica.call(call).await, replica);
        let mut answers: FuturesUnordered<_> =
            self.replicas.of(lineage.current()).into_iter().map(ask).collect();

        // A quorum is enough if it is honest. But a liar in it could hide its tail, so the rest are
        // given a moment to show theirs.
        let (mut survey, mut choice, mut patience) = (Survey::default(), None, None);
        while let Some((answer, replica)) = next_within(&mut answers, patience).await {
            let tail = match answer {
                Ok(tail) => self.checkpoint_of(tail).await?,
                Err(error) => {
                    tracing::debug!(replica = replica.url(), %error, "no tail");
                    None
                }
            };
            let Some(tail) = tail else { continue };
            let newest = (replica, tail);
            for earlier in survey.tails.clone() {
                survey.ask_if_prefix(&earlier.1, &newest).await;
                survey.ask_if_prefix(&tail, &earlier).await;
            }
            survey.tails.push(newest);

            // Read after the tails, since another node may be writing all the while.
            let own = self.store.head().await?.checkpoint;
            for held in survey.tails.clone() {
                if self.store.contains(&held.1).await? {
                    survey.prefixes.insert((held.1.root, own.root));
                } else {
                    survey.ask_if_prefix(&own, &held).await;
                }
            }
            let tails: Vec<_> = survey.tails.iter().map(|(_, tail)| *tail).collect();
            let is_prefix = |old: &_, new: &_| survey.is_prefix(old, new);
            choice = choose_history(own, &tails, lineage.current().quorum(), is_prefix)
                .map(|chosen| (own, chosen));
            patience = choice.map(|_| STRAGGLERS);
        }
        let answered = survey.tails.len();
        let Some((own, chosen)) = choice else {
            // Nothing better than this log is to be had, and auditors and new replicas must be able to read it.
            self.reading.send_replace(true);
            return Err(CourtError::Setup(format!(
                "{answered} replicas have handed over their tails, and no quorum of them agrees"
            )));
        };
        Ok((survey, own, chosen))
    }

    /// `None` unless this court or a quorum signed the tail.
    async fn checkpoint_of(&self, tail: Tail) -> Result<Option<Checkpoint>> {
        let lineage = self.lineage();
        let checkpoint = match tail {
            Tail::Genesis => Some(self.store.checkpoint_at(1).await?),
            Tail::Cosigned(overlay) => {
                lineage.check_overlay(&overlay).ok().map(|()| overlay.body().checkpoint)
            }
            Tail::Signed(signed) => {
                // A replica that is behind may hold a checkpoint by a key that has since been handed over.
                let is_ours = self.keys.iter().any(|secrets| secrets.key.public() == signed.signer())
                    && signed.is_valid();
                (is_ours || self.store.contains(signed.body()).await?).then_some(*signed.body())
            }
        };
        Ok(checkpoint.filter(|checkpoint| checkpoint.network == self.store.network()))
    }

    async fn adopt(
        &self,
        appender: &mut Appender,
        survey: &Survey,
        own: Checkpoint,
        chosen: Checkpoint,
    ) -> Result<()> {
        let mut fault = CourtError::Recovering;
        for (source, _) in survey.tails.iter().filter(|(_, tail)| *tail == chosen) {
            match self.adopt_from(appender, source, own, chosen, survey.is_prefix(&own, &chosen)).await {
                Ok(()) => return Ok(()),
                Err(error) => fault = error,
            }
        }
        Err(fault)
    }

    /// One transaction, which commits only if running the entries again ends at the chosen root.
    /// It does nothing if the log is no longer `own`.
    async fn adopt_from(
        &self,
        appender: &mut Appender,
        source: &ReplicaClient,
        own: Checkpoint,
        chosen: Checkpoint,
        extends_own: bool,
    ) -> Result<()> {
        // Compared under the lock, since another node may have recovered, and given receipts, while this one waited.
        let mut batch = appender.begin().await?;
        if batch.checkpoint() != own {
            return Ok(());
        }
        if !extends_own {
            batch = batch.rebuild(&self.genesis, self.store.head().await?.cosigned_size()).await?;
        }
        while batch.size() < chosen.size {
            let page =
                source.call(&GetEntries { start: batch.size(), end: chosen.size }).await.unwrap_or_default();
            if page.is_empty() {
                return Err(CourtError::Setup(format!("{} did not send its entries", source.url())));
            }
            batch.replay(&verify_entries(batch.size(), page).await?).await?;
            batch.spill().await?;
        }
        if batch.checkpoint() != chosen {
            return Err(StoreError::Damaged(format!(
                "the entries from {} are not those of its tail",
                source.url()
            ))
            .into());
        }
        batch.commit().await?;
        tracing::info!(size = chosen.size, "took the replicas' log");
        Ok(())
    }
}
