use std::{
    io::{BufRead, BufReader, Read, Write},
    net::TcpListener,
    thread,
};

use serde_json::json;

use crate::{
    Desk,
    authority::{Authority, ECDSA},
};

const APPEND: &str = "kya append chain.json --decision decision.jws --result executed";
const LIST: &str = "kya status-list --uri https://issuer.example/status --key issuer.key";
const PACK: &str = "kya pack --mandate mandate.jwt --decision decision.jws --chain chain.json \
                    --status-list status.jwt --keys issuer.jwks --keys gate.jwks";
const VERIFY: &str = "kya verify pack.json --trust issuer.jwks --trust gate.jwks";

/// Every step from keys to an unstamped pack.
fn prepared(principal: &str) -> Desk {
    let desk = Desk::new();
    let save = |name, arguments: &str| desk.write(name, desk.output(arguments) + "\r\n");
    save("issuer.jwks", "kya keygen --out issuer.key --alg ES256");
    save("gate.jwks", "kya keygen --out gate.key");
    let mandate = json!({
        "iss": desk.output("kya public issuer.key --did"), "vct": "mandate", "jti": "m1", "sub": "agent",
        "principal": principal, "contact": "desk 4", "scope": ["purchase.*"], "max_amount": "100",
        "currency": "CHF", "counterparties": ["shop"],
        "status": {"status_list": {"idx": 3, "uri": "https://issuer.example/status"}},
    });
    let action =
        json!({"type": "purchase.goods", "amount": "99.95", "currency": "CHF", "counterparty": "shop"});
    desk.write("mandate.json", mandate);
    desk.write(
        "decision.json",
        json!({"jti": "d1", "sub": "agent", "mid": "m1", "dec": "allow", "act": action}),
    );
    save(
        "full.jwt",
        "kya mandate mandate.json --key issuer.key --disclosable /contact --disclosable /principal",
    );
    save("mandate.jwt", "kya withhold full.jwt /contact");
    save("decision.jws", "kya decide decision.json --key gate.key");
    desk.output(APPEND);
    save("status.jwt", &format!("{LIST} --size 64"));
    save("pack.json", PACK);
    desk
}

/// Runs a stamp command against a loopback server that answers one request.
fn with_tsa<T>(
    status: &str,
    answer: impl Fn(&[u8]) -> Vec<u8> + Send + 'static,
    run: impl FnOnce(&str) -> T,
) -> T {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (url, status) = (format!("http://{}", listener.local_addr().unwrap()), status.to_owned());
    let server = thread::spawn(move || {
        let mut stream = BufReader::new(listener.accept().unwrap().0);
        let head: Vec<_> =
            stream.by_ref().lines().map(Result::unwrap).take_while(|line| !line.is_empty()).collect();
        assert!(head.contains(&"content-type: application/timestamp-query".to_owned()));
        let length = head.iter().find_map(|line| line.strip_prefix("content-length: ")).unwrap();
        let mut query = vec![0; length.parse().unwrap()];
        stream.read_exact(&mut query).unwrap();
        let reply = answer(&query);
        let head = format!("HTTP/1.1 {status}\r\ncontent-length: {}\r\n\r\n", reply.len());
        stream.get_mut().write_all(&[head.as_bytes(), &reply].concat()).unwrap();
    });
    let outcome = run(&format!("kya stamp pack.json --tsa {url}"));
    server.join().unwrap();
    outcome
}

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
