//! What the Bevy examples share: a window, or else a headless run that writes a picture.

use bevy::app::ScheduleRunnerPlugin;
use bevy::camera::RenderTarget;
use bevy::render::view::screenshot::{Screenshot, ScreenshotCaptured};
use bevy::render::{RenderPlugin, render_resource::TextureFormat};
use bevy::{prelude::*, time::TimeUpdateStrategy, window::ExitCondition, winit::WinitPlugin};
use heddle_bevy::heddle::{Executor, Options};
use heddle_bevy::prelude::*;
use std::{path::PathBuf, time::Duration};

/// The options of every example.
#[derive(clap::Args, Clone, Resource)]
pub struct Common {
    /// Open no window, and write this PNG
    #[arg(long, value_name = "FILE")]
    headless: Option<PathBuf>,
    /// The frames to run before a headless picture, each a thirtieth of a second
    #[arg(long, default_value_t = 90)]
    frames: u32,
    /// The picture's width
    #[arg(long, default_value_t = 1280, value_parser = clap::value_parser!(u32).range(2..=8192))]
    width: u32,
    /// The picture's height
    #[arg(long, default_value_t = 720, value_parser = clap::value_parser!(u32).range(2..=8192))]
    height: u32,
    /// Use the portable executor
    #[arg(long)]
    portable: bool,
}

/// What the cameras draw into.
#[derive(Resource, Deref)]
pub struct Screen(RenderTarget);

impl Common {
    /// An app with Bevy's plugins, Heddle's, and a [`Screen`].
    pub fn app(&self, title: &str) -> App {
        let options = Options::default();
        let options = if self.portable { options.executor(Executor::Portable) } else { options };
        let mut app = App::new();
        if self.headless.is_none() {
            let window = Window {
                title: title.into(),
                resolution: (self.width, self.height).into(),
                ..default()
            };
            app.add_plugins(
                DefaultPlugins.set(WindowPlugin { primary_window: Some(window), ..default() }),
            );
            app.insert_resource(Screen(default()));
        } else {
            let windows = WindowPlugin {
                primary_window: None,
                exit_condition: ExitCondition::DontExit,
                ..default()
            };
            let rendering = RenderPlugin { synchronous_pipeline_compilation: true, ..default() };
            app.add_plugins(DefaultPlugins.set(windows).set(rendering).disable::<WinitPlugin>());
            let image = Image::new_target_texture(
                self.width,
                self.height,
                TextureFormat::Rgba8UnormSrgb,
                None,
            );
            let image = app.world_mut().add_asset(image);
            app.add_plugins(ScheduleRunnerPlugin::default())
                .insert_resource(Screen(image.into()))
                .insert_resource(TimeUpdateStrategy::ManualDuration(Duration::ZERO))
                .insert_resource(self.clone())
                .add_systems(Last, step_and_shoot)
                .add_observer(|_: On<Fault>, mut exit: MessageWriter<AppExit>| {
                    _ = exit.write(AppExit::error())
                });
        }
        app.add_plugins(HeddlePlugin::new(options));
        app
    }
}

/// Time stands still until every shader is ready, and again for the picture, so that runs agree.
fn step_and_shoot(
    mut commands: Commands,
    mut frames: Local<u32>,
    graphs: Query<&LastReport>,
    screen: Res<Screen>,
    common: Res<Common>,
) {
    if *frames == 0 && !graphs.iter().all(LastReport::is_ready) {
        return;
    }
    *frames = frames.saturating_add(1);
    let step = if *frames <= common.frames { Duration::from_secs(1) / 30 } else { Duration::ZERO };
    commands.insert_resource(TimeUpdateStrategy::ManualDuration(step));
    if *frames - 1 == common.frames.saturating_add(1) {
        commands.spawn(Screenshot(screen.clone())).observe(save);
    }
}

fn save(
    shot: On<ScreenshotCaptured>,
    common: Res<Common>,
    mut exit: MessageWriter<AppExit>,
) -> Result {
    let path = common.headless.as_ref().ok_or("there is no file to write")?;
    let saved = shot.image.clone().try_into_dynamic()?.to_rgb8().save(path);
    exit.write(match saved {
        Ok(()) => AppExit::Success,
        Err(error) => {
            error!("can't write {}: {error}", path.display());
            AppExit::error()
        }
    });
    Ok(())
}

/// Circles the origin, and looks at a point above it.
#[derive(Component)]
#[require(Transform)]
pub struct Orbit {
    /// From the vertical axis.
    pub radius: f32,
    /// Above the ground.
    pub height: f32,
    /// The height that it looks at.
    pub focus: f32,
    /// In radians, at the start.
    pub angle: f32,
}

/// Moves each [`Orbit`].
pub fn orbit(time: Res<Time>, orbiters: Query<(&Orbit, &mut Transform)>) {
    for (orbit, mut transform) in orbiters {
        let at = Vec2::from_angle(orbit.angle + time.elapsed_secs() * 0.1) * orbit.radius;
        *transform = Transform::from_xyz(at.x, orbit.height, at.y)
            .looking_at(Vec3::Y * orbit.focus, Vec3::Y);
    }
}
