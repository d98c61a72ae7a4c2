//! The Monero launcher is exercised by the tests of `assize-rails`, which share one slow start.

use std::path::Path;
use std::time::Duration;
use std::{env, fs, thread};

use alloy::eips::BlockNumberOrTag;
use alloy::primitives::{Address, U256};
use alloy::providers::Provider;
use anyhow::Result;
use assize_contracts::{BondVault, DevToken};
use assize_devnet::{Anvil, AnvilOptions, Launch, Postgres, Process};
use tempfile::TempDir;

fn sleeper(folder: &Path) -> Result<Process> {
    Launch::new("sleep", folder.join("sleep.log")).arg("600").spawn()
}

/// The kernel's one-letter state, or `None` once the process is dead.
fn state_of(pid: u32) -> Option<char> {
    let stat = fs::read_to_string(format!("/proc/{pid}/stat")).ok()?;
    stat.rsplit_once(") ")?.1.chars().next().filter(|&state| state != 'Z')
}

async fn eventually(what: &str, condition: impl Fn() -> bool) {
    for _ in 0..1000 {
        if condition() {
            return;
        }
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
    panic!("it never happened that {what}");
}

#[tokio::test]
async fn a_process_pauses_restarts_and_ends_with_its_handle() -> Result<()> {
    let folder = TempDir::new()?;
    let mut process = sleeper(folder.path())?;
    let first = process.pid();
    process.pause()?;
    assert_eq!(state_of(first), Some('T'));
    process.resume()?;
    eventually("it went on", || state_of(first) == Some('S')).await;

    process.restart()?;
    let second = process.pid();
    assert!(state_of(first).is_none() && state_of(second).is_some());
    drop(process);
    assert_eq!(state_of(second), None);
    Ok(())
}

#[tokio::test]
async fn a_process_outlives_the_thread_that_asked_for_it() -> Result<()> {
    let folder = TempDir::new()?;
    let path = folder.path().to_owned();
    let spawning =
        thread::spawn(move || sleeper(&path).inspect(|_| thread::sleep(Duration::from_millis(300))));
    let mut process = spawning.join().expect("the thread finishes")?;
    tokio::time::sleep(Duration::from_millis(300)).await;
    process.ensure_running()
}

/// Runs a second copy of itself as the owner, and kills that.
#[tokio::test]
async fn children_die_with_an_owner_that_is_killed() -> Result<()> {
    const FOLDER: &str = "ASSIZE_TEST_OWNER_FOLDER";
    if let Some(folder) = env::var_os(FOLDER) {
        let child = sleeper(folder.as_ref())?;
        let postgres = Postgres::start().await?;
        let server =
            postgres.query("postgres", "SELECT split_part(pg_read_file('postmaster.pid'), E'\\n', 1)");
        fs::write(Path::new(&folder).join("pids"), format!("{} {}", child.pid(), server.await?))?;
        return std::future::pending().await;
    }

    let folder = TempDir::new()?;
    // PostgreSQL may run as another user, who must be able to reach its own folder inside this one.
    fs::set_permissions(folder.path(), std::os::unix::fs::PermissionsExt::from_mode(0o755))?;
    let mut owner = Launch::new(env::current_exe()?, folder.path().join("owner.log"))
        .args(["--exact", "children_die_with_an_owner_that_is_killed"])
        .env(FOLDER, folder.path())
        .env("TMPDIR", folder.path())
        .spawn()?;
    let read_pids = || async {
        let text = fs::read_to_string(folder.path().join("pids"))?;
        Ok(text.split(' ').map(str::parse).collect::<Result<Vec<u32>, _>>()?)
    };
    let pids = owner.wait_until_ready(read_pids).await?;
    assert_eq!(pids.iter().filter_map(|&pid| state_of(pid)).count(), 2);

    owner.kill()?;
    eventually("both children died", || pids.iter().all(|&pid| state_of(pid).is_none())).await;
    Ok(())
}

#[tokio::test]
async fn a_failed_start_says_why() -> Result<()> {
    let folder = TempDir::new()?;
    let log = folder.path().join("log");
    let missing = Launch::new("no-such-program", &log).spawn().err().expect("it cannot start");
    assert!(missing.to_string().contains("no-such-program is not on PATH"), "{missing}");

    let script = ["-c", "echo \"$COMPLAINT\" >&2; exit 3"];
    let mut process = Launch::new("sh", &log).args(script).env("COMPLAINT", "bad flag").spawn()?;
    let never = || async { Err::<(), _>(anyhow::anyhow!("not yet")) };
    let error = process.wait_until_ready(never).await.unwrap_err().to_string();
    assert!(error.contains("exit status: 3") && error.contains("bad flag"), "{error}");
    Ok(())
}

#[tokio::test]
async fn postgres_keeps_a_commit_through_a_kill() -> Result<()> {
    let mut postgres = Postgres::start().await?;
    assert_eq!(postgres.create_database("court").await?, postgres.url("court"));
    assert!(postgres.create_database("a\"b").await.unwrap_err().to_string().contains("letters, digits"));
    assert_eq!(postgres.query("court", "SHOW fsync").await?, "on");
    postgres.query("court", "CREATE TABLE kept AS SELECT 7 AS number").await?;

    postgres.kill()?;
    assert!(postgres.query("court", "SELECT 1").await.is_err());
    postgres.restart().await?;
    assert_eq!(postgres.query("court", "SELECT number FROM kept").await?, "7");
    Ok(())
}

#[tokio::test]
async fn anvil_deploys_funds_and_finalises() -> Result<()> {
    let anvil = Anvil::start(AnvilOptions { chain_id: 77, ..AnvilOptions::ticking() }).await?;
    let provider = anvil.provider();
    let holder = Address::repeat_byte(1);
    let token = anvil.deploy_token().await?;
    let (vault, (), ()) = tokio::try_join!(
        anvil.deploy_vault(token, std::slice::from_ref(&holder)),
        anvil.mint(token, holder, 5),
        anvil.mint(token, holder, 6)
    )?;
    anvil.give_gas(holder).await?;

    assert_eq!(provider.get_chain_id().await?, 77);
    assert_eq!(DevToken::new(token, provider).balanceOf(holder).call().await?, U256::from(11));
    assert_eq!(BondVault::new(vault, provider).currentSigners().call().await?.signers, [holder]);
    assert!(provider.get_balance(holder).await? > U256::ZERO);

    let newest = provider.get_block_number().await?;
    anvil.finalize().await?;
    let finalized = provider.get_block_by_number(BlockNumberOrTag::Finalized).await?.expect("a block");
    assert!(finalized.header.number >= newest);
    Ok(())
}
