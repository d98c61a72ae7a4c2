//! Canonical JSON parses again, and is its own canonical form.

#![no_main]

use assize_json::{canonical, parse};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Ok(value) = parse(bytes) {
        let once = canonical(&value);
        assert_eq!(canonical(&parse(&once).unwrap()), once);
    }
});
