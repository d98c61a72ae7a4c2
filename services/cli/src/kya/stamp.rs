//! `assize kya stamp`, the one KYA command that uses the network.

use std::{io::Read, path::PathBuf, time::Duration};

use anyhow::{Context, Result, ensure};
use assize_kya::{Target, TimestampRequest, TimestampToken};
use reqwest::{Url, blocking::Client, header::CONTENT_TYPE, redirect};

use crate::{files, terminal::print_line};

#[derive(clap::Args)]
pub struct Arguments {
    /// A pack or a bare chain, changed in place
    file: PathBuf,
    /// The RFC 3161 timestamp authority. It sees only a hash
    #[arg(long, value_name = "URL")]
    tsa: Url,
    /// manifest, decision, chain-head or entry:N
    #[arg(long, default_value = "manifest")]
    target: Target,
}

pub fn run(Arguments { file, tsa, target }: Arguments) -> Result<()> {
    let imprint = assize_kya::imprint_of(&files::read_json(&file)?, target)
        .with_context(|| file.display().to_string())?;
    let request = TimestampRequest { imprint, nonce: getrandom::u64()? };
    let token = ask(tsa, &request).context("no timestamp from the TSA")?;
    // The file is read again under the lock, so that a slow TSA holds up no other command.
    files::update_json(&file, |stored| {
        let mut document = stored.context("the file is gone")?;
        assize_kya::attach_stamp(&mut document, target, &token)?;
        Ok(document)
    })?;
    Ok(print_line(format_args!("{target} stamped at {}", TimestampToken::parse(&token)?.time()))?)
}

fn ask(tsa: Url, request: &TimestampRequest) -> Result<Vec<u8>> {
    // A redirect would lead to a host that the user did not name.
    let client = Client::builder().redirect(redirect::Policy::none()).build()?;
    let post =
        client.post(tsa).timeout(Duration::from_secs(30)).header(CONTENT_TYPE, "application/timestamp-query");
    let response = post.body(request.to_der()).send()?;
    ensure!(response.status().is_success(), "it answered HTTP {}", response.status());
    let mut reply = Vec::new();
    response.take(TimestampRequest::MAX_REPLY_BYTES as u64 + 1).read_to_end(&mut reply)?;
    Ok(request.read_reply(&reply)?)
}
