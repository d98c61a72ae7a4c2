//! The parts of the token and wallet standards that we call.

use alloy::eips::BlockId;
use alloy::primitives::{Address, U256};
use alloy::sol;

use crate::{EvmNode, RailError};

sol! {
    // ERC-20
    event Transfer(address indexed from, address indexed to, uint256 value);
    function balanceOf(address holder) returns (uint256);
    function decimals() returns (uint8);
    function allowance(address holder, address spender) returns (uint256);
    function approve(address spender, uint256 value) returns (bool);
    function transfer(address to, uint256 value) returns (bool);

    // EIP-3009
    event AuthorizationUsed(address indexed authorizer, bytes32 indexed nonce);

    // USDC
    function isBlacklisted(address account) returns (bool);

    // ERC-1271
    function isValidSignature(bytes32 hash, bytes signature) returns (bytes4);
}

pub(crate) fn to_amount(value: U256) -> Result<u128, RailError> {
    value.try_into().map_err(|_| RailError::Invalid(format!("the amount {value} does not fit in 128 bits")))
}

impl EvmNode {
    /// In the token's atomic units, at the newest block.
    pub async fn token_balance(&self, token: Address, holder: Address) -> Result<u128, RailError> {
        self.check_chain().await?;
        to_amount(self.view(token, balanceOfCall { holder }, BlockId::latest()).await?)
    }

    /// In wei, at the newest block.
    pub async fn gas_balance(&self, holder: Address) -> Result<u128, RailError> {
        self.check_chain().await?;
        to_amount(self.request("eth_getBalance", (holder, BlockId::latest())).await?)
    }
}
