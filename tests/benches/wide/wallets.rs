//! The commands of `assize wallet` that move funds or disclose them.

use std::fs::File;
use std::process::Stdio;

use age::secrecy::ExposeSecret;
use anyhow::{Result, ensure};
use assize_protocol::Amount;
use assize_wire::Hash;

use crate::Bench;
use crate::api::PAYEE;

impl Bench {
    /// The wallet that is disclosed has had `transfers` payments.
    pub async fn wallets(&self, transfers: u64) -> Result<()> {
        let (network, owner) = (&self.scene.network, &self.scene.network.cast.person("operator", 2));
        let agent = owner.seed.agent(0);
        network.funded_wallet(&owner.seed.funding_wallet(), Amount::new(100_000_000)).await?;
        for _ in 0..transfers {
            network.funded_wallet(&agent.service_wallet(), Amount::new(1)).await?;
        }
        let send = "--from funding --to agent:0 --amount 1 --yes";
        self.run(owner, "wallet send", send).await?;
        let pay = format!("--agent 0 --to {PAYEE} --amount 1 --purchase {} --yes", Hash::ZERO);
        self.run(owner, "wallet pay", &pay).await?;

        // A transfer whose report cannot be printed is left unfinished.
        let mut interrupted = self.command(owner, &format!("wallet send {send}"))?;
        interrupted.stdout(File::options().write(true).open("/dev/full")?).stderr(Stdio::null());
        ensure!(!interrupted.status().await?.success(), "the transfer was not interrupted");
        self.run(owner, "wallet resume", "").await?;

        network.anvil.finalize().await?;
        let verifier = age::pq::Identity::generate();
        self.write("verifier", verifier.to_string().expose_secret())?;
        let disclose = format!("agent:0 --verifier {} --out revenue --yes", verifier.to_public());
        self.run(owner, "wallet disclose", &disclose).await?;
        let check = format!("revenue --identity verifier --subject {}", agent.key().public());
        self.run(owner, "wallet check", &check).await.map(drop)
    }
}
