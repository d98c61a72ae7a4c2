//! A key's open cases by deadline, and its money.

use anyhow::Result;
use assize_court::part::Part;
use assize_court::records::MemberStatus;
use assize_protocol::Amount;
use assize_wire::PublicKey;
use serde::Serialize;

use super::Desk;

/// Amounts are in atomic units.
#[derive(Serialize)]
pub struct Overview {
    pub account: PublicKey,
    pub member: Option<MemberStatus>,
    pub balance: Amount,
    pub stake: Amount,
    pub earned: Amount,
    pub slashed: Amount,
    /// Those that wait for this key come first, each group by deadline.
    pub cases: Vec<Part>,
}

impl Desk {
    pub async fn overview(&self) -> Result<Overview> {
        let (client, key) = (&self.client, self.account);
        let (mut cases, funds, member) =
            tokio::try_join!(client.open_cases(key), client.account(key), client.member(key))?;
        cases.sort_by_key(|case| (case.awaits.is_none(), case.deadline));

        Ok(Overview {
            account: self.account,
            member: member.map(|member| member.status),
            balance: funds.balance,
            stake: funds.stake,
            earned: funds.earned,
            slashed: funds.slashed,
            cases,
        })
    }
}
