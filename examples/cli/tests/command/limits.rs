//! The limits on files. Those on Y4M are tested with `expr`.

use crate::files::{npy, texture};
use crate::*;

#[test]
fn files_that_are_too_long_are_refused_unread() {
    let folder = texture("r8unorm");
    for (mebibytes, name, command) in [
        (64, "long.toml", "run long.toml"),
        (64, "long.csv", "pack long.csv"),
        (64, "long.spv", "launch long.spv --groups 1"),
        (4096, "long.npy", "run g.toml --in t=long.npy"),
        (4096, "long.png", "expr x long.png -o out.png"),
        (4096, "long.jpg", "demo long.jpg"),
    ] {
        // Nothing is written, so it takes no room.
        fs::File::create(folder.path(name)).unwrap().set_len((mebibytes << 20) + 1).unwrap();
        folder.fails(command, &format!("{name}: it is over the limit of {mebibytes} MiB"));
    }
}

#[cfg(unix)]
#[test]
fn a_stream_without_end_is_refused() {
    texture("r8unorm").fails("pack /dev/zero", "over the limit of 64 MiB");
}

#[test]
fn sizes_in_headers_are_checked_before_any_memory_is_taken() {
    let folder = texture("r32float");
    folder.write("wide.hdr", "#?RADIANCE\nFORMAT=32-bit_rle_rgbe\n\n-Y 16384 +X 16385\n");
    folder.fails("run g.toml --in t=wide.hdr", "16385×16384, which is over the limit of 268435456");
    folder.write("wide.npy", npy("<f4", false, "(1000000, 1000000)", &[]));
    folder.fails("run g.toml --in t=wide.npy", "its shape needs 4000000000000 bytes");
    folder.write("wide.npy", npy("<f4", true, "(9999999999, 9999999999, 9)", &[]));
    folder.fails("run g.toml --in t=wide.npy", "it is cut short");
}

#[test]
fn deep_nesting_in_a_graph_file_is_refused() {
    let nested = format!("version = 1\npass = {}{}", "[".repeat(100_000), "]".repeat(100_000));
    Folder::with_graph(&nested).fails("run g.toml", "g.toml:2: cannot recurse further");
}

#[test]
fn sizes_may_rest_on_a_long_chain_of_later_ones() {
    let link = |n| format!("t{n} = {{ format = 'r8unorm', size.of = 't{}' }}\n", n + 1);
    let chain: String = (0..5000).map(link).collect();
    let last = "t5000 = { format = 'r8unorm', size = [3, 2] }";
    let folder = Folder::with_graph(&format!("version = 1\n[texture]\n{chain}{last}"));
    folder.succeeds("run g.toml --out t0=out.npy");
    assert_eq!(files::read_npy(&folder, "out.npy"), (vec![2, 3], vec![0u8; 6]));
}

#[test]
fn a_header_that_no_plain_array_has_is_refused() {
    let folder = Folder::with_graph("version = 1\nbuffer.a = {}");
    let with_header = |shape: &str| {
        let header = format!("{{'descr': '<f4', 'fortran_order': False, 'shape': {shape}}}\n");
        let len = (header.len() as u32).to_le_bytes();
        folder
            .write("a.npy", [&b"\x93NUMPY\x02\x00"[..], &len, header.as_bytes(), b"four"].concat());
    };
    for (open, close, depth) in
        [("[", "]", 26), ("(0, ", ")", 26), ("{", "}", 26), ("[", "]", 30_000)]
    {
        with_header(&format!("(1,), 'x': {}1{}", open.repeat(depth), close.repeat(depth)));
        let Outcome { status, stderr, .. } = folder.heddle("run g.toml --in a=a.npy");
        assert!(status == Some(1) && stderr.contains("too deeply nested"), "{open}: {stderr}");
    }
    with_header(&format!("({})", "1, ".repeat(64)));
    folder.succeeds("run g.toml --in a=a.npy --out a=a.bin");
    assert_eq!(folder.read("a.bin"), b"four");

    folder.write("a.npy", b"\x93NUMPY\x02\x00\xff\xff\xff\xff");
    folder.fails("run g.toml --in a=a.npy", "its header has 4294967295 bytes");
}

/// None of these files has the pixels that its header claims, so reading them would give another error.
#[test]
fn a_picture_that_is_too_large_for_the_device_is_refused_by_its_header() {
    let folder = texture("r8unorm");
    folder.write("wide.hdr", "#?RADIANCE\nFORMAT=32-bit_rle_rgbe\n\n-Y 2000 +X 100000\n");
    image::GrayImage::new(100_000, 1).save(folder.path("wide.png")).unwrap();
    folder.write("wide.png", &folder.read("wide.png")[..45]);
    folder.write("wide.y4m", "YUV4MPEG2 W65535 H1 Cmono\n");
    for command in [
        "run g.toml --in t=wide.hdr",
        "demo wide.hdr",
        "run g.toml --in t=wide.png",
        "run g.toml --in t=wide.y4m",
    ] {
        folder.fails(command, "the device's limit on a texture is");
    }
    folder.write("g.toml", "version = 1\ntexture.t = { format = 'r8unorm', size = [2, 2] }");
    folder.fails("run g.toml --in t=wide.png", "`t` is [2, 2, 1], and wide.png is [100000, 1, 1]");
}

#[cfg(target_os = "linux")]
#[test]
fn a_file_that_is_too_large_for_the_device_is_refused_with_less_memory_than_it_has_bytes() {
    let folder = launch::folder_with(&["glslang/constants.spv"]);
    let graph =
        "version = 1\nbuffer = { a = {}, b.bytes = 4 }\npass = [{ op = 'sort', bind.keys = 'a' }]";
    folder.write("g.toml", graph);
    // The second has 4 GiB once its numbers are widened.
    for (name, header, len) in [
        ("a.bin", Vec::new(), 4 << 30),
        ("a.npy", npy("<u2", false, "(32768, 32768)", &[]), 3 << 30),
    ] {
        folder.write(name, header);
        fs::File::options().write(true).open(folder.path(name)).unwrap().set_len(len).unwrap();
    }
    for (command, mention) in [
        ("run g.toml --in a=a.bin", "it needs 4294967296 bytes, and the"),
        ("run g.toml --in a=a.npy", "it needs 4294967296 bytes, and the"),
        ("launch constants.spv --groups 1 --arg a.bin", "it needs 4294967296 bytes, and the"),
        ("run g.toml --in a=g.toml --in b=a.bin", "`b` has 4 bytes, and a.bin gives 4294967296"),
    ] {
        let Outcome { status, stderr, .. } = folder.in_shell("ulimit -d 2000000", command);
        assert!(status == Some(1) && stderr.contains(mention), "{command}: {stderr}");
    }
}

#[test]
fn ten_thousand_passes_carry_an_array_and_its_type() {
    let link = |n| {
        format!(
            "[buffer.b{next}]\nbytes = 4\n[[pass]]\nop = 'copy'\nbind = {{ src = 'b{n}', dst = 'b{next}' }}\n",
            next = n + 1
        )
    };
    let chain: String = (0..10_000).map(link).collect();
    let folder = Folder::with_graph(&format!("version = 1\n[buffer.b0]\ntype = 'f32'\n{chain}"));
    folder.write("in.npy", npy("<i8", false, "(1,)", &7i64.to_le_bytes()));
    folder.succeeds("run g.toml --in b0=in.npy --out b10000=out.npy");
    assert_eq!(files::read_npy(&folder, "out.npy"), (vec![1], vec![7f32]));
}

#[cfg(target_os = "linux")]
#[test]
fn running_out_of_memory_is_an_error() {
    let folder = Folder::with_graph("");
    folder.write("large.hdr", "#?RADIANCE\nFORMAT=32-bit_rle_rgbe\n\n-Y 16384 +X 16384\n");
    let Outcome { status, stderr, .. } =
        folder.in_shell("ulimit -d 200000", "expr x large.hdr --print-shader");
    assert!(status == Some(1) && stderr.starts_with("error: out of memory"), "{stderr}");
}
