//! A repeated small launch: new input goes up, a kernel runs, and its output comes back.

use crate::device::Device;
use crate::measure::{Bench, Contender, entry};
use crate::results::Bound::AtMost;
use anyhow::{Result, ensure};
use heddle::{Executor, Launch, Launcher, Options, Shader};
use wgpu::{BufferUsages as Usage, MapMode};

const KERNEL: &str = "
    @group(0) @binding(0) var<storage, read> src: array<u32>;
    @group(0) @binding(1) var<storage, read_write> dst: array<u32>;
    @compute @workgroup_size(64) fn main(@builtin(global_invocation_id) id: vec3u) {
        dst[id.x] = src[id.x] * 3u + id.x;
    }";

const WARM_UP: usize = 50;

pub fn run(bench: &mut Bench, device: &Device) -> Result<()> {
    for (case, words) in [("launch, 1 KiB each way", 256), ("launch, 64 KiB each way", 16_384)] {
        let heddle = |options| -> Result<_> {
            let launcher = Launcher::new(&device.adapter, &device.wgpu, &device.queue, options)?;
            Ok(Repeated::new(words, WithHeddle { launcher, shader: Shader::wgsl(KERNEL) }))
        };
        let plain = |maps_upload| Repeated::new(words, Plain::new(device, words, maps_upload));
        let entries = vec![
            entry("heddle", heddle(Options::default())?),
            entry("heddle portable", heddle(Options::default().executor(Executor::Portable))?),
            entry("wgpu, write_buffer", plain(false)),
            entry("wgpu, a mapped upload buffer", plain(true)),
        ];
        let figures = bench.compare(case, WARM_UP, entries)?;
        let ratio = figures[0].total_us / figures[2].total_us.min(figures[3].total_us);
        bench.results.target(format!("{case}: time over hand-written wgpu's"), ratio, AtMost(1.0));
    }
    Ok(())
}

trait Kernel {
    /// Returns once `dst` is filled.
    fn launch(&mut self, src: &[u32], dst: &mut [u32]) -> Result<()>;
}

struct Repeated<K> {
    kernel: K,
    src: Vec<u32>,
    dst: Vec<u32>,
}

impl<K> Repeated<K> {
    fn new(words: usize, kernel: K) -> Self {
        Repeated { kernel, src: vec![0; words], dst: vec![0; words] }
    }
}

impl<K: Kernel> Contender for Repeated<K> {
    fn frame(&mut self) -> Result<()> {
        self.src[0] += 1;
        self.kernel.launch(&self.src, &mut self.dst)
    }

    fn wait(&mut self) -> Result<()> {
        Ok(())
    }

    fn check(&mut self) -> Result<()> {
        self.src.fill_with(|| fastrand::u32(..1 << 30));
        self.frame()?;
        let expected = (0..).zip(&self.src).map(|(index, word)| word * 3 + index);
        ensure!(expected.eq(self.dst.iter().copied()), "the result is wrong");
        Ok(())
    }
}

struct WithHeddle {
    launcher: Launcher,
    shader: Shader,
}

impl Kernel for WithHeddle {
    fn launch(&mut self, src: &[u32], dst: &mut [u32]) -> Result<()> {
        let launch = Launch::new([src.len() as u32 / 64, 1, 1]).input(src).output(dst);
        self.launcher.launch(&self.shader, launch)?;
        Ok(())
    }
}

/// It keeps everything between launches, and takes no timestamps.
struct Plain {
    device: Device,
    pipeline: wgpu::ComputePipeline,
    bindings: wgpu::BindGroup,
    src: wgpu::Buffer,
    dst: wgpu::Buffer,
    upload: Option<wgpu::Buffer>,
    download: wgpu::Buffer,
}

impl Plain {
    fn new(device: &Device, words: usize, maps_upload: bool) -> Self {
        let staging = |usage, mapped_at_creation| {
            let size = 4 * words as u64;
            device.wgpu.create_buffer(&wgpu::BufferDescriptor {
                label: None,
                size,
                usage,
                mapped_at_creation,
            })
        };
        let [src, dst] = [(); 2].map(|()| device.buffer(&vec![0; words]));
        let pipeline = device.pipeline(KERNEL);
        Plain {
            bindings: device
                .bind(&pipeline.get_bind_group_layout(0), [src.slice(..), dst.slice(..)]),
            upload: maps_upload.then(|| staging(Usage::MAP_WRITE | Usage::COPY_SRC, true)),
            download: staging(Usage::MAP_READ | Usage::COPY_DST, false),
            device: device.clone(),
            pipeline,
            src,
            dst,
        }
    }
}

impl Kernel for Plain {
    fn launch(&mut self, src: &[u32], dst: &mut [u32]) -> Result<()> {
        let mut encoder = self.device.wgpu.create_command_encoder(&Default::default());
        match &self.upload {
            Some(upload) => {
                upload.get_mapped_range_mut(..)?.copy_from_slice(bytemuck::cast_slice(src));
                upload.unmap();
                encoder.copy_buffer_to_buffer(upload, 0, &self.src, 0, None);
            }
            None => self.device.queue.write_buffer(&self.src, 0, bytemuck::cast_slice(src)),
        }
        let mut pass = encoder.begin_compute_pass(&Default::default());
        pass.set_pipeline(&self.pipeline);
        pass.set_bind_group(0, &self.bindings, &[]);
        pass.dispatch_workgroups(src.len() as u32 / 64, 1, 1);
        drop(pass);
        encoder.copy_buffer_to_buffer(&self.dst, 0, &self.download, 0, None);
        self.device.queue.submit([encoder.finish()]);

        self.upload.iter().for_each(|upload| upload.map_async(MapMode::Write, .., drop));
        self.download.map_async(MapMode::Read, .., drop);
        self.device.wait()?;
        bytemuck::cast_slice_mut(dst).copy_from_slice(&self.download.get_mapped_range(..)?);
        self.download.unmap();
        Ok(())
    }
}
