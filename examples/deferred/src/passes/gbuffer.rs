//! Draws the surfaces that the camera sees.

use super::{Builder, camera::Camera};
use crate::scene::Shape;
use heddle::wgpu::{CompareFunction, TextureFormat};
use heddle::{Draw, Entity, RenderPass};

pub struct GBuffer {
    /// Base colour, and how metallic it is.
    pub albedo: Entity,
    /// In world space.
    pub normals: Entity,
    /// Roughness and glow.
    pub finish: Entity,
    pub depth: Entity,
}

impl GBuffer {
    pub fn spawn(builder: &mut Builder) -> Self {
        GBuffer {
            albedo: builder.image("albedo", TextureFormat::Rgba8UnormSrgb, 1.0),
            normals: builder.image("normals", TextureFormat::Rgb10a2Unorm, 1.0),
            finish: builder.image("finish", TextureFormat::Rg8Unorm, 1.0),
            depth: builder.image("depth", TextureFormat::Depth32Float, 1.0),
        }
    }

    /// A render pass that starts by clearing it.
    pub fn cleared(&self) -> RenderPass {
        RenderPass::new()
            .clear_color(self.albedo, [0.0; 4])
            .clear_color(self.normals, [0.0; 4])
            .clear_color(self.finish, [0.0; 4])
            .clear_depth(self.depth, 0.0)
    }

    /// One that draws over what is there.
    pub fn kept(&self) -> RenderPass {
        RenderPass::new()
            .color(self.albedo)
            .color(self.normals)
            .color(self.finish)
            .depth(self.depth)
    }
}

/// Returns a function that gives the draw for each of the garden's shapes.
pub fn garden_materials(builder: &mut Builder, camera: &Camera) -> impl Fn(Shape) -> Draw + use<> {
    let shader =
        builder.engine.spawn(shader!("../scene/instance.wgsl", "camera.wgsl" => "gbuffer.wgsl"));
    let draw =
        Draw::new(shader).bind("camera", camera.uniform).depth_test(CompareFunction::Greater);
    move |shape| draw.clone().fragment_entry(if shape == Shape::Ground { "paved" } else { "plain" })
}
