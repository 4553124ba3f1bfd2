//! Raw timestamp queries. wgpu's can't be used, since it resolves those it didn't see written to zero.

use super::record::Recorder;
use super::{Context, failed};
use crate::Result;
use crate::gpu::{GpuBuffer, Queries, STAMP_BYTES, StampPage};
use ash::vk::{self, QueryResultFlags};
use std::sync::Arc;

/// Commands on one query run in the order submitted, so frames in flight can share it.
pub(crate) struct Timestamps {
    pool: vk::QueryPool,
    count: u32,
    context: Arc<Context>,
}

impl Context {
    /// Only if the queue has timestamps.
    pub fn create_timestamps(self: &Arc<Self>, count: u32) -> Result<Timestamps> {
        let info = vk::QueryPoolCreateInfo::default()
            .query_type(vk::QueryType::TIMESTAMP)
            .query_count(count);
        // SAFETY: every device has this type of query.
        let pool = unsafe { self.device.create_query_pool(&info, None) };
        Ok(Timestamps {
            pool: pool.map_err(failed("create a query pool"))?,
            count,
            context: self.clone(),
        })
    }

    /// The nanoseconds in a tick, if the queue has timestamps.
    pub fn timestamp_period(&self) -> Option<f32> {
        (self.limits.timestamp_compute_and_graphics == vk::TRUE)
            .then_some(self.limits.timestamp_period)
    }
}

impl Timestamps {
    /// Readies all of them to be written once each.
    pub(super) fn reset(&self, recorder: &Recorder) {
        // SAFETY: the buffer is being recorded, and the queries exist.
        unsafe {
            self.context.device.cmd_reset_query_pool(recorder.buffer, self.pool, 0, self.count)
        };
    }

    /// Notes the time at which all earlier commands have finished.
    pub(super) fn write(&self, recorder: &Recorder, index: u32) {
        assert!(index < self.count);
        let (device, stage) = (&self.context.device, vk::PipelineStageFlags::BOTTOM_OF_PIPE);
        // SAFETY: the query exists and was reset earlier in the frame, and the queue has timestamps.
        unsafe { device.cmd_write_timestamp(recorder.buffer, stage, self.pool, index) };
    }

    /// The first two, if a submission that wrote them has finished.
    pub fn first_pair(&self) -> Option<[u64; 2]> {
        assert!(self.count >= 2);
        let (device, mut ticks) = (&self.context.device, [0; 2]);
        // SAFETY: the queries exist, and there is room for both. Without `WAIT` it never blocks.
        unsafe {
            device.get_query_pool_results(self.pool, 0, &mut ticks, QueryResultFlags::TYPE_64)
        }
        .ok()?;
        Some(ticks)
    }

    /// Copies the first `count`, all of which earlier commands must write.
    pub(super) fn resolve(&self, recorder: &Recorder, count: u32, to: &GpuBuffer) {
        assert!(count <= self.count && u64::from(count) * STAMP_BYTES <= to.wgpu.size());
        let flags = QueryResultFlags::TYPE_64 | QueryResultFlags::WAIT;
        // SAFETY: the queries and their room exist, and they become available, so the wait ends.
        unsafe {
            self.context.device.cmd_copy_query_pool_results(
                recorder.buffer,
                self.pool,
                0,
                count,
                to.handle(),
                0,
                STAMP_BYTES,
                flags,
            );
        }
    }
}

impl Drop for Timestamps {
    fn drop(&mut self) {
        // SAFETY: an unfinished submission owns the commands that own this.
        unsafe { self.context.device.destroy_query_pool(self.pool, None) };
    }
}

impl StampPage {
    pub(super) fn raw(&self) -> &Timestamps {
        match &self.queries {
            Queries::Raw(timestamps) => timestamps,
            Queries::Tracked(..) => unreachable!("each lane has its own pages"),
        }
    }
}
