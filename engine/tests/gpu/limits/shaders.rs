//! A shader that would exhaust a compiler is refused, and one just within each limit runs.

use super::assert_over_limit;
use crate::support::*;
use heddle::*;

/// Runs a shader whose `n` holds 1, and gives `n`. It compiles on the caller's thread, whose stack is small.
fn run(shader: Shader) -> Result<u32> {
    let mut engine = engine(Options::default().threads(1));
    let (shader, n) = (engine.spawn(shader), engine.spawn(Buffer::from_slice(&[1u32])));
    let graph = engine.spawn((Graph, passes![Dispatch::new(shader).bind("n", n)]));
    engine.run(graph)?;
    Ok(engine.words(n)[0])
}

fn wgsl(declarations: &str, body: &str) -> Result<u32> {
    run(Shader::wgsl(format!(
        "@group(0) @binding(0) var<storage, read_write> n: u32;
        {declarations}
        @compute @workgroup_size(1) fn main() {{ {body} }}"
    )))
}

#[cfg(glslang)]
fn glsl(declarations: &str, body: &str) -> Result<u32> {
    let text = format!(
        "#version 450
        layout(binding = 0) buffer N {{ uint n; }};
        {declarations}
        void main() {{ {body} }}"
    );
    run(Shader::glsl(text, ShaderStage::Compute))
}

/// `first`, and then a line for each level from 1, with that level for `$` and the one before for `?`.
fn levels(first: &str, line: &str, count: usize) -> String {
    let level =
        |n: usize| line.replace('$', &n.to_string()).replace('?', &(n - 1).to_string()) + "\n";
    format!("{first}\n{}", (1..=count).map(level).collect::<String>())
}

/// The limits on the depth of expressions, and of branches and calls.
const DEPTHS: [usize; 2] = if IS_IN_BROWSER { [256, 64] } else { [4096, 1024] };

/// Checks bodies that are the same in both languages. `function` is how one starts.
fn check_depths(run: fn(&str, &str) -> Result<u32>, function: &str) {
    let sum = |terms| format!("n = n{};", " + n".repeat(terms));
    let chain =
        |branches| levels("if (n == 0u) {}", "else if (n + $u == 50u) { n = 7u; }", branches);
    let [deepest, branches] = DEPTHS.map(|limit| limit - 6);
    assert_eq!(run("", &sum(deepest)), Ok(deepest as u32 + 1));
    assert_eq!(run("", &chain(branches.min(60))), Ok(7));
    // lavapipe takes a minute over the longest chain, so that one isn't called.
    assert_eq!(run(&format!("{function} {{ {} }}", chain(branches)), ""), Ok(1));
    for body in [
        sum(50_000),
        format!("n = {}n{};", "(".repeat(50_000), ")".repeat(50_000)),
        format!("n = {}n;", "~".repeat(50_000)),
        format!("n = n{};", "[0]".repeat(50_000)),
        "{".repeat(50_000) + &"}".repeat(50_000),
    ] {
        assert_over_limit(run("", &body).unwrap_err(), &format!("{} operators deep", DEPTHS[0]));
    }
    assert_over_limit(
        run("", &chain(50_000)).unwrap_err(),
        &format!("{} branches deep", DEPTHS[1]),
    );
}

#[test]
fn deep_wgsl_is_refused() {
    check_depths(wgsl, "fn unused()");
    let constants = |count| levels("const c0 = 0u;", "const c$ = c? + 1u;", count);
    let last = DEPTHS[0] - 6;
    assert_eq!(wgsl(&constants(last), &format!("n = c{last};")), Ok(last as u32));
    assert_over_limit(wgsl(&constants(50_000), "").unwrap_err(), "chain of declarations");
    let calls = |count| levels("fn f0() { n++; }", "fn f$() { f?(); }", count);
    let last = DEPTHS[1] + 10;
    assert_over_limit(
        wgsl(&calls(last), &format!("f{last}();")).unwrap_err(),
        &format!("{} deep", DEPTHS[1]),
    );
    let condition = format!("@if({}A{}) n++;", "(".repeat(50_000), ")".repeat(50_000));
    assert_over_limit(wgsl("", &condition).unwrap_err(), &format!("{} operators deep", DEPTHS[0]));
    assert_over_limit(wgsl("", &";".repeat(5 << 20)).unwrap_err(), "4194304 tokens");
}

#[test]
fn large_wgsl_is_refused() {
    assert_eq!(wgsl("", "var a: array<u32, 256>; a[n] = 5u; n = a[1];"), Ok(5));
    let cases = [
        (String::new(), "var a: array<u32, 100000000>; n = a[n];", "400000000 bytes"),
        ("var<private> a: array<u32, 100000000>;".into(), "n = a[n];", "400000000 bytes"),
        ("const a = array<u32, 100000000>();".into(), "n = a[n];", "400000000 bytes"),
        ("var<workgroup> a: array<u32, 100000000>;".into(), "n = a[n];", "workgroup memory"),
        (
            "@group(0) @binding(1) var<storage> a: array<u32, 1000000>;".into(),
            "let b = a; n = b[n];",
            "4000000 bytes",
        ),
        ("fn f() { var a: array<u32, 40000>; n = a[n]; }".into(), "f(); f();", "320000 bytes"),
        (levels("const c0 = 1u;", "const c$ = array(c?, c?);", 28), "", "262144 parts"),
        (levels("struct S0 { a: u32 }", "struct S$ { a: S?, b: S? }", 28), "", "262144 parts"),
        (levels("fn f0() { n++; }", "fn f$() { f?(); f?(); }", 60), "f60();", "1048576 operations"),
    ];
    for (declarations, body, mention) in cases {
        assert_over_limit(wgsl(&declarations, body).unwrap_err(), mention);
    }
}

#[test]
fn a_module_that_is_imported_many_ways_is_linked_once() {
    let main = "@group(0) @binding(0) var<storage, read_write> n: u32;
        @compute @workgroup_size(1) fn main() { n = package::a60::x; }";
    let add_level = |shader: Shader, level: u32| {
        let text = format!("const x = max(package::a{0}::x, package::b{0}::x) + 1;", level - 1);
        shader.module(format!("a{level}"), &*text).module(format!("b{level}"), text)
    };
    let first = Shader::wgsl(main).module("a0", "const x = 0u;").module("b0", "const x = 0u;");
    assert_eq!(run((1..=60).fold(first, add_level)), Ok(60));
}

#[cfg(glslang)]
#[test]
fn deep_glsl_is_refused() {
    check_depths(glsl, "void unused()");
    let cases = [
        (String::new(), "n++, ".repeat(50_000) + "n++;", "4096 operators deep"),
        (String::new(), "if (n > 0u) ".repeat(50_000) + ";", "1024 branches deep"),
        (
            levels("#define M0 n", "#define M$ M? + M?", 16),
            "n = M16;".into(),
            "operators deep\n  ┌─ shader:21",
        ),
        (levels("#define M0 n", "#define M$ M?", 50_000), "n = M50000;".into(), "4096 deep"),
        (levels("void f0() { n++; }", "void f$() { f?(); }", 1100), "f1100();".into(), "1024 deep"),
    ];
    for (declarations, body, mention) in cases {
        assert_over_limit(glsl(&declarations, &body).unwrap_err(), mention);
    }
}

#[cfg(glslang)]
#[test]
fn large_glsl_is_refused() {
    let table = format!("const uint TABLE[] = uint[](0u{});", ", 3u".repeat(5000));
    assert_eq!(glsl(&table, "n = TABLE[5000];"), Ok(3));
    let nested = format!("{}n++;{}", "TWICE(".repeat(60), ")".repeat(60));
    let cases = [
        (String::new(), "uint a[100000000]; n = a[n];", "400000000 bytes"),
        ("uint a[100000000];".into(), "n = a[n];", "400000000 bytes"),
        ("shared uint a[100000000];".into(), "n = a[n];", "workgroup memory"),
        (
            "layout(binding = 1) buffer B { uint a[1000000], b[1000000]; };".into(),
            "a = b;",
            "used whole",
        ),
        (levels("#define M0 n++;", "#define M$ M? M?", 60), "M60", "16777216 tokens"),
        ("#define TWICE(x) x x".into(), &nested, "16777216 tokens"),
        (levels("struct S0 { uint a; };", "struct S$ { S? a, b; };", 60), "", "262144 parts"),
        (
            levels("void f0() { n++; }", "void f$() { f?(); f?(); }", 100),
            "f100();",
            "1048576 operations",
        ),
    ];
    for (declarations, body, mention) in cases {
        assert_over_limit(glsl(&declarations, body).unwrap_err(), mention);
    }
}

#[cfg(glslang)]
#[test]
fn spirv_that_goes_to_the_driver_as_it_is_has_the_same_limits() {
    let text = "#version 450
        layout(constant_id = 0) const uint LEN = 4u;
        layout(binding = 0) buffer N { uint n; };
        void main() { uint a[LEN]; a[n] = 7u; a[n + 1u] = 8u; n = a[n & ~1u]; }";
    on_both_with_spirv(|engine| {
        // SAFETY: `n` is far within the array.
        let pass = Dispatch::new(engine.spawn(unsafe { Shader::glslang(text) }));
        let n = engine.spawn(Buffer::from_slice(&[200u32]));
        let graph = engine.spawn((Graph, passes![pass.clone().constant("LEN", 256).bind("n", n)]));
        engine.run(graph).unwrap();
        assert_eq!(engine.words(n), [7]);
        engine.refuses(pass.constant("LEN", 100_000_000), ErrorKind::Limit, &["400000000 bytes"]);
    });
}
