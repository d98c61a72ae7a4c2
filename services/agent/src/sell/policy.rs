//! The operator's Cedar policy on a purchase.

use std::path::Path;

use assize_exhibits::Currency;
use assize_protocol::purchase::Offer;
use assize_trace::{Digest, VerifiedToken};
use cedar_policy::{Authorizer, Context, Decision, Entities, EntityId, EntityUid, PolicySet, Request};
use serde_json::json;

use crate::settings::in_file;
use crate::{Error, Result};

pub struct Policy {
    policies: PolicySet,
    /// Of the file's bytes.
    pub digest: Digest,
}

fn entity(kind: &str, id: impl ToString) -> EntityUid {
    EntityUid::from_type_name_and_id(
        kind.parse().expect("a plain word is a type name"),
        EntityId::new(id.to_string()),
    )
}

fn broken(cause: impl ToString) -> Error {
    tracing::warn!(cause = ?cause.to_string(), "the gate's policy cannot be evaluated");
    Error::refused("policy_error", "the gate's policy cannot be evaluated")
}

impl Policy {
    pub fn read(path: &Path) -> Result<Self> {
        let bytes = assize_files::read(path).map_err(Error::unreadable)?;
        let text = assize_files::decode_text(&bytes, path).map_err(Error::unreadable)?;
        Ok(Self { policies: text.parse().map_err(|error| in_file(path, error))?, digest: Digest::of(&bytes) })
    }

    pub fn check(&self, offer: &Offer, token: &VerifiedToken) -> Result<()> {
        let (quote, claims) = (offer.quote.body(), token.claims());
        let context = json!({
            "price": i64::try_from(quote.price.units()).map_err(broken)?,
            "currency": Currency::of(&quote.rail).ticker(),
            "issuer": claims.iss,
            "instance": claims.instance,
            "appraisal": token.composite_status(),
        });
        let request = Request::new(
            entity("Agent", offer.handshake.counterparty()),
            entity("Action", "purchase"),
            entity("Capability", &offer.handshake.challenge.body().capability),
            Context::from_json_value(context, None).map_err(broken)?,
            None,
        );
        let response =
            Authorizer::new().is_authorized(&request.map_err(broken)?, &self.policies, &Entities::empty());
        // Cedar passes over a rule that fails, and it may be the one that forbids.
        if let Some(error) = response.diagnostics().errors().next() {
            return Err(broken(error));
        }
        match response.decision() {
            Decision::Allow => Ok(()),
            Decision::Deny => {
                Err(Error::refused("policy_denied", "the seller's policy does not allow this purchase"))
            }
        }
    }
}
