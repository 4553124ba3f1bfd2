//! The solver with its pictures, measurements and controls.

use crate::stirring::{brush, jets};
use crate::{Grid, Settings, Solver, Splats};
use anyhow::Result;
use heddle::*;
use heddle_host::{App, HostBuffer, Series, Stage, Tick};
use heddle_passes::{Reduce, Scalar};

const STEPS_PLOTTED: usize = 360;

/// The fluid app.
pub struct Fluid {
    /// The simulation.
    pub solver: Solver,
    /// The mean kinetic energy after each step, in squared heights of the box per second.
    pub energy: Series,
    /// The mean size of the divergence that each step leaves, per second.
    pub divergence: Series,
    /// The most times that a step relaxes the pressure.
    pub iterations: u32,
    /// A step stops relaxing once no cell has more divergence than this, per second. Zero has it go on.
    pub tolerance: f32,
    /// How many times the last step that has finished relaxed the pressure.
    pub iterations_made: u32,
    /// How fast the jets blow, in heights of the box per second. Zero turns them off.
    pub jet_speed: f32,
    settings: Settings,
    grid: Grid,
    splats: HostBuffer,
    /// The readbacks of `energy`, `divergence` and the solver's tally.
    readbacks: [Entity; 3],
    time: f32,
    is_stepping: bool,
}

impl Fluid {
    /// Spawns the solver, and the passes that measure and draw it.
    pub fn spawn(engine: &mut Engine, stage: &Stage, grid: Grid, iterations: u32) -> Fluid {
        let splats = HostBuffer::of::<Splats>(engine, "splats");
        let solver = Solver::spawn(engine, grid, splats.import, iterations);
        engine.world().entity_mut(solver.step).insert(PassOf(stage.passes));
        let [energy, divergence] = ["energy_terms", "divergence_terms"]
            .map(|entry| measure(engine, &solver, grid.kernel(solver.shader, entry, grid.cells)));
        let readbacks =
            [energy, divergence, engine.spawn((Readback::new(solver.tally), PassOf(solver.step)))];
        draw(engine, stage, &solver, grid);
        Fluid {
            solver,
            energy: Series::keeping(STEPS_PLOTTED),
            divergence: Series::keeping(STEPS_PLOTTED),
            iterations,
            tolerance: 0.5,
            iterations_made: 0,
            jet_speed: 0.9,
            settings: Settings::default(),
            grid,
            splats,
            readbacks,
            time: 0.0,
            is_stepping: true,
        }
    }

    fn splats(&self, tick: &Tick) -> Splats {
        let aspect = self.grid.cells[0] as f32 / self.grid.cells[1] as f32;
        let mut splats = jets(self.time, aspect, self.jet_speed);
        if let (Some(at), [.., last]) = (tick.pointer.held_at, &mut splats) {
            // The box covers the screen, so a wider screen sees less of its height.
            let scale = (aspect / tick.aspect).min(1.0);
            let velocity = tick.pointer.dragged.map(|it| it * scale / tick.seconds);
            *last = brush(self.time, at.map(|it| it * scale), velocity);
        }
        splats
    }
}

/// Ends each step by summing a term for each cell. Returns the pass that reads the sum back.
fn measure(engine: &mut Engine, solver: &Solver, kernel: Dispatch) -> Entity {
    let terms = engine.spawn(Buffer::relative::<f32>(solver.pressure, 1.0).transient());
    let sum = engine.spawn(Buffer::of::<f32>(1).transient());
    let step = || PassOf(solver.step);
    engine.spawn((kernel.bind("velocity", solver.velocity).bind("new_scalar", terms), step()));
    engine.spawn((Reduce::new(Scalar::F32, terms, sum), step()));
    engine.spawn((Readback::new(sum), step()))
}

fn draw(engine: &mut Engine, stage: &Stage, solver: &Solver, grid: Grid) {
    let inset = Texture::new(wgpu::TextureFormat::Rgba8Unorm, grid.cells[0], grid.cells[1]);
    engine.world().entity_mut(stage.inset).insert(inset.exported());
    let shader = engine.spawn(Shader::wgsl(include_str!("display.wgsl")).path("display.wgsl"));
    for (entry, (field, source), size, (picture, target)) in [
        ("shade", ("dye", solver.dye), grid.texels(), ("light", stage.light)),
        ("show_pressure", ("pressure", solver.pressure), grid.cells, ("inset", stage.inset)),
    ] {
        let pass = Dispatch::new(shader).entry(entry).bind(field, source).bind(picture, target);
        let params = Params::new().with("size", size);
        engine.spawn((Name::new(entry), pass.thread_per(picture), params, PassOf(stage.passes)));
    }
}

impl App for Fluid {
    const TITLE: &str = "Heddle fluid";
    const INSET: &str = "Pressure";

    fn update(&mut self, engine: &mut Engine, tick: &Tick) -> Result<()> {
        let is_stepping = tick.seconds > 0.0;
        if std::mem::replace(&mut self.is_stepping, is_stepping) != is_stepping {
            engine.world().entity_mut(self.solver.step).insert(Repeat(is_stepping.into()));
        }
        if is_stepping {
            self.time += tick.seconds;
            self.splats.write(bytemuck::bytes_of(&self.splats(tick)));
            self.solver.set_effort(engine, self.iterations, self.tolerance)?;
            self.solver.set(engine, Settings { seconds: tick.seconds, ..self.settings })?;
        }
        Ok(())
    }

    fn host_buffer(&self) -> &HostBuffer {
        &self.splats
    }

    fn receive(&mut self, pass: Entity, data: &Data) -> Result<()> {
        match self.readbacks.iter().position(|&it| it == pass) {
            Some(0) => self.energy.push(data.elements()?[0]),
            Some(1) => self.divergence.push(data.elements()?[0]),
            _ => self.iterations_made = self.solver.iterations_in(data.elements()?[0]),
        }
        Ok(())
    }

    fn figures(&self) -> String {
        let ([width, height], iterations) = (self.grid.cells, self.iterations_made);
        let (energy, divergence) = (self.energy.latest(), self.divergence.latest());
        format!(
            "{width}×{height} cells, {iterations} iterations in the last step\n\
             energy: {energy:.4}, divergence: {divergence:.4}/s"
        )
    }

    #[cfg(feature = "window")]
    fn controls(&mut self, ui: &mut heddle_host::egui::Ui) {
        use heddle_host::egui::{Color32, Slider};
        ui.label("Drag to stir.");
        ui.add(Slider::new(&mut self.iterations, 40..=200).text("most iterations"));
        ui.add(Slider::new(&mut self.tolerance, 0.0..=2.0).text("tolerance"));
        ui.add(Slider::new(&mut self.jet_speed, 0.0..=2.0).text("jets"));
        ui.add(Slider::new(&mut self.settings.swirl, 0.0..=20.0).text("swirl"));
        ui.add(Slider::new(&mut self.settings.drag, 0.0..=2.0).text("drag"));
        ui.add(Slider::new(&mut self.settings.fade, 0.0..=2.0).text("fade"));
        self.energy.plot(ui, "Kinetic energy", Color32::from_rgb(255, 160, 60));
        self.divergence.plot(ui, "Divergence left", Color32::from_rgb(80, 180, 255));
    }
}
