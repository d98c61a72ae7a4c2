//! An envelope that opens has one encoding: sealing its payload again changes only key id and signature.

#![no_main]

use assize_trace::{Envelope, SigningKey};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Ok(envelope) = Envelope::open_any(bytes) {
        let again = Envelope::seal(envelope.kind, envelope.payload, &SigningKey::from_bytes(&[1; 32]));
        assert_eq!(again.len(), bytes.len());
        assert!(again.iter().zip(bytes).filter(|(ours, theirs)| ours != theirs).count() <= 32 + 64);
    }
});
