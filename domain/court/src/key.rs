//! The keys of the state. A step makes dozens, so they live in place and compare as numbers.

use std::cmp::Ordering;
use std::fmt;
use std::hash::Hasher;
use std::ops::Deref;

use assize_protocol::payment::EvmAddress;
use assize_wire::{Hash, PublicKey};

/// Room for the longest key, a balance's, and the byte that [`Key::next`] adds.
const CAPACITY: usize = 47;

/// Its bytes, zeros to fill the room, and its length. It sorts as its bytes do.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Key([u8; CAPACITY + 1]);

impl Key {
    /// The first key of the table with this prefix.
    pub fn first(prefix: u8) -> Self {
        let mut key = Self([0; _]);
        key.extend(&[prefix]);
        key
    }

    /// `None` for bytes that are too many to be a key.
    pub fn from_bytes(bytes: &[u8]) -> Option<Self> {
        let mut key = Self([0; _]);
        (bytes.len() <= CAPACITY).then(|| key.extend(bytes)).map(|()| key)
    }

    #[inline]
    pub(crate) fn extend(&mut self, part: &[u8]) {
        let start = self.len();
        self.0[..CAPACITY][start..start + part.len()].copy_from_slice(part);
        self.0[CAPACITY] += part.len() as u8;
    }

    /// The least key after this one.
    pub(crate) fn next(mut self) -> Self {
        self.extend(&[0]);
        self
    }
}

impl Deref for Key {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        &self.0[..self.0[CAPACITY].into()]
    }
}

impl Ord for Key {
    #[inline]
    fn cmp(&self, other: &Self) -> Ordering {
        let word = |bytes: &[u8; 8]| u64::from_be_bytes(*bytes);
        self.0.as_chunks().0.iter().map(word).cmp(other.0.as_chunks().0.iter().map(word))
    }
}

impl PartialOrd for Key {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl std::hash::Hash for Key {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        hasher.write(self);
    }
}

impl fmt::Debug for Key {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.iter().try_for_each(|byte| write!(out, "{byte:02x}"))
    }
}

/// Part of a key. Numbers are big-endian, so that keys sort as their parts do.
pub trait KeyPart: Sized {
    fn append(&self, key: &mut Key);
    fn take(key: &mut &[u8]) -> Option<Self>;
}

macro_rules! key_part {
    ($($type:ty: $to:expr, $from:expr;)*) => {$(
        impl KeyPart for $type {
            #[inline]
            fn append(&self, key: &mut Key) {
                key.extend(&($to)(*self));
            }

            fn take(key: &mut &[u8]) -> Option<Self> {
                let (bytes, rest) = key.split_first_chunk()?;
                *key = rest;
                Some(($from)(*bytes))
            }
        }
    )*};
}

key_part! {
    (): |()| [0u8; 0], |_: [u8; 0]| ();
    u8: u8::to_be_bytes, u8::from_be_bytes;
    u32: u32::to_be_bytes, u32::from_be_bytes;
    u64: u64::to_be_bytes, u64::from_be_bytes;
    Hash: |hash: Hash| hash.0, Hash;
    PublicKey: |key: PublicKey| key.0, PublicKey;
    EvmAddress: |address: EvmAddress| address.0, EvmAddress;
}

impl<A: KeyPart, B: KeyPart> KeyPart for (A, B) {
    fn append(&self, key: &mut Key) {
        self.0.append(key);
        self.1.append(key);
    }

    fn take(key: &mut &[u8]) -> Option<Self> {
        Some((A::take(key)?, B::take(key)?))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::records::Account;
    use crate::tables::BALANCES;

    /// PostgreSQL sorts the same keys as bytes, and a scan must give the same rows there as in memory.
    #[test]
    fn keys_sort_as_their_bytes_do() {
        let samples = [1, 2, 8, 9, CAPACITY - 1, CAPACITY].into_iter().flat_map(|length| {
            [(0, 0), (0, 1), (0, 255), (255, 0), (255, 255)]
                .map(|(filling, last)| [vec![filling; length - 1], vec![last]].concat())
        });
        for (one, other) in itertools::iproduct!(samples.clone(), samples) {
            assert_eq!(
                Key::from_bytes(&one).unwrap().cmp(&Key::from_bytes(&other).unwrap()),
                one.cmp(&other)
            );
        }
        assert_eq!(Key::from_bytes(&[0; CAPACITY + 1]), None);
    }

    #[test]
    fn the_longest_accounts_fit() {
        let (owner, bond) = (PublicKey([255; 32]), Account::Bond { case: u64::MAX, round: u8::MAX });
        for account in
            [Account::Balance(owner), Account::Stake(owner), Account::Payout(EvmAddress([255; 20])), bond]
        {
            assert_eq!(Account::take(&mut &BALANCES.key(account)[1..]), Some(account));
            assert!(BALANCES.key(account) < BALANCES.key(account).next());
        }
    }
}
