//! Each operator by itself, over the whole range of floats.

use crate::interpreter::{OPERATORS, ULPS, exact, inexact};
use crate::support::*;
use std::f32::consts::{FRAC_PI_2, PI};

const SPECIAL: [f32; 17] = [
    0.0,
    1.0,
    0.5,
    0.49999997,
    1.5,
    2.0,
    2.5,
    3.0,
    255.0,
    FRAC_PI_2,
    PI,
    8388609.0,
    2147483648.0,
    1e-30,
    f32::MAX,
    f32::INFINITY,
    f32::NAN,
];

/// Every pair of special values, and then random ones of several kinds.
fn operands() -> [Picture; 3] {
    let rng = &mut fastrand::Rng::with_seed(7);
    let special = Vec::from_iter(SPECIAL.iter().flat_map(|&value| [value, -value]));
    let mut rows = Vec::new();
    for (&a, &b) in special.iter().flat_map(|a| special.iter().map(move |b| (a, b))) {
        rows.push([a, b, *rng.choice(&special).unwrap()]);
    }
    while rows.len() < 1 << 15 {
        let [a, b, c] = [(); 3].map(|()| {
            let magnitude = match rng.u8(..6) {
                0 => f32::from_bits(rng.u32(1 << 23..255 << 23)),
                1 => rng.u8(..).into(),
                2 => 1.0 + (rng.f32() - 0.5) / 1000.0,
                3 => rng.f32() * 100.0,
                _ => rng.f32() * 2.0,
            };
            if rng.u8(..3) == 0 { -magnitude } else { magnitude }
        });
        // The second kind leaves `fma` nothing but the product's error.
        rows.push([a, b, if rng.bool() || !(a * b).is_normal() { c } else { -a * b }]);
    }
    [0, 1, 2].map(|operand| Picture::row(&Vec::from_iter(rows.iter().map(|row| row[operand]))))
}

/// What the manual leaves to the device.
fn is_open(operator: &str, operands: &[f32], result: f64) -> bool {
    let is_tiny = |value: f64, least: f64| value != 0.0 && value.abs() < least;
    is_tiny(result, 1.001 * f64::from(f32::MIN_POSITIVE))
        || operator == "fma" && {
            let product = f64::from(operands[0]) * f64::from(operands[1]);
            let parts = [operands[0].into(), operands[1].into(), operands[2].into(), product];
            parts.iter().any(|&it| is_tiny(it, 1e-20) || it.is_finite() && it.abs() > 1e38)
        }
}

fn error_in_ulps(found: f32, truth: f64) -> f64 {
    let nearest = truth as f32;
    match nearest.is_normal() {
        true => {
            (f64::from(found) - truth).abs() / f64::from(nearest.abs() - nearest.abs().next_down())
        }
        false if is_same(found, nearest) => 0.0,
        false => f64::INFINITY,
    }
}

#[test]
fn operators_are_exact_or_within_the_stated_error() {
    let inputs = operands();
    on_both(|engine| {
        for (count, operator) in
            (1..).zip(OPERATORS).flat_map(|(n, all)| all.split(' ').map(move |it| (n, it)))
        {
            let text = format!("{} {operator}", &"x y z"[..2 * count - 1]);
            let mut worst = 0.0f64;
            for (at, found) in evaluate(engine, &text, &inputs, F32).into_iter().enumerate() {
                let operands = &inputs.each_ref().map(|it| it.values[at])[..count];
                let exact = exact(operator, operands);
                let truth = exact.map_or_else(|| inexact(operator, operands), f64::from);
                if !is_open(operator, operands, truth) {
                    let error = error_in_ulps(found, truth);
                    let allowed = if exact.is_some() { 0.0 } else { ULPS };
                    assert!(
                        error <= allowed,
                        "{operands:?} {operator} is {found:?}, not {truth:?}"
                    );
                    worst = worst.max(error);
                }
            }
            eprintln!("{operator}: {worst:.2} ulps");
        }
    });
}

#[test]
fn whole_powers_and_their_logarithms_are_exact() {
    let cases = (2..=300u64).flat_map(|base| (0..=24).map(move |exponent| (base, exponent)));
    let cases = cases.filter_map(|(base, exponent)| {
        let power = base.checked_pow(exponent).filter(|&power| power <= 1 << 24)?;
        Some([base as f32, exponent as f32, power as f32])
    });
    let cases = Vec::from_iter(cases);
    let inputs =
        [0, 1, 2].map(|column| Picture::row(&Vec::from_iter(cases.iter().map(|it| it[column]))));
    on_both(|engine| {
        for (text, column) in [
            ("x y pow", 2),
            ("x x * 0.5 pow", 0),
            ("x 2 = y exp2 z ?", 2),
            ("x 2 = z log2 y ?", 1),
            ("x 10 = z log10 y ?", 1),
        ] {
            assert_same(&evaluate(engine, text, &inputs, F32), &inputs[column].values, text);
        }
    });
}
