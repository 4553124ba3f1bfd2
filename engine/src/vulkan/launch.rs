//! A one-shot launch's commands, recorded once, with timestamps around its kernel.

use super::record::{Recording, Scope};
use super::{Context, Timestamps};
use crate::Result;
use crate::gpu::{Command, Transfer};
use ash::vk;
use heddle_graph::Usage;
use std::{sync::Arc, time::Duration};

/// Only one submission at a time may run it, and nothing else may touch its buffers.
pub(crate) struct Replay {
    recording: Recording,
    /// None if the device has no timestamps.
    stamps: Option<Timestamps>,
    context: Arc<Context>,
}

impl Context {
    /// What `after` writes is made visible to the host.
    pub fn record_launch(
        self: &Arc<Self>,
        before: &[Transfer],
        dispatch: Command,
        after: &[Transfer],
    ) -> Result<Replay> {
        let commands = |transfers: &[Transfer]| -> Arc<[Command]> {
            transfers.iter().map(|it| Command::Transfer(Box::new(it.clone()))).collect()
        };
        let parts = [commands(before), Arc::from([dispatch]), commands(after)];
        let has_timestamps = self.limits.timestamp_compute_and_graphics == vk::TRUE;
        let stamps = has_timestamps.then(|| self.create_timestamps(2)).transpose()?;
        let kernel = Scope::of(Usage::ShaderWrite.into());
        let [source, target] =
            [Usage::CopySource, Usage::CopyTarget].map(|it| Scope::of(it.into()));
        let recording = self.record_with(parts.to_vec(), |recorder| {
            stamps.iter().for_each(|stamps| stamps.reset(recorder, 2));
            recorder.record(&parts[0]);
            // The copies back may read what the kernel leaves alone.
            let readers = [Usage::Uniform, Usage::ShaderWrite, Usage::CopySource];
            recorder.barrier(target, Scope::of(readers.into_iter().collect()), &[]);
            stamps.iter().for_each(|stamps| stamps.write(recorder, 0));
            recorder.record(&parts[1]);
            stamps.iter().for_each(|stamps| stamps.write(recorder, 1));
            recorder.barrier(kernel, source, &[]);
            recorder.record(&parts[2]);
            recorder.barrier(target, Scope::HOST, &[]);
        })?;
        Ok(Replay { recording, stamps, context: self.clone() })
    }
}

impl Replay {
    pub fn commands(self: &Arc<Self>) -> Result<wgpu::CommandBuffer> {
        let commands =
            self.context.run_without_barriers(|primary| primary.replay(&self.recording))?;
        // wgpu keeps alive only what it can see, and it can't see raw commands.
        let in_use = self.clone();
        commands.on_submitted_work_done(move || drop(in_use));
        Ok(commands)
    }

    /// For after its commands have finished.
    pub fn kernel_time(&self) -> Option<Duration> {
        let [start, end] = self.stamps.as_ref()?.first_pair()?;
        let nanoseconds =
            end.checked_sub(start)? as f64 * f64::from(self.context.timestamp_period());
        Some(Duration::from_nanos(nanoseconds as u64))
    }
}
