//! The first line is a payload and the others are disclosures. `#N` stands for the digest of line N,
//! which a fuzzer could never guess. Withholding nothing must change no claim.

#![no_main]

use assize_kya::{Decision, Mandate, SdJwt, withhold};
use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD as BASE64};
use sha2::{Digest, Sha256};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let mut lines: Vec<_> = text.split('\n').take(8).map(String::from).collect();
    for index in (0..lines.len()).rev() {
        lines[index] = BASE64.encode(&lines[index]);
        let digest = BASE64.encode(Sha256::digest(&lines[index]));
        lines[..index].iter_mut().for_each(|line| *line = line.replace(&format!("#{index}"), &digest));
    }
    lines[0] = format!("{}.{}.", BASE64.encode("{}"), lines[0]);
    for token in [text, &(lines.join("~") + "~")] {
        let Ok(sd_jwt) = SdJwt::parse(token) else { continue };
        let disclosed = sd_jwt.disclose();
        Mandate::read(&disclosed);
        Decision::read(&disclosed.claims);
        match withhold(token, &[]) {
            Ok(again) => assert_eq!(SdJwt::parse(&again).unwrap().disclose().claims, disclosed.claims),
            Err(fault) => assert_eq!(Some(fault), disclosed.fault),
        }
    }
});
