//! The public lists: cases, an agent's record, and the network's health.

use anyhow::Result;
use assize_client::Client;
use assize_client::replica::GetStatus;
use assize_wire::PublicKey;
use futures::future::join_all;
use maud::{Markup, html};
use serde_json::Value;

use super::{agent_link, short, when};
use crate::lists;
use crate::words::{escape, name_of, relative};

fn table(page: &Value, path: &str) -> Markup {
    let cases = page["nodes"].as_array().map_or(&[][..], Vec::as_slice);
    html! {
        @if cases.is_empty() { p { "No cases." } } @else {
            table.list {
                tr { th { "Case" } th { "Agent" } th { "Claim" } th { "Filed" } th { "Phase" } th { "Verdict" } }
                @for case in cases {
                    tr {
                        td { a href={ "case/" (case["id"]) } { (case["id"]) } }
                        td { (agent_link(case["agent"].as_str().unwrap_or_default())) }
                        td { (name_of(&case["category"])) }
                        td { (relative(case["filedAt"].as_u64().unwrap_or(0))) }
                        td { (name_of(&case["phase"])) }
                        td { (name_of(&case["verdict"])) }
                    }
                }
            }
        }
        @if page["pageInfo"]["hasNextPage"] == true { p { a href={ (path) "?after=" (page["pageInfo"]["endCursor"].as_str().unwrap_or_default()) } { "More" } } }
    }
}

pub async fn cases(client: &Client, after: &Option<String>) -> Result<Markup> {
    Ok(table(&lists::cases(client, after).await?["cases"], "cases"))
}

pub async fn agent(client: &Client, key: PublicKey, after: &Option<String>) -> Result<Markup> {
    let agent = &lists::agent(client, key, after).await?["agent"];
    Ok(html! {
        dl {
            dt { "Key" } dd { code { (key) } }
            dt { "Standing" } dd #standing { strong { (name_of(&agent["standing"])) } @if agent["isFinal"] == false { ", which an appeal may lift" } }
            dt { "Settled" } dd { (agent["settlements"]) }
            dt { "Refunded" } dd { (agent["refunds"]) }
        }
        h2 { "Cases" }
        (table(&agent["cases"], &format!("agent/{key}")))
    })
}

pub async fn network(client: &Client) -> Result<Markup> {
    let (overlay, lineage) = (client.overlay().await?, client.lineage());
    let statuses = join_all(client.replicas().iter().map(|replica| replica.call(&GetStatus {}))).await;
    let validity = client.genesis().charter.timing.overlay_validity();
    Ok(html! {
        dl {
            dt { "Network id" } dd { code { (client.network()) } }
            dt { "Overlay" } dd #overlay {
                @match overlay.as_ref().map(|overlay| overlay.body()) {
                    Some(overlay) if assize_client::now() < overlay.time + validity => { strong.passed { "valid" } ", dated " (when(overlay.time)) ", good for " (validity) " s" },
                    Some(overlay) => { strong.failed { "expired" } ", dated " (when(overlay.time)) ". Every client refuses new handshakes" },
                    None => "none yet",
                }
            }
        }
        h2 { "Replicas" }
        table.list {
            tr { th { "Replica" } th { "Health" } th.amount { "Entries" } th.amount { "Cosigned" } }
            @for (replica, status) in lineage.current().replicas.iter().zip(statuses) {
                tr {
                    td { (short(replica.key)) }
                    @match status {
                        Ok(status) => {
                            td { @match &status.objection { Some(why) => { strong.failed { "objects" } ": " (escape(why)) }, None => strong.passed { "following" } } }
                            td.amount { (status.size) } td.amount { (status.cosigned_size) }
                        },
                        Err(_) => td colspan="3" { strong.failed { "no answer" } },
                    }
                }
            }
        }
    })
}
