//! Conjugate gradients, with the test for convergence on the GPU or on the host.

use crate::device::Device;
use crate::measure::Contender;
use anyhow::{Result, bail, ensure};
use heddle::*;

const SIDE: usize = 256;
const BOUND: u32 = 10_000;

pub struct Solver {
    engine: Engine,
    /// It starts the solve and runs the first rounds.
    first: Entity,
    /// It runs more rounds, if the host decides.
    more: Option<Entity>,
    solution: Entity,
}

impl Solver {
    /// With `rounds_between_reads`, the host reads the outcome of the test, and decides.
    pub fn new(
        device: &Device,
        executor: Executor,
        rounds_between_reads: Option<u32>,
    ) -> Result<Self> {
        let mut engine = device.engine(Options::default().executor(executor))?;
        let shader = engine.spawn(Shader::wgsl(include_str!("poisson.wgsl")));
        let fields = ["solution", "residual", "direction", "applied"].map(|it| (it, SIDE * SIDE));
        let sums = ["curvature", "old_squares", "new_squares"].map(|it| (it, SIDE));
        let buffers = fields.into_iter().chain(sums).chain([("is_unsolved", 1)]);
        let buffers =
            Vec::from_iter(buffers.map(|(name, len)| (name, engine.spawn(Buffer::of::<f32>(len)))));
        let [(_, solution), .., (_, old), (_, new), (_, is_unsolved)] = buffers[..] else {
            bail!("too few buffers")
        };
        let kernel = |entry| {
            let kernel = Dispatch::new(shader).entry(entry).groups([1, SIDE as u32, 1]);
            buffers.iter().fold(kernel, |it, &(name, to)| it.bind(name, to))
        };
        let round = || {
            (
                Group,
                passes![kernel("apply"), kernel("advance"), kernel("turn"), Swap::new(old, new)],
            )
        };
        let Some(rounds) = rounds_between_reads else {
            let first = engine.spawn((
                Graph,
                passes![kernel("start"), (round(), While::new(is_unsolved, BOUND))],
            ));
            return Ok(Solver { engine, first, more: None, solution });
        };
        let (batch, read) = (|| (round(), Repeat(rounds)), || Readback::new(is_unsolved));
        let first = engine.spawn((Graph, passes![kernel("start"), batch(), read()]));
        let more = Some(engine.spawn((Graph, passes![batch(), read()])));
        Ok(Solver { engine, first, more, solution })
    }
}

impl Contender for Solver {
    fn frame(&mut self) -> Result<()> {
        self.engine.run(self.first)?;
        while let Some(more) = self.more {
            let outcome = self.engine.renderer().events().try_iter().next();
            match outcome {
                Some(Event::Readback { data, .. }) if data[..] == [0; 4] => break,
                Some(Event::Readback { .. }) => self.engine.run(more)?,
                other => bail!("{other:?} came in place of the test's outcome"),
            };
        }
        Ok(())
    }

    fn wait(&mut self) -> Result<()> {
        Ok(())
    }

    fn check(&mut self) -> Result<()> {
        self.frame()?;
        let solution = self.engine.read::<f32>(self.solution)?;
        let at =
            |x: usize, y: usize| if x < SIDE && y < SIDE { solution[y * SIDE + x] } else { 0.0 };
        for (x, y) in (0..SIDE * SIDE).map(|cell| (cell % SIDE, cell / SIDE)) {
            let around =
                at(x.wrapping_sub(1), y) + at(x + 1, y) + at(x, y.wrapping_sub(1)) + at(x, y + 1);
            let source = if (x / 37 + y / 23).is_multiple_of(3) { -1.0 } else { 1.0 };
            ensure!((4.0 * at(x, y) - around - source).abs() < 0.05, "cell ({x}, {y}) is unsolved");
        }
        Ok(())
    }
}
