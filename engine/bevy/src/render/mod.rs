//! The render world's half: it owns the renderer, and runs graphs between Bevy's own commands.

mod assets;
mod camera;
mod extract;
mod points;
mod run;

use crate::{BevyImport, ContentsLost, RunAt, events::News};
use bevy::platform::collections::HashMap;
use bevy::prelude::*;
use bevy::render::renderer::{RenderAdapter, RenderDevice, RenderQueue};
use bevy::render::view::prepare_view_targets;
use bevy::render::{ExtractSchedule, Render, RenderStartup, RenderSystems};
use heddle::{Changes, Error, Options, Renderer};
use std::{collections::VecDeque, sync::Arc};

/// To Heddle each run of a graph is a frame. This many are enough that it never holds Bevy up, and
/// still bound the memory of an app that has no window to pace it.
const RUNS_IN_FLIGHT: usize = 256;

#[derive(Resource)]
struct Host {
    renderer: Renderer,
    /// As Bevy does, with `synchronous_pipeline_compilation`.
    waits_for_shaders: bool,
    changes: Option<Changes>,
    /// In turn.
    graphs: Vec<Scheduled>,
    imports: Vec<(Entity, BevyImport)>,
    assets: assets::Supplies,
    view_uniform: heddle::wgpu::Buffer,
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

pub(crate) fn add_to(render_app: &mut SubApp, options: Options, waits_for_shaders: bool) {
    let options = options.frames_in_flight(RUNS_IN_FLIGHT);
    let has_host = resource_exists::<Host>;
    // Bevy runs this again after it has replaced a lost device.
    render_app.add_systems(RenderStartup, move |world: &mut World| {
        start(world, options.clone(), waits_for_shaders)
    });
    render_app.add_systems(ExtractSchedule, (extract::lists, extract::exchange).run_if(has_host));
    render_app.add_systems(
        Render,
        (
            apply_changes.in_set(RenderSystems::PrepareAssets),
            camera::add_usages.in_set(RenderSystems::PrepareViews).after(prepare_view_targets),
            assets::prepare.in_set(RenderSystems::PrepareBindGroups),
        )
            .distributive_run_if(has_host),
    );
    points::add_to(render_app);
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
            view_uniform: camera::uniform_buffer(&device),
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
}
