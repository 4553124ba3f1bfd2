//! The same bytes up and down in plain wgpu, with no shader: a ring of mapped buffers, and two copies
//! a frame.

use super::cases::Clip;
use super::traffic::{Line, Phase, SLOTS, Stopwatch, lock};
use crate::device::Device;
use anyhow::Result;
use crossbeam::channel::{Receiver, Sender, unbounded};
use std::sync::Mutex;
use wgpu::{BufferAsyncError, BufferUsages as Usage, MapMode};

type Channel<T> = (Sender<T>, Receiver<T>);

pub struct Bare<'a> {
    device: &'a Device,
    clip: &'a Clip,
    on_device: Mutex<wgpu::Buffer>,
    idle: Channel<Slot>,
    submitted: Channel<(Slot, usize, wgpu::SubmissionIndex)>,
}

struct Slot {
    upload: wgpu::Buffer,
    download: wgpu::Buffer,
    mapped: Channel<Result<(), BufferAsyncError>>,
}

impl<'a> Bare<'a> {
    pub fn new(device: &'a Device, clip: &'a Clip) -> Self {
        let buffer = |frames: usize, usage: Usage| {
            device.wgpu.create_buffer(&wgpu::BufferDescriptor {
                label: None,
                size: (frames * clip.frames[0].len()) as u64,
                usage,
                mapped_at_creation: usage.contains(Usage::MAP_WRITE),
            })
        };
        let (inputs, idle) = (clip.case.inputs(), unbounded());
        for _ in 0..SLOTS {
            let _ = idle.0.send(Slot {
                upload: buffer(inputs, Usage::MAP_WRITE | Usage::COPY_SRC),
                download: buffer(1, Usage::MAP_READ | Usage::COPY_DST),
                mapped: unbounded(),
            });
        }
        let on_device = buffer(inputs, Usage::COPY_SRC | Usage::COPY_DST).into();
        Bare { device, clip, on_device, idle, submitted: unbounded() }
    }
}

impl Line for Bare<'_> {
    fn send(&self, frame: usize, watch: &mut Stopwatch) -> Result<()> {
        let slot = self.idle.1.recv()?;
        watch.end(Phase::Queue);
        let (mut view, len) = (slot.upload.get_mapped_range_mut(..)?, self.clip.frames[0].len());
        for input in 0..self.clip.case.inputs() {
            view.slice(input * len..(input + 1) * len)
                .copy_from_slice(self.clip.input(frame, input));
        }
        drop(view);
        watch.end(Phase::Fill);
        let on_device = lock(&self.on_device);
        watch.end(Phase::Queue);
        slot.upload.unmap();
        let mut encoder = self.device.wgpu.create_command_encoder(&Default::default());
        encoder.copy_buffer_to_buffer(&slot.upload, 0, &on_device, 0, None);
        encoder.copy_buffer_to_buffer(&on_device, 0, &slot.download, 0, len as u64);
        let submission = self.device.queue.submit([encoder.finish()]);
        for (buffer, mode) in [(&slot.upload, MapMode::Write), (&slot.download, MapMode::Read)] {
            let mapped = slot.mapped.0.clone();
            buffer.map_async(mode, .., move |outcome| _ = mapped.send(outcome));
        }
        let _ = self.submitted.0.send((slot, frame, submission));
        watch.end(Phase::Submit);
        Ok(())
    }

    fn receive(&self, result: &mut [u8], watch: &mut Stopwatch) -> Result<usize> {
        let (slot, frame, submission) = self.submitted.1.recv()?;
        let wait = wgpu::PollType::Wait { submission_index: Some(submission), timeout: None };
        self.device.wgpu.poll(wait)?;
        slot.mapped.1.iter().take(2).collect::<Result<(), _>>()?;
        watch.end(Phase::Wait);
        result.copy_from_slice(&slot.download.get_mapped_range(..)?);
        slot.download.unmap();
        let _ = self.idle.0.send(slot);
        watch.end(Phase::Read);
        Ok(frame)
    }

    fn is_right(&self, frame: usize, result: &[u8]) -> bool {
        result == self.clip.input(frame, 0)
    }
}
