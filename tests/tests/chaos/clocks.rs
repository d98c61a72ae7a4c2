//! Each server's own wall clock, which libfaketime reads from a file while the server runs.

use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result};
use assize_client::now;
use assize_devnet::{Launch, Process, eventually};
use assize_tests::rig::{plain_http, url_of};

const DAY: i64 = 86_400;

pub struct Clocks {
    library: PathBuf,
    folder: PathBuf,
}

impl Clocks {
    pub fn new(folder: &Path) -> Result<Self> {
        let library = format!("usr/lib/{}-linux-gnu/faketime/libfaketimeMT.so.1", env::consts::ARCH);
        let roots = ["/", concat!(env!("CARGO_MANIFEST_DIR"), "/../.tools/debian")];
        let library = roots.iter().map(|root| Path::new(root).join(&library)).find(|path| path.is_file());
        Ok(Self {
            library: library.context("libfaketime is missing: run .ci/install chaos")?,
            folder: folder.into(),
        })
    }

    fn file(&self, name: &str) -> PathBuf {
        self.folder.join(format!("{name}.clock"))
    }

    fn write(&self, name: &str, seconds: i64) -> Result<()> {
        // By way of another file, so that a server never reads half of it.
        fs::write(self.file("next"), format!("{seconds:+}\n"))?;
        Ok(fs::rename(self.file("next"), self.file(name))?)
    }

    pub fn attach(&self, launch: Launch, name: &str) -> Launch {
        self.write(name, 0).expect("the network's folder takes files");
        launch
            .env("LD_PRELOAD", &self.library)
            .env("FAKETIME_TIMESTAMP_FILE", self.file(name))
            .env("FAKETIME_CACHE_DURATION", "1")
            .env("FAKETIME_DONT_FAKE_MONOTONIC", "1")
            .env("FAKETIME_FORCE_MONOTONIC_FIX", "0")
    }

    /// Returns once the `Date` of the server's replies shows it.
    pub async fn skew(&self, name: &str, port: u16, seconds: i64) -> Result<()> {
        self.write(name, seconds)?;
        let http = plain_http()?;
        let shows = async || {
            let reply = http.get(format!("{}/no-such-page", url_of(port))).send().await?;
            let date = reply.headers().get("date").context("no date")?.to_str()?;
            let mut time = date.split(' ').nth(4).context("no time")?.split(':');
            let theirs = time.try_fold(0, |sum, part| part.parse().map(|part: i64| sum * 60 + part))?;
            Ok(((now() as i64 + seconds - theirs + 2).rem_euclid(DAY) <= 4).then_some(()))
        };
        eventually(&format!("the clock of {name} to change"), shows).await
    }

    /// libfaketime names these for a child process that may follow, and a killed server would leave them.
    pub fn tidy(process: &Process) {
        for name in ["faketime_shm", "sem.faketime_sem"] {
            fs::remove_file(format!("/dev/shm/{name}_{}", process.pid())).ok();
        }
    }
}
