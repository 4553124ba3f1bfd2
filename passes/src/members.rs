//! Keeps a group's passes and resources in step with the component that describes it.

use bevy_ecs::{hierarchy::ChildOf, lifecycle::HookContext, prelude::*, world::DeferredWorld};
use heddle::{Group, Once, PassOf, Shader};
use std::any::{Any, TypeId};

/// A component that stands for a group. Give it the hooks [`rebuild`] and [`dismiss`].
pub(crate) trait Recipe: Component + Clone {
    fn describe(&self, members: &mut Members);
}

/// What the recipe that was inserted last has spawned, in order.
#[derive(Component)]
struct Roster {
    recipe: TypeId,
    members: Vec<Member>,
}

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
            self.world.entity_mut(entity).insert(PassOf(self.group));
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
        let entity =
            known.unwrap_or_else(|| self.world.spawn((name.clone(), ChildOf(self.group))).id());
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
