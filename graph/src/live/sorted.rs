//! A sorted list whose order its caller knows, since labels of program order change.

use smallvec::{SmallVec, smallvec};

/// A block is split once it has more items than this.
const MAX_BLOCK: usize = 256;

/// Items in blocks, so that an insertion moves few of them. No block is empty.
#[derive(Clone)]
pub(super) struct Sorted<T> {
    blocks: SmallVec<[SmallVec<[T; 2]>; 1]>,
}

impl<T> Default for Sorted<T> {
    fn default() -> Self {
        Sorted { blocks: SmallVec::new() }
    }
}

/// In each method, `is_before` holds for the items that come before the place in question.
impl<T: Copy> Sorted<T> {
    pub fn is_empty(&self) -> bool {
        self.blocks.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = T> {
        self.blocks.iter().flatten().copied()
    }

    pub fn insert(&mut self, item: T, is_before: impl Fn(&T) -> bool) {
        let (block, index) = self.seek(is_before);
        let Some(items) = self.blocks.get_mut(block) else {
            return self.blocks.push(smallvec![item]);
        };
        items.insert(index, item);
        if items.len() > MAX_BLOCK {
            let rest = items.drain(MAX_BLOCK / 2..).collect();
            self.blocks.insert(block + 1, rest);
        }
    }

    /// Removes the first item that is not before the place.
    pub fn remove(&mut self, is_before: impl Fn(&T) -> bool) {
        let (block, index) = self.seek(is_before);
        self.blocks[block].remove(index);
        if self.blocks[block].is_empty() {
            self.blocks.remove(block);
        }
    }

    /// The items from the place on.
    pub fn after(&self, is_before: impl Fn(&T) -> bool) -> impl Iterator<Item = T> {
        let (block, index) = self.seek(is_before);
        let first = self.blocks.get(block).map_or(&[][..], |items| &items[index..]);
        first.iter().chain(self.blocks.iter().skip(block + 1).flatten()).copied()
    }

    /// The items before the place, nearest first.
    pub fn before(&self, is_before: impl Fn(&T) -> bool) -> impl Iterator<Item = T> {
        let (block, index) = self.seek(is_before);
        let last = self.blocks.get(block).map_or(&[][..], |items| &items[..index]);
        self.blocks[..block].iter().flatten().chain(last).rev().copied()
    }

    fn seek(&self, is_before: impl Fn(&T) -> bool) -> (usize, usize) {
        let is_passed = |items: &SmallVec<[T; 2]>| items.last().is_some_and(&is_before);
        match self.blocks.split_last() {
            None => (0, 0),
            // Most insertions are at the end.
            Some((last, others)) if is_passed(last) => (others.len(), last.len()),
            Some((_, others)) => {
                let block = others.partition_point(is_passed);
                (block, self.blocks[block].partition_point(is_before))
            }
        }
    }
}
