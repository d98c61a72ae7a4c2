//! The mint: one blind signature for one fee. Any number of these may share a database.

mod denial;
mod http;
mod table;

use std::sync::Arc;

use assize_credential::submission::{Submission, Terms};
use assize_credential::{BlindError, Fee, MintSecret, Residue, validate_fees};
use assize_protocol::NetworkId;
use assize_rails::{Outcome, RailError, Rails, RailsSettings};
use assize_wire::Signed;
use aws_lc_rs::encoding::AsDer;
use aws_lc_rs::rsa::{KeyPair, KeySize};
use tokio::sync::Semaphore;

use self::denial::Denial;
use self::table::Table;

/// How many submissions may wait on the database and the chains at once.
const MAX_IN_FLIGHT: usize = 64;

#[derive(Clone)]
pub struct MintSettings {
    pub network: NetworkId,
    /// A PostgreSQL database that only mints use.
    pub database_url: String,
    pub fees: Vec<Fee>,
    pub rails: RailsSettings,
}

#[derive(Debug, thiserror::Error)]
pub enum SetupError {
    #[error("{0}")]
    Fees(&'static str),
    #[error("no node is set for the rail {:?}, or {} cannot be paid on it", .0.rail, .0.address)]
    Unpayable(Fee),
    #[error(transparent)]
    Rails(#[from] RailError),
    #[error("cannot open the mint's database: {0}")]
    Database(String),
    #[error("cannot generate an RSA key")]
    Generation,
    #[error(transparent)]
    Key(#[from] BlindError),
}

/// A fresh 4096-bit key. AWS-LC finds the primes, as its assembly is fast in any build profile.
pub fn generate_key() -> Result<MintSecret, SetupError> {
    let der = KeyPair::generate(KeySize::Rsa4096).and_then(|pair| pair.as_der());
    Ok(MintSecret::from_pkcs8_der(der.map_err(|_| SetupError::Generation)?.as_ref())?)
}

pub struct Mint {
    terms: Terms,
    secret: Arc<MintSecret>,
    rails: Rails,
    table: Table,
    in_flight: Semaphore,
}

impl Mint {
    /// Migrates the database. The chains' nodes may be down.
    pub async fn open(settings: MintSettings, secret: MintSecret) -> Result<Self, SetupError> {
        let MintSettings { network, database_url, fees, rails } = settings;
        validate_fees(&fees).map_err(SetupError::Fees)?;
        let rails = Rails::final_only(&rails)?;
        if let Some(fee) = fees.iter().find(|fee| !rails.is_payable(&fee.rail, &fee.address)) {
            return Err(SetupError::Unpayable(fee.clone()));
        }
        Ok(Self {
            terms: Terms { network, key: secret.public().clone(), fees },
            secret: Arc::new(secret),
            rails,
            table: Table::open(&database_url)
                .await
                .map_err(|error| SetupError::Database(error.to_string()))?,
            in_flight: Semaphore::new(MAX_IN_FLIGHT),
        })
    }

    async fn submit(&self, signed: &Signed<Submission>) -> Result<Residue, Denial> {
        self.check_form(signed)?;
        let submission = signed.body();
        let _place = self.in_flight.try_acquire().map_err(|_| Denial::Busy)?;
        // First, so that a retry is answered even when the chain's node is down or the fee has changed.
        if let Some(signature) = self.table.earlier_signature(submission).await? {
            return Ok(signature);
        }
        self.check_fee(submission).await?;
        let signature = self.sign(submission.application.blinded_message).await?;
        self.table.insert_unless_taken(submission, &signature).await?;
        // The answer comes from the committed row, so whoever lost a race never sees their signature.
        self.table.earlier_signature(submission).await?.ok_or(Denial::Internal)
    }

    fn check_form(&self, signed: &Signed<Submission>) -> Result<(), Denial> {
        let application = &signed.body().application;
        if application.network != self.terms.network {
            Err(Denial::WrongNetwork)
        } else if application.mint != self.terms.key.fingerprint() {
            Err(Denial::WrongKey)
        } else if !signed.is_by(&application.pseudonym) {
            Err(Denial::BadSignature)
        } else if !self.terms.key.is_in_range(&application.blinded_message) {
            Err(Denial::OutOfRange)
        } else {
            Ok(())
        }
    }

    async fn check_fee(&self, submission: &Submission) -> Result<(), Denial> {
        let Submission { application, payment, proof } = submission;
        if !self.terms.fees.iter().any(|fee| fee.is_paid_by(payment)) {
            return Err(Denial::WrongFee);
        }
        match self.rails.verify(payment, proof, &application.purchase()).await {
            Outcome::Confirmed(_) => Ok(()),
            Outcome::Pending(reason) => Err(Denial::Pending(reason)),
            Outcome::Rejected(reason) => Err(Denial::Rejected(reason)),
            Outcome::Unavailable(cause) => {
                tracing::warn!(cause = ?cause.to_string(), "cannot check a fee");
                Err(Denial::NodeUnavailable)
            }
        }
    }

    async fn sign(&self, blinded_message: Residue) -> Result<Residue, Denial> {
        let mut entropy = [0; 32];
        getrandom::fill(&mut entropy).map_err(Denial::internal)?;
        let secret = Arc::clone(&self.secret);
        let signed = tokio::task::spawn_blocking(move || secret.sign(&blinded_message, entropy)).await;
        signed.map_err(Denial::internal)?.map_err(Denial::internal)
    }
}
