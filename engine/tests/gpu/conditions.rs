//! `If` and `While`, in the cases that the random graphs don't reach.

use crate::support::*;
use heddle::{wgpu::TextureFormat::*, *};

const COUNT_DOWN: &str = "
    @group(0) @binding(0) var<storage, read_write> left: u32;
    @compute @workgroup_size(1) fn main() { left -= 1u; }";

const FLAT: &str = "
    @group(0) @binding(0) var<uniform> value: u32;
    @vertex fn vertex(@builtin(vertex_index) i: u32) -> @builtin(position) vec4f {
        return vec4f(vec2f(f32(i & 1u), f32((i >> 1u) & 1u)) * 4.0 - 1.0, 0.5, 1.0);
    }
    @fragment fn fragment() -> @location(0) u32 { return value; }";

fn word(engine: &mut Engine, value: u32) -> Entity {
    engine.spawn(Buffer::from_slice(&[value]))
}

fn count_down(engine: &mut Engine, left: impl Into<View>) -> Dispatch {
    Dispatch::new(engine.spawn(Shader::wgsl(COUNT_DOWN))).bind("left", left).threads(1)
}

fn flat(engine: &mut Engine, value: u32) -> (Draw, Params) {
    let shader = Shader::wgsl(FLAT);
    (Draw::new(engine.spawn(shader)), Params::new().with("value", value))
}

/// Runs a graph with a flag of 0 and then of 1, and returns what `look` finds after each.
fn skipped_then_run<T>(
    engine: &mut Engine,
    graph: Entity,
    flag: Entity,
    look: impl Fn(&mut Engine) -> T,
) -> [T; 2] {
    [0u32, 1].map(|value| {
        engine.write(flag, &[value]).unwrap();
        engine.run(graph).unwrap();
        look(engine)
    })
}

#[test]
fn a_loop_tallies_its_rounds_and_whether_its_bound_stopped_it() {
    on_both(|engine| {
        let ([left, sum], tally) =
            ([0, 0].map(|it| word(engine, it)), engine.spawn(Buffer::of::<u32>(3)));
        let round = passes![engine.increment(sum), count_down(engine, left)];
        let graph = engine.spawn((Graph, round));
        for (wanted, bound) in [
            (3, 5),
            (5, 5),
            (6, 5),
            (0, 5),
            (2, 0),
            (0, 0),
            (2, 1),
            (70, 300),
            (400, 300),
            (0, 300),
        ] {
            engine.insert(graph, While::new(left, bound).tally(View::of(tally).bytes(4..)));
            engine.write(left, &[wanted]).unwrap();
            engine.write(sum, &[0u32]).unwrap();
            assert_eq!(engine.run(graph).unwrap().passes, 2 * bound as usize);
            let rounds = wanted.min(bound);
            assert_eq!(
                engine.words(tally),
                [0, rounds, (wanted > bound).into()],
                "{wanted} of {bound}"
            );
            assert_eq!(engine.words(sum), [rounds]);
        }
    });
}

#[test]
fn a_run_stops_submitting_a_loop_that_has_ended_and_finishes_the_frame() {
    on_both(|engine| {
        let [left, sum, lagging, other, after] = [0; 5].map(|it| word(engine, it));
        // The large dispatch doesn't bear on the value, so the tests may run far ahead of it.
        let large = engine.increment(lagging).groups([3000, 1, 1]);
        let round = passes![engine.increment(sum), count_down(engine, left), large];
        let beside = (Group, Repeat(200), passes![engine.increment(other)]);
        let graph = engine.spawn((
            Graph,
            passes![(Group, While::new(left, 1000), round), beside, CopyPass::new(sum, after)],
        ));
        let (mut total, mut left_out) = (0, Vec::new());
        for (frame, wanted) in (1..).zip([0u32, 1, 90, 37]) {
            engine.write(left, &[wanted]).unwrap();
            let before = engine.counters().runs_left_out;
            engine.run(graph).unwrap();
            left_out.push(engine.counters().runs_left_out - before);
            total += wanted;
            assert_eq!(
                [after, lagging, other].map(|it| engine.words(it)[0]),
                [total, total, 200 * frame]
            );
        }
        // Only a run that blocks can stop submitting.
        assert!(IS_IN_BROWSER || left_out[2] > 0 && left_out[0] > left_out[2], "{left_out:?}");
    });
}

#[test]
fn skipped_swaps_are_undone_whatever_cycle_they_make() {
    on_both(|engine| {
        let (left, texture) =
            (word(engine, 0), |it: u16| Texture::new(R16Float, 1, 1).with_contents(&[it]));
        let [a, b, c] = [0x3C00, 0x4000, 0x4200].map(|it| engine.spawn(texture(it)));
        let round = passes![Swap::new(a, b), Swap::new(b, c), count_down(engine, left)];
        let (graph, mut expected) =
            (engine.spawn((Graph, While::new(left, 7), round)), [0x3C00u16, 0x4000, 0x4200]);
        for wanted in 0..9u32 {
            engine.write(left, &[wanted]).unwrap();
            engine.run(graph).unwrap();
            expected.rotate_left(wanted.min(7) as usize % 3);
            assert_eq!(
                [a, b, c].map(|it| engine.read::<u16>(it).unwrap()[0]),
                expected,
                "{wanted}"
            );
        }
    });
}

#[test]
fn a_loop_may_swap_its_own_value() {
    on_both(|engine| {
        let [value, other, sum] = [1, 0, 0].map(|it| word(engine, it));
        let round = passes![engine.increment(sum), Swap::new(value, other)];
        let graph = engine.spawn((Graph, While::new(value, 6), round));
        engine.run(graph).unwrap();
        assert_eq!([value, other, sum].map(|it| engine.words(it)[0]), [0, 1, 1]);
    });
}

#[test]
fn swaps_that_come_go_and_change_in_a_group_are_followed() {
    on_both(|engine| {
        let [flag, a, b, c] = [0, 1, 2, 3].map(|it| word(engine, it));
        let graph = engine.spawn((Graph, If::new(flag)));
        let inner = engine.spawn((Group, PassOf(graph)));
        let swap = engine.spawn(PassOf(inner));
        let edits: [&dyn Fn(&mut Engine); 5] = [
            &|it| it.insert(swap, Clear::new(a)),
            &|it| _ = it.world().entity_mut(swap).remove::<Clear>().insert(Swap::new(a, b)),
            &|it| it.insert(swap, Swap::new(a, c)),
            &|it| it.insert(swap, Repeat(2)),
            &|it| _ = it.world().entity_mut(swap).remove::<Repeat>().insert(Off),
        ];
        for edit in edits {
            edit(engine);
            engine.run(graph).unwrap();
            assert_eq!([a, b, c].map(|it| engine.words(it)[0]), [1, 2, 3]);
        }
    });
}

#[test]
fn a_transient_whose_writer_is_skipped_reads_as_zeros() {
    on_both_with(Options::default().poison(true), |engine| {
        let [flag, source, out] = [0, 7, 9].map(|it| word(engine, it));
        let between = engine.spawn(Buffer::of::<u32>(1).transient());
        let graph = engine.spawn((
            Graph,
            passes![(Group, If::new(flag), passes![CopyPass::new(source, between)])],
        ));
        engine.run(graph).unwrap();
        engine.spawn((CopyPass::new(between, out), PassOf(graph)));
        assert_eq!(skipped_then_run(engine, graph, flag, |it| it.words(out)), [[0], [7]]);
    });
}

#[test]
fn a_history_whose_writer_is_skipped_keeps_its_newest_contents() {
    on_both(|engine| {
        let (flag, history) = (word(engine, 0), engine.spawn(Buffer::of::<u32>(1).history()));
        let step = engine.affine(View::of(history).previous(), 1, 1, history);
        let (graph, mut expected) = (engine.spawn((Graph, If::new(flag), passes![step])), 0);
        for runs in [1u32, 1, 0, 0, 0, 1, 0, 1] {
            engine.write(flag, &[runs]).unwrap();
            engine.run(graph).unwrap();
            expected += runs;
            assert_eq!(engine.words(history), [expected]);
        }
    });
}

#[test]
fn readbacks_and_checks_arrive_only_from_rounds_that_run() {
    on_both(|engine| {
        let left = word(engine, 2);
        let positive = Check::new(left, |data| match data.elements::<u32>()?[0] {
            0 => Err(Error::new(ErrorKind::Limit, "it ran")),
            _ => Ok(()),
        });
        let round = passes![Readback::new(left), positive, count_down(engine, left)];
        let graph = engine.spawn((Graph, While::new(left, 70), round));
        engine.run(graph).unwrap();
        assert_eq!(Vec::from_iter(engine.readbacks().into_iter().map(|it| it.2)), [[2], [1]]);
    });
}

#[test]
fn a_skipped_indirect_dispatch_has_no_fault() {
    on_both(|engine| {
        let ([left, sum], counts) =
            ([1, 0].map(|it| word(engine, it)), engine.spawn(Buffer::from_slice(&[u32::MAX; 3])));
        let round = passes![engine.increment(sum).indirect(counts), count_down(engine, left)];
        let graph = engine.spawn((Graph, While::new(left, 400), round));
        engine.write(left, &[400u32]).unwrap();
        assert_eq!(engine.run(graph).unwrap_err().kind(), ErrorKind::Limit);
        engine.poll();
        engine.run(graph).unwrap();
    });
}

#[test]
fn large_draws_are_skipped_and_so_are_the_clears_and_resolves_of_their_pass() {
    on_both_featured(|engine| {
        let (flag, (draw, params)) = (word(engine, 0), flat(engine, 5));
        let [plain, indexed] =
            [(); 2].map(|()| engine.spawn(Texture::new(R32Uint, 2, 1).with_contents(&[1u32, 1])));
        let indices =
            engine.spawn(Buffer::from_slice(&[[0u32, 1, 2], [0; 3]].concat().repeat(11_000)));
        let samples = engine.spawn(Texture::new(Rgba8Unorm, 1, 1).samples(4).transient());
        let resolved = engine.spawn(Texture::new(Rgba8Unorm, 1, 1).with_contents(&[1u32]));
        let draw = draw.scissor([0, 0], [1, 1]);
        let group = passes![
            (
                RenderPass::new().clear_color(plain, [2.0; 4]),
                passes![(draw.clone().instances(0..22_000), params.clone())]
            ),
            (RenderPass::new().color(indexed), passes![(draw.indices(indices), params)]),
            RenderPass::new().clear_color(samples, [1.0; 4]).resolve(samples, resolved),
        ];
        let graph = engine.spawn((Graph, If::new(flag), group));
        let found = skipped_then_run(engine, graph, flag, |it| {
            [plain, indexed, resolved].map(|texture| it.words(texture)).concat()
        });
        assert_eq!(found, [[1; 5], [5, 2, 5, 1, u32::MAX]]);
    });
}

#[test]
fn a_group_of_draws_has_its_own_condition() {
    on_both(|engine| {
        let (flag, target) = (word(engine, 0), engine.spawn(Texture::new(R32Uint, 1, 1)));
        let draws = passes![flat(engine, 3), (Group, If::new(flag), passes![flat(engine, 4)])];
        let graph = engine.spawn((Graph, passes![(RenderPass::new().color(target), draws)]));
        assert_eq!(skipped_then_run(engine, graph, flag, |it| it.words(target)), [[3], [4]]);
    });
}

#[test]
fn copies_clears_and_swaps_of_every_kind_of_texture_are_skipped() {
    on_both_featured(|engine| {
        let textures = [
            Texture::new(Rgba8UnormSrgb, 5, 3).mips(2),
            Texture::new(Rgba16Float, 300, 300),
            Texture::new(R8Unorm, 3, 3).depth(2),
            Texture::new_1d(R32Uint, 3),
            Texture::new(Bc1RgbaUnorm, 8, 4),
            Texture::new(Depth16Unorm, 3, 2),
        ];
        let features = engine.renderer().device().features();
        // GL refuses to copy from most of them.
        let is_usable = |it: &Texture| features.contains(it.format().required_features());
        for texture in textures.into_iter().filter(is_usable).take(if is_on_gl() { 1 } else { 9 }) {
            let (flag, blank) = (word(engine, 0), engine.spawn(texture.clone()));
            let zeros = engine.read::<u8>(blank).unwrap();
            let data = [1, 2].map(|seed| {
                Vec::from_iter(
                    std::iter::repeat_with({
                        let mut rng = fastrand::Rng::with_seed(seed);
                        move || rng.u8(..)
                    })
                    .take(zeros.len()),
                )
            });
            let [a, b, c] =
                [0, 1, 1].map(|it| engine.spawn(texture.clone().with_contents(&data[it])));
            let group = passes![CopyPass::new(a, blank), Swap::new(a, b), Clear::new(c)];
            let graph = engine.spawn((Graph, If::new(flag), group));
            let found = skipped_then_run(engine, graph, flag, |it| {
                [blank, a, b, c].map(|texture| it.read::<u8>(texture).unwrap())
            });
            let [first, second] = &data;
            assert!(found[0].iter().eq([&zeros, first, second, second]), "{texture:?}");
            assert!(found[1].iter().eq([first, second, first, &zeros]), "{texture:?}");
        }
    });
}

#[test]
fn depth_that_no_buffer_can_fill_is_copied_and_cleared_by_draws() {
    on_both(|engine| {
        let (flag, [from, copied, cleared]) =
            (word(engine, 0), [(); 3].map(|()| engine.spawn(Texture::new(Depth32Float, 1, 1))));
        let [a, b, c] = [(from, 0.5), (copied, 0.25), (cleared, 0.75)]
            .map(|it| RenderPass::new().clear_depth(it.0, it.1));
        let group =
            (Group, If::new(flag), passes![CopyPass::new(from, copied), Clear::new(cleared)]);
        let graph = engine.spawn((Graph, passes![a, b, c, group]));
        if unless_on_gl(engine.run(graph), "copy from a depth texture").is_some() {
            let found = skipped_then_run(engine, graph, flag, |it| {
                [copied, cleared].map(|depth| it.read::<f32>(depth).unwrap()[0])
            });
            assert_eq!(found, [[0.25, 0.75], [0.5, 0.0]]);
        }
    });
}

#[test]
fn spirv_is_skipped_without_being_rewritten() {
    on_both_with_spirv(|engine| {
        let (flag, shader) =
            (word(engine, 0), engine.spawn(crate::foreign::kernel("mlir/elementwise_1d_i32.spv")));
        let [first, second, out] =
            [3u32, 3, 0].map(|it| engine.spawn(Buffer::from_slice(&[it; 1024])));
        let pass = Dispatch::new(shader)
            .argument(0, first)
            .argument(1, second)
            .argument(2, out)
            .groups([1, 1, 1]);
        let graph = engine.spawn((Graph, If::new(flag), passes![pass]));
        let [skipped, run] = skipped_then_run(engine, graph, flag, |it| it.words(out)[0]);
        assert_eq!([skipped, run], [0, 3 * 3 + 3]);
    });
}

#[test]
fn a_loop_is_held_back_whole_and_an_optional_member_is_left_out_alone() {
    on_both(|engine| {
        let ([left, sum, a, b], loading) =
            ([3, 0, 1, 2].map(|it| word(engine, it)), engine.spawn(Loading));
        let round = passes![engine.increment(sum), count_down(engine, left)];
        let graph = engine.spawn((Graph, While::new(left, 4), round));
        let waiting = engine.spawn((Group, PassOf(graph), passes![Dispatch::new(loading)]));
        let swap = engine.spawn((Swap::new(a, b), PassOf(waiting)));
        let mut run = |edit: &dyn Fn(&mut Engine)| {
            edit(engine);
            engine.run(graph).unwrap();
            [sum, a].map(|it| engine.words(it)[0])
        };
        assert_eq!(run(&|_| ()), [0, 1]);
        // The loop would undo a swap that was never made.
        assert_eq!(run(&|it| it.insert(waiting, Optional)), [0, 1]);
        assert_eq!(run(&|it| it.insert(swap, Off)), [3, 1]);
    });
}

#[test]
fn an_edit_in_a_conditional_group_checks_only_that_pass() {
    on_both(|engine| {
        let (flag, graph) = (word(engine, 1), engine.spawn(Graph));
        let group = engine.spawn((Group, If::new(flag), PassOf(graph)));
        let sums = [0; 20].map(|it| word(engine, it));
        let adds = sums.map(|it| engine.increment(it));
        adds.iter().for_each(|add| _ = engine.spawn((add.clone(), PassOf(group))));
        engine.run(graph).unwrap();
        let before = engine.counters().passes_checked;
        engine.spawn((adds[0].clone(), PassOf(group)));
        engine.run(graph).unwrap();
        assert_eq!((engine.counters().passes_checked - before, engine.words(sums[0])[0]), (1, 3));
    });
}

#[test]
fn a_clone_follows_the_value_that_was_cloned_with_it() {
    on_both(|engine| {
        let owner = engine.spawn(Graph);
        let left = engine.spawn((Buffer::from_slice(&[2u32]), bevy_ecs::hierarchy::ChildOf(owner)));
        let step = count_down(engine, left);
        engine.spawn((
            Group,
            While::new(left, 5),
            PassOf(owner),
            passes![step, Readback::new(left)],
        ));
        let copy = engine
            .world()
            .entity_mut(owner)
            .clone_and_spawn_with_opt_out(|it| _ = it.linked_cloning(true));
        [copy, owner].into_iter().for_each(|graph| _ = engine.run(graph).unwrap());
        assert_eq!(Vec::from_iter(engine.readbacks().into_iter().map(|it| it.2[0])), [1, 0, 1, 0]);
    });
}

#[test]
fn mistakes_name_the_group_or_the_pass() {
    on_both(|engine| {
        let (flag, texture) = (word(engine, 1), engine.spawn(Texture::new(R32Uint, 1, 1)));
        let kinds = [ErrorKind::WrongEntity, ErrorKind::Size];
        engine.refuses((Clear::new(flag), If::new(flag)), kinds[0], &["only a group"]);
        engine.refuses((Group, If::new(flag), While::new(flag, 2)), kinds[0], &["both"]);
        engine.refuses((Group, If::new(texture)), kinds[1], &["its condition takes 4 bytes"]);
        engine.refuses(
            (Group, While::new(flag, 2).tally(flag)),
            kinds[1],
            &["its tally takes 8 bytes"],
        );
        let unwritten = engine.spawn(Buffer::of::<u32>(1).transient());
        engine.refuses(
            (Group, If::new(unwritten), passes![Clear::new(flag)]),
            ErrorKind::Uninitialized,
            &["\"culprit\": it takes its condition from", "no earlier pass", "before the group"],
        );

        let graph = engine.spawn((Graph, If::new(flag)));
        let pass = engine.spawn((Clear::new(flag), Once, PassOf(graph)));
        assert!(engine.run(graph).unwrap_err().to_string().contains("it runs once"));
        engine.world().despawn(pass);
        engine.spawn((Callback::new(|_, _| Ok(())), PassOf(graph)));
        assert!(engine.run(graph).unwrap_err().to_string().contains("a callback can't"));
        engine.insert(graph, While::new(flag, u32::MAX));
        assert_eq!(engine.run(graph).unwrap_err().kind(), ErrorKind::Limit);
    });
}

#[test]
fn a_long_loop_of_draws_is_skipped_in_every_round() {
    on_both(|engine| {
        let (flag, target) = (word(engine, 0), engine.spawn(Texture::new(R32Uint, 1, 1)));
        let (arguments, (draw, params)) =
            (engine.spawn(Buffer::from_slice(&[3u32, 1, 0, 0])), flat(engine, 4));
        let draws =
            passes![(Group, While::new(flag, 300), passes![(draw.indirect(arguments), params)])];
        let graph = engine
            .spawn((Graph, passes![(RenderPass::new().clear_color(target, [0.0; 4]), draws)]));
        for _ in 0..2 {
            assert_eq!(skipped_then_run(engine, graph, flag, |it| it.words(target)), [[0], [4]]);
        }
    });
}

#[test]
fn readbacks_around_a_long_loop_arrive_in_order_unless_skipped() {
    on_both(|engine| {
        let [left, seven] = [5, 7].map(|it| word(engine, it));
        let solve = (Group, While::new(left, 1000), passes![count_down(engine, left)]);
        let skipped = (Group, If::new(left), passes![Readback::new(seven)]);
        let graph = engine
            .spawn((Graph, passes![solve, skipped, Readback::new(left), Readback::new(seven)]));
        engine.run(graph).unwrap();
        assert_eq!(Vec::from_iter(engine.readbacks().into_iter().map(|it| it.2)), [[0], [7]]);
    });
}

#[test]
fn a_swap_that_has_run_once_is_not_undone() {
    on_both(|engine| {
        let [flag, a, b] = [0, 1, 2].map(|it| word(engine, it));
        let graph = engine.spawn((Graph, passes![(Swap::new(a, b), Once)]));
        engine.run(graph).unwrap();
        engine.insert(graph, If::new(flag));
        assert_eq!(skipped_then_run(engine, graph, flag, |it| it.words(a)), [[2], [2]]);
    });
}

#[test]
fn two_loops_side_by_side_both_end_early() {
    on_both(|engine| {
        let (values, graph) = ([10, 90].map(|it| word(engine, it)), engine.spawn(Graph));
        for left in values {
            let round = passes![count_down(engine, left)];
            engine.spawn((Group, While::new(left, 1000), round, PassOf(graph)));
        }
        engine.run(graph).unwrap();
        assert_eq!(values.map(|it| engine.words(it)[0]), [0, 0]);
        assert_eq!(engine.counters().runs_left_out > 0, !IS_IN_BROWSER);
    });
}
