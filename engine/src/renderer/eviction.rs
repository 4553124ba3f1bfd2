//! Decides when to free what has gone unused. A steady graph pays nothing for it.

use super::Renderer;
use crate::util::Sweep;

const FRAMES_BETWEEN_SWEEPS: u32 = 8;

/// After this many new bytes, as when a window is being resized, nothing unused is spared.
const BYTES_BETWEEN_THOROUGH_SWEEPS: u64 = 256 << 20;

#[derive(Default)]
pub(super) struct Eviction {
    frames_since_sweep: u32,
    allocated_at_thorough_sweep: u64,
    /// How many more sweeps of the caches may find something.
    sweeps_owed: u32,
}

impl Eviction {
    /// Something cached may have fallen out of use. Frames in flight may hold it for a while yet.
    pub fn request(&mut self) {
        self.sweeps_owed = 2;
    }
}

impl Renderer {
    /// Programs would keep the heaps from before `generation` ended alive, so they are dropped.
    pub(super) fn leave_old_heaps(&mut self, generation: u64) {
        let now = self.store.transients.generation;
        if now != generation {
            self.graphs
                .values_mut()
                .flat_map(|state| state.states_mut())
                .for_each(|compiled| compiled.leave_heaps_before(now));
        }
    }

    pub(super) fn evict(&mut self) {
        self.gpu.end_frame();
        let eviction = &mut self.eviction;
        eviction.frames_since_sweep += 1;
        let allocated = self.gpu.allocated_bytes();
        let sweep = match allocated - eviction.allocated_at_thorough_sweep {
            BYTES_BETWEEN_THOROUGH_SWEEPS.. => Sweep::Thorough,
            _ if eviction.frames_since_sweep >= FRAMES_BETWEEN_SWEEPS => Sweep::Gentle,
            _ => return,
        };
        puffin::profile_function!();
        eviction.frames_since_sweep = 0;
        if sweep == Sweep::Thorough {
            eviction.allocated_at_thorough_sweep = allocated;
        }
        if eviction.sweeps_owed > 0 {
            eviction.sweeps_owed -= 1;
            self.graphs.values_mut().for_each(|state| state.drop_if_stale(&self.scene));
            let unsettled = self.caches.sweep(sweep) | self.imports.sweep(sweep);
            let generation = self.store.transients.generation;
            let states = self.graphs.values_mut().flat_map(|state| state.states_mut());
            if self.store.transients.sweep(sweep, states.map(|it| &it.plan.memory.blocks[..]))
                || unsettled
            {
                eviction.request();
            }
            self.leave_old_heaps(generation);
        }
        self.compiler.sweep();
        self.store.sweep(sweep);
    }
}
