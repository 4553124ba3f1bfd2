//! Runs an app into a texture of the host's, with no window.

use crate::{App, Gpu, HostArguments, Pointer, Series, Session, Stage, Tick};
use anyhow::{Context, Result, ensure};
use heddle::{Engine, Options, wgpu};
use image::RgbaImage;
use std::io::{ErrorKind::BrokenPipe, Write, stdout};
use std::path::Path;
use std::time::{Duration, Instant};

const FRAME_SECONDS: f32 = 1.0 / 60.0;
const MAX_SETTLING: Duration = Duration::from_secs(600);

/// An app whose screen is a plain texture. Each frame is waited for.
pub struct Headless<A> {
    /// The app and its engine.
    pub session: Session<A>,
    gpu: Gpu,
    screen: wgpu::Texture,
    /// Whether the screen has the last frame.
    is_drawn: bool,
}

impl<A: App> Headless<A> {
    /// Spawns an app on this device.
    ///
    /// # Errors
    /// If the device can't run the executor that the options ask for.
    pub fn new(
        gpu: &Gpu,
        options: Options,
        size: [u32; 2],
        spawn: impl FnOnce(&mut Engine, &Stage) -> A,
    ) -> Result<Self> {
        let session = Session::new(gpu, options, spawn)?;
        Ok(Headless { session, gpu: gpu.clone(), screen: screen(gpu, size), is_drawn: false })
    }

    /// Replaces the screen with one of another size.
    pub fn resize(&mut self, size: [u32; 2]) {
        (self.screen, self.is_drawn) = (screen(&self.gpu, size), false);
    }

    /// Runs a sixtieth of a second.
    ///
    /// # Errors
    /// As for [`Session::frame`].
    pub fn step(&mut self, pointer: Pointer) -> Result<()> {
        self.frame(FRAME_SECONDS, pointer, true)
    }

    /// Stops time, runs frames until the app has settled, and returns what the screen shows.
    ///
    /// # Errors
    /// As for [`Session::frame`], or if the app never settles.
    pub fn picture(&mut self) -> Result<RgbaImage> {
        let start = Instant::now();
        while !self.session.app.is_settled() {
            ensure!(start.elapsed() < MAX_SETTLING, "the picture hasn't settled in ten minutes");
            self.frame(0.0, Pointer::default(), false)?;
        }
        if !self.is_drawn {
            self.frame(0.0, Pointer::default(), true)?;
        }
        self.read_screen()
    }

    fn frame(&mut self, seconds: f32, pointer: Pointer, is_shown: bool) -> Result<()> {
        let aspect = self.screen.width() as f32 / self.screen.height() as f32;
        self.session.show(is_shown);
        self.is_drawn = is_shown;
        self.session.frame(
            &self.screen,
            &Tick { seconds, aspect, pointer },
            Default::default(),
            |_| (),
        )?;
        self.session.engine.renderer().wait()?;
        self.session.take_events()
    }

    fn read_screen(&self) -> Result<RgbaImage> {
        let (Gpu { device, queue, .. }, size) = (&self.gpu, self.screen.size());
        let pitch = (4 * size.width).next_multiple_of(wgpu::COPY_BYTES_PER_ROW_ALIGNMENT);
        let buffer = &device.create_buffer(&wgpu::BufferDescriptor {
            label: Some("picture"),
            size: (pitch * size.height).into(),
            usage: wgpu::BufferUsages::COPY_DST | wgpu::BufferUsages::MAP_READ,
            mapped_at_creation: false,
        });
        let layout =
            wgpu::TexelCopyBufferLayout { bytes_per_row: Some(pitch), ..Default::default() };
        let mut encoder = device.create_command_encoder(&Default::default());
        let target = wgpu::TexelCopyBufferInfo { buffer, layout };
        encoder.copy_texture_to_buffer(self.screen.as_image_copy(), target, size);
        queue.submit([encoder.finish()]);
        let (send, mapped) = std::sync::mpsc::channel();
        buffer.map_async(wgpu::MapMode::Read, .., move |outcome| _ = send.send(outcome));
        device.poll(wgpu::PollType::wait_indefinitely())?;
        mapped.recv()??;

        let bytes = buffer.get_mapped_range(..)?;
        let rows = bytes.chunks(pitch as usize).map(|row| &row[..4 * size.width as usize]);
        RgbaImage::from_raw(size.width, size.height, rows.collect::<Vec<_>>().concat())
            .context("the screen's rows are short")
    }
}

fn screen(gpu: &Gpu, [width, height]: [u32; 2]) -> wgpu::Texture {
    gpu.device.create_texture(&wgpu::TextureDescriptor {
        label: Some("screen"),
        size: wgpu::Extent3d { width, height, depth_or_array_layers: 1 },
        mip_level_count: 1,
        sample_count: 1,
        dimension: wgpu::TextureDimension::D2,
        format: wgpu::TextureFormat::Rgba8Unorm,
        usage: wgpu::TextureUsages::RENDER_ATTACHMENT | wgpu::TextureUsages::COPY_SRC,
        view_formats: &[],
    })
}

pub(crate) fn run<A: App>(
    arguments: &HostArguments,
    path: &Path,
    spawn: impl FnOnce(&mut Engine, &Stage) -> A,
) -> Result<()> {
    let gpu = Gpu::headless()?;
    let mut headless = Headless::new(&gpu, arguments.options(), arguments.size, spawn)?;
    // Shaders compile in the first frame, so it is not timed.
    headless.frame(0.0, Pointer::default(), arguments.paced)?;
    let mut milliseconds = Series::keeping(arguments.frames as usize);
    for frame in 1..=arguments.frames {
        let start = Instant::now();
        let is_shown = arguments.paced || frame == arguments.frames;
        headless.frame(FRAME_SECONDS, Pointer::default(), is_shown)?;
        milliseconds.push(start.elapsed().as_secs_f32() * 1e3);
        if arguments.paced {
            let frame = Duration::from_secs_f32(FRAME_SECONDS);
            std::thread::sleep(frame.saturating_sub(start.elapsed()));
        }
    }
    let figures = headless.session.figures(&milliseconds);
    headless.picture()?.save(path).with_context(|| format!("can't write {}", path.display()))?;

    let (name, executor) =
        (gpu.adapter.get_info().name, headless.session.engine.renderer().executor());
    match writeln!(stdout(), "{name}, {executor} executor\n{figures}\nwrote {}", path.display()) {
        // The reader has all that it wants, as with `| head`.
        Err(error) if error.kind() == BrokenPipe => Ok(()),
        written => Ok(written?),
    }
}
