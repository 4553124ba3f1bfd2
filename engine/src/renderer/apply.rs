//! Applies a world's changes to the scene, and to what the store holds for each entity.

use super::Renderer;
use crate::components::{Definition, Draw, Lifetime, MAX_DEPTH};
use crate::scene::{Changes, Runs};
use bevy_ecs::entity::Entity;

impl Renderer {
    /// Takes in what [`sync`](crate::sync) found. Faults show when a graph is next recorded.
    pub fn apply(&mut self, changes: Changes) {
        puffin::profile_function!();
        let start = self.scene.log.end();
        for (entity, definition) in changes.definitions {
            match definition {
                Some(definition) => self.define(entity, definition),
                None => self.remove(entity),
            }
        }
        for (entity, name) in changes.names {
            if self
                .scene
                .get_mut(entity)
                .is_some_and(|it| it.name.replace(name.clone()) != Some(name))
            {
                self.scene.touch(entity);
            }
        }
        changes.orders.into_iter().for_each(|(entity, change)| self.scene.relist(entity, change));
        for (entity, once) in changes.once {
            self.scene
                .switch(entity, if once { Runs::Once } else { Runs::Always }, |it| &mut it.runs);
        }
        for (entity, optional) in changes.optional {
            self.scene.switch(entity, optional, |it| &mut it.is_optional);
        }
        for (entity, condition) in changes.conditions {
            let old = self.scene.get_mut(entity).map(|node| &mut node.condition);
            if let Some(old) = old.filter(|old| old.as_deref() != condition.as_ref()) {
                *old = condition.map(Box::new);
                self.scene.touch(entity);
            }
        }
        for (entity, in_table) in changes.memberships {
            if self
                .scene
                .get_mut(entity)
                .is_some_and(|it| std::mem::replace(&mut it.in_table, in_table) != in_table)
            {
                self.scene.touch(entity);
            }
        }
        self.scene.despawned.extend(changes.despawned);
        self.scene.follow_tables(start, &self.gpu.caps, |member| self.store.note_member(member));
        for (entity, rounds) in changes.rounds {
            self.scene.switch(entity, rounds, |it| &mut it.rounds);
        }
        for (entity, params) in changes.params {
            let outdated = self.store.arena.update(entity, params);
            outdated
                .pass
                .then_some(entity)
                .into_iter()
                .chain(outdated.draws)
                .for_each(|it| self.scene.touch(it));
            if outdated.all_draws {
                self.touch_members(entity, 0);
            }
        }
        // A host that records nothing must not make the log grow without bound.
        if self.scene.log.len() > 16 * self.scene.len() + (1 << 16) {
            self.drop_stale_instances(|_| true);
        }
    }

    /// Has everything under a pass checked again.
    fn touch_members(&mut self, pass: Entity, depth: usize) {
        let members: Option<Vec<_>> = self
            .scene
            .get(pass)
            .filter(|_| depth <= MAX_DEPTH)
            .map(|node| node.passes.iter().copied().collect());
        for member in members.unwrap_or_default() {
            self.scene.touch(member);
            self.touch_members(member, depth + 1);
        }
    }

    fn define(&mut self, entity: Entity, definition: Definition) {
        let Some(node) = self.scene.get_mut(entity) else {
            if let Some(despawned) = self.scene.occupant(entity) {
                self.remove(despawned);
            }
            return self.scene.insert(entity, definition);
        };
        if node.runs != Runs::NoMore && changes_nothing(&node.definition, &definition) {
            return;
        }
        let old = std::mem::replace(&mut node.definition, definition);
        if !self.store.has_storage(entity) {
            inherit_contents(&old, &mut node.definition);
        }
        let new = self.scene.get(entity).map_or(&old, |node| &node.definition);
        let is_dealt_with = match (&old, new) {
            (Definition::Upload(old), Definition::Upload(new))
                if old.target == new.target && self.store.replace_upload(entity, &new.data) =>
            {
                true
            }
            (Definition::Shader(_), Definition::Shader(new)) => {
                self.scene.get(entity).is_some_and(|node| self.compiler.reload(node, new))
            }
            // Its params mean what they did, so they keep their place.
            _ if has_same_shaders(&old, new) => false,
            // Its storage stays, and is resized when it is next needed.
            (Definition::Buffer(_), Definition::Buffer(new))
                if (new.bytes > 0 || new.relative.is_some())
                    && keeps(new.lifetime, new.contents.is_some()) =>
            {
                false
            }
            (Definition::Texture(old), Definition::Texture(new))
                if (old.shape == new.shape || old.relative.is_some() || new.relative.is_some())
                    && keeps(new.lifetime, new.contents.is_some()) =>
            {
                false
            }
            _ => {
                self.store.release(entity, &old);
                self.compiler.release(entity);
                false
            }
        };
        if !is_dealt_with {
            self.scene.touch(entity);
        }
    }

    fn remove(&mut self, entity: Entity) {
        self.store.arena.remove(entity);
        let Some(node) = self.scene.get(entity) else { return };
        self.store.release(entity, &node.definition);
        if matches!(node.definition, Definition::Shader(_)) {
            self.compiler.release(entity);
        }
        if matches!(node.definition, Definition::Graph(_)) {
            self.instances.retain(|instance, _| instance.graph != entity);
            self.times.remove(&entity);
        }
        self.scene.remove(entity);
        self.eviction.request();
    }
}

fn changes_nothing(old: &Definition, new: &Definition) -> bool {
    match (old, new) {
        // Contents are written again.
        (Definition::Buffer(old), Definition::Buffer(new)) => new.contents.is_none() && old == new,
        (Definition::Texture(old), Definition::Texture(new)) => {
            new.contents.is_none() && old == new
        }
        (Definition::Shader(old), Definition::Shader(new)) => old == new,
        (Definition::Sampler(old), Definition::Sampler(new)) => old == new,
        (Definition::Table(old), Definition::Table(new)) => old == new,
        (Definition::AccelerationStructure(old), Definition::AccelerationStructure(new)) => {
            old == new
        }
        (Definition::Triangles(old), Definition::Triangles(new)) => old == new,
        (Definition::View(old), Definition::View(new)) => old == new,
        (Definition::Dispatch(old), Definition::Dispatch(new)) => old == new,
        (Definition::CopyPass(old), Definition::CopyPass(new)) => old == new,
        (Definition::Clear(old), Definition::Clear(new)) => old == new,
        (Definition::Swap(old), Definition::Swap(new)) => old == new,
        (Definition::Readback(old), Definition::Readback(new)) => old == new,
        _ => false,
    }
}

fn has_same_shaders(old: &Definition, new: &Definition) -> bool {
    match (old, new) {
        (Definition::Dispatch(old), Definition::Dispatch(new)) => {
            (old.shader, &old.entry, &old.special) == (new.shader, &new.entry, &new.special)
        }
        (Definition::Draw(Draw(old)), Definition::Draw(Draw(new))) => {
            (&old.vertex, &old.fragment, &old.special) == (&new.vertex, &new.fragment, &new.special)
        }
        _ => false,
    }
}

/// Whether a resource redefined in this way takes over the old one's contents.
fn keeps(lifetime: Lifetime, has_contents: bool) -> bool {
    !has_contents && !matches!(lifetime, Lifetime::Transient(_))
}

/// Passes on first contents that have not reached the GPU yet.
fn inherit_contents(old: &Definition, new: &mut Definition) {
    match (old, new) {
        (Definition::Buffer(old), Definition::Buffer(new))
            if keeps(new.lifetime, new.contents.is_some()) =>
        {
            let bytes = if old.relative.is_some() { u64::MAX } else { old.bytes };
            (new.contents, new.inherits) = (old.first_contents(bytes), true);
        }
        (Definition::Texture(old), Definition::Texture(new))
            if (old.shape, &old.relative) == (new.shape, &new.relative)
                && keeps(new.lifetime, new.contents.is_some()) =>
        {
            new.contents = old.contents.clone();
        }
        _ => {}
    }
}
