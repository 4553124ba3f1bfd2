//! Linking changes nothing but what WESL's own syntax asks for.

use super::link;
use crate::Shader;
use crate::components::Language;
use std::{fs, path::Path, path::PathBuf};

fn linked(shader: &Shader) -> crate::Result<String> {
    let Language::Wgsl(text) = &shader.0.language else { panic!("it is no WGSL") };
    Ok(link(&shader.0, text, "main", wgpu::Features::empty())?.wgsl.into_owned())
}

/// naga's IR, without the places in the text that it came from.
fn ir(wgsl: &str) -> Option<String> {
    let printed = format!("{:?}", naga::front::wgsl::parse_str(wgsl).ok()?);
    Some(printed.split("Span {").map(|part| part.split_once('}').map_or(part, |it| it.1)).collect())
}

/// Links a text that needs no linking, by giving it one declaration that a flag turns off.
fn through_the_linker(text: &str) -> String {
    let wgsl = linked(&Shader::wgsl(format!("{text}\n@if(NEVER) const never = 0;"))).unwrap();
    assert!(!wgsl.contains("@if"));
    wgsl
}

fn add_shader_files(folder: &Path, found: &mut Vec<PathBuf>) {
    for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        let name = path.file_name().unwrap().to_str().unwrap();
        if path.is_dir() && name != "target" && !name.starts_with('.') {
            add_shader_files(&path, found);
        } else if name.ends_with(".wgsl") || name.ends_with(".wesl") {
            found.push(path);
        }
    }
}

#[test]
fn every_shader_in_the_project_gives_the_same_ir_by_both_routes() {
    let (mut files, mut whole) = (Vec::new(), 0);
    add_shader_files(&Path::new(env!("CARGO_MANIFEST_DIR")).join(".."), &mut files);
    for path in files {
        let own = fs::read_to_string(&path).unwrap();
        // One that has imports is compared once it is plain. Some get theirs only from their programs.
        let plain = linked(&Shader::load(&path).unwrap()).unwrap_or(own);
        match ir(&plain) {
            Some(expected) => {
                assert_eq!(linked(&Shader::wgsl(&*plain)).unwrap(), plain, "{path:?}");
                assert_eq!(ir(&through_the_linker(&plain)), Some(expected), "{path:?}");
                whole += 1;
            }
            None => assert_eq!(linked(&Shader::wgsl(&*plain)).ok().and_then(|it| ir(&it)), None),
        }
    }
    assert!(whole >= 40, "only {whole} files are whole shaders");
}

#[test]
fn numbers_operators_and_comments_reach_naga_as_they_are() {
    for code in [
        "const a = 0x1p-2; const b = 0x1.8p1f; const c = 0X.8P+4; const d = 0x1e+2; const e = 1e-3;",
        "const a = - -3.0; const b = 1 - -2; const c = !!true; const d = 2.f; const e = .5;",
        "fn f(p: ptr<function, u32>) -> u32 { return 8u / *p & *&*p; }",
        "fn f(a: u32, b: u32) -> bool { return a < b || b > a; }",
        "alias A = array<vec2<u32>, 1 << 2>; var<private> a: array<array<u32, 2>, 2>= array(array(1, 2), array(3, 4));",
        "// Rng::next @if(A)\n/* import a::b; /* nested */ @else */ const größe = 1;\u{2028}const b = 2;",
        "diagnostic(off, derivative_uniformity); @must_use fn f() -> u32 { ; _ = 1; return 0xffffffffu; }",
        "fn f(a: i32) { switch a { case 1, default, {} } loop { continuing { break if true; } } }",
    ] {
        assert_eq!(ir(&through_the_linker(code)), Some(ir(code).expect(code)), "{code}");
    }
}

#[test]
fn conditions_remove_whole_nodes_of_every_kind() {
    let cases = [
        (
            "@if(OFF) { const a = 1; } @else { const a = 2; @if(ON) { fn f() { @if(ON) {} } } } const b = 3;",
            "const a = 2; fn f() { {} } const b = 3;",
        ),
        ("@if(ON) enable f16; @if(OFF) enable absent;", "enable f16;"),
        (
            "@if(OFF) const a = 1; @elif(!ON) const a = 2; @elif(ON && (OFF || true)) const a = 3; @else const a = 4;",
            "const a = 3;",
        ),
        (
            "@group(0) @if(OFF) @binding(0) var<uniform> a: u32; @group(0) @else @binding(1) var<uniform> a: f32;",
            "@group(0) @binding(1) var<uniform> a: f32;",
        ),
        (
            "struct S { @if(OFF) a: array<u32, 1 << 2>, b: u32, @if(OFF) c: vec2<f32> }",
            "struct S { b: u32 }",
        ),
        (
            "fn f(@if(OFF) a: ptr<function, u32>, b: u32, @if(OFF) c: u32) {} @if(OFF) fn g() {}",
            "fn f(b: u32) {}",
        ),
        (
            "fn f() { @if(OFF) if true {} else if false {} else {} @else { return; } @if(OFF) for (;;) {} }",
            "fn f() { { return; } }",
        ),
        (
            "fn f(a: u32) { switch a { @if(OFF) case 1: { return; } default { @if(ON) { @if(OFF) return; } } } }",
            "fn f(a: u32) { switch a { default { {} } } }",
        ),
        (
            "fn f() { loop { break; @if(ON) continuing { @if(OFF) break if true; } } }",
            "fn f() { loop { break; continuing {} } }",
        ),
    ];
    for (code, expected) in cases {
        let got = linked(&Shader::wgsl(code).define("ON", true)).unwrap();
        assert_eq!(ir(&got), Some(ir(expected).expect(expected)), "{got}");
    }
}

#[test]
fn a_name_means_the_nearest_declaration_of_it() {
    let library = "const x = 1u; const position = 2u; fn least() -> u32 { return min(x, 2u); }";
    let cases = [
        ("fn f(x: u32) -> u32 { return x; }", "fn f(x: u32) -> u32 { return x; }"),
        ("fn f() { let x = x; { let y = x; } }", "fn f() { let x = package_a_x; { let y = x; } }"),
        ("fn f() { { var x = 0u; } _ = x; }", "fn f() { { var x = 0u; } _ = package_a_x; }"),
        (
            "fn f() { for (var x = x; x < 1u; x++) {} _ = x; }",
            "for (var x = package_a_x; x < 1u; x++) {} _ = package_a_x;",
        ),
        (
            "struct S { x: array<u32, x> } fn f(s: S) { _ = s.x; }",
            "x: array<u32, package_a_x> }\n fn f(s: S) { _ = s.x; }",
        ),
        ("fn f() { switch 1u { case x: {} default: {} } }", "case package_a_x:"),
        (
            "@fragment fn f(@builtin(position) at: vec4f) { _ = position; }",
            "(position) at: vec4f) { _ = package_a_position; }",
        ),
        ("fn min() {} fn f() { min(); _ = package::a::least(); }", "return min(package_a_x, 2u);"),
        ("fn min() {} fn f() { min(); _ = package::a::least(); }", "fn f() { package__1__min();"),
        ("const y = 1; fn f() { let y = 2; _ = self::y; }", "let y = 2; _ = package__1__y;"),
        ("const package_a_x = 1; const y = x;", "const y = package_a_x_;"),
    ];
    for (code, expected) in cases {
        let shader = Shader::wgsl(format!("import package::a::{{x, position,}}; {code}"));
        let got = linked(&shader.module("a", library)).unwrap();
        assert!(got.contains(expected) && ir(&got).is_some(), "{got}");
    }
}

#[test]
fn imports_follow_renames_modules_and_published_names() {
    let with_modules = |main: &str| {
        Shader::wgsl(main)
            .module(
                "a::b",
                "@publish import super::c::x; import super::c::y; @publish import self::z;",
            )
            .module("a::c", "enable f16; const x = 7; const y = 8; const unused = absent::y;")
            .module("other::m", "const w = package::n::w;")
            .module("other::n", "const w = 9;")
    };
    let main =
        "import package::a::{b::x as seven, c}; const_assert seven + c::y + other::m::w == 24;";
    assert!(ir(&linked(&with_modules(main)).unwrap()).is_some());
    for (main, mention) in [
        ("const a = package::a::b::y;", "without `@publish`"),
        ("const a = package::a::b::z;", "no declaration `z`"),
        ("import package::a::c::x; const x = 1;", "has another meaning"),
        ("import package::a::{c;", "unexpected `;`"),
        ("@else const a = 1;", "must follow"),
        ("@if(A + B) const a = 1;", "unexpected `+`"),
    ] {
        let error = linked(&with_modules(main)).unwrap_err().to_string();
        assert!(error.contains(mention) && error.contains(":1:"), "{error}");
    }
}
