//! The two things that only the court can check, since they need private evidence and a chain node:
//! a filing and a refund.

use assize_court::case::{Case, Phase};
use assize_court::command::{Action, Admission, Filing};
use assize_court::evidence::{Document, Refund, Report};
use assize_court::findings::{Accusation, Finding, Findings, Status, examine_messages, examine_times};
use assize_court::state::Halt;
use assize_court::tables::{CASES, GLOBALS, PARAMETERS, SNAPSHOTS};
use assize_court::verified::Verified;
use assize_court::{Refusal, check_admission};
use assize_protocol::CaseId;
use assize_protocol::payment::{PayerProof, PaymentCommitment};
use assize_protocol::purchase::Purchase;
use assize_rails::{Confirmation, Outcome, RefundDue};
use assize_wire::{Bytes, Wire};

use crate::sealing::Sealed;
use crate::{Court, CourtError, Result};

/// A node that cannot answer leaves the check unknown: silence never proves that nothing was paid.
pub(crate) fn confirmation(check: &str, outcome: Outcome) -> Result<Confirmation, Finding> {
    Err(match outcome {
        Outcome::Confirmed(confirmation) => return Ok(confirmation),
        Outcome::Rejected(reason) => Finding::failed(check, &format!("{check}_{}", reason.code()), reason),
        Outcome::Pending(reason) => Finding::unknown(
            check,
            &format!("{check}_{}", reason.code()),
            format_args!("{reason}; try again later"),
        ),
        Outcome::Unavailable(reason) => chain_unavailable(check, reason),
    })
}

fn chain_unavailable(check: &str, reason: impl std::fmt::Display) -> Finding {
    tracing::warn!(%reason, "a chain node gave no answer");
    Finding::unknown(check, "chain_unavailable", "the court's chain node gave no answer; try again")
}

fn inadmissible(finding: Finding) -> CourtError {
    CourtError::Inadmissible(vec![finding])
}

impl Court {
    pub(crate) async fn verify_payment(&self, purchase: &Purchase) -> Outcome {
        let request = purchase.request.body();
        self.rails.verify(&request.payment, &request.payer_proof, &purchase.offer.purchase_digest()).await
    }

    async fn check_payment(&self, purchase: &Purchase) -> Result<Confirmation, Finding> {
        confirmation("payment", self.verify_payment(purchase).await)
    }

    /// Runs every check of a filing that needs no funds.
    pub async fn examine(&self, accusation: Accusation, report: &Report) -> Result<Findings> {
        let (purchase, request) = (&report.purchase, report.purchase.request.body());
        let payment = self.check_payment(purchase).await;
        let mark = self.sealer.mark(&request.payment);
        let read = |view: &_| {
            let globals = GLOBALS.load(view, ())?;
            let snapshot = SNAPSHOTS.get(view, purchase.offer.handshake.challenge.body().epoch)?;
            let unused = match check_admission(view, accusation.reporter, accusation.agent, mark) {
                Ok(_) => Finding::passed("unused"),
                Err(Halt::Refused(refusal)) => Finding::failed("unused", refusal.code(), refusal),
                Err(halt) => return Err(halt),
            };
            Ok((PARAMETERS.load(view, globals.parameters)?.filing_limit, globals.clock, snapshot, unused))
        };
        let (filing_limit, clock, snapshot, unused) = self.store.read(read).await?;

        let mut checks = examine_messages(
            report,
            accusation,
            self.store.network(),
            snapshot.as_ref().map(|header| header.body()),
            &self.genesis.charter.rails,
        );
        if let Some(address) = &request.refund_address {
            let payable = self.rails.is_payable(&request.payment.rail, address).then_some(());
            checks.push(Finding::of(
                "refund_address",
                "bad_refund_address",
                payable.ok_or("nothing can be paid to the request's refund address"),
            ));
        }
        let paid_at = payment.as_ref().ok().map(|confirmation| confirmation.time);
        // Only someone with the payer's proof may learn whether a payment has been reported.
        checks.extend(
            payment.map_or_else(|finding| vec![finding], |_| vec![Finding::passed("payment"), unused]),
        );
        checks.extend(examine_times(report, accusation.category, paid_at, clock, filing_limit));
        Ok(Findings { salt: report.statement.salt, paid_at, checks })
    }

    pub(crate) async fn admit(
        &self,
        command: &Verified,
        filing: &Filing,
        report: &Report,
    ) -> Result<(Admission, Sealed)> {
        let accusation =
            Accusation { reporter: command.signer(), agent: filing.agent, category: filing.category };
        let findings = self.examine(accusation, report).await?;
        let faults: Vec<_> =
            findings.checks.iter().filter(|finding| finding.status != Status::Passed).cloned().collect();
        if !faults.is_empty() {
            return Err(CourtError::Inadmissible(faults));
        }
        let (findings, purchase) = (Document::Findings(findings), &report.purchase);
        let admission = Admission {
            filing: Bytes::of(command.signed()),
            findings: findings.digest(),
            payment_mark: self.sealer.mark(&purchase.request.body().payment),
            acknowledged: purchase.acknowledgement.is_some(),
        };
        let sealed = self.sealer.seal(admission.findings, &findings.encode());
        Ok((admission, sealed))
    }

    pub(crate) async fn confirm_refund(
        &self,
        claim: &Verified,
        id: CaseId,
        refund: &Refund,
    ) -> Result<Action> {
        let case: Case = self.store.read(|view| CASES.get(view, id)).await?.ok_or(Refusal::UnknownCase)?;
        // The rules check these again. Here they keep strangers from probing the evidence.
        match case {
            _ if claim.signer() != case.agent => Err(Refusal::NotAParty),
            Case { refundable: false, .. } => Err(Refusal::NotRefundable),
            Case { round: 0, phase: Phase::Reply, .. } => Ok(()),
            _ => Err(Refusal::TooLate),
        }?;
        let Some(Document::Report(report)) = self.document(id, case.documents[0].digest).await? else {
            return Err(inadmissible(Finding::unknown(
                "refund",
                "report_missing",
                "the court has lost the report; upload it again",
            )));
        };
        let (purchase, request) = (&report.purchase, report.purchase.request.body());
        let paid = self.check_payment(purchase).await.map_err(inadmissible)?;
        let buyer = request.refund_address.clone().or(paid.payer).ok_or(Refusal::NotRefundable)?;

        let refund_mark = match refund {
            Refund::Paid { reference, proof } => {
                let transfer = PaymentCommitment {
                    reference: *reference,
                    recipient: buyer.clone(),
                    ..request.payment.clone()
                };
                let digest = purchase.offer.purchase_digest();
                let due = RefundDue {
                    payment: &request.payment,
                    purchase: &digest,
                    paid_in_block: paid.block,
                    to: &buyer,
                };
                let proof = proof.as_ref().unwrap_or(&PayerProof::EvmAuthorization);
                confirmation("refund", self.rails.verify_refund(&transfer, proof, due).await)
                    .map_err(inadmissible)?;
                Some(self.sealer.mark(&transfer))
            }
            Refund::Blocked => match self.rails.is_blocked(&request.payment.rail, &buyer).await {
                Ok(true) => None,
                Ok(false) => {
                    return Err(inadmissible(Finding::failed(
                        "refund",
                        "refund_not_blocked",
                        "the token accepts transfers to the buyer",
                    )));
                }
                Err(error) => return Err(inadmissible(chain_unavailable("refund", error))),
            },
        };
        Ok(Action::ConfirmRefund { claim: Bytes::of(claim.signed()), refund_mark })
    }
}
