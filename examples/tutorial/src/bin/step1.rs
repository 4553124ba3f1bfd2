//! Places four particles on the GPU, and prints them.

use heddle::*;

fn main() -> Result<()> {
    let mut engine = Engine::headless()?;

    let shader = engine.spawn(Shader::wgsl(include_str!("../../shaders/place.wgsl")));
    let particles = engine.spawn(Buffer::of::<[f32; 4]>(4));
    let place = Dispatch::new(shader).bind("particles", particles).thread_per("particles");
    let graph = engine.spawn((Graph, passes![place]));

    engine.run(graph)?;
    for [x, y, vx, vy] in engine.read::<[f32; 4]>(particles)? {
        println!("position ({x:5.2}, {y:5.2}), velocity ({vx:5.2}, {vy:5.2})");
    }
    Ok(())
}
