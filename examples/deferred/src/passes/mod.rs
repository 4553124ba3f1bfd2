//! The stages of a frame. Each module appends its passes, and returns what they make.

/// A named shader, joined from files that are named from the calling module's folder. The last is the one with the entry points.
macro_rules! shader {
    ($($snippet:literal),* => $file:literal) => {(
        heddle::Name::new($file),
        // The snippets go last, so that errors give the file's own line numbers.
        heddle::Shader::wgsl(concat!(include_str!($file), $(include_str!($snippet)),*)),
    )};
}

pub mod ambient_occlusion;
pub mod antialias;
pub mod camera;
pub mod cull;
pub mod draw_list;
pub mod finish;
pub mod gbuffer;
pub mod lighting;
pub mod model;
pub mod pyramid;
pub mod shadow;

use heddle::bevy_ecs::bundle::Bundle;
use heddle::{Engine, Entity, Graph, Name, PassOf, Texture, wgpu::TextureFormat};

/// The format of light before tone mapping.
const HDR: TextureFormat = TextureFormat::Rgba16Float;

/// Appends named passes to a graph that renders `picture`.
pub struct Builder<'a> {
    pub engine: &'a mut Engine,
    pub graph: Entity,
    pub picture: Entity,
}

impl<'a> Builder<'a> {
    pub fn new(engine: &'a mut Engine) -> Self {
        let (graph, picture) =
            (engine.spawn((Name::new("deferred"), Graph)), engine.spawn(Name::new("picture")));
        Builder { engine, graph, picture }
    }

    pub fn named(&mut self, name: impl Into<String>, bundle: impl Bundle) -> Entity {
        self.engine.spawn((Name::new(name.into()), bundle))
    }

    pub fn pass(&mut self, name: impl Into<String>, pass: impl Bundle) -> Entity {
        self.named(name, (pass, PassOf(self.graph)))
    }

    /// A transient texture, `scale` times the size of the picture.
    fn image(&mut self, name: impl Into<String>, format: TextureFormat, scale: f64) -> Entity {
        self.named(name, Texture::relative(format, self.picture, scale).transient())
    }
}
