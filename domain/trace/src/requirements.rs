//! Which components and bindings a relying party asks for.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::{Binding, ComponentType, Digest, Identifier, Label, Method, Relationship};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Requirements {
    pub components: Vec<ComponentRequirement>,
    pub bindings: Vec<BindingRequirement>,
    pub allow_warnings: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ComponentRequirement {
    pub component_id: Identifier,
    pub component_type: ComponentType,
    pub required: bool,
    pub accepted_profiles: Vec<Label>,
    pub accepted_authorities: Vec<Label>,
    pub maximum_age_seconds: i64,
    pub expected_observed_digest: Option<Digest>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct BindingRequirement {
    pub source: Identifier,
    pub target: Identifier,
    pub relationship: Relationship,
    pub method: Method,
}

type BindingIdentity<'a> = (&'a Identifier, &'a Identifier, Relationship, Method);

impl BindingRequirement {
    pub(crate) fn identity(&self) -> BindingIdentity<'_> {
        (&self.source, &self.target, self.relationship, self.method)
    }
}

impl Binding {
    pub(crate) fn identity(&self) -> BindingIdentity<'_> {
        (&self.source, &self.target, self.relationship, self.method)
    }
}

impl Requirements {
    /// The sorted ids that count towards the composite. Binding a component makes it required.
    pub(crate) fn required_ids(&self) -> Vec<Identifier> {
        let marked =
            self.components.iter().filter(|wanted| wanted.required).map(|wanted| &wanted.component_id);
        let bound = self.bindings.iter().flat_map(|wanted| [&wanted.source, &wanted.target]);
        marked.chain(bound).collect::<BTreeSet<_>>().into_iter().cloned().collect()
    }

    pub(crate) fn check(&self) -> Result<(), String> {
        if !(1..=64).contains(&self.components.len()) || self.bindings.len() > 128 {
            return Err("requirements need 1 to 64 components and at most 128 bindings".into());
        }
        let mut ids = BTreeSet::new();
        for wanted in &self.components {
            let id = &wanted.component_id;
            if !ids.insert(id) {
                return Err(format!("component {id} is required twice"));
            }
            let lists = [&wanted.accepted_profiles, &wanted.accepted_authorities];
            if !lists.iter().all(|list| (1..=16).contains(&list.len())) {
                return Err(format!("component {id} must accept 1 to 16 profiles and authorities"));
            }
            if !(1..=86_400).contains(&wanted.maximum_age_seconds) {
                return Err(format!("component {id} needs a maximum_age_seconds of 1 to 86,400"));
            }
        }
        let mut identities = BTreeSet::new();
        for wanted @ BindingRequirement { source, target, .. } in &self.bindings {
            if source == target || !ids.contains(source) || !ids.contains(target) {
                return Err(format!("binding {source} to {target} must join two declared components"));
            }
            if !identities.insert(wanted.identity()) {
                return Err(format!("binding {source} to {target} is required twice"));
            }
        }
        Ok(())
    }
}
