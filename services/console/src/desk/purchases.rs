//! The user's purchases, from its agent daemon.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use assize_protocol::purchase::Purchase;
use assize_wire::{Hash, Wire};
use futures::{StreamExt, TryStreamExt, stream};
use reqwest::{Response, StatusCode, Url};
use serde::{Deserialize, Serialize};

use super::Promise;

const CANNOT_READ: &str = "cannot read from the agent's daemon";
const AT_ONCE: usize = 8;

pub struct Daemon {
    http: reqwest::Client,
    url: String,
    token: String,
}

#[derive(Deserialize)]
struct Listed {
    position: i64,
    id: Hash,
}

#[derive(Serialize)]
pub struct Bought {
    pub id: Hash,
    /// `None` if it was never paid.
    pub signed: Option<Promise>,
}

impl Daemon {
    pub fn new(url: &str, token: &str) -> Result<Self> {
        let is_http = Url::parse(url).is_ok_and(|url| ["http", "https"].contains(&url.scheme()));
        ensure!(is_http, "{url} is not a daemon's URL, such as http://127.0.0.1:7001");
        let http = reqwest::Client::builder().no_proxy().timeout(Duration::from_secs(10)).build()?;
        Ok(Self { http, url: url.trim_end_matches('/').to_owned(), token: token.trim().to_owned() })
    }

    async fn get(&self, path: &str) -> Result<Response> {
        self.http
            .get(format!("{}{path}", self.url))
            .bearer_auth(&self.token)
            .send()
            .await
            .context(CANNOT_READ)
    }

    pub async fn purchase(&self, id: Hash) -> Result<Purchase> {
        self.if_paid(id).await?.context("the daemon has paid for no such purchase")
    }

    async fn if_paid(&self, id: Hash) -> Result<Option<Purchase>> {
        let response = self.get(&format!("/v1/purchases/{id}/evidence")).await?;
        if response.status() == StatusCode::NOT_FOUND {
            return Ok(None);
        }
        Ok(Some(Purchase::decode(&response.error_for_status().context(CANNOT_READ)?.bytes().await?)?))
    }

    /// Up to `limit` purchases, newest first, and the `before` that gives any older ones.
    pub async fn purchases(&self, before: Option<i64>, limit: usize) -> Result<(Vec<Bought>, Option<i64>)> {
        let mut listed = Vec::<Listed>::new();
        while listed.len() <= limit {
            let before = listed.last().map(|last| last.position).or(before).unwrap_or(i64::MAX);
            let page = self.get(&format!("/v1/purchases?before={before}")).await?;
            match page.error_for_status().context(CANNOT_READ)?.json::<Vec<Listed>>().await? {
                page if page.is_empty() => break,
                page => listed.extend(page),
            }
        }
        let has_older = listed.len() > limit;
        listed.truncate(limit);
        let older = listed.last().map(|last| last.position).filter(|_| has_older);
        let read = async |Listed { id, .. }| {
            anyhow::Ok(Bought { id, signed: self.if_paid(id).await?.as_ref().map(Promise::of) })
        };
        Ok((stream::iter(listed).map(read).buffered(AT_ONCE).try_collect().await?, older))
    }
}
