//! Why a command changes nothing. A code never changes its meaning.

use assize_protocol::Amount;
use assize_protocol::authorities::AuthorityError;
use assize_wire::DecodeError;

macro_rules! refusals {
    ($($name:ident $(($($field:ty),*))? = $code:literal, $message:literal;)*) => {
        #[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
        pub enum Refusal { $(#[error($message)] $name $(($($field),*))?,)* }

        impl Refusal {
            pub const CODES: &[&str] = &[$($code),*];

            pub fn code(&self) -> &'static str {
                match self { $(Self::$name { .. } => $code,)* }
            }
        }
    };
}

refusals! {
    Malformed(DecodeError) = "malformed", "the bytes are not a canonical message: {0}";
    TooLarge(&'static str, usize) = "too_large", "too many {0}: the limit is {1}";
    BadSignature = "bad_signature", "the signature does not match the signer and the command's canonical bytes";
    WrongNetwork = "wrong_network", "the command names another network; check the network id";
    Expired = "expired", "the command has expired; sign it again with a later expiry";
    ExpiryRequired = "expiry_required", "this kind of command needs an expiry";
    AlreadyApplied = "already_applied", "this command has been applied before";
    NotTheCourt = "not_the_court", "only the court's current key signs this command";
    NeedsAttestation = "needs_attestation", "a filing or a refund counts only once the court has checked its evidence";

    ZeroAmount = "zero_amount", "the amount must be above zero";
    InsufficientFunds(Amount, Amount) = "insufficient_funds",
        "this takes {0} atomic units and the account holds {1}; deposit more and wait until it is final";
    Overflow = "overflow", "an amount would pass 2^127 - 1 atomic units";
    BadPayee = "bad_payee", "tokens sent to the zero address, the vault or the token itself would be lost";
    WrongBond(Amount) = "wrong_bond", "the bond is {0} atomic units; sign that amount";

    UnknownCase = "unknown_case", "there is no such case";
    OwnAgent = "own_agent", "an agent cannot report itself";
    PaymentUsed = "payment_used", "another case rests on this payment";
    NoForum = "no_forum", "the pool is too small for a jury, and too few arbiters are not parties";
    NotAParty = "not_a_party", "the signer is not the party who may do this";
    TooEarly = "too_early", "the case has not reached that phase yet";
    TooLate = "too_late", "that phase of the case is over";
    NotRefundable = "not_refundable", "a refund ends only a non-delivery case whose request was never acknowledged";
    NotDue = "not_due", "nothing is due in this case";
    BadDraw = "bad_draw", "the VRF proof is missing, unasked for, or does not verify";

    NotSeated = "not_seated", "this key has no seat in that round";
    WrongVotingKey = "wrong_voting_key", "the signer is neither the juror nor its current voting key";
    AlreadyVoted = "already_voted", "this seat has already voted";
    WrongShares(usize) = "wrong_shares", "a ballot carries one share for each of the round's {0} replicas";
    NothingToOpen = "nothing_to_open", "this seat has no sealed ballot";
    WrongOpening = "wrong_opening", "the choice and salt do not match the commitment";
    NotAVerdict = "not_a_verdict", "an arbiter dismisses the case or names a sanction";
    NothingToAppeal = "nothing_to_appeal", "the verdict is already the best that this side could get";

    NotAMember = "not_a_member", "governance has not admitted this key";
    AlreadyAMember = "already_a_member", "a key in the proposal is a member already";
    NotLeaving = "not_leaving", "ask to leave the pool before taking the stake back";
    StakeLocked = "stake_locked", "the stake stays until the member's cases are final and the draws that it was in are done";

    NotRegistered = "not_registered", "the proof does not show the signer in that epoch's snapshot";
    AlreadyRevoked = "already_revoked", "this agent has already revoked itself";

    NotAReplica = "not_a_replica", "only a current replica signs a tick";
    StaleTick = "stale_tick", "the log already has this replica's tick of that number, or a later one";
    NotRelayable = "not_relayable", "only a ballot, an opening, a ruling or an appeal is relayed";

    NotApproved = "not_approved", "too few governance keys signed the proposal";
    Invalid(&'static str) = "invalid_setting", "{0}";
    BadAuthorities(AuthorityError) = "bad_authorities", "{0}";
    BadVaultChange = "bad_vault_change", "a change of replicas needs more than two thirds of the vault's signers";
    HandoverPending = "handover_pending", "the last handover still waits for its change to be final on the vault's chain";
}
