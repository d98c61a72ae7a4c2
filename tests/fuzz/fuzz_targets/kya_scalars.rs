//! Amounts, timestamp targets and keys read back from their own spelling.

#![no_main]

use assize_kya::{Amount, Jwk, PublicKey, Target};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let value = assize_json::parse(text.as_bytes()).unwrap_or_else(|_| text.into());
    if let Ok(amount) = Amount::from_json(&value) {
        assert_eq!(amount.to_string().parse(), Ok(amount));
    }
    if let Ok(target) = text.parse::<Target>() {
        assert_eq!(target.to_string().parse(), Ok(target));
    }
    let from_jwk = Jwk::from_json(&value).ok().and_then(|jwk| jwk.key().cloned());
    if let Some(key) = from_jwk.or_else(|| PublicKey::from_did_key(text)) {
        assert_eq!(PublicKey::from_did_key(&key.did_key()), Some(key));
    }
});
