//! Turns what changed in a `World` into an owned value that a renderer can apply anywhere.

use crate::components::*;
use bevy_ecs::change_detection::{ContiguousRef, Tick};
use bevy_ecs::entity_disabling::Disabled;
use bevy_ecs::{lifecycle::HookContext, prelude::*, query::Allow, world::DeferredWorld};

/// What changed in a world between two calls of [`sync`]. Apply every one, in order.
#[derive(Default)]
#[must_use = "a renderer that misses a set of changes stays out of step with its world"]
pub struct Changes {
    /// `None` where the entity is no longer anything to Heddle.
    pub(crate) definitions: Vec<(Entity, Option<Definition>)>,
    pub(crate) names: Vec<(Entity, Name)>,
    pub(crate) params: Vec<(Entity, Option<Params>)>,
    pub(crate) orders: Vec<(Entity, Vec<Entity>)>,
    pub(crate) once: Vec<(Entity, bool)>,
}

macro_rules! definitions {
    ($($field:ident: $component:ident $noun:literal),* $(,)?) => {
        /// The component that says what an entity is.
        pub(crate) enum Definition {
            $($component($component),)*
            /// It has two of them.
            Ambiguous,
            /// It has none, but is in a graph or group, so an error will need its name.
            Bare,
        }

        impl Definition {
            pub fn noun(&self) -> &'static str {
                match self {
                    $(Definition::$component(_) => $noun,)*
                    Definition::Ambiguous => "an entity with two roles, which needs splitting",
                    Definition::Bare => "an entity with none of Heddle's components",
                }
            }
        }

        /// Reads an entity's definition with one query, which beats a lookup for each type.
        type Defining = AnyOf<($(&'static $component,)*)>;

        fn define(($($field,)*): ($(Option<&$component>,)*)) -> Option<Definition> {
            let mut found = None;
            $(if let Some(component) = $field {
                found = Some(match found {
                    None => Definition::$component(component.clone()),
                    Some(_) => Definition::Ambiguous,
                });
            })*
            found
        }
    };
}

definitions! {
    buffer: Buffer "a buffer",
    texture: Texture "a texture",
    import: Import "an import",
    view: View "a view",
    sampler: Sampler "a sampler",
    shader: Shader "a shader",
    dispatch: Dispatch "a dispatch",
    copy: CopyPass "a copy pass",
    clear: Clear "a clear pass",
    upload: Upload "an upload pass",
    readback: Readback "a readback pass",
    graph: Graph "a graph",
    group: Group "a group",
}

/// The entities that hooks have reported since the last [`sync`].
#[derive(Resource, Default)]
struct Dirty {
    redefined: Vec<Entity>,
    annotated: Vec<Entity>,
    rearmed: Vec<Entity>,
    regrouped: Vec<Entity>,
}

type Annotations =
    (Option<&'static Name>, Option<&'static Params>, Option<&'static Passes>, Has<Once>);
/// Naming `Disabled` stops it from hiding entities.
type Tracked<T> = QueryState<(Entity, Ref<'static, T>, Has<Disabled>)>;

#[derive(Resource)]
struct Queries {
    definitions: QueryState<(Entity, Defining), Allow<Disabled>>,
    annotations: QueryState<Annotations, Allow<Disabled>>,
    params: Tracked<Params>,
    passes: Tracked<Passes>,
    last_sync: Tick,
}

/// Takes the changes to Heddle's components since the last call; the first call takes them all.
/// The cost follows what changed, not the size of the world. A world feeds one renderer.
pub fn sync(world: &mut World) -> Changes {
    puffin::profile_function!();
    if !world.contains_resource::<Queries>() {
        start_tracking(world);
    }
    let dirty = std::mem::take(&mut *world.resource_mut::<Dirty>());
    world.resource_scope(|world, mut queries: Mut<Queries>| {
        let now = world.increment_change_tick();
        let since = std::mem::replace(&mut queries.last_sync, now);
        world.last_change_tick_scope(since, |world| queries.collect(world, dirty))
    })
}

fn start_tracking(world: &mut World) {
    let mut queries = Queries {
        definitions: world.query_filtered(),
        annotations: world.query_filtered(),
        params: world.query_filtered(),
        passes: world.query_filtered(),
        last_sync: world.change_tick(),
    };
    let redefined = queries.definitions.iter(world).map(|(entity, _)| entity).collect();
    let mut members = world.query_filtered::<Entity, (With<PassOf>, Allow<Disabled>)>();
    let regrouped = members.iter(world).collect();
    world.insert_resource(Dirty { redefined, regrouped, ..Dirty::default() });
    world.insert_resource(queries);
    world.add_observer(|named: On<Insert<Name>>, mut dirty: ResMut<Dirty>| {
        dirty.annotated.push(named.entity);
    });
}

impl Queries {
    fn collect(&mut self, world: &World, mut dirty: Dirty) -> Changes {
        let mut changes = Changes::default();
        each_changed(&mut self.params, world, |entity, params| {
            changes.params.push((entity, Some(params.clone())));
        });
        each_changed(&mut self.passes, world, |entity, _| dirty.annotated.push(entity));

        let definitions = self.definitions.query(world);
        let annotations = self.annotations.query(world);
        dirty
            .redefined
            .extend(dirty.regrouped.iter().filter(|&&entity| !definitions.contains(entity)));
        dirty.annotated.extend(&dirty.redefined);
        for entity in distinct(dirty.redefined) {
            let definition = definitions.get(entity).ok().and_then(|(_, found)| define(found));
            let bare = || world.get::<PassOf>(entity).map(|_| Definition::Bare);
            changes.definitions.push((entity, definition.or_else(bare)));
        }
        for entity in distinct(dirty.annotated) {
            let Ok((name, params, passes, once)) = annotations.get(entity) else { continue };
            changes.names.extend(name.map(|name| (entity, name.clone())));
            let Ok((_, found)) = definitions.get(entity) else { continue };
            changes.params.push((entity, params.cloned()));
            let (.., graph, group) = found;
            if graph.is_some() || group.is_some() {
                changes.orders.push((entity, passes.into_iter().flat_map(Passes::iter).collect()));
            }
            if once && changes.definitions.binary_search_by_key(&entity, |(id, _)| *id).is_ok() {
                dirty.rearmed.push(entity);
            }
        }
        for entity in dirty.rearmed {
            changes.once.extend(annotations.get(entity).map(|(.., once)| (entity, once)));
        }
        changes
    }
}

fn distinct(mut entities: Vec<Entity>) -> Vec<Entity> {
    entities.sort_unstable();
    entities.dedup();
    entities
}

/// Visits the changed components, skipping whole tables by their summary ticks.
fn each_changed<T: Component>(
    query: &mut Tracked<T>,
    world: &World,
    mut visit: impl FnMut(Entity, &T),
) {
    let tables = query.contiguous_iter(world).expect("the component is stored in tables");
    for (entities, column, _) in tables {
        let (values, ticks) = ContiguousRef::split(column);
        if ticks.summary_tick_is_changed() != Some(false) {
            let rows = entities.iter().zip(values).zip(ticks.is_changed_iter());
            rows.filter(|(_, changed)| *changed)
                .for_each(|((&entity, value), _)| visit(entity, value));
        }
    }
}

// Before the first `sync` there is no list to add to, and that call looks at every entity.
fn report(mut world: DeferredWorld, entity: Entity, list: fn(&mut Dirty) -> &mut Vec<Entity>) {
    if let Some(mut dirty) = world.get_resource_mut::<Dirty>() {
        list(&mut dirty).push(entity);
    }
}

pub(crate) fn redefined(world: DeferredWorld, context: HookContext) {
    report(world, context.entity, |dirty| &mut dirty.redefined);
}

pub(crate) fn annotated(world: DeferredWorld, context: HookContext) {
    report(world, context.entity, |dirty| &mut dirty.annotated);
}

pub(crate) fn rearmed(world: DeferredWorld, context: HookContext) {
    report(world, context.entity, |dirty| &mut dirty.rearmed);
}

pub(crate) fn regrouped(world: DeferredWorld, context: HookContext) {
    report(world, context.entity, |dirty| &mut dirty.regrouped);
}
