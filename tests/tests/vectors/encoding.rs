//! The canonical encoding.

use assize_wire::{Bytes, Value, Wire};
use serde_json::json;

use crate::sheet::Sheet;

pub fn sheet() -> Sheet {
    let nested = |depth| format!("{}00", "0501".repeat(depth));
    let cases = [
        ("null", "00", "accepted"),
        ("true", "0101", "accepted"),
        ("0", "0200", "accepted"),
        ("-1", "0201", "accepted"),
        ("64", "028001", "accepted"),
        ("-2^127", &format!("02{}03", "ff".repeat(18)), "accepted"),
        ("the bytes 00 ff", "030200ff", "accepted"),
        ("the string U+00E9", "0402c3a9", "accepted"),
        ("[null, false]", "0502000100", "accepted"),
        ("{z: 1, aa: 2}, the shorter key first", "060204017a0202040261610204", "accepted"),
        ("32 nested arrays", &nested(32), "accepted"),
        ("33 nested arrays", &nested(33), "too_deep"),
        ("nothing", "", "truncated"),
        ("a length past the end", "03ffffffff0f00", "truncated"),
        ("two values", "0000", "trailing_bytes"),
        ("tag 07", "07", "reserved_tag"),
        ("bool 02", "0102", "invalid_bool"),
        ("0 in two bytes", "028000", "non_minimal_varint"),
        ("a length in two bytes", "03810000", "non_minimal_varint"),
        ("129 bits", &format!("02{}04", "ff".repeat(18)), "varint_overflow"),
        ("the byte ff as a string", "0401ff", "invalid_utf8"),
        ("e, then U+0301", "040365cc81", "not_nfc"),
        ("an integer as a key", "0601020000", "key_not_string"),
        ("one key twice", "06020401610004016100", "duplicate_key"),
        ("{aa, z}, in alphabetical order", "0602040261610004017a00", "unsorted_keys"),
    ];
    let mut sheet = Sheet::default();
    for (name, bytes, expected) in cases {
        let bytes: Bytes = bytes.parse().unwrap();
        let decoded = Value::decode(&bytes).inspect(|value| assert_eq!(value.encode(), bytes.0));
        sheet.check(
            &format!("decode {name}"),
            json!({ "bytes": bytes }),
            decoded.map_err(|error| error.code()),
            expected,
        );
    }
    sheet
}
