//! Raw timestamp queries. wgpu's can't be used, since it resolves those it didn't see written to zero.

use super::record::Recorder;
use super::{Context, QueryPool};
use crate::Result;
use crate::gpu::{Queries, StampPage};
use ash::vk::{self, QueryResultFlags};
use std::sync::Arc;

/// A pool of timestamp queries.
pub(crate) struct Timestamps(pub(super) QueryPool);

impl Context {
    /// Only if the queue has timestamps.
    pub fn create_timestamps(self: &Arc<Self>, count: u32) -> Result<Timestamps> {
        self.create_query_pool(vk::QueryType::TIMESTAMP, count).map(Timestamps)
    }

    /// The nanoseconds in a tick, if the queue has timestamps.
    pub fn timestamp_period(&self) -> Option<f32> {
        (self.limits.timestamp_compute_and_graphics == vk::TRUE)
            .then_some(self.limits.timestamp_period)
    }
}

impl Timestamps {
    /// Notes the time at which all earlier commands have finished.
    pub(super) fn write(&self, recorder: &Recorder, index: u32) {
        assert!(index < self.0.count);
        let (device, stage) = (&self.0.context.device, vk::PipelineStageFlags::BOTTOM_OF_PIPE);
        // SAFETY: the query exists and was reset earlier in the frame, and the queue has timestamps.
        unsafe { device.cmd_write_timestamp(recorder.buffer, stage, self.0.handle, index) };
    }

    /// The first two, if a submission that wrote them has finished.
    pub fn first_pair(&self) -> Option<[u64; 2]> {
        assert!(self.0.count >= 2);
        let (device, mut ticks) = (&self.0.context.device, [0; 2]);
        // SAFETY: the queries exist, and there is room for both. Without `WAIT` it never blocks.
        unsafe {
            device.get_query_pool_results(self.0.handle, 0, &mut ticks, QueryResultFlags::TYPE_64)
        }
        .ok()?;
        Some(ticks)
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
