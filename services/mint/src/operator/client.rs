//! The mint's two endpoints.

use std::{error::Error, iter::successors, time::Duration};

use assize_credential::submission::{MAX_BODY_BYTES, Reply, SUBMISSIONS_PATH, Submission, TERMS_PATH, Terms};
use assize_wire::{Signed, Wire};
use reqwest::{Client, RequestBuilder, redirect::Policy};

const TIMEOUT: Duration = Duration::from_secs(30);

/// Says nothing about the submission, which is safe to send again.
#[derive(Debug, thiserror::Error)]
#[error("the mint cannot be reached: {0}")]
pub struct Unreachable(String);

impl From<reqwest::Error> for Unreachable {
    fn from(error: reqwest::Error) -> Self {
        let outermost: &dyn Error = &error;
        let innermost = successors(Some(outermost), |&error| error.source()).last().unwrap_or(outermost);
        Self(innermost.to_string())
    }
}

#[derive(Clone)]
pub struct MintClient {
    http: Client,
    url: String,
}

impl MintClient {
    pub fn new(url: &str) -> Result<Self, Unreachable> {
        let http = Client::builder().timeout(TIMEOUT).redirect(Policy::none()).build()?;
        Ok(Self { http, url: url.trim_end_matches('/').to_owned() })
    }

    pub async fn terms(&self) -> Result<Terms, Unreachable> {
        exchange(self.http.get(format!("{}{TERMS_PATH}", self.url))).await
    }

    pub async fn submit(&self, submission: &Signed<Submission>) -> Result<Reply, Unreachable> {
        exchange(self.http.post(format!("{}{SUBMISSIONS_PATH}", self.url)).body(submission.encode())).await
    }
}

async fn exchange<T: Wire>(request: RequestBuilder) -> Result<T, Unreachable> {
    let mut response = request.send().await?;
    let junk = Unreachable(format!("the answer, with status {}, is not a mint's", response.status()));
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await? {
        body.extend(chunk);
        if body.len() > MAX_BODY_BYTES {
            return Err(junk);
        }
    }
    T::decode(&body).map_err(|_| junk)
}
