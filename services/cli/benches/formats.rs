//! Every command of `assize trace` and `assize kya`, with short chains and lists and with long ones.

#[path = "../../../domain/kya/tests/rules/authority.rs"]
mod authority;
#[path = "../tests/formats/desk.rs"]
#[expect(dead_code, reason = "the tests use the rest")]
mod desk;
#[path = "../tests/formats/kya_files.rs"]
mod kya_files;
#[path = "../tests/formats/trace_files.rs"]
mod trace_files;

use std::collections::BTreeMap;
use std::time::Instant;

use assize_kya::{Chain, Timestamp};
use serde_json::{Value, json};

use crate::authority::{Authority, ECDSA};
use crate::desk::Desk;
use crate::kya_files::{APPEND, LIST, PACK, VERIFY};

/// The entries of a chain. A status list has a hundred times as many.
const SIZES: [usize; 2] = [10, 50_000];

/// Milliseconds at each size, by command.
#[derive(Default)]
struct Figures(BTreeMap<String, Vec<u128>>);

impl Figures {
    fn run(&mut self, desk: &Desk, line: &str) -> String {
        let (started, printed) = (Instant::now(), desk.output(line));
        let name = line.split_whitespace().take(2).collect::<Vec<_>>().join(" ");
        self.0.entry(name).or_default().push(started.elapsed().as_millis());
        printed
    }

    fn trace(&mut self, size: usize) {
        let desk = &trace_files::prepared("verifier");
        self.run(desk, "trace keygen --out new.key");
        self.run(desk, "trace appraise component.json --key lab.key");
        let token = self.run(desk, trace_files::ISSUE);
        desk.write("token", &token);
        self.run(desk, "trace inspect token");
        let proof = self.run(desk, "trace prove token --challenge challenge.json --key holder.key");
        let [proof, context] = [proof, desk.read("context.json")].map(|text| text.parse::<Value>().unwrap());
        desk.write(
            "request",
            json!({"context": context, "now": 1000, "envelope_b64": token, "proof": proof}),
        );
        self.run(desk, "trace verify request");
        let (lines, check) = trace_files::receipts(size);
        desk.write("log", lines.join("\n"));
        self.run(desk, &check);
    }

    fn kya(&mut self, size: usize) {
        let desk = &kya_files::prepared("firm");
        for line in [
            "kya keygen --out new.key",
            "kya public new.key",
            "kya mandate mandate.json --key issuer.key --disclosable /contact",
            "kya withhold full.jwt /contact",
            "kya decide decision.json --key gate.key",
        ] {
            self.run(desk, line);
        }
        let (mut chain, decision) = (Chain::default(), desk.read("decision.jws"));
        for _ in 1..size {
            chain.append(decision.trim(), "denied", Timestamp::now()).unwrap();
        }
        desk.write("chain.json", chain.into_json());
        self.run(desk, APPEND);
        desk.write("status.jwt", self.run(desk, &format!("{LIST} --size {}", size * 100)));
        desk.write("pack.json", self.run(desk, PACK));
        let authority = Authority::new(ECDSA, "");
        desk.write("root.pem", authority.text("root.pem"));
        kya_files::with_tsa("200 OK", move |query| authority.reply(query), |stamp| self.run(desk, stamp));
        self.run(desk, &format!("{VERIFY} --tsa-anchor root.pem"));
    }
}

fn main() {
    let mut figures = Figures::default();
    for size in SIZES {
        figures.trace(size);
        figures.kya(size);
    }
    println!("{}", json!(figures.0));
}
