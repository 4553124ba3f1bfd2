//! The functions with which programs fill their memrefs.

/// MLIR's descriptor of a strided memref.
#[repr(C)]
pub struct MemRef<T, const RANK: usize> {
    allocated: *mut T,
    aligned: *mut T,
    offset: isize,
    sizes: [isize; RANK],
    strides: [isize; RANK],
}

/// # Safety
/// The sizes and strides describe elements that can be written, from `start`.
unsafe fn fill<T: Copy>(start: *mut T, sizes: &[isize], strides: &[isize], value: T) {
    // SAFETY: each step stays among those elements.
    unsafe {
        match sizes.split_first() {
            None => start.write(value),
            Some((&size, inner)) => (0..size)
                .for_each(|at| fill(start.offset(at * strides[0]), inner, &strides[1..], value)),
        }
    }
}

macro_rules! fills {
    ($($name:ident: $element:ty, $rank:literal;)*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name(memref: &MemRef<$element, $rank>, value: $element) {
            // SAFETY: MLIR made the descriptor.
            unsafe { fill(memref.aligned.wrapping_offset(memref.offset), &memref.sizes, &memref.strides, value) }
        }
    )*};
}

fills! {
    _mlir_ciface_fillResource1DFloat: f32, 1;
    _mlir_ciface_fillResource2DFloat: f32, 2;
    _mlir_ciface_fillResource3DFloat: f32, 3;
    _mlir_ciface_fillResource1DInt: i32, 1;
    _mlir_ciface_fillResource2DInt: i32, 2;
    _mlir_ciface_fillResource3DInt: i32, 3;
    _mlir_ciface_fillResource1DInt8: i8, 1;
    _mlir_ciface_fillResource2DInt8: i8, 2;
    _mlir_ciface_fillResource3DInt8: i8, 3;
}
