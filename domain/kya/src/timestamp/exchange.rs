//! The request to a timestamp authority, and its reply. The caller carries the bytes.

use der::{Decode, Encode, Tag, Tagged, asn1::AnyRef};

use super::{
    TimestampToken,
    asn1::{SHA256, misshapen, sequence},
    token::MAX_TOKEN_BYTES,
};
use crate::{Error, quote};

#[derive(Debug, Clone, Copy)]
pub struct TimestampRequest {
    pub imprint: [u8; 32],
    /// A random number, which ties the reply to this request.
    pub nonce: u64,
}

impl TimestampRequest {
    pub const MAX_REPLY_BYTES: usize = MAX_TOKEN_BYTES;

    /// A TimeStampReq that asks for the TSA's certificate, so that the token verifies offline.
    pub fn to_der(&self) -> Vec<u8> {
        let encode = || -> der::Result<_> {
            let sequence = |fields: &[Vec<u8>]| AnyRef::new(Tag::Sequence, &fields.concat())?.to_der();
            let algorithm = sequence(&[SHA256.to_der()?, AnyRef::NULL.to_der()?])?;
            let imprint = sequence(&[algorithm, AnyRef::new(Tag::OctetString, &self.imprint)?.to_der()?])?;
            sequence(&[1_u8.to_der()?, imprint, self.nonce.to_der()?, true.to_der()?])
        };
        encode().expect("a request is far below DER's length limit")
    }

    /// The token in a TimeStampResp, if it answers this request and its own certificate signed it.
    /// Whether to trust that certificate is for each verifier to say.
    pub fn read_reply(&self, reply: &[u8]) -> Result<Vec<u8>, Error> {
        if reply.len() > Self::MAX_REPLY_BYTES {
            return Err(Error::new("the reply is larger than 64 KiB"));
        }
        let fields = AnyRef::from_der(reply).ok().and_then(|reply| sequence(reply).ok()).unwrap_or_default();
        let [status, ref token @ ..] = fields[..] else { return Err(misshapen("TimeStampResp")) };
        check_granted(status)?;
        let der = token.first().ok_or_else(|| Error::new("the reply holds no token"))?.to_der()?;
        let token = TimestampToken::parse(&der)?;
        token.check_imprint(&self.imprint)?;
        if token.nonce.is_none_or(|nonce| nonce.decode_as() != Ok(self.nonce)) {
            return Err(Error::new("the reply does not repeat the request's nonce"));
        }
        token.check_signer(&[])?;
        Ok(der)
    }
}

fn check_granted(status: AnyRef<'_>) -> Result<(), Error> {
    let [code, ref options @ ..] = sequence(status)?[..] else { return Err(misshapen("PKIStatusInfo")) };
    // 0 is granted, and 1 granted with modifications.
    let code @ 2.. = code.decode_as::<u8>()? else { return Ok(()) };
    let texts = options.iter().find(|option| option.tag() == Tag::Sequence).map(|texts| sequence(*texts));
    let texts = texts.transpose()?.unwrap_or_default();
    let reason: Vec<_> = texts.iter().map(|text| String::from_utf8_lossy(text.value())).collect();
    Err(Error::new(format_args!("the TSA refused with status {code}: {}", quote(&reason.join(" ")))))
}
