//! Writes the canonical form of RFC 8785.

use serde_json::{Number, Value};

/// The canonical bytes of a value.
pub fn canonical(value: &Value) -> Vec<u8> {
    let mut out = Vec::new();
    write_value(value, &mut out);
    out
}

/// The canonical bytes of an object with these members, so that some can be left out without a copy.
pub fn canonical_members<'a>(members: impl IntoIterator<Item = (&'a String, &'a Value)>) -> Vec<u8> {
    let mut out = Vec::new();
    write_object(members, &mut out);
    out
}

/// A number as ECMAScript prints the nearest double, so integers past 2^53 are rounded.
pub fn canonical_number(number: &Number) -> String {
    let double = number.as_f64().expect("every JSON number has a nearest double");
    ryu_js::Buffer::new().format_finite(double).to_owned()
}

fn write_value(value: &Value, out: &mut Vec<u8>) {
    match value {
        Value::Object(members) => write_object(members, out),
        Value::Array(items) => {
            out.push(b'[');
            for (index, item) in items.iter().enumerate() {
                if index > 0 {
                    out.push(b',');
                }
                write_value(item, out);
            }
            out.push(b']');
        }
        Value::Number(number) => out.extend(canonical_number(number).as_bytes()),
        Value::Null | Value::Bool(_) | Value::String(_) => write_literal(value, out),
    }
}

fn write_object<'a>(members: impl IntoIterator<Item = (&'a String, &'a Value)>, out: &mut Vec<u8>) {
    let mut members: Vec<_> = members.into_iter().collect();
    members.sort_by(|(a, _), (b, _)| a.encode_utf16().cmp(b.encode_utf16()));
    out.push(b'{');
    for (index, (name, value)) in members.into_iter().enumerate() {
        if index > 0 {
            out.push(b',');
        }
        write_literal(name, out);
        out.push(b':');
        write_value(value, out);
    }
    out.push(b'}');
}

// serde_json escapes exactly the characters that section 3.2.2.2 lists, in the same way.
fn write_literal(literal: &impl serde::Serialize, out: &mut Vec<u8>) {
    serde_json::to_writer(out, literal).expect("writing to memory cannot fail");
}

#[cfg(test)]
mod tests {
    fn canonical_text(text: &str) -> String {
        String::from_utf8(super::canonical(&crate::parse(text.as_bytes()).unwrap())).unwrap()
    }

    #[test]
    fn numbers_print_as_ecmascript_doubles() {
        assert_eq!(
            canonical_text("[-0, 19.90, 1E-1, 1e21, 1e20, 1e-7, 9007199254740993]"),
            "[0,19.9,0.1,1e+21,100000000000000000000,1e-7,9007199254740992]"
        );
    }

    #[test]
    fn members_sort_by_utf16_units() {
        assert_eq!(canonical_text("{\"\u{ffff}\":1,\"\u{10000}\":2}"), "{\"\u{10000}\":2,\"\u{ffff}\":1}");
    }

    #[test]
    fn only_quotes_backslashes_and_c0_controls_are_escaped() {
        assert_eq!(canonical_text(r#""\u001F\u000a\/\u007f\"""#), "\"\\u001f\\n/\u{7f}\\\"\"");
    }
}
