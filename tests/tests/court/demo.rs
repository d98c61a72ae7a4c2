//! `assize demo`, down each road that a heard case can take.

use std::fs;
use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use serde_json::{Value, json};

use crate::PROGRAM;

/// Runs the demo, and checks `expected` and whatever holds for every case.
fn demo(arguments: &str, expected: Value) -> Value {
    let output =
        Command::new(PROGRAM).args(["demo", "--json"]).args(arguments.split_whitespace()).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let printed: Value = serde_json::from_slice(&output.stdout).unwrap();
    for (name, value) in expected.as_object().unwrap() {
        assert_eq!(printed[name], *value, "{name}");
    }
    assert_eq!(printed["handshake_before"], "accepted");
    assert!(printed["overlay_signatures"].as_u64().unwrap() >= 3);
    assert_eq!(printed["vault_balance"].as_str().unwrap(), printed["ledger_total"]);
    printed
}

fn keys<'a>(printed: &'a Value, name: &str) -> &'a [Value] {
    printed[name].as_array().unwrap()
}

#[test]
fn seven_for_harm_revoke_the_agent() {
    let printed = demo(
        "",
        json!({ "verdict": "revocation", "forum": "jury", "handshake_after": "revoked", "appeal_panel": null }),
    );
    assert_eq!(keys(&printed, "panel").len(), 7);
}

#[test]
fn five_delist_and_an_appeal_without_ten_changes_nothing() {
    demo(
        "--votes 5,2 --appeal 9,6 --appellant reporter",
        json!({ "verdict": "delisting", "handshake_after": "accepted" }),
    );
}

#[test]
fn three_warn_though_the_rest_are_absent() {
    demo("--votes 3,0", json!({ "verdict": "warning", "handshake_after": "accepted" }));
}

#[test]
fn too_few_votes_are_inconclusive() {
    demo("--votes 1,1", json!({ "verdict": "inconclusive", "handshake_after": "accepted" }));
}

#[test]
fn an_appeal_to_fifteen_other_jurors_reinstates_the_agent() {
    let printed = demo(
        "--appeal 5,10 --appellant respondent",
        json!({ "verdict": "dismissed", "handshake_after": "accepted" }),
    );
    assert_eq!(keys(&printed, "appeal_panel").len(), 15);
    assert!(keys(&printed, "panel").iter().all(|juror| !keys(&printed, "appeal_panel").contains(juror)));
}

#[test]
fn arbiters_hear_a_pool_of_21_and_a_jury_its_appeal() {
    let printed = demo(
        "--pool 21 --votes 0,7 --appeal 13,2",
        json!({ "forum": "arbiters", "verdict": "revocation", "handshake_after": "revoked" }),
    );
    assert_eq!((keys(&printed, "panel").len(), keys(&printed, "appeal_panel").len()), (3, 15));
}

#[test]
fn with_no_pool_the_second_bench_hears_the_appeal() {
    let printed = demo(
        "--pool 0 --appeal 0,15",
        json!({ "forum": "arbiters", "verdict": "dismissed", "handshake_after": "accepted" }),
    );
    assert_eq!(keys(&printed, "appeal_panel").len(), 3);
}

#[test]
fn an_interrupt_leaves_no_process_and_no_file() {
    // PostgreSQL runs as another user when this is root, so the folder is open to all.
    let scratch = tempfile::Builder::new()
        .permissions(std::os::unix::fs::PermissionsExt::from_mode(0o755))
        .tempdir()
        .unwrap();
    let marker = format!("TMPDIR={}", scratch.path().display());
    let processes = || {
        let environments = fs::read_dir("/proc")
            .unwrap()
            .filter_map(|process| fs::read(process.ok()?.path().join("environ")).ok());
        environments
            .filter(|variables| {
                variables.split(|byte| *byte == 0).any(|variable| variable == marker.as_bytes())
            })
            .count()
    };
    let mut demo = Command::new(PROGRAM)
        .arg("demo")
        .env("TMPDIR", scratch.path())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let mut steps = BufReader::new(demo.stdout.take().unwrap()).lines();
    steps.next().unwrap().unwrap();
    assert!(processes() >= 8);

    assert!(Command::new("sh").args(["-c", &format!("kill -INT {}", demo.id())]).status().unwrap().success());
    assert_eq!(demo.wait().unwrap().code(), Some(130));
    assert_eq!((processes(), fs::read_dir(scratch.path()).unwrap().count()), (0, 0));
}
