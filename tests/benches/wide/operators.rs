//! The commands of those who found, govern and run a network, and of an agent's operator.

use std::fs::File;

use anyhow::{Context, Result, ensure};
use assize_court::split::SplitViewProof;
use assize_devnet::MINT_FEE;
use assize_protocol::Amount;
use assize_protocol::transparency::{Attestation, SplitView, TransparencyLogEntry};
use assize_wire::{Bytes, Hash};
use serde_json::{Value, json};

use crate::Bench;

impl Bench {
    /// It ends with a handover that puts the first replica out of office.
    pub async fn operators(&self) -> Result<()> {
        let (network, newcomer) = (&self.scene.network, self.scene.network.cast.person("operator", 1));
        self.offline().await?;
        network.funded_wallet(&newcomer.seed.mint_fee_wallet(), MINT_FEE).await?;
        self.run(&newcomer, "agent register", "--capability translate --yes").await?;
        self.run(&network.cast.operator(), "agent revoke", "--agent 1 --yes").await?;
        network.funded_wallet(&network.cast.governors()[0].seed.funding_wallet(), Amount::ZERO).await?;
        self.founding().await?;
        self.handing_over().await
    }

    pub async fn rebuild(&mut self) -> Result<()> {
        self.scene.network.replicas[0].kill()?;
        self.run(&self.scene.buyer, "replica rebuild", "--config replica-0.toml").await?;
        self.scene.network.court.kill()?;
        self.run(&self.scene.buyer, "court rebuild", "--config court.toml").await.map(drop)
    }

    async fn offline(&self) -> Result<()> {
        let who = &self.scene.buyer;
        self.write("passphrase", "a passphrase of several words")?;
        self.write("split", Bytes::of(&self.split_view()).to_string())?;
        for (name, arguments) in [
            ("key new", "--out new.key --passphrase-file passphrase"),
            ("key inspect", "--key new.key --passphrase-file passphrase"),
            ("key backup", "--key new.key --passphrase-file passphrase --words --unencrypted --out words"),
            ("key restore", "words --new-passphrase-file passphrase --out restored.key"),
            ("mint ceremony", "--out minted.key --record record --new-passphrase-file passphrase"),
            ("mint witness", "record --yes"),
            ("mint check", &format!("record --witness {}", who.public())),
            ("registry check-split", "split"),
            ("explain", "--votes 5,1"),
            ("schema", ""),
            ("completions", "bash"),
        ] {
            self.run(who, name, arguments).await?;
        }
        self.write("message", Bytes::of(&self.statement()).to_string())?;
        let (mut decode, message) =
            (self.command(who, "wire decode")?, self.scene.network.folder().join("message"));
        let decoded = self.time("assize wire decode", decode.stdin(File::open(message)?).output()).await?;
        ensure!(decoded.stdout.starts_with(br#"{"value""#), "the message was not decoded");
        Ok(())
    }

    fn split_view(&self) -> SplitViewProof {
        let (client, replica) = (&self.scene.network.client, self.scene.network.cast.replica(0).key);
        let [one, other] = [Hash([1; 32]), Hash([2; 32])].map(|snapshot| {
            Attestation::Replica(replica.sign(TransparencyLogEntry::after(None, client.network(), snapshot)))
        });
        SplitViewProof::new(client.genesis(), &client.lineage(), SplitView { one, other })
    }

    /// Founds a twin of the network, with a new vault.
    async fn founding(&self) -> Result<()> {
        let (network, founder) = (&self.scene.network, &self.scene.network.cast.governors()[0]);
        let (lineage, vault) = (network.client.lineage(), network.client.genesis().charter.vault);
        let keys = async |file: &str, role: &str| {
            let mut inspect =
                self.command(founder, &format!("key inspect --key {file} --role {role} --json"))?;
            anyhow::Ok(serde_json::from_slice::<Value>(&inspect.output().await?.stdout)?[role].take())
        };
        let mut replicas = Vec::new();
        for (number, replica) in lineage.current().replicas.iter().enumerate() {
            replicas.push(keys(&format!("replica-{number}.key"), "replica").await?);
            replicas[number]["url"] = json!(replica.url);
        }
        let people: Vec<_> = network.cast.arbiters().iter().map(|arbiter| arbiter.public()).collect();
        let founders = json!({
            "arbiters": people, "governance": { "keys": people, "threshold": people.len() },
            "court": keys("new.key --passphrase-file passphrase", "court").await?, "replicas": replicas,
            "mint": lineage.current().mint, "vault": { "chain_id": vault.chain_id, "token": network.chain_settings().pinned_token()? },
        });
        self.write("founders.toml", toml::to_string(&founders)?)?;
        self.run(founder, "genesis", "founders.toml --out twin.hex --yes").await.map(drop)
    }

    async fn handing_over(&self) -> Result<()> {
        let (cast, governors) = (&self.scene.network.cast, self.scene.network.cast.governors());
        let sign_as_replicas = async || {
            for number in 1..5 {
                let arguments = format!("handover.json --role replica --key replica-{number}.key --yes");
                self.run(&governors[0], "govern sign", &arguments).await?;
            }
            anyhow::Ok(())
        };
        self.write(
            "draft.toml",
            format!("[hand_over]\nremove_replicas = ['{}']", cast.replica(0).key.public()),
        )?;
        self.run(&governors[0], "govern propose", "draft.toml --out handover.json").await?;
        self.run(&governors[0], "govern show", "handover.json").await?;
        // First for the vault, and then for the log.
        sign_as_replicas().await?;
        sign_as_replicas().await?;
        for governor in &governors[..2] {
            self.run(governor, "govern sign", "handover.json --yes").await?;
        }
        self.run(&governors[0], "govern merge", "handover.json handover.json --out merged.json").await?;
        let submitted = self.run(&governors[0], "govern submit", "merged.json --json").await?;
        let entry = serde_json::from_slice::<Value>(&submitted)?["entry"].as_u64().context("no entry")?;
        self.run(&governors[0], "govern post", &format!("--entry {entry} --yes")).await.map(drop)
    }
}
