//! The decoder never panics, and accepts only the bytes that the encoder would write.

#![no_main]

use assize_wire::{Endorsement, Text, Value, Wire};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let value = Value::decode(bytes);
    if let Ok(value) = &value {
        assert_eq!(value.encode(), bytes);
    }
    // A type's own reader takes other paths, and must accept nothing that the general one refuses.
    if let Ok(typed) = Vec::<Option<Shape>>::decode(bytes) {
        assert!(value.is_ok());
        assert_eq!(typed.encode(), bytes);
    }
});

#[derive(Wire)]
enum Shape {
    A,
    B(Text),
    C { n: u64, on: bool },
    D(Endorsement),
}
