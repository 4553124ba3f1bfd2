//! Keeps the pool filled with what rays need, from worker threads.

use crate::data_set::{BRICK_BYTES, BRICK_SIDE, DataSet, position};
use crate::pool::{Load, Pool};
use anyhow::Result;
use bytemuck::{Pod, Zeroable};
use crossbeam::channel::{Receiver, Sender, unbounded};
use glam::UVec3;
use heddle::{wgpu::TextureFormat, *};
use std::sync::Arc;

/// More would only grow stale in the workers' queue as the camera moves on.
const MAX_LOADS: usize = 512;
/// wgpu's default limit on a 3D texture's side, in bricks.
const MAX_SLOTS_A_SIDE: u32 = 2048 / BRICK_SIDE;

/// What rays know of a brick: a slot's position and a state, as `voxels.wgsl` reads them.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(transparent)]
pub struct Entry([u8; 4]);

impl Entry {
    /// The brick is not in the pool.
    pub const MISSING: Entry = Entry([0; 4]);
    /// The brick is all air.
    pub const EMPTY: Entry = Entry([0, 0, 0, 1]);

    fn resident(slot: UVec3) -> Entry {
        Entry([slot.x as u8, slot.y as u8, slot.z as u8, 2])
    }

    /// The brick's first voxel in the pool, if it is there.
    pub fn origin(self) -> Option<[u32; 3]> {
        let [x, y, z, state] = self.0.map(u32::from);
        (state == 2).then_some([x, y, z].map(|slot| slot * BRICK_SIDE))
    }
}

/// Counts of bricks.
#[derive(Clone, Copy, Default)]
pub struct Totals {
    /// All that have reached the GPU.
    pub uploaded: u64,
    /// All that have lost their slots.
    pub evicted: u64,
    /// Those that are being made or sent.
    pub loading: usize,
    /// Those that the last rays needed, and didn't find.
    pub lacking: usize,
}

/// A load that a worker has sent, with the tickets of its writes.
struct Sent {
    load: Load,
    voxels: Option<Ticket<()>>,
    entry: Ticket<()>,
}

/// The GPU's share of a data set, and the threads that fill it.
pub struct Streamer {
    /// A 3D texture of slots, each for a brick.
    pub pool: Entity,
    /// A buffer with an [`Entry`] for each brick.
    pub table: Entity,
    /// How many slots the pool has.
    pub slots: u32,
    /// What it has done so far.
    pub totals: Totals,
    policy: Pool,
    jobs: Sender<Load>,
    sent: Receiver<Sent>,
    under_way: Vec<Sent>,
}

impl Streamer {
    /// Spawns a pool of at most this size, and starts the workers. They end when this and the
    /// engine are gone.
    pub(crate) fn spawn(engine: &mut Engine, data: &Arc<DataSet>, pool_bytes: u64) -> Streamer {
        let shape = pool_shape((pool_bytes / BRICK_BYTES) as u32);
        let [width, height, depth] = (shape * BRICK_SIDE).into();
        let pool = Texture::new(TextureFormat::Rgba8Unorm, width, height).depth(depth);
        let pool = engine.spawn((Name::new("pool"), pool));
        let table = engine.spawn((Name::new("table"), Buffer::of::<Entry>(data.brick_count())));

        let ((jobs, queue), (done, sent)) = (unbounded(), unbounded());
        let worker =
            Worker { data: data.clone(), stream: engine.renderer().stream(), pool, table, shape };
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        // One core is left for the frames.
        for _ in 0..(cores - 1).max(1) {
            let (worker, queue, done) = (worker.clone(), queue.clone(), done.clone());
            std::thread::spawn(move || {
                queue.iter().all(|load| done.send(worker.load(load)).is_ok())
            });
        }
        let slots = shape.element_product();
        let (policy, totals) = (Pool::new(data.brick_count(), slots), Totals::default());
        Streamer { pool, table, slots, totals, policy, jobs, sent, under_way: Vec::new() }
    }

    /// Takes note of the loads that the GPU has finished.
    pub(crate) fn collect(&mut self) -> Result<()> {
        self.under_way.extend(self.sent.try_iter());
        for sent in std::mem::take(&mut self.under_way) {
            let Some(written) = sent.entry.try_take() else {
                self.under_way.push(sent);
                continue;
            };
            self.policy.finish(sent.load, sent.voxels.is_none());
            self.totals.loading -= 1;
            self.totals.uploaded += u64::from(sent.voxels.is_some());
            // The voxels went first, so this doesn't block.
            sent.voxels.map_or(Ok(()), Ticket::wait).and(written)?;
        }
        Ok(())
    }

    /// Starts on the bricks that rays lack. Returns whether it found any to start.
    pub(crate) fn serve(&mut self, engine: &mut Engine, needs: &[u32]) -> Result<bool> {
        let loads = self.policy.plan(needs, MAX_LOADS - self.totals.loading);
        for &load in &loads {
            // Writes keep their order, so no ray finds the old brick once its slot has the new one.
            if let Some(victim) = load.evicts {
                engine.write(entry_of(self.table, victim), &[Entry::MISSING])?;
                self.totals.evicted += 1;
            }
            self.jobs.send(load)?;
        }
        self.totals.loading += loads.len();
        self.totals.lacking = self.policy.lacking(needs);
        Ok(!loads.is_empty())
    }
}

#[derive(Clone)]
struct Worker {
    data: Arc<DataSet>,
    stream: Stream,
    pool: Entity,
    table: Entity,
    shape: UVec3,
}

impl Worker {
    /// Blocks while the stream has no room, so the workers can't outrun the GPU.
    fn load(&self, load: Load) -> Sent {
        let slot = position(load.slot, self.shape);
        let place = View::of(self.pool).boxed((slot * BRICK_SIDE).into(), [BRICK_SIDE; 3]);
        let voxels = self.data.brick(load.brick).map(|voxels| self.stream.write(place, &voxels));
        let entry = if voxels.is_some() { Entry::resident(slot) } else { Entry::EMPTY };
        Sent { load, voxels, entry: self.stream.write(entry_of(self.table, load.brick), &[entry]) }
    }
}

fn entry_of(table: Entity, brick: usize) -> View {
    View::of(table).bytes((brick * size_of::<Entry>()) as u64..)
}

/// The box that holds the most of this many slots, and of those the nearest to a cube.
fn pool_shape(slots: u32) -> UVec3 {
    let sides = || 1..=MAX_SLOTS_A_SIDE;
    let shape = |x, y| UVec3::new(x, y, (slots / (x * y)).min(MAX_SLOTS_A_SIDE));
    let shapes = sides().flat_map(|x| sides().map(move |y| shape(x, y)));
    let merit = |it: &UVec3| (it.element_product(), std::cmp::Reverse(it.element_sum()));
    shapes.max_by_key(merit).unwrap_or_default()
}
