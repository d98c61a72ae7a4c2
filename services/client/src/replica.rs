//! The replicas' interface: canonical bytes, posted over HTTP. Both ends use these types.

use std::time::Duration;

use assize_court::command::Command;
use assize_court::log::Consistency;
use assize_court::replica::{CourtStart, Tail};
use assize_credential::registration::Registration;
use assize_protocol::authorities::{Authorities, Handover};
use assize_protocol::declaration::{Contents, Declaration, RegistrationRequest};
use assize_protocol::overlay::{EmergencyOverlay, RegistryCursor, RegistryUpdate};
use assize_protocol::snapshot::{AgentProof, SnapshotHeader};
use assize_protocol::transparency::TransparencyLogEntry;
use assize_wire::{Bytes, Cosigned, Endorsement, PublicKey, Signed, Text, Wire};

use crate::graphql::{endpoint, exchange, http_client};
use crate::{ClientError, Failure, Result, decode};

const TIMEOUT: Duration = Duration::from_secs(5);
const MAX_REPLY_BYTES: usize = 64 << 20;

/// A request to a replica. A status other than 200 comes with a [`Failure`].
pub trait Call: Wire {
    const PATH: &str;
    type Reply: Wire;
}

macro_rules! calls {
    ($($(#[$doc:meta])* $name:ident { $($field:ident: $type:ty),* } at $path:literal -> $reply:ty;)*) => {$(
        $(#[$doc])*
        #[derive(Debug, Clone, Wire)]
        pub struct $name { $(pub $field: $type),* }

        impl Call for $name {
            const PATH: &str = $path;
            type Reply = $reply;
        }
    )*};
}

calls! {
    GetStatus {} at "/v1/status" -> Status;
    GetOverlay {} at "/v1/overlay" -> Option<Cosigned<EmergencyOverlay>>;
    GetRegistry { held: Option<RegistryCursor> } at "/v1/registry" -> Option<RegistryUpdate>;
    /// For the current epoch or the one before.
    GetAgent { agent: PublicKey, epoch: u64 } at "/v1/agent" -> Option<AgentProof>;
    Search { capability: Text, epoch: u64, after: Option<PublicKey>, limit: u32 } at "/v1/search" -> SearchPage;
    GetSnapshot { epoch: u64 } at "/v1/snapshot" -> Option<SnapshotHeader>;
    /// This replica's transparency chain, from the epoch `from` on.
    GetTransparency { from: u64, limit: u32 } at "/v1/transparency" -> Vec<Signed<TransparencyLogEntry>>;
    /// Answered once it is stored durably, with a signature over its receipt.
    Register { registration: Signed<Registration> } at "/v1/register" -> Endorsement;
    /// From one replica to the others. Answered with a signature over the declaration.
    StoreDeclaration { declaration: Signed<Declaration> } at "/v1/declaration" -> Endorsement;
    GetContents { epoch: u64, replica: PublicKey } at "/v1/contents" -> Option<Contents>;
    /// From one replica to another.
    GetRegistrations { request: Signed<RegistrationRequest> } at "/v1/registrations" -> Vec<Signed<Registration>>;
    GetHandovers { after: u32 } at "/v1/handovers" -> Vec<Cosigned<Handover>>;
    /// The first page of the entries from `start` up to `end`.
    GetEntries { start: u64, end: u64 } at "/v1/entries" -> Vec<Bytes>;
    GetConsistency { old: u64, new: u64 } at "/v1/consistency" -> Consistency;
    /// Answered once the command is stored durably.
    Relay { command: Signed<Command> } at "/v1/relay" -> ();
    /// From one replica to the others.
    Endorse { overlays: Vec<Signed<EmergencyOverlay>> } at "/v1/endorse" -> ();
    /// From a court that starts.
    HandOverTail { start: Signed<CourtStart> } at "/v1/tail" -> Tail;
}

impl Search {
    pub const MAX_LIMIT: u32 = 200;
}

impl GetTransparency {
    pub const MAX_LIMIT: u32 = 1_000;
}

#[derive(Debug, Clone, PartialEq, Eq, Wire)]
pub struct SearchPage {
    pub agents: Vec<AgentProof>,
    /// The last agent that was looked at, listed or not, if more follow it.
    pub next: Option<PublicKey>,
}

#[derive(Debug, Clone, PartialEq, Eq, Wire)]
pub struct Status {
    pub size: u64,
    pub cosigned_size: u64,
    /// How many commands it carries.
    pub relayed: u64,
    /// How many proofs it holds that the court showed two histories.
    pub forks: u64,
    /// Why it refuses the court's next entries, if it does.
    pub objection: Option<Text>,
}

#[derive(Clone)]
pub struct ReplicaClient {
    http: reqwest::Client,
    url: Text,
}

/// One pool of connections for any number of replicas.
#[derive(Clone)]
pub struct Replicas(pub(crate) reqwest::Client);

impl Replicas {
    pub fn new() -> Result<Self> {
        http_client().map(Self)
    }

    pub fn at(&self, url: &Text) -> ReplicaClient {
        ReplicaClient { http: self.0.clone(), url: url.clone() }
    }

    pub fn of(&self, authorities: &Authorities) -> Vec<ReplicaClient> {
        authorities.replicas.iter().map(|replica| self.at(&replica.url)).collect()
    }
}

impl ReplicaClient {
    pub fn url(&self) -> &str {
        &self.url
    }

    pub async fn call<C: Call>(&self, call: &C) -> Result<C::Reply> {
        let request = self.http.post(endpoint(&self.url, C::PATH)?).timeout(TIMEOUT).body(call.encode());
        match exchange(request, MAX_REPLY_BYTES).await? {
            (true, body) => decode(&body),
            (false, body) => Err(Failure::decode(&body).map_or_else(
                |_| ClientError::Unreachable(format!("{} is not a replica", self.url)),
                Into::into,
            )),
        }
    }
}
