//! What each version wrote to disk opens, whole, in this one. A fixture is never changed or removed.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use assize_court::genesis::Genesis;
use assize_court::memory::MemoryCourt;
use assize_court::secrets::CourtSecrets;
use assize_court::state::{Key, KeyRange, Scan};
use assize_court::tables::SEALED_SHARES;
use assize_court::verified::Verified;
use assize_devnet::Postgres;
use assize_node::{Court, Setup};
use assize_protocol::payment::Rail;
use assize_protocol::standing::Standing;
use assize_rails::{EvmSettings, Rails, RailsSettings};
use assize_store::Store;
use assize_wire::{Bytes, Hash, PublicKey, Wire};
use serde::Deserialize;
use serde_json::Value;
use sqlx::{AssertSqlSafe, Connection, PgConnection};

const PROGRAM: &str = env!("CARGO_BIN_EXE_assize-under-test");

/// Its seeds are of a development network that no longer exists.
#[derive(Deserialize)]
struct Facts {
    network: Hash,
    genesis: Bytes,
    court: Hash,
    secret: Hash,
    reporter: PublicKey,
    agent: PublicKey,
    open_case: u64,
}

fn fixtures() -> Result<Vec<(PathBuf, Facts)>> {
    let all = Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures");
    ensure!(all.join(env!("CARGO_PKG_VERSION")).exists(), "this version has no fixture: run `make fixture`");
    let read = |folder: PathBuf| {
        Ok((folder.clone(), serde_json::from_slice(&std::fs::read(folder.join("facts.json"))?)?))
    };
    std::fs::read_dir(all)?.map(|entry| read(entry?.path())).collect()
}

fn assize(folder: &Path, line: &str) -> Result<Value> {
    let output = Command::new(PROGRAM).args(line.split(' ')).arg("--json").current_dir(folder).output()?;
    ensure!(output.status.success(), "{line}: {}", String::from_utf8_lossy(&output.stderr));
    Ok(serde_json::from_slice(&output.stdout)?)
}

/// Restores a dump and opens it. Its state and its index of commands must be what its log gives.
async fn open_whole(
    postgres: &Postgres,
    dump: &Path,
    genesis: &Genesis,
    has_shares: bool,
) -> Result<(Store, String)> {
    let url = postgres.create_database(&Hash(assize_client::random()).to_string()[..16]).await?;
    let mut connection = PgConnection::connect(&url).await?;
    sqlx::raw_sql(AssertSqlSafe(std::fs::read_to_string(dump)?)).execute(&mut connection).await?;
    let store = Store::open(&url, genesis).await?;

    let (head, mut replayed) = (store.head().await?, MemoryCourt::new(genesis)?);
    while replayed.size() < head.checkpoint.size {
        for entry in store.entries(replayed.size()..head.checkpoint.size).await? {
            let index = replayed.replay(&entry)?.entry.index;
            let found = store.find_command(Verified::of_entry(&entry)?.id()).await?;
            assert_eq!(found.map(|(entry, _)| entry), Some(index));
            assert!(store.inclusion(index, head.checkpoint.size).await?.verify(&head.checkpoint).is_some());
        }
    }
    assert_eq!(replayed.checkpoint(), head.checkpoint);
    let everything =
        KeyRange { start: Key::first(0), end: Key::first(u8::MAX), limit: usize::MAX, descending: false };
    let mut expected = replayed.state().rows(&everything).context("no state")?;
    expected.retain(|(key, _)| has_shares || !SEALED_SHARES.holds(key));
    let is_same = store.read(|view| match view.rows(&everything) {
        None => Err(assize_court::state::Halt::NeedsRange(everything.clone())),
        Some(stored) => Ok(stored == expected),
    });
    assert!(is_same.await?, "the stored state is not what the log gives");
    let cosigned = head.cosigned.context("no overlay")?;
    genesis.lineage().check_overlay(&cosigned)?;
    assert!(replayed.contains(&cosigned.body().checkpoint));
    Ok((store, url))
}

#[test]
fn every_key_file_and_exported_log_opens() -> Result<()> {
    for (folder, facts) in fixtures()? {
        let key = assize(&folder, "key inspect --key key.age --passphrase-file passphrase")?;
        assert_eq!(key["account"], facts.reporter.to_string());
        let audit = assize(&folder, &format!("audit log --network {}", facts.network))?;
        assert_eq!(
            (&audit["valid"], &audit["cases"], &audit["verdicts"]),
            (&true.into(), &2.into(), &1.into())
        );
    }
    Ok(())
}

#[tokio::test]
async fn every_court_database_opens_with_its_evidence() -> Result<()> {
    let postgres = Postgres::start().await?;
    for (folder, facts) in fixtures()? {
        let genesis = Genesis::decode(&facts.genesis)?;
        let (_, database_url) = open_whole(&postgres, &folder.join("court.sql"), &genesis, false).await?;
        let Rail::Usdc { chain_id, token } = genesis.charter.rails[0] else { panic!("it takes USDC") };
        let unused = EvmSettings::new("http://chain.invalid".parse()?, chain_id, Some(token));
        let rails = Rails::final_only(&RailsSettings { evm: vec![unused], monero: None })?;
        let keys = vec![CourtSecrets::from_seed(&facts.court.0)];
        // Its tasks are dropped before they run: the replicas that they would call are long gone.
        let (court, _) =
            Court::start(Setup { database_url, genesis, keys, secret: facts.secret.0.into(), rails }).await?;
        let documents = court.evidence(facts.reporter, facts.open_case).await?;
        assert_eq!(documents.len(), 2);
        assert!(
            documents.iter().all(|held| held.document.as_ref().map(|it| it.digest()) == Some(held.digest))
        );
    }
    Ok(())
}

#[tokio::test]
async fn every_replica_database_opens_with_its_registry() -> Result<()> {
    let postgres = Postgres::start().await?;
    for (folder, facts) in fixtures()? {
        let genesis = Genesis::decode(&facts.genesis)?;
        let (store, _) = open_whole(&postgres, &folder.join("replica.sql"), &genesis, true).await?;
        let update = store.registry_update(None).await?.context("no overlay")?;
        let mut registry = None;
        assize_protocol::overlay::Registry::update(&mut registry, update, &genesis.lineage(), 0)?;
        let registry = registry.context("no registry")?;
        let proof = store.prove_agents(registry.snapshot().epoch, &[facts.agent]).await?.remove(0);
        assert!(registry.snapshot().contains(&proof));
        assert_eq!(registry.standing(&proof.entry), Standing::Revoked);

        let (last, _) = store.last_snapshot().await?.context("no snapshot")?;
        assert_eq!(store.enrolments(&last).await?.len(), 2);
        assert_eq!(store.transparency(0, 1_000).await?.len() as u64, last.epoch);
    }
    Ok(())
}
