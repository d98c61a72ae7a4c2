use serde_json::json;

use crate::desk::Desk;
use crate::trace_files::{ISSUE, prepared, receipts};

#[test]
fn an_issued_token_and_its_proof_verify_until_they_expire() {
    let desk = prepared("verifier");
    let token = desk.output(ISSUE);
    desk.write("token", &token);
    let proof = desk.json("trace prove token --challenge challenge.json --key holder.key");
    let context: serde_json::Value = desk.read("context.json").parse().unwrap();
    let ask_at = |now| {
        desk.write("request", json!({"context": context, "now": now, "envelope_b64": token, "proof": proof}))
    };

    ask_at(1000);
    let expected = json!({"token": "valid", "composite_status": "affirming", "proof": "valid"});
    assert_eq!(desk.json("trace verify request --json"), expected);
    ask_at(1030);
    desk.assert_fails("trace verify request", 1, "proof: holder_proof_expired");
    assert!(desk.run("trace verify request --json").stderr.contains("outside its challenge's"));
    ask_at(1100);
    desk.assert_fails("trace verify request --json", 1, r#""token": "token_expired_or_future""#);
    desk.assert_fails(
        "trace prove token --challenge challenge.json --key lab.key",
        2,
        "not the token's holder",
    );
}

#[test]
fn a_key_file_is_private_never_overwritten_and_read_as_people_save_it() {
    let desk = prepared("verifier");
    assert_eq!(desk.mode("issuer.key"), 0o600);
    let token = desk.output(ISSUE);
    desk.assert_fails("trace keygen --out issuer.key", 2, "exists");
    desk.write("issuer.key", format!("\u{feff}0x{}\r\n", desk.read("issuer.key").trim().to_uppercase()));
    assert_eq!(desk.output(ISSUE), token);
    desk.write("issuer.key", "abc");
    desk.assert_fails(ISSUE, 2, "issuer.key is not a secret key: expected 64 hex digits");
}

#[test]
fn inspecting_a_token_cannot_drive_the_terminal() {
    let name = "a\u{1b}[2J\u{9b}\u{202e}z";
    let desk = prepared(name);
    desk.write("token", desk.output(ISSUE));
    assert!(!desk.output("trace inspect token").contains(['\u{1b}', '\u{9b}', '\u{202e}']));
    assert_eq!(desk.json("trace inspect token")["unverified_payload"]["iss"], name);
}

#[test]
fn a_receipt_chain_shows_gaps_and_a_cut_end() {
    let (desk, (lines, check)) = (Desk::new(), receipts(3));
    desk.write("log", lines.join("\r\n") + "\r\n\r\n");
    assert!(desk.output(&check).starts_with("valid: 3 receipts"));
    desk.write("log", format!("{}\n{}", lines[0], lines[2]));
    desk.assert_fails(&check, 1, "broken at line 2");
    desk.write("log", lines[..2].join("\n"));
    desk.assert_fails(&check, 1, "the chain ends at");
    desk.write("log", "");
    desk.assert_fails(&check, 2, "holds no receipts");
}
