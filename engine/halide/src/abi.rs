//! The types and functions of `HalideRuntime.h` and `device_interface.h` that the runtime needs.

use std::ffi::{c_char, c_int, c_void};

/// The pipeline's `user_context`.
pub type Context = *mut c_void;

pub const COPY_TO_HOST_FAILED: c_int = -14;
pub const COPY_TO_DEVICE_FAILED: c_int = -15;
pub const MALLOC_FAILED: c_int = -16;
pub const SYNC_FAILED: c_int = -17;
pub const FREE_FAILED: c_int = -18;
pub const RUN_FAILED: c_int = -23;
pub const WRAP_FAILED: c_int = -32;
pub const BUFFER_COPY_FAILED: c_int = -39;
pub const CROP_FAILED: c_int = -41;
pub const INCOMPATIBLE_INTERFACE: c_int = -42;

#[repr(C)]
#[derive(Clone, Copy)]
pub struct Dimension {
    pub min: i32,
    pub extent: i32,
    /// In elements.
    pub stride: i32,
    flags: u32,
}

/// `halide_buffer_t`. Only Halide makes one, so its `dim` has as many as `dimensions` says.
#[repr(C)]
pub struct Buffer {
    /// A handle of the runtime's, or 0.
    pub device: u64,
    pub interface: *const Interface,
    /// The element at the least coordinates.
    pub host: *mut u8,
    flags: u64,
    type_code: u8,
    bits: u8,
    lanes: u16,
    dimensions: i32,
    dim: *const Dimension,
    padding: *mut c_void,
}

impl Buffer {
    pub fn dimensions(&self) -> &[Dimension] {
        match usize::try_from(self.dimensions) {
            // SAFETY: Halide made it so.
            Ok(len @ 1..) => unsafe { std::slice::from_raw_parts(self.dim, len) },
            _ => &[],
        }
    }

    pub fn element_bytes(&self) -> i64 {
        self.bits.div_ceil(8).into()
    }

    pub fn is_host_dirty(&self) -> bool {
        self.flags & 1 != 0
    }

    pub fn is_device_dirty(&self) -> bool {
        self.flags & 2 != 0
    }
}

/// `halide_device_interface_t`. Its first functions are Halide's own, which call the [`Implementation`].
#[repr(C)]
pub struct Interface {
    pub generic: [unsafe extern "C" fn(); 14],
    pub compute_capability: extern "C" fn(Context, &mut c_int, &mut c_int) -> c_int,
    pub implementation: &'static Implementation,
}

type OfBuffer = unsafe extern "C" fn(Context, *mut Buffer) -> c_int;

/// `halide_device_interface_impl_t`.
#[repr(C)]
pub struct Implementation {
    pub use_module: extern "C" fn(),
    pub release_module: extern "C" fn(),
    pub malloc: OfBuffer,
    pub free: OfBuffer,
    pub sync: OfBuffer,
    pub release: extern "C" fn(Context) -> c_int,
    pub copy_to_host: OfBuffer,
    pub copy_to_device: OfBuffer,
    pub malloc_with_host: OfBuffer,
    pub free_with_host: OfBuffer,
    pub buffer_copy:
        unsafe extern "C" fn(Context, *mut Buffer, *const Interface, *mut Buffer) -> c_int,
    pub crop: unsafe extern "C" fn(Context, *const Buffer, *mut Buffer) -> c_int,
    pub slice: unsafe extern "C" fn(Context, *const Buffer, c_int, c_int, *mut Buffer) -> c_int,
    pub release_crop: OfBuffer,
    pub wrap_native: unsafe extern "C" fn(Context, *mut Buffer, u64) -> c_int,
    pub detach_native: OfBuffer,
}

macro_rules! generic {
    ($($name:ident)*) => {
        unsafe extern "C" {
            $(fn $name();)*
        }

        /// Only their addresses are taken, so their arguments don't matter here.
        pub const GENERIC: [unsafe extern "C" fn(); 14] = [$($name),*];
    };
}

generic! {
    halide_device_malloc halide_device_free halide_device_sync halide_device_release
    halide_copy_to_host halide_copy_to_device halide_device_and_host_malloc halide_device_and_host_free
    halide_buffer_copy halide_device_crop halide_device_slice halide_device_release_crop
    halide_device_wrap_native halide_device_detach_native
}

unsafe extern "C" {
    pub fn halide_error(context: Context, message: *const c_char);
    pub fn halide_get_gpu_device(context: Context) -> c_int;
    pub fn halide_default_device_and_host_malloc(
        context: Context,
        buffer: *mut Buffer,
        interface: *const Interface,
    ) -> c_int;
    pub fn halide_default_device_and_host_free(
        context: Context,
        buffer: *mut Buffer,
        interface: *const Interface,
    ) -> c_int;
}
