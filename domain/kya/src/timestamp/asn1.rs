//! Walks DER by position. Typed CMS decoders sort and re-encode sets, and refuse fractional seconds;
//! walking keeps the very bytes that were signed.

use der::{
    Decode, Reader, SliceReader, Tag, TagNumber, Tagged,
    asn1::{AnyRef, ObjectIdentifier as Oid},
};

use crate::Error;

pub const SHA256: Oid = Oid::new_unwrap("2.16.840.1.101.3.4.2.1");
pub const SHA384: Oid = Oid::new_unwrap("2.16.840.1.101.3.4.2.2");
pub const SHA512: Oid = Oid::new_unwrap("2.16.840.1.101.3.4.2.3");
pub const TST_INFO: Oid = Oid::new_unwrap("1.2.840.113549.1.9.16.1.4");
/// The constructed tag `[0]`.
pub const FIRST_OPTION: Tag = Tag::ContextSpecific { constructed: true, number: TagNumber::N0 };

impl From<der::Error> for Error {
    fn from(error: der::Error) -> Self {
        Self::new(format_args!("not the expected DER: {error}"))
    }
}

pub fn misshapen(name: &str) -> Error {
    Error::new(format_args!("not a well-formed {name}"))
}

pub fn contents(item: AnyRef<'_>, tag: Tag) -> Result<&[u8], Error> {
    item.tag().assert_eq(tag)?;
    Ok(item.value())
}

pub fn children(item: AnyRef<'_>, tag: Tag) -> Result<Vec<AnyRef<'_>>, Error> {
    let mut reader = SliceReader::new(contents(item, tag)?)?;
    let mut children = Vec::new();
    while !reader.is_finished() {
        children.push(AnyRef::decode(&mut reader)?);
    }
    Ok(children)
}

pub fn sequence(item: AnyRef<'_>) -> Result<Vec<AnyRef<'_>>, Error> {
    children(item, Tag::Sequence)
}

/// The one item inside an explicit tag or a set.
pub fn only_child(item: AnyRef<'_>, tag: Tag) -> Result<AnyRef<'_>, Error> {
    Ok(AnyRef::from_der(contents(item, tag)?)?)
}

pub fn first_field(item: AnyRef<'_>) -> Result<AnyRef<'_>, Error> {
    sequence(item)?.first().copied().ok_or_else(|| misshapen("sequence"))
}

/// The OID of an AlgorithmIdentifier.
pub fn algorithm(item: AnyRef<'_>) -> Result<Oid, Error> {
    Ok(first_field(item)?.decode_as()?)
}

/// What a `SEQUENCE { type, [0] EXPLICIT content }` holds, if it is of this type.
pub fn typed_content(item: AnyRef<'_>, expected: Oid) -> Result<AnyRef<'_>, Error> {
    match sequence(item)?[..] {
        [found, content] if found.decode_as() == Ok(expected) => only_child(content, FIRST_OPTION),
        _ => Err(misshapen("TimeStampToken")),
    }
}
