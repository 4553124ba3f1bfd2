//! The passes that don't run, why, and what they would have used.

use super::describe::{Place, Subject};
use super::{Absent, Resource, Use};
use crate::components::{Definition, NamedBinding, Size, View};
use crate::scene::Watcher;
use bevy_ecs::entity::{Entity, EntityHashMap, EntityHashSet};
use heddle_graph::Effect;
use rustc_hash::FxHashSet;

/// What the lists of absent passes are made from.
pub(super) struct Absences<'a> {
    subject: &'a Subject<'a>,
    resources: &'a [Resource],
    places: &'a EntityHashMap<Place>,
    /// The index of each entity among the resources.
    indices: EntityHashMap<usize>,
}

impl<'a> Absences<'a> {
    pub fn new(
        subject: &'a Subject<'a>,
        resources: &'a [Resource],
        places: &'a EntityHashMap<Place>,
    ) -> Self {
        let indices = resources.iter().enumerate().map(|(index, it)| (it.name.entity, index));
        Absences { subject, resources, places, indices: indices.collect() }
    }

    pub fn culled(&self, steps: &[super::Step]) -> Vec<Absent> {
        let lowered = &self.subject.lowered;
        let mut uses = vec![Vec::<&Use>::new(); lowered.passes.len()];
        for (step, described) in lowered.steps.iter().zip(steps) {
            // A render pass's many draws are listed with only what it writes.
            let written: Vec<_> = described.uses.iter().filter(|it| it.effect.writes()).collect();
            step.draws.iter().for_each(|&draw| uses[draw].extend(&written));
            step.fused.iter().for_each(|&pass| uses[pass].extend(&written));
            uses[step.pass].extend(&described.uses);
        }
        let absent = |pass: usize| {
            let (entity, mut seen) = (lowered.passes[pass].entity, FxHashSet::default());
            let written = uses[pass].iter().filter(|it| it.effect.writes());
            let written = written.map(|it| &self.resources[it.resource].name);
            let names = written.filter(|it| it.entity != entity && seen.insert(&it.label));
            let reason = match &Vec::from_iter(names.map(|it| &*it.label))[..] {
                [] => "it has nothing to write".to_owned(),
                names => format!("what it writes to {} never leaves the frame", names.join(", ")),
            };
            let uses = uses[pass].iter().map(|it| (it.resource, it.effect, it.part.is_empty()));
            self.absent(entity, reason, uses.collect())
        };
        (0..lowered.passes.len())
            .filter(|&pass| lowered.passes[pass].is_culled)
            .map(absent)
            .collect()
    }

    pub fn held_back(&self) -> Vec<Absent> {
        let (passes, mut seen) = (self.subject.lowered.passes.iter(), EntityHashSet::new());
        let held = passes.filter(|pass| pass.is_held && seen.insert(pass.entity));
        let absent = held.map(|pass| {
            let reason = match &pass.fault {
                Some(fault) if fault.is_pending() => "its shader is still compiling".to_owned(),
                Some(fault) => fault.to_string(),
                None => "it waits for another pass that is held back".to_owned(),
            };
            self.absent(pass.entity, reason, self.possible_reads(pass.entity))
        });
        absent.collect()
    }

    /// Those that are switched off, and the run-once passes that have run.
    pub fn off(&self) -> Vec<Absent> {
        let is_pass = |entity| {
            let definition = self.subject.scene.get(entity).map(|node| &node.definition);
            !matches!(definition, None | Some(Definition::Group(_) | Definition::Graph(_)))
        };
        let absent = self.places.iter().filter_map(|(&entity, place)| {
            let reason = place.why_off.filter(|_| is_pass(entity))?;
            Some(self.absent(entity, reason.to_owned(), self.possible_reads(entity)))
        });
        let mut absent: Vec<_> = absent.collect();
        absent.sort_unstable_by_key(|it| it.order);
        absent
    }

    fn absent(&self, pass: Entity, reason: String, uses: Vec<(usize, Effect, bool)>) -> Absent {
        let Place { groups, order, .. } = self.places.get(&pass).cloned().unwrap_or_default();
        Absent { pass: self.subject.named(pass), groups, order, reason, uses }
    }

    /// A pass that has no steps has only its component to say what it would read.
    fn possible_reads(&self, pass: Entity) -> Vec<(usize, Effect, bool)> {
        let scene = self.subject.scene;
        let views = scene.get(pass).map_or(Vec::new(), |node| views_read(&node.definition));
        let read = |view| {
            let entity = scene.locate(view, Watcher::NOBODY).ok()?.node.entity;
            Some((*self.indices.get(&entity)?, Effect::Read, false))
        };
        views.into_iter().filter_map(read).collect()
    }
}

fn views_read(pass: &Definition) -> Vec<View> {
    let bound = |bindings: &[NamedBinding]| -> Vec<_> {
        bindings.iter().filter(|it| !it.overwrites).map(|it| it.view).collect()
    };
    match pass {
        Definition::Dispatch(dispatch) => match dispatch.size {
            Size::IndirectGroups(counts) | Size::IndirectThreads(counts) => {
                [bound(&dispatch.bindings), vec![counts]].concat()
            }
            _ => bound(&dispatch.bindings),
        },
        Definition::Draw(draw) => (bound(&draw.0.bindings).into_iter())
            .chain(draw.0.vertices.iter().map(|it| it.view))
            .chain(draw.0.indices.map(|(view, _)| view))
            .chain(draw.0.indirect)
            .chain(draw.0.count)
            .collect(),
        Definition::RenderPass(pass) => {
            let colors = pass.colors.iter().filter(|(_, clear)| clear.is_none()).map(|it| it.0);
            colors
                .chain(pass.depth.iter().filter(|it| it.depth.is_none()).map(|it| it.view))
                .collect()
        }
        Definition::Callback(callback) => {
            callback.uses.iter().filter(|(.., effect)| effect.reads()).map(|it| it.1).collect()
        }
        Definition::CopyPass(copy) => vec![copy.source.view],
        Definition::Readback(readback) => vec![readback.0],
        Definition::Check(check) => vec![check.source],
        _ => Vec::new(),
    }
}
