//! The region allocator against the `offset-allocator` crate, on one core.
//!
//! A step releases a random live region and reserves one of a random size in its place. Every
//! contender takes the same steps.

use crate::measure::{Bench, Contender, Entry, entry};
use crate::results::Bound::AtMost;
use anyhow::{Context, Result, ensure};
use heddle_graph::regions::{Allocator, Config, Pool, Region, Request, Slot, Source};

const LIVE_REGIONS: [usize; 4] = [1_000, 10_000, 100_000, 1_000_000];
const STEPS_A_FRAME: usize = 50_000;

/// Few enough regions to stay in the cache, however many others are live.
const WORKING_SET: usize = 1_000;

/// `offset-allocator` takes no alignment, so sizes are multiples of it.
const ALIGNMENT: u32 = 16;
const MAX_BYTES: u32 = 2048;

pub fn run(bench: &mut Bench) -> Result<()> {
    for live in LIVE_REGIONS {
        let case = format!("allocator, {STEPS_A_FRAME} steps among {live}");
        let figures = bench.compare(&case, 2, contenders(live, live)?.into())?;
        bench.results.target(
            format!("allocator: time over offset-allocator's, {live} live"),
            figures[0].cpu_us / figures[1].cpu_us,
            AtMost(1.5),
        );
    }

    let mut entries = Vec::new();
    for live in LIVE_REGIONS {
        entries.extend(contenders(live, WORKING_SET)?);
    }
    let case = format!("allocator, {STEPS_A_FRAME} steps among the same {WORKING_SET}");
    let figures = bench.compare(&case, 2, entries)?;
    let by_live: Vec<_> = figures.chunks(figures.len() / LIVE_REGIONS.len()).collect();
    for (live, figures) in LIVE_REGIONS.iter().zip(&by_live) {
        bench.results.target(
            format!("allocator working set: time over offset-allocator's, {live} live"),
            figures[0].cpu_us / figures[1].cpu_us,
            AtMost(1.5),
        );
    }
    bench.results.target(
        "allocator working set: most live regions over fewest",
        by_live[by_live.len() - 1][0].cpu_us / by_live[0][0].cpu_us,
        AtMost(1.5),
    );
    Ok(())
}

/// Heddle's core, its peer and Heddle's pool, each with one block that stays about half full.
fn contenders(live: usize, working: usize) -> Result<[Entry; 3]> {
    let capacity = live as u32 * MAX_BYTES;
    let mut core = Allocator::default();
    core.add_block(capacity.into());
    let peer = offset_allocator::Allocator::with_max_allocs(capacity, 2 * live as u32 + 2);
    let (min_block, max_block) = (capacity.into(), capacity.into());
    let pool =
        Pool::new(NoMemory, Config { min_block, max_block, max_blocks: 1, ..Config::default() });
    Ok([
        entry(format!("heddle Allocator, {live} live"), Steps::new(core, live, working)?),
        entry(format!("offset-allocator, {live} live"), Steps::new(peer, live, working)?),
        entry(format!("heddle Pool, {live} live"), Steps::new(pool, live, working)?),
    ])
}

trait Heap {
    type Handle;

    fn take(&mut self, bytes: u32) -> Option<Self::Handle>;
    fn give(&mut self, handle: Self::Handle);
    fn offset(handle: &Self::Handle) -> u64;
    fn is_whole(&self, capacity: u32) -> bool;
}

impl Heap for Allocator {
    type Handle = Slot;

    fn take(&mut self, bytes: u32) -> Option<Slot> {
        self.reserve(bytes.into(), std::hint::black_box(ALIGNMENT.into()))
    }

    fn give(&mut self, slot: Slot) {
        self.release(slot);
    }

    fn offset(slot: &Slot) -> u64 {
        slot.offset
    }

    fn is_whole(&self, capacity: u32) -> bool {
        self.largest_free() == u64::from(capacity)
    }
}

impl Heap for offset_allocator::Allocator {
    type Handle = offset_allocator::Allocation;

    fn take(&mut self, bytes: u32) -> Option<Self::Handle> {
        self.allocate(bytes)
    }

    fn give(&mut self, allocation: Self::Handle) {
        self.free(allocation);
    }

    fn offset(allocation: &Self::Handle) -> u64 {
        allocation.offset.into()
    }

    fn is_whole(&self, capacity: u32) -> bool {
        self.storage_report().total_free_space == capacity
    }
}

struct NoMemory;

impl Source for NoMemory {
    type Block = ();
    type Error = std::convert::Infallible;

    fn allocate(&self, _: u64) -> Result<(), Self::Error> {
        Ok(())
    }
}

impl Heap for Pool<NoMemory> {
    type Handle = Region<()>;

    fn take(&mut self, bytes: u32) -> Option<Region<()>> {
        let alignment = std::hint::black_box(ALIGNMENT.into());
        self.reserve(Request { bytes: bytes.into(), alignment, dedicated: false }).ok()
    }

    fn give(&mut self, region: Region<()>) {
        drop(region);
    }

    fn offset(region: &Region<()>) -> u64 {
        region.offset()
    }

    fn is_whole(&self, capacity: u32) -> bool {
        self.stats().largest_free == u64::from(capacity)
    }
}

struct Steps<H: Heap> {
    heap: H,
    /// Steps pick among the first `working`.
    live: Vec<Option<H::Handle>>,
    /// What was asked for each. Only the check reads it.
    sizes: Vec<u16>,
    working: usize,
    rng: fastrand::Rng,
}

impl<H: Heap> Steps<H> {
    /// Fills the heap and then ages it, so that it has holes and the working set is scattered.
    fn new(heap: H, live: usize, working: usize) -> Result<Self> {
        let (vacant, sizes) = (0..live).map(|_| (None, 0)).unzip();
        let rng = fastrand::Rng::with_seed(1);
        let mut steps = Steps { heap, live: vacant, sizes, working, rng };
        (0..live).try_for_each(|index| steps.replace(index))?;
        steps.replace_random(2 * live, live)?;
        Ok(steps)
    }

    fn replace_random(&mut self, count: usize, among: usize) -> Result<()> {
        (0..count).try_for_each(|_| {
            let index = self.rng.usize(..among);
            self.replace(index)
        })
    }

    #[inline]
    fn replace(&mut self, index: usize) -> Result<()> {
        if let Some(handle) = self.live[index].take() {
            self.heap.give(handle);
        }
        let bytes = self.rng.u32(1..=MAX_BYTES / ALIGNMENT) * ALIGNMENT;
        self.live[index] = Some(self.heap.take(bytes).context("the heap is full")?);
        self.sizes[index] = bytes.try_into()?;
        Ok(())
    }
}

impl<H: Heap> Contender for Steps<H> {
    fn frame(&mut self) -> Result<()> {
        self.replace_random(STEPS_A_FRAME, self.working)
    }

    fn wait(&mut self) -> Result<()> {
        Ok(())
    }

    fn check(&mut self) -> Result<()> {
        let capacity = self.live.len() as u32 * MAX_BYTES;
        let mut live: Vec<_> = self.live.drain(..).flatten().zip(&self.sizes).collect();
        live.sort_by_cached_key(|(handle, _)| H::offset(handle));
        let mut end = 0;
        for (handle, &bytes) in live {
            let offset = H::offset(&handle);
            ensure!(offset >= end, "the region at {offset} overlaps the one before it");
            ensure!(
                offset.is_multiple_of(ALIGNMENT.into()),
                "the region at {offset} is misaligned"
            );
            end = offset + u64::from(bytes);
            self.heap.give(handle);
        }
        ensure!(end <= capacity.into(), "a region ends at {end}, outside the block");
        ensure!(self.heap.is_whole(capacity), "the block is not whole after the last release");
        Ok(())
    }
}
