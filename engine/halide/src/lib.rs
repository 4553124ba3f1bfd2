//! The Vulkan runtime of a Halide pipeline that was compiled with `no_runtime`.
//!
//! | Module | Job |
//! | --- | --- |
//! | `abi` | Halide's types, and the functions that its CPU runtime supplies. |
//! | `region` | Strided parts of buffers, and copying them on the host. |
//! | `batch` | Turns queued launches and copies into a graph, and keeps that for the next time. |
//! | `runtime` | Allocations, and the queue. |
//! | `guard` | The one runtime, behind a lock, with errors handed to Halide. |
//! | `device` | Halide's device interface. |
//! | `kernels` | The functions that launch kernels. |

// Elsewhere a shared library can't leave Halide's functions for the program to supply.
#![cfg(target_os = "linux")]

mod abi;
mod batch;
mod device;
mod guard;
mod kernels;
mod region;
mod runtime;
