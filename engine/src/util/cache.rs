//! Sharing of GPU objects by identity, and caches of them that empty themselves.

use indexmap::{IndexMap, map::Entry};
use rustc_hash::FxBuildHasher;
use std::hash::{Hash, Hasher};
use std::ops::Deref;
use std::sync::{Arc, Weak};

/// An `Arc` that compares and hashes by address.
#[derive(Default)]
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

    /// Gives it a copy of its own first, unless it is the only owner.
    pub fn make_mut(&mut self) -> &mut T
    where
        T: Clone,
    {
        Arc::make_mut(&mut self.0)
    }

    pub fn downgrade(&self) -> Unowned<T> {
        Unowned(Arc::downgrade(&self.0))
    }
}

/// A `Weak` that compares and hashes by address. No other value gets that address while this exists.
pub(crate) struct Unowned<T>(Weak<T>);

impl<T> Unowned<T> {
    pub fn upgrade(&self) -> Option<Shared<T>> {
        self.0.upgrade().map(Shared)
    }

    pub fn is_gone(&self) -> bool {
        self.0.strong_count() == 0
    }
}

impl<T> PartialEq for Unowned<T> {
    fn eq(&self, other: &Self) -> bool {
        self.0.ptr_eq(&other.0)
    }
}

impl<T> Eq for Unowned<T> {}

impl<T> Hash for Unowned<T> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.as_ptr().hash(state);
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

/// Values by key, which stay for as long as something else holds them, and a little longer.
pub(crate) struct Cache<K, V> {
    entries: IndexMap<K, Cached<V>, FxBuildHasher>,
    /// Counts the calls of [`age`](Self::age).
    epoch: u32,
    /// How many entries a sweep has still to go through before it starts again from the last.
    hand: usize,
    /// How many are still to be looked at since the last change.
    owed: usize,
    len_at_sweep: usize,
}

struct Cached<V> {
    value: Shared<V>,
    /// The epoch in which it was last looked up.
    used: u32,
    idle: bool,
}

impl<K, V> Default for Cache<K, V> {
    fn default() -> Self {
        Cache { entries: IndexMap::default(), epoch: 0, hand: 0, owed: 0, len_at_sweep: 0 }
    }
}

impl<K: Hash + Eq, V> Cache<K, V> {
    pub fn get_or_try<E>(
        &mut self,
        key: K,
        make: impl FnOnce(&K) -> Result<V, E>,
    ) -> Result<Shared<V>, E> {
        let cached = match self.entries.entry(key) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => {
                let value = Shared::new(make(entry.key())?);
                entry.insert(Cached { value, used: 0, idle: false })
            }
        };
        (cached.used, cached.idle) = (self.epoch, false);
        Ok(cached.value.clone())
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
        let cached = self.entries.get_mut(key)?;
        (cached.used, cached.idle) = (self.epoch, false);
        Some(cached.value.clone())
    }

    /// Evicts at once the entries whose keys nobody can ask for again.
    pub fn evict_where(&mut self, is_dead: impl Fn(&K) -> bool) {
        self.entries.retain(|key, _| !is_dead(key));
        self.len_at_sweep = self.len_at_sweep.min(self.len());
    }

    /// Lets sweeps evict what has been looked up so far. What is looked up later stays until the next call.
    pub fn age(&mut self) {
        self.epoch = self.epoch.wrapping_add(1);
    }

    /// Looks at some of the entries, if any may have fallen out of use since it last saw them all. A
    /// gentle sweep takes time in proportion to what was added. Returns whether it met one that nothing holds.
    pub fn sweep(&mut self, sweep: Sweep, has_changed: bool) -> bool {
        const LEAST_VISITS: usize = 512;
        let (len, mut unsettled) = (self.len(), false);
        self.owed = if has_changed { len } else { self.owed.min(len) };
        let visits = match sweep {
            Sweep::Gentle => self.owed.min(LEAST_VISITS + 4 * (len - self.len_at_sweep)),
            Sweep::Thorough => self.owed,
        };
        // It goes backwards, so that what a removal moves has been looked at.
        self.hand = if visits == len { len } else { self.hand.min(len) };
        for _ in 0..visits {
            self.hand = self.hand.checked_sub(1).unwrap_or(self.len() - 1);
            let Cached { value, used, idle } = &mut self.entries[self.hand];
            let is_unwanted = *used != self.epoch && value.is_only_owner();
            unsettled |= is_unwanted;
            if !sweep.keeps(is_unwanted, idle) {
                self.entries.swap_remove_index(self.hand);
            }
        }
        (self.owed, self.len_at_sweep) = (self.owed - visits, self.len());
        unsettled
    }
}
