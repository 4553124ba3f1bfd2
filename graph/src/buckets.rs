//! Items grouped by a small key, in one array (a counting sort).

use std::ops::Range;

pub(crate) struct Buckets<T> {
    /// By key, and in their original order within a key.
    pub items: Vec<T>,
    /// By key, where its items end. Empty if there are no items.
    ends: Vec<u32>,
}

impl<T: Copy> Buckets<T> {
    pub fn new(keys: usize, keyed: impl Iterator<Item = (usize, T)> + Clone) -> Self {
        let Some((_, filler)) = keyed.clone().next() else {
            return Buckets { items: Vec::new(), ends: Vec::new() };
        };
        let mut ends = vec![0; keys];
        keyed.clone().for_each(|(key, _)| ends[key] += 1);
        let total = ends.iter_mut().fold(0, |start, count| start + std::mem::replace(count, start));
        let mut items = vec![filler; total as usize];
        keyed.for_each(|(key, item)| {
            items[ends[key] as usize] = item;
            ends[key] += 1;
        });
        Buckets { items, ends }
    }

    pub fn range(&self, key: usize) -> Range<usize> {
        let end_of = |key: usize| self.ends.get(key).map_or(0, |&end| end as usize);
        key.checked_sub(1).map_or(0, end_of)..end_of(key)
    }

    pub fn get(&self, key: usize) -> &[T] {
        &self.items[self.range(key)]
    }
}
