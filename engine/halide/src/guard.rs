//! Keeps the process's one runtime, and hands its errors and panics to Halide.

use crate::abi::{Context, halide_error, halide_get_gpu_device};
use crate::runtime::Runtime;
use std::ffi::{CString, c_int};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Mutex, PoisonError};

static RUNTIME: Mutex<Option<Runtime>> = Mutex::new(None);

/// Releases the runtime as the main thread ends. That is before `atexit` tears down any driver, which must then have no work left.
struct Exit;

thread_local!(static EXIT: Exit = const { Exit });

/// Returns 0, or else calls `halide_error` and returns `failure`. The runtime is there if the device is open.
pub fn guarded(
    context: Context,
    failure: c_int,
    work: impl FnOnce(&mut Option<Runtime>) -> heddle::Result<()>,
) -> c_int {
    let _ = EXIT.try_with(|_| ());
    let locked = || work(&mut RUNTIME.lock().unwrap_or_else(PoisonError::into_inner));
    let message = match catch_unwind(AssertUnwindSafe(locked)) {
        Ok(Ok(())) => return 0,
        Ok(Err(error)) => error.to_string().replace('\0', " "),
        Err(_) => "a panic, which is a bug in Heddle".to_owned(),
    };
    let message = CString::new(format!("Heddle: {message}\n")).unwrap_or_default();
    // SAFETY: it is a C string. The lock is free again, so the handler may call the runtime.
    unsafe { halide_error(context, message.as_ptr()) };
    failure
}

/// Like [`guarded`], and opens the device first if need be.
pub fn with_runtime(
    context: Context,
    failure: c_int,
    work: impl FnOnce(&mut Runtime) -> heddle::Result<()>,
) -> c_int {
    guarded(context, failure, |runtime| match runtime {
        Some(runtime) => work(runtime),
        None => work(runtime.insert(open(context)?)),
    })
}

fn open(context: Context) -> heddle::Result<Runtime> {
    // SAFETY: it takes any context. A negative number leaves the choice to the runtime.
    Runtime::new(unsafe { halide_get_gpu_device(context) }.try_into().ok())
}

/// Waits for the GPU, frees all that no buffer needs, and closes the device if that was everything.
pub fn release(runtime: &mut Option<Runtime>) -> heddle::Result<()> {
    let is_idle = runtime.as_mut().map_or(Ok(false), Runtime::release)?;
    runtime.take_if(|_| is_idle);
    Ok(())
}

impl Drop for Exit {
    fn drop(&mut self) {
        // SAFETY: these calls take nothing.
        if unsafe { libc::gettid() == libc::getpid() } {
            // This thread is losing its thread-local variables, which wgpu uses, so another does the work.
            let releasing = std::thread::Builder::new()
                .spawn(|| drop(RUNTIME.try_lock().map(|mut it| release(&mut it))));
            let _ = releasing.map(std::thread::JoinHandle::join);
        }
    }
}
