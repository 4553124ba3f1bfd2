//! Halide's allocations, and the commands that wait to be submitted.
//!
//! An allocation gets memory only when it must. If it is freed before the commands that use it are submitted, it is a transient.

use crate::batch::{self, ALIGNMENT, Command, Graphs, Memory};
use crate::region::Region;
use heddle::{
    Buffer, Counters, Dispatch, Engine, Entity, Error, ErrorKind, HalideKernel, Name, Result,
    Shader, View,
};
use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

const MAX_QUEUED: usize = 1024;
const MAX_UNSENT_BYTES: u64 = 256 << 20;
/// A copy counts bytes in 32 bits.
const MAX_BYTES: u64 = u32::MAX as u64 - 3;

/// Numbers handles, allocations and modules. None is used twice, even after the device is released.
static NEXT: AtomicU64 = AtomicU64::new(1);

pub struct Runtime {
    engine: Engine,
    graphs: Graphs,
    copy: Entity,
    modules: HashMap<u64, Module>,
    handles: HashMap<u64, Place>,
    allocations: HashMap<u64, Allocation>,
    queue: Vec<Command>,
    /// The bytes of the writes that no frame has taken yet.
    unsent: u64,
    /// How many pipelines have been called and have not returned.
    pub running: usize,
}

struct Module {
    shader: Entity,
    kernels: HashMap<String, HalideKernel>,
    /// The launches that have compiled: each kernel, with its threads and shared bytes.
    checked: HashSet<(String, [u32; 3], u32)>,
}

#[derive(Clone, Copy)]
pub struct Place {
    allocation: u64,
    offset: u64,
}

#[derive(Default)]
struct Allocation {
    /// Whole words.
    bytes: u64,
    handles: usize,
    entity: Option<Entity>,
    is_queued: bool,
    /// Why commands that used it never ran.
    failure: Option<Error>,
    /// Whether it lacks some of the host's bytes until those commands run.
    awaits_upload: bool,
}

/// One call of a kernel.
pub struct Launch<'a> {
    pub name: &'a str,
    pub groups: [u32; 3],
    pub threads: [u32; 3],
    pub shared_bytes: u32,
    pub scalars: Vec<u8>,
    /// Each with its length.
    pub buffers: Vec<(Place, u64)>,
}

fn fresh() -> u64 {
    NEXT.fetch_add(1, Relaxed)
}

impl Runtime {
    pub fn new(device: Option<usize>) -> Result<Self> {
        let (adapter, device, queue) = heddle::plugin_device(device)?;
        let mut engine = Engine::new(&adapter, &device, &queue, Default::default())?;
        let copy = engine.spawn(Shader::wgsl(include_str!("copy.wgsl")));
        let (graphs, modules, handles, allocations, queue) = Default::default();
        Ok(Runtime {
            engine,
            graphs,
            copy,
            modules,
            handles,
            allocations,
            queue,
            unsent: 0,
            running: 0,
        })
    }

    pub fn counters(&mut self) -> Counters {
        self.engine.renderer().counters()
    }

    /// Frees all that no buffer needs, and says whether that was everything.
    pub fn release(&mut self) -> Result<bool> {
        self.wait()?;
        self.graphs.clear(&mut self.engine);
        Ok(self.handles.is_empty() && self.running == 0)
    }

    pub fn has_module(&self, module: u64) -> bool {
        self.modules.contains_key(&module)
    }

    /// # Safety
    /// As for [`Shader::halide`].
    pub unsafe fn load(&mut self, container: &[u8]) -> Result<u64> {
        let kernels = HalideKernel::all(container)?
            .into_iter()
            .map(|it| (it.name().to_owned(), it))
            .collect();
        // SAFETY: the caller vouches for it.
        let (shader, id) = (self.engine.spawn(unsafe { Shader::halide(container) }), fresh());
        self.modules.insert(id, Module { shader, kernels, checked: HashSet::new() });
        Ok(id)
    }

    /// Returns a handle.
    pub fn allocate(&mut self, bytes: u64) -> Result<u64> {
        let most =
            MAX_BYTES.min(self.engine.renderer().device().limits().max_storage_buffer_binding_size);
        if bytes > most {
            return Err(Error::new(
                ErrorKind::Limit,
                format!("a buffer has {bytes} bytes, and the limit is {most}"),
            ));
        }
        let place = self.scratch(bytes);
        Ok(self.share(place, 0))
    }

    /// Returns another handle, for what lies this far on.
    pub fn share(&mut self, Place { allocation, offset }: Place, further: u64) -> u64 {
        let handle = fresh();
        self.allocation(allocation).handles += 1;
        self.handles.insert(handle, Place { allocation, offset: offset + further });
        handle
    }

    pub fn free(&mut self, handle: u64) {
        if let Some(Place { allocation, .. }) = self.handles.remove(&handle) {
            self.allocation(allocation).handles -= 1;
            self.retire(allocation);
        }
    }

    /// Like [`find`](Self::find), for a buffer that is to be read. It is an error if a failure cost it any of its contents.
    pub fn find_intact(&mut self, handle: u64, len: u64, is_device_dirty: bool) -> Result<Place> {
        let place = self.find(handle, len)?;
        let allocation = self.allocation(place.allocation);
        // Halide marks whatever a kernel or a copy should have written.
        allocation.failure.take_if(|_| !is_device_dirty && !allocation.awaits_upload);
        allocation.failure.clone().map_or(Ok(place), Err)
    }

    /// Where a buffer of this length is.
    pub fn find(&self, handle: u64, len: u64) -> Result<Place> {
        let place = self.handles.get(&handle).copied();
        let place = place.ok_or_else(|| {
            Error::new(ErrorKind::WrongEntity, "a buffer has no allocation on this device")
        })?;
        let bytes = &self.allocations[&place.allocation].bytes;
        if place.offset.saturating_add(len) > *bytes {
            return Err(Error::new(
                ErrorKind::Size,
                "a buffer reaches beyond its allocation on the device",
            ));
        }
        Ok(place)
    }

    pub fn launch(&mut self, module: u64, launch: Launch) -> Result<()> {
        let Launch { name, groups, threads, shared_bytes, scalars: mut uniform, buffers } = launch;
        let unknown =
            || Error::new(ErrorKind::Shader, format!("the pipeline has no kernel `{name}`"));
        let Module { shader, kernels, checked } = self.modules.get(&module).ok_or_else(unknown)?;
        let (kernel, key) =
            (kernels.get(name).ok_or_else(unknown)?, (name.to_owned(), threads, shared_bytes));
        if groups.contains(&0) || threads.contains(&0) {
            return Ok(());
        }
        if kernel.has_uniform() {
            // After version 21 the scalars are followed by an offset into each buffer. Here each is bound from its start.
            uniform.resize(uniform.len().next_multiple_of(4) + 4 * buffers.len(), 0);
        }
        let dispatch = kernel.launch(Dispatch::new(*shader).groups(groups), threads, shared_bytes);
        let is_checked = checked.contains(&key);
        let mut command = Command {
            name: name.to_owned(),
            shader: *shader,
            dispatch,
            uniform,
            buffers: Vec::new(),
        };
        let returns = Vec::from_iter(
            buffers.into_iter().filter_map(|(place, len)| self.bind(&mut command, place, len)),
        );
        if !is_checked {
            batch::check(&mut self.engine, &command, |it| self.allocations[&it].bytes)?;
            self.modules.entry(module).and_modify(|it| _ = it.checked.insert(key));
        }
        [command].into_iter().chain(returns).for_each(|it| self.push(it));
        self.limit_queue()
    }

    /// Binds the next buffer. A crop may start where no binding can, or overlap another. The kernel then gets a copy of it,
    /// and the result is the command that takes its changes back.
    fn bind(&mut self, command: &mut Command, place: Place, len: u64) -> Option<Command> {
        let range = place.offset..(place.offset + len.max(1)).next_multiple_of(4);
        let meets = |(other, its): &(u64, Range<u64>)| {
            *other == place.allocation && its.start < range.end && range.start < its.end
        };
        if place.offset.is_multiple_of(ALIGNMENT) && !command.buffers.iter().any(meets) {
            command.buffers.push((place.allocation, range));
            return None;
        }
        let [given, before] = [(); 2].map(|()| self.scratch(len));
        for copy in [given, before] {
            let fill = self.copying(&Region::bytes([0; 2], len), &[place, copy]);
            self.push(fill);
        }
        command.buffers.push(self.whole(given));
        Some(self.copying(&Region::bytes([0; 2], len), &[given, place, before]))
    }

    pub fn copy(&mut self, region: &Region, [from, to]: [Place; 2]) -> Result<()> {
        self.queue_copy(region, [from, to]);
        self.limit_queue()
    }

    /// # Safety
    /// The region's source can be read from `host`.
    pub unsafe fn upload(&mut self, region: &Region, host: *const u8, to: Place) -> Result<()> {
        let (start, len) = (to.offset + region.starts[1] as u64, region.len());
        let allocation = self.allocation(to.allocation);
        allocation.failure.take_if(|_| {
            region.axes.is_empty() && start == 0 && len.next_multiple_of(4) == allocation.bytes
        });
        // A write comes before all that is queued, and is of whole words.
        if region.axes.is_empty() && !allocation.is_queued && (start | len) % 4 == 0 {
            // SAFETY: the caller vouches for it.
            let bytes = unsafe {
                std::slice::from_raw_parts(host.offset(region.starts[0] as isize), len as usize)
            };
            let target = View::of(self.persistent(to.allocation)).bytes(start..);
            return self.write(target, bytes);
        }
        let (staged, mut bytes) = (self.scratch(len), vec![0u8; len.next_multiple_of(4) as usize]);
        // SAFETY: the caller vouches for the source, and the target has room for all of it.
        unsafe { region.packing(1).copy(host, bytes.as_mut_ptr()) };
        let target = self.persistent(staged.allocation);
        self.queue_copy(&region.packing(0), [staged, to]);
        self.allocation(to.allocation).awaits_upload = true;
        self.write(target.into(), &bytes)
    }

    fn write(&mut self, target: View, bytes: &[u8]) -> Result<()> {
        self.engine.write(target, bytes)?;
        self.unsent += bytes.len() as u64;
        self.limit_queue()
    }

    /// # Safety
    /// The region's target can be written from `host`.
    pub unsafe fn download(&mut self, region: &Region, from: Place, host: *mut u8) -> Result<()> {
        let (handle, start) = match region.axes[..] {
            [] => (self.share(from, 0), from.offset + region.starts[0] as u64),
            _ => {
                let staged = self.scratch(region.len());
                self.queue_copy(&region.packing(1), [from, staged]);
                (self.share(staged, 0), 0)
            }
        };
        let words = start / 4 * 4..(start + region.len()).next_multiple_of(4);
        let source = View::of(self.persistent(self.handles[&handle].allocation)).bytes(words);
        let ticket = self.flush().and_then(|()| self.engine.renderer().read(source));
        let data = ticket.and_then(|ticket| {
            self.engine.renderer().record_transfers()?.submit()?;
            self.engine.renderer().wait().and_then(|()| ticket.wait())
        });
        self.free(handle);
        // SAFETY: the data has all of the region, and the caller vouches for the target.
        data.map(|data| unsafe {
            region.packing(0).copy(data[start as usize % 4..].as_ptr(), host)
        })
    }

    pub fn wait(&mut self) -> Result<()> {
        self.flush().and_then(|()| self.engine.renderer().wait())
    }

    /// Submits the queue. If that fails, the allocations that it uses keep the error.
    pub fn flush(&mut self) -> Result<()> {
        let commands = std::mem::take(&mut self.queue);
        let mut used = Vec::from_iter(commands.iter().flat_map(|it| &it.buffers).map(|it| it.0));
        used.retain(|&id| std::mem::take(&mut self.allocation(id).is_queued));
        for &id in &used {
            if self.allocation(id).handles > 0 {
                self.persistent(id);
            }
        }
        let memory = |id| match self.allocations[&id] {
            Allocation { entity: Some(entity), .. } => Memory::Persistent(entity),
            Allocation { bytes, .. } => Memory::Transient(bytes),
        };
        let outcome = match (commands.is_empty(), std::mem::take(&mut self.unsent)) {
            (true, 0) => Ok(()),
            (true, _) => {
                self.engine.renderer().record_transfers().and_then(|it| it.submit().map(drop))
            }
            (false, _) => self.graphs.submit(&mut self.engine, &commands, memory),
        };
        for id in used {
            let allocation = self.allocation(id);
            allocation.failure = outcome.clone().err().or(allocation.failure.take());
            allocation.awaits_upload &= allocation.failure.is_some();
            self.retire(id);
        }
        outcome
    }

    fn limit_queue(&mut self) -> Result<()> {
        if self.queue.len() < MAX_QUEUED && self.unsent < MAX_UNSENT_BYTES {
            Ok(())
        } else {
            self.flush()
        }
    }

    fn queue_copy(&mut self, region: &Region, [from, to]: [Place; 2]) {
        if from.allocation == to.allocation {
            let between = self.scratch(region.len());
            self.queue_copy(&region.packing(1), [from, between]);
            return self.queue_copy(&region.packing(0), [between, to]);
        }
        let command = self.copying(region, &[from, to]);
        self.push(command);
    }

    /// The region counts from the first two places.
    fn copying(&self, region: &Region, places: &[Place]) -> Command {
        let starts = [0, 1].map(|side| region.starts[side] + places[side].offset as i64);
        let buffers = places.iter().map(|&it| self.whole(it)).collect();
        Command::copy(self.copy, &Region { starts, ..region.clone() }, buffers)
    }

    fn whole(&self, place: Place) -> (u64, Range<u64>) {
        (place.allocation, 0..self.allocations[&place.allocation].bytes)
    }

    fn push(&mut self, command: Command) {
        command.buffers.iter().for_each(|it| self.allocation(it.0).is_queued = true);
        self.queue.push(command);
    }

    /// An allocation with no handle, which goes once the commands that use it are submitted.
    fn scratch(&mut self, bytes: u64) -> Place {
        let allocation = fresh();
        self.allocations.insert(
            allocation,
            Allocation { bytes: bytes.max(1).next_multiple_of(4), ..Default::default() },
        );
        Place { allocation, offset: 0 }
    }

    fn allocation(&mut self, id: u64) -> &mut Allocation {
        self.allocations.get_mut(&id).expect("it stays while a handle or a command names it")
    }

    fn persistent(&mut self, id: u64) -> Entity {
        let Allocation { entity, bytes, .. } = self.allocations.get_mut(&id).expect("it is in use");
        *entity.get_or_insert_with(|| self.engine.spawn((Buffer::new(*bytes), Name::new("buffer"))))
    }

    fn retire(&mut self, id: u64) {
        if let Allocation { handles: 0, is_queued: false, entity, .. } = *self.allocation(id) {
            self.allocations.remove(&id);
            entity.into_iter().for_each(|it| _ = self.engine.world().despawn(it));
        }
    }
}
