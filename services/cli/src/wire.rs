//! `assize wire`: canonical bytes, for people.

use std::io::{self, BufRead, Write};
use std::process::ExitCode;

use anyhow::Result;
use assize_wire::{Value, Wire, parse_hex};
use serde::Serialize;

use crate::terminal;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Read one hex message a line, and print {"value": ...} or {"error": "<code>"} for each
    Decode,
}

#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
enum Decoded {
    Value(Value),
    Error(&'static str),
}

pub fn run(Command::Decode: Command) -> Result<ExitCode> {
    let mut out = io::stdout().lock();
    for line in io::stdin().lock().split(b'\n') {
        let decoded = match parse_hex(&String::from_utf8_lossy(&line?)) {
            Ok(bytes) => {
                Value::decode(&bytes).map_or_else(|error| Decoded::Error(error.code()), Decoded::Value)
            }
            Err(_) => Decoded::Error("invalid_hex"),
        };
        writeln!(out, "{}", terminal::escape(&serde_json::to_string(&decoded)?))?;
    }
    Ok(ExitCode::SUCCESS)
}
