//! Whether a token is active: its agent's standing in the registry, and the issuer's status source.

use std::time::Duration;

use assize_client::{Client, now};
use assize_protocol::standing::Standing;
use assize_trace::{Claims, TokenStatus};
use assize_wire::PublicKey;
use serde_json::{Value, json};
use url::Url;

use crate::peer::read_body;

const TIMEOUT: Duration = Duration::from_secs(5);
const MAX_ANSWER_BYTES: usize = 4_096;

pub struct StatusSource {
    pub http: reqwest::Client,
    pub url: Option<Url>,
}

impl StatusSource {
    /// Fails closed: a token is active only if both sources say so.
    pub async fn ask(&self, client: &Client, agent: PublicKey, claims: &Claims) -> TokenStatus {
        match tokio::join!(is_unrevoked(client, agent), self.is_active(claims)) {
            (Some(true), Some(true)) => TokenStatus::Active,
            (Some(false), _) | (_, Some(false)) => TokenStatus::Inactive,
            _ => TokenStatus::Unavailable,
        }
    }

    async fn is_active(&self, claims: &Claims) -> Option<bool> {
        let Some(url) = &self.url else { return Some(true) };
        let question = json!({ "iss": claims.iss, "jti": claims.jti, "sub": claims.sub });
        let response = self.http.post(url.clone()).timeout(TIMEOUT).json(&question).send().await.ok();
        let response = response.filter(|response| response.status().is_success())?;
        let answer: Value =
            assize_json::parse(&read_body(response, "the status source", MAX_ANSWER_BYTES).await.ok()?)
                .ok()?;
        Some(answer["status"].as_str()? == "active")
    }
}

/// No proof shows that an agent is absent from a snapshot, so one that is not found is not known to be unrevoked.
async fn is_unrevoked(client: &Client, agent: PublicKey) -> Option<bool> {
    let registry = client.with_registry(|registry| registry.cloned()).await?;
    let proof = client.find_agent(agent, registry.snapshot()).await.ok()??;
    registry.is_fresh(now()).then(|| registry.standing(&proof.entry) != Standing::Revoked)
}
