//! One case: where it stands, its tallies against the thresholds, its timeline and its money.

use anyhow::Result;
use assize_client::Client;
use assize_court::case::{Phase, Round};
use assize_court::event::{CaseEvent, Event, Movement};
use assize_court::log::Entry;
use assize_court::records::Account;
use assize_court::tally::{Choice, Tally};
use assize_protocol::CaseId;
use maud::{Markup, html};

use super::{Site, actions, agent_link, evidence, short, when};
use crate::desk::tokens;
use crate::words::{date, escape, meaning, name_of};

pub async fn page(site: &Site, id: CaseId) -> Result<Markup> {
    let (file, timeline) = tokio::try_join!(site.client.case(id), site.client.timeline(id))?;
    let case = &file.case;
    let takes_part = |account| {
        case.side_of(account).is_some() || file.rounds.iter().any(|round| round.seat_of(account).is_some())
    };
    let private = match site.desk.as_ref().filter(|desk| takes_part(&desk.account)) {
        Some(desk) => match desk.brief(&file).await {
            Ok(brief) => {
                html! { (evidence::brief(&brief, case.offer.map(|offer| offer.terms))) (actions::in_case(desk, &file, &brief)) }
            }
            Err(error) => {
                html! { p.card.failed role="alert" { "No evidence can be shown: " (escape(&format!("{error:#}"))) } }
            }
        },
        None => html! {},
    };
    Ok(html! {
        dl {
            dt { "Claim" } dd { (name_of(case.category)) " by agent " (agent_link(case.agent)) ", reported by " (short(case.reporter)) }
            dt { "Phase" } dd #phase {
                (name_of(case.phase)) @if case.round > 0 { ", on appeal" }
                @if let Some(ending) = case.ending { " (" (name_of(ending)) ")" }
                @if ![Phase::Draw, Phase::Final].contains(&case.phase) { ", ends " (when(file.deadline)) }
            }
            @if let Some(verdict) = case.verdict { dt { "Verdict" } dd #verdict { strong { (name_of(verdict)) } ": " (meaning(verdict)) } }
        }
        (private)
        @for (number, round) in file.rounds.iter().enumerate().filter(|(_, round)| !round.seats.is_empty()) {
            h2 { @if number == 0 { "First round" } @else { "Appeal" } ": " (name_of(round.forum())) }
            (tally(round))
        }
        h2 { "Timeline" }
        ol.timeline { @for (time, line) in lines(&timeline, id) { li { small { (date(time)) } " " (line) } } }
        h2 { "Money" }
        (money(&site.client, &timeline, id))
    })
}

/// A row of seats with the harm ballots first, so that how far they reach shows the verdict.
fn tally(round: &Round) -> Markup {
    let tally = round.tally();
    if let Tally::Bench(rulings) = &tally {
        return html! { ul { @for (seat, ruling) in round.seats.iter().zip(rulings) { li { (short(seat.key)) " " (ruling.map_or("no verdict signed".into(), name_of)) } } } };
    }
    let (seats, harm, no_harm) = (round.seats.len(), tally.count(Choice::Harm), tally.count(Choice::NoHarm));
    let sealed = round.seats.iter().filter(|seat| seat.commitment().is_some()).count();
    let missing = if round.review_ended.is_some() { "absent" } else { "yet to vote" };
    let runs = [
        ("harm", "H", harm),
        ("sealed", "•", sealed),
        ("none", "", seats - harm - no_harm - sealed),
        ("no-harm", "N", no_harm),
    ];
    let caption = format!("{harm} harm, {no_harm} no harm, {sealed} sealed, {} {missing}", runs[2].2);
    // The bands come from the rules themselves, so the picture cannot disagree with them.
    let reached = |harm| {
        Tally::jury(seats, harm, 0).map(|tally| {
            if seats == 7 {
                tally.first_verdict()
            } else {
                tally.appeal_verdict(assize_court::tally::Verdict::Dismissed)
            }
        })
    };
    let bands: Vec<_> =
        (1..=seats).map(|harm| reached(harm).filter(|verdict| verdict.is_sanction())).collect();
    html! {
        table.tally role="img" aria-label=(caption) {
            tr { @for (class, mark, count) in runs { @for _ in 0..count { td class=(class) { (mark) } } } }
            tr { @for band in bands.chunk_by(PartialEq::eq) { th colspan=(band.len()) class=[band[0].map(|_| "band")] { (band[0].map_or_else(String::new, name_of)) } } }
        }
        p { (caption) "." }
    }
}

fn lines(timeline: &[Entry], id: CaseId) -> impl Iterator<Item = (u64, String)> {
    let events = timeline.iter().flat_map(|entry| entry.events.iter().map(|event| (entry.time, event)));
    events.filter_map(move |(time, event)| {
        let line = match event {
            Event::Case { case, what, .. } if *case == id => match what {
                CaseEvent::Filed { .. } => "The report was admitted.".into(),
                CaseEvent::DocumentAdded(filed) => format!("The {} added a document.", name_of(filed.side)),
                CaseEvent::SettlementOffered(offer) => {
                    format!("The {} offered to settle.", name_of(offer.side))
                }
                CaseEvent::EvidenceSealed => "The evidence was sealed.".into(),
                CaseEvent::Seated { seats } => format!("A panel of {} was seated.", seats.len()),
                CaseEvent::ReviewEnded => "Review ended.".into(),
                CaseEvent::Decided { verdict, .. } => format!("Verdict: {}.", name_of(verdict)),
                CaseEvent::Appealed { by, .. } => format!("The {} appealed.", name_of(by)),
                CaseEvent::Closed { .. } => "The case became final.".into(),
                CaseEvent::EvidenceErased => "The evidence was erased.".into(),
                CaseEvent::BallotCast { .. } | CaseEvent::BallotOpened { .. } | CaseEvent::Ruled { .. } => {
                    return None;
                }
            },
            _ => return None,
        };
        Some((time, line))
    })
}

/// Every movement into or out of the case's bonds. Slashes and rewards pass through them too.
fn money(client: &Client, timeline: &[Entry], id: CaseId) -> Markup {
    let is_own = |account: &Account| matches!(account, Account::Bond { case, .. } if *case == id);
    let name = |account: &Account| match account {
        Account::Balance(key) => short(key),
        Account::Stake(key) => html! { "stake of " (short(key)) },
        Account::Bond { .. } => html! { "the case" },
        _ => html! { "the treasury" },
    };
    html! {
        table.list {
            tr { th { "For" } th { "From" } th { "To" } th.amount { "Amount" } }
            @for event in timeline.iter().flat_map(|entry| &entry.events) {
                @if let Event::Moved(Movement { from, to, amount, reason }) = event {
                    @if is_own(from) || is_own(to) { tr { td { (name_of(reason)) } td { (name(from)) } td { (name(to)) } td.amount { (tokens(client, *amount)) } } }
                }
            }
        }
    }
}
