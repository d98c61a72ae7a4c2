//! Everything that talks to a chain: payments in USDC and Monero, the bond vault and the beacon.
//!
//! [`Rails`] verifies payments and [`Wallet`] makes them. Both speak the protocol's types.
//! [`Vault`], [`EvmNode`] and [`EvmWallet`] are closer to the chain, and take alloy's addresses.

mod beacon;
mod error;
mod evm;
mod monero;
mod node_url;
mod outcome;
mod rails;
mod settings;
mod vault;
mod wallet;

pub use beacon::Beacon;
pub use error::{RailError, Unavailable};
pub use evm::node::EvmNode;
pub use evm::preset::Preset;
pub use evm::wallet::{EvmWallet, Mined, SignedTransaction};
pub use node_url::{BadNodeUrl, NodeUrl};
pub use outcome::{Confirmation, Outcome, Pending, Rejection};
pub use rails::{Rails, RefundDue};
pub use settings::{EvmSettings, Finality, MoneroNetwork, MoneroSettings, RailsSettings};
pub use vault::{Deposit, Deposited, SignerSet, Vault};
pub use wallet::{Balance, History, Movement, Order, Payment, PreparedPayment, Wallet};

pub use self::monero::keys::MoneroKeys;
pub use self::monero::out_proof::MoneroTxKey;
pub use self::monero::wallet::MoneroWallet;
