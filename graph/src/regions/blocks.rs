//! The state that a pool shares with its regions: which blocks it holds, and which are idle.

use super::{Allocator, BlockId, Slot};
use std::sync::Arc;

/// What a [`Pool`](super::Pool) holds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Stats {
    /// In all blocks.
    pub reserved_bytes: u64,
    /// In all regions, as conformed.
    pub used_bytes: u64,
    /// Shared and dedicated.
    pub blocks: u32,
    /// Clones and crops count as one with their owner.
    pub regions: u64,
    /// The size of the largest free range.
    pub largest_free: u64,
}

struct Block<B> {
    memory: Arc<B>,
    bytes: u64,
    dedicated: bool,
    /// The frame in which it last became empty, while it is listed in `Blocks::emptied`.
    emptied_in: Option<u64>,
}

pub(super) struct Blocks<B> {
    allocator: Allocator,
    /// By id.
    table: Vec<Option<Block<B>>>,
    /// Every empty block. Those in use again drop out at the next sweep, so reserving needn't look.
    emptied: Vec<BlockId>,
    workload: u64,
    /// Nothing can reuse a block once the pool is gone.
    pub keeps_empty: bool,
    pub count: u32,
    pub reserved_bytes: u64,
    /// In the blocks that aren't dedicated.
    pub shared_bytes: u64,
    used_bytes: u64,
    regions: u64,
}

impl<B> Blocks<B> {
    pub fn new() -> Self {
        Blocks {
            allocator: Allocator::default(),
            table: Vec::new(),
            emptied: Vec::new(),
            workload: 0,
            keeps_empty: true,
            count: 0,
            reserved_bytes: 0,
            shared_bytes: 0,
            used_bytes: 0,
            regions: 0,
        }
    }

    pub fn add(&mut self, memory: B, bytes: u64, dedicated: bool) -> BlockId {
        let id = self.allocator.add_block(bytes);
        self.table.resize_with(self.table.len().max(id.index() + 1), || None);
        self.table[id.index()] =
            Some(Block { memory: Arc::new(memory), bytes, dedicated, emptied_in: None });
        self.count += 1;
        self.reserved_bytes += bytes;
        self.shared_bytes += if dedicated { 0 } else { bytes };
        id
    }

    pub fn reserve(&mut self, bytes: u64, alignment: u64) -> Option<(Slot, Arc<B>)> {
        let slot = self.allocator.reserve(bytes, alignment)?;
        Some(self.hand_out(slot, bytes))
    }

    pub fn reserve_front(&mut self, id: BlockId, bytes: u64) -> (Slot, Arc<B>) {
        let slot = self.allocator.reserve_front(id, bytes);
        self.hand_out(slot, bytes)
    }

    pub fn release(&mut self, slot: Slot, bytes: u64, keep_block: bool) {
        self.used_bytes -= bytes;
        self.regions -= 1;
        let Some(id) = self.allocator.release(slot) else { return };
        let (keep, workload) = (keep_block && self.keeps_empty, self.workload);
        let block = self.block(id);
        if block.dedicated || !keep {
            if block.emptied_in.is_some() {
                self.emptied.retain(|&listed| listed != id);
            }
            self.remove(id);
        } else if block.emptied_in.replace(workload).is_none() {
            self.emptied.push(id);
        }
    }

    pub fn end_frame(&mut self, idle_frames: u32) {
        self.workload += 1;
        self.sweep(idle_frames);
    }

    pub fn collect(&mut self) {
        self.sweep(0);
    }

    pub fn stats(&self) -> Stats {
        Stats {
            reserved_bytes: self.reserved_bytes,
            used_bytes: self.used_bytes,
            blocks: self.count,
            regions: self.regions,
            largest_free: self.allocator.largest_free(),
        }
    }

    /// Removes the blocks that have been empty for this many frames.
    fn sweep(&mut self, idle_frames: u32) {
        let workload = self.workload;
        for at in (0..self.emptied.len()).rev() {
            let id = self.emptied[at];
            let idle = |since| workload - since >= u64::from(idle_frames);
            if !self.allocator.is_empty(id) {
                self.emptied.swap_remove(at);
                self.block(id).emptied_in = None;
            } else if self.block(id).emptied_in.is_some_and(idle) {
                self.emptied.swap_remove(at);
                self.remove(id);
            }
        }
    }

    fn hand_out(&mut self, slot: Slot, bytes: u64) -> (Slot, Arc<B>) {
        self.used_bytes += bytes;
        self.regions += 1;
        (slot, self.block(slot.block).memory.clone())
    }

    fn remove(&mut self, id: BlockId) {
        let Block { bytes, dedicated, .. } = *self.block(id);
        self.allocator.remove_block(id);
        self.count -= 1;
        self.reserved_bytes -= bytes;
        self.shared_bytes -= if dedicated { 0 } else { bytes };
        self.table[id.index()] = None;
    }

    fn block(&mut self, id: BlockId) -> &mut Block<B> {
        self.table[id.index()].as_mut().expect("the table holds every block of the allocator")
    }
}
