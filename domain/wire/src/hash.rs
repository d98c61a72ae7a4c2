//! Domain-separated hashing, and the one table of its tags.

use sha2::{Digest, Sha256};

use crate::Wire;

crate::byte_array!(
    /// A SHA-256 digest, or any other 32 bytes that name something.
    Hash, 32
);

impl Hash {
    pub const ZERO: Self = Self([0; 32]);
}

macro_rules! tags {
    ($($(#[$doc:meta])* $name:ident = $use:literal,)*) => {
        /// What a hash is for. Each tag has one use, so a digest or signature fits nowhere else.
        #[derive(Debug, Clone, Copy, PartialEq, Eq)]
        pub enum Tag { $($(#[$doc])* $name,)* }

        impl Tag {
            pub const ALL: &[Self] = &[$(Self::$name),*];

            pub fn label(self) -> &'static str {
                match self { $(Self::$name => concat!("nightshade-", $use, "-v1"),)* }
            }
        }
    };
}

tags! {
    Genesis = "genesis",
    Handover = "handover",
    Checkpoint = "checkpoint",
    Overlay = "overlay",
    Snapshot = "snapshot",
    StandingFeed = "standing-feed",
    Revocation = "revocation",
    Registration = "registration",
    Operator = "operator",
    RegistrationReceipt = "registration-receipt",
    RegistrationRequest = "registration-request",
    Declaration = "declaration",
    DeclarationContents = "declaration-contents",
    Transparency = "transparency",

    Challenge = "challenge",
    Transcript = "transcript",
    Capability = "capability",
    Authorization = "authorization",
    Possession = "possession",
    Replay = "replay",

    Quote = "quote",
    Purchase = "purchase",
    PayerProof = "payer-proof",
    Request = "request",
    Acknowledgement = "acknowledgement",
    Delivery = "delivery",
    Content = "content",

    Disclosure = "disclosure",
    WalletOwnership = "wallet-ownership",
    MintKey = "mint-key",
    MintCeremony = "mint-ceremony",
    MintFee = "mint-fee",
    MintSubmission = "mint-submission",

    Command = "command",
    CommandId = "command-id",
    Proposal = "proposal",
    Document = "document",
    Rubric = "rubric",
    Pool = "pool",
    PoolPage = "pool-page",
    DrawInput = "draw-input",
    OperatorRank = "operator-rank",
    MemberRank = "member-rank",
    Ballot = "ballot",
    BallotShare = "ballot-share",
    BallotReasons = "ballot-reasons",
    ReadToken = "read-token",
    CourtStart = "court-start",
}

impl Tag {
    /// SHA-256 of the label's length, the label, and the parts one after another.
    pub fn hash_parts(self, parts: &[&[u8]]) -> Hash {
        let label = self.label();
        let mut hasher = Sha256::new().chain_update([label.len() as u8]).chain_update(label);
        parts.iter().for_each(|part| hasher.update(part));
        Hash(hasher.finalize().into())
    }

    pub fn hash(self, bytes: &[u8]) -> Hash {
        self.hash_parts(&[bytes])
    }

    /// The domain hash of `value`'s canonical encoding.
    pub fn hash_of(self, value: &impl Wire) -> Hash {
        self.hash(&value.encode())
    }
}
