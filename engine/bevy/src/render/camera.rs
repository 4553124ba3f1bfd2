//! What a camera lends to the graphs that run for it.

use super::Host;
use crate::{BevyImport, RunAt};
use bevy::camera::{MainPassResolutionOverride, Viewport};
use bevy::prelude::*;
use bevy::render::view::{
    ViewDepthStencilTexture, ViewTarget, ViewUniform, ViewUniformOffset, ViewUniforms,
};
use bevy::render::{
    camera::ExtractedCamera, render_resource::ShaderType, renderer::ViewQuery,
    sync_world::MainEntity,
};
use heddle::{HostObject, wgpu};

pub(super) type CameraQuery<'w, 's> = ViewQuery<
    'w,
    's,
    (
        &'static MainEntity,
        &'static ExtractedCamera,
        &'static ViewTarget,
        &'static ViewUniformOffset,
        Option<&'static ViewDepthStencilTexture>,
        Option<&'static MainPassResolutionOverride>,
    ),
>;

pub(super) struct Camera {
    /// In the main world.
    pub entity: Entity,
    pub color: HostObject,
    pub depth: Option<HostObject>,
    /// If `color` has samples: a view of it, and one of the texture that Bevy resolves them into.
    resolve: Option<[wgpu::TextureView; 2]>,
    uniform_offset: u32,
}

impl Camera {
    pub fn new(query: CameraQuery, point: RunAt) -> Self {
        let (entity, camera, target, uniform, depth, resolution) = query.into_inner();
        let viewport = Viewport::from_viewport_and_override(camera.viewport.as_ref(), resolution);
        let lend = |texture: &wgpu::Texture| match viewport.as_ref().filter(|_| point.is_in_scene())
        {
            None => HostObject::from(texture),
            Some(viewport) => HostObject::viewport(
                texture,
                viewport.physical_position.into(),
                viewport.physical_size.into(),
            ),
        };
        let samples = target.sampled_main_texture().zip(target.sampled_main_texture_view());
        let samples = samples.filter(|_| point.is_in_scene());
        Camera {
            entity: entity.id(),
            color: lend(samples.map_or(target.main_texture(), |(texture, _)| texture)),
            depth: depth.map(|depth| lend(depth.texture())),
            resolve: samples
                .map(|(_, view)| [view, target.main_texture_view()].map(|view| (**view).clone())),
            uniform_offset: uniform.offset,
        }
    }

    /// Bevy keeps every view's uniform in one buffer.
    pub fn uniform(&self, world: &World) -> Option<HostObject> {
        let (all, start) =
            (world.resource::<ViewUniforms>().uniforms.buffer()?, u64::from(self.uniform_offset));
        Some(HostObject::range(all, start..start + ViewUniform::min_size().get()))
    }

    /// Bevy resolves at the end of each of its passes, and ours may have been the last.
    pub fn resolve(
        &self,
        device: &wgpu::Device,
        is_written: impl FnOnce() -> bool,
    ) -> Option<wgpu::CommandBuffer> {
        let [samples, resolved] = self.resolve.as_ref().filter(|_| is_written())?;
        let mut encoder = device.create_command_encoder(&default());
        encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
            label: Some("heddle resolve"),
            color_attachments: &[Some(wgpu::RenderPassColorAttachment {
                view: samples,
                depth_slice: None,
                resolve_target: Some(resolved),
                ops: wgpu::Operations { load: wgpu::LoadOp::Load, store: wgpu::StoreOp::Store },
            })],
            ..default()
        });
        Some(encoder.finish())
    }
}

pub(super) fn add_usages(
    host: Res<Host>,
    mut view_uniforms: ResMut<ViewUniforms>,
    cameras: Query<&mut Camera3d>,
) {
    if view_uniforms.is_added() {
        view_uniforms.uniforms.add_usages(wgpu::BufferUsages::COPY_SRC);
    }
    if host.imports.iter().any(|(_, source)| *source == BevyImport::CameraDepth) {
        for mut camera in cameras {
            let usages = wgpu::TextureUsages::from(camera.depth_texture_usages);
            camera.depth_texture_usages = (usages | wgpu::TextureUsages::TEXTURE_BINDING).into();
        }
    }
}
