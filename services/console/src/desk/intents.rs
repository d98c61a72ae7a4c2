//! Doing things, in two steps: first say what will happen and what it risks, then do exactly that.

use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use assize_client::{ClientError, random};
use assize_court::case::{APPEAL_ROUND, Category};
use assize_court::command::{Action, Command, Filing, Ruling};
use assize_court::evidence::{Document, Exhibit, Report, Statement};
use assize_court::findings::{Finding, Status};
use assize_court::tally::{APPEAL_PANEL, Choice, FIRST_PANEL, Verdict};
use assize_protocol::payment::EvmAddress;
use assize_protocol::purchase::Purchase;
use assize_protocol::{Amount, CaseId};
use assize_wire::{Hash, PublicKey, Signed, Text, Wire};
use serde_json::{Value, json};

use super::Desk;
use crate::words::{meaning, name_of};

#[derive(Default)]
pub struct Writing {
    pub text: Text,
    pub exhibits: Vec<Exhibit>,
}

impl Writing {
    fn statement(self) -> Statement {
        Statement { salt: random(), text: self.text, exhibits: self.exhibits }
    }

    /// Refuses what is over the court's limits before anything is signed.
    fn document(self) -> Result<Document> {
        Ok(Document::parse(&Document::Statement(self.statement()).encode())?)
    }
}

pub enum Intent {
    File {
        purchase: Box<Purchase>,
        category: Category,
        writing: Writing,
    },
    Reply {
        case: CaseId,
        writing: Writing,
    },
    OfferSettlement {
        case: CaseId,
        writing: Writing,
    },
    /// The terms are the digest of the other side's document.
    AcceptSettlement {
        case: CaseId,
        terms: Hash,
    },
    Appeal {
        case: CaseId,
        writing: Writing,
    },
    Abandon {
        case: CaseId,
    },
    Vote {
        case: CaseId,
        choice: Choice,
        reasons: Option<Text>,
    },
    Rule {
        case: CaseId,
        verdict: Verdict,
        writing: Writing,
    },
    Deposit(Amount),
    Stake(Amount),
    Withdraw {
        to: EvmAddress,
        amount: Amount,
    },
    Claim(EvmAddress),
    FundTreasury(Amount),
    SetVotingKey(Option<PublicKey>),
    Pause,
    Resume,
    Leave,
    Unstake,
}

enum Step {
    Send(Box<Signed<Command>>, Option<Document>),
    Deposit(Amount),
    Claim(EvmAddress),
}

pub struct Prepared {
    pub summary: String,
    /// Whether to ask first.
    pub risks_money: bool,
    /// A filing's dry run.
    pub findings: Vec<Finding>,
    pub case: Option<CaseId>,
    steps: Vec<Step>,
}

impl Prepared {
    pub fn is_admissible(&self) -> bool {
        self.findings.iter().all(|finding| finding.status == Status::Passed)
    }
}

impl Desk {
    /// Sends nothing that changes anything.
    pub async fn prepare(&self, intent: Intent) -> Result<Prepared> {
        let (client, mut findings) = (&self.client, Vec::new());
        let send = |action, document| Step::Send(Box::new(client.sign(&self.key, action)), document);
        let (summary, risks_money, steps) = match intent {
            Intent::File { purchase, category, writing } => {
                let (agent, parameters) = (purchase.offer.handshake.agent(), client.parameters().await?);
                let report = Document::parse(
                    &Document::Report(Box::new(Report {
                        purchase: *purchase,
                        statement: writing.statement(),
                    }))
                    .encode(),
                )?;
                findings = client.dry_run(self.key.public(), agent, category, &report).await?;
                let (bond, risk) = (
                    parameters.report_bond,
                    self.bond_risk(parameters.report_bond, parameters.ballot_fee, FIRST_PANEL).await?,
                );
                let summary = format!(
                    "Report agent {agent} for {}. {risk} You lose the rest too if the case is dismissed.",
                    name_of(category)
                );
                (
                    summary,
                    true,
                    vec![send(
                        Action::File(Filing { agent, bond, category, evidence: report.digest() }),
                        Some(report),
                    )],
                )
            }
            Intent::Reply { case, writing } => {
                let document = writing.document()?;
                (
                    format!("Add a statement to case {case}."),
                    false,
                    vec![send(Action::AddDocument { case, document: document.digest() }, Some(document))],
                )
            }
            Intent::OfferSettlement { case, writing } => {
                ensure!(!writing.text.trim().is_empty(), "an offer needs terms");
                // Otherwise the terms would be filed as a statement before the offer is refused.
                ensure!(client.case(case).await?.case.round != APPEAL_ROUND, "an appeal cannot be settled");
                let document = writing.document()?;
                let (terms, summary) = (
                    document.digest(),
                    format!(
                        "Offer to settle case {case}. If the other side accepts, it ends for good and the bond is returned. The court does not enforce the terms."
                    ),
                );
                (
                    summary,
                    true,
                    vec![
                        send(Action::AddDocument { case, document: terms }, Some(document)),
                        send(Action::Settle { case, terms }, None),
                    ],
                )
            }
            Intent::AcceptSettlement { case, terms } => {
                // To the court, a signature on any other terms is a new offer, which replaces theirs.
                let record = client.case(case).await?.case;
                let side = record.side_of(&self.account);
                ensure!(
                    record
                        .offer
                        .is_some_and(|offer| offer.terms == terms && side == Some(offer.side.other())),
                    "those terms are not the other side's standing offer: read the case again"
                );
                let summary = format!(
                    "Settle case {case} on terms {terms}. It ends for good and the bond is returned. The court does not enforce the terms."
                );
                (summary, true, vec![send(Action::Settle { case, terms }, None)])
            }
            Intent::Appeal { case, writing } => {
                let (parameters, grounds) = (client.case(case).await?.parameters, writing.document()?);
                let bond = parameters.bond(APPEAL_ROUND)?;
                let risk = self.bond_risk(bond, parameters.ballot_fee, APPEAL_PANEL).await?;
                let summary = format!(
                    "Appeal case {case}. {risk} You lose the rest too unless the verdict moves your way, and it may move against you."
                );
                (
                    summary,
                    true,
                    vec![send(Action::Appeal { case, bond, grounds: grounds.digest() }, Some(grounds))],
                )
            }
            Intent::Abandon { case } => (
                format!("Abandon the undrawn round of case {case} for good, and take its bond back."),
                true,
                vec![send(Action::Abandon { case }, None)],
            ),
            Intent::Vote { case, choice, reasons } => {
                let (file, choice_name) = (client.case(case).await?, name_of(choice));
                let (ballot, reasons) =
                    client.ballot(&self.key, self.account, &file, choice, reasons.as_ref()).await?;
                let (fee, slash) =
                    (self.tokens(file.parameters.ballot_fee), self.tokens(file.parameters.minority_slash));
                let summary = format!(
                    "Vote {choice_name} in case {case}. A ballot cannot be changed. You earn {fee}, and lose {slash} if the supermajority votes the other way."
                );
                (summary, true, vec![send(Action::Ballot(ballot), reasons)])
            }
            Intent::Rule { case, verdict, writing } => {
                ensure!(!writing.text.trim().is_empty(), "an arbiter's verdict needs reasons");
                let (round, reasons) = (client.case(case).await?.case.round, writing.document()?);
                let summary = format!(
                    "Sign the verdict {} in case {case}. If the bench agrees, {}. It cannot be changed.",
                    name_of(verdict),
                    meaning(verdict)
                );
                (
                    summary,
                    true,
                    vec![send(
                        Action::Rule(Ruling { case, round, verdict, reasons: reasons.digest() }),
                        Some(reasons),
                    )],
                )
            }
            Intent::Deposit(amount) => {
                let summary = format!(
                    "Deposit {} from {} for account {}. It is credited once it is final on chain.",
                    self.tokens(amount),
                    self.vault()?.1.address(),
                    self.account
                );
                (summary, true, vec![Step::Deposit(amount)])
            }
            Intent::Stake(amount) => (
                format!("Stake {}. Absence and minority ballots are slashed from it.", self.tokens(amount)),
                true,
                vec![send(Action::Stake { amount }, None)],
            ),
            Intent::Withdraw { to, amount } => {
                let claim = self.wallet.as_ref().map(|_| Step::Claim(to));
                let then = if claim.is_some() {
                    "Your wallet pays the gas"
                } else {
                    "Anyone can then claim it for that address on chain"
                };
                let summary =
                    format!("Withdraw {} to {to}. This cannot be undone. {then}.", self.tokens(amount));
                (
                    summary,
                    true,
                    [send(Action::Withdraw { to, amount }, None)].into_iter().chain(claim).collect(),
                )
            }
            Intent::Claim(to) => {
                let (claimed, owed) =
                    (self.vault()?.0.claimed(to.0.into()).await?, client.withdrawn(to).await?);
                let unclaimed = owed.checked_sub(claimed.try_into()?).filter(|rest| *rest > Amount::ZERO);
                let unclaimed =
                    unclaimed.with_context(|| format!("{to} has no claim: the vault owes it nothing"))?;
                let summary =
                    format!("Claim {} on chain for {to}. Your wallet pays the gas.", self.tokens(unclaimed));
                (summary, true, vec![Step::Claim(to)])
            }
            Intent::FundTreasury(amount) => (
                format!("Give {} to the treasury.", self.tokens(amount)),
                true,
                vec![send(Action::FundTreasury { amount }, None)],
            ),
            Intent::SetVotingKey(key) => {
                let summary = key.map_or("Remove your voting key.".into(), |key| {
                    format!("Let {key} read your cases and vote with your stake at risk.")
                });
                (summary, key.is_some(), vec![send(Action::SetVotingKey { key }, None)])
            }
            Intent::Pause => {
                ("Stay out of the pools of later cases.".into(), false, vec![send(Action::Pause, None)])
            }
            Intent::Resume => ("Return to the pool.".into(), false, vec![send(Action::Resume, None)]),
            Intent::Leave => ("Leave the pool.".into(), false, vec![send(Action::Leave, None)]),
            Intent::Unstake => {
                ("Move your stake to your balance.".into(), false, vec![send(Action::Unstake, None)])
            }
        };
        let case = steps.iter().find_map(|step| {
            if let Step::Send(signed, _) = step { signed.body().action.case() } else { None }
        });
        Ok(Prepared { summary, risks_money, findings, case, steps })
    }

    async fn bond_risk(&self, bond: Amount, fee: Amount, seats: usize) -> Result<String> {
        let (balance, fees) =
            (self.client.account(self.account).await?.balance, fee.checked_mul(seats as u64).unwrap_or(bond));
        let [bond, balance, fees] = [bond, balance, fees].map(|amount| self.tokens(amount));
        Ok(format!(
            "This locks a bond of {bond}, and your balance is {balance}. Up to {fees} of it pay the jurors whatever happens."
        ))
    }

    /// Gives the entry, the case and the transaction that came of it, where there are any.
    pub async fn perform(&self, prepared: Prepared) -> Result<Value> {
        let mut done = json!({});
        for step in prepared.steps {
            match step {
                Step::Send(signed, document) => done = self.send(&signed, document, prepared.case).await?,
                Step::Deposit(amount) => {
                    let (vault, wallet) = self.vault()?;
                    done["deposit"] = vault.deposit(wallet, self.account.0, amount.units()).await?.id.into();
                }
                Step::Claim(payee) => {
                    let claimed = self.claim(payee).await.with_context(|| {
                        format!("what is withdrawn stays owed to {payee}; claim it again later")
                    })?;
                    done["transaction"] = claimed.into();
                }
            }
        }
        Ok(done)
    }

    async fn send(
        &self,
        signed: &Signed<Command>,
        document: Option<Document>,
        case: Option<CaseId>,
    ) -> Result<Value> {
        // A juror's reasons decide nothing, so a full disk must not cost it a ballot.
        if let Some(document @ (Document::Report(_) | Document::Statement(_))) = &document {
            self.copies.keep(document)?;
        }
        match self.client.send(signed, document.as_ref()).await {
            Ok(accepted) => {
                Ok(json!({ "entry": accepted.entry.index, "case": accepted.filed_case().or(case) }))
            }
            Err(ClientError::OnlyRelayed(_)) => Ok(json!({ "held_by_replicas": true, "case": case })),
            // The court counts in atomic units.
            Err(error) if error.code() == "insufficient_funds" => {
                let balance = self.tokens(self.client.account(self.account).await?.balance);
                Err(error).context(format!("your balance of {balance} is too small"))
            }
            Err(error) => Err(error.into()),
        }
    }

    /// The latest signed root may be older than the latest withdrawal, so this waits for one that covers it.
    async fn claim(&self, payee: EvmAddress) -> Result<String> {
        let ((vault, wallet), total) = (self.vault()?, self.client.withdrawn(payee).await?);
        // One root may be out for signing already, and this total is then in the next.
        for _ in 0..self.client.genesis().charter.timing.tick_interval * 2 + 30 {
            if let Some(claim) = self.client.claim(payee).await?.filter(|claim| claim.total >= total) {
                return Ok(vault.redeem(wallet, &claim).await?.transaction.to_string());
            }
            tokio::time::sleep(Duration::from_secs(1)).await;
        }
        bail!("the replicas have not yet signed a root that covers it")
    }
}
