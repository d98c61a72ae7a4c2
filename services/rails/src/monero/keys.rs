//! Monero keys and addresses. Nothing here needs a node.

use assize_protocol::payment::Address;
use curve25519_dalek::Scalar;
use monero::cryptonote::hash::{Hash, keccak_256};
use monero::{AddressType, KeyPair, Network, PrivateKey, PublicKey};
use zeroize::Zeroizing;

use crate::{MoneroNetwork, RailError};

type Secret = Zeroizing<[u8; 32]>;

#[derive(Clone)]
pub struct MoneroKeys {
    pub(super) address: monero::Address,
    pub(super) view: Secret,
    pub(super) spend: Option<Secret>,
}

impl MoneroKeys {
    /// Derives them as Monero's own wallet does, so that it can restore them from the spend key alone.
    pub fn from_seed(seed: &[u8; 32], network: MoneroNetwork) -> Self {
        let spend = PrivateKey::from_scalar(Scalar::from_bytes_mod_order(*seed));
        let view = Hash::hash_to_scalar(spend.as_bytes());
        let address = monero::Address::from_keypair(address_form(network), &KeyPair { view, spend });
        Self { address, view: view.to_bytes().into(), spend: Some(spend.to_bytes().into()) }
    }

    /// Keys that see income and cannot spend. Checked here, because the wallet server accepts a wrong view key.
    pub fn view_only(
        address: &Address,
        view_key: &[u8; 32],
        network: MoneroNetwork,
    ) -> Result<Self, RailError> {
        let parsed = payable(address, network).filter(|parsed| parsed.addr_type == AddressType::Standard);
        let parsed = parsed.ok_or_else(|| {
            RailError::Invalid(format!("{address} is not a standard Monero address on {network:?}"))
        })?;
        if !PrivateKey::from_slice(view_key)
            .is_ok_and(|key| PublicKey::from_private_key(&key) == parsed.public_view)
        {
            return Err(RailError::Invalid(format!("this is not the view key of {address}")));
        }
        Ok(Self { address: parsed, view: (*view_key).into(), spend: None })
    }

    pub fn address(&self) -> Address {
        Address::Monero(self.address.to_string().as_str().into())
    }

    /// Whoever holds it sees all that this wallet receives, for good.
    pub fn view_key(&self) -> &[u8; 32] {
        &self.view
    }

    /// The name and password of the wallet server's file. Both follow from the keys, so neither is stored.
    pub(super) fn file(&self) -> (String, Zeroizing<String>) {
        let secret = self.spend.as_ref().unwrap_or(&self.view);
        let derive =
            |label: &str| hex::encode(keccak_256(&Zeroizing::new([label.as_bytes(), &**secret].concat())));
        (format!("assize-{}", &derive("wallet file name")[..32]), derive("wallet file password").into())
    }
}

/// A standard address or subaddress of the network, in its one spelling.
///
/// An integrated address is left out: a proof for it holds under any payment id. So is any second
/// spelling, which would let one payment be marked as used under two names.
pub(super) fn payable(address: &Address, network: MoneroNetwork) -> Option<monero::Address> {
    let Address::Monero(text) = address else { return None };
    let parsed: monero::Address = text.parse().ok()?;
    let is_integrated = matches!(parsed.addr_type, AddressType::Integrated(_));
    (!is_integrated && parsed.network == address_form(network) && parsed.to_string() == **text)
        .then_some(parsed)
}

fn address_form(network: MoneroNetwork) -> Network {
    match network {
        MoneroNetwork::Mainnet | MoneroNetwork::Regtest => Network::Mainnet,
        MoneroNetwork::Stagenet => Network::Stagenet,
        MoneroNetwork::Testnet => Network::Testnet,
    }
}
