//! A child process that cannot outlive its owner.

use std::ffi::OsString;
use std::fs::{self, File};
use std::hash::{BuildHasher, RandomState};
use std::io::{self, Read, Seek, SeekFrom};
use std::net::{Ipv4Addr, TcpListener};
use std::ops::Range;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{LazyLock, mpsc};
use std::time::{Duration, Instant};
use std::{env, thread};

use anyhow::{Context, Result, anyhow, bail, ensure};
use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, kill_process, waitid};

const START_TIMEOUT: Duration = Duration::from_secs(90);
const STOP_TIMEOUT: Duration = Duration::from_secs(5);
const POLL_INTERVAL: Duration = Duration::from_millis(20);
const LOG_TAIL_BYTES: u64 = 4000;

/// Below the range that Linux gives to outgoing connections, so that none of those can take
/// a port before its server binds it, or while that server restarts.
const PORTS: Range<u32> = 10_000..32_000;

/// A loopback port that nothing listens on, and that recent calls have not returned.
pub fn free_port() -> Result<u16> {
    // A random start keeps programs that run side by side out of each other's way.
    static NEXT: LazyLock<AtomicU32> =
        LazyLock::new(|| AtomicU32::new(RandomState::new().hash_one(0) as u32));
    PORTS
        .map(|_| (PORTS.start + NEXT.fetch_add(1, Ordering::Relaxed) % (PORTS.end - PORTS.start)) as u16)
        .find(|&port| TcpListener::bind((Ipv4Addr::LOCALHOST, port)).is_ok())
        .context("no loopback port is free")
}

/// Looks a bare name up on `PATH`, and takes anything else as a path.
pub fn find_program(program: &Path) -> Result<PathBuf> {
    if program.components().count() > 1 {
        ensure!(program.is_file(), "there is no program at {}", program.display());
        return Ok(program.to_owned());
    }
    env::split_paths(&env::var_os("PATH").unwrap_or_default())
        .map(|folder| folder.join(program))
        .find(|path| path.is_file())
        .with_context(|| {
            format!("{} is not on PATH: run .ci/install, and add .tools/bin to PATH", program.display())
        })
}

/// How to start a [`Process`].
#[derive(Clone)]
pub struct Launch {
    program: PathBuf,
    log: PathBuf,
    args: Vec<OsString>,
    env: Vec<(OsString, OsString)>,
    user: Option<u32>,
    stop_signal: Signal,
}

impl Launch {
    /// Standard output and standard error are both appended to `log`.
    pub fn new(program: impl Into<PathBuf>, log: impl Into<PathBuf>) -> Self {
        let (program, log) = (program.into(), log.into());
        Self { program, log, args: Vec::new(), env: Vec::new(), user: None, stop_signal: Signal::KILL }
    }

    pub fn arg(self, arg: impl Into<OsString>) -> Self {
        self.args([arg])
    }

    pub fn args(mut self, args: impl IntoIterator<Item = impl Into<OsString>>) -> Self {
        self.args.extend(args.into_iter().map(Into::into));
        self
    }

    pub fn env(mut self, name: impl Into<OsString>, value: impl Into<OsString>) -> Self {
        self.env.push((name.into(), value.into()));
        self
    }

    /// Runs under this user and group id, if one is given. Only root may ask for that.
    pub(crate) fn user(mut self, id: Option<u32>) -> Self {
        self.user = id;
        self
    }

    /// Ends the process with SIGQUIT instead of SIGKILL when its owner goes.
    pub(crate) fn stop_with_quit(mut self) -> Self {
        self.stop_signal = Signal::QUIT;
        self
    }

    pub fn spawn(self) -> Result<Process> {
        Ok(Process { child: self.spawn_child()?, launch: self })
    }

    fn spawn_child(&self) -> Result<Child> {
        let log = File::options().create(true).append(true).open(&self.log);
        let log = log.with_context(|| format!("cannot open the log {}", self.log.display()))?;

        let mut command = Command::new("setpriv");
        command.args(["--pdeathsig", if self.stop_signal == Signal::QUIT { "QUIT" } else { "KILL" }]);
        if let Some(id) = self.user {
            // The other user may be unable to enter our working folder.
            command.args([format!("--reuid={id}"), format!("--regid={id}")]);
            command.arg("--clear-groups").current_dir("/");
        }
        command.arg("--").arg(find_program(&self.program)?).args(&self.args).envs(self.env.iter().cloned());
        // In a group of its own it misses the terminal's Ctrl-C, so the owner decides what stops first.
        command.stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log).process_group(0);
        spawn_from_lasting_thread(command)?.context("cannot run setpriv, which is part of util-linux")
    }
}

/// Linux sends the parent-death signal when the spawning *thread* ends, so one that never does spawns all.
fn spawn_from_lasting_thread(command: Command) -> Result<io::Result<Child>> {
    type Request = (Command, mpsc::Sender<io::Result<Child>>);
    static SPAWNER: LazyLock<mpsc::Sender<Request>> = LazyLock::new(|| {
        let (sender, requests) = mpsc::channel::<Request>();
        thread::spawn(move || {
            for (mut command, reply) in requests {
                reply.send(command.spawn()).ok();
            }
        });
        sender
    });
    let (reply, child) = mpsc::channel();
    SPAWNER.send((command, reply)).map_err(|_| anyhow!("the spawning thread has ended"))?;
    Ok(child.recv()?)
}

/// A running program. It ends when this is dropped or this program dies, even by SIGKILL.
pub struct Process {
    launch: Launch,
    child: Child,
}

impl Process {
    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    /// `None` while the process runs.
    pub fn exit_status(&mut self) -> Result<Option<ExitStatus>> {
        Ok(self.child.try_wait()?)
    }

    /// `kill -9`. Returns once the process is gone, and does nothing if it already was.
    pub fn kill(&mut self) -> Result<()> {
        self.child.kill()?;
        self.child.wait()?;
        Ok(())
    }

    /// Kills the process if it runs, and starts it again in the same way.
    pub fn restart(&mut self) -> Result<()> {
        self.kill()?;
        self.child = self.launch.spawn_child()?;
        Ok(())
    }

    /// Sends SIGTERM, as a service manager does. [`Self::wait_for_success`] sees it end.
    pub fn terminate(&mut self) -> Result<()> {
        self.signal(Signal::TERM)
    }

    /// Freezes the process: its port stays open and nothing answers.
    pub fn pause(&mut self) -> Result<()> {
        self.signal(Signal::STOP)?;
        // On a busy machine its other threads go on answering for a while after the signal.
        let stopped_or_gone = WaitIdOptions::STOPPED | WaitIdOptions::EXITED | WaitIdOptions::NOWAIT;
        waitid(WaitId::Pid(Pid::from_child(&self.child)), stopped_or_gone)?;
        Ok(())
    }

    pub fn resume(&mut self) -> Result<()> {
        self.signal(Signal::CONT)
    }

    /// Repeats `probe` until it succeeds. Fails, with the end of the log, if the process exits or is too slow.
    pub async fn wait_until_ready<T, F>(&mut self, mut probe: impl FnMut() -> F) -> Result<T>
    where
        F: Future<Output = Result<T>>,
    {
        let deadline = tokio::time::Instant::now() + START_TIMEOUT;
        loop {
            self.ensure_running()?;
            match tokio::time::timeout_at(deadline, probe()).await.unwrap_or_else(|late| Err(late.into())) {
                Ok(value) => return Ok(value),
                Err(error) if tokio::time::Instant::now() >= deadline => {
                    return Err(self.failure(&format!("was not ready after {START_TIMEOUT:?} ({error:#})")));
                }
                Err(_) => tokio::time::sleep(POLL_INTERVAL).await,
            }
        }
    }

    /// Waits for a program that is meant to finish.
    pub async fn wait_for_success(&mut self) -> Result<()> {
        let deadline = Instant::now() + START_TIMEOUT;
        while Instant::now() < deadline {
            match self.exit_status()? {
                Some(status) if status.success() => return Ok(()),
                Some(status) => return Err(self.failure(&format!("failed with {status}"))),
                None => tokio::time::sleep(POLL_INTERVAL).await,
            }
        }
        Err(self.failure(&format!("did not finish in {START_TIMEOUT:?}")))
    }

    /// Fails, with the end of the log, if the process has exited.
    pub fn ensure_running(&mut self) -> Result<()> {
        if let Some(status) = self.exit_status()? {
            bail!(self.failure(&format!("ended with {status}")));
        }
        Ok(())
    }

    pub fn log_path(&self) -> &Path {
        &self.launch.log
    }

    pub fn log_tail(&self) -> String {
        let read_tail = || -> io::Result<String> {
            let mut file = File::open(self.log_path())?;
            file.seek(SeekFrom::Start(fs::metadata(self.log_path())?.len().saturating_sub(LOG_TAIL_BYTES)))?;
            let mut tail = Vec::new();
            file.read_to_end(&mut tail)?;
            Ok(String::from_utf8_lossy(&tail).into_owned())
        };
        read_tail().unwrap_or_else(|error| format!("(the log cannot be read: {error})"))
    }

    fn failure(&self, what: &str) -> anyhow::Error {
        anyhow!("{} {what}. Its log ends:\n{}", self.launch.program.display(), self.log_tail())
    }

    fn signal(&mut self, signal: Signal) -> Result<()> {
        // Once a process has been reaped, its id may be someone else's.
        self.ensure_running()?;
        Ok(kill_process(Pid::from_child(&self.child), signal)?)
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        if self.launch.stop_signal != Signal::KILL && self.signal(self.launch.stop_signal).is_ok() {
            self.resume().ok();
            let deadline = Instant::now() + STOP_TIMEOUT;
            while matches!(self.exit_status(), Ok(None)) && Instant::now() < deadline {
                thread::sleep(POLL_INTERVAL);
            }
        }
        self.kill().ok();
    }
}
