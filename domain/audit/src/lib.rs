//! Checking a court without trusting it. Everything here starts from the network id alone.

mod auditor;
mod certificate;

use assize_court::log::Divergence;
use assize_protocol::NetworkId;
use assize_protocol::authorities::{Authorities, AuthorityError};
use assize_protocol::overlay::EmergencyOverlay;
use assize_wire::Cosigned;

pub use auditor::{Auditor, ChainClaims, Checked, Summary};
pub use certificate::{Certificate, Certified};

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum AuditError {
    #[error("entry 0 fails: it is not a genesis")]
    NoGenesis,
    #[error("entry 0 fails: it is the genesis of network {0}")]
    OtherNetwork(NetworkId),
    #[error("entry {0} fails: {1}")]
    Entry(u64, Divergence),
    #[error("the cosigned checkpoint is not the one that these entries give")]
    OtherCheckpoint,
    #[error("the checkpoint lacks a quorum of the replicas' signatures, or carries one that is not sound")]
    BadSignatures,
    #[error("the ledger's accounts do not add up to what was deposited")]
    Unbalanced,
    #[error("a handover fails: {0}")]
    Handover(#[from] AuthorityError),
    #[error("an entry is not in the cosigned log, or does not decide the case")]
    NotProven,
}

/// Stricter than a client is: a spoilt signature beside a quorum of sound ones still means that the
/// file was altered.
fn check_signatures(
    overlay: &Cosigned<EmergencyOverlay>,
    replicas: &Authorities,
) -> Result<usize, AuditError> {
    let signers = overlay.count_signers(replicas.replica_keys());
    if signers >= replicas.quorum() && signers == overlay.signatures.len() {
        Ok(signers)
    } else {
        Err(AuditError::BadSignatures)
    }
}
