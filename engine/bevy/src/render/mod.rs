//! The render world's half: it owns the renderer, and runs graphs between Bevy's own commands.

mod assets;
mod camera;
mod extract;
mod points;
mod run;

use crate::{BevyImport, ContentsLost, RunAt, events::News};
use bevy::platform::collections::HashMap;
use bevy::prelude::*;
use bevy::render::mesh::allocator::allocate_and_free_meshes;
use bevy::render::renderer::{RenderAdapter, RenderDevice, RenderQueue};
use bevy::render::view::prepare_view_targets;
use bevy::render::{ExtractSchedule, Render, RenderStartup, RenderSystems};
use heddle::{Changes, Error, HostObject, Options, Renderer, Stream};
use std::{collections::VecDeque, sync::Arc};

/// Each point and camera has a submission. This many are enough that Heddle never holds Bevy up, and
/// still bound the memory of an app that has no window to pace it.
const SUBMISSIONS_IN_FLIGHT: usize = 256;

#[derive(Resource)]
struct Host {
    renderer: Renderer,
    /// As Bevy does, with `synchronous_pipeline_compilation`.
    waits_for_shaders: bool,
    changes: Option<Changes>,
    /// In turn.
    graphs: Vec<Scheduled>,
    imports: Vec<(Entity, BevyImport)>,
    /// The objects of the imported assets that are ready.
    assets: Vec<(Entity, HostObject)>,
    /// Whether the main world has this renderer's stream.
    has_given_stream: bool,
    /// Whether streams have asked for something that this frame should carry out.
    has_requests: bool,
    /// The camera of each recent frame, by the frame's number, newest last.
    cameras: VecDeque<(u64, Entity)>,
    /// The cameras that the renderer keeps plans and history for.
    known_cameras: bevy::ecs::entity::EntityHashSet,
    /// By graph and camera, the faults that the main world has been told of.
    faults: HashMap<(Entity, Option<Entity>), Arc<[Error]>>,
    news: Vec<News>,
}

#[derive(Clone, Copy)]
struct Scheduled {
    graph: Entity,
    point: RunAt,
    camera: Option<Entity>,
}

impl Scheduled {
    fn is_due(&self, point: RunAt, camera: Option<Entity>) -> bool {
        self.point == point && self.camera.zip(camera).is_none_or(|(own, this)| own == this)
    }
}

/// Starts the renderer on Bevy's first device, and gives its stream.
pub(crate) fn add_to(
    render_app: &mut SubApp,
    options: Options,
    waits_for_shaders: bool,
) -> Option<Stream> {
    let options = options.frames_in_flight(SUBMISSIONS_IN_FLIGHT);
    let has_host = resource_exists::<Host>;
    let mut is_running = render_app.world().contains_resource::<RenderDevice>();
    if is_running {
        start(render_app.world_mut(), options.clone(), waits_for_shaders);
    }
    // Bevy runs this before its first frame, and again after it has replaced a lost device.
    render_app.add_systems(RenderStartup, move |world: &mut World| {
        if !std::mem::take(&mut is_running) {
            start(world, options.clone(), waits_for_shaders)
        }
    });
    render_app.add_systems(ExtractSchedule, (extract::lists, extract::exchange).run_if(has_host));
    render_app.add_systems(
        Render,
        (
            apply_changes.in_set(RenderSystems::PrepareAssets),
            assets::add_usages
                .in_set(RenderSystems::PrepareAssets)
                .before(allocate_and_free_meshes),
            camera::add_usages.in_set(RenderSystems::PrepareViews).after(prepare_view_targets),
            assets::prepare.in_set(RenderSystems::PrepareBindGroups),
        )
            .distributive_run_if(has_host),
    );
    points::add_to(render_app);
    render_app.world().get_resource::<Host>().map(|host| host.renderer.stream())
}

fn start(world: &mut World, options: Options, waits_for_shaders: bool) {
    let old = world.remove_resource::<Host>();
    let device = world.resource::<RenderDevice>().wgpu_device().clone();
    let (adapter, queue) = (world.resource::<RenderAdapter>(), world.resource::<RenderQueue>());
    let started = match old {
        None => Renderer::new(adapter, &device, queue, options).map(|it| (it, None, Vec::new())),
        Some(Host { mut renderer, changes, mut news, .. }) => {
            renderer.replace_device(adapter, &device, queue).map(|resources| {
                news.push(News::Lost(ContentsLost { resources }));
                (renderer, changes, news)
            })
        }
    };
    match started {
        Err(error) => error!("Heddle can't run on this device: {error}"),
        Ok((renderer, changes, news)) => world.insert_resource(Host {
            renderer,
            waits_for_shaders,
            changes,
            graphs: Vec::new(),
            imports: Vec::new(),
            assets: default(),
            has_given_stream: false,
            has_requests: false,
            cameras: VecDeque::new(),
            known_cameras: default(),
            faults: default(),
            news,
        }),
    }
}

fn apply_changes(mut host: ResMut<Host>) {
    if let Some(changes) = host.changes.take() {
        host.renderer.apply(changes);
    }
    // There may be no graph to carry them. A failure reaches their tickets, or else is tried again.
    if host.has_requests {
        let _ = host.renderer.record_transfers().and_then(heddle::Frame::submit);
    }
}
