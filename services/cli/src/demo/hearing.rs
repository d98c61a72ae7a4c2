//! One round of the demo's case: from the seating to the overlay that proves its verdict.

use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use assize_console::desk::{Copies, Desk};
use assize_console::words::meaning;
use assize_court::case::{FIRST_ROUND, Forum, Phase, Round};
use assize_court::command::{Action, Ruling};
use assize_court::event::{CaseEvent, Event};
use assize_court::evidence::Document;
use assize_court::log::Entry;
use assize_court::tally::{Choice, Tally, Verdict};
use assize_devnet::statement;
use assize_protocol::CaseId;
use assize_rails::{Rails, RailsSettings};
use assize_wire::{PublicKey, Wire};
use futures::TryStreamExt;
use futures::future::try_join_all;
use tokio::task::JoinSet;

use super::Demo;
use crate::terminal::name_of;

const PATIENCE: Duration = Duration::from_secs(60);

/// The first cosigned overlay that covers a verdict.
pub struct Proof {
    pub signatures: usize,
    /// From this client seeing the verdict in the log to its holding that overlay.
    pub delay: Duration,
}

impl Demo {
    /// A jury votes as `tally` says. A bench signs `verdict`, or nothing if that is inconclusive.
    pub(super) async fn hear(
        &self,
        case: CaseId,
        number: u8,
        tally: &Tally,
        verdict: Verdict,
    ) -> Result<Proof> {
        let client = &self.network.client;
        let round = self.network.reach(case, number, Phase::Review).await?.current_round().clone();
        let seats = round.seats.len();
        self.say(match round.forum() {
            Forum::Jury => {
                format!("The VRF seated {seats} jurors, from a beacon that the replicas read on the chain.")
            }
            Forum::Arbiters => {
                format!("The pool is too small for a jury, so a bench of {seats} arbiters sits.")
            }
        })?;

        let guest =
            round.seats.first().map(|seat| seat.key).filter(|_| self.interactive && number == FIRST_ROUND);
        let _console = guest.map(|seat| self.open_console(case, seat)).transpose()?;

        let voting = async {
            match tally {
                Tally::Jury(votes) if round.forum() == Forum::Jury => {
                    let voters = round
                        .seats
                        .iter()
                        .zip(votes)
                        .filter(|(seat, _)| Some(seat.key) != guest)
                        .filter_map(|(seat, vote)| Some((seat.key, (*vote)?)));
                    try_join_all(voters.map(|(juror, choice)| self.vote(case, juror, choice))).await.map(drop)
                }
                _ => self.rule(case, number, &round, guest, verdict).await,
            }
        };
        let patience = PATIENCE + Duration::from_secs(client.genesis().parameters.review_window);
        let watching = async {
            tokio::time::timeout(patience, self.watch_verdict(case, number))
                .await
                .context("no verdict came")?
        };
        let (proof, ()) = tokio::try_join!(watching, voting)?;

        let round = &client.case(case).await?.rounds[usize::from(number)];
        let (tally, verdict) = (round.tally(), round.verdict.context("the round has no verdict")?);
        if round.forum() == Forum::Jury {
            let (harm, no_harm) = (tally.count(Choice::Harm), tally.count(Choice::NoHarm));
            self.say(format_args!(
                "They voted in secret, and the ballots opened: {harm} harm, {no_harm} no harm, {} absent.",
                seats - harm - no_harm
            ))?;
        }
        self.say(format_args!("The verdict is {}: {}.", name_of(verdict), meaning(verdict)))?;
        self.say(format_args!(
            "{} replicas ran the log again and signed the overlay within {} ms.",
            proof.signatures,
            proof.delay.as_millis()
        ))?;
        Ok(proof)
    }

    /// Serves a seat's console until the set is dropped.
    fn open_console(&self, case: CaseId, seat: PublicKey) -> Result<JoinSet<std::io::Result<()>>> {
        let rails =
            Rails::new(&RailsSettings { evm: vec![self.network.chain_settings().clone()], monero: None })?;
        let desk = Desk {
            client: self.network.client.clone(),
            key: self.key_of(&seat)?,
            account: seat,
            rails: Some(rails),
            wallet: None,
            daemon: None,
            copies: Copies(self.network.folder().join("documents")),
        };
        let (server, url) = assize_console::serve(desk, 0)?;
        self.say(format_args!("One seat is yours. Open {url}case/{case}"))?;
        Ok([server].into_iter().collect())
    }

    async fn vote(&self, case: CaseId, juror: PublicKey, choice: Choice) -> Result<()> {
        let (client, key) = (&self.network.client, self.key_of(&juror)?);
        let opening = async {
            client.wait_for_case(case, |file| file.case.phase > Phase::Review).await?;
            match client.open_ballot(&key, juror, case).await {
                // The replicas open every ballot from its shares, and are often quicker than its juror.
                Err(error) if ["nothing_to_open", "too_late", "only_relayed"].contains(&error.code()) => {
                    Ok(())
                }
                opened => opened.map(drop),
            }
        };
        tokio::try_join!(client.vote(&key, juror, case, choice, None), opening)?;
        Ok(())
    }

    async fn rule(
        &self,
        case: CaseId,
        number: u8,
        bench: &Round,
        guest: Option<PublicKey>,
        verdict: Verdict,
    ) -> Result<()> {
        let signers =
            bench.seats.iter().filter(|seat| Some(seat.key) != guest && verdict != Verdict::Inconclusive);
        try_join_all(signers.map(async |seat| {
            let reasons = Document::Statement(statement("I compared the delivery with the quoted terms."));
            let ruling = Ruling { case, round: number, verdict, reasons: reasons.digest() };
            anyhow::Ok(
                self.network
                    .client
                    .act(&self.key_of(&seat.key)?, Action::Rule(ruling), Some(&reasons))
                    .await?,
            )
        }))
        .await
        .map(drop)
    }

    async fn watch_verdict(&self, id: CaseId, number: u8) -> Result<Proof> {
        let client = &self.network.client;
        let decides = |event: &Event| matches!(event, Event::Case { case, round, what: CaseEvent::Decided { .. } } if (*case, *round) == (id, number));
        let from = client.timeline(id).await?.first().map_or(0, |filing| filing.index);
        let (mut log, mut overlays) = (client.log(from).await?, client.overlays().await?);
        let verdict = loop {
            let page = log.try_next().await?.context("the log's stream ended")?;
            let entries =
                page.entries.iter().map(|bytes| Entry::decode(bytes)).collect::<Result<Vec<_>, _>>()?;
            if let Some(entry) = entries.iter().find(|entry| entry.events.iter().any(decides)) {
                break entry.index;
            }
        };
        let seen = Instant::now();
        loop {
            let overlay = overlays.try_next().await?.context("the overlays' stream ended")?;
            if overlay.body().checkpoint.size > verdict {
                return Ok(Proof { signatures: overlay.signatures.len(), delay: seen.elapsed() });
            }
        }
    }
}
