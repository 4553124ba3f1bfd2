//! A deferred renderer on Heddle's public API. [`Deferred::spawn`] lists its stages in order.
//!
//! ```no_run
//! let engine = &mut heddle::Engine::headless()?;
//! let deferred = heddle_deferred::Deferred::spawn(engine, 960, 540);
//! for index in 0..16 {
//!     deferred.set_frame(engine, index);
//!     engine.run(deferred.graph)?;
//! }
//! let pixels = engine.read::<[u8; 4]>(deferred.picture)?;
//! # Ok::<(), heddle::Error>(())
//! ```

mod passes;
mod scene;

use heddle::{Engine, Entity, Graph, Name, Texture, wgpu::TextureFormat};
use passes::{Builder, ambient_occlusion, antialias, finish, lighting, shadow};
use passes::{camera::Camera, cull::Culling, draw_list::Tally, gbuffer::GBuffer, pyramid::Pyramid};
use scene::Scene;

/// A scene, and the graph that renders it. It needs no device features, and only default limits.
pub struct Deferred {
    /// Renders one frame.
    pub graph: Entity,
    /// The result: a persistent `Rgba8Unorm` texture of sRGB values.
    pub picture: Entity,
    camera: Camera,
    culling: Culling,

    tallies: [Tally; 2],
    instance_count: u32,
}

impl Deferred {
    /// Spawns the scene and the graph, set to frame 0.
    pub fn spawn(engine: &mut Engine, width: u32, height: u32) -> Deferred {
        let scene = &Scene::spawn(engine);
        let graph = engine.spawn((Name::new("deferred"), Graph));
        let picture = engine.spawn(Name::new("picture"));
        let builder = &mut Builder { engine, graph, picture };

        let camera = Camera::spawn(builder);
        let shadow_map = shadow::spawn(builder, scene, &camera);

        let gbuffer = GBuffer::spawn(builder);
        let pyramid = Pyramid::spawn(builder);
        let (culling, early) = Culling::early(builder, scene, &camera, pyramid.texture);
        gbuffer.draw(builder, scene, &camera, &early);
        pyramid.build_from(builder, gbuffer.depth);
        let late = culling.late(builder, scene, &camera);
        gbuffer.add(builder, scene, &camera, &late);
        let tallies = [early, late].map(|list| list.tally(builder));

        let openness = ambient_occlusion::spawn(builder, &camera, &gbuffer);
        let lit = lighting::spawn(builder, scene, &camera, &gbuffer, shadow_map, openness);
        let antialiased = antialias::spawn(builder, &camera, lit, gbuffer.depth);
        finish::spawn(builder, antialiased);

        let instance_count = scene.instance_count;
        let deferred = Deferred { graph, picture, camera, culling, tallies, instance_count };
        deferred.resize(engine, width, height);
        deferred
    }

    /// Sets the camera and its jitter for a frame of the orbit. This plans and records nothing.
    pub fn set_frame(&self, engine: &mut Engine, index: u32) {
        self.camera.set_frame(engine, index);
    }

    /// Changes the picture's size, which the other images follow. Either side may be zero.
    pub fn resize(&self, engine: &mut Engine, width: u32, height: u32) {
        let picture = Texture::new(TextureFormat::Rgba8Unorm, width, height);
        engine.world().entity_mut(self.picture).insert(picture);
    }

    /// Turns occlusion culling on, as it starts, or off. The picture is the same either way.
    pub fn set_occlusion_culling(&self, engine: &mut Engine, is_on: bool) {
        self.culling.set_occlusion(engine, is_on);
    }

    /// How many instances the scene has.
    pub fn instance_count(&self) -> u32 {
        self.instance_count
    }

    /// Waits for the last frame, and returns how many instances it drew into the G-buffer.
    ///
    /// # Errors
    /// If the device is lost.
    pub fn instances_drawn(&self, engine: &mut Engine) -> heddle::Result<u32> {
        self.tallies.iter().map(|tally| tally.instances(engine)).sum()
    }
}
