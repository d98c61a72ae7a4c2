//! A juror's two steps. The second is optional, since the replicas open a ballot by themselves.

use assize_court::Refusal;
use assize_court::ballot::SeatId;
use assize_court::command::{Action, Ballot};
use assize_court::event::{CaseEvent, Event};
use assize_court::evidence::Document;
use assize_court::log::Entry;
use assize_court::tally::Choice;
use assize_protocol::CaseId;
use assize_wire::{Keypair, PublicKey, Text};

use crate::{Accepted, CaseFile, Client, ClientError, Result, decode, random};

impl Client {
    /// Votes in the case's current round. `key` is the juror's own, or its voting key.
    pub async fn vote(
        &self,
        key: &Keypair,
        juror: PublicKey,
        case: CaseId,
        choice: Choice,
        reasons: Option<&Text>,
    ) -> Result<Accepted> {
        let (ballot, document) = self.ballot(key, juror, &self.case(case).await?, choice, reasons).await?;
        self.act(key, Action::Ballot(ballot), document.as_ref()).await
    }

    /// A ballot for the case's current round, and the document of its reasons. Nothing is sent.
    pub async fn ballot(
        &self,
        key: &Keypair,
        juror: PublicKey,
        file: &CaseFile,
        choice: Choice,
        reasons: Option<&Text>,
    ) -> Result<(Ballot, Option<Document>)> {
        let generation = file.current_round().generation;
        if generation > self.lineage().generation() {
            self.refresh_lineage().await?;
        }
        // The share keys come from the verified handovers, never from the court's say-so.
        let lineage = self.lineage();
        let replicas = lineage
            .at(generation)
            .ok_or_else(|| ClientError::untrustworthy("the round names unknown replicas"))?;
        let seat = SeatId { network: self.network(), case: file.case.id, round: file.case.round, juror };
        Ok(seat.cast(key, choice, reasons, replicas, random())?)
    }

    /// Opens the ballot that `key` cast, from the key alone. It first checks that the end of review is
    /// cosigned, so that a court cannot coax the choice out early.
    pub async fn open_ballot(&self, key: &Keypair, juror: PublicKey, case: CaseId) -> Result<Accepted> {
        let file = self.case(case).await?;
        let (round, seat) =
            (file.current_round(), SeatId { network: self.network(), case, round: file.case.round, juror });
        let commitment = round.seats[round.seat_of(&juror).ok_or(Refusal::NotSeated)?]
            .commitment()
            .ok_or(Refusal::NothingToOpen)?;
        let opening = seat.open(&commitment, seat.salt(key)).ok_or(Refusal::WrongOpening)?;

        let (ended, _) = self.cosigned_entry(round.review_ended.ok_or(Refusal::TooEarly)?).await?;
        if !decode::<Entry>(&ended.entry)?.events.contains(&Event::Case {
            case,
            round: seat.round,
            what: CaseEvent::ReviewEnded,
        }) {
            return Err(ClientError::untrustworthy("the cosigned log does not show that review has ended"));
        }
        self.act(key, Action::Open(opening), None).await
    }
}
