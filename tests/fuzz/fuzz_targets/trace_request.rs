//! Any request gets an outcome, and only a valid token has a composite status or a checked proof.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Ok(request) = assize_json::parse(bytes) {
        let outcome = assize_trace::verify_request(&request).to_json();
        assert_eq!(outcome["token"] == "valid", outcome["composite_status"].is_string());
        assert!(outcome["token"] == "valid" || outcome["proof"].is_null());
    }
});
