//! Checks a document's timestamps, and finds since when they cover it.

use base64::{Engine, prelude::BASE64_STANDARD};
use jiff::Timestamp;

use crate::{Error, Finding, Hash, Options, Target, TimestampToken, pack::Document};

pub struct Stamps {
    pub binding: Finding,
    pub trust: Finding,
    /// When trusted stamps first bound the manifest, or both the decision and the last entry.
    pub covered_since: Option<Timestamp>,
}

struct Stamp {
    target: Option<Target>,
    binding: Finding,
    trust: Finding,
    time: Option<Timestamp>,
}

impl Stamps {
    pub fn check(document: &Document<'_>, options: &Options) -> Self {
        let last = document.entry_index(Target::ChainHead);
        let mut stamps = Vec::new();
        for ((target, token), number) in document.stamps().zip(1..) {
            let target = target.parse::<Target>();
            let imprint = target.clone().and_then(|target| {
                document.imprint(target).ok_or_else(|| Error::new(format_args!("there is no {target}")))
            });
            let is_head = |target| last.is_some() && document.entry_index(target) == last;
            let target = target.ok().map(|target| if is_head(target) { Target::ChainHead } else { target });
            stamps.push(Stamp::check(token, target, imprint, options).within(&format!("timestamp {number}")));
        }
        for (index, entry) in document.entries.iter().flat_map(|entries| entries.0.iter().enumerate()) {
            let Some(token) = entry.text("timestamp") else { continue };
            let target = (Some(index) == last).then_some(Target::ChainHead);
            let imprint = entry.hash.ok_or_else(|| Error::new("entry_hash is not a hash"));
            stamps
                .push(Stamp::check(token, target, imprint, options).within(&format!("entry {}", index + 1)));
        }

        let earliest = |target| {
            let good = stamps.iter().filter(|stamp| stamp.binding.passes() && stamp.trust.passes());
            good.filter(|stamp| stamp.target == Some(target)).filter_map(|stamp| stamp.time).min()
        };
        let both = earliest(Target::Decision).zip(earliest(Target::ChainHead)).map(|(a, b)| a.max(b));
        Self {
            covered_since: earliest(Target::Manifest).into_iter().chain(both).min(),
            binding: Finding::worst(stamps.iter().map(|stamp| stamp.binding.clone())),
            trust: Finding::worst(stamps.iter().map(|stamp| stamp.trust.clone())),
        }
    }
}

impl Stamp {
    fn check(encoded: &str, target: Option<Target>, imprint: Result<Hash, Error>, options: &Options) -> Self {
        let der = BASE64_STANDARD.decode(encoded).map_err(|_| Error::new("the token is not base64"));
        match der.as_deref().map_err(Clone::clone).and_then(TimestampToken::parse) {
            Ok(token) => Self {
                target,
                binding: Finding::of(
                    &imprint.and_then(|imprint| token.check_imprint(&imprint)).map_err(Into::into),
                ),
                trust: token.check_trust(&options.tsa_anchors, options.at),
                time: Some(token.time()),
            },
            Err(error) => {
                Self { target, binding: error.into(), trust: super::unreadable("token"), time: None }
            }
        }
    }

    fn within(self, place: &str) -> Self {
        Self { binding: self.binding.within(place), trust: self.trust.within(place), ..self }
    }
}
