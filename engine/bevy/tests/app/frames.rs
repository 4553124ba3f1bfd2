//! When graphs run, and what comes back.

use crate::support::*;
use bevy::prelude::*;
use bevy::render::error_handler::{RenderErrorHandler, RenderErrorPolicy};
use bevy::render::renderer::RenderDevice;
use heddle_bevy::prelude::*;

const COUNT: &str = "@group(0) @binding(0) var<storage, read_write> count: u32;
    @compute @workgroup_size(1) fn main() { count++; }";

/// A graph that counts from 100, and its readback.
fn counter(app: &mut App) -> (Entity, Entity) {
    let (shader, count) =
        (app.spawn(heddle::Shader::wgsl(COUNT)), app.spawn(Buffer::from_slice(&[100u32])));
    let graph = app.spawn(RunAt::BeforeCameras);
    let group =
        app.spawn((Group, PassOf(graph), passes![Dispatch::new(shader).bind("count", count)]));
    (graph, app.spawn((Readback::new(count), PassOf(group))))
}

#[test]
fn each_readback_arrives_once_and_in_order() {
    let without_waiting =
        |plugins: bevy::app::PluginGroupBuilder| plugins.set(bevy::render::RenderPlugin::default());
    on_both_with(without_waiting, |app| {
        let (graph, readback) = counter(app);
        let data = app.spawn(Buffer::from_slice(&[7u32]));
        let once = app.spawn((Readback::new(data), Once, PassOf(graph)));
        app.world_mut().entity_mut(once).observe(
            |it: On<ReadbackArrived>, mut commands: Commands| {
                commands.entity(it.pass).despawn();
            },
        );
        app.until(|app| app.words(readback).len() >= 20);
        assert_eq!(app.words(readback).concat()[..20], Vec::from_iter(101..=120));
        assert_eq!(app.words(once), [[7]]);
        assert!(app.world().get_entity(once).is_err());

        app.world_mut().entity_mut(graph).insert(Off);
        app.frames(30);
        let so_far = app.words(readback).len();
        app.frames(10);
        assert_eq!(app.words(readback).len(), so_far);
        app.world_mut().entity_mut(graph).remove::<Off>();
        app.until(|app| app.words(readback).len() > so_far);
        assert_eq!(app.words(readback)[so_far], [101 + so_far as u32]);
    });
}

#[test]
fn graphs_run_point_by_point_and_then_in_turn() {
    on_both(|app| {
        let (data, screen) = (app.spawn(Buffer::of::<u32>(1)), app.screen());
        app.spawn(plain_camera(&screen, 0.0));
        let points = [
            (RunAt::AfterCameras, 8),
            (RunAt::AfterTonemapping, 7),
            (RunAt::BeforeTonemapping, 6),
            (RunAt::AfterTransparent, 5),
            (RunAt::AfterOpaque, 4),
            (RunAt::BeforeMainPass, 3),
            (RunAt::BeforeCameras, 1),
            (RunAt::BeforeCameras, 2),
        ];
        for (point, digit) in points {
            let append = app.append(data, digit);
            app.spawn((point, passes![append]));
        }
        let last = app.spawn(RunAt::AfterCameras);
        let readback = app.spawn((Readback::new(data), PassOf(last)));
        app.spawn((Clear::new(data), PassOf(last)));
        app.until_read(readback, &[12345678]);
    });
}

#[test]
fn a_broken_emitter_is_reported_once_and_the_others_run() {
    on_both(|app| {
        let (graph, readback) = counter(app);
        let shader = app.spawn(heddle::Shader::wgsl(COUNT));
        let broken = app.spawn((Name::new("sparks"), Dispatch::new(shader), PassOf(graph)));
        app.expect_fault(&["sparks", "count"]);
        app.until(|app| app.words(readback).len() > 10);
        let held_back = |app: &App| {
            app.world().get::<LastReport>(graph).unwrap().as_ref().unwrap().held_back.to_vec()
        };
        assert_eq!(held_back(app), [broken]);
        app.world_mut().despawn(broken);
        app.until(|app| held_back(app).is_empty());
    });
}

#[test]
fn graphs_start_again_when_bevy_replaces_a_lost_device() {
    #[derive(Resource)]
    struct Lost(usize);
    on_both(|app| {
        app.insert_resource(RenderErrorHandler(|_, _, _| RenderErrorPolicy::Recover(default())));
        let (_, readback) = counter(app);
        app.until(|app| app.words(readback).len() > 5);
        app.add_observer(|lost: On<ContentsLost>, mut commands: Commands| {
            commands.insert_resource(Lost(lost.resources.len()));
        });
        let device = app.world().resource::<RenderDevice>().wgpu_device();
        device.destroy();
        // wgpu tells Bevy of the loss when it is next polled.
        device.poll(wgpu::PollType::wait_indefinitely()).unwrap();
        app.until(|app| {
            app.words(readback).concat()[1..].windows(3).any(|it| it == [101, 102, 103])
        });
        assert_eq!(app.world().resource::<Lost>().0, 1);
        assert!(app.world().resource::<heddle::Counters>().frames > 8);
        // Frames that met the lost device have said so.
        app.heard().faults.clear();
        app.frames(5);
    });
}

#[test]
fn a_stream_reaches_a_buffer_that_was_spawned_in_the_same_frame() {
    on_both(|app| {
        let (stream, mut tickets) = (app.world().resource::<Stream>().clone(), Vec::new());
        let buffer = app.spawn(Buffer::of::<u32>(0));
        for round in 1..30u32 {
            // Each write fits only the newest size, and a graph runs only in the later rounds.
            let words = vec![round; round as usize];
            app.world_mut().entity_mut(buffer).insert(Buffer::of::<u32>(words.len()));
            let written = stream.try_write(buffer, &words).unwrap();
            tickets.push((written, stream.try_read(buffer).unwrap(), words));
            if round == 10 {
                counter(app);
            }
            app.frames(1);
        }
        for (written, read, words) in tickets {
            app.until(|_| written.try_take().map(Result::unwrap).is_some());
            app.until(|_| {
                read.try_take()
                    .inspect(|it| {
                        assert_eq!(it.as_ref().unwrap().elements::<u32>().unwrap(), words)
                    })
                    .is_some()
            });
        }
    });
}
