//! Tables of textures and of buffers.

use crate::support::*;
use heddle::{wgpu::TextureFormat::*, *};

/// Gives the red of the picture at each index, as a byte.
const LOOK_UP: &str = "enable wgpu_binding_array;
    @group(0) @binding(0) var pictures: binding_array<texture_2d<f32>>;
    @group(0) @binding(1) var<storage> indices: array<u32>;
    @group(0) @binding(2) var<storage, read_write> found: array<u32>;
    @compute @workgroup_size(64) fn main(@builtin(global_invocation_id) id: vec3u) {
        if id.x >= arrayLength(&found) { return; }
        found[id.x] = u32(round(255 * textureLoad(pictures[indices[id.x]], vec2u(), 0).r));
    }";

/// Gives the last word of the buffer at each index.
const LAST_WORD: &str = "enable wgpu_binding_array;
    struct List { words: array<u32> }
    @group(0) @binding(0) var<storage> lists: binding_array<List>;
    @group(0) @binding(1) var<storage> indices: array<u32>;
    @group(0) @binding(2) var<storage, read_write> found: array<u32>;
    @compute @workgroup_size(64) fn main(@builtin(global_invocation_id) id: vec3u) {
        if id.x >= arrayLength(&found) { return; }
        let index = indices[id.x];
        found[id.x] = lists[index].words[arrayLength(&lists[index].words) - 1];
    }";

fn picture(red: u8) -> Texture {
    Texture::new(Rgba8Unorm, 1, 1).with_contents(&[red, 0, 0, 255])
}

/// A dispatch that looks indices up, and the buffer for what it finds.
fn look_up(
    engine: &mut Engine,
    source: &str,
    table: Entity,
    indices: &[u32],
) -> (Dispatch, Entity) {
    let found = engine.spawn(Buffer::of::<u32>(indices.len()));
    let (shader, indices) =
        (engine.spawn(Shader::wgsl(source)), engine.spawn(Buffer::from_slice(indices)));
    (
        Dispatch::new(shader)
            .argument(0, table)
            .bind("indices", indices)
            .bind("found", found)
            .thread_per("found"),
        found,
    )
}

/// A function that runs such a dispatch, and returns what it found.
fn reader(
    engine: &mut Engine,
    source: &str,
    table: Entity,
    indices: &[u32],
) -> impl Fn(&mut Engine) -> Vec<u32> + use<> {
    let (pass, found) = look_up(engine, source, table, indices);
    let graph = engine.spawn((Graph, passes![pass]));
    move |engine| {
        engine.run(graph).unwrap();
        engine.words(found)
    }
}

#[test]
fn a_device_without_the_features_names_one() {
    on_both(|engine| {
        let table = engine.spawn(Table::textures(4));
        let (pass, _) = look_up(engine, LOOK_UP, table, &[0]);
        engine.refuses(pass, ErrorKind::Unsupported, &["BINDING_ARRAY"]);
    });
}

#[test]
#[ignore = "needs a driver with binding arrays: run `./dev test --validate`"]
fn a_table_follows_random_edits_and_reads_zeros_elsewhere() {
    const CAPACITY: u32 = 40;
    on_both_featured(|engine| {
        for is_of_buffers in [false, true] {
            let (table, source) = if is_of_buffers {
                (Table::buffers(CAPACITY), LAST_WORD)
            } else {
                (Table::textures(CAPACITY), LOOK_UP)
            };
            let (table, mut rng) = (engine.spawn(table), fastrand::Rng::with_seed(7));
            let indices = Vec::from_iter((0..CAPACITY + 2).chain([1 << 31, u32::MAX]));
            let read = reader(engine, source, table, &indices);
            // Each with its index and its value, in the order in which they got their indices.
            let mut members = Vec::<(Entity, u32, u8)>::new();
            let define = |engine: &mut Engine, member, value: u8| match is_of_buffers {
                true => engine.insert(
                    member,
                    Buffer::from_slice(&vec![u32::from(value); 1 + usize::from(value % 5)]),
                ),
                false => engine.insert(member, picture(value)),
            };
            for frame in 0..60 {
                for _ in 0..if frame % 10 == 3 { 120 } else { rng.u32(0..4) } {
                    let (index, value) = (rng.u32(..CAPACITY), rng.u8(1..));
                    let at = rng.usize(..members.len().max(1));
                    match if members.is_empty() { 0 } else { rng.u32(..7) } {
                        0..3 => {
                            let member = engine.spawn(InTable::new(table, index));
                            define(engine, member, value);
                            members.push((member, index, value));
                        }
                        3 => _ = engine.world().despawn(members.remove(at).0),
                        4 => {
                            _ = engine.world().entity_mut(members.remove(at).0).remove::<InTable>()
                        }
                        5 => {
                            members[at].2 = value;
                            define(engine, members[at].0, value);
                        }
                        _ => {
                            let (member, _, value) = members.remove(at);
                            engine.insert(member, InTable::new(table, index));
                            members.push((member, index, value));
                        }
                    }
                }
                let expected = indices.iter().map(|&index| {
                    members.iter().rfind(|it| it.1 == index).map_or(0, |it| it.2.into())
                });
                assert_eq!(read(engine), Vec::from_iter(expected), "frame {frame}");
            }
        }
    });
}

#[test]
#[ignore = "needs a driver with binding arrays: run `./dev test --validate`"]
fn frames_in_flight_keep_their_members_and_a_change_records_nothing() {
    on_both_featured(|engine| {
        let table = engine.spawn(Table::textures(2));
        let (pass, found) = look_up(engine, LOOK_UP, table, &[0, 1]);
        let graph = engine.spawn((Graph, passes![pass, Readback::new(found)]));
        let [replaced, mut respawned] =
            [0, 1].map(|it| engine.spawn((picture(0), InTable::new(table, it))));
        (0..4).for_each(|_| _ = engine.run(graph).unwrap());
        let before = (engine.readbacks(), engine.counters()).1;
        for red in 0..200 {
            engine.insert(replaced, picture(red));
            engine.world().despawn(respawned);
            respawned = engine.spawn((picture(!red), InTable::new(table, 1)));
            engine.record_when_ready(graph, &[]).unwrap().submit().unwrap();
        }
        assert!(
            engine.readbacks().into_iter().map(|it| it.2).eq((0..200).map(|red| [red, 255 - red]))
        );
        let after = engine.counters();
        assert_eq!(
            (after.passes_checked, after.steps_planned, after.pipelines),
            (before.passes_checked, before.steps_planned, before.pipelines)
        );
        if engine.renderer().executor() == Executor::Vulkan {
            assert_eq!(after.recordings, before.recordings);
        }
    });
}

#[test]
#[ignore = "needs a driver with binding arrays: run `./dev test --validate`"]
fn a_dropped_frame_loses_no_change() {
    on_both_featured(|engine| {
        let table = engine.spawn(Table::textures(1));
        let member = engine.spawn((picture(1), InTable::new(table, 0)));
        let (pass, found) = look_up(engine, LOOK_UP, table, &[0]);
        let graph = engine.spawn((Graph, passes![pass]));
        for red in [2, 3] {
            engine.insert(member, picture(red));
            drop(engine.record_when_ready(graph, &[]).unwrap());
            engine.run(graph).unwrap();
            assert_eq!(engine.words(found), [red.into()]);
        }
    });
}

#[test]
#[ignore = "needs a driver with binding arrays: run `./dev test --validate`"]
fn readers_of_a_table_keep_their_place_among_the_writers_of_its_members() {
    on_both_featured(|engine| {
        let [pictures, lists] = [Table::textures(3), Table::buffers(3)].map(|it| engine.spawn(it));
        let (target, list) =
            (engine.spawn(picture(9)), engine.spawn(Buffer::from_slice(&[0u32; 128])));
        let readers =
            [(LOOK_UP, pictures), (LAST_WORD, lists), (LOOK_UP, pictures), (LAST_WORD, lists)]
                .map(|it| look_up(engine, it.0, it.1, &[2]));
        let [a, b, c, d] = readers.clone().map(|it| it.0);
        let (paint, wipe) = (
            RenderPass::new().clear_color(target, [1.0; 4]),
            RenderPass::new().clear_color(target, [0.2; 4]),
        );
        let passes =
            passes![engine.increment(list), paint, a, b, engine.increment(list), wipe, c, d];
        let graph = engine.spawn((Graph, passes));
        let run = |engine: &mut Engine| {
            engine.run(graph).unwrap();
            readers.each_ref().map(|it| engine.words(it.1)[0])
        };
        assert_eq!(run(engine), [0; 4]);
        // They join after the graph has been planned.
        engine.insert(target, InTable::new(pictures, 2));
        engine.spawn((View::of(list).bytes(256..), InTable::new(lists, 2)));
        assert_eq!(run(engine), [255, 3, 51, 4]);
        assert_eq!(run(engine), [255, 5, 51, 6]);
    });
}

#[test]
#[ignore = "needs a driver with binding arrays: run `./dev test --validate`"]
fn both_stages_of_a_draw_read_tables() {
    on_both_featured(|engine| {
        let [pictures, lists] = [Table::textures(8), Table::buffers(8)].map(|it| engine.spawn(it));
        let shader = engine.spawn(Shader::wgsl("enable wgpu_binding_array;
            struct Material { picture: u32 }
            @group(0) @binding(0) var<storage> materials: binding_array<Material>;
            @group(0) @binding(1) var pictures: binding_array<texture_2d<f32>>;
            @group(0) @binding(2) var bilinear: sampler;
            struct Corner { @builtin(position) at: vec4f, @location(0) @interpolate(flat) picture: u32 }
            @vertex fn v(@builtin(vertex_index) i: u32, @builtin(instance_index) n: u32) -> Corner {
                return Corner(vec4f(vec2f(f32(i & 1u), f32(i >> 1u)) * 4.0 - 1.0, 0.0, 1.0), materials[n].picture);
            }
            @fragment fn f(it: Corner) -> @location(0) vec4f { return textureSample(pictures[it.picture], bilinear, vec2f(0.5)); }"));
        let [target, sampler] =
            [engine.spawn(Texture::new(R8Unorm, 3, 1)), engine.spawn(Sampler::linear())];
        let graph = engine.spawn(Graph);
        let pass = engine.spawn((RenderPass::new().color(target), PassOf(graph)));
        let members = [0, 1, 2].map(|n| {
            engine.spawn((Buffer::from_slice(&[7 - n]), InTable::new(lists, n)));
            let draw = Draw::new(shader)
                .bind("materials", lists)
                .bind("pictures", pictures)
                .bind("bilinear", sampler);
            engine.spawn((draw.instances(n..n + 1).scissor([n, 0], [1, 1]), PassOf(pass)));
            engine.spawn((picture(10 + n as u8), InTable::new(pictures, 7 - n)))
        });
        for red in [11, 50, 60] {
            engine.run(graph).unwrap();
            assert_eq!(engine.read::<u8>(target).unwrap(), [10, red, 12]);
            engine.insert(members[1], picture(if red == 11 { 50 } else { 60 }));
        }
    });
}

#[test]
#[ignore = "needs a driver with binding arrays: run `./dev test --validate`"]
fn glsl_and_spirv_take_tables_for_arrays_with_no_length() {
    on_both_with_spirv(|engine| {
        let source = String::from_utf8(crate::foreign::asset("glslang/tables.comp")).unwrap();
        let [pictures, lists] = [Table::textures(5), Table::buffers(5)].map(|it| engine.spawn(it));
        for n in [1, 3] {
            engine.spawn((picture(10 * n as u8), InTable::new(pictures, n)));
            engine.spawn((Buffer::from_slice(&[n]), InTable::new(lists, n)));
        }
        let [indices, sampler] =
            [engine.spawn(Buffer::from_slice(&[3, 0, -1, 1])), engine.spawn(Sampler::linear())];
        for shader in [
            Shader::glsl(source, ShaderStage::Compute),
            crate::foreign::kernel("glslang/tables.spv"),
        ] {
            let result = engine.spawn(Buffer::of::<u32>(4));
            let pass = Dispatch::new(engine.spawn(shader))
                .bind("pictures", pictures)
                .bind("pictures.sampler", sampler);
            let pass = pass
                .bind("lists", lists)
                .bind("indices", indices)
                .bind("result", result)
                .groups([1; 3]);
            let graph = engine.spawn((Graph, passes![pass]));
            engine.run(graph).unwrap();
            assert_eq!(engine.words(result), [4_010_030, 1_010_000, 1_010_000, 2_010_010]);
        }
    });
}

#[test]
#[ignore = "needs a driver with binding arrays: run `./dev test --validate`"]
fn a_table_can_be_replaced_by_a_larger_one_and_read_in_a_loop() {
    on_both_featured(|engine| {
        let (table, flag) =
            (engine.spawn(Table::textures(1)), engine.spawn(Buffer::from_slice(&[1u32])));
        engine.spawn((picture(4), InTable::new(table, 0)));
        let (pass, found) = look_up(engine, LOOK_UP, table, &[0, 2999]);
        let graph = engine.spawn((Graph, While::new(flag, 2), passes![pass]));
        engine.run(graph).unwrap();
        assert_eq!(engine.words(found), [4, 0]);
        engine.insert(table, Table::textures(3000));
        engine.spawn((picture(5), InTable::new(table, 2999)));
        engine.run(graph).unwrap();
        assert_eq!(engine.words(found), [4, 5]);
    });
}

#[test]
#[ignore = "needs a driver with binding arrays: run `./dev test --validate`"]
fn a_member_that_does_not_suit_is_a_fault_and_leaves_its_index_vacant() {
    on_both_featured(|engine| {
        let table = engine.spawn(Table::textures(4));
        engine.spawn((picture(8), InTable::new(table, 1)));
        let (pass, found) = look_up(engine, LOOK_UP, table, &[0, 1]);
        let graph = engine.spawn((Graph, passes![pass]));
        let cases = [
            (
                engine.spawn(Texture::new(Rgba8Unorm, 2, 2).with_contents(&[0u8; 4])),
                0,
                "its contents have 4",
            ),
            (engine.spawn(picture(1)), 4, "capacity is 4"),
            (engine.spawn(Texture::new(Rgba8Unorm, 1, 1).transient()), 0, "must be persistent"),
            (engine.spawn(Texture::new(R32Uint, 1, 1)), 0, "R32Uint"),
            (engine.spawn(Texture::new(Rgba8Unorm, 1, 1).layers(2)), 0, "2 layers"),
            (engine.spawn(Buffer::of::<u32>(1)), 0, "the table is of textures"),
        ];
        for (member, index, mention) in cases {
            engine.insert(member, (InTable::new(table, index), Name::new("odd")));
            let error = engine.run(graph).unwrap_err().to_string();
            assert!(error.contains(mention) && error.contains("\"odd\""), "{error}");
            assert_eq!(engine.words(found), [0, 8]);
            engine.world().despawn(member);
            engine.run(graph).unwrap();
        }
    });
}

#[test]
#[ignore = "needs a driver with binding arrays: run `./dev test --validate`"]
fn mistakes_name_the_pass() {
    on_both_featured(|engine| {
        let [pictures, lists, vast] =
            [Table::textures(4), Table::buffers(4), Table::textures(u32::MAX)]
                .map(|it| engine.spawn(it));
        let [member, other] = [(); 2].map(|()| engine.spawn(Buffer::of::<u32>(1)));
        engine.insert(member, InTable::new(lists, 0));
        let mut refuses = |source: &str, table, kind, mention| {
            let (pass, _) = look_up(engine, source, table, &[0]);
            engine.refuses(pass, kind, &[mention]);
        };
        refuses(LOOK_UP, lists, ErrorKind::Binding, "a table of buffers");
        refuses(LOOK_UP, other, ErrorKind::WrongEntity, "takes a `Table`");
        refuses(LOOK_UP, vast, ErrorKind::Limit, "capacity");
        refuses(
            &LAST_WORD.replace("{ words", "{ first: vec4u, words"),
            lists,
            ErrorKind::Size,
            "v0 has 4",
        );
        refuses(
            &LAST_WORD
                .replace("<storage> lists", "<storage, read_write> lists")
                .replace("let index", "lists[0].words[0] = 1; let index"),
            lists,
            ErrorKind::Unsupported,
            "that the shader writes",
        );
        let (pass, _) = look_up(engine, LAST_WORD, lists, &[0]);
        engine.refuses(pass.bind("found", member), ErrorKind::Conflict, &["table"]);
        engine.refuses(Swap::new(member, other), ErrorKind::WrongEntity, &["table"]);
        engine.refuses(Clear::new(pictures), ErrorKind::WrongEntity, &["table"]);
    });
}

#[test]
#[ignore = "needs a driver with binding arrays: run `./dev test --validate`"]
fn a_reader_that_runs_once_is_not_overtaken_while_it_waits() {
    on_both_featured(|engine| {
        let (table, shader) = (engine.spawn(Table::textures(1)), engine.spawn(Loading));
        let member = engine.spawn((picture(6), InTable::new(table, 0)));
        let [indices, found] = [(); 2].map(|()| engine.spawn(Buffer::of::<u32>(1)));
        let pass = Dispatch::new(shader)
            .bind("pictures", table)
            .bind("indices", indices)
            .bind("found", found)
            .threads(1);
        let graph = engine.spawn((Graph, passes![(pass, Once), Clear::new(member)]));
        engine.run(graph).unwrap();
        engine.world().entity_mut(shader).remove::<Loading>().insert(Shader::wgsl(LOOK_UP));
        engine.run(graph).unwrap();
        assert_eq!([found, member].map(|it| engine.words(it)), [[6], [0]]);
    });
}

#[test]
#[ignore = "needs a driver with binding arrays: run `./dev test --validate`"]
fn a_table_that_the_entry_point_does_not_use_is_passed_over() {
    on_both_featured(|engine| {
        let unused = "@group(0) @binding(0) var others: binding_array<texture_2d<u32>>;
            fn other(index: u32) -> vec4u { return textureLoad(others[index], vec2u(), 0); }";
        let (table, source) =
            (engine.spawn(Table::textures(1)), LOOK_UP.replacen(';', &format!(";{unused}"), 1));
        engine.spawn((picture(6), InTable::new(table, 0)));
        assert_eq!(reader(engine, &source, table, &[0])(engine), [6]);
    });
}
