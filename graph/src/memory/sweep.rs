//! Places transients by sweeping the waves in order, in time proportional to their number.

use super::{add_block, heaps, tracked::TrackedUse};
use crate::{
    Block, Memory, Options, Placement, ResourceId, Sharing, Workload, buckets::Buckets,
    schedule::Schedule,
};
use rustc_hash::FxHashMap;
use std::{cmp::Reverse, ops::RangeInclusive};

/// All that placing a transient needs, so that the sweep reads memory in order.
#[derive(Clone, Copy)]
struct Birth {
    bytes: u64,
    resource: u32,
    last_wave: u32,
    shape: Sharing,
}

#[derive(Clone, Copy)]
enum Tenancy {
    Buffer(crate::regions::spans::SpanId),
    Pooled { class: u32, block: u32 },
}

/// Places those for which `is_swept` holds, given each one's first wave. No placed texture may be one.
pub(super) fn place(
    workload: &Workload,
    schedule: &Schedule,
    lifetimes: &[Option<RangeInclusive<u32>>],
    tracked_uses: &Buckets<TrackedUse>,
    options: &Options,
    is_swept: impl Fn(ResourceId, u32) -> bool,
) -> Memory {
    let waves = schedule.lanes.len();
    let births =
        (0..).zip(workload.resources()).zip(lifetimes).filter_map(|((resource, it), lifetime)| {
            let (first, last_wave) = lifetime
                .clone()
                .filter(|waves| it.transient && is_swept(ResourceId(resource), *waves.start()))?
                .into_inner();
            Some((
                first as usize,
                Birth { bytes: it.footprint(), resource, last_wave, shape: it.shape },
            ))
        });
    let births = Buckets::new(waves, births);

    let mut blocks = Vec::new();
    let (mut places, mut largest_first) = (vec![(0, 0); births.items.len()], Vec::new());
    let mut heaps = heaps::Heaps::new(options.max_block_bytes);
    let mut idle_objects = FxHashMap::<u32, Vec<u32>>::default();
    let mut deaths =
        Deaths { newest: vec![None; waves], links: Vec::with_capacity(births.items.len()) };

    for now in 0..waves as u32 {
        largest_first.clear();
        largest_first.extend(
            births.range(now as usize).map(|index| (Reverse(births.items[index].bytes), index)),
        );
        // Small ones fit in the gaps that large ones leave.
        largest_first.sort_unstable();
        for &(_, index) in &largest_first {
            let Birth { bytes, resource, last_wave, shape } = births.items[index];
            let (block, offset, tenancy) = match shape {
                Sharing::Buffer => {
                    let span =
                        heaps.reserve(&mut blocks, bytes, now, tracked_uses.get(resource as usize));
                    (heaps.spans[span].block, heaps.spans[span].offset, Tenancy::Buffer(span))
                }
                Sharing::Placed { .. } => unreachable!("placed textures are packed together"),
                Sharing::Pooled { class } => {
                    let idle = idle_objects.get_mut(&class).and_then(Vec::pop);
                    let block =
                        idle.unwrap_or_else(|| add_block(&mut blocks, Block { bytes, shape }));
                    (block, 0, Tenancy::Pooled { class, block })
                }
            };
            places[index] = (block, offset);
            deaths.add(last_wave, tenancy);
        }
        for tenancy in deaths.of(now).filter(|_| options.alias) {
            match tenancy {
                Tenancy::Buffer(span) => _ = heaps.spans.free(span),
                Tenancy::Pooled { class, block } => {
                    idle_objects.entry(class).or_default().push(block)
                }
            }
        }
    }

    // Gathered afterwards, since scattering them by resource would miss the cache each time.
    let mut next: Vec<_> = (0..waves).map(|wave| births.range(wave).start).collect();
    let placements =
        (0..).zip(workload.resources()).zip(lifetimes).map(|((id, resource), lifetime)| {
            let waves = lifetime
                .clone()
                .filter(|waves| resource.transient && is_swept(ResourceId(id), *waves.start()))?;
            let next = &mut next[*waves.start() as usize];
            let (block, offset) = places[std::mem::replace(next, *next + 1)];
            Some(Placement { block, offset, bytes: resource.footprint(), waves })
        });
    Memory { blocks, placements: placements.collect(), claims: Vec::new() }
}

/// For each wave, a linked list of what it is the last to use.
struct Deaths {
    newest: Vec<Option<u32>>,
    links: Vec<(Tenancy, Option<u32>)>,
}

impl Deaths {
    fn add(&mut self, wave: u32, tenancy: Tenancy) {
        let older = self.newest[wave as usize].replace(self.links.len() as u32);
        self.links.push((tenancy, older));
    }

    fn of(&self, wave: u32) -> impl Iterator<Item = Tenancy> {
        let link = |index: Option<u32>| Some(self.links[index? as usize]);
        std::iter::successors(link(self.newest[wave as usize]), move |&(_, older)| link(older))
            .map(|(it, _)| it)
    }
}
