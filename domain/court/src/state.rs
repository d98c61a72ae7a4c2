//! State as typed keys and canonical bytes, read without I/O: a read that misses says what it needs.

use std::collections::BTreeMap;
use std::marker::PhantomData;

use assize_wire::Wire;

use crate::Refusal;
pub use crate::key::{Key, KeyPart};

/// New values by key; `None` deletes.
pub type Writes = BTreeMap<Key, Option<Vec<u8>>>;

/// Why a read or a step gave no result.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Halt {
    #[error(transparent)]
    Refused(#[from] Refusal),
    #[error("these keys must be loaded first")]
    NeedsKeys(Vec<Key>),
    #[error("this range must be loaded first")]
    NeedsRange(KeyRange),
    #[error("the state is damaged at key {0:?}; rebuild it from the log")]
    Damaged(Key),
}

pub trait View {
    /// `None` if the key is not loaded, and `Some(None)` if it has no value.
    fn lookup(&self, key: &Key) -> Option<Option<&[u8]>>;

    /// Asks for all of `keys` at once, so that the caller loads them in one trip.
    fn require_loaded(&self, keys: &mut dyn Iterator<Item = Key>) -> Result<(), Halt> {
        let missing: Vec<_> = keys.filter(|key| self.lookup(key).is_none()).collect();
        if missing.is_empty() { Ok(()) } else { Err(Halt::NeedsKeys(missing)) }
    }
}

/// At most `limit` keys from `start` up to but without `end`, from either side.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct KeyRange {
    pub start: Key,
    pub end: Key,
    pub limit: usize,
    pub descending: bool,
}

/// A view that can also list keys. Schedulers and queries use it; no rule does.
pub trait Scan: View {
    /// `None` if the range is not loaded.
    fn rows(&self, range: &KeyRange) -> Option<Vec<(&Key, &[u8])>>;
}

/// The keys that start with one byte, and the type of their values.
pub struct Table<K, V>(u8, PhantomData<fn(K) -> V>);

impl<K: KeyPart, V: Wire> Table<K, V> {
    pub(crate) const fn new(prefix: u8) -> Self {
        Self(prefix, PhantomData)
    }

    pub fn key(&self, id: K) -> Key {
        let mut key = Key::first(self.0);
        id.append(&mut key);
        key
    }

    pub fn holds(&self, key: &[u8]) -> bool {
        key.first() == Some(&self.0)
    }

    pub fn get(&self, view: &(impl View + ?Sized), id: K) -> Result<Option<V>, Halt> {
        let key = self.key(id);
        match view.lookup(&key) {
            None => Err(Halt::NeedsKeys(vec![key])),
            Some(value) => value.map(V::decode).transpose().map_err(|_| Halt::Damaged(key)),
        }
    }

    /// For a value that other state points to, and which therefore exists.
    pub fn load(&self, view: &(impl View + ?Sized), id: K) -> Result<V, Halt> {
        self.get(view, id)?.ok_or(Halt::Damaged(Key::first(self.0)))
    }

    pub fn preload(&self, view: &(impl View + ?Sized), ids: impl IntoIterator<Item = K>) -> Result<(), Halt> {
        view.require_loaded(&mut ids.into_iter().map(|id| self.key(id)))
    }

    /// The rows after `id`, or from the first, in ascending order.
    pub fn after(&self, view: &impl Scan, id: Option<K>, limit: usize) -> Result<Vec<(K, V)>, Halt> {
        let start = id.map_or_else(|| Key::first(self.0), |id| self.key(id).next());
        Self::scan(view, KeyRange { start, end: Key::first(self.0 + 1), limit, descending: false })
    }

    /// The rows before `id`, or from the last, in descending order.
    pub fn before(&self, view: &impl Scan, id: Option<K>, limit: usize) -> Result<Vec<(K, V)>, Halt> {
        let end = id.map_or_else(|| Key::first(self.0 + 1), |id| self.key(id));
        Self::scan(view, KeyRange { start: Key::first(self.0), end, limit, descending: true })
    }

    fn scan(view: &impl Scan, range: KeyRange) -> Result<Vec<(K, V)>, Halt> {
        let Some(rows) = view.rows(&range) else { return Err(Halt::NeedsRange(range)) };
        let decode = |(key, value): (&Key, &[u8])| {
            K::take(&mut &key[1..]).zip(V::decode(value).ok()).ok_or(Halt::Damaged(*key))
        };
        rows.into_iter().map(decode).collect()
    }
}
