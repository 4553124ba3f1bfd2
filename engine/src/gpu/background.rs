//! Submits a graph that frames shouldn't wait for: to a second queue if it can, and else to wgpu's.

use super::{Chunk, Command, Encoder, Gpu, Staged, device_lost, failure, poll, vulkan};
use crate::Result;
use crate::util::Shared;
use crossbeam::channel::{Receiver, TryRecvError, bounded};
use heddle_graph::Lane;
use std::sync::{Arc, atomic::Ordering::Relaxed};

/// The uses of the queues besides wgpu's.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum QueueKind {
    Background,
    Upload,
    Download,
}

/// A graph that has been submitted. Dropping it may wait for it.
pub(crate) struct Running(On);

enum On {
    SecondQueue(vulkan::Work),
    /// The channel closes when it has finished.
    Wgpu(wgpu::SubmissionIndex, Receiver<()>),
}

impl Gpu {
    pub fn has_queue(&self, kind: QueueKind) -> bool {
        self.raw.as_ref().is_some_and(|it| it.has_queue(kind))
    }
}

impl Encoder<'_> {
    /// `first` goes to wgpu's queue in any case. The runs and `last` must touch nothing that later frames do.
    pub fn submit_in_background(
        self,
        queue: &wgpu::Queue,
        [first, last]: [Vec<Command>; 2],
        staged: &mut Staged,
    ) -> Result<Running> {
        let is_raw = |run: &Shared<Chunk>| run.lane == Lane::Raw && run.host_uses.is_empty();
        let submit = |buffers| self.gpu.guarded(|| queue.submit(buffers));
        let can_leave = self.gpu.has_queue(QueueKind::Background) && self.runs.iter().all(is_raw);
        let Some(context) = self.gpu.raw.as_ref().filter(|_| can_leave) else {
            let (index, (open, closed)) = (submit(self.encode(first, last, staged)?)?, bounded(0));
            queue.on_submitted_work_done(move || drop(open));
            return Ok(Running(On::Wgpu(index, closed)));
        };
        submit(Encoder { runs: &Arc::default(), ..self }.encode(first, Vec::new(), staged)?)?;
        let owned = (self.runs.clone(), last.clone(), staged.spans());
        let work = context.run_in_background(queue, owned, &staged.downloads, |recorder| {
            self.runs
                .iter()
                .for_each(|run| run.each_list(&mut |commands| recorder.record(commands)));
            recorder.record(&[Command::full_barrier()]);
            recorder.record(&last);
        })?;
        self.gpu.totals.second_queue_submissions.fetch_add(1, Relaxed);
        Ok(Running(On::SecondQueue(work)))
    }
}

impl Running {
    /// Whether it has finished, after waiting for that if need be.
    pub fn has_finished(&self, gpu: &Gpu, waits: bool) -> Result<bool> {
        let has_finished = match &self.0 {
            On::SecondQueue(work) => work.has_finished(waits)?,
            On::Wgpu(index, _) if waits && cfg!(not(target_family = "wasm")) => {
                let submission_index = Some(index.clone());
                poll(&gpu.device, wgpu::PollType::Wait { submission_index, timeout: None })
                    .map(|()| true)?
            }
            On::Wgpu(_, closed) => {
                poll(&gpu.device, wgpu::PollType::Poll)?;
                closed.try_recv() == Err(TryRecvError::Disconnected)
            }
        };
        match has_finished && failure::is_lost(&gpu.device) {
            true => Err(device_lost("a background graph didn't finish")),
            false => Ok(has_finished),
        }
    }

    /// Whether dropping it would wait.
    pub fn holds_queue(&self) -> bool {
        matches!(&self.0, On::SecondQueue(work) if work.has_finished(false) == Ok(false))
    }
}
