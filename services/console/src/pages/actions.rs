//! The forms by which a key acts.

use assize_client::CaseFile;
use assize_court::case::Phase;
use assize_court::part::{Part, Turn};
use assize_court::tally::Verdict;
use assize_wire::Hash;
use maud::{Markup, html};

use super::evidence::findings;
use crate::desk::{Brief, Desk, Prepared};
use crate::words::{meaning, name_of};

/// The `do` of the pressed button says what the form is for.
pub fn form(body: Markup) -> Markup {
    html! { form method="post" action="act" enctype="multipart/form-data" { (body) } }
}

pub fn button(action: &str, label: &str) -> Markup {
    html! { button name="do" value=(action) { (label) } }
}

pub fn writing(label: &str, required: bool, exhibits: bool) -> Markup {
    html! {
        label { (label) textarea name="text" rows="3" required[required] {} }
        @if exhibits { label { "Exhibits" input type="file" name="exhibit" multiple; } }
    }
}

pub fn option(name: &str, value: &str, label: Markup) -> Markup {
    html! { label.option { input type="radio" name=(name) value=(value) required; span { (label) } } }
}

pub fn confirmation(prepared: &Prepared, id: Hash) -> Markup {
    html! {
        p.card { (prepared.summary) }
        @if !prepared.findings.is_empty() { h2 { "Dry run" } (findings(&prepared.findings)) }
        @if prepared.is_admissible() {
            form method="post" action={ "confirm/" (id) } { button #confirm { "Sign and send" } " " a href="./" { "Cancel" } }
        } @else {
            p.failed role="alert" { "The court would not admit this report now. Nothing was filed, and it cost nothing." }
        }
    }
}

/// Whatever this key can do in the case now.
pub fn in_case(desk: &Desk, file: &CaseFile, brief: &Brief) -> Markup {
    let (case, round) = (&file.case, file.current_round());
    let (side, awaits) = (
        case.side_of(&desk.account),
        Part::of(&desk.account, case, file.current_round(), file.deadline).and_then(|part| part.awaits),
    );
    let card = |title: &str, body: Markup| html! { section.card { h2 { (title) } (form(html! { input type="hidden" name="case" value=(case.id); (body) })) } };
    let offer = case.offer.filter(|offer| Some(offer.side.other()) == side);
    html! {
        @if let Some(rubric) = brief.rubric.filter(|_| matches!(awaits, Some(Turn::Vote | Turn::Rule))) { h2 { "The rubric" } pre.plain { (rubric) } }
        @match (awaits, &brief.stakes) {
            (Some(Turn::Vote), Some(stakes)) => (card("Your ballot", html! {
                fieldset {
                    legend { "Did the agent harm the reporter?" }
                    (option("choice", "harm", html! { strong { "Harm" } }))
                    (option("choice", "no_harm", html! { strong { "No harm" } }))
                }
                ul {
                    li { "Either choice earns " (desk.tokens(stakes.fee)) ", and with the supermajority, a share of the slashes." }
                    li { "Against the eventual supermajority, you lose " (desk.tokens(stakes.minority_slash)) "." }
                    li { "Not voting costs " (desk.tokens(stakes.absence_slash)) " and pauses you." }
                }
                (writing("Reasons (optional, sealed until the ballots open)", false, false))
                (button("vote", "Cast my sealed ballot")) " " small { "You need not come back: the replicas open it." }
            })),
            (Some(Turn::Rule), _) => (card("Your verdict", html! {
                fieldset {
                    legend { "What should happen to the agent?" }
                    @for verdict in [Verdict::Dismissed, Verdict::Warning, Verdict::Delisting, Verdict::Revocation] {
                        (option("verdict", &name_of(verdict), html! { strong { (name_of(verdict)) } ": " (meaning(verdict)) }))
                    }
                }
                (writing("Reasons", true, false)) (button("rule", "Sign my verdict"))
            })),
            (Some(Turn::Appeal), _) => (card("Appeal", html! { (writing("Grounds", true, true)) (button("appeal", "Appeal")) })),
            _ => {}
        }
        @if side.is_some() && case.phase == Phase::Reply {
            @if case.round == 0 || awaits.is_some() {
                (card("Your statement", html! {
                    (writing("What the panel should know, or the terms that you offer", true, true))
                    (button("reply", "Add to the case"))
                    @if case.round == 0 { " " (button("offer", "Offer as a settlement")) }
                }))
            }
            @if let Some(offer) = offer.filter(|_| case.round == 0) {
                (card("An offer to settle", html! {
                    p { "The terms are the statement above that is marked as offered." }
                    input type="hidden" name="terms" value=(offer.terms);
                    (button("accept", "Accept these terms"))
                }))
            }
        }
        @if side == Some(round.bonded_by) && case.phase == Phase::Draw && file.deadline <= assize_client::now() {
            (card("No panel has been drawn", button("abandon", "Abandon this round")))
        }
    }
}
