//! Money, in whole atomic units.

use std::{fmt, str::FromStr};

use assize_wire::{DecodeError, Reader, Wire, Writer};

/// A number of atomic units, from 0 to the largest integer that the wire format holds.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Amount(i128);

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum AmountError {
    #[error("an amount is written with the digits 0-9 only")]
    NotDigits,
    #[error("this token has only {0} decimal places")]
    TooPrecise(u8),
    #[error("the amount is above 2^127 - 1 atomic units")]
    TooLarge,
}

impl Amount {
    pub const ZERO: Self = Self(0);

    pub const fn new(units: u64) -> Self {
        Self(units as i128)
    }

    pub const fn units(self) -> u128 {
        self.0 as u128
    }

    pub fn checked_add(self, other: Self) -> Option<Self> {
        self.0.checked_add(other.0).map(Self)
    }

    pub fn checked_sub(self, other: Self) -> Option<Self> {
        (self >= other).then(|| Self(self.0 - other.0))
    }

    pub fn saturating_sub(self, other: Self) -> Self {
        self.checked_sub(other).unwrap_or_default()
    }

    pub fn checked_mul(self, times: u64) -> Option<Self> {
        self.0.checked_mul(times.into()).map(Self)
    }

    /// One of `parts` equal shares, rounded down; nothing if there are no parts.
    pub fn share(self, parts: u64) -> Self {
        Self(self.0.checked_div(parts.into()).unwrap_or(0))
    }

    pub fn checked_sum(amounts: impl IntoIterator<Item = Self>) -> Option<Self> {
        amounts.into_iter().try_fold(Self::ZERO, Self::checked_add)
    }

    /// Reads a number of tokens such as `12.5`, exactly.
    pub fn from_tokens(text: &str, decimals: u8) -> Result<Self, AmountError> {
        let (whole, fraction) = text.trim().split_once('.').unwrap_or((text.trim(), ""));
        let (fraction, width) = (fraction.trim_end_matches('0'), usize::from(decimals));
        if whole.is_empty() {
            return Err(AmountError::NotDigits);
        }
        let amount = format!("{whole}{fraction:0<width$}").parse()?;
        if fraction.len() > width { Err(AmountError::TooPrecise(decimals)) } else { Ok(amount) }
    }

    /// The amount as a number of tokens, without trailing zeros.
    pub fn to_tokens(self, decimals: u8) -> String {
        let digits = format!("{:0>width$}", self.0, width = usize::from(decimals) + 1);
        let (whole, fraction) = digits.split_at(digits.len() - usize::from(decimals));
        match fraction.trim_end_matches('0') {
            "" => whole.to_owned(),
            fraction => format!("{whole}.{fraction}"),
        }
    }
}

impl TryFrom<u128> for Amount {
    type Error = AmountError;

    fn try_from(units: u128) -> Result<Self, AmountError> {
        units.try_into().map(Self).map_err(|_| AmountError::TooLarge)
    }
}

impl FromStr for Amount {
    type Err = AmountError;

    fn from_str(units: &str) -> Result<Self, AmountError> {
        if units.is_empty() || !units.bytes().all(|byte| byte.is_ascii_digit()) {
            return Err(AmountError::NotDigits);
        }
        units.parse().map(Self).map_err(|_| AmountError::TooLarge)
    }
}

impl fmt::Display for Amount {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(out)
    }
}

impl Wire for Amount {
    fn write(&self, out: &mut Writer) {
        out.int(self.0);
    }

    fn read(input: &mut Reader<'_>) -> Result<Self, DecodeError> {
        match input.int()? {
            ..0 => Err(DecodeError::Expected("an amount of zero or more")),
            units => Ok(Self(units)),
        }
    }
}

assize_wire::serde_as_string!(Amount);
