//! What a pool may hold, and how it rounds requests.

/// A [`Pool`](super::Pool)'s limits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Config {
    /// The most bytes in all blocks together. Unlimited by default.
    pub pool_limit: u64,
    /// The size of the first block. Later ones double the pool. 4 MiB by default.
    pub min_block: u64,
    /// The largest shared block. Larger requests get their own. 256 MiB by default.
    pub max_block: u64,
    /// The most blocks, dedicated ones included. 4,096 by default.
    pub max_blocks: u32,
    /// Every region's size is a multiple of this, which need not be a power of two. 1 by default.
    pub multiple: u64,
    /// How many frame ends an empty block is kept for. 60 by default.
    pub idle_frames: u32,
}

impl Default for Config {
    fn default() -> Self {
        Config {
            pool_limit: u64::MAX,
            min_block: 4 << 20,
            max_block: 256 << 20,
            max_blocks: 4096,
            multiple: 1,
            idle_frames: 60,
        }
    }
}

/// What a region must be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Request {
    /// Its least size.
    pub bytes: u64,
    /// A power of two that divides its offset. Other values are rounded up to one.
    pub alignment: u64,
    /// Whether it needs a block to itself.
    pub dedicated: bool,
}

/// The conformed size of a request that overflows. It is above every pool's limit.
const TOO_LARGE: u64 = u64::MAX;

impl Config {
    /// Settles zeros and contradictions, so that nothing else has to.
    pub(super) fn normalized(self) -> Self {
        Config {
            pool_limit: self.pool_limit.min(TOO_LARGE - 1),
            min_block: self.min_block.min(self.max_block),
            multiple: self.multiple.max(1),
            ..self
        }
    }

    #[inline]
    pub(super) fn conform(&self, request: Request) -> Request {
        let alignment = request.alignment.checked_next_power_of_two().unwrap_or(1 << 63);
        // Rounding to one and then the other would undo the first, so round to their least common
        // multiple.
        let missing_twos = (alignment >> self.multiple.trailing_zeros()).max(1);
        let step = self.multiple.checked_mul(missing_twos);
        let bytes = step.and_then(|step| request.bytes.max(1).checked_next_multiple_of(step));
        Request { bytes: bytes.unwrap_or(TOO_LARGE), alignment, ..request }
    }
}
