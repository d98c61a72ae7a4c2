//! The queries and mutations, as the Rust client sends them.

use anyhow::{Context, Result, ensure};
use assize_client::{Accepted, random};
use assize_court::case::{Category, Phase};
use assize_court::command::{Action, Opening, Ruling, command_id};
use assize_court::evidence::Document;
use assize_court::tally::{Choice, Verdict};
use assize_devnet::eventually;
use assize_protocol::payment::EvmAddress;
use assize_protocol::{Amount, CaseId};
use assize_wire::{Hash, Keypair, Signed, Wire};
use serde_json::json;

use crate::{Bench, REVIEW_WINDOW, SAMPLES};

const ONE: Amount = Amount::new(1);
pub const PAYEE: EvmAddress = EvmAddress([7; 20]);

impl Bench {
    /// Times one request to the court, up to its verified receipt.
    pub async fn mutate(
        &self,
        name: &str,
        key: &Keypair,
        action: Action,
        document: Option<&Document>,
    ) -> Result<Accepted> {
        let client = &self.scene.network.client;
        self.time(&format!("mutation {name}"), client.submit(&client.sign(key, action), document)).await
    }

    async fn file(&self) -> Result<(CaseId, Document)> {
        let (filing, report) = self.report().await?;
        let accepted = self.mutate("fileReport", &self.scene.buyer.key, filing, Some(&report)).await?;
        Ok((accepted.filed_case().context("no case")?, report))
    }

    pub async fn api(&self, before_arbiters: CaseId) -> Result<()> {
        let last = self.accounts().await?;
        let (case, report) = self.file().await?;
        self.queries(case, &report, &last).await?;
        self.hearing(case).await?;
        self.replies().await?;
        for arbiter in self.seats(before_arbiters).await? {
            let reasons = Document::Statement(self.statement());
            let ruling = Ruling {
                case: before_arbiters,
                round: 0,
                verdict: Verdict::Dismissed,
                reasons: reasons.digest(),
            };
            self.mutate("rule", &arbiter.key, Action::Rule(ruling), Some(&reasons)).await?;
        }
        Ok(())
    }

    async fn accounts(&self) -> Result<Accepted> {
        let (network, buyer) = (&self.scene.network, &self.scene.buyer.key);
        let (member, amount) = (network.cast.person("newcomer", 0), ONE);
        for decision in network.admissions(self.scene.members.len(), std::slice::from_ref(&member)) {
            self.mutate("submit", buyer, network.approved(decision), None).await?;
        }
        network.deposit(member.public(), amount).await?;
        for _ in 0..SAMPLES {
            for (name, action) in [
                ("stake", Action::Stake { amount }),
                ("setVotingKey", Action::SetVotingKey { key: Some(buyer.public()) }),
                ("pause", Action::Pause),
                ("leave", Action::Leave),
                ("unstake", Action::Unstake),
                ("resume", Action::Resume),
            ] {
                self.mutate(name, &member.key, action, None).await?;
            }
            self.mutate("withdraw", buyer, Action::Withdraw { to: PAYEE, amount }, None).await?;
        }
        self.mutate("fundTreasury", buyer, Action::FundTreasury { amount }, None).await
    }

    async fn queries(&self, case: CaseId, report: &Document, last: &Accepted) -> Result<()> {
        let (client, buyer, agent) =
            (&self.scene.network.client, &self.scene.buyer, self.scene.agent().public());
        let (juror, index) = (self.scene.members[0].public(), last.entry.index);
        let command = command_id(&Signed::decode(&last.entry.command)?);
        let cases = "nodes { id phase verdict rounds { seats { key choice } } }";
        let overlay = client.overlay().await?.context("no overlay")?;
        let held = format!(
            "{{ snapshot: \"{}\", changes: {} }}",
            overlay.body().snapshot,
            overlay.body().feed.changes
        );
        let queries = [
            ("network", "network { logSize parameters { canonical } arbiters replicas { lastTick } }".into()),
            ("case", format!("case(id: {case}) {{ canonical rounds {{ canonical }} }}")),
            ("cases", format!("cases {{ {cases} }}")),
            ("agent", format!("agent(key: \"{agent}\") {{ standing cases {{ {cases} }} }}")),
            ("member", format!("member(key: \"{juror}\") {{ canonical }}")),
            ("members", "members { nodes { key status } }".into()),
            (
                "account",
                format!("account(key: \"{}\") {{ balance openCases {{ {cases} }} }}", buyer.public()),
            ),
            ("treasury", "treasury".into()),
            ("ledger", "ledger { nodes { account amount } }".into()),
            ("claim", format!("claim(payee: \"{PAYEE}\") {{ canonical }}")),
            ("withdrawn", format!("withdrawn(payee: \"{PAYEE}\")")),
            ("inbox", format!("inbox(key: \"{juror}\") {{ nodes {{ kind case }} }}")),
            ("standings", "standings { nodes { agent standing } }".into()),
            ("entries", format!("entries(after: \"{}\") {{ nodes {{ events }} }}", index / 2)),
            ("receipt", format!("receipt(command: \"{command}\") {{ canonical }}")),
            ("inclusion", format!("inclusion(index: {}, size: {index}) {{ canonical }}", index / 3)),
            ("consistency", format!("consistency(old: {}, new: {index}) {{ canonical }}", index / 3)),
            ("overlay", "overlay { canonical }".into()),
            ("registry", format!("registry(held: {held})")),
            ("registry, from nothing", "registry".into()),
        ];
        for _ in 0..SAMPLES {
            for (name, query) in &queries {
                let query = format!("{{ {query} }}");
                self.time(&format!("query {name}"), client.graphql().request(&query, json!({}), None))
                    .await?;
            }
            self.time("query evidence", client.evidence(&buyer.key, case)).await?;
            self.time("query dryRun", client.dry_run(buyer.public(), agent, Category::Misdelivery, report))
                .await?;
            self.time("mutation uploadDocument", client.upload(case, report)).await?;
            self.time("mutation showCosigned", client.show_cosigned(&overlay)).await?;
            // Otherwise the large ones would use up this client's allowance, and the figures would show the wait.
            tokio::time::sleep(std::time::Duration::from_secs(4)).await;
        }
        Ok(())
    }

    async fn hearing(&self, case: CaseId) -> Result<()> {
        let (network, client) = (&self.scene.network, &self.scene.network.client);
        let (jurors, choice) = (self.seats(case).await?, Choice::NoHarm);
        let file = client.case(case).await?;
        for juror in &jurors {
            let (mut ballot, _) = client.ballot(&juror.key, juror.public(), &file, choice, None).await?;
            // With shares that they can use, the replicas would open it first.
            ballot.shares.rotate_left(1);
            self.mutate("castBallot", &juror.key, Action::Ballot(ballot), None).await?;
        }
        for juror in &jurors {
            let salt = self.scene.seat_id(case, &juror.key).salt(&juror.key);
            let opening = Opening { case, round: 0, juror: juror.public(), choice, salt };
            self.mutate("openBallot", &juror.key, Action::Open(opening), None).await?;
        }
        ensure!(network.reach(case, 0, Phase::AppealWindow).await?.case.verdict == Some(Verdict::Dismissed));
        let grounds = Document::Statement(self.statement());
        let appeal = Action::Appeal { case, bond: file.parameters.bond(1)?, grounds: grounds.digest() };
        self.mutate("appeal", &self.scene.buyer.key, appeal, Some(&grounds)).await.map(drop)
    }

    async fn replies(&self) -> Result<()> {
        let (network, buyer, agent) = (&self.scene.network, &self.scene.buyer, self.scene.agent());
        self.set_windows(86_400, 86_400).await?;
        let ((case, _), reply, terms) =
            (self.file().await?, Document::Statement(self.statement()), Hash(random()));
        self.mutate(
            "addDocument",
            &agent,
            Action::AddDocument { case, document: reply.digest() },
            Some(&reply),
        )
        .await?;
        for party in [&agent, &buyer.key] {
            self.mutate("settle", party, Action::Settle { case, terms }, None).await?;
        }

        let purchase = network.purchase(buyer, &network.cast.agent(0), None).await?;
        let file = async || network.file(buyer, &purchase, Category::NonDelivery).await.map(Some);
        let case = eventually("the quoted deadline", file).await?;
        let refund = self.scene.refund(&purchase, purchase.offer.quote.body().price).await?;
        let document = Document::Refund { salt: random(), refund };
        let claim = Action::ClaimRefund { case, document: document.digest() };
        let claim =
            async || self.mutate("claimRefund", &agent, claim.clone(), Some(&document)).await.map(Some);
        eventually("the refund to be final", claim).await?;
        self.set_windows(1, REVIEW_WINDOW).await
    }

    /// Last, since a round stays undrawn only without a chain.
    pub async fn abandonments(&mut self) -> Result<()> {
        self.set_windows(20, 6).await?;
        let cases = [self.file().await?.0, self.file().await?.0];
        self.scene.network.anvil.process().kill()?;
        let abandon = async || {
            self.mutate("abandon", &self.scene.buyer.key, Action::Abandon { case: cases[0] }, None)
                .await
                .map(Some)
        };
        eventually("a review period", abandon).await?;
        let abandon = async || {
            self.run(&self.scene.buyer, "case abandon", &format!("{} --yes", cases[1])).await.map(Some)
        };
        eventually("a review period", abandon).await.map(drop)
    }
}
