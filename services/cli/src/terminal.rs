//! Standard output, on which other people's text must stay text.

use std::{
    fmt::Display,
    io::{self, IsTerminal, Write},
};

use anyhow::ensure;
pub use assize_console::words::{escape, name_of};
use serde_json::Value;

pub fn print_line(line: impl Display) -> io::Result<()> {
    writeln!(io::stdout(), "{}", escape(&line.to_string()))
}

/// Prints indented JSON. The escapes are JSON's own, so the value stays the same.
pub fn print_json(value: &Value) -> io::Result<()> {
    let lines: Vec<_> = format!("{value:#}").lines().map(escape).collect();
    writeln!(io::stdout(), "{}", lines.join("\n"))
}

/// Prints JSON, or for people a line for each value, after its path.
pub fn print_report(report: &Value, json: bool) -> io::Result<()> {
    if json {
        return print_json(report);
    }
    let rows = leaves(String::new(), report);
    let width = rows.iter().map(|(path, _)| path.len()).max().unwrap_or(0);
    rows.iter().try_for_each(|(path, value)| print_line(format_args!("{path:width$}  {value}")))
}

fn leaves(path: String, value: &Value) -> Vec<(String, String)> {
    let under =
        |name: &dyn Display| if path.is_empty() { name.to_string() } else { format!("{path}.{name}") };
    match value {
        Value::Object(fields) => fields.iter().flat_map(|(name, field)| leaves(under(name), field)).collect(),
        Value::Array(items) => {
            (0..).zip(items).flat_map(|(index, item)| leaves(under(&index), item)).collect()
        }
        Value::Null => Vec::new(),
        Value::String(text) => vec![(path, text.clone())],
        other => vec![(path, other.to_string())],
    }
}

/// The flag of every command that spends, or does something else that cannot be undone.
#[derive(Debug, Clone, Copy, clap::Args)]
pub struct Consent {
    /// Go ahead without asking
    #[arg(long, short)]
    pub yes: bool,
}

impl Consent {
    /// Shows `action`, such as "Send 5 USDC to 0x...", on standard error, and fails unless the user agrees.
    pub fn confirm(self, action: impl Display) -> anyhow::Result<()> {
        eprintln!("{}", escape(&action.to_string()));
        if self.yes {
            return Ok(());
        }
        ensure!(io::stdin().is_terminal(), "there is no terminal to ask on: add --yes to go ahead");
        eprint!("Go ahead? [y/N] ");
        let mut answer = String::new();
        io::stdin().read_line(&mut answer)?;
        ensure!(matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"), "cancelled: nothing was done");
        Ok(())
    }
}
