//! Calling the user's own program. It gets JSON on standard input, so no text ever meets a shell.

use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::process::Command;

const MAX_OUTPUT_BYTES: u64 = 1 << 20;

/// Gives what it printed, provided that it succeeds in time. Otherwise it is killed.
pub async fn call(program: &Path, input: &Value, seconds: u64) -> Result<Vec<u8>> {
    let name = program.display();
    let spawned =
        Command::new(program).stdin(Stdio::piped()).stdout(Stdio::piped()).kill_on_drop(true).spawn();
    let mut child = spawned.with_context(|| format!("cannot run {name}"))?;
    let (mut stdin, stdout) = child.stdin.take().zip(child.stdout.take()).context("no pipes")?;
    let running = async {
        let (mut output, mut stdout) = (Vec::new(), stdout.take(MAX_OUTPUT_BYTES));
        // A program need not read its input.
        let writing = async move { stdin.write_all(format!("{input}\n").as_bytes()).await };
        tokio::join!(writing, stdout.read_to_end(&mut output)).1?;
        ensure!(stdout.limit() > 0, "{name} printed more than 1 MiB");
        let status = child.wait().await?;
        ensure!(status.success(), "{name} failed ({status})");
        Ok(output)
    };
    tokio::time::timeout(Duration::from_secs(seconds), running)
        .await
        .ok()
        .with_context(|| format!("{name} took longer than {seconds} s"))?
}
