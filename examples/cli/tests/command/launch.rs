use crate::files::{npy, read_npy};
use crate::*;
use bytemuck::cast_slice;

/// A folder with these of the assets' kernels and arrays.
pub fn folder_with(names: &[&str]) -> Folder {
    let folder = Folder::with_graph("");
    for name in names {
        let path = format!("{}/../../assets/kernels/{name}", env!("CARGO_MANIFEST_DIR"));
        folder.write(name.split_once('/').unwrap().1, fs::read(path).unwrap());
    }
    folder
}

#[test]
fn a_saved_array_keeps_its_type_and_shape() {
    for executor in EXECUTORS {
        let folder = folder_with(&["mlir/elementwise_2d_i8.spv"]);
        let a: Vec<i8> = (0..72).map(|i| i % 11 - 5).collect();
        folder.write("a.npy", npy("|i1", false, "(6, 12)", cast_slice(&a)));
        folder.write("b.bin", [3; 72]);
        let printed = folder.succeeds(&format!(
            "launch elementwise_2d_i8.spv --groups 3,3,1 --arg a.npy --arg b.bin a.npy \
             --out 2=out.npy --out 2=out.bin --executor {executor}"
        ));
        let expected: Vec<_> = a.iter().map(|it| it * 4).collect();
        assert_eq!(folder.read("out.bin"), cast_slice::<_, u8>(&expected));
        assert_eq!(read_npy::<i8>(&folder, "out.npy"), (vec![6, 12], expected));

        let timings = printed.lines().map(|line| {
            let (name, time) = line.strip_suffix(" µs").unwrap().split_once(": ").unwrap();
            assert!(time.parse::<f64>().unwrap() >= 0.0);
            name
        });
        assert_eq!(timings.collect::<Vec<_>>(), ["shader", "submit", "wait"]);
    }
}

#[test]
fn halides_kernels_match_its_cpu_target() {
    for (name, options) in [
        ("scale_bias", "--groups 4,1,1 --arg scalars.bin"),
        ("scale_bias", "--groups 4 --param 0=2.5 --param 1=-7"),
        ("workgroup_dynamic", "--groups 8 --param 0=9 --workgroup-size 9,1,1"),
        ("shared_dynamic", "--groups 4 --shared k1_squares.0=21 --arg reach.bin"),
    ] {
        let files = ["halide", "source.npy", "result.npy"].map(|it| format!("halide/{name}.{it}"));
        let folder = folder_with(&files.each_ref().map(String::as_str));
        folder.write("scalars.bin", cast_slice::<_, u8>(&[2.5f32, -7.0]));
        folder.write("reach.bin", cast_slice::<_, u8>(&[5, 5, 5, 5, 0]));
        folder.write("zeros.bin", [0; 256]);
        let index = usize::from(options.contains("--arg"));
        folder.succeeds(&format!(
            "launch {name}.halide {options} --arg zeros.bin {name}.source.npy --out {index}=out.bin"
        ));
        let expected = folder.read(&format!("{name}.result.npy"));
        assert_eq!(folder.read("out.bin"), expected[expected.len() - 256..], "{name}");
    }
}

#[test]
fn constants_and_push_constants() {
    let folder = folder_with(&["glslang/constants.spv", "glslang/push_constants.spv"]);
    folder.write("v.bin", cast_slice::<_, u8>(&[1f32; 4]));
    folder.succeeds(
        "launch constants.spv --groups 1 --arg v.bin --out 0=c.bin \
         --constant FLAG=true --constant OFFSET=-8 --constant 10=0.5",
    );
    assert_eq!(folder.words("c.bin"), [1, -8i32 as u32, 7, 0.5f32.to_bits()]);
    folder.succeeds(
        "launch push_constants.spv --groups 1 --arg v.bin --out 0=v.bin \
         --param scale=2 --param count=3 --param bias=1,-2,0.5,4",
    );
    assert_eq!(folder.words("v.bin"), [3f32, 0.0, 2.5, 1.0].map(f32::to_bits));
}

#[test]
fn a_failure_says_why_and_leaves_outputs_alone() {
    let folder = folder_with(&["mlir/workgroup_reverse.spv", "halide/blur.halide"]);
    folder.write("k.spv", folder.read("workgroup_reverse.spv"));
    folder.write("cut.spv", &folder.read("k.spv")[..600]);
    folder.write("cut.halide", &folder.read("blur.halide")[..600]);
    folder.write("a.bin", [0; 256]);
    folder.write("short.bin", [0; 8]);
    folder.write("out.bin", "kept");
    for (arguments, mention) in [
        ("k.spv --arg a.bin", "takes 2 arguments, and was given 1"),
        ("k.spv --arg a.bin a.bin a.bin", "takes 2 arguments, and was given 3"),
        ("k.spv --arg a.bin short.bin", "argument 1 has 8 bytes"),
        ("k.spv --arg a.bin gone.bin", "can't read gone.bin"),
        ("k.spv --arg a.bin a.bin --out 2=b.bin", "no argument 2"),
        ("k.spv --arg a.bin a.bin --out 1=no/such.bin", "can't write"),
        ("cut.spv --arg a.bin a.bin", "cut short"),
        ("cut.halide --arg a.bin a.bin", "truncated"),
        ("blur.halide --arg a.bin a.bin", "several entry points"),
        ("blur.halide --entry rows --arg a.bin a.bin", "_kernel_rows_s0_y_by_block_id_y"),
    ] {
        folder.fails(&format!("launch --groups 4,1,1 --out 0=out.bin {arguments}"), mention);
        assert_eq!(folder.read("out.bin"), b"kept");
    }
    for usage in ["", "--groups 1,2,3,4", "--groups 1 --out x=a.bin", "--groups 1 --param a=b"] {
        assert_eq!(folder.heddle(&format!("launch k.spv {usage}")).status, Some(2), "{usage}");
    }
}
