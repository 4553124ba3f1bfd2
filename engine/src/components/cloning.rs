//! Cloning entities: a graph takes its passes along, and a copy names the copies made with it.

use super::*;
use bevy_ecs::entity::{
    ComponentCloneCtx, EntityCloner, EntityMapper, MapEntities, SourceComponent,
};
use bevy_ecs::relationship::{RelationshipHookMode, RelationshipTarget};
use bevy_ecs::{lifecycle::HookContext, world::DeferredWorld, world::World};

/// Clones a graph, group or render pass, and its passes with it. Bevy would leave them out unless
/// asked, but a pass is in only one list, and a copy without them would silently do nothing.
pub(super) fn with_passes<C: Component + Clone>(
    component: &SourceComponent,
    context: &mut ComponentCloneCtx,
) {
    bevy_ecs::component::component_clone_via_clone::<C>(component, context);
    if context.moving() {
        return;
    }
    let (source, target, is_linked) =
        (context.source(), context.target(), context.linked_cloning());
    context.queue_deferred(move |world, mapper| {
        for pass in world.get::<Passes>(source).map_or_else(Vec::new, |it| it.iter().collect()) {
            let mut copy = mapper.get_mapped(pass);
            if copy == pass {
                copy = world.spawn_empty().id();
                mapper.set_mapped(pass, copy);
                let mut cloner = EntityCloner::build_opt_out(world);
                cloner.linked_cloning(is_linked);
                cloner.finish().clone_entity_mapped(world, pass, mapper);
            }
            // One that is also somebody's child may be cloned later, and takes its place now.
            let _ = world.spawn_empty_at(copy);
            world.entity_mut(copy).insert(PassOf(target));
        }
    });
}

/// Bevy assumes that a child which it clones has had its list cloned too. That is not so for a pass
/// that a game object owns, so this adds such a copy to its graph.
pub(super) fn join_graph(mut world: DeferredWorld, context: HookContext) {
    if !matches!(context.relationship_hook_mode, RelationshipHookMode::RunIfNotLinked) {
        return;
    }
    let pass = context.entity;
    world.commands().queue(move |world: &mut World| {
        let Some(&parent) = world.get::<PassOf>(pass) else { return };
        let list = world.get::<Passes>(parent.0);
        if !list.is_some_and(|list| list.collection().contains(pass)) {
            world.entity_mut(pass).insert(parent);
        }
    });
}

/// Implements `MapEntities` from a list of the fields that hold entities.
macro_rules! holds_entities {
    ($($type:ty: |$it:ident| [$($fields:expr),*];)*) => {$(
        impl MapEntities for $type {
            fn map_entities<M: EntityMapper>(&mut self, mapper: &mut M) {
                let $it = self;
                $(IntoIterator::into_iter($fields).for_each(|it| MapEntities::map_entities(it, mapper));)*
            }
        }
    )*};
}

holds_entities! {
    View: |it| [[&mut it.entity]];
    Relative: |it| [[&mut it.base], &mut it.height_base];
    Buffer: |it| [it.relative.as_deref_mut()];
    Texture: |it| [it.relative.as_deref_mut()];
    CopyPass: |it| [[&mut it.source, &mut it.target]];
    Clear: |it| [[&mut it.0]];
    Upload: |it| [[&mut it.target]];
    Readback: |it| [[&mut it.0]];
    Check: |it| [[&mut it.source], it.condition.iter_mut().flat_map(|it| &mut it.0)];
    Swap: |it| [&mut it.0];
    Callback: |it| [it.uses.iter_mut().map(|(_, view, _)| view)];
    NamedBinding: |it| [[&mut it.view]];
    Size: |it| [match it {
        Size::IndirectGroups(counts) | Size::IndirectThreads(counts) => Some(counts),
        _ => None,
    }];
    Late: |it| [
        it.if_mips.iter_mut().map(|(view, _)| view),
        it.adapters.iter_mut().flat_map(|adapter| &mut adapter.views)
    ];
    Dispatch: |it| [[&mut it.shader], &mut it.bindings, [&mut it.size], it.late.as_deref_mut()];
    RenderPass: |it| [
        it.colors.iter_mut().map(|(view, _)| view),
        it.resolves.as_flattened_mut(),
        it.depth.iter_mut().map(|depth| &mut depth.0)
    ];
    Draw: |it| [
        [&mut it.0.vertex.shader],
        it.0.fragment.iter_mut().map(|stage| &mut stage.shader),
        &mut it.0.bindings,
        it.0.vertices.iter_mut().map(|buffer| &mut buffer.view),
        it.0.indices.iter_mut().map(|(view, _)| view),
        &mut it.0.indirect
    ];
}
