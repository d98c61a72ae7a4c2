//! Bindings and bytecode for the contracts in `solidity/`.
//!
//! They come from the checked-in `artifacts/`, so a Rust build needs no Solidity compiler.
//! `contracts/check` proves that the artifacts match the source.

// The generated functions take one argument for each of the contract's.
#![allow(clippy::too_many_arguments)]

use alloy::sol;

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
