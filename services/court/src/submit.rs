//! From a caller's command to its receipt. Signatures and chains are checked before any lock is taken.

use std::time::Duration;

use assize_client::{now, random};
use assize_court::Refusal;
use assize_court::command::{Action, Command, Nonce};
use assize_court::evidence::Document;
use assize_court::log::{Entry, Receipt};
use assize_court::verified::Verified;
use assize_protocol::CaseId;
use assize_wire::{Hash, Signed, Tag, Wire};
use tokio::sync::oneshot;
use tokio::time::timeout;

use crate::sealing::Sealed;
use crate::writer::Job;
use crate::{Court, CourtError, QUEUE, Result};

/// How long a caller waits for its batch.
const WRITE_PATIENCE: Duration = Duration::from_secs(20);
const OWN_COMMAND_LIFETIME: u64 = 3_600;

impl Court {
    /// Applies a command, with the canonical bytes of the document that it names, if it names one.
    /// A command that was accepted before gets its first receipt, whatever has happened since.
    #[tracing::instrument(level = "debug", skip_all, fields(signer = %signed.signer()))]
    pub async fn submit(&self, signed: Signed<Command>, document: Option<&[u8]>) -> Result<Receipt> {
        let command = Verified::new(signed)?;
        let (id, case) = (command.id(), command.action().case());
        let error = match self.submit_new(command, document).await {
            Err(error @ (CourtError::Refused(_) | CourtError::Inadmissible(_) | CourtError::Erased)) => error,
            outcome => return outcome,
        };
        // The rules refuse every repeat, so only a refusal needs this look-up.
        Box::pin(self.answer_repeat(id, case, document)).await?.ok_or(error)
    }

    async fn answer_repeat(
        &self,
        id: Hash,
        case: Option<CaseId>,
        document: Option<&[u8]>,
    ) -> Result<Option<Receipt>> {
        let Some(receipt) = self.receipt_of(id).await? else { return Ok(None) };
        let filed = || Entry::decode(&receipt.inclusion.entry).ok()?.filed_case();
        if let Some((case, document)) = case.or_else(filed).zip(document) {
            // A replica may have relayed the command without its document, or a restore may have lost that.
            match self.upload(case, document).await {
                Err(CourtError::Erased) => {}
                uploaded => drop(uploaded?),
            }
        }
        Ok(Some(receipt))
    }

    async fn submit_new(&self, command: Verified, bytes: Option<&[u8]>) -> Result<Receipt> {
        if command.signed().body().network != self.store.network() {
            return Err(Refusal::WrongNetwork.into());
        }
        let digest = bytes.map(|bytes| Tag::Document.hash(bytes));
        if digest != command.action().document() {
            return Err(CourtError::WrongDocument);
        }
        let (command, sealed) = match digest.zip(bytes) {
            // Boxed, so that the many plain commands in flight do not each carry room for a chain check.
            Some((digest, bytes)) => Box::pin(self.take_document(command, digest, bytes)).await?,
            None => (command, Vec::new()),
        };
        self.write(command, sealed).await
    }

    /// Gives the command to log, which for a filing or a refund is the court's own, and what to store with it.
    async fn take_document(
        &self,
        command: Verified,
        digest: Hash,
        bytes: &[u8],
    ) -> Result<(Verified, Vec<Sealed>)> {
        let mut sealed = vec![self.sealer.seal(digest, bytes)];
        let command = match (command.action(), Document::parse(bytes)?) {
            (Action::File(filing), Document::Report(report)) => {
                let (admission, findings) = self.admit(&command, filing, &report).await?;
                sealed.push(findings);
                self.own_command(Action::Admit(admission))?
            }
            (Action::ClaimRefund { case, .. }, Document::Refund { refund, .. }) => {
                self.own_command(self.confirm_refund(&command, *case, &refund).await?)?
            }
            (Action::Ballot(_), Document::SealedReasons { .. })
            | (
                Action::AddDocument { .. } | Action::Appeal { .. } | Action::Rule(_),
                Document::Statement(_),
            ) => command,
            _ => return Err(CourtError::WrongDocument),
        };
        Ok((command, sealed))
    }

    pub(crate) fn own_command(&self, action: Action) -> Result<Verified> {
        let expires_at = Some(now() + OWN_COMMAND_LIFETIME);
        let command = Command { network: self.store.network(), nonce: Nonce(random()), expires_at, action };
        Ok(Verified::new(self.signing_key()?.sign(command))?)
    }

    pub(crate) async fn write(&self, command: Verified, documents: Vec<Sealed>) -> Result<Receipt> {
        self.await_writing().await?;
        let (reply, answer) = oneshot::channel();
        if self.queue.capacity() <= self.room_left_by(&command) {
            return Err(CourtError::Busy);
        }
        self.queue.try_send(Job { command, documents, reply }).map_err(|_| CourtError::Busy)?;
        match timeout(WRITE_PATIENCE, answer).await {
            Ok(Ok(answer)) => Ok(answer?.receipt()),
            _ => Err(CourtError::Unconfirmed),
        }
    }

    /// How much of the queue a command must leave free. However full others make it, a step with a
    /// deadline finds room, and however many of those there are, so do the clock and the court's own steps.
    fn room_left_by(&self, command: &Verified) -> usize {
        let (lineage, signer) = (self.lineage(), command.signer());
        match command.action() {
            Action::Tick(_) if lineage.current().replica_position(&signer).is_some() => 0,
            Action::Advance { .. } if signer == lineage.current().court.key => QUEUE / 16,
            action if action.is_relayable() => QUEUE / 8,
            _ => QUEUE / 2,
        }
    }

    /// The first receipt of the command with this id, if it was applied.
    pub async fn receipt_of(&self, command: Hash) -> Result<Option<Receipt>> {
        let Some((index, size)) = self.store.find_command(command).await? else { return Ok(None) };
        let checkpoint = self.signing_key()?.sign(self.store.checkpoint_at(size).await?);
        Ok(Some(Receipt { inclusion: self.store.inclusion(index, size).await?, checkpoint }))
    }
}
