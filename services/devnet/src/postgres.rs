//! A private PostgreSQL server that writes to disk as a production one does.

use std::fs;
use std::os::unix::fs::chown;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;
use tokio::process::Command;

use crate::eventually;
use crate::process::{Launch, Process, find_program, free_port};

const DEBIAN_VERSIONS: &str = "/usr/lib/postgresql";
/// PostgreSQL refuses to run as root.
const NOBODY: u32 = 65534;
const RESTART_ATTEMPTS: u32 = 50;
const SETTINGS: [&str; 4] = [
    "listen_addresses=127.0.0.1",
    "unix_socket_directories=",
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
    folder: TempDir,
}

impl Postgres {
    pub async fn start() -> Result<Self> {
        let initdb = ["--username=postgres", "--auth=trust", "--encoding=UTF8", "--locale=C", "--no-sync"];
        Self::start_from("initdb", &initdb).await
    }

    /// Copies the server at `port`, and follows it under the name `standby`.
    pub async fn start_standby(port: u16) -> Result<Self> {
        let source = format!("--dbname=host=127.0.0.1 port={port} user=postgres application_name=standby");
        let flags = [&source, "--write-recovery-conf", "--checkpoint=fast", "--no-sync", "--no-manifest"];
        Self::start_from("pg_basebackup", &flags).await
    }

    /// Starts a server on the data folder that `maker` fills.
    async fn start_from(maker: &str, flags: &[&str]) -> Result<Self> {
        let programs = program_folder()?;
        find_program(&programs.join("psql"))?;
        let folder = TempDir::with_prefix("assize-postgres-")?;
        let user = rustix::process::geteuid().is_root().then_some(NOBODY);
        chown(folder.path(), user, user)?;
        let launch = |program: &str| {
            let launch = Launch::new(programs.join(program), folder.path().join("log"));
            launch.user(user).arg("-D").arg(folder.path().join("data"))
        };
        launch(maker).args(flags).spawn()?.wait_for_success().await?;

        let port = free_port()?;
        // SIGQUIT is as quick as SIGKILL, and lets the server release its System V memory segment.
        let process = launch("postgres")
            .args(["-p", &port.to_string()])
            .args(SETTINGS.into_iter().flat_map(|setting| ["-c", setting]))
            .stop_with_quit()
            .spawn()?;
        let mut postgres = Self { process, programs, port, folder };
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

    /// `ALTER SYSTEM` and a reload. Returns once a new session has the value.
    pub async fn set(&self, name: &str, value: &str) -> Result<()> {
        self.query("postgres", &format!("ALTER SYSTEM SET {name} = '{value}'")).await?;
        self.query("postgres", "SELECT pg_reload_conf()").await?;
        let show = format!("SHOW {name}");
        let is_set = async || Ok((self.query("postgres", &show).await? == value).then_some(()));
        eventually(&format!("{name} to be {value}"), is_set).await
    }

    /// Writes one consistent backup of a database, which may be in use.
    pub async fn dump(&self, database: &str, file: &Path) -> Result<()> {
        let mut command = Command::new(self.programs.join("pg_dump"));
        run(command.args(["--format=custom", "--file"]).arg(file).arg(self.url(database))).await.map(drop)
    }

    /// Puts a backup in the place of whatever the database holds.
    pub async fn restore(&self, database: &str, file: &Path) -> Result<()> {
        self.query("postgres", &format!("DROP DATABASE IF EXISTS \"{database}\" WITH (FORCE)")).await?;
        let url = self.create_database(database).await?;
        let mut command = Command::new(self.programs.join("pg_restore"));
        run(command.args(["--single-transaction", "--dbname", &url]).arg(file)).await.map(drop)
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

impl Drop for Postgres {
    /// A killed server leaves its System V memory segment, whose id ends line 7 of its lock file.
    fn drop(&mut self) {
        if matches!(self.process.exit_status(), Ok(Some(_)))
            && let Ok(lock) = fs::read_to_string(self.folder.path().join("data/postmaster.pid"))
            && let Some(segment) = lock.lines().nth(6).and_then(|line| line.split_whitespace().nth(1))
        {
            std::process::Command::new("ipcrm").args(["--shmem-id", segment]).output().ok();
        }
    }
}

async fn psql(programs: &Path, url: &str, sql: &str) -> Result<String> {
    let mut command = Command::new(programs.join("psql"));
    run(command.args(["--no-psqlrc", "--quiet", "--tuples-only", "--no-align", "--command", sql, url])).await
}

async fn run(command: &mut Command) -> Result<String> {
    let program = Path::new(command.as_std().get_program()).display().to_string();
    let output =
        command.kill_on_drop(true).output().await.with_context(|| format!("cannot run {program}"))?;
    ensure!(output.status.success(), "{program} failed: {}", String::from_utf8_lossy(&output.stderr).trim());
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
