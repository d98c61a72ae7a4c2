//! The commands that need no network.

use std::io::Write;
use std::process::{Command, Output, Stdio};

use serde_json::{Value, json};

use crate::PROGRAM;

fn run(arguments: &str, input: &[u8]) -> Output {
    let piped = Stdio::piped;
    let mut child = Command::new(PROGRAM)
        .args(arguments.split(' '))
        .stdin(piped())
        .stdout(piped())
        .stderr(piped())
        .spawn()
        .unwrap();
    child.stdin.take().unwrap().write_all(input).unwrap();
    child.wait_with_output().unwrap()
}

#[test]
fn wire_decode_answers_each_line() {
    let input =
        b"0x060104016B0302AbCd\r\n02feffffffffffffffffffffffffffffffffff03\n\n028000\nzz\xff\n04021b5b";
    let expected = [
        r#"{"value":{"k":{"$bytes":"abcd"}}}"#,
        r#"{"value":170141183460469231731687303715884105727}"#,
        r#"{"error":"truncated"}"#,
        r#"{"error":"non_minimal_varint"}"#,
        r#"{"error":"invalid_hex"}"#,
        r#"{"value":"\u001b["}"#,
    ];
    assert_eq!(
        String::from_utf8(run("wire decode", input).stdout).unwrap().lines().collect::<Vec<_>>(),
        expected
    );
}

#[test]
fn explain_gives_the_verdict_the_bonds_and_the_slashes() {
    for (arguments, verdict, report_bond, appeal_bond, slashed) in [
        ("--votes 6,1", "revocation", "returned", None, &["1000"][..]),
        ("--votes 4,3", "warning", "returned", None, &["0"]),
        ("--votes 1,5", "dismissed", "forfeited", None, &["3000"]),
        ("--votes 0,0", "inconclusive", "returned", None, &["14000"]),
        (
            "--votes 7,0 --appeal 5,10 --appellant respondent",
            "dismissed",
            "forfeited",
            Some("returned"),
            &["7000", "5000"],
        ),
        (
            "--votes 5,2 --appeal 8,7 --appellant reporter",
            "delisting",
            "returned",
            Some("forfeited"),
            &["2000", "0"],
        ),
        ("--votes 5,2 --appeal 5,9", "delisting", "returned", Some("returned"), &["2000", "2000"]),
    ] {
        let printed: Value =
            serde_json::from_slice(&run(&format!("explain --json {arguments}"), b"").stdout).unwrap();
        assert_eq!(
            printed,
            json!({ "verdict": verdict, "report_bond": report_bond, "appeal_bond": appeal_bond, "slashed": slashed }),
            "{arguments}"
        );
    }
}

#[test]
fn explain_names_what_is_wrong_with_a_tally() {
    for (arguments, cause) in [
        ("--votes 5,3", "more votes than the panel's 7 seats"),
        ("--votes 5", "expected two counts"),
        ("--votes 7,0 --appeal 15,0 --appellant reporter", "the reporter cannot appeal"),
        ("--votes 1,1 --appeal 15,0", "is inconclusive"),
    ] {
        let output = run(&format!("explain {arguments}"), b"");
        assert!(
            !output.status.success() && String::from_utf8_lossy(&output.stderr).contains(cause),
            "{arguments}: {output:?}"
        );
    }
}
