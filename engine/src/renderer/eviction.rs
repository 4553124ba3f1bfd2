//! Decides when to free what has gone unused. A steady graph pays almost nothing for it.

use super::Renderer;
use crate::util::Sweep;

const FRAMES_BETWEEN_SWEEPS: u32 = 8;

/// The caches alone are swept sooner, once this much has been added to them.
const OBJECTS_BETWEEN_SWEEPS: usize = 256;

/// After this many new bytes, as when a window is being resized, nothing unused is spared.
const BYTES_BETWEEN_THOROUGH_SWEEPS: u64 = 256 << 20;

/// What passes leave in the caches as they are switched stays there, until this much has been added.
const OBJECTS_KEPT_FOR_SWITCHES: usize = 512;

/// When the caches were last swept, and whether they need it again.
#[derive(Default)]
pub(super) struct Eviction {
    frames_since_sweep: u32,
    allocated_at_thorough_sweep: u64,
    is_requested: bool,
    cached_at_sweep: usize,
    cached_at_last_request: usize,
    /// How many more sweeps of the caches may find something.
    sweeps_owed: u32,
}

impl Eviction {
    /// Something cached may have fallen out of use. Frames in flight may hold it for a while yet.
    pub fn request(&mut self) {
        (self.is_requested, self.sweeps_owed) = (true, 2);
    }
}

impl Renderer {
    /// Programs would keep the heaps from before `generation` ended alive, so they are dropped.
    pub(super) fn leave_old_heaps(&mut self, generation: u64) {
        let now = self.store.transients.generation;
        if now != generation {
            self.instances.values_mut().for_each(|state| state.program.leave_heaps_before(now));
            self.eviction.request();
        }
    }

    /// Drops the instances that `are_idle` and have changes to catch up on, since they may hold what has
    /// been despawned. Then forgets the changes that all the others have seen.
    pub(super) fn drop_stale_instances(&mut self, are_idle: impl Fn(u64) -> bool) {
        let (log, known) = (&mut self.scene.log, self.instances.len());
        self.instances.retain(|_, state| {
            if !are_idle(state.last_frame) {
                return true;
            }
            let unseen = log.since(std::mem::replace(&mut state.seen, log.end()));
            !unseen.iter().any(|change| state.lowering.minds(change))
        });
        log.forget_before(
            self.instances.values().map(|state| state.seen).min().unwrap_or(log.end()),
        );
        if self.instances.len() < known {
            self.eviction.request();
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
            // Dead chunks hold command pools, which cost far more to create than to use again.
            _ if self.caches.len() > eviction.cached_at_sweep + OBJECTS_BETWEEN_SWEEPS => {
                return self.sweep_caches(Sweep::Gentle);
            }
            _ => return,
        };
        puffin::profile_function!();
        eviction.frames_since_sweep = 0;
        if sweep == Sweep::Thorough {
            eviction.allocated_at_thorough_sweep = allocated;
        }
        // A host may record each of its instances in turn.
        let (frames, patience) = (self.frames, 2 * self.instances.len() as u64 + 4);
        self.drop_stale_instances(|last_frame| frames > last_frame + patience);

        self.sweep_caches(sweep);
        if self.eviction.sweeps_owed > 0 {
            self.eviction.sweeps_owed -= 1;
            let generation = self.store.transients.generation;
            let plans = self.instances.values().map(|state| state.lowering.out.plan.blocks());
            if self.store.transients.sweep(sweep, plans) | self.imports.sweep(sweep) {
                self.eviction.sweeps_owed = 2;
            }
            self.leave_old_heaps(generation);
        }
        self.abandoned.sweep();
        self.compiler.sweep();
        self.store.sweep(sweep);
    }

    fn sweep_caches(&mut self, sweep: Sweep) {
        puffin::profile_function!();
        let (eviction, cached) = (&mut self.eviction, self.caches.len());
        if cached > eviction.cached_at_last_request + OBJECTS_KEPT_FOR_SWITCHES {
            eviction.request();
        }
        if std::mem::take(&mut eviction.is_requested) {
            self.caches.age();
            eviction.cached_at_last_request = cached;
        }
        if self.caches.sweep(sweep, eviction.sweeps_owed > 0) {
            // One of these may be used up at once.
            eviction.sweeps_owed = 3;
        }
        eviction.cached_at_sweep = self.caches.len();
    }
}
