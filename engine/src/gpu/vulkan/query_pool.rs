//! Raw pools of queries, for timestamps and for occlusion.

use super::record::Recorder;
use super::{Context, failed};
use crate::Result;
use crate::gpu::{GpuBuffer, QUERY_BYTES};
use ash::vk::{self, QueryResultFlags};
use std::{ops::Range, sync::Arc};

/// Commands on one query run in the order submitted, so frames in flight can share it.
pub(crate) struct QueryPool {
    pub(super) handle: vk::QueryPool,
    pub(super) count: u32,
    pub(super) context: Arc<Context>,
}

impl Context {
    pub fn create_occlusion_queries(self: &Arc<Self>, count: u32) -> Result<QueryPool> {
        self.create_query_pool(vk::QueryType::OCCLUSION, count)
    }

    pub(super) fn create_query_pool(
        self: &Arc<Self>,
        ty: vk::QueryType,
        count: u32,
    ) -> Result<QueryPool> {
        let info = vk::QueryPoolCreateInfo::default().query_type(ty).query_count(count);
        // SAFETY: every device has both types of query that are asked for.
        let handle = unsafe { self.device.create_query_pool(&info, None) };
        Ok(QueryPool {
            handle: handle.map_err(failed("create a query pool"))?,
            count,
            context: self.clone(),
        })
    }
}

impl QueryPool {
    /// Only outside a render pass.
    pub(super) fn reset(&self, recorder: &Recorder) {
        // SAFETY: the buffer is being recorded, and the queries exist.
        unsafe {
            self.context.device.cmd_reset_query_pool(recorder.buffer, self.handle, 0, self.count)
        };
    }

    /// Copies the results of these queries, all of which earlier commands must write. `offset` must be a
    /// multiple of a result's size.
    pub(super) fn resolve(
        &self,
        recorder: &Recorder,
        queries: Range<u32>,
        to: &GpuBuffer,
        offset: u64,
    ) {
        let (count, flags) =
            (queries.len() as u32, QueryResultFlags::TYPE_64 | QueryResultFlags::WAIT);
        assert!(
            queries.end <= self.count && offset + u64::from(count) * QUERY_BYTES <= to.wgpu.size()
        );
        // SAFETY: the queries and their room exist, and they become available, so the wait ends.
        unsafe {
            self.context.device.cmd_copy_query_pool_results(
                recorder.buffer,
                self.handle,
                queries.start,
                count,
                to.handle(),
                offset,
                QUERY_BYTES,
                flags,
            );
        }
    }
}

impl Drop for QueryPool {
    fn drop(&mut self) {
        // SAFETY: an unfinished submission owns the commands that own this.
        unsafe { self.context.device.destroy_query_pool(self.handle, None) };
    }
}
