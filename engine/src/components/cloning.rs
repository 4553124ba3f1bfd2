//! Cloning entities: a graph takes its passes along, and a copy names the copies made with it.

use super::*;
use bevy_ecs::entity::{
    ComponentCloneCtx, EntityCloner, EntityHashMap, EntityMapper, MapEntities, SourceComponent,
};
use bevy_ecs::relationship::{RelationshipHookMode, RelationshipTarget};
use bevy_ecs::{lifecycle::HookContext, resource::Resource, world::DeferredWorld, world::World};

/// The copies that still name an entity which the same clone may go on to copy, by that entity.
#[derive(Resource, Default)]
struct Unlinked(EntityHashMap<Vec<Reference>>);

/// A component of a copy that names some entity.
struct Reference {
    original: Entity,
    copy: Entity,
    map: fn(&mut World, Entity, &mut dyn EntityMapper),
}

/// The clone behaviour of every component that gives an entity its role.
///
/// Bevy maps a component's entities as it copies that component, which is too early for those that it
/// copies later. It also leaves a graph's passes behind.
pub(super) fn clone<C: Component + Clone>(
    component: &SourceComponent,
    context: &mut ComponentCloneCtx,
) {
    bevy_ecs::component::component_clone_via_clone::<C>(component, context);
    if context.moving() {
        return;
    }
    let (original, copy, is_linked) =
        (context.source(), context.target(), context.linked_cloning());
    context.queue_deferred(move |world, mapper| {
        if is_linked {
            link::<C>(world, original, copy, mapper);
            keep_order(world, original, copy, mapper);
        }
        clone_passes(world, original, copy, mapper, is_linked);
    });
}

/// Ends the linking of the clones made so far.
pub(crate) fn forget_clones(world: &mut World) {
    world.get_resource_mut::<Unlinked>().iter_mut().for_each(|it| it.0.clear());
}

/// Maps the earlier copies that name this original, and notes what this copy names.
fn link<C: Component + Clone>(
    world: &mut World,
    original: Entity,
    copy: Entity,
    mapper: &mut dyn EntityMapper,
) {
    let waiting = world.get_resource_or_init::<Unlinked>().0.remove(&original);
    for reference in waiting.into_iter().flatten() {
        // Those of another clone have another mapper.
        if mapper.get_mapped(reference.original) == reference.copy {
            (reference.map)(world, reference.copy, mapper);
        }
    }
    let mut named = Named(Vec::new());
    world.get::<C>(original).cloned().iter_mut().for_each(|it| C::map_entities(it, &mut named));
    let map = |world: &mut World, copy, mut mapper: &mut dyn EntityMapper| {
        if let Some(mut component) = world.get::<C>(copy).cloned() {
            C::map_entities(&mut component, &mut mapper);
            world.entity_mut(copy).insert(component);
        }
    };
    let mut unlinked = world.resource_mut::<Unlinked>();
    for entity in named.0 {
        unlinked.0.entry(entity).or_default().push(Reference { original, copy, map });
    }
}

/// Lists the entities that a component names.
struct Named(Vec<Entity>);

impl EntityMapper for Named {
    fn get_mapped(&mut self, entity: Entity) -> Entity {
        self.0.push(entity);
        entity
    }

    fn set_mapped(&mut self, _: Entity, _: Entity) {}
}

/// Puts the copy of a pass before the copies of the passes that follow it in the same list.
fn keep_order(world: &mut World, original: Entity, copy: Entity, mapper: &mut dyn EntityMapper) {
    let parent = world.get::<PassOf>(original).map(|it| it.0);
    let Some(list) = parent.and_then(|it| world.get::<Passes>(it)).map(Passes::collection) else {
        return;
    };
    let next = (list.after(original).map(|pass| (pass, mapper.get_mapped(pass))))
        .find(|&(pass, its_copy)| pass != its_copy && list.contains(its_copy));
    if let Some((_, next)) = next {
        world.entity_mut(copy).insert(Before(next));
    }
}

/// A pass is in only one list, and a graph's copy without its passes would silently do nothing.
fn clone_passes(
    world: &mut World,
    original: Entity,
    copy: Entity,
    mapper: &mut dyn EntityMapper,
    is_linked: bool,
) {
    for pass in world.get::<Passes>(original).map_or_else(Vec::new, |it| it.iter().collect()) {
        let mut its_copy = mapper.get_mapped(pass);
        if its_copy == pass {
            its_copy = world.spawn_empty().id();
            mapper.set_mapped(pass, its_copy);
            let mut cloner = EntityCloner::build_opt_out(world);
            cloner.linked_cloning(is_linked);
            cloner.finish().clone_entity_mapped(world, pass, mapper);
        }
        // One that is also somebody's child may be cloned later, and takes its place now.
        let _ = world.spawn_empty_at(its_copy);
        world.entity_mut(its_copy).insert(PassOf(copy));
    }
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
    CopyPass: |it| [[&mut it.source.view, &mut it.target.view]];
    Clear: |it| [[&mut it.0]];
    Upload: |it| [[&mut it.target]];
    Readback: |it| [[&mut it.0]];
    Check: |it| [[&mut it.source], it.only_if.iter_mut().flat_map(|it| &mut it.views)];
    If: |it| [[&mut it.0]];
    While: |it| [[&mut it.value], &mut it.tally];
    Triangles: |it| [[&mut it.vertices], it.indices.iter_mut().map(|(view, _)| view)];
    Build: |it| [[&mut it.structure], std::sync::Arc::make_mut(&mut it.placements).iter_mut().map(|it| &mut it.mesh), it.only.iter_mut().flatten()];
    Swap: |it| [&mut it.0];
    Callback: |it| [it.uses.iter_mut().map(|(_, view, _)| view)];
    NamedBinding: |it| [[&mut it.view]];
    Size: |it| [match it {
        Size::IndirectGroups(counts) | Size::IndirectThreads(counts) => Some(counts),
        _ => None,
    }];
    Late: |it| [
        it.only_if.iter_mut().flat_map(|it| &mut it.views),
        it.if_mips.iter_mut().map(|(view, _)| view),
        it.reached.iter_mut().map(|(view, _)| view),
        it.adapters.iter_mut().flat_map(|adapter| &mut adapter.views)
    ];
    Dispatch: |it| [[&mut it.shader], &mut it.bindings, [&mut it.size], it.late.as_deref_mut()];
    RenderPass: |it| [
        it.colors.iter_mut().map(|(view, _)| view),
        it.resolves.as_flattened_mut(),
        it.depth.iter_mut().map(|depth| &mut depth.view)
    ];
    Draw: |it| [
        [&mut it.0.vertex.shader],
        it.0.fragment.iter_mut().map(|stage| &mut stage.shader),
        &mut it.0.bindings,
        it.0.vertices.iter_mut().map(|buffer| &mut buffer.view),
        it.0.indices.iter_mut().map(|(view, _)| view),
        &mut it.0.indirect,
        &mut it.0.count,
        it.0.meshes.iter_mut().map(|meshes| &mut meshes.size),
        it.0.reached.iter_mut().map(|(view, _)| view),
        &mut it.0.occlusion
    ];
}
