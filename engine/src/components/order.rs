//! Program order: which graph or group a pass is in, and where.

use super::PassList;
use bevy_ecs::{lifecycle::HookContext, prelude::*, world::DeferredWorld};

/// A list of [`Passes`] that a renderer can run. One run of a graph is a *frame*.
///
/// A frame gives the same result as running the passes one at a time, in the order of the list.
/// Passes whose results never leave the frame are *culled*, which means that they don't run.
///
/// # What an edit costs
///
/// Heddle keeps its plan and its recorded commands between frames, and redoes only what an edit
/// affects. [`Counters`](crate::Counters) shows what was redone.
///
/// - **Nothing changed.** The Vulkan executor replays the frame's commands, except for callbacks
///   and for copies, clears, uploads and readbacks of imports. The portable executor records its
///   dispatches again, and replays its draws.
/// - **[`Params`](crate::Params) or the data of an [`Upload`](crate::Upload) changed.** All of the
///   new values go to the GPU in one upload.
/// - **An [`Import`](crate::Import) is a different wgpu object.** The commands that use it are
///   recorded again, unless the same object was also supplied recently. A new render target
///   doesn't cause any draw to be recorded.
/// - **A pass was added, removed, edited, or switched on or off.** That pass is checked and put in
///   the plan, and the commands around it are recorded again.
/// - **A draw was added, removed or edited.** That draw is checked, and the few hundred draws
///   around it are recorded again.
/// - **A dispatch was switched back on, or a draw was switched on or off.** The commands are
///   recorded as above. The check is skipped, unless something that the pass uses has changed
///   meanwhile.
/// - **A shader, a resource or the size of an import changed.** Each pass or draw that uses it is
///   treated as edited.
///
/// Pipelines and descriptors are reused wherever they still fit. When many edits have left the
/// plan inefficient, Heddle makes a better one in the background.
///
/// # Cloning
///
/// Cloning a graph, a group or a render pass clones its passes too.
///
/// A game object can own passes and buffers through `ChildOf`. If you clone the object with Bevy's
/// `linked_cloning`, the cloned passes join the same graph as the originals, and use the cloned
/// buffers.
///
/// # Limits
///
/// - A frame may have 2,000,000 passes and groups, with each round of a repeat or a loop counted.
/// - Groups may nest 64 deep. So may views of views, and relative sizes that follow other relative
///   sizes.
/// - A shader may have 64 bindings. [`Dispatch`](crate::Dispatch) has the details, and the limits
///   on workgroups.
/// - One pass may have 64 KiB of `Params`.
/// - One [indirect draw](crate::Draw::indirect) may have 1,048,576 sets of arguments.
#[derive(Component, Clone, Copy, Debug, Default)]
#[component(immutable, on_insert = crate::components::hooks::redefined, on_remove = crate::components::hooks::redefined)]
#[component(clone_behavior = Custom(crate::components::cloning::clone::<Self>))]
pub struct Graph;

/// A pass that consists of other [`Passes`], so that you can repeat them or switch them off
/// together.
///
/// If one of them is held back, because it has a fault or is waiting, so is the rest of the group.
/// [`Optional`](crate::Optional) has the full rules.
#[derive(Component, Clone, Copy, Debug, Default)]
#[component(immutable, on_insert = crate::components::hooks::redefined, on_remove = crate::components::hooks::redefined)]
#[component(clone_behavior = Custom(crate::components::cloning::clone::<Self>))]
pub struct Group;

/// Makes a pass, group or graph run in one submitted frame only.
///
/// If the pass is [held back](crate::Optional) or has nothing to work on, it runs in a later frame
/// instead.
///
/// To run it again, insert `Once` again, or insert a new version of the pass's own component, such
/// as its [`Dispatch`](crate::Dispatch). Changing its `Params` or a group's list of passes doesn't
/// run it again.
///
/// `Once` stays on the entity after the pass has run. To learn when the work is done, use a
/// [`Readback`](crate::Readback).
#[derive(Component, Clone, Copy, Debug, Default)]
#[component(immutable, on_insert = crate::components::hooks::rearmed, on_remove = crate::components::hooks::rearmed)]
pub struct Once;

/// Appends a pass to a graph, group or render pass. A pass that is in no graph does nothing.
///
/// Heddle doesn't use `ChildOf` for this, so you can use that for ownership. For example,
/// despawning a game object then frees the passes and buffers that are its children.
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

/// Moves a pass to just before another pass, in the other pass's graph or group. This takes
/// constant time.
///
/// The move happens once, when you insert the component. If the other pass is in no graph or
/// group, nothing moves.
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
