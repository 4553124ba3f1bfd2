//! A galaxy of particles.

use heddle::*;

/// The number of particles.
pub const COUNT: u32 = 100_000;

/// One particle, laid out as the shaders declare it.
#[repr(C)]
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
pub struct Particle {
    /// Where it is. The galaxy's centre is at zero.
    pub position: [f32; 2],
    /// How far it moves in a second.
    pub velocity: [f32; 2],
}

/// The entities that a program needs to run the simulation.
pub struct Galaxy {
    /// The graph to run in each frame.
    pub graph: Entity,
    /// The buffer of particles.
    pub particles: Entity,
    /// The pass that moves the particles. Its parameter `seconds` is the time step.
    pub orbit: Entity,
}

/// Spawns a graph that places the particles in its first frame, and moves them in every frame.
pub fn spawn_galaxy(engine: &mut Engine) -> Galaxy {
    let place = engine.spawn(Shader::wgsl(include_str!("../shaders/place.wgsl")));
    let orbit = engine.spawn(Shader::wgsl(include_str!("../shaders/orbit.wgsl")));
    let particles = engine.spawn((Name::new("particles"), Buffer::of::<Particle>(COUNT as usize)));

    let graph = engine.spawn(Graph);
    engine.spawn((
        Name::new("place"),
        Dispatch::new(place).bind("particles", particles).thread_per("particles"),
        Once,
        PassOf(graph),
    ));
    let orbit = engine.spawn((
        Name::new("orbit"),
        Dispatch::new(orbit).bind("particles", particles).thread_per("particles"),
        Params::new().with("seconds", 0.01),
        PassOf(graph),
    ));
    Galaxy { graph, particles, orbit }
}

/// Adds passes that draw the galaxy into `target`. Returns the draw with the parameter `aspect`.
pub fn add_drawing(engine: &mut Engine, galaxy: &Galaxy, target: Entity) -> Entity {
    use wgpu::{BlendState, TextureFormat::Rgba16Float, VertexFormat::Float32x2};

    let sprites = engine.spawn(Shader::wgsl(include_str!("../shaders/sprites.wgsl")));
    let tone_map = engine.spawn(Shader::wgsl(include_str!("../shaders/tone_map.wgsl")));
    let light = Texture::relative(Rgba16Float, target, 1.0).transient();
    let light = engine.spawn((Name::new("light"), light));

    let add_light = engine.spawn((
        Name::new("add light"),
        RenderPass::new().clear_color(light, [0.001, 0.001, 0.004, 0.0]),
        PassOf(galaxy.graph),
    ));
    let instances = Vertices::per_instance(galaxy.particles)
        .attribute("position", Float32x2)
        .attribute("velocity", Float32x2);
    let sprites = engine.spawn((
        Name::new("sprites"),
        Draw::new(sprites)
            .vertices(instances)
            .range(0..3)
            .instances(0..COUNT)
            // The shader's alpha is 0, so this mode adds its colour to what is there.
            .blend(0, BlendState::PREMULTIPLIED_ALPHA_BLENDING),
        Params::new().with("aspect", 16.0 / 9.0),
        PassOf(add_light),
    ));

    engine.spawn((
        Name::new("tone map"),
        RenderPass::new().clear_color(target, [0.0; 4]),
        passes![Draw::new(tone_map).bind("light", light).range(0..3)],
        PassOf(galaxy.graph),
    ));
    sprites
}
