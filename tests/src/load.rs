//! A light HTTP client, since on a small machine it competes with the server that it measures.

use std::cell::Cell;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use assize_client::mutation;
use assize_court::command::Command;
use assize_wire::Signed;
use futures::future::try_join_all;
use serde_json::json;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::time::{Instant, sleep_until};

pub fn median(mut figures: Vec<f64>) -> f64 {
    figures.sort_by(f64::total_cmp);
    figures[figures.len() / 2]
}

pub fn hundredths(figure: f64) -> f64 {
    (figure * 100.0).round() / 100.0
}

pub fn resident_mib(pid: u32) -> Result<f64> {
    status_mib(pid, "VmRSS:")
}

/// The most that the process has held.
pub fn peak_mib(pid: u32) -> Result<f64> {
    status_mib(pid, "VmHWM:")
}

fn status_mib(pid: u32, field: &str) -> Result<f64> {
    let status = std::fs::read_to_string(format!("/proc/{pid}/status"))?;
    Ok(status
        .lines()
        .find_map(|line| line.strip_prefix(field)?.split_whitespace().next())
        .context("no size")?
        .parse::<f64>()?
        / 1024.0)
}

/// How long each of a set of requests took.
pub struct Timings(pub Vec<Duration>);

impl Timings {
    /// By nearest rank, in milliseconds to one decimal.
    pub fn percentile_ms(&self, percent: usize) -> f64 {
        let mut sorted = self.0.clone();
        sorted.sort();
        (sorted[(sorted.len() * percent).div_ceil(100).max(1) - 1].as_secs_f64() * 1e4).round() / 10.0
    }
}

/// One typed mutation for each command, asking for its whole receipt, as the bytes of an HTTP request.
pub fn requests(commands: &[Signed<Command>]) -> Vec<Vec<u8>> {
    let render = |command| {
        let (query, variables) = mutation(command, None, "canonical");
        let body = json!({ "query": query, "variables": variables }).to_string();
        let head = "POST /graphql HTTP/1.1\r\nhost: 127.0.0.1\r\ncontent-type: application/json";
        format!("{head}\r\ncontent-length: {}\r\n\r\n{body}", body.len()).into_bytes()
    };
    commands.iter().map(render).collect()
}

/// Sends each request once over `clients` connections, as fast as they are answered or else at
/// `per_second`, and fails unless every one gets a receipt. Gives the rate and the latencies.
pub async fn send(
    url: &str,
    requests: &[Vec<u8>],
    clients: usize,
    per_second: Option<f64>,
) -> Result<(f64, Timings)> {
    let address = url.trim_start_matches("http://");
    let sockets = try_join_all((0..clients).map(|_| TcpStream::connect(address))).await?;
    let (next, started) = (Cell::new(0), Instant::now());
    let client = async |mut socket: TcpStream| {
        socket.set_nodelay(true)?;
        let (mut latencies, mut reply) = (Vec::new(), Vec::with_capacity(16 << 10));
        while let Some(request) = requests.get(next.get()) {
            let turn = next.replace(next.get() + 1);
            if let Some(rate) = per_second {
                sleep_until(started + Duration::from_secs_f64(turn as f64 / rate)).await;
            }
            let sent = Instant::now();
            socket.write_all(request).await?;
            let body = read_body(&mut socket, &mut reply).await?;
            ensure!(
                body.starts_with(br#"{"data":{"receipt":{"canonical":""#),
                "no receipt: {}",
                String::from_utf8_lossy(body)
            );
            latencies.push(sent.elapsed());
        }
        Ok(latencies)
    };
    let latencies = try_join_all(sockets.into_iter().map(client)).await?.concat();
    Ok((requests.len() as f64 / started.elapsed().as_secs_f64(), Timings(latencies)))
}

async fn read_body<'a>(socket: &mut TcpStream, reply: &'a mut Vec<u8>) -> Result<&'a [u8]> {
    reply.clear();
    loop {
        ensure!(socket.read_buf(reply).await? > 0, "the server hung up");
        let mut headers = [httparse::EMPTY_HEADER; 16];
        let mut response = httparse::Response::new(&mut headers);
        let httparse::Status::Complete(start) = response.parse(reply)? else { continue };
        let length = response
            .headers
            .iter()
            .find(|header| header.name.eq_ignore_ascii_case("content-length"))
            .context("no length")?;
        if reply.len() == start + str::from_utf8(length.value)?.parse::<usize>()? {
            return Ok(&reply[start..]);
        }
    }
}
