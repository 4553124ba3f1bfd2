//! Programs that MLIR's own tools lower and run.

use std::io::Write;
use std::path::PathBuf;
use std::process::{Command, Output};

/// A program with one kernel, whose arguments are memrefs.
struct Program {
    kernel: String,
    main: String,
}

impl Program {
    fn run(&self) -> Output {
        let Program { kernel, main } = self;
        let fills =
            [("Float", "f32"), ("Int", "i32"), ("Int8", "i8")].iter().flat_map(|(name, ty)| {
                (1..=3).map(move |rank| {
                    format!(
                        "func.func private @fillResource{rank}D{name}(memref<{}{ty}>, {ty})\n",
                        "?x".repeat(rank)
                    )
                })
            });
        let text = format!(
            "module attributes {{ gpu.container_module, spirv.target_env = #spirv.target_env<#spirv.vce<v1.3, [Shader],
                [SPV_KHR_storage_buffer_storage_class]>, #spirv.resource_limits<>> }} {{
              gpu.module @kernels {{ {kernel} }}
              func.func @main() {{\n %one = arith.constant 1 : index\n {main}\n return }}
              {} func.func private @printMemrefF32(memref<*xf32>)
              func.func private @printMemrefI32(memref<*xi32>)
            }}",
            String::from_iter(fills)
        );
        run(&text)
    }
}

fn run(program: &str) -> Output {
    let mut file = tempfile::NamedTempFile::new().unwrap();
    file.write_all(program.as_bytes()).unwrap();
    let lowered = Command::new("mlir-opt")
        .arg("-test-vulkan-runner-pipeline")
        .arg(file.path())
        .output()
        .unwrap();
    assert!(lowered.status.success(), "{}\n{program}", String::from_utf8_lossy(&lowered.stderr));
    std::fs::write(file.path(), lowered.stdout).unwrap();
    let ours = std::env::current_exe().unwrap().with_file_name("libheddle_mlir.so");
    let tools = std::env::split_paths(&std::env::var_os("PATH").unwrap())
        .find(|it| it.join("mlir-runner").exists());
    let utilities: PathBuf = tools.unwrap().join("../lib/libmlir_runner_utils.so.22.1");
    let libraries = format!("--shared-libs={},{}", ours.display(), utilities.display());
    Command::new("mlir-runner")
        .arg(file.path())
        .args([&libraries, "--entry-point-result=void"])
        .output()
        .unwrap()
}

/// The numbers of the last memref that was printed.
#[track_caller]
fn printed(output: &Output) -> Vec<f64> {
    let text = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success(), "{text}{}", String::from_utf8_lossy(&output.stderr));
    let data = text.rsplit_once("data =").unwrap().1;
    data.split(|it: char| "[], \n".contains(it))
        .filter(|it| !it.is_empty())
        .map(|it| it.parse().unwrap())
        .collect()
}

const ONE_THREAD: &str = "kernel attributes { spirv.entry_point_abi = #spirv.entry_point_abi<workgroup_size = [1, 1, 1]> }";

/// It sets `%name` to a new memref of this shape that is filled with a value.
fn filled(name: &str, shape: &[usize], (kind, ty): (&str, &str), value: &str) -> String {
    let (fixed, open) = (memref(shape, ty), format!("memref<{}{ty}>", "?x".repeat(shape.len())));
    format!(
        "%{name} = memref.alloc() : {fixed}\n %{name}_open = memref.cast %{name} : {fixed} to {open}
         %{name}_value = arith.constant {value} : {ty}
         call @fillResource{}D{kind}(%{name}_open, %{name}_value) : ({open}, {ty}) -> ()\n",
        shape.len()
    )
}

fn memref(shape: &[usize], ty: &str) -> String {
    format!("memref<{}{ty}>", String::from_iter(shape.iter().map(|it| format!("{it}x"))))
}

fn launch(grid: &[usize], arguments: &str) -> String {
    let sides = String::from_iter(
        (0..3)
            .map(|it| format!("%g{it} = arith.constant {} : index\n", grid.get(it).unwrap_or(&1))),
    );
    format!(
        "{sides} gpu.launch_func @kernels::@kernel blocks in (%g0, %g1, %g2) threads in (%one, %one, %one) args({arguments})\n"
    )
}

fn print(name: &str, shape: &[usize], ty: &str) -> String {
    format!(
        "%shown = memref.cast %{name} : {} to memref<*x{ty}>\n call @printMemref{}(%shown) : (memref<*x{ty}>) -> ()",
        memref(shape, ty),
        ty.to_uppercase()
    )
}

#[test]
#[ignore = "needs MLIR: run `./dev test --validate`"]
fn every_type_and_rank_is_filled_computed_and_read_back() {
    for (element, value, widen) in [
        (("Float", "f32"), "5.0", "arith.fptosi %v : f32 to i32"),
        (("Int", "i32"), "5", "arith.maxsi %v, %v : i32"),
        (("Int8", "i8"), "5", "arith.extui %v : i8 to i32"),
    ] {
        // Bytes of these shapes end within a word.
        for shape in [&[7][..], &[3, 5], &[2, 3, 5]] {
            let (src, dst) = (memref(shape, element.1), memref(shape, "i32"));
            let at = ["%x", "%y", "%z"][..shape.len()].join(", ");
            let kernel = format!(
                "gpu.func @kernel(%src : {src}, %dst : {dst}) {ONE_THREAD} {{
                   %x = gpu.block_id x\n %y = gpu.block_id y\n %z = gpu.block_id z
                   %v = memref.load %src[{at}] : {src}\n %old = memref.load %dst[{at}] : {dst}
                   %wide = {widen}\n %row = arith.index_cast %x : index to i32
                   %product = arith.muli %wide, %row : i32\n %sum = arith.addi %product, %old : i32
                   memref.store %sum, %dst[{at}] : {dst}\n gpu.return }}"
            );
            let main = filled("src", shape, element, value)
                + &filled("dst", shape, ("Int", "i32"), "-1")
                + &launch(shape, &format!("%src : {src}, %dst : {dst}"))
                + &print("dst", shape, "i32");
            let inner: usize = shape[1..].iter().product();
            let expected =
                Vec::from_iter((0..shape[0] * inner).map(|it| (it / inner * 5) as f64 - 1.0));
            assert_eq!(printed(&Program { kernel, main }.run()), expected, "{src}");
        }
    }
}

fn doubling(grid: usize) -> Program {
    let ty = "memref<4xf32>";
    let kernel = format!(
        "gpu.func @kernel(%a : {ty}, %sum : {ty}, %b : {ty}) {ONE_THREAD} {{
           %x = gpu.block_id x\n %0 = memref.load %a[%x] : {ty}\n %1 = memref.load %b[%x] : {ty}
           %2 = arith.addf %0, %1 : f32\n memref.store %2, %sum[%x] : {ty}\n gpu.return }}"
    );
    let launch = launch(&[grid], &format!("%a : {ty}, %a : {ty}, %a : {ty}"));
    let again = launch.lines().last().unwrap();
    let main = filled("a", &[4], ("Float", "f32"), "1.5")
        + &launch
        + again
        + "\n"
        + &print("a", &[4], "f32");
    Program { kernel, main }
}

#[test]
#[ignore = "needs MLIR: run `./dev test --validate`"]
fn one_memref_may_be_several_arguments_and_each_launch_prints_its_times() {
    let output = doubling(3).run();
    assert_eq!(printed(&output), [6.0, 6.0, 6.0, 1.5]);
    let text = String::from_utf8(output.stdout).unwrap();
    let starts = Vec::from_iter(text.lines().filter_map(|it| Some(it.split_once(" time: ")?.0)));
    assert_eq!(
        starts,
        ["Compute shader execution", "Command buffer submit", "Wait idle"].repeat(2)
    );
}

#[test]
#[ignore = "needs MLIR: run `./dev test --validate`"]
fn a_failure_ends_the_program_with_heddles_message() {
    let output = doubling(1 << 31).run();
    let message = String::from_utf8_lossy(&output.stderr);
    assert!(
        message.contains("error: kernel `kernel`: ")
            && message.contains("workgroups are more than"),
        "{message}"
    );
    assert_eq!((output.status.code(), output.stdout.len()), (Some(1), 0));
}

#[test]
#[ignore = "needs MLIR: run `./dev test --validate`"]
fn the_manuals_program_runs_as_written() {
    let manual = include_str!("../../../docs/mlir.md");
    let program = manual.split("```").find_map(|it| it.strip_prefix("mlir")).unwrap();
    assert_eq!(printed(&run(program)), [2.25; 4]);
}
