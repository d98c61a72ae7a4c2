//! A seller before the court: answering a report, and ending a case by a refund.

use std::sync::Arc;

use assize_client::{Failure, random};
use assize_court::case::{Case, Ending, FIRST_ROUND, Phase};
use assize_court::command::Action;
use assize_court::evidence::{Document, Exhibit, Refund, Statement};
use assize_exhibits::{record, trace};
use assize_protocol::CaseId;
use assize_protocol::purchase::Purchase;
use assize_wire::{Bytes, Wire};

use super::{SOLD, Sale, sale_id};
use crate::jobs::Job;
use crate::store::subject_of;
use crate::{Agent, Error, Result};

fn takes_refund(case: &Case) -> bool {
    case.refundable && (case.round, case.phase) == (FIRST_ROUND, Phase::Reply)
}

impl Agent {
    pub(crate) async fn accusation(&self, id: CaseId) -> Result<Case> {
        let case = self.client.case(id).await?.case;
        if case.agent == self.key.public() {
            Ok(case)
        } else {
            Err(Error::unknown("case against this agent"))
        }
    }

    pub(crate) async fn reported(&self, case: &Case) -> Result<(Purchase, Statement)> {
        let evidence = self.client.evidence(&self.key, case.id).await?;
        match case.documents.first().and_then(|filed| evidence.get(&filed.digest)) {
            Some(Document::Report(report)) => Ok((report.purchase.clone(), report.statement.clone())),
            _ => Err(Error::later("report_missing", "the court does not hold the report")),
        }
    }

    /// Files the statement, with this agent's own record of the payment and its gate's decision if it
    /// has them. The same words in the same round are filed once.
    pub(crate) async fn answer(&self, id: CaseId, mut statement: Statement) -> Result<()> {
        let case = self.accusation(id).await?;
        let subject = subject_of(
            &[id.encode(), case.round.encode(), statement.text.encode(), statement.exhibits.encode()]
                .concat(),
        );
        let sale = sale_id(&self.reported(&case).await?.0);
        if SOLD.get(&self.pool, sale).await?.is_some() {
            let sold = self.sold(sale).await?;
            let exhibit = |name: &str, media_type: &str, content| Exhibit {
                name: name.into(),
                media_type: media_type.into(),
                content,
            };
            statement.exhibits.push(exhibit("record", record::MEDIA_TYPE, Bytes::of(&sold.evidence())));
            statement.exhibits.extend(
                sold.sale
                    .admission
                    .map(|admitted| exhibit("trace.json", trace::MEDIA_TYPE, admitted.exhibit)),
            );
        }
        let document = Document::Statement(statement);
        self.submit_once(subject, Action::AddDocument { case: id, document: document.digest() }, document)
            .await
            .map(drop)
    }

    /// Starts the job that refunds the reported payment and claims the refund ending.
    pub(crate) async fn order_claim(self: &Arc<Self>, id: CaseId) -> Result<()> {
        let case = self.accusation(id).await?;
        if case.ending == Some(Ending::Refunded) {
            return Ok(());
        }
        if !takes_refund(&case) {
            let rule =
                "only an unacknowledged non-delivery ends by a refund, and only in the first reply window";
            return Err(Error::refused("not_refundable", rule));
        }
        let (reported, _) = self.reported(&case).await?;
        self.session_of(&reported.offer)?;
        reported.check_request()?;
        let (sale, request) = (sale_id(&reported), reported.request.digest());
        if SOLD.get(&self.pool, sale).await?.is_none() {
            let declined = Some(Failure::new("reported", "the request was reported before it arrived"));
            self.record_sale(&Sale { declined, ..self.confirm_sale(reported).await?.0 }).await?;
            self.start(Job::Serve(sale));
        }
        if self.sold(sale).await?.sale.purchase.request.digest() != request {
            let advice = "the payment was used for another request; answer the report, which shows that one";
            return Err(Error::refused("payment_replay", advice));
        }
        Job::ClaimRefund(id).enqueue(&self.pool).await?;
        self.start(Job::ClaimRefund(id));
        Ok(())
    }

    pub(crate) async fn claim_refund(self: &Arc<Self>, id: CaseId) -> Result<()> {
        let case = self.accusation(id).await?;
        if !takes_refund(&case) {
            return Ok(());
        }
        let sale = sale_id(&self.reported(&case).await?.0);
        let sold = self.sold(sale).await?;
        let purse = self.purses.on(&sold.sale.purchase.offer.quote.body().rail)?;
        let refund = match sold.refund {
            Some(refund) => {
                Refund::Paid { reference: refund.commitment.reference, proof: Some(refund.proof) }
            }
            None if purse.rails.is_blocked(&purse.rail, &sold.sale.refund_to).await? => Refund::Blocked,
            None => {
                self.order_refund(sale).await?;
                let obstacle = self.jobs.obstacle(Job::Refund(sale));
                return Err(obstacle
                    .map_or_else(|| Error::later("refunding", "the refund is on its way"), Into::into));
            }
        };
        let document = Document::Refund { salt: random(), refund };
        let claim = Action::ClaimRefund { case: id, document: document.digest() };
        self.submit_once(subject_of(&Job::ClaimRefund(id).encode()), claim, document).await.map(drop)
    }
}
