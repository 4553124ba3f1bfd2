//! The queues that [`open`](super::open) adds to wgpu's one, and work on them.
//!
//! wgpu knows nothing of them. So their work touches only raw objects, and owns those until it has finished.
//! A timeline semaphore orders it with wgpu's queue, or else the host does, by waiting for one before it submits the other.

use super::record::{CommandPool, Recorder};
use super::{Context, Vulkan, failed, lock};
use crate::Result;
use crate::gpu::{QueueKind, Slice, device_lost, failure::guarded};
use ash::vk;
use std::any::Any;
use std::ffi::CStr;
use std::sync::{Arc, Mutex};

/// The name of an extension that `open` enables along with the queues. Vulkan can't say which queues a device has, but
/// wgpu keeps this very string, whose address no other has.
static MARK: [u8; 26] = *b"VK_KHR_timeline_semaphore\0";

/// Renderers on one device share its queues, and a queue takes one submission at a time.
static SUBMITTING: Mutex<()> = Mutex::new(());

/// The family and the index of a queue of each [`QueueKind`], where a device has one to spare.
pub(super) type Layout = [Option<(u32, u32)>; 3];

/// One renderer's use of a queue.
pub(super) struct Queue {
    handle: vk::Queue,
    family: u32,
    /// It counts the submissions that have finished.
    finished: Timeline,
    idle_pools: Mutex<Vec<CommandPool>>,
}

pub(super) struct Timeline {
    handle: vk::Semaphore,
    /// The last value that a submission was told to give it.
    promised: Mutex<u64>,
}

/// A submission to one of the queues. Dropping it waits for it.
pub(crate) struct Work {
    kind: QueueKind,
    value: u64,
    pool: CommandPool,
    _owned: Box<dyn Any + Send + Sync>,
    context: Arc<Context>,
}

/// Work that wgpu's next submission waits for.
pub(crate) struct Awaited {
    work: Option<Work>,
    queue: wgpu::Queue,
    /// Whether wgpu has been given a submission since.
    is_followed: bool,
}

pub(super) fn mark() -> &'static CStr {
    CStr::from_bytes_with_nul(&MARK).expect("it ends in a zero")
}

/// Background graphs may draw, so their queue is of wgpu's family. Transfers take one that only copies.
pub(super) fn layout(instance: &ash::Instance, physical: vk::PhysicalDevice) -> Layout {
    // SAFETY: the physical device belongs to this instance.
    let families = unsafe { instance.get_physical_device_queue_family_properties(physical) };
    let work = vk::QueueFlags::GRAPHICS | vk::QueueFlags::COMPUTE | vk::QueueFlags::TRANSFER;
    let copying =
        (0..).zip(&families).find(|(_, it)| it.queue_flags & work == vk::QueueFlags::TRANSFER);
    let [upload, download] =
        [0, 1].map(|index| copying.map(|(family, it)| (family, index.min(it.queue_count - 1))));
    [(families[0].queue_count > 1).then_some((0, 1)), upload, download]
}

/// Those that a device was opened with. One whose semaphore can't be made goes unused.
pub(super) fn queues(hal: &wgpu::hal::vulkan::Device) -> ([Option<Queue>; 3], Option<Timeline>) {
    if !hal.enabled_device_extensions().iter().any(|it| it.as_ptr() == mark().as_ptr()) {
        return Default::default();
    }
    let device = hal.raw_device();
    let queue = |(family, index)| {
        // SAFETY: `open` asked for this layout, as its mark shows.
        let handle = unsafe { device.get_device_queue(family, index) };
        Some(Queue {
            handle,
            family,
            finished: Timeline::new(device)?,
            idle_pools: Mutex::default(),
        })
    };
    let queues = layout(hal.shared_instance().raw_instance(), hal.raw_physical_device())
        .map(|it| queue(it?));
    let main = queues[QueueKind::Background as usize].as_ref().and_then(|_| Timeline::new(device));
    (queues, main)
}

impl Timeline {
    fn new(device: &ash::Device) -> Option<Self> {
        let mut kind =
            vk::SemaphoreTypeCreateInfo::default().semaphore_type(vk::SemaphoreType::TIMELINE);
        // SAFETY: `open` adds queues only to Vulkan 1.2, where wgpu enables timeline semaphores.
        let handle = unsafe {
            device.create_semaphore(&vk::SemaphoreCreateInfo::default().push_next(&mut kind), None)
        };
        Some(Timeline { handle: handle.ok()?, promised: Mutex::new(0) })
    }
}

impl Context {
    pub fn has_queue(&self, kind: QueueKind) -> bool {
        self.queues[kind as usize].is_some()
            && (kind != QueueKind::Background || self.main_timeline.is_some())
    }

    /// The families that share a buffer which transfers go through.
    pub(super) fn relay_families(&self) -> [u32; 2] {
        [self.queue_family, self.queue(QueueKind::Upload).family]
    }

    fn queue(&self, kind: QueueKind) -> &Queue {
        self.queues[kind as usize].as_ref().expect("the caller has asked for it")
    }

    /// Copies between a relay's two buffers, which no unfinished work may touch.
    pub fn relay(self: &Arc<Self>, kind: QueueKind, from: Slice, to: Slice) -> Result<Work> {
        use crate::gpu::TransferEncoder;
        self.submit(kind, None, (from.clone(), to.clone()), &[], |recorder| {
            recorder.copy_buffer(&from, &to);
            recorder.barrier(super::barrier::Scope::EVERYTHING, super::barrier::Scope::HOST, &[]);
        })
    }

    /// Runs raw commands once all that wgpu has been given has finished. `owned` must own what they touch.
    pub(in crate::gpu) fn run_in_background(
        self: &Arc<Self>,
        main: &wgpu::Queue,
        owned: impl Any + Send + Sync,
        downloads: &[Slice],
        work: impl FnOnce(&mut Recorder),
    ) -> Result<Work> {
        let timeline = self.main_timeline.as_ref().expect("the caller has asked for the queue");
        let mut promised = lock(&timeline.promised);
        // SAFETY: wgpu signals the semaphore with its next submission, whichever thread makes that, and the
        // callback keeps it until then. If none takes it, it is withdrawn.
        let hal =
            || unsafe { main.as_hal::<Vulkan>() }.ok_or_else(|| device_lost("it has no queue"));
        hal()?.add_signal_semaphore(timeline.handle, Some(*promised + 1));
        let (submitted, context) = (guarded(&self.wgpu, || main.submit([])), self.clone());
        main.on_submitted_work_done(move || drop(context));
        if hal()?.remove_signal_semaphore(timeline.handle) {
            return Err(submitted.err().unwrap_or_else(|| device_lost("it took no submission")));
        }
        *promised += 1;
        submitted?;
        self.submit(
            QueueKind::Background,
            Some((timeline.handle, *promised)),
            owned,
            downloads,
            |recorder| {
                recorder.full_barrier([]);
                work(recorder);
                recorder.full_barrier([]);
            },
        )
    }

    fn submit(
        self: &Arc<Self>,
        kind: QueueKind,
        after: Option<(vk::Semaphore, u64)>,
        owned: impl Any + Send + Sync,
        downloads: &[Slice],
        record: impl FnOnce(&mut Recorder),
    ) -> Result<Work> {
        puffin::profile_function!();
        let (queue, device, failure) =
            (self.queue(kind), &self.device, failed("submit to a second queue"));
        let idle = lock(&queue.idle_pools).pop();
        let pool = idle
            .map_or_else(|| self.create_pool(queue.family, vk::CommandBufferLevel::PRIMARY), Ok)?;
        // Until it has a value, dropping it waits for nothing.
        let mut work =
            Work { kind, value: 0, pool, _owned: Box::new(owned), context: self.clone() };
        let begin = vk::CommandBufferBeginInfo::default()
            .flags(vk::CommandBufferUsageFlags::ONE_TIME_SUBMIT);
        // SAFETY: this thread alone has the pool, and its last commands have finished.
        unsafe {
            device.reset_command_pool(pool.handle, Default::default()).map_err(&failure)?;
            device.begin_command_buffer(pool.buffer, &begin).map_err(&failure)?;
            record(&mut Recorder::new(self, pool.buffer, downloads));
            device.end_command_buffer(pool.buffer).map_err(&failure)?;
        }
        let (mut promised, (waits, wait_values)) = (lock(&queue.finished.promised), after.unzip());
        let (stage, value) = (after.map(|_| vk::PipelineStageFlags::ALL_COMMANDS), [*promised + 1]);
        let mut values = vk::TimelineSemaphoreSubmitInfo::default()
            .wait_semaphore_values(wait_values.as_slice())
            .signal_semaphore_values(&value);
        let info = vk::SubmitInfo::default()
            .wait_semaphores(waits.as_slice())
            .wait_dst_stage_mask(stage.as_slice())
            .command_buffers(std::slice::from_ref(&pool.buffer))
            .signal_semaphores(std::slice::from_ref(&queue.finished.handle))
            .push_next(&mut values);
        let _turn = lock(&SUBMITTING);
        // SAFETY: no other thread has the queue. What it waits for has been submitted, its value is greater than
        // any before, and the work owns what its commands touch.
        unsafe { device.queue_submit(queue.handle, &[info], vk::Fence::null()) }
            .map_err(&failure)?;
        (*promised, work.value) = (value[0], value[0]);
        Ok(work)
    }

    /// # Safety
    /// No work on the queues is left, and wgpu has finished with their semaphores.
    pub(super) unsafe fn destroy_queues(&mut self) {
        let queues = self.queues.iter().flatten();
        // SAFETY: the caller vouches for them.
        unsafe {
            for queue in queues.clone() {
                lock(&queue.idle_pools)
                    .iter()
                    .for_each(|it| self.device.destroy_command_pool(it.handle, None));
            }
            let timelines = queues.map(|it| &it.finished).chain(&self.main_timeline);
            timelines.for_each(|it| self.device.destroy_semaphore(it.handle, None));
        }
    }
}

impl Work {
    /// Whether it has finished, after waiting for that if need be.
    pub fn has_finished(&self, waits: bool) -> Result<bool> {
        let (semaphores, values) = ([self.context.queue(self.kind).finished.handle], [self.value]);
        let info = vk::SemaphoreWaitInfo::default().semaphores(&semaphores).values(&values);
        // SAFETY: the semaphore is a timeline, and a submission will give it this value.
        match unsafe {
            self.context.device.wait_semaphores(&info, if waits { u64::MAX } else { 0 })
        } {
            Err(vk::Result::TIMEOUT) => Ok(false),
            outcome => outcome.map(|()| true).map_err(failed("wait for a second queue")),
        }
    }

    /// Has wgpu's next submission, and so all later ones, wait for it.
    pub fn before_next(self, queue: &wgpu::Queue) -> Awaited {
        let semaphore = self.context.queue(self.kind).finished.handle;
        // SAFETY: the work has been submitted, and the result keeps the semaphore until wgpu has finished with it.
        if let Some(hal) = unsafe { queue.as_hal::<Vulkan>() } {
            hal.add_wait_semaphore(
                semaphore,
                Some(self.value),
                vk::PipelineStageFlags::ALL_COMMANDS,
            );
        }
        Awaited { work: Some(self), queue: queue.clone(), is_followed: false }
    }
}

impl Drop for Work {
    fn drop(&mut self) {
        // Waiting fails only on a lost device, which runs nothing more, or with no memory left on the host.
        while self.has_finished(true).is_err_and(|it| it.kind() == crate::ErrorKind::OutOfMemory) {
            std::thread::yield_now();
        }
        lock(&self.context.queue(self.kind).idle_pools).push(self.pool);
    }
}

impl Awaited {
    /// Lets it go, once wgpu has been given a submission.
    pub fn followed(mut self) {
        self.is_followed = true;
    }
}

impl Drop for Awaited {
    fn drop(&mut self) {
        let Some(work) = self.work.take() else { return };
        if !self.is_followed {
            let _ = guarded(&work.context.wgpu, || self.queue.submit([]));
        }
        self.queue.on_submitted_work_done(move || drop(work));
    }
}
