//! Reads an SD-JWT (RFC 9901, section 7.1), and lets its holder withhold claims.

use std::collections::{HashMap, HashSet};

use assize_json::MAX_DEPTH;
use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use serde_json::Value;
use sha2::{Digest, Sha256, Sha384, Sha512};

use crate::{Error, Jws, Object, jws, quote};

#[derive(Debug)]
pub struct SdJwt<'a> {
    pub jws: Jws<'a>,
    issued: &'a str,
    /// What follows the first tilde: disclosures, each ended by a tilde, and any key binding.
    appended: Option<&'a str>,
}

/// The claims with their disclosures put in place.
#[derive(Debug, Default)]
pub struct Disclosed {
    pub claims: Object,
    /// The first breach of the RFC. The claims then hold what could be read in spite of it.
    pub fault: Option<Error>,
    /// Whether a digest at top level lacks its disclosure. A decoy looks the same.
    pub(crate) hides_claims: bool,
    /// The top-level objects and lists that directly hold such a digest.
    pub(crate) partly_hidden: HashSet<String>,
}

impl<'a> SdJwt<'a> {
    pub fn parse(token: &'a str) -> Result<Self, Error> {
        jws::check_size(token)?;
        let (issued, appended) =
            token.split_once('~').map_or((token, None), |(head, tail)| (head, Some(tail)));
        Ok(Self { jws: Jws::parse(issued)?, issued, appended })
    }

    pub fn disclose(&self) -> Disclosed {
        self.walk(&[]).found
    }

    fn walk<'w>(&self, unwanted: &'w [Vec<String>]) -> Walk<'a, 'w> {
        let mut walk = Walk { unwanted, ..Walk::default() };
        let mut disclosures = self.appended.unwrap_or_default().split('~');
        let key_binding = disclosures.next_back().unwrap_or_default();
        if self.appended.is_none() || !(key_binding.is_empty() || Jws::parse(key_binding).is_ok()) {
            walk.fail("an SD-JWT must end with ~ or a key-binding JWT");
        }
        let mut claims = self.jws.claims.clone();
        let digest = match claims.remove("_sd_alg").unwrap_or("sha-256".into()).as_str() {
            Some("sha-256") => digest::<Sha256>,
            Some("sha-384") => digest::<Sha384>,
            Some("sha-512") => digest::<Sha512>,
            _ => {
                walk.fail("_sd_alg is not sha-256, sha-384 or sha-512");
                digest::<Sha256>
            }
        };
        for disclosure in disclosures {
            if walk.unused.insert(digest(disclosure), disclosure).is_some() {
                walk.fail("a disclosure is repeated");
            }
        }
        walk.found.claims = walk.object(claims);
        if !walk.unused.is_empty() {
            walk.fail("no digest refers to one of the disclosures");
        }
        walk
    }
}

/// The SD-JWT less the disclosures at or below these JSON pointers, and less any key binding.
pub fn withhold(token: &str, pointers: &[String]) -> Result<String, Error> {
    let sd_jwt = SdJwt::parse(token)?;
    let unwanted: Vec<_> = pointers.iter().map(|pointer| path_of(pointer)).collect::<Result<_, _>>()?;
    let walk = sd_jwt.walk(&unwanted);
    if let Some(fault) = walk.found.fault {
        return Err(fault);
    }
    if let Some(index) = (0..pointers.len()).find(|index| !walk.matched.contains(index)) {
        return Err(Error::new(format_args!(
            "{} is not a disclosure of this token",
            quote(&pointers[index])
        )));
    }
    Ok([&[sd_jwt.issued][..], &walk.kept, &[""]].concat().join("~"))
}

pub fn digest<D: Digest>(disclosure: &str) -> String {
    BASE64_URL_SAFE_NO_PAD.encode(D::digest(disclosure))
}

/// The steps of a JSON pointer (RFC 6901).
pub fn path_of(pointer: &str) -> Result<Vec<String>, Error> {
    let steps = pointer.strip_prefix('/').ok_or_else(|| {
        Error::new(format_args!("{} is not a JSON pointer such as /principal or /scope/0", quote(pointer)))
    })?;
    Ok(steps.split('/').map(|step| step.replace("~1", "/").replace("~0", "~")).collect())
}

#[derive(Default)]
struct Walk<'a, 'w> {
    found: Disclosed,
    path: Vec<String>,
    unused: HashMap<String, &'a str>,
    seen_digests: HashSet<String>,
    unwanted: &'w [Vec<String>],
    /// Which of the unwanted paths were disclosures.
    matched: HashSet<usize>,
    kept: Vec<&'a str>,
}

impl<'a> Walk<'a, '_> {
    fn fail(&mut self, cause: impl ToString) {
        self.found.fault.get_or_insert_with(|| Error::new(cause));
    }

    fn object(&mut self, mut members: Object) -> Object {
        let digests = match members.remove("_sd") {
            Some(Value::Array(digests)) => digests,
            None => Vec::new(),
            Some(_) => {
                self.fail("_sd is not a list");
                Vec::new()
            }
        };
        let mut claims = Object::new();
        for (name, value) in members {
            claims.insert(name.clone(), self.child(name, value, None));
        }
        for digest in &digests {
            let Some((disclosure, contents)) = self.open(digest) else { continue };
            match <[Value; 3]>::try_from(contents) {
                Ok([Value::String(_salt), Value::String(name), value]) => {
                    if name == "_sd" || name == "..." || claims.contains_key(&name) {
                        self.fail(format_args!("a disclosure's name {} is reserved or taken", quote(&name)));
                    } else {
                        claims.insert(name.clone(), self.child(name, value, Some(disclosure)));
                    }
                }
                _ => self.fail("a claim's disclosure is not [salt, name, value]"),
            }
        }
        claims
    }

    fn array(&mut self, items: Vec<Value>) -> Vec<Value> {
        let mut elements = Vec::new();
        for item in items {
            let step = elements.len().to_string();
            match item.as_object().filter(|members| members.len() == 1).and_then(|members| members.get("..."))
            {
                None => elements.push(self.child(step, item, None)),
                Some(digest) => {
                    let Some((disclosure, contents)) = self.open(digest) else { continue };
                    match <[Value; 2]>::try_from(contents) {
                        Ok([Value::String(_salt), value]) => {
                            elements.push(self.child(step, value, Some(disclosure)))
                        }
                        _ => self.fail("an element's disclosure is not [salt, value]"),
                    }
                }
            }
        }
        elements
    }

    fn child(&mut self, step: String, value: Value, disclosure: Option<&'a str>) -> Value {
        // Disclosures inside disclosures nest without any one JSON text being deep.
        if self.path.len() == MAX_DEPTH {
            self.fail(format_args!("the claims nest deeper than {MAX_DEPTH} levels"));
            return Value::Null;
        }
        self.path.push(step);
        if let Some(disclosure) = disclosure {
            self.matched.extend((0..self.unwanted.len()).filter(|&index| self.unwanted[index] == self.path));
            if !self.unwanted.iter().any(|unwanted| self.path.starts_with(unwanted)) {
                self.kept.push(disclosure);
            }
        }
        let value = match value {
            Value::Object(members) => self.object(members).into(),
            Value::Array(items) => self.array(items).into(),
            scalar => scalar,
        };
        self.path.pop();
        value
    }

    /// The disclosure that a digest refers to, and its contents.
    fn open(&mut self, digest: &Value) -> Option<(&'a str, Vec<Value>)> {
        let Some(digest) = digest.as_str().filter(|digest| self.seen_digests.insert((*digest).to_owned()))
        else {
            self.fail("a digest is repeated or is not a string");
            return None;
        };
        let Some(disclosure) = self.unused.remove(digest) else {
            match &self.path[..] {
                [] => self.found.hides_claims = true,
                // No claim of the profile has a longer name, and copying one per digest would be quadratic.
                [name] if name.len() <= 64 => _ = self.found.partly_hidden.insert(name.clone()),
                _ => {}
            }
            return None;
        };
        match jws::decode_json(disclosure) {
            Ok(Value::Array(contents)) => return Some((disclosure, contents)),
            Ok(_) => self.fail("a disclosure is not a list"),
            Err(error) => self.fail(error.within("a disclosure")),
        }
        None
    }
}
