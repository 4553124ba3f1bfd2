//! The hooks that note which entities change, and the lists that they keep for [`sync`](crate::sync).

use super::Definition;
use bevy_ecs::change_detection::Tick;
use bevy_ecs::{lifecycle::HookContext, prelude::*, world::DeferredWorld};

/// The entities that hooks have reported since the last `sync`.
#[derive(Default)]
pub(crate) struct Dirty {
    pub redefined: Vec<Entity>,
    pub annotated: Vec<Entity>,
    pub rearmed: Vec<Entity>,
    pub switched: Vec<Entity>,
}

/// A world has this from its first `sync` on.
#[derive(Resource)]
pub(crate) struct Tracking {
    pub dirty: Dirty,
    pub last_sync: Tick,
}

/// What the world no longer shows, and the next `sync` needs. Unlike [`Dirty`], it is kept before the
/// first one too.
#[derive(Resource, Default)]
pub(crate) struct Past {
    /// The buffers and textures that were replaced before any `sync` saw them, oldest first.
    pub superseded: Vec<(Entity, Definition)>,
    pub despawned: Vec<(Entity, Name)>,
}

// Before the first `sync` there is no list to add to, and that call looks at every entity.
fn report(mut world: DeferredWorld, entity: Entity, list: fn(&mut Dirty) -> &mut Vec<Entity>) {
    if let Some(mut tracking) = world.get_resource_mut::<Tracking>() {
        list(&mut tracking.dirty).push(entity);
    }
}

pub(crate) fn redefined(world: DeferredWorld, context: HookContext) {
    report(world, context.entity, |dirty| &mut dirty.redefined);
}

/// For removing what passes refer to, whose name their errors will need.
pub(crate) fn retired(mut world: DeferredWorld, context: HookContext) {
    if let Some(name) = world.get::<Name>(context.entity).cloned() {
        world.commands().queue(move |world: &mut World| {
            world.get_resource_or_init::<Past>().despawned.push((context.entity, name));
        });
    }
    redefined(world, context);
}

/// For replacing a buffer or a texture. If no `sync` has seen the old one, the next one passes it on
/// first, so that its contents reach the new one as they otherwise would.
pub(crate) fn superseded<C>(mut world: DeferredWorld, context: HookContext)
where
    C: Component + Clone + Into<Definition>,
{
    let entity = context.entity;
    let last_sync = world.get_resource::<Tracking>().map(|tracking| tracking.last_sync);
    let is_unseen = |old: &Ref<C>| {
        let now = world.read_change_tick();
        last_sync.is_none_or(|then| old.last_changed().is_newer_than(then, now))
    };
    let Some(old) = world.entity(entity).get_ref::<C>().filter(is_unseen) else { return };
    let old = C::clone(&old).into();
    world.commands().queue(move |world: &mut World| {
        // The hook is also called for a removal.
        if world.get::<C>(entity).is_some() {
            world.get_resource_or_init::<Past>().superseded.push((entity, old));
        }
    });
}

pub(crate) fn annotated(world: DeferredWorld, context: HookContext) {
    report(world, context.entity, |dirty| &mut dirty.annotated);
}

pub(crate) fn rearmed(world: DeferredWorld, context: HookContext) {
    report(world, context.entity, |dirty| &mut dirty.rearmed);
}

pub(crate) fn switched(world: DeferredWorld, context: HookContext) {
    report(world, context.entity, |dirty| &mut dirty.switched);
}
