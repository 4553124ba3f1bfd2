//! What crosses between the two worlds, once a frame, while both stand still.

use super::{Host, Scheduled};
use crate::events::{Inbox, News};
use crate::{OnCamera, ReadbackArrived, RunAt, import::Shared, run_at::Turn};
use bevy::prelude::*;
use bevy::render::{Extract, MainWorld};
use heddle::{Counters, Error, Graph, Import, Off};

type Graphs<'w, 's> = Query<
    'w,
    's,
    (Entity, &'static RunAt, &'static Turn, Option<&'static OnCamera>),
    (With<Graph>, Without<Off>),
>;

pub(super) fn lists(
    mut host: ResMut<Host>,
    graphs: Extract<Graphs>,
    imports: Extract<Query<(Entity, &Shared), With<Import>>>,
) {
    let host = &mut *host;
    host.graphs.clear();
    host.graphs.extend(graphs.iter().sort::<&Turn>().map(|(graph, &point, _, camera)| Scheduled {
        graph,
        point,
        camera: camera.map(|camera| camera.0),
    }));
    host.faults.retain(|(graph, _), _| graphs.contains(*graph));
    host.imports.clear();
    host.imports.extend(imports.iter().map(|(entity, shared)| (entity, shared.0.clone())));
}

pub(super) fn exchange(
    mut host: ResMut<Host>,
    mut world: ResMut<MainWorld>,
    mut late_faults: Local<Vec<Error>>,
) {
    let host = &mut *host;
    // Changes are left over only where Bevy has stopped rendering.
    if let Some(left_over) = host.changes.replace(heddle::sync(&mut world)) {
        host.renderer.apply(left_over);
    }
    host.has_requests = host.renderer.admit_streamed();
    if !std::mem::replace(&mut host.has_given_stream, true) {
        world.insert_resource(host.renderer.stream());
    }
    for camera in host.known_cameras.extract_if(|&camera| world.get::<Camera>(camera).is_none()) {
        host.renderer.forget_camera(camera.to_bits());
        host.faults.retain(|&(_, its), _| its != Some(camera));
    }

    for event in host.renderer.events().try_iter() {
        match event {
            heddle::Event::Readback { frame, pass, data, .. } => {
                let index = host.cameras.binary_search_by_key(&frame, |(frame, _)| *frame);
                let camera = index.ok().map(|index| host.cameras[index].1);
                host.news.push(News::Readback(ReadbackArrived { pass, camera, data }));
            }
            // These may come in every frame, so each pass's is told only when it changes.
            heddle::Event::Fault { error, .. } if !late_faults.contains(&error) => {
                let exists = |pass| world.entities().contains(pass);
                late_faults
                    .retain(|old| old.pass() != error.pass() && old.pass().is_some_and(exists));
                late_faults.push(error.clone());
                host.news.push(News::Fault(error));
            }
            _ => {}
        }
    }
    let most_in_flight = super::SUBMISSIONS_IN_FLIGHT * host.graphs.len().max(1);
    host.cameras.drain(..host.cameras.len().saturating_sub(2 * most_in_flight));
    world.get_resource_or_init::<Counters>().set_if_neq(host.renderer.counters());
    world.resource_mut::<Inbox>().0.append(&mut host.news);
}
