//! The private documents of a case. The log holds only their digests.

use assize_protocol::payment::{PayerProof, TxReference};
use assize_protocol::purchase::Purchase;
use assize_wire::{Bytes, Hash, Tag, Text, Wire};

use crate::Refusal;
use crate::findings::Findings;
use crate::verified::within;

pub const MAX_DOCUMENT_BYTES: usize = 8 << 20;
pub const MAX_EXHIBITS: usize = 32;
/// For each side, in each round.
pub const MAX_DOCUMENTS: usize = 8;

#[derive(Debug, Clone, PartialEq, Eq, Wire)]
pub struct Exhibit {
    pub name: Text,
    pub media_type: Text,
    pub content: Bytes,
}

/// What a party or an arbiter wrote.
#[derive(Debug, Clone, PartialEq, Eq, Wire)]
pub struct Statement {
    /// Random, so that nobody can guess the statement from its public digest.
    pub salt: [u8; 32],
    pub text: Text,
    pub exhibits: Vec<Exhibit>,
}

#[derive(Debug, Clone, PartialEq, Eq, Wire)]
pub struct Report {
    pub purchase: Purchase,
    pub statement: Statement,
}

#[derive(Debug, Clone, PartialEq, Eq, Wire)]
pub enum Refund {
    /// A transfer of the whole price back to the buyer. Monero hides transfers, so there it has a proof.
    Paid { reference: TxReference, proof: Option<PayerProof> },
    /// The token refuses transfers to the address that paid.
    Blocked,
}

#[derive(Debug, Clone, PartialEq, Eq, Wire)]
pub enum Document {
    Report(Box<Report>),
    /// A reply, further exhibits, grounds of appeal, an answer to them, or an arbiter's reasons.
    Statement(Statement),
    Refund {
        salt: [u8; 32],
        refund: Refund,
    },
    /// What the court found when it admitted the report.
    Findings(Findings),
    /// A juror's reasons, which nobody can read before the ballot opens.
    SealedReasons {
        nonce: [u8; 24],
        ciphertext: Bytes,
    },
}

impl Document {
    pub fn digest(&self) -> Hash {
        Tag::Document.hash_of(self)
    }

    /// Decodes a document within the limits.
    pub fn parse(bytes: &[u8]) -> Result<Self, Refusal> {
        within("bytes in a document", bytes.len(), MAX_DOCUMENT_BYTES)?;
        let document = Self::decode(bytes).map_err(Refusal::Malformed)?;
        within(
            "exhibits in a document",
            document.statement().map_or(0, |statement| statement.exhibits.len()),
            MAX_EXHIBITS,
        )?;
        Ok(document)
    }

    pub fn statement(&self) -> Option<&Statement> {
        match self {
            Self::Report(report) => Some(&report.statement),
            Self::Statement(statement) => Some(statement),
            _ => None,
        }
    }
}
