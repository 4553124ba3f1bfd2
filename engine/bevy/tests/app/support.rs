use bevy::app::{PluginGroupBuilder, PluginsState, TerminalCtrlCHandlerPlugin};
use bevy::camera::RenderTarget;
use bevy::render::pipelined_rendering::RenderAppChannels;
use bevy::render::view::screenshot::{Screenshot, ScreenshotCaptured};
use bevy::render::{RenderPlugin, view::DebandDither, view::Tonemapping};
use bevy::{log::LogPlugin, prelude::*, window::ExitCondition, winit::WinitPlugin};
use heddle::{Executor, Options};
use heddle_bevy::prelude::*;
use std::sync::{Mutex, PoisonError};

/// `data[0] = data[0] * 10 + digit`, which spells out the order in which passes ran.
pub const APPEND: &str = "
    @group(0) @binding(0) var<storage, read_write> data: array<u32>;
    @group(0) @binding(1) var<uniform> digit: u32;
    @compute @workgroup_size(1) fn main() { data[0] = data[0] * 10 + digit; }";

#[derive(Resource, Default)]
pub struct Heard {
    pub readbacks: Vec<ReadbackArrived>,
    pub faults: Vec<String>,
    picture: Option<Image>,
}

pub fn on_both(test: impl Fn(&mut App)) {
    on_both_with(|plugins| plugins, test);
}

pub fn on_both_with(
    edit: impl Fn(PluginGroupBuilder) -> PluginGroupBuilder,
    test: impl Fn(&mut App),
) {
    // NVIDIA's driver can deadlock when one thread destroys a device while others use theirs.
    static ALONE: Mutex<()> = Mutex::new(());
    let _alone = ALONE.lock().unwrap_or_else(PoisonError::into_inner);
    for executor in [Executor::Vulkan, Executor::Portable] {
        eprintln!("executor: {executor}");
        let windows = WindowPlugin {
            primary_window: None,
            exit_condition: ExitCondition::DontExit,
            ..default()
        };
        let plugins = DefaultPlugins
            .set(windows)
            .set(RenderPlugin { synchronous_pipeline_compilation: true, ..default() })
            .disable::<WinitPlugin>()
            .disable::<LogPlugin>()
            .disable::<TerminalCtrlCHandlerPlugin>();
        let mut app = App::new();
        app.add_plugins((
            edit(plugins),
            HeddlePlugin::new(Options::default().executor(executor).threads(2)),
        ))
        .init_resource::<Heard>()
        .add_observer(|it: On<ReadbackArrived>, mut heard: ResMut<Heard>| {
            heard.readbacks.push(it.clone())
        })
        .add_observer(|it: On<Fault>, mut heard: ResMut<Heard>| {
            heard.faults.push(it.error.to_string())
        })
        .add_observer(|it: On<ScreenshotCaptured>, mut heard: ResMut<Heard>| {
            heard.picture = Some(it.image.clone())
        });
        while app.plugins_state() == PluginsState::Adding {
            bevy::tasks::tick_global_task_pools_on_main_thread();
        }
        app.finish();
        app.cleanup();
        assert!(app.world().contains_resource::<RenderAppChannels>(), "rendering is pipelined");
        test(&mut app);
        assert_eq!(app.heard().faults, [""; 0]);
    }
}

pub trait Helpers {
    fn spawn(&mut self, bundle: impl Bundle) -> Entity;
    fn heard(&mut self) -> Mut<'_, Heard>;
    fn frames(&mut self, frames: usize);
    /// Runs frames until this holds.
    fn until(&mut self, holds: impl FnMut(&mut App) -> bool);
    fn until_ready(&mut self, graph: Entity);
    /// The words of each of a pass's readbacks so far.
    fn words(&mut self, pass: Entity) -> Vec<Vec<u32>>;
    /// Runs frames until a pass's latest readback is this.
    fn until_read(&mut self, pass: Entity, words: &[u32]);
    /// Runs frames until there is a fault, and takes it. It must be the only one, and mention all these.
    fn expect_fault(&mut self, mentions: &[&str]);
    fn append(&mut self, data: Entity, digit: u32) -> (Dispatch, Params);
    /// An sRGB image of 64 × 32 texels.
    fn screen(&mut self) -> Handle<Image>;
    /// Runs frames until the screen has these colours at these texels.
    fn until_shown(&mut self, screen: &Handle<Image>, texels: &[([u32; 2], [u8; 3])]);
}

impl Helpers for App {
    fn spawn(&mut self, bundle: impl Bundle) -> Entity {
        self.world_mut().spawn(bundle).id()
    }

    fn heard(&mut self) -> Mut<'_, Heard> {
        self.world_mut().resource_mut()
    }

    fn frames(&mut self, frames: usize) {
        for _ in 0..frames {
            self.update();
            assert_eq!(self.should_exit(), None, "Bevy had a rendering error");
        }
    }

    #[track_caller]
    fn until(&mut self, mut holds: impl FnMut(&mut App) -> bool) {
        for _ in 0..1000 {
            self.frames(1);
            if holds(self) {
                return;
            }
        }
        let heard = self.heard();
        panic!(
            "it never happened; faults: {:#?}; last read: {:?}",
            heard.faults,
            heard.readbacks.last()
        );
    }

    #[track_caller]
    fn until_ready(&mut self, graph: Entity) {
        self.until(|app| app.world().get::<LastReport>(graph).unwrap().is_ready());
    }

    fn words(&mut self, pass: Entity) -> Vec<Vec<u32>> {
        let heard = self.heard();
        let own = heard.readbacks.iter().filter(|it| it.pass == pass);
        own.map(|it| it.data.elements().unwrap()).collect()
    }

    #[track_caller]
    fn until_read(&mut self, pass: Entity, words: &[u32]) {
        self.until(|app| app.words(pass).last().is_some_and(|last| last == words));
    }

    #[track_caller]
    fn expect_fault(&mut self, mentions: &[&str]) {
        self.until(|app| !app.heard().faults.is_empty());
        self.frames(8);
        let faults = std::mem::take(&mut self.heard().faults);
        assert_eq!(faults.len(), 1, "{faults:#?}");
        assert!(mentions.iter().all(|it| faults[0].contains(it)), "{}", faults[0]);
    }

    fn append(&mut self, data: Entity, digit: u32) -> (Dispatch, Params) {
        let shader = self.spawn(heddle::Shader::wgsl(APPEND));
        (Dispatch::new(shader).bind("data", data), Params::new().with("digit", digit))
    }

    fn screen(&mut self) -> Handle<Image> {
        self.world_mut().add_asset(Image::new_target_texture(
            64,
            32,
            wgpu::TextureFormat::Rgba8UnormSrgb,
            None,
        ))
    }

    #[track_caller]
    fn until_shown(&mut self, screen: &Handle<Image>, texels: &[([u32; 2], [u8; 3])]) {
        let mut shown = Vec::new();
        // Bevy's own shaders load in the background, and it says nothing when they are ready.
        for _ in 0..40 {
            self.spawn(Screenshot::image(screen.clone()));
            self.until(|app| app.heard().picture.is_some());
            let picture = self.heard().picture.take().unwrap();
            let color = |[x, y]: [u32; 2]| {
                picture.get_color_at(x, y).unwrap().to_srgba().to_u8_array_no_alpha()
            };
            shown = texels.iter().map(|&(at, _)| (at, color(at))).collect();
            if shown == texels {
                return;
            }
        }
        panic!("{shown:?} is not {texels:?}; faults: {:#?}", self.heard().faults);
    }
}

/// A camera that shows linear colours as they are, on blue, 2 units high from `x` on the z axis.
pub fn plain_camera(screen: &Handle<Image>, x: f32) -> impl Bundle {
    let scaling_mode = bevy::camera::ScalingMode::FixedVertical { viewport_height: 2.0 };
    (
        Camera3d::default(),
        Camera { clear_color: Color::linear_rgb(0.0, 0.0, 1.0).into(), ..default() },
        Projection::from(OrthographicProjection {
            scaling_mode,
            far: 10.0,
            ..OrthographicProjection::default_3d()
        }),
        RenderTarget::from(screen.clone()),
        Tonemapping::None,
        DebandDither::Disabled,
        Transform::from_xyz(x, 0.0, 5.0),
    )
}

pub fn unlit(app: &mut App, color: [u8; 3], image: Option<Handle<Image>>) -> impl Bundle + use<> {
    let base_color = Color::srgb_u8(color[0], color[1], color[2]);
    let material =
        StandardMaterial { base_color, base_color_texture: image, unlit: true, ..default() };
    MeshMaterial3d::<StandardMaterial>(app.world_mut().add_asset(material))
}

pub const RED: [u8; 3] = [255, 0, 0];
pub const GREEN: [u8; 3] = [0, 255, 0];
pub const BLUE: [u8; 3] = [0, 0, 255];
