//! Records and submits the graphs of one point.

use super::{Host, camera::Camera};
use crate::{BevyImport, RunAt, events::News};
use bevy::prelude::*;
use bevy::render::renderer::PendingCommandBuffers;
use heddle::{Error, HostObject, Instance, Report, wgpu};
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
        let objects = host.objects(camera);
        for graph in due {
            let outcome = host.run(world, graph, camera, &objects);
            let faults = outcome
                .as_ref()
                .map_or_else(|error| [error.clone()].into(), |it| it.faults.clone());
            host.tell_new_faults((graph, camera_entity), faults);
            host.news.push(News::Report { graph, report: outcome.ok() });
        }
    });
}

impl Host {
    fn objects(&self, camera: Option<&Camera>) -> Vec<(Entity, HostObject)> {
        let of_camera = self.imports.iter().filter_map(|(entity, source)| {
            let object = match (source, camera?) {
                (BevyImport::CameraColor, camera) => camera.color.clone(),
                (BevyImport::CameraDepth, camera) => camera.depth.clone()?,
                (BevyImport::ViewUniform, _) => HostObject::from(&self.view_uniform),
                _ => return None,
            };
            Some((*entity, object))
        });
        self.assets.objects.iter().cloned().chain(of_camera).collect()
    }

    fn run(
        &mut self,
        world: &World,
        graph: Entity,
        camera: Option<&Camera>,
        objects: &[(Entity, HostObject)],
    ) -> heddle::Result<Report> {
        let device = self.renderer.device().clone();
        let instance = camera.map_or(graph.into(), |it| Instance::new(graph, it.entity.to_bits()));
        self.known_cameras.extend(camera.map(|camera| camera.entity));
        let frame = match self.waits_for_shaders {
            true => self.renderer.record_when_ready(instance, objects)?,
            false => self.renderer.record(instance, objects)?,
        };
        let [mut before, mut after] = [(); 2].map(|()| Around { device: &device, encoder: None });
        if camera.is_some() || !self.assets.mirrors.is_empty() {
            let (used, written) = (frame.imports_used(), frame.imports_written());
            for (entity, source) in self.imports.iter().filter(|(entity, _)| used.contains(entity))
            {
                let is_written = written.contains(entity);
                match (source, camera, self.assets.mirrors.get(entity)) {
                    (BevyImport::ViewUniform, Some(camera), _) => {
                        camera.copy_uniform(world, before.get(), &self.view_uniform)
                    }
                    (BevyImport::CameraColor, Some(camera), _) if is_written => {
                        camera.resolve(&mut after)
                    }
                    (.., Some(mirror)) => {
                        mirror.fetch(before.get());
                        if is_written {
                            mirror.put_back(after.get());
                        }
                    }
                    _ => {}
                }
            }
        }
        let number = frame.number();
        let report = frame.submit_between(before.finish(), after.finish())?;
        self.cameras.extend(camera.map(|camera| (number, camera.entity)));
        Ok(report)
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

/// Commands to go before or after a frame. Most frames have none, and so need no encoder.
pub(super) struct Around<'a> {
    device: &'a wgpu::Device,
    encoder: Option<wgpu::CommandEncoder>,
}

impl Around<'_> {
    pub fn get(&mut self) -> &mut wgpu::CommandEncoder {
        self.encoder.get_or_insert_with(|| self.device.create_command_encoder(&default()))
    }

    fn finish(self) -> Option<wgpu::CommandBuffer> {
        self.encoder.map(wgpu::CommandEncoder::finish)
    }
}
