//! The fluid app's step, which is one long chain of small dispatches, against a hand-written loop.

mod plain_wgpu;
mod with_heddle;

use crate::device::Device;
use crate::measure::{Bench, Contender, Entry, entry};
use crate::results::{Bound::AtMost, Figure};
use anyhow::{Result, ensure};
use heddle::{Executor, Options};
use heddle_fluid::{Grid, Settings, Splats};
use plain_wgpu::Plain;
use std::{cell::OnceCell, rc::Rc};
use with_heddle::WithHeddle;

const GRID: Grid = Grid { cells: [256, 256], detail: 1 };
const ITERATIONS: u32 = 100;
/// Enough for Heddle to have recorded its run whole.
const WARM_UP: usize = 30;
const STEPS_CHECKED: usize = 4;

#[derive(Clone, Copy)]
struct Case {
    /// Even, so that the hand-written loop ends with the pressure where it began.
    iterations: u32,
    /// How many steps are submitted before waiting.
    steps: usize,
    /// Whether each step uploads its settings.
    uploads: bool,
}

pub fn run(bench: &mut Bench, device: &Device) -> Result<()> {
    let warm_up = WARM_UP.min(bench.frames);
    let mut compare = |name: &str, case| bench.compare(name, warm_up, entries(device, case)?);
    let case = Case { iterations: ITERATIONS, steps: 1, uploads: false };
    let usual = compare("fluid step, 100 iterations", case)?;
    let longer =
        compare("fluid step, 200 iterations", Case { iterations: 2 * ITERATIONS, ..case })?;
    let changing =
        compare("fluid step, 100 iterations, new settings", Case { uploads: true, ..case })?;
    let overlapped = compare("3 fluid steps before waiting", Case { steps: 3, ..case })?;

    let ratios = |it: &[Figure]| {
        [("CPU", it[0].cpu_us / it[1].cpu_us), ("frame", it[0].total_us / it[1].total_us)]
    };
    for ((time, ratio), bound) in ratios(&usual).into_iter().zip([0.2, 0.8]) {
        let what = format!("fluid step: {time} time over hand-written wgpu's");
        bench.results.target(what, ratio, AtMost(bound));
    }
    for (name, figures) in [("new settings", &changing), ("3 before waiting", &overlapped)] {
        for (time, ratio) in ratios(figures) {
            bench
                .results
                .note(format!("fluid step, {name}: % of wgpu's {time} time"), 100.0 * ratio);
        }
    }
    // Two lengths of chain tell what an iteration costs from what a submission does.
    for (short, long) in usual.iter().zip(&longer).take(2) {
        let after_submit = |it: &Figure| it.total_us - it.cpu_us;
        for (phase, at_100, at_200) in [
            ("until submitted", short.cpu_us, long.cpu_us),
            ("after that", after_submit(short), after_submit(long)),
        ] {
            let what = format!("fluid step, {}, {phase}", short.contender);
            let each = (at_200 - at_100) / f64::from(ITERATIONS);
            bench.results.note(format!("{what}: ns an iteration"), 1e3 * each);
            bench.results.note(format!("{what}: µs besides"), 2.0 * at_100 - at_200);
        }
    }
    Ok(())
}

fn entries(device: &Device, case: Case) -> Result<Vec<Entry>> {
    let expected = Rc::default();
    let contender = |solver| Stepping { solver, case, expected: Rc::clone(&expected) };
    let heddle = |executor| -> Result<Box<dyn Fluid>> {
        Ok(Box::new(WithHeddle::new(
            device,
            Options::default().executor(executor),
            case.iterations,
        )?))
    };
    Ok(vec![
        entry("heddle", contender(heddle(Executor::Vulkan)?)),
        entry("wgpu, one pass", contender(Box::new(Plain::new(device, case.iterations)))),
        entry("heddle portable", contender(heddle(Executor::Portable)?)),
    ])
}

fn splats() -> Splats {
    heddle_fluid::jets(0.0, 1.0, 0.9)
}

/// A solver, as one contender runs it.
trait Fluid {
    /// Submits a step, with new settings if there are some.
    fn step(&mut self, settings: Option<Settings>) -> Result<()>;
    fn wait(&mut self) -> Result<()>;
    /// Brings the fluid to rest, with no dye.
    fn reset(&mut self) -> Result<()>;
    /// The velocity, the pressure and the dye.
    fn fields(&mut self) -> Result<[Vec<f32>; 3]>;
}

struct Stepping {
    solver: Box<dyn Fluid>,
    case: Case,
    /// The fields of the first contender to be checked.
    expected: Rc<OnceCell<[Vec<f32>; 3]>>,
}

impl Contender for Stepping {
    fn frame(&mut self) -> Result<()> {
        let settings =
            self.case.uploads.then_some(Settings { seconds: 0.02, ..Settings::default() });
        (0..self.case.steps).try_for_each(|_| self.solver.step(settings))
    }

    fn wait(&mut self) -> Result<()> {
        self.solver.wait()
    }

    /// A driver may round two builds of a shader differently.
    fn check(&mut self) -> Result<()> {
        self.solver.reset()?;
        (0..STEPS_CHECKED.div_ceil(self.case.steps)).try_for_each(|_| self.frame())?;
        let fields = self.solver.fields()?;
        let expected = self.expected.get_or_init(|| fields.clone());
        for ((name, found), expected) in
            ["velocity", "pressure", "dye"].iter().zip(&fields).zip(expected)
        {
            let largest = expected.iter().fold(0.0, |most: f32, it| most.max(it.abs()));
            ensure!(largest > 0.0, "the {name} is all zero");
            let agrees = |(a, b): (&f32, &f32)| (a - b).abs() <= 1e-4 * largest;
            ensure!(
                found.len() == expected.len() && found.iter().zip(expected).all(agrees),
                "the {name} differs from the first contender's"
            );
        }
        Ok(())
    }
}
