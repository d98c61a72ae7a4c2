//! `assize inbox`: a key's notices. Inboxes follow from the public log, so reading one needs no secret.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use assize_client::Client;
use assize_wire::PublicKey;
use futures::TryStreamExt;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{keep_watching, program};
use crate::connect::CourtArgs;
use crate::files;
use crate::terminal::print_line;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Print each notice as a line of JSON, once it is cosigned, going on from where the last run stopped
    Watch(Args),
}

#[derive(clap::Args)]
pub struct Args {
    /// Whose inbox: an account's or an agent's public key
    key: PublicKey,
    /// Gets each notice on standard input. If it fails, this stops, and the next run starts with that notice
    #[arg(long, value_name = "PROGRAM")]
    exec: Option<PathBuf>,
    /// How long that program may take
    #[arg(long, value_name = "SECONDS", default_value_t = 60)]
    timeout: u64,
    /// Where the cursor is kept [default: under ~/.local/state/assize]
    #[arg(long, value_name = "FILE")]
    state: Option<PathBuf>,
    #[command(flatten)]
    court: CourtArgs,
}

impl Args {
    fn state_file(&self) -> Result<PathBuf> {
        if let Some(file) = &self.state {
            return Ok(file.clone());
        }
        let folder = super::state_folder();
        std::fs::create_dir_all(&folder).with_context(|| format!("cannot create {}", folder.display()))?;
        Ok(folder.join(format!("inbox-{}-{}.json", self.court.pinned.network, self.key)))
    }
}

#[tokio::main]
pub async fn run(Command::Watch(args): Command) -> Result<ExitCode> {
    let (client, file) = (args.court.connect().await?, args.state_file()?);
    let mut state = json!({ "network": client.network(), "key": args.key, "cursor": null });
    if file.try_exists()? {
        let saved: Value = files::read_json(&file)?;
        state["cursor"] = saved["cursor"].clone();
        anyhow::ensure!(saved == state, "{} is the cursor of another inbox", file.display());
    }
    keep_watching(async || {
        // A recovery can replace what is not cosigned, and a cursor into that would pass over notices.
        let mut overlays = client.overlays().await?;
        while let Some(overlay) = overlays.try_next().await? {
            let is_cosigned =
                |notice: &Value| notice["entry"].as_u64() < Some(overlay.body().checkpoint.size);
            loop {
                let page = next_page(&client, &state).await?;
                for notice in page.nodes.iter().take_while(|notice| is_cosigned(notice)) {
                    if let Some(exec) = &args.exec {
                        program::call(exec, notice, args.timeout).await?;
                    }
                    print_line(notice)?;
                    state["cursor"] = notice["cursor"].clone();
                    files::update_json(&file, |_| Ok(state.clone()))?;
                }
                if !page.page_info.has_next_page || !page.nodes.last().is_some_and(is_cosigned) {
                    break;
                }
            }
        }
        Ok(())
    })
    .await
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Page {
    nodes: Vec<Value>,
    page_info: PageInfo,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct PageInfo {
    has_next_page: bool,
}

async fn next_page(client: &Client, state: &Value) -> Result<Page> {
    let query = "query($key: PublicKey!, $after: String) { inbox(key: $key, first: 200, after: $after) {
        nodes { cursor kind case deadline entry time event } pageInfo { hasNextPage } } }";
    Ok(client
        .graphql()
        .get(query, json!({ "key": state["key"], "after": state["cursor"] }), "/inbox")
        .await?)
}
