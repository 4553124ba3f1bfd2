//! An array whose type is not that of its passes is converted exactly, or refused.

use crate::files::{npy, read_npy, texture};
use crate::*;
use bytemuck::{Pod, cast_slice};

const RUN: &str = "run g.toml --in a=in.npy --out a=out.npy";

fn array<T: Pod>(descr: &str, values: &[T]) -> Vec<u8> {
    npy(descr, false, &format!("({},)", values.len()), cast_slice(values))
}

fn sorting(buffer: &str, ty: &str) -> Folder {
    Folder::with_graph(&format!(
        "version = 1\nbuffer.a = {{ {buffer} }}\n\
         pass = [{{ op = 'sort', bind.keys = 'a', params.type = '{ty}' }}]"
    ))
}

/// One pass of the shader in a file, which binds `a`.
fn with_shader(buffer: &str, name: &str, source: &str) -> Folder {
    let folder = Folder::with_graph(&format!(
        "version = 1\nshader.s.path = '{name}'\nbuffer.a = {{ {buffer} }}\n\
         pass = [{{ shader = 's', bind.a = 'a', groups = 1 }}]"
    ));
    folder.write(name, source);
    folder
}

fn wgsl(ty: &str, body: &str) -> String {
    format!(
        "struct Pair {{ x: f32, n: u32 }}
        @group(0) @binding(0) var<storage, read_write> a: array<{ty}>;
        @compute @workgroup_size(1) fn main() {{ {body} }}"
    )
}

#[test]
fn a_primitive_gets_the_values_and_not_the_bytes() {
    let folder = sorting("", "i32");
    for file in [
        array("|i1", &[3i8, -1, 2, -5]),
        array("<i2", &[3i16, -1, 2, -5]),
        array("<i8", &[3i64, -1, 2, -5]),
        array("<f4", &[3f32, -1.0, 2.0, -5.0]),
    ] {
        folder.write("in.npy", file);
        folder.succeeds(RUN);
        assert_eq!(read_npy::<i32>(&folder, "out.npy").1, [-5, -1, 2, 3]);
    }
    let folder = sorting("", "f32");
    for file in [array("<i4", &[3, -1]), array("<f8", &[3.0, -1.0])] {
        folder.write("in.npy", file);
        assert_eq!(folder.heddle(RUN).stderr, "");
        assert_eq!(read_npy::<f32>(&folder, "out.npy").1, [-1.0, 3.0]);
    }
}

#[test]
fn a_value_that_would_change_is_refused_with_both_types() {
    for (buffer, ty, file, stored, value) in [
        ("", "u32", array("<i4", &[3, -1, 2, -5]), "i32", "-1"),
        ("type = 'i32'", "u32", array("<i4", &[3, -1]), "i32", "-1"),
        ("", "i32", array("<u4", &[1u32 << 31]), "u32", "2147483648"),
        ("", "u32", array("<f4", &[0.5f32]), "f32", "0.5"),
        ("", "u32", array("<f4", &[f32::NAN]), "f32", "NaN"),
        ("", "f32", array("<i4", &[(1 << 24) + 1]), "i32", "16777217"),
        ("", "f32", array("<i8", &[(1i64 << 60) + 1]), "i64", "1152921504606846977"),
        ("", "f32", array("<f8", &[1e39]), "f64", &1e39.to_string()),
    ] {
        let folder = sorting(buffer, ty);
        folder.write("in.npy", file);
        let types = format!("it holds {stored}, and the pass at g.toml:3 takes it as {ty}");
        folder.fails(RUN, &format!("{types}: it has the value {value}, which"));
    }
    let folder = sorting("type = 'f32'", "u32");
    folder.write("in.npy", array("<f4", &[1f32]));
    folder.fails(RUN, "it holds f32, and the pass at g.toml:3 takes it as u32");

    let folder = texture("r16float");
    folder.write("in.npy", npy("<u2", false, "(1, 1)", &2049u16.to_le_bytes()));
    folder.fails("run g.toml --in t=in.npy", "it holds u16, and the texture f16");
}

#[cfg(unix)]
#[test]
fn an_array_is_known_under_any_name_but_bin() {
    let (folder, file) = (sorting("", "i32"), array("<i8", &[3i64, -1]));
    ["array", "array.bin"].iter().for_each(|name| folder.write(name, &file));
    for input in ["array", "- <array", "/dev/stdin <array"] {
        let outcome = folder.in_shell("", &format!("run g.toml --out a=out.npy --in a={input}"));
        assert_eq!(outcome.stderr, "");
        assert_eq!(read_npy::<i32>(&folder, "out.npy").1, [-1, 3], "{input}");
    }
    folder.succeeds("run g.toml --in a=array.bin --out a=out.bin");
    assert_eq!(folder.read("out.bin").len(), file.len());
}

#[test]
fn flags_values_and_counts_are_converted_too() {
    let folder = Folder::with_graph(
        "version = 1\nbuffer = { a = {}, tags = {}, flags = {}, n = {}, chosen.bytes = 12 }\npass = [
            { op = 'sort', bind = { keys = 'a', values = 'tags', count = 'n' } },
            { op = 'compact', bind = { src = 'tags', flags = 'flags', dst = 'chosen' } },
        ]",
    );
    folder.write("in.npy", array("|u1", &[9u8, 8, 7]));
    folder.write("tags.npy", array("<i8", &[-1i64, -2, -3]));
    folder.write("flags.npy", array("|b1", &[1u8, 0, 1]));
    folder.write("n.npy", array("<f8", &[2.0]));
    let inputs = "--in tags=tags.npy --in flags=flags.npy --in n=n.npy";
    folder.succeeds(&format!("{RUN} {inputs} --out chosen=chosen.bin"));
    assert_eq!(folder.words("chosen.bin"), [-2, -3, 0].map(i32::cast_unsigned));
}

#[test]
fn types_are_followed_through_copies() {
    let folder = Folder::with_graph(
        "version = 1\nbuffer = { a = {}, b.bytes = 8 }\ntexture.t = { format = 'r32float', size = [2, 1] }
        pass = [
            { op = 'copy', bind = { src = 'a', dst = 'b' } },
            { op = 'copy', bind = { src = 'b', dst = 't' } },
        ]",
    );
    folder.write("in.npy", array("<i4", &[3, -1]));
    folder.succeeds("run g.toml --in a=in.npy --out t=t.npy");
    assert_eq!(read_npy::<f32>(&folder, "t.npy").1, [3.0, -1.0]);

    folder.write(
        "g.toml",
        "version = 1\nbuffer = { a = {}, b.bytes = 8 }\npass = [
            { op = 'sort', bind.keys = 'a', params.type = 'i32' },
            { op = 'copy', bind = { src = 'a', dst = 'b' } },
            { op = 'sort', bind.keys = 'b' },
        ]",
    );
    folder.fails(RUN, "it holds i32, and the pass at g.toml:6 takes it as u32");
}

#[test]
fn a_shader_in_any_language_gives_its_type() {
    let body = "a[0] = a[0] * 2.0 + 1.0;";
    let glsl = format!(
        "#version 450\nlayout(local_size_x = 1) in;\n\
         layout(binding = 0) buffer Data {{ float a[]; }};\nvoid main() {{ {body} }}"
    );
    let wesl = "import package::types::Number;".to_owned() + &wgsl("Number", body);
    for (name, source) in [("s.wgsl", wgsl("f32", body)), ("s.wesl", wesl), ("s.comp", glsl)] {
        let folder = with_shader("", name, &source);
        folder.write("types.wesl", "alias Number = f32;");
        folder.write("in.npy", array("<i4", &[1, -4]));
        folder.succeeds(RUN);
        assert_eq!(read_npy::<f32>(&folder, "out.npy").1, [3.0, -4.0], "{name}");
    }
}

#[test]
fn narrow_numbers_for_a_shaders_words_need_a_type() {
    let folder = |buffer| {
        let folder = with_shader(buffer, "s.wgsl", &wgsl("u32", "a[0] += 256;"));
        folder.write("in.npy", array("|u1", &[1u8, 2, 3, 4]));
        folder
    };
    folder("").fails(RUN, "it holds u8, and the pass at g.toml:4 takes it as u32\n  help:");
    let (packed, widened) = (folder("type = 'u8'"), folder("type = 'u32'"));
    packed.succeeds(RUN);
    assert_eq!(read_npy::<u8>(&packed, "out.npy").1, [1, 3, 3, 4]);
    widened.succeeds(RUN);
    assert_eq!(read_npy::<u32>(&widened, "out.npy").1, [257, 2, 3, 4]);
}

#[test]
fn structs_of_several_types_take_only_arrays_that_need_no_conversion() {
    let folder = with_shader("", "s.wgsl", &wgsl("Pair", "a[0].x *= 2;"));
    folder.write("in.npy", array("<f8", &[1.5, 0.0]));
    folder.fails(RUN, "it holds f64, and the pass at g.toml:4 takes it as structs of u32, f32");
    folder.write("in.npy", array("<f4", &[1.5f32, 0.0]));
    folder.succeeds(RUN);
    assert_eq!(read_npy::<f32>(&folder, "out.npy").1, [3.0, 0.0]);
}

#[test]
fn a_kernels_arguments_are_converted() {
    let folder =
        launch::folder_with(&["mlir/elementwise_1d_i32.spv", "glslang/push_constants.spv"]);
    // MLIR's integers have no sign, so they take either kind.
    folder.write("a.npy", array("<i8", &[-3i64; 24]));
    folder
        .succeeds("launch elementwise_1d_i32.spv --groups 3 --arg a.npy a.npy a.npy --out 2=o.npy");
    assert_eq!(read_npy::<i32>(&folder, "o.npy").1, [6; 24]);

    let launch = "launch push_constants.spv --groups 1 --arg a.npy --out 0=o.npy \
                  --param scale=2 --param count=4 --param bias=0.5,0.5,0.5,0.5";
    folder.write("a.npy", array("<i4", &[1, 2, 3, 4]));
    folder.succeeds(launch);
    assert_eq!(read_npy::<f32>(&folder, "o.npy").1, [2.5, 4.5, 6.5, 8.5]);
    folder.write("a.npy", array("<i4", &[i32::MAX; 4]));
    folder.fails(launch, "it holds i32, and the kernel takes it as f32");
}
