//! Runs a check, and gets the pipelines and objects that it asks for. No other phase touches the store.

use super::Lowering;
use super::check::{Conditional, Setting, Shaders, check, zeroing};
use super::fallback::Fallback;
use super::flatten::{self, Item};
use super::passes::Fresh;
use crate::components::{Definition, Lifetime, Start};
use crate::gpu::{Bound, Gpu, Object, Place, Slice};
use crate::ir::{
    BuildRef, Call, Checked, DispatchSize, Imports, Input, Op, PipelineRef, Resource,
    ResourceTable, Source, Want,
};
use crate::pipelines::{Compiler, Entry, ModuleJob};
use crate::scene::{Node, Reads, Scene, Watcher};
use crate::shader::{EntryKey, Module, read_only_bindings};
use crate::store::Store;
use crate::{ErrorKind, Result};
use bevy_ecs::entity::{Entity, EntityHashMap};
use heddle_graph::{Effect, Lane, Position, ResourceId, Usage};
use smallvec::SmallVec;
use std::sync::Arc;

/// What lowering works with in one frame.
pub(crate) struct Context<'a> {
    pub scene: &'a Scene,
    pub gpu: &'a Gpu,
    pub compiler: &'a mut Compiler,
    pub store: &'a mut Store,
    pub imports: &'a Imports,
    pub camera: Option<u64>,
}

/// What one round of checks has found out, to spare asking again.
#[derive(Default)]
pub(super) struct Session {
    /// Passes of one kind mostly come one after another.
    last_entry: Option<(Entity, EntryKey, Arc<Entry>)>,
    read_only: EntityHashMap<Arc<[String]>>,
    reads: Reads,
}

/// The compiler's shaders, in the versions that a graph should use.
struct Versions<'a> {
    compiler: &'a mut Compiler,
    fallback: &'a mut Fallback,
    last_entry: &'a mut Option<(Entity, EntryKey, Arc<Entry>)>,
    read_only: &'a mut EntityHashMap<Arc<[String]>>,
}

impl Versions<'_> {
    fn version(&mut self, shader: &Node) -> Result<ModuleJob> {
        Ok(self.fallback.version(shader.entity, self.compiler.version(shader)?))
    }
}

impl Shaders for Versions<'_> {
    fn module(&mut self, shader: &Node) -> Result<Arc<Module>> {
        let version = self.version(shader)?;
        Ok(self.compiler.module(shader, &version)?.module.clone())
    }

    fn entry(&mut self, shader: &Node, key: &EntryKey) -> Result<Arc<Entry>> {
        match self.last_entry {
            Some((last, its_key, entry)) if *last == shader.entity && its_key == key => {
                Ok(entry.clone())
            }
            _ => {
                let version = self.version(shader)?;
                let entry = self.compiler.entry(shader, &version, key)?;
                *self.last_entry = Some((shader.entity, key.clone(), entry.clone()));
                Ok(entry)
            }
        }
    }

    fn built_in(&mut self, asker: &Node, source: &str, key: &EntryKey) -> Result<Arc<Entry>> {
        let module = self.compiler.built_in(source);
        self.compiler.entry(asker, &module, key)
    }

    fn is_reloading(&self, shader: Entity) -> bool {
        self.compiler.is_reloading(shader)
    }

    fn read_only(&mut self, shader: &Node) -> Arc<[String]> {
        let Definition::Shader(source) = &shader.definition else { return Arc::default() };
        self.read_only
            .entry(shader.entity)
            .or_insert_with(|| read_only_bindings(&source.0).into())
            .clone()
    }
}

impl Lowering {
    /// Checks the pass at a position.
    ///
    /// # Errors
    /// If the device is lost.
    pub(super) fn check_one(
        &mut self,
        position: Position,
        context: &mut Context,
        session: &mut Session,
    ) -> Result<Fresh> {
        self.passes_checked += 1;
        let node = context.scene.watch(self.flattened.slot(position).entity, Watcher::NOBODY)?;
        let mut checked = self.run_check(position, node, None, context, session);
        let mut takes_params = false;
        if checked.fault.is_none() {
            let acquired = self
                .acquire_resources(&checked, context)
                .and_then(|()| self.mirror_ranges(&checked, context));
            match acquired.and_then(|()| acquire_calls(&mut checked, context)) {
                Ok(has_uniform) => {
                    takes_params = has_uniform;
                    self.prepare_zeroing(position, (node, &checked), context, session);
                }
                Err(error) if error.kind() == ErrorKind::DeviceLost => return Err(error),
                Err(error) => {
                    let failed = self.run_check(position, node, Some(error), context, session);
                    self.retired.push(Arc::new(std::mem::replace(&mut checked, failed)));
                }
            }
        }
        if checked.fault.is_some() {
            // The host can have an export while its passes wait. Any fault in this is told once they run.
            checked
                .resources
                .iter()
                .for_each(|&id| _ = self.acquire_resource(id, &checked, context));
        }
        let (arena, within) = (&mut context.store.arena, self.flattened.slot(position).within);
        match node.definition {
            Definition::RenderPass(_) => arena.note_inherited(node.entity),
            _ if !takes_params => arena.note_read_by_check(node.entity),
            _ => {}
        }
        let has_bad_params =
            checked.fault.as_ref().is_some_and(|it| it.kind() == ErrorKind::Params);
        if let Some(render_pass) = within.filter(|_| checked.reads_inherited || has_bad_params) {
            arena.note_heir(node.entity, self.flattened.slot(render_pass).entity, true);
        }
        self.volatile.note_imports(&session.reads.take_imports(), context);
        Ok(Fresh { checked, reads: session.reads.take(), jobs: context.compiler.take_missed() })
    }

    fn run_check(
        &mut self,
        position: Position,
        node: &Node,
        known: Option<crate::Error>,
        context: &mut Context,
        session: &mut Session,
    ) -> Checked {
        self.with_setting(position, context, session, |setting, shaders, resources| {
            check(node, setting, known, shaders, resources)
        })
    }

    /// Readies the kernels that zero a pass's large transient textures, where a frame is likely to need that.
    /// If it fails, fills do as well.
    fn prepare_zeroing(
        &mut self,
        position: Position,
        user: (&Node, &Checked),
        context: &mut Context,
        session: &mut Session,
    ) {
        let mut wanted = SmallVec::<[ResourceId; 2]>::new();
        for step in user.1.steps.iter().take_while(|_| context.gpu.caps.has_slow_transfers) {
            step.op.each_access(|region, usage, effect| {
                let resource = &self.out.resources[region.resource];
                let is_likely = match resource.source {
                    Source::Transient(Start::Unwritten) => {
                        effect == Effect::Update && usage != Usage::Attachment
                    }
                    source => source == Source::Transient(Start::Zeroed),
                };
                if is_likely && resource.zeroing.is_none() && resource.desc.shape().is_some() {
                    wanted.push(region.resource);
                }
            });
        }
        for id in wanted {
            let was_urgent = std::mem::replace(&mut context.compiler.is_urgent, true);
            let mut kernels =
                self.with_setting(position, context, session, |setting, shaders, resources| {
                    zeroing(id, user.0, setting, shaders, resources)
                });
            kernels.take_if(|it| acquire_calls(it, context).is_err());
            context.compiler.is_urgent = was_urgent;
            self.out.resources[id].zeroing = kernels.map(Arc::new);
        }
    }

    /// Calls `work` with what the pass at a position is checked against.
    fn with_setting<T>(
        &mut self,
        position: Position,
        context: &mut Context,
        session: &mut Session,
        work: impl FnOnce(Setting, &mut dyn Shaders, &mut ResourceTable) -> T,
    ) -> T {
        let pass = self.flattened.slot(position).entity;
        let canvas = |render_pass| self.occurrences.checked(render_pass)?.canvas.as_deref();
        let render_pass =
            self.flattened.slot(position).within.map(|it| self.flattened.slot(it).entity);
        let setting = Setting {
            scene: context.scene,
            caps: &context.gpu.caps,
            watcher: session.reads.watcher(),
            imports: context.imports,
            dedicated: self.dedicated.resources(),
            params: context.store.arena.params(pass),
            inherited: render_pass.and_then(|it| Some((it, context.store.arena.params(it)?))),
            is_once: !self.flattened.once.is_empty() && self.flattened.place(pass).is_once,
            within: self.flattened.slot(position).within.map(canvas),
            conditional: self.flattened.slot(position).condition.map(|test| {
                let flatten::Place { starts_rounds, is_once_if: is_once, .. } =
                    self.flattened.place(pass);
                Conditional { group: self.flattened.slot(test).entity, starts_rounds, is_once }
            }),
            is_group: matches!(self.flattened.slot(position).item, Item::Test(_)),
        };
        let mut shaders = Versions {
            compiler: context.compiler,
            fallback: &mut self.fallback,
            last_entry: &mut session.last_entry,
            read_only: &mut session.read_only,
        };
        work(setting, &mut shaders, &mut self.out.resources)
    }

    fn acquire_resources(&mut self, checked: &Checked, context: &mut Context) -> Result<()> {
        checked.resources.iter().try_for_each(|&id| {
            self.acquire_resource(id, checked, context).map_err(|error| {
                match checked.steps.iter().find_map(|step| step.op.binding_of(id)) {
                    Some(binding) => error.at_binding(binding),
                    None => error,
                }
            })
        })
    }

    fn acquire_resource(
        &mut self,
        id: ResourceId,
        user: &Checked,
        context: &mut Context,
    ) -> Result<()> {
        let Resource { entity, desc, source, is_per_camera, ref object, ref bases, .. } =
            self.out.resources[id];
        let (store, camera) = (&mut *context.store, context.camera.filter(|_| is_per_camera));
        let lifetime = match source {
            _ if object.is_some() && camera.is_none() => return Ok(()),
            Source::Transient(_) | Source::Empty => return Ok(()),
            Source::Import => None,
            Source::Persistent => Some(Lifetime::Persistent),
            Source::Exported => Some(Lifetime::Exported),
            Source::History { .. } => Some(Lifetime::History),
            Source::Table(table) => {
                // A pass that only uses a member doesn't need the table.
                if user.steps.iter().any(|step| step.op.binding_of(id).is_some()) {
                    self.out.resources[id].object =
                        Some(store.table(context.scene, entity, &table)?);
                    self.volatile.tables.insert(id);
                    // wgpu's tables can't change, so each change makes another.
                    self.out.resources[id].is_volatile = context.gpu.caps.lane == Lane::Tracked;
                    self.out.resources[id].is_volatile.then(|| self.volatile.add(id));
                }
                return Ok(());
            }
            Source::Structure(capacity) => {
                self.out.resources[id].object = Some(store.structure(entity, capacity)?);
                return Ok(());
            }
            Source::Zeros | Source::Upload => {
                let target = user.upload.clone();
                let buffer = match (context.scene.get(entity).map(|node| &node.definition), target)
                {
                    (Some(Definition::Upload(it)), Some(layout)) => {
                        store.upload(entity, *layout, &it.data)?
                    }
                    _ => store.pattern(0)?.source,
                };
                self.out.resources[id].object = Some(Object::Buffer(buffer));
                return Ok(());
            }
        };
        // Its size may rest on an import, and another graph or camera may then replace its object.
        let is_volatile = !bases.is_empty() || is_per_camera || store.is_swapped(entity);
        let object = match lifetime {
            None => context.imports.get(entity).cloned(),
            Some(lifetime) => {
                let node = context.scene.watch(entity, Watcher::NOBODY)?;
                let owner =
                    camera.filter(|_| self.writes(user, entity) || store.differs(entity, desc));
                camera.into_iter().for_each(|camera| store.switch_to(entity, camera));
                Some(store.persistent_for(owner, node, desc, lifetime)?)
            }
        };
        if is_volatile || lifetime.is_none() {
            self.volatile.add(id);
            self.out.resources[id].is_volatile = true;
        }
        self.out.resources[id]
            .object
            .get_or_insert_with(|| object.expect("the check found it supplied"));
        Ok(())
    }

    fn writes(&self, checked: &Checked, resource: Entity) -> bool {
        let is_it = |id: ResourceId| self.out.resources[id].entity == resource;
        let mut writes = checked.swapped().is_some();
        for step in checked.steps.iter().filter(|_| checked.fault.is_none()) {
            step.op.each_access(|region, _, effect| {
                writes |= effect.writes() && is_it(region.resource)
            });
        }
        writes
    }
}

/// Fills in each step's bindings and pipelines. Returns whether one takes the params as a uniform.
pub(super) fn acquire_calls(checked: &mut Checked, context: &mut Context) -> Result<bool> {
    let (mut takes_params, mut pipelines) = (false, Ok(()));
    for step in &mut checked.steps {
        let (op, mut verdict) = (&mut Arc::make_mut(step).op, None);
        for Call { pipeline, inputs, .. } in op.calls_mut() {
            for (index, input) in inputs.iter_mut().enumerate() {
                let Input::Wanted(want) = input else { continue };
                takes_params |= matches!(want, Want::Params(..));
                let bound = bind(want, checked.entity, context.store, &mut verdict);
                let (bound, lease) =
                    bound.map_err(|error| match pipeline.interface().slots.get(index) {
                        Some(slot)
                            if matches!(
                                want,
                                Want::Params(..) | Want::Inherited(..) | Want::Sampler(_)
                            ) =>
                        {
                            error.at_binding(&slot.name)
                        }
                        _ => error,
                    })?;
                checked.leases.extend(lease);
                *input = Input::Fixed(bound);
            }
            // All pipelines are asked for before any is needed, so that they compile side by side.
            let ready = match pipeline {
                PipelineRef::Compute(entry, variant) => {
                    context.compiler.pipeline(entry, variant.clone())
                }
                PipelineRef::Render(linked, state, empty) => {
                    context.compiler.render_pipeline(linked, (**state).clone(), *empty)
                }
                PipelineRef::Ready(_) => continue,
            };
            pipelines = pipelines.and(ready.map(|ready| *pipeline = PipelineRef::Ready(ready)));
        }
        if let Op::Build(build, _) = op
            && let BuildRef::Wanted(structure, plan) = build
        {
            *build = BuildRef::Ready(context.store.build(*structure, plan)?);
        }
        if let (Op::Dispatch(_, DispatchSize::Guard(index)), Some(verdict)) = (op, verdict) {
            *index = verdict;
        }
    }
    pipelines.map(|()| takes_params)
}

fn bind(
    want: &Want,
    pass: Entity,
    store: &mut Store,
    verdict: &mut Option<usize>,
) -> Result<(Bound, Option<crate::util::Lease>)> {
    let (slice, lease) = match *want {
        Want::Sampler(sampler) => return Ok((Bound::Sampler(store.sampler(sampler)?), None)),
        Want::Zeros(bytes) => (Slice::new(&store.pattern(0)?.source, 0, bytes), None),
        Want::Params(ref layout, parent) => {
            store.params(pass, layout, parent).map(|(slice, lease)| (slice, Some(lease)))?
        }
        Want::Inherited(ref layout, render_pass) => store
            .inherited_params(render_pass, layout)
            .map(|(slice, lease)| (slice, Some(lease)))?,
        Want::Words(words) => store.words(words).map(|(slice, lease)| (slice, Some(lease)))?,
        Want::Verdict => {
            let (index, slice, lease) = store.verdict()?;
            *verdict = Some(index);
            (slice, Some(lease))
        }
    };
    Ok((Bound::Place(Place::Buffer(slice)), lease))
}

impl Context<'_> {
    /// Brings forward the camera's own copy of a resource. Returns whether what is then stored for
    /// the resource is still what it was checked as.
    pub(super) fn is_stored_as_checked(&mut self, resource: &Resource) -> bool {
        if let Some(camera) = self.camera.filter(|_| resource.is_per_camera) {
            self.store.switch_to(resource.entity, camera);
        }
        if let Source::Table(_) | Source::Structure(_) = resource.source {
            return self.store.stored_binding(resource.entity).is_some();
        }
        self.store.has_storage(resource.entity)
            && !self.store.differs(resource.entity, resource.desc)
    }

    /// The object of a resource that has been acquired, or a history resource's other one.
    pub(super) fn stored(&self, resource: Entity, spare: bool) -> &Object {
        self.store.stored_binding(resource).unwrap_or_else(|| self.store.copy_of(resource, spare))
    }
}
