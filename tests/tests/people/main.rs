//! Each role's whole path, in a browser and in a terminal.

mod browser;
mod console;
mod endings;
mod graphiql;
mod prerequisites;
mod terminal;

use std::path::PathBuf;
use std::process::{Command, Output};

use anyhow::{Result, ensure};
use assize_devnet::{Launch, Network, Person, Process, eventually};
use assize_rails::RailsSettings;
use serde_json::Value;

const PROGRAM: &str = env!("CARGO_BIN_EXE_assize-under-test");

/// Someone with a seed file and chain nodes of their own.
struct User {
    folder: PathBuf,
    name: String,
    variables: Vec<(&'static str, String)>,
}

impl User {
    fn new(network: &Network, name: &str, person: &Person) -> Result<Self> {
        // As an editor on Windows would save it.
        let rails =
            toml::to_string(&RailsSettings { evm: vec![network.chain_settings().clone()], monero: None })?;
        let (folder, rails) =
            (network.folder().to_owned(), format!("\u{feff}{}", rails.replace('\n', "\r\n")));
        std::fs::write(folder.join("rails.toml"), rails)?;
        let variables = vec![
            ("ASSIZE_COURT", network.court_url.clone()),
            ("ASSIZE_NETWORK", format!("0x{}", network.client.network().to_string().to_uppercase())),
            ("ASSIZE_KEY", network.key_file(name, person)?.display().to_string()),
            ("ASSIZE_RAILS", folder.join("rails.toml").display().to_string()),
            ("HOME", folder.display().to_string()),
        ];
        Ok(Self { folder, name: name.into(), variables })
    }

    fn run(&self, line: &str) -> Output {
        Command::new(PROGRAM)
            .args(line.split(' '))
            .envs(self.variables.clone())
            .current_dir(&self.folder)
            .output()
            .unwrap()
    }

    fn json(&self, line: &str) -> Result<Value> {
        let output = self.run(&format!("{line} --json"));
        ensure!(output.status.success(), "{line}: {}", String::from_utf8_lossy(&output.stderr));
        Ok(serde_json::from_slice(&output.stdout)?)
    }

    fn is_refused(&self, line: &str, cause: &str) {
        let output = self.run(line);
        let errors = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.code() == Some(2) && errors.contains(cause), "{line}: {output:?}");
    }

    /// Starts a command that keeps running.
    fn start(&self, arguments: &[&str]) -> Result<Process> {
        let log =
            self.folder.join(format!("{}-{}.log", self.name, assize_wire::Hash(assize_client::random())));
        self.variables
            .iter()
            .fold(Launch::new(PROGRAM, log).args(arguments), |launch, (name, value)| launch.env(name, value))
            .spawn()
    }
}

/// Waits for the first line of a process's output that holds `wanted`.
async fn line_with(process: &Process, wanted: &str) -> Result<String> {
    eventually(wanted, async || {
        let printed = std::fs::read_to_string(process.log_path())?;
        let line = printed.split_inclusive('\n').find(|line| line.contains(wanted) && line.ends_with('\n'));
        line.map(|line| Some(line.trim().to_owned())).ok_or_else(|| anyhow::anyhow!("it printed: {printed}"))
    })
    .await
}
