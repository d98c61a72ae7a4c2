//! Stands in for anvil or one of PostgreSQL's programs, by the name that it is called by, and runs the
//! real one in a container. That shares this machine's loopback, temporary folder and user, so the
//! devnet starts, kills and restarts it as it does any other process.

use std::env;
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, ExitCode, Stdio};
use std::time::Duration;

use anyhow::{Context, Result};
use testcontainers::core::{AccessMode, Mount};
use testcontainers::runners::AsyncRunner;
use testcontainers::{GenericImage, ImageExt};
use tokio::io::{copy, sink, stderr, stdin, stdout};

/// Set for the second copy of this program, which owns the container.
const KEEPER: &str = "IN_CONTAINER_PROGRAM";

fn main() -> Result<ExitCode> {
    let mut arguments = env::args();
    let called = arguments.next().context("no program name")?;
    if let Ok(program) = env::var(KEEPER) {
        let runtime = tokio::runtime::Runtime::new()?;
        let code = runtime.block_on(keep(&program, arguments.collect()));
        // A read of standard input may still be waiting.
        runtime.shutdown_background();
        return code;
    }
    // Tests end a node with SIGKILL, after which it can remove nothing. So a second process holds the
    // container, and removes it when its pipe from this one closes.
    let mut keeper = Command::new(env::current_exe()?)
        .args(arguments)
        .env(KEEPER, Path::new(&called).file_name().context("no program name")?)
        .stdin(Stdio::piped())
        .process_group(0)
        .spawn()?;
    let _lifeline = keeper.stdin.take();
    Ok(if keeper.wait()?.success() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

async fn keep(program: &str, arguments: Vec<String>) -> Result<ExitCode> {
    let image = match program {
        "anvil" => GenericImage::new("ghcr.io/foundry-rs/foundry", "v1.7.1"),
        _ => GenericImage::new("postgres", "17"),
    };
    let (user, folder) = (std::fs::metadata("/proc/self")?, env::temp_dir().display().to_string());
    let container = image
        .with_entrypoint(program)
        .with_cmd(arguments)
        .with_network("host")
        .with_user(format!("{}:{}", user.uid(), user.gid()))
        .with_mount(Mount::bind_mount(&folder, &folder))
        // initdb refuses a user who has no name.
        .with_mount(Mount::bind_mount("/etc/passwd", "/etc/passwd").with_access_mode(AccessMode::ReadOnly))
        .start()
        .await
        .with_context(|| format!("cannot start {program} in a container"))?;

    let run = async {
        let (mut printed, mut errors) = (container.stdout(true), container.stderr(true));
        let (mut our_output, mut our_errors) = (stdout(), stderr());
        tokio::try_join!(copy(&mut printed, &mut our_output), copy(&mut errors, &mut our_errors))?;
        loop {
            match container.exit_code().await? {
                Some(code) => return anyhow::Ok(code == 0),
                None => tokio::time::sleep(Duration::from_millis(20)).await,
            }
        }
    };
    let (mut lifeline, mut nowhere) = (stdin(), sink());
    let succeeded = tokio::select! {
        succeeded = run => succeeded,
        _ = copy(&mut lifeline, &mut nowhere) => Ok(false),
    };
    container.rm().await?;
    Ok(if succeeded? { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
