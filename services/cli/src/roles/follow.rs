//! `assize follow`: the standing feed, verified against a quorum's overlay.

use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use assize_client::Client;
use assize_protocol::standing::{FeedPosition, StandingChange, revocation_tag};
use assize_wire::{Bytes, Wire};
use futures::TryStreamExt;
use serde::Deserialize;
use serde_json::json;

use super::keep_watching;
use crate::connect::CourtArgs;
use crate::terminal::print_line;

#[derive(clap::Args)]
pub struct Args {
    /// Go on after the line that had this `cursor`
    #[arg(long, value_name = "CURSOR", value_parser = position)]
    after: Option<FeedPosition>,
    /// Stop once every cosigned change is printed
    #[arg(long)]
    once: bool,
    #[command(flatten)]
    court: CourtArgs,
}

/// A cursor holds the feed's digest there, so that what follows it can be verified without the past.
fn position(cursor: &str) -> Result<FeedPosition> {
    let (changes, digest) =
        cursor.trim().split_once('-').context("expected a cursor as `assize follow` printed it")?;
    Ok(FeedPosition { changes: changes.parse()?, digest: digest.parse()? })
}

#[tokio::main]
pub async fn run(args: Args) -> Result<ExitCode> {
    let (client, mut held) = (args.court.connect().await?, args.after.unwrap_or(FeedPosition::START));
    let (timing, started) = (client.genesis().charter.timing, assize_client::now());
    let mut follow = async || {
        let mut overlays = client.overlays().await?;
        while let Some(overlay) = overlays.try_next().await? {
            let signed = overlay.body();
            if signed.feed.changes >= held.changes {
                let changes = changes_between(&client, held.changes, signed.feed.changes).await?;
                ensure!(
                    changes.iter().fold(held, FeedPosition::after) == signed.feed,
                    "the changes after the cursor are not those that the replicas signed"
                );
                for change in changes {
                    held = held.after(&change);
                    print_line(json!({
                        "cursor": format!("{}-{}", held.changes, held.digest), "agent": change.agent, "revocation_tag": revocation_tag(&change.agent),
                        "standing": change.standing, "case": change.case, "is_final": change.is_final, "overlay": Bytes::of(&overlay),
                    }))?;
                }
            } else {
                // A node may be a moment behind the one that gave the cursor, but no later overlay is.
                ensure!(
                    !args.once && signed.time <= started.saturating_add(timing.skew),
                    "the cursor is past the {} changes that are cosigned: is it another network's?",
                    signed.feed.changes
                );
            }
            let is_fresh = assize_client::now() < signed.time.saturating_add(timing.overlay_validity());
            if args.once {
                ensure!(is_fresh, "the court's latest overlay has expired, so later changes may be missing");
                break;
            }
        }
        Ok(())
    };
    if args.once { follow().await.map(|()| ExitCode::SUCCESS) } else { keep_watching(follow).await }
}

#[derive(Deserialize)]
struct Node {
    canonical: Bytes,
}

async fn changes_between(client: &Client, after: u64, last: u64) -> Result<Vec<StandingChange>> {
    let query = "query($after: String, $first: Int!) { standings(after: $after, first: $first) { nodes { canonical } } }";
    let mut changes = Vec::new();
    while let from = after + changes.len() as u64
        && from < last
    {
        let variables = json!({ "after": from.to_string(), "first": (last - from).min(200) });
        let page: Vec<Node> = client.graphql().get(query, variables, "/standings/nodes").await?;
        ensure!(!page.is_empty(), "the court withholds changes that the replicas signed");
        changes.extend(
            page.iter().map(|node| StandingChange::decode(&node.canonical)).collect::<Result<Vec<_>, _>>()?,
        );
    }
    Ok(changes)
}
