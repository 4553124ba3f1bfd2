//! Program order: which graph or group a pass is in, and where.

use super::PassList;
use bevy_ecs::{lifecycle::HookContext, prelude::*, world::DeferredWorld};

/// The root of a program: an entity whose [`Passes`] a renderer can run.
#[derive(Component, Clone, Copy, Debug, Default)]
#[component(immutable, on_insert = crate::components::hooks::redefined, on_remove = crate::components::hooks::redefined)]
#[component(clone_behavior = Custom(crate::components::cloning::clone::<Self>))]
pub struct Graph;

/// A pass made of [`Passes`]. If one of them is held back, so is the rest of the group.
#[derive(Component, Clone, Copy, Debug, Default)]
#[component(immutable, on_insert = crate::components::hooks::redefined, on_remove = crate::components::hooks::redefined)]
#[component(clone_behavior = Custom(crate::components::cloning::clone::<Self>))]
pub struct Group;

/// Makes a pass, group or graph run in one submitted frame only. It waits while it is held back, or
/// has nothing to work on. Inserting it again, or the entity's own component, runs it again; new
/// `Params` or members don't. It stays on the entity: a [`Readback`](crate::Readback) tells when the
/// work is done.
#[derive(Component, Clone, Copy, Debug, Default)]
#[component(immutable, on_insert = crate::components::hooks::rearmed, on_remove = crate::components::hooks::rearmed)]
pub struct Once;

/// Puts a pass at the end of a graph, group or render pass. `ChildOf` stays free for ownership.
#[derive(Component, Clone, Copy, Debug, PartialEq, Eq)]
#[relationship(relationship_target = Passes)]
#[component(on_insert = super::cloning::join_graph)]
pub struct PassOf(pub Entity);

/// The passes of a graph, group or render pass, in program order. They are despawned and cloned
/// with it.
#[derive(Component, Debug, Default)]
#[relationship_target(relationship = PassOf, linked_spawn)]
#[component(summary_tick, on_remove = crate::components::hooks::annotated)]
pub struct Passes(PassList);

impl Passes {
    pub(crate) fn list_mut(&mut self) -> &mut PassList {
        &mut self.0
    }
}

/// Spawns the [`Passes`] of a graph or group, each from a bundle.
///
/// ```
/// # use heddle::*;
/// # let mut world = bevy_ecs::world::World::new();
/// # let counter = world.spawn(Buffer::of::<u32>(1)).id();
/// world.spawn((Graph, passes![Readback::new(counter), (Name::new("reset"), Clear::new(counter))]));
/// ```
#[macro_export]
macro_rules! passes {
    [$($pass:expr),* $(,)?] => {
        $crate::bevy_ecs::related!($crate::Passes[$($pass),*])
    };
}

/// Moves a pass to just before another, in that one's graph or group, in constant time.
/// It acts once, when inserted. If the other pass is in no graph or group, nothing moves.
#[derive(Component, Clone, Copy, Debug)]
#[component(immutable, storage = "SparseSet", on_insert = move_before)]
pub struct Before(pub Entity);

/// Like [`Before`], but just after.
#[derive(Component, Clone, Copy, Debug)]
#[component(immutable, storage = "SparseSet", on_insert = move_after)]
pub struct After(pub Entity);

fn move_before(world: DeferredWorld, context: HookContext) {
    move_beside(world, context.entity, |before: &Before| before.0, PassList::move_before);
}

fn move_after(world: DeferredWorld, context: HookContext) {
    move_beside(world, context.entity, |after: &After| after.0, PassList::move_after);
}

fn move_beside<C: Component>(
    mut world: DeferredWorld,
    pass: Entity,
    anchor: fn(&C) -> Entity,
    relink: fn(&mut PassList, Entity, Entity),
) {
    let Some(anchor) = world.get::<C>(pass).map(anchor) else { return };
    world.commands().queue(move |world: &mut World| {
        let parent = world.get::<PassOf>(anchor).copied().filter(|_| anchor != pass);
        let Ok(mut moved) = world.get_entity_mut(pass) else { return };
        moved.remove::<C>();
        let Some(parent) = parent else { return };
        moved.insert(parent);
        if let Some(mut passes) = world.get_mut::<Passes>(parent.0) {
            relink(&mut passes.0, pass, anchor);
        }
    });
}
