//! A gateway's signed record of each decision, chained by hash.

use std::collections::HashSet;

use ed25519_dalek::{SigningKey, VerifyingKey};
use serde::{Deserialize, Serialize};

use crate::{
    Digest, Envelope, Identifier, Kind, Nullable, Refusal, VerifiedToken,
    fields::seconds,
    payload::{self, Payload},
};

/// An allow means authorised, not done: a receipt is stored before its action runs.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Decision {
    Allow,
    Deny,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Receipt {
    pub action_digest: Digest,
    pub call_id: Identifier,
    pub decision: Decision,
    #[serde(deserialize_with = "seconds")]
    pub issued_at: i64,
    pub issuer: Identifier,
    pub policy_digest: Digest,
    #[serde(default, skip_serializing_if = "Nullable::is_absent")]
    pub previous_receipt_hash: Nullable<Digest>,
    pub profile: String,
    pub reason: Identifier,
    pub session_id: Identifier,
    pub trace_digest: Digest,
    pub trace_jti: Identifier,
}

impl Payload for Receipt {
    const KIND: Kind = Kind::DecisionReceipt;

    fn profile(&self) -> &str {
        &self.profile
    }
}

impl Receipt {
    pub fn is_for(&self, token: &VerifiedToken) -> bool {
        self.trace_digest == token.digest() && self.trace_jti == token.claims().jti
    }

    fn check_token_named(&self) -> Result<(), ReceiptError> {
        if self.decision == Decision::Allow && self.trace_digest == Digest::of(&[]) {
            return Err(ReceiptError::AllowWithoutToken);
        }
        Ok(())
    }
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum ReceiptError {
    #[error(transparent)]
    Refused(#[from] Refusal),
    #[error("the receipt allows a call that had no token")]
    AllowWithoutToken,
    #[error("previous_receipt_hash does not name the receipt before it")]
    BrokenLink,
    #[error("call {call_id} of session {session_id} already has a receipt")]
    RepeatedCall { session_id: Identifier, call_id: Identifier },
}

/// One call that reached a gateway.
#[derive(Debug, Clone)]
pub struct Call<'a> {
    pub gateway: Identifier,
    pub session_id: Identifier,
    pub call_id: Identifier,
    pub action_digest: Digest,
    /// The gateway's action policy, not the token's appraisal policy.
    pub policy_digest: Digest,
    pub token: Option<&'a VerifiedToken>,
}

impl Call<'_> {
    /// Signs the receipt that follows the one whose envelope has the digest `previous`.
    pub fn sign_receipt(
        &self,
        decision: Decision,
        reason: Identifier,
        previous: Option<Digest>,
        key: &SigningKey,
        now: i64,
    ) -> Result<Vec<u8>, ReceiptError> {
        let (trace_digest, trace_jti) = match self.token {
            Some(token) => (token.digest(), token.claims().jti.clone()),
            None => (Digest::of(&[]), "absent".parse().expect("a plain word is an identifier")),
        };
        let receipt = Receipt {
            action_digest: self.action_digest,
            call_id: self.call_id.clone(),
            decision,
            issued_at: now,
            issuer: self.gateway.clone(),
            policy_digest: self.policy_digest,
            previous_receipt_hash: previous.into(),
            profile: Receipt::KIND.profile().into(),
            reason,
            session_id: self.session_id.clone(),
            trace_digest,
            trace_jti,
        };
        receipt.check_token_named()?;
        Ok(payload::sign(&receipt, key)?)
    }
}

pub fn verify_receipt(bytes: &[u8], gateway: &VerifyingKey) -> Result<Receipt, ReceiptError> {
    let envelope = Envelope::open(bytes, Receipt::KIND)?;
    envelope.check_signature(gateway)?;
    let receipt: Receipt = payload::read(envelope.payload)?;
    receipt.check_token_named()?;
    Ok(receipt)
}

/// Checks a gateway's receipts from the first on. Only a head known from elsewhere shows that the
/// gateway has not cut or rewritten the whole chain.
#[derive(Debug)]
pub struct ReceiptChain {
    gateway: VerifyingKey,
    head: Option<Digest>,
    calls: HashSet<(Identifier, Identifier)>,
}

impl ReceiptChain {
    pub fn new(gateway: VerifyingKey) -> Self {
        Self { gateway, head: None, calls: HashSet::new() }
    }

    /// Takes the next receipt. A refused one leaves the chain as it was.
    pub fn push(&mut self, bytes: &[u8]) -> Result<Receipt, ReceiptError> {
        let receipt = verify_receipt(bytes, &self.gateway)?;
        if receipt.previous_receipt_hash.get() != self.head.as_ref() {
            return Err(ReceiptError::BrokenLink);
        }
        if !self.calls.insert((receipt.session_id.clone(), receipt.call_id.clone())) {
            return Err(ReceiptError::RepeatedCall {
                session_id: receipt.session_id,
                call_id: receipt.call_id,
            });
        }
        self.head = Some(Digest::of(bytes));
        Ok(receipt)
    }

    pub fn head(&self) -> Option<Digest> {
        self.head
    }
}
