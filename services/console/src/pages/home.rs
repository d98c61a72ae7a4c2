//! A key's own pages: its desk, and its purchases.

use anyhow::{Context, Result};
use assize_court::records::MemberStatus;
use maud::{Markup, html};

use super::actions::{button, form, option, writing};
use super::{Site, agent_link, evidence, when};
use crate::desk::{Bought, Desk};
use crate::words::name_of;

const CASES_SHOWN: usize = 200;
const PURCHASES_A_PAGE: usize = 10;

pub async fn desk(desk: &Desk) -> Result<Markup> {
    let overview = desk.overview().await?;
    let amount =
        html! { label { "Tokens" input name="amount" inputmode="decimal" autocomplete="off" required; } };
    let own_address = desk.wallet.as_ref().map(|wallet| wallet.address());
    let address = html! { label { "To address" input name="address" value=[own_address] autocomplete="off" required; } };
    Ok(html! {
        h2 { "My cases" }
        @if overview.cases.is_empty() { p { "Nothing is waiting for you." } } @else {
            table.list {
                tr { th { "Case" } th { "As" } th { "Phase" } th { "Deadline" } }
                @for case in overview.cases.iter().take(CASES_SHOWN) {
                    tr {
                        td { a href={ "case/" (case.case) } { "Case " (case.case) @if let Some(step) = case.awaits { ": " strong { (name_of(step)) } } } }
                        td { (name_of(case.role)) } td { (name_of(case.phase)) } td { (when(case.deadline)) }
                    }
                }
            }
        }
        @if overview.cases.len() > CASES_SHOWN {
            p { (overview.cases.len() - CASES_SHOWN) " less urgent cases are not shown. " code { "assize account show" } " lists them all." }
        }
        h2 { "My money" }
        dl {
            dt { "Account" } dd { code { (overview.account) } }
            dt { "Balance" } dd #balance { (desk.tokens(overview.balance)) }
            @if let Some(status) = overview.member {
                dt { "Stake" } dd { (desk.tokens(overview.stake)) ", " (name_of(status)) }
                dt { "Earned" } dd #earned { (desk.tokens(overview.earned)) }
                dt { "Slashed" } dd { (desk.tokens(overview.slashed)) }
            }
        }
        @if desk.account == desk.key.public() {
            .beside {
                @if desk.wallet.is_some() { section.card #deposit { h3 { "Deposit" } (form(html! { (amount) (button("deposit", "Deposit")) })) } }
                section.card #withdraw {
                    h3 { "Withdraw" }
                    (form(html! {
                        (amount) (address) (button("withdraw", "Withdraw"))
                        @if desk.wallet.is_some() { " " button name="do" value="claim" formnovalidate { "Claim an earlier one" } }
                    }))
                }
                @if let Some(status) = overview.member {
                    section.card #pool {
                        h3 { "The pool" }
                        (form(html! { (amount) (button("stake", "Add to my stake")) }))
                        (form(html! {
                            @if status == MemberStatus::Active { (button("pause", "Pause")) } @else { (button("resume", "Resume")) } " "
                            @if status == MemberStatus::Leaving { (button("unstake", "Take my stake back")) } @else { (button("leave", "Leave")) }
                        }))
                    }
                }
            }
        }
    })
}

pub async fn purchases(site: &Site, after: &Option<String>) -> Result<Markup> {
    let daemon = site
        .desk
        .as_ref()
        .and_then(|desk| desk.daemon.as_ref())
        .context("start the console with --daemon to see your purchases")?;
    let before = after.as_deref().map(str::parse).transpose().context("this is no page of your purchases")?;
    let (bought, older) = daemon.purchases(before, PURCHASES_A_PAGE).await?;
    Ok(html! {
        @if bought.is_empty() { p { "You have bought nothing." } }
        // One that was never paid has no evidence, and nothing to report.
        @for (id, signed) in bought.into_iter().filter_map(|Bought { id, signed }| Some((id, signed?))) {
            h2 { "From " (agent_link(signed.agent)) }
            (evidence::promise(&signed))
            details.card {
                summary { "Report this purchase" }
                (form(html! {
                    input type="hidden" name="purchase" value=(id);
                    fieldset {
                        legend { "What went wrong?" }
                        @if signed.delivery.is_some() { (option("category", "misdelivery", html! { "What came is not what was promised" })) }
                        @else { (option("category", "non_delivery", html! { "Nothing came by the deadline" })) }
                        (option("category", "other", html! { "Some other harm" }))
                    }
                    (writing("Your statement", true, true)) (button("file", "See the dry run"))
                }))
            }
        }
        @if let Some(older) = older { p { a href={ "purchases?after=" (older) } { "Older" } } }
    })
}
