//! A purchase between two agents' daemons.

use std::path::Path;

use anyhow::Result;
use assize_devnet::{Backend, Daemon, TOKEN};
use assize_protocol::Amount;
use serde_json::json;

use crate::Scene;

impl Scene {
    /// The buyer's agent buys what `backend` serves from the first agent. Gives the seller's daemon and the buyer's.
    pub async fn buy_through_daemons(
        &self,
        program: &str,
        listen: &str,
        backend: &Backend,
    ) -> Result<(Daemon, Daemon)> {
        let (network, program, buyer) = (&self.network, Path::new(program), self.buyer.seed.agent(0));
        let mut selling = network.daemon_settings("seller", &network.cast.operator(), 0, None).await?;
        selling["sell"] = json!({ "listen": listen, "services": [{
        "capability": "translate", "terms": "Translate the request from English into German.", "prices": { "usdc": "25" }, "deliver_within": 600, "url": backend.url(),
    }] });
        let seller = network.start_daemon(program, "seller", selling).await?;
        let daemon = network
            .start_daemon(program, "buyer", network.daemon_settings("buyer", &self.buyer, 0, None).await?)
            .await?;
        for wallet in [buyer.service_wallet(), self.buyer.seed.funding_wallet()] {
            network.funded_wallet(&wallet, Amount::new(10_000 * TOKEN)).await?;
        }
        let order = json!({ "agent": self.agent().public(), "capability": "translate", "rail": "usdc", "max_price": "25", "request": "The goods remain ours until they are paid for." });
        Daemon::expect_ok(daemon.buy("one", &order, 60)).await?;
        Ok((seller, daemon))
    }
}
