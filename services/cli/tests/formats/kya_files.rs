//! What the KYA commands work on.

use std::{
    io::{BufRead, BufReader, Read, Write},
    net::TcpListener,
    thread,
};

use serde_json::json;

use crate::desk::Desk;

pub const APPEND: &str = "kya append chain.json --decision decision.jws --result executed";
pub const LIST: &str = "kya status-list --uri https://issuer.example/status --key issuer.key";
pub const PACK: &str = "kya pack --mandate mandate.jwt --decision decision.jws --chain chain.json \
                    --status-list status.jwt --keys issuer.jwks --keys gate.jwks";
pub const VERIFY: &str = "kya verify pack.json --trust issuer.jwks --trust gate.jwks";

/// Every step from keys to an unstamped pack.
pub fn prepared(principal: &str) -> Desk {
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
pub fn with_tsa<T>(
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
