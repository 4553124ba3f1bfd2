//! Compiling shaders without stalling a frame: jobs on worker threads, and caches of their results.
//!
//! There are three kinds of job, each kept by the result of the one before: a module, one of its
//! entry points as some pass specializes or fuses it, and a pipeline for that. Asking for one that isn't
//! finished starts it, and gives an error that [is pending](crate::Error::is_pending).

mod cache;
mod job;
mod now;

pub use cache::ShaderCache;
pub(crate) use job::{Entry, JobId, Linked, ModuleJob};

use crate::components::Definition;
use crate::gpu::{Gpu, Pipeline, RenderState, Variant};
use crate::scene::Node;
use crate::shader::{EntryKey, Module, Recipe};
use crate::util::Shared;
use crate::util::ThreadPool;
use crate::{Error, ErrorKind, Result, Shader};
use async_channel::{Receiver, Sender, unbounded};
use bevy_ecs::entity::{Entity, EntityHashMap};
use job::{Job, Loaded, PipelineJob};
use rustc_hash::FxHashMap;
use std::sync::{Arc, atomic::Ordering::Relaxed};

const MAX_SWEEPS_PUT_OFF: u32 = 64;

/// What a shader entity holds.
struct Versions {
    current: ModuleJob,
    /// The one that replaces it, once the pipelines that it has in use are ready in that one too.
    next: Option<(ModuleJob, Arc<Job<()>>)>,
}

/// A renderer's side of compiling: the version of each shader entity, and the jobs that it awaits.
pub(crate) struct Compiler {
    pool: ThreadPool,
    /// Whether frames go on while a job is unfinished. A browser has no threads, but takes a while over its verdicts.
    is_in_background: bool,
    pub gpu: Arc<Gpu>,
    cache: ShaderCache,
    entities: EntityHashMap<Versions>,
    /// The engine's own shaders, by source.
    built_in: Vec<(String, ModuleJob)>,
    /// For each unfinished job, the entity that it reloads, if it does.
    awaited: FxHashMap<JobId, Option<Entity>>,
    /// The unfinished jobs that have been asked for since these were last taken.
    missed: Vec<JobId>,
    /// Whether a job that is asked for runs on the asking thread.
    pub is_urgent: bool,
    /// Whether a pipeline is unfinished until a browser has accepted it. Otherwise it is used meanwhile.
    pub awaits_verdicts: bool,
    /// How many jobs have finished. A graph that waits for any looks again when this changes.
    pub progress: u64,
    /// The pipelines that the device refused. It may do better next time.
    refused: Vec<PipelineJob>,
    sweeps_put_off: u32,
    finished: (Sender<JobId>, Receiver<JobId>),
}

impl Compiler {
    /// With no threads, each job runs when it is asked for. They are apart from the threads that record,
    /// so that no frame waits behind a shader.
    pub fn new(gpu: &Arc<Gpu>, cache: Option<ShaderCache>, threads: usize) -> Self {
        Compiler {
            pool: ThreadPool::new("heddle compiler", threads),
            is_in_background: threads > 0,
            gpu: gpu.clone(),
            cache: cache.unwrap_or_default(),
            entities: EntityHashMap::default(),
            built_in: Vec::new(),
            awaited: FxHashMap::default(),
            missed: Vec::new(),
            is_urgent: false,
            awaits_verdicts: false,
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
            current: self.cache.hold(&self.gpu, shader),
            next: None,
        });
        Ok(versions.current.clone())
    }

    /// One of the engine's own shaders.
    pub fn built_in(&mut self, source: &str) -> ModuleJob {
        if let Some((_, module)) = self.built_in.iter().find(|(known, _)| *known == source) {
            return module.clone();
        }
        let module = self.cache.hold(&self.gpu, &Shader::wgsl(source.to_owned()));
        self.built_in.push((source.to_owned(), module.clone()));
        module
    }

    /// Errors call the source by the name of `asker`.
    pub fn module<'a>(&mut self, asker: &Node, job: &'a ModuleJob) -> Result<&'a Loaded> {
        self.demand(&job.job, || {
            let (shader, name) = (
                job.shader.clone(),
                asker.name.as_ref().map_or("shader", |it| it.as_str()).to_owned(),
            );
            move |gpu: &Gpu| Module::new(&gpu.caps, &shader, &name).map(Loaded::new)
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
            move |gpu: &Gpu| module.reflect(&gpu.caps, &key).map(Entry::new)
        };
        self.demand(&job, reflect).cloned()
    }

    /// The kernel of a recipe whose last part is `root`.
    pub fn fused(&mut self, root: &Entry, recipe: &Recipe) -> Result<Arc<Entry>> {
        let link = || {
            let recipe = recipe.clone();
            move |gpu: &Gpu| recipe.link(&gpu.caps).map(Entry::new)
        };
        self.demand(&root.fused.job(&recipe.fingerprint()), link).cloned()
    }

    pub fn pipeline(&mut self, entry: &Entry, variant: Variant) -> Result<Shared<Pipeline>> {
        let is_urgent = variant.empty != 0
            && self.pipeline(entry, Variant { empty: 0, ..variant.clone() }).is_ok();
        let job = entry.pipelines.job(&variant);
        let compile = || {
            let (interface, variant) = (entry.interface.clone(), variant.clone());
            move |gpu: &Gpu| Pipeline::new(gpu, &interface, &variant).map(Shared::new)
        };
        self.demand_pipeline(job, is_urgent, compile)
    }

    /// `empty` is as in a [`Variant`].
    pub fn render_pipeline(
        &mut self,
        linked: &Linked,
        state: RenderState,
        empty: u64,
    ) -> Result<Shared<Pipeline>> {
        let is_urgent = empty != 0 && self.render_pipeline(linked, state.clone(), 0).is_ok();
        let key = (state, empty);
        let job = linked.pipelines.job(&key);
        let compile = || {
            let (interface, (state, empty)) = (linked.link.interface.clone(), key.clone());
            move |gpu: &Gpu| Pipeline::for_draws(gpu, &interface, &state, empty).map(Shared::new)
        };
        self.demand_pipeline(job, is_urgent, compile)
    }

    /// The entity has a new shader. Returns whether its passes can go on with the old one for now.
    pub fn reload(&mut self, node: &Node, shader: &Shader) -> bool {
        let old = self.entities.get(&node.entity).map(|versions| versions.current.clone());
        let Some(old) = old.filter(|old| old.job.has_succeeded() && self.is_in_background) else {
            self.release(node.entity);
            return false;
        };
        let (new, warming) = (self.cache.hold(&self.gpu, shader), Arc::<Job<()>>::default());
        let warm = || {
            let (old, new, name) = (
                old.clone(),
                new.clone(),
                node.name.as_ref().map_or("shader", |it| it.as_str()).to_owned(),
            );
            move |gpu: &Gpu| {
                new.warm_like(&old, gpu, &name);
                Ok(())
            }
        };
        if self.demand(&warming, warm).is_ok() {
            self.finish_after_verdicts(warming.id);
        }
        self.missed.clear();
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

    pub fn take_missed(&mut self) -> Vec<JobId> {
        std::mem::take(&mut self.missed)
    }

    pub fn awaits(&self, job: JobId) -> bool {
        self.awaited.contains_key(&job)
    }

    /// Takes in the jobs that have finished, or if it `waits`, every job. Returns the shaders whose
    /// reloads that completes.
    pub fn collect(&mut self, waits: bool) -> Vec<Entity> {
        let mut reloaded = Vec::new();
        while self.is_busy() {
            puffin::profile_scope!("collect shaders");
            let finished =
                if waits { self.wait_for_one() } else { self.finished.1.try_recv().ok() };
            let Some(job) = finished else { break };
            reloaded.extend(self.take_in(job));
        }
        reloaded
    }

    /// Waits for every job without blocking, and takes each in. `reloaded` gets the shaders whose reloads that completes.
    pub async fn collect_async(&mut self, mut reloaded: impl FnMut(Entity)) {
        while self.is_busy() {
            let job = self.finished.1.recv().await.expect("the compiler has a sender");
            self.take_in(job).into_iter().for_each(&mut reloaded);
        }
    }

    #[cfg(not(target_family = "wasm"))]
    fn wait_for_one(&self) -> Option<JobId> {
        self.finished.1.recv_blocking().ok()
    }

    /// A browser can't wait. Its unfinished jobs are pipelines that lack only a verdict, so they can be used.
    #[cfg(target_family = "wasm")]
    fn wait_for_one(&self) -> Option<JobId> {
        self.awaited.keys().next().copied()
    }

    /// Returns the shader whose reload the finished job completes.
    fn take_in(&mut self, job: JobId) -> Option<Entity> {
        self.progress += 1;
        let entity = self.awaited.remove(&job).flatten()?;
        let versions = self.entities.get_mut(&entity)?;
        (versions.current, _) = versions.next.take_if(|(_, warming)| warming.id == job)?;
        Some(entity)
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
            self.pool.spawn(move || cache.trim());
        }
    }

    /// Lets the pipelines that the device refused be tried again.
    pub fn forget_refusals(&mut self) {
        self.refused.drain(..).for_each(|job| job.is_expired.store(true, Relaxed));
    }

    pub fn forget_device(&self) {
        self.cache.forget(&self.gpu.device);
    }

    /// An urgent one is compiled on this thread. That is for a pass whose usual pipeline is ready and
    /// whose list has just become empty, since a slow frame is better than one that lacks the pass.
    fn demand_pipeline<W>(
        &mut self,
        job: PipelineJob,
        is_urgent: bool,
        prepare: impl Fn() -> W,
    ) -> Result<Shared<Pipeline>>
    where
        W: FnOnce(&Gpu) -> Result<Shared<Pipeline>> + Send + 'static,
    {
        if is_urgent {
            let (work, gpu) = (prepare(), &*self.gpu);
            let _ = job.run(|| work(gpu));
        }
        let pipeline = self.demand(&job, prepare).cloned();
        let kind = pipeline.as_ref().map_err(Error::kind);
        if let Err(ErrorKind::Device | ErrorKind::OutOfMemory) = kind {
            self.refused.push(job.clone());
        }
        match pipeline.as_ref().map_err(Error::clone)?.verdict() {
            Some(verdict) => verdict.and(pipeline),
            None if self.awaits_verdicts && !is_urgent && !self.is_urgent => {
                if self.awaited.insert(job.id, None).is_none() {
                    self.finish_after_verdicts(job.id);
                }
                self.missed.push(job.id);
                Err(Error::pending())
            }
            None => pipeline,
        }
    }

    /// For a job that has run on this thread, and whose pipelines a browser has yet to accept.
    fn finish_after_verdicts(&self, job: JobId) {
        let finished = self.finished.0.clone();
        self.gpu.verdicts.after(move |_| _ = finished.try_send(job))(Ok(()));
    }

    /// `prepare` gives the work, and is called only if it has to be started.
    fn demand<'a, T, W>(
        &mut self,
        job: &'a Arc<Job<T>>,
        prepare: impl FnOnce() -> W,
    ) -> Result<&'a T>
    where
        T: Send + Sync + 'static,
        W: FnOnce(&Gpu) -> Result<T> + Send + 'static,
    {
        if let Some(result) = job.result() {
            return result;
        }
        if self.pool.threads() == 0 || self.is_urgent {
            let (work, gpu) = (prepare(), &*self.gpu);
            let _ = job.run(|| work(gpu));
            return job.result().expect("it has just run");
        }
        self.awaited.entry(job.id).or_insert_with(|| {
            let (job, work, gpu, finished) =
                (job.clone(), prepare(), self.gpu.clone(), self.finished.0.clone());
            // If another renderer has started it, this waits for that one's result.
            self.pool.spawn(move || {
                let _ = job.run(|| work(&gpu));
                let _ = finished.try_send(job.id);
            });
            None
        });
        self.missed.push(job.id);
        Err(Error::pending())
    }
}
