//! A key's open cases by deadline, and its money.

use anyhow::Result;
use assize_client::CaseFile;
use assize_court::case::{Forum, Phase};
use assize_court::records::MemberStatus;
use assize_protocol::{Amount, CaseId, Timestamp};
use assize_wire::PublicKey;
use serde::Serialize;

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
        let (client, key) = (&self.client, self.account);
        let (files, funds, member) =
            tokio::try_join!(client.open_cases(key), client.account(key), client.member(key))?;
        let mut cases: Vec<_> = files.iter().filter_map(|file| self.part_in(file)).collect();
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
