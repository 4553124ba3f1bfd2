//! Which dispatches are fused, why others aren't, and that results can't tell.

mod bits;

use crate::support::*;
use heddle::*;

const LEN: usize = 300;

/// A graph of kernels from `src` to `dst`, each of which reads the transient that the one before wrote.
struct Chain {
    graph: Entity,
    buffers: Vec<Entity>,
    passes: Vec<Entity>,
}

/// A shader whose entry point has this body.
fn kernel(body: &str) -> Shader {
    Shader::wgsl(format!(
        "@group(0) @binding(0) var<storage, read> src: array<u32>;
        @group(0) @binding(1) var<storage, read_write> dst: array<u32>;
        var<workgroup> kept: u32;
        var<private> calls = 5u;
        fn at(index: u32) -> u32 {{ return src[index]; }}
        @compute @workgroup_size(64) fn main(
            @builtin(global_invocation_id) id: vec3u, @builtin(workgroup_id) group: vec3u,
            @builtin(local_invocation_index) thread: u32, @builtin(num_workgroups) groups: vec3u,
        ) {{ let i = id.x; let n = arrayLength(&dst); {body} }}"
    ))
}

const STEP: &str = "if i < n { dst[i] = src[i] * 3u + 1u; }";

fn stepped(times: usize) -> Vec<u32> {
    (0..LEN as u32)
        .map(|it| (0..times).fold(it, |it, _| it.wrapping_mul(3).wrapping_add(1)))
        .collect()
}

impl Chain {
    fn new(engine: &mut Engine, bodies: &[&str]) -> Self {
        let (graph, first) = (engine.spawn(Graph), engine.spawn(Buffer::from_slice(&stepped(0))));
        let mut chain = Chain { graph, buffers: vec![first], passes: Vec::new() };
        for (index, body) in bodies.iter().enumerate() {
            let buffer = Buffer::of::<u32>(LEN);
            let buffer = if index + 1 < bodies.len() { buffer.transient_zeroed() } else { buffer };
            chain.buffers.push(engine.spawn((buffer, Name::new(format!("after {index}")))));
            let pass = chain.dispatch(engine, body, index);
            chain.passes.push(engine.spawn((
                pass,
                Name::new(format!("pass {index}")),
                PassOf(graph),
            )));
        }
        chain
    }

    fn dispatch(&self, engine: &mut Engine, body: &str, index: usize) -> Dispatch {
        let pass = Dispatch::new(engine.spawn(kernel(body))).bind("src", self.buffers[index]);
        pass.bind("dst", self.buffers[index + 1]).thread_per("dst")
    }

    /// How many passes were fused, and the result.
    fn run(&self, engine: &mut Engine) -> (usize, Vec<u32>) {
        (engine.run(self.graph).unwrap().fused, engine.words(self.buffers[self.passes.len()]))
    }

    #[track_caller]
    fn assert_shows(&self, engine: &mut Engine, text: &str) {
        let outline = engine.record_when_ready(self.graph, &[]).unwrap().outline().to_string();
        assert!(outline.contains(text), "no {text:?} in:\n{outline}");
    }
}

#[test]
fn a_chain_becomes_one_dispatch_with_no_transients() {
    on_both(|engine| {
        let chain = Chain::new(engine, &[STEP; 6]);
        let report = engine.run(chain.graph).unwrap();
        assert_eq!((report.passes, report.fused, report.culled, report.waves), (6, 5, 0, 1));
        assert_eq!((report.transient_bytes, engine.words(chain.buffers[6])), (0, stepped(6)));
        chain.assert_shows(
            engine,
            "\"pass 5\": dispatch 5×1×1 of 6 fused passes\n    fused: \"pass 0\"\n",
        );
    });
}

#[test]
fn any_way_to_a_threads_own_element_is_fused() {
    let bodies = [
        "if i >= n { return; } dst[i] = at(i) + arrayLength(&src);",
        "let j = (group.x << 6u) + thread; if j < n { dst[j] = src[j] + groups.x + group.x * thread; }",
        "var j = i32(id.x); if i < n { let own = &dst[j]; *own = src[j]; *own += src[j] * src[j]; }",
        "calls += i; if i < n && src[i] % 3u == 1u { dst[i] = calls; }",
        "if i < n { dst[i] = src[i] ^ 5u; }",
    ];
    let alone = &mut engine(Options::default().fusion(false));
    let (fused, expected) = Chain::new(alone, &bodies).run(alone);
    assert_eq!(fused, 0);
    on_both(|engine| assert_eq!(Chain::new(engine, &bodies).run(engine), (4, expected.clone())));
}

#[test]
fn a_near_miss_stays_apart_and_the_outline_says_why() {
    let other_element = "the reader may read more than its thread's own element of \"after 0\"";
    let cases = [
        ([STEP, "if i < n { dst[i] = src[(i + 1u) % n]; }"], other_element),
        ([STEP, "var j = i; j = n - 1u - i; if i < n { dst[i] = src[j]; }"], other_element),
        ([STEP, "var j = 0u; if i > 9u { j = i; } if i < n { dst[i] = src[j]; }"], other_element),
        (
            [
                STEP,
                "var j = 0u; var k = 0u; loop { if k == 2u || i >= n { break; } dst[i] += src[j]; j = i; k++; }",
            ],
            other_element,
        ),
        ([STEP, "if i < n { dst[i] = src[i] + src[0]; }"], other_element),
        (["if i < n { dst[n - 1u - i] = src[i]; }", STEP], "the writer may write another element"),
        (["workgroupBarrier(); if i < n { dst[i] = src[i]; }", STEP], "the writer has a barrier"),
        (["if i < n { dst[i] = src[i] + kept; }", STEP], "the writer uses workgroup memory"),
        (
            ["if 2u * i < n { dst[2u * i] = src[i]; }", STEP],
            "the writer doesn't have exactly one thread",
        ),
    ];
    let [engine, alone] = &mut [true, false].map(|it| engine(Options::default().fusion(it)));
    for (bodies, why) in cases {
        let chain = Chain::new(engine, &bodies);
        assert_eq!(chain.run(engine), Chain::new(alone, &bodies).run(alone), "{bodies:?}");
        chain.assert_shows(engine, &format!("not fused: \"pass 0\", since {why}"));
    }
}

#[test]
fn a_reader_that_says_it_reads_once_gets_each_element_afresh() {
    on_both(|engine| {
        let sum = "if i < n { dst[i] = src[n - 1u - i] + src[i / 2u]; }";
        let chain = Chain::new(engine, &["calls += i; if i < n { dst[i] = calls + src[i]; }", sum]);
        let pass = chain.dispatch(engine, sum, 1);
        engine.insert(chain.passes[1], pass.clone().reads_once("src"));
        let expected = (0..LEN as u32).map(|i| 10 + 2 * (LEN as u32 - 1 - i + i / 2)).collect();
        assert_eq!(chain.run(engine), (1, expected));
        engine.refuses(pass.reads_once("scr"), ErrorKind::Binding, &["scr", "read once"]);
    });
}

#[test]
fn a_second_reader_gets_the_intermediate_for_as_long_as_it_is_there() {
    on_both(|engine| {
        let chain = Chain::new(engine, &[STEP; 4]);
        assert_eq!(chain.run(engine), (3, stepped(4)));
        let readback = engine.spawn((Readback::new(chain.buffers[2]), PassOf(chain.graph)));
        assert_eq!(chain.run(engine), (2, stepped(4)));
        assert_eq!(engine.readbacks()[0].2, stepped(2));
        chain.assert_shows(engine, "another pass, round or binding also uses \"after 1\"");
        engine.world().despawn(readback);
        assert_eq!(chain.run(engine), (3, stepped(4)));
    });
}

#[test]
fn a_producer_never_moves_past_a_write_to_its_input() {
    on_both(|engine| {
        let chain = Chain::new(engine, &[STEP; 3]);
        assert_eq!(chain.run(engine), (2, stepped(3)));
        let upload = Upload::new(chain.buffers[0], &[0u32; LEN]);
        let upload = engine.spawn((upload, Before(chain.passes[2])));
        assert_eq!(chain.run(engine), (1, stepped(3)));
        chain.assert_shows(engine, "a pass has changed the writer's input");
        engine.insert(upload, Off);
        assert_eq!(chain.run(engine), (2, vec![13; LEN]));
    });
}

#[test]
fn rounds_and_reused_transients_are_fused_where_each_write_replaces_the_last() {
    on_both(|engine| {
        let [first, last] =
            [Buffer::from_slice(&stepped(0)), Buffer::of::<u32>(LEN)].map(|it| engine.spawn(it));
        let [even, odd] = [(); 2].map(|()| engine.spawn(Buffer::of::<u32>(LEN).transient()));
        let (shader, graph) = (engine.spawn(kernel(STEP)), engine.spawn(Graph));
        let group = engine.spawn((Group, Repeat(2), PassOf(graph)));
        for [src, dst] in [[first, even], [even, odd], [odd, even], [even, last]] {
            let pass = Dispatch::new(shader).bind("src", src).overwrite("dst", dst);
            engine.spawn((pass.thread_per("dst"), PassOf(group)));
        }
        engine.spawn((Swap::new(first, last), PassOf(group)));
        assert_eq!((engine.run(graph).unwrap().fused, engine.words(first)), (6, stepped(8)));
    });
}

#[test]
fn a_fused_kernel_is_skipped_with_its_conditional_group() {
    on_both(|engine| {
        let (chain, flag) = (Chain::new(engine, &[STEP; 3]), engine.spawn(Buffer::of::<u32>(1)));
        let group = engine.spawn((Group, If::new(flag), PassOf(chain.graph)));
        chain.passes[1..].iter().for_each(|&pass| engine.insert(pass, PassOf(group)));
        assert_eq!(chain.run(engine), (1, vec![0; LEN]));
        engine.write(flag, &[1u32]).unwrap();
        assert_eq!(chain.run(engine), (1, stepped(3)));
        chain.assert_shows(engine, "they run under different conditions");
    });
}

#[test]
fn a_long_chain_shares_a_few_kernels_and_an_edit_costs_one_of_them() {
    on_both(|engine| {
        let chain = Chain::new(engine, &[STEP; 256]);
        assert_eq!(chain.run(engine), (248, stepped(256)));
        let before = engine.counters();
        assert_eq!(before.pipelines, 2);

        let same = chain.dispatch(engine, STEP, 100).threads(LEN as u32);
        engine.insert(chain.passes[100], same);
        assert_eq!(chain.run(engine), (248, stepped(256)));
        assert_eq!(engine.counters().pipelines, 2);
        assert!(engine.counters().steps_planned - before.steps_planned <= 2);
    });
}

#[test]
fn new_sizes_and_params_compile_nothing_and_limits_cut_a_chain() {
    on_both(|engine| {
        let (graph, first) = (engine.spawn(Graph), engine.spawn(Buffer::from_slice(&[1u32; 100])));
        let mut passes = Vec::new();
        let last = (0..20).fold(first, |src, index| {
            let buffer = Buffer::relative::<u32>(first, 1.0);
            let dst = engine.spawn(if index < 19 { buffer.transient() } else { buffer });
            let pass = engine.affine(src, 1, 2, dst);
            passes.push(engine.spawn((pass, PassOf(graph))));
            dst
        });
        // A kernel can have 12 uniforms, and one of those holds the sizes.
        assert_eq!((engine.run(graph).unwrap().fused, engine.words(last)), (18, vec![41; 100]));
        let pipelines = engine.counters().pipelines;
        engine.world().get_mut::<Params>(passes[3]).unwrap().set("c", 12u32);
        engine.insert(first, Buffer::of::<u32>(170));
        assert_eq!(engine.run(graph).unwrap().fused, 18);
        assert_eq!(engine.words(last), [&[51; 100][..], &[50; 70]].concat());
        assert_eq!(engine.counters().pipelines, pipelines);
    });
}

#[test]
fn frames_go_on_unfused_until_the_kernel_has_compiled() {
    on_both_with(Options::default().threads(2), |engine| {
        let chain = Chain::new(engine, &[STEP; 3]);
        engine.renderer().set_gpu_timing(GpuTiming::Passes);
        assert_eq!(chain.run(engine), (0, stepped(3)));
        engine.renderer().set_gpu_timing(GpuTiming::Off);
        for frame in 0.. {
            engine.write(chain.buffers[3], &[0u32; LEN]).unwrap();
            let report = engine.renderer().record(chain.graph, &[]).unwrap().submit().unwrap();
            assert!(report.is_ready() && report.held_back.is_empty());
            assert_eq!(engine.words(chain.buffers[3]), stepped(3));
            if report.fused == 2 {
                assert!(frame > 0);
                break;
            }
        }
    });
}

#[test]
fn fused_passes_are_culled_and_run_once_with_their_reader() {
    on_both(|engine| {
        let chain = Chain::new(engine, &[STEP; 3]);
        engine.insert(chain.buffers[3], Buffer::of::<u32>(LEN).transient());
        assert_eq!(engine.run(chain.graph).unwrap().culled, 3);
        engine.insert(chain.buffers[3], Buffer::of::<u32>(LEN));
        chain.passes.iter().for_each(|&pass| engine.insert(pass, Once));
        assert_eq!(chain.run(engine), (2, stepped(3)));
        assert_eq!(engine.run(chain.graph).unwrap().passes, 0);
    });
}

#[test]
fn an_element_entry_stands_for_a_kernel_whose_threads_write_several() {
    let source = "
        @group(0) @binding(0) var<storage, read> src: array<u32>;
        @group(0) @binding(1) var<storage, read_write> dst: array<u32>;
        @group(0) @binding(2) var<storage, read> more: u32;
        fn put(i: u32) { if i < arrayLength(&dst) { dst[i] = src[i] * 3u + 1u; } }
        @compute @workgroup_size(64) fn two(@builtin(global_invocation_id) id: vec3u) { put(2u * id.x); put(2u * id.x + 1u); }
        @compute @workgroup_size(1) fn one(@builtin(global_invocation_id) id: vec3u) { put(id.x); }
        @compute @workgroup_size(1) fn greedy(@builtin(global_invocation_id) id: vec3u) { dst[id.x] = more; }";
    on_both(|engine| {
        let (chain, shader) = (Chain::new(engine, &[STEP; 3]), engine.spawn(Shader::wgsl(source)));
        let pass = |index: usize| {
            let pass = Dispatch::new(shader).entry("two").bind("src", chain.buffers[index]);
            pass.bind("dst", chain.buffers[index + 1]).threads(LEN as u32 / 2)
        };
        (0..3)
            .for_each(|index| engine.insert(chain.passes[index], pass(index).element_entry("one")));
        assert_eq!(chain.run(engine), (2, stepped(3)));
        engine.refuses(
            pass(0).element_entry("two"),
            ErrorKind::Shader,
            &["`two`", "another element"],
        );
        engine.refuses(
            pass(0).element_entry("greedy"),
            ErrorKind::Shader,
            &["more", "`greedy` uses it"],
        );
    });
}
