//! Submits a frame's long loops a run at a time, and stops once the GPU has said that a loop has ended.

use super::{Chunk, Command, Encoder, Gpu, Slice, Staged, device_lost, poll};
use crate::Result;
use crate::util::Shared;
use std::collections::VecDeque;
use std::sync::{Arc, atomic::Ordering::Relaxed};

/// How many runs may be unfinished. With two, the GPU never waits for the host.
const RUNS_IN_FLIGHT: usize = 2;

/// What lets a run be left out. All of its commands are in one loop.
#[derive(Clone)]
pub(crate) struct Exit {
    /// Which of the frame's loops that is.
    pub index: u32,
    /// The earliest round that this run or a later one has a command of.
    pub round: u32,
    /// Where the loop's state can be read after the run: whether it goes on, and how many rounds it has begun.
    pub gate: Option<Slice>,
}

/// A loop's state on its way to the host.
struct Look {
    index: u32,
    buffer: wgpu::Buffer,
    submission: wgpu::SubmissionIndex,
    is_mapped: crossbeam::channel::Receiver<bool>,
}

impl Encoder<'_> {
    /// Like [`encode`](Self::encode), but it submits all up to the end of the last loop itself, and waits as it goes.
    pub fn encode_after_loops(
        self,
        queue: &wgpu::Queue,
        first: Vec<Command>,
        last: Vec<Command>,
        staged: &mut Staged,
    ) -> Result<Vec<wgpu::CommandBuffer>> {
        if self.runs.iter().all(|run| run.exit.is_none()) {
            return self.encode(first, last, staged);
        }
        let mut has_begun = false;
        self.submit_loops(queue, [first, last], staged, &mut has_begun).map_err(|error| {
            match has_begun {
                true => error.noting("the frame had begun, so some of its passes have run"),
                false => error,
            }
        })
    }

    fn submit_loops(
        self,
        queue: &wgpu::Queue,
        [mut first, last]: [Vec<Command>; 2],
        staged: &mut Staged,
        has_begun: &mut bool,
    ) -> Result<Vec<wgpu::CommandBuffer>> {
        puffin::profile_function!();
        let (mut due, mut looks, mut spare) =
            (Vec::<Shared<Chunk>>::new(), VecDeque::<Look>::new(), None);
        // For each loop that has ended, how many rounds it ran.
        let mut ended = rustc_hash::FxHashMap::<u32, u32>::default();
        for run in self.runs.iter() {
            let Some(exit) = &run.exit else {
                due.push(run.clone());
                continue;
            };
            if let Some(look) = (looks.len() >= RUNS_IN_FLIGHT && !ended.contains_key(&exit.index))
                .then(|| looks.pop_front())
                .flatten()
            {
                let [goes_on, rounds] = look.wait(self.gpu)?;
                ended.extend((goes_on == 0).then_some((look.index, rounds)));
                spare = Some(look.buffer);
            }
            let rounds = ended.get(&exit.index);
            if rounds.is_some_and(|&rounds| exit.round >= rounds) {
                self.gpu.totals.runs_left_out.fetch_add(1, Relaxed);
                continue;
            }
            due.push(run.clone());
            if let Some(gate) = exit.gate.as_ref().filter(|_| rounds.is_none()) {
                let runs = &Arc::from(std::mem::take(&mut due));
                let buffers = Encoder { runs, ..self }.encode(
                    std::mem::take(&mut first),
                    Vec::new(),
                    staged,
                )?;
                looks.push_back(Look::submit(
                    self.gpu,
                    queue,
                    buffers,
                    (exit.index, gate),
                    spare.take(),
                )?);
                *has_begun = true;
            }
        }
        Encoder { runs: &due.into(), ..self }.encode(first, last, staged)
    }
}

impl Look {
    const BYTES: u64 = 8;

    /// Submits command buffers, and a copy of the gate after them.
    fn submit(
        gpu: &Gpu,
        queue: &wgpu::Queue,
        buffers: Vec<wgpu::CommandBuffer>,
        (index, gate): (u32, &Slice),
        spare: Option<wgpu::Buffer>,
    ) -> Result<Look> {
        let usage = wgpu::BufferUsages::MAP_READ | wgpu::BufferUsages::COPY_DST;
        let descriptor = wgpu::BufferDescriptor {
            label: None,
            size: Look::BYTES,
            usage,
            mapped_at_creation: false,
        };
        let buffer =
            spare.map_or_else(|| gpu.guarded(|| gpu.device.create_buffer(&descriptor)), Ok)?;
        let (send, is_mapped) = crossbeam::channel::bounded(1);
        let submission = gpu.guarded(|| {
            let mut encoder = gpu.device.create_command_encoder(&Default::default());
            encoder.copy_buffer_to_buffer(&gate.buffer.wgpu, gate.offset, &buffer, 0, Look::BYTES);
            encoder.map_buffer_on_submit(&buffer, wgpu::MapMode::Read, .., move |it| {
                _ = send.send(it.is_ok())
            });
            queue.submit(buffers.into_iter().chain([encoder.finish()]))
        })?;
        Ok(Look { index, buffer, submission, is_mapped })
    }

    fn wait(&self, gpu: &Gpu) -> Result<[u32; 2]> {
        puffin::profile_function!();
        poll(
            &gpu.device,
            wgpu::PollType::Wait { submission_index: Some(self.submission.clone()), timeout: None },
        )?;
        let bytes = self
            .is_mapped
            .recv()
            .ok()
            .filter(|&it| it)
            .and_then(|_| self.buffer.get_mapped_range(..).ok());
        let words = bytes
            .map(|it| bytemuck::pod_read_unaligned(&it))
            .ok_or_else(|| device_lost("a loop's state couldn't be read"))?;
        self.buffer.unmap();
        Ok(words)
    }
}
