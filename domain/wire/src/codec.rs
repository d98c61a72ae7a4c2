//! The primitives of the canonical encoding. The reader accepts only what the writer would write.

use std::cell::Cell;

use crate::Wire;

/// The most containers that may be nested in one message.
pub const MAX_DEPTH: usize = 32;

pub(crate) const NULL: u8 = 0;
pub(crate) const BOOL: u8 = 1;
pub(crate) const INT: u8 = 2;
pub(crate) const BYTES: u8 = 3;
pub(crate) const STRING: u8 = 4;
pub(crate) const ARRAY: u8 = 5;
pub(crate) const OBJECT: u8 = 6;

#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum DecodeError {
    #[error("the message ends before its value does")]
    Truncated,
    #[error("bytes follow the value")]
    TrailingBytes,
    #[error("type tag {0:#04x} is reserved")]
    ReservedTag(u8),
    #[error("a bool is neither 00 nor 01")]
    InvalidBool,
    #[error("a varint is longer than its value needs")]
    NonMinimalVarint,
    #[error("a varint does not fit in 128 bits")]
    VarintOverflow,
    #[error("a string is not UTF-8")]
    InvalidUtf8,
    #[error("a string is not in Unicode normal form C")]
    NotNfc,
    #[error("an object key is not a string")]
    KeyNotString,
    #[error("an object repeats a key")]
    DuplicateKey,
    #[error("an object's keys do not ascend by their encoded bytes")]
    UnsortedKeys,
    #[error("more than {MAX_DEPTH} containers are nested")]
    TooDeep,
    #[error("expected {0}")]
    Expected(&'static str),
    #[error("expected the field `{0}`")]
    MissingField(&'static str),
}

impl DecodeError {
    /// A name that never changes meaning.
    pub fn code(&self) -> &'static str {
        match self {
            Self::Truncated => "truncated",
            Self::TrailingBytes => "trailing_bytes",
            Self::ReservedTag(_) => "reserved_tag",
            Self::InvalidBool => "invalid_bool",
            Self::NonMinimalVarint => "non_minimal_varint",
            Self::VarintOverflow => "varint_overflow",
            Self::InvalidUtf8 => "invalid_utf8",
            Self::NotNfc => "not_nfc",
            Self::KeyNotString => "key_not_string",
            Self::DuplicateKey => "duplicate_key",
            Self::UnsortedKeys => "unsorted_keys",
            Self::TooDeep => "too_deep",
            Self::Expected(_) | Self::MissingField(_) => "wrong_shape",
        }
    }
}

pub struct Writer(pub(crate) Vec<u8>);

impl Writer {
    /// Gives what `write` wrote. The small messages, of which a step makes dozens, get one allocation of
    /// their own size, since they grow in a buffer that the thread keeps.
    pub(crate) fn collect(write: impl FnOnce(&mut Self)) -> Vec<u8> {
        const LARGEST_KEPT: usize = 16 << 10;
        thread_local!(static BUFFER: Cell<Vec<u8>> = const { Cell::new(Vec::new()) });
        let mut out = Self(BUFFER.take());
        write(&mut out);
        if out.0.capacity() > LARGEST_KEPT {
            return out.0;
        }
        let bytes = out.0.clone();
        out.0.clear();
        BUFFER.set(out.0);
        bytes
    }

    #[inline(always)]
    fn header(&mut self, tag: u8, number: u128) {
        if number < 0x80 {
            self.0.extend_from_slice(&[tag, number as u8]);
        } else {
            self.long_header(tag, number);
        }
    }

    fn long_header(&mut self, tag: u8, mut number: u128) {
        self.0.push(tag);
        while number >= 0x80 {
            self.0.push(number as u8 | 0x80);
            number >>= 7;
        }
        self.0.push(number as u8);
    }

    #[inline]
    pub fn null(&mut self) {
        self.0.push(NULL);
    }

    #[inline]
    pub fn bool(&mut self, value: bool) {
        self.header(BOOL, value.into());
    }

    #[inline]
    pub fn int(&mut self, value: i128) {
        self.header(INT, ((value << 1) ^ (value >> 127)) as u128);
    }

    #[inline(always)]
    pub fn bytes(&mut self, value: &[u8]) {
        self.header(BYTES, value.len() as u128);
        self.0.extend_from_slice(value);
    }

    /// The caller vouches that `value` is in NFC; [`crate::Text`] always is.
    #[inline(always)]
    pub fn string(&mut self, value: &str) {
        self.header(STRING, value.len() as u128);
        self.0.extend_from_slice(value.as_bytes());
    }

    #[inline]
    pub fn array(&mut self, count: usize) {
        self.header(ARRAY, count as u128);
    }

    #[inline]
    pub fn object(&mut self, count: usize) {
        self.header(OBJECT, count as u128);
    }
}

pub struct Reader<'a> {
    pub(crate) rest: &'a [u8],
}

impl<'a> Reader<'a> {
    #[inline]
    pub(crate) fn peek(&self) -> Result<u8, DecodeError> {
        self.rest.first().copied().ok_or(DecodeError::Truncated)
    }

    #[inline]
    fn byte(&mut self) -> Result<u8, DecodeError> {
        self.rest.split_off_first().copied().ok_or(DecodeError::Truncated)
    }

    #[inline]
    fn tag(&mut self, wanted: u8, name: &'static str) -> Result<(), DecodeError> {
        match self.byte()? {
            found if found == wanted => Ok(()),
            found if found > OBJECT => Err(DecodeError::ReservedTag(found)),
            _ => Err(DecodeError::Expected(name)),
        }
    }

    #[inline]
    fn varint(&mut self) -> Result<u128, DecodeError> {
        match self.rest {
            [small @ ..0x80, rest @ ..] => {
                self.rest = rest;
                Ok((*small).into())
            }
            _ => self.long_varint(),
        }
    }

    fn long_varint(&mut self) -> Result<u128, DecodeError> {
        let (mut number, mut shift) = (0u128, 0);
        loop {
            let byte = self.byte()?;
            // The nineteenth byte has room for the last two bits.
            if shift == 126 && byte > 0b11 {
                return Err(DecodeError::VarintOverflow);
            }
            number |= u128::from(byte & 0x7f) << shift;
            match byte {
                0 if shift > 0 => return Err(DecodeError::NonMinimalVarint),
                ..0x80 => return Ok(number),
                _ => shift += 7,
            }
        }
    }

    /// Every byte or item counted takes at least a byte, so a larger claim is refused at once.
    #[inline(always)]
    fn length(&mut self, tag: u8, name: &'static str) -> Result<usize, DecodeError> {
        match self.rest {
            [found, short @ ..0x80, rest @ ..] if *found == tag && usize::from(*short) <= rest.len() => {
                self.rest = rest;
                Ok((*short).into())
            }
            _ => self.any_length(tag, name),
        }
    }

    fn any_length(&mut self, tag: u8, name: &'static str) -> Result<usize, DecodeError> {
        self.tag(tag, name)?;
        let claimed = self.varint()?;
        usize::try_from(claimed)
            .ok()
            .filter(|length| *length <= self.rest.len())
            .ok_or(DecodeError::Truncated)
    }

    #[inline(always)]
    fn payload(&mut self, tag: u8, name: &'static str) -> Result<&'a [u8], DecodeError> {
        let length = self.length(tag, name)?;
        self.rest.split_off(..length).ok_or(DecodeError::Truncated)
    }

    /// Consumes a null if one is next.
    #[inline]
    pub fn null(&mut self) -> Result<bool, DecodeError> {
        Ok(self.peek()? == NULL && self.byte().is_ok())
    }

    #[inline]
    pub fn bool(&mut self) -> Result<bool, DecodeError> {
        self.tag(BOOL, "a bool")?;
        match self.byte()? {
            0 => Ok(false),
            1 => Ok(true),
            _ => Err(DecodeError::InvalidBool),
        }
    }

    #[inline]
    pub fn int(&mut self) -> Result<i128, DecodeError> {
        self.tag(INT, "an integer")?;
        let zigzag = self.varint()?;
        Ok((zigzag >> 1) as i128 ^ -((zigzag & 1) as i128))
    }

    #[inline(always)]
    pub fn bytes(&mut self) -> Result<&'a [u8], DecodeError> {
        self.payload(BYTES, "bytes")
    }

    pub fn string(&mut self) -> Result<&'a str, DecodeError> {
        let text = str::from_utf8(self.payload(STRING, "a string")?).map_err(|_| DecodeError::InvalidUtf8)?;
        if crate::text::is_nfc(text) { Ok(text) } else { Err(DecodeError::NotNfc) }
    }

    #[inline]
    pub fn array(&mut self) -> Result<usize, DecodeError> {
        self.length(ARRAY, "an array")
    }

    #[inline]
    pub fn object(&mut self) -> Result<usize, DecodeError> {
        self.length(OBJECT, "an object")
    }

    #[inline]
    pub fn object_of(&mut self, fields: usize) -> Result<(), DecodeError> {
        if self.object()? == fields { Ok(()) } else { Err(DecodeError::Expected("another number of fields")) }
    }

    /// Inlined, so that the name is compared as a constant.
    #[inline(always)]
    pub fn field<T: Wire>(&mut self, name: &'static str) -> Result<T, DecodeError> {
        if self.payload(STRING, "a field name")? != name.as_bytes() {
            return Err(DecodeError::MissingField(name));
        }
        T::read(self)
    }

    /// A variant's name, to be compared with the known ones, and whether its data follows.
    #[inline]
    pub fn variant(&mut self) -> Result<(&'a [u8], bool), DecodeError> {
        let has_data = self.peek()? == OBJECT;
        if has_data {
            self.object_of(1)?;
        }
        Ok((self.payload(STRING, "a string")?, has_data))
    }
}
