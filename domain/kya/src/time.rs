//! JWT times, and the window in which a credential holds.

use jiff::Timestamp;

use crate::{Finding, Object, member};

/// A NumericDate claim. One beyond the calendar's ends is clamped, which keeps every comparison true.
pub fn numeric_date(claims: &Object, name: &str) -> Result<Option<Timestamp>, Finding> {
    let Some(value) = member(claims, name) else { return Ok(None) };
    let seconds = value.as_f64().ok_or_else(|| Finding::invalid(format_args!("{name} is not a number")))?;
    let calendar_end = if seconds < 0.0 { Timestamp::MIN } else { Timestamp::MAX };
    Ok(Some(Timestamp::new(seconds as i64, (seconds.fract() * 1e9) as i32).unwrap_or(calendar_end)))
}

#[derive(Debug, Clone, Copy)]
pub struct Window {
    pub start: Option<Timestamp>,
    pub end: Option<Timestamp>,
}

impl Window {
    pub fn read(claims: &Object) -> Result<Self, Finding> {
        let start = numeric_date(claims, "nbf")?.or(numeric_date(claims, "iat")?);
        Ok(Self { start, end: numeric_date(claims, "exp")? })
    }

    pub fn check(&self, time: Timestamp) -> Finding {
        match (self.start, self.end) {
            (Some(start), _) if time < start => {
                Finding::invalid(format_args!("{time} is before the start, {start}"))
            }
            (_, Some(end)) if time >= end => {
                Finding::invalid(format_args!("{time} is not before the expiry, {end}"))
            }
            _ => Finding::VALID,
        }
    }
}
