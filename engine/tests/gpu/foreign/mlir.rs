use super::*;
use half::f16;
use wgpu::Features;

const RANKS: [(&str, usize, [u32; 3]); 3] =
    [("1d", 24, [3, 1, 1]), ("2d", 6 * 12, [3, 3, 1]), ("3d", 4 * 6 * 8, [4, 3, 2])];

/// The numbers are small, so every type holds the result exactly.
fn elementwise<T: Pod + PartialEq + std::fmt::Debug>(
    ranks: &[(&str, usize, [u32; 3])],
    ty: &str,
    (feature, capability): (Features, &str),
    from: fn(i32) -> T,
) {
    let (a, b) = (|i| i % 13 - 6, |i| i % 17 - 8);
    on_both_featured(|engine| {
        for &(rank, len, groups) in ranks {
            let call = Call::new(engine, &format!("mlir/elementwise_{rank}_{ty}.spv"), groups)
                .with(engine, &list(len, |i| from(a(i))))
                .with(engine, &list(len, |i| from(b(i))))
                .with(engine, &list(len, |_| from(99)));
            if has(engine, feature) {
                assert_eq!(
                    call.run::<T>(engine),
                    list(len, |i| from(a(i) * b(i) + a(i))),
                    "{rank}"
                );
            } else {
                call.fails(engine, ErrorKind::Unsupported, &[capability]);
            }
        }
    });
}

#[test]
fn every_element_type_and_rank() {
    if !has_spirv() {
        return;
    }
    let nothing = (Features::empty(), "");
    elementwise(&RANKS, "f32", nothing, |it| it as f32);
    elementwise(&RANKS, "i32", nothing, |it| it);
    elementwise(&RANKS, "f16", (Features::SHADER_F16, "16"), |it| f16::from_f32(it as f32));
    elementwise(&RANKS, "i16", (Features::SHADER_I16, "16"), |it| it as i16);
    elementwise(&RANKS, "i8", nothing, |it| it as i8);
    elementwise(&RANKS[..1], "i8_emulated", nothing, |it| it as i8);
}

#[test]
fn extended_multiplication() {
    let a = [0, 1, -1, i32::MAX, i32::MIN, 123_456_789, -987_654_321, 65_536];
    let b = [5, -1, -1, i32::MAX, i32::MIN, 1_000_003, 777_777, 65_536];
    type Widen = fn(i32) -> i128;
    let widenings: [(_, Widen); 2] =
        [("signed", i128::from), ("unsigned", |it| it.cast_unsigned().into())];
    on_both_with_spirv(|engine| {
        for (name, widen) in widenings {
            let call = Call::new(engine, &format!("mlir/mul_extended_{name}.spv"), [2, 1, 1]);
            let call = call.with(engine, &a).with(engine, &b).with(engine, &[0; 8]);
            let low = call.last;
            let high = call.with(engine, &[0; 8]).run::<i32>(engine);
            let product = |i: i32| widen(a[i as usize]) * widen(b[i as usize]);
            assert_eq!(high, list(8, |i| (product(i) >> 32) as i32), "{name}");
            assert_eq!(engine.words(low), list(8, |i| product(i) as u32), "{name}");
        }
    });
}

#[test]
fn shared_memory() {
    on_both_with_spirv(|engine| {
        let values = list(64, |i| i as f32 / 4.0);
        let call = Call::new(engine, "mlir/workgroup_reverse.spv", [4, 1, 1]);
        let call = call.with(engine, &values).with(engine, &[0f32; 64]);
        assert_eq!(call.run::<f32>(engine), reversed_runs(&values, 16));
    });
}
