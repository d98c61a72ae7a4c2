//! A private PostgreSQL server that writes to disk as a production one does.

use std::fs;
use std::os::unix::fs::chown;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;
use tokio::process::Command;

use crate::process::{Launch, Process, find_program, free_port};

const DEBIAN_VERSIONS: &str = "/usr/lib/postgresql";
/// PostgreSQL refuses to run as root.
const NOBODY: u32 = 65534;
const RESTART_ATTEMPTS: u32 = 50;
const SETTINGS: [&str; 5] = [
    "listen_addresses=127.0.0.1",
    "unix_socket_directories=",
    "fsync=on",
    "max_connections=300",
    // Keeps these segments in the data folder, where a killed server leaves nothing behind.
    "dynamic_shared_memory_type=mmap",
];

/// Anyone on this machine can connect as `postgres`, with no password.
pub struct Postgres {
    // Fields drop in order, and the server must end before its folder goes.
    process: Process,
    programs: PathBuf,
    port: u16,
    _folder: TempDir,
}

impl Postgres {
    pub async fn start() -> Result<Self> {
        let programs = program_folder()?;
        find_program(&programs.join("psql"))?;
        let folder = TempDir::with_prefix("assize-postgres-")?;
        let user = rustix::process::geteuid().is_root().then_some(NOBODY);
        chown(folder.path(), user, user)?;
        let launch = |program: &str| {
            let launch = Launch::new(programs.join(program), folder.path().join("log"));
            launch.user(user).arg("-D").arg(folder.path().join("data"))
        };

        let initdb = ["--username=postgres", "--auth=trust", "--encoding=UTF8", "--locale=C", "--no-sync"];
        launch("initdb").args(initdb).spawn()?.wait_for_success().await?;

        let port = free_port()?;
        // SIGQUIT is as quick as SIGKILL, and lets the server release its System V memory segment.
        let process = launch("postgres")
            .args(["-p", &port.to_string()])
            .args(SETTINGS.into_iter().flat_map(|setting| ["-c", setting]))
            .stop_with_quit()
            .spawn()?;
        let mut postgres = Self { process, programs, port, _folder: folder };
        postgres.wait_until_ready().await?;
        Ok(postgres)
    }

    pub fn port(&self) -> u16 {
        self.port
    }

    pub fn url(&self, database: &str) -> String {
        format!("postgres://postgres@127.0.0.1:{}/{database}", self.port)
    }

    /// Creates an empty database and returns its URL.
    pub async fn create_database(&self, name: &str) -> Result<String> {
        let is_plain = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '-';
        ensure!(
            (1..=63).contains(&name.len()) && name.chars().all(is_plain),
            "the database name {name:?} must be 1 to 63 letters, digits, '_' or '-'"
        );
        self.query("postgres", &format!("CREATE DATABASE \"{name}\"")).await?;
        Ok(self.url(name))
    }

    /// Runs SQL through `psql`, and returns a line for each row.
    pub async fn query(&self, database: &str, sql: &str) -> Result<String> {
        psql(&self.programs, &self.url(database), sql).await
    }

    /// `kill -9` on the server. Its backends notice and exit.
    pub fn kill(&mut self) -> Result<()> {
        self.process.kill()
    }

    /// Kills the server if it runs, and waits for it to recover on the same port and data.
    pub async fn restart(&mut self) -> Result<()> {
        // A new server refuses to start until the last backend of the old one has exited.
        for _ in 1..RESTART_ATTEMPTS {
            self.process.restart()?;
            match self.wait_until_ready().await {
                Err(_) if self.process.exit_status()?.is_some() => {}
                outcome => return outcome,
            }
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
        self.process.restart()?;
        self.wait_until_ready().await
    }

    async fn wait_until_ready(&mut self) -> Result<()> {
        let url = self.url("postgres");
        self.process.wait_until_ready(|| psql(&self.programs, &url, "SELECT 1")).await.map(drop)
    }
}

async fn psql(programs: &Path, url: &str, sql: &str) -> Result<String> {
    let mut command = Command::new(programs.join("psql"));
    command.args(["--no-psqlrc", "--quiet", "--tuples-only", "--no-align", "--command", sql, url]);
    let output = command.kill_on_drop(true).output().await.context("cannot run psql")?;
    ensure!(output.status.success(), "psql failed: {}", String::from_utf8_lossy(&output.stderr).trim());
    Ok(String::from_utf8(output.stdout)?.trim_end().to_owned())
}

/// Debian keeps the server's programs off `PATH`, in a folder for each version.
fn program_folder() -> Result<PathBuf> {
    // A link on PATH may stand alone, with the other programs beside its target.
    let on_path = find_program(Path::new("initdb")).and_then(|initdb| Ok(initdb.canonicalize()?));
    on_path.map(|initdb| initdb.with_file_name("")).or_else(|not_on_path| {
        let versions = fs::read_dir(DEBIAN_VERSIONS).into_iter().flatten().flatten();
        versions
            .filter_map(|entry| {
                Some((entry.file_name().to_str()?.parse::<u32>().ok()?, entry.path().join("bin")))
            })
            .filter(|(_, folder)| folder.join("initdb").is_file())
            .max()
            .map(|(_, folder)| folder)
            .ok_or(not_on_path)
    })
}
