//! Records and submits the graphs of one point, all in one submission.

use super::{Host, camera::Camera};
use crate::{BevyImport, RunAt, events::News};
use bevy::prelude::*;
use bevy::render::renderer::PendingCommandBuffers;
use heddle::{Error, HostObject, Instance, Report};
use std::sync::Arc;

pub(super) fn run_due(world: &mut World, point: RunAt, camera: Option<&Camera>) {
    world.resource_scope(|world, mut host: Mut<Host>| {
        let camera_entity = camera.map(|camera| camera.entity);
        let due = host.graphs.iter().filter(|graph| graph.is_due(point, camera_entity));
        let due: Vec<_> = due.map(|scheduled| scheduled.graph).collect();
        if due.is_empty() {
            return;
        }
        // In a submission of their own, so that errors in Bevy's commands reach Bevy's handler.
        let mut earlier = world.resource_mut::<PendingCommandBuffers>();
        if !earlier.is_empty() {
            host.renderer.queue().submit(earlier.finish());
        }
        let objects = host.objects(world, camera);
        for (&graph, outcome) in due.iter().zip(host.run(&due, camera, &objects)) {
            let faults = outcome
                .as_ref()
                .map_or_else(|error| [error.clone()].into(), |it| it.faults.clone());
            host.tell_new_faults((graph, camera_entity), faults);
            host.news.push(News::Report { graph, report: outcome.ok() });
        }
    });
}

impl Host {
    fn objects(&self, world: &World, camera: Option<&Camera>) -> Vec<(Entity, HostObject)> {
        let of_camera = self.imports.iter().filter_map(|(entity, source)| {
            let object = match (source, camera?) {
                (BevyImport::CameraColor, camera) => camera.color.clone(),
                (BevyImport::CameraDepth, camera) => camera.depth.clone()?,
                (BevyImport::ViewUniform, camera) => camera.uniform(world)?,
                _ => return None,
            };
            Some((*entity, object))
        });
        self.assets.iter().cloned().chain(of_camera).collect()
    }

    /// Gives the outcome of each graph.
    fn run(
        &mut self,
        graphs: &[Entity],
        camera: Option<&Camera>,
        objects: &[(Entity, HostObject)],
    ) -> Vec<heddle::Result<Report>> {
        self.known_cameras.extend(camera.map(|camera| camera.entity));
        let (device, known_frames) = (self.renderer.device().clone(), self.cameras.len());
        let mut submission = self.renderer.submission();
        let record = |&graph: &Entity| {
            let instance =
                camera.map_or(graph.into(), |it| Instance::new(graph, it.entity.to_bits()));
            let number = submission.next_number();
            let report = match self.waits_for_shaders {
                true => submission.record_when_ready(instance, objects)?,
                false => submission.record(instance, objects)?,
            };
            self.cameras.extend(camera.map(|camera| (number, camera.entity)));
            Ok(report)
        };
        let mut outcomes: Vec<_> = graphs.iter().map(record).collect();
        let has_new_color = || {
            let written = submission.imports_written();
            self.imports
                .iter()
                .any(|(entity, it)| *it == BevyImport::CameraColor && written.contains(entity))
        };
        let resolve = camera.and_then(|camera| camera.resolve(&device, has_new_color));
        if let Err(error) = submission.submit_between([], resolve) {
            self.cameras.truncate(known_frames);
            outcomes.fill(Err(error));
        }
        outcomes
    }

    fn tell_new_faults(&mut self, key: (Entity, Option<Entity>), faults: Arc<[Error]>) {
        let known = self.faults.remove(&key).unwrap_or_default();
        if !Arc::ptr_eq(&known, &faults) {
            let new = faults.iter().filter(|fault| !known.contains(fault));
            self.news.extend(new.cloned().map(News::Fault));
        }
        if !faults.is_empty() {
            self.faults.insert(key, faults);
        }
    }
}
