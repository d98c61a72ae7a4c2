//! What an agent gives the replicas to enter the registry. Only they ever see it.

use assize_protocol::NetworkId;
use assize_protocol::authorities::all_distinct;
use assize_protocol::mint::Modulus;
use assize_protocol::payment::Address;
use assize_protocol::roster::{Enrolment, Rank, Tenure};
use assize_protocol::snapshot::AgentEntry;
use assize_wire::{Endorsement, Hash, Keypair, PublicKey, Signable, Signed, Tag, Text, Wire};

use crate::{Credential, CredentialError, MintKey};

pub const MAX_CAPABILITIES: usize = 16;
pub const MAX_CAPABILITY_BYTES: usize = 64;
pub const MAX_ADDRESSES: usize = 8;
pub const MAX_ADDRESS_BYTES: usize = 128;
pub const MAX_ENDPOINT_BYTES: usize = 256;

/// The public part of a registration.
#[derive(Debug, Clone, PartialEq, Eq, Wire)]
pub struct Listing {
    pub capabilities: Vec<Text>,
    pub addresses: Vec<Address>,
    /// Empty for an agent that takes no calls.
    pub endpoint: Text,
}

/// Signed by the agent that the credential names.
#[derive(Debug, Clone, PartialEq, Eq, Wire)]
pub struct Registration {
    pub network: NetworkId,
    /// A higher one replaces a lower.
    pub sequence: u64,
    pub credential: Credential,
    pub listing: Listing,
    /// The operator's pseudonym, over [`operator_digest`]. Without it an agent could taint a stranger's count.
    pub operator: Endorsement,
}

impl Signable for Registration {
    const TAG: Tag = Tag::Registration;
}

/// A replica's word that it has stored a registration, and will declare it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Wire)]
pub struct RegistrationReceipt {
    pub network: NetworkId,
    pub registration: Hash,
}

impl Signable for RegistrationReceipt {
    const TAG: Tag = Tag::RegistrationReceipt;
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum RegistrationError {
    #[error("the registration is for another network")]
    WrongNetwork,
    #[error(
        "an agent lists 1 to {MAX_CAPABILITIES} distinct capabilities, each of 1 to {MAX_CAPABILITY_BYTES} bytes without control characters"
    )]
    Capabilities,
    #[error(
        "an agent lists 1 to {MAX_ADDRESSES} payment addresses, and a Monero one has 1 to {MAX_ADDRESS_BYTES} letters and digits"
    )]
    Addresses,
    #[error(
        "an endpoint is an http:// or https:// URL of at most {MAX_ENDPOINT_BYTES} visible ASCII characters"
    )]
    Endpoint,
    #[error("the agent that the credential names did not sign the registration")]
    BadSignature,
    #[error("the operator's pseudonym did not sign for this agent")]
    BadOperator,
    #[error(transparent)]
    Credential(#[from] CredentialError),
    #[error("the agent is registered under another pseudonym, which cannot change")]
    OtherOperator,
    #[error("the agent has a later registration; use a higher sequence number")]
    Superseded,
}

impl RegistrationError {
    pub fn code(self) -> &'static str {
        match self {
            Self::WrongNetwork => "wrong_network",
            Self::Capabilities => "bad_capabilities",
            Self::Addresses => "bad_addresses",
            Self::Endpoint => "bad_endpoint",
            Self::BadSignature => "bad_signature",
            Self::BadOperator => "bad_operator",
            Self::Credential(_) => "bad_credential",
            Self::OtherOperator => "other_operator",
            Self::Superseded => "superseded",
        }
    }
}

fn require(holds: bool, otherwise: RegistrationError) -> Result<(), RegistrationError> {
    if holds { Ok(()) } else { Err(otherwise) }
}

pub fn operator_digest(network: &NetworkId, agent: &PublicKey) -> Hash {
    Tag::Operator.hash_parts(&[&network.0, &agent.0])
}

impl Listing {
    pub fn validate(&self) -> Result<(), RegistrationError> {
        let Self { capabilities, addresses, endpoint } = self;
        let is_name = |name: &Text| {
            (1..=MAX_CAPABILITY_BYTES).contains(&name.len()) && !name.contains(char::is_control)
        };
        let sound = (1..=MAX_CAPABILITIES).contains(&capabilities.len())
            && capabilities.iter().all(is_name)
            && all_distinct(capabilities);
        require(sound, RegistrationError::Capabilities)?;

        let is_address = |address: &Address| match address {
            Address::Evm(_) => true,
            Address::Monero(text) => {
                (1..=MAX_ADDRESS_BYTES).contains(&text.len())
                    && text.bytes().all(|byte| byte.is_ascii_alphanumeric())
            }
        };
        let sound = (1..=MAX_ADDRESSES).contains(&addresses.len()) && addresses.iter().all(is_address);
        require(sound, RegistrationError::Addresses)?;

        let location = endpoint.strip_prefix("https://").or(endpoint.strip_prefix("http://"));
        let is_url = location.is_some_and(|location| !location.is_empty() && !location.starts_with('/'))
            && endpoint.len() <= MAX_ENDPOINT_BYTES
            && endpoint.bytes().all(|byte| byte.is_ascii_graphic());
        require(endpoint.is_empty() || is_url, RegistrationError::Endpoint)
    }
}

impl Registration {
    pub fn new(
        network: NetworkId,
        sequence: u64,
        credential: Credential,
        listing: Listing,
        pseudonym: &Keypair,
    ) -> Self {
        let operator = pseudonym.endorse(&operator_digest(&network, &credential.payload.agent_vk));
        Self { network, sequence, credential, listing, operator }
    }

    pub fn agent(&self) -> PublicKey {
        self.credential.payload.agent_vk
    }
}

/// A registration that has passed every check that needs no state.
#[derive(Debug, Clone)]
pub struct Checked(Signed<Registration>);

impl Checked {
    /// The credential may be by any of `mints`. Its epoch is the operator's word, so nothing rests on it.
    pub fn new<'m>(
        signed: Signed<Registration>,
        network: NetworkId,
        mints: impl IntoIterator<Item = &'m Modulus>,
    ) -> Result<Self, RegistrationError> {
        let registration = signed.body();
        require(registration.network == network, RegistrationError::WrongNetwork)?;
        registration.listing.validate()?;
        require(signed.is_by(&registration.agent()), RegistrationError::BadSignature)?;
        let is_owned = registration.operator.covers(&operator_digest(&network, &registration.agent()));
        require(is_owned, RegistrationError::BadOperator)?;

        let mut refusal = CredentialError::BadSignature;
        for mint in mints.into_iter().filter_map(|modulus| MintKey::try_from(modulus).ok()) {
            match registration.credential.verify(&mint) {
                Ok(_) => return Ok(Self(signed)),
                Err(error) => refusal = error,
            }
        }
        Err(refusal.into())
    }

    pub fn signed(&self) -> &Signed<Registration> {
        &self.0
    }

    /// Whether this may stand beside, or replace, the agent's entry in the latest snapshot.
    pub fn check_against(&self, held: &Tenure) -> Result<(), RegistrationError> {
        let own = tenure(&self.0);
        require(own.pseudonym == held.pseudonym, RegistrationError::OtherOperator)?;
        require(own.rank >= held.rank, RegistrationError::Superseded)
    }
}

pub fn tenure(signed: &Signed<Registration>) -> Tenure {
    let Registration { sequence, operator, .. } = signed.body();
    Tenure { pseudonym: operator.signer, rank: Rank::new(*sequence, &signed.digest()) }
}

pub fn enrolment(signed: &Signed<Registration>) -> Enrolment {
    let Listing { capabilities, addresses, endpoint } = signed.body().listing.clone();
    let entry = AgentEntry { endpoint, ..AgentEntry::new(signed.body().agent(), capabilities, addresses) };
    Enrolment { entry, tenure: tenure(signed) }
}
