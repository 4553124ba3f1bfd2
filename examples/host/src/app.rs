//! What the host asks of an app, and what it gives it.

use anyhow::Result;
use heddle::{Data, Engine, Entity, Import, Name, wgpu};

/// An app: some passes, and the state that steers them.
pub trait App {
    /// The window's title.
    const TITLE: &str;
    /// What the app draws in [`Stage::inset`].
    const INSET: &str;

    /// Gets the world and the host's buffer ready for the next frame.
    ///
    /// # Errors
    /// An error ends the app.
    fn update(&mut self, engine: &mut Engine, tick: &Tick) -> Result<()>;

    /// The buffer that the host imports into each frame.
    fn host_buffer(&self) -> &HostBuffer;

    /// Takes what one of the app's `Readback` passes read, a few frames ago.
    ///
    /// # Errors
    /// An error ends the app.
    fn receive(&mut self, pass: Entity, data: &Data) -> Result<()>;

    /// Whether more frames of the same moment would give the same picture.
    fn is_settled(&self) -> bool {
        true
    }

    /// The app's figures, one to a line.
    fn figures(&self) -> String;

    /// Adds the app's controls and plots to the panel.
    #[cfg(feature = "window")]
    fn controls(&mut self, _ui: &mut egui::Ui) {}
}

/// The entities that the host spawns for an app.
pub struct Stage {
    /// The group for the app's passes.
    pub passes: Entity,
    /// The app fills this `Rgba16Float` transient, of the screen's size, with linear light.
    pub light: Entity,
    /// The app makes this an exported `Rgba8Unorm` texture, which egui then draws in the panel.
    pub inset: Entity,
}

/// What has happened since the last frame.
#[derive(Clone, Copy, Default)]
pub struct Tick {
    /// How far time moves. It is zero while the host waits for the app to settle.
    pub seconds: f32,
    /// The screen's width over its height.
    pub aspect: f32,
    /// The mouse, outside the panel.
    pub pointer: Pointer,
}

/// The mouse, in heights of the screen from its centre, with y down.
#[derive(Clone, Copy, Default)]
pub struct Pointer {
    /// Where it is, while a button is down.
    pub held_at: Option<[f32; 2]>,
    /// How far it has been dragged.
    pub dragged: [f32; 2],
    /// How far its wheel has scrolled.
    pub scrolled: f32,
}

/// A uniform buffer that is made and written with plain wgpu. Passes know it as an import.
pub struct HostBuffer {
    /// What passes bind.
    pub import: Entity,
    pub(crate) buffer: wgpu::Buffer,
    queue: wgpu::Queue,
}

impl HostBuffer {
    /// A buffer with room for a `T`.
    pub fn of<T>(engine: &mut Engine, name: &'static str) -> Self {
        let buffer = engine.renderer().device().create_buffer(&wgpu::BufferDescriptor {
            label: Some(name),
            size: size_of::<T>() as u64,
            usage: wgpu::BufferUsages::UNIFORM | wgpu::BufferUsages::COPY_DST,
            mapped_at_creation: false,
        });
        let queue = engine.renderer().queue().clone();
        HostBuffer { import: engine.spawn((Name::new(name), Import)), buffer, queue }
    }

    /// Sets what the next frame sees.
    pub fn write(&self, bytes: &[u8]) {
        self.queue.write_buffer(&self.buffer, 0, bytes);
    }
}
