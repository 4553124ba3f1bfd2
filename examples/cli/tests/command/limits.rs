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
