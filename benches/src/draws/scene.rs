//! The scene that every contender draws, the edits that it goes through, and the picture that it makes.

use crate::device::Device;
use anyhow::{Result, ensure};

pub const SHADER: &str = include_str!("scene.wgsl");
pub const FORMAT: wgpu::TextureFormat = wgpu::TextureFormat::Rgba8Unorm;
pub const DEPTH_FORMAT: wgpu::TextureFormat = wgpu::TextureFormat::Depth32Float;
pub const MESHES: usize = 50;
pub const PIPELINES: usize = 20;
pub const MATERIALS: usize = 200;
pub const MATERIAL_SIDE: u32 = 16;

/// The target has this many texels a side, and each object covers one.
pub const SIDE: u32 = 128;
pub const CELLS: usize = (SIDE * SIDE) as usize;

/// A square, as a position and a texture coordinate for each corner.
pub const CORNERS: [[f32; 4]; 4] =
    [[0.0, 0.0, 0.0, 0.0], [1.0, 0.0, 1.0, 0.0], [0.0, 1.0, 0.0, 1.0], [1.0, 1.0, 1.0, 1.0]];
pub const INDICES: [u32; 6] = [0, 1, 2, 2, 1, 3];

/// What changes in each frame.
#[derive(Clone, Copy, PartialEq)]
pub enum Edit {
    Nothing,
    /// This many random objects are switched off, or on again.
    Switch(usize),
    /// One object gives way to another with another mesh.
    Replace,
    Add,
    MoveAll,
}

/// One change to the list, by its index there.
#[derive(Clone, Copy)]
pub enum Change {
    Switched(usize),
    Replaced(usize),
    Added(usize),
    AllMoved,
}

#[derive(Clone, Copy)]
pub struct Object {
    /// No two have the same.
    pub id: usize,
    pub mesh: usize,
    pub material: usize,
    pub is_on: bool,
}

/// The objects, sorted by their state, and a ring of targets that stands for a swapchain.
pub struct Scene {
    pub objects: Vec<Object>,
    edit: Edit,
    rng: fastrand::Rng,
    /// How many cells on every object has moved.
    shift: usize,
    targets: [wgpu::Texture; 3],
    frames: usize,
}

impl Object {
    pub fn pipeline(&self) -> usize {
        self.material * PIPELINES / MATERIALS
    }
}

pub fn material_texels(material: usize) -> Vec<[u8; 4]> {
    vec![[material as u8, 255 - material as u8, 0, 255]; (MATERIAL_SIDE * MATERIAL_SIDE) as usize]
}

pub fn texture_descriptor(
    format: wgpu::TextureFormat,
    side: u32,
    usage: wgpu::TextureUsages,
) -> wgpu::TextureDescriptor<'static> {
    wgpu::TextureDescriptor {
        label: None,
        size: wgpu::Extent3d { width: side, height: side, depth_or_array_layers: 1 },
        mip_level_count: 1,
        sample_count: 1,
        dimension: wgpu::TextureDimension::D2,
        format,
        usage,
        view_formats: &[],
    }
}

impl Scene {
    pub fn new(device: &Device, count: usize, edit: Edit) -> Self {
        let mut rng = fastrand::Rng::with_seed(1);
        let object = |id| Object {
            id,
            mesh: rng.usize(0..MESHES),
            material: rng.usize(0..MATERIALS),
            is_on: true,
        };
        let mut objects: Vec<_> = (0..count).map(object).collect();
        objects.sort_by_key(|it| (it.material, it.mesh));
        let usage = wgpu::TextureUsages::RENDER_ATTACHMENT | wgpu::TextureUsages::COPY_SRC;
        let targets =
            [(); 3].map(|()| device.wgpu.create_texture(&texture_descriptor(FORMAT, SIDE, usage)));
        Scene { objects, edit, rng, shift: 0, targets, frames: 0 }
    }

    /// Moves on to the next frame, and tells `follow` of each change once that has been made.
    pub fn advance(&mut self, mut follow: impl FnMut(&Scene, Change)) {
        self.frames += 1;
        let count = match self.edit {
            Edit::Nothing => 0,
            Edit::Switch(count) => count,
            Edit::Add => usize::from(self.objects.len() < CELLS),
            Edit::Replace | Edit::MoveAll => 1,
        };
        for _ in 0..count {
            let index = self.rng.usize(0..self.objects.len());
            let change = match self.edit {
                Edit::Switch(_) => {
                    self.objects[index].is_on ^= true;
                    Change::Switched(index)
                }
                Edit::Replace => {
                    self.objects[index].mesh = self.rng.usize(0..MESHES);
                    Change::Replaced(index)
                }
                Edit::Add => {
                    self.objects.insert(
                        index + 1,
                        Object { id: self.objects.len(), ..self.objects[index] },
                    );
                    Change::Added(index + 1)
                }
                Edit::MoveAll | Edit::Nothing => {
                    self.shift += 1;
                    Change::AllMoved
                }
            };
            follow(self, change);
        }
    }

    pub fn target(&self) -> &wgpu::Texture {
        &self.targets[self.frames % self.targets.len()]
    }

    /// An object's corner and size in clip space.
    pub fn place(&self, object: &Object) -> [f32; 4] {
        let (cell, size) = ((object.id + self.shift) % CELLS, 2.0 / SIDE as f32);
        [
            (cell % SIDE as usize) as f32 * size - 1.0,
            1.0 - (cell / SIDE as usize) as f32 * size,
            size,
            -size,
        ]
    }

    /// Compares this frame's target with what the objects should have drawn.
    pub fn check(&self, device: &Device) -> Result<()> {
        let mut expected = vec![0; CELLS];
        for object in self.objects.iter().filter(|it| it.is_on) {
            let [red, green, _, alpha] = material_texels(object.material)[0];
            expected[(object.id + self.shift) % CELLS] =
                u32::from_le_bytes([red, green, object.pipeline() as u8, alpha]);
        }
        let (buffer, mut encoder) = (
            device.buffer(&vec![0; CELLS]),
            device.wgpu.create_command_encoder(&Default::default()),
        );
        let layout =
            wgpu::TexelCopyBufferLayout { bytes_per_row: Some(SIDE * 4), ..Default::default() };
        let rows = wgpu::TexelCopyBufferInfo { buffer: &buffer, layout };
        encoder.copy_texture_to_buffer(self.target().as_image_copy(), rows, self.target().size());
        device.queue.submit([encoder.finish()]);
        ensure!(device.read(buffer.slice(..))? == expected, "the picture is wrong");
        Ok(())
    }
}
