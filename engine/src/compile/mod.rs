//! Compiling shaders without stalling a frame: jobs on worker threads, and caches of their results.
//!
//! There are three kinds of job, each kept by the result of the one before: a module, one of its
//! entry points as some pass specializes it, and a pipeline for that. Asking for one that isn't
//! finished starts it, and gives an error that [is pending](crate::Error::is_pending).

mod cache;
mod disk;
mod job;
mod now;
mod pool;
mod target;

pub use cache::ShaderCache;
pub(crate) use job::{Entry, JobId, Linked, ModuleJob};
pub(crate) use target::{SpirvSupport, Target};

use crate::gpu::{Gpu, Kernel, Shared, Variant};
use crate::portable::RenderState;
use crate::scene::{Node, Scene};
use crate::shader::{EntryKey, Module};
use crate::{Error, ErrorKind, Options, Result, Shader, sync::Definition};
use bevy_ecs::entity::{Entity, EntityHashMap};
use crossbeam::channel::{Receiver, Sender, unbounded};
use job::{Job, KernelJob, Loaded};
use rustc_hash::FxHashMap;
use std::sync::{Arc, atomic::Ordering::Relaxed};

const MAX_SWEEPS_PUT_OFF: u32 = 64;

/// What a shader entity holds.
struct Versions {
    current: ModuleJob,
    /// The one that replaces it, once the pipelines that it has in use are ready in that one too.
    next: Option<(ModuleJob, Arc<Job<()>>)>,
}

pub(crate) struct Compiler {
    pool: pool::Pool,
    pub target: Arc<Target>,
    cache: ShaderCache,
    entities: EntityHashMap<Versions>,
    /// The engine's own shaders, by source.
    built_in: Vec<(&'static str, ModuleJob)>,
    /// For each unfinished job, the entity that it reloads, if it does.
    awaited: FxHashMap<JobId, Option<Entity>>,
    /// How many jobs have finished. A graph that waits for any looks again when this changes.
    pub progress: u64,
    /// The pipelines that the device refused. It may do better next time.
    refused: Vec<KernelJob>,
    sweeps_put_off: u32,
    finished: (Sender<JobId>, Receiver<JobId>),
}

impl Compiler {
    pub fn new(gpu: &Gpu, options: &Options) -> Self {
        let cache = options.shader_cache.clone().unwrap_or_default();
        Compiler {
            pool: pool::Pool::new(options.threads),
            target: Arc::new(Target::new(gpu, cache.disk())),
            cache,
            entities: EntityHashMap::default(),
            built_in: Vec::new(),
            awaited: FxHashMap::default(),
            progress: 0,
            refused: Vec::new(),
            sweeps_put_off: 0,
            finished: unbounded(),
        }
    }

    /// The version of a shader entity that passes should use now.
    pub fn version(&mut self, node: &Node) -> Result<ModuleJob> {
        let Definition::Shader(shader) = &node.definition else {
            return Err(node.is_not("a shader"));
        };
        let versions = self.entities.entry(node.entity).or_insert_with(|| Versions {
            current: self.cache.hold(&self.target, shader),
            next: None,
        });
        Ok(versions.current.clone())
    }

    /// One of the engine's own shaders.
    pub fn built_in(&mut self, source: &'static str) -> ModuleJob {
        if let Some((_, module)) = self.built_in.iter().find(|(known, _)| *known == source) {
            return module.clone();
        }
        let module = self.cache.hold(&self.target, &Shader::wgsl(source));
        self.built_in.push((source, module.clone()));
        module
    }

    /// Errors call the source by the name of `asker`.
    pub fn module<'a>(&mut self, asker: &Node, job: &'a ModuleJob) -> Result<&'a Loaded> {
        self.demand(&job.job, || {
            let (shader, name) = (
                job.shader.clone(),
                asker.name.as_ref().map_or("shader", |it| it.as_str()).to_owned(),
            );
            move |target: &Target| Module::new(target, &shader, &name).map(Loaded::new)
        })
    }

    pub fn entry(
        &mut self,
        asker: &Node,
        module: &ModuleJob,
        key: &EntryKey,
    ) -> Result<Arc<Entry>> {
        let loaded = self.module(asker, module)?;
        let job = loaded.entry_job(key, || self.cache.note_growth());
        let reflect = || {
            let (module, key) = (loaded.module.clone(), key.clone());
            move |target: &Target| module.reflect(target, &key).map(Entry::new)
        };
        self.demand(&job, reflect).cloned()
    }

    pub fn kernel(&mut self, entry: &Entry, variant: Variant) -> Result<Shared<Kernel>> {
        let is_urgent = variant.empty != 0
            && self.kernel(entry, Variant { empty: 0, ..variant.clone() }).is_ok();
        let job = entry.kernels.job(&variant);
        let compile = || {
            let (interface, variant) = (entry.interface.clone(), variant.clone());
            move |target: &Target| Kernel::new(target, &interface, &variant).map(Shared::new)
        };
        self.demand_kernel(job, is_urgent, compile)
    }

    /// `empty` is as in a [`Variant`].
    pub fn render_kernel(
        &mut self,
        linked: &Linked,
        state: RenderState,
        empty: u64,
    ) -> Result<Shared<Kernel>> {
        let is_urgent = empty != 0 && self.render_kernel(linked, state.clone(), 0).is_ok();
        let key = (state, empty);
        let job = linked.kernels.job(&key);
        let compile = || {
            let (interface, (state, empty)) = (linked.link.interface.clone(), key.clone());
            move |target: &Target| {
                Kernel::for_draws(target, &interface, &state, empty).map(Shared::new)
            }
        };
        self.demand_kernel(job, is_urgent, compile)
    }

    /// The entity has a new shader. Returns whether its passes can go on with the old one for now.
    pub fn reload(&mut self, node: &Node, shader: &Shader) -> bool {
        let old = self.entities.get(&node.entity).map(|versions| versions.current.clone());
        let Some(old) = old.filter(|old| old.job.has_succeeded() && self.pool.has_threads()) else {
            self.release(node.entity);
            return false;
        };
        let (new, warming) = (self.cache.hold(&self.target, shader), Arc::<Job<()>>::default());
        let warm = || {
            let (old, new, name) = (
                old.clone(),
                new.clone(),
                node.name.as_ref().map_or("shader", |it| it.as_str()).to_owned(),
            );
            move |target: &Target| {
                new.warm_like(&old, target, &name);
                Ok(())
            }
        };
        let _ = self.demand(&warming, warm);
        self.awaited.insert(warming.id, Some(node.entity));
        self.cache.note_growth();
        self.entities.insert(node.entity, Versions { current: old, next: Some((new, warming)) });
        true
    }

    pub fn is_reloading(&self, shader: Entity) -> bool {
        self.entities.get(&shader).is_some_and(|versions| versions.next.is_some())
    }

    pub fn release(&mut self, shader: Entity) {
        if self.entities.remove(&shader).is_some() {
            self.cache.note_growth();
        }
    }

    pub fn is_busy(&self) -> bool {
        !self.awaited.is_empty()
    }

    pub fn awaits(&self, job: JobId) -> bool {
        self.awaited.contains_key(&job)
    }

    /// Takes in the jobs that have finished, or if it `waits`, every job.
    pub fn collect(&mut self, scene: &mut Scene, waits: bool) {
        while self.is_busy() {
            puffin::profile_scope!("collect shaders");
            let finished =
                if waits { self.finished.1.recv().ok() } else { self.finished.1.try_recv().ok() };
            let Some(job) = finished else { return };
            self.progress += 1;
            if let Some(entity) = self.awaited.remove(&job).flatten()
                && let Some(versions) = self.entities.get_mut(&entity)
                && let Some((next, _)) = versions.next.take_if(|(_, warming)| warming.id == job)
            {
                versions.current = next;
                scene.touch(entity);
            }
        }
    }

    /// Keeps the cache within its bound.
    pub fn sweep(&mut self) {
        // The passes of a group that waits for one pipeline don't hold the others.
        self.sweeps_put_off += 1;
        if self.is_busy() && self.sweeps_put_off < MAX_SWEEPS_PUT_OFF {
            return;
        }
        self.sweeps_put_off = 0;
        self.forget_refusals();
        if self.cache.take_growth() {
            let cache = self.cache.clone();
            self.pool.run(move || cache.trim());
        }
    }

    /// Lets the pipelines that the device refused be tried again.
    pub fn forget_refusals(&mut self) {
        self.refused.drain(..).for_each(|job| job.is_expired.store(true, Relaxed));
    }

    pub fn forget_device(&self) {
        self.cache.forget(&self.target.device);
    }

    /// An urgent one is compiled on this thread. That is for a pass whose usual pipeline is ready and
    /// whose list has just become empty, since a slow frame is better than one that lacks the pass.
    fn demand_kernel<W>(
        &mut self,
        job: KernelJob,
        is_urgent: bool,
        prepare: impl Fn() -> W,
    ) -> Result<Shared<Kernel>>
    where
        W: FnOnce(&Target) -> Result<Shared<Kernel>> + Send + 'static,
    {
        if is_urgent {
            let (work, target) = (prepare(), &*self.target);
            let _ = job.run(|| work(target));
        }
        let kernel = self.demand(&job, prepare).cloned();
        let kind = kernel.as_ref().map_err(Error::kind);
        if let Err(ErrorKind::Device | ErrorKind::OutOfMemory) = kind {
            self.refused.push(job);
        }
        kernel
    }

    /// `prepare` gives the work, and is called only if it has to be started.
    fn demand<'a, T, W>(
        &mut self,
        job: &'a Arc<Job<T>>,
        prepare: impl FnOnce() -> W,
    ) -> Result<&'a T>
    where
        T: Send + Sync + 'static,
        W: FnOnce(&Target) -> Result<T> + Send + 'static,
    {
        if let Some(result) = job.result() {
            return result;
        }
        if !self.pool.has_threads() {
            let (work, target) = (prepare(), &*self.target);
            let _ = job.run(|| work(target));
            return job.result().expect("it has just run");
        }
        self.awaited.entry(job.id).or_insert_with(|| {
            let (job, work, target, finished) =
                (job.clone(), prepare(), self.target.clone(), self.finished.0.clone());
            // If another renderer has started it, this waits for that one's result.
            self.pool.run(move || {
                let _ = job.run(|| work(&target));
                let _ = finished.send(job.id);
            });
            None
        });
        Err(Error::pending_on(job.id))
    }
}
