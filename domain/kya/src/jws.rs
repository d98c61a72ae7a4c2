//! Compact JWS, and the search for the key that signed one.

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use serde_json::{Value, json};

use crate::{Algorithm, EXACT_INTEGERS_END, Error, Finding, Jwk, Object, PublicKey, SecretKey, quote};

/// Each candidate key hashes the whole token again, so a token's size multiplies.
pub const MAX_TOKEN_BYTES: usize = 4 << 20;

/// A parsed JWS whose signature has not been checked.
#[derive(Debug)]
pub struct Jws<'a> {
    pub header: Object,
    pub claims: Object,
    signed: &'a str,
    signature: Vec<u8>,
}

pub struct Signer {
    pub key: PublicKey,
    /// Whether the verifier supplied the key. Any other is self-asserted.
    pub is_trusted: bool,
}

impl<'a> Jws<'a> {
    pub fn parse(token: &'a str) -> Result<Self, Error> {
        check_size(token)?;
        let [header, claims, signature] = token.splitn(4, '.').collect::<Vec<_>>()[..] else {
            return Err(Error::new("not a JWS of three parts"));
        };
        let object = |part, name| match decode_json(part) {
            Ok(Value::Object(members)) => Ok(members),
            Ok(_) => Err(Error::new("not an object").within(name)),
            Err(error) => Err(error.within(name)),
        };
        Ok(Self {
            header: object(header, "the JWS header")?,
            claims: object(claims, "the JWS payload")?,
            signed: &token[..header.len() + 1 + claims.len()],
            signature: decode(signature).map_err(|error| error.within("the JWS signature"))?,
        })
    }

    /// Signs any claims, fit or not.
    pub fn sign(media_type: &str, claims: &Object, key: &SecretKey) -> String {
        let header = json!({"alg": key.public().algorithm().name(), "kid": key.kid, "typ": media_type});
        let payload = BASE64_URL_SAFE_NO_PAD.encode(assize_json::canonical_members(claims));
        let signed = format!("{}.{payload}", encode_json(&header));
        format!("{signed}.{}", BASE64_URL_SAFE_NO_PAD.encode(key.sign(signed.as_bytes())))
    }

    pub fn is_signed_by(&self, key: &PublicKey) -> bool {
        self.algorithm() == Ok(key.algorithm()) && key.verifies(self.signed.as_bytes(), &self.signature)
    }

    fn algorithm(&self) -> Result<Algorithm, Finding> {
        if self.header.contains_key("crit") {
            return Err(Finding::invalid("the JWS has critical headers, and none is understood"));
        }
        match self.header.get("alg").and_then(Value::as_str) {
            Some("EdDSA") => Ok(Algorithm::EdDsa),
            Some("ES256") => Ok(Algorithm::Es256),
            Some(name) if !name.eq_ignore_ascii_case("none") && !name.starts_with("HS") => {
                Err(Finding::indeterminate(format_args!("the algorithm {} is not supported", quote(name))))
            }
            _ => Err(Finding::invalid("the JWS is not signed with a public-key algorithm")),
        }
    }

    /// Tries the trusted keys, then the enclosed ones, then a did:key `iss`.
    pub(crate) fn find_signer(&self, trusted: &[Jwk], enclosed: &[Jwk]) -> Result<Signer, Finding> {
        let algorithm = self.algorithm()?;
        let kid = self.header.get("kid");
        let listed = trusted.iter().map(|jwk| (jwk, true)).chain(enclosed.iter().map(|jwk| (jwk, false)));
        let named = listed
            .filter(|(jwk, _)| kid.is_none_or(|kid| jwk.kid.as_deref().is_some_and(|own| kid == own)))
            .filter_map(|(jwk, is_trusted)| Some(Signer { key: jwk.key.clone()?, is_trusted }));
        let issuer = self.claims.get("iss").and_then(Value::as_str).and_then(PublicKey::from_did_key);
        let mut candidates = named
            .chain(issuer.map(|key| Signer { key, is_trusted: false }))
            .filter(|signer| signer.key.algorithm() == algorithm)
            .peekable();
        if candidates.peek().is_none() {
            let named = kid.and_then(Value::as_str).map(|kid| format!(" with kid {}", quote(kid)));
            return Err(Finding::indeterminate(format_args!(
                "no {} key{}",
                algorithm.name(),
                named.unwrap_or_default()
            )));
        }
        let signer = candidates.find(|signer| self.is_signed_by(&signer.key));
        signer.ok_or_else(|| Finding::invalid("the signature does not verify"))
    }
}

pub fn check_size(token: &str) -> Result<(), Error> {
    if token.len() > MAX_TOKEN_BYTES { Err(Error::new("the token is larger than 4 MiB")) } else { Ok(()) }
}

pub fn decode(part: &str) -> Result<Vec<u8>, Error> {
    BASE64_URL_SAFE_NO_PAD.decode(part).map_err(|_| Error::new("not unpadded base64url"))
}

pub fn decode_json(part: &str) -> Result<Value, Error> {
    assize_json::parse(&decode(part)?).map_err(Error::new)
}

pub fn encode_json(value: &Value) -> String {
    BASE64_URL_SAFE_NO_PAD.encode(assize_json::canonical(value))
}

/// Refuses to sign a number that canonical JSON might round, as it would an amount in wei.
pub fn check_exact(value: &Value) -> Result<(), Error> {
    match value {
        Value::Number(number) if number.as_f64().is_none_or(|double| double.abs() >= EXACT_INTEGERS_END) => {
            Err(Error::new(format_args!("{number} is too large for a JSON number; write it as a string")))
        }
        Value::Array(items) => items.iter().try_for_each(check_exact),
        Value::Object(members) => members.values().try_for_each(check_exact),
        _ => Ok(()),
    }
}
