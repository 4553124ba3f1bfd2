use super::*;

#[test]
fn what_no_device_or_this_device_lacks_is_named() {
    on_both_with_spirv(|engine| {
        let mut call = |name| Call::new(engine, &format!("glslang/{name}.spv"), [1; 3]);
        let cases = [
            (call("rare_capability"), ErrorKind::Unsupported, "ShaderSMBuiltinsNV"),
            (
                call("shared_constant").edit(|it| it.shared_length("tile", 1 << 20)),
                ErrorKind::Limit,
                "4194304 bytes of workgroup memory",
            ),
            (
                call("shared_expression").edit(|it| it.constant("RADIUS", 1 << 20)),
                ErrorKind::Limit,
                "8388612 bytes of workgroup memory",
            ),
            (
                call("workgroup_size_id").edit(|it| it.workgroup_size([1 << 20, 1, 1])),
                ErrorKind::Limit,
                "1048576 threads",
            ),
            (
                call("shared_fixed").edit(|it| it.workgroup_size([32, 1, 1])),
                ErrorKind::Params,
                "32 threads",
            ),
            (call("constants").edit(|it| it.constant("COUNT", -1)), ErrorKind::Params, "`COUNT`"),
        ];
        cases.into_iter().for_each(|(call, kind, mention)| call.fails(engine, kind, &[mention]));

        let wide = Call::new(engine, "glslang/workgroup_size_id.spv", [65_536, 1, 1]);
        wide.with(engine, &vec![0; 65_536]).fails(engine, ErrorKind::Limit, &["65535"]);
        let short =
            Call::new(engine, "mlir/workgroup_reverse.spv", [4, 1, 1]).with(engine, &[0; 64]);
        short.with(engine, &[0; 63]).fails(engine, ErrorKind::Size, &["needs 256 bytes"]);
    });
}

#[test]
fn a_device_without_features_names_the_one_that_it_lacks() {
    if !has_spirv() {
        return;
    }
    on_both(|engine| {
        for (name, mention) in [
            ("mlir/elementwise_1d_f16.spv", "16"),
            ("mlir/elementwise_1d_i16.spv", "16"),
            ("mlir/elementwise_1d_i8.spv", "8"),
            ("glslang/atomics_subgroups.spv", "GroupNonUniformArithmetic"),
            ("glslang/push_constants.spv", "IMMEDIATES"),
            ("glslang/descriptor_array.spv", "BINDING_ARRAY"),
        ] {
            let what = if mention.len() > 2 { "needs" } else { "needs the SPIR-V capability" };
            Call::new(engine, name, [1; 3]).fails(engine, ErrorKind::Unsupported, &[what, mention]);
        }
        let call =
            Call::new(engine, "glslang/workgroup_size_id.spv", [2, 1, 1]).with(engine, &[0; 2]);
        match engine.renderer().executor() {
            Executor::Vulkan => assert_eq!(call.run::<u32>(engine), [1000; 2]),
            _ => call.fails(engine, ErrorKind::Unsupported, &["PASSTHROUGH_SHADERS"]),
        }
    });
}

#[cfg(not(target_family = "wasm"))]
#[test]
fn every_truncation_is_called_one() {
    let engine = &mut featured_engine(Options::default().threads(1));
    for name in [
        "mlir/workgroup_reverse.spv",
        "glslang/constants.spv",
        "halide/scale_bias.halide",
        "halide/blur.halide",
    ] {
        let whole = asset(name);
        let graph = engine.spawn(Graph);
        for len in 0..whole.len() {
            let constructor = if name.ends_with(".spv") { Shader::spirv } else { Shader::halide };
            // SAFETY: nothing is bound, so it couldn't run even if it were accepted.
            let shader = engine.spawn(unsafe { constructor(&whole[..len]) }.path(name));
            engine.spawn((Dispatch::new(shader), PassOf(graph)));
        }
        let faults = engine.record_when_ready(graph, &[]).unwrap().report().faults;
        assert_eq!(faults.len(), whole.len());
        for (len, fault) in faults.iter().enumerate() {
            let text = fault.to_string();
            assert!(text.contains(&format!("{name} can't be read")), "{len}: {text}");
            assert!(text.contains("cut short") || text.contains("truncated"), "{len}: {text}");
        }
    }
}
