//! Results that are worked out once, however many threads want them, and what each one keeps.

use crate::error::fault;
use crate::gpu::Gpu;
use crate::gpu::{Pipeline, RenderState, Variant};
use crate::shader::{EntryKey, Interface, Link, Module};
use crate::util::{Shared, lock, on_deep_stack};
use crate::{Error, Result, Shader};
use rustc_hash::FxHashMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock, Weak};

/// An entry point with more pipelines than this loses those that nothing uses.
const MAX_VARIANTS: usize = 32;

const MAX_JOBS_IN_FLIGHT: u64 = 20_000;

/// Counts the jobs made so far, which is fine enough to order uses by.
pub(super) static CLOCK: AtomicU64 = AtomicU64::new(0);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct JobId(u64);

pub(crate) struct Job<T> {
    pub(super) id: JobId,
    result: OnceLock<Result<T>>,
    pub(super) last_used: AtomicU64,
    /// Until a pass has come back for its result, it mustn't be evicted, or the pass may never get one.
    is_delivered: AtomicBool,
    /// It failed in a way that may not happen again, so the next to ask starts afresh.
    pub(super) is_expired: AtomicBool,
}

impl<T> Default for Job<T> {
    fn default() -> Self {
        let now = CLOCK.fetch_add(1, Relaxed);
        Job {
            id: JobId(now),
            result: OnceLock::new(),
            last_used: AtomicU64::new(now),
            is_delivered: AtomicBool::new(false),
            is_expired: AtomicBool::new(false),
        }
    }
}

impl<T> Job<T> {
    pub fn result(&self) -> Option<Result<&T>> {
        let result = self.result.get()?;
        self.last_used.store(CLOCK.load(Relaxed), Relaxed);
        self.is_delivered.store(true, Relaxed);
        Some(result.as_ref().map_err(Error::clone))
    }

    /// Whether a pass has had its result, or the one that asked has long since gone.
    pub fn was_delivered(&self) -> bool {
        self.is_delivered.load(Relaxed)
            || CLOCK.load(Relaxed).saturating_sub(self.last_used.load(Relaxed)) > MAX_JOBS_IN_FLIGHT
    }

    /// Looks without counting as a use.
    pub fn value(&self) -> Option<&T> {
        self.result.get()?.as_ref().ok()
    }

    pub fn has_succeeded(&self) -> bool {
        self.value().is_some()
    }

    pub fn has_failed(&self) -> bool {
        matches!(self.result.get(), Some(Err(_)))
    }

    /// Does the work, or waits for the thread that is doing it.
    pub fn run(&self, work: impl FnOnce() -> Result<T> + Send) -> Result<&T>
    where
        T: Send,
    {
        let caught = || {
            catch_unwind(AssertUnwindSafe(work))
                .unwrap_or_else(|_| Err(fault!(Shader, "the shader compiler crashed on it")))
        };
        self.result.get_or_init(|| on_deep_stack(caught)).as_ref().map_err(Error::clone)
    }
}

/// A hold on a cached module.
#[derive(Clone)]
pub(crate) struct ModuleJob {
    pub(super) shader: Shader,
    pub(super) job: Arc<Job<Loaded>>,
}

impl ModuleJob {
    pub fn is(&self, other: &ModuleJob) -> bool {
        Arc::ptr_eq(&self.job, &other.job)
    }

    /// Compiles it, and the compute pipelines that `old` has in use. Faults show when passes ask.
    pub(super) fn warm_like(&self, old: &ModuleJob, gpu: &Gpu, name: &str) {
        let Ok(new) = self.job.run(|| Module::new(&gpu.caps, &self.shader, name).map(Loaded::new))
        else {
            return;
        };
        let entries: Vec<_> =
            old.job.value().iter().flat_map(|old| lock(&old.entries).clone()).collect();
        for (key, old) in entries {
            let Some(old) = old
                .value()
                .filter(|old| old.is_in_use() || key.stage != naga::ShaderStage::Compute)
            else {
                continue;
            };
            let job = new.entry_job(&key, || ());
            let Ok(entry) = job.run(|| new.module.reflect(&gpu.caps, &key).map(Entry::new)) else {
                continue;
            };
            // A variant names slots by their indices.
            let is_alike = |(a, b): (&crate::shader::Slot, &crate::shader::Slot)| a.name == b.name;
            let has_same_slots = entry.interface.slots.len() == old.interface.slots.len()
                && entry.interface.slots.iter().zip(&old.interface.slots).all(is_alike);
            for variant in old.pipelines.in_use().into_iter().filter(|it| {
                has_same_slots || it.formats.is_empty() && it.rounded.is_empty() && it.empty == 0
            }) {
                // A check decides what is rounded from how the new shader uses each slot.
                let can_round = |&(slot, _): &(usize, _)| {
                    entry.interface.elements().is_ok_and(|it| it.slots[slot].reach.is_ok())
                };
                if !variant.rounded.iter().all(can_round) {
                    continue;
                }
                // A renderer with the other executor may share the cache.
                if variant.lane == heddle_graph::Lane::Raw && gpu.caps.lane != variant.lane {
                    continue;
                }
                let _ = entry
                    .pipelines
                    .job(&variant)
                    .run(|| Pipeline::new(gpu, &entry.interface, &variant).map(Shared::new));
            }
        }
    }
}

pub(crate) struct Loaded {
    pub module: Arc<Module>,
    pub(super) entries: Mutex<FxHashMap<EntryKey, Arc<Job<Arc<Entry>>>>>,
}

impl Loaded {
    pub(super) fn new(module: Module) -> Self {
        Loaded { module: Arc::new(module), entries: Mutex::default() }
    }

    pub(super) fn entry_job(&self, key: &EntryKey, on_new: impl FnOnce()) -> Arc<Job<Arc<Entry>>> {
        let mut entries = lock(&self.entries);
        entries.get(key).cloned().unwrap_or_else(|| {
            on_new();
            entries.entry(key.clone()).or_default().clone()
        })
    }
}

/// A specialized entry point, with the pipelines made from it so far.
pub(crate) struct Entry {
    pub interface: Arc<Interface>,
    pub(super) pipelines: Pipelines<Variant>,
    /// The kernels in which producers are fused into it, by the fingerprints of their recipes.
    pub(super) fused: Jobs<u64, Arc<Entry>>,
    links: Mutex<Links>,
}

/// A vertex or mesh entry point's links, each with its task and fragment entry points, if it has those.
type Links = Vec<([Option<Weak<Entry>>; 2], Arc<Linked>)>;

/// The stages of a draw, with the pipelines made from them so far.
pub(crate) struct Linked {
    pub link: Link,
    /// By state, and by the slots that are [empty](Variant::empty).
    pub(super) pipelines: Pipelines<(RenderState, u64)>,
}

impl Entry {
    pub fn new(interface: Interface) -> Arc<Self> {
        Arc::new(Entry {
            interface: Arc::new(interface),
            pipelines: Jobs(Mutex::default()),
            fused: Jobs(Mutex::default()),
            links: Mutex::default(),
        })
    }

    pub fn link(
        &self,
        caps: &crate::capabilities::Capabilities,
        others: [Option<&Arc<Entry>>; 2],
    ) -> Result<Arc<Linked>> {
        let (mut links, wanted) = (lock(&self.links), others.map(|it| it.map(Arc::as_ptr)));
        if let Some((_, linked)) = links
            .iter()
            .find(|(known, _)| known.each_ref().map(|it| it.as_ref().map(Weak::as_ptr)) == wanted)
        {
            return Ok(linked.clone());
        }
        let link = on_deep_stack(|| {
            Link::new(caps, &self.interface, others.map(|it| it.map(|it| &*it.interface)))
        })?;
        let linked = Arc::new(Linked { link, pipelines: Jobs(Mutex::default()) });
        links.retain(|(known, _)| known.iter().flatten().all(|it| it.strong_count() > 0));
        links.push((others.map(|it| it.map(Arc::downgrade)), linked.clone()));
        Ok(linked)
    }

    /// A task or fragment entry point counts as in use for as long as it is linked.
    pub(super) fn is_in_use(self: &Arc<Self>) -> bool {
        Arc::weak_count(self) > 0
            || !self.pipelines.in_use().is_empty()
            || lock(&self.links).iter().any(|(_, it)| !it.pipelines.in_use().is_empty())
    }
}

pub(super) type PipelineJob = Arc<Job<Shared<Pipeline>>>;

type Pipelines<K> = Jobs<K, Shared<Pipeline>>;

/// A few jobs by key. Those that nothing uses make way for others.
pub(super) struct Jobs<K, T>(Mutex<Vec<(K, Arc<Job<T>>)>>);

/// A job's result, which can tell whether a pass has it.
pub(super) trait Held {
    fn is_held(&self) -> bool;
}

impl Held for Shared<Pipeline> {
    fn is_held(&self) -> bool {
        !self.is_only_owner()
    }
}

impl Held for Arc<Entry> {
    fn is_held(&self) -> bool {
        self.is_in_use()
    }
}

impl<K: Clone + PartialEq, T: Held> Jobs<K, T> {
    pub fn job(&self, key: &K) -> Arc<Job<T>> {
        let mut jobs = lock(&self.0);
        jobs.retain(|(_, job)| !job.is_expired.load(Relaxed));
        if let Some((_, job)) = jobs.iter().find(|(known, _)| known == key) {
            return job.clone();
        }
        if jobs.len() >= MAX_VARIANTS {
            jobs.retain(|(_, job)| is_in_use(job));
        }
        jobs.push((key.clone(), Arc::default()));
        jobs[jobs.len() - 1].1.clone()
    }

    fn in_use(&self) -> Vec<K> {
        lock(&self.0).iter().filter(|(_, job)| is_in_use(job)).map(|(key, _)| key.clone()).collect()
    }
}

fn is_in_use<T: Held>(job: &Arc<Job<T>>) -> bool {
    Arc::strong_count(job) > 1 || !job.was_delivered() || job.value().is_some_and(T::is_held)
}
