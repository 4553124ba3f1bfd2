//! Runs a prepared launch: one command buffer, one submission and one wait.

use super::request::{Argument, Launch};
use super::{LaunchTimes, prepared::Prepared};
use crate::gpu::*;
use crate::{Result, error::fault};
use crossbeam::channel::{Receiver, Sender, bounded};
use std::sync::Arc;
use std::time::{Duration, Instant};
use wgpu::{BufferAsyncError, BufferUsages, MapMode};

/// Two timestamps.
const STAMP_BYTES: u64 = 16;

impl Prepared {
    pub fn run(
        &mut self,
        gpu: &mut Gpu,
        queue: &wgpu::Queue,
        launch: &mut Launch,
    ) -> Result<LaunchTimes> {
        if let Some(map) = &self.params {
            map.write(&launch.params, bytemuck::cast_slice_mut(&mut self.words))?;
        }
        self.stage(launch)?;

        let start = Instant::now();
        let device = gpu.device.clone();
        let submission = guarded(&device, || {
            let commands = match gpu.raw.is_some() {
                true => self.replayed(gpu, launch.groups)?,
                false => self.recorded(&device, launch.groups),
            };
            Ok(queue.submit([commands]))
        })??;
        let submitted = Instant::now();

        let staging = [&self.upload, &self.download];
        guarded(&device, || staging.iter().for_each(|staging| staging.request()))?;
        poll(&device, wgpu::PollType::Wait { submission_index: Some(submission), timeout: None })?;
        staging.iter().try_for_each(|staging| staging.receive())?;
        let wait = submitted.elapsed();

        let shader = self.fetch(queue, launch)?;
        Ok(LaunchTimes { shader, submit: submitted - start, wait })
    }

    /// The params' words, as a uniform and as immediates. At least one is empty.
    fn words(&self) -> (&[u32], &[u32]) {
        let are_immediates = self.descriptors.kernel.interface.immediates.is_some();
        if are_immediates { (&[], &self.words) } else { (&self.words, &[]) }
    }

    fn stage(&self, launch: &Launch) -> Result<()> {
        let arguments = launch.arguments.iter().filter_map(|argument| match argument {
            Argument::Input(bytes) => Some(&**bytes),
            Argument::InOut(bytes) => Some(&**bytes),
            Argument::Output(_) => None,
        });
        self.upload.write(|mut staged| {
            let mut start = 0;
            for bytes in arguments.chain([bytemuck::cast_slice(self.words().0)]) {
                let end = start + bytes.len();
                staged.slice(start..end).copy_from_slice(bytes);
                start = end.next_multiple_of(4);
                staged.slice(end..start).copy_from_slice(&[0; 3][..start - end]);
            }
        })
    }

    /// Fills the outputs, and returns the kernel's time.
    fn fetch(&self, queue: &wgpu::Queue, launch: &mut Launch) -> Result<Option<Duration>> {
        self.download.read(|mut staged| {
            for argument in &mut launch.arguments {
                if let Argument::Output(bytes) | Argument::InOut(bytes) = argument {
                    bytes.copy_from_slice(&staged[..bytes.len()]);
                    staged = &staged[bytes.len().next_multiple_of(4)..];
                }
            }
            if let Some((.., replay)) = &self.replay {
                return replay.kernel_time();
            }
            self.stopwatch.as_ref()?;
            let [start, end]: [u64; 2] = bytemuck::pod_read_unaligned(staged);
            let nanoseconds =
                end.checked_sub(start)? as f64 * f64::from(queue.get_timestamp_period());
            Some(Duration::from_nanos(nanoseconds as u64))
        })
    }

    fn replayed(&mut self, gpu: &mut Gpu, groups: [u32; 3]) -> Result<wgpu::CommandBuffer> {
        let immediates = self.words().1;
        if let Some((its_groups, its_immediates, replay)) = &self.replay
            && (*its_groups, &its_immediates[..]) == (groups, immediates)
        {
            return replay.commands();
        }
        let offsets = (0..self.descriptors.kernel.dynamic.count_ones()).map(|_| 0);
        let words = offsets.chain(immediates.iter().copied()).collect();
        let dispatch =
            Command::Dispatch(self.descriptors.clone(), words, Workgroups::Direct(groups));
        let raw = gpu.raw.as_ref().expect("only the Vulkan executor replays");
        let replay = Arc::new(raw.record_launch(&self.before, dispatch, &self.after)?);
        gpu.counters.recordings += 1;
        self.replay.insert((groups, immediates.to_vec(), replay)).2.commands()
    }

    fn recorded(&self, device: &wgpu::Device, groups: [u32; 3]) -> wgpu::CommandBuffer {
        let mut encoder = device.create_command_encoder(&Default::default());
        self.before.iter().for_each(|transfer| transfer.encode(&mut encoder));
        let timestamp_writes = self.stopwatch.as_ref().map(|it| wgpu::ComputePassTimestampWrites {
            query_set: &it.queries,
            beginning_of_pass_write_index: Some(0),
            end_of_pass_write_index: Some(1),
        });
        let mut pass = encoder
            .begin_compute_pass(&wgpu::ComputePassDescriptor { label: None, timestamp_writes });
        self.descriptors.tracked.iter().for_each(|bound| bound.set(&mut pass, self.words().1));
        pass.dispatch_workgroups(groups[0], groups[1], groups[2]);
        drop(pass);
        self.after.iter().for_each(|transfer| transfer.encode(&mut encoder));
        if let Some(Stopwatch { queries, resolved }) = &self.stopwatch {
            let download = &self.download.buffer.wgpu;
            let last = download.size() - STAMP_BYTES;
            encoder.resolve_query_set(queries, 0..2, resolved, 0);
            encoder.copy_buffer_to_buffer(resolved, 0, download, last, STAMP_BYTES);
        }
        encoder.finish()
    }
}

/// The portable executor's timestamps.
pub(super) struct Stopwatch {
    queries: wgpu::QuerySet,
    resolved: wgpu::Buffer,
}

impl Stopwatch {
    pub fn new(gpu: &Gpu) -> Result<Option<Self>> {
        if gpu.raw.is_some() || !gpu.features.contains(wgpu::Features::TIMESTAMP_QUERY) {
            return Ok(None);
        }
        let queries =
            wgpu::QuerySetDescriptor { label: None, ty: wgpu::QueryType::Timestamp, count: 2 };
        let resolved = wgpu::BufferDescriptor {
            label: None,
            size: STAMP_BYTES,
            usage: BufferUsages::QUERY_RESOLVE | BufferUsages::COPY_SRC,
            mapped_at_creation: false,
        };
        guarded(&gpu.device, || {
            let queries = gpu.device.create_query_set(&queries);
            Some(Stopwatch { queries, resolved: gpu.device.create_buffer(&resolved) })
        })
    }
}

type Mapped = Result<(), BufferAsyncError>;

/// Host memory for one direction. The GPU has it only from a launch's submission until its wait.
pub(super) struct Staging {
    pub buffer: Shared<GpuBuffer>,
    mode: MapMode,
    mapped: (Sender<Mapped>, Receiver<Mapped>),
}

impl Staging {
    /// Timestamps can follow the `bytes`, so it is never empty.
    pub fn new(gpu: &mut Gpu, bytes: u64, mode: MapMode) -> Result<Self> {
        let limit = gpu.max_resource_bytes.min(gpu.max_buffer_bytes() - STAMP_BYTES);
        if bytes > limit {
            let which = if mode == MapMode::Write { "inputs" } else { "outputs" };
            return Err(fault!(Limit, "the {which} have {bytes} bytes, and the limit is {limit}"));
        }
        Ok(Staging {
            buffer: gpu.create_mapped(bytes + STAMP_BYTES, mode)?,
            mode,
            mapped: bounded(1),
        })
    }

    fn write(&self, fill: impl FnOnce(wgpu::WriteOnly<[u8]>)) -> Result<()> {
        let GpuBuffer { raw, wgpu, .. } = &*self.buffer;
        if let Some(raw) = raw {
            // SAFETY: the last launch that used it has finished, and this is the only borrow.
            fill(unsafe { wgpu::WriteOnly::new(raw.mapped(wgpu.size())) });
            return Ok(());
        }
        fill(wgpu.get_mapped_range_mut(..).map_err(unmappable)?.slice(..));
        wgpu.unmap();
        Ok(())
    }

    fn read<T>(&self, take: impl FnOnce(&[u8]) -> T) -> Result<T> {
        let GpuBuffer { raw, wgpu, .. } = &*self.buffer;
        if let Some(raw) = raw {
            // SAFETY: the launch has finished, with a barrier for the host, and the memory is coherent.
            return Ok(take(unsafe { raw.mapped(wgpu.size()).as_ref() }));
        }
        let taken = take(&wgpu.get_mapped_range(..).map_err(unmappable)?);
        wgpu.unmap();
        Ok(taken)
    }

    /// Has wgpu map it when the launch finishes. Raw memory is always mapped.
    fn request(&self) {
        if self.buffer.raw.is_none() {
            let sender = self.mapped.0.clone();
            self.buffer.wgpu.map_async(self.mode, .., move |result| _ = sender.send(result));
        }
    }

    /// Another thread that polls the device may be the one that maps it.
    fn receive(&self) -> Result<()> {
        match self.buffer.raw {
            Some(_) => Ok(()),
            None => self.mapped.1.recv().map_err(unmappable)?.map_err(unmappable),
        }
    }
}
