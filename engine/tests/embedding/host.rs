//! The host's side of each step, in plain wgpu.

use crate::{FORMAT, Kind, LEN, POINTS, SHADER, SIDE, Step, is_texture};
use heddle::HostObject;
use wgpu::{BufferUsages, TextureUsages};

const SIZE: wgpu::Extent3d = wgpu::Extent3d { width: SIDE, height: SIDE, depth_or_array_layers: 1 };

pub struct Host {
    device: wgpu::Device,
    queue: wgpu::Queue,
    kernels: [(&'static str, wgpu::ComputePipeline); 4],
    /// From a buffer, and from a texture.
    draws: [wgpu::RenderPipeline; 2],
}

impl Host {
    pub fn new(device: &wgpu::Device, queue: &wgpu::Queue) -> Host {
        let source = wgpu::ShaderSource::Wgsl(SHADER.into());
        let module =
            &device.create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source });
        let kernel = |entry| {
            let descriptor = wgpu::ComputePipelineDescriptor {
                label: None,
                layout: None,
                module,
                entry_point: Some(entry),
                compilation_options: Default::default(),
                cache: None,
            };
            (entry, device.create_compute_pipeline(&descriptor))
        };
        let draw = |entry, buffers: &[_]| {
            device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
                label: None,
                layout: None,
                vertex: wgpu::VertexState {
                    module,
                    entry_point: Some(entry),
                    compilation_options: Default::default(),
                    buffers,
                },
                fragment: Some(wgpu::FragmentState {
                    module,
                    entry_point: None,
                    compilation_options: Default::default(),
                    targets: &[Some(FORMAT.into())],
                }),
                primitive: wgpu::PrimitiveState { topology: POINTS, ..Default::default() },
                depth_stencil: None,
                multisample: Default::default(),
                multiview_mask: None,
                cache: None,
            })
        };
        let values = wgpu::VertexBufferLayout {
            array_stride: 4,
            step_mode: wgpu::VertexStepMode::Vertex,
            attributes: &wgpu::vertex_attr_array![0 => Uint32],
        };
        let entries =
            ["buffer_to_buffer", "buffer_to_texture", "texture_to_buffer", "texture_to_texture"];
        Host {
            device: device.clone(),
            queue: queue.clone(),
            kernels: entries.map(kernel),
            draws: [draw("from_vertices", &[Some(values)]), draw("from_texels", &[])],
        }
    }

    /// An object that wgpu has never written.
    pub fn create(&self, resource: usize) -> HostObject {
        if !is_texture(resource) {
            return HostObject::Buffer(self.device.create_buffer(&wgpu::BufferDescriptor {
                label: None,
                size: 4 * LEN as u64,
                usage: BufferUsages::STORAGE
                    | BufferUsages::VERTEX
                    | BufferUsages::COPY_SRC
                    | BufferUsages::COPY_DST,
                mapped_at_creation: false,
            }));
        }
        HostObject::Texture(self.device.create_texture(&wgpu::TextureDescriptor {
            label: None,
            size: SIZE,
            mip_level_count: 1,
            sample_count: 1,
            dimension: wgpu::TextureDimension::D2,
            format: FORMAT,
            usage: TextureUsages::TEXTURE_BINDING
                | TextureUsages::STORAGE_BINDING
                | TextureUsages::RENDER_ATTACHMENT
                | TextureUsages::COPY_SRC
                | TextureUsages::COPY_DST,
            view_formats: &[],
        }))
    }

    pub fn write(&self, object: &HostObject, values: &[u32]) {
        let bytes = bytemuck::cast_slice(values);
        let layout =
            wgpu::TexelCopyBufferLayout { bytes_per_row: Some(4 * SIDE), ..Default::default() };
        match object {
            HostObject::Buffer(it) => self.queue.write_buffer(it, 0, bytes),
            HostObject::Texture(it) => {
                self.queue.write_texture(it.as_image_copy(), bytes, layout, SIZE)
            }
            _ => unreachable!("this host has no viewports"),
        }
    }

    pub fn read(&self, object: &HostObject) -> Vec<u32> {
        let HostObject::Buffer(buffer) = object else { panic!("only buffers are read") };
        let (send, values) = std::sync::mpsc::channel();
        wgpu::util::DownloadBuffer::read_buffer(
            &self.device,
            &self.queue,
            &buffer.slice(..),
            move |data| {
                send.send(bytemuck::pod_collect_to_vec(&data.unwrap())).unwrap();
            },
        );
        self.device.poll(wgpu::PollType::wait_indefinitely()).unwrap();
        values.recv().unwrap()
    }

    /// Binds the source, and then any target.
    fn bind(&self, layout: &wgpu::BindGroupLayout, objects: &[&HostObject]) -> wgpu::BindGroup {
        let views: Vec<_> = objects.iter().map(|it| view(it)).collect();
        let entries =
            (0..).zip(objects).zip(&views).map(|((side, object), view)| wgpu::BindGroupEntry {
                binding: 2 * side + u32::from(view.is_some()),
                resource: match object {
                    HostObject::Buffer(buffer) => buffer.as_entire_binding(),
                    _ => wgpu::BindingResource::TextureView(view.as_ref().unwrap()),
                },
            });
        let entries = &entries.collect::<Vec<_>>();
        self.device.create_bind_group(&wgpu::BindGroupDescriptor { label: None, layout, entries })
    }

    pub fn record(&self, step: Step, from: &HostObject, to: &HostObject) -> wgpu::CommandBuffer {
        let mut encoder = self.device.create_command_encoder(&Default::default());
        match (step.kind, from, to) {
            (Kind::Copy, HostObject::Buffer(from), HostObject::Buffer(to)) => {
                encoder.copy_buffer_to_buffer(from, 0, to, 0, None)
            }
            (Kind::Copy, HostObject::Texture(from), HostObject::Texture(to)) => {
                encoder.copy_texture_to_texture(from.as_image_copy(), to.as_image_copy(), SIZE)
            }
            (Kind::Draw, ..) => self.draw(&mut encoder, from, &view(to).unwrap()),
            _ => {
                let (_, kernel) = self.kernels.iter().find(|it| it.0 == step.entry()).unwrap();
                let mut pass = encoder.begin_compute_pass(&Default::default());
                pass.set_pipeline(kernel);
                pass.set_bind_group(
                    0,
                    &self.bind(&kernel.get_bind_group_layout(0), &[from, to]),
                    &[],
                );
                pass.dispatch_workgroups(1, 1, 1);
            }
        }
        encoder.finish()
    }

    fn draw(
        &self,
        encoder: &mut wgpu::CommandEncoder,
        from: &HostObject,
        view: &wgpu::TextureView,
    ) {
        let ops = wgpu::Operations::default();
        let target =
            wgpu::RenderPassColorAttachment { view, depth_slice: None, resolve_target: None, ops };
        let color_attachments = &[Some(target)];
        let mut pass = encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
            color_attachments,
            ..Default::default()
        });
        if let HostObject::Buffer(vertices) = from {
            pass.set_pipeline(&self.draws[0]);
            pass.set_vertex_buffer(0, vertices.slice(..));
        } else {
            pass.set_pipeline(&self.draws[1]);
            pass.set_bind_group(
                0,
                &self.bind(&self.draws[1].get_bind_group_layout(0), &[from]),
                &[],
            );
        }
        pass.draw(0..LEN as u32, 0..1);
    }
}

fn view(object: &HostObject) -> Option<wgpu::TextureView> {
    let HostObject::Texture(texture) = object else { return None };
    Some(texture.create_view(&Default::default()))
}
