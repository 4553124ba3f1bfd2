//! What a pipeline calls: once as it starts, once for each kernel, and once as it returns.

use crate::abi::{Buffer, Context, RUN_FAILED};
use crate::device::place_of;
use crate::guard::{guarded, with_runtime};
use crate::region::span;
use crate::runtime::{Launch, Runtime};
use std::ffi::{CStr, c_char, c_int, c_void};
use std::slice::from_raw_parts;

/// As in `HeddleHalide.h`.
#[repr(C)]
#[derive(Default)]
struct Counters {
    frames: u64,
    passes_checked: u64,
    recordings: u64,
    transient_bytes: u64,
    gpu_bytes: u64,
}

/// `state` is a variable of the pipeline's, which starts as 0. It gets the number of the pipeline's module.
#[unsafe(no_mangle)]
unsafe extern "C" fn halide_vulkan_initialize_kernels(
    context: Context,
    state: *mut usize,
    container: *const u8,
    bytes: c_int,
) -> c_int {
    with_runtime(context, RUN_FAILED, |runtime| {
        // SAFETY: only this writes the variable, under the lock. Halide compiled the kernels, and checks the bounds of each launch.
        unsafe {
            if !runtime.has_module(*state as u64) {
                *state = runtime.load(from_raw_parts(container, bytes as usize))? as usize;
            }
        }
        runtime.running += 1;
        Ok(())
    })
}

/// The three lists end where a size is 0.
#[unsafe(no_mangle)]
unsafe extern "C" fn halide_vulkan_run(
    context: Context,
    state: usize,
    name: *const c_char,
    blocks_x: c_int,
    blocks_y: c_int,
    blocks_z: c_int,
    threads_x: c_int,
    threads_y: c_int,
    threads_z: c_int,
    shared_bytes: c_int,
    sizes: *const usize,
    arguments: *const *const c_void,
    is_buffer: *const i8,
) -> c_int {
    let count = |it: c_int| it.try_into().unwrap_or(0);
    with_runtime(context, RUN_FAILED, |runtime| {
        let (mut scalars, mut buffers) = (Vec::new(), Vec::new());
        // SAFETY: the pipeline passes a C string, and lists of valid buffers and of scalars with their sizes.
        let name = unsafe {
            for index in (0..).take_while(|&it| *sizes.add(it) > 0) {
                let argument = *arguments.add(index);
                if *is_buffer.add(index) == 0 {
                    scalars.extend_from_slice(from_raw_parts(argument.cast(), *sizes.add(index)));
                } else {
                    let buffer = &*argument.cast::<Buffer>();
                    buffers.push((place_of(runtime, buffer)?, span(buffer)?));
                }
            }
            &CStr::from_ptr(name).to_string_lossy()
        };
        let (groups, threads) = (
            [blocks_x, blocks_y, blocks_z].map(count),
            [threads_x, threads_y, threads_z].map(count),
        );
        runtime.launch(
            state as u64,
            Launch { name, groups, threads, shared_bytes: count(shared_bytes), scalars, buffers },
        )
    })
}

/// By now the pipeline has freed its intermediates. Those of any other that is running would still need memory of their own.
#[unsafe(no_mangle)]
extern "C" fn halide_vulkan_finalize_kernels(context: Context, _state: usize) {
    let finish = |runtime: &mut Runtime| {
        runtime.running = runtime.running.saturating_sub(1);
        if runtime.running == 0 { runtime.flush() } else { Ok(()) }
    };
    guarded(context, RUN_FAILED, |runtime| runtime.as_mut().map_or(Ok(()), finish));
}

#[unsafe(no_mangle)]
extern "C" fn heddle_halide_counters() -> Counters {
    let mut counters = Counters::default();
    guarded(std::ptr::null_mut(), RUN_FAILED, |runtime| {
        let heddle::Counters {
            frames, passes_checked, recordings, transient_bytes, gpu_bytes, ..
        } = runtime.as_mut().map(Runtime::counters).unwrap_or_default();
        counters = Counters { frames, passes_checked, recordings, transient_bytes, gpu_bytes };
        Ok(())
    });
    counters
}
