//! When to ask the source for a block, and for how much.

use super::blocks::Blocks;
use super::{BlockId, Config, Region, Request, Stats, lock};
use std::sync::{Arc, Mutex};

/// Where a [`Pool`]'s blocks come from.
///
/// Blocks are allocated and dropped under the pool's lock, so that its limit holds at every
/// instant. Neither may call that pool or drop one of its regions.
pub trait Source: Send + Sync {
    /// Memory that returns itself when dropped. Its start must suit every alignment requested.
    type Block: Send + Sync;
    /// Why there is no block.
    type Error;

    /// Allocates a block of this size, which is never zero.
    fn allocate(&self, bytes: u64) -> Result<Self::Block, Self::Error>;
}

/// Why a [`Pool`] gave no region. It has already given back its empty blocks.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ReserveError<E> {
    /// A new block would pass [`Config::pool_limit`].
    #[error(
        "a block of {bytes} bytes would take the pool past its limit of {limit}, as it holds \
         {reserved}\n  help: despawn resources, or raise the pool's `max_bytes`"
    )]
    PoolLimit {
        /// The request's conformed size.
        bytes: u64,
        /// In the blocks that are in use.
        reserved: u64,
        /// The configured limit.
        limit: u64,
    },
    /// A new block would pass [`Config::max_blocks`].
    #[error(
        "{bytes} bytes need a new block, but the pool has its limit of {limit} blocks\n  \
         help: despawn resources, or raise the pool's `max_blocks` or `block_bytes`"
    )]
    BlockCount {
        /// The request's conformed size.
        bytes: u64,
        /// The configured limit.
        limit: u32,
    },
    /// The source failed, even for a block of just the needed size.
    #[error("could not allocate a block of {bytes} bytes: {error}")]
    Source {
        /// The request's conformed size.
        bytes: u64,
        /// The source's last answer.
        error: E,
    },
}

/// Blocks from a [`Source`], cut into [`Region`]s. Any thread may use it.
pub struct Pool<S: Source> {
    source: S,
    config: Config,
    blocks: Arc<Mutex<Blocks<S::Block>>>,
}

impl<S: Source> Pool<S> {
    /// A pool with no blocks yet.
    pub fn new(source: S, config: Config) -> Self {
        Pool { source, config: config.normalized(), blocks: Arc::new(Mutex::new(Blocks::new())) }
    }

    /// Where its blocks come from.
    pub fn source(&self) -> &S {
        &self.source
    }

    /// Rounds a request's size up to the least positive multiple of both its alignment and
    /// [`Config::multiple`]. Idempotent. A size that overflows becomes `u64::MAX`, which no
    /// pool grants.
    pub fn conform(&self, request: Request) -> Request {
        self.config.conform(request)
    }

    /// Conforms a request and cuts it from a free range, or else from a new block.
    ///
    /// A dedicated request, or one above [`Config::max_block`], gets a block of exactly its size,
    /// which goes back when it is released.
    ///
    /// # Errors
    /// When it needs a new block, and a limit or the source refuses that.
    pub fn reserve(&self, request: Request) -> Result<Region<S::Block>, ReserveError<S::Error>> {
        let Request { bytes, alignment, dedicated } = self.conform(request);
        let dedicated = dedicated || bytes > self.config.max_block;
        let mut blocks = lock(&self.blocks);
        let (slot, memory) = match (!dedicated).then(|| blocks.reserve(bytes, alignment)).flatten()
        {
            Some(found) => found,
            None => {
                let block = self.grow(&mut blocks, bytes, dedicated)?;
                blocks.reserve_front(block, bytes)
            }
        };
        drop(blocks);
        Ok(Region::new(self.blocks.clone(), memory, slot, bytes))
    }

    /// Gives back the blocks that have stayed empty for [`Config::idle_frames`] of these calls.
    pub fn end_frame(&self) {
        lock(&self.blocks).end_frame(self.config.idle_frames);
    }

    /// Gives back every empty block now.
    pub fn collect(&self) {
        lock(&self.blocks).collect();
    }

    /// What it holds now.
    pub fn stats(&self) -> Stats {
        lock(&self.blocks).stats()
    }

    #[cold]
    fn grow(
        &self,
        blocks: &mut Blocks<S::Block>,
        bytes: u64,
        dedicated: bool,
    ) -> Result<BlockId, ReserveError<S::Error>> {
        let room = self.room_for(blocks, bytes).or_else(|_| {
            blocks.collect();
            self.room_for(blocks, bytes)
        })?;
        let doubling = blocks.shared_bytes.clamp(self.config.min_block, self.config.max_block);
        let preferred = if dedicated { bytes } else { doubling.clamp(bytes, room) };
        if let Ok(memory) = self.source.allocate(preferred) {
            return Ok(blocks.add(memory, preferred, dedicated));
        }
        blocks.collect();
        match self.source.allocate(bytes) {
            Ok(memory) => Ok(blocks.add(memory, bytes, dedicated)),
            Err(error) => Err(ReserveError::Source { bytes, error }),
        }
    }

    /// The largest block that the limits allow, if that holds `bytes`.
    fn room_for(
        &self,
        blocks: &Blocks<S::Block>,
        bytes: u64,
    ) -> Result<u64, ReserveError<S::Error>> {
        let (reserved, limit) = (blocks.reserved_bytes, self.config.pool_limit);
        if bytes > limit - reserved {
            Err(ReserveError::PoolLimit { bytes, reserved, limit })
        } else if blocks.count >= self.config.max_blocks {
            Err(ReserveError::BlockCount { bytes, limit: self.config.max_blocks })
        } else {
            Ok(limit - reserved)
        }
    }
}

impl<S: Source> Drop for Pool<S> {
    fn drop(&mut self) {
        let mut blocks = lock(&self.blocks);
        blocks.keeps_empty = false;
        blocks.collect();
    }
}
