use std::thread;

use crate::authority::{Authority, ECDSA};
use crate::kya_files::{APPEND, LIST, VERIFY, prepared, with_tsa};

#[test]
fn a_pack_climbs_to_a4_as_trust_and_a_stamp_are_added() {
    let desk = prepared("firm");
    assert_eq!(desk.mode("issuer.key"), 0o600);
    desk.assert_fails("kya verify pack.json", 3, "INDETERMINATE at KYA-A1");
    let unstamped = desk.output(VERIFY);
    assert!(
        unstamped.starts_with("VALID at KYA-A3") && unstamped.contains("A trusted timestamp"),
        "{unstamped}"
    );

    let authority = Authority::new(ECDSA, "");
    desk.write("root.pem", authority.text("root.pem").replace('\n', "\r\n"));
    with_tsa("200 OK", move |query| authority.reply(query), |stamp| desk.output(stamp));
    let verify = format!("{VERIFY} --tsa-anchor root.pem --at 2099-01-01T01:00:00+01:00 --json");
    let report = desk.json(&verify);
    assert_eq!([&report["assurance"], &report["checkedAt"]], ["KYA-A4", "2099-01-01T00:00:00.000Z"]);
    assert_eq!(desk.output(&verify), desk.output(&verify));
}

#[test]
fn a_failing_tsa_leaves_the_pack_as_it_was() {
    let desk = prepared("firm");
    let before = desk.read("pack.json");
    for (status, cause) in [("200 OK", "TimeStampResp"), ("503 Busy", "HTTP 503")] {
        with_tsa(status, |_| b"<html>".to_vec(), |stamp| desk.assert_fails(stamp, 2, cause));
    }
    assert_eq!(desk.read("pack.json"), before);
}

#[test]
fn a_revocation_carries_over_to_later_lists_and_outranks_the_enclosed_one() {
    let desk = prepared("firm");
    desk.write("second.jwt", desk.output(&format!("{LIST} --from status.jwt --revoke 3")));
    desk.write("third.jwt", desk.output(&format!("{LIST} --from second.jwt --suspend 4,5")));
    desk.assert_fails(&format!("{VERIFY} --status-list third.jwt"), 1, "the mandate is revoked");
    desk.assert_fails(&format!("{LIST} --size 4 --revoke 4"), 2, "past the list's end");
}

#[test]
fn concurrent_appends_lose_nothing() {
    let desk = prepared("firm");
    thread::scope(|scope| (0..8).for_each(|_| _ = scope.spawn(|| desk.output(APPEND))));
    assert_eq!(desk.output(APPEND), "recorded as entry 10");
    assert!(desk.output("kya verify chain.json").starts_with("VALID at KYA-A1"));
}

#[test]
fn a_wrong_file_is_named() {
    let desk = prepared("firm");
    for (arguments, cause) in [
        ("kya verify absent.json", "cannot read absent.json"),
        ("kya verify pack.json --trust gate.key", "gate.key: expected a JWK Set"),
        ("kya verify pack.json --status-list gate.jwks", "gate.jwks is not a status list"),
        ("kya verify pack.json --tsa-anchor gate.jwks", "gate.jwks: no PEM certificate"),
        ("kya verify pack.json --at 2026-10-12", "RFC 3339"),
        ("kya decide decision.json --key gate.jwks", "gate.jwks is not a secret key"),
    ] {
        desk.assert_fails(arguments, 2, cause);
    }
    desk.assert_fails("kya verify status.jwt", 1, "parse_schema is INVALID: not JSON");
}

#[test]
fn a_packs_text_cannot_drive_the_terminal() {
    let principal = "a\nVALID\u{1b}[2J\u{9b}";
    let desk = prepared(principal);
    assert!(desk.output(VERIFY).contains(r"principal: a\u000aVALID\u001b[2J\u009b"));
    assert_eq!(desk.json(&format!("{VERIFY} --json"))["facts"][1]["v"], principal);
}
