//! An agent's daemon, and the purchases that it lists.

use anyhow::Result;
use assize_devnet::{Backend, Daemon};
use assize_tests::restart::{answers, start_ms};
use reqwest::Method;
use serde_json::json;

use crate::{Bench, PROGRAM, SAMPLES};

impl Bench {
    /// The buyer's history is `copies` copies of one real purchase.
    pub async fn trading(&self, shop: &str, copies: u64) -> Result<()> {
        let (scene, http) = (&self.scene, reqwest::Client::new());
        let backend = Backend::start(|request| (200, request.to_vec()))?;
        let (_seller, mut daemon) = scene.buy_through_daemons(PROGRAM, shop, &backend).await?;
        let copy = format!(
            "INSERT INTO agent_steps (subject, step, value) SELECT sha256(int8send(copy)), step, value
             FROM generate_series(1, {copies}) copy, agent_steps WHERE subject = decode('{}', 'hex'); ANALYZE",
            daemon.get("/v1/purchases").await?[0]["id"].as_str().unwrap_or_default()
        );
        scene.network.postgres.query("buyer", &copy).await?;

        let status = answers(daemon.request(Method::GET, "/v1/status"));
        for _ in 0..SAMPLES {
            self.note("assize agent serve, until it answers", start_ms(&mut daemon.process, &status).await?);
        }

        let own =
            format!("--agent 0 --daemon {} --daemon-token-file {}", daemon.url, daemon.token_file.display());
        let (console, _console) = self.start(&scene.buyer, "console", &own).await?;
        for _ in 0..SAMPLES {
            self.time("daemon, a page of purchases", daemon.get("/v1/purchases")).await?;
            self.page(&http, "purchases", &format!("{console}purchases")).await?;
        }
        self.run(&scene.buyer, "case purchases", &own).await?;

        let request = "a".repeat(self.exhibit.len().min(assize_agent::peer::MAX_REQUEST_BYTES));
        let order = json!({
            "agent": scene.agent().public(), "capability": "translate", "rail": "usdc", "max_price": "25", "request": request,
        });
        self.time("daemon, a purchase", Daemon::expect_ok(daemon.buy("two", &order, 60))).await.map(drop)
    }
}
