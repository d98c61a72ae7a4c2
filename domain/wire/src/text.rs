//! Strings that the canonical encoding accepts.

use std::{convert::Infallible, fmt, ops::Deref, str::FromStr};

use unicode_normalization::UnicodeNormalization;

use crate::{DecodeError, Reader, Wire, Writer};

/// A string in Unicode normal form C. Making one from typed text normalises it; decoding never does.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Text(String);

pub(crate) fn is_nfc(text: &str) -> bool {
    text.is_ascii() || unicode_normalization::is_nfc(text)
}

impl From<&str> for Text {
    fn from(text: &str) -> Self {
        Self(text.nfc().collect())
    }
}

impl FromStr for Text {
    type Err = Infallible;

    fn from_str(text: &str) -> Result<Self, Infallible> {
        Ok(text.into())
    }
}

impl Deref for Text {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for Text {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(out)
    }
}

impl Wire for Text {
    fn write(&self, out: &mut Writer) {
        out.string(&self.0);
    }

    fn read(input: &mut Reader<'_>) -> Result<Self, DecodeError> {
        Ok(Self(input.string()?.to_owned()))
    }
}

crate::serde_as_string!(Text);
