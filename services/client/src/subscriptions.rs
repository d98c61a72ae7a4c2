//! Following the court live. Each stream ends after its first error; subscribe again from its cursor.

use assize_protocol::CaseId;
use assize_protocol::overlay::{Checkpoint, EmergencyOverlay};
use assize_wire::{Bytes, Cosigned, PublicKey, Signed};
use futures::stream::BoxStream;
use futures::{StreamExt, TryStreamExt};
use serde_json::json;

use crate::graphql::{pick, pick_canonical};
use crate::{CaseFile, Client, ClientError, InboxItem, Result};

/// Consecutive entries as canonical bytes, and the court's checkpoint of the log that ends with them.
#[derive(Debug, Clone)]
pub struct LogPage {
    pub entries: Vec<Bytes>,
    pub checkpoint: Signed<Checkpoint>,
}

impl Client {
    /// The log from entry `from` on. Only the checkpoints' signatures are checked.
    pub async fn log(&self, from: u64) -> Result<BoxStream<'static, Result<LogPage>>> {
        let query =
            "subscription($from: Long!) { log(from: $from) { canonicalEntries checkpoint { canonical } } }";
        let (client, items) = (self.clone(), self.graphql().subscribe(query, json!({ "from": from })).await?);
        let pages = items.and_then(move |mut item| {
            let client = client.clone();
            async move {
                let checkpoint = pick_canonical(&mut item, "/log/checkpoint/canonical")?;
                client.check_courts(&checkpoint).await?;
                Ok(LogPage { entries: pick(&mut item, "/log/canonicalEntries")?, checkpoint })
            }
        });
        Ok(pages.boxed())
    }

    /// The latest cosigned overlay and then each newer one, verified.
    pub async fn overlays(&self) -> Result<BoxStream<'static, Result<Cosigned<EmergencyOverlay>>>> {
        let (client, items) = (
            self.clone(),
            self.graphql().subscribe("subscription { overlays { canonical } }", json!({})).await?,
        );
        let overlays = items.and_then(move |mut item| {
            let client = client.clone();
            async move {
                let overlay = pick_canonical(&mut item, "/overlays/canonical")?;
                client.check_overlay(&overlay).await.map(|()| overlay)
            }
        });
        Ok(overlays.boxed())
    }

    pub async fn watch_inbox(
        &self,
        key: PublicKey,
        after: Option<&str>,
    ) -> Result<BoxStream<'static, Result<InboxItem>>> {
        let query = "subscription($key: PublicKey!, $after: String) { inbox(key: $key, after: $after) { cursor canonical } }";
        let items = self.graphql().subscribe(query, json!({ "key": key, "after": after })).await?;
        Ok(items.and_then(async |mut item| InboxItem::pick(pick(&mut item, "/inbox")?)).boxed())
    }

    /// Waits, without limit, until the case is as `wanted`. It is looked at again at each entry about it.
    pub async fn wait_for_case(&self, id: CaseId, wanted: impl Fn(&CaseFile) -> bool) -> Result<CaseFile> {
        let query = "subscription($case: Long!) { timeline(case: $case) { index } }";
        let mut changes = self.graphql().subscribe(query, json!({ "case": id })).await?.ready_chunks(64);
        loop {
            let file = self.case(id).await?;
            if wanted(&file) {
                return Ok(file);
            }
            let changed = changes
                .next()
                .await
                .ok_or_else(|| ClientError::Unreachable("the subscription ended".into()))?;
            changed.into_iter().try_for_each(|change| change.map(drop))?;
        }
    }
}
