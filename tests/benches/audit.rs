//! Entries audited a second by `assize audit`, over the rate of their bare signature checks on the same cores.

use std::process::Command;
use std::time::Instant;

use anyhow::{Result, ensure};
use assize_court::case::Phase;
use assize_court::verified::Verified;
use assize_tests::load::{self, median};
use assize_tests::{Scene, docket, in_parallel};
use assize_wire::Endorsement;
use ed25519_dalek::{Signature, VerifyingKey};
use futures::TryStreamExt;
use serde_json::{Value, json};

const PROGRAM: &str = env!("CARGO_BIN_EXE_assize-under-test");
const CASES: usize = 5_000;
const RUNS: usize = 5;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let scene = Scene::start(PROGRAM, 22, docket::unhurried).await?;
    let (client, url) = (&scene.network.client, &scene.network.court_url);
    eprintln!("hearing {CASES} cases");
    for cases in scene.seat_cases(CASES).await?.chunks(1_000) {
        load::send(url, &load::requests(&scene.ballots(cases)), 64, None).await?;
        for case in cases {
            scene.network.reach(case.id, 0, Phase::AppealWindow).await?;
        }
    }
    let (file, network) = (tempfile::NamedTempFile::new()?, client.network().to_string());
    let assize = |arguments: &[&str]| {
        let output =
            Command::new(PROGRAM).args(arguments).arg(file.path()).args(["--network", &network]).output()?;
        ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        Ok(output.stdout)
    };
    assize(&["log", "export", "--court", url])?;
    let entries = serde_json::from_slice::<Value>(&assize(&["audit", "--json"])?)?["entries"]
        .as_u64()
        .unwrap_or(0) as usize;

    let (mut commands, mut pages) = (Vec::new(), client.log(1).await?);
    while commands.len() + 1 < entries {
        let page = pages.try_next().await?.into_iter().flat_map(|page| page.entries);
        commands.extend(page.map(|entry| Verified::of_entry(&entry)).collect::<Result<Vec<_>, _>>()?);
    }
    let signed = commands[..entries - 1].iter().flat_map(|command| command.carried().iter().chain([command]));
    let signatures: Vec<_> =
        signed.map(|command| (command.signed().digest(), command.signed().endorsement)).collect();
    drop(scene);
    // The library's own strict check is slower than ours, even with each key decompressed beforehand.
    let for_library = in_parallel(&signatures, |(digest, Endorsement { signer, signature })| {
        (
            VerifyingKey::from_bytes(&signer.0).expect("it has verified"),
            *digest,
            Signature::from_bytes(&signature.0),
        )
    });

    let (mut audits, mut ratios, mut to_library) = (Vec::new(), Vec::new(), Vec::new());
    for _ in 0..RUNS {
        let started = Instant::now();
        let checks = in_parallel(&for_library, |(key, digest, signature)| {
            key.verify_strict(&digest.0, signature).is_ok()
        });
        let library = started.elapsed().as_secs_f64();
        ensure!(!checks.contains(&false));
        let started = Instant::now();
        ensure!(
            !in_parallel(&signatures, |(digest, endorsement)| endorsement.covers(digest)).contains(&false)
        );
        let (bare, started) = (started.elapsed().as_secs_f64(), Instant::now());
        assize(&["audit"])?;
        let audit = started.elapsed().as_secs_f64();
        audits.push(audit);
        ratios.push(bare / audit);
        to_library.push(library / audit);
    }
    let (rate, ratio) = ((entries as f64 / median(audits)).round(), load::hundredths(median(ratios)));
    println!(
        "{}",
        json!({
            "entries": entries,
            "signatures": signatures.len(),
            "entries_per_second": rate,
            "ratio": ratio,
            "ratio_to_verify_strict": load::hundredths(median(to_library)),
        })
    );
    Ok(())
}
