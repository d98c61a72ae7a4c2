//! From a purchase id to a dry run or a report.

use assize_court::case::Category;
use assize_court::command::{Action, Filing};
use assize_court::evidence::{Document, Report, Statement};
use assize_court::findings::Finding;
use assize_protocol::{Amount, CaseId};
use assize_wire::{Hash, PublicKey, Wire};

use crate::store::subject_of;
use crate::{Agent, Error, Result};

impl Agent {
    async fn report_on(&self, id: Hash, statement: Statement) -> Result<(PublicKey, Document)> {
        let unpaid =
            || Error::refused("not_paid", "a purchase can be reported only once its payment is confirmed");
        let purchase = self.bought(id).await?.evidence().ok_or_else(unpaid)?;
        Ok((purchase.offer.handshake.agent(), Document::Report(Box::new(Report { purchase, statement }))))
    }

    /// The court's findings, and the bond that filing would lock.
    pub(crate) async fn dry_run(
        &self,
        id: Hash,
        category: Category,
        statement: Statement,
    ) -> Result<(Vec<Finding>, Amount)> {
        let (seller, report) = self.report_on(id, statement).await?;
        let findings = self.client.dry_run(self.key.public(), seller, category, &report).await?;
        Ok((findings, self.client.parameters().await?.report_bond))
    }

    /// The same words about the same purchase give the same case.
    pub(crate) async fn report(&self, id: Hash, category: Category, statement: Statement) -> Result<CaseId> {
        let subject = subject_of(
            &[id.encode(), category.encode(), statement.text.encode(), statement.exhibits.encode()].concat(),
        );
        let (agent, report) = self.report_on(id, statement).await?;
        let filing = Filing {
            agent,
            bond: self.client.parameters().await?.report_bond,
            category,
            evidence: report.digest(),
        };
        let accepted = self.submit_once(subject, Action::File(filing), report).await?;
        accepted
            .filed_case()
            .ok_or_else(|| Error::refused("untrustworthy", "the court's receipt opens no case"))
    }
}
