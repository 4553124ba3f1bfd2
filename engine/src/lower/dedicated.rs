//! Finds the transients that need objects to themselves.
//!
//! A callback gets whole wgpu objects, and nothing stops it from keeping them. So a transient that one
//! declares shares memory with no other. Nor do indices, where a driver ignores their offset. This comes
//! before checking, since it decides which passes go through wgpu.

use super::check::indices_that_must_start_a_buffer;
use super::{Context, Lowering};
use crate::components::{Definition, Lifetime};
use crate::scene::Watcher;
use bevy_ecs::entity::{Entity, EntityHashMap, EntityHashSet};

/// The dedicated transients, and the passes that they follow from.
#[derive(Default)]
pub(super) struct Dedicated {
    resources: EntityHashSet,
    /// By pass.
    claimed: EntityHashMap<Vec<Entity>>,
    swapped: EntityHashMap<Vec<Entity>>,
    has_changed: bool,
}

impl Dedicated {
    pub fn resources(&self) -> &EntityHashSet {
        &self.resources
    }

    /// Whether some resource is dedicated for this pass's sake.
    pub fn follows_from(&self, pass: Entity) -> bool {
        !self.claimed.is_empty() && self.claimed.contains_key(&pass)
    }

    pub fn forget(&mut self, pass: Entity) {
        self.set(pass, Vec::new(), Vec::new());
    }

    fn set(&mut self, pass: Entity, claimed: Vec<Entity>, swapped: Vec<Entity>) {
        for (by_pass, new) in [(&mut self.claimed, claimed), (&mut self.swapped, swapped)] {
            let old = if by_pass.is_empty() { None } else { by_pass.remove(&pass) };
            self.has_changed |= old.unwrap_or_default() != new;
            if !new.is_empty() {
                by_pass.insert(pass, new);
            }
        }
    }

    fn find_all(&self) -> EntityHashSet {
        let (mut all, mut partners) = (EntityHashSet::new(), EntityHashMap::<Vec<Entity>>::new());
        let mut open: Vec<_> = self.claimed.values().flatten().copied().collect();
        // After a swap, the callback gets the other one's object.
        for pair in self.swapped.values().take_while(|_| !open.is_empty()) {
            pair.iter().for_each(|&side| partners.entry(side).or_default().extend_from_slice(pair));
        }
        while let Some(resource) = open.pop() {
            if all.insert(resource) {
                open.extend(partners.remove(&resource).into_iter().flatten());
            }
        }
        all
    }
}

impl Lowering {
    /// Looks at the passes that are due, and outdates the transients that become or cease to be dedicated.
    pub(super) fn find_dedicated(&mut self, context: &Context) {
        let scene = context.scene;
        let transient = |view| {
            let node = scene.locate(view, Watcher::NOBODY).ok()?.node;
            let lifetime = match &node.definition {
                Definition::Buffer(buffer) => buffer.lifetime,
                Definition::Texture(texture) => texture.lifetime,
                _ => return None,
            };
            matches!(lifetime, Lifetime::Transient(_)).then_some(node.entity)
        };
        for node in self.passes.due().filter_map(|pass| scene.get(pass)) {
            let (mut claimed, mut swapped) = (Vec::new(), Vec::new());
            match &node.definition {
                Definition::Callback(it) => {
                    claimed.extend(it.uses.iter().filter_map(|it| transient(it.1)))
                }
                Definition::Draw(it) => claimed.extend(
                    indices_that_must_start_a_buffer(&context.gpu.caps, &it.0).and_then(transient),
                ),
                Definition::Swap(it) => {
                    swapped.extend(it.0.into_iter().filter_map(|it| transient(it.into())))
                }
                _ => {}
            }
            self.dedicated.set(node.entity, claimed, swapped);
        }
        if std::mem::take(&mut self.dedicated.has_changed) {
            let new = self.dedicated.find_all();
            let changed: Vec<_> =
                new.symmetric_difference(&self.dedicated.resources).copied().collect();
            self.dedicated.resources = new;
            changed.into_iter().for_each(|resource| self.outdate(resource));
        }
    }
}
