//! Buys one credential: blinds, pays, submits and finalises, and resumes after a crash at any step.

mod client;
mod progress;

use std::{
    io,
    path::{Path, PathBuf},
    time::Duration,
};

use assize_credential::submission::{Application, Reply, Submission};
use assize_credential::{BlindError, Blinding, Credential, MintInfo, MintKey, Payload};
use assize_protocol::{NetworkId, keys::derive, payment::Rail};
use assize_rails::{Order, Payment, Pending, PreparedPayment, RailError, Wallet};
use assize_wire::{Hash, Keypair, PublicKey, Text};
use tokio::time::{Instant, sleep};

pub use self::client::{MintClient, Unreachable};
use self::progress::{Attempt, Owner, Progress, ProgressFile, Stage};

const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(10);

#[derive(Clone, Copy)]
pub struct CredentialOrder<'a> {
    pub network: NetworkId,
    /// As the network states it. A mint that could choose a key for each caller could tell them apart.
    pub mint: &'a MintInfo,
    pub pseudonym: &'a Keypair,
    pub agent: PublicKey,
    /// A purchase that resumes keeps the epoch in which it began.
    pub epoch: u64,
    pub rail: Rail,
    /// The mint-fee wallet on that rail.
    pub wallet: &'a Wallet,
    /// One file for each agent. Until the purchase is done, losing it loses the fee.
    pub progress_file: &'a Path,
    /// How long to keep trying again while the fee is not final or something is down.
    pub patience: Duration,
}

/// What has just happened, for a progress display.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Step {
    FeePrepared {
        tx: Hash,
    },
    FeeSent {
        tx: Hash,
    },
    /// The reason may hold the mint's own words: escape it for a terminal.
    Waiting(String),
}

/// After any of these, calling again with the same file pays no second fee.
#[derive(Debug, thiserror::Error)]
pub enum ObtainError {
    #[error("cannot use {}: {cause}", path.display())]
    File { path: PathBuf, cause: io::Error },
    #[error("the progress file is for another agent, operator, mint or network")]
    OtherPurchase,
    #[error("the mint takes no fee on this rail")]
    RailNotAccepted,
    #[error("the fee is already signed on the rail {0:?}: resume on that one")]
    OtherRail(Rail),
    #[error("the mint's network, key or fee is not what the network states, so nothing was paid")]
    OtherTerms,
    #[error("the mint refused ({code}): {message}")]
    Refused { code: Text, message: Text },
    #[error("not finished yet, and safe to run again: {0}")]
    StillWaiting(String),
    #[error("the system gave no randomness: {0}")]
    Randomness(getrandom::Error),
    #[error(transparent)]
    Unreachable(#[from] Unreachable),
    #[error(transparent)]
    Rail(#[from] RailError),
    #[error(transparent)]
    Blind(#[from] BlindError),
}

/// Spends without asking. Once it has succeeded, it returns the stored credential and makes no request.
pub async fn obtain_credential(
    order: CredentialOrder<'_>,
    mut on_step: impl FnMut(Step),
) -> Result<Credential, ObtainError> {
    let file = ProgressFile::lock(order.progress_file).map_err(|cause| order.file_error(cause))?;
    let attempt = match file.load().map_err(|cause| order.file_error(cause))? {
        Some(progress) if progress.owner != order.owner() => return Err(ObtainError::OtherPurchase),
        Some(Progress { stage: Stage::Done(credential), .. }) => return Ok(*credential),
        Some(Progress { stage: Stage::Buying(attempt), .. }) => *attempt,
        None => {
            let mut attempt = Attempt { entropy: [0; 32], epoch: order.epoch, fee: None, sent: None };
            getrandom::fill(&mut attempt.entropy).map_err(ObtainError::Randomness)?;
            attempt
        }
    };
    let mut purchase = Purchase::new(order, file, attempt)?;

    let (started, mut pause) = (Instant::now(), FIRST_PAUSE);
    loop {
        let reason = match purchase.advance(&mut on_step).await {
            Err(ObtainError::StillWaiting(reason)) => reason,
            Err(error) if error.may_pass() && purchase.attempt.fee.is_some() => error.to_string(),
            Err(ObtainError::Rail(error @ RailError::Superseded)) => error.to_string(),
            finished => return finished,
        };
        if started.elapsed() >= order.patience {
            return Err(ObtainError::StillWaiting(reason));
        }
        on_step(Step::Waiting(reason));
        sleep(pause).await;
        pause = LONGEST_PAUSE.min(pause * 5 / 4);
    }
}

struct Purchase<'a> {
    order: CredentialOrder<'a>,
    file: ProgressFile,
    attempt: Attempt,
    blinding: Blinding,
    application: Application,
    mint: MintClient,
}

impl<'a> Purchase<'a> {
    fn new(order: CredentialOrder<'a>, file: ProgressFile, attempt: Attempt) -> Result<Self, ObtainError> {
        if let Some(fee) = attempt.fee.as_ref().filter(|fee| fee.order().rail != order.rail) {
            return Err(ObtainError::OtherRail(fee.order().rail));
        }
        let Owner { network, mint, pseudonym, agent } = order.owner();
        let [nonce, token] =
            ["mint-nonce", "mint-token"].map(|name| Hash(*derive(&attempt.entropy, name, &[])));
        let payload = Payload { agent_vk: agent, epoch: attempt.epoch, nonce };
        let blinding = Blinding::new(&MintKey::try_from(&order.mint.key)?, payload, &attempt.entropy)?;
        let application =
            Application { network, mint, pseudonym, token, blinded_message: blinding.blinded_message() };
        Ok(Self { order, file, attempt, blinding, application, mint: MintClient::new(&order.mint.url)? })
    }

    /// Goes as far as it can without waiting.
    async fn advance(&mut self, on_step: &mut impl FnMut(Step)) -> Result<Credential, ObtainError> {
        let fee = match self.attempt.fee.clone() {
            Some(fee) => fee,
            None => self.prepare_fee().await.inspect(|fee| on_step(Step::FeePrepared { tx: fee.tx() }))?,
        };
        let Payment { commitment: payment, proof } = match self.attempt.sent.clone() {
            Some(payment) => payment,
            None => self.send_fee(&fee).await.inspect(|_| on_step(Step::FeeSent { tx: fee.tx() }))?,
        };
        let submission = Submission { application: self.application.clone(), payment, proof };
        match self.mint.submit(&self.order.pseudonym.sign(submission)).await? {
            Reply::Signed(blind_signature) => {
                let credential = self.blinding.finalize(&blind_signature)?;
                self.save(Stage::Done(Box::new(credential.clone())))?;
                Ok(credential)
            }
            Reply::Retry { code, message } => {
                // A reorg may have dropped the transaction, and the same one can be sent again.
                if *code == *Pending::NotFound.code() {
                    self.attempt.sent = None;
                }
                Err(ObtainError::StillWaiting(message.to_string()))
            }
            Reply::Refused { code, message } => {
                // A reorg may have made it fail. Only our own node's word lets us pay afresh.
                self.attempt.sent = None;
                self.save_attempt()?;
                Err(ObtainError::Refused { code, message })
            }
        }
    }

    async fn prepare_fee(&mut self) -> Result<PreparedPayment, ObtainError> {
        let CredentialOrder { network, mint, rail, wallet, .. } = self.order;
        let fee = mint.fee(&rail).ok_or(ObtainError::RailNotAccepted)?;
        let terms = self.mint.terms().await?;
        if terms.network != network || mint.key != (&terms.key).into() || !terms.fees.contains(fee) {
            return Err(ObtainError::OtherTerms);
        }
        let purchase = self.application.purchase();
        let order = Order { rail, recipient: fee.address.clone(), amount: fee.amount, purchase };
        let prepared = wallet.prepare(&order).await?;
        self.attempt.fee = Some(prepared.clone());
        self.save_attempt()?;
        Ok(prepared)
    }

    async fn send_fee(&mut self, fee: &PreparedPayment) -> Result<Payment, ObtainError> {
        let sent = self.order.wallet.broadcast(fee).await;
        match &sent {
            Ok(payment) => self.attempt.sent = Some(payment.clone()),
            // It has failed for good, so a new one is not a second fee.
            Err(RailError::Superseded | RailError::Reverted(_)) => self.attempt.fee = None,
            Err(_) => return Ok(sent?),
        }
        self.save_attempt()?;
        Ok(sent?)
    }

    fn save_attempt(&self) -> Result<(), ObtainError> {
        self.save(Stage::Buying(Box::new(self.attempt.clone())))
    }

    fn save(&self, stage: Stage) -> Result<(), ObtainError> {
        self.file
            .save(&Progress { owner: self.order.owner(), stage })
            .map_err(|cause| self.order.file_error(cause))
    }
}

impl CredentialOrder<'_> {
    /// The credential, if the file holds a finished purchase. It may be under a key that the mint has retired.
    pub fn stored_credential(&self) -> Result<Option<Credential>, ObtainError> {
        let stored = ProgressFile::lock(self.progress_file).and_then(|file| file.load());
        Ok(match stored.map_err(|cause| self.file_error(cause))? {
            Some(Progress { owner, stage: Stage::Done(credential) })
                if self.owner() == (Owner { mint: self.owner().mint, ..owner }) =>
            {
                Some(*credential)
            }
            _ => None,
        })
    }

    fn owner(&self) -> Owner {
        let (mint, pseudonym) = (self.mint.key.fingerprint(), self.pseudonym.public());
        Owner { network: self.network, mint, pseudonym, agent: self.agent }
    }

    fn file_error(&self, cause: io::Error) -> ObtainError {
        ObtainError::File { path: self.progress_file.to_owned(), cause }
    }
}

impl ObtainError {
    /// Worth waiting out once a fee is at stake. Before that, a wrong URL should fail at once.
    fn may_pass(&self) -> bool {
        matches!(self, Self::Unreachable(_) | Self::Rail(RailError::Unavailable(_) | RailError::Unsettled(_)))
    }
}
