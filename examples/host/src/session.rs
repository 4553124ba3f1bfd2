//! Heddle inside the host's frame. A window and the headless mode share all of it.

use crate::{App, Gpu, Series, Stage, Tick};
use anyhow::Result;
use heddle::wgpu::{CommandBuffer, TextureFormat};
use heddle::*;
use heddle_passes::{Bloom, ToneMap};

/// An app, and the engine that runs it on the host's device.
#[cfg_attr(target_family = "wasm", expect(dead_code, reason = "a page has no headless mode"))]
pub struct Session<A> {
    /// The app.
    pub app: A,
    /// The engine that the app's entities are in.
    pub engine: Engine,
    /// What the host spawned for the app.
    pub stage: Stage,
    graph: Entity,
    screen: Entity,
    finish: Entity,
    is_shown: bool,
}

impl<A: App> Session<A> {
    pub(crate) fn new(
        gpu: &Gpu,
        options: Options,
        spawn: impl FnOnce(&mut Engine, &Stage) -> A,
    ) -> Result<Self> {
        let mut engine = Engine::new(&gpu.adapter, &gpu.device, &gpu.queue, options)?;
        let screen = engine.spawn((Name::new("screen"), Import));
        // These follow the screen, so a resize needs no code.
        let [light, glowing] = ["light", "glowing"].map(|name| {
            let image = Texture::relative(TextureFormat::Rgba16Float, screen, 1.0).transient();
            engine.spawn((Name::new(name), image))
        });

        let graph = engine.spawn((Name::new(A::TITLE), Graph));
        let passes = engine.spawn((Name::new("app"), Group, PassOf(graph)));
        let finish = passes![
            Bloom::new(light, glowing).intensity(0.16),
            ToneMap::new(glowing, screen).vignette(0.3).dither(true),
        ];
        let finish = engine.spawn((Name::new("finish"), Group, finish, PassOf(graph)));

        let stage = Stage { passes, light, inset: engine.spawn(Name::new("inset")) };
        let app = spawn(&mut engine, &stage);
        Ok(Session { app, engine, stage, graph, screen, finish, is_shown: true })
    }

    /// Runs one frame into `screen`, in one submission with the host's own commands.
    /// `inspect` sees the frame once it is recorded.
    ///
    /// # Errors
    /// If the app fails, a pass is faulty, or the device is lost.
    pub fn frame(
        &mut self,
        screen: &wgpu::Texture,
        tick: &Tick,
        [before, after]: [Vec<CommandBuffer>; 2],
        inspect: impl FnOnce(&Frame),
    ) -> Result<()> {
        self.take_events()?;
        self.app.update(&mut self.engine, tick)?;
        let own = self.app.host_buffer();
        let imports = [(self.screen, screen.into()), (own.import, (&own.buffer).into())];
        let frame = self.engine.record_when_ready(self.graph, &imports)?;
        inspect(&frame);
        let report = frame.submit_between(before, after)?;
        report.faults.first().map_or(Ok(()), |fault| Err(fault.clone().into()))
    }

    pub(crate) fn take_events(&mut self) -> Result<()> {
        self.engine.poll().into_iter().try_for_each(|event| match event {
            Event::Readback { pass, data, .. } => self.app.receive(pass, &data),
            Event::Fault { error, .. } => Err(error.into()),
            _ => Ok(()),
        })
    }

    /// Says whether frames reach the screen. If not, passes that only feed it are culled.
    #[cfg(not(target_family = "wasm"))]
    pub(crate) fn show(&mut self, is_shown: bool) {
        if std::mem::replace(&mut self.is_shown, is_shown) != is_shown {
            let mut finish = self.engine.world().entity_mut(self.finish);
            match is_shown {
                true => finish.remove::<Off>(),
                false => finish.insert(Off),
            };
        }
    }

    /// The app's figures, and those of these frame times.
    pub(crate) fn figures(&self, milliseconds: &Series) -> String {
        let [median, slow] = [50, 99].map(|percent| milliseconds.percentile(percent));
        format!("{}\nframe: {median:.2} ms, 99th percentile {slow:.2} ms", self.app.figures())
    }
}
