//! A key's open cases by deadline, and its money.

use std::collections::BTreeMap;

use anyhow::Result;
use assize_client::CaseFile;
use assize_court::case::{Forum, Phase};
use assize_court::records::MemberStatus;
use assize_protocol::{Amount, CaseId, Timestamp};
use assize_wire::PublicKey;
use futures::{StreamExt, TryStreamExt, stream};
use serde::Serialize;
use serde_json::json;

use super::Desk;
use crate::words::name_of;

#[derive(Serialize)]
pub struct OpenCase {
    pub case: CaseId,
    pub round: u8,
    /// `juror`, `arbiter`, `reporter` or `respondent`.
    pub role: String,
    pub phase: Phase,
    pub deadline: Timestamp,
    /// `vote`, `rule`, `reply` or `appeal`, if the case waits for this key.
    pub awaits: Option<&'static str>,
}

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
    pub cases: Vec<OpenCase>,
}

impl Desk {
    /// This key's part in the case's current round, if it has one.
    pub fn part_in(&self, file: &CaseFile) -> Option<OpenCase> {
        let (case, round) = (&file.case, file.current_round());
        let (role, awaits) = match (case.side_of(&self.account), round.seat_of(&self.account)) {
            (Some(side), _) => (
                name_of(side),
                match case.phase {
                    Phase::Reply if side != round.bonded_by => Some("reply"),
                    Phase::AppealWindow if case.verdict.is_some_and(|verdict| side.may_appeal(verdict)) => {
                        Some("appeal")
                    }
                    _ => None,
                },
            ),
            (None, seat) => {
                let (role, step) =
                    if round.forum() == Forum::Jury { ("juror", "vote") } else { ("arbiter", "rule") };
                (
                    role.into(),
                    (round.seats[seat?].vote.is_none() && case.phase == Phase::Review).then_some(step),
                )
            }
        };
        Some(OpenCase {
            case: case.id,
            round: case.round,
            role,
            phase: case.phase,
            deadline: file.deadline,
            awaits,
        })
    }

    pub async fn overview(&self) -> Result<Overview> {
        let query =
            "query($key: PublicKey!, $after: String) { list: inbox(key: $key, first: 200, after: $after) {
            nodes { kind case event } pageInfo { hasNextPage endCursor } } }";
        let inbox = self.client.all_pages(query, json!({ "key": self.account }));
        let (notices, funds, member) =
            tokio::try_join!(inbox, self.client.account(self.account), self.client.member(self.account))?;

        // The inbox says which cases are over for this key, so only the others are fetched.
        let (mut is_party, mut earned, mut slashed) =
            (BTreeMap::<CaseId, bool>::new(), Vec::new(), Vec::new());
        for notice in &notices {
            let (case, movement) = (notice["case"].as_u64().unwrap_or(0), &notice["event"]["moved"]);
            let amount = movement["amount"].as_str().and_then(|units| units.parse::<Amount>().ok());
            match movement["reason"].as_str().or(notice["kind"].as_str()).unwrap_or_default() {
                "fee" | "reward" => earned.extend(amount),
                "slash" => slashed.extend(amount),
                role @ ("bond" | "ACCUSED" | "SEATED") => _ = is_party.insert(case, role != "SEATED"),
                "VERDICT" if is_party.get(&case) == Some(&true) => {}
                "VERDICT" | "CLOSED" => _ = is_party.remove(&case),
                _ => {}
            }
        }
        let files: Vec<_> = stream::iter(is_party.into_keys())
            .map(|case| self.client.case(case))
            .buffered(8)
            .try_collect()
            .await?;
        let mut cases: Vec<_> = files.iter().filter_map(|file| self.part_in(file)).collect();
        cases.sort_by_key(|case| (case.awaits.is_none(), case.deadline));

        let [earned, slashed] =
            [earned, slashed].map(|amounts| Amount::checked_sum(amounts).unwrap_or_default());
        Ok(Overview {
            account: self.account,
            member: member.map(|member| member.status),
            balance: funds.balance,
            stake: funds.stake,
            earned,
            slashed,
            cases,
        })
    }
}
