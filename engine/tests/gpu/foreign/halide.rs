//! The expected results are from Halide's CPU target.

use super::*;

/// Halide's arguments are its scalars, if it has any, its result and its source.
fn matches_the_cpu(
    name: &str,
    groups: [u32; 3],
    scalars: &[Number],
    edit: impl Fn(Dispatch) -> Dispatch,
) {
    let [source, expected] =
        ["source", "result"].map(|it| npy::<u8>(&format!("halide/{name}.{it}.npy")));
    on_both_featured(|engine| {
        let mut call = Call::new(engine, &format!("halide/{name}.halide"), groups).edit(&edit);
        if !scalars.is_empty() {
            let fields = scalars.iter().enumerate();
            call = call.uniform(
                fields.fold(Params::new(), |all, (at, &it)| all.with(&at.to_string(), it)),
            );
        }
        let call = call.with(engine, &vec![0u8; expected.len()]);
        let last = call.last;
        let call = Call { last, ..call.with(engine, &source) };
        if name == "narrow" && !has(engine, wgpu::Features::SHADER_I16) {
            return call.fails(engine, ErrorKind::Unsupported, &["Int16"]);
        }
        assert_eq!(call.run::<u8>(engine), expected);
    });
}

#[test]
fn scalars_in_a_uniform() {
    if !has_spirv() {
        return;
    }
    matches_the_cpu("scale_bias", [4, 1, 1], &[2.5, -7.0].map(Number::Float), |it| it);
}

#[test]
fn narrow_types() {
    if !has_spirv() {
        return;
    }
    matches_the_cpu("narrow", [2, 2, 1], &[-9000, 100].map(Number::Signed), |it| it);
}

#[test]
fn shared_memory_of_fixed_size() {
    if !has_spirv() {
        return;
    }
    matches_the_cpu("shared_fixed", [4, 1, 1], &[], |it| it);
}

#[test]
fn shared_memory_of_dynamic_size() {
    if !has_spirv() {
        return;
    }
    let scalars = [5, 5, 5, 5, 0].map(Number::Signed);
    matches_the_cpu("shared_dynamic", [4, 1, 1], &scalars, |it| {
        it.shared_length("k1_squares.0", 21)
    });
}

#[test]
fn a_workgroup_size_set_at_launch() {
    if !has_spirv() {
        return;
    }
    for width in [7, 32] {
        let groups = [64u32.div_ceil(width), 1, 1];
        let sized = |it: Dispatch| it.workgroup_size([width, 1, 1]);
        matches_the_cpu("workgroup_dynamic", groups, &[Number::Unsigned(width)], sized);
    }
}

#[test]
fn a_pipeline_of_two_kernels_through_a_transient() {
    on_both_with_spirv(|engine| {
        let blur = Dispatch::new(engine.spawn(kernel("halide/blur.halide")));
        let source = engine.spawn(Buffer::from_slice(&npy::<f32>("halide/blur.source.npy")));
        let rows = engine.spawn(Buffer::of::<f32>(18 * 32).transient());
        let result = engine.spawn(Buffer::of::<f32>(16 * 32));
        let first = blur.clone().entry("_kernel_rows_s0_y_by_block_id_y").groups([4, 9, 1]);
        let second = blur.clone().entry("_kernel_result_s0_y_by_block_id_y").groups([4, 2, 1]);
        let first = first.argument(0, rows).argument(1, source);
        let second = second.argument(0, result).argument(1, rows);
        let graph = engine.spawn((Graph, passes![first, second]));
        assert_eq!(engine.run(graph).unwrap().waves, 2);
        assert_eq!(engine.read::<f32>(result).unwrap(), npy::<f32>("halide/blur.result.npy"));
        engine.refuses(blur, ErrorKind::Shader, &["several entry points", "_kernel_rows_s0"]);
    });
}
