//! Buffers that nothing uses for now, kept for a while in case their size is wanted again.

use super::GpuBuffer;
use crate::util::{Shared, Sweep};
use rustc_hash::FxHashMap;

/// Rounds a size up so that similar requests can share buffers: to a power of two while that
/// wastes little, and by at most a thirty-second beyond.
pub(crate) fn size_class(bytes: u64, limit: u64) -> u64 {
    let power = bytes.max(256).next_power_of_two();
    let class = if power <= 4 << 20 { power } else { bytes.next_multiple_of(power / 64) };
    class.min(limit & !3).max(bytes.next_multiple_of(4))
}

#[derive(Default)]
pub(crate) struct Recycler {
    by_size: FxHashMap<u64, Vec<(Shared<GpuBuffer>, bool)>>,
}

impl Recycler {
    pub fn take(&mut self, size: u64) -> Option<Shared<GpuBuffer>> {
        Some(self.by_size.get_mut(&size)?.pop()?.0)
    }

    pub fn put(&mut self, buffer: Shared<GpuBuffer>) {
        if !buffer.is_named {
            self.by_size.entry(buffer.wgpu.size()).or_default().push((buffer, false));
        }
    }

    /// Small buffers are worth more than their memory, so a class of them keeps a few spares.
    pub fn sweep(&mut self, sweep: Sweep) {
        const SPARE_BYTES: u64 = 1 << 20;
        const SPARES: u64 = 16;
        self.by_size.retain(|size, buffers| {
            let mut spares = 0..(SPARE_BYTES / size).min(SPARES);
            buffers.retain_mut(|(_, idle)| spares.next().is_some() || sweep.keeps(true, idle));
            !buffers.is_empty()
        });
    }
}
