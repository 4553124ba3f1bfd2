//! Shaders in each language, and what a pass can set in them.

use crate::{EXECUTORS, Folder};
use std::fs;

/// Runs one pass, with `a` counting from 1 and `result` of this many words.
fn graph(shader: &str, words: u32, pass: &str) -> Folder {
    let folder = Folder::with_graph(&format!(
        "version = 1\nshader.s = {{ {shader} }}\nbuffer.a = {{}}\nbuffer.result.bytes = {}\n\
         [[pass]]\nshader = 's'\n{pass}",
        words * 4
    ));
    folder.write("a.bin", bytemuck::cast_slice(&(1..=88).collect::<Vec<u32>>()));
    folder
}

fn kernel(name: &str) -> String {
    format!("path = '{}/../../assets/kernels/{name}'", env!("CARGO_MANIFEST_DIR"))
}

const REVERSE: &str = "bind = { source = 'a', result = 'result' }\ngroups = 1";
const RUN: &str = "run g.toml --in a=a.bin --out result=result.bin";

#[track_caller]
fn gives(folder: &Folder, expected: &[u32]) {
    for executor in EXECUTORS {
        folder.succeeds(&format!("{RUN} --executor {executor}"));
        assert_eq!(folder.words("result.bin"), expected, "{executor}");
    }
}

#[test]
fn wesl_takes_imports_flags_and_specialization() {
    let folder = graph(
        "path = 'main.wesl', defines = { DOUBLE = true }",
        2,
        "bind.result = 'result'\ngroups = 1\nconstants = { gain = 7, on = true }\n\
         workgroup_size = 2\nshared.tile = 2",
    );
    folder.write(
        "main.wesl",
        "override gain = 1u; override on = false; override width = 1u; override len = 1u;
         var<workgroup> tile: array<u32, len>;
         @group(0) @binding(0) var<storage, read_write> result: array<u32>;
         @compute @workgroup_size(width) fn main(@builtin(local_invocation_index) i: u32) {
             tile[i] = select(0u, gain * package::lib::factor + i, on);
             workgroupBarrier();
             result[i] = tile[len - 1 - i];
         }",
    );
    folder.write("lib.wgsl", "@if(DOUBLE) const factor = 2u;");
    gives(&folder, &[15, 14]);
    folder.write("lib.wgsl", "\nconst factor = ;");
    folder.fails(RUN, "lib.wgsl:2:");
}

#[test]
fn glsl_takes_macros_of_each_type() {
    let shader = "path = 'a.comp', defines = { WHOLE = 3, REAL = 2.0, TEXT = '(1 + 1)' }";
    let folder = graph(shader, 1, "bind.result = 'result'\ngroups = 1");
    folder.write(
        "a.comp",
        "#version 450
         layout(local_size_x = 1) in;
         layout(binding = 0) buffer Result { uint result; };
         void main() { result = uint(WHOLE / REAL * TEXT); }",
    );
    gives(&folder, &[3]);
}

#[test]
fn glsl_is_checked_if_it_can_be_and_runs_either_way() {
    let folder = graph("path = 'a.comp'", 1, "bind.result = 'result'\ngroups = 1");
    let start = "#version 450
        #extension GL_EXT_shader_explicit_arithmetic_types_int8 : require
        layout(binding = 0) buffer Result { uint result; };";
    let out_of_bounds = "uint few[2] = uint[](7u, 7u); result = few[result + 1000000u];";
    for body in [out_of_bounds, "result = uint(uint8_t(result + 263u));"] {
        folder.write("a.comp", format!("{start} void main() {{ {body} }}"));
        gives(&folder, &[7]);
    }
}

/// As an editor on Windows saves it.
fn write_windows_text(folder: &Folder, name: &str, text: &str) {
    fs::create_dir_all(folder.path(name).parent().unwrap()).unwrap();
    folder.write(name, format!("\u{feff}{}", text.replace('\n', "\r\n")));
}

#[test]
fn glsl_may_come_from_windows() {
    let folder = graph(
        "path = 'mes créations/a b.comp', defines = { A = 1, B = 2 }",
        1,
        "bind.result = 'result'\ngroups = 1",
    );
    let text = "#version 450\n// Größe\n#define SUM 40 + \\\n 2\nlayout(local_size_x = 1) in;
        layout(binding = 0) buffer Result { uint result; };\nvoid main() { result = SUM; }";
    write_windows_text(&folder, "mes créations/a b.comp", text);
    gives(&folder, &[42]);
    write_windows_text(&folder, "mes créations/a b.comp", &text.replace("= SUM", "= SUN"));
    folder.fails(RUN, "mes créations/a b.comp:7:");
}

#[test]
fn includes_may_come_from_windows() {
    let folder = graph("path = 'mes créations/a.comp'", 1, "bind.result = 'result'\ngroups = 1");
    let text = "#version 450\n#include \"en tête/é.h\"\nlayout(local_size_x = 1) in;
        layout(binding = 0) buffer Result { uint result; };\nvoid main() { result = SUM; }";
    write_windows_text(&folder, "mes créations/a.comp", text);
    write_windows_text(&folder, "mes créations/en tête/é.h", "#include \"last.h\" // Größe\n");
    write_windows_text(&folder, "mes créations/en tête/last.h", "#define SUM 40 + \\\n 2");
    gives(&folder, &[42]);
}

#[test]
fn foreign_kernels_take_arguments() {
    let mlir = "arguments = [{ buffer = 'a', bytes = 96 }, { buffer = 'a', offset = 256 }, 'result']\ngroups = 3";
    let expected: Vec<_> = (1..=24).map(|a| a * (a + 64) + a).collect();
    gives(&graph(&kernel("mlir/elementwise_1d_i32.spv"), 24, mlir), &expected);

    let halide = "arguments = ['result', 'a']\ngroups = 4";
    let expected: Vec<_> = (1..=64).map(|a| a * a + (a + 2) * (a + 2)).collect();
    gives(&graph(&kernel("halide/shared_fixed.halide"), 64, halide), &expected);
}

#[test]
#[ignore = "needs a driver with binding arrays: run `./dev test --validate`"]
fn an_array_of_bindings_takes_a_list() {
    let array =
        "bind = { sources = ['a', 'a', { buffer = 'a', offset = 256 }], result = 'result' }";
    let folder =
        graph(&kernel("glslang/descriptor_array.spv"), 16, &format!("{array}\ngroups = 1"));
    gives(&folder, &(1..=16).map(|a| 11 * a + 100 * (a + 64)).collect::<Vec<_>>());
}

#[test]
fn mistakes_give_their_line() {
    let (shader, pass) = (kernel("glslang/shared_constant.spv"), REVERSE);
    let cases = [
        ("constants.LENGTH = 'x'", "g.toml:9: `LENGTH` must be a number"),
        ("constants.LENGHT = 1", "`LENGTH`"),
        ("subgroup_size = 3", "subgroup"),
        ("arguments = 'a'", "g.toml:9: `arguments` must be an array"),
    ];
    for (key, mention) in cases {
        graph(&shader, 16, &format!("{pass}\n{key}")).fails(RUN, mention);
    }
    graph("path = 'absent.spv'", 4, pass).fails(RUN, "g.toml:2: can't read absent.spv");
}

#[test]
fn the_cache_is_filled_and_survives_damage() {
    let folder = graph(&kernel("glslang/shared_constant.spv"), 16, REVERSE);
    let run = format!("{RUN} --cache cache/pipelines");
    folder.succeeds(&run);
    let files: Vec<_> = fs::read_dir(folder.path("cache/pipelines")).unwrap().collect();
    assert!(!files.is_empty());
    files.into_iter().for_each(|file| fs::write(file.unwrap().path(), "damaged").unwrap());
    fs::remove_file(folder.path("result.bin")).unwrap();
    folder.succeeds(&run);
    assert_eq!(folder.words("result.bin"), (1..=16).rev().collect::<Vec<_>>());
    folder.fails(&format!("{RUN} --cache g.toml"), "can't keep a cache in g.toml");
}
