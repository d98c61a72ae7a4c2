//! Ed25519 and P-256 keys, as JWKs and as did:key names.

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use ed25519_dalek::{Signer, Verifier};
use p256::ecdsa;
use serde_json::{Value, json};

use crate::{Error, sha256};

const ED25519_MULTICODEC: [u8; 2] = [0xed, 0x01];
const P256_MULTICODEC: [u8; 2] = [0x80, 0x24];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Algorithm {
    EdDsa,
    Es256,
}

impl Algorithm {
    pub fn name(self) -> &'static str {
        match self {
            Self::EdDsa => "EdDSA",
            Self::Es256 => "ES256",
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum PublicKey {
    Ed25519(ed25519_dalek::VerifyingKey),
    P256(ecdsa::VerifyingKey),
}

impl PublicKey {
    pub fn algorithm(&self) -> Algorithm {
        match self {
            Self::Ed25519(_) => Algorithm::EdDsa,
            Self::P256(_) => Algorithm::Es256,
        }
    }

    pub fn from_did_key(did: &str) -> Option<Self> {
        // Base58 decodes in quadratic time, and both kinds of key are shorter than this.
        let digits = did.strip_prefix("did:key:z").filter(|digits| digits.len() <= 64)?;
        let bytes = bs58::decode(digits).into_vec().ok()?;
        match bytes.split_first_chunk()? {
            (&ED25519_MULTICODEC, point) => point.try_into().ok().map(Self::Ed25519),
            (&P256_MULTICODEC, point) => ecdsa::VerifyingKey::from_sec1_bytes(point).ok().map(Self::P256),
            _ => None,
        }
    }

    pub fn did_key(&self) -> String {
        let bytes = match self {
            Self::Ed25519(key) => [&ED25519_MULTICODEC[..], key.as_bytes()].concat(),
            Self::P256(key) => [&P256_MULTICODEC[..], key.to_sec1_point(true).as_bytes()].concat(),
        };
        format!("did:key:z{}", bs58::encode(bytes).into_string())
    }

    /// The members that RFC 7638 hashes.
    fn jwk_members(&self) -> Value {
        let encode = |bytes: &[u8]| BASE64_URL_SAFE_NO_PAD.encode(bytes);
        match self {
            Self::Ed25519(key) => json!({"kty": "OKP", "crv": "Ed25519", "x": encode(key.as_bytes())}),
            Self::P256(key) => {
                let point = key.to_sec1_point(false);
                let (x, y) = point.as_bytes()[1..].split_at(32);
                json!({"kty": "EC", "crv": "P-256", "x": encode(x), "y": encode(y)})
            }
        }
    }

    pub(crate) fn verifies(&self, message: &[u8], signature: &[u8]) -> bool {
        match self {
            Self::Ed25519(key) => ed25519_dalek::Signature::from_slice(signature)
                .is_ok_and(|signature| key.verify_strict(message, &signature).is_ok()),
            Self::P256(key) => ecdsa::Signature::from_slice(signature)
                .is_ok_and(|signature| key.verify(message, &signature).is_ok()),
        }
    }
}

/// A public JWK. One of another type, such as RSA, has a thumbprint but verifies nothing.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Jwk {
    pub(crate) kid: Option<String>,
    pub(crate) key: Option<PublicKey>,
    pub(crate) thumbprint: String,
}

impl Jwk {
    pub fn from_json(jwk: &Value) -> Result<Self, Error> {
        let hashed: &[&str] = match jwk["kty"].as_str() {
            Some("OKP") => &["crv", "kty", "x"],
            Some("EC") => &["crv", "kty", "x", "y"],
            Some("RSA") => &["e", "kty", "n"],
            _ => return Err(Error::new("a public JWK needs a kty of OKP, EC or RSA")),
        };
        if let Some(name) = hashed.iter().find(|name| !jwk[name].is_string()) {
            return Err(Error::new(format_args!("the JWK lacks {name}")));
        }
        let off_curve = |_| Error::new("the JWK is not a point on its curve");
        let key = match (jwk["kty"].as_str(), jwk["crv"].as_str()) {
            (Some("OKP"), Some("Ed25519")) => Some(PublicKey::Ed25519(
                ed25519_dalek::VerifyingKey::from_bytes(&field(jwk, "x")?).map_err(off_curve)?,
            )),
            (Some("EC"), Some("P-256")) => {
                let point = [&[4][..], &field(jwk, "x")?, &field(jwk, "y")?].concat();
                Some(PublicKey::P256(ecdsa::VerifyingKey::from_sec1_bytes(&point).map_err(off_curve)?))
            }
            _ => None,
        };
        let members = hashed.iter().map(|&name| (name, jwk[name].clone())).collect();
        Ok(Self { kid: jwk["kid"].as_str().map(Into::into), key, thumbprint: thumbprint(&members) })
    }

    pub fn key(&self) -> Option<&PublicKey> {
        self.key.as_ref()
    }

    /// Reads a JWK Set, `{"keys": [...]}`.
    pub fn set_from_json(set: &Value) -> Result<Vec<Self>, Error> {
        let keys =
            set["keys"].as_array().ok_or_else(|| Error::new("expected a JWK Set: {\"keys\": [...]}"))?;
        let numbered = keys.iter().zip(1..);
        numbered
            .map(|(jwk, number)| Self::from_json(jwk).map_err(|e| e.within(format_args!("key {number}"))))
            .collect()
    }
}

fn field(jwk: &Value, name: &str) -> Result<[u8; 32], Error> {
    let bytes = jwk[name].as_str().and_then(|text| BASE64_URL_SAFE_NO_PAD.decode(text).ok()?.try_into().ok());
    bytes.ok_or_else(|| Error::new(format_args!("the JWK needs {name} as 32 bytes of unpadded base64url")))
}

fn thumbprint(members: &Value) -> String {
    BASE64_URL_SAFE_NO_PAD.encode(sha256(&assize_json::canonical(members)))
}

/// A signing key. Both algorithms sign deterministically.
pub struct SecretKey {
    signer: Curve,
    pub(crate) kid: String,
}

enum Curve {
    Ed25519(Box<ed25519_dalek::SigningKey>),
    P256(ecdsa::SigningKey),
}

impl SecretKey {
    /// A key from 32 random bytes, whose `kid` is its thumbprint.
    pub fn from_seed(algorithm: Algorithm, seed: &[u8; 32]) -> Result<Self, Error> {
        let signer = match algorithm {
            Algorithm::EdDsa => Curve::Ed25519(Box::new(ed25519_dalek::SigningKey::from_bytes(seed))),
            Algorithm::Es256 => Curve::P256(
                ecdsa::SigningKey::from_slice(seed)
                    .map_err(|_| Error::new("the secret is not a P-256 scalar"))?,
            ),
        };
        let unnamed = Self { signer, kid: String::new() };
        Ok(Self { kid: thumbprint(&unnamed.public().jwk_members()), ..unnamed })
    }

    pub fn from_jwk(jwk: &Value) -> Result<Self, Error> {
        let Jwk { kid, key, thumbprint } = Jwk::from_json(jwk)?;
        let public = key.ok_or_else(|| Error::new("only Ed25519 and P-256 keys can sign"))?;
        let secret = Self::from_seed(public.algorithm(), &field(jwk, "d")?)?;
        if secret.public() != public {
            return Err(Error::new("the JWK's d does not belong to its public key"));
        }
        Ok(Self { kid: kid.unwrap_or(thumbprint), ..secret })
    }

    pub fn public(&self) -> PublicKey {
        match &self.signer {
            Curve::Ed25519(key) => PublicKey::Ed25519(key.verifying_key()),
            Curve::P256(key) => PublicKey::P256(*key.verifying_key()),
        }
    }

    pub fn public_jwk(&self) -> Value {
        let mut jwk = self.public().jwk_members();
        jwk["kid"] = self.kid.as_str().into();
        jwk
    }

    pub fn secret_jwk(&self) -> Value {
        let mut jwk = self.public_jwk();
        jwk["d"] = match &self.signer {
            Curve::Ed25519(key) => BASE64_URL_SAFE_NO_PAD.encode(key.as_bytes()).into(),
            Curve::P256(key) => BASE64_URL_SAFE_NO_PAD.encode(key.to_bytes()).into(),
        };
        jwk
    }

    pub(crate) fn sign(&self, message: &[u8]) -> Vec<u8> {
        match &self.signer {
            Curve::Ed25519(key) => key.sign(message).to_bytes().to_vec(),
            Curve::P256(key) => Signer::<ecdsa::Signature>::sign(key, message).to_vec(),
        }
    }
}
