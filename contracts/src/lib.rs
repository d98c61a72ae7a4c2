//! Bindings and bytecode for the contracts in `solidity/`.
//!
//! They come from the checked-in `artifacts/`, so a Rust build needs no Solidity compiler.
//! `contracts/check` proves that the artifacts match the source.

// The generated functions take one argument for each of the contract's.
#![allow(clippy::too_many_arguments)]

use alloy::primitives::Address;
use alloy::sol;
use alloy::sol_types::{Eip712Domain, eip712_domain};

sol!(
    #[sol(rpc, all_derives)]
    BondVault,
    "artifacts/BondVault.json"
);

sol!(
    #[sol(rpc)]
    DevToken,
    "artifacts/DevToken.json"
);

sol!(
    #[sol(rpc)]
    DevWallet,
    "artifacts/DevWallet.json"
);

sol! {
    /// What the signers sign to let payees claim.
    struct PayoutRoot {
        uint64 sequence;
        bytes32 root;
    }

    /// What the signers sign to hand over to their successors.
    struct SignerChange {
        uint64 generation;
        address[] signers;
    }
}

/// The EIP-712 domain of one vault, for [`PayoutRoot`] and [`SignerChange`].
pub fn vault_domain(chain_id: u64, vault: Address) -> Eip712Domain {
    eip712_domain! { name: "BondVault", version: "1", chain_id: chain_id, verifying_contract: vault, }
}
