//! Handles that count a region's users.

use super::blocks::Blocks;
use super::{Slot, lock};
use std::fmt;
use std::ops::Range;
use std::sync::{Arc, Mutex};

/// A range of a block. Cloning retains it and dropping releases it, on any thread.
///
/// It may outlive its [`Pool`](super::Pool), and keeps only its own block alive then.
pub struct Region<B> {
    owner: Arc<Owner<B>>,
    offset: u64,
    bytes: u64,
}

/// The whole reservation, which its clones and crops share.
struct Owner<B> {
    blocks: Arc<Mutex<Blocks<B>>>,
    /// Taken only while dropping.
    memory: Option<Arc<B>>,
    slot: Slot,
    bytes: u64,
    keeps_block: bool,
}

impl<B> Region<B> {
    pub(super) fn new(
        blocks: Arc<Mutex<Blocks<B>>>,
        memory: Arc<B>,
        slot: Slot,
        bytes: u64,
    ) -> Self {
        let owner = Owner { blocks, memory: Some(memory), slot, bytes, keeps_block: true };
        Region { owner: Arc::new(owner), offset: slot.offset, bytes }
    }

    /// The block that it is in.
    pub fn block(&self) -> &B {
        self.owner.memory.as_ref().expect("an owner has its block until it drops")
    }

    /// Where it starts in its block.
    pub fn offset(&self) -> u64 {
        self.offset
    }

    /// Its size: the conformed one, or a crop's own.
    pub fn bytes(&self) -> u64 {
        self.bytes
    }

    /// A part of it, counted from its start, which keeps the whole reserved. `None` if the range
    /// is reversed or reaches past the end.
    pub fn crop(&self, range: Range<u64>) -> Option<Region<B>> {
        (range.start <= range.end && range.end <= self.bytes).then(|| Region {
            owner: self.owner.clone(),
            offset: self.offset + range.start,
            bytes: range.end - range.start,
        })
    }

    /// Frees it now, and its block too if that leaves it empty.
    ///
    /// # Errors
    /// Hands it back while any other clone or crop of the same reservation lives.
    pub fn reclaim(self) -> Result<(), Self> {
        let mut owner = Arc::try_unwrap(self.owner).map_err(|owner| Region { owner, ..self })?;
        owner.keeps_block = false;
        Ok(())
    }
}

impl<B> Clone for Region<B> {
    fn clone(&self) -> Self {
        Region { owner: self.owner.clone(), ..*self }
    }
}

impl<B> fmt::Debug for Region<B> {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter
            .debug_struct("Region")
            .field("block", &self.owner.slot.block.index())
            .field("offset", &self.offset)
            .field("bytes", &self.bytes)
            .finish()
    }
}

impl<B> Drop for Owner<B> {
    fn drop(&mut self) {
        // Let go first: a block that the pool no longer counts must really be gone.
        self.memory = None;
        lock(&self.blocks).release(self.slot, self.bytes, self.keeps_block);
    }
}
