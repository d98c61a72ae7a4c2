//! A TRACE token with its context, holder proof and receipt, and the action that names a purchase.

use assize_court::findings::Finding;
use assize_protocol::purchase::{Offer, Purchase, content_digest};
use assize_trace::{
    Challenge, Decision, Digest, Identifier, Receipt, VerifiedToken, VerifyingKey, action_digest, encode_key,
    verify_receipt, verify_request,
};
use assize_wire::Hash;
use base64::{Engine, prelude::BASE64_STANDARD};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{quoted, signed_seconds};

pub const MEDIA_TYPE: &str = "application/vnd.assize.trace+json";

/// What a holder proof and a receipt say of a purchase.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Binding {
    pub session_id: Identifier,
    pub action_digest: Digest,
}

impl Binding {
    /// `content` is the digest of the request's content. The purchase digest covers everything else.
    pub fn new(offer: &Offer, content: Hash) -> Self {
        let action = json!({ "type": "purchase", "purchase": offer.purchase_digest(), "content": content });
        let session_id = offer.handshake.session().to_string().parse().expect("hex is an identifier");
        Self { session_id, action_digest: action_digest(&action) }
    }

    pub fn of(purchase: &Purchase) -> Self {
        Self::new(&purchase.offer, content_digest(&purchase.request.body().content))
    }

    pub fn is_in(&self, challenge: &Challenge) -> bool {
        challenge.session_id == self.session_id && challenge.action_digest == self.action_digest
    }
}

/// The exhibit's content, which `assize trace verify` also reads.
pub fn bundle(
    context: &Value,
    now: i64,
    token: &[u8],
    (challenge, proof): (&Challenge, &[u8]),
    receipt: &[u8],
) -> Vec<u8> {
    let mut bundle = json!({
        "context": context, "now": now, "proof": challenge,
        "envelope_b64": BASE64_STANDARD.encode(token), "receipt_b64": BASE64_STANDARD.encode(receipt),
    });
    bundle["context"]["status"] = "active".into();
    bundle["proof"]["proof_b64"] = BASE64_STANDARD.encode(proof).into();
    assize_json::canonical(&bundle)
}

pub(crate) fn examine(content: &[u8], reported: &Purchase) -> Vec<Finding> {
    let Some(mut bundle) = assize_json::parse(content).ok().filter(|bundle| bundle["context"].is_object())
    else {
        return vec![Finding::failed("trace_token", "malformed", "expected a JSON object with a context")];
    };
    let binding = Binding::of(reported);
    let receipt = receipt(&bundle, reported, &binding);
    // The exhibit's own `now` is the filer's word. Nobody can ask a status source about the past.
    let acknowledged = reported.acknowledgement.as_ref().map(|signed| signed_seconds(signed.body().time));
    let decided = receipt.as_ref().ok().map(|receipt| receipt.issued_at);
    let time = acknowledged.or(decided).unwrap_or(signed_seconds(reported.request.body().time));
    bundle["now"] = time.into();
    bundle["context"]["status"] = "active".into();

    let outcome = verify_request(&bundle);
    let token = match &outcome.token {
        Ok(token) => token,
        Err(refusal) => {
            return vec![
                Finding::failed("trace_token", refusal.code(), refusal.reason.meaning()),
                ruling(receipt),
            ];
        }
    };
    let valid = format!("valid at Unix time {time} in the enclosed context; its status then is not known");
    let appraisal = format!("the composite appraisal is {}", token.composite_status());
    vec![
        Finding::noted("trace_token", valid),
        match token.is_acceptable() {
            true => Finding::noted("trace_appraisal", appraisal),
            false => Finding::failed("trace_appraisal", "appraisal_not_acceptable", appraisal),
        },
        match &outcome.proof {
            Some(Ok(())) => Finding::passed("trace_proof"),
            Some(Err(refusal)) => Finding::failed("trace_proof", refusal.code(), refusal.reason.meaning()),
            None => Finding::unknown("trace_proof", "absent", "there is no holder proof"),
        },
        belonging(&bundle, outcome.proof == Some(Ok(())), token, reported, &binding),
        voucher(token, receipt.as_ref().ok()),
        ruling(receipt),
    ]
}

/// A gate signs with its agent's key, so the handshake says whose receipt counts.
fn receipt(bundle: &Value, reported: &Purchase, binding: &Binding) -> Result<Receipt, Finding> {
    let failed = |code, detail| Finding::failed("trace_receipt", code, detail);
    let decoded = |name: &str| BASE64_STANDARD.decode(bundle[name].as_str()?).ok();
    if bundle["receipt_b64"].is_null() {
        return Err(Finding::unknown("trace_receipt", "absent", "there is no receipt"));
    }
    let agent = VerifyingKey::from_bytes(&reported.offer.handshake.agent().0).ok();
    let receipt =
        decoded("receipt_b64").zip(agent).and_then(|(bytes, agent)| verify_receipt(&bytes, &agent).ok());
    let receipt =
        receipt.ok_or_else(|| failed("not_the_agents", "it is not a receipt that this agent signed"))?;
    if (&receipt.session_id, receipt.action_digest) != (&binding.session_id, binding.action_digest) {
        return Err(failed("other_purchase", "the receipt is for another purchase"));
    }
    if decoded("envelope_b64").map(|token| Digest::of(&token)) != Some(receipt.trace_digest) {
        return Err(failed("other_token", "the receipt is for another token"));
    }
    Ok(receipt)
}

fn ruling(receipt: Result<Receipt, Finding>) -> Finding {
    receipt.map_or_else(std::convert::identity, |receipt| {
        let verb = if receipt.decision == Decision::Allow { "allowed" } else { "denied" };
        Finding::noted(
            "trace_receipt",
            format_args!("the agent's gate {verb} this purchase: {}", quoted(receipt.reason)),
        )
    })
}

fn belonging(
    bundle: &Value,
    is_proved: bool,
    token: &VerifiedToken,
    reported: &Purchase,
    binding: &Binding,
) -> Finding {
    if token.claims().sub.as_str() != reported.offer.handshake.counterparty().to_string() {
        return Finding::failed("trace_purchase", "other_subject", "the token is not about this buyer");
    }
    match Challenge::deserialize(&bundle["proof"]) {
        Ok(challenge) if !binding.is_in(&challenge) => {
            Finding::failed("trace_purchase", "other_purchase", "the proof is for another purchase")
        }
        Ok(_) if is_proved => Finding::passed("trace_purchase"),
        _ => Finding::unknown("trace_purchase", "unproved", "no valid proof ties the token to this purchase"),
    }
}

/// The receipt names the token's bytes, and those name the issuer's key.
fn voucher(token: &VerifiedToken, receipt: Option<&Receipt>) -> Finding {
    let issuer =
        format!("the issuer {} with the key {}", quoted(&token.claims().iss), encode_key(token.issuer_key()));
    match receipt {
        Some(receipt) if receipt.decision == Decision::Allow => Finding::noted(
            "trace_issuer",
            format_args!("the agent vouches for {issuer}: its gate accepted the token"),
        ),
        _ => Finding::unknown(
            "trace_issuer",
            "unvouched",
            format_args!("only the party that filed this vouches for {issuer}"),
        ),
    }
}
