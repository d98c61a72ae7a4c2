//! A status list that can be read survives being written again.

#![no_main]

use assize_kya::StatusList;
use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};

libfuzzer_sys::fuzz_target!(|input: (u8, u64, &[u8])| {
    let (bits, index, bytes) = input;
    // Random bytes seldom carry zlib's checksum, so they are also tried as the inflated list.
    for deflated in [bytes, &miniz_oxide::deflate::compress_to_vec_zlib(bytes, 1)] {
        let claim = serde_json::json!({"bits": bits, "lst": BASE64_URL_SAFE_NO_PAD.encode(deflated)});
        if let Ok(list) = StatusList::from_json(&claim) {
            assert_eq!(StatusList::from_json(&list.to_json()).unwrap().get(index), list.get(index));
        }
    }
});
