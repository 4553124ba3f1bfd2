//! The scene by hand: draws sorted by state, state set only where it changes, and one buffer of uniforms.

use super::scene::{self, Change, Scene, texture_descriptor};
use crate::{device::Device, measure::Contender};
use anyhow::Result;
use wgpu::util::{DeviceExt, RenderEncoder};
use wgpu::{BindingResource, BindingType, BufferUsages, ShaderStages, TextureUsages};

const PLACE_BYTES: u64 = 16;

pub struct Plain {
    device: Device,
    scene: Scene,
    assets: Assets,
    depth: wgpu::TextureView,
    /// Each object's place, by its id.
    places: (wgpu::Buffer, Vec<u8>),
    bundle: Option<wgpu::RenderBundle>,
}

struct Assets {
    pipelines: Vec<wgpu::RenderPipeline>,
    meshes: Vec<[wgpu::Buffer; 2]>,
    materials: Vec<wgpu::BindGroup>,
    places: wgpu::BindGroup,
    /// The bytes between two places.
    stride: usize,
}

impl Plain {
    pub fn new(device: &Device, scene: Scene, has_bundle: bool) -> Self {
        let stride =
            device.wgpu.limits().min_uniform_buffer_offset_alignment.max(PLACE_BYTES as u32)
                as usize;
        let shadow = vec![0; stride * scene::CELLS];
        let places = buffer(device, &shadow, BufferUsages::UNIFORM | BufferUsages::COPY_DST);
        let assets = Assets::new(device, &places, stride);
        let bundle = has_bundle.then(|| {
            let mut encoder =
                device.wgpu.create_render_bundle_encoder(&wgpu::RenderBundleEncoderDescriptor {
                    color_formats: &[Some(scene::FORMAT)],
                    depth_stencil: Some(wgpu::RenderBundleDepthStencil {
                        format: scene::DEPTH_FORMAT,
                        depth_read_only: false,
                        stencil_read_only: true,
                    }),
                    sample_count: 1,
                    ..Default::default()
                });
            assets.draw(&mut encoder, &scene);
            encoder.finish(&Default::default())
        });
        let depth =
            texture_descriptor(scene::DEPTH_FORMAT, scene::SIDE, TextureUsages::RENDER_ATTACHMENT);
        let depth = device.wgpu.create_texture(&depth).create_view(&Default::default());
        let mut plain = Plain {
            device: device.clone(),
            scene,
            assets,
            depth,
            places: (places, shadow),
            bundle,
        };
        upload_places(device, &plain.scene, &mut plain.places, stride);
        plain
    }
}

fn upload_places(
    device: &Device,
    scene: &Scene,
    (buffer, shadow): &mut (wgpu::Buffer, Vec<u8>),
    stride: usize,
) {
    for object in &scene.objects {
        shadow[object.id * stride..][..PLACE_BYTES as usize]
            .copy_from_slice(bytemuck::bytes_of(&scene.place(object)));
    }
    device.queue.write_buffer(buffer, 0, &shadow[..scene.objects.len() * stride]);
}

fn buffer(device: &Device, contents: &[u8], usage: BufferUsages) -> wgpu::Buffer {
    device.wgpu.create_buffer_init(&wgpu::util::BufferInitDescriptor {
        label: None,
        contents,
        usage,
    })
}

impl Assets {
    fn new(device: &Device, places: &wgpu::Buffer, stride: usize) -> Self {
        let layout = |visibility, types: &[BindingType]| {
            let entry = |(binding, &ty)| wgpu::BindGroupLayoutEntry {
                binding,
                visibility,
                ty,
                count: None,
            };
            let entries: Vec<_> = (0..).zip(types).map(entry).collect();
            device.wgpu.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor {
                label: None,
                entries: &entries,
            })
        };
        let bind = |layout, resources: Vec<BindingResource>| {
            let entries: Vec<_> = (0..)
                .zip(resources)
                .map(|(binding, resource)| wgpu::BindGroupEntry { binding, resource })
                .collect();
            device.wgpu.create_bind_group(&wgpu::BindGroupDescriptor {
                label: None,
                layout,
                entries: &entries,
            })
        };
        let size = wgpu::BufferSize::new(PLACE_BYTES);
        let uniform = BindingType::Buffer {
            ty: Default::default(),
            has_dynamic_offset: true,
            min_binding_size: size,
        };
        let texture = BindingType::Texture {
            sample_type: Default::default(),
            view_dimension: Default::default(),
            multisampled: false,
        };
        let of_places = layout(ShaderStages::VERTEX, &[uniform]);
        let of_materials = layout(
            ShaderStages::FRAGMENT,
            &[texture, BindingType::Sampler(wgpu::SamplerBindingType::Filtering)],
        );

        let (mag_filter, min_filter) = (wgpu::FilterMode::Linear, wgpu::FilterMode::Linear);
        let sampler = device.wgpu.create_sampler(&wgpu::SamplerDescriptor {
            mag_filter,
            min_filter,
            ..Default::default()
        });
        let material = |material| {
            let descriptor = texture_descriptor(
                scene::FORMAT,
                scene::MATERIAL_SIDE,
                TextureUsages::TEXTURE_BINDING,
            );
            let texels = scene::material_texels(material);
            let texture = device.wgpu.create_texture_with_data(
                &device.queue,
                &descriptor,
                Default::default(),
                texels.as_flattened(),
            );
            let view = texture.create_view(&Default::default());
            bind(
                &of_materials,
                vec![BindingResource::TextureView(&view), BindingResource::Sampler(&sampler)],
            )
        };
        let mesh = |_| {
            let vertices =
                buffer(device, bytemuck::bytes_of(&scene::CORNERS), BufferUsages::VERTEX);
            [vertices, buffer(device, bytemuck::bytes_of(&scene::INDICES), BufferUsages::INDEX)]
        };
        Assets {
            pipelines: pipelines(device, [&of_places, &of_materials]),
            meshes: (0..scene::MESHES).map(mesh).collect(),
            materials: (0..scene::MATERIALS).map(material).collect(),
            places: bind(
                &of_places,
                vec![BindingResource::Buffer(wgpu::BufferBinding {
                    buffer: places,
                    offset: 0,
                    size,
                })],
            ),
            stride,
        }
    }

    fn draw<'a>(&'a self, encoder: &mut impl RenderEncoder<'a>, scene: &Scene) {
        let [mut pipeline, mut material, mut mesh] = [usize::MAX; 3];
        for object in scene.objects.iter().filter(|it| it.is_on) {
            if std::mem::replace(&mut pipeline, object.pipeline()) != pipeline {
                encoder.set_pipeline(&self.pipelines[pipeline]);
            }
            if std::mem::replace(&mut material, object.material) != material {
                encoder.set_bind_group(1, Some(&self.materials[material]), &[]);
            }
            if std::mem::replace(&mut mesh, object.mesh) != mesh {
                encoder.set_vertex_buffer(0, Some(self.meshes[mesh][0].slice(..)));
                encoder.set_index_buffer(self.meshes[mesh][1].slice(..), wgpu::IndexFormat::Uint32);
            }
            encoder.set_bind_group(0, Some(&self.places), &[(object.id * self.stride) as u32]);
            encoder.draw_indexed(0..scene::INDICES.len() as u32, 0, 0..1);
        }
    }
}

fn pipelines(device: &Device, groups: [&wgpu::BindGroupLayout; 2]) -> Vec<wgpu::RenderPipeline> {
    let source = wgpu::ShaderSource::Wgsl(scene::SHADER.into());
    let module =
        &device.wgpu.create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source });
    let layout = wgpu::PipelineLayoutDescriptor {
        label: None,
        bind_group_layouts: &groups.map(Some),
        immediate_size: 0,
    };
    let layout = device.wgpu.create_pipeline_layout(&layout);
    let attributes = &wgpu::vertex_attr_array![0 => Float32x2, 1 => Float32x2];
    let buffers = &[Some(wgpu::VertexBufferLayout {
        array_stride: 16,
        step_mode: Default::default(),
        attributes,
    })];
    let pipeline = |number: usize| {
        let options = wgpu::PipelineCompilationOptions {
            constants: &[("PIPELINE", number as f64)],
            ..Default::default()
        };
        let targets = &[Some(scene::FORMAT.into())];
        device.wgpu.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
            label: None,
            layout: Some(&layout),
            vertex: wgpu::VertexState {
                module,
                entry_point: None,
                compilation_options: options.clone(),
                buffers,
            },
            fragment: Some(wgpu::FragmentState {
                module,
                entry_point: None,
                compilation_options: options,
                targets,
            }),
            primitive: Default::default(),
            depth_stencil: Some(wgpu::DepthStencilState {
                format: scene::DEPTH_FORMAT,
                depth_write_enabled: Some(true),
                depth_compare: Some(wgpu::CompareFunction::Less),
                stencil: Default::default(),
                bias: Default::default(),
            }),
            multisample: Default::default(),
            multiview_mask: None,
            cache: None,
        })
    };
    (0..scene::PIPELINES).map(pipeline).collect()
}

impl Contender for Plain {
    fn frame(&mut self) -> Result<()> {
        let (device, places, stride) = (&self.device, &mut self.places, self.assets.stride);
        self.scene.advance(|scene, change| match change {
            Change::Switched(_) => {}
            Change::Replaced(index) | Change::Added(index) => {
                let (object, place) = (&scene.objects[index], scene.place(&scene.objects[index]));
                device.queue.write_buffer(
                    &places.0,
                    (object.id * stride) as u64,
                    bytemuck::bytes_of(&place),
                );
            }
            Change::AllMoved => upload_places(device, scene, places, stride),
        });
        let view = &self.scene.target().create_view(&Default::default());
        let mut encoder = device.wgpu.create_command_encoder(&Default::default());
        let mut pass = encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
            color_attachments: &[Some(wgpu::RenderPassColorAttachment {
                view,
                depth_slice: None,
                resolve_target: None,
                ops: Default::default(),
            })],
            depth_stencil_attachment: Some(wgpu::RenderPassDepthStencilAttachment {
                view: &self.depth,
                depth_ops: Some(wgpu::Operations {
                    load: wgpu::LoadOp::Clear(1.0),
                    store: wgpu::StoreOp::Discard,
                }),
                stencil_ops: None,
            }),
            ..Default::default()
        });
        match &self.bundle {
            Some(bundle) => pass.execute_bundles([bundle]),
            None => self.assets.draw(&mut pass, &self.scene),
        }
        drop(pass);
        device.queue.submit([encoder.finish()]);
        Ok(())
    }

    fn wait(&mut self) -> Result<()> {
        self.device.wait()
    }

    fn check(&mut self) -> Result<()> {
        self.frame()?;
        self.scene.check(&self.device)
    }
}
