//! A deferred renderer on Heddle's public API. [`Deferred::spawn`] lists its stages in order for a procedural
//! garden, and [`Deferred::spawn_model`] for a glTF file.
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

mod model;
mod passes;
mod scene;

pub use model::Model;

use heddle::{Engine, Entity, Texture, wgpu::TextureFormat};
use passes::camera::{Camera, Orbit};
use passes::model::{cull::Visible, scene::ModelScene, surfaces};
use passes::{Builder, ambient_occlusion, antialias, finish, gbuffer, lighting, shadow};
use passes::{cull::Culling, draw_list::Tally, gbuffer::GBuffer, pyramid::Pyramid};
use scene::Scene;

/// How a model's shadows are found.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Shadows {
    /// A ray from each pixel, which needs ray queries
    Rays,
    /// A shadow map
    Map,
}

/// A scene, and the graph that renders it.
pub struct Deferred {
    /// Renders one frame.
    pub graph: Entity,
    /// The result: a persistent `Rgba8Unorm` texture of sRGB values.
    pub picture: Entity,
    camera: Camera,
    /// Only the garden has any.
    occlusion_culling: Option<Culling>,
    tallies: Vec<Tally>,
    instance_count: u32,
}

impl Deferred {
    /// Spawns the garden and its graph, set to frame 0. It needs no device features, and only default limits.
    pub fn spawn(engine: &mut Engine, width: u32, height: u32) -> Deferred {
        let scene = &Scene::spawn(engine);
        let builder = &mut Builder::new(engine);
        let camera = Camera::spawn(builder, Orbit::GARDEN);
        let mut lights = shadow::spawn(builder, scene, &camera);
        lights.extend([("sun".to_owned(), scene.sun), ("lamps".to_owned(), scene.lamps)]);

        let (gbuffer, materials) =
            (GBuffer::spawn(builder), gbuffer::garden_materials(builder, &camera));
        let pyramid = Pyramid::spawn(builder);
        let (culling, early) = Culling::early(builder, scene, &camera, pyramid.texture);
        let pass = builder.pass("early G-buffer", gbuffer.cleared());
        early.draw(builder, scene, pass, &materials);
        pyramid.build_from(builder, gbuffer.depth);
        let late = culling.late(builder, scene, &camera);
        let pass = builder.pass("late G-buffer", gbuffer.kept());
        late.draw(builder, scene, pass, &materials);
        let tallies = [early, late].map(|list| list.tally(builder)).into();

        let openness = ambient_occlusion::spawn(builder, &camera, &gbuffer);
        let shader = builder.engine.spawn(lighting::garden_shader());
        let lit = lighting::spawn(builder, shader, &camera, &gbuffer, openness, lights);
        let antialiased = antialias::spawn(builder, &camera, lit, gbuffer.depth);
        finish::spawn(builder, antialiased);

        let (graph, picture, instance_count) =
            (builder.graph, builder.picture, scene.instance_count);
        let deferred = Deferred {
            graph,
            picture,
            camera,
            occlusion_culling: Some(culling),
            tallies,
            instance_count,
        };
        deferred.resize(engine, width, height);
        deferred
    }

    /// The same for a model. The device needs the features for tables, and `INDIRECT_FIRST_INSTANCE`.
    pub fn spawn_model(
        engine: &mut Engine,
        model: &Model,
        shadows: Shadows,
        width: u32,
        height: u32,
    ) -> Deferred {
        let builder = &mut Builder::new(engine);
        let scene = &ModelScene::spawn(builder, model);
        let camera = Camera::spawn(builder, Orbit::around(model.centre, model::RADIUS));
        let (visible, gbuffer) = (Visible::spawn(builder, scene, &camera), GBuffer::spawn(builder));
        let lit = surfaces::spawn(builder, (model, scene), &camera, &gbuffer, &visible, shadows);
        let antialiased = antialias::spawn(builder, &camera, lit, gbuffer.depth);
        finish::spawn(builder, antialiased);

        let (graph, picture, instance_count) =
            (builder.graph, builder.picture, scene.objects.len() as u32);
        let deferred = Deferred {
            graph,
            picture,
            camera,
            occlusion_culling: None,
            tallies: vec![visible.tally()],
            instance_count,
        };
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

    /// Turns the garden's occlusion culling on, as it starts, or off. The picture is the same either way.
    pub fn set_occlusion_culling(&self, engine: &mut Engine, is_on: bool) {
        self.occlusion_culling.iter().for_each(|it| it.set_occlusion(engine, is_on));
    }

    /// How many instances the scene has.
    pub fn instance_count(&self) -> u32 {
        self.instance_count
    }

    /// Waits for the last frame, and returns how many instances it drew for the camera.
    ///
    /// # Errors
    /// If the device is lost.
    pub fn instances_drawn(&self, engine: &mut Engine) -> heddle::Result<u32> {
        self.tallies.iter().map(|tally| tally.instances(engine)).sum()
    }
}
