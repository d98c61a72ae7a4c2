//! Any input gets a whole report, and without trusted keys none rises above KYA-A1.

#![no_main]

use assize_kya::{Assurance, Options, Timestamp, verify};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let report = verify(bytes, &Options::at(Timestamp::MAX));
    assert!(report.assurance() <= Assurance::A1);
    assert_eq!(report.to_json()["checks"].as_array().unwrap().len(), 19);
});
