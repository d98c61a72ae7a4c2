//! The yardstick for ballots: Message DB's `write_message` under pgbench, on the court's own PostgreSQL.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use assize_devnet::Postgres;
use tokio::process::Command;

/// Its lock is for each category, so it is fastest when writers never share one.
const CATEGORIES: u32 = 100_000;
const SECONDS: u32 = 3;

pub struct MessageDb {
    url: String,
    script: tempfile::NamedTempFile,
}

impl MessageDb {
    /// Installs it from the `database` folder of its package, which `MESSAGE_DB` names.
    pub async fn install(postgres: &Postgres) -> Result<Self> {
        let folder = PathBuf::from(
            std::env::var_os("MESSAGE_DB").context("MESSAGE_DB is not set; run this through `make bench`")?,
        );
        let mut install = Command::new("bash");
        install
            .arg(folder.join("install.sh"))
            .env("PGHOST", "127.0.0.1")
            .env("PGPORT", postgres.port().to_string())
            .env("PGUSER", "postgres");
        let output = install.output().await?;
        ensure!(
            output.status.success(),
            "Message DB did not install: {}",
            String::from_utf8_lossy(&output.stderr)
        );
        postgres
            .query("postgres", "ALTER DATABASE message_store SET search_path = message_store, public")
            .await?;

        let script = tempfile::NamedTempFile::new()?;
        let write = r#"SELECT write_message(gen_random_uuid()::varchar, 'case' || :category || '-1', 'Voted', '{"choice": "harm"}');"#;
        std::fs::write(&script, format!("\\set category random(1, {CATEGORIES})\n{write}\n"))?;
        Ok(Self { url: postgres.url("message_store"), script })
    }

    /// Messages a second.
    pub async fn rate(&self, clients: u32) -> Result<f64> {
        let arguments =
            format!("--no-vacuum --protocol=prepared --jobs=2 --client={clients} --time={SECONDS} --file");
        let output = Command::new("pgbench")
            .args(arguments.split(' '))
            .arg(self.script.path())
            .arg(&self.url)
            .output()
            .await?;
        ensure!(output.status.success(), "pgbench failed: {}", String::from_utf8_lossy(&output.stderr));
        let report = String::from_utf8(output.stdout)?;
        Ok(report
            .lines()
            .find_map(|line| line.strip_prefix("tps = ")?.split(' ').next())
            .context("pgbench printed no rate")?
            .parse()?)
    }
}
