//! Rust types as canonical values.

use crate::{DecodeError, Reader, Writer};

/// A type with exactly one encoding for each value.
pub trait Wire: Sized {
    fn write(&self, out: &mut Writer);
    fn read(input: &mut Reader<'_>) -> Result<Self, DecodeError>;

    fn encode(&self) -> Vec<u8> {
        Writer::collect(|out| self.write(out))
    }

    fn decode(bytes: &[u8]) -> Result<Self, DecodeError> {
        let mut input = Reader { rest: bytes };
        let value = Self::read(&mut input)?;
        if input.rest.is_empty() { Ok(value) } else { Err(DecodeError::TrailingBytes) }
    }
}

macro_rules! unsigned {
    ($($type:ty),*) => {$(
        impl Wire for $type {
            #[inline]
            fn write(&self, out: &mut Writer) {
                out.int((*self).into());
            }

            #[inline]
            fn read(input: &mut Reader<'_>) -> Result<Self, DecodeError> {
                input.int()?.try_into().map_err(|_| DecodeError::Expected(concat!("a ", stringify!($type))))
            }
        }
    )*};
}
unsigned!(u8, u32, u64);

impl Wire for () {
    fn write(&self, out: &mut Writer) {
        out.null();
    }

    fn read(input: &mut Reader<'_>) -> Result<Self, DecodeError> {
        input.null()?.then_some(()).ok_or(DecodeError::Expected("null"))
    }
}

impl Wire for bool {
    #[inline]
    fn write(&self, out: &mut Writer) {
        out.bool(*self);
    }

    #[inline]
    fn read(input: &mut Reader<'_>) -> Result<Self, DecodeError> {
        input.bool()
    }
}

impl<const N: usize> Wire for [u8; N] {
    #[inline(always)]
    fn write(&self, out: &mut Writer) {
        out.bytes(self);
    }

    #[inline(always)]
    fn read(input: &mut Reader<'_>) -> Result<Self, DecodeError> {
        input.bytes()?.try_into().map_err(|_| DecodeError::Expected("bytes of another length"))
    }
}

impl<T: Wire> Wire for Option<T> {
    fn write(&self, out: &mut Writer) {
        match self {
            Some(value) => value.write(out),
            None => out.null(),
        }
    }

    fn read(input: &mut Reader<'_>) -> Result<Self, DecodeError> {
        if input.null()? { Ok(None) } else { T::read(input).map(Some) }
    }
}

impl<T: Wire> Wire for Box<T> {
    fn write(&self, out: &mut Writer) {
        T::write(self, out);
    }

    fn read(input: &mut Reader<'_>) -> Result<Self, DecodeError> {
        T::read(input).map(Box::new)
    }
}

impl<T: Wire> Wire for Vec<T> {
    fn write(&self, out: &mut Writer) {
        out.array(self.len());
        self.iter().for_each(|item| item.write(out));
    }

    fn read(input: &mut Reader<'_>) -> Result<Self, DecodeError> {
        // Past a short list, it grows with the items read, never by the claimed count.
        let count = input.array()?;
        let mut items = Vec::with_capacity(count.min(16));
        for _ in 0..count {
            items.push(T::read(input)?);
        }
        Ok(items)
    }
}
