//! Fetches a timed frame's timestamps, and turns them into times.

use super::{Instance, Renderer};
use crate::gpu::{
    Command, Destination, Layout, Place, STAMP_BYTES, STAMPS_PER_PAGE, Slice, Staged,
};
use crate::report::{Stamps, Timetable};
use crate::util::lock;
use crate::{GpuTimes, GpuTiming, Result};
use bevy_ecs::entity::Entity;
use heddle_graph::Lane;
use std::sync::{Arc, Mutex};
use std::time::Duration;

/// Where a graph's newest times are left, by whichever thread polls the device.
pub(super) type Newest = Arc<Mutex<Option<GpuTimes>>>;

/// One frame's pages, as they arrive.
struct Arrivals {
    frame: u64,
    graph: String,
    table: Arc<Timetable>,
    /// By lane: the nanoseconds in a tick, and each page's ticks.
    periods: [Option<f32>; 2],
    ticks: [Vec<Option<Vec<u64>>>; 2],
    newest: Newest,
}

impl Renderer {
    /// Starts or stops timing frames on the GPU. The device needs the feature `TIMESTAMP_QUERY`.
    ///
    /// Read the times with [`gpu_times`](Self::gpu_times). They also appear in a frame's
    /// [outline](crate::Frame::outline), if the timed frame ran the same passes. Changing the
    /// setting discards the times so far, and makes each graph record its commands again.
    ///
    /// If puffin's scopes are on, each finished frame also appears on a puffin thread named *GPU*.
    /// It appears in the puffin frame during which its times arrived, and is drawn as if it had
    /// just ended.
    pub fn set_gpu_timing(&mut self, timing: GpuTiming) {
        if std::mem::replace(&mut self.options.gpu_timing, timing) != timing {
            self.times.clear();
            self.caches.stamp_pages = Default::default();
        }
    }

    /// The times of the graph's latest finished frame. Times arrive when the device is polled, as
    /// [events](Self::events) do. The result is `None` if timing is off, the device has no
    /// timestamps, or no times have arrived yet.
    pub fn gpu_times(&self, graph: Entity) -> Option<GpuTimes> {
        lock(self.times.get(&graph)?).clone()
    }

    /// Adds the commands that fetch the graph's timestamps, if it has any, to the frame's `last`.
    pub(super) fn stage_times(
        &mut self,
        instance @ Instance { graph, .. }: Instance,
        staged: &mut Staged,
        last: &mut Vec<Command>,
    ) -> Result<()> {
        let Some(timed) = self.instances.get(&instance).and_then(|it| it.program.timed.as_ref())
        else {
            return Ok(());
        };
        puffin::profile_function!();
        if timed.table.waves.is_empty() {
            // Nothing will arrive to replace the times of the passes that used to run.
            self.times.remove(&graph);
            return Ok(());
        }
        let (gpu, lanes) = (&self.gpu, [Lane::Raw, Lane::Tracked]);
        let arrivals = Arrivals {
            frame: self.frames,
            graph: self.scene.title(graph),
            table: timed.table.clone(),
            periods: lanes.map(|lane| gpu.timestamp_period(lane, &self.queue)),
            ticks: lanes.map(|lane| vec![None; timed.pages(lane).count()]),
            newest: self.times.entry(graph).or_default().clone(),
        };
        let arrivals = Arc::new(Mutex::new(arrivals));
        last.extend(timed.resolves(Lane::Tracked));
        for lane in lanes {
            for (index, (page, count)) in timed.pages(lane).enumerate() {
                let arrivals = arrivals.clone();
                let to: Destination = Box::new(move |data| {
                    if let Ok(ticks) = data.and_then(|data| data.elements()) {
                        lock(&arrivals).take_in(lane, index, ticks);
                    }
                });
                let bytes = u64::from(count) * STAMP_BYTES;
                let source = Place::Buffer(Slice::new(&page.ticks, 0, bytes));
                let download = self.store.stage_download(staged, Layout::of(&source), to)?;
                last.push(Command::Download(Box::new(source), download));
            }
        }
        Ok(())
    }
}

impl Arrivals {
    fn take_in(&mut self, lane: Lane, page: usize, ticks: Vec<u64>) {
        self.ticks[lane as usize][page] = Some(ticks);
        if self.ticks.iter().flatten().all(Option::is_some) {
            self.publish();
        }
    }

    fn publish(&self) {
        let times = GpuTimes::new(self.frame, self.table.clone(), |stamps| self.between(stamps));
        crate::inspect::report_times(&self.graph, &times);
        let mut newest = lock(&self.newest);
        if newest.as_ref().is_none_or(|newest| newest.frame() <= self.frame) {
            *newest = Some(times);
        }
    }

    fn between(&self, Stamps { lane, start, end }: Stamps) -> Option<Duration> {
        let tick = |stamp: u32| {
            let page = self.ticks[lane as usize][(stamp / STAMPS_PER_PAGE) as usize].as_ref()?;
            Some(page[(stamp % STAMPS_PER_PAGE) as usize])
        };
        crate::gpu::time_between([tick(start)?, tick(end)?], self.periods[lane as usize]?)
    }
}
