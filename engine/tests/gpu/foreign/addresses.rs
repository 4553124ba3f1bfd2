//! Buffers that shaders reach through their addresses.

use super::stages::{left_half, pixels};
use super::*;

/// Runs a test on the Vulkan executor, once the portable one has been seen to refuse addresses.
fn with_addresses(test: impl Fn(&mut Engine)) {
    on_both_with_spirv(|engine| match engine.renderer().executor() {
        Executor::Vulkan => test(engine),
        _ => {
            let buffer = engine.spawn(Buffer::of::<u32>(4));
            let pass = sum(engine, buffer, buffer);
            engine.refuses(pass, ErrorKind::Unsupported, &["only on the Vulkan executor"]);
            assert_eq!(
                engine.renderer().address(buffer).unwrap_err().kind(),
                ErrorKind::Unsupported
            );
        }
    });
}

fn sum(engine: &mut Engine, first: Entity, total: impl Into<View>) -> (Dispatch, Params) {
    let pass = Dispatch::new(engine.spawn(kernel("glslang/addresses.spv")))
        .bind("first", first)
        .bind("total", total)
        .bind("spare", first);
    (pass, Params::new().with("scale", 10))
}

#[cfg(glslang)]
#[test]
fn a_pointer_follows_what_is_bound_to_it() {
    with_addresses(|engine| {
        let [a, b] = [1u32, 2].map(|it| engine.spawn(Buffer::from_slice(&[0, 0, it, 0])));
        let [between, out] =
            [Buffer::of::<u32>(2).transient(), Buffer::of::<u32>(2)].map(|it| engine.spawn(it));
        let (passes, nothing) =
            (sum(engine, a, View::of(between).bytes(4..)), engine.spawn(Buffer::of::<u32>(0)));
        let passes =
            passes![Clear::new(between), passes, CopyPass::new(between, out), Swap::new(a, b)];
        let graph = engine.spawn((Graph, passes));
        for expected in [20, 40, 20, 40] {
            engine.run(graph).unwrap();
            assert_eq!(engine.words(out), [0, expected]);
        }
        let source = String::from_utf8(asset("glslang/addresses.comp")).unwrap();
        // SAFETY: the node has no next, the total has room for a word, and the spare is not followed.
        let shader = engine.spawn(unsafe { Shader::glslang(source) });
        let pass = Dispatch::new(shader)
            .bind("first", a)
            .bind("spare", nothing)
            .bind("total", View::of(out).bytes(4..));
        let graph = engine.spawn((Graph, passes![(pass, Params::new().with("scale", 1))]));
        engine.run(graph).unwrap();
        assert_eq!(engine.words(out), [0, 3]);
    });
}

#[test]
fn what_a_pass_declares_is_ordered_with_it() {
    with_addresses(|engine| {
        let [head, tail, seed, total] =
            [[0u64, 1], [0, 0], [0, 5], [0, 0]].map(|it| engine.spawn(Buffer::from_slice(&it)));
        let next = engine.renderer().address(tail).unwrap();
        engine.write(head, &[next]).unwrap();
        let ((pass, params), between) =
            (sum(engine, head, total), engine.spawn(Buffer::of::<u64>(2).transient()));
        // Two copies put the write a wave later than the pass could otherwise run.
        let passes = passes![
            CopyPass::new(seed, between),
            CopyPass::new(between, tail),
            (pass.reads_by_address(tail), params),
            Clear::new(tail)
        ];
        let graph = engine.spawn((Graph, passes));
        engine.run(graph).unwrap();
        assert_eq!(engine.words(total)[0], 60);
    });
}

#[test]
fn a_fragment_shader_has_pointers_too() {
    with_addresses(|engine| {
        let color = engine.spawn(Buffer::from_slice(&[0.2f32, 0.4, 0.6, 0.8]));
        let (draw, params) = left_half(
            engine,
            ["tinted.vert", "pointed.frag"].map(|it| kernel(&format!("glslang/{it}.spv"))),
        );
        assert_eq!(
            pixels(engine, (draw.bind("color", color), params)).unwrap(),
            [[51, 102, 153, 204], [0; 4]]
        );
    });
}

#[test]
fn mistakes_name_the_pointer() {
    with_addresses(|engine| {
        let [buffer, transient] =
            [Buffer::of::<u32>(4), Buffer::of::<u32>(4).transient()].map(|it| engine.spawn(it));
        let texture = engine.spawn(Texture::new(wgpu::TextureFormat::R32Uint, 1, 1));
        let pass = sum(engine, texture, buffer);
        engine.refuses(pass, ErrorKind::Binding, &["`first`", "is a texture"]);
        let pass =
            Dispatch::new(engine.spawn(kernel("glslang/addresses.spv"))).bind("first", buffer);
        engine.refuses(
            (pass, Params::new().with("scale", 1)),
            ErrorKind::Binding,
            &["`total`", "nothing is bound"],
        );
        assert!(
            engine.renderer().address(transient).unwrap_err().to_string().contains("persistent")
        );
    });
}

#[test]
fn a_dispatch_of_nothing_leaves_zeros_where_it_points() {
    with_addresses(|engine| {
        let [node, out] =
            [Buffer::of::<u32>(4), Buffer::from_slice(&[7u32])].map(|it| engine.spawn(it));
        let total = engine.spawn(Buffer::of::<u32>(1).transient());
        let (pass, params) = sum(engine, node, total);
        let graph = engine.spawn((
            Graph,
            passes![(pass.indirect(View::of(node).bytes(..0)), params), CopyPass::new(total, out)],
        ));
        engine.run(graph).unwrap();
        assert_eq!(engine.words(out), [0]);
    });
}
