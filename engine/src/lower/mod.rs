//! Lowering: from a graph's entities to planned steps, redoing only what has changed.
//!
//! | Phase | Module | Redone for |
//! | --- | --- | --- |
//! | Flatten | `flatten` | the passes and groups that came, went, moved or were switched |
//! | Check | `check` | the passes that read an entity which changed |
//! | Acquire | `acquire` | the same |
//! | Hold back | `hold_back` | the whole graph, but only for an edit within the reach of a pass that can't run |
//! | Amend | `amend` | the swapped and transient resources of the passes that changed |
//! | Fuse | `fusion` | the groups of dispatches beside those passes |
//! | Emit | `emit`, `gather` | the passes that any of those changed, and the bundles of draws that they are in |

mod acquire;
mod amend;
mod check;
mod coverage;
mod dedicated;
mod draw_list;
mod emit;
mod fallback;
mod flatten;
mod fusion;
mod gather;
mod hidden;
mod hold_back;
mod last_good;
mod loops;
mod mirror;
mod occurrences;
mod passes;
mod results;
mod skippable;
mod summary;
mod volatile;

pub(crate) use acquire::Context;
pub(crate) use check::over_limit;

use crate::Result;
use crate::components::Definition;
use crate::ir::{Checked, Lowered};
use crate::scene::{Change, Scene};
use bevy_ecs::entity::Entity;
use heddle_graph::{Position, ResourceId};
use std::sync::Arc;

/// All that lowering keeps of one graph for one camera.
///
/// An update is [`take_in`](Self::take_in), [`check`](Self::check) and [`settle`](Self::settle) until
/// that returns true, and then [`fuse`](Self::fuse) and [`emit`](Self::emit). After an error it is of no more use.
pub(crate) struct Lowering {
    pub out: Lowered,
    graph: Entity,
    flattened: flatten::Flattened,
    passes: passes::PassTable,
    occurrences: occurrences::Occurrences,
    dedicated: dedicated::Dedicated,
    fallback: fallback::Fallback,
    amender: amend::Amender,
    fusion: fusion::Fusion,
    volatile: volatile::Volatile,
    /// The pass that each step of the plan belongs to, by handle.
    owners: Vec<Position>,
    /// The checks that have been replaced. Their resources keep their ids until the steps have gone.
    retired: Vec<Arc<Checked>>,
    /// How many passes have been checked.
    pub passes_checked: u64,
}

impl Lowering {
    pub fn new(graph: Entity, options: heddle_graph::Options) -> Self {
        Lowering {
            out: Lowered::new(options),
            graph,
            flattened: flatten::Flattened::new(graph),
            passes: Default::default(),
            occurrences: Default::default(),
            dedicated: Default::default(),
            fallback: Default::default(),
            amender: Default::default(),
            fusion: Default::default(),
            volatile: Default::default(),
            owners: Vec::new(),
            retired: Vec::new(),
            passes_checked: 0,
        }
    }

    /// Whether a change could matter to it.
    pub fn minds(&self, change: &Change) -> bool {
        let entity = change.entity();
        self.flattened.has(entity) || self.passes.is_read(entity) || self.fallback.has(entity)
    }

    /// Whether some passes are due to be checked.
    pub fn has_due(&self) -> bool {
        self.passes.has_due()
    }

    /// Notes which passes these changes affect, and brings program order up to date.
    pub fn take_in(&mut self, scene: &Scene, changes: &[Change]) -> Result<()> {
        puffin::profile_function!();
        for change in changes {
            match *change {
                Change::Defined(entity) => {
                    self.outdate(entity);
                    if scene
                        .get(entity)
                        .is_some_and(|it| matches!(it.definition, Definition::Shader(_)))
                    {
                        self.passes.note_new_shader(entity);
                    }
                    self.fallback.forget_if_gone(scene, entity);
                }
                // It is a fault for most passes to have others under them.
                Change::Listed { parent, .. } | Change::Relisted(parent) => {
                    if self
                        .passes
                        .get(parent)
                        .is_some_and(|it| !it.may_have_members(&self.flattened))
                    {
                        self.passes.mark(parent);
                    }
                }
                Change::Switched(_) => {}
            }
        }
        self.flattened.update(scene, &mut self.out.order, changes)?;
        self.follow_order();
        Ok(())
    }

    /// Has every pass that read this entity checked again.
    fn outdate(&mut self, entity: Entity) {
        let resources = &mut self.out.resources;
        resources.forget(entity);
        self.passes.mark_readers(entity, |checked| {
            for &id in &checked.resources {
                if resources[id].bases.contains(&entity) && resources.is_current(id) {
                    resources.forget(resources[id].entity);
                }
            }
        });
    }

    /// Decides which passes run. Returns false if some must first be checked with older shaders.
    pub fn settle(&mut self, scene: &Scene, poison: bool) -> bool {
        self.amend(poison);
        self.hold_back(scene);
        self.amend(poison);
        self.review_shaders(scene)
    }

    /// Lets go of the resources that only replaced checks used.
    fn release_retired(&mut self) {
        for checked in std::mem::take(&mut self.retired).into_iter().filter_map(Arc::into_inner) {
            let freed = checked.resources.into_iter().filter(|&id| self.out.resources.release(id));
            freed.for_each(|id: ResourceId| self.volatile.forget(id));
        }
    }
}
