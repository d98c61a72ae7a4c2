//! The user's purchases, from its agent daemon.

use std::time::Duration;

use anyhow::{Context, Result};
use assize_protocol::purchase::Purchase;
use assize_wire::{Hash, Wire};
use serde::Deserialize;

pub struct Daemon {
    http: reqwest::Client,
    url: String,
    token: String,
}

#[derive(Deserialize)]
struct Listed {
    position: u64,
    id: Hash,
}

impl Daemon {
    pub fn new(url: &str, token: &str) -> Result<Self> {
        let http = reqwest::Client::builder().no_proxy().timeout(Duration::from_secs(10)).build()?;
        Ok(Self { http, url: url.trim_end_matches('/').to_owned(), token: token.trim().to_owned() })
    }

    async fn get(&self, path: &str) -> Result<reqwest::Response> {
        let response = self.http.get(format!("{}{path}", self.url)).bearer_auth(&self.token).send().await;
        response.and_then(reqwest::Response::error_for_status).context("cannot read from the agent's daemon")
    }

    pub async fn purchase(&self, id: Hash) -> Result<Purchase> {
        Ok(Purchase::decode(&self.get(&format!("/v1/purchases/{id}/evidence")).await?.bytes().await?)?)
    }

    /// Every purchase's id, newest first.
    pub async fn ids(&self) -> Result<Vec<Hash>> {
        let mut listed = Vec::<Listed>::new();
        loop {
            let after = listed.last().map_or(0, |last| last.position);
            let page: Vec<Listed> = self.get(&format!("/v1/purchases?after={after}")).await?.json().await?;
            if page.is_empty() {
                return Ok(listed.into_iter().rev().map(|purchase| purchase.id).collect());
            }
            listed.extend(page);
        }
    }
}
