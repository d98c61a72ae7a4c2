//! Mutations. Each rebuilds the canonical command from its arguments, and the signature must fit that.

use assize_court::Refusal;
use assize_court::command::{Action, Ballot, Command, Filing, Opening, Ruling};
use assize_court::verified::MAX_COMMAND_BYTES;
use assize_wire::{Endorsement, Signed, Tag, Wire};
use async_graphql::{Context, InputObject, Object};
use serde::Deserialize;

use crate::error::Result;
use crate::gate::HEAVY_UNITS;
use crate::scalars::*;
use crate::types::{Category, Choice, Receipt, Verdict};
use crate::{charge, court};

/// The rest of a command, and the signature over all of it.
#[derive(InputObject, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Signing {
    /// The network id.
    network: Hash,
    /// Fresh for each command.
    nonce: Nonce,
    /// The Unix time from which the command is refused. Leave it out for a ballot, an opening, a ruling
    /// or an appeal, which end with their phase.
    expires_at: Option<Long>,
    /// Who signs.
    signer: PublicKey,
    /// Over the domain hash of the command's canonical bytes.
    signature: Signature,
}

impl Signing {
    fn over(self, action: Action) -> Signed<Command> {
        let command = Command {
            network: self.network.0,
            nonce: self.nonce.0,
            expires_at: self.expires_at.map(|time| time.0),
            action,
        };
        Signed::from_parts(command, Endorsement { signer: self.signer.0, signature: self.signature.0 })
    }

    async fn submit(self, context: &Context<'_>, action: Action, document: Option<Bytes>) -> Result<Receipt> {
        submit(context, self.over(action), document).await
    }
}

/// The arguments of `castBallot`, which a prepared ballot reads straight from the request's variables.
#[derive(Deserialize)]
pub struct BallotArguments {
    case: Long,
    round: u8,
    juror: PublicKey,
    commitment: Hash,
    shares: Vec<SealedShare>,
    reasons: Option<Bytes>,
    by: Signing,
}

impl BallotArguments {
    /// The command, and the document of its reasons.
    pub fn into_command(self) -> (Signed<Command>, Option<Bytes>) {
        let ballot = Ballot {
            case: self.case.0,
            round: self.round,
            juror: self.juror.0,
            commitment: self.commitment.0,
            shares: self.shares.into_iter().map(|share| share.0).collect(),
            reasons: self.reasons.as_ref().map(digest),
        };
        (self.by.over(Action::Ballot(ballot)), self.reasons)
    }
}

async fn submit(context: &Context<'_>, signed: Signed<Command>, document: Option<Bytes>) -> Result<Receipt> {
    if matches!(signed.body().action, Action::File(_) | Action::ClaimRefund { .. }) {
        charge(context, HEAVY_UNITS);
    }
    Ok(Receipt(court(context).submit(signed, document.as_ref().map(|bytes| &bytes.0[..])).await?))
}

fn digest(document: &Bytes) -> assize_wire::Hash {
    Tag::Document.hash(&document.0)
}

pub struct Mutation;

/// Each answers only once the command is durably in the log. An accepted command that is sent again
/// gets its first receipt. Documents are canonical bytes, and the command signs their digest.
#[Object]
#[expect(clippy::too_many_arguments, reason = "these are the fields of the commands")]
impl Mutation {
    /// Files a report and locks its bond. A refusal costs nothing, and lists its faults in `extensions.findings`.
    async fn file_report(
        &self,
        context: &Context<'_>,
        agent: PublicKey,
        bond: Amount,
        category: Category,
        report: Bytes,
        by: Signing,
    ) -> Result<Receipt> {
        let filing =
            Filing { agent: agent.0, bond: bond.0, category: category.into(), evidence: digest(&report) };
        by.submit(context, Action::File(filing), Some(report)).await
    }

    /// Adds a statement with exhibits: either side's during the reply, or the answer to an appeal.
    async fn add_document(
        &self,
        context: &Context<'_>,
        case: Long,
        document: Bytes,
        by: Signing,
    ) -> Result<Receipt> {
        by.submit(context, Action::AddDocument { case: case.0, document: digest(&document) }, Some(document))
            .await
    }

    /// Signs terms, by their digest. The case ends once both parties have signed the same.
    async fn settle(&self, context: &Context<'_>, case: Long, terms: Hash, by: Signing) -> Result<Receipt> {
        by.submit(context, Action::Settle { case: case.0, terms: terms.0 }, None).await
    }

    /// Ends a non-delivery case whose request the agent never acknowledged, by proving a full refund.
    async fn claim_refund(
        &self,
        context: &Context<'_>,
        case: Long,
        refund: Bytes,
        by: Signing,
    ) -> Result<Receipt> {
        by.submit(context, Action::ClaimRefund { case: case.0, document: digest(&refund) }, Some(refund))
            .await
    }

    /// Appeals the first verdict and locks twice the report bond.
    async fn appeal(
        &self,
        context: &Context<'_>,
        case: Long,
        bond: Amount,
        grounds: Bytes,
        by: Signing,
    ) -> Result<Receipt> {
        by.submit(
            context,
            Action::Appeal { case: case.0, bond: bond.0, grounds: digest(&grounds) },
            Some(grounds),
        )
        .await
    }

    /// Gives up, for good, a round that has waited a review period for its draw, and takes its bond back.
    async fn abandon(&self, context: &Context<'_>, case: Long, by: Signing) -> Result<Receipt> {
        by.submit(context, Action::Abandon { case: case.0 }, None).await
    }

    /// Casts a sealed ballot, with one share for each of the round's replicas. The juror or its voting key signs.
    async fn cast_ballot(
        &self,
        context: &Context<'_>,
        case: Long,
        round: u8,
        juror: PublicKey,
        commitment: Hash,
        shares: Vec<SealedShare>,
        reasons: Option<Bytes>,
        by: Signing,
    ) -> Result<Receipt> {
        let (signed, reasons) =
            BallotArguments { case, round, juror, commitment, shares, reasons, by }.into_command();
        submit(context, signed, reasons).await
    }

    /// Opens a ballot once review has ended. Anyone may sign. The replicas do this by themselves from the shares.
    async fn open_ballot(
        &self,
        context: &Context<'_>,
        case: Long,
        round: u8,
        juror: PublicKey,
        choice: Choice,
        salt: Salt,
        by: Signing,
    ) -> Result<Receipt> {
        by.submit(
            context,
            Action::Open(Opening {
                case: case.0,
                round,
                juror: juror.0,
                choice: choice.into(),
                salt: salt.0,
            }),
            None,
        )
        .await
    }

    /// An arbiter's verdict, with its reasons.
    async fn rule(
        &self,
        context: &Context<'_>,
        case: Long,
        round: u8,
        verdict: Verdict,
        reasons: Bytes,
        by: Signing,
    ) -> Result<Receipt> {
        let ruling = Ruling { case: case.0, round, verdict: verdict.into(), reasons: digest(&reasons) };
        by.submit(context, Action::Rule(ruling), Some(reasons)).await
    }

    /// Moves tokens from a member's balance to its stake.
    async fn stake(&self, context: &Context<'_>, amount: Amount, by: Signing) -> Result<Receipt> {
        by.submit(context, Action::Stake { amount: amount.0 }, None).await
    }

    /// Names a key that may read the member's cases and vote, or with null, none.
    async fn set_voting_key(
        &self,
        context: &Context<'_>,
        key: Option<PublicKey>,
        by: Signing,
    ) -> Result<Receipt> {
        by.submit(context, Action::SetVotingKey { key: key.map(|key| key.0) }, None).await
    }

    /// Keeps the member out of the pools of later cases.
    async fn pause(&self, context: &Context<'_>, by: Signing) -> Result<Receipt> {
        by.submit(context, Action::Pause, None).await
    }

    /// Returns to the pool after a pause, an absence or asking to leave.
    async fn resume(&self, context: &Context<'_>, by: Signing) -> Result<Receipt> {
        by.submit(context, Action::Resume, None).await
    }

    /// Asks to leave the pool.
    async fn leave(&self, context: &Context<'_>, by: Signing) -> Result<Receipt> {
        by.submit(context, Action::Leave, None).await
    }

    /// Moves a leaving member's whole stake to its balance, once its seats and draws are done.
    async fn unstake(&self, context: &Context<'_>, by: Signing) -> Result<Receipt> {
        by.submit(context, Action::Unstake, None).await
    }

    /// Raises what an address may claim from the vault, out of the signer's balance.
    async fn withdraw(
        &self,
        context: &Context<'_>,
        to: EvmAddress,
        amount: Amount,
        by: Signing,
    ) -> Result<Receipt> {
        by.submit(context, Action::Withdraw { to: to.0, amount: amount.0 }, None).await
    }

    /// Gives tokens to the treasury.
    async fn fund_treasury(&self, context: &Context<'_>, amount: Amount, by: Signing) -> Result<Receipt> {
        by.submit(context, Action::FundTreasury { amount: amount.0 }, None).await
    }

    /// Any signed command as canonical bytes, with the document that it names. Ticks, proposals and handovers come this way.
    async fn submit(
        &self,
        context: &Context<'_>,
        command: Bytes,
        document: Option<Bytes>,
    ) -> Result<Receipt> {
        if command.0.len() > MAX_COMMAND_BYTES {
            return Err(Refusal::TooLarge("bytes in a command", MAX_COMMAND_BYTES).into());
        }
        submit(context, Wire::decode(&command.0)?, document).await
    }

    /// Gives the court a document whose digest the case already names, and returns that digest. It needs no signature.
    async fn upload_document(&self, context: &Context<'_>, case: Long, document: Bytes) -> Result<Hash> {
        Ok(Hash(court(context).upload(case.0, &document.0).await?))
    }

    /// Shows the court an overlay that a quorum signed, as canonical bytes. It returns true or an error.
    async fn show_cosigned(&self, context: &Context<'_>, overlay: Bytes) -> Result<bool> {
        court(context).show_cosigned(&Wire::decode(&overlay.0)?).await?;
        Ok(true)
    }
}
