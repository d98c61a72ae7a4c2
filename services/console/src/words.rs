//! Values as people read them.

use assize_court::tally::Verdict;
use assize_protocol::Timestamp;
use serde::Serialize;

/// A variant's name in JSON, as words.
pub fn name_of(variant: impl Serialize) -> String {
    serde_json::json!(variant).as_str().unwrap_or_default().replace('_', " ").to_lowercase()
}

pub fn meaning(verdict: Verdict) -> &'static str {
    match verdict {
        Verdict::Revocation => "no client opens a session with the agent",
        Verdict::Delisting => "the agent leaves marketplace search, and handshakes still work",
        Verdict::Warning => "a warning shows with the agent's entry",
        Verdict::Dismissed => "the agent's standing is untouched",
        Verdict::Inconclusive => "it is final at once, and the payment may be reported once more",
    }
}

pub fn date(time: Timestamp) -> String {
    let instant = time.try_into().ok().and_then(|seconds| jiff::Timestamp::from_second(seconds).ok());
    instant.map_or_else(|| "never".into(), |instant| instant.strftime("%Y-%m-%d %H:%M:%S UTC").to_string())
}

/// Such as "in 3 h" or "12 s ago", rounded toward now, so that no deadline looks later than it is.
pub fn relative(time: Timestamp) -> String {
    let now = assize_client::now();
    let span = match time.abs_diff(now) {
        seconds @ ..120 => format!("{seconds} s"),
        seconds @ ..7_200 => format!("{} min", seconds / 60),
        seconds @ ..172_800 => format!("{} h", seconds / 3_600),
        seconds => format!("{} days", seconds / 86_400),
    };
    if time > now { format!("in {span}") } else { format!("{span} ago") }
}

/// Writes controls, line separators and direction overrides as `\uXXXX`, so that someone else's text
/// can neither move a terminal's cursor nor read as something that it is not.
pub fn escape(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for character in text.chars() {
        let moves_text = matches!(character, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        if character.is_control() || moves_text {
            escaped.push_str(&format!("\\u{:04x}", u32::from(character)));
        } else {
            escaped.push(character);
        }
    }
    escaped
}
