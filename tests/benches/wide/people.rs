//! The commands and the console's pages. A command that signs also waits for the replicas' next tick.

use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;

use anyhow::{Context, Result, ensure};
use assize_court::case::Phase;
use assize_devnet::{Person, eventually};
use assize_protocol::CaseId;
use assize_wire::Wire;
use serde_json::Value;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::Command;

use crate::api::PAYEE;
use crate::{Bench, PROGRAM, SAMPLES};

impl Bench {
    pub fn command(&self, who: &Person, line: &str) -> Result<Command> {
        let (network, mut command) = (&self.scene.network, Command::new(PROGRAM));
        command.args(line.split_whitespace()).current_dir(network.folder()).kill_on_drop(true);
        command
            .env("ASSIZE_COURT", &network.court_url)
            .env("ASSIZE_NETWORK", network.client.network().to_string());
        command
            .env("ASSIZE_KEY", network.key_file(&who.public().to_string(), who)?)
            .env("ASSIZE_RAILS", "own.toml")
            .env("HOME", network.folder());
        Ok(command)
    }

    /// Gives what it printed.
    pub async fn run(&self, who: &Person, name: &str, arguments: &str) -> Result<Vec<u8>> {
        let mut command = self.command(who, &format!("{name} {arguments}"))?;
        let running = async {
            let output = command.output().await?;
            ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
            Ok(output.stdout)
        };
        self.time(&format!("assize {name}"), running).await
    }

    /// The first line of a command that goes on running, and its process.
    pub async fn start(
        &self,
        who: &Person,
        name: &str,
        arguments: &str,
    ) -> Result<(String, tokio::process::Child)> {
        let mut command = self.command(who, &format!("{name} {arguments}"))?;
        let starting = async {
            let mut child = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
            let mut printed = BufReader::new(child.stdout.as_mut().context("no output")?).lines();
            anyhow::Ok((printed.next_line().await?.context("it printed nothing")?, child))
        };
        self.time(&format!("assize {name}, first line"), starting).await
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> Result<()> {
        Ok(std::fs::write(self.scene.network.folder().join(name), content)?)
    }

    async fn file_by_command(&self) -> Result<CaseId> {
        self.write("purchase", self.scene.misdelivery().await?.encode())?;
        let arguments = "purchase --category misdelivery --text wrong --exhibit exhibit --yes --json";
        let filed: Value =
            serde_json::from_slice(&self.run(&self.scene.buyer, "case file", arguments).await?)?;
        filed["case"].as_u64().context("no case")
    }

    pub async fn people(&self, before_arbiters: CaseId) -> Result<()> {
        let (network, buyer) = (&self.scene.network, &self.scene.buyer);
        self.write("exhibit", &*self.exhibit)?;

        let case = self.file_by_command().await?;
        let jurors = self.seats(case).await?;
        self.pages(case).await?;
        self.readings(case).await?;
        self.run(buyer, "case upload", &case.to_string()).await?;
        self.vote_by_program(&jurors[0], case).await?;
        for juror in &jurors[1..] {
            self.run(juror, "case vote", &format!("{case} no-harm --text fine --yes")).await?;
        }
        network.reach(case, 0, Phase::AppealWindow).await?;
        self.write("certificate", self.run(buyer, "certificate export", &case.to_string()).await?)?;
        self.run(buyer, "certificate verify", "certificate").await?;
        self.run(buyer, "case appeal", &format!("{case} --text unfair --exhibit exhibit --yes")).await?;
        let arbiter = &self.seats(before_arbiters).await?[0];
        self.run(arbiter, "case rule", &format!("{before_arbiters} dismissed --text fine --yes")).await?;

        self.set_windows(86_400, 86_400).await?;
        let (case, operator) = (self.file_by_command().await?, network.cast.operator());
        self.run(&operator, "case reply", &format!("{case} --agent 0 --text fine --exhibit exhibit --yes"))
            .await?;
        self.run(&operator, "case offer", &format!("{case} --agent 0 --text refund --yes")).await?;
        let terms = network.client.case(case).await?.case.offer.context("no offer")?.terms;
        self.run(buyer, "case accept", &format!("{case} {terms} --yes")).await?;
        self.accounts_by_command().await?;

        self.run(buyer, "log export", "log").await?;
        self.run(buyer, "audit", "log").await.map(drop)
    }

    /// Until its first vote, which may be in another of its cases.
    async fn vote_by_program(&self, juror: &Person, case: CaseId) -> Result<()> {
        let network = &self.scene.network;
        self.write("decide", "#!/bin/sh\ncat >/dev/null\necho '{\"choice\": \"no_harm\"}'\n")?;
        std::fs::set_permissions(network.folder().join("decide"), PermissionsExt::from_mode(0o700))?;
        let (line, _running) = self.start(juror, "juror run", "--decide ./decide --yes").await?;
        ensure!(serde_json::from_str::<Value>(&line)?["voted"] == true, "{line}");
        let has_voted = async || {
            let file = network.client.case(case).await?;
            Ok(file.current_round().seats.iter().find_map(|seat| seat.vote).map(drop))
        };
        eventually("the program's vote", has_voted).await
    }

    async fn accounts_by_command(&self) -> Result<()> {
        let (network, member) = (&self.scene.network, self.scene.network.cast.person("newcomer", 0));
        let own = network
            .funded_wallet(&member.seed.funding_wallet(), assize_protocol::Amount::new(1 << 30))
            .await?;
        // `account deposit` does not wait for the credit.
        network.deposit(member.public(), assize_protocol::Amount::new(1 << 30)).await?;
        let withdrawal = format!("1 --to {}", own.address());
        for (name, arguments) in [
            ("deposit", "10"),
            ("stake", "1"),
            ("donate", "1"),
            ("withdraw", &withdrawal),
            ("voting-key", ""),
            ("pause", ""),
            ("resume", ""),
            ("leave", ""),
            ("unstake", ""),
        ] {
            self.run(&member, &format!("account {name}"), &format!("{arguments} --yes")).await?;
        }
        self.run(&member, "account claim", &format!("{PAYEE} --yes")).await.map(drop)
    }

    async fn readings(&self, case: CaseId) -> Result<()> {
        let (buyer, veteran) = (&self.scene.buyer, &self.scene.members[0]);
        let (case, agent) = (case.to_string(), self.scene.agent().public().to_string());
        for sample in 0..SAMPLES {
            self.run(buyer, "account show", "").await?;
            for (name, arguments) in [
                ("case read", &*case),
                ("docket", ""),
                ("docket --case", &case),
                ("docket --agent", &agent),
                ("docket --health", ""),
                ("registry search", "translate"),
                ("registry audit", ""),
                ("wallet show", ""),
                ("doctor --config", "court.toml"),
            ] {
                self.run(buyer, name, arguments).await?;
            }
            self.start(buyer, "inbox watch", &format!("{} --state cursor-{sample}", veteran.public()))
                .await?;
        }
        self.run(buyer, "follow --once", "").await.map(drop)
    }

    pub async fn page(&self, http: &reqwest::Client, name: &str, url: &str) -> Result<()> {
        let loading = async { http.get(url).send().await?.error_for_status()?.bytes().await };
        self.time(&format!("page {name}"), loading).await.map(drop)
    }

    async fn pages(&self, case: CaseId) -> Result<()> {
        let (network, http) = (&self.scene.network, reqwest::Client::new());
        let (party, _party) = self.start(&self.scene.buyer, "console", "").await?;
        let (veteran, _veteran) = self.start(&self.scene.members[0], "console", "").await?;
        let (docket, report) =
            (format!("{}/docket/", network.court_url), network.client.case(case).await?.case.documents[0]);
        let pages = [
            ("desk, a juror's", veteran),
            ("desk, a party's", party.clone()),
            ("case", format!("{party}case/{case}")),
            ("exhibit", format!("{party}case/{case}/file/{}/0", report.digest)),
            ("public docket", docket.clone()),
            ("public case", format!("{docket}case/{case}")),
            ("public agent", format!("{docket}agent/{}", self.scene.agent().public())),
            ("public network", format!("{docket}network")),
        ];
        for _ in 0..SAMPLES {
            for (name, url) in &pages {
                self.page(&http, name, url).await?;
            }
        }
        Ok(())
    }
}
