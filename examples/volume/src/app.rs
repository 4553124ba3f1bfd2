//! The viewer's passes, figures and controls.

use crate::camera::{Camera, Scene};
use crate::{BRICK_BYTES, DataSet, Streamer, Totals};
use anyhow::Result;
use bytemuck::Zeroable;
use heddle::{wgpu::TextureFormat::Rgba8Unorm, *};
use heddle_host::{App, HostBuffer, Series, Stage, Tick};
use std::{sync::Arc, time::Instant};

/// The upload rate is measured over spans at least this long.
const RATE_SECONDS: f32 = 0.25;
const RATES_KEPT: usize = 120;

/// The volume viewer app.
pub struct Viewer {
    /// The pool, and what fills it.
    pub streamer: Streamer,
    data: Arc<DataSet>,
    camera: Camera,
    scene: Scene,
    scene_buffer: HostBuffer,
    /// The newest readback, until it is served.
    needs: Option<Vec<u32>>,
    /// How many readbacks in a row have come with no change of view and nothing to load.
    quiet_frames: u32,
    /// In MB/s.
    rates: Series,
    /// When the first span and the current one began, and how many bricks had been uploaded by then.
    spans: Option<[(Instant, u64); 2]>,
}

impl Viewer {
    /// Spawns a pool of at most `pool_bytes`, and the passes that draw from it. `spin` is in turns
    /// a minute.
    pub fn spawn(
        engine: &mut Engine,
        stage: &Stage,
        data: DataSet,
        pool_bytes: u64,
        spin: f32,
    ) -> Viewer {
        let data = Arc::new(data);
        let streamer = Streamer::spawn(engine, &data, pool_bytes);
        let scene_buffer = HostBuffer::of::<Scene>(engine, "scene");
        let (side, voxels) = data.overview();
        let overview = Texture::new(Rgba8Unorm, side, side).depth(side).with_contents(&voxels);
        let needs = engine
            .spawn((Name::new("needs"), Buffer::of::<u32>(data.brick_count()).transient_zeroed()));
        let inset = Texture::new(Rgba8Unorm, 256, 256).exported();
        engine.world().entity_mut(stage.inset).insert(inset);

        let march = Shader::wgsl(include_str!("march.wgsl")).path("march.wgsl");
        let march =
            Dispatch::new(engine.spawn(march.module("voxels", include_str!("voxels.wgsl"))))
                .constant("bricks_a_side", data.bricks_a_side())
                .bind("scene", scene_buffer.import)
                .bind("table", streamer.table)
                .bind("pool", streamer.pool)
                .bind("overview", engine.spawn((Name::new("overview"), overview)))
                .bind("smoothly", engine.spawn(Sampler::linear()))
                .bind("needs", needs)
                .bind("light", stage.light);
        let slice = Shader::wgsl(include_str!("slice.wgsl")).path("slice.wgsl");
        let slice = Dispatch::new(engine.spawn(slice))
            .bind("pool", streamer.pool)
            .bind("inset", stage.inset);
        let passes = passes![
            (Name::new("march"), march.thread_per("light")),
            Readback::new(needs),
            (Name::new("slice"), slice.thread_per("inset")),
        ];
        engine.spawn((Group, passes, PassOf(stage.passes)));

        Viewer {
            streamer,
            data,
            camera: Camera::new(spin),
            scene: Scene::zeroed(),
            scene_buffer,
            needs: None,
            quiet_frames: 0,
            rates: Series::keeping(RATES_KEPT),
            spans: None,
        }
    }

    fn measure_rate(&mut self) {
        let now = (Instant::now(), self.streamer.totals.uploaded);
        let [_, span] = self.spans.get_or_insert([now; 2]);
        if span.0.elapsed().as_secs_f32() >= RATE_SECONDS {
            self.rates.push(rate_since(std::mem::replace(span, now), now.1));
        }
    }
}

/// In MB/s.
fn rate_since((start, uploaded_then): (Instant, u64), uploaded: u64) -> f32 {
    ((uploaded - uploaded_then) * BRICK_BYTES) as f32 / 1e6 / start.elapsed().as_secs_f32()
}

impl App for Viewer {
    const TITLE: &str = "Heddle volume";
    const INSET: &str = "A slice of the pool";

    fn update(&mut self, engine: &mut Engine, tick: &Tick) -> Result<()> {
        self.streamer.collect()?;
        if let Some(needs) = self.needs.take() {
            let is_busy = self.streamer.serve(engine, &needs)? || self.streamer.totals.loading > 0;
            self.quiet_frames = if is_busy { 0 } else { self.quiet_frames.saturating_add(1) };
            self.measure_rate();
        }
        self.camera.advance(tick);
        let scene = self.camera.scene(tick.aspect);
        if std::mem::replace(&mut self.scene, scene) != scene {
            self.scene_buffer.write(bytemuck::bytes_of(&scene));
            self.quiet_frames = 0;
        }
        Ok(())
    }

    fn host_buffer(&self) -> &HostBuffer {
        &self.scene_buffer
    }

    fn receive(&mut self, _: Entity, data: &Data) -> Result<()> {
        self.needs = Some(data.elements()?);
        Ok(())
    }

    /// The first quiet readback may be from before the last brick arrived.
    fn is_settled(&self) -> bool {
        self.quiet_frames >= 2
    }

    fn figures(&self) -> String {
        let (side, slots) = (self.data.voxels_a_side(), self.streamer.slots);
        let gigabytes = 4.0 * f64::from(side).powi(3) / 1e9;
        let pool = (u64::from(slots) * BRICK_BYTES) >> 20;
        let Totals { uploaded, evicted, lacking, .. } = self.streamer.totals;
        let mean = self.spans.map_or(0.0, |[first, _]| rate_since(first, uploaded));
        let peak = self.rates.percentile(100);
        format!(
            "data: {side}³ voxels, {gigabytes:.2} GB; pool: {pool} MiB\n\
             bricks: {uploaded} uploaded, {evicted} evicted, {lacking} lacking\n\
             upload: {mean:.0} MB/s, at most {peak:.0} MB/s"
        )
    }

    #[cfg(feature = "window")]
    fn controls(&mut self, ui: &mut heddle_host::egui::Ui) {
        use heddle_host::egui::{Color32, Slider};
        ui.label("Drag to turn, and scroll to zoom.");
        ui.add(Slider::new(&mut self.camera.spin, 0.0..=60.0).text("turns a minute"));
        ui.add(Slider::new(&mut self.camera.opening, 30.0..=180.0).text("cut, degrees"));
        ui.add(Slider::new(&mut self.camera.clarity, 0.0..=0.3).text("clarity"));
        self.rates.plot(ui, "Upload in MB/s", Color32::from_rgb(190, 130, 255));
    }
}
