//! The writer: it takes whatever commands are waiting, and answers each only after their commit.

use std::sync::Arc;
use std::time::Duration;

use assize_court::Refusal;
use assize_court::event::Event;
use assize_court::log::Receipt;
use assize_court::verified::Verified;
use assize_protocol::overlay::Checkpoint;
use assize_store::{Appender, Committed, StoreError};
use assize_wire::Signed;
use tokio::sync::{mpsc, oneshot};

use crate::sealing::Sealed;
use crate::{Court, CourtError, Result};

const BATCH: usize = 1_024;
const RETRY_AFTER: Duration = Duration::from_millis(200);

pub(crate) struct Job {
    pub command: Verified,
    /// Stored in the command's own transaction, and only if it is accepted.
    pub documents: Vec<Sealed>,
    /// Dropped without an answer if the outcome is unknown.
    pub reply: oneshot::Sender<Result<Written, Refusal>>,
}

/// An entry of a durable batch. Its caller makes the receipt, so that the next batch need not wait.
pub(crate) struct Written {
    index: u64,
    batch: Arc<(Committed, Signed<Checkpoint>)>,
}

impl Written {
    pub(crate) fn receipt(&self) -> Receipt {
        let (committed, checkpoint) = &*self.batch;
        let inclusion = committed.inclusion(self.index).expect("the entry is of this batch");
        Receipt { inclusion, checkpoint: checkpoint.clone() }
    }
}

pub(crate) async fn run(court: Arc<Court>, mut queue: mpsc::Receiver<Job>) {
    let (mut appender, mut jobs) = (court.store.appender().without_shares(), Vec::new());
    loop {
        court.writing.send_replace(false);
        court.reading.send_replace(false);
        while let Err(error) = court.recover(&mut appender).await {
            tracing::warn!(%error, "not writing yet");
            tokio::time::sleep(RETRY_AFTER).await;
        }
        court.reading.send_replace(true);
        court.writing.send_replace(true);

        // After any fault the database may be another one, with a shorter log, so recover again.
        let mut least_size = 0;
        loop {
            tokio::select! {
                biased;
                () = court.must_recover.notified() => break,
                _ = queue.recv_many(&mut jobs, BATCH) => {}
            }
            match write(&court, &mut appender, std::mem::take(&mut jobs), least_size).await {
                Ok(size) => least_size = size,
                Err(error) => {
                    tracing::error!(%error, "a batch failed");
                    break;
                }
            }
        }
    }
}

/// Gives the log's size after the batch.
#[tracing::instrument(level = "debug", skip_all, fields(commands = jobs.len()))]
async fn write(court: &Court, appender: &mut Appender, jobs: Vec<Job>, least_size: u64) -> Result<u64> {
    let least_size = least_size.max(court.progress.borrow().size);
    let Decided { answers, checkpoint, committed } = match decide(appender, &jobs, least_size).await {
        Err(CourtError::Store(StoreError::Overtaken)) => decide(appender, &jobs, least_size).await?,
        decided => decided?,
    };
    if committed.overlays.last().is_some_and(|overlay| overlay.generation != court.lineage().generation()) {
        court.refresh().await?;
    }
    let batch = Arc::new((committed, court.signing_key()?.sign(checkpoint)));
    for (Job { reply, .. }, answer) in jobs.into_iter().zip(answers) {
        // A caller that has hung up gets its receipt by sending the command again.
        let _ = reply.send(answer.map(|index| Written { index, batch: batch.clone() }));
    }
    Ok(checkpoint.size)
}

struct Decided {
    /// The index of each job's entry.
    answers: Vec<Result<u64, Refusal>>,
    checkpoint: Checkpoint,
    committed: Committed,
}

async fn decide(appender: &mut Appender, jobs: &[Job], least_size: u64) -> Result<Decided> {
    let commands: Vec<_> = jobs.iter().map(|job| &job.command).collect();
    let mut batch = appender.begin_for(&commands, least_size).await?;
    if batch.size() < least_size {
        return Err(CourtError::Recovering);
    }
    let mut answers = Vec::with_capacity(jobs.len());
    for Job { command, documents, .. } in jobs {
        match batch.apply(command).await {
            Ok(entry) => {
                for Sealed { digest, bytes } in documents {
                    let case = command.action().case().or_else(|| entry.events.iter().find_map(Event::case));
                    batch.put_document(case.ok_or(CourtError::WrongDocument)?, *digest, bytes).await?;
                }
                answers.push(Ok(entry.index));
            }
            Err(StoreError::Refused(refusal)) => answers.push(Err(refusal)),
            Err(fault) => return Err(fault.into()),
        }
    }
    Ok(Decided { answers, checkpoint: batch.checkpoint(), committed: batch.commit().await? })
}
