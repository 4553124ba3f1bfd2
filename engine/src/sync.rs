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
    pub(crate) orders: Vec<(Entity, ListChange)>,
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
    Has<Passes>,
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
    forget_clones(world);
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

    fn collect(&mut self, world: &mut World, mut dirty: Dirty) -> Changes {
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

        let (redefined, annotated) = (distinct(dirty.redefined), distinct(dirty.annotated));
        changes.definitions.reserve(redefined.len());
        changes.params.reserve(redefined.len());
        let mut describer =
            Describer { annotated: &annotated, rearmed: dirty.rearmed, lists: Vec::new(), changes };
        let (definitions, annotations) =
            (self.definitions.query(world), self.annotations.query(world));
        for &entity in &redefined {
            let definition = (definitions.get(entity).ok())
                .and_then(|(_, found)| define(found))
                .or_else(|| world.get::<PassOf>(entity).map(|_| Definition::Bare));
            if let (Some(_), Ok(found)) = (&definition, annotations.get(entity)) {
                describer.annotate(entity, found, true);
            }
            describer.changes.definitions.push((entity, definition));
        }
        for &entity in annotated.iter().filter(|it| redefined.binary_search(it).is_err()) {
            if let (true, Ok(found)) = (definitions.contains(entity), annotations.get(entity)) {
                describer.annotate(entity, found, false);
            }
        }
        for (entity, is_redefined) in std::mem::take(&mut describer.lists) {
            let change =
                world.get_mut::<Passes>(entity).map_or(ListChange::Whole(Vec::new()), |mut it| {
                    it.bypass_change_detection().list_mut().take_change(is_redefined)
                });
            for member in change.arrivals() {
                if !self.is_defined(world, member)
                    && let Ok(found) = self.annotations.get(world, member)
                {
                    describer.changes.definitions.push((member, Some(Definition::Bare)));
                    describer.annotate(member, found, false);
                }
            }
            describer.changes.orders.push((entity, change));
        }

        let Describer { mut changes, rearmed, .. } = describer;
        let annotations = self.annotations.query(world);
        for entity in dirty.switched {
            let rounds = annotations.get(entity).map(|(.., repeat, off, _, _)| rounds(repeat, off));
            changes.rounds.extend(rounds.map(|rounds| (entity, rounds)));
        }
        for entity in rearmed {
            changes.once.extend(annotations.get(entity).map(|(.., once, _)| (entity, once)));
        }
        changes
    }
}

/// Adds to a set of changes what entities have besides their definitions.
struct Describer<'a> {
    /// In order. Only an entity among these can have lost an annotation.
    annotated: &'a [Entity],
    rearmed: Vec<Entity>,
    /// The entities whose lists of passes are due, each with whether it was redefined.
    lists: Vec<(Entity, bool)>,
    changes: Changes,
}

impl Describer<'_> {
    fn annotate(&mut self, entity: Entity, found: QueryItem<Annotations>, is_redefined: bool) {
        let (name, params, has_passes, repeat, off, once, optional) = found;
        let may_have_lost = self.annotated.binary_search(&entity).is_ok();
        if rounds(repeat, off) != 1 {
            self.changes.rounds.push((entity, rounds(repeat, off)));
        }
        self.changes.names.extend(name.map(|name| (entity, name.clone())));
        self.changes.params.push((entity, params.cloned()));
        if has_passes || may_have_lost {
            self.lists.push((entity, is_redefined));
        }
        if optional || may_have_lost {
            self.changes.optional.push((entity, optional));
        }
        if once && is_redefined {
            self.rearmed.push(entity);
        }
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_copy_of_a_list_follows_it_by_its_edits_alone() {
        let (mut world, mut rng) = (World::new(), fastrand::Rng::with_seed(1));
        let graph = world.spawn(Graph).id();
        let mut passes: Vec<_> =
            (0..200).map(|_| world.spawn((Group, PassOf(graph))).id()).collect();
        let mut copy = PassList::default();
        for round in 0..300 {
            // Now and then, there are more edits than passes.
            let edits = if round % 50 == 0 { 1000 } else { rng.usize(0..4) };
            for _ in 0..edits {
                let [index, other] = [(); 2].map(|()| rng.usize(0..passes.len()));
                match rng.u8(0..4) {
                    0 => passes.push(world.spawn((Group, PassOf(graph))).id()),
                    1 => _ = world.despawn(passes.swap_remove(index)),
                    2 => _ = world.entity_mut(passes[index]).insert(Before(passes[other])),
                    _ => _ = world.entity_mut(passes[index]).insert(After(passes[other])),
                }
            }
            for (_, change) in sync(&mut world).orders.into_iter().filter(|it| it.0 == graph) {
                assert!(edits == 1000 || change.arrivals().count() <= 2 * edits, "round {round}");
                copy.apply(change);
            }
            assert!(
                copy.iter().copied().eq(world.get::<Passes>(graph).unwrap().iter()),
                "round {round}"
            );
        }
    }
}
