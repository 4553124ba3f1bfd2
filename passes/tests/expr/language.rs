//! The language's details, with results worked out by hand.

use crate::support::*;

const NAN: f32 = f32::NAN;
const INFINITY: f32 = f32::INFINITY;

/// Each case is a pixel of one dispatch, in which `x` is NaN, `y` is infinite and `z` is 3.
#[track_caller]
fn assert_values(cases: &[(&str, f32)]) {
    let pick =
        |(index, (text, _)): (usize, &(&str, f32))| format!(" ## X {index} = {text} buf{index} ?");
    on_both(|engine| {
        for cases in cases.chunks(30) {
            let text = String::from("0") + &String::from_iter(cases.iter().enumerate().map(pick));
            let inputs = [NAN, INFINITY, 3.0].map(|value| Picture::row(&vec![value; cases.len()]));
            for (found, (text, expected)) in evaluate(engine, &text, &inputs, F32).iter().zip(cases)
            {
                assert!(is_same(*found, *expected), "`{text}` is {found:?}, not {expected:?}");
            }
        }
    });
}

/// `x` is 3×2, and counts from 1 to 6.
#[track_caller]
fn assert_pictures(boundary: Boundary, cases: &[(&str, [u8; 6])]) {
    let x = [Picture::new([3, 2], U8, (1..=6u8).map(f32::from))];
    on_both(|engine| {
        for (text, expected) in cases {
            let found = Rig::new(engine, text, &x, U8).run(engine, |expr| expr.boundary(boundary));
            assert_same(&found, &expected.map(f32::from), text);
        }
    });
}

#[test]
fn numbers() {
    assert_values(&[
        ("010", 8.0),
        ("09", 9.0),
        ("010.5", 10.5),
        ("-010", -10.0),
        ("0xFf", 255.0),
        ("-0x10", -16.0),
        ("0x1.8p1", 3.0),
        (".5", 0.5),
        ("5.", 5.0),
        ("+1E2", 100.0),
        ("-0", -0.0),
        ("4294967296", 4294967296.0),
        ("3.4028235e38", f32::MAX),
        ("-inf", -INFINITY),
        ("nan", NAN),
        ("pi", std::f32::consts::PI),
    ]);
}

#[test]
fn arithmetic_is_that_of_c() {
    assert_values(&[
        ("-8 z %", -2.0),
        ("8 -3 %", 2.0),
        ("1e10 z %", 1.0),
        ("z 0 %", NAN),
        ("z y %", 3.0),
        ("2.5 round", 3.0),
        ("-0.5 round", -1.0),
        ("0.49999997 round", 0.0),
        ("z -0 copysign", -3.0),
        ("-2 z pow", -8.0),
        ("-2 2 **", 4.0),
        ("-2 0.5 pow", NAN),
        ("0 0 pow", 1.0),
        ("0 z pow", 0.0),
        ("-0 -1 pow", -INFINITY),
        ("x 0 pow", 1.0),
        ("1 x pow", 1.0),
        ("-4 sqrt", 0.0),
        ("z 0 /", INFINITY),
        ("0 0 /", NAN),
        ("255 z 85 * /", 1.0),
        ("0 log", -INFINITY),
        ("2.5 7 bitand", 2.0),
        ("3.5 0 bitor", 4.0),
        ("-1.5 bitnot", 1.0),
        ("y 1 bitand", 1.0),
        ("5 4 2 clip", 4.0),
        ("1 2 z fma", 5.0),
        ("-1 not", 1.0),
        ("-1 1 or", 1.0),
        ("2 z xor", 0.0),
    ]);
}

#[test]
fn nothing_is_optimized_as_if_floats_were_real_numbers() {
    assert_values(&[
        ("x 0 *", NAN),
        ("y 0 *", NAN),
        ("y y -", NAN),
        ("y y neg +", NAN),
        ("y y /", NAN),
        ("x x =", 0.0),
        ("x x >=", 0.0),
        ("x z < not", 1.0),
        ("x 1 2 ?", 2.0),
        ("x not", 1.0),
        ("x z min", 3.0),
        ("z x min", 3.0),
        ("x z max", 3.0),
        ("z x max", 3.0),
        ("z 0 < y *", NAN),
        ("z 1e8 + 1e8 -", 0.0),
        ("z 0 * neg 0 +", 0.0),
        ("z 1e38 * 10 * 0.01 *", INFINITY),
        ("z 0.1 * z 0.1 * -", 0.0),
        ("x 1 2 clip", 1.0),
        ("x sgn", 0.0),
        ("x 1 bitor", 1.0),
    ]);
}

#[test]
fn the_stack() {
    let digits = "10 * + 10 * +";
    assert_values(&[
        (&format!("1 2 dup1 {digits}"), 121.0),
        (&format!("1 2 3 swap2 {digits}"), 123.0),
        ("1 2 3 drop2", 1.0),
        ("1 2 drop0 swap0 drop", 1.0),
        ("z sort1 sort0", 3.0),
        (&format!("2 z 1 sort3 {digits}"), 123.0),
        ("x 2 1 sort3 drop2", NAN),
        ("5 1 1 argmin3", 1.0),
        ("7 1 7 argmax3", 0.0),
        ("x 1 2 argmax3", 2.0),
        ("0 -0 argmin2", 0.0),
        (&format!("5 4 4 argsort3 {digits}"), 120.0),
        ("1 v! v@ 2 v! v@ -", -1.0),
        ("5 x! x@", 5.0),
    ]);
}

#[test]
fn sorting_networks_of_every_small_size_sort() {
    let rng = &mut fastrand::Rng::with_seed(1);
    let x = [Picture::random(rng, [2000, 1], U8)];
    on_both(|engine| {
        for count in [2, 3, 4, 5, 7, 8, 9, 13, 16, 17, 25, 33] {
            let window = String::from_iter((0..count).map(|dx| format!("x[{dx},0] ")));
            let weighted =
                String::from_iter((0..count).map(|rank| format!(" {} * s@ + s!", rank + 1)));
            let found =
                evaluate(engine, &format!("0 s! {window} sort{count}{weighted} s@"), &x, F32);
            for (window, found) in x[0].values.windows(count).zip(found) {
                let mut window = window.to_vec();
                window.sort_by(f32::total_cmp);
                assert_eq!(
                    found,
                    window.iter().zip(1u8..).map(|(it, rank)| it * f32::from(rank)).sum()
                );
            }
        }
    });
}

#[test]
fn arrays_and_jumps() {
    assert_values(&[
        ("a{}^3 7 1.9 a{}! 1 a{}@", 7.0),
        ("a{}^3 2 a{}@", 0.0),
        ("a{}^2 4 a! 5 0 a{}! a@", 4.0),
        ("a{}^2 b{}^2 7 1e20 a{}! 1 a{}@ 0 b{}@ -", 7.0),
        ("a{}^2 7 -5 a{}! x a{}@", 7.0),
        ("1 4 #top swap 2 * swap 1 - dup top# drop", 16.0),
        ("z else# 1 1 end# #else 2 #end", 2.0),
        ("x else# 1 1 end# #else 2 #end", 1.0),
        ("1 last# #first v@ 1 end# #last 6 v! z first# 0 #end", 6.0),
    ]);
}

#[test]
fn neighbours_and_any_pixel() {
    assert_pictures(
        Boundary::Clamp,
        &[
            ("x[-1,0]", [1, 1, 2, 4, 4, 5]),
            ("x[-2,0]:m", [2, 1, 1, 5, 4, 4]),
            ("x[7,-3]:m", [5, 6, 6, 5, 6, 6]),
            ("X 0.5 + 9 x[]", [4, 6, 6, 4, 6, 6]),
            ("width 10 * height + X + Y 100 * +", [32, 33, 34, 132, 133, 134]),
        ],
    );
    assert_pictures(
        Boundary::Mirror,
        &[
            ("x[2,0]", [3, 3, 2, 6, 6, 5]),
            ("x[2,0]:c", [3, 3, 3, 6, 6, 6]),
            ("-2 Y x[]", [1, 1, 1, 4, 4, 4]),
            ("-2 Y x[]:b", [2, 2, 2, 5, 5, 5]),
        ],
    );
}

#[test]
fn scatter_and_stages() {
    assert_pictures(
        Boundary::Clamp,
        &[
            ("x X 1.9 + Y @[] ^exit^", [0, 1, 2, 0, 4, 5]),
            (
                "9 nan 0 @[] 9 0 1e30 @[] 9 -1 1 @[] x 6 < skip# 8 -0.5 0 @[] #skip ^exit^",
                [8, 0, 0, 0, 0, 0],
            ),
            ("9 X Y @[] X ^exit^ x ?", [1, 9, 9, 4, 9, 9]),
            ("X x ^exit^ ?", [0, 2, 3, 0, 5, 6]),
            (
                "x 1000 * ## buf0[1,0] buf0 - 100 / ## 0 1 buf0[] 1000 / buf1 +",
                [14, 14, 4, 14, 14, 4],
            ),
            ("x 0.25 -##buf0 4 *", [3, 7, 11, 15, 19, 23]),
            (" \n", [1, 2, 3, 4, 5, 6]),
        ],
    );
}

#[test]
fn of_pixels_that_write_the_same_one_one_wins_whole() {
    let x = [Picture::new([64, 64], U8, [1.0, 2.0, 4.0, 8.0].into_iter().cycle())];
    on_both(|engine| {
        let found = evaluate(engine, "x 1 0 @[] ^exit^", &x, U8);
        assert!([1.0, 2.0, 4.0, 8.0].contains(&found[1]), "{}", found[1]);
        assert_eq!(found.iter().filter(|&&value| value != 0.0).count(), 1);
    });
}

#[test]
fn inputs_have_letters_and_numbers() {
    let inputs = Vec::from_iter((0..28u8).map(|number| Picture::row(&[number.into()])));
    on_both(|engine| {
        let found = evaluate(engine, "z a 10 * + w 100 * + src27 10000 * +", &inputs, F32);
        assert_eq!(found, [272532.0]);
    });
}
