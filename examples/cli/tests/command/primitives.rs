use crate::*;

const GRAPH: &str = r#"version = 1
[buffer]
numbers = {}
tags = {}
flags = {}
least = { bytes = 4 }
sums = { bytes = 20 }
bins = { bytes = 12 }
chosen = { bytes = 20 }
kept = { bytes = 4 }
groups = { bytes = 12 }
[[pass]]
op = "reduce"
bind = { src = "numbers", dst = "least" }
params = { type = "i32", with = "min" }
[[pass]]
op = "scan"
bind = { src = "numbers", dst = "sums" }
params = { type = "i32", inclusive = true }
[[pass]]
op = "histogram"
bind = { src = "numbers", dst = "bins" }
params = { type = "i32", start = -4, width = 4 }
[[pass]]
op = "compact"
bind = { src = "numbers", flags = "flags", dst = "chosen", kept = "kept", arguments = "groups" }
params = { threads_per_group = 2 }
[[pass]]
op = "sort"
bind = { keys = "numbers", values = "tags" }
params = { type = "i32" }
"#;

const RUN: &str = "run g.toml --in numbers=n.bin --in tags=t.bin --in flags=f.bin";

fn folder(graph: &str) -> Folder {
    let folder = Folder::with_graph(graph);
    folder.write("n.bin", bytemuck::cast_slice(&[5, -3, 5, 0, -7]));
    folder.write("t.bin", bytemuck::cast_slice(&[0, 1, 2, 3, 4]));
    folder.write("f.bin", bytemuck::cast_slice(&[0, 1, 9, 0, 1]));
    folder
}

#[test]
fn each_primitive_has_an_op() {
    let expected: [(&str, &[i32]); _] = [
        ("least", &[-7]),
        ("sums", &[5, 2, 7, 7, 0]),
        ("bins", &[1, 1, 2]),
        ("chosen", &[-3, 5, -7, 0, 0]),
        ("kept", &[3]),
        ("groups", &[2, 1, 1]),
        ("numbers", &[-7, -3, 0, 5, 5]),
        ("tags", &[4, 1, 3, 0, 2]),
    ];
    let outputs = expected.map(|(name, _)| format!("--out {name}={name}.bin")).join(" ");
    for executor in EXECUTORS {
        let folder = folder(GRAPH);
        folder.succeeds(&format!("{RUN} {outputs} --executor {executor}"));
        for (name, words) in expected {
            assert_eq!(
                folder.words(&format!("{name}.bin")),
                bytemuck::cast_slice::<_, u32>(words),
                "{name}"
            );
        }
    }
}

#[test]
fn a_scan_is_exclusive_by_default_and_gives_its_type_to_npy_files() {
    let folder = Folder::with_graph(
        r#"version = 1
        buffer = { numbers = {}, count = {}, sums = { bytes = 16 } }
        [[pass]]
        op = "scan"
        bind = { src = "numbers", dst = "sums", count = "count" }
        params = { type = "f32" }"#,
    );
    folder.write("n.bin", bytemuck::cast_slice(&[0.5f32, 2.0, 4.0, 8.0]));
    folder.write("c.bin", 3u32.to_le_bytes());
    folder.succeeds("run g.toml --in numbers=n.bin --in count=c.bin --out sums=s.npy");
    let bytes = folder.read("s.npy");
    let sums: Vec<f32> = npyz::NpyFile::new(&bytes[..]).unwrap().into_vec().unwrap();
    assert_eq!(sums, [0.0, 0.5, 2.5, 0.0]);
}

#[test]
fn ops_take_segments_and_a_sort_takes_64_bits() {
    let folder = Folder::with_graph(
        r#"version = 1
        buffer = { numbers = {}, keys = {}, starts = {}, totals.bytes = 8, sums.bytes = 16 }
        pass = [
            { op = "reduce", bind = { src = "numbers", dst = "totals", segments = "starts" } },
            { op = "scan", bind = { src = "numbers", dst = "sums", segments = "starts" } },
            { op = "sort", bind = { keys = "keys", segments = "starts" }, params.type = "i64" },
        ]"#,
    );
    folder.write("n.bin", bytemuck::cast_slice(&[1u32, 2, 4, 8]));
    folder.write("k.bin", bytemuck::cast_slice(&[1i64 << 40, -1, 5, -9]));
    folder.write("s.bin", bytemuck::cast_slice(&[0u32, 3]));
    folder.succeeds(
        "run g.toml --in numbers=n.bin --in keys=k.bin --in starts=s.bin \
         --out totals=totals.bin --out sums=sums.bin --out keys=keys.npy",
    );
    assert_eq!(folder.words("totals.bin"), [7, 8]);
    assert_eq!(folder.words("sums.bin"), [0, 1, 3, 0]);
    let bytes = folder.read("keys.npy");
    let keys: Vec<i64> = npyz::NpyFile::new(&bytes[..]).unwrap().into_vec().unwrap();
    assert_eq!(keys, [-1, 5, 1 << 40, -9]);
}

#[test]
fn a_compaction_takes_rows_and_drops_none_unasked() {
    let graph = |bytes, params| {
        format!(
            "version = 1\nbuffer = {{ rows = {{}}, flags = {{}}, chosen.bytes = {bytes} }}\n[[pass]]\nop = 'compact'\n\
             bind = {{ src = 'rows', flags = 'flags', dst = 'chosen' }}\nparams = {{ {params} }}"
        )
    };
    let run = "run g.toml --in rows=rows.npy --in flags=f.bin --out chosen=chosen.bin";
    let rows =
        |shape| files::npy("<u4", false, shape, bytemuck::cast_slice(&Vec::from_iter(0..10)));
    let folder = folder(&graph(24, ""));
    folder.write("rows.npy", rows("(10,)"));
    folder.fails(run, "g.toml:5: there are 5 flags, and `src` is an array of shape [10]");
    folder.write("rows.npy", rows("(5, 2)"));
    folder.succeeds(run);
    assert_eq!(folder.words("chosen.bin"), [2, 3, 4, 5, 8, 9]);

    folder.write("g.toml", graph(16, ""));
    folder.fails(run, "`dst` has room for only 2");
    folder.write("g.toml", graph(16, "truncate = true"));
    folder.succeeds(run);
    assert_eq!(folder.words("chosen.bin"), [2, 3, 4, 5]);
}

#[test]
fn mistakes_in_ops_are_explained() {
    for (right, wrong, mention) in [
        ("\"reduce\"", "\"reduse\"", "g.toml:13: unknown op `reduse`; did you mean `reduce`?"),
        ("\"min\"", "\"mim\"", "did you mean `min`?"),
        ("\"i32\"", "\"i64\"", "type `i64`\n  help: the choices are u32, i32, f32"),
        ("inclusive", "inclusiv", "did you mean `inclusive`?"),
        ("keys = \"numbers\", ", "", "needs `keys`"),
        (
            "sums = { bytes = 20",
            "sums = { bytes = 16",
            "`dst` has 16 bytes, and needs as many as `src`",
        ),
        ("values = \"tags\"", "values = { buffer = \"tags\", bytes = 8 }", "`values` has 8 bytes"),
        ("threads_per_group = 2", "", "needs `threads_per_group`"),
        ("width = 4", "width = 0", "the width must be a `u32` above 0"),
    ] {
        folder(&GRAPH.replace(right, wrong)).fails(RUN, mention);
    }
}
