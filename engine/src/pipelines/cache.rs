//! Compiled shaders by content, for each device.

use super::ModuleJob;
use super::job::{Job, Loaded};
use crate::gpu::{DeviceKey, DiskCache, Gpu};
use crate::{Shader, util::lock};
use rustc_hash::FxHashMap;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::{fmt, io};

/// A cache of compiled shaders and their pipelines, keyed by the shaders' contents. Every renderer
/// has one. Pass your own to [`Options::shader_cache`](crate::Options::shader_cache) to set its
/// capacity, to keep pipelines on disk, or to share it. Clones refer to the same cache, which can
/// serve several renderers and devices at once.
///
/// An entry is *held* from the first use of a shader entity until that entity's shader is replaced
/// or despawned. Held entries always stay. Of the others, the cache keeps the 1,024 that were used
/// last, unless you choose another [capacity](Self::with_capacity).
///
/// Each shader is compiled once, however many threads ask for it. A shader that failed is compiled
/// again for the next entity that uses it.
///
/// ```
/// # let folder = std::env::temp_dir().join("heddle-example-cache");
/// // SAFETY: only this program writes there.
/// let cache = unsafe { heddle::ShaderCache::default().on_disk(&folder, 256 << 20)? };
/// let options = heddle::Options::default().shader_cache(cache);
/// # std::fs::remove_dir(folder)?;
/// # Ok::<(), std::io::Error>(())
/// ```
#[derive(Clone)]
pub struct ShaderCache {
    shared: Arc<Shelves>,
    disk: Option<Arc<DiskCache>>,
}

type Modules = FxHashMap<(DeviceKey, Shader), Arc<Job<Loaded>>>;

struct Shelves {
    modules: Mutex<Modules>,
    capacity: usize,
    has_grown: AtomicBool,
}

/// A cache with a capacity of 1,024.
impl Default for ShaderCache {
    fn default() -> Self {
        ShaderCache::with_capacity(1024)
    }
}

impl ShaderCache {
    /// A cache that keeps up to this many shaders and specializations that no entity holds. It
    /// keeps the ones that were used last.
    pub fn with_capacity(capacity: usize) -> Self {
        ShaderCache {
            shared: Arc::new(Shelves {
                modules: Mutex::default(),
                capacity,
                has_grown: AtomicBool::new(false),
            }),
            disk: None,
        }
    }

    /// Also keeps the driver's compiled pipelines in a folder, with one file for each pipeline and
    /// at most `max_bytes` in all. Several processes may share the folder. On the portable
    /// executor, this needs the device feature `PIPELINE_CACHE`.
    ///
    /// If a file is cut short, damaged, or from another driver or version, it is ignored and the
    /// pipeline is compiled again.
    ///
    /// # Safety
    /// The driver trusts these files, and a deliberately forged one would reach it. The folder
    /// must be as trusted as the program itself.
    ///
    /// # Errors
    /// If the folder can't be created.
    pub unsafe fn on_disk(self, folder: impl Into<PathBuf>, max_bytes: u64) -> io::Result<Self> {
        Ok(ShaderCache { disk: Some(Arc::new(DiskCache::new(folder.into(), max_bytes)?)), ..self })
    }

    /// Whether the cache has this shader, compiled for this device. Asking doesn't hold the entry.
    pub fn contains(&self, device: &wgpu::Device, shader: &Shader) -> bool {
        lock(&self.shared.modules)
            .get(&(DeviceKey::of(device), shader.clone()))
            .is_some_and(|job| job.has_succeeded())
    }

    /// Frees a device's entries that no entity holds. A cache's entries keep their device alive,
    /// so call this when you have finished with a device whose cache is shared.
    pub fn release(&self, device: &wgpu::Device) {
        let device = DeviceKey::of(device);
        self.remove(|owner, is_held| *owner == device && !is_held);
    }

    /// Frees every entry that no entity holds.
    pub fn release_all(&self) {
        self.remove(|_, is_held| !is_held);
    }

    /// Drops all of a lost device's entries, held or not.
    pub fn forget(&self, device: &wgpu::Device) {
        let device = DeviceKey::of(device);
        self.remove(|owner, _| *owner == device);
    }

    pub(super) fn hold(&self, gpu: &Gpu, shader: &Shader) -> ModuleJob {
        let mut modules = lock(&self.shared.modules);
        let job = modules.entry((DeviceKey::of(&gpu.device), shader.clone())).or_default();
        if job.has_failed() {
            *job = Arc::default();
        }
        ModuleJob { shader: shader.clone(), job: job.clone() }
    }

    pub(crate) fn disk(&self) -> Option<Arc<DiskCache>> {
        self.disk.clone()
    }

    /// There may be more that nothing holds.
    pub(super) fn note_growth(&self) {
        self.shared.has_grown.store(true, Relaxed);
    }

    pub(super) fn take_growth(&self) -> bool {
        self.shared.has_grown.swap(false, Relaxed)
    }

    /// Frees what nothing holds, beyond the capacity.
    pub(super) fn trim(&self) {
        let is_idle = |job: &Arc<Job<Arc<super::Entry>>>| {
            Arc::strong_count(job) == 1
                && job.was_delivered()
                && !job.value().is_some_and(|it| it.is_in_use())
        };
        let (mut idle_since, mut held) = (Vec::new(), Vec::new());
        for job in lock(&self.shared.modules).values() {
            match Arc::strong_count(job) {
                1 => idle_since.push(job.last_used.load(Relaxed)),
                _ => held.push(job.clone()),
            }
        }
        let entries =
            || held.iter().filter_map(|job| job.value()).map(|loaded| lock(&loaded.entries));
        entries().for_each(|entries| {
            idle_since.extend(
                entries.values().filter(|job| is_idle(job)).map(|job| job.last_used.load(Relaxed)),
            )
        });
        let Some(last) = idle_since.len().checked_sub(self.shared.capacity + 1) else { return };
        let cutoff = *idle_since.select_nth_unstable(last).1;
        // Pipelines are destroyed outside the locks.
        let stale: Vec<Vec<_>> = entries()
            .map(|mut it| {
                it.extract_if(|_, job| is_idle(job) && job.last_used.load(Relaxed) <= cutoff)
                    .collect()
            })
            .collect();
        let unheld: Vec<_> = lock(&self.shared.modules)
            .extract_if(|_, job| {
                Arc::strong_count(job) == 1 && job.last_used.load(Relaxed) <= cutoff
            })
            .collect();
        drop((stale, unheld));
    }

    fn remove(&self, is_unwanted: impl Fn(&DeviceKey, bool) -> bool) {
        let removed: Vec<_> = lock(&self.shared.modules)
            .extract_if(|(owner, _), job| is_unwanted(owner, Arc::strong_count(job) > 1))
            .collect();
        drop(removed);
    }
}

impl fmt::Debug for ShaderCache {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ShaderCache")
            .field("shaders", &lock(&self.shared.modules).len())
            .finish_non_exhaustive()
    }
}
