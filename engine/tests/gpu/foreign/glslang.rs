use super::*;
use wgpu::{Features, TextureFormat};

fn call(engine: &mut Engine, name: &str, groups: u32) -> Call {
    Call::new(engine, &format!("glslang/{name}.spv"), [groups, 1, 1])
}

#[test]
fn atomics_and_subgroups() {
    on_both_with_spirv(|engine| {
        let values = list(192, |i| i * i % 1009);
        let call = call(engine, "atomics_subgroups", 3).with(engine, &values).with(engine, &[0; 3]);
        if !has(engine, Features::SUBGROUP) {
            return call.fails(engine, ErrorKind::Unsupported, &["GroupNonUniformArithmetic"]);
        }
        let (most, odd) = (*values.iter().max().unwrap(), values.iter().map(|it| it % 2).sum());
        assert_eq!(call.run::<i32>(engine), [values.iter().sum(), most, odd]);
    });
}

#[test]
fn shared_memory_of_fixed_and_dynamic_size() {
    type Specialize = fn(Dispatch) -> Dispatch;
    let cases: [(_, _, Specialize); _] = [
        ("shared_fixed", 64, |it| it),
        ("shared_constant", 16, |it| it),
        ("shared_constant", 100, |it| it.shared_length("tile", 100)),
        ("shared_constant", 37, |it| it.constant("LENGTH", 37)),
        ("shared_expression", 9, |it| it),
        ("shared_expression", 41, |it| it.constant("RADIUS", 20)),
        ("workgroup_size_shared", 8, |it| it),
        ("workgroup_size_shared", 48, |it| it.workgroup_size([48, 1, 1])),
    ];
    on_both_with_spirv(|engine| {
        for (name, run, specialize) in cases {
            let values = list(3 * run, |i| 7 * i + 1);
            let call = call(engine, name, 3).with(engine, &values).with(engine, &vec![0; 3 * run]);
            assert_eq!(
                call.edit(specialize).run::<i32>(engine),
                reversed_runs(&values, run),
                "{name}"
            );
        }
    });
}

#[test]
fn a_workgroup_size_set_at_launch_also_divides_the_threads() {
    on_both_with_spirv(|engine| {
        for width in [1, 5, 64] {
            let call = call(engine, "workgroup_size_id", 0).with(engine, &[0; 320]);
            let call = call.edit(|it| it.workgroup_size([width as u32, 1, 1]).thread_per("result"));
            assert_eq!(call.run::<i32>(engine), list(320, |i| 1000 * width + i % width));
        }
    });
}

#[test]
fn constants_by_name_and_by_id() {
    on_both_with_spirv(|engine| {
        let defaults = call(engine, "constants", 1).with(engine, &[9; 4]).run::<u32>(engine);
        assert_eq!(defaults, [0, -3i32 as u32, 7, 1.5f32.to_bits()]);
        let call = call(engine, "constants", 1).with(engine, &[9; 4]).edit(|it| {
            it.constant("FLAG", 1)
                .constant("1", -40)
                .constant("COUNT", u32::MAX)
                .constant("10", 0.25)
        });
        assert_eq!(call.run::<u32>(engine), [1, -40i32 as u32, u32::MAX, 0.25f32.to_bits()]);
    });
}

#[test]
fn push_constants() {
    on_both_with_spirv(|engine| {
        let bias = [0.5, 1.5, 2.5, 3.5];
        let params = Params::new().with("scale", 3.0).with("count", 20).with("bias", bias);
        let call = call(engine, "push_constants", 2).with(engine, &list(32, |i| i as f32));
        let expected = |i| if i < 20 { i as f32 * 3.0 + bias[i as usize % 4] } else { i as f32 };
        assert_eq!(Call { params, ..call }.run::<f32>(engine), list(32, expected));
    });
}

#[test]
fn several_sets_with_gaps() {
    on_both_with_spirv(|engine| {
        let call = call(engine, "two_sets", 2)
            .with(engine, &list(32, |i| i as f32))
            .uniform(Params::new().with("scale", 2.0).with("bias", 0.5))
            .with(engine, &list(32, |i| 100.0 * i as f32))
            .with(engine, &[0f32; 32]);
        assert_eq!(call.run::<f32>(engine), list(32, |i| 102.0 * i as f32 + 0.5));
    });
}

#[test]
fn an_array_of_descriptors() {
    on_both_with_spirv(|engine| {
        let sources =
            [1, 2, 3].map(|by| engine.spawn(Buffer::from_slice(&list(16, |i| i % 7 + by))));
        let call = Call { next: 3, ..call(engine, "descriptor_array", 1) }.with(engine, &[0; 16]);
        let call = call.edit(|it| it.bind_array("sources", sources));
        if has(engine, Features::BUFFER_BINDING_ARRAY | Features::STORAGE_RESOURCE_BINDING_ARRAY) {
            assert_eq!(call.run::<i32>(engine), list(16, |i| 111 * (i % 7) + 321));
        } else {
            call.fails(engine, ErrorKind::Unsupported, &["BINDING_ARRAY"]);
        }
    });
}

#[test]
fn only_bindings_shown_to_be_read_only_count_as_such() {
    on_both_with_spirv(|engine| {
        let call = call(engine, "qualifiers", 1).with(engine, &list(16, |i| i * i));
        let (pass, a) = (call.pass.clone(), call.last);
        let call = call.with(engine, &list(16, |i| i)).with(engine, &[0; 16]);
        let whole = call.pass.clone();
        assert_eq!(call.run::<i32>(engine), list(16, |i| i * i - i));

        let [b, result] = [(); 2].map(|()| engine.spawn(Buffer::of::<i32>(16)));
        let shader = engine.spawn(kernel("glslang/qualifiers.spv"));
        let named = Dispatch::new(shader).bind("b", b).bind("result", result);
        engine.refuses(named.overwrite("a", a), ErrorKind::Binding, &["`a`", "never writes it"]);
        engine.refuses(whole.argument(1, a), ErrorKind::Conflict, &["`a` and `b` overlap"]);
        engine.refuses(pass, ErrorKind::Binding, &["`b`", "nothing is bound"]);

        // Two bindings that are both read-only can share a buffer.
        let (ones, shader) = (Buffer::from_slice(&[1f32; 16]), kernel("glslang/two_sets.spv"));
        let (ones, shader) = (engine.spawn(ones), engine.spawn(shader));
        let pass = Dispatch::new(shader).bind("a", ones).bind("b", ones).bind("result", result);
        let params = Params::new().with("scale", 2.0).with("bias", 4.0);
        assert_eq!(Call { pass, params, next: 0, last: result }.run::<f32>(engine), [7.0; 16]);
    });
}

#[test]
fn a_texture_with_a_separate_sampler_or_a_combined_one() {
    on_both_with_spirv(|engine| {
        let texels = list(12 * 9, |i| [i as u8, 2 * i as u8, 200, 255 - i as u8]);
        let texture = || Texture::new(TextureFormat::Rgba8Unorm, 12, 9);
        let source = engine.spawn(texture().with_contents(&texels));
        let sampler = engine.spawn(Sampler::nearest());
        let inverted: Vec<_> = texels.iter().map(|&[r, g, b, a]| [!r, !g, !b, a]).collect();
        for (kernel, name) in
            [("separate_sampler", "source_sampler"), ("combined_sampler", "source.sampler")]
        {
            let last = engine.spawn(texture());
            let call = Call { last, ..call(engine, kernel, 0) }.edit(|it| {
                it.bind("source", source)
                    .bind(name, sampler)
                    .bind("result", last)
                    .thread_per("result")
            });
            assert_eq!(call.run::<[u8; 4]>(engine), inverted);
        }
    });
}

#[test]
fn a_required_subgroup_size_is_honoured_or_refused() {
    on_both_with_spirv(|engine| {
        let info = engine.renderer().device().adapter_info();
        let (least, most) = (info.subgroup_min_size, info.subgroup_max_size);
        let mut sized = |size| {
            call(engine, "subgroup_size", 1)
                .with(engine, &[0; 64])
                .edit(|it| it.subgroup_size(size))
        };
        let (smallest, too_large) = (sized(least), sized(2 * most));
        too_large.fails(engine, ErrorKind::Unsupported, &["subgroup size"]);
        let is_raw = engine.renderer().executor() == Executor::Vulkan;
        if least == most || is_raw && has(engine, Features::SUBGROUP) {
            assert_eq!(smallest.run::<u32>(engine), [least; 64]);
        } else {
            smallest.fails(engine, ErrorKind::Unsupported, &["subgroup size"]);
        }
    });
}
