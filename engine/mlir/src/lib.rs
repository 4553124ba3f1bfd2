//! The functions that `mlir-runner` looks for in its Vulkan runtime.
//!
//! They can return no error, so a failure prints Heddle's message and ends the process, as the stock runtime does.

#![allow(non_snake_case)]

mod arguments;
mod fill;

use arguments::Arguments;
use heddle::{Launch, LaunchTimes, Launcher, Shader};
use std::collections::HashMap;
use std::ffi::{CStr, CString, c_char, c_void};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

/// The device is opened by the first launch, and closed with the last module.
static RUNTIME: Mutex<Runtime> = Mutex::new(Runtime { modules: 0, launcher: None });

struct Runtime {
    modules: usize,
    launcher: Option<Launcher>,
}

/// One `gpu.module`.
pub struct Module {
    shader: Shader,
    /// Programs ask for one before every launch, and never free it.
    functions: Mutex<HashMap<String, Box<Function>>>,
}

/// One kernel of a module.
pub struct Function {
    shader: Shader,
    name: String,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A panic has printed its own message.
fn or_exit<T>(work: impl FnOnce() -> Result<T, String>) -> T {
    let outcome =
        catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| Err("a bug in Heddle".into()));
    outcome.unwrap_or_else(|message| {
        eprintln!("error: {message}");
        drop(lock(&RUNTIME).launcher.take());
        std::process::exit(1)
    })
}

/// # Safety
/// `code` has this many bytes of valid SPIR-V, whose kernels stay within the buffers that they are given.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mgpuModuleLoad(code: *const u8, bytes: usize) -> Box<Module> {
    // SAFETY: the caller vouches for the bytes and for the code.
    let shader = unsafe { Shader::spirv(std::slice::from_raw_parts(code, bytes)) };
    lock(&RUNTIME).modules += 1;
    Box::new(Module { shader, functions: Mutex::default() })
}

/// Frees a module and its functions.
#[unsafe(no_mangle)]
pub extern "C" fn mgpuModuleUnload(_module: Box<Module>) {
    or_exit(|| {
        let runtime = &mut *lock(&RUNTIME);
        runtime.modules -= 1;
        runtime.launcher.take_if(|_| runtime.modules == 0);
        Ok(())
    });
}

/// The result lasts as long as the module.
///
/// # Safety
/// `name` is a C string.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mgpuModuleGetFunction(
    module: &Module,
    name: *const c_char,
) -> *const Function {
    // SAFETY: the caller vouches for it.
    let name = unsafe { CStr::from_ptr(name) }.to_string_lossy().into_owned();
    let new = || Box::new(Function { shader: module.shader.clone(), name: name.clone() });
    &raw const **lock(&module.functions).entry(name.clone()).or_insert_with(new)
}

/// A launch waits for its results, so a stream holds nothing.
#[unsafe(no_mangle)]
pub extern "C" fn mgpuStreamCreate() -> *mut c_void {
    std::ptr::dangling_mut()
}

/// See [`mgpuStreamCreate`].
#[unsafe(no_mangle)]
pub extern "C" fn mgpuStreamSynchronize(_stream: *mut c_void) {}

/// See [`mgpuStreamCreate`].
#[unsafe(no_mangle)]
pub extern "C" fn mgpuStreamDestroy(_stream: *mut c_void) {}

/// Runs a kernel on the host's buffers, and waits for it. The kernel has its own size of block and of shared memory.
///
/// # Safety
/// `parameters` has `count` pointers: for each buffer, one to its address and one to its size. Nothing else uses the buffers meanwhile.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mgpuLaunchKernel(
    function: &Function,
    grid_x: usize,
    grid_y: usize,
    grid_z: usize,
    _block_x: usize,
    _block_y: usize,
    _block_z: usize,
    _shared_bytes: i32,
    _stream: *mut c_void,
    parameters: *const *const c_void,
    _extra: *const *const c_void,
    count: usize,
) {
    let launch = || {
        if !count.is_multiple_of(2) {
            return Err(
                "its arguments must all be memrefs, lowered by `-test-vulkan-runner-pipeline`"
                    .to_owned(),
            );
        }
        // SAFETY: the caller vouches for them.
        let mut arguments = unsafe { Arguments::new(parameters, count / 2) };
        let groups = [grid_x, grid_y, grid_z].map(|it| u32::try_from(it).unwrap_or(u32::MAX));
        let launch = arguments
            .slices()
            .fold(Launch::new(groups).entry(function.name.clone()), Launch::in_out);
        let times = run(&function.shader, launch).map_err(|it| it.to_string())?;
        arguments.write_back();
        print(times);
        Ok(())
    };
    or_exit(|| launch().map_err(|why| format!("kernel `{}`: {why}", function.name)));
}

fn run(shader: &Shader, launch: Launch) -> heddle::Result<LaunchTimes> {
    match &mut lock(&RUNTIME).launcher {
        Some(launcher) => launcher.launch(shader, launch),
        none => {
            let (adapter, device, queue) = heddle::plugin_device(None)?;
            none.insert(Launcher::new(&adapter, &device, &queue, Default::default())?)
                .launch(shader, launch)
        }
    }
}

/// Programs look for these lines. They go through C's buffer, to keep their order with what the program prints.
fn print(LaunchTimes { shader, submit, wait, .. }: LaunchTimes) {
    let line = |(what, time): (&str, Option<Duration>)| {
        Some(format!("{what} time: {:.3}us", time?.as_secs_f64() * 1e6))
    };
    let times = [
        ("Compute shader execution", shader),
        ("Command buffer submit", Some(submit)),
        ("Wait idle", Some(wait)),
    ];
    for line in times.into_iter().filter_map(line).flat_map(CString::new) {
        // SAFETY: it is a C string.
        unsafe { libc::puts(line.as_ptr()) };
    }
}
