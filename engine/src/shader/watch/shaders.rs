//! Reloads shader entities from their files.

use super::monitor::{Monitor, Touched, Trail};
use crate::error::fault;
use crate::shader::files;
use crate::{Result, Shader};
use bevy_ecs::entity::{Entity, EntityHashMap};
use bevy_ecs::world::World;
use crossbeam::channel::{Receiver, Sender, select, unbounded};
use std::path::{Path, PathBuf};

/// Reloads [`Shader`]s when their files or their imports change. It needs the `watch` feature.
///
/// ```no_run
/// # let mut engine = heddle::Engine::headless()?;
/// let blur = engine.spawn(heddle::Shader::load("blur.wesl")?.define("WIDE", true));
/// let mut watcher = heddle::ShaderWatcher::new()?;
/// watcher.watch(blur, "blur.wesl");
///
/// // Each frame:
/// for (_, result) in watcher.update(engine.world()) {
///     result.unwrap_or_else(|error| eprintln!("{error}"));
/// }
/// # Ok::<(), heddle::Error>(())
/// ```
///
/// It follows symbolic links, notices a change however the editor saves it, and also watches for
/// files that don't exist yet. It doesn't notice when a folder above the file's own folder is
/// renamed.
///
/// Files are read on a thread of the watcher's own, which ends when the watcher is dropped.
#[derive(Debug)]
pub struct ShaderWatcher {
    /// Each with the number of its latest request, to tell results for a path that it had before.
    watched: EntityHashMap<u64>,
    requests_made: u64,
    requests: Sender<(Entity, Option<Watch>)>,
    results: Receiver<(Entity, u64, Result<Shader>)>,
}

type Load = fn(&Path, &mut dyn FnMut(&Path)) -> Result<Shader>;

struct Watch {
    request: u64,
    path: PathBuf,
    load: Load,
    trail: Trail,
    last: Option<Result<Shader>>,
}

impl ShaderWatcher {
    /// Creates a watcher that has no files yet.
    ///
    /// # Errors
    /// If the operating system refuses another watcher or thread.
    pub fn new() -> Result<Self> {
        let ((requests, inbox), (outbox, results)) = (unbounded(), unbounded());
        let monitor = Monitor::new()?;
        std::thread::Builder::new()
            .name("heddle watcher".to_owned())
            .spawn(move || serve(monitor, &inbox, &outbox))
            .map_err(|error| fault!(Limit, "the watcher's thread didn't start: {error}"))?;
        Ok(ShaderWatcher { watched: EntityHashMap::default(), requests_made: 0, requests, results })
    }

    /// Starts to reload an entity's shader from this path, with [`Shader::load`]. That goes on
    /// until the entity is despawned or given another path. Neither the shader nor the file has to
    /// exist yet.
    ///
    /// A reloaded shader keeps what was set with [`define`](Shader::define) and
    /// [`module`](Shader::module). It doesn't stay [`unchecked`](Shader::unchecked), because that
    /// promise was made about the old code.
    pub fn watch(&mut self, entity: Entity, path: impl Into<PathBuf>) {
        self.request(entity, path.into(), files::load);
    }

    /// Like [`watch`](Self::watch), through [`Shader::load_foreign`].
    ///
    /// # Safety
    /// As for [`Shader::load_foreign`], for everything that the files will ever hold.
    pub unsafe fn watch_foreign(&mut self, entity: Entity, path: impl Into<PathBuf>) {
        // SAFETY: the caller vouches for every version of the files.
        self.request(entity, path.into(), |path, hook| unsafe { files::load_foreign(path, hook) });
    }

    /// Whether this entity's files are still being watched.
    pub fn is_watching(&self, entity: Entity) -> bool {
        self.watched.contains_key(&entity)
    }

    /// Inserts the shaders whose files have changed. Call it once a frame. It never waits.
    ///
    /// The result has `Ok` for each entity that got a new shader. It has an error for each entity
    /// that keeps its old shader because a file can't be read or watched.
    ///
    /// A shader that doesn't compile is inserted like any other, and the frame's report then has
    /// the error.
    pub fn update(&mut self, world: &mut World) -> Vec<(Entity, Result<()>)> {
        self.watched.retain(|&entity, _| {
            let is_alive = world.get_entity(entity).is_ok();
            if !is_alive {
                let _ = self.requests.send((entity, None));
            }
            is_alive
        });
        let mut outcomes = Vec::new();
        for (entity, request, result) in self.results.try_iter() {
            let is_wanted = self.watched.get(&entity) == Some(&request);
            let (true, Ok(mut target)) = (is_wanted, world.get_entity_mut(entity)) else {
                continue;
            };
            let old = target.get::<Shader>();
            let result = result.map(|new| old.into_iter().fold(new, with_settings_of));
            if result.is_err() || result.as_ref().ok() != old {
                outcomes.push((entity, result.map(|new| _ = target.insert(new))));
            }
        }
        outcomes
    }

    fn request(&mut self, entity: Entity, path: PathBuf, load: Load) {
        self.requests_made += 1;
        let request = self.requests_made;
        self.watched.insert(entity, request);
        let watch = Watch { request, path, load, trail: Trail::new(), last: None };
        let _ = self.requests.send((entity, Some(watch)));
    }
}

fn with_settings_of(new: Shader, old: &Shader) -> Shader {
    let supplied = old.0.modules.iter().filter(|(_, module)| !module.is_from_file);
    let new = supplied.fold(new, |new, (name, module)| new.module(name, module.text.clone()));
    old.0.defines.iter().fold(new, |new, (name, value)| new.define(name, value))
}

fn serve(
    mut monitor: Monitor,
    inbox: &Receiver<(Entity, Option<Watch>)>,
    outbox: &Sender<(Entity, u64, Result<Shader>)>,
) {
    let mut watches = EntityHashMap::<Watch>::default();
    loop {
        let mut touched = Vec::new();
        select! {
            recv(inbox) -> first => {
                let Ok(first) = first else { return };
                for (entity, watch) in [first].into_iter().chain(inbox.try_iter()) {
                    watches.remove(&entity);
                    watches.extend(watch.map(|watch| (entity, watch)));
                }
            }
            recv(monitor.events) -> first => {
                let Ok(first) = first else { return };
                let matters = |it: &Touched| watches.values().any(|watch| it.is_on(&watch.trail));
                touched = monitor.settle(first, matters);
                if touched.is_empty() {
                    continue;
                }
            }
        }
        for (&entity, watch) in &mut watches {
            if (watch.last.is_none() || touched.iter().any(|it| it.is_on(&watch.trail)))
                && let Some(result) = watch.reload(&mut monitor)
            {
                let _ = outbox.send((entity, watch.request, result));
            }
        }
        monitor.keep_only(watches.values().map(|watch| &watch.trail));
    }
}

impl Watch {
    /// The result, if it differs from the last.
    fn reload(&mut self, monitor: &mut Monitor) -> Option<Result<Shader>> {
        self.trail.clear();
        let mut watching = Ok(());
        let result = (self.load)(&self.path, &mut |path| {
            watching = watching.clone().and(monitor.follow(path, &mut self.trail));
        });
        let result = watching.and(result);
        (self.last.as_ref() != Some(&result)).then(|| self.last.insert(result).clone())
    }
}
