//! What is done to entities through `bevy_ecs` means what a Bevy user expects.

use crate::support::*;
use heddle::bevy_ecs::{entity_disabling::Disabled, hierarchy::ChildOf, hierarchy::Children};
use heddle::{wgpu::TextureFormat::R32Uint, *};

#[test]
fn a_buffer_keeps_its_contents_through_resizes_that_no_frame_saw() {
    on_both(|engine| {
        // The first round comes before the world's first sync.
        for _ in 0..2 {
            let [grown, shrunk, removed] =
                [(); 3].map(|()| engine.spawn(Buffer::from_slice(&[1u32, 2])));
            engine.insert(shrunk, Buffer::of::<u32>(1));
            engine.world().entity_mut(removed).remove::<Buffer>();
            for buffer in [grown, shrunk, removed] {
                engine.insert(buffer, Buffer::of::<u32>(3));
            }
            assert_eq!(
                [grown, shrunk, removed].map(|it| engine.words(it)),
                [[1, 2, 0], [1, 0, 0], [0; 3]]
            );

            let follower = engine.spawn(Buffer::from_slice(&[7u32, 8, 9, 10]));
            engine.insert(follower, Buffer::relative::<u32>(shrunk, 1.0));
            assert_eq!(engine.words(follower), [7, 8, 9]);

            // Contents that have reached the GPU are not written again.
            engine.insert(grown, Buffer::from_slice(&[5u32]));
            engine.write(grown, &[6u32]).unwrap();
            engine.insert(grown, Buffer::of::<u32>(2));
            assert_eq!(engine.words(grown), [6, 0]);
        }
    });
}

#[test]
fn a_cloned_graph_has_its_passes_in_order() {
    on_both(|engine| {
        for is_linked in [false, true] {
            let data = engine.spawn(Buffer::of::<u32>(1));
            let add = engine.increment(data);
            let group = (Group, Repeat(2), passes![add.clone(), (Group, passes![add])]);
            let graph = engine.spawn((Graph, passes![Upload::new(data, &[10u32]), group]));
            let copy = engine.world().entity_mut(graph).clone_and_spawn_with_opt_out(move |it| {
                it.linked_cloning(is_linked);
            });
            assert_eq!(engine.run(graph).unwrap().passes, 5);
            engine.world().despawn(graph);
            engine.write(data, &[0u32]).unwrap();
            assert_eq!(engine.run(copy).unwrap().passes, 5);
            assert_eq!(engine.words(data), [14]);
        }
    });
}

#[test]
fn a_cloned_game_object_joins_the_graph_with_buffers_of_its_own() {
    on_both(|engine| {
        let [graph, object] = [engine.spawn(Graph), engine.spawn(())];
        let data = engine.spawn((Buffer::of::<u32>(1), ChildOf(object)));
        let group = engine.spawn((Group, PassOf(graph), ChildOf(object)));
        let add = engine.increment(data);
        engine.spawn((add.clone(), PassOf(group)));
        engine.spawn((add, PassOf(group), ChildOf(group)));
        let copy = engine.world().entity_mut(object).clone_and_spawn_with_opt_out(|it| {
            it.linked_cloning(true);
        });
        let its_data = engine.world().get::<Children>(copy).unwrap()[0];
        assert_eq!(engine.run(graph).unwrap().passes, 4);
        assert_eq!([engine.words(data), engine.words(its_data)], [[2]; 2]);
    });
}

#[test]
fn a_disabled_pass_group_or_graph_does_not_run() {
    on_both(|engine| {
        let (data, graph) = (engine.spawn(Buffer::of::<u32>(1)), engine.spawn(Graph));
        let (add, group) = (engine.increment(data), engine.spawn((Group, PassOf(graph))));
        let pass = engine.spawn((add, Disabled, PassOf(group)));
        for (runs, entity) in (0..).zip([pass, group, graph]) {
            engine.insert(entity, Disabled);
            engine.run(graph).unwrap();
            assert_eq!(engine.words(data), [runs]);
            engine.world().entity_mut(entity).remove::<Disabled>();
            engine.run(graph).unwrap();
            assert_eq!(engine.words(data), [runs + 1]);
        }
    });
}

#[test]
fn passes_under_a_pass_that_is_no_group_are_an_error() {
    on_both(|engine| {
        let data = engine.spawn(Buffer::of::<u32>(1));
        let add = engine.increment(data);
        let mentions = ["a dispatch, so the passes under it would never run", "`Group`"];
        engine.refuses((add.clone(), passes![Clear::new(data)]), ErrorKind::WrongEntity, &mentions);

        let graph = engine.spawn(Graph);
        let pass = engine.spawn((add, PassOf(graph)));
        engine.run(graph).unwrap();
        let stray = engine.spawn((Clear::new(data), PassOf(pass)));
        assert_eq!(engine.run(graph).unwrap_err().pass(), Some(pass));
        engine.world().despawn(stray);
        engine.run(graph).unwrap();
        assert_eq!(engine.words(data), [2]);
    });
}

#[test]
fn an_error_names_what_was_despawned() {
    on_both(|engine| {
        // The first round comes before the world's first sync.
        for has_run in [false, true] {
            let texture = engine.spawn((Texture::new(R32Uint, 1, 1), Name::new("albedo")));
            let graph = engine.spawn((Graph, passes![Clear::new(texture)]));
            if has_run {
                engine.run(graph).unwrap();
            }
            engine.world().despawn(texture);
            for _ in 0..4 {
                for _ in 0..700 {
                    let other = engine.spawn((Buffer::new(4), Name::new("other")));
                    engine.world().despawn(other);
                }
                engine.spawn((Group, PassOf(graph)));
                let error = engine.run(graph).unwrap_err().to_string();
                assert!(error.contains("\"albedo\" was despawned"), "{error}");
            }
        }
    });
}

fn clone_linked(engine: &mut Engine, object: Entity) -> Entity {
    engine.world().entity_mut(object).clone_and_spawn_with_opt_out(|it| {
        it.linked_cloning(true);
    })
}

#[test]
fn a_copy_names_a_buffer_that_is_cloned_after_it() {
    on_both(|engine| {
        let [graph, object] = [engine.spawn(Graph), engine.spawn(())];
        let pass = engine.spawn(ChildOf(object));
        let mesh = engine.spawn(ChildOf(object));
        let data = engine.spawn((Buffer::of::<u32>(1), ChildOf(mesh)));
        let add = engine.increment(data);
        engine.insert(pass, (add, PassOf(graph)));
        let copy = clone_linked(engine, object);
        let its_mesh = engine.world().get::<Children>(copy).unwrap()[1];
        let its_data = engine.world().get::<Children>(its_mesh).unwrap()[0];
        engine.run(graph).unwrap();
        assert_eq!([data, its_data].map(|it| engine.words(it)[0]), [1, 1]);
    });
}

#[test]
fn a_cloned_pass_names_the_copy_of_its_child() {
    on_both(|engine| {
        let (graph, data) = (engine.spawn(Graph), engine.spawn(Buffer::of::<u32>(1)));
        let add = engine.increment(data);
        let object = engine.spawn((add, PassOf(graph)));
        engine.insert(data, ChildOf(object));
        let copy = clone_linked(engine, object);
        let its_data = engine.world().get::<Children>(copy).unwrap()[0];
        engine.run(graph).unwrap();
        assert_eq!([data, its_data].map(|it| engine.words(it)[0]), [1, 1]);
    });
}

#[test]
fn cloned_passes_keep_their_order() {
    on_both(|engine| {
        let [graph, object] = [engine.spawn(Graph), engine.spawn(())];
        let data = engine.spawn((Buffer::of::<u32>(1), ChildOf(object)));
        let add = engine.increment(data);
        let add = engine.spawn((add, PassOf(graph), ChildOf(object)));
        engine.spawn((Upload::new(data, &[10u32]), Before(add), ChildOf(object)));
        let copy = clone_linked(engine, object);
        let its_data = engine.world().get::<Children>(copy).unwrap()[0];
        engine.run(graph).unwrap();
        assert_eq!([data, its_data].map(|it| engine.words(it)[0]), [11, 11]);
    });
}
