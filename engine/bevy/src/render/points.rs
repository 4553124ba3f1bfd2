//! Puts each [`RunAt`] into Bevy's schedules.
//!
//! Bevy's render systems record side by side, and their commands join the queue in the schedule's order
//! when deferred work is applied. So a graph runs as deferred work too.

use super::{Host, camera::CameraQuery, run::run_due};
use crate::RunAt;
use bevy::core_pipeline::schedule::{Core2d, Core2dSystems, Core3d, Core3dSystems};
use bevy::core_pipeline::{core_2d, core_3d, tonemapping::tonemapping};
use bevy::prelude::*;
use bevy::render::renderer::{RenderGraph, RenderGraphSystems};

macro_rules! camera_points {
    ($sets:ident, $opaque:path, $transparent:path) => {
        (
            for_camera(RunAt::BeforeMainPass).after($sets::Prepass).before($sets::MainPass),
            for_camera(RunAt::AfterOpaque)
                .in_set($sets::MainPass)
                .after($opaque)
                .before($transparent),
            for_camera(RunAt::AfterTransparent).in_set($sets::MainPass).after($transparent),
            for_camera(RunAt::BeforeTonemapping)
                .after($sets::MainPass)
                .after($sets::EarlyPostProcess)
                .before($sets::PostProcess),
            for_camera(RunAt::AfterTonemapping).in_set($sets::PostProcess).after(tonemapping),
        )
    };
}

pub(super) fn add_to(render_app: &mut SubApp) {
    use RenderGraphSystems::{Begin, Render, Submit};
    let frame_points = (
        for_frame(RunAt::BeforeCameras).after(Begin).before(Render),
        for_frame(RunAt::AfterCameras).after(Render).before(Submit),
    );
    render_app.add_systems(RenderGraph, frame_points);
    render_app.add_systems(
        Core3d,
        camera_points!(
            Core3dSystems,
            core_3d::main_opaque_pass_3d,
            core_3d::main_transparent_pass_3d
        ),
    );
    render_app.add_systems(
        Core2d,
        camera_points!(
            Core2dSystems,
            core_2d::main_opaque_pass_2d,
            core_2d::main_transparent_pass_2d
        ),
    );
}

fn for_frame(point: RunAt) -> impl Fn(If<Res<Host>>, Commands) {
    move |host, mut commands| {
        if host.graphs.iter().any(|graph| graph.is_due(point, None)) {
            commands.queue(move |world: &mut World| run_due(world, point, None));
        }
    }
}

fn for_camera(point: RunAt) -> impl Fn(If<Res<Host>>, CameraQuery, Commands) {
    move |host, camera, mut commands| {
        if host.graphs.iter().any(|graph| graph.point == point) {
            // Post-processing swaps the camera's textures as systems run, so look at them now.
            let camera = super::camera::Camera::new(camera, point);
            commands.queue(move |world: &mut World| run_due(world, point, Some(&camera)));
        }
    }
}
