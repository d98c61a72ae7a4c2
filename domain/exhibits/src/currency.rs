//! Prices as people, mandates and policies write them.

use assize_protocol::payment::Rail;
use assize_protocol::{Amount, AmountError};
use serde::{Deserialize, Serialize};

/// What a rail pays in, whichever chain it is on.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Currency {
    Usdc,
    Monero,
}

impl Currency {
    pub fn of(rail: &Rail) -> Self {
        match rail {
            Rail::Usdc { .. } => Self::Usdc,
            Rail::Monero => Self::Monero,
        }
    }

    pub fn ticker(self) -> &'static str {
        match self {
            Self::Usdc => "USDC",
            Self::Monero => "XMR",
        }
    }

    pub fn decimals(self) -> u8 {
        match self {
            Self::Usdc => 6,
            Self::Monero => 12,
        }
    }

    pub fn parse(self, tokens: &str) -> Result<Amount, AmountError> {
        Amount::from_tokens(tokens, self.decimals())
    }

    pub fn tokens(self, amount: Amount) -> String {
        amount.to_tokens(self.decimals())
    }
}
