//! The key tree. Every secret descends from a seed by HKDF-SHA-512, and none reveals its parent.

use assize_wire::Keypair;
use hkdf::Hkdf;
use sha2::Sha512;
use zeroize::Zeroizing;

/// Thirty-two secret bytes, zeroised when dropped.
pub type Secret = Zeroizing<[u8; 32]>;

/// HKDF-SHA-512 with the salt `nightshade-<purpose>-v1`, and `context` as its info.
pub fn derive(parent: &[u8; 32], purpose: &str, context: &[u8]) -> Secret {
    let mut child = Secret::default();
    Hkdf::<Sha512>::new(Some(format!("nightshade-{purpose}-v1").as_bytes()), parent)
        .expand(context, child.as_mut())
        .expect("HKDF-SHA-512 yields far more than 32 bytes");
    child
}

/// The secrets of one wallet, on each rail.
pub struct WalletSeed(Secret);

impl WalletSeed {
    /// A secp256k1 secret key. Fewer than one seed in 2^127 gives one that is out of range.
    pub fn evm(&self) -> Secret {
        derive(&self.0, "evm-wallet", &[])
    }

    /// Reduced modulo the group order, this is the Monero spend key.
    pub fn monero(&self) -> Secret {
        derive(&self.0, "monero-wallet", &[])
    }
}

/// An operator's root secret. It never touches the network.
#[derive(Clone)]
pub struct PrincipalSeed(pub Secret);

impl PrincipalSeed {
    pub fn agent(&self, index: u32) -> AgentSeed {
        AgentSeed(derive(&self.0, "agent-seed", &index.to_be_bytes()))
    }

    /// The key under which replicas count this operator's revoked agents.
    pub fn pseudonym(&self) -> Keypair {
        Keypair::from_secret(&derive(&self.0, "pseudonym-key", &[]))
    }

    /// The key with which this principal holds a balance and stake, votes, rules or governs.
    pub fn account(&self) -> Keypair {
        Keypair::from_secret(&derive(&self.0, "account-key", &[]))
    }

    pub fn funding_wallet(&self) -> WalletSeed {
        WalletSeed(derive(&self.0, "funding-wallet", &[]))
    }

    pub fn mint_fee_wallet(&self) -> WalletSeed {
        WalletSeed(derive(&self.0, "mint-fee-wallet", &[]))
    }
}

#[derive(Clone)]
pub struct AgentSeed(pub Secret);

impl AgentSeed {
    pub fn key(&self) -> Keypair {
        Keypair::from_secret(&derive(&self.0, "agent-key", &[]))
    }

    /// The key of one session. With the handshake's transcript hash as `context`, no two sessions
    /// share a key, and an agent that restarts can derive it again.
    pub fn session(&self, context: &[u8]) -> Keypair {
        Keypair::from_secret(&derive(&derive(&self.0, "session-seed", context), "session-key", &[]))
    }

    pub fn service_wallet(&self) -> WalletSeed {
        WalletSeed(derive(&self.0, "service-wallet", &[]))
    }
}
