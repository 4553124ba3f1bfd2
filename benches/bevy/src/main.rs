//! What 200 independent three-pass emitters add to a Bevy frame: through Heddle, and as hand-written
//! render systems. Each emitter's parameters change in every frame.

mod by_hand;
mod with_heddle;

use bevy::app::{PluginsState, TerminalCtrlCHandlerPlugin};
use bevy::camera::RenderTarget;
use bevy::render::renderer::{RenderAdapterInfo, RenderDevice};
use bevy::render::{Render, RenderApp, RenderPlugin, RenderSystems, view::Tonemapping};
use bevy::{log::LogPlugin, prelude::*, window::ExitCondition};
use clap::Parser;
use heddle_bevy::heddle::{Executor, wgpu};
use std::time::Instant;

const PARTICLES: u32 = 1024;
const PARTICLE_BYTES: u64 = 32;
const SHADER: &str = include_str!("emitter.wgsl");
const ROUNDS: usize = 10;

/// Times Heddle's Bevy plugin against hand-written render systems.
#[derive(Parser)]
struct Arguments {
    /// How many emitters
    #[arg(long, default_value_t = 200, value_parser = clap::value_parser!(u32).range(1..))]
    emitters: u32,
    /// Timed frames in each of ten rounds
    #[arg(long, default_value_t = 40, value_parser = clap::value_parser!(u32).range(1..))]
    frames: u32,
}

/// An emitter, as the game sees it.
#[derive(Component, Clone, Copy)]
struct Emitter {
    seed: u32,
}

/// Gives the last emitter's marks.
type Marks = fn(&mut App) -> Vec<u32>;

fn main() -> Result {
    let Arguments { emitters, frames } = Arguments::parse();
    let mut contenders: [(_, _, Option<Marks>); 5] = [
        ("no emitters", app(|_| ()), None),
        ("by hand, one pass", app(|app| by_hand::add(app, emitters, false)), Some(by_hand::marks)),
        (
            "by hand, a pass per step",
            app(|app| by_hand::add(app, emitters, true)),
            Some(by_hand::marks),
        ),
        ("Heddle", app(|app| with_heddle::add(app, emitters, None)), Some(with_heddle::marks)),
        (
            "Heddle, portable",
            app(|app| with_heddle::add(app, emitters, Some(Executor::Portable))),
            Some(with_heddle::marks),
        ),
    ];
    let info = contenders[0].1.world().resource::<RenderAdapterInfo>();
    println!("{} ({} {})", info.name, info.driver, info.driver_info);

    let mut times = [(); 5].map(|()| Vec::new());
    for round in 0..=ROUNDS {
        for ((_, app, _), times) in contenders.iter_mut().zip(&mut times) {
            let start = Instant::now();
            (0..frames).for_each(|_| app.update());
            // The first round warms up.
            times.extend(
                (round > 0).then(|| start.elapsed().as_secs_f64() * 1e6 / f64::from(frames)),
            );
        }
    }
    let results: Vec<_> =
        contenders.iter_mut().filter_map(|(_, app, marks)| Some(marks.as_ref()?(app))).collect();
    if results.iter().any(|marks| *marks != results[0] || marks.iter().all(|&mark| mark == 0)) {
        return Err("the contenders' results differ, or are empty".into());
    }

    let medians = times.map(|mut times| {
        times.sort_by(f64::total_cmp);
        times[ROUNDS / 2]
    });
    let added = medians.map(|time| time - medians[0]);
    for (((name, ..), time), added) in contenders.iter().zip(medians).zip(added) {
        println!("{name}: {time:.0} µs a frame, {added:.0} added");
    }
    let share = added[3] / added[1].min(added[2]);
    let verdict = if share <= 1.0 / 3.0 { "met" } else { "MISSED" };
    println!(
        "Heddle adds {share:.2} of the time of the better hand-written; at most a third: {verdict}"
    );
    Ok(())
}

/// A headless app with one camera and pipelined rendering. Each frame waits for its GPU work.
fn app(add_emitters: impl FnOnce(&mut App)) -> App {
    let windows =
        WindowPlugin { primary_window: None, exit_condition: ExitCondition::DontExit, ..default() };
    let plugins = DefaultPlugins
        .set(windows)
        .set(RenderPlugin { synchronous_pipeline_compilation: true, ..default() })
        .disable::<LogPlugin>()
        .disable::<TerminalCtrlCHandlerPlugin>();
    let mut app = App::new();
    app.add_plugins(plugins).add_systems(PreUpdate, reseed);
    let screen = Image::new_target_texture(256, 256, wgpu::TextureFormat::Rgba8UnormSrgb, None);
    let screen = RenderTarget::from(app.world_mut().add_asset(screen));
    app.world_mut().spawn((Camera3d::default(), Tonemapping::None, screen));
    app.sub_app_mut(RenderApp).add_systems(Render, wait_for_gpu.in_set(RenderSystems::Cleanup));
    add_emitters(&mut app);
    while app.plugins_state() == PluginsState::Adding {
        bevy::tasks::tick_global_task_pools_on_main_thread();
    }
    app.finish();
    app.cleanup();
    app
}

fn reseed(emitters: Query<&mut Emitter>) {
    for mut emitter in emitters {
        emitter.seed = emitter.seed.wrapping_mul(747_796_405).wrapping_add(1);
    }
}

fn wait_for_gpu(device: Res<RenderDevice>) -> Result {
    device.poll(wgpu::PollType::wait_indefinitely())?;
    Ok(())
}
