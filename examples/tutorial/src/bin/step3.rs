//! Draws the galaxy into a texture, and saves that as `galaxy.png`.

use heddle::*;
use heddle_tutorial::{add_drawing, spawn_galaxy};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let (width, height) = (960, 540);
    let mut engine = Engine::headless()?;
    let galaxy = spawn_galaxy(&mut engine);
    let picture = engine.spawn(Texture::new(wgpu::TextureFormat::Rgba8UnormSrgb, width, height));
    add_drawing(&mut engine, &galaxy, picture);

    engine.run(galaxy.graph)?;
    let pixels = engine.read::<u8>(picture)?;
    image::save_buffer("galaxy.png", &pixels, width, height, image::ColorType::Rgba8)?;
    println!("saved galaxy.png");
    Ok(())
}
