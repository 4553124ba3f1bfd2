//! The emitters as render systems. Bind groups are made once, parameters go up in one write, and
//! dispatches are sorted by pipeline.

use crate::{Emitter, PARTICLE_BYTES, PARTICLES, SHADER};
use bevy::prelude::*;
use bevy::render::renderer::{
    RenderContext, RenderDevice, RenderGraph, RenderGraphSystems, RenderQueue,
};
use bevy::render::{Extract, RenderApp, RenderStartup};
use heddle_bevy::heddle::wgpu::{self, BufferUsages as Usage};
use std::sync::{Arc, OnceLock, mpsc};

const UNIFORM_STRIDE: u64 = 256;

#[derive(Resource, Clone)]
struct Settings {
    emitters: u32,
    has_pass_per_step: bool,
    last_alive: Arc<OnceLock<wgpu::Buffer>>,
}

#[derive(Resource)]
struct Work {
    /// Each pipeline, and a bind group for each emitter.
    steps: [(wgpu::ComputePipeline, Vec<wgpu::BindGroup>); 3],
    uniforms: wgpu::Buffer,
    seeds: Vec<[u32; UNIFORM_STRIDE as usize / 4]>,
}

pub fn add(app: &mut App, emitters: u32, has_pass_per_step: bool) {
    let settings = Settings { emitters, has_pass_per_step, last_alive: default() };
    app.world_mut().spawn_batch((0..emitters).map(|seed| Emitter { seed }));
    app.insert_resource(settings.clone())
        .sub_app_mut(RenderApp)
        .insert_resource(settings)
        .add_systems(RenderStartup, prepare)
        .add_systems(ExtractSchedule, extract)
        .add_systems(
            RenderGraph,
            record.after(RenderGraphSystems::Begin).before(RenderGraphSystems::Render),
        );
}

fn prepare(mut commands: Commands, device: Res<RenderDevice>, settings: Res<Settings>) {
    let (device, emitters) = (device.wgpu_device(), u64::from(settings.emitters));
    let buffer = |size, usage| {
        device.create_buffer(&wgpu::BufferDescriptor {
            label: None,
            size,
            usage,
            mapped_at_creation: false,
        })
    };
    let storage = |element_bytes| {
        buffer(u64::from(PARTICLES) * element_bytes, Usage::STORAGE | Usage::COPY_SRC)
    };
    let buffers: Vec<_> = (0..emitters).map(|_| [storage(PARTICLE_BYTES), storage(4)]).collect();
    let uniforms = buffer(emitters * UNIFORM_STRIDE, Usage::UNIFORM | Usage::COPY_DST);
    let module = device.create_shader_module(wgpu::ShaderModuleDescriptor {
        label: None,
        source: wgpu::ShaderSource::Wgsl(SHADER.into()),
    });
    let steps =
        [("emit", &[0, 2][..]), ("simulate", &[0]), ("mark", &[0, 1])].map(|(entry, bindings)| {
            let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
                label: None,
                layout: None,
                module: &module,
                entry_point: Some(entry),
                compilation_options: default(),
                cache: None,
            });
            let layout = &pipeline.get_bind_group_layout(0);
            let group = |(index, own): (u64, &[wgpu::Buffer; 2])| {
                let uniform = uniforms.slice(index * UNIFORM_STRIDE..index * UNIFORM_STRIDE + 16);
                let slices = [own[0].slice(..), own[1].slice(..), uniform];
                let entry = |&binding: &u32| {
                    let slice = slices[binding as usize];
                    let (buffer, offset) = (
                        if binding == 2 { &uniforms } else { &own[binding as usize] },
                        slice.offset(),
                    );
                    let resource = wgpu::BindingResource::Buffer(wgpu::BufferBinding {
                        buffer,
                        offset,
                        size: wgpu::BufferSize::new(slice.size()),
                    });
                    wgpu::BindGroupEntry { binding, resource }
                };
                let entries = &bindings.iter().map(entry).collect::<Vec<_>>();
                device.create_bind_group(&wgpu::BindGroupDescriptor {
                    label: None,
                    layout,
                    entries,
                })
            };
            let groups = (0..).zip(&buffers).map(group).collect();
            (pipeline, groups)
        });
    settings.last_alive.get_or_init(|| buffers[buffers.len() - 1][1].clone());
    commands.insert_resource(Work { steps, uniforms, seeds: vec![[0; _]; buffers.len()] });
}

fn extract(mut work: ResMut<Work>, emitters: Extract<Query<&Emitter>>) {
    work.seeds.iter_mut().zip(&emitters).for_each(|(slot, emitter)| slot[0] = emitter.seed);
}

fn record(
    mut context: RenderContext,
    work: Res<Work>,
    settings: Res<Settings>,
    queue: Res<RenderQueue>,
) {
    queue.write_buffer(&work.uniforms, 0, bytemuck::cast_slice(&work.seeds));
    for steps in work.steps.chunks(if settings.has_pass_per_step { 1 } else { 3 }) {
        let mut pass = context.command_encoder().begin_compute_pass(&default());
        for (pipeline, groups) in steps {
            pass.set_pipeline(pipeline);
            for group in groups {
                pass.set_bind_group(0, group, &[]);
                pass.dispatch_workgroups(PARTICLES / 64, 1, 1);
            }
        }
    }
}

pub fn marks(app: &mut App) -> Vec<u32> {
    let world = app.world();
    let (device, queue) =
        (world.resource::<RenderDevice>().wgpu_device(), world.resource::<RenderQueue>());
    let Some(alive) = world.resource::<Settings>().last_alive.get() else { return Vec::new() };
    let (send, marks) = mpsc::channel();
    wgpu::util::DownloadBuffer::read_buffer(device, queue, &alive.slice(..), move |data| {
        let _ =
            send.send(data.map(|bytes| bytemuck::pod_collect_to_vec(&bytes)).unwrap_or_default());
    });
    let _ = device.poll(wgpu::PollType::wait_indefinitely());
    marks.recv().unwrap_or_default()
}
