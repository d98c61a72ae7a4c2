//! Which of a seed's wallets.

use std::{fmt, str::FromStr};

use assize_protocol::keys::{PrincipalSeed, WalletSeed};
use assize_wire::Wire;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Wire)]
pub enum WalletName {
    Funding,
    MintFee,
    /// The service wallet of the agent with this index.
    Agent(u32),
}

impl WalletName {
    pub fn of(self, seed: &PrincipalSeed) -> WalletSeed {
        match self {
            Self::Funding => seed.funding_wallet(),
            Self::MintFee => seed.mint_fee_wallet(),
            Self::Agent(index) => seed.agent(index).service_wallet(),
        }
    }
}

impl FromStr for WalletName {
    type Err = &'static str;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        let agent = name.strip_prefix("agent:").and_then(|index| index.parse().ok()).map(Self::Agent);
        match name {
            "funding" => Ok(Self::Funding),
            "mint-fee" => Ok(Self::MintFee),
            _ => agent.ok_or("a wallet is funding, mint-fee or agent:<index>"),
        }
    }
}

impl fmt::Display for WalletName {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Funding => out.write_str("funding"),
            Self::MintFee => out.write_str("mint-fee"),
            Self::Agent(index) => write!(out, "agent:{index}"),
        }
    }
}
