//! Founding, governing and running a network through the command line, on real processes.

mod doctor;
mod founding;
mod governing;
mod nodes;
mod runbooks;
mod running;

use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use anyhow::{Context, Result};
use assize_devnet::Network;
use assize_tests::Scene;
use assize_tests::rig::Rig;
use serde_json::Value;
use tokio::process::Command;

const PROGRAM: &str = env!("CARGO_BIN_EXE_assize-under-test");

/// A network with two court nodes on a primary and its standby.
async fn start_rig() -> Result<(Scene, Rig)> {
    let mut scene = Scene::start(PROGRAM, 0, |options| options.agents = 1).await?;
    let rig = Rig::take_over(&mut scene.network, Path::new(PROGRAM), 2, |launch, _| launch).await?;
    Ok((scene, rig))
}

/// An operator's folder and environment.
struct Shell {
    folder: PathBuf,
    environment: Vec<(&'static str, String)>,
}

impl Shell {
    fn at(folder: &Path) -> Self {
        Self { folder: folder.to_owned(), environment: Vec::new() }
    }

    fn on(network: &Network) -> Self {
        Self::at(network.folder())
            .with("ASSIZE_COURT", &network.court_url)
            .with("ASSIZE_NETWORK", network.client.network())
    }

    fn with(mut self, name: &'static str, value: impl Display) -> Self {
        self.environment.push((name, value.to_string()));
        self
    }

    /// Saves text as an editor on Windows does.
    fn save(&self, name: &str, text: impl Display) -> Result<()> {
        Ok(std::fs::write(self.folder.join(name), format!("\u{feff}{text}\n").replace('\n', "\r\n"))?)
    }

    /// Standard output and standard error.
    async fn output(&self, words: &str, exit_code: i32) -> Result<(String, String)> {
        let mut command = Command::new(PROGRAM);
        command.args(words.split_whitespace()).current_dir(&self.folder).envs(self.environment.clone());
        let output = command.stdin(Stdio::null()).kill_on_drop(true).output().await?;
        let (printed, errors) = (String::from_utf8(output.stdout)?, String::from_utf8(output.stderr)?);
        assert_eq!(output.status.code(), Some(exit_code), "{words}: {printed}{errors}");
        Ok((printed, errors))
    }

    async fn json(&self, words: &str, exit_code: i32) -> Result<Value> {
        let (printed, errors) = self.output(&format!("{words} --json"), exit_code).await?;
        serde_json::from_str(&printed).context(errors)
    }

    async fn refuses(&self, words: &str, cause: &str) -> Result<()> {
        let (_, errors) = self.output(words, 2).await?;
        assert!(errors.contains(cause), "{words}: {errors}");
        Ok(())
    }

    /// The names of the doctor's checks that fail. There must be some.
    async fn faults(&self, config: &str) -> Result<Vec<String>> {
        let report = self.json(&format!("doctor --config {config}"), 1).await?;
        let faulty =
            report["checks"].as_array().into_iter().flatten().filter(|check| check["mend"].is_string());
        Ok(faulty.filter_map(|check| Some(check["check"].as_str()?.to_owned())).collect())
    }

    /// The keys of a seed file's role, as lines of TOML in upper case.
    async fn public_keys(&self, seed: &str, role: &str) -> Result<String> {
        let report = self.json(&format!("key inspect --key {seed} --role {role}"), 0).await?;
        let keys = report[role].as_object().context("no keys")?;
        Ok(keys.iter().map(|(name, key)| format!("{name} = {}\n", key.to_string().to_uppercase())).collect())
    }
}
