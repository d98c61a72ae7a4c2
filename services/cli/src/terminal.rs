//! Standard output, on which other people's text must stay text.

use std::{
    fmt::{Display, Write as _},
    io::{self, Write},
};

use serde_json::Value;

/// Writes controls, line separators and direction overrides as `\uXXXX`.
pub fn escape(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for character in text.chars() {
        let moves_text = matches!(character, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        if character.is_control() || moves_text {
            write!(escaped, "\\u{:04x}", u32::from(character)).expect("writing to memory cannot fail");
        } else {
            escaped.push(character);
        }
    }
    escaped
}

pub fn print_line(line: impl Display) -> io::Result<()> {
    writeln!(io::stdout(), "{}", escape(&line.to_string()))
}

/// Prints indented JSON. The escapes are JSON's own, so the value stays the same.
pub fn print_json(value: &Value) -> io::Result<()> {
    let lines: Vec<_> = format!("{value:#}").lines().map(escape).collect();
    writeln!(io::stdout(), "{}", lines.join("\n"))
}
