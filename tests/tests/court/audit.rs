//! The auditor, on a real log.

use std::fs;
use std::process::Command;

use anyhow::Result;
use assize_court::case::Phase;
use assize_court::command::{Action, Fact, Tick};
use assize_court::tally::Choice;
use assize_protocol::Amount;
use assize_tests::Scene;
use assize_wire::{Bytes, Hash, parse_hex};
use serde_json::{Value, json};

use crate::PROGRAM;

/// The exit code, the standard output and the standard error.
fn assize(network: Hash, arguments: &[&str]) -> (i32, String, String) {
    let output =
        Command::new(PROGRAM).args(arguments).env("ASSIZE_NETWORK", network.to_string()).output().unwrap();
    (
        output.status.code().unwrap(),
        String::from_utf8(output.stdout).unwrap(),
        String::from_utf8(output.stderr).unwrap(),
    )
}

fn report(network: Hash, arguments: &[&str]) -> Value {
    let (code, printed, errors) = assize(network, &[arguments, &["--json"]].concat());
    assert_eq!(code, 0, "{errors}");
    serde_json::from_str(&printed).unwrap()
}

/// Where each frame's length starts: the checkpoint's, then each entry's.
fn frames(log: &[u8]) -> Vec<usize> {
    let next = |at: &usize| {
        Some(at + 4 + u32::from_be_bytes(log[*at..at + 4].try_into().unwrap()) as usize)
            .filter(|next| *next < log.len())
    };
    std::iter::successors(Some("assize-log/1\n".len()), next).collect()
}

#[tokio::test]
async fn a_sound_log_passes_and_any_change_to_it_is_named() -> Result<()> {
    let mut scene = Scene::start(PROGRAM, 22, |_| ()).await?;
    let file = scene.seated_case().await?;
    scene.vote(file.case.id, &scene.seats(&file), Choice::Harm).await?;
    scene.network.reach(file.case.id, 0, Phase::Final).await?;
    let (id, url, chain) = (
        scene.network.client.network(),
        scene.network.court_url.clone(),
        scene.network.anvil.url().to_owned(),
    );
    let path = scene.network.folder().join("saved").display().to_string();

    // A certificate.
    let (_, certificate, _) = assize(id, &["certificate", "export", "1", "--court", &url]);
    fs::write(&path, format!("0x{}\r\n", certificate.trim().to_uppercase()))?;
    let certified = report(id, &["certificate", "verify", &path]);
    assert_eq!(
        [&certified["verdict"], &certified["agent"], &certified["is_final"]],
        [&json!("revocation"), &json!(scene.agent().public()), &json!(true)]
    );
    assert_eq!(assize(Hash::ZERO, &["certificate", "verify", &path]).0, 1);
    let certificate = parse_hex(&certificate)?;
    for place in (0..certificate.len()).step_by(certificate.len() / 40) {
        let mut altered = certificate.clone();
        altered[place] ^= 1 << (place % 8);
        fs::write(&path, Bytes(altered).to_string())?;
        assert_eq!(assize(id, &["certificate", "verify", &path]).0, 1, "byte {place}");
    }

    // The live log, with the chain.
    let live = report(id, &["audit", &url, "--vault-node", &chain]);
    assert_eq!([&live["verdicts"], &live["deposits_checked"], &live["beacons_checked"]], [1, 23, 1]);

    // The exported log.
    fs::remove_file(&path)?;
    assert_eq!(assize(id, &["log", "export", &path, "--court", &url]).0, 0);
    assert_eq!(report(id, &["audit", &path])["verdicts"], 1);
    assert!(assize(Hash::ZERO, &["audit", &path]).2.contains(&format!("genesis of network {id}")));
    let log = fs::read(&path)?;
    let (frames, fails) = (frames(&log), |bytes: &[u8], cause: &str| {
        fs::write(&path, bytes).unwrap();
        let (code, _, errors) = assize(id, &["audit", &path]);
        assert!(code == 1 && errors.contains(cause), "expected {cause:?}, got {code}: {errors}");
    });
    for place in (0..frames[1])
        .step_by(31)
        .chain((frames[1]..log.len()).step_by(log.len() / 25))
        .chain([frames[9], frames[9] + 3])
    {
        let mut altered = log.clone();
        altered[place] ^= 1 << (place % 8);
        let entry = frames.partition_point(|start| *start <= place).checked_sub(2);
        fails(&altered, &entry.map_or(String::new(), |index| format!("entry {index} fails")));
    }
    fails(&log[..frames[9]], "entry 8 fails: the file ends");
    fails(&log[..log.len() - 1], "the file ends");
    fails(&[&log[..], &[0]].concat(), "bytes follow");
    fails(&[], "not an exported log");

    // Four replicas that collude can credit a deposit that never was. Only the chain shows it.
    let (client, invented) = (
        scene.network.client.clone(),
        Fact::Deposit { id: 23, account: scene.buyer.public(), amount: Amount::new(1) },
    );
    // Their honest selves would take each report back.
    scene.network.replicas[..4].iter_mut().try_for_each(|replica| replica.pause())?;
    let mut credited = 0;
    for number in 0..4 {
        let tick = Tick {
            sequence: 1_000,
            facts: vec![invented.clone()],
            time: assize_client::now(),
            ..Tick::default()
        };
        let lie = client.sign(&scene.network.cast.replica(number).key, Action::Tick(Box::new(tick)));
        credited = client.submit(&lie, None).await?.entry.index;
    }
    scene.network.replicas[..4].iter_mut().try_for_each(|replica| replica.resume())?;
    client.cosigned_entry(credited).await?;
    assert_eq!(report(id, &["audit", &url])["deposits_checked"], Value::Null);
    assert!(assize(id, &["audit", &url, "--vault-node", &chain]).2.contains("credits deposit 23"));
    scene.network.anvil.process().kill()?;
    assert_eq!(
        assize(id, &["audit", &url, "--vault-node", &chain]).0,
        2,
        "a node that is down proves nothing"
    );
    Ok(())
}
