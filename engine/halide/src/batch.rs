//! Runs queued commands as a graph. The next batch with the same kernels gets the same graph, with only its differences
//! edited in, so a pipeline that is called again is replayed.

use crate::region::{MAX_AXES, Region};
use heddle::bevy_ecs::component::Component;
use heddle::{Buffer, Dispatch, Engine, Entity, Graph, Name, PassOf, Result, View};
use std::collections::HashMap;
use std::ops::Range;

/// Every device can bind a buffer from a multiple of this.
pub const ALIGNMENT: u64 = 256;
const MAX_GRAPHS: usize = 32;

/// A dispatch, less its bindings.
pub struct Command {
    /// With its shader, it tells one batch's graph from another's.
    pub name: String,
    pub shader: Entity,
    pub dispatch: Dispatch,
    /// Its first argument, unless it is empty.
    pub uniform: Vec<u8>,
    /// The other arguments: each is an allocation, and a range of that.
    pub buffers: Vec<(u64, Range<u64>)>,
}

/// Where an allocation is during a batch.
pub enum Memory {
    Persistent(Entity),
    Transient(u64),
}

/// The latest is last.
#[derive(Default)]
pub struct Graphs(Vec<Kept>);

struct Kept {
    kernels: Vec<(Entity, String)>,
    graph: Entity,
    passes: Vec<Entity>,
    transients: Vec<Entity>,
    /// One buffer has all uniforms. Its contents are kept here too.
    uniforms: (Entity, Vec<u8>),
}

impl Command {
    /// One of `copy.wgsl`, with the buffers in its order.
    pub fn copy(shader: Entity, region: &Region, buffers: Vec<(u64, Range<u64>)>) -> Self {
        let places = region.axes.iter().flat_map(|it| it.strides).chain(region.starts);
        let unit = if places.chain([region.run]).all(|it| it % 4 == 0) { 4 } else { 1 };
        let count = (region.len() / unit as u64).try_into().unwrap_or(u32::MAX);
        let mut words = vec![
            region.starts[0],
            region.starts[1],
            unit,
            count.into(),
            region.run / unit,
            unit,
            unit,
            0,
        ];
        words
            .extend(region.axes.iter().flat_map(|it| [it.extent, it.strides[0], it.strides[1], 0]));
        words.resize(4 + 4 * MAX_AXES, 1);
        let uniform = words.into_iter().flat_map(|it| (it as u32).to_le_bytes()).collect();
        let entry = if buffers.len() == 2 { "all_of_it" } else { "changes" };
        let dispatch = Dispatch::new(shader).entry(entry).threads(count);
        Command { name: format!("copy {entry}"), shader, dispatch, uniform, buffers }
    }
}

impl Graphs {
    /// Nothing runs if any pass is at fault.
    pub fn submit(
        &mut self,
        engine: &mut Engine,
        commands: &[Command],
        memory: impl Fn(u64) -> Memory,
    ) -> Result<()> {
        let is_it = |kept: &Kept| {
            kept.kernels
                .iter()
                .map(|it| (it.0, &it.1))
                .eq(commands.iter().map(|it| (it.shader, &it.name)))
        };
        let found = self.0.iter().position(is_it).map(|index| self.0.remove(index));
        if self.0.len() == MAX_GRAPHS {
            self.0.remove(0).despawn(engine);
        }
        let kept = self.0.push_mut(found.unwrap_or_else(|| Kept::new(engine, commands)));
        kept.edit(engine, commands, memory)?;
        let frame = engine.record_when_ready(kept.graph, &[])?;
        frame.report().faults.first().cloned().map_or_else(|| frame.submit().map(drop), Err)
    }

    pub fn clear(&mut self, engine: &mut Engine) {
        self.0.drain(..).for_each(|it| it.despawn(engine));
    }
}

/// Compiles a command's kernel, and returns its fault. Nothing runs.
pub fn check(engine: &mut Engine, command: &Command, bytes: impl Fn(u64) -> u64) -> Result<()> {
    let commands = std::slice::from_ref(command);
    let mut kept = Kept::new(engine, commands);
    let edited = kept.edit(engine, commands, |it| Memory::Transient(bytes(it)));
    let faults =
        edited.and_then(|()| Ok(engine.record_when_ready(kept.graph, &[])?.report().faults));
    kept.despawn(engine);
    faults?.first().cloned().map_or(Ok(()), Err)
}

impl Kept {
    fn new(engine: &mut Engine, commands: &[Command]) -> Self {
        let graph = engine.spawn(Graph);
        Kept {
            kernels: commands.iter().map(|it| (it.shader, it.name.clone())).collect(),
            passes: commands
                .iter()
                .map(|it| engine.spawn((Name::new(it.name.clone()), PassOf(graph))))
                .collect(),
            transients: Vec::new(),
            uniforms: (engine.spawn(Name::new("scalars")), Vec::new()),
            graph,
        }
    }

    fn edit(
        &mut self,
        engine: &mut Engine,
        commands: &[Command],
        memory: impl Fn(u64) -> Memory,
    ) -> Result<()> {
        let (mut slots, mut uniforms) = (HashMap::new(), Vec::new());
        for (command, &pass) in commands.iter().zip(&self.passes) {
            let start = uniforms.len() as u64;
            uniforms.extend(&command.uniform);
            uniforms.resize(uniforms.len().next_multiple_of(ALIGNMENT as usize), 0);
            let uniform = View::of(self.uniforms.0).bytes(start..uniforms.len() as u64);
            let mut views = Vec::from_iter((!command.uniform.is_empty()).then_some(uniform));
            for (allocation, range) in &command.buffers {
                let entity = match memory(*allocation) {
                    Memory::Persistent(entity) => entity,
                    Memory::Transient(bytes) => {
                        let next = slots.len();
                        let slot = *slots.entry(allocation).or_insert(next);
                        self.transients.extend(
                            (slot == self.transients.len())
                                .then(|| engine.spawn(Name::new("intermediate"))),
                        );
                        set(
                            engine,
                            self.transients[slot],
                            Buffer::new(bytes).transient_uninitialized(),
                        );
                        self.transients[slot]
                    }
                };
                views.push(View::of(entity).bytes(range.clone()));
            }
            let bind = |dispatch: Dispatch, (position, view)| dispatch.argument(position, view);
            set(engine, pass, views.into_iter().enumerate().fold(command.dispatch.clone(), bind));
        }
        set(engine, self.uniforms.0, Buffer::new(uniforms.len() as u64));
        if uniforms != self.uniforms.1 {
            engine.write(self.uniforms.0, &uniforms)?;
            self.uniforms.1 = uniforms;
        }
        Ok(())
    }

    fn despawn(self, engine: &mut Engine) {
        for entity in
            self.passes.into_iter().chain(self.transients).chain([self.uniforms.0, self.graph])
        {
            engine.world().despawn(entity);
        }
    }
}

/// Inserting a component is an edit even if it is the same.
fn set<C: Component + PartialEq>(engine: &mut Engine, entity: Entity, component: C) {
    if engine.world().get(entity) != Some(&component) {
        engine.world().entity_mut(entity).insert(component);
    }
}
