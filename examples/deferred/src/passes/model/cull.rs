//! Culls a model's objects and sorts them on the GPU. Each batch is then one draw, whose count the GPU has worked out too.

use super::scene::ModelScene;
use crate::model::Coverage;
use crate::passes::draw_list::{Tally, elements};
use crate::passes::{Builder, camera::Camera};
use heddle::wgpu::util::DrawIndexedIndirectArgs as Arguments;
use heddle::{Buffer, Clear, Dispatch, Draw, Entity, Params};
use heddle_passes::{Scalar, Sort};

pub struct Visible {
    /// Each batch has the same range here as among the objects, with those in view first.
    arguments: Entity,
    /// How many of each batch are in view.
    counts: Entity,
}

impl Visible {
    pub fn spawn(builder: &mut Builder, scene: &ModelScene, camera: &Camera) -> Self {
        let shader = builder.engine.spawn(shader!("object.wgsl", "../camera.wgsl" => "cull.wgsl"));
        let [keys, order] = ["sort keys", "order of objects"]
            .map(|name| builder.named(name, Buffer::of::<u32>(scene.objects.len()).transient()));
        let arguments = builder
            .named("draw arguments", Buffer::of::<Arguments>(scene.objects.len()).transient());
        let counts = builder.named("draw counts", Buffer::of::<u32>(scene.batches.len()));
        let (name, objects) = scene.bindings[0].clone();
        let each_object = |entry: &'static str| {
            Dispatch::new(shader).entry(entry).bind(name.clone(), objects).thread_per("objects")
        };

        let first_blended =
            scene.batches.partition_point(|it| it.kind.coverage != Coverage::Blended) as u32;
        let rank = each_object("rank")
            .bind("camera", camera.uniform)
            .overwrite("keys", keys)
            .overwrite("order", order)
            .bind("counts", counts);
        builder.pass("reset draw counts", Clear::new(counts));
        builder.pass("cull", (rank, Params::new().with("first_blended", first_blended)));
        builder.pass("sort objects", Sort::new(Scalar::U32, keys).values(order));
        builder.pass(
            "list draws",
            each_object("list").bind("order", order).overwrite("arguments", arguments),
        );
        Visible { arguments, counts }
    }

    /// Makes a draw take what is in view of the batch with this index.
    pub fn counted(&self, scene: &ModelScene, batch: usize, draw: Draw) -> Draw {
        let (objects, batch) = (&scene.batches[batch].objects, batch as u32);
        draw.indirect_count(
            elements::<Arguments>(self.arguments, objects.start, objects.end),
            elements::<u32>(self.counts, batch, batch + 1),
        )
    }

    pub fn tally(&self) -> Tally {
        Tally::of_counts(self.counts)
    }
}
