//! The one wgpu device that Heddle and the hand-written contenders share.

use anyhow::{Result, ensure};
use heddle::{Engine, Options};
use wgpu::BufferUsages as Usage;

#[derive(Clone)]
pub struct Device {
    pub adapter: wgpu::Adapter,
    pub wgpu: wgpu::Device,
    pub queue: wgpu::Queue,
}

impl Device {
    pub fn open() -> Result<Self> {
        let (adapter, wgpu, queue) = heddle::headless_device()?;
        ensure!(
            adapter.get_info().backend == wgpu::Backend::Vulkan,
            "the benchmarks need a Vulkan device"
        );
        Ok(Device { adapter, wgpu, queue })
    }

    pub fn engine(&self, options: Options) -> Result<Engine> {
        Ok(Engine::new(&self.adapter, &self.wgpu, &self.queue, options)?)
    }

    /// Initialized through wgpu, which would otherwise zero it after raw commands had written it.
    pub fn buffer(&self, words: &[u32]) -> wgpu::Buffer {
        let usage = Usage::STORAGE | Usage::COPY_SRC | Usage::COPY_DST;
        let descriptor = wgpu::util::BufferInitDescriptor {
            label: None,
            contents: bytemuck::cast_slice(words),
            usage,
        };
        wgpu::util::DeviceExt::create_buffer_init(&self.wgpu, &descriptor)
    }

    pub fn read(&self, slice: wgpu::BufferSlice) -> Result<Vec<u32>> {
        let (send, words) = crossbeam::channel::bounded(1);
        wgpu::util::DownloadBuffer::read_buffer(&self.wgpu, &self.queue, &slice, move |data| {
            let _ = send.send(data.map(|data| bytemuck::pod_collect_to_vec(&data)));
        });
        self.wait()?;
        Ok(words.recv()??)
    }

    pub fn wait(&self) -> Result<()> {
        self.wgpu.poll(wgpu::PollType::wait_indefinitely())?;
        Ok(())
    }

    pub fn pipeline(&self, source: &str) -> wgpu::ComputePipeline {
        let source = wgpu::ShaderSource::Wgsl(source.into());
        self.wgpu.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: None,
            layout: None,
            module: &self
                .wgpu
                .create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source }),
            entry_point: None,
            compilation_options: Default::default(),
            cache: None,
        })
    }

    pub fn bind(
        &self,
        layout: &wgpu::BindGroupLayout,
        [src, dst]: [wgpu::BufferSlice; 2],
    ) -> wgpu::BindGroup {
        let entries = [(0, src), (1, dst)].map(|(binding, slice)| {
            let (buffer, offset, size) =
                (slice.buffer(), slice.offset(), wgpu::BufferSize::new(slice.size()));
            wgpu::BindGroupEntry {
                binding,
                resource: wgpu::BindingResource::Buffer(wgpu::BufferBinding {
                    buffer,
                    offset,
                    size,
                }),
            }
        });
        self.wgpu.create_bind_group(&wgpu::BindGroupDescriptor {
            label: None,
            layout,
            entries: &entries,
        })
    }
}
