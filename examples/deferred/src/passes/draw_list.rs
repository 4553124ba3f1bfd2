//! The instances that one render pass draws: culling fills the list, and indirect draws take it.

use super::Builder;
use crate::scene::{Scene, Shape};
use heddle::wgpu::VertexFormat::{Float32x3, Uint32};
use heddle::wgpu::{Face, PrimitiveState, util::DrawIndexedIndirectArgs as Arguments};
use heddle::{Buffer, CopyPass, Dispatch, Draw, Engine, Entity, PassOf, Vertices, View};

pub struct DrawList {
    name: &'static str,
    /// The numbers of instances. Each batch has the same range here as among the scene's instances.
    visible: Entity,
    /// One set for each batch.
    arguments: Entity,
}

impl DrawList {
    /// Adds a pass that starts the list empty.
    pub fn spawn(builder: &mut Builder, scene: &Scene, name: &'static str) -> Self {
        let visible = Buffer::of::<u32>(scene.instance_count as usize).transient();
        let visible = builder.named(format!("{name} instances"), visible);
        let arguments = Buffer::of::<Arguments>(scene.batches.len()).transient();
        let arguments = builder.named(format!("{name} arguments"), arguments);
        let shader = shader!("../scene/instance.wgsl", "draw_list.wgsl" => "reset_list.wgsl");
        let reset = Dispatch::new(builder.engine.spawn(shader))
            .bind("batches", scene.batch_table)
            .overwrite("arguments", arguments);
        builder.pass(format!("reset {name} arguments"), reset.thread_per("arguments"));
        DrawList { name, visible, arguments }
    }

    /// A thread for each instance, with the bindings of `draw_list.wgsl`.
    pub fn filled_by(&self, scene: &Scene, shader: Entity) -> Dispatch {
        Dispatch::new(shader)
            .bind("instances", scene.instances)
            .bind("batches", scene.batch_table)
            .bind("visible", self.visible)
            .bind("arguments", self.arguments)
            .thread_per("instances")
    }

    /// Adds a draw of each batch to a render pass. `material` gives its shader and bindings.
    pub fn draw(
        &self,
        builder: &mut Builder,
        scene: &Scene,
        render_pass: Entity,
        material: impl Fn(Shape) -> Draw,
    ) {
        for (index, batch) in (0..).zip(&scene.batches) {
            let mesh = Vertices::new(batch.vertices)
                .attribute("position", Float32x3)
                .attribute("normal", Float32x3);
            // A first instance needs a device feature, and an offset into the list doesn't.
            let visible = elements::<u32>(self.visible, batch.instances.start, batch.instances.end);
            let draw = material(batch.shape)
                .vertices(mesh)
                .vertices(Vertices::per_instance(visible).attribute("instance_id", Uint32))
                .indices(batch.indices)
                .indirect(elements::<Arguments>(self.arguments, index, index + 1))
                .bind("instances", scene.instances)
                .primitive(PrimitiveState { cull_mode: Some(Face::Back), ..Default::default() });
            let name = format!("{} {}", self.name, batch.shape.name());
            builder.named(name, (draw, PassOf(render_pass)));
        }
    }

    /// Adds a pass that keeps the list's lengths past the end of the frame.
    pub fn tally(&self, builder: &mut Builder) -> Tally {
        let kept = Buffer::of::<Arguments>(Shape::ALL.len());
        let kept = builder.named(format!("{} tally", self.name), kept);
        builder.pass(format!("tally {}", self.name), CopyPass::new(self.arguments, kept));
        Tally { buffer: kept, stride: size_of::<Arguments>() / 4, word: 1 }
    }
}

/// Where the last frame left the numbers of instances that it drew: at one word of each element of a buffer.
pub struct Tally {
    buffer: Entity,
    stride: usize,
    word: usize,
}

impl Tally {
    pub fn of_counts(buffer: Entity) -> Self {
        Tally { buffer, stride: 1, word: 0 }
    }

    pub fn instances(&self, engine: &mut Engine) -> heddle::Result<u32> {
        Ok(engine.read::<u32>(self.buffer)?.chunks(self.stride).map(|it| it[self.word]).sum())
    }
}

pub fn elements<T>(buffer: Entity, start: u32, end: u32) -> View {
    let offset = |index| u64::from(index) * size_of::<T>() as u64;
    View::of(buffer).bytes(offset(start)..offset(end))
}
