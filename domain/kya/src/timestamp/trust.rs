//! Who signed a timestamp token, and whether the verifier's anchors vouch for them.

use std::time::Duration;

use aws_lc_rs::{
    digest::{self, digest},
    signature::{self, UnparsedPublicKey, VerificationAlgorithm},
};
use der::{
    Decode, Encode, Tag, Tagged,
    asn1::{AnyRef, ObjectIdentifier as Oid},
};
use jiff::Timestamp;
use rustls_pki_types::{CertificateDer, TrustAnchor, UnixTime, pem::PemObject};
use x509_cert::{
    Certificate,
    ext::pkix::{ExtendedKeyUsage, SubjectKeyIdentifier},
};

use super::{
    TimestampToken,
    asn1::{self, FIRST_OPTION, SHA256, SHA384, SHA512, TST_INFO, contents, misshapen, sequence},
};
use crate::{Error, Finding};

const CONTENT_TYPE: Oid = Oid::new_unwrap("1.2.840.113549.1.9.3");
const MESSAGE_DIGEST: Oid = Oid::new_unwrap("1.2.840.113549.1.9.4");
const SIGNING_CERTIFICATE: Oid = Oid::new_unwrap("1.2.840.113549.1.9.16.2.12");
const SIGNING_CERTIFICATE_V2: Oid = Oid::new_unwrap("1.2.840.113549.1.9.16.2.47");
static TIME_STAMPING: Oid = Oid::new_unwrap("1.3.6.1.5.5.7.3.8");
const SHA1: Oid = Oid::new_unwrap("1.3.14.3.2.26");
const RSA: Oid = Oid::new_unwrap("1.2.840.113549.1.1.1");
const RSA_PSS: Oid = Oid::new_unwrap("1.2.840.113549.1.1.10");
const P256: Oid = Oid::new_unwrap("1.2.840.10045.3.1.7");
const P384: Oid = Oid::new_unwrap("1.3.132.0.34");
const P521: Oid = Oid::new_unwrap("1.3.132.0.35");

/// A certificate that the verifier trusts: a CA's, or a TSA's own.
#[derive(Debug, Clone)]
pub struct Anchor {
    der: CertificateDer<'static>,
    root: TrustAnchor<'static>,
}

impl Anchor {
    /// Every certificate in a PEM file.
    pub fn from_pem(pem: &str) -> Result<Vec<Self>, Error> {
        let read = |der: Result<CertificateDer<'static>, _>| {
            let der = der.map_err(|error| Error::new(format_args!("not PEM: {error}")))?;
            let root =
                webpki::anchor_from_trusted_cert(&der).map_err(|_| misshapen("certificate"))?.to_owned();
            Ok(Self { der, root })
        };
        let anchors =
            CertificateDer::pem_slice_iter(pem.as_bytes()).map(read).collect::<Result<Vec<_>, Error>>()?;
        if anchors.is_empty() { Err(Error::new("no PEM certificate found")) } else { Ok(anchors) }
    }

    pub fn der(&self) -> &[u8] {
        &self.der
    }
}

impl TimestampToken<'_> {
    pub fn check_trust(&self, anchors: &[Anchor], at: Timestamp) -> Finding {
        let outcome = self.check_signer(anchors).and_then(|signer| {
            self.check_path(signer, anchors)?;
            if self.time() > at {
                return Err(Finding::indeterminate(format_args!(
                    "it is dated {}, after the check",
                    self.time()
                )));
            }
            Ok(())
        });
        Finding::of(&outcome)
    }

    /// The DER of the certificate that signed the token and was fit to. It may be anyone's.
    pub(super) fn check_signer<'c>(&'c self, anchors: &'c [Anchor]) -> Result<&'c [u8], Finding> {
        let [signer_info] = self.signer_infos[..] else {
            return Err(Finding::invalid("it needs exactly one signer"));
        };
        let signer = SignerInfo::read(signer_info)?;
        signer.check_content(self.info)?;

        let known = self.certificates.iter().map(Vec::as_slice).chain(anchors.iter().map(Anchor::der));
        let parsed = known.filter_map(|der| Some((der, Certificate::from_der(der).ok()?)));
        let mut named = parsed.filter(|(_, certificate)| signer.names(certificate)).peekable();
        named.peek().ok_or_else(|| Finding::indeterminate("the TSA's certificate is not at hand"))?;
        let hashes = signer.certificate_hashes()?;
        let (der, certificate) = named
            .find(|(der, _)| hashes.iter().all(|(algorithm, hash)| digest(algorithm, der).as_ref() == *hash))
            .ok_or_else(|| Finding::invalid("the signing-certificate attribute names another certificate"))?;

        signer.check_signature(&certificate)?;
        check_fitness(&certificate, self.time())?;
        Ok(der)
    }

    fn check_path(&self, signer: &[u8], anchors: &[Anchor]) -> Result<(), Finding> {
        if anchors.iter().any(|anchor| anchor.der() == signer) {
            return Ok(());
        }
        let no_path = |error| Finding::indeterminate(format_args!("no path to a TSA anchor ({error})"));
        let roots: Vec<_> = anchors.iter().map(|anchor| anchor.root.clone()).collect();
        let intermediates: Vec<_> =
            self.certificates.iter().map(|der| CertificateDer::from(&der[..])).collect();
        let time =
            UnixTime::since_unix_epoch(Duration::from_secs(self.time().as_second().max(0).unsigned_abs()));
        // The library asks this of CAs too, and most have no EKU. The signer's own is already checked.
        let usage = webpki::KeyUsage::required_if_present(TIME_STAMPING.as_bytes());
        webpki::EndEntityCert::try_from(&signer.into())
            .map_err(no_path)?
            .verify_for_usage(webpki::ALL_VERIFICATION_ALGS, &roots, &intermediates, time, usage, None, None)
            .map(drop)
            .map_err(no_path)
    }
}

fn check_fitness(certificate: &Certificate, time: Timestamp) -> Result<(), Finding> {
    let fields = &certificate.tbs_certificate;
    if !matches!(fields.get::<ExtendedKeyUsage>(), Ok(Some((_, usage))) if usage.0.contains(&TIME_STAMPING)) {
        return Err(Finding::invalid("the TSA's certificate lacks the timeStamping usage"));
    }
    let [from, until] =
        [fields.validity.not_before, fields.validity.not_after].map(|end| end.to_unix_duration().as_secs());
    if !u64::try_from(time.as_second()).is_ok_and(|second| (from..=until).contains(&second)) {
        return Err(Finding::invalid(format_args!("the TSA's certificate was not valid at {time}")));
    }
    Ok(())
}

struct SignerInfo<'a> {
    identifier: AnyRef<'a>,
    digest_algorithm: Oid,
    /// Each signed attribute's type, and its set of values.
    attributes: Vec<(Oid, AnyRef<'a>)>,
    signed_bytes: Vec<u8>,
    signature_algorithm: Oid,
    signature: &'a [u8],
}

impl<'a> SignerInfo<'a> {
    fn read(item: AnyRef<'a>) -> Result<Self, Error> {
        let [_version, identifier, digest_algorithm, signed, signature_algorithm, signature, ..] =
            sequence(item)?[..]
        else {
            return Err(misshapen("SignerInfo with signed attributes"));
        };
        let attributes =
            asn1::children(signed, FIRST_OPTION)?.into_iter().map(
                |attribute| match sequence(attribute)?[..] {
                    [name, values] => Ok((name.decode_as()?, values)),
                    _ => Err(misshapen("attribute")),
                },
            );
        Ok(Self {
            identifier,
            digest_algorithm: asn1::algorithm(digest_algorithm)?,
            attributes: attributes.collect::<Result<_, _>>()?,
            // RFC 5652, 5.4: the attributes are signed under the tag SET, not under their [0].
            signed_bytes: AnyRef::new(Tag::Set, signed.value())?.to_der()?,
            signature_algorithm: asn1::algorithm(signature_algorithm)?,
            signature: contents(signature, Tag::OctetString)?,
        })
    }

    fn attribute(&self, wanted: Oid) -> Result<Option<AnyRef<'a>>, Error> {
        match self.attributes.iter().filter(|(name, _)| *name == wanted).collect::<Vec<_>>()[..] {
            [] => Ok(None),
            [(_, values)] => asn1::only_child(*values, Tag::Set).map(Some),
            _ => Err(Error::new("a signed attribute is repeated")),
        }
    }

    fn check_content(&self, info: &[u8]) -> Result<(), Finding> {
        if self.attribute(CONTENT_TYPE)?.is_none_or(|value| value.decode_as() != Ok(TST_INFO)) {
            return Err(Finding::invalid("the signed content type is not TSTInfo"));
        }
        let signed_digest =
            self.attribute(MESSAGE_DIGEST)?.map(|value| contents(value, Tag::OctetString)).transpose()?;
        if signed_digest != Some(digest(hash_function(self.digest_algorithm)?, info).as_ref()) {
            return Err(Finding::invalid("the signature is over another TSTInfo"));
        }
        Ok(())
    }

    /// Whether the signer identifier, an issuer with a serial number or else a key id, fits.
    fn names(&self, certificate: &Certificate) -> bool {
        let fields = &certificate.tbs_certificate;
        match sequence(self.identifier).as_deref() {
            Ok([issuer, serial]) => {
                issuer.to_der() == fields.issuer.to_der() && serial.to_der() == fields.serial_number.to_der()
            }
            _ => {
                matches!(fields.get::<SubjectKeyIdentifier>(), Ok(Some((_, id))) if id.0.as_bytes() == self.identifier.value())
            }
        }
    }

    /// The signer's certificate hash from each ESS attribute: version 1, version 2 or both.
    fn certificate_hashes(&self) -> Result<Vec<(&'static digest::Algorithm, &'a [u8])>, Finding> {
        let mut hashes = Vec::new();
        for (name, default_algorithm) in [(SIGNING_CERTIFICATE, SHA1), (SIGNING_CERTIFICATE_V2, SHA256)] {
            let Some(value) = self.attribute(name)? else { continue };
            let (algorithm, hash) = match sequence(asn1::first_field(asn1::first_field(value)?)?)?[..] {
                [algorithm, hash, ..] if algorithm.tag() == Tag::Sequence => {
                    (asn1::algorithm(algorithm)?, hash)
                }
                [hash, ..] => (default_algorithm, hash),
                [] => return Err(misshapen("ESSCertID").into()),
            };
            hashes.push((hash_function(algorithm)?, contents(hash, Tag::OctetString)?));
        }
        if hashes.is_empty() {
            Err(Finding::invalid("it has no signing-certificate attribute"))
        } else {
            Ok(hashes)
        }
    }

    fn check_signature(&self, certificate: &Certificate) -> Result<(), Finding> {
        let key = &certificate.tbs_certificate.subject_public_key_info;
        let curve = key.algorithm.parameters.as_ref().and_then(|parameters| parameters.decode_as().ok());
        let scheme = match key.algorithm.oid {
            RSA if self.signature_algorithm == RSA_PSS => RSA_PSS,
            other => curve.unwrap_or(other),
        };
        let algorithm = signature_algorithm(scheme, self.digest_algorithm)
            .ok_or_else(|| Finding::indeterminate("the TSA's signature algorithm is not supported"))?;
        UnparsedPublicKey::new(algorithm, key.subject_public_key.raw_bytes())
            .verify(&self.signed_bytes, self.signature)
            .map_err(|_| Finding::invalid("the TSA's signature does not verify"))
    }
}

fn hash_function(algorithm: Oid) -> Result<&'static digest::Algorithm, Finding> {
    match algorithm {
        // ESSCertID version 1 needs SHA-1. No signature algorithm below accepts it.
        SHA1 => Ok(&digest::SHA1_FOR_LEGACY_USE_ONLY),
        SHA256 => Ok(&digest::SHA256),
        SHA384 => Ok(&digest::SHA384),
        SHA512 => Ok(&digest::SHA512),
        other => Err(Finding::indeterminate(format_args!("the hash {other} is not supported"))),
    }
}

fn signature_algorithm(scheme: Oid, hash: Oid) -> Option<&'static dyn VerificationAlgorithm> {
    Some(match (scheme, hash) {
        (RSA, SHA256) => &signature::RSA_PKCS1_2048_8192_SHA256,
        (RSA, SHA384) => &signature::RSA_PKCS1_2048_8192_SHA384,
        (RSA, SHA512) => &signature::RSA_PKCS1_2048_8192_SHA512,
        (RSA_PSS, SHA256) => &signature::RSA_PSS_2048_8192_SHA256,
        (RSA_PSS, SHA384) => &signature::RSA_PSS_2048_8192_SHA384,
        (RSA_PSS, SHA512) => &signature::RSA_PSS_2048_8192_SHA512,
        (P256, SHA256) => &signature::ECDSA_P256_SHA256_ASN1,
        (P256, SHA384) => &signature::ECDSA_P256_SHA384_ASN1,
        (P256, SHA512) => &signature::ECDSA_P256_SHA512_ASN1,
        (P384, SHA256) => &signature::ECDSA_P384_SHA256_ASN1,
        (P384, SHA384) => &signature::ECDSA_P384_SHA384_ASN1,
        (P384, SHA512) => &signature::ECDSA_P384_SHA512_ASN1,
        (P521, SHA256) => &signature::ECDSA_P521_SHA256_ASN1,
        (P521, SHA384) => &signature::ECDSA_P521_SHA384_ASN1,
        (P521, SHA512) => &signature::ECDSA_P521_SHA512_ASN1,
        _ => return None,
    })
}
