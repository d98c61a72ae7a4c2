//! Exact decimal amounts of any length.

use std::{cmp::Ordering, fmt, str::FromStr};

use serde_json::Value;

use crate::{Error, quote};

/// Held without leading or trailing zeros, so that equal values are equal structs.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Amount {
    negative: bool,
    whole: String,
    fraction: String,
}

impl Amount {
    /// A string keeps every digit. A number counts as its canonical form, since that is what is hashed.
    pub fn from_json(value: &Value) -> Result<Self, Error> {
        match value {
            Value::String(text) => text.parse(),
            Value::Number(number) => {
                let text = assize_json::canonical_number(number);
                let (mantissa, exponent) = text.split_once('e').unwrap_or((&text, "0"));
                Ok(mantissa.parse::<Self>()?.times_ten_to(exponent.parse().map_err(Error::new)?))
            }
            _ => Err(Error::new("an amount must be a number or a decimal string")),
        }
    }

    pub fn is_negative(&self) -> bool {
        self.negative
    }

    fn new(negative: bool, whole: &str, fraction: &str) -> Self {
        let (whole, fraction) = (whole.trim_start_matches('0'), fraction.trim_end_matches('0'));
        let is_zero = whole.is_empty() && fraction.is_empty();
        Self { negative: negative && !is_zero, whole: whole.into(), fraction: fraction.into() }
    }

    fn times_ten_to(self, exponent: isize) -> Self {
        let zeros = "0".repeat(exponent.unsigned_abs());
        let digits = format!("{zeros}{}{}{zeros}", self.whole, self.fraction);
        let (whole, fraction) =
            digits.split_at((zeros.len() + self.whole.len()).saturating_add_signed(exponent));
        Self::new(self.negative, whole, fraction)
    }

    /// The exact sum, unless an amount is negative.
    pub(crate) fn sum(amounts: &[&Self]) -> Option<Self> {
        let scale = amounts.iter().map(|amount| amount.fraction.len()).max().unwrap_or(0);
        let width = amounts.iter().map(|amount| amount.whole.len()).max().unwrap_or(0);
        let mut columns = vec![0_u64; width + scale];
        for amount in amounts {
            if amount.negative {
                return None;
            }
            let digits = amount.whole.bytes().chain(amount.fraction.bytes());
            for (column, digit) in columns[width - amount.whole.len()..].iter_mut().zip(digits) {
                *column += u64::from(digit - b'0');
            }
        }
        let mut carry = 0;
        for column in columns.iter_mut().rev() {
            (carry, *column) = ((*column + carry) / 10, (*column + carry) % 10);
        }
        let digits: String = columns.iter().map(|&digit| char::from(b'0' + digit as u8)).collect();
        Some(Self::new(false, &format!("{carry}{}", &digits[..width]), &digits[width..]))
    }

    fn magnitude(&self) -> (usize, &str, &str) {
        (self.whole.len(), &self.whole, &self.fraction)
    }
}

impl FromStr for Amount {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let unsigned = text.strip_prefix('-').unwrap_or(text);
        let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, "0"));
        let is_digits = |part: &str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit());
        if !is_digits(whole) || !is_digits(fraction) {
            return Err(Error::new(format_args!("{} is not a decimal amount such as 1234.50", quote(text))));
        }
        Ok(Self::new(text.starts_with('-'), whole, fraction))
    }
}

impl From<u128> for Amount {
    fn from(units: u128) -> Self {
        Self::new(false, &units.to_string(), "")
    }
}

impl Ord for Amount {
    fn cmp(&self, other: &Self) -> Ordering {
        match (self.negative, other.negative) {
            (false, false) => self.magnitude().cmp(&other.magnitude()),
            (true, true) => other.magnitude().cmp(&self.magnitude()),
            (mine, theirs) => theirs.cmp(&mine),
        }
    }
}

impl PartialOrd for Amount {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl fmt::Display for Amount {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let sign = if self.negative { "-" } else { "" };
        let whole = if self.whole.is_empty() { "0" } else { &self.whole };
        let point = if self.fraction.is_empty() { "" } else { "." };
        write!(f, "{sign}{whole}{point}{}", self.fraction)
    }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    fn thousandths(count: i64) -> Amount {
        let sign = if count < 0 { "-" } else { "" };
        format!("{sign}{}.{:03}", count.abs() / 1000, count.abs() % 1000).parse().unwrap()
    }

    #[test]
    fn a_number_counts_as_its_canonical_form_and_a_string_as_written() {
        for (json, expected) in [
            ("1E-1", "0.1"),
            ("-1.5e-7", "-0.00000015"),
            ("1.25e21", "1250000000000000000000"),
            ("9007199254740993", "9007199254740992"),
            (r#""9007199254740993""#, "9007199254740993"),
            (r#""-00.00""#, "0"),
        ] {
            assert_eq!(Amount::from_json(&json.parse().unwrap()).unwrap().to_string(), expected);
        }
    }

    #[test]
    fn ambiguous_spellings_are_refused() {
        for text in ["", "-", "1,5", "1 000", "1e3", ".5", "5.", "+1", "1.2.3", "\u{663}"] {
            assert!(text.parse::<Amount>().is_err(), "{text}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn order_and_sums_agree_with_integers(a in -20_000..200_000_i64, b in -2000..2000_i64) {
            let (left, right) = (thousandths(a), thousandths(b));
            prop_assert_eq!(left.cmp(&right), a.cmp(&b));
            prop_assert_eq!(Amount::sum(&[&left, &right]), (a >= 0 && b >= 0).then(|| thousandths(a + b)));
        }
    }
}
