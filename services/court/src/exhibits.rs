//! The court's findings on an exhibit. They follow from the documents, so they are made when read.

use std::sync::Arc;

use assize_court::evidence::Exhibit;
use assize_court::findings::Finding;
use assize_exhibits::record::{PAYER, needs_chain};
use assize_protocol::purchase::Purchase;

use crate::Court;
use crate::admission::confirmation;

impl Court {
    pub async fn examine_exhibit(&self, exhibit: &Exhibit, reported: Arc<Purchase>) -> Vec<Finding> {
        let mut on_chain = None;
        if let Some(record) = needs_chain(exhibit, &reported) {
            let proved = Finding::noted(PAYER, "the chain shows that the payer made this request's proof");
            on_chain = Some(confirmation(PAYER, self.verify_payment(&record).await).err().unwrap_or(proved));
        }
        // A pack of megabytes takes long enough to hold up other requests.
        let exhibit = exhibit.clone();
        let examining =
            tokio::task::spawn_blocking(move || assize_exhibits::examine(&exhibit, &reported, on_chain));
        examining
            .await
            .unwrap_or_else(|_| vec![Finding::unknown("exhibit", "not_examined", "the check did not finish")])
    }
}
