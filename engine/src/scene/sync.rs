//! Turns what changed in a `World` into an owned value that a renderer can apply anywhere.

use crate::components::hooks::{Dirty, Past, Tracking};
use crate::components::{If, *};
use bevy_ecs::change_detection::ContiguousRef;
use bevy_ecs::entity_disabling::Disabled;
use bevy_ecs::{prelude::*, query::Allow, query::QueryItem};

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
    pub(crate) conditions: Vec<(Entity, Option<Condition>)>,
    pub(crate) memberships: Vec<(Entity, Option<InTable>)>,
    /// The names of the resources and shaders that are gone.
    pub(crate) despawned: Vec<(Entity, Name)>,
}

type Annotations = (
    Option<&'static Name>,
    Option<&'static Params>,
    Has<Passes>,
    (Option<&'static If>, Option<&'static While>, Option<&'static InTable>),
    Option<&'static Repeat>,
    (Has<Off>, Has<Disabled>),
    Has<Once>,
    Has<Optional>,
);
/// Naming `Disabled` stops it from hiding entities.
type Tracked<T> = QueryState<(Entity, Ref<'static, T>, Has<Disabled>)>;

/// The queries are out while [`sync`] runs.
#[derive(Resource)]
struct Idle(Option<Box<Queries>>);

struct Queries {
    definitions: QueryState<(Entity, Defining), Allow<Disabled>>,
    annotations: QueryState<Annotations, Allow<Disabled>>,
    params: Tracked<Params>,
    passes: Tracked<Passes>,
}

/// Takes the changes to Heddle's components since the last call; the first call takes them all.
/// The cost follows what changed, not the size of the world. A world feeds one renderer.
///
/// A world logs the components that it loses, until [`World::clear_trackers`] is called. A Bevy app
/// and an [`Engine`](crate::Engine) do that each frame, and the owner of any other world should too.
pub fn sync(world: &mut World) -> Changes {
    puffin::profile_function!();
    // A ready-made pass fills its group by a command, which `insert_batch` and `spawn_batch` may leave queued.
    world.flush();
    let idle = world.get_resource_mut::<Idle>().and_then(|mut idle| idle.0.take());
    let mut queries = idle.unwrap_or_else(|| start_tracking(world));
    let now = Tracking { dirty: Dirty::default(), last_sync: world.increment_change_tick() };
    let Tracking { dirty, last_sync: since } =
        std::mem::replace(&mut *world.resource_mut::<Tracking>(), now);
    let mut changes = world.last_change_tick_scope(since, |world| queries.collect(world, dirty));
    forget_clones(world);
    if let Some(mut past) = world.get_resource_mut::<Past>() {
        let Past { superseded, despawned } = std::mem::take(&mut *past);
        let survivors = superseded.into_iter().filter(|it| queries.is_defined(world, it.0));
        changes.definitions.splice(..0, survivors.map(|(entity, old)| (entity, Some(old))));
        changes.despawned = despawned;
    }
    world.resource_mut::<Idle>().0 = Some(queries);
    changes
}

fn start_tracking(world: &mut World) -> Box<Queries> {
    let mut queries = Queries {
        definitions: world.query_filtered(),
        annotations: world.query_filtered(),
        params: world.query_filtered(),
        passes: world.query_filtered(),
    };
    let redefined = queries.definitions.iter(world).map(|(entity, _)| entity).collect();
    // A `sync` that panicked leaves these observers behind.
    if !world.contains_resource::<Tracking>() {
        world.add_observer(|named: On<Insert<Name>>, mut tracking: ResMut<Tracking>| {
            tracking.dirty.annotated.push(named.entity);
        });
        world.add_observer(|disabled: On<Add<Disabled>>, mut tracking: ResMut<Tracking>| {
            tracking.dirty.switched.push(disabled.entity);
        });
        world.add_observer(|enabled: On<Remove<Disabled>>, mut tracking: ResMut<Tracking>| {
            tracking.dirty.switched.push(enabled.entity);
        });
    }
    let dirty = Dirty { redefined, ..Dirty::default() };
    world.insert_resource(Tracking { dirty, last_sync: world.read_change_tick() });
    world.insert_resource(Idle(None));
    Box::new(queries)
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
        let (
            name,
            params,
            has_passes,
            (once_if, repeated_if, in_table),
            repeat,
            off,
            once,
            optional,
        ) = found;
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
        let condition = Condition::of(once_if, repeated_if);
        if condition.is_some() || may_have_lost {
            self.changes.conditions.push((entity, condition));
        }
        if in_table.is_some() || may_have_lost {
            self.changes.memberships.push((entity, in_table.copied()));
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
