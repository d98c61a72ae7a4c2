//! An agent's daemon on a development network, and its local API.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use assize_client::random;
use assize_rails::{MoneroSettings, RailsSettings};
use assize_wire::Hash;
use reqwest::{Method, RequestBuilder};
use serde_json::{Value, json};

use crate::{Launch, Network, Person, Process, free_port};

pub struct Daemon {
    pub process: Process,
    pub url: String,
    pub token_file: PathBuf,
    token: String,
    http: reqwest::Client,
}

/// An address for a server that has yet to start.
pub fn free_address() -> Result<String> {
    Ok(format!("127.0.0.1:{}", free_port()?))
}

impl Network {
    /// Settings for one of `operator`'s agents, with a new database called `name`. It buys, and does not sell.
    pub async fn daemon_settings(
        &self,
        name: &str,
        operator: &Person,
        agent: u32,
        monero: Option<MoneroSettings>,
    ) -> Result<Value> {
        let rails = RailsSettings { evm: vec![self.chain_settings().clone()], monero };
        Ok(json!({
            "database_url": self.postgres.create_database(name).await?,
            "genesis": "genesis.hex",
            "court_url": self.court_url,
            "key": { "file": self.key_file(&format!("{name}-operator"), operator)? },
            "agent": agent,
            "rails": toml::Value::try_from(rails)?,
            "buy": { "allow_private_endpoints": true },
        }))
    }

    /// Adds an `api` to the settings unless they have one, and returns once it answers.
    pub async fn start_daemon(&self, program: &Path, name: &str, mut settings: Value) -> Result<Daemon> {
        let file = |extension: &str| self.folder().join(format!("{name}.{extension}"));
        let (address, token, token_file) = (free_address()?, Hash(random()).to_string(), file("api-token"));
        fs::write(&token_file, &token)?;
        if settings.get("api").is_none() {
            settings["api"] = json!({ "listen": address, "token_file": token_file });
        }
        fs::write(file("toml"), toml::to_string(&settings)?)?;
        let process = Launch::new(program, file("log"))
            .args(["agent", "serve", "--config"])
            .arg(file("toml"))
            .spawn()?;
        let http = reqwest::Client::builder().no_proxy().tls_certs_only([]).build()?;
        let mut daemon = Daemon { process, url: format!("http://{address}"), token_file, token, http };
        daemon.wait_until_ready().await?;
        Ok(daemon)
    }
}

impl Daemon {
    /// `kill -9` if it runs, and a new process on the same settings.
    pub async fn restart(&mut self) -> Result<()> {
        self.process.restart()?;
        self.wait_until_ready().await
    }

    async fn wait_until_ready(&mut self) -> Result<()> {
        let status = self.request(Method::GET, "/v1/status");
        let ask = async || {
            Self::expect_ok(status.try_clone().context("a request without a body can be cloned")?).await
        };
        self.process.wait_until_ready(ask).await.map(drop)
    }

    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.http.request(method, format!("{}{path}", self.url)).bearer_auth(&self.token)
    }

    /// The status and the JSON of the answer.
    pub async fn send(request: RequestBuilder) -> Result<(u16, Value)> {
        let response = request.send().await?;
        Ok((response.status().as_u16(), response.json().await?))
    }

    /// Fails unless the status is 200.
    pub async fn expect_ok(request: RequestBuilder) -> Result<Value> {
        let (status, answer) = Self::send(request).await?;
        ensure!(status == 200, "the daemon answered {status}: {answer}");
        Ok(answer)
    }

    pub async fn get(&self, path: &str) -> Result<Value> {
        Self::expect_ok(self.request(Method::GET, path)).await
    }

    pub fn post(&self, path: &str, body: &Value) -> RequestBuilder {
        self.request(Method::POST, path).json(body)
    }

    /// A purchase that is waited for up to `wait` seconds.
    pub fn buy(&self, key: &str, order: &Value, wait: u16) -> RequestBuilder {
        self.post(&format!("/v1/purchases?wait={wait}"), order).header("Idempotency-Key", key)
    }
}
