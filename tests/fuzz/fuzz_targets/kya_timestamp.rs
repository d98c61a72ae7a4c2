//! No timestamp token is trusted without an anchor, and a reply yields only its request's imprint.

#![no_main]

use assize_kya::{Timestamp, TimestampRequest, TimestampToken};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Ok(token) = TimestampToken::parse(bytes) {
        assert!(!token.check_trust(&[], Timestamp::MAX).passes());
    }
    let request = TimestampRequest { imprint: [0; 32], nonce: 0 };
    if let Ok(token) = request.read_reply(bytes) {
        TimestampToken::parse(&token).unwrap().check_imprint(&request.imprint).unwrap();
    }
});
