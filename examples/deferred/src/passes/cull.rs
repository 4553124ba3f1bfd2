//! Frustum and occlusion culling, in two phases.
//!
//! The early phase guesses from the last frame's depth. The late phase tests what that rejected
//! against what has been drawn since, so a wrong guess costs time and never shows.

use super::{Builder, camera::Camera, draw_list::DrawList};
use crate::scene::Scene;
use heddle::{Buffer, Engine, Entity, Params, View};

pub struct Culling {
    shader: Entity,
    pyramid: Entity,
    /// For each instance, whether the early phase took it to be occluded.
    doubtful: Entity,
    early_pass: Entity,
}

impl Culling {
    /// Lists what is in the frustum and was not occluded in the last frame.
    pub fn early(
        builder: &mut Builder,
        scene: &Scene,
        camera: &Camera,
        pyramid: Entity,
    ) -> (Self, DrawList) {
        let shader =
            shader!("../scene/instance.wgsl", "camera.wgsl", "draw_list.wgsl" => "cull.wgsl");
        let shader = builder.engine.spawn(shader);
        let doubtful = Buffer::relative::<u32>(scene.instances, 1.0).transient();
        let doubtful = builder.named("doubtful instances", doubtful);
        let list = DrawList::spawn(builder, scene, "early");
        let cull = (list.filled_by(scene, shader).entry("early"))
            .bind("camera", camera.uniform)
            .bind("last_camera", View::of(camera.uniform).previous())
            .bind("pyramid", View::of(pyramid).previous())
            .overwrite("doubtful", doubtful);
        let early_pass = builder.pass("early cull", (cull, Params::new().with("occlusion", true)));
        (Culling { shader, pyramid, doubtful, early_pass }, list)
    }

    /// Lists what the early phase was wrong to reject. The pyramid must be this frame's by now.
    pub fn late(&self, builder: &mut Builder, scene: &Scene, camera: &Camera) -> DrawList {
        let list = DrawList::spawn(builder, scene, "late");
        let cull = (list.filled_by(scene, self.shader).entry("late"))
            .bind("camera", camera.uniform)
            .bind("pyramid", self.pyramid)
            .bind("doubtful", self.doubtful);
        builder.pass("late cull", cull);
        list
    }

    pub fn set_occlusion(&self, engine: &mut Engine, is_on: bool) {
        if let Some(mut params) = engine.world().get_mut::<Params>(self.early_pass) {
            params.set("occlusion", is_on);
        }
    }
}
