//! A million particles from emitters that come and go, in an HDR, MSAA scene seen by two cameras.

mod emitters;
mod graphs;
mod scene;

use bevy::{asset::embedded_asset, prelude::*};
use clap::Parser;
use heddle_bevy_examples::{Common, orbit};

/// Emits, simulates, compacts, sorts and draws particles, all on the GPU.
#[derive(Parser)]
struct Arguments {
    /// The most particles alive at once
    #[arg(long, default_value_t = 1 << 20, value_parser = clap::value_parser!(u32).range(1..=1 << 24))]
    particles: u32,
    #[command(flatten)]
    common: Common,
}

#[derive(Resource, Clone, Copy)]
struct Capacity(u32);

fn main() -> AppExit {
    let arguments = Arguments::parse();
    let mut app = arguments.common.app("Particles");
    embedded_asset!(app, "src/bin/particles", "particle.wesl");
    embedded_asset!(app, "src/bin/particles", "simulate.wesl");
    embedded_asset!(app, "src/bin/particles", "show.wesl");
    let particle = app.world().load_asset::<Shader>("embedded://particles/particle.wesl");
    app.insert_resource(graphs::Imported { _particle: particle })
        .insert_resource(Capacity(arguments.particles))
        .add_systems(Startup, (scene::spawn, graphs::spawn))
        .add_systems(Update, (orbit, scene::place_inset, graphs::set_time))
        .add_systems(Update, (emitters::come_and_go, emitters::aim).chain())
        .run()
}
