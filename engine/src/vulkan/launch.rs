//! A one-shot launch's commands, recorded once, with timestamps around its kernel.

use super::record::{Recording, Scope};
use super::{Context, failed};
use crate::Result;
use crate::gpu::{Command, Transfer};
use ash::vk::{self, PipelineStageFlags as Stage};
use heddle_graph::Usage;
use std::{sync::Arc, time::Duration};

/// Only one submission at a time may run it, and nothing else may touch its buffers.
pub(crate) struct Replay {
    recording: Recording,
    stamps: Stamps,
}

struct Stamps {
    /// Null if the device has no timestamps.
    pool: vk::QueryPool,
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
        let stamps = Stamps::new(self)?;
        let kernel = Scope::of(Usage::ShaderWrite.into());
        let [source, target] =
            [Usage::CopySource, Usage::CopyTarget].map(|it| Scope::of(it.into()));
        let recording = self.record_with(parts.to_vec(), |recorder| {
            stamps.reset(recorder.buffer);
            recorder.record(&parts[0]);
            // The copies back may read what the kernel leaves alone.
            let readers = [Usage::Uniform, Usage::ShaderWrite, Usage::CopySource];
            recorder.barrier(target, Scope::of(readers.into_iter().collect()), &[]);
            stamps.write(recorder.buffer, 0);
            recorder.record(&parts[1]);
            stamps.write(recorder.buffer, 1);
            recorder.barrier(kernel, source, &[]);
            recorder.record(&parts[2]);
            recorder.barrier(target, Scope::HOST, &[]);
        })?;
        Ok(Replay { recording, stamps })
    }
}

impl Replay {
    pub fn commands(self: &Arc<Self>) -> Result<wgpu::CommandBuffer> {
        let commands =
            self.stamps.context.run_without_barriers(|primary| primary.replay(&self.recording))?;
        // wgpu keeps alive only what it can see, and it can't see raw commands.
        let in_use = self.clone();
        commands.on_submitted_work_done(move || drop(in_use));
        Ok(commands)
    }

    /// For after its commands have finished.
    pub fn kernel_time(&self) -> Option<Duration> {
        let (context, mut ticks) = (&self.stamps.context, [0u64; 2]);
        let (pool, flags) = (self.stamps.pool()?, vk::QueryResultFlags::TYPE_64);
        // SAFETY: the pool has two queries, which the finished commands reset and wrote.
        unsafe { context.device.get_query_pool_results(pool, 0, &mut ticks, flags) }.ok()?;
        let ticks = ticks[1].checked_sub(ticks[0])? as f64;
        Some(Duration::from_nanos((ticks * f64::from(context.limits.timestamp_period)) as u64))
    }
}

impl Stamps {
    fn new(context: &Arc<Context>) -> Result<Self> {
        let mut stamps = Stamps { pool: vk::QueryPool::null(), context: context.clone() };
        if context.limits.timestamp_compute_and_graphics == vk::TRUE {
            let info = vk::QueryPoolCreateInfo::default()
                .query_type(vk::QueryType::TIMESTAMP)
                .query_count(2);
            // SAFETY: every device has this type of query.
            let pool = unsafe { context.device.create_query_pool(&info, None) };
            stamps.pool = pool.map_err(failed("create a query pool"))?;
        }
        Ok(stamps)
    }

    fn pool(&self) -> Option<vk::QueryPool> {
        (self.pool != vk::QueryPool::null()).then_some(self.pool)
    }

    fn reset(&self, buffer: vk::CommandBuffer) {
        let Some(pool) = self.pool() else { return };
        // SAFETY: the buffer is being recorded, and the pool has two queries.
        unsafe { self.context.device.cmd_reset_query_pool(buffer, pool, 0, 2) };
    }

    fn write(&self, buffer: vk::CommandBuffer, index: u32) {
        let Some(pool) = self.pool() else { return };
        // SAFETY: the buffer is being recorded and has reset the query, and its queue has timestamps.
        unsafe {
            self.context.device.cmd_write_timestamp(buffer, Stage::BOTTOM_OF_PIPE, pool, index)
        };
    }
}

impl Drop for Stamps {
    fn drop(&mut self) {
        // SAFETY: an unfinished submission owns its replay. A null handle is ignored.
        unsafe { self.context.device.destroy_query_pool(self.pool, None) };
    }
}
