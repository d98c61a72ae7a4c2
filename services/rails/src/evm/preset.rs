//! Where Circle issues USDC itself. Bridged forms such as USDC.e are other tokens.

use alloy::primitives::hex;
use assize_protocol::payment::{EvmAddress, Rail};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Preset {
    pub name: &'static str,
    pub chain_id: u64,
    pub usdc: EvmAddress,
}

impl Preset {
    pub const ALL: [Self; 5] = [
        Self::new("ethereum", 1, hex!("A0b86991c6218b36c1d19D4a2e9Eb0cE3606eB48")),
        Self::new("optimism", 10, hex!("0b2c639c533813f4aa9d7837caf62653d097ff85")),
        Self::new("polygon", 137, hex!("3c499c542cef5e3811e1192ce70d8cc03d5c3359")),
        Self::new("base", 8453, hex!("833589fCD6eDb6E08f4c7C32D4f71b54bdA02913")),
        Self::new("arbitrum", 42161, hex!("af88d065e77c8cc2239327c5edb3a432268e5831")),
    ];

    const fn new(name: &'static str, chain_id: u64, usdc: [u8; 20]) -> Self {
        Self { name, chain_id, usdc: EvmAddress(usdc) }
    }

    pub fn of_chain(chain_id: u64) -> Option<Self> {
        Self::ALL.into_iter().find(|preset| preset.chain_id == chain_id)
    }

    pub fn rail(self) -> Rail {
        Rail::Usdc { chain_id: self.chain_id, token: self.usdc }
    }
}
