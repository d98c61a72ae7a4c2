//! Everything that anyone can ask of the court.

use assize_protocol::authorities::Handover;
use assize_protocol::declaration::Declaration;
use assize_protocol::payment::EvmAddress;
use assize_protocol::snapshot::{AgentProof, SnapshotBody};
use assize_protocol::{Amount, CaseId, NetworkId, Timestamp};
use assize_wire::{Bytes, Cosigned, Hash, PublicKey, Signable, Signed, Tag, Text, Wire};

use crate::ballot::{Salt, SealedShare, Share};
use crate::case::Category;
use crate::parameters::Parameters;
use crate::payout::EvmSignature;
use crate::records::MemberKind;
use crate::tally::{Choice, Verdict};
use crate::vrf::VrfProof;

assize_wire::byte_array!(
    /// Tells apart two commands that are otherwise the same.
    Nonce, 16
);

#[derive(Debug, Clone, PartialEq, Eq, Wire)]
pub struct Command {
    pub network: NetworkId,
    pub nonce: Nonce,
    /// Required, so that no command can be held back and played later; but an action that
    /// [ends by itself](Action::ends_by_itself) needs none.
    pub expires_at: Option<Timestamp>,
    pub action: Action,
}

impl Signable for Command {
    const TAG: Tag = Tag::Command;
}

/// Names a command by its signer and body, so that a second signature makes no second command.
pub fn command_id(signed: &Signed<Command>) -> Hash {
    Tag::CommandId.hash_parts(&[&signed.signer().0, &signed.digest().0])
}

#[derive(Debug, Clone, PartialEq, Eq, Wire)]
pub enum Action {
    /// Counts only inside the court's [`Action::Admit`].
    File(Filing),
    AddDocument {
        case: CaseId,
        document: Hash,
    },
    /// The case ends once both parties have signed the same terms.
    Settle {
        case: CaseId,
        terms: Hash,
    },
    /// Counts only inside the court's [`Action::ConfirmRefund`].
    ClaimRefund {
        case: CaseId,
        document: Hash,
    },
    Appeal {
        case: CaseId,
        bond: Amount,
        grounds: Hash,
    },
    Abandon {
        case: CaseId,
    },

    Ballot(Ballot),
    Open(Opening),
    Rule(Ruling),

    Stake {
        amount: Amount,
    },
    SetVotingKey {
        key: Option<PublicKey>,
    },
    Pause,
    Resume,
    Leave,
    Unstake,
    Withdraw {
        to: EvmAddress,
        amount: Amount,
    },
    FundTreasury {
        amount: Amount,
    },

    /// Signed by an agent, with its entry in the snapshot of any epoch. It cannot be undone.
    RevokeSelf {
        epoch: u64,
        registration: Box<AgentProof>,
    },

    /// Anyone may submit what governance has signed.
    Govern(Box<Cosigned<Proposal>>),
    HandOver(Box<Cosigned<Handover>>),

    Admit(Admission),
    /// `claim` is the agent's signed command, verbatim.
    ConfirmRefund {
        claim: Bytes,
        refund_mark: Option<Hash>,
    },
    Advance {
        case: CaseId,
        proof: Option<VrfProof>,
    },

    Tick(Box<Tick>),
}

impl Action {
    /// The steps that a court could decide a case by ignoring, and which replicas therefore carry.
    pub fn is_relayable(&self) -> bool {
        matches!(self, Self::Ballot(_) | Self::Open(_) | Self::Rule(_) | Self::Appeal { .. })
    }

    /// Whether the action's own rule lets it apply only once, and only in its time.
    pub fn ends_by_itself(&self) -> bool {
        self.is_relayable() || matches!(self, Self::Tick(_))
    }

    /// The case that a party or a seat acts on.
    pub fn case(&self) -> Option<CaseId> {
        match self {
            Self::AddDocument { case, .. }
            | Self::Settle { case, .. }
            | Self::ClaimRefund { case, .. }
            | Self::Appeal { case, .. }
            | Self::Abandon { case }
            | Self::Ballot(Ballot { case, .. })
            | Self::Open(Opening { case, .. })
            | Self::Rule(Ruling { case, .. }) => Some(*case),
            _ => None,
        }
    }

    /// The digest of the document that goes with this action.
    pub fn document(&self) -> Option<Hash> {
        match self {
            Self::File(Filing { evidence: digest, .. })
            | Self::AddDocument { document: digest, .. }
            | Self::ClaimRefund { document: digest, .. }
            | Self::Appeal { grounds: digest, .. }
            | Self::Rule(Ruling { reasons: digest, .. }) => Some(*digest),
            Self::Ballot(ballot) => ballot.reasons,
            _ => None,
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Wire)]
pub struct Filing {
    pub agent: PublicKey,
    pub bond: Amount,
    pub category: Category,
    pub evidence: Hash,
}

/// The court's word that it checked a filing's evidence and payment.
#[derive(Debug, Clone, PartialEq, Eq, Wire)]
pub struct Admission {
    /// The reporter's signed command, verbatim.
    pub filing: Bytes,
    pub findings: Hash,
    /// Names the payment without revealing it.
    pub payment_mark: Hash,
    pub acknowledged: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, Wire)]
pub struct Ballot {
    pub case: CaseId,
    pub round: u8,
    pub juror: PublicKey,
    pub commitment: Hash,
    /// One for each of the round's replicas, in their order.
    pub shares: Vec<SealedShare>,
    pub reasons: Option<Hash>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Wire)]
pub struct Opening {
    pub case: CaseId,
    pub round: u8,
    pub juror: PublicKey,
    pub choice: Choice,
    pub salt: Salt,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Wire)]
pub struct Ruling {
    pub case: CaseId,
    pub round: u8,
    pub verdict: Verdict,
    pub reasons: Hash,
}

#[derive(Debug, Clone, PartialEq, Eq, Wire)]
pub struct Proposal {
    pub network: NetworkId,
    pub nonce: Nonce,
    pub expires_at: Timestamp,
    pub decision: Decision,
}

impl Signable for Proposal {
    const TAG: Tag = Tag::Proposal;
}

#[derive(Debug, Clone, PartialEq, Eq, Wire)]
pub enum Decision {
    AdmitMembers(Vec<NewMember>),
    AppointArbiters(Vec<PublicKey>),
    SetParameters(Parameters),
    Spend { to: PublicKey, amount: Amount },
}

#[derive(Debug, Clone, PartialEq, Eq, Wire)]
pub struct NewMember {
    pub key: PublicKey,
    pub operator: Text,
    pub kind: MemberKind,
}

/// Everything that a replica tells the court. Its parts apply in the order of these fields.
#[derive(Debug, Clone, Default, PartialEq, Eq, Wire)]
pub struct Tick {
    pub sequence: u64,
    /// Signed commands, verbatim. One that fails does nothing.
    pub relayed: Vec<Bytes>,
    pub shares: Vec<Release>,
    pub payout: Option<PayoutSignature>,
    /// All that it vouches for now: what an earlier tick reported no longer counts.
    pub facts: Vec<Fact>,
    pub declaration: Option<Cosigned<Declaration>>,
    pub snapshot: Option<Signed<SnapshotBody>>,
    pub time: Timestamp,
}

impl Tick {
    pub const MAX_RELAYED: usize = 256;
    pub const MAX_RELEASES: usize = 64;
    pub const MAX_FACTS: usize = 128;
}

/// A replica's shares of one round's ballots, by seat.
#[derive(Debug, Clone, PartialEq, Eq, Wire)]
pub struct Release {
    pub case: CaseId,
    pub round: u8,
    pub shares: Vec<Option<Share>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Wire)]
pub struct PayoutSignature {
    pub sequence: u64,
    pub signature: EvmSignature,
}

/// Something that a replica's own chain node shows as final.
#[derive(Debug, Clone, PartialEq, Eq, Wire)]
pub enum Fact {
    Deposit {
        id: u64,
        account: PublicKey,
        amount: Amount,
    },
    Beacon {
        time: Timestamp,
        randao: Hash,
    },
    /// In ascending order.
    VaultSigners(Vec<EvmAddress>),
}

impl Fact {
    /// How far past the last credited deposit a replica may report.
    pub const DEPOSIT_WINDOW: u64 = 96;
}

/// A short-lived proof of who is asking to read private evidence.
#[derive(Debug, Clone, PartialEq, Eq, Wire)]
pub struct ReadToken {
    pub network: NetworkId,
    pub expires_at: Timestamp,
}

impl ReadToken {
    /// The longest that a token may have left to live.
    pub const MAX_LIFETIME: u64 = 600;
}

impl Signable for ReadToken {
    const TAG: Tag = Tag::ReadToken;
}
