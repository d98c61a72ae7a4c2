//! Checks components and bindings, and derives the composite from them. The issuer and the verifier
//! both use this one derivation.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::{
    Binding, Claims, Component, ComponentRequirement, Context, Digest, Method, Reason, Refusal, Status,
    delegation::is_delegated, payload::to_canonical,
};

/// The worst status and the earliest end of freshness among all that counts.
pub struct Tally {
    pub status: Status,
    pub fresh_until: i64,
    allow_warnings: bool,
}

impl Tally {
    fn count(&mut self, status: Status, fresh_until: i64) {
        let forbidden = status == Status::Warning && !self.allow_warnings;
        self.status = self.status.min(if forbidden { Status::Contraindicated } else { status });
        self.fresh_until = self.fresh_until.min(fresh_until);
    }

    fn count_missing(&mut self) {
        self.status = self.status.min(Status::Missing);
    }
}

pub fn check(claims: &Claims, context: &Context, now: i64) -> Result<(), Refusal> {
    let derived = tally(claims, context, now)?;
    check_freshness(derived.fresh_until, claims.exp, now)?;
    let claimed = &claims.composite_appraisal;
    Reason::CompositeInconsistent.unless(
        claimed.status == derived.status
            && claimed.fresh_until == derived.fresh_until
            && claimed.required_components == context.required_ids
            && claimed.policy == context.settings.policy,
    )
}

fn check_freshness(fresh_until: i64, exp: i64, now: i64) -> Result<(), Refusal> {
    Reason::ExpiryExceedsEvidence.unless(exp <= fresh_until)?;
    // The token's own window already implies this; the profile lists it as a second guard.
    Reason::ComponentExpired.unless(now < fresh_until)
}

pub fn tally(claims: &Claims, context: &Context, now: i64) -> Result<Tally, Refusal> {
    let wanted = &context.settings.requirements;
    let components: BTreeMap<_, _> =
        claims.components.iter().map(|part| (&part.component_id, part)).collect();
    Reason::DuplicateComponent.unless(components.len() == claims.components.len())?;
    let declared = wanted.components.iter().filter(|part| components.contains_key(&part.component_id));
    Reason::UndeclaredComponent.unless(declared.count() == components.len())?;
    let bindings: BTreeMap<_, _> = claims.bindings.iter().map(|link| (link.identity(), link)).collect();
    Reason::DuplicateBinding.unless(bindings.len() == claims.bindings.len())?;
    let declared = wanted.bindings.iter().filter(|link| bindings.contains_key(&link.identity()));
    Reason::UndeclaredBinding.unless(declared.count() == bindings.len())?;

    let mut tally =
        Tally { status: Status::Affirming, fresh_until: claims.exp, allow_warnings: wanted.allow_warnings };
    for requirement in &wanted.components {
        let id = &requirement.component_id;
        let counts = context.required_ids.binary_search(id).is_ok();
        if let Some(component) = components.get(id) {
            let status = effective_status(component, requirement, claims, context, now)
                .map_err(|refusal| refusal.within(id))?;
            if counts {
                tally.count(status, component.fresh_until);
            }
        } else if counts {
            tally.count_missing();
        }
    }
    for link in &wanted.bindings {
        match (bindings.get(&link.identity()), components.get(&link.source), components.get(&link.target)) {
            (Some(binding), Some(source), Some(target)) => {
                check_binding(binding, source, target)
                    .map_err(|refusal| refusal.within(format_args!("{} to {}", link.source, link.target)))?;
                tally.count(binding.status, binding.fresh_until);
            }
            _ => tally.count_missing(),
        }
    }
    Ok(tally)
}

fn effective_status(
    component: &Component,
    wanted: &ComponentRequirement,
    claims: &Claims,
    context: &Context,
    now: i64,
) -> Result<Status, Refusal> {
    let Component { appraised_at, fresh_until, evidence_refs, profile, authority, .. } = component;
    Reason::ComponentTypeMismatch.unless(component.component_type == wanted.component_type)?;
    if let Some(expected) = &wanted.expected_observed_digest {
        Reason::ComponentObservationMismatch.unless(component.observed_digest.get() == Some(expected))?;
    }
    Reason::MixedInstance.unless(component.instance == claims.instance)?;
    Reason::ComponentInterval.unless(*appraised_at <= claims.iat && appraised_at < fresh_until)?;
    Reason::ComponentAgeBound
        .unless(*fresh_until <= appraised_at.saturating_add(wanted.maximum_age_seconds))?;
    Reason::EvidenceMissing.unless(!component.status.passes() || !evidence_refs.is_empty())?;
    Reason::EvidenceProfileMismatch.unless(evidence_refs.iter().all(|cited| cited.profile == *profile))?;

    let vouched_for = is_delegated(component, &claims.iss, context, now)? || *authority == claims.iss;
    let accepted =
        wanted.accepted_profiles.contains(profile) && wanted.accepted_authorities.contains(authority);
    Ok(if vouched_for && accepted { component.status } else { Status::Unverifiable })
}

fn check_binding(binding: &Binding, source: &Component, target: &Component) -> Result<(), Refusal> {
    Reason::BindingDigestMismatch.unless(binding.digest == binding_digest(binding.method, source, target))?;
    Reason::BindingInterval.unless(binding.fresh_until <= source.fresh_until.min(target.fresh_until))?;
    let is_cited_by_target = |digest| target.evidence_refs.iter().any(|cited| cited.digest == digest);
    Reason::BindingEvidenceDisjoint.unless(
        binding.method != Method::SameEvidence
            || source.evidence_refs.iter().any(|cited| is_cited_by_target(cited.digest)),
    )
}

pub fn binding_digest(method: Method, source: &Component, target: &Component) -> Digest {
    #[derive(Serialize)]
    struct Preimage<'a> {
        method: Method,
        source: &'a Component,
        target: &'a Component,
    }
    Digest::of(&to_canonical(&Preimage { method, source, target }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn evidence_is_stale_from_its_last_instant() {
        assert_eq!(check_freshness(100, 100, 99), Ok(()));
        assert_eq!(check_freshness(100, 100, 100), Err(Reason::ComponentExpired.into()));
    }
}
