//! One graph moves the particles once a frame. Another sorts and draws them once a camera.

use crate::Capacity;
use bevy::prelude::*;
use heddle_bevy::prelude::*;
use heddle_passes::{Compact, Scalar, Sort};

/// As in particle.wesl.
type Particle = [f32; 12];

/// Bevy loads an embedded module only while something holds it.
#[derive(Resource)]
pub struct Imported {
    pub _particle: Handle<Shader>,
}

/// What an emitter needs to join in.
#[derive(Resource)]
pub struct Pool {
    pub emitters: Entity,
    pub emit: Dispatch,
}

#[derive(Component)]
pub struct Timed;

pub fn spawn(mut commands: Commands, assets: Res<AssetServer>, capacity: Res<Capacity>) {
    let len = capacity.0 as usize;
    let particles = commands.spawn((Name::new("particles"), Buffer::of::<Particle>(len))).id();
    let [simulate, show] = ["simulate", "show"].map(|name| {
        commands
            .spawn(ShaderAsset::new(assets.load(format!("embedded://particles/{name}.wesl"))))
            .id()
    });
    let mut words = |name: &'static str, len| {
        commands.spawn((Name::new(name), Buffer::of::<u32>(len).transient())).id()
    };
    let [is_free, free, is_seen, order, keys] =
        ["is free", "free", "is seen", "order", "keys"].map(|name| words(name, len));
    let (free_count, arguments) = (words("free count", 1), words("draw arguments", 4));

    let moving = commands.spawn((Name::new("move particles"), RunAt::BeforeCameras)).id();
    let step = |entry| Dispatch::new(simulate).entry(entry).bind("particles", particles);
    let advance = step("advance").overwrite("is_free", is_free).thread_per("particles");
    commands.spawn((Name::new("advance"), advance, Params::new(), Timed, PassOf(moving)));
    commands.spawn((
        Name::new("find free"),
        Compact::indices(is_free, free).kept(free_count),
        PassOf(moving),
    ));
    let emitters = commands.spawn((Name::new("emitters"), Group, PassOf(moving))).id();
    commands.insert_resource(Pool {
        emitters,
        emit: step("emit").bind("free", free).bind("free_count", free_count),
    });

    let imports = [BevyImport::CameraColor, BevyImport::CameraDepth, BevyImport::ViewUniform];
    let [color, depth, view] = imports.map(|import| commands.spawn(import).id());
    let step =
        |entry| Dispatch::new(show).entry(entry).bind("particles", particles).bind("view", view);
    let instances = View::of(arguments).bytes(4..8);
    let sprites = Draw::new(show)
        .bind("particles", particles)
        .bind("view", view)
        .bind("order", order)
        .indirect(arguments)
        .primitive(wgpu::PrimitiveState {
            topology: wgpu::PrimitiveTopology::TriangleStrip,
            ..default()
        })
        .blend(0, wgpu::BlendState::PREMULTIPLIED_ALPHA_BLENDING)
        .depth_test(wgpu::CompareFunction::Greater)
        .depth_write(false);
    let measure =
        step("measure").bind("order", order).bind("keys", keys).indirect_threads(instances);
    // The strip has four corners, and the compaction fills in how many strips there are.
    commands.spawn((
        Name::new("show particles"),
        RunAt::AfterTransparent,
        passes![
            (Name::new("cull"), step("cull").overwrite("is_seen", is_seen).thread_per("particles")),
            (Name::new("reset"), Upload::new(arguments, &[4u32, 0, 0, 0])),
            (Name::new("keep the seen"), Compact::indices(is_seen, order).kept(instances)),
            (Name::new("measure"), measure),
            (Name::new("sort"), Sort::new(Scalar::F32, keys).values(order).count(instances)),
            (
                Name::new("draw"),
                RenderPass::new().color(color).depth(depth),
                passes![(sprites, sprite_size(*capacity))]
            ),
        ],
    ));
}

/// Fewer particles are larger, so that they cover as much.
fn sprite_size(capacity: Capacity) -> Params {
    Params::new().with("radius", (14.0 / (capacity.0 as f32).sqrt()).min(0.2))
}

pub fn set_time(time: Res<Time>, passes: Query<&mut Params, With<Timed>>) {
    for mut params in passes {
        params.set("seconds", time.delta_secs());
        params.set("now", time.elapsed_secs_wrapped());
    }
}
