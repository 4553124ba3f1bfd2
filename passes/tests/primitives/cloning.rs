//! Clones of entities that have a ready-made pass.

use crate::support::*;
use heddle::bevy_ecs::hierarchy::{ChildOf, Children};
use heddle::bevy_ecs::{relationship::RelationshipTarget, world::World};
use heddle::*;
use heddle_passes::{Scalar::U32, *};

fn clone(world: &mut World, entity: Entity, is_linked: bool) -> Entity {
    world.entity_mut(entity).clone_and_spawn_with_opt_out(move |cloner| {
        cloner.linked_cloning(is_linked);
    })
}

fn named_entities(world: &mut World) -> usize {
    world.query::<&Name>().iter(world).count()
}

#[test]
fn a_clone_has_its_own_members_once_and_outlives_the_original() {
    on_both(|engine| {
        for (is_linked, clones_graph) in
            [(false, false), (false, true), (true, false), (true, true)]
        {
            let [src, dst] = [[2u32, 3], [0, 0]].map(|it| engine.spawn(Buffer::from_slice(&it)));
            let before = named_entities(engine.world());
            let graph = engine.spawn(Graph);
            let pass = engine.spawn((Scan::inclusive(U32, src, dst), PassOf(graph)));
            let members = named_entities(engine.world()) - before;
            let passes = engine.run(graph).unwrap().passes;

            let original = if clones_graph { graph } else { pass };
            let copy = clone(engine.world(), original, is_linked);
            assert_eq!(named_entities(engine.world()), before + 2 * members);
            engine.world().despawn(original);
            let graph = if clones_graph { copy } else { graph };
            engine.write(src, &[4u32]).unwrap();
            assert_eq!(engine.run(graph).unwrap().passes, passes);
            assert_eq!(engine.read::<u32>(dst).unwrap(), [4, 7]);
            engine.world().despawn(graph);
            assert_eq!(named_entities(engine.world()), before);
        }
    });
}

#[test]
fn a_clone_works_on_the_buffers_that_were_cloned_with_it() {
    on_both(|engine| {
        for owns_the_graph in [false, true] {
            let graph = engine.spawn(Graph);
            let owner = if owns_the_graph { graph } else { engine.spawn(()) };
            let [flags, indices, kept, sum] = [&[1u32, 0, 1][..], &[0; 3], &[0], &[0]]
                .map(|it| engine.spawn((Buffer::from_slice(it), ChildOf(owner))));
            engine.spawn((
                Compact::indices(flags, indices).kept(kept),
                PassOf(graph),
                ChildOf(owner),
            ));
            engine.spawn((
                Reduce::new(U32, indices, sum).count(kept),
                PassOf(graph),
                ChildOf(owner),
            ));

            let copy = clone(engine.world(), owner, true);
            let copies = Vec::from_iter(engine.world().get::<Children>(copy).unwrap().iter());
            engine.write(copies[0], &[1u32; 3]).unwrap();
            engine.run(graph).unwrap();
            if owns_the_graph {
                engine.run(copy).unwrap();
            }
            assert_eq!([sum, copies[3]].map(|it| engine.read::<u32>(it).unwrap()[0]), [2, 3]);
        }
    });
}
