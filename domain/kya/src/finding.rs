//! The outcome of one check.

use std::fmt;

use serde::Serialize;

use crate::Error;

/// Ordered from least to most severe.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum Status {
    /// There was nothing to check.
    Skipped,
    Valid,
    /// The rule can be shown neither true nor false.
    Indeterminate,
    /// The rule is shown false.
    Invalid,
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(f)
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Finding {
    pub status: Status,
    /// Why the check did not pass. It may quote untrusted text.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
}

impl Finding {
    pub(crate) const VALID: Self = Self { status: Status::Valid, detail: None };
    pub(crate) const SKIPPED: Self = Self { status: Status::Skipped, detail: None };

    pub(crate) fn invalid(detail: impl ToString) -> Self {
        Self { status: Status::Invalid, detail: Some(detail.to_string()) }
    }

    pub(crate) fn indeterminate(detail: impl ToString) -> Self {
        Self { status: Status::Indeterminate, detail: Some(detail.to_string()) }
    }

    pub(crate) fn require(holds: bool, otherwise: &str) -> Self {
        if holds { Self::VALID } else { Self::invalid(otherwise) }
    }

    pub(crate) fn of<T>(outcome: &Result<T, Self>) -> Self {
        outcome.as_ref().err().cloned().unwrap_or(Self::VALID)
    }

    /// The first of the most severe. It stops at an invalid one, which nothing outranks.
    pub(crate) fn worst(findings: impl IntoIterator<Item = Self>) -> Self {
        let mut worst = Self::SKIPPED;
        for finding in findings {
            if finding.status == Status::Invalid {
                return finding;
            }
            if finding.status > worst.status {
                worst = finding;
            }
        }
        worst
    }

    pub(crate) fn within(self, part: impl fmt::Display) -> Self {
        Self { detail: self.detail.map(|detail| format!("{part}: {detail}")), ..self }
    }

    pub fn passes(&self) -> bool {
        self.status <= Status::Valid
    }

    pub(crate) fn into_result(self) -> Result<(), Error> {
        if self.passes() { Ok(()) } else { Err(self.into()) }
    }
}

impl From<Error> for Finding {
    fn from(error: Error) -> Self {
        Self::invalid(error)
    }
}

impl From<Finding> for Error {
    fn from(finding: Finding) -> Self {
        Self(finding.detail.unwrap_or_default())
    }
}
