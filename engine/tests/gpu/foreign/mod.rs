//! Kernels from MLIR, glslang and Halide, as passes in graphs. `assets/kernels/README.md` says what
//! each computes.

mod addresses;
mod debug;
mod glslang;
mod halide;
mod mlir;
mod refusals;
mod stages;

use crate::support::*;
use bytemuck::Pod;
use heddle::*;

pub fn asset(name: &str) -> Vec<u8> {
    std::fs::read(format!("{}/../assets/kernels/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

pub fn kernel(name: &str) -> Shader {
    // SAFETY: these pass `spirv-val`, and the tests bind what each needs to stay in bounds.
    unsafe {
        if name.ends_with(".halide") {
            Shader::halide(asset(name))
        } else {
            Shader::spirv(asset(name))
        }
    }
}

/// A dispatch of a kernel, with a buffer for each argument from some position on.
struct Call {
    pass: Dispatch,
    params: Params,
    next: usize,
    last: Entity,
}

impl Call {
    fn new(engine: &mut Engine, name: &str, groups: [u32; 3]) -> Self {
        let pass = Dispatch::new(engine.spawn(kernel(name))).groups(groups);
        Call { pass, params: Params::new(), next: 0, last: Entity::PLACEHOLDER }
    }

    fn with<T: Pod>(self, engine: &mut Engine, contents: &[T]) -> Self {
        let last = engine.spawn(Buffer::from_slice(contents));
        Call { pass: self.pass.argument(self.next, last), next: self.next + 1, last, ..self }
    }

    /// The next binding is the uniform that these fill.
    fn uniform(self, params: Params) -> Self {
        Call { params, next: self.next + 1, ..self }
    }

    fn edit(self, edit: impl FnOnce(Dispatch) -> Dispatch) -> Self {
        Call { pass: edit(self.pass), ..self }
    }

    /// Returns what the last argument then holds.
    #[track_caller]
    fn run<T: Pod>(self, engine: &mut Engine) -> Vec<T> {
        let graph = engine.spawn((Graph, passes![(self.pass, self.params)]));
        engine.run(graph).unwrap();
        engine.read(self.last).unwrap()
    }

    #[track_caller]
    fn fails(self, engine: &mut Engine, kind: ErrorKind, mentions: &[&str]) {
        engine.refuses((self.pass, self.params), kind, mentions);
    }
}

fn has(engine: &mut Engine, features: wgpu::Features) -> bool {
    engine.renderer().device().features().contains(features)
}

pub fn list<T>(len: usize, element: impl Fn(i32) -> T) -> Vec<T> {
    (0..len as i32).map(element).collect()
}

pub fn reversed_runs<T: Copy>(values: &[T], run: usize) -> Vec<T> {
    values.chunks(run).flat_map(|run| run.iter().rev().copied()).collect()
}

/// The numbers of a version 1 `.npy` file.
pub fn npy<T: Pod>(name: &str) -> Vec<T> {
    let bytes = asset(name);
    let header = 10 + usize::from(u16::from_le_bytes([bytes[8], bytes[9]]));
    bytemuck::pod_collect_to_vec(&bytes[header..])
}
