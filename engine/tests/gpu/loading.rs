//! Shaders from files.

use crate::support::*;
use heddle::*;
use std::{fs, path::PathBuf};

pub struct Folder(tempfile::TempDir);

impl Folder {
    pub fn new() -> Self {
        Folder(tempfile::Builder::new().prefix("shädér files ").tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, contents).unwrap();
        path
    }
}

/// A shader that writes an expression to `output`.
pub fn writing(expression: &str) -> String {
    format!(
        "@group(0) @binding(0) var<storage, read_write> output: u32;
         @compute @workgroup_size(1) fn main() {{ output = {expression}; }}"
    )
}

pub fn output_of(engine: &mut Engine, shader: Entity) -> Result<u32> {
    let output = engine.spawn(Buffer::of::<u32>(1));
    let graph = engine.spawn((Graph, passes![Dispatch::new(shader).bind("output", output)]));
    engine.run(graph).map(|_| engine.words(output)[0])
}

fn run(shader: Shader) -> Result<u32> {
    let engine = &mut engine(Options::default());
    let shader = engine.spawn(shader);
    output_of(engine, shader)
}

#[cfg(not(target_family = "wasm"))]
#[test]
fn every_form_of_import_finds_its_file_under_any_flags() {
    let folder = Folder::new();
    let imports = "\u{feff}import package::lib::{one::a, two::{b as bee}};\r
        import package::lib::three; // package::commented::out\r
        @if(FAST) import package::fast::e;\r
        @if(!FAST) import super::slow::e;\r
        @if(NEVER) import package::absent::f;\r
        const SEED = 100000u;\r\n";
    let sum = writing("a + bee + three::c + package::inline::d + e + package::top");
    let main = folder.write("main.wesl", imports.to_owned() + &sum);
    folder.write("lib/one.wesl", "\u{feff}const a = super::deep::er::z;\r\n");
    folder.write("lib/deep/er.wgsl", "const z = 1u;");
    folder.write("lib/two.wgsl", "const b = 20u;");
    folder.write("lib/three.wesl", "const c = 300u;");
    folder.write("lib/three.wgsl", "const c = 0u;");
    folder.write("inline.wesl", "const d = 4000u;");
    folder.write("fast.wesl", "const e = 50000u;");
    folder.write("slow.wesl", "const e = 60000u;");
    folder.write("package.wesl", "const top = package::main::SEED;");
    folder.write("commented.wesl", [0xff]);
    let shader = Shader::load(main).unwrap();
    assert_eq!(run(shader.clone().define("FAST", true)), Ok(154_321));
    assert_eq!(run(shader), Ok(164_321));
}

#[cfg(not(target_family = "wasm"))]
#[test]
fn a_cycle_through_the_root_shares_its_bindings() {
    let folder = Folder::new();
    let main = folder.write("main.wgsl", writing("2u; package::other::triple()"));
    folder.write("other.wesl", "import super::main::output; fn triple() { output *= 3u; }");
    assert_eq!(run(Shader::load(main).unwrap()), Ok(6));
}

#[cfg(not(target_family = "wasm"))]
#[test]
fn errors_name_the_real_file() {
    let folder = Folder::new();
    let main = folder.write("main.wesl", writing("package::lib::value::fetch()"));
    let failure = |path| Shader::load(path).and_then(run).unwrap_err().to_string();
    assert!(failure(main.clone()).contains("lib::value"));
    let cases: [(&[u8], _); 2] = [
        (b"\r\nfn fetch() -> u32 { return nothing; }", ":2:"),
        (b"\n\n// caf\xe9", ":3 is not UTF-8"),
    ];
    for (text, place) in cases {
        let (import, message) = (folder.write("lib/value.wesl", text), failure(main.clone()));
        assert!(message.contains(&format!("{}{place}", import.display())), "{message}");
    }
    let cases = [
        (folder.path("absent.wgsl"), "absent.wgsl: there is no such file"),
        (folder.write("empty.wgsl", ""), "it is empty"),
        (folder.write("a.wgsl/b", "").with_file_name("").components().collect(), "not a regular"),
        (folder.write("a.txt", "text"), ".wesl"),
        (folder.write("a.spv", [0]), "load_foreign"),
    ];
    for (path, mention) in cases {
        let message = failure(path);
        assert!(message.contains(mention), "{message}");
    }
}

#[cfg(not(target_family = "wasm"))]
#[test]
fn too_many_files_or_bytes_are_refused() {
    let folder = Folder::new();
    for index in 0..1024 {
        folder.write(&format!("m{index}.wesl"), format!("import package::m{}::x;", index + 1));
    }
    assert!(Shader::load(folder.path("m0.wesl")).is_ok());
    folder.write("m1024.wesl", "const x = 1;");
    fs::File::create(folder.path("big.wgsl")).unwrap().set_len((64 << 20) + 1).unwrap();
    for name in ["m0.wesl", "big.wgsl"] {
        assert_eq!(Shader::load(folder.path(name)).unwrap_err().kind(), ErrorKind::Limit);
    }
}

#[cfg(not(target_family = "wasm"))]
#[test]
fn glsl_takes_its_stage_from_its_extension() {
    let folder = Folder::new();
    let stages = [ShaderStage::Compute, ShaderStage::Vertex, ShaderStage::Fragment];
    for (name, stage) in ["a.comp", "a.VERT", "a.frag"].into_iter().zip(stages) {
        let path = folder.write(name, "void main() {}");
        let expected = Shader::glsl("void main() {}", stage).path(path.display().to_string());
        assert_eq!(Shader::load(path), Ok(expected));
    }
}

#[cfg(not(target_family = "wasm"))]
#[test]
fn a_binary_with_another_extension_is_told_by_its_contents() {
    let folder = Folder::new();
    let spirv = &include_bytes!("../../../assets/kernels/glslang/constants.spv")[..];
    let halide = &include_bytes!("../../../assets/kernels/halide/blur.halide")[..];
    // SAFETY: none of them runs.
    unsafe {
        for (bytes, expected) in [(spirv, Shader::spirv(spirv)), (halide, Shader::halide(halide))] {
            let path = folder.write("kernel.bin", bytes);
            assert_eq!(Shader::load_foreign(&path), Ok(expected.path(path.display().to_string())));
        }
    }
}

#[cfg(glslang)]
#[test]
fn glslang_finds_an_include_beside_its_includer() {
    let folder = Folder::new();
    let main = "#version 450
        #extension GL_GOOGLE_include_directive : require
        #include \"lib/a.h\"
        #include \"b.h\"
        layout(binding = 0) buffer Result { uint result; };
        void main() { result = INNER + OUTER; }";
    folder.write("lib/a.h", "#include \"b.h\"\r\n");
    folder.write("lib/b.h", "#define INNER 40\n");
    folder.write("b.h", "#define OUTER 2\n");
    // SAFETY: it writes one word of a buffer that has one.
    let shader = unsafe { Shader::load_foreign(folder.write("main.comp", main)) }.unwrap();
    on_both_with_spirv(|engine| {
        let (shader, result) = (engine.spawn(shader.clone()), engine.spawn(Buffer::of::<u32>(1)));
        let graph = engine.spawn((Graph, passes![Dispatch::new(shader).bind("result", result)]));
        engine.run(graph).unwrap();
        assert_eq!(engine.words(result), [42]);
    });
}
