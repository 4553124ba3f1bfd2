//! Turns what changed in a `World` into an owned value that a renderer can apply anywhere.

use crate::components::*;
use bevy_ecs::change_detection::{ContiguousRef, Tick};
use bevy_ecs::entity_disabling::Disabled;
use bevy_ecs::{
    lifecycle::HookContext, prelude::*, query::Allow, query::QueryItem, world::DeferredWorld,
};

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
    pub(crate) rounds: Vec<(Entity, u32)>,
    pub(crate) optional: Vec<(Entity, bool)>,
    /// The names of the resources and shaders that are gone.
    pub(crate) despawned: Vec<(Entity, Name)>,
}

macro_rules! definitions {
    ($([$($field:ident: $component:ident $noun:literal,)*])*) => {
        /// The component that says what an entity is.
        pub(crate) enum Definition {
            $($($component($component),)*)*
            /// It has two of them, with these nouns.
            Ambiguous([&'static str; 2]),
            /// It has none, but is in a graph or group, so an error will need its name.
            Bare,
        }

        $($(impl From<$component> for Definition {
            fn from(component: $component) -> Self {
                Definition::$component(component)
            }
        })*)*

        impl Definition {
            pub fn noun(&self) -> &'static str {
                match self {
                    $($(Definition::$component(_) => $noun,)*)*
                    Definition::Ambiguous(_) => "an entity with two roles",
                    Definition::Bare => "an entity with no role",
                }
            }
        }

        /// Reads an entity's definition with one query, which beats a lookup for each type.
        type Defining = AnyOf<($(AnyOf<($(&'static $component,)*)>,)*)>;

        fn define(found: QueryItem<Defining>) -> Option<Definition> {
            let ($(definitions!(@name $($field)*),)*) = found;
            let mut found = None;
            $(if let Some(($($field,)*)) = definitions!(@name $($field)*) {
                $(if let Some(component) = $field {
                    found = Some(match found {
                        None => Definition::$component(component.clone()),
                        Some(first) => Definition::Ambiguous([Definition::noun(&first), $noun]),
                    });
                })*
            })*
            found
        }
    };
    (@name $first:ident $($rest:ident)*) => { $first };
}

// In two sets, since one query takes at most 15.
definitions! {
    [
        buffer: Buffer "a buffer",
        texture: Texture "a texture",
        import: Import "an import",
        view: View "a view",
        sampler: Sampler "a sampler",
        shader: Shader "a shader",
        loading: Loading "still loading",
    ]
    [
        dispatch: Dispatch "a dispatch",
        draw: Draw "a draw",
        callback: Callback "a callback",
        swap: Swap "a swap",
        invalid: Invalid "an invalid pass",
        copy: CopyPass "a copy pass",
        clear: Clear "a clear pass",
        upload: Upload "an upload pass",
        readback: Readback "a readback pass",
        check: Check "a check",
        render_pass: RenderPass "a render pass",
        graph: Graph "a graph",
        group: Group "a group",
    ]
}

/// The entities that hooks have reported since the last [`sync`].
#[derive(Default)]
struct Dirty {
    redefined: Vec<Entity>,
    annotated: Vec<Entity>,
    rearmed: Vec<Entity>,
    switched: Vec<Entity>,
}

/// What the world no longer shows, and the next [`sync`] needs. Unlike [`Dirty`], it is kept before the
/// first one too.
#[derive(Resource, Default)]
struct Past {
    /// The buffers and textures that were replaced before any `sync` saw them, oldest first.
    superseded: Vec<(Entity, Definition)>,
    despawned: Vec<(Entity, Name)>,
}

type Annotations = (
    Option<&'static Name>,
    Option<&'static Params>,
    Option<&'static Passes>,
    Option<&'static Repeat>,
    (Has<Off>, Has<Disabled>),
    Has<Once>,
    Has<Optional>,
);
/// Naming `Disabled` stops it from hiding entities.
type Tracked<T> = QueryState<(Entity, Ref<'static, T>, Has<Disabled>)>;

#[derive(Resource)]
struct Tracker {
    dirty: Dirty,
    /// Out while [`sync`] runs.
    queries: Option<Box<Queries>>,
}

struct Queries {
    definitions: QueryState<(Entity, Defining), Allow<Disabled>>,
    annotations: QueryState<Annotations, Allow<Disabled>>,
    params: Tracked<Params>,
    passes: Tracked<Passes>,
    last_sync: Tick,
}

/// Takes the changes to Heddle's components since the last call; the first call takes them all.
/// The cost follows what changed, not the size of the world. A world feeds one renderer.
///
/// A world logs the components that it loses, until [`World::clear_trackers`] is called. A Bevy app
/// and an [`Engine`](crate::Engine) do that each frame, and the owner of any other world should too.
pub fn sync(world: &mut World) -> Changes {
    puffin::profile_function!();
    let taken = world.get_resource_mut::<Tracker>().and_then(|mut tracker| {
        Some((tracker.queries.take()?, std::mem::take(&mut tracker.dirty)))
    });
    let (mut queries, dirty) = taken.unwrap_or_else(|| start_tracking(world));
    let since = std::mem::replace(&mut queries.last_sync, world.increment_change_tick());
    let mut changes = world.last_change_tick_scope(since, |world| queries.collect(world, dirty));
    if let Some(mut past) = world.get_resource_mut::<Past>() {
        let Past { superseded, despawned } = std::mem::take(&mut *past);
        let survivors = superseded.into_iter().filter(|it| queries.is_defined(world, it.0));
        changes.definitions.splice(..0, survivors.map(|(entity, old)| (entity, Some(old))));
        changes.despawned = despawned;
    }
    world.resource_mut::<Tracker>().queries = Some(queries);
    changes
}

fn start_tracking(world: &mut World) -> (Box<Queries>, Dirty) {
    let mut queries = Queries {
        definitions: world.query_filtered(),
        annotations: world.query_filtered(),
        params: world.query_filtered(),
        passes: world.query_filtered(),
        last_sync: world.change_tick(),
    };
    let redefined = queries.definitions.iter(world).map(|(entity, _)| entity).collect();
    // A `sync` that panicked leaves its tracker and these observers behind.
    if !world.contains_resource::<Tracker>() {
        world.add_observer(|named: On<Insert<Name>>, mut tracker: ResMut<Tracker>| {
            tracker.dirty.annotated.push(named.entity);
        });
        world.add_observer(|disabled: On<Add<Disabled>>, mut tracker: ResMut<Tracker>| {
            tracker.dirty.switched.push(disabled.entity);
        });
        world.add_observer(|enabled: On<Remove<Disabled>>, mut tracker: ResMut<Tracker>| {
            tracker.dirty.switched.push(enabled.entity);
        });
    }
    world.insert_resource(Tracker { dirty: Dirty::default(), queries: None });
    (Box::new(queries), Dirty { redefined, ..Dirty::default() })
}

impl Queries {
    fn is_defined(&mut self, world: &World, entity: Entity) -> bool {
        self.definitions.get(world, entity).is_ok()
    }

    fn collect(&mut self, world: &World, mut dirty: Dirty) -> Changes {
        let mut changes = Changes::default();
        each_changed(&mut self.params, world, &mut changes.params, |entity, params| {
            (entity, Some(params.clone()))
        });
        each_changed(&mut self.passes, world, &mut dirty.annotated, |entity, _| entity);
        if [&dirty.redefined, &dirty.annotated, &dirty.rearmed, &dirty.switched]
            .iter()
            .all(|list| list.is_empty())
        {
            return changes;
        }

        let definitions = self.definitions.query(world);
        let annotations = self.annotations.query(world);
        let redefined = distinct(dirty.redefined);
        changes.definitions.reserve(redefined.len());
        changes.params.reserve(redefined.len());
        let annotated = distinct(dirty.annotated);
        // Returns whether the entity is to run once.
        let annotate = |changes: &mut Changes, entity| {
            let Ok((name, params, passes, repeat, off, once, optional)) = annotations.get(entity)
            else {
                return false;
            };
            if rounds(repeat, off) != 1 {
                changes.rounds.push((entity, rounds(repeat, off)));
            }
            changes.names.extend(name.map(|name| (entity, name.clone())));
            changes.params.push((entity, params.cloned()));
            // Only an entity in this list can have lost a component.
            let may_have_lost = annotated.binary_search(&entity).is_ok();
            if passes.is_some() || may_have_lost {
                changes.orders.push((entity, passes.map_or_else(Vec::new, Passes::to_vec)));
            }
            if optional || may_have_lost {
                changes.optional.push((entity, optional));
            }
            once
        };
        for &entity in &redefined {
            let definition = (definitions.get(entity).ok())
                .and_then(|(_, found)| define(found))
                .or_else(|| world.get::<PassOf>(entity).map(|_| Definition::Bare));
            if definition.is_some() && annotate(&mut changes, entity) {
                dirty.rearmed.push(entity);
            }
            changes.definitions.push((entity, definition));
        }
        for &entity in &annotated {
            if redefined.binary_search(&entity).is_err() && definitions.contains(entity) {
                annotate(&mut changes, entity);
            }
        }
        let members = changes.orders.iter().flat_map(|(_, members)| members.iter().copied());
        for bare in members.filter(|&member| !definitions.contains(member)).collect::<Vec<_>>() {
            changes.definitions.push((bare, Some(Definition::Bare)));
            annotate(&mut changes, bare);
        }
        for entity in dirty.switched {
            changes.rounds.extend(
                annotations
                    .get(entity)
                    .map(|(.., repeat, off, _, _)| (entity, rounds(repeat, off))),
            );
        }
        for entity in dirty.rearmed {
            changes.once.extend(annotations.get(entity).map(|(.., once, _)| (entity, once)));
        }
        changes
    }
}

fn rounds(repeat: Option<&Repeat>, (off, disabled): (bool, bool)) -> u32 {
    if off || disabled { 0 } else { repeat.map_or(1, |repeat| repeat.0) }
}

fn distinct(mut entities: Vec<Entity>) -> Vec<Entity> {
    entities.sort_unstable();
    entities.dedup();
    entities
}

/// Collects from the changed components, skipping whole tables by their summary ticks.
fn each_changed<T: Component, U>(
    query: &mut Tracked<T>,
    world: &World,
    into: &mut Vec<U>,
    take: impl Fn(Entity, &T) -> U,
) {
    let tables = query.contiguous_iter(world).expect("the component is stored in tables");
    for (entities, column, _) in tables {
        let (values, ticks) = ContiguousRef::split(column);
        if ticks.summary_tick_is_changed() != Some(false) {
            into.reserve(ticks.is_changed_iter().filter(|&changed| changed).count());
            let rows = entities.iter().zip(values).zip(ticks.is_changed_iter());
            into.extend(
                rows.filter(|(_, changed)| *changed)
                    .map(|((&entity, value), _)| take(entity, value)),
            );
        }
    }
}

// Before the first `sync` there is no list to add to, and that call looks at every entity.
fn report(mut world: DeferredWorld, entity: Entity, list: fn(&mut Dirty) -> &mut Vec<Entity>) {
    if let Some(mut tracker) = world.get_resource_mut::<Tracker>() {
        list(&mut tracker.dirty).push(entity);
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
    let queries = world.get_resource::<Tracker>().and_then(|tracker| tracker.queries.as_ref());
    let is_unseen = |old: &Ref<C>| {
        let now = world.read_change_tick();
        queries.is_none_or(|queries| old.last_changed().is_newer_than(queries.last_sync, now))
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
