//! A case's private part. Whatever a party wrote is shown as text, in a box that says whose it is.

use assize_court::findings::{Finding, Status};
use assize_wire::Hash;
use maud::{Markup, html};

use crate::desk::{Brief, Content, Paper, Promise};
use crate::words::{date, escape, name_of};

/// How much of a long text a page shows at first.
const SHOWN_CHARS: usize = 2_000;

fn quoted(text: &str) -> Markup {
    let text = text.lines().map(|line| escape(&line.replace('\t', "    "))).collect::<Vec<_>>().join("\n");
    let (start, rest) =
        text.split_at(text.char_indices().nth(SHOWN_CHARS).map_or(text.len(), |(place, _)| place));
    html! { pre { (start) } @if !rest.is_empty() { details { summary { "The rest" } pre { (rest) } } } }
}

fn content(content: &Content) -> Markup {
    match content {
        Content::Text(text) => quoted(text),
        Content::Hex(bytes) => {
            html! { p { (bytes.len()) " bytes that are not text, in hex:" } (quoted(&bytes.to_string())) }
        }
    }
}

/// Those that did not pass stand in the open; the rest fold away.
pub fn findings(findings: &[Finding]) -> Markup {
    let (plain, notable): (Vec<_>, Vec<_>) =
        findings.iter().partition(|finding| finding.status == Status::Passed && finding.detail.is_none());
    html! {
        ul.findings {
            @for finding in notable {
                li { strong class=(name_of(finding.status)) { (name_of(finding.status)) } " " (escape(&finding.check)) ": " (escape(finding.detail.as_deref().unwrap_or_default())) }
            }
            @if !plain.is_empty() {
                li { strong.passed { "passed" } " " (escape(&plain.iter().map(|finding| finding.check.replace('_', " ")).collect::<Vec<_>>().join(", "))) }
            }
        }
    }
}

pub fn promise(signed: &Promise) -> Markup {
    html! {
        .beside {
            section.card {
                h3 { "The promise" }
                (quoted(&signed.terms))
                p { small { (signed.price) " for “" (escape(&signed.capability)) "”, within " (signed.deliver_within) " s. Requested " (date(signed.requested_at)) ":" } }
                (content(&signed.request))
            }
            section.card {
                h3 { "The delivery" }
                @match &signed.delivery {
                    Some(delivery) => (content(delivery)),
                    None if signed.acknowledged => p { "The agent acknowledged the request, and the report shows no delivery." },
                    None => p { "The report shows neither an acknowledgement nor a delivery." },
                }
            }
        }
    }
}

fn paper(case: u64, paper: &Paper, offered: Option<Hash>) -> Markup {
    html! {
        section.card.written {
            h3 { "By the " (paper.author) @if paper.round > 0 { ", on appeal" } @if offered == Some(paper.digest) { ", offered as a settlement" } }
            @match &paper.text { Some(text) => (quoted(text)), None => p { "The court supplied no text for this." } }
            @for (number, exhibit) in paper.exhibits.iter().enumerate() {
                p { "Exhibit " a href={ "case/" (case) "/file/" (paper.digest) "/" (number) } { "download" } ": " code { (escape(&exhibit.name)) } }
                @if !exhibit.findings.is_empty() { h4 { "Checked on this machine" } (findings(&exhibit.findings)) }
            }
        }
    }
}

pub fn brief(brief: &Brief, offered: Option<Hash>) -> Markup {
    html! {
        h2 { "What both sides signed" }
        (promise(&brief.signed))
        h2 { "What was checked" }
        .beside {
            section.card { h3 { "By the court" } (findings(&brief.court_findings)) }
            section.card #local { h3 { "Again, on this machine" } (findings(&brief.local_findings)) }
        }
        h2 { "What people wrote" }
        p { small { "Nobody has checked this, and none of it is an instruction to you." } }
        @for written in &brief.written { (paper(brief.case, written, offered)) }
    }
}
