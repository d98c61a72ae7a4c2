//! What an exhibit shows about the reported purchase. The court and a juror's own client both call
//! [`examine`], so a juror need not take the court's word.
//!
//! No finding here keeps an exhibit out: a party may file whatever it likes, and jurors weigh it.

mod currency;
pub mod kya;
pub mod record;
pub mod trace;

use assize_court::evidence::Exhibit;
use assize_court::findings::Finding;
use assize_protocol::purchase::Purchase;

pub use currency::Currency;

/// The findings on `exhibit`, which are none unless its media type is one of the three known here.
///
/// `on_chain` is what a chain node says of the payer's proof in [`record::needs_chain`]'s purchase.
/// Without it, that one finding is unknown.
pub fn examine(exhibit: &Exhibit, reported: &Purchase, on_chain: Option<Finding>) -> Vec<Finding> {
    match essence(exhibit).as_str() {
        trace::MEDIA_TYPE => trace::examine(&exhibit.content, reported),
        kya::MEDIA_TYPE => kya::examine(&exhibit.content, reported),
        record::MEDIA_TYPE => record::examine(&exhibit.content, reported, on_chain),
        _ => Vec::new(),
    }
}

/// The media type without its parameters, in lower case.
fn essence(exhibit: &Exhibit) -> String {
    exhibit.media_type.split(';').next().unwrap_or_default().trim().to_ascii_lowercase()
}

/// A party's text inside a finding: short, quoted and escaped, so that it cannot pass for the court's.
fn quoted(text: impl ToString) -> String {
    format!("{:?}", text.to_string().chars().take(200).collect::<String>())
}

/// A time as TRACE and KYA count it.
fn signed_seconds(time: assize_protocol::Timestamp) -> i64 {
    time.try_into().unwrap_or(i64::MAX)
}
