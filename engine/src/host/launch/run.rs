//! Runs a prepared launch: one run of commands, one submission and one wait.

use super::request::{Argument, Launch};
use super::{LaunchTimes, prepared::Prepared};
use crate::Result;
use crate::gpu::*;
use crate::util::{Shared, ThreadPool};
use heddle_graph::{Barrier, Usage};
use std::sync::Arc;
use std::time::{Duration, Instant};

/// What comes back after the outputs: two timestamps, unless the host can read those in place.
pub(super) const TRAILER_BYTES: u64 = 2 * STAMP_BYTES;

impl Prepared {
    pub fn run(
        &mut self,
        gpu: &std::sync::Arc<Gpu>,
        queue: &wgpu::Queue,
        workers: &ThreadPool,
        launch: &mut Launch,
    ) -> Result<LaunchTimes> {
        if let Some(map) = &self.params {
            map.write((&launch.params).into(), bytemuck::cast_slice_mut(&mut self.words))?;
        }
        self.stage(launch)?;

        let start = Instant::now();
        let encoder = Encoder { gpu, workers, replay: true, runs: &self.runs(gpu, launch.groups) };
        let commands = encoder.encode(Vec::new(), Vec::new(), &mut Staged::default())?;
        let submission = gpu.guarded(|| queue.submit(commands))?;
        let submitted = Instant::now();

        // Another thread that polls the device may be the one that calls back.
        let (signal, signals) = crossbeam::channel::bounded(2);
        gpu.guarded(|| {
            for (buffer, signal) in
                [(&mut self.upload, signal.clone()), (&mut self.download, signal)]
            {
                buffer.when_returned((gpu, queue), 0, move |outcome| _ = signal.send(outcome));
            }
        })?;
        poll(
            &gpu.device,
            wgpu::PollType::Wait { submission_index: Some(submission), timeout: None },
        )?;
        signals.iter().collect::<Result<()>>()?;
        let wait = submitted.elapsed();

        let shader = self.fetch(launch)?;
        Ok(LaunchTimes { shader, submit: submitted - start, wait })
    }

    /// The params' words, as a uniform and as immediates. At least one is empty.
    fn words(&self) -> (&[u32], &[u32]) {
        let are_immediates = self.descriptors.pipeline.interface.immediates.is_some();
        if are_immediates { (&[], &self.words) } else { (&self.words, &[]) }
    }

    fn stage(&mut self, launch: &Launch) -> Result<()> {
        let arguments = launch.arguments.iter().filter_map(|argument| match argument {
            Argument::Input(bytes) => Some(&**bytes),
            Argument::InOut(bytes) => Some(&**bytes),
            Argument::Output(_) => None,
        });
        let uniform = &self.words[..self.words().0.len()];
        // SAFETY: only this launch's commands touch it, and their last submission has finished.
        unsafe { self.upload.open_in_any_lane(self.upload.size())? };
        let (mut staged, mut start) = (self.upload.bytes_mut(), 0);
        for bytes in arguments.chain([bytemuck::cast_slice(uniform)]) {
            let end = start + bytes.len();
            staged.slice(start..end).copy_from_slice(bytes);
            start = end.next_multiple_of(4);
            staged.slice(end..start).fill(0);
        }
        self.upload.close();
        Ok(())
    }

    /// Fills the outputs, and returns the kernel's time.
    fn fetch(&mut self, launch: &mut Launch) -> Result<Option<Duration>> {
        // SAFETY: only this launch's commands touch it. They have finished, and end with `ToHost`.
        unsafe { self.download.open_in_any_lane(self.download.size())? };
        let mut staged = self.download.bytes();
        for argument in &mut launch.arguments {
            if let Argument::Output(bytes) | Argument::InOut(bytes) = argument {
                bytes.copy_from_slice(&staged[..bytes.len()]);
                staged = &staged[bytes.len().next_multiple_of(4)..];
            }
        }
        let ticks = bytemuck::pod_read_unaligned(&staged[..2 * STAMP_BYTES as usize]);
        self.download.close();
        Ok(self.clock.as_ref().and_then(|(page, period)| {
            time_between(if page.needs_resolving() { ticks } else { page.first_pair()? }, *period)
        }))
    }

    /// The commands for these workgroups and the present immediates.
    fn runs(&mut self, gpu: &Gpu, groups: [u32; 3]) -> Arc<[Shared<Chunk>]> {
        let offsets = (0..self.descriptors.pipeline.dynamic.count_ones()).map(|_| 0);
        let words = offsets.chain(self.words().1.iter().copied()).collect();
        let dispatch =
            Command::Dispatch(self.descriptors.clone(), words, Workgroups::Direct(groups));
        if let Some((_, runs)) = self.runs.as_ref().filter(|(known, _)| *known == dispatch) {
            return runs.clone();
        }
        let chunk =
            ChunkCache::default().chunk(gpu, gpu.caps.lane, self.commands(dispatch.clone()), None);
        self.runs.insert((dispatch, Arc::new([chunk]))).1.clone()
    }

    fn commands(&self, dispatch: Command) -> Arc<[Command]> {
        let barrier = |before: &[Usage], after: &[Usage]| {
            let [before, after] = [before, after].map(|it| it.iter().copied().collect());
            Command::Barrier(Barrier { before, after })
        };
        let transfer = |it: &Transfer| Command::Transfer(Box::new(it.clone()));
        let page = self.clock.as_ref().map(|(page, _)| page);
        let trailer = self.download.size() - TRAILER_BYTES;

        let mut commands: Vec<_> = self.before.iter().map(transfer).collect();
        // The copies back may read what the kernel leaves alone.
        let readers = [Usage::Uniform, Usage::ShaderWrite, Usage::CopySource];
        commands.push(barrier(&[Usage::CopyTarget], &readers));
        commands.extend(page.map(|page| Command::Stamp(page.clone(), 0)));
        commands.push(dispatch);
        commands.extend(page.map(|page| Command::Stamp(page.clone(), 1)));
        let page = page.filter(|page| page.needs_resolving());
        commands.extend(page.map(|page| Command::Resolve(page.clone(), 2)));
        commands.push(barrier(&[Usage::ShaderWrite, Usage::CopyTarget], &[Usage::CopySource]));
        commands.extend(self.after.iter().map(transfer));
        commands.extend(page.map(|page| {
            let from = Place::Buffer(Slice::new(&page.ticks, 0, 2 * STAMP_BYTES));
            let to = Place::Buffer(self.download.slice(trailer, 2 * STAMP_BYTES));
            transfer(&Transfer::Copy { from, to, pitch: Pitch::Tight })
        }));
        commands.push(Command::ToHost(Box::default()));
        commands.into()
    }
}
