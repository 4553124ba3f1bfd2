//! A post-process on a 3D camera: ink outlines from its depth, hatching, and then Heddle's bloom.

mod town;

use bevy::{asset::embedded_asset, prelude::*};
use clap::Parser;
use heddle_bevy::prelude::*;
use heddle_bevy_examples::{Common, orbit};
use heddle_passes::Bloom;

/// Draws a 3D scene in ink and wash.
#[derive(Parser)]
struct Arguments {
    /// How dark the ink is, from 0 to 1
    #[arg(long, default_value_t = 0.9)]
    ink: f32,
    #[command(flatten)]
    common: Common,
}

fn main() -> AppExit {
    let Arguments { ink, common } = Arguments::parse();
    let mut app = common.app("Ink");
    embedded_asset!(app, "src/bin/ink", "ink.wesl");
    app.add_systems(Startup, (town::spawn, spawn_effect.with_input(ink)))
        .add_systems(Update, orbit)
        .run()
}

fn spawn_effect(InMut(ink): InMut<f32>, mut commands: Commands, assets: Res<AssetServer>) {
    let shader = commands.spawn(ShaderAsset::new(assets.load("embedded://ink/ink.wesl"))).id();
    let imports = [BevyImport::CameraColor, BevyImport::CameraDepth, BevyImport::ViewUniform];
    let [color, depth, view] = imports.map(|import| commands.spawn(import).id());
    let scratch = Texture::relative(wgpu::TextureFormat::Rgba16Float, color, 1.0).transient();
    let [inked, glowing] = [(); 2].map(|()| commands.spawn(scratch.clone()).id());

    let draw = Dispatch::new(shader).bind("color", color).bind("depth", depth).bind("view", view);
    commands.spawn((
        RunAt::AfterTonemapping,
        passes![
            (
                Name::new("ink"),
                draw.overwrite("dst", inked).thread_per("dst"),
                Params::new().with("ink", *ink)
            ),
            Bloom::new(inked, glowing).intensity(0.08),
            Blit::new(glowing, color),
        ],
    ));
}
