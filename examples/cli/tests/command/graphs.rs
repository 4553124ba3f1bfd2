use crate::*;

const STEP: &str = "struct Params { gain: u32 }
@group(0) @binding(0) var<storage, read> src: array<u32>;
@group(0) @binding(1) var<storage, read_write> dst: array<u32>;
@group(0) @binding(2) var<uniform> params: Params;
@compute @workgroup_size(64) fn main(@builtin(global_invocation_id) id: vec3u) {
    if id.x < arrayLength(&dst) { dst[id.x] += src[id.x] * params.gain; }
}";

const GRAPH: &str = r#"version = 1
[shader.step]
path = "step.wgsl"
[buffer.input]
[buffer.scratch]
bytes = 4096
zeroed = true
[buffer.result]
bytes = 1024
[[pass]]
name = "first"
shader = "step"
entry = "main"
bind = { src = "input", dst = { buffer = "scratch", offset = 256, bytes = 1024 } }
params = { gain = 3 }
threads = [256]
[[pass]]
op = "copy"
bind = { src = { buffer = "scratch", offset = 256, bytes = 1024 }, dst = "result" }
"#;

const RUN: &str = "run g.toml --in input=in.bin --out result=out.bin";

fn folder(graph: &str) -> Folder {
    let folder = Folder::with_graph(graph);
    folder.write("step.wgsl", STEP);
    folder.write("in.bin", bytemuck::cast_slice(&Vec::from_iter(0..256u32)));
    folder
}

fn multiples(of: u32) -> Vec<u32> {
    (0..256).map(|index| index * of).collect()
}

#[test]
fn a_graph_runs_and_reports_its_figures() {
    let folder = folder(GRAPH);
    for executor in EXECUTORS {
        assert_eq!(
            folder.succeeds(&format!("{RUN} --frames 5 --stats s.json --executor {executor}")),
            ""
        );
        assert_eq!(folder.words("out.bin"), multiples(3));
        let mut stats: serde_json::Value = serde_json::from_slice(&folder.read("s.json")).unwrap();
        stats.as_object_mut().unwrap().remove("adapter").unwrap();
        let expected = serde_json::json!({
            "executor": executor, "passes": 2, "culled": 0, "fused": 0, "waves": 3, "barriers": 2, "frames": 5, "plans": 1,
            "transient_bytes": 4096, "unaliased_bytes": 4096, "lower_bound_bytes": 4096,
        });
        assert_eq!(stats, expected);
    }
}

#[test]
fn the_manuals_first_graph_runs_as_written() {
    let manual = include_str!("../../../../docs/command.md");
    let first = |language| manual.split("```").find_map(|it| it.strip_prefix(language)).unwrap();
    let folder = Folder::with_graph("");
    folder.write("soft.toml", first("toml"));
    folder.write("darken.wgsl", first("wgsl"));
    let plain = |colour| image::RgbaImage::from_pixel(11, 5, image::Rgba(colour));
    plain([250, 100, 0, 255]).save(folder.path("cat.png")).unwrap();
    folder.succeeds(first("sh\nheddle"));
    assert_eq!(image::open(folder.path("soft.png")).unwrap(), plain([150, 60, 0, 255]).into());
    assert!(folder.heddle("run soft.toml --in photo=cat.png").stderr.contains("nothing is saved"));
}

#[test]
fn persistent_buffers_add_up_over_frames_and_zeroed_ones_do_not() {
    for (from, to, gain) in [
        ("zeroed = true", "persistent = true", 12),
        ("zeroed = true", "zeroed = true\npersistent = true", 3),
    ] {
        let folder = folder(&GRAPH.replace(from, to));
        folder.succeeds(&format!("{RUN} --frames 4"));
        assert_eq!(folder.words("out.bin"), multiples(gain), "{to}");
    }
    let folder =
        folder(&GRAPH.replace("zeroed", "persistent").replace("name =", "once = true\nname ="));
    folder.succeeds(&format!("{RUN} --frames 4"));
    assert_eq!(folder.words("out.bin"), multiples(3));
}

#[test]
fn files_from_windows_editors_and_indirect_counts_work() {
    let graph = GRAPH.replace("threads = [256]", "indirect = \"counts\"") + "[buffer.counts]\n";
    let folder = folder(&format!("\u{feff}{}", graph.replace('\n', "\r\n")));
    folder.write("step.wgsl", format!("\u{feff}{}", STEP.replace('\n', "\r\n")));
    folder.write("counts.bin", bytemuck::cast_slice(&[4u32, 1, 1]));
    folder.succeeds(&format!("{RUN} --in counts=counts.bin"));
    assert_eq!(folder.words("out.bin"), multiples(3));

    folder.write("counts.bin", bytemuck::cast_slice(&[1u32 << 30, 1, 1]));
    folder.fails(
        &format!("{RUN} --in counts=counts.bin"),
        "g.toml:10: pass \"first\": it didn't run",
    );
    assert_eq!(folder.words("out.bin"), multiples(3));
}

#[test]
fn plan_prints_waves_barriers_and_memory_and_writes_nothing() {
    let folder = folder(GRAPH);
    let printed = folder.succeeds(&RUN.replace("run", "plan"));
    for mention in [
        "wave 1 (raw)\n  \"first\": dispatch 4×1×1",
        "barrier: copy target ->",
        "\"scratch\": bytes 0..4096",
    ] {
        assert!(printed.contains(mention), "{printed}");
    }
    assert!(!folder.path("out.bin").exists());
    assert!(folder.succeeds("plan g.toml --in input=in.bin").contains("2 passes (2 culled)"));
}

#[test]
fn mistakes_give_the_line_and_the_nearest_match() {
    for (from, to, mention) in [
        ("zeroed", "zerod", "g.toml:7: unknown key `zerod`; did you mean `zeroed`?"),
        (
            "[buffer.result]",
            "[bufer.result]",
            "g.toml:8: unknown key `bufer`; did you mean `buffer`?",
        ),
        (
            "shader = \"step\"",
            "shader = \"stpe\"",
            "g.toml:12: unknown shader `stpe`; did you mean `step`?",
        ),
        (
            "src = \"input\"",
            "src = \"inptu\"",
            "g.toml:14: unknown resource `inptu`; did you mean `input`?",
        ),
        ("src = \"input\"", "scr = \"input\"", "g.toml:14: pass \"first\", binding `scr`"),
        (
            "gain = 3",
            "gian = 3",
            "g.toml:15: pass \"first\", binding `params`: the uniform `params` has no field `gian`",
        ),
        ("gain = 3", "gain = 0.5", "can't hold the float 0.5"),
        ("\"copy\"", "\"cpy\"", "g.toml:18: unknown op `cpy`; did you mean `copy`?"),
        ("\"copy\"", "\"CLEAR\"", "did you mean `clear`?"),
        ("\"copy\"", "\"sharpen\"", "unknown op `sharpen`\n  help: the choices are copy, "),
        ("src = \"input\"", "src = \"photo\"", "`photo`; the choices are input, result, scratch"),
        ("bytes = 4096", "bytes = -1", "g.toml:6: -1 is out of range for `bytes`"),
        ("bytes = 4096", "bytes = 17179869184", "\"scratch\" needs 17179869184 bytes"),
        ("[256]", "[256", "g.toml:1"),
        ("threads = [256]", "", "g.toml:10: a shader's pass needs one of `threads`"),
        ("version = 1", "version = 2\nnovelty = 1", "g.toml:1: version 2 needs a newer heddle"),
        (GRAPH, "version = 1\n[pass]", "g.toml:2: passes are a list"),
        ("version = 1", "", "starts with `version = 1`"),
        ("step.wgsl", "gone.wgsl", "g.toml:3: can't read gone.wgsl"),
        (
            "[buffer.input]",
            "[buffer.input]\nbytes = 8",
            "`input` has 8 bytes, and in.bin gives 1024",
        ),
        (
            "[[pass]]\nop",
            "[texture.t]\nformat = \"rgba8unrom\"\n[[pass]]\nop",
            "did you mean `rgba8unorm`?",
        ),
        (
            "[[pass]]\nop",
            "[texture.t]\nformat = \"r8unorm\"\nsize = { of = \"t\" }\n[[pass]]\nop",
            "circle",
        ),
    ] {
        folder(&GRAPH.replace(from, to)).fails(RUN, mention);
    }
}

#[test]
fn a_failed_command_leaves_existing_outputs_alone() {
    let folder = folder(GRAPH);
    folder.write("out.bin", "precious");
    folder.fails(&format!("{RUN} --stats missing/s.json"), "can't write missing/s.json");
    folder.fails(&format!("{RUN} --out scratch=s.png"), "saves as .bin or .npy");
    folder.fails(&format!("{RUN} --out reslt=x.bin"), "did you mean `result`?");
    folder.fails(&format!("{RUN} --budget 100"), "\"scratch\": 4096 bytes");
    folder.write("step.wgsl", "fn main( {");
    folder.fails(RUN, "step.wgsl:1:10");
    assert_eq!(folder.read("out.bin"), b"precious");
    assert_eq!(std::fs::read_dir(folder.path("")).unwrap().count(), 4);
}

#[test]
fn a_relative_size_may_be_rounded_up() {
    let folder = Folder::with_graph(
        "version = 1\n[texture]\na = { format = 'r8unorm', size = [100, 30] }\n\
         b = { format = 'r8unorm', size = { of = 'a', scale = 0.07, round_up = true } }",
    );
    folder.succeeds("run g.toml --out b=b.npy");
    assert_eq!(files::read_npy::<u8>(&folder, "b.npy").0, [3, 7]);
}

#[test]
fn an_optional_pass_that_is_at_fault_is_left_out() {
    let emitter =
        "[[pass]]\nshader = 'step'\nbind = { src = 'input', dst = 'scratch' }\nthreads = 1\n";
    let graph = |key| GRAPH.replace("[[pass]]\nop", &format!("{emitter}{key}\n[[pass]]\nop"));
    folder(&graph("optional = false")).fails(RUN, "has no value for `gain`");

    let folder = folder(&graph("optional = true"));
    let Outcome { status, stderr, .. } = folder.heddle(&format!("{RUN} --frames 3"));
    assert_eq!((status, stderr.matches("warning: g.toml:").count()), (Some(0), 1), "{stderr}");
    assert_eq!(folder.words("out.bin"), multiples(3));
}

#[test]
fn a_double_gets_all_of_its_digits() {
    let folder = Folder::with_graph(
        "version = 1\nbuffer.out.bytes = 16\nshader.s.source = '''
        struct Params { x: f64, y: f64 }
        @group(0) @binding(0) var<uniform> params: Params;
        @group(0) @binding(1) var<storage, read_write> out: Params;
        @compute @workgroup_size(1) fn main() { out = params; }'''
        pass = [{ shader = 's', bind.out = 'out', params = { x = 0.1, y = 5_000_000_001 }, groups = 1 }]",
    );
    folder.succeeds("run g.toml --out out=out.npy");
    assert_eq!(files::read_npy::<f64>(&folder, "out.npy").1, [0.1, 5_000_000_001.0]);
}

#[test]
fn bad_usage_exits_with_two() {
    for arguments in
        ["", "run", "run g.toml --in input", "run g.toml --frames 0", "demo --executor metal"]
    {
        assert_eq!(folder(GRAPH).heddle(arguments).status, Some(2), "{arguments}");
    }
}

const LOOP: &str = r#"version = 1
[shader.halve]
path = "halve.wgsl"
[buffer.number]
[buffer.half]
bytes = 4
persistent = true
[buffer.tally]
bytes = 8
[[pass]]
if = "number"
[[pass.pass]]
while = "number"
bound = 5
tally = "tally"
[[pass.pass.pass]]
shader = "halve"
bind = { src = "number", dst = "half" }
groups = [1]
[[pass.pass.pass]]
op = "swap"
bind = { first = "number", second = "half" }
"#;

#[test]
fn groups_run_while_the_gpu_says_so_and_mistakes_in_them_have_lines() {
    let run = "run g.toml --in number=in.bin --out number=out.bin --out tally=tally.bin";
    let folder = Folder::with_graph(LOOP);
    folder.write(
        "halve.wgsl",
        "@group(0) @binding(0) var<storage, read> src: u32;
        @group(0) @binding(1) var<storage, read_write> dst: u32;
        @compute @workgroup_size(1) fn main() { dst = src / 2; }",
    );
    for (number, expected) in [(0u32, [0, 0, 0]), (3, [0, 2, 0]), (100, [3, 5, 1])] {
        folder.write("in.bin", number.to_le_bytes());
        folder.succeeds(run);
        assert_eq!([folder.words("out.bin"), folder.words("tally.bin")].concat(), expected);
    }
    for (old, new, mention) in [
        ("bound = 5\n", "", "`bound`"),
        ("if = \"number\"", "if = \"number\"\nbound = 1", "`bound` goes with `while`"),
        ("groups = [1]", "groups = [1]\nif = \"number\"", "go on a group"),
        ("bytes = 8", "bytes = 4", "g.toml:12"),
        ("src = \"number\"", "sorce = \"number\"", "g.toml:18"),
    ] {
        folder.write("g.toml", LOOP.replace(old, new));
        folder.fails(run, mention);
    }
}
