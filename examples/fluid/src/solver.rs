//! One step of the fluid, as a group of passes.

use bytemuck::{Pod, Zeroable};
use heddle::*;

/// The solver's kernels, in plain WGSL.
pub const SOLVER_WGSL: &str = include_str!("solver.wgsl");

/// A test takes as long as a few iterations.
const ITERATIONS_PER_TEST: u32 = 10;

/// The sizes of a solver's fields.
#[derive(Clone, Copy, Debug)]
pub struct Grid {
    /// The cells of velocity and pressure, across and down.
    pub cells: [u32; 2],
    /// How many texels of dye lie along a cell's side.
    pub detail: u32,
}

impl Grid {
    /// The texels of dye, across and down.
    pub fn texels(self) -> [u32; 2] {
        self.cells.map(|side| side * self.detail)
    }

    /// A kernel that knows this grid, with a thread for each of `size`.
    pub(crate) fn kernel(self, shader: Entity, entry: &'static str, size: [u32; 2]) -> Dispatch {
        let kernel = Dispatch::new(shader).entry(entry).threads_xyz([size[0], size[1], 1]);
        let [width, height] = self.cells;
        kernel.constant("width", width).constant("height", height).constant("detail", self.detail)
    }
}

/// A disc that sets the fluid's velocity and colour. Lengths are in heights of the box.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Splat {
    /// From the box's centre, with y down.
    pub position: [f32; 2],
    /// Per second.
    pub velocity: [f32; 2],
    /// Linear light.
    pub colour: [f32; 3],
    /// Zero turns it off.
    pub radius: f32,
}

/// All the splats of a step.
pub type Splats = [Splat; 8];

/// The numbers that a step takes.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Settings {
    /// The step's length.
    pub seconds: f32,
    /// How strongly eddies are kept spinning.
    pub swirl: f32,
    /// The rate at which motion dies away, per second.
    pub drag: f32,
    /// The rate at which dye fades, per second.
    pub fade: f32,
}

impl Default for Settings {
    fn default() -> Self {
        Settings { seconds: 1.0 / 60.0, swirl: 5.0, drag: 0.15, fade: 0.25 }
    }
}

/// An incompressible fluid that carries dye.
pub struct Solver {
    /// The group that runs one step.
    pub step: Entity,
    /// Two `f32` for each cell: cells per second through its left face, and through its top face.
    pub velocity: Entity,
    /// An `f32` for each cell. Each step's iterations start from the last step's.
    pub pressure: Entity,
    /// Four `f32` for each texel.
    pub dye: Entity,
    /// Two `u32`: the tally of the loop that relaxes the pressure to a tolerance.
    pub(crate) tally: Entity,
    pub(crate) shader: Entity,
    /// The iterations that always run, and the group that tests the pressure and relaxes it further.
    relaxation: Entity,
    refinement: Entity,
    /// That group's loop, with its value.
    rounds: [Entity; 2],
    tolerance: Entity,
    /// The most iterations, and whether there is a tolerance.
    effort: (u32, bool),
    settings: Entity,
}

impl Solver {
    /// Spawns a fluid at rest. `splats` is a buffer or an import that holds [`Splats`].
    pub fn spawn(engine: &mut Engine, grid: Grid, splats: Entity, iterations: u32) -> Solver {
        let [cells, texels] = [grid.cells, grid.texels()].map(|[x, y]| x as usize * y as usize);
        let (scalars, vectors) = (Buffer::of::<f32>(cells), Buffer::of::<[f32; 2]>(cells));
        let colours = Buffer::of::<[f32; 4]>(texels);
        let mut field = |name, buffer: &Buffer| engine.spawn((Name::new(name), buffer.clone()));
        let settings = field("settings", &Buffer::from_slice(&[Settings::default()]));
        let (velocity, dye) = (field("velocity", &vectors), field("dye", &colours));
        let [pressure, relaxed] = ["pressure", "relaxed"].map(|name| field(name, &scalars));
        let (tolerance, tally) =
            (field("tolerance", &Buffer::of::<f32>(1)), field("tally", &Buffer::of::<u32>(2)));
        let is_unsolved = field("is unsolved", &Buffer::of::<u32>(1).transient());
        let [scalars, vectors, colours] = [scalars, vectors, colours].map(Buffer::transient);
        let [curl, divergence] = ["curl", "divergence"].map(|name| field(name, &scalars));
        let [pushed, advected] = ["pushed", "advected"].map(|name| field(name, &vectors));
        let [poured, carried] = ["poured", "carried"].map(|name| field(name, &colours));

        let shader = engine.spawn(Shader::wgsl(SOLVER_WGSL).path("solver.wgsl"));
        let pass = |size, entry, bindings: &[(&'static str, Entity)]| {
            let kernel = grid.kernel(shader, entry, size);
            (Name::new(entry), bindings.iter().fold(kernel, |it, &(name, to)| it.bind(name, to)))
        };
        let on_cells = |entry, bindings: &[_]| pass(grid.cells, entry, bindings);
        let on_texels = |entry, bindings: &[_]| pass(grid.texels(), entry, bindings);
        let (timed, stirred) = (("settings", settings), ("splats", splats));
        let flowing = ("velocity", velocity);

        // The dye moves with the last step's velocity, so its passes share waves with the next three.
        let until_pressure = passes![
            on_texels("pour", &[timed, stirred, ("dye", dye), ("new_dye", poured)]),
            on_texels("carry", &[timed, flowing, ("dye", poured), ("new_dye", carried)]),
            on_texels(
                "sharpen",
                &[timed, flowing, ("dye", poured), ("carried", carried), ("new_dye", dye)]
            ),
            on_cells("find_curl", &[flowing, ("new_scalar", curl)]),
            on_cells("push", &[timed, stirred, flowing, ("curl", curl), ("new_velocity", pushed)]),
            on_cells("advect", &[timed, ("velocity", pushed), ("new_velocity", advected)]),
            on_cells("find_divergence", &[("velocity", advected), ("new_scalar", divergence)]),
        ];
        let step = engine.spawn((Name::new("fluid step"), Group, until_pressure));
        let relax = [("pressure", pressure), ("divergence", divergence), ("new_scalar", relaxed)];
        let iterate = |count| {
            (Group, Repeat(count), passes![on_cells("relax", &relax), Swap::new(pressure, relaxed)])
        };
        let relaxation = engine.spawn((iterate(iterations), PassOf(step)));
        let judged = [
            ("pressure", pressure),
            ("divergence", divergence),
            ("tolerance", tolerance),
            ("is_unsolved", is_unsolved),
        ];
        let judge = || (Group, passes![Clear::new(is_unsolved), on_cells("judge", &judged)]);
        let refinement = engine.spawn((Group, Off, passes![judge()], PassOf(step)));
        let round = passes![iterate(ITERATIONS_PER_TEST), judge()];
        let rounds =
            [engine.spawn((Name::new("refine"), Group, round, PassOf(refinement))), is_unsolved];
        let project = [("velocity", advected), ("pressure", pressure), ("new_velocity", velocity)];
        engine.spawn((on_cells("project", &project), PassOf(step)));

        let effort = (iterations, false);
        Solver {
            step,
            velocity,
            pressure,
            dye,
            tally,
            shader,
            relaxation,
            refinement,
            rounds,
            tolerance,
            effort,
            settings,
        }
    }

    /// Sets the numbers for the next step. This plans and records nothing.
    ///
    /// # Errors
    /// If the solver is not this engine's.
    pub fn set(&self, engine: &mut Engine, settings: Settings) -> Result<()> {
        engine.write(self.settings, &[settings])
    }

    /// Has each step relax the pressure until no cell is left with more divergence than `tolerance`, or until it has
    /// made this many iterations. With a tolerance of zero, it makes them all.
    ///
    /// # Errors
    /// If the solver is not this engine's.
    pub fn set_effort(
        &mut self,
        engine: &mut Engine,
        iterations: u32,
        tolerance: f32,
    ) -> Result<()> {
        let effort = (iterations, tolerance > 0.0);
        if std::mem::replace(&mut self.effort, effort) != effort {
            let ([rounds, is_unsolved], fixed) = (self.rounds, self.iterations_in(0));
            let bounded =
                While::new(is_unsolved, iterations / ITERATIONS_PER_TEST).tally(self.tally);
            let world = engine.world();
            world.entity_mut(self.relaxation).insert(Repeat(fixed));
            world.entity_mut(rounds).insert(bounded);
            world.entity_mut(self.refinement).remove::<Off>().insert(Repeat(effort.1.into()));
        }
        engine.write(self.tolerance, &[tolerance])
    }

    /// How many iterations a step makes, if its loop runs this many rounds.
    pub(crate) fn iterations_in(&self, rounds: u32) -> u32 {
        match self.effort {
            (iterations, true) => iterations % ITERATIONS_PER_TEST + rounds * ITERATIONS_PER_TEST,
            (iterations, false) => iterations,
        }
    }
}
