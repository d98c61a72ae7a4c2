//! Writes `tests/fixtures/<version>`: what a small network of this version leaves on disk.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use assize_court::case::Phase;
use assize_court::tally::Choice;
use assize_protocol::Amount;
use assize_tests::Scene;
use assize_wire::{Bytes, Wire};
use serde_json::json;
use tokio::process::Command;

const PROGRAM: &str = env!("CARGO_BIN_EXE_assize-under-test");

async fn run(command: &mut Command) -> Result<Vec<u8>> {
    let output = command.output().await?;
    ensure!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    Ok(output.stdout)
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures").join(env!("CARGO_PKG_VERSION"));
    fs::create_dir(&folder).with_context(|| format!("{} must not exist yet", folder.display()))?;
    let mut scene = Scene::start(PROGRAM, 22, |_| ()).await?;
    let (network, client) = (&scene.network, scene.network.client.clone());

    // One case is final and paid out, and another holds sealed ballots.
    let (decided, open) = tokio::try_join!(scene.seated_case(), async {
        network.reach(1, 0, Phase::Reply).await?;
        scene.seated_case().await
    })?;
    scene.vote(decided.case.id, &scene.seats(&decided), Choice::Harm).await?;
    network.reach(decided.case.id, 0, Phase::Final).await?;
    network.withdraw(&scene.buyer.key, Amount::new(1)).await?;
    scene.vote(open.case.id, &scene.seats(&open)[..3], Choice::NoHarm).await?;

    let (key, id) = (network.key_file("buyer", &scene.buyer)?, client.network().to_string());
    let assize = |arguments: &str| {
        let mut command = Command::new(PROGRAM);
        command.args(arguments.split(' ')).current_dir(&folder).env("ASSIZE_KEY", &key);
        command.env("ASSIZE_COURT", &network.court_url).env("ASSIZE_NETWORK", &id);
        command
    };
    fs::write(folder.join("passphrase"), "not a secret\n")?;
    run(&mut assize("key backup --out key.age --new-passphrase-file passphrase")).await?;
    run(&mut assize("log export log")).await?;
    let seed = |role| Bytes(network.cast.person(role, 0).seed.0.to_vec());
    let facts = json!({
        "network": id, "genesis": Bytes(client.genesis().encode()), "court": seed("court"), "secret": seed("court-secret"),
        "reporter": scene.buyer.public(), "agent": scene.agent().public(), "open_case": open.case.id,
    });
    fs::write(folder.join("facts.json"), format!("{facts:#}\n"))?;

    scene.network.servers().try_for_each(|process| process.kill())?;
    for (name, database) in [("court.sql", "court"), ("replica.sql", "replica_0")] {
        let url = scene.network.postgres.url(database);
        let dump =
            String::from_utf8(run(Command::new("pg_dump").args(["--no-owner", "--inserts", &url])).await?)?;
        // The rest is comments, and commands for psql alone.
        let statements = dump.lines().filter(|line| !line.is_empty() && !line.starts_with(['-', '\\']));
        fs::write(folder.join(name), statements.map(|line| format!("{line}\n")).collect::<String>())?;
    }
    Ok(())
}
