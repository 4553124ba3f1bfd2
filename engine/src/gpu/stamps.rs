//! Timestamp queries, in either lane's form.

use super::{Gpu, GpuBuffer, vulkan};
use crate::Result;
use crate::util::Shared;
use heddle_graph::Lane;
use wgpu::{BufferUsages, Features};

pub(crate) const STAMPS_PER_PAGE: u32 = wgpu::QUERY_SET_MAX_QUERIES;
pub(crate) const STAMP_BYTES: u64 = wgpu::QUERY_SIZE as u64;

/// Every frame writes the same pages, and copies them out before the next starts.
pub(crate) struct StampPage {
    pub(super) queries: Queries,
    /// Where they are resolved to.
    pub ticks: Shared<GpuBuffer>,
}

pub(super) enum Queries {
    Raw(vulkan::Timestamps),
    /// With whether an encoder can write one, outside any pass.
    Tracked(wgpu::QuerySet, bool),
}

impl StampPage {
    /// Whether the host can only get its ticks by having them resolved and copied.
    pub fn needs_resolving(&self) -> bool {
        matches!(self.queries, Queries::Tracked(..))
    }

    /// The first two ticks of a page that doesn't, once the submission that wrote them has finished.
    pub fn first_pair(&self) -> Option<[u64; 2]> {
        if let Queries::Raw(timestamps) = &self.queries { timestamps.first_pair() } else { None }
    }
}

impl Gpu {
    /// The nanoseconds in a tick of a lane's clock, if it has one.
    pub fn timestamp_period(&self, lane: Lane, queue: &wgpu::Queue) -> Option<f32> {
        match lane {
            Lane::Raw => self.raw.as_ref()?.timestamp_period(),
            Lane::Tracked => (self.caps.features.contains(Features::TIMESTAMP_QUERY))
                .then(|| queue.get_timestamp_period()),
        }
    }

    /// A page of this many timestamps, for a lane that has a clock.
    pub fn create_stamp_page(&self, lane: Lane, count: u32) -> Result<StampPage> {
        let (label, size) = ("timestamps", u64::from(count) * STAMP_BYTES);
        if let Some(raw) = self.raw.as_ref().filter(|_| lane == Lane::Raw) {
            let queries = Queries::Raw(raw.create_timestamps(count)?);
            return Ok(StampPage { queries, ticks: self.create_buffer(size, label)? });
        }
        let in_encoders = self.caps.features.contains(Features::TIMESTAMP_QUERY_INSIDE_ENCODERS);
        self.guarded(|| {
            let set = self.device.create_query_set(&wgpu::QuerySetDescriptor {
                label: Some(label),
                ty: wgpu::QueryType::Timestamp,
                count,
            });
            let ticks = self.device.create_buffer(&wgpu::BufferDescriptor {
                label: Some(label),
                size,
                usage: BufferUsages::QUERY_RESOLVE | BufferUsages::COPY_SRC,
                mapped_at_creation: false,
            });
            let ticks = Shared::new(self.import_buffer(&ticks, None));
            StampPage { queries: Queries::Tracked(set, in_encoders), ticks }
        })
    }
}

/// The time between two ticks. One that the driver didn't take is all zeros or all ones, and a clock may
/// wrap or be reset.
pub(crate) fn time_between([start, end]: [u64; 2], period: f32) -> Option<std::time::Duration> {
    let ticks = end.checked_sub(start).filter(|_| start != 0 && end != u64::MAX)?;
    Some(std::time::Duration::from_nanos((ticks as f64 * f64::from(period)) as u64))
}
