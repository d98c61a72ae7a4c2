//! Commands to the court that a retry must not make twice.

use assize_client::Accepted;
use assize_court::command::{Action, Command};
use assize_court::evidence::Document;
use assize_wire::{Hash, Signed, Wire};

use crate::store::Step;
use crate::{Agent, Error, Result};

#[derive(Wire)]
struct Submission {
    command: Signed<Command>,
    document: Document,
}

const SUBMITTED: Step<Submission> = Step::named("submitted");

impl Agent {
    /// The first command for `subject` is the one that is sent, and the court answers a repeat with its
    /// first receipt. One that the court refuses is forgotten, so that it can be made afresh.
    pub(crate) async fn submit_once(
        &self,
        subject: Hash,
        action: Action,
        document: Document,
    ) -> Result<Accepted> {
        Document::parse(&document.encode()).map_err(|refusal| Error::refused(refusal.code(), &refusal))?;
        let fresh = Submission { command: self.client.sign(&self.key, action), document };
        let Submission { command, document } = SUBMITTED.settle(&self.pool, subject, fresh).await?;
        let sent = self.client.send(&command, Some(&document)).await.map_err(Error::from);
        if sent.as_ref().is_err_and(|error| !error.is_transient()) {
            SUBMITTED.withdraw(&self.pool, subject).await?;
        }
        sent
    }
}
