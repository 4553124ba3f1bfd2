//! Keeps a group's passes and resources in step with the component that describes it.

use bevy_ecs::{lifecycle::HookContext, prelude::*, world::DeferredWorld};
use heddle::{Group, Once, PassOf, Passes, Shader};
use std::any::{Any, TypeId};

/// A component that stands for a group. Give it the hooks [`rebuild`] and [`dismiss`], and mark its
/// views with `#[entities]`, so that a clone names the resources that were cloned with it.
pub(crate) trait Recipe: Component + Clone {
    fn describe(&self, members: &mut Members);
}

/// What the recipe that was inserted last has spawned, in order. These are not the group's children,
/// since Bevy would clone those, and a clone of the recipe spawns its own.
#[derive(Component)]
#[component(clone_behavior = Ignore)]
struct Roster {
    recipe: TypeId,
    members: Vec<Member>,
}

/// The group whose recipe spawned this pass. A clone of the pass still names the original group.
#[derive(Component, Clone, Copy)]
struct SpawnedFor(Entity);

/// A pass, shader, view or resource of a group, with what identifies it in the next description.
struct Member {
    kind: TypeId,
    name: Name,
    entity: Entity,
}

/// Adds to a group. Up to the first difference in name or type from the last description, members
/// keep their entities.
pub(crate) struct Members<'a> {
    world: &'a mut World,
    group: Entity,
    label: String,
    old: std::iter::Peekable<std::vec::IntoIter<Member>>,
    new: Vec<Member>,
    /// Whether all so far has matched the last description.
    is_same: bool,
}

impl Members<'_> {
    /// Appends a pass.
    pub fn pass(&mut self, name: &str, pass: impl Bundle) -> Entity {
        let (entity, is_new) = self.add(name, pass);
        if is_new {
            self.world.entity_mut(entity).insert((PassOf(self.group), SpawnedFor(self.group)));
        }
        entity
    }

    /// Adds a shader, a sampler, a view or a resource.
    pub fn own(&mut self, name: &str, thing: impl Bundle) -> Entity {
        self.add(name, thing).0
    }

    fn add<B: Bundle>(&mut self, name: &str, bundle: B) -> (Entity, bool) {
        let (kind, name) = (TypeId::of::<B>(), Name::new(format!("{}: {name}", self.label)));
        // Over the old one, another shader would be a reload, and the old would run until it was ready.
        let shader = (&bundle as &dyn Any).downcast_ref::<Shader>();
        let is_it = |old: &Member| {
            self.is_same
                && (old.kind, &old.name) == (kind, &name)
                && self.world.get::<Shader>(old.entity) == shader
                && self.world.entities().contains(old.entity)
        };
        let known = self.old.next_if(is_it).map(|old| old.entity);
        self.is_same = known.is_some();
        let entity = known.unwrap_or_else(|| self.world.spawn(name.clone()).id());
        self.world.entity_mut(entity).insert(bundle);
        self.new.push(Member { kind, name, entity });
        (entity, known.is_none())
    }
}

/// The hook for when a recipe is inserted.
pub(crate) fn rebuild<R: Recipe>(mut world: DeferredWorld, context: HookContext) {
    let group = context.entity;
    world.commands().queue(move |world: &mut World| {
        let Some(recipe) = world.get::<R>(group).cloned() else { return };
        despawn_cloned_passes(world, group);
        let mut entity = world.entity_mut(group);
        entity.insert_if_new(Group);
        if entity.contains::<Once>() {
            entity.insert(Once);
        }
        let old = entity.take::<Roster>().map_or_else(Vec::new, |roster| roster.members);
        let old = old.into_iter().peekable();
        let type_name = std::any::type_name::<R>().rsplit("::").next().unwrap_or_default();
        let label = entity.get::<Name>().map_or(type_name, Name::as_str).to_owned();
        let mut members = Members { world, group, label, old, new: Vec::new(), is_same: true };
        recipe.describe(&mut members);
        let Members { old, new, .. } = members;
        old.for_each(|unwanted| _ = world.try_despawn(unwanted.entity));
        world.entity_mut(group).insert(Roster { recipe: TypeId::of::<R>(), members: new });
    });
}

/// A cloned group comes with copies of the original's passes, which use the original's scratch.
fn despawn_cloned_passes(world: &mut World, group: Entity) {
    let passes = world.get::<Passes>(group).into_iter().flat_map(|passes| passes.iter());
    let is_copy = |&pass: &Entity| world.get::<SpawnedFor>(pass).is_some_and(|it| it.0 != group);
    for copy in Vec::from_iter(passes.filter(is_copy)) {
        world.despawn(copy);
    }
}

/// The hook for when a recipe is removed.
pub(crate) fn dismiss<R: Recipe>(mut world: DeferredWorld, context: HookContext) {
    let roster = world.get_mut::<Roster>(context.entity);
    let Some(mut roster) = roster.filter(|roster| roster.recipe == TypeId::of::<R>()) else {
        return;
    };
    for member in std::mem::take(&mut roster.members) {
        world.commands().entity(member.entity).try_despawn();
    }
    world.commands().entity(context.entity).try_remove::<(Group, Roster)>();
}
