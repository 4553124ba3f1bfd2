//! Places transients in memory by sweeping the waves in order.
//!
//! Memory freed by one wave is reused from the next wave on, so always across a barrier.

mod free_ranges;
mod heaps;

use crate::{
    Block, Frame, Lane, Memory, Options, PassId, Placement, ResourceId, Shape, Wave, ledger,
};
use heaps::{Heaps, TrackedUse};
use rustc_hash::FxHashMap;
use std::cmp::Reverse;

pub(crate) fn transients(
    frame: &Frame,
    order: &[PassId],
    waves: &[Wave],
    options: &Options,
) -> Memory {
    puffin::profile_function!();
    let passes_of = |wave: &Wave| order[wave.passes.clone()].iter().copied();
    let times = (0..).zip(waves).flat_map(|(at, wave)| passes_of(wave).map(move |pass| (pass, at)));
    let lifetimes = ledger::lifetimes(frame, times.clone());
    let tracked = TrackedUses::new(frame, times);

    let mut placements = vec![None::<Placement>; lifetimes.len()];
    let mut blocks = Vec::new();
    let mut heaps = Heaps::new(options.max_block_bytes);
    let mut idle_textures = FxHashMap::<u32, Vec<u32>>::default();
    let mut touched = Vec::new();

    for (now, wave) in (0..).zip(waves) {
        let accesses = passes_of(wave).flat_map(|pass| frame.accesses(pass));
        touched.clear();
        touched.extend(
            accesses.map(|access| access.resource).filter(|&id| frame.resource(id).transient),
        );
        // Large ones first: small ones fit in the gaps that they leave.
        touched.sort_unstable_by_key(|&id| (Reverse(frame.resource(id).bytes), id));
        touched.dedup();

        for &id in &touched {
            let (None, Some(waves)) = (&placements[id.index()], lifetimes[id.index()].clone())
            else {
                continue;
            };
            let (bytes, shape) = (frame.resource(id).footprint(), frame.resource(id).shape);
            let (block, offset) = match shape {
                Shape::Buffer => heaps.reserve(&mut blocks, bytes, tracked.of(id)),
                Shape::Texture { class } => {
                    let idle = idle_textures.get_mut(&class).and_then(Vec::pop);
                    (idle.unwrap_or_else(|| add_block(&mut blocks, Block { bytes, shape })), 0)
                }
            };
            placements[id.index()] = Some(Placement { block, offset, bytes, waves });
        }

        let placed = touched.iter().filter_map(|id| placements[id.index()].as_ref());
        for dead in placed.filter(|at| options.alias && *at.waves.end() == now) {
            match blocks[dead.block as usize].shape {
                Shape::Buffer => heaps.release(dead),
                Shape::Texture { class } => {
                    idle_textures.entry(class).or_default().push(dead.block)
                }
            }
        }
    }
    Memory { blocks, placements }
}

fn add_block(blocks: &mut Vec<Block>, block: Block) -> u32 {
    blocks.push(block);
    blocks.len() as u32 - 1
}

/// When wgpu sees each transient, sorted by resource.
struct TrackedUses(Vec<TrackedUse>);

impl TrackedUses {
    fn new(frame: &Frame, times: impl Iterator<Item = (PassId, u32)>) -> Self {
        let mut uses = Vec::new();
        for (pass, wave) in times.filter(|&(pass, _)| frame.lane(pass) == Lane::Tracked) {
            let accesses = frame.accesses(pass).iter();
            uses.extend(accesses.filter(|access| frame.resource(access.resource).transient).map(
                |access| TrackedUse {
                    resource: access.resource,
                    wave,
                    exclusive: access.usage.is_exclusive(),
                },
            ));
        }
        uses.sort_unstable_by_key(|used| used.resource);
        TrackedUses(uses)
    }

    fn of(&self, resource: ResourceId) -> &[TrackedUse] {
        let rest = &self.0[self.0.partition_point(|used| used.resource < resource)..];
        &rest[..rest.iter().take_while(|used| used.resource == resource).count()]
    }
}
