//! Keeps a world and the model in step through random edits, and compares them.

use super::generate::{self, Picker};
use super::holding::{self, Round, Stop};
use super::model::{Life, Op, Paint, Resource, Shape, Size, Word};
use super::routes::{self, Route};
use super::spawn::{self, Names, SLAB_WORDS, Slab};
use crate::support::*;
use fastrand::Rng;
use heddle::{bevy_ecs::hierarchy::ChildOf, *};
use std::collections::{HashMap, HashSet};

/// An operation is a group, since some take several passes.
struct Spawned {
    op: Op,
    group: Entity,
    pass: Entity,
    rounds: usize,
    /// A pass in its group whose shader is loading.
    waits_for: Option<Entity>,
    is_optional: bool,
}

/// What kind of graphs to make, and how long to run each.
#[derive(Clone, Copy)]
pub struct Recipe {
    pub rounds: u32,
    pub frames_between_edits: u32,
    /// Whether passes may wait, lists may be empty, and transients may be read before they are written.
    pub has_gaps: bool,
}

struct Scenario<'a> {
    engine: &'a mut Engine,
    rng: Rng,
    has_gaps: bool,
    /// It owns every other entity.
    graph: Entity,
    shaders: [[Entity; 2]; 2],
    resources: Vec<Resource>,
    entities: Vec<Entity>,
    imports: Vec<(Entity, HostObject)>,
    slab: Slab,
    routes: Vec<Route>,
    ops: Vec<Spawned>,
    expected: HashMap<(u64, Entity), Vec<Word>>,
}

/// Returns how many words had a specified value to compare, and how many frames ran.
pub fn run(engine: &mut Engine, seed: u64, recipe: Recipe) -> (usize, u64) {
    let Recipe { rounds, frames_between_edits, has_gaps } = recipe;
    let (graph, frames_before) = (engine.spawn(Graph), engine.counters().frames);
    let shaders = spawn::shaders(engine, graph);
    let (resources, entities, imports, ops, expected) = Default::default();
    let rng = Rng::with_seed(seed);
    let mut scenario = Scenario {
        slab: (host_buffer(engine, &vec![0; SLAB_WORDS]), 0),
        routes: routes::available(engine),
        engine,
        rng,
        has_gaps,
        graph,
        shaders,
        resources,
        entities,
        imports,
        ops,
        expected,
    };

    // Some are long enough to be recorded on several threads.
    let len = if seed % 8 == 7 { 700 } else { scenario.rng.usize(5..70) };
    (0..len.min(200) / 3 + 4).for_each(|_| scenario.add_resource());
    (0..len).for_each(|index| scenario.add_op(index));
    for _ in 0..rounds {
        (0..frames_between_edits).for_each(|_| scenario.frame());
        (0..scenario.rng.u8(0..3)).for_each(|_| scenario.edit());
    }
    let frames = scenario.engine.counters().frames - frames_before;
    let compared = scenario.compare();
    scenario.engine.world().despawn(graph);
    (compared, frames)
}

impl Scenario<'_> {
    fn add_resource(&mut self) {
        let resource = generate::resource(&mut self.rng, self.has_gaps);
        let contents: Vec<u32> = resource.words.iter().flatten().copied().collect();
        let entity = self.engine.spawn(ChildOf(self.graph));
        macro_rules! insert {
            ($component:expr) => {
                match resource.life {
                    Life::Persistent => {
                        self.engine.insert(entity, $component.with_contents(&contents))
                    }
                    Life::History => {
                        self.engine.insert(entity, $component.with_contents(&contents).history())
                    }
                    Life::Plain => self.engine.insert(entity, $component.transient()),
                    Life::Zeroed => self.engine.insert(entity, $component.transient_zeroed()),
                    Life::Uninitialized => {
                        self.engine.insert(entity, $component.transient_uninitialized())
                    }
                    Life::Imported => {
                        self.engine.insert(entity, Import);
                        self.imports.push((
                            entity,
                            spawn::import(self.engine, resource.shape, &contents, &mut self.slab),
                        ));
                    }
                }
            };
        }
        match resource.shape {
            Shape::Buffer { words } => insert!(Buffer::of::<u32>(words)),
            Shape::Texture { format, width, height, mips, layers } => {
                let format = spawn::texture_format(format);
                insert!(Texture::new(format, width, height).mips(mips).layers(layers))
            }
        }
        self.resources.push(resource);
        self.entities.push(entity);
    }

    fn picker(&mut self, position: usize) -> Picker<'_> {
        Picker {
            rng: &mut self.rng,
            resources: &self.resources,
            around: position / 3,
            has_gaps: self.has_gaps,
            routes: &self.routes,
            depth: 0,
        }
    }

    fn names(&self) -> Names<'_> {
        Names { shaders: self.shaders, resources: &self.resources, entities: &self.entities }
    }

    fn add_op(&mut self, position: usize) {
        let op = self.picker(position).op();
        let group = match self.ops.get(position) {
            Some(next) => self.engine.spawn((Group, Before(next.group))),
            None => self.engine.spawn((Group, PassOf(self.graph))),
        };
        let names =
            Names { shaders: self.shaders, resources: &self.resources, entities: &self.entities };
        let pass = names.spawn(self.engine, &op, group);
        let is_optional = self.has_gaps && self.rng.bool();
        if is_optional {
            self.engine.insert(group, Optional);
        }
        self.ops
            .insert(position, Spawned { op, group, pass, rounds: 1, waits_for: None, is_optional });
    }

    fn edit(&mut self) {
        let position = self.rng.usize(0..self.ops.len());
        match self.rng.u8(0..if self.has_gaps { 26 } else { 13 }) {
            13.. => self.toggle_waiting(position),
            10..13 => self.switch(position % 3),
            0 => self.add_op(position),
            1 if self.ops.len() > 1 => {
                assert!(self.engine.world().despawn(self.ops.remove(position).group))
            }
            2 if position > 0 => {
                let (moved, after) = (self.ops.remove(position), self.rng.usize(0..position));
                self.engine.insert(moved.group, After(self.ops[after].group));
                self.ops.insert(after + 1, moved);
            }
            3 => self.edit_resource(position),
            _ => self.edit_values(position),
        }
    }

    fn toggle_waiting(&mut self, position: usize) {
        let spawned = &mut self.ops[position];
        match spawned.waits_for.take() {
            Some(pass) => assert!(self.engine.world().despawn(pass)),
            None => {
                let pass = self.engine.spawn(PassOf(spawned.group));
                let shader = self.engine.spawn((Loading, ChildOf(pass)));
                self.engine.insert(pass, Dispatch::new(shader));
                spawned.waits_for = Some(pass);
            }
        }
    }

    /// Among few operations, so that settings come round again.
    fn switch(&mut self, position: usize) {
        let spawned = &mut self.ops[position];
        // Readbacks are told apart by their frames and passes.
        spawned.rounds =
            self.rng.usize(0..if matches!(spawned.op, Op::Readback(_)) { 2 } else { 4 });
        let mut group = self.engine.world().entity_mut(spawned.group);
        match spawned.rounds {
            0 => group.insert(Off),
            rounds => group.remove::<Off>().insert(Repeat(rounds as u32)),
        };
    }

    fn edit_values(&mut self, position: usize) {
        let (mut op, pass) = (self.ops[position].op.clone(), self.ops[position].pass);
        match &mut op {
            Op::Dispatch { source, target, size: Size::Threads(threads), .. }
                if self.rng.bool() =>
            {
                *threads = self.rng.u32(0..=target.words.len() as u32);
                self.engine
                    .insert(pass, self.names().dispatch(source.as_ref(), target).threads(*threads));
            }
            Op::Dispatch { salt, .. } | Op::Draw(Paint { salt, .. }) => {
                *salt = self.rng.u32(..);
                let world = self.engine.world();
                let has_own = world.get::<Params>(pass).is_some();
                let holder = if has_own { pass } else { world.get::<PassOf>(pass).unwrap().0 };
                world.get_mut::<Params>(holder).unwrap().set("salt", *salt);
            }
            Op::Upload(target, words) => {
                *words = self.picker(0).words(words.len());
                self.engine.insert(pass, Upload::new(self.names().view(target), words));
            }
            _ => self.edit_resource(position),
        }
        self.ops[position].op = op;
    }

    /// Swaps an import, grows a buffer, or writes from outside the graph.
    fn edit_resource(&mut self, position: usize) {
        let part = self.picker(position).part(false);
        let (entity, view) = (self.entities[part.resource], self.names().view(&part));
        let Resource { shape, life, .. } = self.resources[part.resource];
        let fresh = self.picker(0).words(shape.words());
        let resource = &mut self.resources[part.resource];
        match (life, shape) {
            (Life::Imported, _) => {
                let import = self.imports.iter_mut().find(|(import, _)| *import == entity).unwrap();
                import.1 = spawn::import(self.engine, shape, &fresh, &mut self.slab);
                resource.words = fresh.into_iter().map(Some).collect();
            }
            (Life::Persistent | Life::Zeroed, Shape::Buffer { words }) if self.rng.bool() => {
                let words = words + self.rng.usize(1..500);
                let buffer = Buffer::of::<u32>(words);
                self.engine.insert(
                    entity,
                    if life == Life::Zeroed { buffer.transient_zeroed() } else { buffer },
                );
                resource.shape = Shape::Buffer { words };
                resource.words.resize(words, Some(0));
            }
            (Life::Persistent | Life::History, _) => {
                let fresh = &fresh[..part.words.len()];
                self.engine.write(view, fresh).unwrap();
                resource.words.splice(part.words, fresh.iter().copied().map(Some));
            }
            _ => {}
        }
    }

    fn frame(&mut self) {
        let frame = match self.engine.record_when_ready(self.graph, &self.imports) {
            // It must leave everything as it was, like a frame that is dropped.
            Err(error) if error.needed_budget().is_some() => return,
            frame => frame.unwrap(),
        };
        if self.rng.u8(0..8) == 0 {
            return;
        }
        let number = frame.number();
        let report = frame.submit().unwrap();
        let all: Vec<_> =
            self.ops.iter().flat_map(|it| std::iter::repeat_n(it, it.rounds)).collect();
        let rounds: Vec<_> = (all.iter())
            .map(|it| Round {
                op: &it.op,
                waits: it.waits_for.is_some(),
                is_optional: it.is_optional,
            })
            .collect();
        let verdict = holding::decide(&self.resources, &rounds);
        let stopped = all.iter().zip(&verdict.stops).filter(|it| it.1.is_some());
        let stopped: HashSet<_> = stopped.map(|(spawned, _)| spawned.pass).collect();
        for Spawned { op, pass, .. } in &self.ops {
            assert_eq!(report.held_back.contains(pass), stopped.contains(pass), "{op:?}");
        }
        let is_expected = |it: &Error| self.has_gaps && it.kind() == ErrorKind::Uninitialized;
        assert!(report.faults.iter().all(is_expected), "{:?}", report.faults);

        let running = all.iter().zip(&verdict.stops).filter_map(|(spawned, stop)| {
            match (&spawned.op, stop) {
                (op, None) => Some((spawned.pass, op.clone())),
                (Op::Draw(paint), Some(Stop::DrawsNothing)) => {
                    Some((spawned.pass, Op::Draw(Paint { draws_nothing: true, ..paint.clone() })))
                }
                _ => None,
            }
        });
        let running: Vec<_> = running.collect();
        let ops = running.iter().map(|(_, op)| op);
        let seen = super::interpret::run_frame(&mut self.resources, &verdict.is_unfinished, ops);
        let readbacks = running.iter().filter(|(_, op)| matches!(op, Op::Readback(_)));
        self.expected.extend(readbacks.map(|&(pass, _)| (number, pass)).zip(seen));
    }

    fn compare(&mut self) -> usize {
        let mut compared = 0;
        let mut compare = |what: String, actual: &[u32], expected: &[Word]| {
            assert_eq!(actual.len(), expected.len(), "{what}");
            let wrong = actual
                .iter()
                .zip(expected)
                .position(|(&actual, expected)| expected.is_some_and(|it| it != actual));
            assert_eq!(wrong, None, "{what} is wrong at this word");
            compared += expected.iter().flatten().count();
        };
        let readbacks = self.engine.readbacks();
        assert_eq!(readbacks.len(), self.expected.len());
        for (frame, pass, words) in readbacks {
            compare(
                format!("readback {pass} of frame {frame}"),
                &words,
                &self.expected[&(frame, pass)],
            );
        }
        for (&entity, resource) in self.entities.iter().zip(&self.resources) {
            let words =
                match (resource.life, self.imports.iter().find(|(import, _)| *import == entity)) {
                    (_, Some((_, HostObject::Buffer(buffer)))) => host_read(self.engine, buffer),
                    (_, Some((_, HostObject::Range { buffer, range, .. }))) => {
                        host_read(self.engine, buffer)
                            [range.start as usize / 4..range.end as usize / 4]
                            .to_vec()
                    }
                    (_, Some((_, HostObject::Texture(texture)))) => {
                        host_texels(self.engine, texture)
                    }
                    (Life::Persistent | Life::History, _) => self.engine.words(entity),
                    _ => continue,
                };
            compare(
                format!("{:?} {:?} {entity}", resource.life, resource.shape),
                &words,
                &resource.words,
            );
        }
        compared
    }
}
