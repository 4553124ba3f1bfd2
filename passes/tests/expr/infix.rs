//! The infix language.

use crate::support::*;
use ExpressionErrorKind as Kind;

fn target() -> ScriptTarget {
    let yuv = ClipFormat::new(ColorFamily::Yuv, Sample::U16).bits(10);
    let grey = ClipFormat::new(ColorFamily::Gray, Sample::F32);
    ScriptTarget::new(yuv, [yuv, grey]).size([64, 48]).subsampling([1, 0]).plane(2)
}

/// On the row 10, 20, 40, with the property `Gain` at 3 in frame 7.
#[track_caller]
fn run(engine: &mut Engine, script: &str) -> Vec<f32> {
    let row = Picture::row(&[10.0, 20.0, 40.0]);
    let [(_, src), (result, dst)] = [(); 2].map(|()| row.spawn(engine));
    let expression =
        Expression::infix(script, &target()).unwrap_or_else(|it| panic!("{script}\n{it}"));
    let expr = Expr::new(&expression, [src, src], dst).unwrap().boundary(Boundary::Mirror);
    let graph = engine.spawn((Graph, passes![expr.frame(7).property(0, "Gain", 3.0)]));
    engine.run(graph).unwrap();
    engine.read(result).unwrap()
}

#[track_caller]
fn check(cases: &[(&str, f32)]) {
    let mut engine = engine(Options::default());
    for &(script, expected) in cases {
        assert_eq!(run(&mut engine, script)[0], expected, "{script}");
    }
}

#[test]
fn operators_group_and_test_as_in_c() {
    check(&[
        ("RESULT = -3 ** 2 + 2 ** 3 ** 2", 521.0),
        ("RESULT = (-1 ? 4 : 5) + !-1 + (6 & 3 == 3)", 4.0),
        ("RESULT = 20 - 8 - 2 + 7 % 4 * 2 / 4", 11.5),
        ("RESULT = 0 ? 1 : 0 ? 2 : 3", 3.0),
        ("RESULT = 1 ? 0 ? 1 : 2 : 3", 2.0),
        ("RESULT = (-2 && $x) + (0 || -1) * 2 + (1 || 0 && 0) * 4 + (3 != 3) * 8", 7.0),
        ("RESULT = (1 | 6 ^ 3 & 2) + ~5 + -$x", -11.0),
        ("RESULT = 0x10 + 010 + 1.5e1 + 0x1.8p1 + -010", 34.0),
        ("RESULT = clamp(max(1, min($x, 7)), 0, 5) + fma(2, 3, 4) + abs(-2) + floor($pi)", 20.0),
        ("RESULT = nth_2(9, $x, 4, 30) + nth_1(5) + nth_3(3, 1, 2)", 17.0),
        ("RESULT = max( # a comment --- with hyphens\n  1,\r\n  2\n)", 2.0),
    ]);
}

#[test]
fn clips_have_neighbours_and_properties() {
    check(&[
        ("RESULT = $x[1,0] + $src1[ 2 , 0 ] + $N + $width + $height", 71.0),
        ("RESULT = $x[-2,0] + $x[-2,0]:c * 10 + $x[-3,0]:m * 100", 4120.0),
        ("@define AT(edge) $x[-3,0]:edge\nRESULT = AT(m)", 40.0),
        (
            "function f() { return 1 }; RESULT = $x[\n1,\n0\n] + f(\n) + is_prop_exist(\n$x,\nGain\n)",
            22.0,
        ),
        ("c = 5; RESULT = (1 ? $x[1,0] : c) + (0 ? $x[1,0] :c)", 25.0),
        (
            "RESULT = dyn($x, -2, 0) + dyn($x, -2, 0, 0) * 10 + dyn($x, -3, 0, 1) * 100 + dyn($x, 1.5, 0, 2) * 1000",
            44210.0,
        ),
        ("RESULT = $x.Gain + is_prop_exist($x, Gain) * 10 + is_prop_exist($y, Gain) * 100", 13.0),
        ("RESULT = $x * 100\n---\nRESULT = $buf0 / 8 + $buf0[1,0]", 2125.0),
    ]);
    let mut engine = engine(Options::default());
    assert_eq!(
        run(&mut engine, "store($width - 1 - $X, $Y, $x); exit(); RESULT = 1"),
        [40.0, 20.0, 10.0]
    );
    assert_eq!(run(&mut engine, "if ($X == 1) { exit() }; RESULT = $x"), [10.0, 0.0, 40.0]);
}

#[test]
fn statements_branch_loop_and_jump() {
    check(&[
        ("v = 1; if ($x > 5) { v = 2 }; RESULT = v", 2.0),
        (
            "v = 0\nif ($x < 5) { v = 1 }\nelse if ($x < 15)\n{ v = 2 } else { v = 3 } RESULT = v",
            2.0,
        ),
        ("n = 0; sum = 0; while (n < $x) { n = n + 1; sum = sum + n }; RESULT = sum", 55.0),
        ("n = 0; again:; n = n + 2; if (n < 7) { goto again }; RESULT = n", 8.0),
        ("RESULT = 1; while (1) { if ($x) { goto out } }; RESULT = 2; out:", 1.0),
        (
            "function f() { t = new(2); t[1] = t[1] + 1; return t[1] }; n = 0; s = 0; while (n < 3) { s = s + f(); n = n + 1 }; RESULT = s",
            3.0,
        ),
        ("t = new(consteval(1 + 2)); t[2] = $x; t[0] = t[2] + 1; RESULT = t[0]", 11.0),
    ]);
}

#[test]
fn functions_are_written_out_in_place() {
    check(&[
        ("function f(Clip c) { return 1 }\nfunction f(v) { return 2 }\nRESULT = f($x) * 10 + f($x + 0)", 12.0),
        ("function f(Literal a, b) { return 1 }; function f(a, Literal b) { return 2 }; RESULT = f(1, 1)", 1.0),
        ("function bump(v) { v = v + 1; return v }\na = 1; RESULT = bump(a) + a", 3.0),
        ("function put(Array t) { t[1.9] = 7 }\nt = new(2); put(t); RESULT = t[1]", 7.0),
        ("RESULT = 100 - sign(-$x) * sign(1)\nfunction sign(v) { if (v < 0) { return -1 } else { return 1 } }", 101.0),
        ("function f(v) { while (1) { if (v > 12) { return v }; v = v + 2 }; return 0 }; RESULT = f($x) + f(13)", 27.0),
        (
            "function g(Literal n, Clip c) { t = new(n); return c[1,0] + c.Gain + c + n }
             function f(a, Clip c, b, Literal n) { return a - b + g(n, c) }; RESULT = f(5, $x, 1, 2)",
            39.0,
        ),
        ("<global<k>>\nfunction f() { return k }\nk = 1; a = f(); k = 5; RESULT = a + f()", 6.0),
        ("<global.all> function f() { k = 2; return k + m }; k = 1; m = 10; RESULT = f() + k", 13.0),
        ("t = new(1); function f() { t[0] = t[0] + 1; return 0 }; _ = 0 && f(); RESULT = (1 ? 0 : f()) + t[0]", 2.0),
    ]);
}

#[test]
fn macros_fold_constants_and_may_call_themselves() {
    check(&[
        ("@define H (7 / 2)\nRESULT = H + 7 / 2", 6.5),
        (
            "@define TRI(n) ((n) == 0 ? 0 : ((n) + TRI((n) - 1)))\nRESULT = TRI(4) + TRI(100)",
            5060.0,
        ),
        ("@define N -1\n@define N N * 2\nRESULT = $x[-N, 0] - N", 42.0),
        ("@define V(n) v @@ n\n@define ONE 1\nvONE = 5; v1 = 6; RESULT = V(ONE) * V(1)", 30.0),
        ("@define F(a) (a * 2)\n@define G F\nF = 1; RESULT = G($x) + F", 21.0),
        (
            "@if defined(X) && X > 1\n@error it isn't\n@else\n@ifndef X\nRESULT = 1\n@else\n@bad\n@endif\n@endif",
            1.0,
        ),
        (
            "@define X\n@undef X\nRESULT = defined X + defined(__GPU__) * 2 + is_consteval(1 + $x) * 4 + static_assert(2 > 1, no)",
            3.0,
        ),
        (
            "RESULT = __WIDTH__ + __SUBSAMPLE_W__ * 100 + __PLANE_NO__ * 1000 + __INPUT_NUM_PLANES_1__ * 10000",
            12164.0,
        ),
        (
            "RESULT = __OUTPUT_BITDEPTH__ + __INPUT_SAMPLETYPE_1__ * 100 + __INPUT_COLORFAMILY_0__ * 1000",
            3110.0,
        ),
    ]);
}

#[test]
fn the_libraries_have_their_macros_and_functions() {
    let filled = "@requires algorithms\n@define i oops\nt = new(5); t[0] = 9; t[1] = $x; t[2] = 1; t[3] = 5; t[4] = 0\n";
    let digits = "\nRESULT = t[0] * 1000 + t[1] * 100 + t[2] * 10 + t[3]";
    check(&[
        ("@requires meta\n@define AT(n) $x[n,0]\nRESULT = JOIN(3, AT, -) + JOIN(1, AT, *)", -40.0),
        (
            "@requires meta\n@requires meta\n@define SET(n) PASTE(v, n) = n * $x\nUNROLL(3, SET)\nRESULT = v1 + v2",
            30.0,
        ),
        ("@requires std\nRESULT = get_width($X + 1) + get_height(1) * 100 + get_width(3)", 4831.0),
        (
            "@requires std\nRESULT = get_bitdepth(1) + (get_colorfamily(0) == cfYUV) + get_sampletype(2) * stFloat",
            32.0,
        ),
        (
            "@requires algorithms\nt = new(289); i = 0; while (i < 289) { t[i] = i * 100 % 289; i = i + 1 }; RESULT = find_kth_smallest(t, 0, 289, 144)",
            144.0,
        ),
        (&format!("{filled}sort(t, 0, 4){digits}"), 1600.0),
        (&format!("{filled}reverse(t, 1, 4); swap(t, 0, 4){digits}"), 520.0),
        (
            &format!(
                "{filled}RESULT = find_kth_smallest(t, 0, 4, 2) * 10 + find_kth_smallest(t, 0, 4, 4) + t[1]"
            ),
            99.0,
        ),
    ]);
}

#[test]
fn a_fault_points_at_its_word() {
    for (script, kind, word) in [
        ("if ($x) { v = 1 } else { v = 2 }; RESULT = v", Kind::UnknownName, "v"),
        ("goto last; v = 1; last:; RESULT = 0", Kind::Unset, "goto"),
        ("RESULT = 0; goto nowhere", Kind::UndefinedLabel, "goto"),
        ("a:; a:; RESULT = 0", Kind::DuplicateLabel, "a"),
        ("if (1) { RESULT = 1 }", Kind::Unset, "if"),
        ("RESULT = 1 +\n2", Kind::Syntax, "+"),
        ("RESULT = (1", Kind::Syntax, "1"),
        ("RESULT = 1 2", Kind::Syntax, "2"),
        ("RESULT = .5", Kind::Syntax, "."),
        ("RESULT = 2x", Kind::UnknownToken, "2x"),
        ("RESULT = 1e39", Kind::Limit, "1e39"),
        ("RESULT = é", Kind::UnknownToken, "é"),
        ("{ RESULT = 1 }", Kind::Syntax, "{"),
        ("while (1) { RESULT = 1", Kind::Syntax, "{"),
        ("__internal_a = 1", Kind::Syntax, "__internal_a"),
        ("d = 1; RESULT = $x[d, 0]", Kind::Syntax, "$x"),
        ("RESULT = $z", Kind::MissingInput, "$z"),
        ("RESULT = $buf0", Kind::MissingStage, "$buf0"),
        ("RESULT = $nothing", Kind::UnknownName, "$nothing"),
        ("RESULT = 1\n---\n", Kind::StackUnderflow, "---"),
        ("@define A 1\nRESULT = 1\n---\nRESULT = A", Kind::UnknownName, "A"),
        ("_ = 1; RESULT = _", Kind::UnknownName, "_"),
        ("sin(1); RESULT = 1", Kind::ValuesLeftOver, "sin"),
        ("RESULT = exit()", Kind::Type, "exit"),
        ("RESULT = min(1)", Kind::Type, "min"),
        ("RESULT = dyn($x, 0, 0, 3)", Kind::Type, "3"),
        ("RESULT = nth_3(1, 2)", Kind::Type, "nth_3"),
        ("v = 1; RESULT = v[0]", Kind::Type, "v"),
        ("t = new(1 + 1)", Kind::Type, "+"),
        ("t = new(1); t = new(1)", Kind::DuplicateArray, "t"),
        ("t = new(5000); RESULT = 1", Kind::Limit, "t"),
        (
            "function f() { return g() }; function g() { return f() }; RESULT = f()",
            Kind::Function,
            "f",
        ),
        ("function f(v) { if (v) { return 1 } }", Kind::Function, "f"),
        ("function f(v) { if (v) { return 1 }; return }", Kind::Function, "return"),
        ("function sin(v) { return v }", Kind::Function, "sin"),
        ("function f(a) {}; function f(b) {}", Kind::Function, "f"),
        ("function f(Float a) {}", Kind::Type, "Float"),
        ("function f(Clip c) {}; f(1)", Kind::Type, "f"),
        ("function f() { return k }; k = 1; RESULT = f()", Kind::UnknownName, "k"),
        ("<global<k>> function f() { return 1 }; RESULT = f(); k = 1", Kind::Unset, "f"),
        ("return 1", Kind::Function, "return"),
        ("@if X\n@endif", Kind::Macro, "@if"),
        ("@if 1 / 0\n@endif", Kind::Macro, "@if"),
        ("@ifdef X", Kind::Macro, "@ifdef"),
        ("@endif", Kind::Macro, "@endif"),
        ("@include x", Kind::Macro, "@include"),
        ("@requires maths", Kind::Macro, "maths"),
        ("@define F(a, a) a", Kind::Macro, "a"),
        ("@define F(a) a\nRESULT = F(1, 2)", Kind::Macro, "F"),
        ("RESULT = consteval($x)", Kind::Macro, "consteval"),
    ] {
        let error = Expression::infix(script, &target()).expect_err(script);
        assert_eq!(
            (error.kind(), &script[error.span().unwrap()]),
            (kind, word),
            "{script}\n{error}"
        );
    }
}

#[test]
fn a_message_has_the_line_the_column_and_the_macros() {
    let script =
        "@define INNER(a) a * gian\r\n@define OUTER(a) INNER(a)\r\ngain = 2\r\nRESULT = OUTER($x)";
    let message = Expression::infix(script, &target()).unwrap_err().to_string();
    let lines = Vec::from_iter(message.lines());
    assert!(lines[0].starts_with("`gian` at line 1, column 22 is no variable"), "{message}");
    assert_eq!(lines[1..3], ["  @define INNER(a) a * gian", "                       ^^^^"]);
    assert_eq!(
        lines[3..],
        [
            "  through the macro `INNER` at line 2, column 18",
            "  through the macro `OUTER` at line 4, column 10"
        ]
    );
    let failed =
        Expression::infix("_ = static_assert(__WIDTH__ < 9, width is __WIDTH__)", &target());
    assert!(failed.unwrap_err().to_string().contains("fails: width is 64"));
}

#[test]
fn a_script_that_would_grow_without_bound_meets_a_limit() {
    let doubling = |line: fn(usize) -> String| String::from_iter((1..60).map(line));
    for (script, limit) in [
        ("@define F(a) F(a)\nRESULT = F(1)".to_owned(), "1000 macros"),
        ("@define F(a) F(a a)\nRESULT = F(1)".to_owned(), "words copied"),
        ("@define F(a) F(a @@ a)\nRESULT = F(b)".to_owned(), "words copied"),
        ("@requires meta\nUNROLL(1e18, f)".to_owned(), "words copied"),
        (
            doubling(|it| format!("function f{it}() {{ f{0}(); f{0}() }}\n", it - 1))
                + "function f0() {}; f59()",
            "terms and statements",
        ),
        ("if (1) {".repeat(10_000), "64 blocks"),
        (format!("RESULT = {}1", "1 ** ".repeat(2000)), "1024 values"),
        (format!("RESULT = 1{}", " + 1".repeat(10_000)), "16384 tokens"),
    ] {
        let error = Expression::infix(&script, &target()).unwrap_err();
        assert!(
            error.kind() == Kind::Limit && error.to_string().contains(limit),
            "{limit}: {error}"
        );
    }
    let deep = format!("RESULT = {}1{}", "(".repeat(50_000), ")".repeat(50_000));
    Expression::infix(&deep, &target()).unwrap();
}

#[test]
fn mutated_scripts_are_translated_or_refused_with_a_place() {
    let original = "@requires meta \n @requires algorithms \n @define N 3 \n @define AT( n ) t [ n ] = $x [ n , - 1 ]:m \n \
        @define SUM( n ) ( n == 0 ? 0 : ( t [ n ] + SUM ( consteval ( n - 1 ) ) ) ) \n @if defined ( N ) && N > 1 \n k = 2 \n @else \n k = 3 \n @endif \n \
        < global < k > > function f ( Clip c , Literal n , v ) { while ( v < k ) { v = v + 1 ; if ( v ) { return n } } \n return dyn ( c , v , 0 , 1 ) } \n \
        t = new ( N ) ; UNROLL ( N , AT ) ; sort ( t , 0 , N ) \n top : ; if ( ! $X ) { goto top } else { store ( 0 , 0 , $y . Gain ) ; exit ( ) } \n \
        RESULT = k ? f ( $x , 1 , SUM ( 2 ) ) : nth_1 ( 1 , 2 ** ~ 3 ) \n --- \n RESULT = $buf0 || PASTE";
    let original = original.replace("|| PASTE", "|| 1");
    let words = Vec::from_iter(original.split(' ').filter(|it| !it.is_empty()));
    let odd = [
        "@@",
        "é",
        "\r",
        "0x",
        "1e999",
        "#",
        "@",
        "$",
        "9223372036854775807",
        "-9223372036854775808",
        "_",
        "\0",
    ];
    let (mut rng, mut accepted) = (fastrand::Rng::with_seed(19), 0);
    Expression::infix(&original, &target()).unwrap();
    for _ in 0..1500 {
        let mut script = words.clone();
        for _ in 0..rng.usize(1..3) {
            let (at, other) = (rng.usize(..script.len()), *rng.choice(&words).unwrap());
            match rng.u8(..4) {
                0 => _ = script.remove(at),
                1 => script.insert(at, other),
                2 => script[at] = other,
                _ => script[at] = rng.choice(odd).unwrap(),
            }
        }
        let script = script.join(" ");
        match Expression::infix(&script, &target()) {
            Err(error) => assert!(
                error.span().is_some_and(|it| script.get(it).is_some()),
                "{script}\n{error}"
            ),
            Ok(expression) => {
                let plane = Plane::buffer(Entity::PLACEHOLDER, Sample::F32, [2, 2]);
                assert_ne!(Expr::new(&expression, [plane; 2], plane).unwrap().shaders().len(), 0);
                accepted += 1;
            }
        }
    }
    assert!((20..1000).contains(&accepted), "both outcomes should be common: {accepted}");
}

#[test]
fn a_texture_gets_a_translation_for_each_channel() {
    let (mut engine, format) = (engine(Options::default()), wgpu::TextureFormat::Rgba8Unorm);
    let [src, dst] = [(); 2]
        .map(|()| engine.spawn(Texture::new(format, 1, 1).with_contents(&[10u8, 10, 10, 99])));
    let script = "RESULT = $x + __PLANE_NO__ * __OUTPUT_BITDEPTH__";
    let expr =
        Expr::infix(script, [Plane::texture(src, format)], Plane::texture(dst, format)).unwrap();
    let graph = engine.spawn((Graph, passes![expr]));
    engine.run(graph).unwrap();
    assert_eq!(engine.read::<u8>(dst).unwrap(), [10, 18, 26, 99]);
}
