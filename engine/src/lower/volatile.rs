//! The resources whose objects can change from frame to frame without an edit: imports, history,
//! swapped ones, and those that each camera has its own of.

use super::mirror::Fit;
use super::{Context, Lowering};
use crate::gpu::Object;
use crate::ir::Source;
use crate::scene::ResourceDesc;
use bevy_ecs::entity::{Entity, EntityHashMap, EntityHashSet};
use heddle_graph::ResourceId;
use std::collections::BTreeSet;

/// What checks rest on of an import: whatever they can tell of its object, if it is supplied in a frame, and
/// what sizes that are relative to it follow.
type Supply = (Option<(ResourceDesc, Option<[u32; 4]>, Option<Fit>)>, Option<ResourceDesc>);

/// What each frame has to look at again.
#[derive(Default)]
pub(super) struct Volatile {
    resources: BTreeSet<ResourceId>,
    /// The imports that checks have read, each as they found it.
    imports: EntityHashMap<Supply>,
    /// The history resources that a live step writes, sorted.
    written_history: Vec<Entity>,
    /// The tables that passes bind, whose members may be at fault.
    pub tables: BTreeSet<ResourceId>,
    /// The imports that have mirrors, each with this frame's range.
    pub mirrored: Vec<(ResourceId, Object)>,
}

fn supply(import: Entity, context: &Context) -> Supply {
    let object = context.imports.get(import);
    (
        object.map(|it| (ResourceDesc::of_import(it), it.viewport(), Fit::of(it))),
        context.scene.last_supplied(import),
    )
}

impl Volatile {
    pub fn add(&mut self, id: ResourceId) {
        self.resources.insert(id);
    }

    pub fn forget(&mut self, id: ResourceId) {
        self.resources.remove(&id);
        self.tables.remove(&id);
    }

    pub fn note_imports(&mut self, imports: &[Entity], context: &Context) {
        self.imports.extend(imports.iter().map(|&import| (import, supply(import, context))));
    }
}

impl Lowering {
    /// Outdates the checks that rest on an import's size or format, where that has changed.
    pub(super) fn follow_imports(&mut self, context: &mut Context) {
        let mut changed = Vec::new();
        self.volatile.imports.retain(|&import, then| {
            let is_same = *then == supply(import, context);
            changed.extend((!is_same).then_some(import));
            is_same && self.passes.is_read(import)
        });
        for resource in self.volatile.resources.iter().map(|&id| &self.out.resources[id]) {
            if resource.source != Source::Import && !context.is_stored_as_checked(resource) {
                changed.push(resource.entity);
            }
        }
        changed.into_iter().for_each(|entity| self.outdate(entity));
    }

    /// Finds which history the plan writes. Call it whenever the plan has changed.
    pub fn find_written_history(&mut self) {
        let out = &self.out;
        let is_written = |&&id: &&ResourceId| {
            matches!(out.resources[id].source, Source::History { .. })
                && out.plan.writers(id).any(|step| !out.step(step).op.does_nothing())
        };
        let written = self.volatile.resources.iter().filter(is_written);
        self.volatile.written_history = written.map(|&id| out.resources[id].entity).collect();
        self.volatile.written_history.sort_unstable();
    }

    /// Gives each volatile resource this frame's object.
    /// Returns whether an import or a table is another object than before.
    pub fn find_objects(&mut self, context: &Context) -> bool {
        let mut has_other_import = false;
        self.volatile.mirrored.clear();
        self.out.objects.clear();
        for &id in &self.volatile.resources {
            let resource = &mut self.out.resources[id];
            let object = match resource.source {
                Source::Import => {
                    let supplied = context.imports.get(resource.entity);
                    self.volatile
                        .mirrored
                        .extend(resource.mirror.as_ref().and(supplied).map(|it| (id, it.clone())));
                    resource.mirror.as_ref().or(supplied)
                }
                // A frame that doesn't write it sees the newest contents under both names.
                source => {
                    let is_written =
                        self.volatile.written_history.binary_search(&resource.entity).is_ok();
                    let is_next = is_written && source == Source::History { previous: false };
                    Some(context.stored(resource.entity, is_next))
                }
            };
            self.out.objects.push((id, object.map_or(0, Object::address)));
            if resource.object.as_ref() != object {
                resource.object = object.cloned();
                has_other_import |= matches!(resource.source, Source::Import | Source::Table(_));
                self.out.moved.push(id);
            }
        }
        has_other_import
    }

    /// The history resources whose newest contents become what this frame writes.
    pub fn advancing_history(&self) -> impl Iterator<Item = Entity> {
        let written = self.volatile.written_history.iter().copied();
        written.filter(|it| !self.occurrences.unfinished_history.contains(it))
    }

    /// The imports that the frame may write, or that it uses in any way.
    pub fn imports(&self, only_written: bool) -> EntityHashSet {
        let out = &self.out;
        let works = |step| !out.step(step).op.does_nothing();
        let is_used = |&&id: &&ResourceId| match out.resources[id].source {
            Source::Import if only_written => out.plan.writers(id).any(works),
            Source::Import => out.plan.users(id).any(works),
            _ => false,
        };
        self.volatile.resources.iter().filter(is_used).map(|&id| out.resources[id].entity).collect()
    }
}
