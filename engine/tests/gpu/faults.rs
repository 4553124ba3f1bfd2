//! A mistake is a typed error that names its cause, and stops no more than it must.

use crate::support::*;
use heddle::{
    Buffer, Clear, CopyPass, Dispatch, Engine, Entity, Graph, Group, Name, Optional, PassOf, Shader,
};
use heddle::{ErrorKind, RenderPass, Sampler, Texture, Upload, View, passes};
use heddle::{ErrorKind::*, wgpu::TextureFormat};

fn named(engine: &mut Engine, name: &'static str, buffer: Buffer) -> Entity {
    engine.spawn((buffer, Name::new(name)))
}

#[test]
fn indirect_counts_bound_as_writable_name_both_uses() {
    on_both(|engine| {
        let counts = named(engine, "counts", Buffer::from_slice(&[1u32; 128]));
        let add = engine.increment(counts).indirect(counts);
        engine.refuses(
            add,
            Conflict,
            &["binding `data`", "\"counts\" is writable", "indirect counts"],
        );

        let beside = engine.increment(View::of(counts).bytes(256..)).indirect(counts);
        let graph = engine.spawn((Graph, passes![beside]));
        engine.run(graph).unwrap();
        assert_eq!(engine.words(counts), [[1; 64], [2; 64]].concat());
    });
}

#[test]
fn reading_an_unwritten_transient_says_what_to_do() {
    on_both(|engine| {
        let half = named(engine, "half res", Buffer::new(4).transient());
        let out = engine.spawn(Buffer::new(4));
        let blur = engine.affine(half, 1, 0, out);
        let mentions =
            ["binding `src`", "reads \"half res\", but no earlier pass", "declare it zeroed"];
        engine.refuses(blur, Uninitialized, &mentions);
    });
}

#[test]
fn bad_bindings_are_refused() {
    on_both(|engine| {
        let data = named(engine, "data", Buffer::new(1024));
        let picture =
            engine.spawn((Texture::new(TextureFormat::R32Uint, 4, 4), Name::new("picture")));
        let gone = engine.spawn(Buffer::new(4));
        engine.world().despawn(gone);
        let cycle = engine.spawn(());
        engine.insert(cycle, View::of(cycle));
        let shader = engine.spawn((Shader::wgsl(INCREMENT), Name::new("add.wgsl")));
        let bind = |view: View| Dispatch::new(shader).bind("data", view);
        for (dispatch, kind, mention) in [
            (Dispatch::new(shader), Binding, "nothing is bound"),
            (Dispatch::new(shader).bind("date", data), Binding, "did you mean `data`?"),
            (Dispatch::new(data), WrongEntity, "\"data\" is a buffer, not a shader"),
            (bind(picture.into()), Binding, "\"picture\" is a texture"),
            (bind(shader.into()), WrongEntity, "\"add.wgsl\" is a shader"),
            (bind(gone.into()), WrongEntity, "despawned"),
            (bind(cycle.into()), Limit, "cycle"),
            (bind(View::of(data).bytes(4..)), Size, "multiple of 256"),
            (
                bind(View::of(data).bytes(..1028)),
                Size,
                "0..1028 are outside \"data\", which has 1024",
            ),
            (bind(View::of(data).bytes(..6)), Size, "multiples of 4"),
            (bind(View::of(data).mip(0)), Size, "no mips"),
            (bind(View::of(data).previous()), WrongEntity, "history"),
            (bind(data.into()).entry("mian"), ErrorKind::Shader, "did you mean `main`?"),
            (bind(data.into()).groups([u32::MAX; 3]), Limit, "workgroups"),
            (bind(data.into()).indirect(View::of(data).bytes(..8)), Size, "12 bytes"),
        ] {
            engine.refuses(dispatch, kind, &[mention]);
        }
        let in_place = engine.affine(data, 1, 0, View::of(data).bytes(256..));
        engine.refuses(in_place, Conflict, &["`src` and `dst` overlap in \"data\""]);
    });
}

#[test]
fn bad_transfers_and_entities_are_refused() {
    on_both(|engine| {
        let (small, large) =
            (named(engine, "small", Buffer::new(4)), named(engine, "large", Buffer::new(8)));
        engine.refuses(
            CopyPass::new(small, large),
            Size,
            &["\"small\" to \"large\"", "4 bytes", "8"],
        );
        engine.refuses(Upload::new(small, &[0u32; 2]), Size, &["8 bytes", "\"small\" has 4"]);
        engine.refuses((), WrongEntity, &["no component that makes it a pass", "add `Group`"]);
        engine.refuses(Buffer::new(4), WrongEntity, &["a buffer, not a pass"]);
        engine.refuses(
            (Clear::new(small), CopyPass::new(small, small)),
            WrongEntity,
            &["two roles", "both a copy pass and a clear pass"],
        );
        let filled = engine.spawn(Buffer::from_slice(&[1u32]).transient());
        engine.refuses(Clear::new(filled), WrongEntity, &["can't start with contents"]);
        assert_eq!(engine.run(small).unwrap_err().kind(), WrongEntity);

        let graph = engine.spawn(Graph);
        (0..100).fold(graph, |parent, _| engine.spawn((Group, PassOf(parent))));
        assert_eq!(engine.run(graph).unwrap_err().kind(), Limit);
    });
}

#[test]
fn bad_shaders_give_the_file_and_line_or_the_limit() {
    on_both(|engine| {
        for (source, kind, mention) in [
            (
                "\u{feff}@compute @workgroup_size(1)\r\nfn main() { oops(); }",
                ErrorKind::Shader,
                "bad.wgsl:2:13",
            ),
            (
                "@compute @workgroup_size(1) fn a() {} @compute @workgroup_size(1) fn b() {}",
                ErrorKind::Shader,
                "`a`, `b`",
            ),
            (
                "override n: u32; @compute @workgroup_size(n) fn main() {}",
                ErrorKind::Shader,
                "override `n`",
            ),
            ("@compute @workgroup_size(32, 32) fn main() {}", Limit, "1024 threads in a workgroup"),
            (
                "var<workgroup> a: array<u32, 9000>; @compute @workgroup_size(1) fn main() { a[0] = 1; }",
                Limit,
                "36000",
            ),
            (
                "@compute @workgroup_size(1) fn main() { var a = 1.0lf; }",
                ErrorKind::Unsupported,
                "needs SHADER_F64",
            ),
        ] {
            let shader = engine.spawn((Shader::wgsl(source), Name::new("bad.wgsl")));
            engine.refuses(Dispatch::new(shader), kind, &[mention]);
        }
    });
}

#[test]
fn one_broken_optional_emitter_stops_only_itself() {
    on_both(|engine| {
        let camera = engine.spawn(Buffer::of::<u32>(1).transient());
        let count = engine.spawn(Buffer::of::<u32>(1).transient_zeroed());
        let total = engine.spawn(Buffer::of::<u32>(1));
        let graph = engine.spawn((Graph, passes![Upload::new(camera, &[5u32])]));
        let shaders = [AFFINE, "typo"].map(|source| engine.spawn(Shader::wgsl(source)));
        let emitters: Vec<_> = (0..200)
            .map(|index| {
                let (scratch, out) =
                    (engine.spawn(Buffer::new(4).transient()), engine.spawn(Buffer::new(4)));
                let (tally, (_, params)) =
                    (engine.increment(count), engine.affine(camera, 1, index, scratch));
                let group = engine.spawn((Group, Optional, PassOf(graph), passes![tally]));
                let emit = Dispatch::new(shaders[usize::from(index == 0)])
                    .bind("src", camera)
                    .bind("dst", scratch);
                let emit = engine.spawn((emit, params, PassOf(group)));
                engine.spawn((CopyPass::new(scratch, out), PassOf(graph)));
                (emit, out)
            })
            .collect();
        engine.spawn((CopyPass::new(count, total), PassOf(graph)));

        let report = engine.record_when_ready(graph, &[]).unwrap().submit().unwrap();
        assert_eq!(
            report.faults.iter().map(|fault| fault.pass()).collect::<Vec<_>>(),
            [Some(emitters[0].0)]
        );
        assert_eq!(report.held_back.len(), 3);
        assert_eq!([0, 1, 199].map(|index| engine.words(emitters[index].1)[0]), [0, 6, 204]);
        assert_eq!(engine.words(total), [199]);

        engine.insert(shaders[1], Shader::wgsl(AFFINE));
        engine.run(graph).unwrap();
        assert_eq!((engine.words(emitters[0].1), engine.words(total)), (vec![5], vec![200]));
    });
}

#[test]
fn a_fault_never_lets_half_made_data_reach_a_persistent_resource() {
    on_both(|engine| {
        let scratch = engine.spawn(Buffer::new(4).transient());
        let saved = engine.spawn(Buffer::from_slice(&[77u32]));
        let broken = Dispatch::new(engine.spawn(Shader::wgsl("typo"))).bind("data", scratch);
        let graph = engine
            .spawn((Graph, passes![Clear::new(scratch), broken, CopyPass::new(scratch, saved)]));
        assert_eq!(engine.run(graph).unwrap_err().kind(), ErrorKind::Shader);
        assert_eq!(engine.words(saved), [77]);
    });
}

#[test]
fn only_a_name_that_is_alike_is_suggested() {
    on_both(|engine| {
        let (data, graph) = (engine.spawn(Buffer::new(4)), engine.spawn(Graph));
        let (add, pass) = (engine.increment(data), engine.spawn(PassOf(graph)));
        for (name, help) in
            [("Dtaa", "help: did you mean `data`?"), ("out", "help: the choices are `data`")]
        {
            engine.insert(pass, add.clone().bind(name, data));
            let error = engine.run(graph).unwrap_err().to_string();
            assert!(error.contains(help), "{error}");
        }
    });
}

#[test]
fn a_depth_texture_takes_no_linear_sampler() {
    on_both(|engine| {
        let shader = engine.spawn(Shader::wgsl(
            "@group(0) @binding(0) var depth: texture_depth_2d;
            @group(0) @binding(1) var taps: sampler;
            @group(0) @binding(2) var<storage, read_write> out: f32;
            @compute @workgroup_size(1) fn main() { out = textureSampleLevel(depth, taps, vec2f(0.5), 0); }",
        ));
        let depth = engine.spawn(Texture::new(TextureFormat::Depth32Float, 4, 4));
        let out = engine.spawn(Buffer::new(4));
        let [nearest, linear] = [Sampler::nearest(), Sampler::linear()].map(|sampler| {
            Dispatch::new(shader)
                .bind("depth", depth)
                .bind("taps", engine.spawn(sampler))
                .bind("out", out)
        });
        engine.refuses(linear, Binding, &["binding `taps`", "use a nearest sampler"]);
        let graph =
            engine.spawn((Graph, passes![RenderPass::new().clear_depth(depth, 0.25), nearest]));
        if unless_on_gl(engine.run(graph), "GL").is_some() {
            assert_eq!(engine.read::<f32>(out).unwrap(), [0.25]);
        }
    });
}
