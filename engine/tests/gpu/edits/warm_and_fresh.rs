//! After any run of edits, a renderer that has followed them gives what one that saw only the end does.

use crate::support::*;
use fastrand::Rng;
use heddle::*;

/// The first are persistent, and the rest transient.
const BUFFERS: usize = 10;
const PERSISTENT: usize = 5;

/// A world that is edited by number, so that another can be given the same edits.
struct Edited {
    engine: Engine,
    graph: Entity,
    /// Banks of `BUFFERS`. Few passes cross between them, so most edits are beyond the reach of any one fault.
    buffers: Vec<Entity>,
    affine: Entity,
    /// Each is loading until an edit gives it its source.
    late_shaders: [Entity; 2],
    /// Every pass and group so far, and whether it is a group. Some have been despawned.
    members: Vec<(Entity, bool)>,
    once: Vec<Entity>,
}

impl Edited {
    fn new(options: &Options, is_large: bool, banks: usize) -> Self {
        let mut engine = engine(options.clone());
        let (graph, affine) = (engine.spawn(Graph), engine.spawn(Shader::wgsl(AFFINE)));
        let buffers = (0..banks * BUFFERS).map(|index| engine.spawn(buffer(index, 8))).collect();
        let late_shaders = [(); 2].map(|()| engine.spawn(Loading));
        // A small graph would often be planned afresh.
        let unused = engine.spawn(Buffer::of::<u32>(1).transient());
        engine.spawn((Clear::new(unused), Repeat(if is_large { 300 } else { 1 }), PassOf(graph)));
        Edited {
            engine,
            graph,
            buffers,
            affine,
            late_shaders,
            members: Vec::new(),
            once: Vec::new(),
        }
    }

    /// Makes the edits of one round, which follow from its seed alone.
    fn edit(&mut self, seed: u64, may_fail: bool) {
        let rng = &mut Rng::with_seed(seed);
        self.once.drain(..).for_each(|job| _ = self.engine.world().try_despawn(job));
        for _ in 0..if self.members.is_empty() { 25 } else { rng.usize(1..5) } {
            let Some((member, is_group)) =
                self.pick(rng, false).filter(|_| self.members.len() > 12)
            else {
                self.add(rng, may_fail);
                continue;
            };
            let (other, parent) = (self.pick(rng, false).unwrap().0, self.parent(rng));
            let mut entity = self.engine.world().entity_mut(member);
            match rng.u8(0..14) {
                0 => entity.despawn(),
                1 | 10 => _ = entity.insert(Off),
                2 | 3 => {
                    let (world, members) =
                        (self.engine.world(), self.members.iter().map(|it| it.0));
                    let off = rng.choice(Vec::from_iter(
                        members.filter(|&it| world.get::<Off>(it).is_some()),
                    ));
                    world.entity_mut(off.unwrap_or(member)).remove::<Off>();
                }
                4 => _ = entity.insert(Repeat(rng.u32(1..4))),
                5 if !is_group && other != member => _ = entity.insert(Before(other)),
                6 if !is_group => _ = entity.insert(PassOf(parent)),
                7 if entity.contains::<Optional>() => _ = entity.remove::<Optional>(),
                7 => _ = entity.insert(Optional),
                8 => {
                    let (index, words) = (
                        rng.usize(0..self.buffers.len()),
                        if may_fail { [0, 8, 8, 12][rng.usize(0..4)] } else { 8 },
                    );
                    self.engine.insert(self.buffers[index], buffer(index, words));
                }
                9 if rng.u8(0..3) == 0 => {
                    self.engine.insert(self.late_shaders[rng.usize(0..2)], Shader::wgsl(AFFINE))
                }
                _ => self.add(rng, may_fail),
            }
            for shader in self.late_shaders {
                if self.engine.world().get::<Shader>(shader).is_some() {
                    self.engine.world().entity_mut(shader).remove::<Loading>();
                }
            }
        }
    }

    fn pick(&mut self, rng: &mut Rng, only_groups: bool) -> Option<(Entity, bool)> {
        let world = self.engine.world();
        let is_there = |&(entity, is_group): &(Entity, bool)| {
            world.get_entity(entity).is_ok() && is_group >= only_groups
        };
        rng.choice(Vec::from_iter(self.members.iter().copied().filter(is_there)))
    }

    fn parent(&mut self, rng: &mut Rng) -> Entity {
        self.pick(rng, true).filter(|_| rng.bool()).map_or(self.graph, |(group, _)| group)
    }

    fn add(&mut self, rng: &mut Rng, may_fail: bool) {
        let (from, to) = (rng.usize(0..BUFFERS), rng.usize(1..BUFFERS));
        // Without faults, a plain transient is never read.
        let from =
            if may_fail || from < PERSISTENT || from % 2 == 0 { from } else { from - PERSISTENT };
        let [bank, other] =
            [(); 2].map(|()| *rng.choice(self.buffers.as_chunks::<BUFFERS>().0).unwrap());
        let (src, dst) =
            (bank[from], if rng.u8(..8) == 0 { other } else { bank }[(from + to) % BUFFERS]);
        let params = Params::new().with("a", rng.u32(1..9)).with("c", rng.u32(..100));
        let affine = |shader| {
            (
                Dispatch::new(shader).bind("src", src).bind("dst", dst).thread_per("dst"),
                params.clone(),
            )
        };
        let (parent, kind) = (self.parent(rng), rng.u8(0..if may_fail { 14 } else { 12 }));
        let engine = &mut self.engine;
        let member = match kind {
            0 | 1 => engine.spawn(Group),
            2 => engine.spawn(CopyPass::new(src, dst)),
            3 => engine.spawn(Clear::new(View::of(dst).bytes(..16))),
            4 => engine.spawn(Upload::new(dst, &[rng.u32(..); 5])),
            5 => engine.spawn(Readback::new(src)),
            6 => engine.spawn(Swap::new(bank[to % 3], bank[3 + to % 2])),
            7 => engine.spawn(Swap::new(bank[6], bank[8])),
            12 => engine.spawn(affine(self.late_shaders[rng.usize(0..2)])),
            13 => engine.spawn(Dispatch::new(self.affine).bind("sauce", src).bind("dst", dst)),
            _ => engine.spawn(affine(self.affine)),
        };
        engine.insert(member, (PassOf(parent), Name::new(format!("#{}", self.members.len()))));
        if rng.u8(0..8) == 0 {
            engine.insert(member, Once);
            self.once.push(member);
        }
        self.members.push((member, kind < 2));
    }

    /// Runs two frames from a known state, and describes all that they report and leave.
    fn outcome(&mut self) -> Vec<String> {
        let (engine, mut lines) = (&mut self.engine, Vec::new());
        let persistent = self.buffers.chunks(BUFFERS).flat_map(|bank| &bank[..PERSISTENT]);
        for (index, &buffer) in (0..).zip(persistent.clone()) {
            let len = engine.words(buffer).len() as u32;
            engine
                .write(buffer, &Vec::from_iter((0..len).map(|word| 1000 * index + word)))
                .unwrap();
        }
        let number = |pass: &Entity| self.members.iter().position(|it| it.0 == *pass);
        for _ in 0..2 {
            let report = engine.record_when_ready(self.graph, &[]).unwrap().submit().unwrap();
            let faults = report
                .faults
                .iter()
                .map(|it| (it.kind(), it.pass().and_then(|pass| number(&pass))));
            let lists = [&report.waiting, &report.outdated, &report.held_back]
                .map(|it| Vec::from_iter(it.iter().map(number)));
            let counts = [report.passes as u64, report.culled as u64, report.unaliased_bytes];
            lines.push(format!("{:?} {lists:?} {counts:?}", Vec::from_iter(faults)));
            lines.extend(persistent.clone().map(|&it| format!("{:?}", engine.words(it))));
            lines.extend(
                engine
                    .readbacks()
                    .iter()
                    .map(|(_, pass, words)| format!("{:?} {words:?}", number(pass))),
            );
        }
        lines
    }
}

fn buffer(index: usize, words: usize) -> Buffer {
    match Buffer::of::<u32>(words) {
        buffer if index % BUFFERS < PERSISTENT => buffer,
        buffer if index.is_multiple_of(2) => buffer.transient_zeroed(),
        buffer => buffer.transient(),
    }
}

#[test]
fn a_warm_renderer_gives_the_results_and_the_report_of_a_fresh_one() {
    let seeds = std::env::var("HEDDLE_TEST_SEEDS").map_or(12, |count| count.parse().unwrap());
    for seed in 0..seeds {
        // Poison makes what nothing has written the same in both.
        let executor = executors()[seed as usize / 4 % executors().len()];
        let options =
            Options::default().executor(executor).poison(true).shader_cache(ShaderCache::default());
        let (is_large, may_fail, banks) =
            (seed % 2 == 0, seed % 4 < 2, [1, 1, 4][seed as usize % 3]);
        let mut warm = Edited::new(&options, is_large, banks);
        for round in 0..20 {
            warm.edit(seed * 1000 + round, may_fail);
            let outcome = warm.outcome();
            if round % 4 == 3 {
                let mut fresh = Edited::new(&options, is_large, banks);
                (0..=round).for_each(|round| fresh.edit(seed * 1000 + round, may_fail));
                assert_eq!(outcome, fresh.outcome(), "seed {seed}, round {round}");
            }
        }
    }
}
