//! Timestamp queries, in either lane's form.

use super::{Gpu, GpuBuffer, Shared, guarded};
use crate::{Result, vulkan};
use heddle_graph::Lane;
use wgpu::{BufferUsages, Features};

pub(crate) const STAMPS_PER_PAGE: u32 = wgpu::QUERY_SET_MAX_QUERIES;
pub(crate) const STAMP_BYTES: u64 = wgpu::QUERY_SIZE as u64;

/// Every frame writes the same pages, and copies them out before the next starts.
pub(crate) struct StampPage {
    pub queries: Queries,
    /// Where they are resolved to.
    pub ticks: Shared<GpuBuffer>,
}

pub(crate) enum Queries {
    Raw(vulkan::Timestamps),
    /// With whether an encoder can write one, outside any pass.
    Tracked(wgpu::QuerySet, bool),
}

impl Gpu {
    /// Only for a device with `TIMESTAMP_QUERY`.
    pub fn create_stamp_page(&mut self, lane: Lane) -> Result<StampPage> {
        let (label, size) = ("timestamps", u64::from(STAMPS_PER_PAGE) * STAMP_BYTES);
        if let Some(raw) = self.raw.as_ref().filter(|_| lane == Lane::Raw) {
            let queries = Queries::Raw(raw.create_timestamps(STAMPS_PER_PAGE)?);
            return Ok(StampPage { queries, ticks: self.create_buffer(size, label)? });
        }
        let in_encoders = self.features.contains(Features::TIMESTAMP_QUERY_INSIDE_ENCODERS);
        guarded(&self.device, || {
            let set = self.device.create_query_set(&wgpu::QuerySetDescriptor {
                label: Some(label),
                ty: wgpu::QueryType::Timestamp,
                count: STAMPS_PER_PAGE,
            });
            let ticks = self.device.create_buffer(&wgpu::BufferDescriptor {
                label: Some(label),
                size,
                usage: BufferUsages::QUERY_RESOLVE | BufferUsages::COPY_SRC,
                mapped_at_creation: false,
            });
            let ticks = Shared::new(GpuBuffer::imported(&ticks));
            StampPage { queries: Queries::Tracked(set, in_encoders), ticks }
        })
    }
}
