//! The keys of everyone on a development network.

use assize_court::secrets::{CourtSecrets, ReplicaSecrets};
use assize_protocol::keys::{AgentSeed, PrincipalSeed, Secret, derive};
use assize_wire::{Keypair, PublicKey};

/// Someone who holds an account.
#[derive(Clone)]
pub struct Person {
    pub seed: PrincipalSeed,
    pub key: Keypair,
}

impl Person {
    pub fn public(&self) -> PublicKey {
        self.key.public()
    }
}

/// All descend from one seed that is drawn afresh for each network, so no key is known beforehand.
pub struct Cast(Secret);

impl Cast {
    pub(crate) fn random() -> Self {
        Self(assize_client::random().into())
    }

    pub fn person(&self, role: &str, number: usize) -> Person {
        let seed = PrincipalSeed(derive(&self.0, "development-seed", format!("{role}-{number}").as_bytes()));
        Person { key: seed.account(), seed }
    }

    pub fn people(&self, role: &str, count: usize) -> Vec<Person> {
        (0..count).map(|number| self.person(role, number)).collect()
    }

    pub fn governors(&self) -> Vec<Person> {
        self.people("governor", 3)
    }

    pub fn arbiters(&self) -> Vec<Person> {
        self.people("arbiter", 6)
    }

    pub fn buyer(&self) -> Person {
        self.person("buyer", 0)
    }

    /// The operator of every agent.
    pub fn operator(&self) -> Person {
        self.person("operator", 0)
    }

    pub fn agent(&self, number: u32) -> AgentSeed {
        self.operator().seed.agent(number)
    }

    /// The court's keys, and with a number above 0, keys for it to hand over to.
    pub fn court(&self, number: usize) -> CourtSecrets {
        CourtSecrets::from_seed(&self.person("court", number).seed.0)
    }

    pub fn replica(&self, number: usize) -> ReplicaSecrets {
        ReplicaSecrets::from_seed(&self.person("replica", number).seed.0)
    }
}
