//! The procedural scene, as persistent buffers.

mod garden;
mod instance;
mod mesh;
mod sun;

pub use mesh::Shape;
pub use sun::Sun;

use garden::Garden;
use heddle::{Buffer, Engine, Entity, Name};
use instance::{Instance, Lamp, Material};
use std::ops::Range;

pub struct Scene {
    /// Sorted by shape.
    pub instances: Entity,
    pub instance_count: u32,
    /// One for each shape, in the order of [`Shape::ALL`].
    pub batches: [Batch; Shape::ALL.len()],
    /// Each batch's first instance and number of indices, for shaders.
    pub batch_table: Entity,
    pub lamps: Entity,
    pub sun: Entity,
}

/// A mesh and its instances.
pub struct Batch {
    pub shape: Shape,
    pub vertices: Entity,
    pub indices: Entity,
    pub index_count: u32,
    pub instances: Range<u32>,
}

impl Scene {
    pub fn spawn(engine: &mut Engine) -> Self {
        let Garden { mut instances, lamps } = Garden::new();
        instances.sort_by_key(|instance| instance.shape);
        let start = |shape| instances.partition_point(|instance| instance.shape < shape) as u32;
        let batches = Shape::ALL.map(|shape| {
            let mesh = shape.mesh();
            Batch {
                shape,
                vertices: buffer(engine, format!("vertices of {}", shape.name()), &mesh.vertices),
                indices: buffer(engine, format!("indices of {}", shape.name()), &mesh.indices),
                index_count: mesh.indices.len() as u32,
                instances: start(shape as u32)..start(shape as u32 + 1),
            }
        });
        let table = batches.each_ref().map(|batch| [batch.instances.start, batch.index_count]);
        Scene {
            instances: buffer(engine, "instances", &instances),
            instance_count: instances.len() as u32,
            batches,
            batch_table: buffer(engine, "batches", &table),
            lamps: buffer(engine, "lamps", &lamps),
            sun: buffer(engine, "sun", &[Sun::evening()]),
        }
    }
}

pub fn buffer<T: bytemuck::Pod>(
    engine: &mut Engine,
    name: impl Into<String>,
    data: &[T],
) -> Entity {
    engine.spawn((Name::new(name.into()), Buffer::from_slice(data)))
}
