//! `assize kya status-list`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use assize_kya::{Jws, SecretKey, StatusList, Timestamp};
use serde_json::Value;

use super::{read_key, read_token};
use crate::terminal::print_line;

/// Two bits are the fewest that can say suspended.
const BITS: u8 = 2;

#[derive(clap::Args)]
#[group(skip)]
#[command(group = clap::ArgGroup::new("start").args(["size", "from"]).required(true))]
pub struct Arguments {
    /// Where the list is published, as the mandates name it
    #[arg(long)]
    uri: String,
    /// The secret key that signed the mandates
    #[arg(long, value_name = "FILE")]
    key: PathBuf,
    /// Start a new list of this many statuses, all valid
    #[arg(long)]
    size: Option<usize>,
    /// Start from the last list, keeping its statuses
    #[arg(long, value_name = "FILE")]
    from: Option<PathBuf>,
    #[arg(long, value_name = "INDEX", value_delimiter = ',')]
    reinstate: Vec<u64>,
    #[arg(long, value_name = "INDEX", value_delimiter = ',')]
    suspend: Vec<u64>,
    #[arg(long, value_name = "INDEX", value_delimiter = ',')]
    revoke: Vec<u64>,
    /// The time of issue [default: now]
    #[arg(long, value_name = "RFC3339", value_parser = super::time)]
    at: Option<Timestamp>,
    /// When verifiers must stop using this list [default: never]
    #[arg(long, value_name = "RFC3339", value_parser = super::time)]
    expires: Option<Timestamp>,
}

pub fn run(arguments: Arguments) -> Result<()> {
    let key = read_key(&arguments.key)?;
    let mut list = match &arguments.from {
        Some(path) => {
            read_own_list(path, &arguments.uri, &key).with_context(|| path.display().to_string())?
        }
        None => StatusList::new(BITS, arguments.size.context("--size or --from is needed")?)?,
    };
    // An index given twice ends with the worse status.
    for (indices, status) in [(arguments.reinstate, 0), (arguments.suspend, 2), (arguments.revoke, 1)] {
        indices.into_iter().try_for_each(|index| list.set(index, status))?;
    }
    let now = arguments.at.unwrap_or_else(Timestamp::now);
    Ok(print_line(list.sign(&arguments.uri, now, arguments.expires, &key)?)?)
}

fn read_own_list(path: &Path, uri: &str, key: &SecretKey) -> Result<StatusList> {
    let token = read_token(path)?;
    let jws = Jws::parse(&token)?;
    ensure!(jws.is_signed_by(&key.public()), "this key did not sign the list");
    let claims = Value::from(jws.claims);
    ensure!(claims["sub"] == uri, "the list is for {}", claims["sub"]);
    Ok(StatusList::from_json(&claims["status_list"])?)
}
