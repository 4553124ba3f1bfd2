//! Random chains of kernels that can be fused and of near misses, which share inputs, transients and swaps.

use crate::support::*;
use fastrand::Rng;
use heddle::{bevy_ecs::hierarchy::ChildOf, *};

const SHADER: &str = include_str!("chains.wgsl");

/// The first buffers are persistent, and the others are zeroed transients.
const LASTING: usize = 4;
const BUFFERS: usize = 40;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Kernel {
    Plain,
    Pair,
    Neighbour,
    Backwards,
    UnlessOdd,
    Exchange,
    AddUp,
    Update,
}

#[derive(Clone, Debug)]
enum Op {
    /// Its buffers are two sources and the target. With no count of threads, it writes all of that.
    Dispatch {
        kernel: Kernel,
        buffers: [usize; 3],
        threads: Option<u32>,
        salt: u32,
    },
    Clear(usize),
    Swap([usize; 2]),
}

struct Pass {
    op: Op,
    entity: Entity,
    is_on: bool,
}

struct Chains<'a> {
    engine: &'a mut Engine,
    rng: Rng,
    graph: Entity,
    shader: Entity,
    buffers: Vec<(Entity, Vec<u32>)>,
    passes: Vec<Pass>,
}

impl Op {
    fn target(&self) -> usize {
        match *self {
            Op::Dispatch { buffers: [.., target], .. }
            | Op::Clear(target)
            | Op::Swap([target, _]) => target,
        }
    }

    fn run(&self, all: &mut [(Entity, Vec<u32>)]) {
        let (kernel, [src, other, target], threads, salt) = match *self {
            Op::Dispatch { kernel, buffers, threads, salt } => (kernel, buffers, threads, salt),
            Op::Clear(target) => return all[target].1.fill(0),
            Op::Swap(pair) => {
                let [first, second] = all.get_disjoint_mut(pair).unwrap();
                return std::mem::swap(&mut first.1, &mut second.1);
            }
        };
        let ([src, other], dst) = ([src, other].map(|it| all[it].1.clone()), &mut all[target].1);
        let own = |index: usize| src.get(index).copied().unwrap_or(7);
        let group = if kernel == Kernel::Pair { 32 } else { 64 };
        for index in
            0..threads.map_or(usize::MAX, |it| it.next_multiple_of(group) as usize).min(dst.len())
        {
            let value = match kernel {
                Kernel::Plain => own(index).wrapping_add(index as u32),
                Kernel::Pair => {
                    own(index) ^ other.get(index).copied().unwrap_or(other.len() as u32)
                }
                Kernel::Neighbour => own(index).wrapping_add(own(index + 1).wrapping_mul(3)),
                Kernel::Backwards => own((src.len() - 1).wrapping_sub(index)),
                Kernel::UnlessOdd if own(index) & 256 != 0 => continue,
                Kernel::UnlessOdd => own(index),
                Kernel::Exchange => own(index ^ 1),
                Kernel::Update => dst[index].wrapping_add(own(index)),
                Kernel::AddUp => {
                    dst[index / 2] = dst[index / 2].wrapping_add(own(index).wrapping_add(salt));
                    continue;
                }
            };
            dst[index] = value.wrapping_mul(1_664_525).wrapping_add(salt);
        }
    }
}

impl Chains<'_> {
    /// Mostly one that goes on from a pass just before it.
    fn op(&mut self, position: usize) -> Op {
        use Kernel::*;
        let (rng, passes) = (&mut self.rng, &self.passes);
        let used = |buffer| passes.iter().any(|it| it.op.target() == buffer);
        let mut source = |back: usize| match position.checked_sub(back) {
            Some(earlier) if rng.u8(0..4) > 0 => passes[earlier].op.target(),
            _ => rng.usize(0..LASTING),
        };
        let [src, other] = [1, 2].map(&mut source);
        let target = match rng.u8(0..10) {
            0..2 => rng.usize(0..LASTING),
            2 => passes.get(position.wrapping_sub(2)).map_or(0, |it| it.op.target()),
            _ => (LASTING..BUFFERS).find(|&it| !used(it)).unwrap_or(0),
        };
        let kernels = [
            Plain, Plain, Plain, Pair, Pair, Neighbour, Backwards, UnlessOdd, Exchange, AddUp,
            Update,
        ];
        let (kernel, threads) =
            (rng.choice(kernels).unwrap(), (rng.u8(0..5) == 0).then(|| rng.u32(1..400)));
        let twin = (src + 2) % 4 + src / 4 * 4;
        match rng.u8(0..20) {
            0 => Op::Clear(target),
            1 => Op::Swap([src, twin]),
            _ if [src, other].contains(&target) => self.op(position),
            _ => Op::Dispatch { kernel, buffers: [src, other, target], threads, salt: rng.u32(..) },
        }
    }

    fn define(&mut self, position: usize) {
        let (&Pass { ref op, entity, .. }, buffer) =
            (&self.passes[position], |it: usize| self.buffers[it].0);
        self.engine.world().entity_mut(entity).remove::<(Dispatch, Clear, Swap, Params)>();
        let (kernel, [src, other, dst], threads, salt) = match *op {
            Op::Dispatch { kernel, buffers, threads, salt } => {
                (kernel, buffers.map(buffer), threads, salt)
            }
            Op::Clear(target) => return self.engine.insert(entity, Clear::new(buffer(target))),
            Op::Swap([first, second]) => {
                return self.engine.insert(entity, Swap::new(buffer(first), buffer(second)));
            }
        };
        let entries = [
            "plain",
            "pair",
            "neighbour",
            "backwards",
            "unless_odd",
            "exchange",
            "add_up",
            "update",
        ];
        let pass = Dispatch::new(self.shader)
            .entry(entries[kernel as usize])
            .bind("src", src)
            .bind("other", other);
        let pass = if kernel == Kernel::Backwards { pass.reads_once("src") } else { pass };
        let output = if kernel == Kernel::AddUp { "sums" } else { "dst" };
        let keeps_some = matches!(kernel, Kernel::UnlessOdd | Kernel::AddUp | Kernel::Update);
        let pass = match threads {
            Some(threads) => pass.bind(output, dst).threads(threads),
            None if keeps_some || salt % 2 == 0 => pass.bind(output, dst).thread_per(output),
            None => pass.overwrite(output, dst).thread_per(output),
        };
        self.engine.insert(entity, (pass, Params::new().with("salt", salt)));
    }

    fn add(&mut self, position: usize) {
        let (op, entity) = (self.op(position), self.engine.spawn(PassOf(self.graph)));
        self.passes
            .get(position)
            .into_iter()
            .for_each(|next| self.engine.insert(entity, Before(next.entity)));
        self.passes.insert(position, Pass { op, entity, is_on: true });
        self.define(position);
    }

    /// Buffers two apart have one size, so that they can be swapped.
    fn resize(&mut self, buffer: usize, len: usize) {
        for buffer in [buffer, buffer ^ 2] {
            let (entity, words) = &mut self.buffers[buffer];
            let plain = Buffer::of::<u32>(len);
            words.resize(len, 0);
            self.engine
                .insert(*entity, if buffer < LASTING { plain } else { plain.transient_zeroed() });
        }
    }

    fn edit(&mut self) {
        let position = self.rng.usize(0..self.passes.len());
        match self.rng.u8(0..8) {
            0 | 1 => self.add(position),
            2 => assert!(self.engine.world().despawn(self.passes.remove(position).entity)),
            3 | 4 => {
                let Pass { entity, is_on, .. } = &mut self.passes[position];
                let mut pass = self.engine.world().entity_mut(*entity);
                *is_on = !*is_on;
                _ = if *is_on { pass.remove::<Off>() } else { pass.insert(Off) };
            }
            5 => {
                let len = self.rng.usize(150..400);
                self.resize(self.passes[position].op.target(), len);
            }
            6 if let Pass { op: Op::Dispatch { salt, .. }, entity, .. } =
                &mut self.passes[position] =>
            {
                *salt ^= self.rng.u32(..) & !1;
                self.engine.world().get_mut::<Params>(*entity).unwrap().set("salt", *salt);
            }
            _ => {
                self.passes[position].op = self.op(position);
                self.define(position);
            }
        }
    }

    /// Returns how many passes were fused.
    fn frame(&mut self) -> usize {
        // A frame that doesn't wait may find some groups' kernels ready, and others not.
        let is_hurried =
            self.rng.bool() && self.engine.renderer().is_ready(self.graph, &[]).unwrap();
        let report = match is_hurried {
            true => self.engine.renderer().record(self.graph, &[]).unwrap().submit().unwrap(),
            false => self.engine.run(self.graph).unwrap(),
        };
        self.buffers[LASTING..].iter_mut().for_each(|it| it.1.fill(0));
        let ops = Vec::from_iter(self.passes.iter().filter(|it| it.is_on).map(|it| &it.op));
        ops.iter().for_each(|op| op.run(&mut self.buffers));
        for (index, (entity, words)) in self.buffers[..LASTING].iter().enumerate() {
            assert!(self.engine.words(*entity) == *words, "buffer {index} is wrong after {ops:#?}");
        }
        report.fused
    }
}

#[test]
fn chains_give_what_their_passes_would_one_at_a_time() {
    on_both_with(Options::default().threads(4), |engine| {
        let (shader, mut fused) = (engine.spawn(Shader::wgsl(SHADER)), 0);
        for seed in 0..super::seeds() {
            eprintln!("seed {seed}");
            let (graph, rng) = (engine.spawn(Graph), Rng::with_seed(seed));
            let buffers =
                (0..BUFFERS).map(|_| (engine.spawn(ChildOf(graph)), Vec::new())).collect();
            let mut chains = Chains { engine, rng, graph, shader, buffers, passes: Vec::new() };
            for buffer in 0..BUFFERS {
                let len = chains.rng.choice([200, 200, 200, 256, 333]).unwrap();
                chains.resize(buffer, len);
            }
            (0..24).for_each(|position| chains.add(position));
            for _ in 0..10 {
                fused += chains.frame();
                (0..chains.rng.u8(0..3)).for_each(|_| chains.edit());
            }
            engine.world().despawn(graph);
        }
        assert!(fused as u64 > 20 * super::seeds(), "only {fused} passes were fused");
    });
}
