//! Random expressions, on random planes.
//!
//! Most of the language is exact, so results must match to the bit. The interpreter runs three times,
//! leaning each way on what the manual leaves to the device, and a pixel counts if all three agree.

use crate::generator::{self, INPUTS};
use crate::interpreter::{Setting, interpret};
use crate::support::*;

const PROPERTIES: [(usize, &str, f32); 3] =
    [(0, "Gain", 1.25), (1, "Gain", -3.0), (1, "Lift", 16.0)];

/// Returns how many pixels were compared, and how many there were.
fn check(seed: u64) -> [usize; 2] {
    let rng = &mut fastrand::Rng::with_seed(seed);
    let text = generator::expression(rng);
    let size = [rng.u32(1..20), rng.u32(1..12)];
    let inputs = Vec::from_iter((0..INPUTS).map(|input| {
        let size = if input == INPUTS - 1 && rng.bool() { [3, 5] } else { size };
        let format = rng.choice(FORMATS).unwrap();
        Picture::random(rng, size, format)
    }));
    let format = if rng.bool() { F32 } else { rng.choice(FORMATS).unwrap() };
    let (mirrors, frame) = (rng.bool(), rng.u64(..100));
    let [low, expected, high] = [-1.0, 0.0, 1.0].map(|lean| {
        let setting =
            Setting { inputs: &inputs, size, mirrors, frame, properties: &PROPERTIES, lean };
        Picture::new(size, format, interpret(&text, setting)).values
    });
    let is_sure = |&at: &usize| is_same(low[at], expected[at]) && is_same(high[at], expected[at]);
    let sure = Vec::from_iter((0..expected.len()).filter(is_sure));

    on_both(|engine| {
        let found = Rig::new(engine, &text, &inputs, format).run(engine, |expr| {
            let boundary = if mirrors { Boundary::Mirror } else { Boundary::Clamp };
            let set = |expr: Expr, (input, name, value)| expr.property(input, name, value);
            PROPERTIES.into_iter().fold(expr.boundary(boundary).frame(frame), set)
        });
        for &at in &sure {
            let (found, expected) = (found[at], expected[at]);
            assert!(
                is_same(found, expected),
                "seed {seed}: pixel {at} is {found:?}, not {expected:?}: {text}"
            );
        }
    });
    [sure.len(), expected.len()]
}

/// `HEDDLE_TEST_SEEDS` asks for more.
#[test]
fn random_expressions_match_the_interpreter() {
    let seeds = std::env::var("HEDDLE_TEST_SEEDS").map_or(60, |seeds| seeds.parse().unwrap());
    let [compared, all] = (0..seeds).map(check).fold([0, 0], |a, b| [a[0] + b[0], a[1] + b[1]]);
    assert!(compared * 100 >= all * 95, "only {compared} of {all} pixels were compared");
}
