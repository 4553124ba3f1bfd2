//! Follows one particle forwards in time, and then back.

use heddle::*;
use heddle_tutorial::{Particle, spawn_galaxy};

fn main() -> Result<()> {
    let mut engine = Engine::headless()?;
    let galaxy = spawn_galaxy(&mut engine);

    for seconds in [0.01, 0.01, -0.01, -0.01] {
        engine.world().get_mut::<Params>(galaxy.orbit).unwrap().set("seconds", seconds);
        for _ in 0..100 {
            engine.run(galaxy.graph)?;
        }
        let [x, y] = engine.read::<Particle>(galaxy.particles)?[0].position;
        println!("after 100 frames of {seconds:5} s, the first particle is at ({x:5.2}, {y:5.2})");
    }
    Ok(())
}
