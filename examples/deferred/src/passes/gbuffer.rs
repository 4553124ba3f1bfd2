//! Draws the surfaces that the camera sees.

use super::{Builder, camera::Camera, draw_list::DrawList};
use crate::scene::{Scene, Shape};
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
    shader: Entity,
}

impl GBuffer {
    pub fn spawn(builder: &mut Builder) -> Self {
        let shader = shader!("../scene/instance.wgsl", "camera.wgsl" => "gbuffer.wgsl");
        GBuffer {
            albedo: builder.image("albedo", TextureFormat::Rgba8UnormSrgb, 1.0),
            normals: builder.image("normals", TextureFormat::Rgb10a2Unorm, 1.0),
            finish: builder.image("finish", TextureFormat::Rg8Unorm, 1.0),
            depth: builder.image("depth", TextureFormat::Depth32Float, 1.0),
            shader: builder.engine.spawn(shader),
        }
    }

    /// Clears the targets, and draws a list.
    pub fn draw(&self, builder: &mut Builder, scene: &Scene, camera: &Camera, list: &DrawList) {
        let targets = RenderPass::new()
            .clear_color(self.albedo, [0.0; 4])
            .clear_color(self.normals, [0.0; 4])
            .clear_color(self.finish, [0.0; 4])
            .clear_depth(self.depth, 0.0);
        let pass = builder.pass("early G-buffer", targets);
        list.draw(builder, scene, pass, |shape| self.material(camera, shape));
    }

    /// Draws another list over what is there.
    pub fn add(&self, builder: &mut Builder, scene: &Scene, camera: &Camera, list: &DrawList) {
        let targets = RenderPass::new().color(self.albedo).color(self.normals).color(self.finish);
        let pass = builder.pass("late G-buffer", targets.depth(self.depth));
        list.draw(builder, scene, pass, |shape| self.material(camera, shape));
    }

    fn material(&self, camera: &Camera, shape: Shape) -> Draw {
        Draw::new(self.shader)
            .fragment_entry(if shape == Shape::Ground { "paved" } else { "plain" })
            .bind("camera", camera.uniform)
            .depth_test(CompareFunction::Greater)
    }
}
