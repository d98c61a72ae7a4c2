//! The holders of keys, by number. Members count from 0.

use std::ops::Range;
use std::sync::LazyLock;

use assize_wire::{Keypair, PublicKey};

pub type Person = usize;

pub const ARBITERS_AT_GENESIS: Range<Person> = 100..106;
pub const REPORTER: Person = 120;
pub const AGENT: Person = 121;
pub const STRANGER: Person = 122;
pub const GOVERNORS: [Person; 2] = [126, 127];

static KEYS: LazyLock<Vec<Keypair>> =
    LazyLock::new(|| (0..128).map(|seed| Keypair::from_secret(&[seed; 32])).collect());

pub fn key(who: Person) -> &'static Keypair {
    &KEYS[who]
}

pub fn public(who: Person) -> PublicKey {
    key(who).public()
}

pub fn person(public: &PublicKey) -> Person {
    KEYS.iter().position(|key| key.public() == *public).unwrap()
}
