//! Sharing of GPU objects by identity, and caches of them that empty themselves.

use rustc_hash::FxHashMap;
use std::collections::hash_map::Entry;
use std::hash::{Hash, Hasher};
use std::{ops::Deref, sync::Arc};

/// An `Arc` that compares and hashes by address.
pub(crate) struct Shared<T>(Arc<T>);

impl<T> Shared<T> {
    pub fn new(value: T) -> Self {
        Shared(Arc::new(value))
    }

    pub fn address(&self) -> u64 {
        Arc::as_ptr(&self.0).addr() as u64
    }

    pub fn is_only_owner(&self) -> bool {
        Arc::strong_count(&self.0) == 1
    }
}

impl<T> Clone for Shared<T> {
    fn clone(&self) -> Self {
        Shared(self.0.clone())
    }
}

impl<T> Deref for Shared<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T> PartialEq for Shared<T> {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl<T> Eq for Shared<T> {}

impl<T> Hash for Shared<T> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        Arc::as_ptr(&self.0).hash(state);
    }
}

/// How much a sweep evicts of what nothing else holds.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Sweep {
    /// What was also unwanted at the sweep before.
    Gentle,
    /// All of it.
    Thorough,
}

impl Sweep {
    /// Whether to keep an entry. `idle` carries the verdict from one sweep to the next.
    pub fn keeps(self, unheld: bool, idle: &mut bool) -> bool {
        let was_idle = std::mem::replace(idle, unheld);
        !unheld || self == Sweep::Gentle && !was_idle
    }
}

pub(crate) struct Cache<K, V> {
    entries: FxHashMap<K, (Shared<V>, bool)>,
}

impl<K, V> Default for Cache<K, V> {
    fn default() -> Self {
        Cache { entries: FxHashMap::default() }
    }
}

impl<K: Hash + Eq, V> Cache<K, V> {
    pub fn get_or_try<E>(
        &mut self,
        key: K,
        make: impl FnOnce(&K) -> Result<V, E>,
    ) -> Result<Shared<V>, E> {
        let (value, idle) = match self.entries.entry(key) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => {
                let value = Shared::new(make(entry.key())?);
                entry.insert((value, false))
            }
        };
        *idle = false;
        Ok(value.clone())
    }

    pub fn get_or(&mut self, key: K, make: impl FnOnce(&K) -> V) -> Shared<V> {
        let Ok(value) = self.get_or_try::<std::convert::Infallible>(key, |key| Ok(make(key)));
        value
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    /// Looks up without building an owned key.
    pub fn get<Q: Hash + Eq + ?Sized>(&mut self, key: &Q) -> Option<Shared<V>>
    where
        K: std::borrow::Borrow<Q>,
    {
        let (value, idle) = self.entries.get_mut(key)?;
        *idle = false;
        Some(value.clone())
    }

    /// Returns whether a later sweep could evict more.
    pub fn sweep(&mut self, sweep: Sweep) -> bool {
        let mut unsettled = false;
        self.entries.retain(|_, (value, idle)| {
            unsettled |= value.is_only_owner();
            sweep.keeps(value.is_only_owner(), idle)
        });
        unsettled
    }
}
