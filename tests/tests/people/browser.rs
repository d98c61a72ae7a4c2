//! Headless Chromium, through WebDriver.

use std::os::unix::fs::MetadataExt;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use assize_devnet::{Launch, Process, eventually, free_port};
use base64::prelude::*;
use serde_json::{Value, json};

pub const TAB: &str = "\u{e004}";
pub const ENTER: &str = "\u{e007}";

pub struct Browser {
    http: reqwest::Client,
    session: String,
    _driver: Process,
}

impl Browser {
    pub async fn start(folder: &Path) -> Result<Self> {
        let port = free_port()?;
        let driver = Launch::new("chromedriver", folder.join("chromedriver.log"))
            .arg(format!("--port={port}"))
            .env("TMPDIR", folder)
            .spawn()?;
        // Over a pipe, the browser ends with its driver.
        let mut flags = vec![
            "--headless",
            "--remote-debugging-pipe",
            "--disable-gpu",
            "--disable-quic",
            "--no-first-run",
            "--hide-scrollbars",
            "--disable-background-networking",
            "--disable-component-update",
            "--disable-sync",
            "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
        ];
        if std::fs::metadata("/proc/self")?.uid() == 0 {
            flags.push("--no-sandbox");
        }
        let options =
            json!({ "args": flags, "binary": assize_devnet::process::find_program("chromium".as_ref())? });
        let mut browser = Self {
            http: reqwest::Client::new(),
            session: format!("http://127.0.0.1:{port}/session"),
            _driver: driver,
        };
        let wanted = json!({ "capabilities": { "alwaysMatch": { "goog:chromeOptions": options } } });
        let session =
            eventually("the browser", async || browser.post("", wanted.clone()).await.map(Some)).await?;
        browser.session += &format!("/{}", session["sessionId"].as_str().context("no session")?);
        browser.emulate(1_000, "light").await.map(|()| browser)
    }

    async fn post(&self, path: &str, body: Value) -> Result<Value> {
        let response = self.http.post(format!("{}{path}", self.session)).json(&body).send().await?;
        let (succeeded, mut answer) = (response.status().is_success(), response.json::<Value>().await?);
        ensure!(succeeded, "{path} {body}: {}", answer["value"]["message"]);
        Ok(answer["value"].take())
    }

    async fn devtools(&self, command: &str, parameters: Value) -> Result<Value> {
        self.post("/goog/cdp/execute", json!({ "cmd": command, "params": parameters })).await
    }

    pub async fn emulate(&self, width: u32, scheme: &str) -> Result<()> {
        self.devtools(
            "Emulation.setDeviceMetricsOverride",
            json!({ "width": width, "height": 600, "deviceScaleFactor": 1, "mobile": false }),
        )
        .await?;
        self.devtools(
            "Emulation.setEmulatedMedia",
            json!({ "features": [{ "name": "prefers-color-scheme", "value": scheme }] }),
        )
        .await
        .map(drop)
    }

    pub async fn open(&self, url: &str) -> Result<()> {
        self.post("/url", json!({ "url": url })).await.map(drop)
    }

    pub async fn evaluate(&self, expression: &str) -> Result<Value> {
        self.post("/execute/sync", json!({ "script": format!("return {expression}"), "args": [] })).await
    }

    async fn element(&self, selector: &str) -> Result<String> {
        let find = async || {
            self.post("/element", json!({ "using": "css selector", "value": selector })).await.map(Some)
        };
        let found = eventually(selector, find).await?;
        Ok(format!(
            "/element/{}",
            found.as_object().and_then(|found| found.values().next()?.as_str()).context("no element")?
        ))
    }

    pub async fn click(&self, selector: &str) -> Result<()> {
        self.post(&format!("{}/click", self.element(selector).await?), json!({})).await.map(drop)
    }

    pub async fn type_into(&self, selector: &str, text: &str) -> Result<()> {
        self.post(&format!("{}/value", self.element(selector).await?), json!({ "text": text }))
            .await
            .map(drop)
    }

    pub async fn press(&self, keys: &str) -> Result<()> {
        let strokes: Vec<_> = keys
            .chars()
            .flat_map(|key| ["keyDown", "keyUp"].map(|kind| json!({ "type": kind, "value": key })))
            .collect();
        self.post("/actions", json!({ "actions": [{ "type": "key", "id": "keyboard", "actions": strokes }] }))
            .await
            .map(drop)
    }

    /// Presses Tab until the focus is on `selector`.
    pub async fn tab_to(&self, selector: &str) -> Result<()> {
        for _ in 0..30 {
            self.press(TAB).await?;
            if self.evaluate(&format!("document.activeElement.matches({})", json!(selector))).await? == true {
                return Ok(());
            }
        }
        anyhow::bail!("the keyboard does not reach {selector}")
    }

    pub async fn waits_for(&self, condition: &str) -> Result<()> {
        eventually(condition, async || Ok((self.evaluate(condition).await? == true).then_some(()))).await
    }

    /// Waits until the page's text holds `wanted`.
    pub async fn sees(&self, wanted: &str) -> Result<()> {
        eventually(wanted, async || {
            let text = self.evaluate("document.body.innerText").await?;
            ensure!(text.as_str().is_some_and(|text| text.contains(wanted)), "the page says: {text}");
            Ok(Some(()))
        })
        .await
    }

    /// Saves the whole page in the build's scratch folder, and checks that it needs no sideways scrolling.
    pub async fn photograph(&self, name: &str) -> Result<()> {
        let [width, height, window] = serde_json::from_value::<[u32; 3]>(
            self.evaluate("[document.body.scrollWidth, document.body.scrollHeight, innerWidth]").await?,
        )?;
        ensure!(width <= window, "{name} is {width} wide in a window of {window}");
        let clip = json!({ "x": 0, "y": 0, "width": width, "height": height, "scale": 1 });
        let picture = self
            .devtools("Page.captureScreenshot", json!({ "captureBeyondViewport": true, "clip": clip }))
            .await?;
        let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("{name}.png"));
        Ok(std::fs::write(path, BASE64_STANDARD.decode(picture["data"].as_str().context("no picture")?)?)?)
    }
}
