//! Timing a server's start-up.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use assize_devnet::Process;
use reqwest::RequestBuilder;

/// Milliseconds from starting the process anew until it answers `probe`, which is asked every millisecond.
pub async fn start_ms<T>(process: &mut Process, probe: impl AsyncFn() -> Result<T>) -> Result<f64> {
    process.kill()?;
    let started = Instant::now();
    process.restart()?;
    while probe().await.is_err() {
        process.ensure_running()?;
        ensure!(started.elapsed().as_secs() < 60, "it did not start: {}", process.log_tail());
        tokio::time::sleep(Duration::from_millis(1)).await;
    }
    Ok(started.elapsed().as_secs_f64() * 1e3)
}

/// A probe that sends `request`, which has no body, and wants it to succeed.
pub fn answers(request: RequestBuilder) -> impl AsyncFn() -> Result<()> {
    async move || {
        request.try_clone().expect("it has no body").send().await?.error_for_status()?;
        Ok(())
    }
}
